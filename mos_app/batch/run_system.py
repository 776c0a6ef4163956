"""Runs one system on one recording, and returns its output at the recording's sample rate."""

import subprocess
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mos_analysis.objective.alignment import Alignment, align, shifted
from mos_analysis.objective.signals import resample
from mos_app.io.audio.io import Audio, AudioError, read_audio, write_audio
from mos_app.io.files import sha256
from mos_enhancers import EnhancerError, LiveModel, Model, enhance, load_model
from mos_enhancers.registry import enhance_recording

from .own_function import LoadedFunction, returned_audio
from .recordings import Pair
from .systems import System, describe_error

LENGTH_TOLERANCE_S = 1.0

Stopwatch = Callable[[], AbstractContextManager[object]]

_loaded: dict[str, LoadedFunction] = {}  # in this worker, by the token of their system


@dataclass(frozen=True)
class OutputTiming:
    """The alignment of an external system's output with its input of `length` samples."""

    alignment: Alignment
    length: int

    def corrected(self, output: Audio) -> Audio:
        """Return the output with the input's length, and with its delay removed if known."""
        lag = self.alignment.lag(output.rate)
        return Audio(shifted(output.samples, lag, self.length), output.rate)


def apply_system(system: System, pair: Pair) -> tuple[Audio, OutputTiming | None]:
    """Return a system's uncorrected output, and its timing.

    The timing is None for a built-in method, since those add no delay.
    """
    air = pair.air
    if pair.recording:
        samples = enhance_recording(
            system.method, pair.recording, _model(system), system.parameters
        )
        return Audio(samples, air.rate), None
    output = run_system(system, air, pair.bone)
    if system.is_built_in:
        return output, None
    samples = resample(output.samples, output.rate, air.rate)
    timing = OutputTiming(align(air.samples, samples, air.rate), len(air.samples))
    return Audio(samples, air.rate), timing


def run_system(
    system: System, air: Audio, bone: np.ndarray | None, stopwatch: Stopwatch = nullcontext
) -> Audio:
    """Return a system's output as it gives it, at its own rate and with any delay.

    Only the system's own work is done within `stopwatch`.
    """
    if system.is_built_in:
        model = _model(system)
        with stopwatch():
            samples = enhance(
                system.method, air.samples, bone, air.rate, model=model, **system.parameters
            )
        return Audio(samples, air.rate)
    output = (_from_command if system.command else _from_function)(system, air, bone, stopwatch)
    if output.samples.ndim != 1 or not np.isfinite(output.samples).all() or not output.samples.size:
        raise EnhancerError(f"{system.name} must return one channel of finite samples")
    if abs(output.seconds - air.seconds) > min(LENGTH_TOLERANCE_S, air.seconds / 4):
        raise EnhancerError(
            f"{system.name} returned {output.seconds:.2f} s of audio for an input of "
            f"{air.seconds:.2f} s; check its sample rate"
        )
    return output


def _model(system: System) -> Model | LiveModel | None:
    return _loaded_model(system.model, sha256(system.model)) if system.model else None


@cache
def _loaded_model(path: Path, _digest: str) -> Model | LiveModel:
    """Load a model once in each worker, and again if the file's digest changes."""
    return load_model(path)


def _from_function(
    system: System, air: Audio, bone: np.ndarray | None, stopwatch: Stopwatch
) -> Audio:
    if system.token not in _loaded:
        target = system.function()
        try:
            _loaded[system.token] = LoadedFunction(
                system.name, target, system.parameters, system.model
            )
        except Exception as error:
            raise EnhancerError(f"loading {system.method} raised {describe_error(error)}") from None
    function = _loaded[system.token]
    with stopwatch():
        try:
            result = function(air, bone)
        except Exception as error:
            call = function.form.describe().removeprefix("f")
            raise EnhancerError(f"{system.method}{call} raised {describe_error(error)}") from None
        # Fetching the result is what waits for a GPU to finish.
        return returned_audio(system.name, result, air.rate)


def _from_command(
    system: System, air: Audio, bone: np.ndarray | None, stopwatch: Stopwatch
) -> Audio:
    """Run a program on WAV copies with simple names, so it cannot damage or misread an input."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{name}.wav") for name in ("air", "bone", "out")}
        write_audio(paths["air"], air)
        if bone is not None:
            write_audio(paths["bone"], Audio(bone, air.rate))
        if system.model:
            paths["model"] = system.model
        command = list(system.command)
        for name, path in paths.items():
            command = [part.replace(f"{{{name}}}", str(path)) for part in command]
        with stopwatch():
            run = subprocess.run(
                command,
                cwd=system.directory,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        if run.returncode:
            last_line = (run.stderr.strip().splitlines() or ["no message"])[-1]
            raise EnhancerError(f"{system.name} ended with status {run.returncode}: {last_line}")
        try:
            return read_audio(paths["out"])
        except AudioError:
            raise EnhancerError(f"{system.name} wrote no readable audio to {{out}}") from None
