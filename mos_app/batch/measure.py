"""Measures what systems cost to run: their real-time factor and their look-ahead."""

import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from mos_app.errors import UserError
from mos_app.io.audio.io import read_header
from mos_app.io.signature import signature
from mos_app.io.terminal import is_windows
from mos_app.sources.costs import Cost
from mos_enhancers import EnhancerError

from .look_ahead import Unmeasurable, is_16_bit, look_ahead_s
from .real_time import Signals, excerpt, gpu_in_use, processor_name, real_time_factor
from .recordings import RecordingFiles
from .run_system import run_system
from .system_input import input_for
from .systems import System
from .workers import WorkerDied, renew_workers, run_jobs

MOST_TIMED_FILES = 4
MOST_TIMED_S = 15.0  # of each file
# The longer excerpt is used only if the system looks ahead through all of the shorter one.
PROBED_S = (10.0, 120.0)
WAITING = 2.0  # A system whose wall time is this many times its CPU time may work elsewhere.
LEAST_WAITING = 0.01  # seconds for each second of audio


@dataclass(frozen=True)
class MeasuringJob:
    """One system, the recordings to time it on, and the one to probe, with its output's delay."""

    system: System
    timed: Sequence[RecordingFiles]
    probed: RecordingFiles
    delay_s: float | None


def measure_system(
    system: System, delays: Mapping[RecordingFiles, float | None], cluster: str | None
) -> Cost:
    """Measure a system on some of the recordings. `delays` has the delay of each one's output.

    No other worker is busy meanwhile, since that would slow the system down. External code gets a
    new worker, so that a GPU that another system has used is not taken for its own.
    """
    by_length = sorted(delays, key=lambda files: read_header(files.air).seconds)
    count = min(MOST_TIMED_FILES, len(by_length))
    timed = [by_length[(2 * n + 1) * len(by_length) // (2 * count)] for n in range(count)]
    probed = next((each for each in reversed(by_length) if delays[each] is not None), by_length[-1])
    if not system.is_built_in:
        renew_workers(cluster)
    job = MeasuringJob(system, timed, probed, delays[probed])
    ((_, result),) = run_jobs(_measure, [job], f"Measuring {system.name}", cluster)
    if isinstance(result, Cost):
        return result
    reason = "its worker process died" if isinstance(result, WorkerDied) else result.rstrip(".")
    raise UserError(f"{system.name} could not be measured: {reason}.")


def _measure(job: MeasuringJob) -> Cost | str:
    """Return the cost, or the reason why the system cannot be run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            rtf, on_time = _time(job)
            ahead_ms, on_look_ahead = _probe(job)
    except (UserError, EnhancerError) as error:
        return str(error)
    note = "; ".join(filter(None, [*on_time, on_look_ahead]))
    return Cost(rtf, ahead_ms, f"{signature()} on {processor_name()}", note)


def _signals(system: System, files: RecordingFiles) -> Signals:
    """Return what the system was given to enhance, with any lag of the sensor removed."""
    pair = input_for(system, files)
    return pair.air, pair.bone


def _time(job: MeasuringJob) -> tuple[float, list[str]]:
    """Return the real-time factor, and what must be said about it."""
    system = job.system
    pairs = [_signals(system, files) for files in job.timed]
    time = partial(
        real_time_factor, partial(run_system, system), may_start_up=not system.is_built_in
    )
    try:
        found = time([excerpt(pair, MOST_TIMED_S) for pair in pairs])
    except EnhancerError:  # An excerpt may hold no speech.
        found = time(pairs)
    notes = []
    if found.includes_start_up:
        notes.append("the RTF includes any start-up for each file, which could not be separated")
    rtf = found.cpu
    if not system.is_built_in and (gpu := gpu_in_use()):
        rtf = found.wall
        notes.append(f"the RTF is wall time, with a GPU ({gpu})")
    elif system.command and is_windows():
        rtf = found.wall
        notes.append("the RTF is wall time")
    elif not system.is_built_in and found.wall > max(WAITING * found.cpu, LEAST_WAITING):
        notes.append(f"the RTF in wall time is {found.wall:.2g}, as on a GPU or a busy machine")
    return float(f"{max(rtf, 0):.4g}"), notes


def _probe(job: MeasuringJob) -> tuple[float | None, str]:
    """Return the look-ahead in milliseconds, or None and the reason."""
    pair, reason = _signals(job.system, job.probed), "it fails on an excerpt of a recording"
    found = None
    for seconds in PROBED_S:
        try:
            with suppress(EnhancerError):
                found = look_ahead_s(
                    partial(run_system, job.system), *excerpt(pair, seconds), job.delay_s
                )
        except Unmeasurable as error:
            found, reason = None, str(error)
        if seconds >= pair[0].seconds or found not in (None, math.inf):
            break
    if found is None:
        return None, f"no look-ahead is given, since {reason}"
    if found == math.inf:
        is_cut = pair[0].seconds > PROBED_S[-1]
        return found, f"only {PROBED_S[-1]:g} s of a recording were probed" if is_cut else ""
    is_coarse = found > 0 and is_16_bit(run_system(job.system, *excerpt(pair, seconds)))
    coarse = "the look-ahead may be a few ms more, since 16-bit output hides the ends of a window"
    return round(1000 * found, 3), coarse if is_coarse else ""
