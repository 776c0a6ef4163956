"""One-sided confidence bounds on a system's lead over another, for tests against a margin.

A `tail` is the chance that a bound is on the wrong side of the true lead.
"""

import numpy as np
from scipy.special import stdtrit

from .clopper_pearson import lowest_share
from .sequential import Looks, nominal_level

# The one-sided level of a verdict, before any correction. It is half of the 5% that is promised,
# because a t bound errs too often on skewed differences, as of a build that ruins a few items.
ONE_SIDED_LEVEL = 0.025


def corrected_tail(tests: int, looks: Looks = ()) -> float:
    """Return the tail of each of so many bounds, by Bonferroni and for any interim analyses."""
    tail = ONE_SIDED_LEVEL / tests
    return nominal_level(looks, 2 * tail) / 2 if looks else tail


def t_bound(lead: np.ndarray, se: np.ndarray, df: np.ndarray, tail: float) -> np.ndarray:
    """Return the lower bound from the t distribution, or NaN where there is no standard error."""
    return np.asarray(lead + stdtrit(df, tail) * se)


def skewed_t_bound(
    lead: np.ndarray, se: np.ndarray, df: np.ndarray, skewness: np.ndarray, tail: float
) -> np.ndarray:
    """Return the t bound of a mean, lowered if the values have a long tail downwards.

    A sample that happens to lack the worst values has both too high a mean and too small a standard
    error. Hall's transformation g(t) = t + a t² + a² t³ / 3 + a / 2, with a = skewness / (3 √n),
    removes that skew from t. So the critical value is the inverse of g at the usual one.
    """
    a = np.minimum(np.nan_to_num(skewness), -1e-6) / (3 * np.sqrt(np.maximum(df + 1, 1)))
    critical = (np.cbrt(1 + 3 * a * (-stdtrit(df, tail) - a / 2)) - 1) / a
    return np.asarray(lead - critical * se)


def unseen_share(count: np.ndarray, tail: float) -> np.ndarray:
    """Return the largest share of a population that a sample of `count` could wholly miss.

    This is the upper Clopper-Pearson limit of a proportion that was observed to be zero.
    """
    return np.asarray(1 - tail ** (1 / np.maximum(count, 1)))


def vote_bound(
    wins: np.ndarray, losses: np.ndarray, votes: np.ndarray, clusters: np.ndarray, tail: float
) -> np.ndarray:
    """Return a lower bound on the mean vote that holds even where the votes all agree.

    It is the lower of two bounds:

    - The Clopper-Pearson bound on the share of wins among the votes that are not ties. Votes that
      happen to agree must not show more than independent votes could.
    - The lead that is left if an unseen share of the listeners or items always votes against.
      `clusters` is the number of listeners or of items, whichever is smaller.
    """
    if_independent = (2 * lowest_share(wins, losses, tail) - 1) * (wins + losses) / votes
    unseen = unseen_share(clusters, tail)
    return np.asarray(np.minimum(if_independent, (1 - unseen) * (wins - losses) / votes - unseen))
