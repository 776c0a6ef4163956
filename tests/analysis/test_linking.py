"""One scale across panels. All ratings but the shared real ones are simulated."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bench import linked_panels
from mos_analysis import Family, MeanRating, analyse, non_inferiority, simulate_ratings
from mos_analysis.linking import LINKED
from mos_analysis.outcomes.sentences import leader_against_rivals
from support.needs import shared

SCALE = (-10, 20)


def panels(*means, listeners=12, seed=0):
    """Simulate one study for each mapping of systems to their true means."""
    rng, tables = np.random.default_rng(seed), []
    for number, own in enumerate(means):
        table = simulate_ratings(list(own.values()), listeners, 10, rng)
        names = dict(zip(sorted(set(table["system"])), own, strict=True))
        tables.append(
            table.assign(
                system=table["system"].map(names),
                listener=table["listener"] + f"-{number}",
                lineup=number,
            )
        )
    return pd.concat(tables, ignore_index=True)


def pair(result, a, b):
    return result.pairs.set_index(["system_a", "system_b"]).loc[a, b]


def test_linked_means_are_those_of_least_squares_at_the_average_shift():
    table = panels({"a": 3, "r": 2, "s": 4}, {"b": 4, "r": 3, "s": 5, "t": 1}, {"c": 2, "t": 0})
    table = table.sample(frac=0.7, random_state=0)
    design = pd.get_dummies(table[["system", "lineup"]].astype(str), dtype=float)
    fit = np.linalg.lstsq(design, table["score"], rcond=None)[0]
    by_lineup = table.groupby("lineup")["system"]
    shift = np.average(fit[-3:], weights=by_lineup.size() / by_lineup.nunique())
    systems = analyse(table, scale=SCALE).systems
    assert systems["linked_mean"].to_numpy() == pytest.approx(fit[:-3] + shift)
    assert list(systems["mean"]) == pytest.approx(list(table.groupby("system")["score"].mean()))


def test_one_shared_system_gives_estimates_but_no_intervals_or_tests_across_it():
    table = panels({"a": 9, "r": 2}, {"b": 4, "r": 3.5})
    result = analyse(table, scale=SCALE, margin=15)
    means, found = table.pivot_table("score", "system", "lineup"), pair(result, "a", "b")
    leads = (means - means.loc["r"]).sum(axis=1)
    assert found["difference"] == pytest.approx(leads["a"] - leads["b"])
    assert found[["ci_low", "ci_high", "p", "p_holm", "p_equivalent"]].isna().all()
    assert pair(result, "a", "r")["p_holm"] < 0.05 and result.systems["ci_low"].notna().all()
    assert list(result.systems["linked_ci_low"].notna()) == [False, False, True]
    assert list(result.systems["rank_high"][:1]) == [2] and result.link.withheld == ["a", "b"]
    text = " ".join(result.findings)
    assert "cannot be tested against b" in text and "rests on r alone" in text
    assert "share at least two systems" in text
    verdicts = non_inferiority(result, baseline="b", margin=1).set_index("system")["verdict"]
    assert verdicts["a"] == "undecided"


def test_disagreement_between_some_panels_does_not_vouch_for_another():
    first, second = {"a": 3, "r": 2, "s": 4, "x": 3}, {"b": 4, "r": 3, "s": 5, "x": 4}
    third, fourth = {"c": 3, "t": 2, "u": 4, "x": 3}, {"d": 4, "t": 3, "u": 5, "x": 4}
    result = analyse(panels(first, second, third, fourth), scale=SCALE)
    tested = {a + b: pair(result, a, b)["method"] == LINKED for a, b in combinations("abcd", 2)}
    assert [name for name in tested if tested[name]] == ["ab", "cd"]


def test_a_ring_of_single_links_shows_disagreement():
    table = panels({"a": 3, "r": 2, "s": 4}, {"b": 4, "s": 5, "t": 1}, {"c": 2, "t": 0, "r": 2})
    result = analyse(table, scale=SCALE)
    assert not result.link.withheld and result.pairs["p"].notna().all()


def test_one_listener_before_an_amendment_costs_no_interval():
    table = panels({"r": 2, "s": 3}, {"b": 4, "r": 2, "s": 3}, listeners=20)
    table = table[(table["lineup"] == 1) | (table["listener"] == table["listener"].iloc[0])]
    assert analyse(table, scale=SCALE).systems["linked_ci_low"].notna().all()


def test_two_shared_systems_that_agree_by_chance_give_no_narrower_interval():
    table = panels({"a": 3, "r": 2, "s": 4}, {"b": 4, "r": 3, "s": 5})
    means = table.pivot_table("score", "system", "lineup")
    gap = (means.loc["r"] - means.loc["s"]).diff()[1]
    table.loc[(table["system"] == "s") & (table["lineup"] == 1), "score"] += gap
    table = table.drop(columns="item")
    wide = table.pivot_table("score", "listener", "system")
    leads = ((wide[name] - (wide["r"] + wide["s"]) / 2).dropna() for name in "ab")
    welch, found = (
        stats.ttest_ind(*leads, equal_var=False),
        pair(analyse(table, scale=SCALE), *"ab"),
    )
    assert found["difference"] / found["se"] == pytest.approx(welch.statistic)
    assert found["df"] < welch.df


def test_versions_of_a_sentence_add_no_evidence():
    table = panels({"a": 3, "r": 2, "s": 1}, {"b": 4, "r": 3, "s": 2})
    twice = pd.concat([table, table.assign(item=table["item"] + "x")])
    items = pd.DataFrame({"item": twice["item"].unique()})
    items["sentence"] = items["item"].str.removesuffix("x")
    once, again = analyse(table, scale=SCALE), analyse(twice, scale=SCALE, items=items)
    for column in ("se", "df"):
        assert pair(again, "a", "b")[column] == pytest.approx(pair(once, "a", "b")[column])


def test_disagreement_is_found_and_widens_the_interval():
    first = {"a": 3, "r": 2, "s": 4, "t": 3}
    agreeing, disagreeing = (
        analyse(panels(first, {"b": 4, "r": 3 + gap, "s": 5 - gap, "t": 4}), scale=SCALE)
        for gap in (0, 1)
    )
    assert "not shown to disagree" in " ".join(agreeing.findings)
    assert "The shared systems disagree" in " ".join(disagreeing.findings)
    assert pair(disagreeing, "a", "b")["se"] > 2 * pair(agreeing, "a", "b")["se"]


def test_a_reference_at_the_ceiling_does_not_link():
    def result(*means):
        table = panels(*means)
        return analyse(table.assign(score=table["score"].clip(0, 10)), scale=(0, 10))

    linked = result({"a": 5, "low": 2, "ref": 12}, {"b": 6, "low": 4, "ref": 12})
    assert (linked.link.shared, linked.link.stuck) == (["low"], ["ref"])
    assert list(linked.ranked["system"]) == ["ref", "a", "b", "low"]
    assert linked.ranked["linked_mean"].iloc[0] == pytest.approx(10, abs=0.05)
    apart = result({"a": 5, "ref": 12}, {"b": 6, "ref": 12})
    assert not apart.is_linked and np.isnan(pair(apart, "a", "b")["difference"])


def test_panels_that_share_nothing_stay_apart():
    table = panels({"a": 3, "r": 2}, {"b": 5, "r": 3}, {"x": 9, "y": 7})
    result = analyse(table, scale=SCALE)
    assert list(result.ranked["system"]) == list("barxy")
    assert list(result.ranked["rank"]) == [1, 2, 3, 1, 2]
    assert np.isnan(pair(result, "a", "x")["difference"])
    assert result.findings[0].startswith("No system can be called the best")
    assert "every other system" not in result.findings[0]
    assert "x (set 2)" in result._repr_html_()


def test_a_link_through_one_listener_has_no_interval():
    table = panels({"a": 3, "r": 2}, {"b": 4, "r": 3})
    table = table[(table["lineup"] == 0) | (table["listener"] == table["listener"].iloc[-1])]
    assert np.isnan(pair(analyse(table, scale=SCALE), "a", "b")["p"])


def test_linked_pairs_have_equivalence_tests_and_interim_analyses():
    shared = {"r": 2, "s": 5, "t": 8}
    table = panels({"a": 3, **shared}, {"b": 3, **shared}, listeners=30)
    plain, early = (
        analyse(table, scale=SCALE, margin=1, against="a", looks=looks) for looks in ([], [0.5])
    )
    found = pair(plain, "a", "b")
    t = (abs(found["difference"]) - 1) / found["se"]
    assert found["p_equivalent"] == pytest.approx(stats.t.cdf(t, found["df"]))
    assert pair(early, "a", "b")["ci_high"] > found["ci_high"]
    assert (early.systems["linked_ci_low"] < plain.systems["linked_ci_low"]).all()
    assert MeanRating(SCALE).is_settled(table, Family(margin=2), "abrst")


def test_a_pair_counts_only_its_own_listeners():
    table = panels({"a": 3, "b": 2, "c": 1}, {"a": 3, "b": 2, "c": 1})
    table = table[(table["listener"] != table["listener"][0]) | (table["system"] == "c")]
    assert list(analyse(table, scale=SCALE).pairs["listeners"]) == [23, 24, 24]


def test_comparisons_are_ordered_by_their_pairs_and_not_linked():
    rng = np.random.default_rng(0)
    rows = [
        (f"SIMULATED-{lineup}-{n}", f"i{item}", a, b, lead + rng.integers(-1, 2), lineup)
        for lineup, (a, b, lead) in enumerate([("top", "mid", 1), ("mid", "low", 2)])
        for n in range(8)
        for item in range(8)
    ]
    table = pd.DataFrame(rows, columns=["listener", "item", "system", "versus", "score", "lineup"])
    result = analyse(table, scale=(-3, 3))
    assert not result.is_linked and list(result.ranked["system"]) == ["top", "mid", "low"]


def test_bradley_terry_scores_test_nothing_across_panels():
    rng = np.random.default_rng(0)
    rows = [
        (f"SIMULATED-{lineup}-{n}", f"i{item}", a, b, 1 if rng.random() < 0.9 else -1, lineup)
        for lineup, (a, b) in enumerate([("top", "mid"), ("mid", "low")])
        for n in range(10)
        for item in range(10)
    ]
    table = pd.DataFrame(rows, columns=["listener", "item", "system", "versus", "score", "lineup"])
    apart, together = (analyse(each).ranked for each in (table, table.drop(columns="lineup")))
    assert list(together["rank_high"]) == [1, 2, 3] and together["bt_ci_low"].notna().all()
    assert list(apart["rank_high"]) == [2, 2, 3] and apart["bt_ci_low"].isna().all()


@pytest.mark.parametrize(("direction", "ways"), [(1, ("above", "below")), (-1, ("below", "above"))])
def test_the_leader_sentence_names_a_system_that_beat_the_leader(direction, ways):
    pairs = pd.DataFrame(
        {"system_a": "A", "system_b": ["B", "C"], "difference": [direction, -direction]}
    ).assign(p=0.001, p_holm=0.002)
    assert leader_against_rivals("ABC", pairs, direction) == (
        ", significantly {} B. Yet when tested as a pair, it is significantly {} C".format(*ways)
    )


def test_a_real_mushra_test_split_in_two_gives_the_whole_tests_differences():
    whole = pd.read_csv(shared("ratings/mushra-codecs/ratings.csv"))
    controls = ["Anchor", "Reference"]
    is_later = whole["listener"] > sorted(set(whole["listener"]))[6]
    is_ours = whole["system"].str.startswith("Proposed")
    is_shared = whole["system"].isin([*controls, "AudioDec"])
    split = whole.assign(lineup=is_later)[is_shared | (is_later == is_ours)]
    truth, result = (analyse(each, scale=(0, 100), controls=controls) for each in (whole, split))
    assert result.link.stuck == ["Reference"] and result.pairs["p"].notna().all()
    linked = result.pairs[result.pairs["method"] == LINKED]
    true = truth.pairs["difference"][linked.index]
    assert len(linked) >= 8 and true.between(linked["ci_low"], linked["ci_high"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("case", [("2 panels", 5, "complete", 0.17), ("amended", 3, "sparse", 0)])
def test_linked_intervals_cover(case):
    rates = linked_panels.rates(case, 200)
    assert 92 < rates["pairs"] < 100 and 92 < rates["means"] < 100
