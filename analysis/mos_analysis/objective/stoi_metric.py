"""STOI (Taal et al., 2011) and extended STOI (Jensen and Taal, 2016), as `pystoi` gives them.

Both come from one set of band envelopes, made a block at a time. `pystoi` itself holds every
segment at once, which takes gigabytes for a long file, and importing it costs each worker a second.
"""

import math
from fractions import Fraction
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .signals import REFERENCE, Signals, Unscorable, resampled_in_blocks

RATE = 10000
FRAME, HOP, FFT_SIZE = 256, 128, 512
BANDS, LOWEST_BAND_HZ = 15, 150
SEGMENT = 30  # frames over which envelopes are compared
DYNAMIC_RANGE_DB = 40  # frames further below the reference's loudest count as silence
# the output's envelope is clipped at this multiple of the reference's
CLIPPING_RATIO = 1 + 10 ** (15 / 20)
BLOCK_FRAMES = 256  # small enough to stay in the processor's cache
REJECTION_DB = 60  # of the resampler's stop band, as in Octave, which pystoi follows
# The most input samples between instants that both rates share. More would make too large a matrix.
LONGEST_STEP = 441
WINDOW = np.hanning(FRAME + 2)[1:-1]
EPS = np.finfo(float).eps


def stoi(signals: Signals) -> float:
    """Return the short-time objective intelligibility."""
    return _stoi_and_estoi(signals)[0]


def estoi(signals: Signals) -> float:
    """Return the extended short-time objective intelligibility."""
    return _stoi_and_estoi(signals)[1]


def _stoi_and_estoi(signals: Signals) -> tuple[float, float]:
    if "stoi" not in signals.shared:
        reference = _at_10_khz(signals.reference, signals.rate)
        speech = _speech_frames(reference)
        if len(speech) <= SEGMENT:
            raise Unscorable(
                "the reference holds under 0.42 s of speech, too little for STOI", REFERENCE
            )
        clean = _envelopes(reference, speech)
        del reference
        degraded = _envelopes(_at_10_khz(signals.output, signals.rate), speech)
        signals.shared["stoi"] = _correlations(clean, degraded)
    return signals.shared["stoi"]


def _at_10_khz(signal: np.ndarray, rate: int) -> np.ndarray:
    return resampled_in_blocks(signal, rate, RATE, partial(_resampled, rate=rate))


def _resampled(signal: np.ndarray, rate: int) -> np.ndarray:
    """Resample by a matrix product, which is six times faster than SciPy's polyphase filter."""
    up, down = _ratio(rate)
    if down > LONGEST_STEP:
        from scipy.signal import resample_poly

        return resample_poly(signal, up, down, window=_lowpass(max(up, down)))
    matrix, step, margin = _resampler(rate)
    padded = np.pad(signal, (margin, margin + -len(signal) % step))
    stretches = np.ascontiguousarray(sliding_window_view(padded, len(matrix))[::step])
    return (stretches @ matrix).ravel()[: math.ceil(len(signal) * RATE / rate)]


def _ratio(rate: int) -> tuple[int, int]:
    """Return the smallest factors by which to go up and then down from `rate` to 10 kHz."""
    return Fraction(RATE, rate).as_integer_ratio()


def _lowpass(factor: int) -> np.ndarray:
    """Return the filter for resampling by `factor`: a sinc under a window by Kaiser's formulas.

    Its transition band is a tenth as wide as its pass band.
    """
    transition = 0.1 * 0.5 / factor  # in cycles per sample
    half = math.ceil((REJECTION_DB - 8) / (28.714 * transition))
    window = np.kaiser(2 * half + 1, 0.1102 * (REJECTION_DB - 8.7))
    taps = window * np.sinc(np.arange(-half, half + 1) / factor)
    return np.asarray(taps / taps.sum())


@cache
def _resampler(rate: int) -> tuple[np.ndarray, int, int]:
    """Return the resampler as a matrix, with its `step` and `margin` in input samples.

    The matrix maps `step` samples, with `margin` more on either side, to the output for that step.
    """
    up, down = _ratio(rate)
    taps = up * _lowpass(max(up, down))
    half = len(taps) // 2
    step, margin = (math.ceil(size / up / down) * down for size in (2 * half, half))
    # The instants of the inputs and the outputs, at the raised rate at which the filter runs.
    inputs, outputs = np.arange(-margin, step + margin) * up, np.arange(0, step * up, down)
    matrix = np.interp(outputs - inputs[:, None], np.arange(-half, half + 1), taps, 0, 0)
    return matrix, step, margin


def _frames(signal: np.ndarray) -> np.ndarray:
    """Return a view of the frames. As in pystoi, one that ends with the signal is left out."""
    return sliding_window_view(signal[:-1], FRAME)[::HOP]


def _speech_frames(reference: np.ndarray) -> np.ndarray:
    if len(reference) <= FRAME:
        return np.empty(0, int)
    frames = _frames(reference)
    energies = np.einsum("ft,ft,t->f", frames, frames, WINDOW**2)
    levels_db = 20 * np.log10(np.sqrt(energies) + EPS)
    return np.flatnonzero(levels_db > levels_db.max() - DYNAMIC_RANGE_DB)


def _envelopes(signal: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """Return the band envelopes, of shape (bands, frames), with the silent frames removed.

    `speech` has the numbers of the frames to keep. As in pystoi, they are overlap-added first.
    """
    frames, parts = _frames(signal), []
    for start in range(0, len(speech) - 1, BLOCK_FRAMES):
        stop, before = min(start + BLOCK_FRAMES, len(speech) - 1), min(start, 1)
        windowed = frames[speech[start - before : stop + 1]] * WINDOW
        # Each frame gains the halves of its two neighbours that overlap it.
        joined = windowed.copy()
        joined[1:, :HOP] += windowed[:-1, HOP:]
        joined[:-1, HOP:] += windowed[1:, :HOP]
        spectra = fft.rfft(joined[before:-1] * WINDOW, FFT_SIZE)
        parts.append(np.sqrt(_band_matrix() @ (spectra.real**2 + spectra.imag**2).T))
    return np.hstack(parts)


@cache
def _band_matrix() -> np.ndarray:
    """Return the matrix that sums a power spectrum into third-octave bands of whole bins."""
    edges_hz = LOWEST_BAND_HZ * 2 ** ((np.arange(BANDS + 1) - 0.5) / 3)
    edges = np.round(edges_hz * FFT_SIZE / RATE)[:, None]
    bins = np.arange(FFT_SIZE // 2 + 1)
    return ((edges[:-1] <= bins) & (bins < edges[1:])).astype(float)


def _correlations(clean: np.ndarray, degraded: np.ndarray) -> tuple[float, float]:
    """Return STOI and eSTOI from the envelopes. Segments have the shape (bands, count, SEGMENT)."""
    segments = [sliding_window_view(each, SEGMENT, axis=1) for each in (clean, degraded)]
    count, plain, extended = segments[0].shape[1], 0.0, 0.0
    for start in range(0, count, BLOCK_FRAMES):
        x, y = (each[:, start : start + BLOCK_FRAMES] for each in segments)
        clipped = np.minimum(y * (_norms(x, 2) / (_norms(y, 2) + EPS)), x * CLIPPING_RATIO)
        x = _standardised(x, 2)
        plain += np.vdot(x, _standardised(clipped, 2))
        extended += np.vdot(_standardised(x, 0), _standardised(_standardised(y, 2), 0))
    return float(plain / (count * BANDS)), float(extended / (count * SEGMENT))


def _norms(values: np.ndarray, axis: int) -> np.ndarray:
    squares = np.einsum("bsf,bsf->bs" if axis == 2 else "bsf,bsf->sf", values, values)
    return np.expand_dims(np.sqrt(squares), axis)


def _standardised(values: np.ndarray, axis: int) -> np.ndarray:
    """Remove the mean along an axis, and scale to norm 1.

    Digital silence gives zeros, and so no correlation. pystoi draws random numbers there.
    """
    centred = values - values.mean(axis, keepdims=True)
    centred *= 1 / (_norms(centred, axis) + EPS)
    return centred
