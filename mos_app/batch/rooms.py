"""Room impulse responses, read from files or simulated, and speech as it sounds in a room."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from mos_analysis.objective.signals import resample
from mos_app.errors import UserError
from mos_app.io.audio.io import read_audio

LONGEST_RESPONSE_S = 20.0
EARLY_S = 0.05  # reflections up to here belong to the target, as in the URGENT challenge
ONSET_SHARE = 0.1  # the direct sound is the first to reach this share of the response's peak
DIRECT_S = 0.001  # and it peaks within this time

ROOM_M = ((5.0, 4.0, 2.7), (8.0, 6.0, 3.3))  # the range of sizes for an RT60 of 0.5 s
DISTANCE_M = (1.0, 2.0)  # from the talker to the microphone
WALL_M = 0.5  # how far both stay from the walls
RT60_TOLERANCE, MOST_TRIES = 0.02, 6


def require_simulator() -> None:
    """Raise UserError if the library that simulates rooms is not installed."""
    if not find_spec("pyroomacoustics"):
        raise UserError(
            '`rt60` needs an extra: pip install ".[rooms]" in the mos-app folder. Measured '
            "responses, given as `rir`, need none."
        )


def read_response(path: Path, rate: int) -> np.ndarray:
    """Return the first channel of a response at `rate`. The mean of an array's would be no room."""
    audio = read_audio(path, 1)
    if audio.seconds > LONGEST_RESPONSE_S or not audio.samples.any():
        raise UserError(
            f"{path} is silent or longer than {LONGEST_RESPONSE_S:g} s. Give a room's impulse "
            "response as `rir`."
        )
    # Without this margin, resampling would cut the ringing off a response that starts at its peak.
    padded = np.pad(audio.samples.astype(np.float64), audio.rate // 100)
    return resample(padded, audio.rate, rate)


@lru_cache(maxsize=32)
def simulated_response(rt60_s: float, rate: int, seed: int) -> tuple[np.ndarray, float]:
    """Simulate a random rectangular room by image sources. Return its response and measured RT60.

    Sabine's formula misses by up to a third, so the walls' absorption is corrected until the decay
    over 30 dB gives the wanted time.
    """
    import pyroomacoustics as pra

    pra.constants.set("num_threads", 1)  # The order of a sum must not depend on the machine.
    rng = np.random.default_rng(seed)
    # A longer time goes with a larger room, which also bounds the number of images.
    size = rng.uniform(*ROOM_M) * max(0.7, (rt60_s / 0.5) ** 0.7)
    while True:
        talker, microphone = rng.uniform(WALL_M, size - WALL_M, (2, 3))
        if DISTANCE_M[0] <= np.linalg.norm(talker - microphone) <= DISTANCE_M[1]:
            break
    exponent, order = pra.inverse_sabine(rt60_s, size)
    tries = []
    for _ in range(MOST_TRIES):
        walls = pra.Material(float(-np.expm1(-exponent)))
        room = pra.ShoeBox(size, rate, materials=walls, max_order=order)
        room.add_source(talker).add_microphone(microphone).compute_rir()
        response = room.rir[0][0].astype(np.float64)
        measured = float(pra.experimental.measure_rt60(response, rate, decay_db=30))
        tries.append((response, measured))
        if abs(measured / rt60_s - 1) <= RT60_TOLERANCE:
            break
        exponent *= measured / rt60_s
    return min(tries, key=lambda each: abs(each[1] - rt60_s))


def in_room(dry: np.ndarray, response: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Return speech with all of a room's reflections, and with only the early ones.

    In both, the direct sound has the timing and polarity of `dry`. The second has its power.
    """
    from scipy.signal import fftconvolve  # slow to import, and only workers need it

    size = np.abs(response)
    onset = int(np.argmax(size >= ONSET_SHARE * size.max()))
    direct = onset + int(size[onset : onset + round(DIRECT_S * rate) + 1].argmax())
    whole, early = (
        fftconvolve(dry, part)[direct : direct + len(dry)]
        for part in (response, response[: direct + round(EARLY_S * rate)])
    )
    gain = np.sign(response[direct]) * dry.std() / early.std()
    return gain * whole, gain * early
