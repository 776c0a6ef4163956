"""Turns a real sensor's recording of clean speech into the bone channel of a noisy item."""

from dataclasses import dataclass

import numpy as np

from mos_enhancers.bone_simulation import leaked
from mos_enhancers.stft import Stft, power

from .degradations import band_limited

QUIET_SHARE = 0.05  # the share of the frames that shows the sensor's own noise


@dataclass(frozen=True)
class RecordedSensor:
    """A sensor's signal, in step with the speech and at its rate. It was recorded at `own_rate`."""

    samples: np.ndarray
    rate: int
    own_rate: int
    lead_in_s: float

    def in_noise(
        self, speech: np.ndarray, noise: np.ndarray, leakage_db: float, seed: int
    ) -> np.ndarray:
        """Return the signal with a lead-in, and with a low-passed copy of the noise leaking in.

        `speech` and `noise` are as the air microphone hears them, with the lead-in. At 0 dB, the
        noise's low frequencies are as loud against the sensor's speech as against the air's.
        """
        centred = self.samples - self.samples.mean(dtype=np.float64)
        floor = self._floor(centred, round(self.lead_in_s * self.rate), seed)
        bone = np.concatenate([floor, centred])[: len(speech)]
        bone = np.pad(bone, (0, len(speech) - len(bone)))
        leak = band_limited(leaked(noise, self.rate, leakage_db), self.rate, self.own_rate / 2)
        return bone + leak * bone.std() / speech.std()

    def _floor(self, bone: np.ndarray, length: int, seed: int) -> np.ndarray:
        """Return noise like the sensor's own. Silence would make the sensor seem free of noise."""
        stft = Stft.lasting(self.rate)
        frames = power(stft.analyse(bone))[2:-2]  # The outer frames are partly padding.
        quietest = frames.sum(axis=1).argsort()[: max(1, round(QUIET_SHARE * len(frames)))]
        shape = np.sqrt(frames[quietest].mean(axis=0) / np.sum(stft.window**2))
        white = np.random.default_rng(seed).standard_normal(length)
        return stft.synthesise(stft.analyse(white) * shape, length)
