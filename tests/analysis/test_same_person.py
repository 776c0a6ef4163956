"""A pooled table in which one person has two sessions. The ratings are simulated."""

import numpy as np
import pandas as pd
import pytest

from mos_analysis import Ratings, analyse, analyse_by, simulate_ratings

SCALE = (-10, 20)
FIRST, SECOND = "berlin/L001", "seoul/L001"
BOTH = f"{FIRST} = {SECOND}"


@pytest.fixture
def pooled():
    """Eight sessions of seven people. The second session of one of them is excluded."""
    table = simulate_ratings([3, 3.5], 8, 10, np.random.default_rng(0))
    sessions = dict(zip(table["listener"].unique(), [FIRST, SECOND], strict=False))
    table = table.replace({"listener": sessions})
    return table.assign(
        excluded=np.where(table["listener"] == SECOND, "by the experimenter", ""),
        same_person=np.where(table["listener"].isin([FIRST, SECOND]), BOTH, ""),
    )


def test_a_session_that_is_put_back_is_no_further_listener(pooled):
    by_person = pooled[["listener", "item", "system", "score"]].replace({SECOND: FIRST})
    expected = analyse(by_person, scale=SCALE).pairs
    for result in (
        analyse(pooled, scale=SCALE, exclude=[]),
        analyse(pooled.drop(columns="excluded"), scale=SCALE),
        analyse(Ratings.from_table(pooled, scale=SCALE).to_table(), exclude=[]),
    ):
        assert len(result.listeners) == 7
        pd.testing.assert_frame_equal(result.pairs, expected)


@pytest.mark.parametrize("session", [FIRST, SECOND])
def test_excluding_one_session_keeps_the_other(pooled, session):
    result = analyse(pooled.drop(columns="excluded"), scale=SCALE, exclude=[session])
    assert set(result.ratings["listener"]) == set(pooled["listener"]) - {session}


def test_joined_sessions_keep_their_attributes(pooled):
    names = pooled["listener"].unique()
    listeners = pd.DataFrame({"listener": names, "device": ["phone"] * 4 + ["laptop"] * 4})
    ratings = Ratings.from_table(pooled.drop(columns="excluded"), scale=SCALE, listeners=listeners)
    assert list(analyse_by(ratings, "device").means["n"]) == [40] * 4
