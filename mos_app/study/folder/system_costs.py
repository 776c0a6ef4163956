"""Keeps the real-time factor and look-ahead of a study's systems with the study.

The study goes on playing its prepared audio after the sources are replaced or moved, and so it
needs its own copy of the figures that were measured with that audio.
"""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from mos_app.batch.cache import key_of
from mos_app.design.design import Design
from mos_app.io.files import write_whole
from mos_app.sources.costs import Cost, CostRecord, cost_for, record_beside
from mos_app.sources.manifest import Source
from mos_app.sources.resolve import normalised

from .objective_scores import SAVED_SCORES


def kept_costs(folder: Path, design: Design) -> dict[str, Cost]:
    """Return the cost of each system that was measured with all the audio that the study has of it.

    Figures that are found beside the sources are copied into the study.
    """
    by_system: dict[str, list[Source]] = defaultdict(list)
    for source in design.sources:
        if source.role == "system" and source.system in design.all_systems:
            by_system[source.system].append(source)
    costs = {}
    for system, sources in by_system.items():
        digests = [each.digest for each in sources if each.item in design.items]
        record = record_beside(Path(normalised(folder.resolve() / each.path)) for each in sources)
        if record and cost_for(digests, [record]):
            keep_cost(folder, system, record)
        kept = map(
            CostRecord.read, sorted((folder / SAVED_SCORES).glob(f"{_prefix(system)}-*.json"))
        )
        if cost := cost_for(digests, [record, *kept]):
            costs[system] = cost
    return costs


def keep_cost(folder: Path, system: str, record: CostRecord) -> None:
    """Copy a system's figures into a study, unless that is read-only."""
    path = folder / SAVED_SCORES / f"{_prefix(system)}-{key_of(sorted(record.outputs))[:16]}.json"
    with suppress(OSError):
        if CostRecord.read(path) != record:
            write_whole(path, record.to_json())


def _prefix(system: str) -> str:
    return f"cost-{key_of(system)[:16]}"
