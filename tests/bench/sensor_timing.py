"""How the enhancers fare with a late, slow or drifting sensor.

usage: python tests/bench/sensor_timing.py BENCH_DIR

BENCH_DIR holds clean/, air/ and bone/ at 16 kHz, as for enhancer_quality.py.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import soundfile
from pesq import pesq
from pystoi import stoi
from scipy.signal import resample, resample_poly

from mos_enhancers import ChannelWarning, enhance

RATE = 16000


def show(name, cleans, outputs):
    pairs = zip(cleans, outputs, strict=True)
    means = np.mean([(pesq(RATE, c, o, "wb"), stoi(c, o, RATE)) for c, o in pairs], axis=0)
    print(f"| {name} | {means[0]:.3f} | {means[1]:.3f} |", flush=True)


def main(bench):
    names = sorted(path.name for path in (bench / "air").iterdir())
    cleans, airs, bones = (
        [soundfile.read(bench / part / name)[0] for name in names]
        for part in ("clean", "air", "bone")
    )
    show("noisy air", cleans, airs)
    cases = [(ms, RATE) for ms in (0, -5, 3, 10, 17, 300)] + [(0, hz) for hz in (3333, 1600, 1000)]
    for lag_ms, rate in cases:
        lag = lag_ms * RATE // 1000
        sensors = (
            resample_poly(np.pad(b, (max(lag, 0), 0))[max(-lag, 0) :], rate, RATE) for b in bones
        )
        outputs = [
            enhance("fusion", air, sensor, RATE, bone_rate=rate)
            for air, sensor in zip(airs, sensors, strict=True)
        ]
        show(f"{lag_ms} ms, {rate} Hz", cleans, outputs)
    for ppm in (20, 100, 1000):
        sensors = (resample(b, round(len(b) * (1 + ppm / 1e6))) for b in bones)
        outputs = [enhance("fusion", *pair, RATE) for pair in zip(airs, sensors, strict=True)]
        show(f"{ppm} ppm fast", cleans, outputs)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ChannelWarning)
    main(Path(sys.argv[1]))
