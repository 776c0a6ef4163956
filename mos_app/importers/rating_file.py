"""Reads a file of ratings in any known layout, checks it, and notes how it was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import SCALE, marked_scale
from mos_analysis.labels import distinct
from mos_analysis.phrases import counted, listing
from mos_analysis.ratings import joined_attributes, systems_named_in
from mos_analysis.rows import rows_where
from mos_analysis.scales import Scale
from mos_analysis.shared_sentences import SENTENCE, sentences_in
from mos_app.io.tables.sheet import plain, refuse_similar_labels, to_number
from mos_app.methods import method_named

from .advice import read_or_ask
from .answers import on_scale, scores_of
from .columns import MARKS
from .item_names import split_by_pattern, without_system
from .layouts import TOOL_LAYOUTS
from .layouts.layout import Answers
from .layouts.wide import display_order, standard_question
from .playing_order import check_playing_order
from .recognition import InputFile, ratings_layout
from .repeats import resolve_repeats, with_distinct_listeners
from .sentences import sentences_of, use_sentence_column
from .table_reader import TableReader

MAX_QUESTIONS = 12


@dataclass(frozen=True)
class ImportedRatings:
    """The ratings of one file, or of one test that has a file for each question.

    `ratings` has the columns `listener, item, system, score`, and perhaps `versus` and `question`.
    It is indexed by the file's row numbers. `marks` has the same rows, with the text of those of
    the columns in `columns.MARKS` that the file has.
    """

    ratings: pd.DataFrame
    marks: pd.DataFrame
    columns: (
        pd.DataFrame
    )  # the same rows, with the file's text in the columns that could be factors
    scales: dict[str, Scale]  # by question, which is "" if there is one
    method: str | None
    is_export: bool  # mos-app wrote it, so its marks fully describe the analysis
    renamed_items: dict[str, str]
    attributes: pd.DataFrame | None
    notes: list[str]
    name: str  # of the file, or of the test that several files hold
    paths: list[Path]  # several where each scale of one test has a file of its own
    question: str  # the file's only question if it names one, or else ""
    kind: str | None  # of score, such as "right or wrong", if the layout knows it
    caveats: list[str]  # sentences for the finding and the methods paragraph
    has_worker_ids: bool  # a listener's name means the same person in other such files
    roles: dict[str, list[str]]  # the columns that were read as the listener, the score and so on


def ratings_in(file: InputFile, keep_columns: bool = False) -> ImportedRatings:
    """Read the ratings in a file that `recognise_files` found to hold ratings.

    With `keep_columns`, all columns stay at hand as factors, and not only those that --by names.
    """
    return read_or_ask(
        lambda hints: _imported(TableReader(file.sheet, hints, file.factors), keep_columns),
        file.hints,
    )


def _imported(reader: TableReader, keep_columns: bool) -> ImportedRatings:
    path, rows = reader.sheet.path, len(reader.cells)
    layout = ratings_layout(reader)
    reader.is_from_tool = layout in TOOL_LAYOUTS
    answers = layout.read(reader)
    method = answers.method or _stated_method(reader)
    table, question = _with_questions_named(reader, answers.table)
    table, scales = _scored(reader, table, answers, method)
    _require_labels(reader, table)
    is_export = SCALE in reader.roles or {"slot", "response_ms"} <= set(reader.cells)
    if not (layout.has_fixed_signs or is_export):
        check_playing_order(reader, table, scales.values())
    if "response_ms" not in reader.cells:  # a study's own export has exact labels
        refuse_similar_labels(path, table.drop(columns=["score", "repeat"], errors="ignore"))
    table = with_distinct_listeners(reader, table)
    use_sentence_column(reader)
    renamed = (split_by_pattern if reader.pattern else without_system)(reader, table)
    attributes = renamed.attributes
    has_sentences = attributes is not None and SENTENCE in attributes
    sentences = sentences_of(reader, renamed.table["item"], by_pattern=has_sentences)
    table = resolve_repeats(reader, renamed.table).drop(columns="repeat", errors="ignore")
    if method and (needed := method_named(method).outcome.item_attributes):
        table, attributes = _with_outcome_columns(reader, table, needed)
    if sentences_in(sentences):
        attributes = joined_attributes(attributes, sentences)
    kept = list(reader.cells) if keep_columns else list(reader.factors)
    opening = (
        f"Read {path.name} ({reader.sheet.form}, {counted(rows, 'row')}) in the {layout.name} "
        f"format: {_contents(table)}."
    )
    return ImportedRatings(
        ratings=table,
        marks=reader.texts_at(MARKS, table.index),
        columns=reader.cells[kept].reindex(table.index),
        scales=scales,
        method=method,
        is_export=SCALE in reader.roles,
        renamed_items=renamed.items,
        attributes=attributes,
        notes=[opening, *reader.notes()],
        name=path.name,
        paths=[path],
        question=question,
        kind=answers.kind,
        caveats=reader.caveats,
        has_worker_ids=layout.has_worker_ids,
        roles=reader.roles,
    )


def _with_outcome_columns(
    reader: TableReader, table: pd.DataFrame, needed: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Read the item attributes that an outcome needs, and each trial's position in its session."""
    for name in (*needed, "position"):
        reader.use_first(name, plain(name))
    if "position" in reader.roles:
        table = table.assign(position=reader.texts("position").loc[table.index].map(to_number))
    found = {name: reader.texts(name).loc[table.index] for name in needed if name in reader.roles}
    return table, table[["item"]].assign(**found).drop_duplicates() if found else None


def _stated_method(reader: TableReader) -> str | None:
    if "test method" not in reader.roles:
        return None
    named = [name for name in reader.texts("test method").unique() if name]
    if len(named) > 1:
        raise reader.error(f"mixes the methods {listing(named)}. Report each by itself.")
    return named[0] if named else None


def _with_questions_named(reader: TableReader, table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Give the questions their standard names, and return the table and "".

    If there is only one question, return the table without that column, and the question.
    """
    if "question" not in table:
        return table, ""
    is_export = SCALE in reader.roles  # its questions have the study's own names
    names = {
        text: text if is_export else standard_question(text) for text in table["question"].unique()
    }
    if len(names) > MAX_QUESTIONS:
        raise reader.error(
            f"has {len(names)} questions, and the limit is {MAX_QUESTIONS}. If that column "
            "holds something else, name it with --item or --ignore."
        )
    table = table.assign(question=table["question"].map(names))
    if table["question"].nunique() > 1:
        return table, ""
    return table.drop(columns="question"), table["question"].iloc[0]


def _scored(
    reader: TableReader, table: pd.DataFrame, answers: Answers, method: str | None
) -> tuple[pd.DataFrame, dict[str, Scale]]:
    """Replace the answers by scores, and return each question's scale too."""
    questions = table["question"] if "question" in table else pd.Series("", table.index)
    all_scores, scales = pd.Series(float("nan"), table.index), {}
    for question in sorted(distinct(questions), key=display_order):
        rows = questions.isin([question]).to_numpy()
        scores, scale_of_words = scores_of(reader, table["answer"][rows])
        answered = scores.notna().to_numpy()
        if answered.any():
            if not scale_of_words:
                _require_meaning_of_zero(reader, scores[answered], answers, method)
            known, origin = _known_scale(reader, scores.index, answers, method, scale_of_words)
            scores[answered], scales[question] = on_scale(reader, scores[answered], known)
            low, high = scales[question]
            whose = f" of {question}" if question else ""
            reader.remarks.append(f"The scale{whose} is {low:g} to {high:g}, {origin}.")
        all_scores[rows] = scores.to_numpy()
    unanswered = all_scores.isna().to_numpy()
    reader.note_left_out(list(table.index[unanswered]), "no answer", "cell")
    table = table.drop(columns="answer")
    table.insert(3, "score", all_scores.to_numpy())
    if unanswered.all():
        raise reader.error("holds no ratings under its header. Check that it is the right file.")
    return rows_where(table, ~unanswered), scales


def _require_meaning_of_zero(
    reader: TableReader, scores: pd.Series, answers: Answers, method: str | None
) -> None:
    """Ask about scores of only 0 and 1, unless something says what they stand for."""
    if set(scores.unique()) != {0, 1} or reader.hints.scale or method or reader.texts(SCALE).any():
        return
    if {"versus", "score"} <= set(reader.roles):
        raise reader.error(
            "has only the scores 0 and 1, so 0 may be a tie or a win for `versus`. If it is a tie, "
            "give --scale=-1..1. If it is a win, write it as -1.",
            scale=(-1, 1),
        )
    if not answers.scale:
        raise reader.error(
            "has only the scores 0 and 1. Give --scale 0..1 to compare the shares of ones. For "
            "right and wrong answers that should be tested against guessing, also add a column "
            'score_kind that says "right or wrong" (two choices) or, for example, "one of 6".',
            scale=(0, 1),
        )


def _known_scale(
    reader: TableReader,
    rows: pd.Index,
    answers: Answers,
    method: str | None,
    of_words: Scale | None,
) -> tuple[Scale | None, str]:
    """Return the scale if it is known beforehand, and a phrase that says where it comes from."""
    if reader.hints.scale:
        return reader.hints.scale, "as stated"
    try:
        in_file = marked_scale(reader.texts_at([SCALE], rows))
    except AnalysisError as error:
        raise reader.error(f"has an unclear rating_scale. {error}") from None
    of_method = method_named(method).scale if method else None
    if known := in_file or of_words or of_method or answers.scale:
        return known, "as the file shows"
    return None, "going by the scores (--scale states another)"


def _require_labels(reader: TableReader, table: pd.DataFrame) -> None:
    for role in ("listener", "item", "system", "versus", "question"):
        blank = table[role].isin([""]) if role in table else pd.Series(False)
        may_be_absent = role == "item" or (role == "system" and reader.hints.pattern)
        if blank.any() and not (may_be_absent and blank.all()):
            raise reader.error(
                f"there is a score but no {role}. Fill it in, or remove the row.", blank.idxmax()
            )


def _contents(table: pd.DataFrame) -> str:
    """Summarise the ratings, listeners, systems and items in a phrase."""
    listeners, systems = len(distinct(table["listener"])), sorted(systems_named_in(table))
    items = sorted(set(distinct(table["item"])) - {""})
    on = f"{counted(len(items), 'item')} ({listing(items, 3)})" if items else "unnamed items"
    return (
        f"{counted(len(table), 'rating')} by {counted(listeners, 'listener')} of "
        f"{counted(len(systems), 'system')} ({listing(systems, 12)}) on {on}"
    )
