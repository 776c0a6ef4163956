"""Chooses the files for a page of samples, and describes that choice to the page's readers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mos_analysis.phrases import counted, listing
from mos_app.design.settings import Settings
from mos_app.errors import UserError
from mos_app.io.audio.names import item_name
from mos_app.io.terminal import say
from mos_app.methods import method_named
from mos_app.results.options import Options
from mos_app.results.sessions import require_section
from mos_app.sources.location import Location
from mos_app.sources.manifest import Manifest
from mos_app.sources.resolve import resolve
from mos_app.sources.sampling import sample_items
from mos_app.sources.selection import (
    describe_gaps,
    lacking,
    without_gaps,
    without_twins,
)
from mos_app.sources.sentences import (
    describe_sentences,
    shared_in,
    with_known_sentences,
    without_sentence,
    written_evidence,
)
from mos_app.store.record import read_state
from mos_app.study.folder.current_sources import fresh_sources, reachable_sources
from mos_app.study.folder.objective_scores import rated_files
from mos_app.study.folder.own_database import NotStarted
from mos_app.study.folder.settings_file import load_settings
from mos_app.study.folder.stored_sentences import stored_sentences
from mos_app.study.folder.stored_study import StoredStudy, open_as_stored
from mos_app.study.ratings.from_study import at_one_moment, ratings_of_study


@dataclass(frozen=True)
class SampleSet:
    """The audio for a page of samples, with what the page needs to know about it."""

    manifest: Manifest
    synthetic_audio: bool = False
    ratings: Mapping[tuple[str, str], str] = field(default_factory=dict)  # by system and item
    mix_down: bool = False
    keeps_levels: bool = False
    reference_is_clean: bool = False  # The user has said so.
    dropped: int = 0  # the number of items left out because some system lacks them
    is_of_study: bool = False  # A study's items may be only part of a test set.
    choice: str = ""  # a sentence that says how the items were chosen


def samples_of_systems(
    systems: Sequence[Location], reference: Location | None, common: bool
) -> SampleSet:
    """Find the systems' audio. With `common`, leave out the items that any of them lacks."""
    manifest = resolve(systems, reference)
    sets = {**manifest.systems, **({"the reference": manifest.reference} if reference else {})}
    gaps = lacking(Manifest(sets), manifest.items)
    if gaps and not common:
        raise UserError(f"{describe_gaps(gaps)}. Add these files, or give `common_items=True`.")
    complete = without_gaps(manifest, gaps)
    complete = with_known_sentences(complete, written_evidence(complete, {}), complete.reference)
    return SampleSet(complete, dropped=len(manifest.items) - len(complete.items))


def samples_of_study(folder: Path, section: str | None) -> SampleSet:
    """Find the audio that a study's listeners rate, with their mean ratings if there are any."""
    try:
        with open_as_stored(folder) as whole:
            study = whole.section(section)
            today, _ = reachable_sources(study.settings, folder, study.design)
            files, _ = rated_files(study, today)
            systems = {name: files[name] for name in sorted(study.design.systems)}
            manifest = replace(today, systems=systems, attributes=study.design.attributes)
            manifest = replace(manifest, anchors={}, prompts={})
            known = {"the study's design": stored_sentences(study).shared}
            manifest = with_known_sentences(manifest, known, {})
            if read_state(study.database) != "closed":
                say(f"{folder} is not closed. Publish this only once no listener can see it.")
            ratings = _mean_ratings(study)
            samples = _of_settings(study.settings, manifest.only(study.design.items))
            return replace(samples, ratings=ratings, mix_down=study.design.mixed_down)
    except NotStarted:
        by_name = load_settings(folder).by_section
        settings = by_name[require_section(folder, by_name, section)]
        return _of_settings(settings, fresh_sources(settings, folder))


def _of_settings(settings: Settings, manifest: Manifest) -> SampleSet:
    if not method_named(settings.method).reference_is_same_speech:
        manifest = replace(manifest, reference={})
    return SampleSet(
        manifest.with_unprocessed_as_system(),
        settings.synthetic_audio,
        mix_down=settings.mix_down,
        keeps_levels=settings.level == "as-is",
        reference_is_clean=settings.reference_is_clean,
        is_of_study=True,
    )


def chosen(samples: SampleSet, named: Sequence[str], count: int, seed: int) -> SampleSet:
    """Keep the `named` items, or else draw `count` at random, and say how they were chosen."""
    manifest, total = samples.manifest, counted(len(samples.manifest.items), "item")
    for line in describe_sentences(manifest):
        say(line)
    if samples.is_of_study:
        total += " of the listening test"
    elif samples.dropped:
        total += " that every system has"
    if named:
        items = sorted({name if name in manifest.items else item_name(name) for name in named})
        if unknown := [name for name in items if name not in manifest.items]:
            raise UserError(
                f"There is no item {unknown[0]!r}. The items include {listing(manifest.items, 3)}."
            )
        choice = f"The authors chose {len(items):,} of the {total} by name."
    elif count >= len(distinct := without_twins(manifest).items):
        is_whole = not (samples.is_of_study or samples.dropped)
        items = distinct
        choice = f"This is the whole set of {total}." if is_whole else f"This page has the {total}."
        if len(distinct) < len(manifest.items):
            choice += f" Items with identical audio are shown once, which leaves {len(distinct):,}."
    else:
        shared, attributes = shared_in(manifest), manifest.attributes
        items = sample_items(manifest, attributes, count, seed, lambda item: shared.get(item, item))
        has_conditions = any(map(without_sentence, attributes.values()))
        is_even = has_conditions or any("/" in item for item in manifest.items)
        over = [f"{n:,} sentences"] if (n := len(set(shared.values()))) > 1 else []
        over += ["conditions"] if is_even else []
        evenly = f", evenly over their {' and their '.join(over)}" if over else ""
        were = "was" if count == 1 else "were"
        choice = f"{count:,} of the {total} {were} drawn at random{evenly}, with seed {seed}."
    if samples.dropped:
        choice += (
            f" It leaves out {samples.dropped:,} of the set's "
            f"{len(manifest.items) + samples.dropped:,} items, for which some audio is missing."
        )
    return replace(samples, manifest=manifest.only(items), choice=choice)


def _mean_ratings(study: StoredStudy) -> dict[tuple[str, str], str]:
    loaded = ratings_of_study(*at_one_moment(study), Options())
    question, outcome = list(loaded.outcomes.items())[-1]
    ratings = loaded.answers_to(question)
    kept = ratings[~ratings["listener"].isin(list(loaded.exclusions))]
    if not outcome.has_mean_per_clip:
        return {}
    name = ("SIMULATED " if loaded.simulated else "") + outcome.name
    decimals, unit = 0 if outcome.scale[1] > 10 else 2, outcome.unit
    return {
        (system, item): f"{name} {scores.mean():.{decimals}f}{unit} (n = {len(scores)})"
        for (system, item), scores in kept.groupby(["system", "item"])["score"]
    }
