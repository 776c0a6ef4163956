"""The files that study.toml points to today."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..design.design import Design
from ..design.settings import Settings
from ..errors import UserError, listing
from ..sources.found import NothingThere
from ..sources.location import Location, parse_locations
from ..sources.manifest import Items, Manifest
from ..sources.resolve import Known, find_items, normalised, resolve
from ..sources.selection import describe_gaps, lacking, without_gaps, without_twins
from ..sources.twins import twin_items

REFERENCE = "the reference"


def located(folder: Path, place: str) -> Location:
    return parse_locations(place, folder.resolve())[0]


def fresh_sources(settings: Settings, folder: Path) -> Manifest:
    """For a study that is about to be prepared: every system has every item."""
    systems = parse_locations(settings.systems, folder.resolve())
    reference = located(folder, settings.reference) if settings.reference else None
    manifest = without_twins(complete_items(resolve(systems, reference), settings))
    return replace(manifest, prompts=_prompts(settings, folder))


def complete_items(manifest: Manifest, settings: Settings) -> Manifest:
    """The items that the settings choose. What a system lacks is for the user to settle."""
    if settings.use_items:
        if unknown := sorted(set(settings.use_items).difference(manifest.items)):
            raise UserError(f"use_items names {listing(unknown)}, which no system has. Mend it.")
        manifest = manifest.only(settings.use_items)
    gaps = _gaps(manifest, settings)
    if gaps and not settings.common_items:
        raise UserError(
            f"{describe_gaps(gaps)}. Add these files, or keep to the items that all have: "
            "--common-items, or common_items = true in study.toml."
        )
    return without_gaps(manifest, gaps) if gaps else manifest


def reachable_sources(settings: Settings, folder: Path, design: Design) -> tuple[Manifest, bool]:
    """For a prepared study: whatever is still there, and whether that is every location."""
    systems = parse_locations(settings.systems, folder.resolve())
    reference = located(folder, settings.reference) if settings.reference else None
    paths = {each: normalised(folder.resolve() / each.path) for each in design.sources}
    outputs = {(path, each.item) for each, path in paths.items() if each.role == "system"}
    # A file that a table lists for several items does not tell which it is. Its row does.
    uses = Counter(path for path, _ in outputs)
    known = Known(
        design.items,
        {path: item for path, item in outputs if uses[path] == 1},
        {each.item: path for each, path in paths.items() if each.role == "reference"},
    )
    with suppress(NothingThere):
        manifest = resolve(systems, reference, known)
        return replace(manifest, prompts=_prompts(settings, folder)), True
    reference = reference if reference and _holds_audio(reference) else None
    return resolve(systems, reference, known, skip_absent=True), False


def new_items(manifest: Manifest, settings: Settings, design: Design) -> list[str]:
    """Those that every system now has. A stray file, or a copy of an item, is none."""
    gaps = _gaps(manifest, settings).values()
    chosen = set(settings.use_items or manifest.items).difference(*gaps)
    added = chosen.difference(design.items)
    twins = twin_items(manifest.only(chosen)) if added else {}
    copies = {twin for twin in twins if twin in added} | {
        first for twin, first in twins.items() if twin not in added
    }
    return sorted(added - copies)


def _gaps(manifest: Manifest, settings: Settings) -> dict[str, list[str]]:
    sets = (
        {**manifest.systems, REFERENCE: manifest.reference}
        if settings.reference
        else manifest.systems
    )
    return lacking(Manifest(sets), manifest.items)


def _prompts(settings: Settings, folder: Path) -> Items:
    is_used = settings.checks.traps or settings.checks.volume
    return find_items(located(folder, settings.prompts)) if settings.prompts and is_used else {}


def _holds_audio(location: Location) -> bool:
    try:
        return bool(location.find())
    except NothingThere:
        return False
