"""The AB test, on simulated votes."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bench.vote_error_rates import LEANINGS, rates, simulated_votes
from mos_analysis import analyse
from mos_analysis.inference.votes import vote_p


def votes(listeners, items, against=0):
    table = pd.DataFrame(product(range(listeners), range(items)), columns=["listener", "item"])
    return table.assign(system="a", versus="b", score=np.where(table.index < against, -1, 1))


def test_on_four_items_a_vote_against_does_not_turn_chance_into_proof():
    unanimous, nearly = (analyse(votes(11, 4, against)) for against in (0, 1))
    assert unanimous.pairs["p"][0] == nearly.pairs["p"][0] == 0.125
    assert nearly.pairs["ci_low"][0] <= unanimous.pairs["ci_low"][0] < 0
    assert nearly.systems["ci_low"][0] < 0.5


@pytest.mark.parametrize("items", [6, 7])
def test_the_finding_says_when_even_unanimous_votes_cannot_pass_holms_correction(items):
    pairs = [votes(8, items).assign(system=a, versus=b) for a, b in ("ab", "ac", "bc")]
    result = analyse(pd.concat(pairs))
    is_said = "it takes at least 7 to show one among 3 pairs" in " ".join(result.findings)
    assert is_said == (result.pairs["p_holm"] >= 0.05).all() == (items == 6)


def test_an_even_split_on_three_items_rules_out_no_more_than_unanimous_votes_would():
    table = votes(40, 3)
    table["score"] = np.where((table["listener"] + table["item"]) % 2, 1, -1)
    share = analyse(table).systems.iloc[0]
    lowest = stats.binomtest(3, 3).proportion_ci().low
    assert (share["ci_low"], share["ci_high"]) == pytest.approx((lowest, 1 - lowest))


@pytest.mark.parametrize(("items", "ranks"), [(3, 3), (6, 3), (12, 1)])
def test_ranks_are_no_surer_than_unanimous_votes_can_make_them(items, ranks):
    pairs = [votes(8, items).assign(system=a, versus=b) for a, b in ("ab", "ac", "bc")]
    result = analyse(pd.concat(pairs))
    systems = result.systems
    assert set(systems["rank_high"] - systems["rank_low"] + 1) == {ranks}
    assert systems["bt_ci_low"].isna().all() == (items < 6)
    columns = result.outcome.ranking_columns(result)
    assert ("at least 6 listeners and 6 items" in columns.caption) == (items < 6)


def test_a_tie_of_all_systems_has_no_winner():
    pairs = [votes(8, 8, 32).assign(system=a, versus=b) for a, b in ("ab", "ac", "bc")]
    result = analyse(pd.concat(pairs))
    assert result.findings[0] == "a, b and c share the highest Bradley-Terry score."
    assert set(result.systems["rank"]) == {1}


def test_the_finding_names_a_system_that_too_few_listeners_heard():
    result = analyse(pd.concat([votes(9, 9), votes(3, 9).assign(versus="c")]))
    assert "No preference can be shown for or against c:" in " ".join(result.findings)


@pytest.mark.parametrize("seed", range(10))
def test_p_is_what_the_manual_describes(seed):
    """The reference follows docs/statistics.md step by step."""
    rng = np.random.default_rng(seed)
    table = votes(10, 7).assign(score=rng.choice([1, 0, -1], 70, p=[0.6, 0.15, 0.25]))
    totals = [table.groupby(each)["score"].sum().to_numpy(copy=True) for each in table.columns[:2]]
    by_flips = [stats.permutation_test([t], np.sum, permutation_type="samples") for t in totals]
    count, zs = int(table["score"].abs().sum()), []
    while (lead := totals[0].sum()) > 0:
        squares = [each @ each for each in totals]
        zs.append(lead / np.sqrt(max(sum(squares) - count, *squares)))
        count += 1
        for each in totals:
            each[each.argmax()] -= 1
    expected = max(2 * stats.norm.sf(max(zs)), *(each.pvalue for each in by_flips))
    assert analyse(table).pairs["p"][0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(30))
def test_no_vote_against_the_winner_lowers_p(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 25, 2)
    listener, item = (list(rng.integers(size, size=120)) for size in shape)
    given = list(rng.choice([1, 0], 120, p=[0.9, 0.1]))
    before = 0
    while sum(given) > 0:
        p = vote_p(np.array(given), [np.array(listener), np.array(item)])
        assert p >= before * (1 - 1e-9)
        before = p
        if rng.random() < 0.3:  # a new vote, perhaps from a new listener on a new item
            listener.append(rng.integers(shape[0] + 2))
            item.append(rng.integers(shape[1] + 2))
            given.append(-1)
        else:
            place = rng.integers(len(given))
            given[place] = max(-1, given[place] - rng.integers(1, 3))


def test_without_items_it_is_the_exact_permutation_test():
    rng = np.random.default_rng(0)
    listener, given = rng.integers(11, size=90), rng.choice([1, 0, -1], 90, p=[0.55, 0.1, 0.35])
    totals = np.bincount(listener, given)
    exact = stats.permutation_test([totals], np.sum, permutation_type="samples")
    assert vote_p(given, [listener]) == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("design", [(24, 6, 1), (12, 8, 1)])
def test_false_positives_stay_under_five_percent_with_few_items(design):
    for leanings in ("items", "both"):
        false_positives, coverage = rates(design, LEANINGS[leanings], 0, runs=400)
        assert false_positives <= 5.5
        assert coverage >= 94.5


def test_a_clear_preference_is_found():
    assert rates((17, 16, 1), LEANINGS["typical"], 0.6745, runs=100)[0] > 90


def test_the_side_that_was_written_first_does_not_matter():
    table = simulated_votes((14, 12, 1), (0.6, 0.4), 0.5, np.random.default_rng(0))
    table = table.assign(system="a", versus="b")
    turned = table.copy()
    turned.loc[::2, ["system", "versus"]] = ["b", "a"]
    turned.loc[::2, "score"] *= -1
    pairs = analyse(turned).pairs
    pd.testing.assert_frame_equal(pairs, analyse(table).pairs)
    assert pairs["preference"][0] == pytest.approx((table["score"] > 0).mean())
    assert (pairs["ci_low"][0] > 0) == (pairs["p"][0] < 0.05)


def test_systems_that_never_met_are_not_shown_to_differ():
    table = pd.concat([votes(9, 9), votes(9, 9).assign(system="c")])
    groups = analyse(table).systems.set_index("system")["group"]
    assert groups["a"] == groups["c"] != groups["b"]


def test_more_pairs_than_the_limit_on_systems_can_be_analysed():
    pairs = [(f"s{a:02d}", f"s{b:02d}") for a in range(33) for b in range(a)]
    table = pd.DataFrame(pairs, columns=["system", "versus"]).merge(
        votes(2, 2).drop(columns=["system", "versus"]), how="cross"
    )
    assert len(analyse(table).pairs) == 528


def test_the_sign_flip_test_is_exact_for_thousands_of_listeners():
    """With one vote from each listener, it is the sign test."""
    votes = np.repeat([1, -1], [2100, 1900])
    assert vote_p(votes, [np.arange(4000)]) == pytest.approx(stats.binomtest(2100, 4000).pvalue)
