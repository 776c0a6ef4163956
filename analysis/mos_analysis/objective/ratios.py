"""Metrics that compare waveforms or spectra directly."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .signals import REFERENCE, Signals, Unscorable

CEILING_DB = 100.0  # a perfect copy would be infinite
FRAME_S = 0.032
SEGMENT_LIMITS_DB = (-10.0, 35.0)
SPECTRUM_FLOOR_DB = -50.0  # under the reference's mean power per bin
BLOCK_FRAMES = 4096


def si_sdr(signals: Signals) -> float:
    """Scale-invariant signal-to-distortion ratio of the signals without their means, in dB."""
    target, output = _gain_matched(signals)
    ratio = (target @ target + 1e-30) / (np.sum((output - target) ** 2) + 1e-30)
    return float(np.clip(10 * np.log10(ratio), -CEILING_DB, CEILING_DB))


def segmental_snr(signals: Signals) -> float:
    """Mean SNR of 32 ms frames, each held between -10 and 35 dB, after matching the gain."""
    target, output = _gain_matched(signals)
    speech, error = (
        np.concatenate([np.sum(block**2, axis=1) for block in _frames(x, signals.rate)])
        for x in (target, output - target)
    )
    ratios = 10 * np.log10(speech / (error + 1e-30) + 1e-30)
    return float(np.clip(ratios, *SEGMENT_LIMITS_DB).mean())


def log_spectral_distance(signals: Signals) -> float:
    """Mean over frames of the RMS difference of the spectra in dB, at equal power."""
    reference, output = ((x - x.mean()) / np.std(x) for x in (signals.reference, signals.output))
    distances = []
    for blocks in zip(_frames(reference, signals.rate), _frames(output, signals.rate), strict=True):
        floor = 10 ** (SPECTRUM_FLOOR_DB / 10) * np.sum(np.hanning(blocks[0].shape[1]) ** 2)
        one, other = (np.abs(np.fft.rfft(block)) ** 2 + floor for block in blocks)
        distances.append(np.sqrt(np.mean((10 * np.log10(one / other)) ** 2, axis=1)))
    return float(np.concatenate(distances).mean())


def _gain_matched(signals: Signals) -> tuple[np.ndarray, np.ndarray]:
    """The reference scaled to its share of the output, and the output, without their means."""
    reference, output = (x - x.mean() for x in (signals.reference, signals.output))
    return reference * (output @ reference) / (reference @ reference), output


def _frames(signal: np.ndarray, rate: int) -> Iterator[np.ndarray]:
    """Half-overlapping Hann frames, a block at a time."""
    size = round(FRAME_S * rate)
    if len(signal) < size:
        raise Unscorable("the reference is shorter than one frame of 32 ms", REFERENCE)
    frames = sliding_window_view(signal, size)[:: size // 2]
    for start in range(0, len(frames), BLOCK_FRAMES):
        yield frames[start : start + BLOCK_FRAMES] * np.hanning(size)
