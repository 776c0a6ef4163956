"""Error rates for ABX, BS.1116, side-by-side sliders and typed words, on simulated answers.

python tests/bench/method_error_rates.py [RUNS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

sys.path.insert(0, str(Path(__file__).parents[1]))
from mos_analysis.inference.coded import CodedRatings
from mos_analysis.inference.estimates import on_log_odds, pairwise, system_means
from mos_analysis.inference.shares import shares_against_half
from mos_analysis.outcomes.rating import RARE_ERRORS
from mos_analysis.screening import apply_rules
from support.simulated import assigned

SYSTEMS = 3
# Listeners, trials for each, and items.
DESIGNS = {"lab, 16 x 12": (16, 36, 12), "crowd, 60 x 120": (60, 12, 120)}
# Standard deviations: of listeners, of items, and of each by system.
SPREADS = (0.5, 0.5, 0.35, 0.3)
WORDS = 8


def leanings(cells, rng):
    listener, item, system = (cells[name].to_numpy() for name in ("listener", "item", "system"))
    terms = (listener, item, listener * SYSTEMS + system, item * SYSTEMS + system)
    return sum(rng.normal(0, sd, n.max() + 1)[n] for n, sd in zip(terms, SPREADS, strict=True))


def abx(leaning, level, rng):
    """Whoever does not hear it guesses."""
    return (rng.random(len(leaning)) < 0.5 + special.ndtr(level + leaning) / 2).astype(float)


def bs1116(leaning, level, rng):
    is_heard = rng.random(len(leaning)) < special.ndtr(level + leaning)
    size = np.clip(1 + 0.7 * leaning + rng.normal(0, 0.5, len(leaning)), 0.1, 4).round(1)
    guess = rng.choice([-1, 1], len(leaning)) * rng.integers(1, 8, len(leaning)) / 10
    return np.where(is_heard, -size, guess)


def multi(leaning, level, rng):
    return np.clip(level + 15 * leaning + rng.normal(0, 12, len(leaning)), 0, 100).round()


def typed(leaning, level, rng):
    """The words of a sentence stand or fall together, to a degree."""
    chance = special.ndtr(level + leaning + rng.normal(0, 0.7, len(leaning)))
    return 100 * rng.binomial(WORDS, chance) / WORDS


# How answers come about, the level of all three systems, and the scale.
CASES = {
    "abx, nobody hears it": (abx, -np.inf, (0, 1)),
    "abx, 60% correct": (abx, -1.1, (0, 1)),
    "abx, 85% correct": (abx, 0.7, (0, 1)),
    "bs1116, nobody hears it": (bs1116, -np.inf, (-4, 4)),
    "bs1116, mostly heard": (bs1116, 0.7, (-4, 4)),
    "multi": (multi, 65, (0, 100)),
    "transcription, 50%": (typed, 0, (0, 100)),
    "transcription, 90%": (typed, 1.9, (0, 100)),
}


def true_mean(case):
    answers, level, _ = CASES[case]
    rng = np.random.default_rng(0)
    return answers(rng.normal(0, np.linalg.norm(SPREADS), 2_000_000), level, rng).mean()


def cells_of(design, case):
    listeners, trials, items = DESIGNS[design]
    if case == "multi":  # each trial has every system
        pages = assigned(listeners, trials // SYSTEMS, 1, items).drop(columns="system")
        return pages.merge(pd.DataFrame({"system": range(SYSTEMS)}), "cross")
    if case.startswith("transcription"):
        return assigned(listeners, min(trials, items), SYSTEMS, items, each_item_once=True)
    return assigned(listeners, trials, SYSTEMS, items)


def one_run(design, case, truth, seed):
    (answers, level, scale), rng, cells = (
        CASES[case],
        np.random.default_rng(seed),
        cells_of(design, case),
    )
    table, found = cells.assign(score=answers(leanings(cells, rng), level, rng)), {}
    if answers is bs1116:
        flagged = apply_rules(table, ["discrimination"], scale, {}).flagged
        found["screened out"] = len(flagged) / table["listener"].nunique()
        table = table[~table["listener"].astype(str).isin(list(flagged))]
    ratings = CodedRatings.from_table(table)
    means = shares_against_half(ratings) if answers is abx else system_means(ratings, scale)
    means = on_log_odds(means, 100, RARE_ERRORS) if answers is typed else means
    if answers in (abx, bs1116):
        found["called audible"] = (means["p_chance" if answers is abx else "p"] < 0.05).mean()
    if answers is abx:
        found["bound holds"] = (means["upper_bound"] >= truth).mean()
    return {
        "coverage": ((means["ci_low"] <= truth) & (truth <= means["ci_high"])).mean(),
        "false positives of pairs": (pairwise(ratings, scale)["p"] < 0.05).mean(),
        **found,
    }


def error_rates(design, case, runs, workers=1):
    truth = true_mean(case)
    rows = Parallel(workers)(delayed(one_run)(design, case, truth, seed) for seed in range(runs))
    return 100 * pd.DataFrame(rows).mean()


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(f"Simulated answers, {runs} runs per case, in percent")
    rates = {
        (case, design): error_rates(design, case, runs, -1) for case in CASES for design in DESIGNS
    }
    print(pd.DataFrame(rates).T.round(1).to_string(na_rep=""))
