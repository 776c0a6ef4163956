"""Turns recordings into one folder per system, redoing only what has changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..audio.io import write_audio
from ..errors import UserError, counted, listing
from ..files import refuse_overlap, sha256
from ..outputs import Outputs
from ..terminal import say
from .cache import CACHE_FOLDER, Cache, key_of
from .channels import Channels, Take
from .run_system import apply_system
from .systems import System
from .workers import WorkerDied, run_jobs

RECORD = "provenance.json"
MOST_SHOWN = 20


@dataclass(frozen=True)
class Job:
    system: System
    take: Take
    output: Path
    draft: Path


@dataclass(frozen=True)
class Outcome:
    made: bool
    messages: list[str]


def enhance_folders(
    channels: Channels, systems: Sequence[System], out: Path, cluster: str | None = None
) -> tuple[int, int]:
    """Write `out/SYSTEM/<item>.wav`. Gives the number of files made, and the number kept."""
    takes = channels.takes
    for system in systems:
        if system.needs_bone and not channels.has_bone:
            raise UserError(f"{system.name} needs a bone channel. Give --bone or --bone-channel.")
    wanted = {
        out / system.name / f"{item}.wav": (system, item) for system in systems for item in takes
    }
    refuse_overlap([*(out / system.name for system in systems), *wanted], channels.inputs)
    outputs = Outputs(out, "enhance")
    outputs.claim([*wanted, *(out / system.name / RECORD for system in systems)])

    records = {
        system.name: {"mos-app": version("mos-app"), **system.provenance()} for system in systems
    }
    inputs = _input_digests(takes)
    earlier = {name: _other_inputs(out / name, record, inputs) for name, record in records.items()}
    keys = {path: key_of(records[each.name], inputs[item]) for path, (each, item) in wanted.items()}
    kept = Cache(out / CACHE_FOLDER)
    stale = [path for path in wanted if not path.exists() or kept.get(keys[path]) != sha256(path)]
    # An old output must not stay under a record of new settings, even if this run is cut short.
    for path in stale:
        outputs.remove(path)
    for name, record in records.items():
        complete = record | {"inputs": earlier[name] | inputs}
        outputs.write(out / name / RECORD, json.dumps(complete, indent=1, ensure_ascii=False))

    failed, messages = 0, []
    with outputs:
        jobs = [
            Job(wanted[path][0], takes[wanted[path][1]], path, outputs.draft(path))
            for path in stale
        ]
        for job, outcome in run_jobs(_run, jobs, "Enhancing", cluster):
            if isinstance(outcome, WorkerDied):
                outcome = Outcome(False, [f"{job.take.air}: {outcome.reason}."])
            if outcome.made:
                kept.put(keys[job.output], outputs.publish(job.draft, job.output))
            failed += not outcome.made
            messages += outcome.messages
    _show(list(dict.fromkeys(messages)))
    if failed:
        raise UserError(
            f"{counted(failed, 'file')} of {len(wanted):,} could not be made; the others are "
            f"in {out}."
        )
    return len(stale), len(wanted) - len(stale)


def _input_digests(takes: dict[str, Take]) -> dict[str, Any]:
    digest = cache(sha256)  # one file may hold both channels
    return {
        item: {
            "air": digest(take.air),
            "bone": take.bone and digest(take.bone),
            "channels": [take.air_channel, take.bone_channel],
        }
        for item, take in takes.items()
    }


def _other_inputs(folder: Path, record: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    """Of earlier outputs that this run leaves alone. They must have had the same settings."""
    content = (folder / RECORD).read_bytes() if (folder / RECORD).exists() else b""
    before = json.loads(content or "{}")  # claimed, so it is as it was written
    others = {
        item: hashes
        for item, hashes in before.pop("inputs", {}).items()
        if item not in inputs and (folder / f"{item}.wav").exists()
    }
    if others and before != record:
        raise UserError(
            f"{folder} also holds {listing(others, 2)}, made with other settings. Remove those, "
            "or name this system apart with --method NAME=METHOD."
        )
    return others


def _show(messages: list[str]) -> None:
    for message in messages[:MOST_SHOWN]:
        say(message)
    if len(messages) > MOST_SHOWN:
        say(f"And {len(messages) - MOST_SHOWN:,} more like these.")


def _run(job: Job) -> Outcome:
    try:
        with job.take.noting_problems() as doubts:
            write_audio(job.draft, apply_system(job.system, job.take))
    except UserError as error:
        return Outcome(False, [str(error)])
    return Outcome(True, doubts)
