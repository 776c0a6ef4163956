"""Sensors that are late, slow or drifting. All audio is synthetic unless it comes from `bench`."""

import warnings

import numpy as np
import pytest
import soundfile
from pystoi import stoi
from scipy.signal import resample, resample_poly

from mos_enhancers import (
    METHODS,
    ChannelWarning,
    EnhancerError,
    Recording,
    enhance,
    remove_lag,
    simulate_bone,
)
from mos_enhancers.sensor_drift import without_drift
from mos_enhancers.sensor_rate import BLOCK
from support.audio import RATE, scene, snr_db, speech, trained

CLEAN, AIR, BONE = scene(8)


def moved(bone, ms):
    """Delay or advance a signal, so that its length changes by as much."""
    samples = round(ms * RATE / 1000)
    return np.pad(bone, (samples, 0)) if samples > 0 else bone[-samples:]


@pytest.mark.parametrize("ms", [-700, -40, -5, 4, 8, 17, 100, 1500])
@pytest.mark.parametrize("gain", [1, -0.01])
def test_a_lag_is_removed_once(ms, gain):
    aligned, lag = remove_lag(AIR, gain * moved(BONE, ms), RATE)
    assert 1000 * lag == pytest.approx(ms, abs=1)
    assert aligned.shape == AIR.shape
    for length in (RATE, 2 * RATE, len(AIR)):
        part = aligned[:length]
        again, lag = remove_lag(AIR[:length], part, RATE)
        assert again is part
        assert lag == 0


@pytest.mark.parametrize("leakage_db", [-30, -12])
def test_the_lag_is_found_under_a_louder_talker_who_leaks_in(leakage_db):
    talker = np.resize(speech(1, "male"), len(CLEAN))
    talker *= 10**0.5 * CLEAN.std() / talker.std()
    bone = simulate_bone(CLEAN, RATE, noise=talker, leakage_db=leakage_db)
    assert remove_lag(CLEAN + talker, moved(bone, 9), RATE)[1] == pytest.approx(0.009, abs=0.001)


def test_no_lag_is_found_between_unrelated_signals():
    hiss = np.random.default_rng(0).normal(size=len(AIR))

    for air, bone in [(AIR, hiss), (AIR, BONE[::-1]), (AIR, 0 * BONE)]:
        assert remove_lag(air, bone, RATE)[1] == 0


def test_a_late_sensor_gives_the_result_of_one_on_time_and_says_so():
    with pytest.warns(ChannelWarning, match="was 1[678] ms late, and was shifted"):
        late = enhance("fusion", AIR, moved(BONE, 17), RATE)
    on_time = enhance("fusion", AIR, BONE, RATE)
    assert snr_db(CLEAN, late) == pytest.approx(snr_db(CLEAN, on_time), abs=0.2)


def test_a_lag_does_not_excuse_another_length():
    with pytest.raises(EnhancerError, match="same recording"):
        Recording(AIR, moved(BONE, 17)[:-RATE], RATE)


def sentences():
    return [np.concatenate(each) for each in zip(*map(scene, range(1, 5)), strict=True)]


def drifted(bone, ppm):
    return resample(bone, round(len(bone) * (1 + ppm / 1e6)))


@pytest.mark.parametrize(("ppm", "late_ms"), [(70, 0), (-300, 40), (1500, -200)])
def test_drift_between_two_clocks_is_corrected(ppm, late_ms):
    clean, air, bone = sentences()
    sensor = moved(drifted(bone, ppm), late_ms)
    with pytest.warns(ChannelWarning) as caught:
        recording = Recording(air, sensor, RATE)
    assert any(f"ppm {'fast' if ppm > 0 else 'slow'}" in str(each.message) for each in caught)
    assert 1e6 * recording.drift == pytest.approx(ppm, abs=15)
    assert 1000 * recording.lag == pytest.approx(late_ms, abs=1.5)
    corrected, steady = (enhance("fusion", air, each, RATE) for each in (recording.bone, bone))
    assert snr_db(clean, corrected) == pytest.approx(snr_db(clean, steady), abs=0.3)


def test_removing_a_drift_gives_the_samples_of_the_true_clock():
    def tone(times):
        return np.sin(2 * np.pi * 1900 / RATE * times)

    ticks = np.arange(BLOCK + 5000)
    steady = without_drift(tone(ticks / 1.0002), 0.0002, BLOCK + 4000)
    np.testing.assert_allclose(steady[50:], tone(ticks)[50 : len(steady)], atol=1e-4)


def test_a_jump_in_the_lag_is_refused():
    _, air, bone = sentences()
    jumped = np.concatenate([bone[: len(bone) // 2], np.zeros(640), bone[len(bone) // 2 :]])
    with pytest.raises(EnhancerError, match=r"lag changes by (39|40|41) ms"):
        Recording(air, jumped, RATE)


@pytest.mark.parametrize("bone_rate", [1000, 1600, 3333])
def test_an_accelerometer_with_gravity_movement_and_a_lag(bone_rate):
    slow = resample_poly(moved(BONE, 17), bone_rate, RATE)
    nodding = np.sin(2 * np.pi * 1.5 * np.arange(len(slow)) / bone_rate)
    with pytest.warns(ChannelWarning, match="1[5-9] ms late"):
        output = enhance("fusion", AIR, slow / 10 + nodding + 9.81, RATE, bone_rate=bone_rate)
    plain = enhance("fusion", AIR, resample_poly(BONE, bone_rate, RATE), RATE, bone_rate=bone_rate)
    assert snr_db(CLEAN, output) == pytest.approx(snr_db(CLEAN, plain), abs=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_the_slowest_sensor(method):
    model = trained(method) if METHODS[method].trained else None
    output = enhance(method, AIR, resample_poly(BONE, 1, 16), RATE, bone_rate=1000, model=model)
    assert output.shape == AIR.shape
    assert np.isfinite(output).all()


def test_a_slower_sensor_and_several_axes_are_refused():
    with pytest.raises(EnhancerError, match="800 Hz"):
        Recording(AIR, BONE[::20], RATE, bone_rate=800)
    with pytest.raises(EnhancerError, match="axis that hears"):
        Recording(AIR, np.stack([BONE] * 3, axis=1), RATE)


@pytest.mark.parametrize("bone", [0 * BONE, BONE[:RATE], BONE * np.nan, np.stack([BONE] * 3)])
def test_spectral_subtraction_does_without_a_faulty_sensor(bone):
    with pytest.warns(ChannelWarning, match="enhanced alone"):
        output = enhance("spectral-subtraction", AIR, bone, RATE)
    np.testing.assert_array_equal(output, enhance("spectral-subtraction", AIR, None, RATE))


@pytest.mark.slow
def test_real_sensors_are_left_alone_if_on_time_and_still_help_if_late_or_slow(bench):
    for path in sorted((bench / "air").iterdir())[::7]:
        clean, air, bone = (
            soundfile.read(bench / part / path.name)[0] for part in ("clean", "air", "bone")
        )
        assert remove_lag(air, bone, RATE)[0] is bone
        with warnings.catch_warnings(action="ignore"):
            on_time, late, drifting, slow = (
                stoi(clean, enhance("fusion", air, sensor, RATE, bone_rate=rate), RATE)
                for sensor, rate in [
                    (bone, RATE),
                    (moved(bone, 11), RATE),
                    (drifted(bone, 200), RATE),
                    (resample_poly(bone, 1, 16), 1000),
                ]
            )
        assert late == pytest.approx(on_time, abs=0.003)
        assert drifting == pytest.approx(on_time, abs=0.005)
        assert slow > stoi(clean, air, RATE)
