import numpy as np
import pandas as pd
import pytest

import mos_app
from mos_analysis import simulate_ratings
from mos_app.errors import UserError
from support.commands import mos
from support.needs import shared


@pytest.fixture
def rated():
    table = simulate_ratings([2, 3, 4], listeners=6, items=8, rng=np.random.default_rng(1))
    table["score"] = table["score"].round().clip(1, 5)
    table["listener"] = "SIMULATED-" + table["listener"].astype(str)
    scores = table[["system", "item"]].drop_duplicates()
    return table, scores.assign(mos=4.1 - scores["system"].str[-1].astype(int) * 0.7)


def test_a_name_of_two_measures_is_asked_about_and_simulated_ratings_stay_labelled(rated):
    table, scores = rated
    options = {"scores": scores, "higher_is_better": "mos"}
    with pytest.raises(UserError, match="Write listeners:MOS or metric:mos"):
        mos_app.report(table, rank="MOS", **options)
    rank = {"people": ["listeners:MOS"], "machine": ["metric:mos"]}
    found = mos_app.report(table, rank=rank, weights={"people": 3}, **options)
    ranking = found.tables()["ranking"]
    assert ranking["score"].tolist() == [1.5, 2, 2.5]
    assert set(ranking["simulated"]) == {"yes"}
    assert found.supplements[0].paper_tables["ranking"].caption.startswith("SIMULATED")
    assert "listeners' sampling error added to MOS" in found.methods


@pytest.mark.parametrize(
    ("options", "message"),
    [({"weights": {"a": 1}}, "Give --rank too"), ({"rank": "a=MOS,b=x"}, "is unclear")],
)
def test_unclear_options_are_refused(rated, options, message):
    with pytest.raises(UserError, match=message):
        mos_app.report(rated[0], **options)


@pytest.mark.slow
def test_real_listeners_and_pesq_rank_together(tmp_path):
    ratings, scores = (
        shared(f"ratings/mushra-codecs/{name}.csv") for name in ("ratings", "per-file-pesq")
    )
    given = pd.read_csv(ratings)
    name = mos_app.read_ratings(ratings).outcome.name
    mos("report", ratings, "--scores", scores, "--rank", f"{name},pesq_wb", "--out", tmp_path)
    found = pd.read_csv(tmp_path / "ranking.csv").set_index("system")["score"]
    means = given.groupby("system")["score"], pd.read_csv(scores).groupby("system")["pesq_wb"]
    expected = sum(each.mean()[found.index].rank(method="dense", ascending=False) for each in means)
    assert found.tolist() == pytest.approx((expected / 2).tolist())
    assert (tmp_path / "ranking.tex").exists()
    assert (tmp_path / "figures/ranking.pdf").exists()


@pytest.mark.parametrize("lead", [0, 5])
def test_nearly_tied_systems_get_an_interval_over_both_ranks(lead):
    noise = np.random.default_rng(0).normal(size=40)
    made_up = pd.DataFrame({"system": ["a"] * 40 + ["b"] * 40, "item": [*range(40)] * 2})
    found = mos_app.report(made_up.assign(sdr=[*(noise + lead), *noise[::-1]]), rank="sdr")
    assert list(found.tables()["ranking"]["ci_high"]) == [1 if lead else 2, 2]
