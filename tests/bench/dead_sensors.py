"""How often a sensor that dies is noticed, and how often a working one is suspected.

usage: python tests/bench/dead_sensors.py AUDIO_DIR

AUDIO_DIR holds pairs/air, pairs/bone, talkers and noise/cafe.flac at 16 kHz. Each pair gets a pause
of 1.2 s in front. A fault takes the first half of the speech, the second half, or 1.5 s between.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from mos_analysis.objective.level import active_level_dbov
from mos_app.batch.recorded_sensor import RecordedSensor
from mos_enhancers import EnhancerError, Recording
from mos_enhancers.bone_simulation import leaked

RATE, PAUSE_S = 16000, 1.2


def is_suspected(air, bone):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            Recording(air, bone, RATE)
        except EnhancerError as error:
            return "dead" in str(error)
    return any("silent" in str(each.message) for each in caught)


def trials(audio, rng):
    air, bone, talkers = (
        [soundfile.read(path)[0] for path in sorted((audio / folder).iterdir())]
        for folder in ("pairs/air", "pairs/bone", "talkers")
    )
    cafe = soundfile.read(audio / "noise/cafe.flac")[0]
    for number, kind, snr in product(range(len(air)), range(3), (-5, 0, 5, 10)):
        clean = np.pad(air[number], (round(PAUSE_S * RATE), 0))
        sources = ([talkers[number % len(talkers)]], talkers, [cafe])[kind]
        noise = sum(np.resize(np.roll(x, rng.integers(len(x))), len(clean)) for x in sources)
        noise *= 10 ** ((active_level_dbov(clean, RATE) - snr) / 20) / noise.std()
        sensor = RecordedSensor(bone[number], RATE, RATE, PAUSE_S)
        leaky, sealed = (sensor.in_noise(clean, noise, db, 0) for db in (-20, -np.inf))
        hiss = rng.normal(0, sealed.std() / 100, len(clean))
        room = leaked(clean + noise, RATE, -26) * sealed.std() / clean.std()
        after = np.arange(len(clean)) / RATE - (len(clean) / RATE + PAUSE_S) / 2
        lost = (after < 0, after > 0, abs(after) < 0.75)[(number + kind) % 3]
        sensors = {
            "works": leaky,
            "works, and is sealed": sealed,
            "falls to a hiss": np.where(lost, hiss, leaky),
            "is sealed, and falls to a hiss": np.where(lost, hiss, sealed),
            "comes off the skin": np.where(lost, hiss + room, leaky),
        }
        for name, each in sensors.items():
            yield {"sensor": name, "SNR": snr, "share": is_suspected(clean + noise, each)}


if __name__ == "__main__":
    table = pd.DataFrame(trials(Path(sys.argv[1]), np.random.default_rng(0)))
    print((100 * table.pivot_table("share", "sensor", "SNR", sort=False)).round())
