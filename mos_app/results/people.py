"""Counts listeners as people, where one person may have a session in each of several pooled tests.

The analysis gives a person's sessions one name, unless one of them is excluded (see
`overlap.with_shared_names`). So counting names would count such a person twice.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mos_analysis.export_columns import STUDY
from mos_analysis.phrases import counted, joined

from .loaded_ratings import LoadedRatings


@dataclass(frozen=True)
class Headcount:
    """How many people rated, and why some of them, or some of their sessions, are excluded."""

    people: int
    excluded_people: list[str]  # a reason for each person who has no session left
    excluded_sessions: list[str]  # a reason for each session whose listener counts in another test

    def exclusion_clause(self, *, of_all: bool) -> str:
        """Say what was excluded, as in "2 listeners were excluded" or "2 of 9 listeners were"."""
        people, sessions = len(self.excluded_people), len(self.excluded_sessions)
        subjects = []
        if people:
            among = f"{people:,} of {counted(self.people, 'listener')}"
            subjects.append(among if of_all else counted(people, "listener"))
        if sessions:
            whose = "a listener who counts" if sessions == 1 else "listeners who count"
            subjects.append(f"{counted(sessions, 'session')} of {whose} in another test")
        return f"{joined(subjects)} {'was' if people + sessions == 1 else 'were'} excluded"


def headcount(loaded: LoadedRatings, listeners: Iterable[str]) -> Headcount:
    """Count the people behind these names of listeners."""
    reasons: dict[str, list[str]] = defaultdict(list)  # with "" for a session that counts
    for name in listeners:
        reasons[loaded.persons.get(name, name)].append(loaded.exclusions.get(name, ""))
    return Headcount(
        people=len(reasons),
        excluded_people=[own[0] for own in reasons.values() if all(own)],
        excluded_sessions=[why for own in reasons.values() if not all(own) for why in own if why],
    )


def shared_people_sentence(parts: Sequence[LoadedRatings], tests: str) -> str:
    """Say how many people took several of the pooled tests, if any did. `tests` names those."""
    sessions = Counter(person for _, person in sessions_of(parts))
    if not (count := sum(each > 1 for each in sessions.values())):
        return ""
    return f"{counted_people(count)} took more than one of {tests}. Each is counted once."


def counted_people(count: int) -> str:
    """Return a phrase such as "1 person" or "3 people"."""
    return "1 person" if count == 1 else f"{count:,} people"


def sessions_of(parts: Sequence[LoadedRatings]) -> Iterator[tuple[str, str]]:
    """Yield the pooled name and the person of each session that has ratings.

    In a file that was pooled before, one name may have a session in each of several studies.
    """
    for part in parts:
        for listener in part.counted.filter(["listener", STUDY]).drop_duplicates()["listener"]:
            name = part.pooled_name(listener)
            yield name, part.persons.get(listener, name)
