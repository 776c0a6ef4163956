"""Tells whether a reference holds noise that an output has removed, and so is not clean.

A clean reference is quiet wherever a good output pauses. An unprocessed recording goes on there,
with its noise or its other talker. Gating, muffling and lost packets also take energy away, so the
pauses alone prove nothing, and each further test here rules out one such cause.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

FRAME_S, HOP_S = 0.032, 0.016
JUDGED_S, SHORTEST_S = 20.0, 1.0
# Hum and rumble lie below these bands, and a muffled output has nothing above them.
BAND_EDGES_HZ = (250, 500, 750, 1100, 1600, 2400, 3600)
PAUSE_FRAMES = 7  # A shorter gap is a stop consonant or a lost packet.
LONGEST_DELAY_FRAMES = 32
PAUSE_SHARE, LOUD_SHARE = 0.15, 0.3
# Levels of a reference relative to its loud frames. Clean speech with a room's floor lies below
# about -31 dB, and two talkers may both pause for long enough to reach -36 dB.
CLEAN_FLOOR_DB, SUSPECT_FLOOR_DB, NOISY_PAUSES_DB = -36.0, -29.0, -28.0
LEAST_REMOVED_DB, SILENCED_DB, MOST_ADDED_DB = 2.0, 45.0, 3.0
LEAST_LIKENESS = 0.5
NOISY_SHARE = 1 / 3  # A test set may mix noisy items with nearly clean ones.


@dataclass(frozen=True)
class JudgedReference:
    """One channel of a reference, to be compared with the outputs of its item."""

    powers: np.ndarray  # from `band_powers`

    @property
    def floor_db(self) -> float:
        """The level of the quietest frames, relative to the loud ones."""
        total = self.powers.sum(1)
        return _db(np.quantile(total, 0.1) / total[_loudest(total)].mean())

    @property
    def is_clearly_clean(self) -> bool:
        """Whether its pauses are so quiet that they can hold no noise."""
        return self.floor_db < CLEAN_FLOOR_DB

    @property
    def lacks_quiet_pauses(self) -> bool:
        """Whether it may be noisy by its own floor. That counts only beside other evidence."""
        return self.floor_db > SUSPECT_FLOOR_DB

    def is_noisier_than(self, output: np.ndarray) -> bool:
        """Say whether an output, given as `band_powers`, is this reference with noise removed."""
        if self.is_clearly_clean:
            return False
        reference, output = aligned(self.powers, output)
        if not (np.ptp(reference.sum(1)) and np.ptp(output.sum(1))):
            return False
        loud = _loudest(output.sum(1))
        # Each band gets the reference's level during speech, which undoes any gain or filter.
        output = output * reference[loud].sum(0) / output[loud].sum(0)
        ours, theirs = reference.sum(1), output.sum(1)
        pauses, own_pauses = _quietest(theirs), _quietest(ours)
        removed_db = _db(np.median(ours[pauses] / theirs[pauses]))
        return bool(
            _db(np.median(ours[pauses]) / ours[_loudest(ours)].mean()) > NOISY_PAUSES_DB
            and removed_db > LEAST_REMOVED_DB
            # Digital silence may be speech that was lost, so the reference must look noisy itself.
            and (removed_db < SILENCED_DB or self.lacks_quiet_pauses)
            # Another voice pauses at other times, and so also speaks where the reference does not.
            and _db(theirs[own_pauses].mean() / ours[own_pauses].mean()) < MOST_ADDED_DB
            and np.corrcoef(np.sqrt(ours), np.sqrt(theirs))[0, 1] > LEAST_LIKENESS
        )


def is_noisy_set(verdicts: Sequence[bool]) -> bool:
    """Say whether enough items look noisy against one system. One among several is too few."""
    return any(verdicts) and sum(verdicts) >= max(
        NOISY_SHARE * len(verdicts), min(len(verdicts), 2)
    )


def band_powers(samples: np.ndarray, rate: int) -> np.ndarray | None:
    """Return the power by frame and band, or None for a signal that cannot be judged."""
    samples = samples[: round(JUDGED_S * rate)].astype(float)
    if len(samples) < SHORTEST_S * rate or not np.isfinite(samples).all() or not np.ptp(samples):
        return None
    if rate < 2 * BAND_EDGES_HZ[1]:
        return None
    spectra = frame_spectra(samples, rate, FRAME_S)
    band = np.digitize(np.fft.rfftfreq(round(FRAME_S * rate), 1 / rate), BAND_EDGES_HZ)
    powers = np.stack([spectra[:, band == n].sum(1) for n in range(1, len(BAND_EDGES_HZ))], 1)
    return powers / powers.mean() + 1e-9 if powers.any() else None


def frame_spectra(samples: np.ndarray, rate: int, frame_s: float) -> np.ndarray:
    """Return the power spectrum of each frame in the part of a signal that is judged."""
    samples, size = samples[: round(JUDGED_S * rate)], round(frame_s * rate)
    # Only relative levels are judged, and single precision is enough and faster.
    samples = (samples / (np.abs(samples).max() or 1)).astype(np.float32)
    starts = np.round(np.arange(0, len(samples) - size, HOP_S * rate)).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[starts]
    frames *= np.hanning(size).astype(np.float32)
    return np.asarray(np.abs(fft.rfft(frames)) ** 2)


def aligned(reference: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames that both have, once the output's delay is removed."""
    ours, theirs = (np.sqrt(each.sum(1)) for each in (reference, output))
    match = np.correlate(theirs - theirs.mean(), ours - ours.mean(), "full")
    lags = np.arange(len(match)) - len(ours) + 1
    reach = min(LONGEST_DELAY_FRAMES, len(ours) // 2, len(theirs) // 2)
    lag = lags[np.argmax(np.where(np.abs(lags) <= reach, match, -np.inf))]
    reference, output = reference[max(0, -lag) :], output[max(0, lag) :]
    return reference[: len(output)], output[: len(reference)]


def _loudest(power: np.ndarray) -> np.ndarray:
    return np.asarray(power >= np.quantile(power, 1 - LOUD_SHARE))


def _quietest(power: np.ndarray) -> np.ndarray:
    """Mark the frames with the least power around them."""
    around = np.convolve(np.pad(power, PAUSE_FRAMES // 2, "edge"), np.ones(PAUSE_FRAMES), "valid")
    return np.asarray(around <= np.quantile(around, PAUSE_SHARE))


def _db(ratio: float) -> float:
    return float(10 * np.log10(ratio))
