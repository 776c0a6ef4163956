"""The user's audio files that a study is made from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..audio.folders import Items, find_audio, find_systems, matched, name_systems, require_items
from ..audio.io import Header, read_header
from ..errors import UserError
from ..files import sha256
from .settings import Checks, Settings

LONGEST_CLIP_S = 120


@dataclass(frozen=True)
class Sources:
    """Every system has every item, and so does the reference if there is one."""

    systems: dict[str, Items]
    reference: Items

    @cached_property
    def items(self) -> list[str]:
        return sorted(next(iter(self.systems.values())))

    @cached_property
    def headers(self) -> dict[Path, Header]:
        paths = [
            path for files in (*self.systems.values(), self.reference) for path in files.values()
        ]
        headers = {path: read_header(path) for path in paths}
        for path, header in headers.items():
            if header.seconds > LONGEST_CLIP_S:
                raise UserError(
                    f"{path} lasts {header.seconds:.0f} s, and a trial may last {LONGEST_CLIP_S} "
                    "s. Cut it into sentences."
                )
        return headers

    def length_range(self, item: str) -> float:
        seconds = [self.headers[files[item]].seconds for files in self.systems.values()]
        return max(seconds) - min(seconds)

    @cached_property
    def digests(self) -> dict[Path, str]:
        return {path: sha256(path) for path in self.headers}


def system_folders(settings: Settings, study: Path) -> dict[str, Path]:
    if isinstance(settings.systems, dict):
        return {name: located(study, path) for name, path in settings.systems.items()}
    return name_systems(located(study, path) for path in settings.systems)


def located(study: Path, path: Path) -> Path:
    """A path from study.toml. A last step that is a link keeps its name, which is the system's."""
    try:
        full = study.resolve() / path.expanduser()
    except RuntimeError:
        raise UserError(
            f"{study / 'study.toml'}: {path} starts with the home of a user who is not known "
            "here. Write the path out in full."
        ) from None
    return full.parent.resolve() / full.name


def check_sources(checks: Checks, reference: Path | None, prompts: Path | None) -> str | None:
    """One digest of the files that the checks are made from; None if a folder is not there."""
    used = [checks.gold and reference, (checks.traps or checks.volume) and prompts]
    folders = [folder for folder in used if folder]
    if not all(folder.is_dir() for folder in folders):
        return None
    digests = [sha256(path) for folder in folders for path in find_audio(folder).values()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def find_sources(folders: dict[str, Path], reference: Path | None) -> Sources:
    systems = find_systems(folders)
    references = find_audio(reference) if reference else {}
    items = sorted({item for files in systems.values() for item in files})
    for system, files in systems.items():
        why = (
            "Every system needs every item: add these files, or take them out of the other folders."
        )
        require_items(files, folders[system], items, why)
    if reference:
        references = matched(references, reference, items)
        require_items(references, reference, items, "Add them, or leave the reference out.")
    return Sources(systems, {item: references[item] for item in items if references})
