"""What a worker does for one item of a test set. Workers import this without the tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mos_app.io.audio.io import Audio, read_audio, read_header, write_audio
from mos_enhancers import EnhancerError, Recording
from mos_enhancers.sensor_rate import SENSOR_RATES_HZ

from .mix_plan import PlannedItem
from .mixture import MixSettings, mix_item
from .recorded_sensor import RecordedSensor
from .recordings import RecordingFiles
from .sensor_notes import SensorNote


@dataclass(frozen=True)
class MixingJob:
    """One item for a worker to make."""

    item: PlannedItem
    files: RecordingFiles
    settings: MixSettings
    drafts: Mapping[str, Path]  # by channel
    run: str  # tells this run from earlier ones, since which a noise file may have changed


@dataclass(frozen=True)
class MixingOutput:
    """What a worker reports about an item that it has made."""

    measured: dict[str, float]
    sensor: SensorNote | None = None
    warnings: list[str] = field(default_factory=list)


@lru_cache(maxsize=1)
def _noise(path: Path, _run_token: str) -> Audio:
    return read_audio(path)


def run_mixing_job(job: MixingJob) -> MixingOutput | str:
    """Make an item's drafts, or return why they cannot be made."""
    files, noise = job.files, job.item.condition.noise
    speech, sensor, note = files.read_air(), None, None
    with files.noting_problems() as warnings:
        if files.bone:
            pair = Recording(speech.samples, files.read_bone(speech.rate), speech.rate)
            own_rate = read_header(files.bone, SENSOR_RATES_HZ[0]).rate
            sensor = RecordedSensor(pair.bone, speech.rate, own_rate, job.settings.lead_in_s)
            note = SensorNote(pair.lag, pair.drift)
    try:
        added = _noise(noise.path, job.run) if noise else None
        mixed = mix_item(job.item, speech, added, job.settings, sensor)
    except EnhancerError as error:
        return f"{files.air}{f' with {noise.path}' if noise else ''}: {error}."
    for name, audio in mixed.signals.items():
        write_audio(job.drafts[name], audio)
    timing = {"bone_lag_ms": 1000 * note.lag_s, "bone_drift_ppm": 1e6 * note.drift} if note else {}
    return MixingOutput(mixed.measured | timing, note, warnings)
