"""Checks that recordings are clean enough to train on."""

from collections.abc import Sequence

import numpy as np

from .errors import EnhancerError
from .stft import Stft
from .voice_activity import energy_db

CLEAN_CONTRAST_DB = 20.0  # Clean speech is louder than its pauses by more than this.


def contrast_db(air: np.ndarray, rate: int) -> float:
    """Return how far the loud frames of a signal lie above the quiet ones."""
    stft = Stft.lasting(rate, overlap=2)
    return float(np.ptp(np.quantile(energy_db(stft.analyse(air), stft), [0.05, 0.95])))


def require_clean(contrasts_db: Sequence[float]) -> None:
    """Refuse recordings if most of them are noisy."""
    if (typical_db := np.median(contrasts_db)) < CLEAN_CONTRAST_DB:
        raise EnhancerError(
            f"the air channel's speech is only {typical_db:.0f} dB above its pauses, so the "
            "model would learn to keep that noise; give recordings that were made in quiet"
        )
