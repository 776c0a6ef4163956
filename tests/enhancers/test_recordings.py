"""What holds for every enhancer, on whatever a sensor gives."""

import tracemalloc
import warnings

import numpy as np
import pytest
import soundfile
from scipy.signal import coherence, correlate, resample_poly

from mos_enhancers import (
    METHODS,
    ChannelWarning,
    EnhancerError,
    Recording,
    detect,
    enhance,
    simulate_bone,
    train,
)
from mos_enhancers.bone_simulation import air_bone_coherence
from mos_enhancers.stft import Stft
from support.audio import RATE, noisy, scene, snr_db, speech, trained

CLEAN, AIR, BONE = scene(8)
every_method = pytest.mark.parametrize("method", METHODS)


def enhanced(method, air=AIR, bone=BONE, rate=RATE, **parameters):
    model = trained(method) if METHODS[method].trained else None
    output = enhance(method, air, bone, rate, model=model, **parameters)
    assert output.shape == air.shape
    assert np.isfinite(output).all()
    return output


@pytest.mark.parametrize("seed", range(10))
def test_the_transform_inverts_exactly_to_the_last_sample(seed):
    rng = np.random.default_rng(seed)
    stft = Stft(
        RATE, size := int(rng.integers(8, 900)), int(rng.integers(size // 5, size // 2) + 1)
    )
    signal = rng.standard_normal(rng.integers(1, 5000))
    np.testing.assert_allclose(
        stft.synthesise(stft.analyse(signal), len(signal)), signal, atol=1e-10
    )


@every_method
@pytest.mark.parametrize("rate", [8000, 16000, 22050, 48000])
def test_output_is_on_time_and_less_noisy_at_any_rate(method, rate):
    clean, air, bone = (resample_poly(each, rate, RATE) for each in (CLEAN, AIR, BONE))
    output = enhanced(method, air, bone, rate)
    assert np.argmax(correlate(output, clean)) == len(clean) - 1
    assert snr_db(clean, output) > snr_db(clean, air)


@every_method
def test_output_follows_the_airs_gain_and_ignores_the_bones_gain_and_polarity(method):
    assert snr_db(enhanced(method), 1000 * enhanced(method, AIR / 1000, -50 * BONE + 3)) > 40


@every_method
@pytest.mark.parametrize("lag", [-32, 32])
def test_a_small_lag_costs_little(method, lag):
    allowed_db = 1.2 if METHODS[method].causal else 0.7  # It starts from a far higher SNR.
    assert (
        snr_db(CLEAN, enhanced(method, bone=np.roll(BONE, lag)))
        > snr_db(CLEAN, enhanced(method)) - allowed_db
    )


@every_method
def test_hard_recordings_give_finite_output(method):
    unbroken = slice(12000, 30000)
    assert snr_db(CLEAN[unbroken], enhanced(method, AIR[unbroken], BONE[unbroken])) > 2
    assert (
        snr_db(np.pad(CLEAN, RATE), enhanced(method, np.pad(CLEAN, RATE), np.pad(BONE, RATE))) > 8
    )
    padded = enhanced(method, np.pad(AIR, 2 * RATE), np.pad(BONE, 2 * RATE))
    assert snr_db(np.pad(CLEAN, 2 * RATE), padded) > snr_db(CLEAN, enhanced(method)) - 1
    assert not enhanced(method, 0 * AIR).any()
    enhanced(method, AIR[12000:13700], BONE[12000:13690])
    enhanced(method, AIR, AIR)


@pytest.mark.parametrize("method", ["direct-filtering", "graphical-model", "algonquin"])
def test_published_forms_are_available_and_differ(method):
    assert 0 < snr_db(enhanced(method), enhanced(method, published=True)) < 25


@pytest.mark.parametrize(
    "dead",
    [0 * BONE, 0 * BONE + 0.2, 1e-4 * noisy(BONE, -90, seed=9), np.sin(np.arange(len(BONE)) / 17)],
)
def test_a_dead_bone_channel_is_named(dead):
    with pytest.raises(EnhancerError, match="bone channel is dead"):
        enhanced("fusion", bone=dead)


def test_subtraction_needs_no_bone():
    air = noisy(CLEAN, 5)
    assert snr_db(CLEAN, enhanced("spectral-subtraction", air, None)) > 8


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alhpa": 1}, "Did you mean alpha"),
        ({"beta": 2}, "less than or equal to 1"),
        ({"published": "no"}, "valid boolean"),
    ],
)
def test_a_wrong_parameter_is_explained(parameters, message):
    with pytest.raises(EnhancerError, match=message):
        enhanced("graphical-model", **parameters)


@pytest.mark.slow
def test_a_long_recording_takes_bounded_memory_and_has_no_seams():
    clean, air, bone = (np.tile(each.astype(np.float32), 70) for each in (CLEAN, AIR, BONE))
    tracemalloc.start()
    output = enhanced("fusion", air, bone)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    assert (
        np.ptp(
            [snr_db(*pair) for pair in zip(np.split(clean, 70), np.split(output, 70), strict=True)]
        )
        < 1.5
    )


@pytest.mark.parametrize("voice", ["female", "male"])
def test_the_simulated_bone_is_as_incoherent_as_a_real_one(voice):
    for number in (1, 2, 3):
        clean = speech(number, voice)
        assert (
            0.25 < air_bone_coherence(clean, simulate_bone(clean, RATE, sensor=number), RATE) < 0.45
        )


@pytest.mark.parametrize("rate", [16000, 44100])
def test_the_coherence_is_scipys(rate):
    hz, values = coherence(AIR, BONE, rate, nperseg=round(0.032 * rate))
    expected = values[(hz >= 100) & (hz <= 2000)].mean()
    assert air_bone_coherence(AIR, BONE, rate) == pytest.approx(expected, rel=1e-9)


def test_training_refuses_noisy_recordings():
    with pytest.raises(EnhancerError, match="made in quiet"):
        train("splice", [Recording(noisy(CLEAN, 5), BONE, RATE)], components=2)


@pytest.mark.parametrize("detector", ["bone-energy", "likelihood-ratio"])
def test_detectors_find_the_wearer_and_not_the_other_talker(detector):
    found = detect(detector, Recording(AIR, BONE, RATE))
    spoken = (found.times > 0.65) & (found.times < len(CLEAN) / RATE - 0.5)
    assert np.mean(found.probability[spoken] > 0.5) > 0.75
    assert np.mean(found.probability[found.times < 0.5] > 0.5) < 0.2


def test_clacks_are_found_and_kept_out_of_the_output():
    plain, clacking = (
        simulate_bone(CLEAN, RATE, noise=AIR - CLEAN, clacks_per_s=rate, seed=3)
        for rate in (0, 1.5)
    )
    starts = np.flatnonzero(np.diff(clacking != plain, prepend=False))[::2] / RATE
    assert detect("clacks", Recording(AIR, plain, RATE)).spans() == []
    spans = detect("clacks", Recording(AIR, clacking, RATE)).spans()
    assert np.mean([any(a <= start + 0.002 <= b for a, b in spans) for start in starts]) >= 0.8
    without = enhanced("graphical-model", bone=plain)
    kept, removed = (
        snr_db(without, enhanced("graphical-model", bone=clacking, remove_clacks=each))
        for each in (False, True)
    )
    assert removed > kept + 3


@pytest.mark.parametrize("method", ["fusion", "graphical-model", "spectral-subtraction"])
def test_a_loud_knock_on_the_sensor_is_turned_down_and_named(method):
    knocked = BONE.copy()
    knocked[9000:9800] += np.random.default_rng(0).normal(0, 300 * BONE.std(), 800)
    with pytest.warns(ChannelWarning, match="knock"):
        output = enhanced(method, bone=knocked)
    assert snr_db(CLEAN, output) > snr_db(CLEAN, enhanced(method)) - 1


def test_a_short_word_is_not_taken_for_a_knock():
    bone = scene(1)[2]
    peak = int(np.convolve(bone**2, np.ones(800), "same").argmax())
    word, sensor = (
        np.pad(each[peak - 1200 : peak + 1200] * np.hanning(2400), RATE // 2)
        for each in (scene(1)[0], bone)
    )
    talker = speech(1, "male")[: len(word)] * sensor.std()
    sensor += talker
    assert Recording(word + 10 * talker, sensor, RATE).bone is sensor


def under_a_talker(number, ratio_db):
    """Return (clean, air, bone) for two sentences with long pauses around them."""
    clean = np.concatenate([np.pad(speech(n), (RATE * 12 // 10, 0)) for n in (number, number + 1)])
    talker = np.resize(speech(number, "background-a"), len(clean))
    talker *= speech(number).std() / talker.std() * 10 ** (-ratio_db / 20)
    return clean, clean + talker, simulate_bone(clean, RATE, noise=talker)


@pytest.mark.parametrize("ratio_db", [0, -5])
def test_a_pause_in_loud_noise_is_no_dead_sensor(ratio_db):
    for number in (1, 2, 3):
        with warnings.catch_warnings(action="error"):
            Recording(*under_a_talker(number, ratio_db)[1:], RATE)


@pytest.mark.parametrize("repeats", [1, 12])
def test_the_air_is_passed_on_where_the_sensor_only_hisses(repeats):
    clean, air, bone = (np.tile(each, repeats) for each in under_a_talker(1, 0))
    alive, dead = slice(None, -2 * RATE), slice(-3 * RATE // 2, None)
    bone[-2 * RATE :] = np.random.default_rng(0).normal(0, bone.std() / 100, 2 * RATE)
    with pytest.warns(ChannelWarning, match=f"to {len(air) / RATE:.1f} s, .* seems dead"):
        output = enhanced("fusion", air, bone)
    assert snr_db(air[dead], output[dead]) > 40
    assert snr_db(clean[alive], output[alive]) > snr_db(clean[alive], air[alive]) + 3


def second_half(bone, replacement):
    return np.where(np.arange(len(bone)) < len(bone) // 2, bone, replacement)


FAULTS = {
    "seem to be swapped": lambda air, bone: (bone, air),
    "is dead from": lambda air, bone: (air, second_half(bone, 0)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_channels_that_are_no_pair_are_refused(message):
    for voice in ("female", "male"):
        with pytest.raises(EnhancerError, match=message):
            Recording(*FAULTS[message](*scene(3, voice)[1:]), RATE)


def test_real_pairs_pass_and_each_fault_in_them_is_noticed(bench):
    for path in sorted((bench / "air").iterdir())[::4]:
        air, bone = (soundfile.read(bench / part / path.name)[0] for part in ("air", "bone"))
        with warnings.catch_warnings(action="error"):
            Recording(air, bone, RATE)
        for message, spoil in FAULTS.items():
            with pytest.raises(EnhancerError, match=message):
                Recording(*spoil(air, bone), RATE)
        hiss = np.random.default_rng(0).normal(0, bone.std() / 100, len(bone))
        with pytest.warns(ChannelWarning, match="seems dead"):
            Recording(air, second_half(bone, hiss), RATE)
