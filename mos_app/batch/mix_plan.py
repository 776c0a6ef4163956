"""Chooses the conditions of a test set's items: every combination, or random draws."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from mos_app.errors import UserError
from mos_app.io.audio.codecs import Codec
from mos_app.sources.mixture_names import mixture_name

from .cache import key_of

MOST_ITEMS = 100_000
NONE = "none"
# Each degradation's name, as in `probability`, and its field of `Condition`.
DEGRADATIONS = {
    "room": "room",
    "clipping": "clipping_pct",
    "bandwidth": "bandwidth_hz",
    "codec": "codec",
    "packet_loss": "loss_pct",
}
# What each column of items.csv holds for an item without that degradation.
UNDEGRADED = {
    "room": NONE,
    "rt60_s": "0",
    "clipping_pct": "0",
    "bandwidth_hz": NONE,
    "codec": NONE,
    "packet_loss_pct": "0",
    "burst_packets": "0",
}


@dataclass(frozen=True)
class NamedFile:
    """A noise or a room's response, with the name that it has in items' names."""

    name: str
    path: Path

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Condition:
    """What is done to the speech of one item. None or 0 leaves a degradation out."""

    noise: NamedFile | None = None
    snr_db: float = math.inf
    room: NamedFile | float | None = None  # a response, or the RT60 of one to simulate
    clipping_pct: float = 0
    bandwidth_hz: float = 0
    codec: Codec | None = None
    loss_pct: float = 0
    burst: float = 1

    def noisy_name(self, sentence: str) -> str:
        """Return the name that the item would have with its noise alone."""
        return mixture_name(sentence, self.noise.name, self.snr_db) if self.noise else sentence

    def name(self, sentence: str) -> str:
        """Return a name for the item that states the whole condition."""
        parts = [
            self.noisy_name(sentence),
            self.room
            and (self.room.name if isinstance(self.room, NamedFile) else f"rt{self.room:g}s"),
            self.clipping_pct and f"clip{self.clipping_pct:g}",
            self.bandwidth_hz and f"{self.bandwidth_hz:g}Hz",
            self.codec and str(self.codec).replace(":", "-"),
            self.loss_pct and f"loss{self.loss_pct:g}x{self.burst:g}",
        ]
        return "_".join(part for part in parts if part)

    def attributes(self) -> dict[str, str]:
        """Return the item's cells of items.csv, for the degradations that it has."""
        cells = {"noise": self.noise.name, "snr_db": str(self.snr_db)} if self.noise else {}
        is_file = isinstance(self.room, NamedFile)
        values = {
            "room" if is_file else "rt60_s": self.room,
            "clipping_pct": self.clipping_pct,
            "bandwidth_hz": self.bandwidth_hz,
            "codec": self.codec,
            "packet_loss_pct": self.loss_pct,
            "burst_packets": self.loss_pct and self.burst,
        }
        return cells | {
            column: f"{value:g}" if isinstance(value, int | float) else str(value)
            for column, value in values.items()
            if value
        }


@dataclass(frozen=True)
class PlannedItem:
    """One item of a set. `draw` counts a sentence's random draws from 1, and is otherwise 0."""

    name: str
    sentence: str
    condition: Condition
    draw: int = 0


@dataclass(frozen=True)
class Plan:
    """The values that each field of `Condition` may take, and how they are combined.

    With `draws`, each sentence gets that many random conditions, in which a degradation occurs with
    its `probability`. Otherwise it gets every combination.
    """

    values: Mapping[str, Sequence[Any]]
    seed: int = 0
    draws: int | None = None
    probability: Mapping[str, float] = field(default_factory=dict)  # by field of `Condition`

    def items(self, sentences: Sequence[str]) -> Iterator[PlannedItem]:
        """Yield the items, sentence by sentence. Raise UserError at once if there are too many."""
        each = self.draws or math.prod(map(len, self.values.values()))
        if len(sentences) * each > MOST_ITEMS:
            raise UserError(
                f"{len(sentences):,} clean files in {each:,} conditions are over the limit of "
                f"{MOST_ITEMS:,} items. Give fewer, or let `draws` pick a few for each file."
            )
        for sentence in sentences:
            if self.draws:
                for draw in range(1, self.draws + 1):
                    condition = self._drawn(sentence, draw)
                    yield PlannedItem(f"{sentence}_{draw}", sentence, condition, draw)
            else:
                for condition in self._combinations:
                    yield PlannedItem(condition.name(sentence), sentence, condition)

    @cached_property
    def _combinations(self) -> list[Condition]:
        every = (
            Condition(**dict(zip(self.values, values, strict=True)))
            for values in product(*self.values.values())
        )
        return list(dict.fromkeys(c if c.loss_pct else replace(c, burst=1) for c in every))

    def _drawn(self, sentence: str, draw: int) -> Condition:
        """Draw each field with a seed of its own, so that no other option changes its value.

        Every value gets a random rank and the highest wins (rendezvous hashing). So a value that is
        added, such as a noise file, changes only the items that it wins.
        """
        chosen = {}
        for name, values in self.values.items():
            key = int(key_of(self.seed, sentence, draw, name), 16)
            if (key >> 64) % 2**32 / 2**32 < self.probability.get(name, 1):
                ranks = _scrambled(self._keys[name] ^ np.uint64(key % 2**64))
                chosen[name] = values[int(ranks.argmax())]
        return Condition(**chosen)

    @cached_property
    def _keys(self) -> dict[str, np.ndarray]:
        return {
            name: np.array([int(key_of(str(each)), 16) % 2**64 for each in values], np.uint64)
            for name, values in self.values.items()
        }


def _scrambled(keys: np.ndarray) -> np.ndarray:
    """Hash many 64-bit numbers at once, by the last step of SplitMix64."""
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> 31)
