"""What a system costs to run, and the file that keeps those figures beside its audio.

The file lists the digest of every output that the figures are for. They are used only for audio
that it lists, so they cannot outlive it, whoever replaces or copies the files.
"""

import json
import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mos_app.io.files import sha256
from mos_app.io.terminal import say_once

from .manifest import Manifest

COST_FILE = "system-cost.json"
FORMAT = 1


@dataclass(frozen=True)
class Cost:
    """A system's real-time factor and look-ahead. A figure that is not known is None.

    The look-ahead is infinite if the system uses the whole recording. `measured_by` has the form
    "mos-app VERSION on PROCESSOR", and `note` says what else a reader must know of the figures.
    """

    rtf: float | None
    look_ahead_ms: float | None
    measured_by: str
    note: str = ""

    def __post_init__(self) -> None:
        figures = (self.rtf or 0, self.look_ahead_ms or 0)
        if not all(each >= 0 for each in figures) or self.rtf == math.inf:
            raise ValueError("A figure is negative or no number.")

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Cost":
        """Return the cost that `to_values` gave these values for."""
        rtf, ahead = (
            None if values[k] is None else float(values[k]) for k in ("rtf", "look_ahead_ms")
        )
        return cls(rtf, ahead, str(values["measured_by"]), str(values["note"]))

    def to_values(self) -> dict[str, Any]:
        """Return the fields for JSON, which has no infinite number."""
        return asdict(self) | ({"look_ahead_ms": "inf"} if self.look_ahead_ms == math.inf else {})

    @property
    def processor(self) -> str:
        """The processor that we measured on. It is empty if the figures were only stated."""
        return (
            self.measured_by.partition(" on ")[2] if self.measured_by.startswith("mos-app ") else ""
        )

    @property
    def rtf_text(self) -> str:
        """The real-time factor to two digits, which is as well as timings repeat."""
        if not self.rtf:
            return "" if self.rtf is None else "0"
        if self.rtf < 0.0001:
            return "<0.0001"
        return f"{self.rtf:.{max(0, 1 - math.floor(math.log10(float(f'{self.rtf:.2g}'))))}f}"

    @property
    def look_ahead_text(self) -> str:
        if self.look_ahead_ms is None:
            return ""
        return "whole recording" if self.look_ahead_ms == math.inf else f"{self.look_ahead_ms:.1f}"


@dataclass(frozen=True)
class CostRecord:
    """A system's cost, with the digests of the outputs that it holds for."""

    cost: Cost
    outputs: frozenset[str]

    def to_json(self) -> str:
        """Return the text of the file."""
        values = self.cost.to_values()
        return json.dumps({"format": FORMAT, **values, "outputs": sorted(self.outputs)}, indent=1)

    @classmethod
    def read(cls, path: Path) -> "CostRecord | None":
        """Return the record in a file, or None if there is none that can be used."""
        if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
            return None
        try:
            values = json.loads(path.read_bytes())
            if values["format"] != FORMAT:
                raise ValueError
            return cls(Cost.from_values(values), frozenset(values["outputs"]))
        except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
            say_once(
                f"{path} is damaged or from a newer mos-app, so its figures are left out. Delete "
                "it, and run `mos enhance --measure` again."
            )
            return None


def record_beside(files: Iterable[Path]) -> CostRecord | None:
    """Return the record in the nearest folder that holds one of a system's files, or is above."""
    folders = next((path.absolute().parents for path in files), ())
    paths = (folder / COST_FILE for folder in folders)
    return next((CostRecord.read(path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113


def cost_for(digests: Collection[str | None], records: Iterable[CostRecord | None]) -> Cost | None:
    """Return the cost in the first of the records that lists all these outputs."""
    return next((r.cost for r in records if r and digests and r.outputs.issuperset(digests)), None)


def costs_of(manifest: Manifest) -> dict[str, Cost]:
    """Return the cost of each system whose files are all as they were when it was measured."""
    costs = {}
    for system, files in manifest.systems.items():
        if not (record := record_beside(files.values())):
            continue
        try:
            cost = cost_for([sha256(path) for path in files.values()], [record])
        except OSError:
            cost = None
        if cost:
            costs[system] = cost
        else:
            say_once(
                f"The real-time factor and look-ahead of {system} are left out, since they were "
                "measured with other audio. Run `mos enhance --measure` again."
            )
    return costs
