"""Checks that two channels can be the air and bone channels of one recording.

Without them, every enhancer would run on a swapped, drifting or partly dead pair, and silently give
a damaged output.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from .errors import EnhancerError
from .sensor_lag import peaks
from .stft import Stft, mean_coherence
from .voice_activity import BLANK_DB, HANGOVER_S, energy_db, histogram_threshold

BRIGHT_BAND_HZ = (3000.0, 8000.0)
SWAP_DB = 6.0  # a bone channel that is this much brighter than the air is refused
WARNING_DB = 2.0  # and one that is this much brighter gets a warning
MOST_LAG_S = 0.012  # a third of a frame; the enhancers cope with smaller lags
NOTED_CHANGE_S = 0.005  # the lags of a steady sensor's pieces differ by less
PIECES_S = (2.5, 10.0)  # the lag is measured in each quarter, within these lengths
LONG_SILENCE_S = 0.8  # longer than a pause within a sentence
DEAD_DB = 12.0  # a sensor that falls this far below its own noise floor is dead
SPEECH_SWING_DB = 3.0  # the margin for comparing the air's level with its level in speech or pauses
CLEAR_SPEECH_DB = 5.0  # the air's level shows who speaks if speech is this much louder than pauses
NEARBY_S = 15.0  # a silence is compared with the pauses within this time of it
LEAKAGE_BAND_HZ = (100.0, 1000.0)
# A sensor hears the room if its coherence with the air is over the second of these, and does not if
# that is under the first.
ROOM_COHERENCE = (0.03, 0.1)
FEWEST_FRAMES = 8  # from which a coherence is judged
DOUBT_S = 3.0  # a sensor that hears nothing at all for this long, up to the end, is taken for dead


@dataclass(frozen=True)
class Levels:
    """What the checks need to know about each frame of one channel."""

    times: np.ndarray  # in seconds
    voiced_db: np.ndarray
    bright_db: np.ndarray
    low: np.ndarray  # the spectrum in the band where the room leaks into a sensor

    @classmethod
    def of(cls, segments: Iterable[tuple[int, np.ndarray]], stft: Stft) -> "Levels":
        """Measure a channel from its segments, each with the number of its first sample."""
        parts = []
        for start, samples in segments:
            spectrum = stft.analyse(samples)
            times = start / stft.rate + stft.times(len(spectrum))
            levels = energy_db(spectrum, stft), energy_db(spectrum, stft, BRIGHT_BAND_HZ)
            parts.append((times, *levels, spectrum[:, stft.band(*LEAKAGE_BAND_HZ)].copy()))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Silence:
    """A stretch in which the sensor hears no speech, although the wearer may have spoken."""

    start_s: float
    stop_s: float
    is_dead: bool  # whether it does not hear the room either

    def warning(self) -> str:
        """Say where the stretch is, and what becomes of it."""
        outcome = (
            "the sensor seems dead there, so our enhancers pass the air channel on unchanged"
            if self.is_dead
            else "if the wearer spoke there, the sensor was off the skin and that speech is lost"
        )
        return f"the bone channel is silent {_while_loud(self.start_s, self.stop_s)}; {outcome}"


def check_order(air: Levels, bone: Levels) -> list[str]:
    """Refuse channels that are clearly swapped, and return a warning if they may be.

    Bone conducts only the low frequencies of speech, so it is never the brighter channel.
    """
    air_high, bone_high = (np.quantile(each.bright_db, 0.9) for each in (air, bone))
    air_low, bone_low = (np.quantile(each.voiced_db, 0.9) for each in (air, bone))
    # A sensor's steady hiss may be bright, so only what rises and falls is proof.
    hiss = 10 ** (np.quantile(bone.bright_db, 0.2) / 10)
    changing = 10 * np.log10(max(10 ** (bone_high / 10) - 2 * hiss, 1e-20))
    if changing - bone_low > air_high - air_low + SWAP_DB:
        raise EnhancerError(
            "the bone channel is far brighter than the air channel, so the two seem to be "
            "swapped; give them the other way round"
        )
    if bone_high - bone_low > air_high - air_low + WARNING_DB:
        return [
            "the bone channel is brighter than the air channel; check that they are not swapped"
        ]
    return []


def check_steadiness(air: np.ndarray, bone: np.ndarray, rate: int) -> list[str]:
    """Refuse channels that cannot be in step throughout, and return a warning of a slight jump.

    Their common lag and any steady drift must have been removed.
    """
    piece_s = np.clip(len(air) / rate / 3.9, *PIECES_S)
    # A piece with few words may match best one pitch period away, so only a proven lag counts.
    lags_s = [peak.lag_s * peak.out_of_step for peak in peaks(air, bone, rate, piece_s)]
    if len(lags_s) < 2 or np.ptp(lags_s) <= NOTED_CHANGE_S:
        return []
    message = (
        f"the bone channel's lag changes by {1000 * np.ptp(lags_s):.0f} ms within the recording, "
        "as when a device drops samples or has the wrong rate; resample it to its true rate, or "
        "cut the recording into shorter ones"
    )
    if np.abs(lags_s).max() > MOST_LAG_S:
        raise EnhancerError(message)
    return [message]


def check_dropouts(air: Levels, bone: Levels, stft: Stft) -> list[Silence]:
    """Refuse a sensor that goes blank during speech, and return its other suspect silences.

    In loud noise, the air is as loud as in speech during every pause of the wearer. So a silence is
    suspect only if the air is also far louder than in the other pauses, or if the sensor misses
    the room's noise, which it hears in those.
    """
    span = stft.frames_in(LONG_SILENCE_S) | 1
    bone_db, air_db = (uniform_filter1d(each.voiced_db, 3) for each in (bone, air))
    voiced = bone_db > histogram_threshold(bone_db)
    if not voiced.any():
        return []
    silent = maximum_filter1d(minimum_filter1d(~voiced, span, mode="constant"), span)
    pauses = np.flatnonzero(~voiced & (air_db > BLANK_DB))
    short_pauses = pauses[~silent[pauses]]
    near_speech = maximum_filter1d(voiced, 2 * stft.frames_in(HANGOVER_S) + 1)
    speech_db, loud_speech_db = np.quantile(air_db[voiced], [0.5, 0.9])
    floor_db = np.quantile(bone_db[short_pauses if short_pauses.size else voiced], 0.25)

    silences = []
    for start, stop in np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2):
        quiet_db, loud_db = np.quantile(air_db[start:stop], [0.1, 0.9])
        if loud_db < speech_db - SPEECH_SWING_DB:
            continue
        start_s, stop_s = float(air.times[start]), float(air.times[stop - 1])
        # A sensor with a gate is blank in every pause, and one that starts late is padded.
        is_blank = np.median(bone_db[start:stop]) < min(floor_db - DEAD_DB, BLANK_DB)
        if is_blank and start > 0:
            raise EnhancerError(
                f"the bone channel is dead {_while_loud(start_s, stop_s)}; check the sensor's "
                "contact, or cut that part off"
            )
        if loud_db <= max(speech_db + 1, quiet_db + SPEECH_SWING_DB):
            continue
        distance = np.maximum(start - pauses, pauses - stop + 1)
        others = pauses[(distance > 0) & (distance < stft.frames_in(NEARBY_S))]
        noise_db = np.quantile(air_db[others], 0.9) if others.size else -np.inf
        holds_speech = noise_db < min(loud_db - SPEECH_SWING_DB, loud_speech_db - CLEAR_SPEECH_DB)
        room = others[~near_speech[others]]
        hears_room_elsewhere = (
            len(room) >= FEWEST_FRAMES
            and _coherence(air.low[room], bone.low[room]) > ROOM_COHERENCE[1]
        )
        is_deaf = _coherence(air.low[start:stop], bone.low[start:stop]) < ROOM_COHERENCE[0]
        never_returns = stop == len(silent) and stop_s - start_s > DOUBT_S
        if holds_speech or (is_deaf and (is_blank or hears_room_elsewhere or never_returns)):
            silences.append(Silence(start_s, stop_s, is_deaf))
    return silences


def _while_loud(start_s: float, stop_s: float) -> str:
    return f"from {start_s:.1f} to {stop_s:.1f} s, while the air is as loud as in speech"


def _coherence(air: np.ndarray, bone: np.ndarray) -> float:
    """Return the mean coherence of two spectra, less what so few frames would show by chance."""
    # Each frame counts alike, so that a few loud ones do not decide.
    air, bone = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (air, bone))
    return mean_coherence(air, bone) - 1 / len(air)
