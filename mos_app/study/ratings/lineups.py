"""Works out which systems were available when each rating of an amended study was given."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
import pandas as pd

from mos_analysis.export_columns import LEFT_OUT
from mos_app.design.amendment import decode_amendment_numbers
from mos_app.store.collected import Collected
from mos_app.store.record import Record

# Whether the ratings of each version of a file still count, by the number of the amendment that
# added that version. The original one has 0. Several versions count at once if the file was dropped
# and brought back, or was padded with silence.
History = dict[int, bool]


def lineups_of(record: Record, collected: Collected) -> np.ndarray:
    """Return each rating's lineup number.

    Ratings share a number if their listeners could rate the same systems on that item. A listener
    could rate every system except those whose audio was added, replaced or brought back after the
    listener began. Those who did rate such a file, in mid-session, form a lineup of their own.
    """
    ratings, people = collected.ratings, collected.listeners
    if not (histories := _histories(record)):
        return np.ones(len(ratings), int)
    began_after = dict(
        zip(people["listener"], people["began_after"].map(decode_amendment_numbers), strict=True)
    )
    changed = {system for by_system in histories.values() for system in by_system}
    # Ratings of withdrawn audio do not count.
    rated = _rated_files(ratings[ratings[LEFT_OUT] == ""], changed)
    has_rated = {(listener, system) for listener, _, system in rated}

    def was_available(listener: str, system: str, history: History) -> bool:
        known = began_after[listener] | {0}
        version_at_start = max(known.intersection(history), default=None)
        if version_at_start is None or not history[version_at_start]:
            return False
        # A system that was dropped and brought back was not there for those who began in between.
        is_brought_back = any(
            is_in_use for since, is_in_use in history.items() if since > version_at_start
        )
        return not is_brought_back or (listener, system) in has_rated

    numbers: dict[tuple[frozenset[str], frozenset[str]], int] = {}

    def lineup_of(listener: str, item: str) -> int:
        unavailable = frozenset(
            system
            for system, history in histories.get(item, {}).items()
            if not was_available(listener, system, history)
        )
        # A listener in mid-session hears a replacement file if they had not reached the old one.
        heard_anyway = frozenset(
            system for system in unavailable if (listener, item, system) in rated
        )
        return numbers.setdefault((unavailable, heard_anyway), len(numbers) + 1)

    # A listener's ratings come together, so a small cache has all of their items.
    listeners, items = ratings["listener"].tolist(), ratings["item"].tolist()
    return np.fromiter(map(lru_cache(1024)(lineup_of), listeners, items), int)


def _histories(record: Record) -> dict[str, dict[str, History]]:
    """Return the history of each file in use that an amendment changed, by item and system."""
    # A stimulus's name is its role, item and system. It is withdrawn once dropped or replaced.
    versions: dict[tuple[str, str, str], History] = defaultdict(dict)
    for each in record.catalogue.by_id.values():
        if each.role == "system" and each.name in record.catalogue.by_name:
            versions[each.name][each.since] = not each.withdrawn
    histories: dict[str, dict[str, History]] = defaultdict(dict)
    for (_, item, system), history in versions.items():
        if max(history) > 0:  # An amendment has touched it.
            histories[item][system] = history
    return histories


def _rated_files(ratings: pd.DataFrame, systems: set[str]) -> set[tuple[str, str, str]]:
    """Return the listener, item and system of each rating of these systems, on either side."""
    return {
        file
        for side in ("system", "versus")
        for file in map(
            tuple, ratings.loc[ratings[side].isin(systems), ["listener", "item", side]].to_numpy()
        )
    }
