"""Coverage of linked means and of pairs that never met, on seeded simulated ratings.

python tests/bench/linked_panels.py [RUNS [FIRST_SEED]]

A coverage is NaN where no interval is given. linked_real_ratings.py has real ratings.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from mos_analysis.inference.estimates import UNBOUNDED
from mos_analysis.linking import Link
from mos_analysis.variances import Variances

OWN = 2  # the systems that only one panel hears
SHIFTS = np.array([0.0, 0.5, -0.3])
DISAGREEMENT = 0.17  # a standard deviation like that between English and Japanese listeners
# Listeners per panel, items, and the share of ratings that are given.
SIZES = {"complete": (16, 16, 1.0), "sparse": (40, 60, 0.1)}
LAYOUTS = ["2 panels", "3 panels", "chain of 3", "amended"]


def systems_heard(layout, shared):
    """Each panel's systems. Its own come first, and in a chain only neighbours share any."""
    panels = 3 if "3" in layout else 2
    links = [panels * OWN + n * shared + np.arange(shared) for n in range(2)]
    common = [links[0], np.concatenate(links), links[1]] if "chain" in layout else [links[0]] * 3
    return [np.append(n * OWN + np.arange(OWN), common[n]) for n in range(panels)]


def simulated(layout, shared, size, disagreement, rng):
    """Return ratings, and each system's true mean over all panels."""
    (listeners, items, filled), parts = SIZES[size], Variances.typical()
    heard = systems_heard(layout, shared)
    panels, systems = len(heard), heard[-1].max() + 1
    truth = SHIFTS[:panels, None] + rng.normal(0, disagreement, (panels, systems))
    # In the amended study, half of the listeners go on after the amendment.
    step = listeners // 2 if layout == "amended" else listeners
    cells = [
        np.meshgrid(n, n * step + np.arange(listeners), np.arange(items), own)
        for n, own in enumerate(heard)
    ]
    codes = np.hstack([np.reshape(each, (4, -1)) for each in cells])
    panel, listener, item, system = codes[:, rng.random(codes.shape[1]) < filled]

    def effect(variance, *shape):
        return rng.normal(0, np.sqrt(variance), shape)

    score = (
        truth[panel, system]
        + effect(parts.listener, panels * listeners)[listener]
        + effect(parts.item, items)[item]
        + effect(parts.listener_system, panels * listeners, systems)[listener, system]
        + effect(parts.item_system, items, systems)[item, system]
        + effect(parts.residual, len(item))
    )
    columns = {"lineup": panel, "listener": listener, "item": item, "system": system}
    table = pd.DataFrame({**columns, "score": score})
    weights = np.bincount(panel) / [len(own) for own in heard]
    return table, weights @ truth / weights.sum()


def one_run(case, seed):
    table, truth = simulated(*case, np.random.default_rng(10_000 + seed))
    link, last = Link(table, UNBOUNDED), table["lineup"].max() * OWN
    a, b = np.array(list(product(range(OWN), range(last, last + OWN)))).T
    pairs = link.differences(pd.DataFrame({"system_a": a, "system_b": b}).astype(str))
    own = np.unique([a, b])
    means = link.means().set_index("system").loc[own.astype(str)]

    def covered(rows, true):
        return ((rows["ci_low"] < true) & (true < rows["ci_high"]))[rows["se"].notna()].mean()

    return {
        "pairs": covered(pairs, truth[a] - truth[b]),
        "means": covered(means, truth[own]),
        "width": (pairs["ci_high"] - pairs["ci_low"]).mean(),
        "disagree": test.p < 0.05 if (test := link.disagreement_test()) else np.nan,
    }


def rates(case, runs, first_seed=0):
    """The coverage and how often disagreement is found, in percent, and a pair's median width."""
    found = pd.DataFrame([one_run(case, first_seed + n) for n in range(runs)]).astype(float)
    return pd.Series({**100 * found.mean(), "width": found["width"].median()})


def cases():
    shared = {"2 panels": (1, 2, 3, 5), "3 panels": (2, 4), "chain of 3": (1, 3), "amended": (3,)}
    return [
        (layout, count, size, disagreement)
        for layout in LAYOUTS
        for count, size, disagreement in product(shared[layout], SIZES, (0, DISAGREEMENT))
    ]


if __name__ == "__main__":
    runs, first_seed = [*map(int, sys.argv[1:]), *(500, 0)[len(sys.argv) - 1 :]]
    found = Parallel(-1)(delayed(rates)(case, runs, first_seed) for case in cases())
    index = pd.MultiIndex.from_tuples(cases(), names=["layout", "shared", "size", "disagreement"])
    print(f"Simulated ratings, {runs} runs per case, in percent")
    print(pd.DataFrame(found, index).unstack().round(2).to_string())
