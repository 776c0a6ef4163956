"""Simulations of a bone sensor and an in-ear microphone that are as hard to use as real ones.

A plain low-pass filter would be perfectly coherent with the air channel, and flatter every
enhancer. So the simulated bone response follows the articulation, as section 2 of the Algonquin
paper describes: formants come through weakly, fricatives hardly at all, and gain and phase move
with the shape of the spectrum.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from .errors import EnhancerError
from .stft import Stft, mean_coherence, power
from .voice_activity import VOICED_BAND_HZ

REAL_COHERENCE = 0.35  # real sensors give 0.25 to 0.45
TOP_HZ = 4000.0  # the highest frequency that the bone conducts
LEAKAGE_DB = -20.0  # the usual gain with which the room leaks into a bone sensor
LEAKAGE_HZ, EAR_LEAKAGE_HZ = 1500, 800  # the corner frequencies of that leak
SHAPE_TERMS = 6  # cepstral terms that describe the articulation
FORMANT_LOSS = 0.8  # the share of the spectral envelope, in dB, that the bone does not hear
GAIN_SWING = 1.4  # nepers of gain per unit of a cepstral term
BOOM_HZ, EAR_TOP_HZ = 400.0, 1900.0  # the corner frequencies of the in-ear response
EAR_RIPPLE, EAR_SWING = 0.25, 0.5  # the sizes of its fixed and moving parts, in nepers and radians


def air_bone_coherence(air: np.ndarray, bone: np.ndarray, rate: int) -> float:
    """Return the mean magnitude-squared coherence over 100-2000 Hz, in 32 ms windows."""
    return mean_coherence(_welch_frames(air, rate), _welch_frames(bone, rate))


def simulate_bone(
    speech: np.ndarray,
    rate: int,
    *,
    noise: np.ndarray | None = None,
    seed: int = 0,
    sensor: int = 0,
    floor_db: float = -35.0,
    leakage_db: float = LEAKAGE_DB,
    clacks_per_s: float = 0.0,
) -> np.ndarray:
    """Simulate what a bone-conduction sensor would pick up from clean speech.

    The signal's coherence with the speech is about 0.35, like that of real sensors.

    Parameters
    ----------
    speech : numpy.ndarray
        Clean speech of shape (samples,), at least 0.1 s long.
    rate : int
        The sample rate in Hz.
    noise : numpy.ndarray, optional
        The room's noise as the air microphone hears it, with the shape of `speech`. A low-passed
        copy leaks into the sensor.
    seed : int, default 0
        The random seed of the noise floor and the teeth clacks.
    sensor : int, default 0
        The random seed of the sensor's response. One number stands for one device.
    floor_db : float, default -35
        The level of the sensor's own noise, relative to the speech.
    leakage_db : float, default -20
        The gain with which `noise` leaks in.
    clacks_per_s : float, default 0
        The number of teeth clacks per second.

    Returns
    -------
    numpy.ndarray
        The sensor's signal, of shape (samples,). The speech in it has the power of `speech`.

    Raises
    ------
    EnhancerError
        If the speech is silent or too short.

    Examples
    --------
    A buzz that is switched on and off stands in for speech here.

    >>> time = np.arange(32000) / 16000
    >>> speech = (120 * time % 1 - 0.5) * (time % 1 > 0.5)
    >>> simulate_bone(speech, 16000, clacks_per_s=1).shape
    (32000,)
    """
    bone = _conducted(_at_unit_power(speech, rate), rate, np.random.default_rng(sensor))
    bone = _with_floor_and_clacks(bone, rate, floor_db, clacks_per_s, seed) * np.std(speech)
    if noise is not None:
        bone += leaked(noise, rate, leakage_db)
    return bone


def simulate_in_ear(
    speech: np.ndarray,
    rate: int,
    *,
    noise: np.ndarray | None = None,
    seed: int = 0,
    sensor: int = 0,
    floor_db: float = -45.0,
    leakage_db: float = -15.0,
    clacks_per_s: float = 0.0,
) -> np.ndarray:
    """Simulate what a microphone in a closed ear would pick up from clean speech.

    Such a microphone is nearly linear, stresses low frequencies, and hears nothing above about 2
    kHz. More of the room's noise reaches it than reaches a bone sensor.

    Parameters
    ----------
    speech, rate, noise, seed, sensor, clacks_per_s
        As for `simulate_bone`.
    floor_db : float, default -45
        The level of the microphone's own noise, relative to the speech.
    leakage_db : float, default -15
        The gain with which `noise` leaks in.

    Returns
    -------
    numpy.ndarray
        The microphone's signal, of shape (samples,). The speech in it has the power of `speech`.

    Raises
    ------
    EnhancerError
        If the speech is silent or too short.
    """
    stft, rng = Stft.lasting(rate), np.random.default_rng(sensor)
    hz, spectrum = stft.frequencies, stft.analyse(_at_unit_power(speech, rate))
    knots = np.linspace(0, TOP_HZ, 12)
    ripple, swing = (
        np.interp(hz, knots, [1, 1j] @ rng.standard_normal((2, len(knots)))) for _ in range(2)
    )
    energy = gaussian_filter1d(power(spectrum), 1.5, axis=0) + 1e-6
    openness = energy[:, stft.band(500, 2000)].sum(axis=1) / energy[:, stft.band(0, 2000)].sum(
        axis=1
    )
    boom = hz / (hz + 80) / np.hypot(1, hz / BOOM_HZ)
    response = boom / np.hypot(1, (hz / EAR_TOP_HZ) ** 10) * np.exp(EAR_RIPPLE * ripple)
    # The response changes a little as the jaw opens.
    moving = np.exp(EAR_SWING * np.outer(openness - 0.5, swing))
    ear = stft.synthesise(spectrum * response * moving, len(speech))
    ear = _with_floor_and_clacks(ear / np.std(ear), rate, floor_db, clacks_per_s, seed) * np.std(
        speech
    )
    if noise is not None:
        ear += leaked(noise, rate, leakage_db, EAR_LEAKAGE_HZ)
    return ear


def leaked(noise: np.ndarray, rate: int, gain_db: float, top_hz: int = LEAKAGE_HZ) -> np.ndarray:
    """Return what a sensor hears of the room's noise."""
    return _butterworth(2, top_hz, rate)(noise) * 10 ** (gain_db / 20)


@cache
def _butterworth(
    order: int, corners_hz: int | tuple[int, int], rate: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a low-pass or band-pass filter, which takes longer to design than to apply."""
    from scipy.signal import butter, sosfilt  # slow to import, and only workers need it

    kind = "bandpass" if isinstance(corners_hz, tuple) else "lowpass"
    return partial(sosfilt, butter(order, corners_hz, kind, fs=rate, output="sos"))


def _welch_frames(signal: np.ndarray, rate: int) -> np.ndarray:
    """Return the voiced band of the frames that `scipy.signal.coherence` would average.

    That function transforms them one by one, which takes ten times as long.
    """
    size = round(0.032 * rate)
    frames = sliding_window_view(signal, size)[:: size - size // 2]
    hz, (low, high) = fft.rfftfreq(size, 1 / rate), VOICED_BAND_HZ
    windowed = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(size + 1)[:-1]
    return fft.rfft(windowed)[:, (hz >= low) & (hz <= high)]


def _at_unit_power(speech: np.ndarray, rate: int) -> np.ndarray:
    if len(speech) < 0.1 * rate or not np.any(speech):
        raise EnhancerError("the speech is silent or shorter than 0.1 s; give a longer utterance")
    return speech / float(np.std(speech))


def _with_floor_and_clacks(
    signal: np.ndarray, rate: int, floor_db: float, clacks_per_s: float, seed: int
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    floor = _butterworth(1, 3000, rate)(rng.standard_normal(len(signal)))
    signal = signal + floor / np.std(floor) * 10 ** (floor_db / 20)
    return signal + _clacks(len(signal), rate, clacks_per_s, rng)


def _conducted(speech: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Return the bone-conducted version of unit-power speech, also at unit power."""
    stft = Stft.lasting(rate)
    spectrum = stft.analyse(speech)
    band = stft.band(0, TOP_HZ)
    hz, heard = stft.frequencies[band], spectrum[:, band]

    energy = gaussian_filter1d(power(spectrum), 1.5, axis=0) + 1e-6
    voicing = energy[:, stft.band(0, 1000)].sum(axis=1) / energy.sum(axis=1)
    cepstrum = fft.dct(0.5 * np.log(energy[:, band] + 1e-3), norm="forward")
    shape = cepstrum[:, 1 : SHAPE_TERMS + 1]
    terms = np.cos(np.pi * np.outer(np.arange(1, SHAPE_TERMS + 1), hz / TOP_HZ))

    knots = np.linspace(0, TOP_HZ, 12)
    gain_curves, phase_curves = (
        np.array([np.interp(hz, knots, rng.standard_normal(len(knots))) for _ in terms])
        for _ in range(2)
    )
    response = hz / (hz + 100) / np.hypot(1, (hz / 900) ** 1.5) * (1 - (hz / TOP_HZ) ** 8)
    swing = shape @ (GAIN_SWING * gain_curves - FORMANT_LOSS * 2 * terms)
    shaped = heard * response * np.exp(swing) * np.sqrt(voicing)[:, None]

    # Voices differ in how much their spectrum moves, so bisect for the depth of phase modulation
    # that gives a real sensor's coherence.
    low, high = 0.0, 12.0
    phase, in_air = shape @ phase_curves, _welch_frames(speech, rate)
    spectrum = np.zeros_like(spectrum)
    for _ in range(7):
        depth = (low + high) / 2
        spectrum[:, band] = shaped * np.exp(1j * depth * phase)
        bone = stft.synthesise(spectrum, len(speech))
        if mean_coherence(in_air, _welch_frames(bone, rate)) > REAL_COHERENCE:
            low = depth
        else:
            high = depth
    return bone / np.std(bone)


def _clacks(length: int, rate: int, per_second: float, rng: np.random.Generator) -> np.ndarray:
    """Return teeth clacks, which are loud, a few milliseconds long, and brighter than speech."""
    time = np.arange(round(0.02 * rate)) / rate
    bright = _butterworth(2, (1000, 3600), rate)
    clacks = np.zeros(length)
    for start in rng.integers(length - len(time), size=round(per_second * length / rate)):
        ring = bright(rng.standard_normal(len(time))) * np.exp(-time / 0.004)
        clacks[start : start + len(time)] += ring / np.abs(ring).max() * rng.uniform(8, 16)
    return clacks
