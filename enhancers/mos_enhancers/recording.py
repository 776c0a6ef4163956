"""Checks a pair of channels once, and hands enhancers spectra of a bounded size."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from .clacks import clack_gain
from .detection import BLANK_DB, Activity, energy_db, histogram_threshold
from .errors import ChannelWarning, EnhancerError
from .pairing import Levels, check_alive, check_order, check_timing
from .stft import Stft, power

RATES_HZ = (8000, 96000)
SHORTEST_S = 0.1
SHORTEST_CHECKED_S = 1.0  # less may be one sound, which tells nothing of the pairing
SEGMENT_S = 30.0  # bounds memory, and lets the estimates follow a changing room
CROSSFADE_S = 0.25
STEADY_DB = 6.0  # speech, even with no pause, swings by far more
DITHER = 1e-6  # keeps every variance above zero in an empty band, 120 dB under the signal


@dataclass(frozen=True)
class Spectra:
    """Both channels as (frames, bins), with the energy detector's view of them."""

    air: np.ndarray
    bone: np.ndarray
    stft: Stft
    activity: Activity


@dataclass(frozen=True)
class Segment:
    """Up to SEGMENT_S of both channels, scaled so that the whole recording has unit power."""

    air: np.ndarray
    bone: np.ndarray
    rate: int
    threshold_db: float

    def spectra(self, stft: Stft, remove_clacks: bool = True) -> Spectra:
        gain = clack_gain(self.air, self.bone, self.rate) if remove_clacks else np.float32(1)
        air, bone = stft.analyse(self.air), stft.analyse(self.bone * gain)
        margin_db, recorded = (
            energy_db(bone, stft) - self.threshold_db,
            energy_db(air, stft) > BLANK_DB,
        )
        return Spectra(air, bone, stft, Activity(margin_db, recorded, stft))


class Recording:
    """Air and bone channels of one take. Without a bone channel, the air stands in for it."""

    def __init__(self, air: np.ndarray, bone: np.ndarray | None, rate: int) -> None:
        if not RATES_HZ[0] <= rate <= RATES_HZ[1]:
            raise EnhancerError(f"the rate is {rate} Hz; resample it to between 8 and 96 kHz")
        self.rate = rate
        self.air = _checked(air, "air", rate)
        self.bone = self.air if bone is None else _checked(bone, "bone", rate)
        if abs(len(self.bone) - len(self.air)) > 0.05 * rate:
            raise EnhancerError(
                f"the air channel lasts {len(self.air) / rate:.2f} s and the bone channel "
                f"{len(self.bone) / rate:.2f} s; give the two channels of the same take"
            )
        self.air_gain, self.bone_gain = _deviation(self.air), _deviation(self.bone)
        if bone is not None and self._bone_is_dead():
            raise EnhancerError(
                "the bone channel is dead (it holds no speech); check the sensor and the channel "
                "number, or use spectral-subtraction without a bone channel"
            )
        if bone is not None and np.ptp(self.air) > 0 and len(self.air) >= SHORTEST_CHECKED_S * rate:
            for doubt in self._check_pairing():
                warnings.warn(doubt, ChannelWarning, stacklevel=2)

    def segments(self) -> Iterator[tuple[slice, Segment]]:
        """Overlapping pieces that share one threshold, since one piece may hold no speech."""
        threshold_db = histogram_threshold(self._bone_levels_db)
        for span in self._spans():
            yield span, Segment(self._air(span), self._bone(span), self.rate, threshold_db)

    def process(self, enhance: Callable[[Segment], np.ndarray]) -> np.ndarray:
        """Run `enhance` on each segment and join the results at the air channel's level."""
        output = np.zeros(len(self.air), self.air.dtype)
        if np.ptp(self.air) == 0:
            return output
        fade = np.linspace(0, 1, round(CROSSFADE_S * self.rate))
        for span, segment in self.segments():
            piece = enhance(segment) * self.air_gain
            if span.start > 0:
                piece[: len(fade)] *= fade
            if span.stop < len(output):
                piece[-len(fade) :] *= fade[::-1]
            output[span] += piece
        return output

    @cached_property
    def _levels(self) -> tuple[Levels, Levels]:
        """Of the air and of the bone."""
        stft = Stft.lasting(self.rate, overlap=2)
        air, bone = (
            Levels.joined([Levels.of(stft.analyse(channel(span)), stft) for span in self._spans()])
            for channel in (self._air, self._bone)
        )
        return air, bone

    @cached_property
    def _bone_levels_db(self) -> np.ndarray:
        air, bone = (each.voiced_db for each in self._levels)
        if bone.min() >= BLANK_DB:
            return bone
        recorded = air > BLANK_DB  # padding would make the room's noise look like speech
        return bone[recorded] if recorded.sum() > 1 else bone[:2]

    def _bone_is_dead(self) -> bool:
        """Silent, or a steady hiss or hum that has nothing to do with the air."""
        if np.ptp(self.bone) == 0:
            return True
        levels = uniform_filter1d(self._bone_levels_db[2:-2], 6)
        if len(levels) < 60 or levels.max() - np.quantile(levels, 0.1) > STEADY_DB:
            return False
        span, stft = self._spans()[0], Stft.lasting(self.rate, overlap=2)
        air, bone = stft.analyse(self._air(span)), stft.analyse(self._bone(span))
        shared = power((air * bone.conj()).sum(axis=0)) / (power(air).sum(axis=0) + 1e-20)
        return bool(shared.sum() < 0.1 * power(bone).sum())

    def _check_pairing(self) -> list[str]:
        doubts = check_order(*self._levels)
        for span in self._spans():
            check_timing(self._air(span), self._bone(span), self.rate)
        return doubts + check_alive(*self._levels, Stft.lasting(self.rate, overlap=2))

    def _spans(self) -> list[slice]:
        count = int(np.ceil(len(self.air) / (SEGMENT_S * self.rate)))
        edges = np.linspace(0, len(self.air), count + 1).astype(int).tolist()
        overlap = round(CROSSFADE_S * self.rate)
        return [slice(max(0, start - overlap), stop) for start, stop in pairwise(edges)]

    def _air(self, span: slice) -> np.ndarray:
        return _conditioned(self.air[span], self.air_gain, span, seed=0)

    def _bone(self, span: slice) -> np.ndarray:
        return _conditioned(self.bone[span], self.bone_gain, span, seed=1)


def _checked(signal: np.ndarray, name: str, rate: int) -> np.ndarray:
    signal = np.asarray(signal)
    if signal.ndim != 1:
        raise EnhancerError(f"the {name} channel has shape {signal.shape}; give one dimension")
    if len(signal) < SHORTEST_S * rate:
        raise EnhancerError(f"the {name} channel is shorter than {SHORTEST_S} s; give more audio")
    if not np.isfinite(signal).all():
        raise EnhancerError(f"the {name} channel holds NaN or infinite samples; export it again")
    return signal if signal.dtype == np.float32 else signal.astype(np.float64, copy=False)


def _deviation(signal: np.ndarray) -> float:
    return float(np.std(signal, dtype=np.float64)) or 1.0


def _conditioned(piece: np.ndarray, gain: float, span: slice, seed: int) -> np.ndarray:
    """`piece` without offset or gain, dithered, and as long as `span`."""
    conditioned = np.random.default_rng(seed).random(span.stop - span.start, dtype=np.float32)
    conditioned = (conditioned - 0.5) * np.float32(2 * DITHER)
    conditioned[: len(piece)] += (piece - piece.mean(dtype=np.float64)) / gain
    return conditioned
