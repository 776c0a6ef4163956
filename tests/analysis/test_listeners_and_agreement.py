import numpy as np
import pandas as pd
import pytest

from mos_analysis import analyse, screen
from mos_analysis.agreement import monotone_cubic
from mos_analysis.simulation import simulate_ratings
from support.needs import shared


def test_bias_and_inconsistency_are_recovered():
    rng = np.random.default_rng(0)
    bias, spread = np.linspace(-1, 1, 20), np.tile([0.3, 0.9], 10)
    table = simulate_ratings([0] * 5, 20, 60, rng)
    quality = np.tile(rng.uniform(2, 4, 300), 20)
    table["score"] = quality + np.repeat(bias, 300) + rng.normal(0, np.repeat(spread, 300))
    listeners = analyse(table, scale=(-9, 15)).listeners
    np.testing.assert_allclose(listeners["bias"], bias, atol=0.15)
    np.testing.assert_allclose(listeners["inconsistency"], spread, rtol=0.15)
    wide = table.pivot(index=["item", "system"], columns="listener", values="score").to_numpy()
    assert listeners["agreement"][0] == pytest.approx(
        np.corrcoef(wide[:, 0], wide[:, 1:].mean(axis=1))[0, 1]
    )


def test_reliability_is_cronbachs_alpha_on_a_complete_design():
    table = simulate_ratings([2, 2.4, 3, 3.1, 3.5], 9, 6, np.random.default_rng(0))
    means = table.pivot_table(index="system", columns="listener", values="score")
    alpha = 9 / 8 * (1 - means.var().sum() / means.sum(axis=1).var())
    assert analyse(table, scale=(-9, 15)).reliability == pytest.approx(alpha)


def test_the_published_exclusions_are_reproduced_and_nobody_is_deleted():
    ratings = pd.read_csv(shared("ratings/mushra-codecs/ratings.csv"))
    flagged = screen(ratings, ["hidden-reference"])
    assert sorted(flagged) == ["L006", "L013"]
    result = analyse(ratings, exclude=flagged)
    assert (len(result.listeners), result.systems["n"][0]) == (21, 19 * 8)


def test_an_item_that_fools_the_panel_does_not_count_against_a_listener():
    anchor = simulate_ratings([0], 8, 5, np.random.default_rng(0)).assign(
        system="anchor70", score=40
    )
    anchor.loc[anchor["item"] == "item0000", "score"] = 95
    assert screen(anchor, ["anchor"]) == {}
    anchor.loc[1, "score"] = 95
    assert screen(anchor, ["anchor"]) == {
        "SIMULATED-0000": "rated the 7 kHz anchor above 90 on 1 of 4 items"
    }


def test_a_rule_that_cannot_run_says_so():
    ratings = simulate_ratings([50, 95], 4, 3, np.random.default_rng(0))
    with pytest.warns(UserWarning, match="anchor was not applied"):
        assert screen(ratings, ["mushra"], hidden_reference="system01") == {}


def test_a_conclusion_that_rests_on_an_exclusion_is_named():
    table = simulate_ratings([3, 4], 8, 12, np.random.default_rng(0))
    contrary = (table["listener"] == "SIMULATED-0000") & (table["system"] == "system00")
    table.loc[contrary, "score"] += 8
    changed = analyse(
        table, scale=(-9, 15), exclude={"SIMULATED-0000": "test"}
    ).changed_by_exclusions
    assert changed["p_holm"][0] < 0.05 < changed["p_holm_everyone"][0]


def test_pesq_is_shown_to_mislead_on_neural_codecs():
    ratings = pd.read_csv(shared("ratings/mushra-codecs/ratings.csv"))
    files = pd.read_csv(shared("ratings/mushra-codecs/per-file-pesq.csv"))
    objective = analyse(
        ratings, exclude=screen(ratings, ["hidden-reference"]), scores=files
    ).objective
    expected = files["mos"].corr(files["pesq_wb"])
    assert (
        objective.agreement["pearson"][0]
        == pytest.approx(expected, abs=1e-5)
        == pytest.approx(-0.11, abs=0.01)
    )
    assert objective.reversed_pairs["significant"].any()


def test_the_mapping_is_least_squares_unless_that_would_fall():
    x = np.linspace(1, 4, 40)
    rising = x + 0.1 * np.random.default_rng(0).standard_normal(40)
    np.testing.assert_allclose(
        monotone_cubic(x, rising), np.polyval(np.polyfit(x, rising, 3), x), atol=1e-5
    )
    assert np.diff(monotone_cubic(x, np.sin(2 * x) + x / 2)).min() > -1e-6
    np.testing.assert_allclose(monotone_cubic(x, -x), -2.5, atol=1e-5)


def test_rmse_star_follows_its_formula():
    table = simulate_ratings([1, 2, 3, 4], 6, 5, np.random.default_rng(0))
    files = table.groupby(["system", "item"])["score"].agg(["mean", "sem"]).reset_index()
    files["stoi"] = files["mean"] / 6 + np.random.default_rng(1).normal(0, 0.12, 20)
    row = analyse(table, scale=(-9, 15), scores=files).objective.agreement.iloc[0]
    error = np.abs(
        files["mean"] - monotone_cubic(files["stoi"].to_numpy(), files["mean"].to_numpy())
    )
    beyond = np.maximum(0, error - 2.570582 * files["sem"])
    expected = np.sqrt((error**2).sum() / 16), np.sqrt((beyond**2).sum() / 16), (beyond > 0).mean()
    assert (row["rmse"], row["rmse_star"], row["outlier_ratio"]) == pytest.approx(
        expected, abs=1e-5
    )
