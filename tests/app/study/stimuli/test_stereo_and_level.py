"""Two channels from the files to the listener and the scores, and the three kinds of level."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from pystoi import stoi

from mos_analysis.objective.level import active_level_dbov
from mos_app import Study
from mos_app.io.audio.bare_wav import bare_wav, clip_digest, disguised
from mos_app.io.audio.io import Audio
from mos_app.reporting.methods_text import methods_paragraph
from support.audio import RATE, noisy, speech, write
from support.commands import mos, refused
from support.needs import ROOT
from support.studies import edit, make_study

ALL_CHECKS = dict.fromkeys(("volume", "headphones", "gold", "traps"), True)
IMAGE = np.stack([speech(1, "female", 2), 0.4 * speech(1, "male", 2)], axis=1)
CODECS = {
    "swapped": IMAGE[:, ::-1],
    "collapsed": IMAGE.mean(axis=1),
    "late": np.pad(IMAGE, ((200, 0), (0, 0))),
    "inverted": np.stack([IMAGE[:, 0], -IMAGE[:, 0]], axis=1),
}


def study_of(root, versions, clean=IMAGE, subtype="FLOAT", **settings):
    folder = make_study(root, items=1, systems=dict.fromkeys(versions, 0), **settings)
    for name, samples in {**versions, "clean": clean}.items():
        write(root / name / "hiddenitem0.wav", samples, subtype=subtype)
    return folder


def sent(running):
    """By system or role, the samples that a listener's browser got."""
    listener = running.listener()
    listener.take()
    sounds = {each.data for each in listener.responses if each.mimetype == "audio/wav"}
    return {
        each.system if each.role == "system" else f"({each.role})": soundfile.read(
            io.BytesIO(data)
        )[0]
        for each in running.stored.latest().record.catalogue.playable
        if (data := each.read(running.folder)) in sounds
    }


def paragraph(running):
    return methods_paragraph(running.study.results(objective=False))


def test_each_channel_reaches_the_listener_through_levelling_alignment_and_checks(tmp_path, run):
    running = run(study_of(tmp_path, CODECS, method="mushra", checks=ALL_CHECKS))
    clips = sent(running)
    assert {each.shape[1] for each in clips.values()} == {2}
    assert len({clips[name].shape for name in (*CODECS, "(trap)", "(bad)", "(reference)")}) == 1
    reference = clips["reference"]
    assert reference.std(axis=0)[0] / reference.std(axis=0)[1] == pytest.approx(
        IMAGE[:, 0].std() / IMAGE[:, 1].std(), rel=1e-3
    )
    np.testing.assert_allclose(clips["swapped"], reference[:, ::-1], atol=1e-4)
    np.testing.assert_allclose(clips["late"], reference, atol=2e-3)
    assert np.array_equal(*clips["collapsed"].T)
    assert active_level_dbov(clips["collapsed"][:, 0], RATE) == pytest.approx(-26, abs=0.1)
    np.testing.assert_allclose(clips["inverted"][:, 0], -clips["inverted"][:, 1], atol=1e-4)
    for own, other in ((0, 1), (1, 0)):
        anchor = clips["anchor-3.5kHz"][:, own]
        assert np.corrcoef(anchor, reference[:, own])[0, 1] > 0.8
        assert abs(np.corrcoef(anchor, reference[:, other])[0, 1]) < 0.2
    assert "Stimuli were stereo, at 16 kHz and an active speech level" in paragraph(running)


def test_more_than_two_channels_need_mixing_down(tmp_path, run):
    folder = study_of(tmp_path, {"six": np.tile(IMAGE, 3), "two": IMAGE})
    assert "has 6 channels" in refused("serve", folder)
    mos("init", tmp_path / "new", tmp_path / "six", tmp_path / "two", "--mix-down")
    running = run(tmp_path / "new")
    np.testing.assert_allclose(*sent(running).values(), atol=1e-4)
    assert running.stored.design.channels == 1 and "mixed to mono" in paragraph(running)


def test_an_amendment_keeps_the_channels_and_lost_stereo_comes_back(tmp_path, run):
    running = run(study_of(tmp_path, {"a": IMAGE, "b": IMAGE[:, ::-1]}, method="multi"))
    running.listener().take()
    write(tmp_path / "c/hiddenitem0.wav", np.pad(IMAGE[:, 0], (300, RATE)))
    edit(running.folder, systems=["../a", "../b", "../c"])
    mos("amend", running.folder, "--why", "One more")
    clips = sent(running)
    assert len({each.shape for each in clips.values()}) == 1
    assert np.corrcoef(clips["c"][:, 1], clips["a"][:, 0])[0, 1] > 0.999
    for stimulus in running.stored.latest().record.catalogue.playable:
        stimulus.path(running.folder).unlink()
    assert all(
        np.array_equal(clips[name], each) for name, each in sent(run(running.folder)).items()
    )


def test_a_mono_study_does_not_flatten_a_later_stereo_file(run):
    running = run(items=1)
    running.listener().take()
    write(running.folder / "../secretalpha/hiddenitem0.wav", IMAGE)
    assert "has 2 channels, and the study plays 1" in refused("amend", running.folder)


def test_loudness_is_that_of_bs_1770(tmp_path, run):
    """The standard's own check: a 997 Hz sine at full scale in one channel is -3.01 LUFS."""
    tone = np.sin(2 * np.pi * 997 * np.arange(3 * RATE) / RATE)
    versions = {"left": np.stack([0.003 * tone, 0 * tone], axis=1), "both": 0.7 * tone[: RATE // 4]}
    running = run(study_of(tmp_path, versions, level="loudness", reference=None))
    peaks_db = {name: 20 * np.log10(each.max()) for name, each in sent(running).items()}
    assert peaks_db["left"] == pytest.approx(-23 + 3.01, abs=0.15)
    assert -23.2 < peaks_db["both"] < -20.8  # shorter than the meter's block
    assert "a loudness of −23.0 LUFS (following ITU-R BS.1770)" in paragraph(running)


def test_levels_can_be_left_as_they_are_to_the_last_of_24_bits(tmp_path, run):
    versions = {"soft": IMAGE / 100 + 1e-4, "loud": IMAGE}
    settings = {"level": "as-is", "bits": 24, "checks": ALL_CHECKS, "subtype": "PCM_24"}
    running = run(study_of(tmp_path, versions, **settings))
    clips = sent(running)
    for name in versions:
        assert np.array_equal(clips[name], soundfile.read(tmp_path / name / "hiddenitem0.wav")[0])
    assert all(0.02 < clips[role].std() < 0.07 for role in ("(volume)", "(headphones)", "(bad)"))
    assert "stereo in 24 bits, at 16 kHz and their own levels." in paragraph(running)


@pytest.mark.slow
def test_levels_that_would_clip_all_go_down_alike(tmp_path, run):
    running = run(study_of(tmp_path, {"soft": IMAGE, "over": 4 * IMAGE}, level="as-is"))
    clips = sent(running)
    assert 0.85 < np.abs(clips["over"]).max() < 0.9
    np.testing.assert_allclose(clips["over"], 4 * clips["soft"], atol=1e-4)
    assert "their own levels, all with a gain of −" in paragraph(running)
    mos("samples", running.folder, "--out", tmp_path / "page")
    over, soft = (soundfile.read(tmp_path / f"page/audio/1-{n}.wav")[0] for n in (2, 3))
    assert over.std() / soft.std() == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize(
    "settings", [{"level": "loudness", "level_dbov": -30}, {"level_lufs": -16}]
)
def test_a_target_of_the_other_kind_is_not_ignored(tmp_path, settings):
    assert "is for level =" in refused("serve", make_study(tmp_path, items=1, **settings))


@pytest.mark.parametrize("bits", [16, 24])
def test_a_disguise_changes_the_lowest_bit_alone(bits):
    content = bare_wav(Audio(np.stack([IMAGE[:, 0]] * 2, axis=1), RATE), bits)
    one, other = (disguised(content, seed) for seed in ("a/0", "a/1"))
    assert len({content, one, other}) == 3 and one == disguised(content, "a/0")
    assert clip_digest(one) == clip_digest(content)
    before, after = (soundfile.read(io.BytesIO(each))[0] for each in (content, one))
    assert np.abs(after - before).max() == 2.0 ** (1 - bits) and np.array_equal(*after.T)


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_scores_are_per_channel_and_say_so(tmp_path, run):
    uneven = np.stack([noisy(IMAGE[:, 0], 0), noisy(IMAGE[:, 1], 20)], axis=1)
    versions = {"uneven": uneven, "swapped": CODECS["swapped"], "mono": CODECS["collapsed"]}
    folder = study_of(tmp_path, versions)
    command = ["score", *(tmp_path / name for name in versions), "--reference", tmp_path / "clean"]
    assert "(3 files) was scored per channel and averaged" in mos(
        *command, "--out", tmp_path / "a.csv"
    )
    scores = pd.read_csv(tmp_path / "a.csv", index_col="system")["stoi"]
    assert scores["uneven"] == pytest.approx(
        np.mean([stoi(IMAGE[:, n], uneven[:, n], RATE) for n in (0, 1)]), abs=1e-4
    )
    assert scores["swapped"] < 0.5 < scores["mono"] < 0.95
    assert "mean of its channels" in mos(*command, "--mix-down", "--out", tmp_path / "b.csv")
    assert pd.read_csv(tmp_path / "b.csv", index_col="system")["stoi"]["swapped"] > 0.999
    run(folder).listener().take()
    assert "per channel and averaged" in methods_paragraph(Study.open(folder).results())
    mos("samples", folder, "--out", tmp_path / "page")
    assert soundfile.info(tmp_path / "page/audio/1-1.wav").channels == 2
    assert "scored per channel" in (tmp_path / "page/index.html").read_text()
    experimenter = run(folder).experimenter()
    assert (
        soundfile.info(io.BytesIO(experimenter.get("/experimenter/reference-0.wav").data)).channels
        == 2
    )
    assert experimenter.get("/experimenter/spectrogram-1.png").status_code == 200


def test_a_released_study_may_say_that_it_mixes_down(tmp_path, run):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "stored") / "acr"
    edit(folder, mix_down=True)
    design = run(folder).stored.design
    assert (design.channels, design.mixed_down) == (1, True)
