import json
import re
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mos_analysis.simulation import simulate_ratings
from mos_app.io.tables.formats import to_csv, to_latex
from mos_app.reporting.rating_tables import main_table
from mos_app.results.options import Options
from support.commands import mos, refused
from support.needs import program, shared
from support.results import results_of
from support.studies import edit, make_study

NAMES = ["=1+1", "-5dB", "a_b & 50% #1 $x^$", "[<script>|~\\{", "'=quoted", "*é--"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    root = tmp_path_factory.mktemp("awkward")
    table = simulate_ratings(np.linspace(2, 4, len(NAMES)), 5, 4, np.random.default_rng(0))
    names = dict(zip(table["system"].unique(), NAMES, strict=True))
    table = table.assign(system=table["system"].map(names), score=table["score"].round().clip(1, 5))
    table.replace("'=quoted", "''=quoted").to_csv(root / "in.csv", index=False)
    mos("report", root / "in.csv", "--out", root / "out", "--margin", 0.5, "--mixed-model")
    return root / "out"


def test_the_files_and_columns_are_the_promised_ones(awkward):
    headers = {
        name: (awkward / f"{name}.csv").read_text().splitlines()[0]
        for name in ("systems", "pairs", "ratings")
    }
    assert headers["systems"].startswith("system,n,mean,ci_low,ci_high")
    assert headers["pairs"].startswith("system_a,system_b,difference,ci_low,ci_high,p,p_holm")
    assert headers["ratings"].startswith("listener,item,system,score")
    assert {path.name for path in (awkward / "figures").iterdir()} == {
        f"{name}.{kind}"
        for name in ("intervals", "distributions", "pairs")
        for kind in ("pdf", "png")
    }


def test_names_stay_text_in_every_format(awkward):
    for path in awkward.glob("*.csv"):
        cells = pd.read_csv(path, dtype=str).select_dtypes(exclude="number").stack().dropna()
        assert not cells.str.match(r"[=+@]|-\d+dB").any()
    cells = [
        cell
        for sheet in openpyxl.load_workbook(awkward / "tables.xlsx")
        for row in sheet
        for cell in row
    ]
    assert "f" not in {cell.data_type for cell in cells}
    assert set(NAMES) <= {cell.value for cell in cells}
    assert {
        row["system"]
        for row in json.loads((awkward / "results.json").read_text())["tables"]["systems"]
    } == set(NAMES)
    page = (awkward / "report.html").read_text()
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    rows = [
        line for line in (awkward / "table.md").read_text().splitlines() if line.startswith("|")
    ]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {6}


def test_the_latex_table_compiles(awkward, tmp_path):
    shutil.copy(awkward / "table.tex", tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    run = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "paper"],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert run.returncode == 0, run.stdout


@pytest.mark.usefixtures("no_figures")
def test_awkward_names_survive_being_read_back(awkward, tmp_path):
    mos("report", awkward / "ratings.csv", "--out", tmp_path)
    assert (tmp_path / "systems.csv").read_text() == (awkward / "systems.csv").read_text()


@pytest.mark.parametrize("method", ["acr", "dcr", "ccr", "ab", "p835", "mushra"])
@pytest.mark.slow
def test_a_rehearsal_is_marked_leaves_the_study_alone_and_reads_back(tmp_path, method, request):
    if method in ("acr", "dcr", "mushra"):  # whose figures other tests draw
        request.getfixturevalue("no_figures")
    checks = dict.fromkeys(("volume", "headphones", "gold", "traps"), method in ("acr", "mushra"))
    recruiting = {"dcr": "invitations", "ccr": "prolific"}.get(method, "open")
    study = make_study(
        tmp_path,
        seconds=1.2,
        method=method,
        checks=checks,
        recruiting=recruiting,
        completion_code="X",
        max_listeners=2,
    )
    mos("rehearse", study, "--listeners", 4, "--out", tmp_path / "out")
    assert [path.name for path in study.iterdir()] == ["study.toml"]
    for path in (tmp_path / "out").glob("[a-z]*.*"):
        assert (
            path.name in ("tables.xlsx", "objective-files.csv")
            or "simulated" in path.read_text().lower()
        )
    ratings = pd.read_csv(tmp_path / "out" / "ratings.csv")
    assert (ratings["listener"].nunique(), ratings["excluded"].count()) == (4, 0)
    if method == "p835":
        assert re.search("SIG.*BAK.*OVRL", (tmp_path / "out" / "table.md").read_text())

    out = tmp_path / "out"
    again = results_of(out / "ratings.csv", Options(scores=out / "objective-files.csv"))
    assert to_latex(main_table(again)) == (out / "table.tex").read_text()
    for name in ("systems", "pairs"):
        assert to_csv(again.tables()[name]) == (out / f"{name}.csv").read_text()


@pytest.mark.usefixtures("no_figures")
def test_simulated_ratings_never_join_or_replace_real_ones(awkward, tmp_path, run):
    running = run(reference=None)
    running.listener().take()
    assert "cannot be estimated" in mos("report", running.folder, "--out", tmp_path / "real")
    assert "real ratings" in refused("rehearse", running.folder, "--out", tmp_path / "real")
    pd.concat(pd.read_csv(each / "ratings.csv") for each in (awkward, tmp_path / "real")).to_csv(
        tmp_path / "both.csv", index=False
    )
    assert "mixes simulated" in refused("report", tmp_path / "both.csv", "--out", tmp_path / "x")


@pytest.mark.usefixtures("no_figures")
def test_a_report_never_replaces_its_input_or_anyone_elses_file(awkward, tmp_path):
    assert "would change the input" in refused("report", awkward / "ratings.csv", "--out", awkward)
    (tmp_path / "table.tex").write_text("mine")
    assert "did not write" in refused("report", awkward / "ratings.csv", "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_the_report_is_of_what_was_rated_whatever_changed_since(run, tmp_path):
    running = run(seconds=1.2)
    for _ in range(2):
        running.listener().take()
    mos("report", running.folder, "--out", tmp_path / "out")
    before = pd.read_csv(tmp_path / "out" / "systems.csv")
    edit(running.folder, labels="impairment")
    shutil.copytree(
        running.folder.parent / "clean", running.folder.parent / "secretalpha", dirs_exist_ok=True
    )
    assert "audio that listeners heard" in mos("report", running.folder, "--out", tmp_path / "out")
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out" / "systems.csv")["stoi"], before["stoi"], atol=0.002
    )
    methods = json.loads((tmp_path / "out" / "results.json").read_text())["methods"]
    assert "2 listeners gave 18 ratings of 3 systems on 3 items" in methods
    assert "Excellent" in methods


@pytest.mark.usefixtures("no_figures")
def test_real_mushra_ratings_with_screening_and_scores(tmp_path):
    folder = shared("ratings/mushra-codecs")
    output = mos(
        "report",
        folder / "ratings.csv",
        "--screen",
        "mushra",
        "--scores",
        folder / "per-file-pesq.csv",
        "--out",
        tmp_path / "a",
    )
    assert "2 of 21 listeners were excluded" in output
    assert "PESQ-wb is a poor guide" in output
    mos("report", tmp_path / "a" / "ratings.csv", "--out", tmp_path / "b")
    assert (tmp_path / "a" / "pairs.csv").read_text() == (tmp_path / "b" / "pairs.csv").read_text()
