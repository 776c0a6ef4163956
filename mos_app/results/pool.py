"""Pools several studies or files into one set of ratings, if they asked the same question."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from mos_analysis.export_columns import LINEUP, STUDY, scale_text
from mos_analysis.labels import distinct
from mos_analysis.outcomes import Outcome
from mos_analysis.phrases import joined, listing
from mos_analysis.screening import ScreeningResult
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE
from mos_app.design.question_wording import only_respelled
from mos_app.errors import UserError
from mos_app.sources.costs import Cost

from .anchoring import Renaming, shared_anchor
from .loaded_ratings import UNPROCESSED_NAME, LoadedRatings, named_outcome
from .objective import usable_scores
from .overlap import with_each_listener_once, with_shared_names
from .people import sessions_of, shared_people_sentence
from .pooled_sentences import pooled_sentences
from .source_names import short_names

CROWD = "crowd"  # the one study of all batches that name their listeners by worker ids


def pooled(inputs: Sequence[LoadedRatings]) -> LoadedRatings:
    """Join the inputs. Each keeps its own listeners and lineups, and each rating counts once."""
    paths = [Path(each.source) for each in inputs]
    if len(names := short_names([path.resolve() for path in paths])) < len(paths):
        raise UserError(f"{listing(paths)}: one of these is given twice. Give each once.")
    # The export of a section is a subfolder, and is known by the folder of its whole study.
    wholes = [
        p.parent if e.section and not e.design else p for e, p in zip(inputs, paths, strict=True)
    ]
    if len(of_wholes := short_names([path.resolve() for path in wholes])) == len(paths):
        names = of_wholes
    parts = [replace(each, title=name) for each, name in zip(inputs, names, strict=True)]
    read = [path for part in parts for path in part.inputs]
    for one, other in combinations(parts, 2):
        _require_alike(one, other)
    parts = with_each_listener_once(parts)
    renamings, anchor_notes = shared_anchor(parts)
    parts = _with_items_apart(list(map(_renamed, parts, renamings)))
    if len(parts) == 1:
        (only,) = parts
        # A study's `persons` serve only to find its listeners in other studies.
        persons = {} if only.design else only.persons
        title = inputs[names.index(only.title)].title
        return replace(only, title=title, inputs=read, persons=persons)
    parts = with_shared_names(parts)
    known = [part for part in parts if part.method]
    applied = list(dict.fromkeys(rule for part in parts for rule in part.screening.applied))
    given = pd.concat(map(_labelled, parts), ignore_index=True)
    sentences, sentence_notes = pooled_sentences(parts)
    return LoadedRatings(
        title=" + ".join(dict.fromkeys(each.title for each in inputs)),
        source=" + ".join(str(each.source) for each in inputs),
        table=given.assign(**{LINEUP: pd.factorize(given[LINEUP])[0] + 1}),
        outcomes=_outcomes(parts),
        listeners=_listener_attributes(parts),
        method=known[0].method if len(known) == len(parts) else None,
        controls={name: kind for part in parts for name, kind in part.controls.items()},
        screening=ScreeningResult(
            applied,
            {
                r: why
                for p in parts
                for r, why in p.screening.not_applied.items()
                if r not in applied
            },
            {p.pooled_name(who): why for p in parts for who, why in p.screening.flagged.items()},
        ),
        exclusions={p.pooled_name(who): why for p in parts for who, why in p.exclusions.items()},
        simulated=parts[0].simulated,
        synthetic_audio=any(part.synthetic_audio for part in parts),
        notes=[
            *(f"{p.title}: {note}" for p in parts for note in p.notes),
            *anchor_notes,
            *_notes(parts),
            *sentence_notes,
        ],
        wordings=parts[0].wordings if all(part.wordings for part in parts) else {},
        items=_attributes(parts, given, sentences),
        scores=_scores(parts),
        scored_here=[name for part in parts for name in part.scored_here],
        withheld_metrics=next(filter(None, (part.withheld_metrics for part in parts)), None),
        costs=_shared_costs(parts),
        renamed_items={old: new for part in parts for old, new in part.renamed_items.items()},
        inputs=read,
        amendments=pd.concat(
            # An empty table would turn the others' whole numbers into floats.
            [each.amendments.assign(study=each.title) for each in parts if len(each.amendments)]
            or [pd.DataFrame()]
        ),
        against=parts[0].against if len({part.against for part in parts}) == 1 else None,
        margin=parts[0].margin if len({part.margin for part in parts}) == 1 else None,
        # The study that stopped soonest calls for the most caution.
        looks=min(
            (part.looks for part in parts if part.looks), key=lambda each: each[-1], default=()
        ),
        parts=parts,
        persons=dict(sessions_of(parts)),
        anchoring=next(iter(anchor_notes), ""),
        question=next((part.question for part in parts if part.question), ""),
        caveats=[f"In {part.title}: {text}" for part in parts for text in part.caveats],
    )


def titles_of_studies(parts: Sequence[LoadedRatings]) -> dict[str, str]:
    """Map the random label of each pooled study to the name of its input, which the user knows.

    A study is left out if it is only in a file that holds other studies too.
    """
    titles: dict[str, str] = {}
    for part in (part for part in parts if STUDY in part.table):
        label, *others = distinct(part.table[STUDY])
        if not others and label != part.title:
            titles.setdefault(label, part.title)
    return titles


def _shared_costs(parts: list[LoadedRatings]) -> dict[str, Cost]:
    """Keep a system's cost only if it is that of every input that has the system."""
    return {
        name: cost
        for part in parts
        for name, cost in part.costs.items()
        if all(other.costs.get(name) == cost for other in parts if name in other.systems)
    }


def _outcomes(parts: list[LoadedRatings]) -> dict[str, Outcome]:
    """Choose outcomes that hold for all inputs, in a method's words only if all share it."""
    general = [one for one in parts if all(one.outcome.can_include(p.outcome) for p in parts)]
    chosen = next((part for part in general if not part.method), general[0])
    lone = next((part.question for part in parts if part.question), "")
    references = [part.reference_name for part in parts]
    return {
        question: named_outcome(outcome, question or lone, chosen.method, references)
        for question, outcome in chosen.outcomes.items()
    }


def _listener_attributes(parts: list[LoadedRatings]) -> pd.DataFrame | None:
    """Join the listeners' attributes, without any that one person's sessions disagree about."""
    tables = [
        part.listeners.assign(listener=part.listeners["listener"].map(part.pooled_name))
        for part in parts
        if part.listeners is not None
    ]
    if not tables:
        return None
    by_listener = pd.concat(tables, ignore_index=True).groupby("listener", sort=False)
    return by_listener.first().where(by_listener.nunique() <= 1).reset_index()


def _require_alike(one: LoadedRatings, other: LoadedRatings) -> None:
    if difference := _difference(one, other):
        raise UserError(
            f"{one.source} and {other.source} cannot be pooled: {difference}. Report each by "
            "itself."
        )
    names = {one.reference_name, other.reference_name} - {""}
    is_same_audio = any(not system for (system, _), _ in one.audio.items() & other.audio.items())
    if UNPROCESSED_NAME in names and len(names) > 1 and not is_same_audio:
        (name,) = names - {UNPROCESSED_NAME}
        raise UserError(
            f"{one.source} and {other.source} cannot be pooled: one compared the systems with "
            f"{UNPROCESSED_NAME}, and the other with the reference ({name}). If that is "
            "unprocessed too, name it as `unprocessed` in its study.toml, or write "
            f"“{UNPROCESSED_NAME}” in its file's column reference_name. Otherwise, report each by "
            "itself."
        )


def _difference(one: LoadedRatings, other: LoadedRatings) -> str:
    """Say why two inputs cannot be pooled, or return "" if they can."""

    def scales(part: LoadedRatings) -> list[str]:
        return [f"{q} {scale_text(each.scale)}".strip() for q, each in part.outcomes.items()]

    if one.simulated != other.simulated:
        return "only one holds simulated ratings"
    if one.method and other.method and one.method.name != other.method.name:
        return (
            f"they asked different questions, by the methods {one.method.name} and "
            f"{other.method.name}"
        )
    if not (one.outcome.can_include(other.outcome) or other.outcome.can_include(one.outcome)):
        return (
            f"they asked different questions, and hold {one.outcome.description} and "
            f"{other.outcome.description}"
        )
    if set(scales(one)) != set(scales(other)):
        return (
            f"they asked different questions, on the scales {', '.join(scales(one))} and "
            f"{', '.join(scales(other))}"
        )
    for question in one.wordings.keys() & other.wordings.keys():
        ours, theirs = one.wordings[question], other.wordings[question]
        if not any(only_respelled([a], [b]) for a in ours for b in theirs):
            return f"they asked different questions, “{ours[-1]}” and “{theirs[-1]}”"
    if one.table["item"].any() != other.table["item"].any():
        return "only one names its items"
    return ""


def _with_items_apart(parts: list[LoadedRatings]) -> list[LoadedRatings]:
    """Rename the items that share a name with an earlier input's, but are other audio."""
    apart: list[set[str]] = [set() for _ in parts]
    for (_, one), (number, other) in combinations(enumerate(parts), 2):
        differing: dict[str, dict[str, bool]] = defaultdict(dict)
        for system, item in sorted(one.audio.keys() & other.audio.keys()):
            differs = one.audio[system, item] != other.audio[system, item]
            # A shared reference does not make one item of two sets of other audio.
            if system or (differs and _scores_against_reference(one)):
                differing[item][system] = differs
        for item, by_system in differing.items():
            if all(by_system.values()):
                apart[number].add(item)
            elif systems := [name for name, differs in by_system.items() if differs]:
                clip = f"{systems[0]}/{item}" if systems[0] else f"The reference of {item}"
                raise UserError(
                    f"{clip} is not the same audio in {one.source} and {other.source}, "
                    "so their ratings are of different things. Leave it out with --without-system "
                    "or --without-item."
                )
    return [_set_apart(part, items) for part, items in zip(parts, apart, strict=True)]


def _scores_against_reference(part: LoadedRatings) -> bool:
    return part.method is not None and "{reference}" in part.method.score_meaning


def _set_apart(part: LoadedRatings, items: set[str]) -> LoadedRatings:
    if not items:
        return part
    note = (
        "These items are other audio than in an earlier input, and count apart: "
        f"{listing(sorted(items))}."
    )
    renamed = _renamed(part, Renaming({item: f"{part.title}/{item}" for item in items}, {}))
    return replace(renamed, notes=[*part.notes, note])


def _renamed(part: LoadedRatings, renaming: Renaming) -> LoadedRatings:
    items, systems = renaming
    if not (items or systems):
        return part
    names = {column: new for column, new in (("item", items), ("system", systems)) if new}
    return replace(
        part,
        table=part.table.replace(names),
        items=None if part.items is None else part.items.replace(names),
        scores=None if part.scores is None else part.scores.replace(names),
        controls={systems.get(name, name): kind for name, kind in part.controls.items()},
        costs={systems.get(name, name): cost for name, cost in part.costs.items()},
        audio={
            (systems.get(system, system), items.get(item, item)): digest
            for (system, item), digest in part.audio.items()
        },
    )


def _labelled(part: LoadedRatings) -> pd.DataFrame:
    given = part.table
    study = given.get(STUDY, CROWD if part.has_worker_ids else part.title)
    names = {who: part.pooled_name(who) for who in given["listener"].unique()}
    lineup = given.get(LINEUP, pd.Series(1, given.index)).astype(str)
    return given.assign(
        listener=given["listener"].map(names),
        **{STUDY: study, LINEUP: f"{part.title}/" + lineup},
    )


def _scores(parts: list[LoadedRatings]) -> pd.DataFrame | None:
    """Join the objective scores. A metric that one input withholds is withheld for all."""
    table = _joined([part.scores for part in parts], ["system", "item"])
    withheld = [name for p in parts if p.withheld_metrics for name in p.withheld_metrics.metrics]
    return None if table is None else usable_scores(table.drop(columns=withheld, errors="ignore"))


def _joined(tables: list[pd.DataFrame | None], keys: list[str]) -> pd.DataFrame | None:
    present = [table for table in tables if table is not None]
    if not present:
        return None
    # A metric that only some have would count as a failure in the others.
    shared = [name for name in present[0] if all(name in table for table in present)]
    return pd.concat([table[shared] for table in present], ignore_index=True).drop_duplicates(keys)


def _attributes(
    parts: list[LoadedRatings], given: pd.DataFrame, sentences: dict[str, str]
) -> pd.DataFrame | None:
    table, items = (
        _joined([part.items for part in parts], ["item"]),
        given[["item"]].drop_duplicates(),
    )
    if table is not None:
        items = items.merge(table.drop(columns=SENTENCE, errors="ignore"), "left").fillna(NOT_GIVEN)
    if sentences:
        return items.assign(**{SENTENCE: items["item"].map(sentences)})
    return None if table is None else items


def _notes(parts: list[LoadedRatings]) -> list[str]:
    notes = []
    if silent := [part.title for part in parts if not part.wordings]:
        notes.append(
            f"The wording that listeners saw is not in {listing(silent)}. Pooling takes it to be "
            "the same."
        )
    if len(titles := titles_of_studies(parts)) > 1:
        named = [f"{label} is {title}" for label, title in titles.items()]
        notes.append(f"In the column {STUDY} of the CSV files, {joined(named)}.")
    if shared := shared_people_sentence(parts, "the pooled tests"):
        notes.append(shared)
    designs = [part.design for part in parts if part.design]
    if len({(each.experiment.level, each.level_dbov) for each in designs}) > 1:
        notes.append("The pooled studies played at different levels.")
    if len({each.channels for each in designs}) > 1:
        notes.append("Some of the pooled studies played in stereo, and some in mono.")
    unscored = [part.title for part in parts if part.scores is None]
    if unscored and len(unscored) < len(parts):
        notes.append(f"The objective scores do not cover {listing(unscored)}.")
    return notes
