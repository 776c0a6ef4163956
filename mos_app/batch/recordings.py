"""Finds and reads air and bone recordings, which are in two folders or two channels of one file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mos_app.errors import UserError
from mos_app.io.audio.io import Audio, read_audio, read_channels, read_header
from mos_app.io.audio.spooling import spooled
from mos_app.io.terminal import say
from mos_app.sources.location import Location
from mos_app.sources.resolve import find_items, require_items
from mos_enhancers import ChannelWarning, EnhancerError, Recording
from mos_enhancers.sensor_rate import SENSOR_RATES_HZ, at_air_rate

from .sensor_notes import SensorNote


def read_sensor(path: Path, channel: int | None) -> Audio:
    """Read a sensor's file, which may be as slow as an accelerometer's."""
    lowest_rate = SENSOR_RATES_HZ[0]
    if channel is None and read_header(path, lowest_rate).channels > 2:
        axes = read_channels(path, lowest_rate).samples
        if np.ptp(axes, axis=1).any():
            # The mean of an accelerometer's axes may cancel the speech. Differences ignore gravity.
            strongest = np.diff(axes, axis=0).std(axis=0).argmax() + 1
            raise UserError(
                f"{path} has {axes.shape[1]} channels, such as an accelerometer's axes. Choose the "
                f"one that hears the speech with --bone-channel (bone_channel in Python); "
                f"channel {strongest} varies most."
            )
    return read_audio(path, channel, lowest_rate)


@dataclass(frozen=True)
class Pair:
    """An air signal, and the sensor's signal at the same rate and in step with it."""

    air: Audio
    bone: np.ndarray | None = None
    sensor: SensorNote | None = None  # None if no sensor was asked for
    recording: Recording | None = None  # both signals, if they were checked for our own methods


@dataclass(frozen=True)
class RecordingFiles:
    """The files that hold one recording. Channels are numbered from 1."""

    air: Path
    bone: Path | None
    air_channel: int | None
    bone_channel: int | None
    missing_bone: str = ""  # why there is no `bone`, although the user gave a sensor

    def read_air(self) -> Audio:
        """Read the air microphone's signal."""
        return read_audio(self.air, self.air_channel)

    def read_bone(self, rate: int) -> np.ndarray | None:
        """Read the sensor's signal at the air's rate, or return None if none was asked for."""
        if self.missing_bone:
            raise UserError(self.missing_bone)
        if self.bone is None:
            return None
        sensor = read_sensor(self.bone, self.bone_channel)
        return spooled(at_air_rate(sensor.samples, sensor.rate, rate))

    def recording(self, notes: dict[str, SensorNote]) -> Recording:
        """Read and check the pair, print any warnings, and add the sensor's timing to `notes`."""
        air = self.read_air()
        with self.noting_problems() as messages:
            recording = Recording(air.samples, self.read_bone(air.rate), air.rate)
        for message in messages:
            say(message)
        notes[str(self.air)] = SensorNote(recording.lag, recording.drift)
        return recording

    @contextmanager
    def noting_problems(self) -> Iterator[list[str]]:
        """Add the file's name to an enhancer's errors and warnings.

        The list that is yielded holds the warnings once the block has ended, except for those about
        a lag or a drift, which `say_lags` sums up.
        """
        messages: list[str] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ChannelWarning)
            try:
                yield messages
            except EnhancerError as error:
                raise UserError(f"{self.air}: {error}.") from None
        messages += [f"{self.air}: {w.message}." for w in caught if w.category is ChannelWarning]


@dataclass(frozen=True)
class RecordingSet:
    """A set of recordings, as the user specified it. Channels are numbered from 1."""

    air: Location
    bone: Location | None = None
    air_channel: int | None = None
    bone_channel: int | None = None

    @property
    def inputs(self) -> list[Path]:
        """The input folders and files, which no output may overwrite or be written into."""
        folders = [each.folder for each in (self.air, self.bone) if each and each.folder]
        files = (path for each in self.by_item.values() for path in (each.air, each.bone) if path)
        return [*folders, *files]

    @property
    def has_bone(self) -> bool:
        return bool(self.bone or self.bone_channel)

    @cached_property
    def by_item(self) -> dict[str, RecordingFiles]:
        """The files of each item."""
        air, air_channel = find_items(self.air), self.air_channel
        bone, missing = air if self.bone_channel else {}, ""
        if self.bone:
            try:
                bone = find_items(self.bone, like=air)
            except UserError as error:
                bone, missing = {}, str(error)
        bone = {item: path for item, path in bone.items() if item in air}
        if bone and all(bone[item].samefile(air[item]) for item in bone):
            air_channel = air_channel or (2 if self.bone_channel == 1 else 1)
            if self.bone_channel in (None, air_channel):
                raise UserError(
                    f"Air and bone are the same files in {self.air}. Say which channel is the "
                    "bone with `bone_channel`."
                )
        return {
            item: RecordingFiles(
                path.absolute(),
                bone[item].absolute() if item in bone else None,
                air_channel,
                self.bone_channel,
                ""
                if item in bone or not self.bone
                else missing or f"{self.bone} has no bone channel for {item}.",
            )
            for item, path in air.items()
        }

    def require_bone(self, needed_by: str, for_every_item: bool = True) -> None:
        """Raise UserError if the recordings have no bone channel, or if one of them has none."""
        if not self.has_bone:
            raise UserError(f"{needed_by} needs a bone channel. Give `bone` or `bone_channel`.")
        if (
            self.bone
            and for_every_item
            and any(each.missing_bone for each in self.by_item.values())
        ):
            air = {item: each.air for item, each in self.by_item.items()}
            advice = f"Each file in {self.air} needs its bone channel."
            require_items(find_items(self.bone, like=air), self.bone, air, advice)
