import io
import shutil
import tomllib

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from mos_analysis.objective.level import active_level_dbov
from mos_app.design.session_layout import plan_layout
from mos_app.design.settings import Experiment
from mos_app.errors import UserError
from mos_app.io.audio.filters import low_passed
from mos_app.methods import method_named
from mos_app.study.stimuli.check_sounds import huggins_pitch
from support.audio import speech, write
from support.commands import mos, refused
from support.studies import SYSTEMS, edit, make_study


def prepared(running):
    return [
        each.path(running.folder).read_bytes() for each in running.stored.record.catalogue.playable
    ]


@pytest.mark.parametrize("options", [[], ["--crowd"], ["--method", "mushra"]])
def test_init_writes_a_short_file_that_runs_unedited(tmp_path, run, options):
    make_study(tmp_path, items=2)
    folders = [tmp_path / name for name in SYSTEMS]
    assert "A session takes about" in mos(
        "init", tmp_path / "new", *folders, "--reference", tmp_path / "clean", *options
    )
    settings = tomllib.loads((tmp_path / "new" / "study.toml").read_text())
    assert len(settings) - ("checks" in settings) + len(settings.get("checks", ())) <= 12
    running = run(tmp_path / "new")
    running.listener().take()
    assert set(running.ratings["system"]) >= set(SYSTEMS)
    assert "exists" in refused("init", tmp_path / "new", *folders)


def test_an_item_that_a_system_lacks_is_named(tmp_path):
    make_study(tmp_path)
    (tmp_path / "secretbeta" / "hiddenitem1.wav").unlink()
    message = refused("init", tmp_path / "new", tmp_path / "secretalpha", tmp_path / "secretbeta")
    assert "secretbeta lacks hiddenitem1" in message
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ordr": "shuffled"}, "Did you mean 'order'"),
        ({"checks": {"trap": True}}, "Did you mean 'traps'"),
        ({"checks": {"title": "x"}}, "above the first"),
        ({"words": {"confrim": "OK"}}, "Did you mean 'confirm'"),
        ({"words": {"progress": "{n}"}}, "cannot fill in {n}"),
        ({"order": "random"}, "'by-item' or 'shuffled'"),
        ({"questions": {"quality": {"labels": ["a"]}}}, "needs 5 labels"),
        ({"method": "dcr", "reference": None}, "needs a reference"),
        ({"screening": {"rules": ["gould"]}}, "no screening rule 'gould'"),
        ({"trials_per_listener": 0}, "above 0"),
    ],
)
def test_a_mistake_in_the_settings_is_explained(tmp_path, settings, message):
    output = refused("serve", make_study(tmp_path, items=1, **settings))
    assert "study.toml" in output
    assert message in output


def test_stimuli_share_one_rate_level_and_bare_format(tmp_path, run):
    folder = make_study(tmp_path, items=1, seconds=2)
    loud = resample_poly(speech(seconds=1.9), 3, 1) * 8
    write(
        tmp_path / "secretalpha" / "hiddenitem0.wav", np.stack([loud, loud], axis=1), 48000, "FLOAT"
    )
    with soundfile.SoundFile(tmp_path / "secretbeta" / "hiddenitem0.wav", "w", 16000, 1) as file:
        file.title = "secretbeta"
        file.write(speech(seconds=2) / 50)
    edit(folder, mix_down=True)
    contents = prepared(run(folder))
    assert {len(content) for content in contents} == {44 + 2 * 96000}
    for content in contents:
        samples, rate = soundfile.read(io.BytesIO(content))
        assert (rate, samples.ndim) == (48000, 1)
        assert active_level_dbov(samples, rate) == pytest.approx(-26, abs=0.3)


def test_a_peaky_file_lowers_the_whole_study_instead_of_clipping(tmp_path, run, capsys):
    folder = make_study(tmp_path, items=2, seconds=2)
    peaky = speech(seconds=2) / 10
    peaky[9000] = 0.3
    write(tmp_path / "secretalpha" / "hiddenitem0.wav", peaky)
    running = run(folder)
    level = running.stored.design.level_dbov
    assert level < -27
    assert "hiddenitem0.wav would clip" in capsys.readouterr().err
    for samples, rate in (soundfile.read(io.BytesIO(content)) for content in prepared(running)):
        assert np.abs(samples).max() < 0.9
        assert active_level_dbov(samples, rate) == pytest.approx(level, abs=0.1)


def test_a_silent_file_is_refused_by_name(tmp_path):
    folder = make_study(tmp_path)
    write(tmp_path / "secretbeta" / "hiddenitem2.wav", np.zeros(9000))
    assert "hiddenitem2.wav is silent" in refused("serve", folder)


CHANGES = {
    "hiddenitem1.wav has changed": lambda root: write(
        root / "secretbeta" / "hiddenitem1.wav", speech(seconds=0.6)
    ),
    "gone: hiddenitem1": lambda root: [
        (root / name / "hiddenitem1.wav").unlink() for name in SYSTEMS
    ],
    "new items: more": lambda root: [
        write(root / name / "more.wav", speech()) for name in (*SYSTEMS, "clean")
    ],
    'labels was "quality"': lambda root: edit(root / "study", labels="impairment"),
    "gone: secretbeta, secretgamma": lambda root: edit(root / "study", systems=["../secretalpha"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("message", CHANGES)
def test_a_change_is_taken_up_before_the_first_rating_and_refused_after(run, message):
    fresh, rated = run(), run()
    fresh.listener()
    rated.listener().take(1)
    for running in (fresh, rated):
        CHANGES[message](running.folder.parent)
    assert run(fresh.folder).stored.record.edition == 2
    assert fresh.listener().take(1)  # the first server follows
    with pytest.raises(UserError, match=r"frozen(.|\n)*mos amend") as error:
        run(rated.folder)
    assert message in str(error.value)
    assert len(rated.ratings) == 1


def test_stimuli_are_prepared_once_and_harmless_edits_pass(run):
    running = run()
    running.listener().take(1)
    times = {path: path.stat().st_mtime_ns for path in (running.folder / "prepared").iterdir()}
    edit(running.folder, title="Another title", max_listeners=9)
    assert "Another title" in run(running.folder).visitor().open().text
    assert times == {
        path: path.stat().st_mtime_ns for path in (running.folder / "prepared").iterdir()
    }


def test_files_that_the_study_does_not_use_never_stop_it(run):
    running = run(checks={"gold": True}, seconds=1.2)
    running.listener().take(1)
    root = running.folder.parent
    for stray in ("clean/unused.wav", "clean/hiddenitem0.flac", "secretbeta/notes.wav"):
        write(root / stray, speech(5))
    assert run(running.folder).stored.record.edition == 1
    write(root / "clean/hiddenitem0.wav", speech(5))
    with pytest.raises(UserError, match=r"hiddenitem0\.wav has changed"):
        run(running.folder)


def test_lost_audio_is_restored_whatever_the_order_of_the_systems(run):
    running = run(checks={"gold": True, "traps": True}, reference=None, seconds=2)
    running.listener().take(1)
    before = prepared(running)
    edit(running.folder, systems=[f"../{name}" for name in reversed(SYSTEMS)])
    shutil.rmtree(running.folder / "prepared")
    assert prepared(run(running.folder)) == before


def test_a_damaged_stimulus_is_never_played_and_is_made_again(run):
    running = run()
    listener = running.listener()
    listener.take(1)
    before = prepared(running)
    for path in (running.folder / "prepared").iterdir():
        path.write_bytes(path.read_bytes()[:-2])
    assert listener.get("/" + listener.step()["clips"][0]["url"]).status_code == 503
    assert prepared(run(running.folder)) == before
    shutil.rmtree(running.folder / "prepared")
    shutil.rmtree(running.folder.parent / "secretbeta")
    assert "backup" in refused("serve", running.folder)


def test_the_low_anchor_meets_its_mask_and_a_pointless_anchor_is_left_out():
    response = 20 * np.log10(
        np.abs(np.fft.rfft(low_passed(np.eye(1, 48000, 24000)[0], 48000, 3500))) + 1e-12
    )
    assert np.abs(response[:3501]).max() < 0.1
    assert response[4000:].max() < -50
    assert [len(method_named("mushra").controls(rate)) for rate in (8000, 16000, 22050)] == [
        1,
        2,
        3,
    ]


def test_the_headphone_tone_exists_only_between_the_ears():
    left, right = huggins_pitch(16000, 2, np.random.default_rng(0)).T
    first, second, third = (slice(start, start + 16000) for start in (0, 22400, 44800))
    assert np.array_equal(left[first], right[first]) and np.array_equal(left[third], right[third])
    assert 560 < np.abs(np.fft.rfft(left[second] - right[second])).argmax() < 640
    assert left[second].std() == pytest.approx(right[second].std(), rel=0.01)


def test_a_large_study_gets_a_sensible_session_and_a_long_one_gets_breaks():
    systems = list("abcdefg")
    layout = plan_layout(Experiment(), systems, 800, clip_s=5)
    assert 17 < layout.minutes <= 20
    assert (layout.trials % 7, layout.breaks) == (0, 1)
    paper = plan_layout(Experiment(), systems[:4], 16, clip_s=5)
    assert (paper.trials, paper.breaks) == (64, 0)
