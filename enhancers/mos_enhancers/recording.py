"""A checked pair of air and bone channels, and the segments in which it is processed."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from .clacks import clack_gain, without_knocks
from .errors import ChannelWarning, EnhancerError, TimingWarning
from .pair_checks import Levels, Silence, check_dropouts, check_order, check_steadiness
from .sensor_lag import LENGTH_TOLERANCE_S, Timing, drift_in_words, in_step, lag_in_words
from .sensor_rate import BLOCK, at_air_rate, with_empty_band_filled
from .stft import Stft, power
from .voice_activity import BLANK_DB, Activity, energy_db, histogram_threshold

RATES_HZ = (8000, 96000)
SHORTEST_S = 0.1
SHORTEST_CHECKED_S = 1.0  # a shorter recording may be a single sound, too little to check
SEGMENT_S = 30.0  # bounds memory, and lets the estimates follow a changing room
CROSSFADE_S = 0.25
DEAD_FADE_S = 0.05  # the air channel fades in and out over this time around a dead sensor
STEADY_DB = 6.0  # a level that varies less is not speech, even speech without pauses
DITHER = 1e-6  # keeps every variance above zero in an empty band, 120 dB under the signal


@dataclass(frozen=True)
class Spectra:
    """Both channels' complex spectra, of shape (frames, bins), and the voice activity in them."""

    air: np.ndarray
    bone: np.ndarray
    stft: Stft
    activity: Activity


@dataclass(frozen=True)
class Segment:
    """Up to SEGMENT_S of both channels, scaled so that each whole channel has unit power."""

    air: np.ndarray
    bone: np.ndarray
    rate: int
    threshold_db: float  # the bone's level that separates speech from pauses
    dead: Sequence[tuple[float, float]] = ()  # the seconds between which the sensor is dead

    def dead_share(self, times: np.ndarray) -> np.ndarray:
        """Return 1 at the times when the sensor is dead, fading to 0 just outside them."""
        share = np.zeros(len(times), np.float32)
        for start, stop in self.dead:
            outside_s = np.maximum(start - times, times - stop)
            np.maximum(share, np.minimum(1 - outside_s / DEAD_FADE_S, 1), out=share)
        return share

    def spectra(self, stft: Stft, remove_clacks: bool = True) -> Spectra:
        """Transform both channels, and detect the speech in them."""
        gain = clack_gain(self.air, self.bone, self.rate) if remove_clacks else np.float32(1)
        air, bone = stft.analyse(self.air), stft.analyse(self.bone * gain)
        margin_db = energy_db(bone, stft) - self.threshold_db
        # Where the sensor is dead, the wearer's speech would pass for the room's noise.
        recorded = (energy_db(air, stft) > BLANK_DB) & (self.dead_share(stft.times(len(air))) == 0)
        return Spectra(air, bone, stft, Activity(margin_db, recorded, stft))


class Recording:
    """The air and bone channels of one recording, checked to belong together.

    Either channel may have any gain. The bone channel may have either polarity. It is brought to
    the air's rate, and its lag and drift are removed as by `remove_lag`.

    Parameters
    ----------
    air : numpy.ndarray
        The air microphone's signal, of shape (samples,) and at least 0.1 s long.
    bone : numpy.ndarray or None
        The bone sensor's signal, as long as `air` to within 50 ms plus its lag. With None, the air
        channel stands in for it.
    rate : int
        The sample rate in Hz, from 8,000 to 96,000.
    bone_rate : float, optional
        The sensor's sample rate, from 1,000 to 96,000 Hz, if it differs from `rate`.

    Attributes
    ----------
    air, bone : numpy.ndarray
        The signals, as floating-point numbers at the same rate and in step.
    rate : int
        The sample rate in Hz.
    lag : float
        The seconds by which the sensor was late, or 0 if it was not shifted.
    drift : float
        The share by which the sensor's clock was fast, or 0 if that was not corrected.

    Raises
    ------
    EnhancerError
        If a channel is unusable, the two are swapped or jump apart, or the bone sensor is dead.

    Warns
    -----
    ChannelWarning
        If a lag or a drift was removed, the channels jump or may be swapped, or the bone sensor may
        have dropped out.

    Examples
    --------
    >>> Recording(np.random.default_rng(0).normal(size=24000), None, 16000)
    <Recording: 1.50 s at 16000 Hz, air only>
    """

    def __init__(
        self, air: np.ndarray, bone: np.ndarray | None, rate: int, *, bone_rate: float | None = None
    ) -> None:
        """Check the channels and keep them."""
        check_rate(rate)
        self.rate = rate
        self.air = _checked(air, "air", rate)
        self.bone, timing = self.air, Timing()
        if bone is not None:
            bone_rate = rate if bone_rate is None else bone_rate
            bone = at_air_rate(_checked(bone, "bone", bone_rate), bone_rate, rate)
            self.bone, timing = in_step(self.air, self._without_knocks(bone), rate)
        self.lag, self.drift = timing.lag_s, timing.drift
        if abs(len(self.bone) - len(self.air)) > LENGTH_TOLERANCE_S * rate:
            raise EnhancerError(
                f"the air channel lasts {len(self.air) / rate:.2f} s and the bone channel "
                f"{len(self.bone) / rate:.2f} s; give the two channels of the same recording, "
                "and check the sensor's sample rate"
            )
        self._has_bone = bone is not None
        self._air_gain, self._bone_gain = _deviation(self.air), _deviation(self.bone)
        stft = Stft.lasting(rate, overlap=2)
        air_levels, bone_levels = (
            Levels.of(((span.start, channel(span)) for span in self._spans()), stft)
            for channel in (self._air, self._bone)
        )
        self._bone_levels_db = _without_padding(bone_levels.voiced_db, air_levels.voiced_db)
        self._silences: list[Silence] = []
        for message in self._check_pairing(air_levels, bone_levels) if self._has_bone else []:
            warnings.warn(message, ChannelWarning, stacklevel=2)
        if self.drift:
            message = (
                f"the bone channel's clock was {drift_in_words(self.drift)}, and was corrected"
            )
            warnings.warn(message, TimingWarning, stacklevel=2)
        if self.lag:
            message = f"the bone channel was {lag_in_words(self.lag)}, and was shifted into step"
            warnings.warn(message, TimingWarning, stacklevel=2)

    def __repr__(self) -> str:
        """Give the length, rate and channels, without the samples."""
        channels = "air and bone" if self._has_bone else "air only"
        return f"<Recording: {len(self.air) / self.rate:.2f} s at {self.rate} Hz, {channels}>"

    def _without_knocks(self, bone: np.ndarray) -> np.ndarray:
        if (limited := without_knocks(bone, self.rate)) is not bone:
            message = "a knock on the bone channel, far louder than the speech, was turned down"
            warnings.warn(message, ChannelWarning, stacklevel=3)
        return limited

    def _bone_is_dead(self) -> bool:
        """Return whether the bone is silent, or a steady hiss or hum unrelated to the air."""
        if np.ptp(self.bone) == 0:
            return True
        levels = uniform_filter1d(self._bone_levels_db[2:-2], 6)
        if len(levels) < 60 or levels.max() - np.quantile(levels, 0.1) > STEADY_DB:
            return False
        span, stft = self._spans()[0], Stft.lasting(self.rate, overlap=2)
        air, bone = stft.analyse(self._air(span)), stft.analyse(self._bone(span))
        shared = power((air * bone.conj()).sum(axis=0)) / (power(air).sum(axis=0) + 1e-20)
        return bool(shared.sum() < 0.1 * power(bone).sum())

    def _check_pairing(self, air: Levels, bone: Levels) -> list[str]:
        if self._bone_is_dead():
            raise EnhancerError(
                "the bone channel is dead (it holds no speech); check the sensor and the channel "
                "number"
            )
        if not self._can_be_checked:
            return []
        messages = check_order(air, bone) + check_steadiness(self.air, self.bone, self.rate)
        self._silences = check_dropouts(air, bone, Stft.lasting(self.rate, overlap=2))
        return messages + [each.warning() for each in self._silences]

    @property
    def _can_be_checked(self) -> bool:
        return bool(np.ptp(self.air) > 0) and len(self.air) >= SHORTEST_CHECKED_S * self.rate

    def _spans(self) -> list[slice]:
        count = int(np.ceil(len(self.air) / (SEGMENT_S * self.rate)))
        edges = np.linspace(0, len(self.air), count + 1).astype(int).tolist()
        overlap = round(CROSSFADE_S * self.rate)
        return [slice(max(0, start - overlap), stop) for start, stop in pairwise(edges)]

    def _air(self, span: slice) -> np.ndarray:
        return _normalised(self.air[span], self._air_gain, span, seed=0)

    def _bone(self, span: slice) -> np.ndarray:
        return _normalised(self.bone[span], self._bone_gain, span, seed=1)


class RecordingWithDropouts(Recording):
    """A recording whose sensor may be dead, for an enhancer that then uses the air channel."""

    def _without_knocks(self, bone: np.ndarray) -> np.ndarray:
        return bone  # Finding them takes the whole recording, which a stream does not have.

    def _check_pairing(self, air: Levels, bone: Levels) -> list[str]:
        if self._bone_is_dead() or not self._can_be_checked:
            return []
        return check_order(air, bone) + check_steadiness(self.air, self.bone, self.rate)


def with_bone_if_usable(
    air: np.ndarray, bone: np.ndarray | None, rate: int, *, bone_rate: float | None = None
) -> Recording:
    """Return the recording for an enhancer that needs no sensor, and warn if that is left out."""
    try:
        return Recording(air, bone, rate, bone_rate=bone_rate)
    except EnhancerError as error:
        alone = Recording(air, None, rate)  # This raises if the fault is the air's.
        warnings.warn(f"the air channel was enhanced alone: {error}", ChannelWarning, stacklevel=3)
        return alone


def segments_of(recording: Recording) -> Iterator[tuple[slice, Segment]]:
    """Yield overlapping segments, each with the slice of the recording that it covers.

    They share one speech threshold, because a single segment may hold no speech.
    """
    threshold_db = histogram_threshold(recording._bone_levels_db)
    for span in recording._spans():
        air, bone = recording._air(span), recording._bone(span)
        if recording._has_bone:
            bone = with_empty_band_filled(bone, recording.rate)
        begin_s, end_s = span.start / recording.rate, span.stop / recording.rate
        dead = [
            (each.start_s - begin_s, each.stop_s - begin_s)
            for each in recording._silences
            if each.is_dead and each.start_s < end_s and each.stop_s > begin_s
        ]
        yield span, Segment(air, bone, recording.rate, threshold_db, dead)


def process(recording: Recording, enhance: Callable[[Segment], np.ndarray]) -> np.ndarray:
    """Run `enhance` on each segment, and crossfade the results at the air channel's level.

    Where the sensor is dead, the result is the air channel.
    """
    output = np.zeros(len(recording.air), recording.air.dtype)
    if np.ptp(recording.air) == 0:
        return output
    fade = np.linspace(0, 1, round(CROSSFADE_S * recording.rate))
    for span, segment in segments_of(recording):
        piece = enhance(segment)
        if segment.dead:
            air_share = segment.dead_share(np.arange(len(piece)) / segment.rate)
            piece += air_share * (segment.air - piece)
        piece *= recording._air_gain
        if span.start > 0:
            piece[: len(fade)] *= fade
        if span.stop < len(output):
            piece[-len(fade) :] *= fade[::-1]
        output[span] += piece
    return output


def check_rate(rate: int) -> None:
    """Refuse a sample rate that the enhancers do not work at."""
    if not RATES_HZ[0] <= rate <= RATES_HZ[1]:
        raise EnhancerError(f"the rate is {rate} Hz; resample it to between 8 and 96 kHz")


def checked_channel(signal: np.ndarray, name: str) -> np.ndarray:
    """Return the channel "air" or "bone" as floating-point numbers, if it is one finite signal."""
    signal = np.asanyarray(signal)  # A subclass may keep a long signal out of memory.
    if signal.ndim != 1:
        axes = ", such as the axis that hears the speech best" if name == "bone" else ""
        raise EnhancerError(
            f"the {name} channel has shape {signal.shape}; give one dimension{axes}"
        )
    if not np.isfinite(signal).all():
        raise EnhancerError(f"the {name} channel holds NaN or infinite samples; export it again")
    return signal if signal.dtype == np.float32 else np.asarray(signal, np.float64)


def _checked(signal: np.ndarray, name: str, rate: float) -> np.ndarray:
    signal = checked_channel(signal, name)
    if len(signal) < SHORTEST_S * rate:
        raise EnhancerError(f"the {name} channel is shorter than {SHORTEST_S} s; give more audio")
    return signal


def _without_padding(bone_db: np.ndarray, air_db: np.ndarray) -> np.ndarray:
    """Drop the frames of digital silence, which would make the room's noise look like speech."""
    if bone_db.min() >= BLANK_DB:
        return bone_db
    recorded = air_db > BLANK_DB
    return bone_db[recorded] if recorded.sum() > 1 else bone_db[:2]


def _deviation(signal: np.ndarray) -> float:
    """Return the standard deviation, or 1 for silence, without a copy of the whole signal."""
    mean, starts = signal.mean(dtype=np.float64), range(0, len(signal), BLOCK)
    blocks = (np.asarray(signal[start : start + BLOCK], np.float64) for start in starts)
    return float(np.sqrt(sum(np.sum((each - mean) ** 2) for each in blocks) / len(signal))) or 1.0


def _normalised(piece: np.ndarray, gain: float, span: slice, seed: int) -> np.ndarray:
    """Remove a piece's DC offset and gain, add dither, and pad it to the length of `span`."""
    normalised = np.random.default_rng(seed).random(span.stop - span.start, dtype=np.float32)
    normalised = (normalised - 0.5) * np.float32(2 * DITHER)
    normalised[: len(piece)] += (piece - piece.mean(dtype=np.float64)) / gain
    return normalised
