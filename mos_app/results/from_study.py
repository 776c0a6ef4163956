"""Material from a study: its ratings, its screening and its objective scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from mos_analysis.controls import MID_ANCHOR, usual_controls
from mos_analysis.screening import Screening, expand_rules

from ..audio.folders import Items, find_audio, matched
from ..batch.cache import CACHE_FOLDER, Cache, key_of
from ..batch.scoring import SCORES_VERSION, chosen_metrics, score_files
from ..errors import UserError, counted
from ..files import sha256
from ..importing.hints import Hints
from ..importing.side_tables import read_items
from ..lifecycle.opening import Study
from ..store.results import Collected, collect
from ..study.design import KEPT_SCORES
from ..study.sources import located, system_folders
from .material import BY_EXPERIMENTER, Material, Options
from .screening import chosen_controls, screened, unapplied_notes


def screening_rules(
    study: Study, controls: Mapping[str, str], chosen: Sequence[str] | None = None
) -> list[str]:
    """By default, the rules of the study's method and of the checks that it has on."""
    checks = study.design.experiment.checks
    fitting = {
        "hidden-reference": study.design.method.clips == "multiple",
        "anchor": MID_ANCHOR in controls.values(),
        "trap": checks.traps,
        "gold": checks.gold,
        "variance": checks.gold and study.design.method.clips != "paired",
        "headphones": checks.headphones,
        "volume": checks.volume,
    }
    chosen = study.settings.screening.rules if chosen is None else chosen
    return expand_rules([rule for rule, on in fitting.items() if on] if chosen is None else chosen)


def study_controls(study: Study, options: Options) -> dict[str, str]:
    design = study.design
    usual = usual_controls(design.added_systems)
    return chosen_controls(usual, design.systems + design.added_systems, options)


def study_screening(study: Study, collected: Collected, options: Options) -> Screening:
    people, checks = collected.listeners, collected.checks
    # A missed sound check is asked again, so its misses are counted with the listener.
    misses = people.set_index("listener")["volume_misses"]
    asked = checks["asked"] + checks["listener"].map(misses).where(checks["kind"] == "volume", 0)
    controls = study_controls(study, options)
    rules = screening_rules(study, controls, options.rules)
    scales = {"": study.design.method.scale}
    return screened(collected.ratings, rules, scales, controls, checks.assign(asked=asked))


def exclusions(collected: Collected, screening: Screening) -> dict[str, str]:
    """The rules' verdicts, with the experimenter's decisions over them.

    What the experimenter typed is left out: it may name a person, and these reasons are published.
    """
    excluded = dict(screening.flagged)
    for person in collected.listeners.dropna(subset="decision").itertuples():
        excluded.pop(person.listener, None)
        if person.decision == "exclude":
            excluded[person.listener] = BY_EXPERIMENTER
    return excluded


def study_ratings(study: Study, options: Options) -> Material:
    collected, design = collect(study.database, study.record), study.design
    if options.hints not in (Hints(), Hints(scale=design.method.scale)):
        raise UserError(
            f"{study.folder} is a study, which knows its own columns and scale. Leave out the "
            "options for reading a file."
        )
    screening = study_screening(study, collected, options)
    excluded = exclusions(collected, screening)
    unused = {
        "versus": design.method.clips != "paired",
        "question": len(design.questions) == 1,
        "asked": len(design.questions) == 1,
        "slot": design.method.clips in ("single", "degraded"),
    }
    restored = collected.listeners[collected.listeners["decision"] == "restore"]
    rated = set(collected.ratings["listener"])
    return Material(
        title=study.settings.title,
        source=study.folder,
        ratings=collected.ratings.drop(columns=[name for name, drop in unused.items() if drop]),
        method=design.experiment.method,
        scales=dict.fromkeys([""] if unused["question"] else design.questions, design.method.scale),
        controls=study_controls(study, options),
        screening=screening,
        excluded={name: why for name, why in excluded.items() if name in rated},
        simulated=study.record.simulated,
        synthetic_audio=study.settings.synthetic_audio,
        notes=[
            *(
                f"The experimenter kept {name}, whom the screening flagged."
                for name in restored["listener"]
                if name in screening.flagged
            ),
            *unapplied_notes(screening),
        ],
        design=design,
        states=collected.listeners.loc[
            lambda rows: rows["listener"].isin(rated) | (rows["state"] == "withdrawn"), "state"
        ]
        .value_counts()
        .to_dict(),
    )


def add_side_tables(material: Material, study: Study, options: Options) -> None:
    if study.settings.items and not options.items:
        path = located(study.folder, study.settings.items)
        material.inputs.append(path)
        if path.exists():
            material.items = read_items(path, study.design.items)
        else:
            material.notes.append("The items table was not found, so there are no breakdowns.")
    if not options.scores:
        material.scores = _objective_scores(study, options.metrics, material.notes)
        material.scored_here = True


def _objective_scores(
    study: Study, metrics: Sequence[str], notes: list[str]
) -> pd.DataFrame | None:
    reference = study.settings.reference and located(study.folder, study.settings.reference)
    kept = Cache(study.folder / KEPT_SCORES)
    key = key_of(SCORES_VERSION, [each.digest for each in study.record.catalogue.by_id.values()])
    if reference and not reference.is_dir():
        rows = kept.get(key)
        so = "objective scores are the last report's" if rows else "there are no objective scores"
        notes.append(f"The reference folder was not found, so {so}.")
        return pd.DataFrame(rows) if rows else None
    if not reference and not metrics:
        return None
    references = (
        matched(find_audio(reference), reference, study.design.items) if reference else None
    )
    rows = score_files(
        _rated_files(study, notes),
        references,
        chosen_metrics(references, metrics),
        cache_folder=study.folder / CACHE_FOLDER,
    )
    kept.put(key, rows)
    return pd.DataFrame(rows)


def _rated_files(study: Study, notes: list[str]) -> dict[str, Items]:
    """The source files, as `mos score` would take them, where they still are what was rated."""
    folders, items = system_folders(study.settings, study.folder), study.design.items
    files: dict[str, Items] = {}
    replaced = 0
    for system in sorted(study.design.systems) + study.design.added_systems:
        folder: Path | None = folders.get(system)
        sources = matched(find_audio(folder), folder, items) if folder and folder.is_dir() else {}
        files[system] = {}
        for item in items:
            stimulus = study.record.catalogue.version(item, system)
            intact = item in sources and sha256(sources[item]) == stimulus.source_digest
            files[system][item] = sources[item] if intact else stimulus.path(study.folder)
            replaced += not intact and stimulus.source_digest is not None
    if replaced:
        notes.append(
            f"{counted(replaced, 'source file')} changed or went missing; the audio that "
            "listeners heard was scored instead."
        )
    return files
