"""One scale across panels. All ratings but the shared real ones are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bench import linked_panels
from mos_analysis import Family, MeanRating, Ratings, analyse, analyse_by, simulate_ratings
from mos_analysis.inference.estimates import system_means
from mos_analysis.linking import LINKED, Link
from mos_analysis.outcomes.sentences import leader_against_rivals
from mos_analysis.panel_text import linked_levels_caption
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


def test_one_shared_system_gives_welchs_error_of_the_leads_plus_an_assumed_disagreement():
    table = panels({"a": 3, "r": 2}, {"b": 4, "r": 3.5}).drop(columns="item")
    table = table[~table["listener"].isin(table["listener"].unique()[:5])]
    wide = table.pivot_table("score", "listener", "system")
    welch = stats.ttest_ind(*((wide[name] - wide["r"]).dropna() for name in "ab"), equal_var=False)
    result = analyse(table, scale=SCALE)
    found = pair(result, "a", "b")
    sampling = (found["difference"] / welch.statistic) ** 2
    # Both of r's disagreements count fully, and a's and b's as far as the other panel has
    # listeners.
    shares = table["lineup"].value_counts(normalize=True)
    shifts = table["lineup"].map(table[table["system"] == "r"].groupby("lineup")["score"].mean())
    assumed = (2 + 2 * (shares**2).sum()) * (table["score"] - shifts).var(ddof=0) / 36
    assert found["se"] ** 2 == pytest.approx(sampling + assumed)
    assert found["df"] > welch.df and found["method"] == LINKED
    assert "could not be tested, since it rests on r alone" in " ".join(result.findings)
    assert "assume that the groups differ in taste" in " ".join(result.findings)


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


def test_two_shared_systems_that_agree_exactly_do_not_rule_disagreement_out():
    means = [{"a": 3, "r": 2, "s": 4}, {"b": 4, "r": 3, "s": 5}]
    table = panels(*means)
    true = [means[n][name] for n, name in zip(table["lineup"], table["system"], strict=True)]
    table["score"] = true + table["score"] / 1000  # so that sampling error is negligible
    found = pair(analyse(table, scale=SCALE), "a", "b")
    # Disagreement enters twice, and the mean of none seen and one assumed is half of the latter.
    assumed = (table["score"] - table["lineup"]).std(ddof=0) / 6
    half_width = found["ci_high"] - found["difference"]
    assert half_width == pytest.approx(stats.t.ppf(0.975, 2) * assumed, rel=1e-3)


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


def with_replaced_files(items, seed=0):
    """Simulate a study in which the first 8 of 12 listeners heard faulty files of system c."""
    table = panels({"a": 3, "b": 3, "c": 3}, seed=seed)
    is_early = table["listener"].isin(table["listener"].unique()[:8])
    lacks_c = is_early & table["item"].isin(table["item"].unique()[:items])
    return table.assign(lineup=lacks_c)[~(lacks_c & (table["system"] == "c"))]


def test_one_replaced_file_makes_no_panel_of_its_system_but_several_do():
    assert "panel" not in analyse(with_replaced_files(1), scale=SCALE).systems
    assert list(analyse(with_replaced_files(3), scale=SCALE).systems["panel"]) == [1, 1, 2]


def test_a_level_that_needs_no_link_has_the_plain_intervals():
    table = with_replaced_files(3)
    items = pd.DataFrame({"item": table["item"].unique(), "noise": ["cafe"] * 5 + ["street"] * 5})
    street = analyse(table, scale=SCALE, items=items).breakdowns.query("level == 'street'")
    alone = analyse(table[table["item"].isin(items["item"][5:])], scale=SCALE).systems
    assert list(street["linked_ci_low"]) == pytest.approx(list(alone["ci_low"]))
    by_noise = analyse_by(Ratings.from_table(table, scale=SCALE), "noise", items=items)
    street = by_noise.means.query("level == 'street'")
    assert list(street["linked_ci_low"]) == pytest.approx(list(alone["ci_low"]))
    assert "on the linked scale" not in " ".join(by_noise.findings)
    for means in (by_noise.means, analyse(table, scale=SCALE, items=items).breakdowns):
        assert linked_levels_caption(means, "noise").startswith("Where noise is cafe, the means")


def test_noise_does_not_blow_up_the_linked_interval_of_a_system_that_everyone_heard():
    table = with_replaced_files(3).query("item < 'item0005'")
    rng = np.random.default_rng(0)
    for _ in range(60):
        link = Link(table.assign(score=rng.normal(size=len(table))), SCALE)
        linked, plain = (each.iloc[0] for each in (link.means(), system_means(link.ratings)))
        assert linked["ci_high"] - linked["ci_low"] < 2 * (plain["ci_high"] - plain["ci_low"])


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
    table = panels({"a": 3, "r": 2}, {"b": 4, "r": 3}, listeners=30)
    plain, early = (
        analyse(table, scale=SCALE, margin=1, against="a", looks=looks) for looks in ([], [0.5])
    )
    found = pair(plain, "a", "b")
    t = (abs(found["difference"]) - 1) / found["se"]
    assert found["p_equivalent"] == pytest.approx(stats.t.cdf(t, found["df"]))
    assert pair(early, "a", "b")["ci_high"] > found["ci_high"]
    assert (early.systems["linked_ci_low"] < plain.systems["linked_ci_low"]).all()
    assert MeanRating(SCALE).is_settled(table, Family(margin=1), ["a", "b", "r"])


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
    split = whole.assign(lineup=is_later)[whole["system"].isin(controls) | (is_later == is_ours)]
    truth, result = (analyse(each, scale=(0, 100), controls=controls) for each in (whole, split))
    assert result.link.stuck == ["Reference"] and result.pairs["p"].notna().all()
    linked = result.pairs[result.pairs["method"] == LINKED]
    true = truth.pairs["difference"][linked.index]
    assert len(linked) == 12 and true.between(linked["ci_low"], linked["ci_high"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("case", [("2 panels", 5, "complete", 0.17), ("amended", 3, "sparse", 0.4)])
def test_linked_intervals_cover(case):
    rates = linked_panels.rates(case, 200)
    assert 92 < rates["pairs"] < 99 and 92 < rates["means"] < 99


@pytest.mark.slow
def test_a_link_through_two_systems_covers_where_the_panels_disagree():
    assert linked_panels.rates(("2 panels", 2, "sparse", 0.17), 200)["pairs"] > 95
