"""Where a recording's air and bone signals are: in two folders, or in two channels of one file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mos_analysis.objective.signals import resample
from mos_enhancers import ChannelWarning, EnhancerError, Recording

from ..audio.folders import find_audio, matched, require_items
from ..audio.io import Audio, read_audio
from ..errors import UserError
from ..progress import say


@dataclass(frozen=True)
class Take:
    air: Path
    bone: Path | None
    air_channel: int | None
    bone_channel: int | None

    def read(self) -> tuple[Audio, np.ndarray | None]:
        """The air channel, and the bone channel at the same rate."""
        air = read_audio(self.air, self.air_channel)
        if self.bone is None:
            return air, None
        bone = read_audio(self.bone, self.bone_channel)
        return air, resample(bone.samples, bone.rate, air.rate)

    def recording(self) -> Recording:
        air, bone = self.read()
        with self.noting_problems() as doubts:
            recording = Recording(air.samples, bone, air.rate)
        for doubt in doubts:
            say(doubt)
        return recording

    @contextmanager
    def noting_problems(self) -> Iterator[list[str]]:
        """Puts this take's name to the enhancers' errors, and to the doubts that it collects."""
        doubts: list[str] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ChannelWarning)
            try:
                yield doubts
            except EnhancerError as error:
                raise UserError(f"{self.air}: {error}.") from None
        doubts += [f"{self.air}: {w.message}." for w in caught if w.category is ChannelWarning]


@dataclass(frozen=True)
class Channels:
    air: Path
    bone: Path | None = None
    air_channel: int | None = None
    bone_channel: int | None = None

    @property
    def folders(self) -> list[Path]:
        return [self.air, *([self.bone] if self.bone else [])]

    @property
    def has_bone(self) -> bool:
        return bool(self.bone or self.bone_channel)

    def takes(self) -> dict[str, Take]:
        air = find_audio(self.air)
        air_channel, bone = self.air_channel, {}
        if self.bone and self.bone.resolve() != self.air.resolve():
            bone = matched(find_audio(self.bone), self.bone, air)
            require_items(bone, self.bone, air, f"Each file in {self.air} needs its bone channel.")
        elif self.has_bone:
            air_channel, bone = air_channel or (2 if self.bone_channel == 1 else 1), air
            if self.bone_channel in (None, air_channel):
                raise UserError(
                    f"Air and bone are the same files in {self.air}. Say which channel is the "
                    "bone with --bone-channel."
                )
        return {
            item: Take(
                path.absolute(),
                bone[item].absolute() if bone else None,
                air_channel,
                self.bone_channel,
            )
            for item, path in air.items()
        }

    def pairs(self) -> dict[str, Take]:
        if not self.has_bone:
            raise UserError("This needs a bone channel. Give --bone or --bone-channel.")
        return self.takes()
