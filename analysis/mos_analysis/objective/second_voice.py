"""Tells whether a reference holds a second voice that an output has removed.

A mixture of two talkers has quiet pauses, so its noise floor gives nothing away. Its pitch does.
Whatever a filter, a gate or a codec takes from one voice has the pitch of what remains, whereas a
competing talker has a pitch of their own at the same moment.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .noisy_reference import HOP_S, aligned, frame_spectra

FRAME_S = 0.064  # long enough to resolve the harmonics of a low voice
LOWEST_HZ, HIGHEST_HZ = 90, 1800
BINS = round(HIGHEST_HZ * FRAME_S)
PERIODS_S = np.arange(1 / 400, 1 / 70, 1 / 16000)
STRONGEST_SHARE = 0.02  # of the output's bins, which set its gain
AUDIBLE_DB = -20.0  # relative to the reference's mean level
REMOVED_DB = -6.0
MOST_ADDED = 0.1  # the share of the output's power that the reference lacks
LEAST_VOICED, MOST_SHARED = 0.6, 0.4  # autocorrelations
LEAST_SHARE, SHORTEST_S = 0.1, 0.1  # of the output's speech, which must have two pitches


def harmonics(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return the power by frame and frequency, for a signal that `band_powers` can judge."""
    spectra = frame_spectra(samples, rate, FRAME_S)
    spectra = np.pad(spectra[:, :BINS], ((0, 0), (0, max(0, BINS - spectra.shape[1]))))
    spectra[:, : round(LOWEST_HZ * FRAME_S)] = 0
    return spectra / (spectra.mean() or 1) + 1e-9


def has_second_voice(reference: np.ndarray, output: np.ndarray) -> bool:
    """Say whether an output lacks a voice that the reference has. Both are from `harmonics`."""
    reference, output = aligned(reference, output)
    strongest = output >= np.quantile(output, 1 - STRONGEST_SHARE)
    output = output * np.median(reference[strongest] / output[strongest])
    # A generative model may speak at another pitch, but then it adds harmonics of its own.
    added = (np.maximum(np.sqrt(output) - np.sqrt(reference), 0) ** 2).sum(1)
    if added.sum() > MOST_ADDED * output.sum():
        return False
    removed = reference * (output < reference * 10 ** (REMOVED_DB / 10))
    kept = reference - removed
    audible = reference.sum(1).mean() * 10 ** (AUDIBLE_DB / 10)
    is_speech = kept.sum(1) > audible
    judged = is_speech & (removed.sum(1) > audible) & (added < MOST_ADDED * output.sum(1))
    first, second = _autocorrelation(kept[judged]), _autocorrelation(removed[judged])
    are_voiced = np.minimum(first.max(1), second.max(1)) > LEAST_VOICED
    share_no_period = np.minimum(first, second).max(1) < MOST_SHARED
    frames = (are_voiced & share_no_period).sum()
    return bool(frames >= max(LEAST_SHARE * is_speech.sum(), SHORTEST_S / HOP_S))


def is_mixed_set(has_voice: Sequence[bool], is_noisier: Sequence[bool]) -> bool:
    """Say whether most items show a second voice to one system, by its pitch or in the pauses."""
    found = sum(map(any, zip(has_voice, is_noisier, strict=True)))
    return any(has_voice) and 2 * found > len(has_voice)


def _autocorrelation(spectra: np.ndarray) -> np.ndarray:
    """Return each frame's normalised autocorrelation at the periods that a voice can have."""
    return np.asarray(spectra @ _waves() / spectra.sum(1, keepdims=True))


@cache
def _waves() -> np.ndarray:
    return np.cos(2 * np.pi * np.outer(np.arange(BINS) / FRAME_S, PERIODS_S)).astype(np.float32)
