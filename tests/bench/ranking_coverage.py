"""Measures how often the intervals of an overall ranking hold the true score and rank.

All scores are made up.

python tests/bench/ranking_coverage.py [RUNS [SEED]]
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from mos_analysis.ranking_intervals import uncertainty
from mos_analysis.ranking_measures import Measure

RESAMPLES = 500


class Case(NamedTuple):
    sentences: int
    apart: float  # the standard deviation of the true means, in standard errors of a mean
    systems: int = 6
    measures: int = 3
    agreement: float = 0.0  # the correlation of the true means between measures
    is_skewed: bool = False
    listeners: int = 0  # if there are any, each measure is a listening score


CASES = [
    *(Case(sentences, apart) for apart in (3, 1) for sentences in (5, 10, 30, 100)),
    *(Case(40, apart, 12, 5, 0.8) for apart in (0.5, 2, 10)),
    Case(150, 3, 30, 10, 0.8),
    Case(8, 1, 3, 2, 1.0),
    Case(20, 0.2, 10, 1),
    Case(15, 2, 8, 4, 0.5, is_skewed=True),
    Case(40, 3, 5, 1, listeners=8),
    Case(10, 3, 8, 2, 0.8, listeners=20),
]


def simulated(case, means, rng):
    """Return a measure with these true means. Listeners vary as much in taste as sentences do."""
    shape = (case.sentences, case.systems)
    errors = rng.exponential(size=shape) - 1 if case.is_skewed else rng.normal(size=shape)
    scores, ratings = means + errors, None
    if case.listeners:
        given = scores + rng.normal(size=(case.listeners, 1, case.systems))
        given += rng.normal(size=given.shape)
        codes = np.indices(given.shape).reshape(3, -1).T
        ratings = pd.DataFrame(codes, columns=["listener", "item", "system"])
        scores, ratings = given.mean(axis=0), ratings.assign(score=given.ravel())
    return Measure("", 1, pd.DataFrame(scores), pd.DataFrame(np.ones(shape)), ratings)


def coverage(case, runs, seed=0):
    """Return the coverage of the scores and the ranks in percent, and the intervals' widths."""
    rng, found = np.random.default_rng(seed), []
    weights = 1 + np.arange(case.measures) // 2
    shares, units = pd.Series(weights / weights.sum()), pd.Series(range(case.sentences))
    for run in range(runs):
        common, *own = rng.normal(size=(1 + case.measures, case.systems))
        true = case.agreement**0.5 * common + (1 - case.agreement) ** 0.5 * np.array(own)
        true *= case.apart / np.sqrt(case.sentences)
        score = (shares.to_numpy() @ rankdata(-true, axis=1)).round(9)
        measures = [simulated(case, means, rng) for means in true]
        table, _ = uncertainty(measures, shares, list(range(case.systems)), units, RESAMPLES, run)
        row = {}
        for name, value in (("ci", score), ("rank", rankdata(score, "min"))):
            low, high = (table[f"{name}_{end}"].round(9) for end in ("low", "high"))
            row[f"{name} covers"] = 100 * ((low <= value) & (value <= high)).mean()
            row[f"{name} width"] = (high - low).mean()
        found.append(row)
    return pd.DataFrame(found).mean()


if __name__ == "__main__":
    runs, seed = [*map(int, sys.argv[1:]), *(300, 0)[len(sys.argv) - 1 :]]
    rates = pd.DataFrame([coverage(case, runs, seed) for case in CASES])
    print(pd.DataFrame(CASES).join(rates.round(1)).to_string(index=False))
