"""A test of votes (+1, -1, or 0 for a tie) that no vote against the winner can strengthen.

A t-test cannot serve. Votes that nearly all agree have nearly no variance, so on four items it
takes 43 to 1 for proof, although four items fall the same way by chance one time in eight.
Here p is the largest of three tests, and each can only rise when a vote turns against the winner.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from .comparisons import ALPHA

FEWEST_TO_SHOW = 6  # listeners, and items: with five, even unanimity has p = 2 / 2⁵


def vote_p(votes: np.ndarray, groupings: list[np.ndarray]) -> float:
    """Two-sided. `groupings` codes each vote's listener, and its item if that is known."""
    votes = (votes if votes.sum() >= 0 else -votes).astype(int)
    if not votes.sum():
        return 1.0
    totals = [np.bincount(codes, votes).astype(int) for codes in groupings]
    tails = [_sign_flip_tail(each) for each in totals]
    if len(totals) == 2:
        tails.append(_two_way_tail(totals[0], totals[1], int((votes > 0).sum())))
    return float(np.clip(2 * max(tails), 1e-300, 1))


def lower_limit(lead: float, p: float, fewest: int, usual_limit: float) -> float:
    """The 95% limit on the losing side of a `lead` of 0 to 1. It is above 0 exactly if p < 0.05.

    `fewest` is the smaller of the counts of listeners and items, and `usual_limit` the t-test's.
    """
    if p < ALPHA:
        return float(lead * (1 - ndtri(ALPHA / 2) / ndtri(p / 2)))  # Miettinen's test-based limit
    if_unanimous = 2 * (ALPHA / 2) ** (1 / fewest) - 1  # Clopper and Pearson's
    return float(np.nanmin([0.0, if_unanimous, usual_limit]))


def _sign_flip_tail(totals: np.ndarray) -> float:
    """The exact chance of so large a lead if each group's total could as well have had the other
    sign. The lead is reached whenever the groups that flip hold no more than the losing ones."""
    against = int(-totals[totals < 0].sum())
    chances = np.zeros(against + 1)  # of each sum of flipped totals, up to `against`
    chances[0] = 1
    for size in np.abs(totals[totals != 0]):
        chances[size:] += chances[:-size].copy()
        chances /= 2
    return float(chances.sum())


def _two_way_tail(by_listener: np.ndarray, by_item: np.ndarray, for_winner: int) -> float:
    """Listeners and items together, by the normal law.

    With no true lead, its variance is the sum of squared listener totals, plus that of the items,
    less the votes that both count. One very large total can inflate that, so that a vote against
    would help. So z is also tried with 1, 2, ... such votes added, and the best is taken.
    """
    lead = int(by_listener.sum())
    leads = np.arange(lead, 0, -1)
    listeners, items = (_least_squares_left(totals)[:lead] for totals in (by_listener, by_item))
    votes = 2 * for_winner - leads
    variance = np.maximum(listeners + items - votes, np.maximum(listeners, items))
    return float(ndtr(-(leads / np.sqrt(variance)).max()))


def _least_squares_left(totals: np.ndarray) -> np.ndarray:
    """The sum of squared totals after taking 0, 1, 2, ... votes, each from the largest total."""
    savings = np.concatenate([2 * np.arange(total) + 1 for total in totals[totals > 0]])
    return totals @ totals - np.append(0, np.cumsum(np.sort(savings)[::-1]))
