"""What a metric is given: a system's output and its reference, aligned and equally long."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import AnalysisError

SILENCE = 1e-7  # a peak-to-peak swing below one step of 24-bit audio
OUTPUT, REFERENCE = "output", "reference"


class Unscorable(AnalysisError):
    """No score can be given. `fault` says whether the system or the reference is to blame."""

    def __init__(self, reason: str, fault: str = OUTPUT) -> None:
        super().__init__(reason)
        self.fault = fault


@dataclass(frozen=True)
class Unaligned:
    """Both signals as they came, for a metric that aligns for itself."""

    output: np.ndarray
    output_rate: int
    reference: np.ndarray
    rate: int
    lag_s: float

    def at(self, rate: int) -> tuple[np.ndarray, np.ndarray]:
        """(reference, output) at `rate`."""
        return (
            resample(self.reference, self.rate, rate),
            resample(self.output, self.output_rate, rate),
        )


@dataclass
class Signals:
    """For a metric that needs no reference, `output` is as it came and `reference` is empty."""

    output: np.ndarray
    reference: np.ndarray
    rate: int
    transcript: str = ""
    notes: list[str] = field(default_factory=list)
    shared: dict[str, Any] = field(default_factory=dict)  # for work that several metrics share
    unaligned: Unaligned | None = None  # set where there is a reference

    def at(self, rate: int) -> tuple[np.ndarray, np.ndarray]:
        """(reference, output) at `rate`."""
        return resample(self.reference, self.rate, rate), resample(self.output, self.rate, rate)

    @cached_property
    def for_stoi(self) -> tuple[np.ndarray, np.ndarray]:
        """(reference, output) at 10 kHz by pystoi's own filter, made once for STOI and eSTOI."""
        from pystoi.utils import resample_oct

        if self.rate == 10000:
            return self.reference, self.output
        reference, output = resample_oct(
            np.stack([self.reference, self.output], axis=1), 10000, self.rate
        ).T
        return reference, output


def resample(signal: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """Band-limited resampling with no delay: flat to 90% of Nyquist, aliases about 90 dB down."""
    if rate == new_rate:
        return signal
    from scipy.signal import firwin, resample_poly

    up, down = np.array([new_rate, rate]) // np.gcd(rate, new_rate)
    factor = max(up, down)
    lowpass = firwin(2 * 64 * factor + 1, 0.955 / factor, window=("kaiser", 9.0))
    return resample_poly(signal, up, down, window=lowpass)


def checked(signal: np.ndarray, role: str) -> np.ndarray:
    signal = np.squeeze(np.asarray(signal, np.float64))
    if signal.ndim > 1:
        raise Unscorable(f"the {role} has shape {signal.shape}; give one channel", role)
    if not np.isfinite(signal).all():
        raise Unscorable(f"the {role} holds NaN or infinite samples", role)
    if signal.size == 0 or np.ptp(signal) < SILENCE:
        raise Unscorable(f"the {role} is silent", role)
    return signal
