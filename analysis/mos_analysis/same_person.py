"""Gives one name to the sessions that one person has in several pooled studies."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import pandas as pd

from .export_columns import ALSO_NAMED
from .labels import mapped


def joined_names(persons: Mapping[str, str], excluded: Collection[str] = ()) -> dict[str, str]:
    """Give each listener who is the same person as others one name that joins all of theirs.

    `persons` has the same value for all listeners who are one person. An excluded listener keeps
    their own name, since a study's screening holds only for that session.
    """
    names: dict[str, list[str]] = defaultdict(list)
    for listener, person in persons.items():
        if listener not in excluded:
            names[person].append(listener)
    return {
        listener: ALSO_NAMED.join(sorted({part for name in own for part in name.split(ALSO_NAMED)}))
        for own in names.values()
        if len(own) > 1
        for listener in own
    }


def with_people_joined(
    table: pd.DataFrame, persons: Mapping[str, str], excluded: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Apply `joined_names` to the column `listener`, and to the keys of `persons`.

    A pooled report keeps an excluded session under its own name, but it may count again now.
    """
    if names := joined_names(persons, excluded):
        listeners = table["listener"]
        table = table.assign(listener=mapped(listeners, names).fillna(listeners))
    return table, {names.get(listener, listener): person for listener, person in persons.items()}
