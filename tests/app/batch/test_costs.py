"""The real-time factor and look-ahead reach every table, and never outlive their audio."""

import json
import math
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import mos_app
from mos_app.errors import UserError
from mos_app.io.files import sha256
from mos_app.sources.costs import COST_FILE, Cost, CostRecord
from support.audio import noisy, speech, write
from support.commands import mos
from support.studies import add_system, make_study, replace_file

pytestmark = pytest.mark.usefixtures("no_figures")

MODULE = """
import os, numpy as np
class Smoother:
    def __init__(self, model):
        self.gain = float(open(model).read())
        with open(model + ".loads", "a") as log:
            print(os.getpid(), file=log)
    def __call__(self, samples, rate):
        # It reads 2 ms ahead, comes 10 ms late, and answers at twice the rate.
        ahead = samples + 0.1 * np.pad(samples[32:], (0, 32))
        return np.repeat(np.pad(self.gain * ahead, (160, 0)), 2), 2 * rate
"""
OURS = Cost(0.0123, 31.94, "mos-app 1 on a made-up processor")


@pytest.fixture
def audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # `mos enhance` adds the folder to it
    for n in (1, 2):
        write(Path(f"clean/{n}.wav"), speech(n, seconds=1.5))
        write(Path(f"air/{n}.wav"), noisy(speech(n, seconds=1.5), 10) / 2)


def put_figures(folder, cost=OURS):
    digests = frozenset(map(sha256, Path(folder).glob("*.wav")))
    Path(folder, COST_FILE).write_text(CostRecord(cost, digests).to_json())


@pytest.mark.slow
def test_a_class_with_a_model_is_measured_and_loses_its_figures_with_its_audio(audio):
    Path("smoothing.py").write_text(MODULE)
    Path("gain.txt").write_text("0.5")
    options = {"methods": "smoothing:Smoother", "models": "gain.txt", "out": "out"}
    (row,) = mos_app.enhance("air", measure=True, **options).tables()["costs"].itertuples()
    assert row.look_ahead_ms == pytest.approx(10, abs=0.07) and row.rtf >= 0
    workers = Path("gain.txt.loads").read_text().split()
    assert len(workers) == len(set(workers))
    provenance = json.loads(Path("out/Smoother/provenance.json").read_text())
    assert provenance["model"] == sha256(Path("gain.txt"))
    assert "costs" not in mos_app.enhance("air", **options).tables()
    assert not Path("out/Smoother", COST_FILE).exists()


@pytest.mark.slow
def test_a_program_gets_its_model_and_no_sensor_that_it_does_not_ask_for(audio):
    Path("copy_model.py").write_text("import shutil, sys\nshutil.copy(*sys.argv[2:])")
    Path("air/2.wav").unlink()
    write(Path("bone/1.wav"), speech(1)).write_text("damaged")
    command = f"mine={shlex.quote(sys.executable)} copy_model.py {{air}} {{model}} {{out}}"
    mos_app.enhance("air", "bone", commands=command, models={"mine": "clean/1.wav"}, out="out")
    assert mos_app.score("out/mine", "clean").files["si_sdr"][0] > 50


@pytest.mark.slow
def test_a_built_in_method_keeps_its_figures_until_an_output_changes(audio):
    command = ["enhance", "--air", "air", "--method", "spectral-subtraction", "--out", "out"]
    table = mos(*command, "--measure").partition("System")[2]
    assert "whole recording" in table
    assert table in mos(*command) and table in mos(*command, "--measure")
    said = mos(*command, "--set", "floor_db=-10")
    assert "go with its old outputs" in said and "RTF" not in said


@pytest.mark.slow
def test_scores_carry_the_figures_to_every_table_of_a_report(audio):
    put_figures("air")
    printed = mos("score", "air", "clean", "--reference", "clean", "--out", "scores.csv")
    printed_again = mos("report", "scores.csv", "--out", "report")
    texts = [Path("report", name).read_text() for name in ("table.tex", "table.md", "report.html")]
    for text in (printed, printed_again, *texts):
        assert all(each in text for each in ("RTF", "0.012", "31.9", "on a made-up processor"))
    costs = pd.read_csv("report/costs.csv")
    assert costs[["system", "rtf", "look_ahead_ms"]].to_numpy().tolist() == [["air", 0.0123, 31.94]]
    assert "rtf" not in Path("report/objective-pairs.csv").read_text()

    shutil.copy("clean/2.wav", "air/2.wav")
    printed = mos("score", "air", "--reference", "clean", "--out", "scores.csv")
    assert "measured with other audio" in printed and "RTF" not in printed


@pytest.mark.slow
def test_a_study_keeps_the_figures_of_the_audio_that_it_plays(run, tmp_path):
    folder = make_study(tmp_path / "set", systems={"ours": 20, "other": 5})
    put_figures(folder.parent / "ours")
    running = run(folder)
    running.listener().take()
    add_system(folder, "added")
    put_figures(folder.parent / "added", Cost(2.0, math.inf, OURS.measured_by))
    mos("amend", folder, "--why", "A new system")
    running.listener().take()
    for name in ("ours", "added"):
        replace_file(folder, name, "hiddenitem1")
        put_figures(folder.parent / name, Cost(9.0, 9.0, OURS.measured_by))
    mos("backup", folder, "--out", tmp_path / "backup")
    mos("export", folder, "--out", tmp_path / "export")
    mos("init", tmp_path / "again", "--from", tmp_path / "export")
    run(tmp_path / "again").listener().take()
    for source in (folder, *(tmp_path / name for name in ("backup", "export", "again"))):
        report = mos_app.report(source, objective=False)
        assert report.tables()["costs"].set_index("system")["rtf"].to_dict() == {
            "ours": 0.0123,
            "added": 2.0,
        }
        assert "whole recording" in str(report)
    mos("amend", folder, "--why", "New audio")
    running.listener().take()
    assert set(mos_app.report(folder, objective=False).tables()["costs"]["rtf"]) == {9.0}


def stated(**columns):
    scores = {"system": list("aabb"), "item": list("xyxy"), "stoi": [0.5, 0.6, 0.7, 0.9]}
    return mos_app.report(pd.DataFrame(scores | columns))


def test_figures_from_elsewhere_are_shown_as_stated():
    report = stated(system_rtf=[0.0996, 0.0996, "", ""], system_look_ahead_ms=[0, 0, "inf", "inf"])
    a, b = (line.split()[6:] for line in str(report).splitlines()[2:4])
    assert (a, b) == (["0.10", "0.0"], ["–", "whole", "recording"])
    assert "of a and b were stated, and not measured here" in str(report)
    assert list(report.analysis.metrics) == ["stoi"]


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 2, 1, 1], "rows of a differ"), (["5 ms"] * 4, "no unit"), ([-1] * 4, "0 or more")],
)
def test_stated_figures_that_are_not_one_number_are_refused(values, message):
    with pytest.raises(UserError, match=message):
        stated(system_look_ahead_ms=values)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "rtf": "fast"}'])
def test_a_damaged_file_gives_no_figures(tmp_path, text, capsys):
    (tmp_path / COST_FILE).write_text(text)
    assert CostRecord.read(tmp_path / COST_FILE) is None
    assert "figures are left out" in capsys.readouterr().err
