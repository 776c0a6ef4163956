"""Splits two real panels so that some systems never met, and checks the linked differences.

python tests/bench/linked_real_ratings.py FIRST_CSV SECOND_CSV [SPLITS [SEED]]

Both files have `listener,item,system,score`, from different listeners who rated the same systems.
A split keeps a few systems in both panels, and four others in each. The truth is the difference
in all ratings of both.
"""

import sys

import numpy as np
import pandas as pd

from mos_analysis.inference.estimates import UNBOUNDED
from mos_analysis.linking import Link

OWN = 4  # the systems that only one panel keeps


def one_split(whole, truth, shared, rng):
    """Return each pair that never met, with the errors of its linked and its plain difference."""
    first, second, both, _ = np.split(rng.permutation(truth.index), np.cumsum([OWN, OWN, shared]))
    kept = np.where(whole["lineup"], whole["system"].isin(second), whole["system"].isin(first))
    table = whole[kept | whole["system"].isin(both)]
    a, b = np.repeat(first, OWN), np.tile(second, OWN)
    pairs = Link(table, UNBOUNDED).differences(pd.DataFrame({"system_a": a, "system_b": b}))
    true, plain = (
        means[a].to_numpy() - means[b].to_numpy()
        for means in (truth, table.groupby("system")["score"].mean())
    )
    return pairs.assign(true=true, error=pairs["difference"] - true, plain_error=plain - true)


def figures(whole, shared, splits, seed):
    rng, truth = np.random.default_rng([seed, shared]), whole.groupby("system")["score"].mean()
    pairs = pd.concat(one_split(whole, truth, shared, rng) for _ in range(splits))
    given = pairs.dropna(subset="se")
    return {
        "with an interval": 100 * len(given) / len(pairs),
        "held": 100 * given["true"].between(given["ci_low"], given["ci_high"]).mean(),
        "median width": (pairs["ci_high"] - pairs["ci_low"]).median(),
        "error, linked": (pairs["error"] ** 2).mean() ** 0.5,
        "of plain means": (pairs["plain_error"] ** 2).mean() ** 0.5,
    }


if __name__ == "__main__":
    splits, seed = [*map(int, sys.argv[3:]), *(500, 0)[len(sys.argv) - 3 :]]
    panels = [pd.read_csv(path, dtype={"listener": str, "system": str}) for path in sys.argv[1:3]]
    whole = pd.concat(
        own.assign(lineup=n, listener=own["listener"] + f"-{n}") for n, own in enumerate(panels)
    )
    found = {shared: figures(whole, shared, splits, seed) for shared in (1, 2, 3, 5)}
    print(pd.DataFrame(found).T.rename_axis("shared systems").round(2).to_string())
