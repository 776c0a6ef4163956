"""Counts each listener once where pooled inputs overlap, as a study and its exports do."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from mos_analysis.export_columns import IDENTITY, STUDY
from mos_analysis.phrases import counted
from mos_app.errors import UserError
from mos_app.store.identities import among_the_withdrawn

from .loaded_ratings import BY_EXPERIMENTER, REPEATED_SESSION, LoadedRatings

# Two lists of ratings are the same if they agree in these columns.
COMPARED = ["item", "system", "score"]


@dataclass(frozen=True)
class _Session:
    """One listener's ratings in one input."""

    input_number: int
    study: str  # the label in the column `study`
    listener: str
    identity: str  # exports of release 0.2.0 have none
    ratings: list[list[object]]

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
    repeated: dict[int, set[str]] = defaultdict(set)
    verdicts = [dict(part.exclusions) for part in parts]
    for session in sorted(sessions, key=rank, reverse=True):
        if session.listener in withdrawn[session.input_number]:
            continue
        keys = [(session.study, session.listener), *filter(None, [session.identity])]
        earlier = (each for key in keys for each in kept[key])
        if (fullest := next(filter(session.is_same_person, earlier), None)) is None:
            for key in keys:
                kept[key].append(session)
            continue
        repeated[session.input_number].add(session.listener)
        # An export may be older than the experimenter's decision or a merge, which the study knows.
        own = parts[session.input_number].exclusions.get(session.listener)
        if own in (BY_EXPERIMENTER, REPEATED_SESSION) and parts[session.input_number].design:
            verdicts[fullest.input_number][fullest.listener] = own
    remaining = [
        _without(replace(part, exclusions=verdicts[number]), repeated[number], withdrawn[number])
        for number, part in enumerate(parts)
    ]
    if not (rated := [part for part in remaining if not part.table.empty]):
        raise UserError("Every listener of these inputs has withdrawn.")
    unused = [
        f"{part.source} adds no rating to the other inputs."
        for part in remaining
        if part.table.empty
    ]
    return [replace(rated[0], notes=[*rated[0].notes, *unused]), *rated[1:]]


def _sessions(number: int, part: LoadedRatings) -> Iterator[_Session]:
    for (study, listener), rows in (
        part.table.groupby([STUDY, "listener"]) if STUDY in part.table else ()
    ):
        identity = rows[IDENTITY].iloc[0] if IDENTITY in rows else ""
        yield _Session(number, study, listener, identity, rows[COMPARED].to_numpy().tolist())


def _withdrawn(parts: list[LoadedRatings], sessions: list[_Session]) -> dict[int, set[str]]:
    """Find in each input the listeners who have withdrawn from a study among the other inputs."""
    gone: dict[int, set[str]] = defaultdict(set)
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
            gone[other] |= {each.listener for each in theirs if each.identity in departed}
            gone[other] |= {
                each.listener
                for each in theirs
                if not each.identity and (each.study, each.listener) in names
            }
    return gone


def _without(part: LoadedRatings, repeated: set[str], withdrawn: set[str]) -> LoadedRatings:
    notes, out = list(part.notes), repeated | withdrawn
    if repeated:
        notes.append(f"Another input has {counted(len(repeated), 'listener')} too, who count once.")
    if withdrawn:
        notes.append(
            f"The file has {counted(len(withdrawn), 'listener')} who withdrew, and do not count."
        )
    return replace(
        part,
        table=part.table[~part.table["listener"].isin(out)],
        exclusions={who: why for who, why in part.exclusions.items() if who not in out},
        notes=notes,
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
