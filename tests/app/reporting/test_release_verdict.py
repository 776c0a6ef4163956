"""`mos report --not-worse-than`, on simulated ratings and made-up scores."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mos_app
from mos_analysis import Ratings, simulate_ratings
from mos_app.cli import main
from support.commands import mos, refused

pytestmark = pytest.mark.usefixtures("no_figures")
AGAINST_FIRST = ["--not-worse-than", "system00", "--margin", "0.2"]


def simulated(*means, seed=0):
    table = simulate_ratings(means, 20, 16, np.random.default_rng(seed))
    return table.assign(score=table["score"].round().clip(1, 5))


@pytest.mark.parametrize(("systems", "status"), [(1, 0), (2, 3), (3, 4)])
def test_the_exit_status_is_the_worst_verdict_and_the_report_is_written(tmp_path, systems, status):
    table = simulated(3, 4, 2.8, 1.5)
    table[table["system"] <= f"system0{systems}"].to_csv(tmp_path / "ratings.csv", index=False)
    line = ["report", str(tmp_path / "ratings.csv"), "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(main, [*line, *AGAINST_FIRST])
    assert result.exit_code == status and "equivalen" not in result.output.lower()
    verdicts = pd.read_csv(tmp_path / "out/non-inferiority.csv")["verdict"]
    assert list(verdicts) == ["pass", "undecided", "fail"][:systems]
    assert "SIMULATED" in (tmp_path / "out/non-inferiority.tex").read_text()
    assert "margin" not in pd.read_csv(tmp_path / "out/ratings.csv")


def test_every_question_must_pass():
    questions = {"sig": simulated(3, 1.5), "bak": simulated(3, 4), "ovrl": simulated(3, 4)}
    table = pd.concat(each.assign(question=name) for name, each in questions.items())
    results = mos_app.report(table, not_worse_than="system00", margin=0.2)
    found = results.tables()["non-inferiority"]
    assert list(found["verdict"]) == ["fail", "pass", "pass"]
    assert set(found["system_verdict"]) == {"fail"} and "every question" in results.methods


def test_a_stopping_rules_margin_stays_in_the_export_and_out_of_the_findings():
    table = Ratings.from_table(simulated(3, 4).assign(margin=0.5))
    results = mos_app.report(table, not_worse_than="system00", margin=0.2)
    assert "equivalen" not in f"{results} {results.methods}".lower()
    assert set(results.ratings.to_table()["margin"]) == {0.5}


def test_a_system_that_nobody_has_rated_yet_is_undecided(run):
    running = run(items=4, trials_per_listener=1, systems={"old": 0, "new": 10, "newer": 20})
    running.listener().take()
    rated = running.study.results(objective=False).overall.systems["system"][0]
    results = mos_app.report(running.folder, objective=False, not_worse_than=rated, margin=0.2)
    assert list(results.tables()["non-inferiority"]["verdict"]) == ["undecided"] * 2


def test_what_cannot_be_judged_is_refused(tmp_path):
    simulated(3, 4).to_csv(tmp_path / "ratings.csv", index=False)
    line = ["report", tmp_path / "ratings.csv", "--out", tmp_path / "out"]
    assert "needs --margin" in refused(*line, *AGAINST_FIRST[:2])
    assert "Name one of: system00" in refused(*line, "--not-worse-than", "", "--margin", 0.2)
    assert "can exceed 4" in refused(*line, *AGAINST_FIRST[:3], 5)
    assert "other than controls" in refused(*line, *AGAINST_FIRST, "--control", "system01")


def test_objective_scores_need_one_metric_with_a_direction(tmp_path):
    table = simulated(3, 4).groupby(["system", "item"], as_index=False)["score"].mean()
    scores = table.pop("score")
    table.assign(pesq=scores, zeta=scores).to_csv(tmp_path / "s.csv", index=False)
    line = ["report", tmp_path / "s.csv", "--out", tmp_path / "out", *AGAINST_FIRST]
    assert "as with --score pesq." in refused(*line)
    assert "--higher-is-better zeta" in refused(*line, "--score", "zeta")
    assert ": FAIL." in refused(*line, "--score", "zeta", "--lower-is-better", "zeta")
    assert ": PASS." in mos(*line, "--ignore", "zeta")
    table.assign(pesq=scores, sentence=table["item"].str[-1]).to_csv(line[1], index=False)
    mos(*line, "--score", "pesq")
    assert "paired t bounds over sentences" in (tmp_path / "out/report.html").read_text()


def test_a_verdict_that_is_more_cautious_than_the_t_test_says_so(tmp_path):
    rng = np.random.default_rng(0)
    released = pd.DataFrame(
        {"system": "system00", "item": range(16), "pesq": rng.normal(2, 0.1, 16)}
    )
    gains = [-0.9, *rng.normal(0.5, 0.05, 15)]
    build = released.assign(system="build", pesq=released["pesq"] + gains)
    pd.concat([released, build]).to_csv(tmp_path / "s.csv", index=False)
    line = ["report", tmp_path / "s.csv", "--out", tmp_path / "out", *AGAINST_FIRST[:3]]
    undecided, passed = refused(*line, "0.05"), mos(*line, "1")
    assert "UNDECIDED" in undecided and "A plain t-test finds build better than" in undecided
    assert "PASS" in passed and "A plain t-test" not in passed
