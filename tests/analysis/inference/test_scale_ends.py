"""The intervals of means near an end of their scale. All scores are made up."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

from bench import scale_ends
from mos_analysis import analyse, analyse_scores


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_only_the_inner_limit_of_a_mean_near_an_end_moves(is_mirrored):
    scores = np.array([[5] * 10 + [4] * 2, [4] * 10 + [3] * 2])
    given = 6 - scores if is_mirrored else scores
    table = pd.DataFrame({"system": np.repeat(["end", "middle"], 12), "score": given.ravel()})
    found = analyse(table.assign(listener=[*range(12)] * 2), scale=(1, 5)).systems
    limits = found[["ci_low", "ci_high"]].to_numpy()
    end, middle = 6 - limits[:, ::-1] if is_mirrored else limits
    assert middle == pytest.approx(stats.ttest_1samp(scores[1], 0).confidence_interval())
    share, half = (scores[0].mean() - 1) / 4, np.ptp(middle) / 2 / 4
    assert end == pytest.approx([1 + 4 * expit(logit(share) - half / share / (1 - share)), 5])


def test_another_programs_error_rate_reaches_further_up():
    rates = [0] * 16 + [8, 10, 25, 40]
    scores = pd.DataFrame({"system": "a", "item": range(20), "wer": rates})
    found = analyse_scores(scores).systems.iloc[0]
    assert found["ci_high"] > 1.2 * stats.ttest_1samp(rates, 0).confidence_interval().high


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "true"), [(scale_ends.ratings, 4.9), (scale_ends.typed_words, 97)]
)
def test_intervals_near_the_top_cover(kind, true):
    ours, plain = scale_ends.coverage(kind, (16, 12), true, runs=1000)
    assert plain < 91 and 93 < ours < 98
