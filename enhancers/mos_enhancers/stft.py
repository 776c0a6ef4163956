"""A short-time Fourier transform that inverts exactly, with no delay and no lost tail."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


@dataclass(frozen=True)
class Stft:
    """A transform with square-root Hann windows of `size` samples.

    Frame t is centred on sample t * hop.
    """

    rate: int
    size: int
    hop: int

    @classmethod
    def lasting(cls, rate: int, window_ms: float = 32.0, overlap: int = 4) -> "Stft":
        """Return a transform whose windows last about `window_ms`, `overlap` over each sample."""
        hop = fft.next_fast_len(round(rate * window_ms / 1000 / overlap), real=True)
        return cls(rate, hop * overlap, hop)

    @cached_property
    def window(self) -> np.ndarray:
        """The window for both analysis and synthesis."""
        return np.sin(np.pi * (np.arange(self.size) + 0.5) / self.size)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The frequency of each bin, in Hz."""
        return fft.rfftfreq(self.size, 1 / self.rate)

    def times(self, frames: int) -> np.ndarray:
        """Return the centre of each of so many frames, in seconds."""
        return np.arange(frames) * self.hop / self.rate

    def frames_in(self, seconds: float) -> int:
        """Return the number of hops in a duration, which is at least 1."""
        return max(1, round(seconds * self.rate / self.hop))

    def band(self, low_hz: float, high_hz: float) -> slice:
        """Return the bins from `low_hz` up to, but not including, `high_hz`."""
        low, high = np.searchsorted(self.frequencies, [low_hz, high_hz])
        return slice(int(low), int(high))

    def analyse(self, signal: np.ndarray) -> np.ndarray:
        """Return the complex spectrum, of shape (frames, bins), of a (samples,) signal."""
        frames = -(-len(signal) // self.hop) + 1
        before = self.size // 2
        padded = np.pad(
            signal, (before, (frames - 1) * self.hop + self.size - before - len(signal))
        )
        windowed = sliding_window_view(padded, self.size)[:: self.hop]
        return fft.rfft(windowed * self.window.astype(signal.dtype))

    def synthesise(self, spectrum: np.ndarray, length: int) -> np.ndarray:
        """Return the signal, of shape (length,), that has a (frames, bins) spectrum."""
        pieces = fft.irfft(spectrum, self.size)
        pieces *= self.window
        weights = np.broadcast_to(self.window**2, pieces.shape)
        kept = slice(self.size // 2, self.size // 2 + length)
        return self._overlap_add(pieces)[kept] / self._overlap_add(weights)[kept]

    def _overlap_add(self, pieces: np.ndarray) -> np.ndarray:
        starts = range(0, self.size, self.hop)
        total = np.zeros((len(pieces) + len(starts), self.hop))
        for shift, start in enumerate(starts):
            part = pieces[:, start : start + self.hop]
            total[shift : shift + len(pieces), : part.shape[1]] += part
        return total.ravel()


def power(spectrum: np.ndarray) -> np.ndarray:
    """Return the squared magnitude of a complex array."""
    return spectrum.real**2 + spectrum.imag**2


def mean_coherence(one: np.ndarray, other: np.ndarray) -> float:
    """Return the magnitude-squared coherence of two spectra (frames, bins), averaged over bins."""
    shared = power((one.conj() * other).sum(axis=0))
    return float(np.mean(shared / power(one).sum(axis=0) / power(other).sum(axis=0)))
