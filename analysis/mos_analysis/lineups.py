"""Compares systems that not all listeners could hear, as in pooled or amended studies.

A score is relative to what else was heard, and groups of listeners differ. So each rating belongs
to a *lineup*: the ratings of one study that were given with the same systems on offer. Two systems
that some lineups have in common are compared only within those. `linking` compares the others.

Plain means are comparable only within a *panel*. Two systems are in one panel if all of this holds:

1. Nearly all ratings of each come from lineups that also have the other. Those of one item are
   ignored here, since one replaced file unbalances the means no more than a missing one does.
2. Their ratings are spread over the lineups in about the same proportions.
3. The same listeners could hear both. Someone could hear a system if they gave any rating in a
   lineup that has it. Listeners with under half the median number of ratings are ignored here,
   since they may have left before they reached such a lineup.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy import sparse

from .export_columns import LINEUP
from .inference.estimates import NOT_ESTIMABLE, holm

# For the first condition: the share of one's ratings that may be from lineups without the other.
MOST_UNSHARED = 0.05
# For the second: the share of its ratings that may have to move for both to be spread alike.
MOST_SHIFTED = 0.25

PAIR = ["system_a", "system_b"]


def pairs_within_lineups(
    table: pd.DataFrame, pairs_of: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """Test every pair of systems within the lineups that have both.

    `pairs_of` tests the pairs of some ratings, and gets the same rows twice. The first table has
    the scores of `_adjusted`, for the differences and their tests. The second has the scores as
    they were given, for the effect sizes: adjusting stretches the scores, and would distort the
    standard deviation that an effect size divides by.

    The result also has `mean_a` and `mean_b`, the two adjusted means, and `listeners`, the number
    who rated either system of the pair in those lineups. A pair that never met has no difference.
    """
    found = []
    for first, second, shared in _shared_ratings(table):
        adjusted = shared.assign(score=_adjusted(shared))
        pairs = pairs_of(adjusted, shared)
        a, b = pairs["system_a"], pairs["system_b"]
        pairs = pairs[(a.isin(first) & b.isin(second)) | (a.isin(second) & b.isin(first))]
        means = adjusted.groupby("system")["score"].mean()
        found.append(
            pairs.assign(
                listeners=_listeners_of_either(shared, pairs),
                mean_a=pairs["system_a"].map(means),
                mean_b=pairs["system_b"].map(means),
            )
        )
    names = np.array(sorted(table["system"].unique()), object)
    every = pd.DataFrame(
        dict(zip(PAIR, names[np.array(np.triu_indices(len(names), 1))], strict=True))
    )
    pairs = every.merge(pd.concat(found).astype(dict.fromkeys(PAIR, object)), "left", PAIR)
    return pairs.assign(
        p_holm=holm(pairs["p"].to_numpy(float)),
        method=pairs["method"].fillna(NOT_ESTIMABLE),
        listeners=pairs["listeners"].fillna(0).astype(int),
    )


def panels(table: pd.DataFrame) -> dict[str, int]:
    """Assign each system to a panel, numbered from 1.

    The system with the most ratings starts the first panel. Each next one joins the first panel
    with whose first system it meets the three conditions above, or else starts a new one.
    """
    counts = pd.crosstab(table["system"], table[LINEUP])
    shares = counts.div(counts.sum(axis=1), axis=0)
    # By system, whether each listener with enough ratings could hear it: the third condition.
    by_listener = pd.crosstab(table["listener"], table[LINEUP])
    sizes = by_listener.sum(axis=1)
    could_hear = (by_listener[sizes >= sizes.median() / 2] @ counts.T > 0).T

    by_item = table.groupby(["system", LINEUP, "item"], observed=True).size()

    def is_nearly_all_shared(system: str, other: str) -> bool:
        is_lacking = counts.loc[other] == 0
        if (unshared := shares.loc[system][is_lacking].sum()) > MOST_UNSHARED:
            own = by_item[system]
            items = own[is_lacking[own.index.get_level_values(LINEUP)].to_numpy()]
            # Ratings without item ids all have the item "".
            items = items.groupby("item", observed=True).sum().drop("", errors="ignore")
            unshared -= max(items, default=0) / own.sum()
        return bool(unshared <= MOST_UNSHARED)

    def is_alike(one: str, other: str) -> bool:
        return bool(
            (shares.loc[one] - shares.loc[other]).abs().sum() / 2 <= MOST_SHIFTED
            and could_hear.loc[one].equals(could_hear.loc[other])
            and is_nearly_all_shared(one, other)
            and is_nearly_all_shared(other, one)
        )

    numbers: dict[str, int] = {}
    founders: list[str] = []
    for system in counts.sum(axis=1).sort_values(ascending=False, kind="stable").index:
        alike = [n for n, founder in enumerate(founders, start=1) if is_alike(system, founder)]
        if not alike:
            founders.append(system)
        numbers[system] = alike[0] if alike else len(founders)
    return numbers


def share_a_lineup(table: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Return whether some lineup has both systems, for each of the pairs."""
    if LINEUP not in table:
        return np.ones(len(pairs), bool)
    has = table.groupby(["system", LINEUP]).size().unstack(fill_value=0) > 0
    a, b = (has.loc[pairs[side]].to_numpy() for side in PAIR)
    return np.asarray((a & b).any(axis=1))


def fullest_lineups(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the ratings of the lineups that have the largest set of systems.

    All of these lineups have exactly the same systems, so their plain means are comparable. If
    different sets are equally large, only one is kept: that of the lineup with the lowest code,
    which is the one that comes first in the ratings.
    """
    systems = table.groupby(LINEUP)["system"].agg(frozenset)
    fullest = max(systems, key=len)
    return table[table[LINEUP].isin(systems.index[systems == fullest])]


def standings(systems: pd.Series, pairs: pd.DataFrame) -> np.ndarray:
    """Give each system the number whose differences best fit those of the pairs (least squares).

    The differences fix these numbers only up to a constant for each set of systems that pairs
    connect. Each such set is centred on zero, so standings from different sets are not comparable,
    and a system without any pair gets 0. `connected_sets` finds the sets.
    """
    known = pairs.dropna(subset="difference")
    a, b = (pd.Index(systems).get_indexer(known[side]) for side in PAIR)
    links = np.zeros((len(systems),) * 2)
    links[a, b] = links[b, a] = 1
    leads = np.bincount(a, known["difference"], len(systems)) - np.bincount(
        b, known["difference"], len(systems)
    )
    return np.linalg.lstsq(np.diag(links.sum(axis=1)) - links, leads, rcond=None)[0]


def connected_sets(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Label `count` nodes by their connected sets, given the edges from `first` to `second`."""
    from scipy.sparse.csgraph import connected_components

    edges = sparse.csr_matrix((np.ones(len(first)), (first, second)), (count, count))
    return np.asarray(connected_components(edges, directed=False)[1], int)


def _listeners_of_either(table: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Count, for each pair, the listeners who rated at least one of its systems."""
    heard = table[["listener", "system"]].drop_duplicates()
    system, names = pd.factorize(heard["system"])
    rated = sparse.csr_array((np.ones(len(heard)), (pd.factorize(heard["listener"])[0], system)))
    both = (rated.T @ rated).toarray()
    a, b = (names.get_indexer(pairs[side]) for side in PAIR)
    return np.asarray(both[a, a] + both[b, b] - both[a, b], int)


def _shared_ratings(table: pd.DataFrame) -> Iterator[tuple[list[str], list[str], pd.DataFrame]]:
    """Yield two groups of systems at a time, with their ratings from the lineups that have both.

    A group is the systems that appear in exactly the same lineups. Each group is also paired with
    itself.
    """
    groups: dict[frozenset[int], list[str]] = {}
    for system, lineups in table.groupby("system")[LINEUP].agg(frozenset).items():
        groups.setdefault(lineups, []).append(str(system))
    rows = {lineups: table[table["system"].isin(names)] for lineups, names in groups.items()}
    for one, other in combinations_with_replacement(groups, 2):
        both = rows[one] if one == other else pd.concat([rows[one], rows[other]])
        if shared := one & other:
            yield groups[one], groups[other], both[both[LINEUP].isin(shared)]


def _adjusted(table: pd.DataFrame) -> pd.Series:
    """Adjust scores so that their plain means weigh the lineups alike for every system.

    If one system has 90% of its ratings from generous listeners and another 10%, both then count
    as if they had half. Each lineup's weight is proportional to the harmonic mean of the systems'
    numbers of ratings in it, and a system's weighted mean is that of its means in the lineups.

    A score becomes

        weighted mean + (score - lineup's shift - weighted mean) * weight / share,

    where the shift is how much more generous the lineup is than the average one, and the share is
    the part of the system's ratings that the lineup has.

    The usual estimators then give the right standard errors too. They see only how far a mean
    moves when a listener or an item is left out. A rating moves a plain mean by its deviation over
    n, the system's number of ratings. It moves the weighted mean by `weight / share` times as much,
    which is the factor above. The shift is taken out first because it is the same for both systems
    of a pair and cancels in their difference, and so must not count as noise.
    """
    cells = table.groupby([LINEUP, "system"])["score"]
    counts, means = cells.size().unstack(), cells.mean().unstack()
    weights = 1 / (1 / counts).sum(axis=1)
    weights /= weights.sum()
    shifts = means.mean(axis=1) - weights @ means.mean(axis=1)
    mean = table["system"].map(weights @ means)
    share = cells.transform("size") / table["system"].map(counts.sum())
    deviation = table["score"] - table[LINEUP].map(shifts) - mean
    return mean + deviation * table[LINEUP].map(weights) / share
