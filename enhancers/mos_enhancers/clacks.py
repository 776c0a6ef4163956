"""Detection and removal of teeth clacks, and of knocks on the sensor.

A clack is a few loud, bright milliseconds in the bone channel that the air hardly hears. If it is
left in, it is taken for speech, and methods that use the bone's waveform play it back.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from .sensor_rate import BLOCK
from .stft import Stft, power

BAND_HZ = (1000.0, 3800.0)
SURROUND_S = 0.06  # the stretch whose median energy a frame is compared with
RING_S = 0.012  # how long a clack rings
# A frame is a clack if its energy in the bone passes all four of these tests.
RISE_DB = 12.0  # It rises this far above its surroundings.
OVER_AIR_DB = 8.0  # It rises this much more than the air does, which rules out plosives.
OVER_VOICE_DB = 6.0  # It is this far above the peaks on both sides, which rules out glottal pulses.
QUIETEST = 0.1  # It has at least this share of the bone's mean power.
# A knock has KNOCK_RATIO times the power of the loudest sound that lasts for SUSTAINED_BLOCKS, and
# knocks fill at most MOST_KNOCK_BLOCKS or a thirtieth of the recording.
KNOCK_BLOCK_S, KNOCK_RATIO, SUSTAINED_BLOCKS, MOST_KNOCK_BLOCKS = 0.025, 200.0, 7, 10
# A vowel keeps a tenth of its power for three blocks, and correlates this well over a pitch period.
PITCHES_HZ, LEAST_PERIODICITY = (70, 400), 0.5


def clack_gain(air: np.ndarray, bone: np.ndarray, rate: int) -> np.ndarray:
    """Return a gain for each sample that turns clacks down to the level of their surroundings.

    `air` and `bone` have the shape (samples,), and unit power.
    """
    stft = Stft.lasting(rate, window_ms=8, overlap=2)
    air_energy, bone_energy = (
        power(stft.analyse(x)[:, stft.band(*BAND_HZ)]).sum(axis=1) + 1e-9 for x in (air, bone)
    )
    span = stft.frames_in(SURROUND_S) | 1
    air_rise, bone_rise = (
        energy / median_filter(energy, span) for energy in (air_energy, bone_energy)
    )
    ring = stft.frames_in(RING_S)
    nearby = np.pad(maximum_filter1d(bone_energy, ring | 1), 2 * ring, "edge")
    sides = np.maximum(nearby[: -4 * ring], nearby[4 * ring :])
    peaks = (
        (bone_rise > 10 ** (RISE_DB / 10))
        & (bone_rise > 10 ** (OVER_AIR_DB / 10) * maximum_filter1d(air_rise, 3))
        & (bone_energy > 10 ** (OVER_VOICE_DB / 10) * sides)
        & (bone_energy > QUIETEST * stft.size**2 / 4)
    )
    ringing = maximum_filter1d(peaks, 2 * ring + 1)
    gain = minimum_filter1d(np.where(ringing, np.minimum(1, bone_rise**-0.5), 1), 3)
    return np.interp(np.arange(len(bone)), np.arange(len(gain)) * stft.hop, gain).astype(np.float32)


def without_knocks(bone: np.ndarray, rate: int) -> np.ndarray:
    """Turn down short knocks on the sensor that are far louder than all of the speech.

    One such knock would outweigh the speech in every estimate. If there is none, the result is the
    given array itself.
    """
    size = round(KNOCK_BLOCK_S * rate)
    blocks = bone[: len(bone) // size * size].reshape(-1, size)
    parts = np.array_split(blocks, len(bone) // BLOCK + 1)
    energy = np.concatenate([part.var(axis=1) for part in parts])
    sustained = minimum_filter1d(energy, SUSTAINED_BLOCKS, mode="constant").max()
    sustained = max(sustained, np.sort(energy)[-max(MOST_KNOCK_BLOCKS, len(energy) // 30) :][0])
    # If nothing else rises above the pauses, the short sound may be the only word.
    has_speech = sustained > 10 * np.quantile(energy, 0.1)
    if not has_speech or energy.max() <= KNOCK_RATIO * sustained:
        return bone
    if _is_vowel(blocks, energy, rate):  # The rest is then another talker, who leaks in.
        return bone
    # The blocks around a knock hold its beginning and its ring.
    is_near = maximum_filter1d(energy > KNOCK_RATIO * sustained, SUSTAINED_BLOCKS)
    limited, offset = bone.copy(), np.median(blocks.mean(axis=1))
    for block in np.flatnonzero(is_near & (energy > sustained)):
        gain = np.sqrt(sustained / energy[block]) / 4
        limited[block * size : (block + 1) * size] = offset + gain * (blocks[block] - offset)
    return limited


def _is_vowel(blocks: np.ndarray, energy: np.ndarray, rate: int) -> bool:
    """Return whether the loudest sound lasts and is periodic, as a short word is and no knock."""
    lasting = minimum_filter1d(energy, 3, mode="constant")
    if lasting.max() < energy.max() / 10:
        return False
    sound = blocks[lasting.argmax() - 1 :][:3].ravel()
    correlation = fft.irfft(power(fft.rfft(sound - sound.mean(), 2 * len(sound))))
    # A slow rumble correlates too, but not again after it has stopped doing so.
    shortest = max(rate // PITCHES_HZ[1], int(np.argmax(correlation < 0)))
    repeats = correlation[shortest : rate // PITCHES_HZ[0]]
    return bool(repeats.max(initial=0) > LEAST_PERIODICITY * correlation[0])
