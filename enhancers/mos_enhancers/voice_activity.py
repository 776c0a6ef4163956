"""Voice activity detection from the histogram of one channel's frame energy."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from .stft import Stft, power

VOICED_BAND_HZ = (100.0, 2000.0)
HANGOVER_S = 0.06  # how far speech is taken to extend on each side of a voiced frame
FRICATIVE_S = 0.15  # how far from a vowel the air may hold speech that the bone does not hear
DEPTH_DB = 45.0  # levels are clipped this far below speech, so digital silence cannot skew them
# The threshold stays this far below the loud frames. Without any pause the histogram still splits,
# but in the middle of the speech.
MIN_CONTRAST_DB = 10.0
BLANK_DB = -80.0  # below this, a frame of a unit-power channel is digital silence
MIN_NOISE_SHARE = 0.04  # the smallest share of the frames from which noise is estimated


@dataclass(frozen=True)
class Activity:
    """The detector's decisions. The arrays and properties have one value for each frame."""

    margin_db: np.ndarray  # the energy above the threshold between speech and pause
    recorded: np.ndarray  # False where the air is digital silence or the sensor is dead
    stft: Stft

    @property
    def voiced(self) -> np.ndarray:
        """Whether the frame's energy is above the threshold."""
        return self.margin_db > 0

    @property
    def loud(self) -> np.ndarray:
        """The frames to estimate the speech from: the voiced ones, or all if none is voiced."""
        return self.voiced if self.voiced.any() else ~self.voiced

    @property
    def speech(self) -> np.ndarray:
        """Whether the frame is voiced, or within the hangover time of a voiced one."""
        return self._widened(HANGOVER_S) > 0

    @property
    def pauses(self) -> np.ndarray:
        """The frames to estimate the noise from: those far from speech, or else the quietest."""
        usable = self.recorded if self.recorded.any() else ~self.recorded
        for reach_s in (FRICATIVE_S, HANGOVER_S):
            clear = usable & (self._widened(reach_s) <= 0)
            if clear.sum() >= max(MIN_NOISE_SHARE * usable.sum(), self.stft.frames_in(0.2)):
                return clear
        return usable & (self.margin_db <= np.quantile(self.margin_db[usable], MIN_NOISE_SHARE))

    def probability(self, reach_s: float = HANGOVER_S) -> np.ndarray:
        """Return the probability of speech, smooth enough to be used as a gain without clicks."""
        odds = 0.5 + 0.5 * np.tanh(self._widened(reach_s) / 4)
        return uniform_filter1d(odds, self.stft.frames_in(HANGOVER_S) | 1, mode="nearest")

    def _widened(self, reach_s: float) -> np.ndarray:
        return maximum_filter1d(self.margin_db, 2 * self.stft.frames_in(reach_s) + 1)


def energy_db(
    spectrum: np.ndarray, stft: Stft, band_hz: tuple[float, float] = VOICED_BAND_HZ
) -> np.ndarray:
    """Return each frame's mean power over a band, from a (frames, bins) spectrum."""
    energy = power(spectrum[:, stft.band(*band_hz)]).mean(axis=1) / stft.size
    return 10 * np.log10(energy + 1e-20)


def histogram_threshold(levels_db: np.ndarray) -> float:
    """Return the level that separates speech from pauses, by Otsu's method."""
    loud = float(np.quantile(levels_db, 0.98))
    ordered = np.sort(np.maximum(levels_db, loud - DEPTH_DB))
    below = np.arange(1, len(ordered))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(ordered) - below))
    return min(float(ordered[np.argmax(between) + 1]), loud - MIN_CONTRAST_DB)
