"""Brings a sensor that has a sample rate of its own to the air microphone's rate."""

from fractions import Fraction

import numpy as np
from scipy import fft

from .errors import EnhancerError
from .stft import power

SENSOR_RATES_HZ = (1000, 96000)
AUDIO_RATE_HZ = 8000  # a slower sensor is taken for an accelerometer
MOTION_HZ = 50.0  # below this, an accelerometer feels gravity and the head's movement, not speech
ZERO_CROSSINGS = 32
BLOCK = 1 << 21  # long signals are processed in blocks of this many samples, to save memory
NARROW_HZ = 2000.0  # a sensor that is empty above a lower frequency than this gets hiss there
EMPTY_SHARE = 1e-7  # a band with less than this share of the strongest one's power is empty
BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)  # a window with side lobes under that
HISS_PER_HZ = 4e-7  # the power of that hiss, which sums to 25 dB under the signal over 8 kHz


def at_air_rate(bone: np.ndarray, bone_rate: float, rate: int) -> np.ndarray:
    """Resample a sensor's signal without delaying it, and remove any gravity and movement."""
    if not SENSOR_RATES_HZ[0] <= bone_rate <= SENSOR_RATES_HZ[1]:
        raise EnhancerError(f"the bone's rate is {bone_rate:g} Hz; it must be from 1 to 96 kHz")
    if bone_rate == rate:
        return bone
    from scipy.signal import butter, firwin, resample_poly, sosfiltfilt  # slow to import

    # An offset would become a step at each end.
    centred = bone - bone.mean(dtype=np.float64) if np.ptp(bone) else np.zeros(len(bone))
    if bone_rate < AUDIO_RATE_HZ:
        highpass = butter(4, MOTION_HZ, "highpass", fs=bone_rate, output="sos")
        centred = sosfiltfilt(highpass, centred, padlen=min(len(bone) - 1, round(bone_rate / 10)))
    down, up = Fraction(bone_rate / rate).limit_denominator(rate).as_integer_ratio()
    if up == down:
        return bone
    factor = max(up, down)
    lowpass = firwin(2 * ZERO_CROSSINGS * factor + 1, 0.93 / factor, window=("kaiser", 8.0))
    result = np.empty(-(-len(bone) * up // down), np.result_type(bone, np.float32))
    # Blocks start at instants that both rates share, and overlap by the length of the filter.
    step, margin = (BLOCK // factor + 1) * down, (len(lowpass) // (up * down) + 1) * down
    for start in range(0, len(bone), step):
        before = min(start, margin)
        block = resample_poly(
            centred[start - before : start + step + margin], up, down, window=lowpass
        )
        destination = result[start * up // down :][: step * up // down]
        destination[:] = block[before * up // down :][: len(destination)]
    return result


def with_empty_band_filled(bone: np.ndarray, rate: int) -> np.ndarray:
    """Add steady hiss above the band of a slow sensor, whose signal has unit power.

    The side lobes of an analysis window spill speech into an empty band. The enhancers would take
    that for a band that the sensor hears well, and trust it over the air microphone.
    """
    size = round(0.032 * rate)
    frames = bone[: len(bone) // size * size].reshape(-1, size)
    window = np.cos(2 * np.pi * np.outer(np.arange(size) / size, range(4))) @ BLACKMAN_HARRIS
    spectra = fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window.astype(bone.dtype))
    hz, density = fft.rfftfreq(size, 1 / rate), np.median(power(spectra), axis=0)
    top_hz = max(hz[density >= EMPTY_SHARE * density.max()][-1], SENSOR_RATES_HZ[0] / 2)
    if top_hz >= NARROW_HZ:
        return bone
    from scipy.signal import butter, sosfilt

    hiss = np.random.default_rng(2).normal(0, np.sqrt(HISS_PER_HZ * rate / 2), len(bone))
    highpass = butter(4, 0.8 * top_hz, "highpass", fs=rate, output="sos")
    return bone + sosfilt(highpass, hiss).astype(bone.dtype)
