"""Reads a study's ratings, with their screening, attributes and objective scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import pandas as pd

from mos_analysis.export_columns import DIGESTS, IDENTITY, LEFT_OUT, LINEUP, STUDY
from mos_analysis.objective.marks import withheld_in
from mos_analysis.phrases import joined
from mos_analysis.screening import CONTROL_RULES, PanelCounts, ScreeningResult, apply_rules
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE
from mos_app.batch.reference_check import STUDY_REMEDY
from mos_app.design.amendment import decode_amendment_numbers
from mos_app.design.catalogue import Role
from mos_app.design.check_trials import gold_slip_rate
from mos_app.design.design import Design
from mos_app.design.question_wording import wording_of
from mos_app.design.sections import share_of_listeners, without_stopping_rule
from mos_app.errors import UserError
from mos_app.importers.hints import Hints
from mos_app.importers.item_attributes import read_items
from mos_app.results.loaded_ratings import (
    BY_EXPERIMENTER,
    REPEATED_SESSION,
    UNPROCESSED_NAME,
    LoadedRatings,
    Turnout,
    named_outcome,
)
from mos_app.results.objective import usable_scores
from mos_app.results.options import Options
from mos_app.results.rules import chosen_controls, unapplied_notes
from mos_app.results.sessions import Session
from mos_app.results.stopping import Stopping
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
from mos_app.store.interim_analyses import read_interim_analyses
from mos_app.store.number_lists import decode_numbers
from mos_app.study.folder.locations import location_of
from mos_app.study.folder.objective_scores import objective_scores
from mos_app.study.folder.stored_sentences import stored_sentences
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.folder.system_costs import kept_costs
from mos_app.study.folder.unapplied_edits import unapplied_settings
from mos_app.study.folder.unprocessed_audio import compared_with_unprocessed, rated_unprocessed

from .admission import DISMISSALS, admission_sentences
from .lineups import lineups_of
from .spelling import with_accepted_spellings

DIGEST_LENGTH = len("sha256:") + 16
VARIED_TRIALS = 20  # in fewer, an honest listener may well give one score throughout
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
        controls=_controls(study, options),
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
            *_unscreened_notes(study, screening),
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


def stopping_of(study: StoredStudy) -> Stopping | None:
    """Read the state of one section's stopping rule. Returns None if it has no such rule.

    A study stops for all of its sections at once. So they have a rule only if each has a
    `difference`, apart from the qualifications.
    """
    cap = (study.record.serving or study.settings).max_listeners
    margin, designs = study.design.experiment.difference, study.record.designs
    if not (cap and margin) or (
        study.design.section and study.design.experiment.pass_mark is not None
    ):
        return None
    history = read_interim_analyses(study.database)
    if without_stopping_rule(designs) and not history.taken:
        return None
    share = share_of_listeners(designs, number := study.design.section_number)
    return Stopping(cap, margin, history, None if share == 1 else (number, float(share)))


def stopping_rules(study: StoredStudy) -> list[tuple[StoredStudy, Stopping]]:
    """Return the sections that have a stopping rule, each with its state."""
    return [(each, found) for each in study.sections if (found := stopping_of(each))]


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


def study_screening(
    study: StoredStudy,
    collected: Collected,
    options: Options,
    everyone: Mapping[str, PanelCounts] | None = None,
) -> ScreeningResult:
    """Apply the screening rules to ratings and checks. `everyone` is as in `apply_rules`."""
    people = collected.listeners
    # Of two attempts at the headphone check, the later one counts.
    checks = collected.checks.replace({"kind": {"headphones_again": "headphones"}})
    checks = checks.drop_duplicates(["listener", "kind"], keep="last")
    # A missed sound check is asked again, so its misses are counted with the listener.
    misses = people.set_index("listener")["volume_misses"]
    asked = checks["asked"] + checks["listener"].map(misses).where(checks["kind"] == "volume", 0)
    rules, controls = study_rules(study, options), _controls(study, options)
    scale = study.design.experiment.scale
    slip_rate = gold_slip_rate(each.design.experiment for each in study.sections)
    return apply_rules(
        collected.ratings, rules, scale, controls, checks.assign(asked=asked), slip_rate, everyone
    )


def with_flags_of(
    section: StoredStudy, theirs: ScreeningResult, screening: ScreeningResult
) -> ScreeningResult:
    """Add the listeners whom another section flags. A listener is in or out of the whole study."""
    name = section.design.section
    others = {who: f"in the section {name}, {why}" for who, why in theirs.flagged.items()}
    return replace(screening, flagged=others | screening.flagged)


def study_rules(study: StoredStudy, options: Options) -> Sequence[str]:
    """Return the screening rules of the options, or of study.toml, or else the usual ones."""
    chosen = study.settings.screening.rules if options.screen is None else options.screen
    return _usual_rules(study, _controls(study, options)) if chosen is None else chosen


def exclusions(collected: Collected, screening: ScreeningResult) -> dict[str, str]:
    """Return whom to exclude and why. The experimenter's decisions overrule the screening.

    Nothing overrules a dismissal, since that listener never took the paid part. And only one
    session of each person counts.

    What the experimenter typed is left out: it may name a person, and these reasons are published.
    """
    excluded = dict(screening.flagged)
    for person in collected.listeners.dropna(subset="decision").itertuples():
        excluded.pop(person.listener, None)
        if person.decision == "exclude":
            excluded[person.listener] = BY_EXPERIMENTER
    people = collected.listeners
    is_repeated = people["id"].isin(list(collected.repeated)) & (people["decision"] != "exclude")
    excluded |= dict.fromkeys(people["listener"][is_repeated], REPEATED_SESSION)
    for person in people[people["state"] == "dismissed"].itertuples():
        excluded[person.listener] = DISMISSALS[person.dismissal]
    return excluded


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


def _usual_rules(study: StoredStudy, controls: Mapping[str, str]) -> list[str]:
    """Return the rules of the study's method, and of the checks that it has on.

    A check that a listener must pass before going on has no rule. Whoever rated has put their
    sound right, as the page asked.
    """
    checks, method = study.design.experiment.checks, study.design.method
    layout = study.design.layout
    is_on = {
        # A listener's checks count together, in whichever sections they were.
        "trap": any(each.experiment.checks.traps for each in study.record.designs),
        "gold": any(each.experiment.checks.gold for each in study.record.designs),
        "variance": checks.gold and method.scores_should_vary and layout.trials >= VARIED_TRIALS,
        "headphones": checks.headphones and layout.headphone_attempts == 1,
    }
    own = [each for each in method.screening_rules(controls) if each not in _unfit_rules(study)]
    return [*own, *(rule for rule, on in is_on.items() if on)]


def _unfit_rules(study: StoredStudy) -> Sequence[str]:
    """Return the rules that would exclude honest listeners, since no overall question is asked."""
    return () if study.design.experiment.ends_with_overall else CONTROL_RULES


def _unscreened_notes(study: StoredStudy, screening: ScreeningResult) -> list[str]:
    usual = study.design.method.screening_rules(study.design.controls)
    off = [rule for rule in usual if rule in _unfit_rules(study) and rule not in screening.applied]
    if not off:
        return []
    return [
        f"No listener was screened by the rule {joined(off, 'or')}, since no question is known to "
        "be an overall one. To judge the last question so, give --screen mushra."
    ]


def _controls(study: StoredStudy, options: Options) -> dict[str, str]:
    return chosen_controls(study.design.controls, study.design.all_systems, options)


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
