"""Prepares a study from its source files, and the lock that guards the prepared audio."""

from pathlib import Path

from filelock import FileLock

from mos_app.design.catalogue import Catalogue, Stimulus
from mos_app.design.design import Design
from mos_app.design.item_order import with_balanced_order
from mos_app.design.languages import translated
from mos_app.design.merging import DesignCopy
from mos_app.design.settings import Settings, code_mistake
from mos_app.errors import UserError
from mos_app.store.database import Database
from mos_app.store.record import Record, load_record, save_designs
from mos_app.study.stimuli.prepare import prepare

from .current_sources import fresh_sources
from .item_attributes import listed_attributes, with_required_attributes
from .own_clips import checked_own_trials
from .own_database import require_original
from .repeated_design import repeated_test
from .section_checks import naming_section, require_reachable_mark, require_unheard_sentences
from .settings_file import FILE_NAME
from .study_transcripts import study_transcripts
from .system_costs import kept_costs

PREPARING_LOCK = ".preparing.lock"


def preparing(folder: Path) -> FileLock:
    """Return the lock that a process must hold while it writes a study's prepared audio."""
    return FileLock(folder / PREPARING_LOCK)


def prepare_anew(
    folder: Path,
    settings: Settings,
    database: Database,
    before: Record | None,
    simulated: bool = False,
) -> Record:
    """Prepare all audio and store a new design, for a study that has no ratings.

    `before` is the record that this replaces, if there is one. Its unused clips are deleted, and
    listeners who had begun it must start again, unless `save_designs` keeps them as screened out.
    `simulated` marks a study that is prepared for the first time as one with simulated listeners.
    """
    if mistake := code_mistake(settings):
        raise UserError(f"{folder / FILE_NAME}: {mistake}")
    if before:
        require_original(folder, settings)
        simulated = before.simulated
    parts: list[DesignCopy] = []
    kept: set[str] = set()  # Sections that have the same clip share its file.
    for number, (name, own) in enumerate(settings.by_section.items()):
        with naming_section(name):
            design, stimuli = _prepared(folder, own, kept)
        design = design.as_section(name, number) if name else design
        parts.append(DesignCopy(design, own.serving, Catalogue(stimuli)))
        kept |= {stimulus.digest for stimulus in stimuli}
    require_unheard_sentences([each.design for each in parts])
    for design in (each.design for each in parts):
        require_reachable_mark(design.section, design, design.experiment.pass_mark)
    save_designs(database, parts, simulated)
    for stimulus in before.stimuli.values() if before else ():
        if stimulus.digest not in kept:
            stimulus.path(folder).unlink(missing_ok=True)
    record = load_record(database)
    assert record is not None
    return record


def _prepared(folder: Path, settings: Settings, kept: set[str]) -> tuple[Design, list[Stimulus]]:
    """Write the clips of one section, and return its design and stimuli."""
    if repeated := repeated_test(folder, settings):
        design, stimuli = repeated.design, repeated.write_clips(folder)
    else:
        sources = fresh_sources(settings, folder)
        sources = with_required_attributes(settings, folder, sources, sources.items)
        transcripts = study_transcripts(settings, folder, sources, sources.items)
        own = checked_own_trials(settings, folder)
        design, stimuli = prepare(folder, settings.experiment, sources, kept, own)
        design = translated(design.changed(transcripts=transcripts), settings.language)
    kept_costs(folder, design)
    listed = listed_attributes(settings, folder, design.items)
    return with_balanced_order(design.changed(listed_attributes=listed)), stimuli
