"""Measures how fast a sensor's clock runs against the air microphone's, and undoes that.

A drift of 20 ppm turns the phase at 1 kHz by half a cycle in 25 s, which spoils every estimate of
the sensor's response long before the lag has changed measurably. So the drift is found from that
phase: with a drift d, the cross-spectrum at the frequency f rotates f d times a second.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import map_coordinates

from .sensor_rate import BLOCK
from .stft import Stft, power
from .voice_activity import VOICED_BAND_HZ

MOST_SLIP_S = 0.03  # the largest searched change of the lag within one piece
# These are the slips that are tried. Four of them fall within the narrowest possible peak.
SLIPS_S = np.linspace(-MOST_SLIP_S, MOST_SLIP_S, 481)
WINDOW_MS = 128.0  # several times the largest slip
# A drift is proven if it matches better than none by the share (CHANCE_S / seconds)², and at least
# by LEAST_GAIN. A sensor's response moves with the words, which gives up to two thirds of that.
CHANCE_S, LEAST_GAIN = 2.0, 0.015
MARGIN = 32  # the samples beyond a block that its interpolation depends on


def drift_matches(air: np.ndarray, bone: np.ndarray, rate: float, seconds: float) -> np.ndarray:
    """Return how well two whitened pieces match if their lag grows by SLIPS_S in `seconds`.

    The pieces must be in step on average.
    """
    stft, length = Stft.lasting(round(rate), WINDOW_MS, overlap=2), min(len(air), len(bone))
    band = stft.band(*VOICED_BAND_HZ)
    cross = stft.analyse(bone[:length])[:, band].conj() * stft.analyse(air[:length])[:, band]
    size = fft.next_fast_len(8 * len(cross))
    by_rotation = power(fft.fft(cross.T, size))
    rotations = np.outer(stft.frequencies[band] * stft.hop / rate * size, SLIPS_S / seconds)
    return np.take_along_axis(by_rotation, rotations.round().astype(int) % size, axis=1).sum(axis=0)


def proven_drift(matches: np.ndarray, seconds: float) -> float:
    """Return the seconds by which the lag grows in each second, or 0 if no drift is proven."""
    best, none = int(matches.argmax()), len(matches) // 2
    gain = max((CHANCE_S / seconds) ** 2, LEAST_GAIN)
    if best in (0, len(matches) - 1) or matches[best] <= (1 + gain) * matches[none]:
        return 0.0
    before, peak, after = matches[best - 1 : best + 2]
    vertex = best + (before - after) / (2 * (before - 2 * peak + after))  # of a parabola
    return float(MOST_SLIP_S * (vertex - none) / none / seconds)


def without_drift(bone: np.ndarray, drift: float, length: int) -> np.ndarray:
    """Return `length` samples of a sensor's signal, as the air's clock would have taken them."""
    result = np.full(length, bone.mean(), np.result_type(bone, np.float32))
    recorded = min(length, int((len(bone) - 1) / (1 + drift)) + 1)
    for start in range(0, recorded, BLOCK):
        positions = np.arange(start, min(start + BLOCK, recorded)) * (1 + drift)
        first = max(0, int(positions[0]) - MARGIN)
        block = bone[first : int(positions[-1]) + MARGIN]
        result[start : start + len(positions)] = map_coordinates(
            block, [positions - first], order=5, mode="mirror"
        )
    return result
