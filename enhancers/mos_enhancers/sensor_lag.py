"""Measures how far a sensor runs behind the air microphone, and brings it into step.

The lag is the peak of the envelope of the two channels' cross-correlation, so polarity does not
matter. Both are first whitened in time and frequency, so that a loud stretch of noise or one strong
harmonic counts no more than the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter

from .sensor_drift import drift_matches, proven_drift, without_drift
from .stft import Stft, power
from .voice_activity import VOICED_BAND_HZ

SEARCHED_LAG_S = 5.0
SHORTEST_S = 0.5  # a shorter recording may be one vowel, which matches at every pitch period
PIECE_S = 30.0  # longer recordings are measured in pieces, since drift would blur one peak
IN_STEP_S = 0.002  # a sensor's own response moves the peak this far, depending on the words
PEAK_WIDTH_S = 0.025  # covers the side peaks at the pitch period
CENTRE_SHARE = 0.4  # what reaches this share of the peak counts towards its centre
CLEAR_PEAK = 2.0  # a peak is real if it is this many times higher than all beyond its width
CLEAR_LAG = 1.6  # a lag is proven if it matches this many times better than being in step
LENGTH_TOLERANCE_S = 0.05
# These shares of a band's mean power are not raised by whitening. The bone's is larger, so that the
# wearer's speech counts for more than what leaks in during the pauses.
AIR_FLOOR, BONE_FLOOR = 0.03, 0.3


@dataclass(frozen=True)
class Peak:
    """The lag at which one piece of the channels matches best."""

    lag_s: float
    is_clear: bool  # whether it matches far better than distant lags
    out_of_step: bool  # whether it matches clearly better than 0


@dataclass(frozen=True)
class Timing:
    """What was removed from a sensor: the seconds by which it began late, and their growth."""

    lag_s: float = 0.0
    drift: float = 0.0  # seconds of further lag in each second


def remove_lag(air: np.ndarray, bone: np.ndarray, rate: int) -> tuple[np.ndarray, float]:
    """Shift a sensor's signal into step with the air microphone's.

    Lags of up to 5 s, and at most half the recording, are found. So is a steady drift between two
    devices' clocks, of up to 1,000 ppm or 30 ms in all. Whatever is not proven is left.

    Parameters
    ----------
    air, bone : numpy.ndarray
        The two channels, of shape (samples,) and at the same rate. Their lengths may differ.
    rate : int
        The sample rate in Hz.

    Returns
    -------
    bone : numpy.ndarray
        The shifted signal, which has the length of `air` if the lag explains the difference. What
        the sensor did not record is silent. Without lag or drift, this is the given array itself.
    lag : float
        The seconds by which the sensor was late at the start. It is negative if it was early.

    Examples
    --------
    >>> air = np.random.default_rng(0).normal(size=16000)
    >>> remove_lag(air, -np.roll(air, 160), 16000)[1]
    0.01
    """
    bone, timing = in_step(air, bone, rate)
    return bone, timing.lag_s


def in_step(air: np.ndarray, bone: np.ndarray, rate: int) -> tuple[np.ndarray, Timing]:
    """Return a sensor's signal as `remove_lag` does, with both its lag and its drift."""
    found, drift = _peaks_and_drift(air, bone, rate)
    if drift:
        explained = abs(len(bone) - len(air)) <= abs(drift) * len(air) + LENGTH_TOLERANCE_S * rate
        steady = without_drift(
            bone, drift, len(air) if explained else round(len(bone) / (1 + drift))
        )
        if sharpened := peaks(air, steady, rate, PIECE_S):
            bone, found = steady, sharpened
        else:  # Even unrelated signals match best at some drift.
            drift = 0.0
    bone, lag_s = _without_lag(air, bone, rate, found)
    return bone, Timing(lag_s, drift)


def _peaks_and_drift(air: np.ndarray, bone: np.ndarray, rate: int) -> tuple[list[Peak], float]:
    """Return the pieces' clear peaks, and the drift that they prove together."""
    found, matches, seconds = [], [], min(len(air) / rate, PIECE_S)
    for slow_air, slow_bone, low_rate in _pieces(air, bone, rate, PIECE_S):
        found.append(_peak(slow_air, slow_bone, low_rate))
        lag = round(found[-1].lag_s * low_rate)
        shifted = slow_air[max(-lag, 0) :], slow_bone[max(lag, 0) :]
        matches.append(drift_matches(*shifted, low_rate, seconds))
    if not found:
        return [], 0.0
    # A strong drift may blur every peak.
    clear = [each for each, peak in zip(matches, found, strict=True) if peak.is_clear]
    drift = proven_drift(np.sum(clear or matches, axis=0), seconds)
    return [peak for peak in found if peak.is_clear], drift


def _without_lag(
    air: np.ndarray, bone: np.ndarray, rate: int, found: list[Peak]
) -> tuple[np.ndarray, float]:
    found = sorted(found, key=lambda peak: peak.lag_s)
    # With an even number, either middle piece being in step is enough to leave the pair alone.
    middle = found[(len(found) - 1) // 2 : len(found) // 2 + 1]
    if not middle or not all(peak.out_of_step for peak in middle):
        return bone, 0.0
    lag = round(rate * float(np.mean([peak.lag_s for peak in middle])))
    if abs(lag) <= IN_STEP_S * rate:
        return bone, 0.0
    explained = abs(len(bone) - len(air)) <= abs(lag) + LENGTH_TOLERANCE_S * rate
    shifted = np.full(
        len(air if explained else bone), bone.mean(), np.result_type(bone, np.float32)
    )
    target = shifted[max(-lag, 0) :]
    source = bone[max(lag, 0) :][: len(target)]
    target[: len(source)] = source
    return shifted, lag / rate


def lag_in_words(lag_s: float) -> str:
    """Return a phrase such as "18 ms late"."""
    return f"{abs(1000 * lag_s):,.0f} ms {'late' if lag_s > 0 else 'early'}"


def drift_in_words(drift: float) -> str:
    """Return a phrase such as "40 ppm fast". A fast clock makes the sensor fall behind."""
    return f"{abs(1e6 * drift):,.0f} ppm {'fast' if drift > 0 else 'slow'}"


def peaks(air: np.ndarray, bone: np.ndarray, rate: int, piece_s: float) -> list[Peak]:
    """Return the peak of each piece of at most `piece_s` that has a clear one, in order of time."""
    found = (_peak(*piece) for piece in _pieces(air, bone, rate, piece_s))
    return [peak for peak in found if peak.is_clear]


def _pieces(
    air: np.ndarray, bone: np.ndarray, rate: int, piece_s: float
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield each piece of both channels in which neither is silent, whitened, and its new rate."""
    shorter = min(len(air), len(bone))
    if shorter < SHORTEST_S * rate:
        return
    starts = np.linspace(0, shorter, int(np.ceil(shorter / (piece_s * rate))), endpoint=False)
    longest = round((piece_s + SEARCHED_LAG_S) * rate)
    step = max(1, int(rate / (2 * VOICED_BAND_HZ[1])))
    # Each piece is cut only when its turn comes, so that a long signal can stay out of memory.
    for start, stop in pairwise([*starts.astype(int), int(starts[-1]) + longest]):
        a, b = air[start:stop], bone[start:stop]
        if np.ptp(a) and np.ptp(b):
            yield (
                _whitened(a, step, rate, AIR_FLOOR),
                _whitened(b, step, rate, BONE_FLOOR),
                rate / step,
            )


def _peak(air: np.ndarray, bone: np.ndarray, low_rate: float) -> Peak:
    reach = min(round(SEARCHED_LAG_S * low_rate), max(len(air), len(bone)) // 2)
    size = fft.next_fast_len(max(len(air), len(bone)) + reach, real=True)
    cross = fft.rfft(bone, size) * fft.rfft(air, size).conj()
    cross[: round(VOICED_BAND_HZ[0] * size / low_rate)] = 0
    cross /= np.abs(cross) + 0.1 * np.abs(cross).mean() + 1e-20
    lags = np.arange(-reach, reach + 1)
    match = np.abs(fft.ifft(cross, size))[lags]
    best = int(match.argmax())
    near = np.abs(lags - lags[best]) <= PEAK_WIDTH_S * low_rate
    # A steady voice gives nearly equal peaks one pitch period apart, so take their centre.
    weights = np.maximum(match - CENTRE_SHARE * match[best], 0) * near
    # A sensor that hears a narrow band has a wide peak, and cannot show a small lag.
    bandwidth_hz = np.abs(cross).sum() ** 2 / power(cross).sum() * low_rate / size
    at_zero = match[np.abs(lags) <= max(IN_STEP_S, 1 / bandwidth_hz) * low_rate].max()
    return Peak(
        float(np.average(lags, weights=weights)) / low_rate,
        bool(match[best] > CLEAR_PEAK * match[~near].max()),
        bool(match[best] > CLEAR_LAG * at_zero),
    )


def _whitened(signal: np.ndarray, step: int, rate: int, floor: float) -> np.ndarray:
    """Keep the voiced band at 1/`step` of the rate, and flatten its level in time and frequency."""
    centred = (signal - signal.mean(dtype=np.float64)) / signal.std(dtype=np.float64)
    slow = _decimated(centred.astype(np.float32), step)
    # Two channels that start or stop abruptly would match at those edges.
    fade = np.linspace(0, 1, round(0.02 * rate / step))
    slow[: len(fade)] *= fade
    slow[-len(fade) :] *= fade[::-1]
    stft = Stft.lasting(rate // step, overlap=2)
    spectrum = stft.analyse(slow)
    level = np.abs(uniform_filter(power(spectrum), (3, 9)))
    level += floor * level.mean(axis=0) + 1e-4 * level.mean() + 1e-20
    return stft.synthesise(spectrum / np.sqrt(level), len(slow)).astype(np.float32)


def _decimated(signal: np.ndarray, step: int) -> np.ndarray:
    """Do as `scipy.signal.resample_poly(signal, 1, step)`, which is slow to import."""
    reach = 10 * step
    lowpass = np.sinc(np.arange(-reach, reach + 1) / step) * np.kaiser(2 * reach + 1, 5.0)
    frames = sliding_window_view(np.pad(signal, reach), len(lowpass))[::step]
    return np.einsum("ij,j", frames, (lowpass / lowpass.sum()).astype(signal.dtype))
