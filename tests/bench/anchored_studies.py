"""Error rates of differences between systems of different MUSHRA-1S studies, on simulated ratings.

python tests/bench/anchored_studies.py [RUNS [FIRST_SEED]]
"""

import sys

import numpy as np
import pandas as pd

from mos_analysis.controls import FIXED_ANCHOR, HIDDEN_REFERENCE
from mos_analysis.inference.estimates import UNBOUNDED
from mos_analysis.linking import AnchoredLink

ENDS = ("anchor", "reference")
# How far each system lies from the anchor to the reference. a0 and b0 are equally good.
PLACES = {"anchor": 0, "reference": 1, "a0": 0.8, "a1": 0.4, "b0": 0.8, "b1": 0.6}
PLACES |= {"both0": 0.5, "both1": 0.7, "both2": 0.3}
# Each group's mean ratings of the anchor and of the reference.
ALIKE, UNLIKE = [(25, 97), (25, 97)], [(20, 98), (40, 94)]
# Listeners per study, items, the share of trials that each gets, the groups, the shared systems,
# whether scores are cut off at the ends of the scale, and the groups' disagreement in points.
CASES = {
    "alike": (16, 12, 1.0, ALIKE, 3, False, 0),
    "alike, cut off at 100": (16, 12, 1.0, ALIKE, 3, True, 0),
    "unlike": (16, 12, 1.0, UNLIKE, 3, False, 0),
    "unlike, few": (8, 8, 1.0, UNLIKE, 3, False, 0),
    "unlike, crowd": (40, 50, 0.15, UNLIKE, 3, False, 0),
    **{f"taste, {n} shared": (16, 12, 1.0, UNLIKE, n, False, 4) for n in range(4)},
}


def simulated(listeners, items, filled, groups, shared, is_cut, disagreement, rng):
    """Return ratings in which each trial has one system, the anchor and the reference."""
    names, places = np.array(list(PLACES)), np.array(list(PLACES.values()))
    spread = np.where(names == "reference", 0.25, 1)  # Listeners agree more about the reference.
    of_items = rng.normal(0, 6, (items, len(names))) + rng.normal(0, 4, (items, 1))
    tables = []
    for number, (low, high) in enumerate(groups):
        own = [2 + 2 * number, 3 + 2 * number, *range(6, 6 + shared)]
        trials = np.reshape(np.meshgrid(np.arange(listeners), np.arange(items), own), (3, -1))
        listener, item, system = trials[:, rng.random(trials.shape[1]) < filled]
        of_trial = np.tile(rng.normal(0, 4, len(item)), 3)
        listener, item = np.tile(listener, 3), np.tile(item, 3)
        system = np.concatenate([system, 0 * system, 0 * system + 1])
        lows, highs = rng.normal(low, 10, listeners), rng.normal(high, 2, listeners)
        taste = rng.normal(0, 4, (listeners, len(names)))
        noise = of_items[item, system] + taste[listener, system] + of_trial
        noise += rng.normal(0, 9, len(item))
        noise += np.where(system > 1, rng.normal(0, disagreement, len(names))[system], 0)
        score = lows[listener] + (highs - lows)[listener] * places[system] + spread[system] * noise
        columns = {"listener": listener + number * listeners, "item": item, "lineup": number}
        score = score.clip(0, 100) if is_cut else score
        tables.append(pd.DataFrame({**columns, "system": names[system], "score": score}))
    table = pd.concat(tables, ignore_index=True)
    kinds = dict(zip(ENDS, (FIXED_ANCHOR, HIDDEN_REFERENCE), strict=True))
    return table.assign(control=table["system"].map(kinds))


def one_run(case, seed):
    table = simulated(*case, np.random.default_rng(seed))
    low, high = np.mean(case[3], axis=0)
    pairs = pd.DataFrame({"system_a": ["a0", "a0", "a1", "a1"], "system_b": ["b0", "b1"] * 2})
    truth = (high - low) * (pairs["system_a"].map(PLACES) - pairs["system_b"].map(PLACES))
    link = AnchoredLink(table, UNBOUNDED, ENDS)
    found, means = link.differences(pairs), link.means().set_index("system").loc[["a0", "b1"]]
    true_means = low + (high - low) * means.index.map(PLACES)
    if found["se"].isna().all():
        return {"with an interval": False}
    return {
        "with an interval": True,
        "differences covered": ((found["ci_low"] < truth) & (truth < found["ci_high"])).mean(),
        "means covered": ((means["ci_low"] < true_means) & (true_means < means["ci_high"])).mean(),
        "false positives": found["p"][0] < 0.05,
        "width": (found["ci_high"] - found["ci_low"]).mean() / 100,
        "disagreement": test.p < 0.05 if (test := link.disagreement_test()) else np.nan,
    }


def rates(case, runs, first_seed=0):
    """The coverage and the false positives in percent, and the mean width in points."""
    seeds = range(first_seed, first_seed + runs)
    return 100 * pd.DataFrame([one_run(case, seed) for seed in seeds]).astype(float).mean()


if __name__ == "__main__":
    runs, first_seed = (*map(int, sys.argv[1:]), 0)[:2] if sys.argv[1:] else (1000, 0)
    print(f"Simulated ratings, {runs} runs per case, in percent")
    found = {name: rates(case, runs, first_seed) for name, case in CASES.items()}
    print(pd.DataFrame(found).T.round(1).to_string())
