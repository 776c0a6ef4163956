"""The link through a fixed anchor and the hidden reference, on simulated ratings."""

import numpy as np
import pytest

from bench.anchored_studies import CASES, ENDS, rates, simulated
from mos_analysis.linking import AnchoredLink, link_of

SCALE = (0, 100)


def ratings(case="unlike"):
    return simulated(*CASES[case], np.random.default_rng(3))


def test_a_linked_mean_keeps_its_place_between_the_two_controls():
    table = ratings()
    cells = table.pivot_table("score", "system", "lineup")
    low, high = cells.loc["anchor"], cells.loc["reference"]
    places = ((cells - low) / (high - low)).mean(axis=1)
    expected = low.mean() + places * (high.mean() - low.mean())
    found = link_of(table, SCALE).means().set_index("system")["mean"]
    assert found.to_dict() == pytest.approx(expected.to_dict())


def test_the_weights_are_the_derivatives_of_the_linked_means():
    table = ratings("taste, 1 shared")
    link = link_of(table, SCALE)
    for cell in range(len(link.mean)):
        moved = link_of(table.assign(score=table["score"] + 1e-4 * (link.cell == cell)), SCALE)
        slopes = (moved.weights @ moved.mean - link.weights @ link.mean) / 1e-4
        assert slopes == pytest.approx(link.weights[:, cell], abs=1e-4)


def test_only_a_further_shared_system_tests_the_link():
    table = ratings().query("system not in ['both1', 'both2']").copy()
    assert link_of(table[table["system"] != "both0"], SCALE).summary().test is None
    agreeing = link_of(table, SCALE)
    table.loc[(table["system"] == "both0") & (table["lineup"] == 1), "score"] -= 20
    disagreeing = link_of(table, SCALE)
    assert agreeing.summary().test.p > 0.05 > disagreeing.summary().test.p
    assert disagreeing.summary().ends == ENDS
    assert (disagreeing.means()["ci_low"] < agreeing.means()["ci_low"])[:2].all()


def test_a_group_that_hardly_tells_the_anchor_from_the_reference_is_not_stretched():
    table = ratings()
    table.loc[(table["system"] == "anchor") & (table["lineup"] == 1), "score"] = 92
    assert not isinstance(link_of(table, SCALE), AnchoredLink)


@pytest.mark.slow
def test_groups_that_use_the_scale_differently_give_few_false_differences():
    found = rates(CASES["unlike"], 150)
    assert found["false positives"] < 7 and found["differences covered"] > 93
    assert found["width"] < 32  # Intervals that covered by being very wide would be of no use.
