"""A test and an interval for votes, which are +1, -1, or 0 for a tie.

A t-test does not suit votes. Those that nearly all agree have nearly no variance, so on four items
it takes 43 votes to 1 for proof, although four items fall the same way by chance one time in eight.
Here p is the largest of three tests. None of them can fall when a vote turns against the winner.
"""

import math
from itertools import accumulate

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from mos_analysis.errors import AnalysisError
from mos_analysis.scales import VOTES

from .clopper_pearson import lowest_share
from .coded import CodedRatings
from .comparisons import ALPHA
from .estimates import system_means

SIGN_FLIP = "sign-flip test"


def fewest_to_show(pairs: int) -> int:
    """Return the fewest listeners, and items, that can show a preference in one of so many pairs.

    If n of them agree, p is 2 / 2ⁿ, and Holm's correction multiplies that by the number of pairs.
    """
    return math.floor(math.log2(2 * pairs / ALPHA)) + 1


def vote_means(ratings: CodedRatings) -> pd.DataFrame:
    """Return the table of `system_means` for votes, with the p values and intervals of votes."""
    if not np.isin(ratings.score, (-1, 0, 1)).all():
        raise AnalysisError("A preference needs a score of -1, 0 or 1.")
    records = system_means(ratings, VOTES).to_dict("records")
    for record, rows in zip(records, ratings.by_system, strict=True):
        clusters = ratings.clusters(rows)
        fewest = min(int(codes.max()) + 1 for codes in clusters)
        if fewest > 1 and ratings.score[rows].any():
            p = vote_p(ratings.score[rows], clusters)
            record["ci_low"], record["ci_high"] = _interval(
                record["mean"], p, fewest, record["ci_low"], record["ci_high"]
            )
            record["p"], record["method"] = p, SIGN_FLIP
    return pd.DataFrame(records)


def as_shares(means: pd.DataFrame) -> pd.DataFrame:
    """Convert mean votes to the share of votes won, with a tie as half."""
    shares = {name: (1 + means[name]) / 2 for name in ("mean", "ci_low", "ci_high")}
    return means.assign(**shares, se=means["se"] / 2)


def vote_p(votes: np.ndarray, groupings: list[np.ndarray]) -> float:
    """Return the two-sided p value of a lead in votes.

    `groupings` has the code of each vote's listener and, if that is known, of its item.
    """
    votes = (votes if votes.sum() >= 0 else -votes).astype(int)
    if not votes.sum():
        return 1.0
    totals = [np.bincount(codes, votes).astype(int) for codes in groupings]
    tail = _two_way_tail(totals[0], totals[1], int((votes > 0).sum())) if len(totals) == 2 else 0.0
    for each in totals:
        # The exact test is slow on many clusters, and cannot exceed Hoeffding's bound.
        if np.exp(-(float(each.sum()) ** 2) / (2 * (each @ each))) > tail:
            tail = max(tail, _sign_flip_tail(each))
    return float(np.clip(2 * tail, 1e-300, 1))


def _interval(lead: float, p: float, fewest: int, low: float, high: float) -> tuple[float, float]:
    """Return the 95% interval of a mean vote. It excludes zero exactly when p is under 0.05.

    `low` and `high` are the limits of the t interval, or NaN where the votes show no spread.
    `fewest` is the number of listeners or of items, whichever is smaller.
    """
    if lead < 0:
        mirrored = _interval(-lead, p, fewest, -high, -low)
        return -mirrored[1], -mirrored[0]
    if np.isnan(low):
        # With no spread to go by, the votes are worth one from each listener or item.
        low, high = _lowest_lead(lead, fewest), -_lowest_lead(-lead, fewest)
    if p < ALPHA:  # Miettinen's test-based limit
        return float(lead * (1 - ndtri(ALPHA / 2) / ndtri(p / 2))), high
    # Split votes cannot rule out more on either side than unanimous ones would.
    if_unanimous = _lowest_lead(1.0, fewest)
    return min(0.0, if_unanimous, low), max(-if_unanimous, high)


def _lowest_lead(lead: float, votes: int) -> float:
    """Return the lower 95% Clopper-Pearson limit of the mean of so many independent votes."""
    wins = votes * (1 + lead) / 2
    return 2 * float(lowest_share(wins, votes - wins, ALPHA / 2)) - 1


def _sign_flip_tail(totals: np.ndarray) -> float:
    """Return the exact one-sided p value of a sign-flip test of the clusters' totals.

    If there is no true lead, each total could as well have had the other sign. Make all totals
    positive and flip each by a coin: the lead is then at least the observed one exactly when the
    flipped totals add up to no more than the observed negative ones do.
    """
    against = int(-totals[totals < 0].sum())
    chances = np.ones(1)  # the distribution of the flipped sum, up to `against`
    for size, count in zip(
        *np.unique(np.abs(totals[totals != 0]), return_counts=True), strict=True
    ):
        # Among the totals of one size, the number that are flipped is binomial.
        flips = _binomial_chances(int(count))[: against // size + 1]
        before, chances = chances, np.zeros(len(chances) + size * (len(flips) - 1))
        # Both loops are the same convolution, and the shorter one is taken.
        if len(flips) < size:
            for flipped in reversed(range(len(flips))):
                chances[flipped * size :][: len(before)] += flips[flipped] * before
        else:
            for start in range(min(size, len(before))):
                chances[start::size] = np.convolve(before[start::size], flips)
        chances = chances[: against + 1]
    return float(chances.sum())


def _binomial_chances(coins: int) -> np.ndarray:
    """Return the chances of 0, 1, 2, ... heads, each rounded only once."""
    ways = accumulate(range(coins // 2), lambda ways, n: ways * (coins - n) // (n + 1), initial=1)
    outcomes = 2**coins
    half = [each / outcomes for each in ways]
    return np.array(half + half[: coins + 1 - len(half)][::-1])


def _two_way_tail(by_listener: np.ndarray, by_item: np.ndarray, for_winner: int) -> float:
    """Return the one-sided p value over listeners and items together, by a normal approximation.

    If there is no true lead, the lead's variance is the sum of the listeners' squared totals, plus
    that of the items, minus the number of votes, which both sums contain. One very large total can
    inflate this so much that a further vote for the loser would raise z. To rule that out, z is
    also computed with 1, 2, ... such votes added, and the largest is taken.
    """
    lead = int(by_listener.sum())
    leads = np.arange(lead, 0, -1)
    listeners, items = (_least_squares_left(totals)[:lead] for totals in (by_listener, by_item))
    votes = 2 * for_winner - leads
    variance = np.maximum(listeners + items - votes, np.maximum(listeners, items))
    return float(ndtr(-(leads / np.sqrt(variance)).max()))


def _least_squares_left(totals: np.ndarray) -> np.ndarray:
    """Return the sum of squared totals after 0, 1, 2, ... votes are taken from the largest."""
    # Taking a total from n down to n - 1 saves 2 n - 1, and each total of n or more gets there.
    at_least = np.cumsum(np.bincount(totals[totals > 0])[:0:-1])
    savings = np.repeat(2 * np.arange(len(at_least), 0, -1) - 1, at_least)
    return totals @ totals - np.append(0, np.cumsum(savings))
