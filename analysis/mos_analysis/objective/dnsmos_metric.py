"""DNSMOS P.835 through the `speechmos` package, which needs no clean reference."""

import numpy as np

from .signals import Signals, resample

RATE = 16000
LEVEL_DBOV = -26.0  # the model marks quiet speech down, so a system's gain would move its score


def dnsmos(signals: Signals, scale: str) -> float:
    if "dnsmos" not in signals.shared:
        from speechmos import dnsmos as engine

        from .level import active_level_dbov

        speech = resample(signals.output - signals.output.mean(), signals.rate, RATE)
        speech = speech * 10 ** ((LEVEL_DBOV - active_level_dbov(speech, RATE)) / 20)
        signals.shared["dnsmos"] = engine.run(speech / max(1.0, np.abs(speech).max()), RATE)
    return float(signals.shared["dnsmos"][f"{scale}_mos"])
