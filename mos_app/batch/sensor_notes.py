"""What was done about each file's sensor, summed up for a whole set."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mos_analysis.phrases import counted, listing
from mos_app.io.terminal import say
from mos_enhancers.sensor_lag import drift_in_words, lag_in_words

from .cache import Cache, key_of

SENSOR_KEY = "sensor"


@dataclass(frozen=True)
class SensorNote:
    """The lag and drift that were removed from one file's sensor, or why it was left out."""

    lag_s: float = 0.0
    drift: float = 0.0
    left_out: str = ""

    def as_json(self) -> dict[str, float | str]:
        """Return the file's entry in provenance.json."""
        if self.left_out:
            return {"left_out": self.left_out}
        drift = {"drift_removed_ppm": round(1e6 * self.drift, 1)} if self.drift else {}
        return {"lag_removed_ms": round(1000 * self.lag_s, 2), **drift}


class SensorLog:
    """One system's notes by item, for its provenance file.

    A note is cached under its output's key, so that it is still known after an interrupted run.
    """

    def __init__(self, provenance: Path, cache: Cache, keys: Mapping[str, str]) -> None:
        text = provenance.read_bytes() if provenance.exists() else b""
        self._cache, self._keys = (
            cache,
            {item: key_of(key, SENSOR_KEY) for item, key in keys.items()},
        )
        self._entries: dict[str, Any] = json.loads(text or "{}").get(SENSOR_KEY, {})
        self._entries |= {item: cache.get(key) for item, key in self._keys.items()}
        self.notes: dict[str, SensorNote] = {}  # those of this run

    def forget(self, item: str) -> None:
        """Drop the note of an output that is to be made again."""
        self._entries[item] = None

    def add(self, item: str, note: SensorNote) -> None:
        """Keep the note of an output that has just been made."""
        self.notes[item], self._entries[item] = note, note.as_json()
        self._cache.put(self._keys[item], note.as_json())

    def as_json(self) -> dict[str, Any]:
        """Return the entry for provenance.json, or nothing if there is no sensor."""
        entries = {item: entry for item, entry in self._entries.items() if entry}
        return {SENSOR_KEY: entries} if entries else {}


def say_lags(notes: Mapping[str, SensorNote], recorded_in: str = "") -> None:
    """Say how many files' sensors were shifted and how far, and the same for their clocks."""

    def extent(values: list[float], in_words: Callable[[float], str]) -> str:
        least, most = in_words(min(values)), in_words(max(values))
        files = f" in {len(values):,} of {counted(len(notes), 'file')}" if len(notes) > 1 else ""
        return (least if least == most else f"between {least} and {most}") + files

    if lags := [note.lag_s for note in notes.values() if note.lag_s]:
        where = f" Each file's lag is in {recorded_in}." if recorded_in else ""
        say(f"The bone channel was {extent(lags, lag_in_words)}, and was shifted into step.{where}")
    if drifts := [note.drift for note in notes.values() if note.drift]:
        where = f" Each file's drift is in {recorded_in}." if recorded_in else ""
        say(f"The sensor's clock was {extent(drifts, drift_in_words)}, and was corrected.{where}")


def say_sensors(logs: Mapping[str, SensorLog]) -> None:
    """Say what lags a run removed, and for which items each system did without the sensor."""
    every = [entry for log in logs.values() for entry in log.notes.items()]
    say_lags(
        dict(sorted(every, key=lambda entry: bool(entry[1].lag_s or entry[1].drift))),
        "provenance.json",
    )
    for system, log in logs.items():
        if items := sorted(item for item, note in log.notes.items() if note.left_out):
            reason = log.notes[items[0]].left_out
            say(f"{system} did without the bone channel for {listing(items, 3)}. {reason}")
