"""PESQ through the `pesq` package, on the signals as they came: it aligns them for itself."""

from contextlib import suppress

import numpy as np

from .alignment import SMALL_GAP_S, shifted
from .pauses import pieces_at_pauses
from .pesq_capacity import engine_holds
from .signals import REFERENCE, SILENCE, Signals, Unscorable

PAUSE_DB = -40.0
FLOOR = 1.0
SHORTEST_S = 0.25
TOO_LITTLE_SPEECH = "the reference holds too little speech for PESQ"
SPLIT_NOTE = "too long for the PESQ engine"


def pesq_wb(signals: Signals) -> float:
    if signals.rate < 16000:
        raise Unscorable("wide-band PESQ needs a reference of 16 kHz or more", REFERENCE)
    return _pesq(signals, 16000, "wb")


def pesq_nb(signals: Signals) -> float:
    return _pesq(signals, 16000 if signals.rate >= 16000 else 8000, "nb")


def _pesq(signals: Signals, rate: int, mode: str) -> float:
    import pesq

    assert signals.unaligned is not None
    reference, output = signals.unaligned.at(rate)
    if len(reference) < SHORTEST_S * rate:
        raise Unscorable(TOO_LITTLE_SPEECH, REFERENCE)
    if len(output) < SHORTEST_S * rate:
        raise Unscorable("the output is too short for PESQ")

    pieces = pieces_at_pauses(reference, rate, lambda piece: engine_holds(piece, rate, mode))
    pairs = [(reference, output)]
    if len(pieces) > 1:
        signals.notes.append(f"{SPLIT_NOTE}: the length-weighted mean of {len(pieces)} pieces")
        # The engine aligns each piece, but the cuts must fall in the same pauses of both signals.
        output = shifted(output, round(signals.unaligned.lag_s * rate), len(reference))
        pause = np.std(reference) * 10 ** (PAUSE_DB / 20)
        pairs = [(reference[p], output[p]) for p in pieces if np.std(reference[p]) >= pause]

    scores, lengths = [], []
    for clean, degraded in pairs:
        with suppress(pesq.NoUtterancesError):
            muted = np.ptp(degraded) < SILENCE
            scores.append(FLOOR if muted else pesq.pesq(rate, clean, degraded, mode))
            lengths.append(len(clean))
    if not scores:
        # The engine counts only the reference's speech that the output reaches.
        if len(output) < len(reference) - SMALL_GAP_S * rate:
            raise Unscorable("the output covers too little of the speech for PESQ")
        raise Unscorable(TOO_LITTLE_SPEECH, REFERENCE)
    return float(np.average(scores, weights=lengths))
