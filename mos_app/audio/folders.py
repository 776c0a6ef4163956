"""Finds the items in a folder, and matches them with another folder's."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from pathlib import Path, PurePosixPath

from ..errors import UserError, counted, listing
from ..progress import say_once

SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff"}
UNREADABLE_SUFFIXES = {
    ".3gp", ".aac", ".ac3", ".aifc", ".alac", ".amr", ".ape", ".au", ".awb", ".bwf", ".caf", ".dsf",
    ".eac3", ".g722", ".gsm", ".m4a", ".m4b", ".mka", ".mkv", ".mov", ".mp2", ".mp4", ".mpga",
    ".oga", ".pcm", ".raw", ".rf64", ".shn", ".snd", ".sph", ".spx", ".tta", ".voc", ".w64",
    ".wave", ".weba", ".webm", ".wma", ".wv", ".wv1", ".wv2",
}  # fmt: skip
MOST_NAMED = 200
ROLE_WORD = re.compile(r"[\W_]*(clean|ref|reference|target|noisy|air|orig|original)[\W_]*", re.I)
SEPARATORS = "_-. "

Items = dict[str, Path]


def find_audio(folder: Path) -> Items:
    """Audio files by item: the path below `folder`, without its extension."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds the audio files.")
    items: Items = {}
    visited, skipped = set(), []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in folders
            if not _hidden(name) and Path(parent, name).resolve() not in visited
        ]
        for path in (Path(parent, name) for name in names if not _hidden(name)):
            if path.suffix.lower() in SUFFIXES:
                item = _composed(path.relative_to(folder).with_suffix("").as_posix())
                if items.setdefault(item, path) != path:
                    raise UserError(f"{items[item]} and {path} are the same item. Keep one.")
            elif _looks_like_audio(path):
                skipped.append(path.relative_to(folder).as_posix())
    if skipped:
        say_once(
            f"{folder}: skipped {counted(len(skipped), 'file')} that cannot be read: "
            f"{listing(sorted(skipped), MOST_NAMED)}. Convert them to WAV or FLAC to use them."
        )
    if not items:
        raise UserError(f"{folder} holds no WAV, FLAC, OGG or MP3 files. Check the path.")
    return dict(sorted(items.items()))


def item_name(name: str) -> str:
    """The item that a table means by `name`, which may be a file's name."""
    suffix = PurePosixPath(name).suffix
    return _composed(name.removesuffix(suffix) if suffix.lower() in SUFFIXES else name)


def name_systems(folders: Iterable[Path]) -> dict[str, Path]:
    """Each folder by its name, with as many parent folders as it takes to tell them apart."""
    given = list(folders)
    paths = [Path(os.path.normpath(folder.absolute())) for folder in given]
    for path, folder in zip(paths, given, strict=True):
        if paths.count(path) > 1:
            raise UserError(f"{folder} is given twice. Name each system's folder once.")
    systems = {}
    for path, folder in zip(paths, given, strict=True):
        depth = 1
        while sum(other.parts[-depth:] == path.parts[-depth:] for other in paths) > 1:
            depth += 1
        systems[_composed("/".join(path.parts[-depth:]))] = folder
    return systems


def find_systems(folders: Mapping[str, Path], names: Collection[str] = ()) -> dict[str, Items]:
    """Each system's files, under the items' `names` or else under the plainest folder's."""
    found = {system: find_audio(folder) for system, folder in folders.items()}
    # Outputs gain endings such as "_enhanced", so the shortest names are the items' own.
    names = names or min(found.values(), key=lambda files: sum(map(len, files)) / len(files))
    return {system: matched(files, folders[system], names) for system, files in found.items()}


def matched(files: Items, folder: Path, wanted: Collection[str]) -> Items:
    """`files` under the names in `wanted`, where they differ only by a fixed start or ending."""
    wanted = set(wanted)
    if not wanted.isdisjoint(files):
        return files
    # The other side may only lose a word like "_clean": "_001" is no match for "_002".
    theirs = [
        affix
        for affix in _shared_affixes(wanted)
        if all(ROLE_WORD.fullmatch(part) for part in affix if part)
    ]
    for our_affix, their_affix in product(_shared_affixes(files), theirs):
        names = {_stripped(item, their_affix): item for item in wanted}
        ours = {item: _stripped(item, our_affix) for item in files}
        if hits := [item for item in files if ours[item] in names]:
            say_once(
                f"{folder}: matched names like {files[hits[0]].name} to {names[ours[hits[0]]]}."
            )
            return {names.get(ours[item], item): path for item, path in files.items()}
    return files


def require_items(files: Mapping[str, Path], folder: Path, wanted: Iterable[str], why: str) -> None:
    if missing := [item for item in wanted if item not in files]:
        raise UserError(f"{folder} lacks {listing(missing)}. {why}")


def _shared_affixes(items: Collection[str]) -> list[tuple[str, str]]:
    """Each (start, ending) of whole words that all names share, shortest first."""
    names = [PurePosixPath(item).name for item in items]
    start = _shared_start(names)
    ending = _shared_start([name[::-1] for name in names])[::-1]
    starts = [start[: n + 1] for n, letter in enumerate(start) if letter in SEPARATORS]
    endings = [ending[n:] for n, letter in enumerate(ending) if letter in SEPARATORS]
    affixes = sorted(product(["", *starts], ["", *endings]), key=lambda pair: len("".join(pair)))
    return [affix for affix in affixes if len("".join(affix)) < min(map(len, names))]


def _shared_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    return first[: next((n for n, letter in enumerate(first) if letter != last[n]), len(first))]


def _stripped(item: str, affix: tuple[str, str]) -> str:
    parent, slash, name = item.rpartition("/")
    return parent + slash + name.removeprefix(affix[0]).removesuffix(affix[1])


def _looks_like_audio(path: Path) -> bool:
    """Also a download that never finished, or a copy that was put aside."""
    if path.suffix.lower() in (".part", ".crdownload", ".download", ".tmp", ".bak", ".gz"):
        path = path.with_suffix("")
    return path.suffix.lower() in SUFFIXES or path.suffix.lower() in UNREADABLE_SUFFIXES


def _raise(error: OSError) -> None:
    """Else a folder that may not be read would pass for an empty one."""
    raise error


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _composed(name: str) -> str:
    """macOS stores accents as separate characters, and other systems do not."""
    return unicodedata.normalize("NFC", name)
