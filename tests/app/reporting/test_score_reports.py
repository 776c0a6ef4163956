"""Reports of anyone's objective scores, alone and beside ratings."""

import json
import subprocess
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from mos_analysis import analyse_scores
from mos_analysis.formatting import interval
from mos_app.io.tables.formats import to_latex
from mos_app.reporting.objective_tables import improvements_table, pairs_table
from support.commands import mos, refused
from support.needs import program

SYSTEMS = {"noisy": 0.0, "base_line": 0.5, "ours": 0.53}
ITEMS = [f"p232_{n:03d}" for n in range(24)]
SNRS, NOISES = [17.5, 2.5, 12.5, 7.5], ["bus", "cafe", "living"]


@pytest.fixture(autouse=True)
def scores(tmp_path, monkeypatch):
    """Made-up scores."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "system": system,
            "item": item,
            "utmos": 2 + gain + SNRS[n % 4] / 20 + rng.normal(0, 0.2),
            "mcd": 8 - 3 * gain + rng.normal(0, 0.3),
            "jitter": 1 - gain + rng.normal(0, 0.01),
        }
        for system, gain in SYSTEMS.items()
        for n, item in enumerate(ITEMS)
    )
    table.to_csv("scores.csv", index=False)
    lines = [f"{item} {NOISES[n % 3]} {SNRS[n % 4]:e}" for n, item in enumerate(ITEMS)]
    (tmp_path / "log_testset.txt").write_text("\n".join(lines))
    return table


def read(name):
    return pd.read_csv(f"out/objective-{name}.csv")


def test_scores_alone_give_the_whole_report(scores, tmp_path):
    options = ["--baseline", "noisy", "--items", "log_testset.txt", "--lower-is-better", "jitter"]
    said = mos("report", "scores.csv", *options, "--out", "out")
    assert "Lower is taken as better in mcd, jitter" in said and "item, noise, snr" in said
    wide = scores.pivot(index="item", columns="system")
    for metric, pairs in read("pairs").groupby("metric"):
        tests = [
            stats.ttest_rel(wide[metric][p.system_a], wide[metric][p.system_b])
            for p in pairs.itertuples()
        ]
        assert list(pairs["p_holm"]) == pytest.approx(
            multipletests([t.pvalue for t in tests], method="holm")[1]
        )
    for row in read("improvements").itertuples():
        better, worse = wide[row.metric][row.system], wide[row.metric]["noisy"]
        test = stats.ttest_rel(*((better, worse) if row.metric == "utmos" else (worse, better)))
        assert (row.ci_low, row.ci_high) == pytest.approx(test.confidence_interval())
        assert 0 < row.ci_low < row.improvement < row.ci_high
    by_snr = read("breakdowns").query(
        "attribute == 'snr' and metric == 'utmos' and system == 'ours'"
    )
    assert list(by_snr["level"]) == ["2.5", "7.5", "12.5", "17.5"]
    assert by_snr["mean"].iloc[0] == pytest.approx(wide["utmos"]["ours"][1::4].mean())
    worst = read("worst").query("rank == 1 and system == 'ours'").set_index("metric")["item"]
    assert (worst["utmos"], worst["mcd"]) == (
        wide["utmos"]["ours"].idxmin(),
        wide["mcd"]["ours"].idxmax(),
    )

    latex = (tmp_path / "out/table.tex").read_text()
    assert (
        latex.count(r"\textbf") == 3 and rf"\textbf{{{wide['jitter']['ours'].mean():.3f}}}" in latex
    )
    assert {"objective-means.pdf", "objective-by-snr.png"} <= {
        p.name for p in tmp_path.glob("out/figures/*")
    }
    inputs = "".join(rf"\input{{{path.stem}}}" for path in tmp_path.glob("out/*.tex"))
    assert inputs.count("input") == 4
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + inputs + r"\stop"
    subprocess.run(
        [program("pdflatex"), "-halt-on-error", document],
        cwd="out",
        check=True,
        capture_output=True,
    )


@pytest.mark.usefixtures("no_figures")
def test_versas_lines_and_several_files_read_as_one_table(scores, tmp_path):
    mos("report", "scores.csv", "--out", "out")
    expected, places = read("systems"), []
    for system, rows in scores.groupby("system", sort=False):
        (tmp_path / system).mkdir()
        new = [
            json.dumps(
                {"key": f"{r.item}.wav", "utmos": r.utmos, "ref_text": r.item[-1] + "a", "x": {}}
            )
            for r in rows.itertuples()
        ]
        old = [
            f"{{'key': '{r.item}', 'mcd': np.float64({r.mcd}), 'sir': inf}}"
            for r in rows.itertuples()
        ]
        (tmp_path / system / "result.jsonl").write_text("\n".join(new) + "\n")
        (tmp_path / f"{system}-cpu.txt").write_text("\n".join(old))
        places += [f"{system}/result.jsonl", f"{system}={system}-cpu.txt"]
    scores[["item", "system", "jitter"]].to_csv("more.tsv", sep="\t", index=False)
    assert "sir is infinite" in mos("report", *places, "--scores", "more.tsv", "--out", "out")
    finite = read("systems").query("metric != 'sir'").reset_index(drop=True)
    pd.testing.assert_frame_equal(finite, expected)
    with (tmp_path / "ours/result.jsonl").open("a") as file:
        file.write('{"key": "cut off", "ut')
    assert "line 25" in refused("report", *places, "--out", "out")


@pytest.mark.usefixtures("no_figures")
def test_no_system_gains_by_a_missing_score(scores):
    worst = min(1, scores["utmos"].min())
    scores.drop(index=71).to_csv("short.csv", index=False)
    assert "ours lacks p232_023" in refused("report", "short.csv", "--out", "out")
    mos("report", "short.csv", "--common-items", "--out", "out")
    assert set(read("systems")["n"]) == {23}
    scores.loc[71, "utmos"] = scores.loc[:23, "mcd"] = np.nan
    scores.to_csv("blank.csv", index=False)
    mos("report", "blank.csv", "--out", "out")
    means = read("systems").set_index(["metric", "system"])
    assert means.loc[("utmos", "ours"), "mean"] == pytest.approx(
        scores["utmos"][48:].fillna(worst).mean()
    )
    assert list(means.loc[("mcd", "noisy"), ["n", "failed"]]) == [0, 0]  # not scored, so no failure
    scores.assign(utmos=scores["utmos"] + 1).to_csv("other.csv", index=False)
    assert "different utmos" in refused("report", "blank.csv", "other.csv", "--out", "out")


def test_a_continuous_snr_is_binned_and_an_items_column_is_no_metric(scores):
    snr = dict(zip(ITEMS, np.linspace(-4.9, 14.9, 24), strict=True))
    items = pd.DataFrame({"item": ITEMS, "SNR": snr.values()})
    found = analyse_scores(scores.assign(snr=scores["item"].map(snr)), items=items)
    assert list(found.metrics) == ["utmos", "mcd", "jitter"]
    assert list(found.breakdowns["level"].unique()) == ["-5 to 0", "0 to 5", "5 to 10", "10 to 15"]


@pytest.mark.slow
def test_a_study_adds_anyones_scores_to_its_own_and_plots_both_by_snr(run, tmp_path):
    running = run(items=4, seconds=1.2, method="mushra")
    for _ in range(3):
        running.listener().take()
    files = (
        running.ratings.query("system.str.startswith('secret')")
        .groupby(["system", "item"])["score"]
        .mean()
    )
    (100 - files).rename("badness").to_csv("theirs.csv")
    pd.DataFrame(
        {"item": [f"hiddenitem{n}" for n in range(4)], "snr": ["5 dB", "-5 dB"] * 2}
    ).to_csv("items.csv", index=False)
    options = ["--scores", "theirs.csv", "--lower-is-better", "badness", "--items", "items.csv"]
    assert "badness is a poor" not in mos("report", running.folder, *options, "--out", "out")
    systems = pd.read_csv("out/systems.csv").set_index("system")
    assert systems["pesq_wb"].notna().all() and np.isnan(systems.at["reference", "badness"])
    agreement = pd.read_csv("out/agreement.csv").query("metric == 'badness'")
    assert list(agreement["pearson"]) == pytest.approx([-1, -1])
    assert {"by-snr.pdf", "objective-by-snr.pdf"} <= {
        p.name for p in tmp_path.glob("out/figures/*")
    }
    assert (
        "no column of scores"
        in refused("report", running.folder, "--lower-is-better", "x", "--out", "o").lower()
    )


@pytest.mark.parametrize(
    ("against", "family"),
    [(None, "the 3 tested pairs of 3 systems"), ("noisy", "the 2 tested pairs with noisy")],
)
def test_captions_name_the_family_that_gives_the_corrected_p(scores, against, family):
    analysis = analyse_scores(scores, metrics=["utmos"], baseline="noisy", against=against)
    wide = scores.pivot_table("utmos", "item", "system")
    pairs = [("base_line", "noisy"), ("ours", "noisy"), ("ours", "base_line")][
        : 2 if against else 3
    ]
    raw = [stats.ttest_rel(wide[a], wide[b]).pvalue for a, b in pairs]
    corrected = multipletests(raw, method="holm")[1][:2]
    assert list(analysis.improvements["p_holm"]) == pytest.approx(corrected, rel=1e-6, abs=0)
    table = improvements_table(analysis)
    for text in (table.caption, to_latex(table), pairs_table(analysis).caption):
        assert f"correction is over {family}, within each metric." in text
    assert ("pairs not shown here" in table.caption) == (against is None)


def test_intervals_stay_within_what_a_metric_can_take():
    table = pd.DataFrame({"system": list("aabb"), "item": [1, 2, 1, 2]})
    table = table.assign(stoi=[1, 0.3, 0.2, 0.9], si_sdr=[100, -50, 0, 9])
    analysis = analyse_scores(table)
    limits = ["ci_low", "ci_high"]
    assert analysis.systems.query("system == 'a'")[limits].values.tolist() == [[-1, 1], [-100, 100]]
    assert analysis.pairs[limits].values.tolist() == [[-2, 2], [-200, 200]]
    in_percent = analyse_scores(table.assign(stoi=100 * table["stoi"]))
    assert in_percent.systems[limits].iloc[0].tolist() == [-100, 100]


def test_an_interval_gets_more_decimals_only_if_they_tell_its_ends_apart():
    assert interval(pd.Series({"ci_low": -1e-10, "ci_high": 1e-10}), 3) == "[0.000, 0.000]"
    assert interval(pd.Series({"ci_low": 0.1001, "ci_high": 0.1003}), 3) == "[0.1001, 0.1003]"


@pytest.mark.usefixtures("no_figures")
def test_a_control_with_the_best_score_is_named_wherever_a_winner_is(tmp_path):
    mos("report", "scores.csv", "--score", "utmos", "--control", "ours", "--out", "out")
    summary = json.loads((tmp_path / "out/results.json").read_text())
    assert "apart from the control ours, base_line is best" in summary["findings"][0]
    assert "The tests leave out the control ours." in summary["methods"]
    caption = "Apart from the control ours, the best is in bold."
    assert caption in (tmp_path / "out/table.tex").read_text()


@pytest.mark.usefixtures("no_figures")
def test_a_variant_is_cited_only_for_the_scores_of_this_version(scores, tmp_path):
    keys, signature = scores[["system", "item"]], f"mos-app {version('mos-app')}"
    keys.assign(pesq_wb=scores["utmos"], scored_by=signature).to_csv("own.csv", index=False)
    keys.assign(pesq_nb=scores["utmos"]).to_csv("other.csv", index=False)
    mos("report", "own.csv", "other.csv", "--out", "out")
    methods = json.loads((tmp_path / "out/results.json").read_text())["methods"]
    assert "PESQ-wb (ITU-T P.862.2 without Corrigendum 2) and PESQ-nb." in methods
