"""The columns that the table of systems has beside its means: panels, ranks and metrics."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from .export_columns import LINEUP
from .inference.comparisons import ALPHA
from .inference.estimates import widened_near_ends
from .inference.sequential import Looks, allowing_for
from .lineups import PAIR, connected_sets, panels, standings
from .linking import Link
from .objective.comparable import ComparableScores

LINKED_SET = "linked_set"
# The columns of a plain mean, and those of the linked mean that a report shows in their place.
LINKED_COLUMNS = {name: f"linked_{name}" for name in ("mean", "ci_low", "ci_high")}


def separate_panels(rated: pd.DataFrame, controls: Collection[str]) -> dict[str, int]:
    """Return each system's panel, or nothing if all but the controls are in the same one."""
    numbers = panels(rated) if LINEUP in rated else {}
    compared = {number for name, number in numbers.items() if name not in controls}
    return numbers if len(compared) > 1 else {}


def with_panels(
    systems: pd.DataFrame, rated: pd.DataFrame, pairs: pd.DataFrame, controls: Collection[str]
) -> pd.DataFrame:
    """Add `panel` and `standing`, if not all means are comparable.

    Means are comparable within a panel. The standing orders the systems by their pairs.
    """
    if not (numbers := separate_panels(rated, controls)):
        return systems
    names = systems["system"]
    standing = pd.Series(standings(names, pairs), names.index).mask(names.isin(controls))
    return systems.assign(panel=names.map(numbers), standing=standing)


def linked_means(link: Link, looks: Looks = ()) -> pd.DataFrame:
    """Return `linked_mean` with its interval, and `linked_set`, indexed by system."""
    means = allowing_for(looks, link.means(), "mean", link.limits)
    means = widened_near_ends(means, link.limits).set_index("system")
    return means[[*LINKED_COLUMNS, LINKED_SET]].rename(columns=LINKED_COLUMNS)


def with_link(systems: pd.DataFrame, link: Link, looks: Looks) -> pd.DataFrame:
    """Add the linked means if any panels are linked, and `linked_set` if some stay apart."""
    linked = linked_means(link, looks)
    sets = linked.pop(LINKED_SET)
    joins_panels = (systems["panel"].groupby(sets.to_numpy()).nunique() > 1).any()
    if joins_panels and link.summary().shared:
        systems = systems.join(linked, "system")
    return systems.join(sets, "system") if sets.nunique() > 1 else systems


def with_sets_of_pairs(
    systems: pd.DataFrame, pairs: pd.DataFrame, controls: Collection[str]
) -> pd.DataFrame:
    """Add `linked_set` if no chain of direct pairs connects some of the compared systems."""
    names, known = pd.Index(systems["system"]), pairs.dropna(subset="difference")
    sets = connected_sets(len(names), *(names.get_indexer(known[side]) for side in PAIR))
    if len(set(sets[~names.isin(controls)])) < 2:
        return systems
    return systems.assign(**{LINKED_SET: sets + 1})


def with_linked_as_plain(table: pd.DataFrame) -> pd.DataFrame:
    """Put any linked means and their intervals into the columns of the plain ones."""
    if "linked_mean" not in table:
        return table
    return table.assign(**{plain: table[linked] for plain, linked in LINKED_COLUMNS.items()})


def with_plain_as_linked(table: pd.DataFrame) -> pd.DataFrame:
    """Copy plain means that need no link into the columns of the linked ones."""
    return table.assign(**{linked: table[plain] for plain, linked in LINKED_COLUMNS.items()})


def ordering(systems: pd.DataFrame) -> pd.Series:
    """Return the values by which the systems are ordered: the best comparable ones there are."""
    return systems[next(name for name in ("linked_mean", "standing", "mean") if name in systems)]


def rank_ranges(merits: pd.Series, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return each system's rank, and the best and worst ranks that the tests leave open.

    `merits` is indexed by system, and the highest has rank 1.
    """
    clear = pairs[pairs["p_holm"] < ALPHA]
    winners = clear["system_a"].where(clear["difference"] > 0, clear["system_b"])
    losers = clear["system_b"].where(clear["difference"] > 0, clear["system_a"])
    wins, losses = (
        each.value_counts().reindex(merits.index, fill_value=0) for each in (winners, losers)
    )
    rank = merits.rank(ascending=False, method="min")
    ranks = {
        "rank": rank,
        "rank_low": np.minimum(rank, 1 + losses),
        "rank_high": np.maximum(rank, len(merits) - wins),
    }
    return pd.DataFrame(ranks).astype("Int64")


def with_metrics(systems: pd.DataFrame, by_metric: Mapping[str, ComparableScores]) -> pd.DataFrame:
    """Add each metric's mean, over the items on which all compared systems were scored."""
    systems = systems.copy()
    for number, (name, found) in enumerate(by_metric.items()):
        items = found.items_of_means
        means, failures = found.values(items).mean(), found.failures(items)
        place = systems.columns.get_loc("ci_high") + 1 + number
        systems.insert(place, name, systems["system"].map(means).astype(float))
        if failures.any():
            systems[f"{name}_failed"] = systems["system"].map(failures).astype("Int64")
    return systems
