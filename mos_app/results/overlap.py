"""Counts each listener once where pooled inputs overlap.

A study and its exports share sessions, and two studies may share the people who took them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from mos_analysis.export_columns import ALSO_NAMED, IDENTITY, LEFT_OUT, STUDY
from mos_analysis.phrases import counted
from mos_analysis.same_person import joined_names
from mos_app.errors import UserError
from mos_app.store.identities import among_the_withdrawn

from .connected import connected
from .loaded_ratings import BY_EXPERIMENTER, REPEATED_SESSION, LoadedRatings

# Two lists of ratings are the same if they agree in these columns.
COMPARED = ["item", "system", "score"]
# This stands for an input's number beside a name that holds in all inputs, as a panel id does.
IN_ANY_INPUT = -1

Sessions = set[tuple[str, str]]  # of one input, each by its study's label and its listener


@dataclass(frozen=True)
class _Session:
    """One listener's ratings in one input."""

    input_number: int
    study: str  # the label in the column `study`
    listener: str
    identity: str  # exports of release 0.2.0 have none
    ratings: list[list[object]]

    @property
    def key(self) -> tuple[str, str]:
        return self.study, self.listener

    def is_same_person(self, other: "_Session") -> bool:
        if self.identity and other.identity:
            return self.identity == other.identity
        shorter, longer = sorted((self.ratings, other.ratings), key=len)
        return shorter == longer[: len(shorter)]


def with_each_listener_once(parts: list[LoadedRatings]) -> list[LoadedRatings]:
    """Leave out the listeners who withdrew, and all but the fullest session of each other one.

    An input that then has no ratings is left out too. The order of the inputs does not matter.
    """
    _refuse_repeated_files(parts)
    sessions = [each for number, part in enumerate(parts) for each in _sessions(number, part)]
    withdrawn = _withdrawn(parts, sessions)

    def rank(session: _Session) -> tuple[object, ...]:
        """Prefer more ratings, and then a study (which has a design) to an export of it."""
        part = parts[session.input_number]
        return len(session.ratings), part.design is not None, len(part.table), str(part.source)

    kept: dict[object, list[_Session]] = defaultdict(list)
    twins: list[tuple[_Session, _Session]] = []
    verdicts = [dict(part.exclusions) for part in parts]
    for session in sorted(sessions, key=rank, reverse=True):
        if session.key in withdrawn[session.input_number]:
            continue
        keys = [session.key, *filter(None, [session.identity])]
        earlier = (each for key in keys for each in kept[key])
        if (fullest := next(filter(session.is_same_person, earlier), None)) is None:
            for key in keys:
                kept[key].append(session)
            continue
        twins.append((session, fullest))
        # An export may be older than the experimenter's decision or a merge, which the study knows.
        own = parts[session.input_number].exclusions.get(session.listener)
        if own in (BY_EXPERIMENTER, REPEATED_SESSION) and parts[session.input_number].design:
            verdicts[fullest.input_number][fullest.listener] = own
    repeated = [{one.key for one, _ in twins if one.input_number == n} for n in range(len(parts))]
    remaining = [
        _without(replace(part, exclusions=verdicts[number]), repeated[number], withdrawn[number])
        for number, part in enumerate(_with_known_persons(parts, twins))
    ]
    for study in (part for part in parts if part.superseded):
        for export, rest in zip(parts, remaining, strict=True):
            _refuse_superseded_audio(study, export, rest.counted)
    if not (rated := [part for part in remaining if not part.table.empty]):
        raise UserError("Every listener of these inputs has withdrawn.")
    unused = [
        f"{part.source} adds no rating to the other inputs."
        for part in remaining
        if part.table.empty
    ]
    return [replace(rated[0], notes=[*rated[0].notes, *unused]), *rated[1:]]


def with_shared_names(parts: list[LoadedRatings]) -> list[LoadedRatings]:
    """Give one name to the sessions that a person has in several studies.

    A session that is excluded keeps its own name, since each study's screening holds only for it.
    """
    counted_sessions = [
        {
            listener: part.pooled_name(listener)
            for listener in (part.counted["listener"].unique() if part.persons else ())
            if listener in part.persons and listener not in part.exclusions
        }
        for part in parts
    ]
    names = joined_names(
        {
            name: part.persons[listener]
            for part, own in zip(parts, counted_sessions, strict=True)
            for listener, name in own.items()
        }
    )
    return [
        replace(part, shared_names={who: names[name] for who, name in own.items() if name in names})
        for part, own in zip(parts, counted_sessions, strict=True)
    ]


def _with_known_persons(
    parts: list[LoadedRatings], twins: list[tuple[_Session, _Session]]
) -> list[LoadedRatings]:
    """Keep what an earlier pooling knew of a person, when one of their sessions is left out.

    `twins` pairs each session that is left out with its copy that counts. The copy is of the same
    person as the other sessions under that joined name, or in the column `same_person`.
    """

    def is_of_several(session: _Session) -> bool:
        part = parts[session.input_number]
        is_marked = part.design is None and session.listener in part.persons
        return is_marked or ALSO_NAMED in session.listener

    links = [
        ((one.input_number, one.listener), (other.input_number, other.listener))
        for one, other in twins
        if is_of_several(one) or is_of_several(other)
    ]
    if not links:
        return parts
    for number, part in enumerate(parts):
        links += [((number, who), (IN_ANY_INPUT, person)) for who, person in part.persons.items()]
    persons: dict[int, dict[str, str]] = defaultdict(dict)
    for (number, who), group in connected(links).items():
        persons[number][who] = f"person {group}"
    return [replace(part, persons=persons[number]) for number, part in enumerate(parts)]


def _sessions(number: int, part: LoadedRatings) -> Iterator[_Session]:
    for (study, listener), rows in (
        part.table.groupby([STUDY, "listener"]) if STUDY in part.table else ()
    ):
        identity = rows[IDENTITY].iloc[0] if IDENTITY in rows else ""
        yield _Session(number, study, listener, identity, rows[COMPARED].to_numpy().tolist())


def _withdrawn(parts: list[LoadedRatings], sessions: list[_Session]) -> dict[int, Sessions]:
    """Find in each input the listeners who have withdrawn from a study among the other inputs."""
    gone: dict[int, Sessions] = defaultdict(set)
    for number, part in enumerate(parts):
        own = [each for each in sessions if each.input_number == number]
        # An export of release 0.2.0 has no identities, so its listeners are matched by name. It
        # also has those who left a paid test unfinished, whom the study now withholds.
        absent = [*part.withdrawn.values(), *part.withheld]
        names = {(each.study, name) for each in own[:1] for name in absent}
        # The study's other listeners show whether an export is of a copy that had diverged.
        everyone = [*part.withdrawn, *(each.identity for each in own)]
        for other in set(range(len(parts))) - {number} if absent else ():
            theirs = [each for each in sessions if each.input_number == other]
            identities = [each.identity for each in theirs if each.identity]
            departed = among_the_withdrawn(identities, part.withdrawn, everyone)
            gone[other] |= {each.key for each in theirs if each.identity in departed}
            gone[other] |= {each.key for each in theirs if not each.identity} & names
    return gone


def _without(part: LoadedRatings, repeated: Sessions, withdrawn: Sessions) -> LoadedRatings:
    notes, out = list(part.notes), repeated | withdrawn
    if repeated:
        notes.append(f"Another input has {len(repeated):,} of its listeners too. Each counts once.")
    if withdrawn:
        notes.append(
            f"The ratings of {counted(len(withdrawn), 'listener')} who withdrew do not count."
        )
    if not out:
        return part
    table = part.table[~pd.MultiIndex.from_frame(part.table[[STUDY, "listener"]]).isin(out)]
    gone = {listener for _, listener in out}.difference(table["listener"].unique())
    return replace(
        part,
        table=table,
        exclusions={who: why for who, why in part.exclusions.items() if who not in gone},
        notes=notes,
    )


def _refuse_superseded_audio(
    study: LoadedRatings, export: LoadedRatings, added: pd.DataFrame
) -> None:
    """Refuse ratings that an export adds to its study, if an amendment may have voided them."""
    if export.design or STUDY not in added:
        return
    added = added[added[STUDY].isin(study.table[STUDY].unique())]
    sides = (added[[side, "item"]] for side in study.outcome.system_columns)
    rated = {(system, item) for side in sides for system, item in side.drop_duplicates().to_numpy()}
    known = set(export.table[LEFT_OUT].unique())
    for system, item in sorted(rated & study.superseded.keys()):
        why, digest = study.superseded[system, item], study.audio.get((system, item))
        if why not in known and not (digest and digest == export.audio.get((system, item))):
            raise UserError(
                f"{export.source} adds ratings of {system}/{item} to {study.source}, where that "
                f"audio was {why}. They may be of the old audio. Leave it out with --without-item "
                "or --without-system, or give the folder of an export from after that amendment."
            )


def _refuse_repeated_files(parts: list[LoadedRatings]) -> None:
    """Refuse a file that repeats another. Other tools name no study, so contents are compared."""
    for one, other in combinations(parts, 2):
        if STUDY in one.table and STUDY in other.table:
            continue
        smaller, larger = (
            part.table[["listener", *COMPARED]]
            for part in sorted((other, one), key=lambda p: len(p.table))
        )
        if _same(smaller, larger) or (
            # A crowd's results are often downloaded again as the batch fills.
            one.has_worker_ids
            and other.has_worker_ids
            and len(smaller.merge(larger.drop_duplicates())) == len(smaller)
        ):
            raise UserError(
                f"{min(other, one, key=lambda part: len(part.table)).source} holds only ratings "
                "that another input has, as a copy or an earlier download does. Leave it out."
            )


def _same(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return bool(one.to_numpy().tolist() == other.to_numpy().tolist())
