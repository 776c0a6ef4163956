"""The overall ranking, on made-up scores and simulated ratings."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from bench.ranking_coverage import Case, coverage
from mos_analysis import AnalysisError, analyse, analyse_scores, rank_systems

CATEGORIES = {"signal": ["pesq", "sdr"], "spectrum": ["mcd"]}


def made_up(means, items=12, noise=0.0):
    rng = np.random.default_rng(3)
    return pd.DataFrame(
        [
            (system, f"s{n:02d}", *(np.array(own) + n / 100 + noise * rng.normal(size=3)))
            for (system, own), n in product(means.items(), range(items))
        ],
        columns=["system", "item", "pesq", "sdr", "mcd"],
    )


MEANS = {"a": (3, 10, 5), "b": (3, 12, 4), "c": (2.8, 11, 3), "d": (2, 9, 6)}


def test_ranks_are_dense_and_averaged_by_category():
    scores = analyse_scores(made_up(MEANS))
    ranking = rank_systems(CATEGORIES, scores=scores, weights={"Signal": 3})
    # pesq ranks 1, 1, 2, 3; sdr 3, 1, 2, 4; and mcd 3, 2, 1, 4.
    found = ranking.systems.set_index("system")
    assert found["score"].to_dict() == pytest.approx({"b": 1.25, "c": 1.75, "a": 2.25, "d": 3.625})
    assert found["ci_high"].tolist() == pytest.approx(found["score"].tolist())
    tied = rank_systems(CATEGORIES, scores=scores).systems
    assert tied["rank"].tolist() == [1, 1, 3, 4]
    assert tied["chance_first"].tolist() == [0.5, 0.5, 0, 0]


def test_the_interval_of_a_score_spans_the_ranks_that_paired_t_tests_leave_open():
    table = made_up(MEANS, noise=0.6)
    found = rank_systems(CATEGORIES, scores=analyse_scores(table), resamples=20_000)
    cube = table[["pesq", "sdr", "mcd"]].to_numpy().reshape(4, 12, 3) * [1, 1, -1]
    wins = np.zeros((4, 4, 3))
    for a, b in permutations(range(4), 2):
        wins[a, b] = ttest_rel(cube[a], cube[b], alternative="greater").pvalue < 0.025
    systems, shares = found.systems.sort_values("system"), [0.25, 0.25, 0.5]
    assert list(systems["ci_low"]) == pytest.approx((1 + wins.sum(axis=0)) @ shares)
    assert list(systems["ci_high"]) == pytest.approx((4 - wins.sum(axis=1)) @ shares)
    assert (systems["ci_low"] < systems["ci_high"]).any()


def test_a_copy_of_a_system_takes_up_no_rank():
    table = made_up(MEANS, noise=0.6)
    copied = pd.concat([table, table[table["system"] == "b"].assign(system="e")])
    one, other = (
        rank_systems(CATEGORIES, scores=analyse_scores(each)).systems.set_index("system")
        for each in (table, copied)
    )
    columns = ["score", "ci_low", "ci_high"]
    pd.testing.assert_frame_equal(one[columns], other.loc[one.index, columns])


def test_listeners_who_disagree_leave_the_ranks_open():
    rows = product(range(6), range(20), "ab")
    table = pd.DataFrame(rows, columns=["listener", "item", "system"])
    likes_a = table["listener"] < 4
    table["score"] = 2 + 2 * (likes_a == (table["system"] == "a")) + table["item"] % 2
    found = rank_systems("MOS", ratings=analyse(table)).systems
    assert (
        found[["ci_low", "ci_high", "rank_low", "rank_high"]].to_numpy().tolist()
        == [[1, 2] * 2] * 2
    )
    assert 0.6 < found["chance_first"][0] < 0.9
    alone = rank_systems("MOS", ratings=analyse(table[table["listener"] == 0]))
    assert "only one listener" in alone.without_intervals


def test_versions_of_a_sentence_are_drawn_together():
    table = made_up(MEANS, noise=0.6)
    copies = pd.concat(table.assign(sentence=table["item"], item=table["item"] + n) for n in "xyz")
    one, three = (rank_systems(CATEGORIES, scores=analyse_scores(t)) for t in (table, copies))
    pd.testing.assert_frame_equal(one.systems, three.systems)
    assert (three.unit, three.units) == ("sentence", 12)


def test_error_rates_are_pooled_over_words():
    table = made_up({"a": (3, 1, 1), "b": (3, 1, 1)}, items=6)[["system", "item"]]
    table["wer"] = [50.0] * 5 + [2.0] + [10.0] * 5 + [20.0]
    table["wer_reference_length"] = ([2] * 5 + [100]) * 2
    scores = analyse_scores(table)
    ranking = rank_systems("wer", scores=scores)
    assert ranking.measures["mean"].tolist() == pytest.approx(scores.systems["mean"].tolist())
    assert ranking.systems["system"].tolist() == ["a", "b"]


def test_controls_and_systems_that_lack_a_measure_take_no_part():
    table = made_up(MEANS)
    table.loc[table["system"] == "b", "mcd"] = np.nan
    ranking = rank_systems(CATEGORIES, scores=analyse_scores(table), controls="c")
    assert ranking.systems[["system", "score"]].to_numpy().tolist() == [["a", 1], ["d", 2]]
    assert ranking.unranked == {"b": ["mcd"]}


def votes(*pairs):
    rows = product(range(4), range(6), pairs)
    return pd.DataFrame(
        {"listener": f"SIMULATED-{who}", "item": f"s{n:02d}", "system": a, "versus": b, "score": 1}
        for who, n, (a, b) in rows
    )


def test_comparisons_rank_only_if_every_pair_met():
    ranking = rank_systems("win share", ratings=analyse(votes("ab", "bc", "ac")))
    assert ranking.measures["mean"].tolist() == [1, 0.5, 0]
    assert ranking.labels == ["SIMULATED RATINGS."]
    with pytest.raises(AnalysisError, match="never compared"):
        rank_systems("win share", ratings=analyse(votes("ab", "bc")))


def test_too_few_sentences_give_no_intervals():
    ranking = rank_systems(CATEGORIES, scores=analyse_scores(made_up(MEANS, items=4)))
    assert "4 items" in ranking.without_intervals
    assert ranking.systems[["ci_low", "rank_low", "chance_first"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("names", "weights", "message"),
    [
        (["zeta"], {}, "not known whether higher or lower"),
        (["stoi"], {}, "No measure is named 'stoi'"),
        (["pesq", "PESQ"], {}, "twice"),
        (["pesq"], {"sdr": 2}, "no category 'sdr'"),
        (["pesq"], {"pesq": 0}, "above zero"),
        (["pesq"], {"pesq": np.nan}, "above zero"),
        ([], {}, "Give the ranking a measure"),
    ],
)
def test_what_cannot_rank_is_refused(names, weights, message):
    scores = analyse_scores(made_up(MEANS).assign(zeta=lambda table: table["sdr"] * 2))
    with pytest.raises(AnalysisError, match=message):
        rank_systems(names, scores=scores, weights=weights)


@pytest.mark.slow
@pytest.mark.parametrize("case", [Case(5, 1), Case(40, 1, 12, 5, 0.8)])
def test_the_intervals_hold_the_true_score_and_rank(case):
    assert coverage(case, runs=30).filter(like="covers").min() > 94
