"""What differs between a study's folder today and the design that was prepared."""

import json

from ..design.settings import Settings
from ..errors import listing
from ..files import sha256
from ..sources.manifest import Manifest, Source
from ..store.record import Record
from .current_sources import new_items


def changes_since(record: Record, settings: Settings, today: Manifest, is_whole: bool) -> list[str]:
    """Files that are out of reach have not changed: a moved study plays its prepared audio."""
    design = record.design
    before = design.experiment.model_dump(mode="json")
    now = settings.experiment.model_dump(mode="json")
    before["systems"] = sorted(design.systems)
    now["systems"] = (
        sorted(today.systems) if is_whole else sorted({*design.systems, *today.systems})
    )
    changes = [
        f"study.toml: {name} was {_shown(before[name])}, and is now {_shown(now[name])}"
        for name in before
        if before[name] != now[name]
    ]
    changes += _changed_files(heard_sources(record), today)
    if is_whole and (added := new_items(today, settings, design)):
        changes.append(f"every system has new items: {listing(added)}")
    if dropped := sorted(set(design.items).difference(settings.use_items or design.items)):
        changes.append(f"study.toml: use_items lacks {listing(dropped)}")
    return changes


def heard_sources(record: Record) -> list[Source]:
    """The files that went into the prepared audio. Format 1 has them only in its stimuli."""
    if record.design.sources:
        return [each for each in record.design.sources if each.digest]
    return [
        Source(
            "system" if each.role == "system" else "reference", each.system, each.item, "", digest
        )
        for each in record.catalogue.by_id.values()
        if (digest := each.source_digest)
    ]


def _changed_files(sources: list[Source], today: Manifest) -> list[str]:
    changes = []
    for source in sources:
        files = today.files_of(source.role, source.system)
        if files and source.item not in files:
            changes.append(f"{source.system or f'the {source.role}'} lacks {source.item}")
        elif files and sha256(files[source.item]) != source.digest:
            changes.append(f"{files[source.item]} has changed")
    return changes


def _shown(value: object) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
