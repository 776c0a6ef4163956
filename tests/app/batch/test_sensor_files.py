"""Late, slow and faulty sensors in the commands. The speech is synthetic, the sensor simulated."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate, resample, resample_poly

import mos_app
from support.audio import RATE, scene, snr_db, write
from support.commands import mos, refused

LAGS_MS = {"a": 17, "b": -9, "c": 0}
SUBTRACTION = ["--method", "spectral-subtraction"]


@pytest.fixture(autouse=True)
def sets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, (item, ms) in enumerate(LAGS_MS.items(), 1):
        _, air, bone = scene(number)
        for folder, samples in {"air": air, "bone": bone, "late": np.roll(bone, 16 * ms)}.items():
            write(tmp_path / folder / f"{item}.wav", samples, subtype="FLOAT")


def heard(path):
    return soundfile.read(path)[0]


def noted(folder):
    return json.loads(Path(folder, "provenance.json").read_text())["sensor"]


@pytest.mark.slow
def test_lags_are_said_once_and_stay_in_the_provenance():
    command = ["enhance", "--air", "air", "--bone", "late", "--method", "fusion", "--out", "out"]
    said = mos(*command, *SUBTRACTION)
    assert said.count("shifted") == 1
    assert re.search("between [89] ms early and 17 ms late in 2 of 3 files", said)
    Path("out/fusion/b.wav").unlink()
    assert "Made 1 file" in mos(*command)
    lags = {item: entry["lag_removed_ms"] for item, entry in noted("out/fusion").items()}
    assert lags == pytest.approx(LAGS_MS, abs=1.5)


@pytest.mark.slow
def test_a_users_function_gets_the_sensor_in_step():
    def sensor(air, bone, rate):
        samples = correlate(bone, given[len(air)]).argmax() - (len(air) - 1)
        assert abs(samples) <= 0.002 * rate
        return air

    given = {len(scene(n)[2]): scene(n)[2] for n in (1, 2, 3)}
    assert mos_app.enhance("air", "late", methods=sensor, out="out").made == 3


@pytest.mark.slow
def test_a_drift_is_said_and_stays_in_the_provenance(tmp_path):
    _, air, bone = (np.concatenate(each) for each in zip(*map(scene, (1, 2, 3)), strict=True))
    write(tmp_path / "long/a.wav", air)
    write(tmp_path / "fast/a.wav", resample(bone, round(len(bone) * 1.0005)))
    said = mos("enhance", "--air", "long", "--bone", "fast", *SUBTRACTION, "--out", "out")
    assert said.count("ppm fast, and was corrected") == 1
    assert noted("out/spectral-subtraction")["a"]["drift_removed_ppm"] == pytest.approx(500, abs=20)


def test_workers_import_only_what_they_need():
    code = (
        "import sys, mos_app.batch.enhance, mos_app.batch.mix_job; "
        "assert not {'pandas', 'scipy.signal'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_detection_and_training_remove_the_lag():
    late, on_time = (mos_app.detect("air", bone).labels for bone in ("late", "bone"))
    assert late["start_s"][0] == pytest.approx(on_time["start_s"][0], abs=0.009)
    train = ["train", "--method", "splice", "--components", 2, "--out", "model"]
    assert mos(*train, "--air", "air", "--bone", "late").count("shifted into step") == 1


def test_an_accelerometers_axis_must_be_chosen(tmp_path):
    for number, item in enumerate(LAGS_MS, 1):
        slow = resample_poly(scene(number)[2], 3333, RATE)
        axes = np.outer(slow, [0.1, -1, 0.9]) + np.array([9.81, 0, 0])
        write(tmp_path / f"axes/{item}.wav", axes, 3333, "FLOAT")
    command = ["enhance", "--air", "air", "--bone", "axes", "--method", "fusion", "--out", "out"]
    assert "(bone_channel in Python); channel 2 varies most" in refused(*command)
    mos(*command, "--bone-channel", 1)
    clean, air, _ = scene(1)
    assert snr_db(clean, heard("out/fusion/a.wav")) > snr_db(clean, air) + 2


FAULTS = {
    "dead": lambda path: write(path, 0 * scene(1)[2]),
    "short": lambda path: write(path, scene(1)[2][:RATE]),
    "too slow": lambda path: write(path, scene(1)[2][::32], 500),
    "unreadable": lambda path: path.write_bytes(b"RIFF and no more"),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sensor_stops_only_the_enhancer_that_needs_it(fault):
    FAULTS[fault](Path("bone/a.wav"))
    both = ["--bone", "bone", *SUBTRACTION, "--method", "direct-filtering"]
    said = refused("enhance", "--air", "air", *both, "--out", "out")
    assert "1 file of 6 could not be made" in said
    assert "spectral-subtraction did without the bone channel for a." in said
    assert list(noted("out/spectral-subtraction")["a"]) == ["left_out"]
    mos("enhance", "--air", "air", *SUBTRACTION, "--out", "alone")
    for item, same in {"a": True, "b": False}.items():
        outputs = (heard(f"{out}/spectral-subtraction/{item}.wav") for out in ("out", "alone"))
        assert np.array_equal(*outputs) is same


@pytest.mark.slow
def test_swapped_or_absent_sensors_stop_no_enhancer_that_needs_none():
    said = mos("enhance", "--air", "bone", "--bone", "air", *SUBTRACTION, "--out", "swapped")
    assert "seem to be swapped" in said
    Path("bone/a.wav").write_bytes(b"")
    copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
    program = f"copy={shlex.quote(sys.executable)} -c {shlex.quote(copy)} {{air}} {{out}}"
    for bone in ("bone", "nowhere"):
        options = ["--bone", bone, "--command", program, *SUBTRACTION, "--out", f"{bone}-out"]
        assert "Made 6 files" in mos("enhance", "--air", "air", *options)
