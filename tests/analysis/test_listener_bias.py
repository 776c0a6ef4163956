"""Listeners' biases in designs that tie them together well or badly. The ratings are simulated."""

import numpy as np
import pandas as pd
import pytest

from mos_analysis.inference.coded import CodedRatings
from mos_analysis.listeners import listener_profiles


@pytest.mark.parametrize("is_chain", [False, True])
def test_the_biases_are_near_the_true_ones_however_the_listeners_overlap(is_chain):
    rng, listeners, items = np.random.default_rng(0), 300, 900
    # In a chain, each listener shares items only with the next three.
    heard = [
        3 * n + np.arange(12) if is_chain else rng.choice(items, 12, replace=False)
        for n in range(listeners)
    ]
    listener = np.repeat(np.arange(listeners), 24)
    item, system = np.repeat(heard, 2), np.tile([0, 1], 12 * listeners)
    bias, quality = rng.normal(0, 0.4, listeners), rng.normal(0, 0.25, (items + 12, 2))
    score = 3 + bias[listener] + quality[item, system] + rng.normal(0, 0.7, len(item))
    table = pd.DataFrame({"listener": listener, "item": item, "system": system, "score": score})
    found = listener_profiles(CodedRatings.from_table(table))
    errors = found["bias"] - bias[found["listener"].astype(int)]
    assert errors.std() < 1.5 * 0.7 / np.sqrt(24)
