import json
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

from mos_analysis.objective.level import active_level_dbov
from support.audio import RATE, scene, snr_db, speech, write
from support.commands import mos, refused


@pytest.fixture
def takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in ((1, "one"), (2, "día 2/two")):
        _, air, bone = scene(number)
        for folder, samples in {
            "air": air,
            "bone": bone,
            "both": np.stack([bone, air], axis=1),
        }.items():
            write(tmp_path / folder / f"{name}.wav", samples, subtype="FLOAT")
    return ["--air", "air", "--bone", "bone"]


def heard(path):
    return soundfile.read(path)[0]


def test_two_folders_and_two_channels_give_the_same(takes):
    mos("enhance", *takes, "--method", "fusion", "--out", "a")
    mos("enhance", "--air", "both", "--bone-channel", 1, "--method", "fusion", "--out", "b")
    assert np.array_equal(heard("a/fusion/día 2/two.wav"), heard("b/fusion/día 2/two.wav"))
    assert soundfile.info("a/fusion/one.wav").frames == soundfile.info("air/one.wav").frames


def test_named_settings_are_recorded_and_only_changes_are_redone(takes, tmp_path):
    command = [
        "enhance",
        *takes,
        "--method",
        "graphical-model",
        "--method",
        "paper=graphical-model",
        "--out",
        "out",
    ]
    assert "Made 4 files" in mos(*command, "--set", "paper.published=true")
    record = json.loads((tmp_path / "out/paper/provenance.json").read_text())
    assert (
        record["method"],
        record["parameters"]["published"],
        len(record["inputs"]["one"]["air"]),
    ) == ("graphical-model", True, 64)
    assert "Made 0 files" in mos(*command, "--set", "paper.published=true")
    assert "Made 2 files" in mos(*command, "--set", "paper.beta=.5")
    write(tmp_path / "air/one.wav", scene(1)[1] / 2)
    (tmp_path / "out/paper/día 2/two.wav").unlink()
    assert "Made 3 files" in mos(*command, "--set", "paper.beta=.5")
    (tmp_path / "air/one.wav").unlink()
    assert "made with other settings" in refused(*command)


def test_users_own_enhancers_join_by_function_entry_point_or_command(takes, tmp_path, monkeypatch):
    (tmp_path / "my_enhancer.py").write_text(
        "def quieter(air, bone, rate, *, gain=0.5):\n    return air * gain\n"
    )
    info = tmp_path / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[mos_app.enhancers]\nplugged = my_enhancer:quieter\n")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "late.py").write_text(
        "import sys, numpy, soundfile\nx, rate = "
        "soundfile.read(sys.argv[1])\nsoundfile.write(sys.argv[2], numpy.pad(x, (320, 0)), rate, "
        "'FLOAT')"
    )
    command = f"late={shlex.quote(sys.executable)} late.py {{air}} {{out}} ; touch shell-ran"
    mos(
        "enhance",
        *takes,
        "--method",
        "my_enhancer:quieter",
        "--method",
        "plugged",
        "--set",
        "plugged.gain=9",
        "--command",
        command,
        "--out",
        "out",
    )
    for name, gain in {"quieter": 0.5, "plugged": 9, "late": 1}.items():
        np.testing.assert_allclose(
            heard(f"out/{name}/one.wav"), gain * heard("air/one.wav"), atol=1e-5
        )
    assert not (tmp_path / "shell-ran").exists()


def test_a_bad_file_costs_only_itself(takes, tmp_path):
    write(tmp_path / "bone/one.wav", 0 * scene(1)[2])
    assert "one.wav: the bone channel is dead" in refused(
        "enhance", *takes, "--method", "fusion", "--out", "out"
    )
    assert (tmp_path / "out/fusion/día 2/two.wav").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method fusoin --out out", "no method 'fusoin'"),
        ("--method fusion --set pases=2 --out out", "Did you mean passes"),
        ("--method algonquin --out out", "mos train"),
        ("--method air=fusion --out .", "would change the input"),
        ("--method both=fusion --out .", "did not write"),
        ("--method ../x=fusion --out out", "cannot be the name of a system's folder"),
        ("--method nowhere:f --out out", "could not be loaded"),
    ],
)
def test_mistakes_are_explained_before_anything_is_written(takes, tmp_path, options, message):
    before = set(tmp_path.rglob("*.*"))
    assert message in refused("enhance", *takes, *options.split())
    assert set(tmp_path.rglob("*.*")) == before


def test_training_on_little_speech_says_so_and_gives_a_usable_model(takes):
    assert "512 need 102 s" in mos("train", *takes, "--method", "algonquin", "--out", "me.model")
    mos(
        "enhance",
        *takes,
        "--method",
        "algonquin",
        "--model",
        "me.model",
        "--set",
        "sensors=AB*",
        "--out",
        "out",
    )
    assert snr_db(heard("air/one.wav"), heard("out/algonquin/one.wav")) > 3
    assert "is a model for algonquin" in refused(
        "enhance", *takes, "--method", "splice", "--model", "me.model", "--out", "out"
    )


def test_labels_are_in_audacitys_form_and_the_figure_is_drawn(takes, tmp_path):
    mos("detect", *takes, "--out", "labels")
    labels = pd.read_csv("labels/one.likelihood-ratio.txt", sep="\t", header=None)
    assert set(labels[2]) == {"speech"}
    assert (np.diff(labels[[0, 1]].to_numpy().ravel()) > 0).all()
    mos("figure", "one", "both", *takes, "--out", "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes()[:4] == b"%PDF"


def test_mixing_hits_the_snr_by_active_level_and_repeats(tmp_path):
    write(tmp_path / "speech" / "a.flac", np.pad(speech(), 3 * RATE))
    noise = write(tmp_path / "hum.wav", np.random.default_rng(0).uniform(-1, 1, 44100), 44100)
    for name, seed in (("x", 1), ("y", 1), ("z", 2)):
        mos(
            "mix",
            "--clean",
            tmp_path / "speech",
            "--noise",
            noise,
            "--snr",
            -5,
            "--snr",
            10,
            "--simulate-bone",
            "--seed",
            seed,
            "--out",
            tmp_path / name,
        )
    for row in pd.read_csv(tmp_path / "x" / "items.csv").itertuples():
        clean, air = (heard(tmp_path / "x" / part / f"{row.item}.wav") for part in ("clean", "air"))
        assert active_level_dbov(clean, RATE) - 20 * np.log10(np.std(air - clean)) == pytest.approx(
            row.snr_db, abs=0.05
        )
        x, y, z = ((tmp_path / name / "bone" / f"{row.item}.wav").read_bytes() for name in "xyz")
        assert x == y != z
        assert row.bone == "simulated"
    write(tmp_path / "air" / "a.wav", speech())
    assert "did not write" in refused(
        "mix", "--clean", tmp_path / "speech", "--simulate-bone", "--out", tmp_path
    )
