"""Joins files of scores into one table, and says which of its columns are metrics."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mos_analysis.objective.columns import (
    BOOKKEEPING,
    REFERENCE_LENGTH,
    RESERVED,
    UNSCORED,
    is_attribute,
    is_same_name,
    is_side_column,
)
from mos_analysis.objective.metrics import METRICS
from mos_analysis.phrases import listing
from mos_analysis.shared_sentences import SENTENCE
from mos_app.errors import UserError
from mos_app.io.signature import signature
from mos_app.io.tables.sheet import refuse_similar_labels
from mos_app.sources.location import StrPath

from .advice import OpenQuestions
from .factor_columns import as_levels
from .hints import Hints
from .item_names import pattern_advice
from .recognition import InputFile, recognise_files
from .score_items import with_items_paired
from .score_table import KEYS, ScoreTable, score_table
from .score_units import names_with_units
from .table_reader import quoted
from .wide_scores import NamedScoreFile, split_by_system


@dataclass(frozen=True)
class Scores:
    """The joined scores. `table` has `system, item`, the metrics, and `mos score`'s own columns."""

    table: pd.DataFrame
    attributes: pd.DataFrame | None  # by item
    notes: list[str]
    paths: list[Path]
    mean_ratings: list[str]  # the columns that the files show to be means of listeners' ratings
    scored_earlier: list[str]  # those that come only from this version of `mos score`

    @property
    def is_ours(self) -> bool:
        """Whether `mos score` wrote any of the files."""
        return "scored_by" in self.table


def any_from_mos_score(files: Sequence[InputFile]) -> bool:
    """Whether `mos score` wrote one of these files."""
    return any("scored_by" in file.sheet.cells for file in files)


def read_scores(sources: Sequence[StrPath], items: Collection[str] = ()) -> Scores:
    """Read the scores in each `[SYSTEM=]FILE`, and name the items as in `items` if they match."""
    return scores_in(recognise_files([], Hints(), of_scores=sources), items=items)


def scores_in(
    files: Sequence[InputFile],
    *,
    items: Collection[str] = (),
    systems: Collection[str] = (),
    metrics: Sequence[str] = (),
) -> Scores:
    """Join files that may each hold other systems, metrics or items.

    `items` and `systems` are those that the scores are wanted for. The user has said that the
    columns in `metrics` are metrics, whatever they look like.
    """
    paths = [file.path for file in files]
    stems = Counter(path.stem for path in paths)
    # Files that share a name, such as a/scores.csv and b/scores.csv, are called by their folders.
    names = {
        path: path.stem if stems[path.stem] == 1 else path.absolute().parent.name for path in paths
    }
    named = [NamedScoreFile(file, names[file.path]) for file in files]
    tables = []
    for part in split_by_system(named, systems, metrics):
        tables.append(score_table(part.file, part.name))
        tables[-1].notes.extend(filter(None, [part.note]))
    with_units = names_with_units(tables)
    for each in tables:
        if not each.names_systems and each.table["system"].iloc[0] not in systems:
            _ask_for_systems_in_names(each, [other for other in tables if other is not each])
    tables = with_items_paired(tables, items)
    notes = [note for each in tables for note in each.notes]
    table = merged([each.table for each in tables], listing(paths))
    refuse_similar_labels(paths[0], table[["system"]])
    stated = [name for name in table if name == SENTENCE or any(name in f.factors for f in files)]
    stated = [name for name in stated if name not in KEYS]
    _require_one_per_item([each.table for each in tables], stated, listing(paths))
    attributes, unused = _other_columns(table.drop(columns=stated), metrics)
    attributes += stated
    if attributes:
        notes.append(
            f"These columns describe the items, and are not metrics: {quoted(attributes)}."
        )
    if unused:
        notes.append(
            "These columns hold text, statistics or facts about the files, and are not metrics: "
            f"{quoted(unused)}."
        )
    if not set(table).difference(BOOKKEEPING, attributes, unused):
        raise UserError(
            f"{listing(paths)} has no column of numbers that could be a metric. {' '.join(notes)}"
        )
    by_item = table.groupby("item", sort=False)[attributes].first().map(_as_level).reset_index()
    for name in set(stated) - {SENTENCE}:
        by_item[name] = as_levels(by_item[name]).map(_as_level)
    table = table.drop(columns=[*attributes, *unused])
    mean_ratings = dict.fromkeys(name for each in tables for name in each.mean_ratings)
    with_units = {name: new for name, new in with_units.items() if name in table}
    if UNSCORED in table:
        table[UNSCORED] = [
            "|".join(with_units.get(name, name) for name in names.split("|"))
            for names in table[UNSCORED].fillna("")
        ]
    return Scores(
        table.rename(columns=with_units),
        by_item if attributes else None,
        notes,
        paths,
        [with_units.get(name, name) for name in mean_ratings if name in table],
        _from_this_version([each.table for each in tables]),
    )


def _from_this_version(tables: Sequence[pd.DataFrame]) -> list[str]:
    """Return the columns that only this version of `mos score` has written."""
    unsigned = [each for each in tables if set(each.get("scored_by", [""])) != {signature()}]
    names = dict.fromkeys(name for each in tables for name in each)
    return [name for name in names if not any(name in each for each in unsigned)]


def _ask_for_systems_in_names(scores: ScoreTable, others: list[ScoreTable]) -> None:
    """Suggest a --pattern for a file that names no system and has no other to be compared with."""
    columns = set(scores.table).difference(BOOKKEEPING)
    if any(not columns.isdisjoint(other.table) for other in others):
        return
    offers, advice = pattern_advice(scores.table["item"].unique())
    if not offers:
        return
    if "/" in advice["pattern"]:
        question = (
            f"{scores.path} names no system, and has the same files in several folders. Give "
            f"{offers}. If all are of one system, name it: NAME={scores.path}."
        )
        raise OpenQuestions([question], advice)
    scores.notes.append(f"All of it counts as one system. To split it, give {offers}.")


def _require_one_per_item(tables: list[pd.DataFrame], columns: list[str], source: str) -> None:
    """Refuse a sentence or a factor that differs between the files of one item."""
    for name in columns:
        pairs = pd.concat(table[["item", name]] for table in tables if name in table)
        pairs = pairs.dropna().drop_duplicates()
        if len(items := pairs["item"][pairs.duplicated("item")]):
            remedy = "give --ignore sentence" if name == SENTENCE else "give --by another column"
            raise UserError(
                f"{source}: the item {items.iloc[0]!r} has several values of {name!r}, which must "
                f"be the same for all systems. Correct them, or {remedy}."
            )


def _other_columns(table: pd.DataFrame, metrics: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the columns that describe the items, and those that are not used."""
    attributes, unused = [], []
    for name in table:
        is_number = table[name].dtype.kind == "f"
        is_stated = is_number and any(is_same_name(name, each) for each in metrics)
        if name in (*METRICS, *BOOKKEEPING) or name.endswith(REFERENCE_LENGTH):
            continue
        if name in RESERVED or (is_side_column(name, table) and not is_stated):
            unused.append(name)
        elif is_attribute(table, name) and not is_stated:
            attributes.append(name)
        elif not is_number:
            unused.append(name)
    return attributes, unused


def merged(tables: Sequence[pd.DataFrame], source: str) -> pd.DataFrame:
    """Merge tables of scores into one row per system and item, and refuse conflicting scores.

    The `unscored` column lists the metrics that no table has for a row, which tells them from
    metrics that failed. `source` names the tables in an error.
    """
    if len(tables) == 1:
        return tables[0]
    rows = pd.concat(tables, ignore_index=True)
    by_file = rows.groupby(KEYS, sort=False)
    numbers = [name for name in rows if rows[name].dtype.kind == "f" and name not in BOOKKEEPING]
    differs = by_file[numbers].nunique() > 1
    if differs.any(axis=None):
        name = differs.any().idxmax()
        raise UserError(
            f"{source} give different {name} for {'/'.join(differs[name].idxmax())}. Name each "
            "file's system, as in ours=scores.jsonl, or leave one out."
        )
    has_column = (table[KEYS].assign(**{n: n in table for n in numbers}) for table in tables)
    tried = pd.concat(has_column).groupby(KEYS, sort=False).any()
    table = by_file.first()
    if not tried.all(axis=None):
        table[UNSCORED] = ["|".join(tried.columns[~row]) for row in tried.to_numpy()]
    return table.reset_index()


def _as_level(value: object) -> str:
    if isinstance(value, str):
        return value
    return "(not given)" if pd.isna(value) else f"{value:.10g}"
