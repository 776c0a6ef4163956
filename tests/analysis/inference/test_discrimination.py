"""Shares of right answers against scipy, and the error rates of the outcomes beyond MOS."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bench.method_error_rates import error_rates
from mos_analysis import AnalysisError, analyse


def answers(right):
    """From a table of listeners by items."""
    listener, item = np.indices(np.shape(right)).reshape(2, -1)
    return pd.DataFrame(
        {"listener": listener, "item": item, "system": "x", "score": np.ravel(right)}
    )


def share_of(right, **options):
    return analyse(answers(right), kind="right or wrong", **options).systems.iloc[0]


@pytest.mark.parametrize("seed", range(8))
def test_no_limit_is_tighter_than_the_exact_binomial_one(seed):
    right = (np.random.default_rng(seed).random((9, 7)) < 0.45 + 0.07 * seed).astype(int)
    share, counts = share_of(right), (int(right.sum()), right.size)
    exact = stats.binomtest(*counts).proportion_ci()
    assert share["ci_low"] <= exact.low + 1e-9 and share["ci_high"] >= exact.high - 1e-9
    bound = stats.binomtest(*counts, alternative="less").proportion_ci().high
    assert bound - 1e-9 <= share["upper_bound"] <= share["ci_high"]
    assert share["p_binomial_holm"] == pytest.approx(
        stats.binomtest(*counts, alternative="greater").pvalue
    )


def test_two_golden_ears_show_that_it_is_audible_to_some_and_spoil_a_claim_of_transparency():
    right = np.indices((12, 40)).sum(axis=0) % 2
    assert share_of(right, margin=0.1)["transparent"]
    right[:2] = 1
    share = share_of(right, margin=0.12)
    assert share["p_binomial_holm"] < 0.001 and share["p_chance"] == 1 / 4
    assert share["upper_bound"] > 0.67 and not share["transparent"]
    assert share_of(right, looks=[0.35, 0.5])["upper_bound"] > share["upper_bound"]


def test_wrong_answers_are_no_evidence_and_other_scores_are_refused():
    assert share_of(np.zeros((8, 8), int))["p_chance"] > 0.99
    with pytest.raises(AnalysisError, match="1 or 0"):
        share_of(np.full((2, 2), 0.5))


def test_a_percentage_gets_the_delta_methods_interval_on_the_log_odds():
    scores = answers(100 * np.random.default_rng(0).binomial(5, 0.75, (6, 5)) / 5)
    mean = analyse(scores, kind="percent correct").systems.iloc[0]
    odds = mean["mean"] / (100 - mean["mean"])
    se = mean["se"] / (mean["mean"] * (1 - mean["mean"] / 100))
    limits = np.exp(stats.t.interval(0.95, mean["df"], np.log(odds), se))
    assert [mean["ci_low"], mean["ci_high"]] == pytest.approx(100 * limits / (1 + limits))
    perfect = analyse(scores.assign(score=100), kind="percent correct").systems.iloc[0]
    assert perfect["mean"] == 100 and np.isnan(perfect["ci_low"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["abx, nobody hears it", "bs1116, nobody hears it", "transcription, 50%"]
)
def test_error_rates(case):
    rates = error_rates("lab, 16 x 12", case, 200)
    assert rates["coverage"] > 92 and rates["false positives of pairs"] < 8
    assert rates.get("called audible", 0) < 7.5 and rates.get("bound holds", 100) > 93
