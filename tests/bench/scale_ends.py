"""Coverage of a mean's interval near the top of its scale, on seeded simulated scores.

python tests/bench/scale_ends.py [RUNS [SEED]]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from mos_analysis import CodedRatings, Family, MeanRating, PercentCorrect, analyse_scores
from mos_analysis.inference.estimates import system_means
from mos_analysis.score_analysis import over_sentences

AT_ONCE = 50  # independent runs, which are analysed as the systems of one study
DESIGNS = [(16, 12), (24, 4), (30, 40)]  # listeners and items
# The standard deviations of listeners, items and single scores, on the normal scale behind them.
OF_RATINGS, OF_WORDS, OF_FILES = (0.57, 0.5, 0.63), (0.3, 0.6, 0.3), (0, 0.8, 0)


def effects(design, spreads, rng):
    shapes = (design[0], 1), (1, design[1]), design
    return sum(rng.normal(0, sd, (AT_ONCE, *n)) for sd, n in zip(spreads, shapes, strict=True))


def as_table(scores):
    codes = np.indices(scores.shape).reshape(3, -1).T
    return pd.DataFrame(codes, columns=["system", "listener", "item"]).assign(score=scores.ravel())


def percent_right(true, words, design, spreads, rng):
    level = ndtri(true / 100) * np.linalg.norm([1, *spreads])
    return as_table(100 * rng.binomial(words, ndtr(level + effects(design, spreads, rng))) / words)


def of_listeners(outcome, table):
    coded = CodedRatings.from_table(table)
    return outcome.means(coded, Family()), system_means(coded)


def ratings(design, true, rng):
    levels = np.linspace(3, 8, 2000)
    means = 1 + ndtr((levels[:, None] - [1.5, 2.5, 3.5, 4.5]) / np.linalg.norm(OF_RATINGS)).sum(1)
    scores = np.interp(true, means, levels) + effects(design, OF_RATINGS, rng)
    return of_listeners(MeanRating(), as_table(scores.round().clip(1, 5)))


def typed_words(design, true, rng):
    return of_listeners(PercentCorrect(), percent_right(true, 8, design, OF_WORDS, rng))


def recognised_words(design, true, rng):
    table = percent_right(true, 12, design, OF_FILES, rng)
    scores = table[["system", "item"]].astype(str).assign(word_accuracy=table["score"])
    plain = over_sentences(table.pivot(index="item", columns="system", values="score"), {})
    return analyse_scores(scores, against="0").systems, plain


CASES = [
    *product([ratings], DESIGNS, (4.3, 4.7, 4.9)),
    *product([typed_words], DESIGNS, (90, 97, 99)),
    *product([recognised_words], [(1, 10), (1, 30), (1, 100)], (90, 97, 99)),
]


def coverage(kind, design, true, runs, seed=0):
    """Return the coverage in percent of our intervals, and of plain t intervals, where given."""
    rng = np.random.default_rng(seed)
    found = [kind(design, true, rng) for _ in range(runs // AT_ONCE)]
    tables = (pd.concat(each).dropna(subset="ci_low") for each in zip(*found, strict=True))
    return [100 * ((own["ci_low"] <= true) & (true <= own["ci_high"])).mean() for own in tables]


if __name__ == "__main__":
    runs, seed = [*map(int, sys.argv[1:]), *(4000, 0)[len(sys.argv) - 1 :]]
    for kind, design, true in CASES:
        ours, plain = coverage(kind, design, true, runs, seed)
        print(f"{kind.__name__}, {design}, true mean {true}: {ours:.1f} ({plain:.1f})", flush=True)
