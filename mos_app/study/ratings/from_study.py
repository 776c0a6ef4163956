"""Reads a study's ratings, with their screening, attributes and objective scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import pandas as pd

from mos_analysis.export_columns import DIGESTS, IDENTITY, LEFT_OUT, LINEUP, STUDY
from mos_analysis.objective.marks import withheld_in
from mos_analysis.phrases import joined
from mos_analysis.screening import ScreeningResult
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE
from mos_app.batch.reference_check import STUDY_REMEDY
from mos_app.design.amendment import decode_amendment_numbers
from mos_app.design.catalogue import Role
from mos_app.design.design import Design
from mos_app.design.question_wording import wording_of
from mos_app.errors import UserError
from mos_app.importers.hints import Hints
from mos_app.importers.item_attributes import read_items
from mos_app.results.loaded_ratings import (
    UNPROCESSED_NAME,
    LoadedRatings,
    Turnout,
    named_outcome,
)
from mos_app.results.objective import usable_scores
from mos_app.results.options import Options
from mos_app.results.rules import unapplied_notes
from mos_app.results.sessions import Session
from mos_app.sources.selection import twins_note
from mos_app.sources.sentences import is_sentence_column, without_sentence
from mos_app.store.collected import (
    TYPED,
    Collected,
    collect,
    listener_name,
    read_questionnaire,
    trials_given,
)
from mos_app.store.decisions import ERASED
from mos_app.store.identities import first_number
from mos_app.store.number_lists import decode_numbers
from mos_app.study.folder.locations import location_of
from mos_app.study.folder.objective_scores import objective_scores
from mos_app.study.folder.stored_sentences import stored_sentences
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.folder.system_costs import kept_costs
from mos_app.study.folder.unapplied_edits import unapplied_settings
from mos_app.study.folder.unprocessed_audio import compared_with_unprocessed, rated_unprocessed

from .admission import admission_sentences
from .lineups import lineups_of
from .screening import exclusions, study_controls, study_screening, unscreened_notes, with_flags_of
from .spelling import with_accepted_spellings
from .stopping_state import stopping_of

DIGEST_LENGTH = len("sha256:") + 16
# The settings that shape only the analysis or its labels, so that a report can follow an edit.
REPORT_SETTINGS = ("title", "synthetic_audio", "screening", "against", "keep_unfinished")


def collected_of(study: StoredStudy, only: Collection[int] | None = None) -> Collected:
    """Read what listeners gave, and whose answers the study's settings withhold."""
    keeps = study.settings.keep_unfinished
    return collect(study.database, study.record, only, keep_unfinished=keeps)


def at_one_moment(study: StoredStudy) -> tuple[StoredStudy, Collected]:
    """Read what listeners gave, and return it with the revision of the study that it is from."""
    while (collected := collected_of(study)).revision != study.record.revision:
        study = study.at(collected.revision)
    return study, collected


def ratings_of_study(study: StoredStudy, collected: Collected, options: Options) -> LoadedRatings:
    """Turn what listeners gave into ratings, with the study's screening applied."""
    design, method = study.design, study.design.method
    if options.hints not in (Hints(), Hints(scale=design.experiment.scale)):
        raise UserError(
            f"{study.folder} is a study, which knows its own columns and scale. Leave out the "
            "options for reading a file."
        )
    collected = collected.usable()
    ratings, respelled = with_accepted_spellings(collected.ratings, study)
    people, persons, twins = collected.listeners, collected.people, _twin_items(study)
    screening = study_screening(study, collected, options)
    screening, session = _across_sections(study, collected, screening, options)
    rated, several = _raters(ratings), len(design.questions) > 1
    marks = {STUDY: f"study-{collected.label}", LINEUP: lineups_of(study.record, collected)}
    marks[IDENTITY] = ratings["listener"].map(people.set_index("listener")["identity"])
    if method.needs_anchor:
        marks |= _anchor_digests(study, ratings)
    if several:  # A page with sliders stores a row for each clip under each question.
        marks["asked"] = _question_places(ratings)
    has_column = {
        "versus": "versus" in method.outcome.system_columns,
        "question": several,
        "asked": several,
        "slot": method.varies_slots,
    }
    ratings = ratings.drop(columns=[name for name, has in has_column.items() if not has])
    ratings = ratings.drop(columns=TYPED, errors="ignore").assign(**marks)
    restored = people["listener"][people["decision"] == "restore"]
    unfinished = persons["state"].isin(["active", "abandoned"]) & persons["listener"].isin(rated)
    first = people["consented_at"][people["listener"].isin(rated)].astype(float).min()
    gone = people[people["state"] == "withdrawn"]
    erased = int((gone["decision"] == ERASED).sum())
    stopping, reference_name = stopping_of(study), _reference_name(study)
    sentences = stored_sentences(study)
    questions = design.questions if several else {"": next(iter(design.questions.values()))}
    an_item = design.item(design.items[0])
    outcomes = {
        name: named_outcome(method.outcome_of(question, an_item), name, method, [reference_name])
        for name, question in questions.items()
    }
    return LoadedRatings(
        title=study.settings.title,
        source=study.folder,
        table=ratings.replace({"item": twins}) if twins else ratings,
        outcomes=outcomes,
        method=method,
        controls=study_controls(study, options),
        screening=screening,
        exclusions={
            who: why for who, why in exclusions(collected, screening).items() if who in rated
        },
        simulated=study.record.simulated,
        synthetic_audio=study.settings.synthetic_audio,
        notes=[
            *([twins_note(twins)] if twins else []),
            *(
                f"The experimenter kept {name}, whom the screening flagged."
                for name in restored
                if name in screening.flagged
            ),
            *unapplied_notes(screening),
            *unscreened_notes(study, screening),
            *sentences.notes,
            *_edit_notes(study),
            *_copy_notes(study, collected, rated),
        ],
        items=_attribute_table(design, sentences.shared),
        design=design,
        session=session,
        section=design.section,
        began=None if pd.isna(first) else pd.Timestamp(first, unit="s").date(),
        withdrawn=dict(zip(gone["identity"], gone["listener"], strict=True)),
        withheld=collected.withheld_names,
        session_lengths=_session_lengths(study, people["id"][people["listener"].isin(rated)]),
        is_merged=_is_merged(people),
        reference_name=reference_name,
        unprocessed_system=rated_unprocessed(study),
        against=study.settings.against,
        margin=design.experiment.difference,
        looks=stopping.looks if stopping else [],
        stopping=stopping,
        respelled=respelled,
        wordings={name if several else "": _wordings(design, name) for name in design.questions},
        audio={
            (each.system, each.item): each.source_digest
            for role in ("system", "reference")
            for each in study.record.catalogue.by_role[role]
            if each.source_digest
        },
        superseded={
            (each.system, each.item): each.withdrawn
            for each in study.record.catalogue.by_id.values()
            if each.withdrawn
        },
        costs=kept_costs(study.folder, design),
        amendments=_amendments(
            design, people[people["listener"].isin(ratings["listener"].unique())]
        ),
        turnout=Turnout(
            unfinished=int(unfinished.sum()),
            withdrawn=len(gone) - erased,
            erased=erased,
            withheld=int((persons["id"].map(collected.unfinished.withheld) > 0).sum()),
            dismissed=int((persons["dismissal"] == "headphones").sum()),
            turned_away=int((persons["dismissal"] == "intake").sum()),
            over_quota=int((persons["dismissal"] == "quota").sum()),
            unqualified=int((persons["dismissal"] == "qualification").sum()),
        ),
        admission=admission_sentences(study, persons),
    )


def with_listener_attributes(loaded: LoadedRatings, study: StoredStudy) -> LoadedRatings:
    """Add the answers to closed-choice intake questions, but no text that may name people."""
    closed = [each.name for each in study.design.experiment.intake if each.choices]
    if not closed:
        return loaded
    answers = read_questionnaire(study.database, study.record, "intake")
    table = answers.pivot(index="listener", columns="question", values="answer")
    table = table.reindex(index=loaded.table["listener"].unique(), columns=closed)
    table = table.drop(columns="listener", errors="ignore").rename_axis(columns=None)
    return replace(loaded, listeners=table.reset_index())


def with_items_table(loaded: LoadedRatings, study: StoredStudy) -> LoadedRatings:
    """Add the attributes in the items table that study.toml names, if it names one."""
    if not study.settings.items:
        return loaded
    path = location_of(study.folder, study.settings.items).root
    if not path.exists():
        note = "The items table was not found, so its breakdowns are missing."
        return replace(loaded, notes=[*loaded.notes, note])
    table = read_items(path, study.design.items)
    # The ratings have this table's sentences already, joined with all other evidence.
    return loaded.with_items(table.drop(columns=[*filter(is_sentence_column, table)]), path)


def with_objective_scores(
    loaded: LoadedRatings, study: StoredStudy, options: Options
) -> LoadedRatings:
    """Score the audio that listeners rated, and add those scores."""
    scores = objective_scores(
        study.as_applied(), options.metrics, options.language, options.reference_is_clean
    )
    twins = _twin_items(study)
    rows = [row for row in scores.rows if row["item"] not in twins]
    table = pd.DataFrame(rows)
    withheld = withheld_in(table)
    return replace(
        loaded,
        scores=usable_scores(table),
        withheld_metrics=withheld and replace(withheld, remedy=STUDY_REMEDY),
        scored_here=list(rows[0]) if rows else [],
        notes=[*loaded.notes, *scores.notes],
    )


def _across_sections(
    study: StoredStudy, collected: Collected, screening: ScreeningResult, options: Options
) -> tuple[ScreeningResult, Session | None]:
    """Add the other sections' flags to one section's screening, and say who took the study."""
    if not study.design.section:
        return screening, None
    # A control that the options name need not be in every section.
    others = replace(options.of_all_sections or options, is_pooled=True)
    rules, raters = [], set[str]()
    for each in study.sections:
        if each.design.section == study.design.section:
            given, found = collected, screening
        else:
            given = collected_of(each).usable()
            found = study_screening(each, given, others)
            screening = with_flags_of(each, found, screening)
        rules.append(found.applied)
        raters |= _raters(given.ratings)
    designs = study.record.designs
    people = collected.listeners[collected.listeners["listener"].isin(raters)]
    is_excluded = people["listener"].isin(list(exclusions(collected, screening)))
    table = people[["listener"]].assign(
        route=[route_names(designs, each) for each in people["route"]],
        finished=people["state"] == "finished",
        excluded=is_excluded,
    )
    experiments = {each.section: each.experiment for each in designs}
    return screening, Session(study.settings.title, experiments, designs, rules, table)


def _raters(ratings: pd.DataFrame) -> set[str]:
    """Return the listeners who gave a rating that counts."""
    return set(ratings["listener"][ratings[LEFT_OUT].isin([""])].unique())


def route_names(designs: Sequence[Design], route: str) -> str:
    """Turn a listener's stored route into the names of its sections, such as "quality, speaker"."""
    return ", ".join(designs[number].section for number in decode_numbers(route))


def _edit_notes(study: StoredStudy) -> list[str]:
    """Say which edits of study.toml the report follows and ignores, where they were not applied."""
    edited, notes = unapplied_settings(study.record, study.settings), []
    if followed := [name for name in edited if name in REPORT_SETTINGS]:
        notes.append(
            f"This report takes {joined(followed)} from an edit of study.toml. The study itself "
            "ran without that edit."
        )
    if ignored := [name for name in edited if name not in REPORT_SETTINGS]:
        notes.append(
            f"An edit of {joined(ignored)} in study.toml was never applied. This report ignores "
            "it, and describes the study as listeners got it."
        )
    return notes


def _session_lengths(study: StoredStudy, raters: pd.Series) -> set[int]:
    """How many scored trials these listeners were given, which only amendments make differ."""
    given = (
        trials_given(study.database, study.design.section_number) if study.design.amendments else {}
    )
    return {given[number] for number in raters if number in given}


def _is_merged(people: pd.DataFrame) -> bool:
    """Whether the listeners show that copies were merged, so that they have no one timeline."""
    present = people[people["state"] != "withdrawn"]
    known = [decode_amendment_numbers(text) for text in present["began_after"]]
    is_renamed = (people["identity"].map(first_number) != people["id"]).any()
    return bool(is_renamed) or any(not earlier <= later for earlier, later in pairwise(known))


def _copy_notes(study: StoredStudy, collected: Collected, rated: Collection[str]) -> list[str]:
    notes = []
    if study.pooled_copies:
        notes.append(
            f"{len(study.folders)} copies of the study were merged. The listeners of the one that "
            "was given first keep their names."
        )
    pairs = ([listener_name(n, study.record) for n in each] for each in collected.repeated.items())
    return notes + [
        f"{repeat} does not count beside {kept}, who came with the same invitation or panel id in "
        "another copy of the study."
        for repeat, kept in pairs
        if repeat in rated
    ]


def _question_places(ratings: pd.DataFrame) -> pd.Series:
    """Return the place of each rating's question among those of its trial, from 1."""
    trials = [ratings["listener"], ratings["position"]]
    first = ratings["asked"].groupby([*trials, ratings["question"]]).transform("min")
    return first.groupby(trials).rank(method="dense").astype(int)


def _anchor_digests(study: StoredStudy, ratings: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the columns that say which reference and anchor each rating that counts had."""
    clips, (anchor,) = study.record.catalogue.by_name, study.design.anchors
    names: list[tuple[Role, str]] = [("reference", ""), ("system", anchor)]
    columns = {}
    for column, (role, system) in zip(DIGESTS, names, strict=True):
        # The prefix keeps a spreadsheet from reading a digest as a number.
        digests = {
            item: f"sha256:{clips[role, item, system].source_digest}"[:DIGEST_LENGTH]
            for item in study.design.items
        }
        columns[column] = ratings["item"].map(digests).where(ratings[LEFT_OUT] == "").fillna("")
    return columns


def _reference_name(study: StoredStudy) -> str:
    """Return the name of the reference's folder or list, such as "clean" or "noisy"."""
    if compared_with_unprocessed(study):
        return UNPROCESSED_NAME
    place = study.settings.reference
    return location_of(study.folder, place).naming_parts[-1] if place else ""


def _wordings(design: Design, name: str) -> list[str]:
    asked = [*(each.questions_before for each in design.amendments), design.questions]
    if design.method.takes_choices:  # Its labels only hold the place of each trial's words.
        return [questions[name].text for questions in asked]
    return [wording_of(questions[name]) for questions in asked]


def _amendments(design: Design, raters: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "amendment": number,
            "date": each.day.isoformat(),
            "listeners_before": sum(
                number not in decode_amendment_numbers(text) for text in raters["began_after"]
            ),
            "changes": "; ".join(each.changes),
            "reason": each.why,
        }
        for number, each in enumerate(design.amendments, start=1)
    )


def _twin_items(study: StoredStudy) -> dict[str, str]:
    """Map each item to an earlier one with the same audio. Release 0.1.0 allowed such twins."""
    design, first_with, twins = study.design, dict[tuple[str, ...], str](), {}
    for item in design.items:
        digests = tuple(
            study.record.catalogue.version(item, name).digest for name in design.all_systems
        )
        asked = tuple(design.attributes[item][name] for name in design.method.required_attributes)
        if (first := first_with.setdefault(digests + asked, item)) != item:
            twins[item] = first
    return twins


def _attribute_table(design: Design, sentences: Mapping[str, str]) -> pd.DataFrame | None:
    rows = {item: without_sentence(design.attributes.get(item, {})) for item in design.items}
    for item, sentence in sentences.items():
        rows[item][SENTENCE] = sentence
    if not any(rows.values()):
        return None
    return pd.DataFrame([{**row, "item": item} for item, row in rows.items()]).fillna(NOT_GIVEN)
