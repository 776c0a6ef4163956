"""Scores audio only against a reference that looks clean, and marks the unprocessed recording."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mos_analysis.objective.file_score import FileScore
from mos_analysis.objective.marks import IS_UNPROCESSED, WHY_WITHHELD, needing_clean_speech
from mos_analysis.objective.noisy_reference import JudgedReference, band_powers, is_noisy_set
from mos_analysis.objective.second_voice import harmonics, has_second_voice, is_mixed_set
from mos_analysis.phrases import listing
from mos_app.io.audio.channels import representative_channel
from mos_app.io.audio.io import AudioError, read_channels
from mos_app.io.files import sha256
from mos_app.io.signature import signature
from mos_app.sources.manifest import Manifest

from .cache import PROVENANCE_FILE, Cache, key_of
from .score import ScoringOptions, score_files
from .score_job import Row

CHECK_VERSION = 2  # Increase this when a verdict may change, so that cached ones are not reused.
MOST_ITEMS = 24
# A doubt needs a third of the items. That many all escape a random 8 of 24 in under 2% of sets, so
# a system that shows nothing in those is not examined further.
FIRST_ITEMS = 8
THREADS = 2  # More would mostly wait for Python's interpreter lock.
STUDY_REMEDY = (
    "If it is the unprocessed recording, write `unprocessed` in place of `reference` in "
    "study.toml, or give it the role Unprocessed on the lab's page Audio. If it is clean, set "
    "reference_is_clean = true, or tick “The reference is clean” on the page Design."
)


def rows_of_scores(
    manifest: Manifest, metrics: Sequence[str], doubt: str, options: ScoringOptions
) -> list[Row]:
    """Do as `score_files`, but leave the metrics that need clean speech empty if there is a doubt.

    `doubt` is from `doubt_about_reference`, or is "" if the user says that the reference is clean.
    """
    withheld = needing_clean_speech(metrics) if doubt else ()
    if computed := [name for name in metrics if name not in withheld]:
        rows = score_files(
            replace(manifest, reference={}) if doubt else manifest, computed, options
        )
    else:
        blank = FileScore({}).row() | {"scored_by": signature()}
        rows = [
            {"system": system, "item": item, **blank}
            for system in manifest.systems
            for item in manifest.items
        ]
    if baseline := manifest.unprocessed_system:
        rows = [row | {IS_UNPROCESSED: "yes" if row["system"] == baseline else ""} for row in rows]
    return withholding(rows, withheld, doubt)


def withholding(rows: list[Row], metrics: Collection[str], doubt: str) -> list[Row]:
    """Return rows of scores in which these metrics are empty, with the reason."""
    if not (metrics and doubt):
        return rows
    empty: Row = dict.fromkeys(metrics, math.nan)
    return [
        {"system": row["system"], "item": row["item"]} | empty | row | empty | {WHY_WITHHELD: doubt}
        for row in rows
    ]


def doubt_about_reference(manifest: Manifest, cache_folder: Path | None = None) -> str:
    """Say why the reference does not look clean, or return "" if it does or there is none.

    A sample of the items is judged. The text can follow "since", and has no path.
    """
    items = [item for item in manifest.items if item in manifest.reference]
    # A regular step could meet only one noise of a set whose names run through them in turn.
    sample = manifest.only(sorted(items, key=key_of)[:MOST_ITEMS])
    if not sample.reference:
        return ""
    digest, inputs_in = cache(_digest), cache(_recorded_inputs)
    own = {item: digest(path) for item, path in sample.reference.items()}
    copies = [digest(path) == own[item] for item, path in sample.unprocessed.items()]
    if 2 * sum(copies) > len(own):
        return "the reference is the very same audio as the unprocessed recording"
    files = [(*name, digest(path)) for *name, path in sample.entries()]
    saved, key = Cache(cache_folder), key_of("reference", CHECK_VERSION, files)
    if (doubt := saved.get(key)) is None:
        saved.put(key, doubt := _judged(sample))
    # A codec or an enhancer may be tested on clean input, but only the user can know that.
    enhancers = [
        system
        for system, outputs in sample.systems.items()
        if is_noisy_set([own[item] in inputs_in(path.parent) for item, path in outputs.items()])
    ]
    if enhancers and not doubt:
        return f"the reference is the audio that was enhanced by {listing(enhancers, 3)}"
    return str(doubt)


def _judged(sample: Manifest) -> str:
    """Compare the sound of each system's outputs with that of the reference."""
    noisier: dict[str, list[bool]] = defaultdict(list)
    second_voice: dict[str, list[bool]] = defaultdict(list)

    def examine(systems: Sequence[str], items: Sequence[str]) -> None:
        # Threads suffice for NumPy's work, and start faster than the check takes.
        with ThreadPoolExecutor(THREADS) as pool:
            by_item = list(pool.map(partial(_judged_item, sample, systems), items))
        for verdicts in by_item:
            for system, (is_noisier, has_voice) in verdicts.items():
                noisier[system].append(is_noisier)
                second_voice[system].append(has_voice)

    items = sorted(sample.reference, key=key_of)
    examine(list(sample.systems), items[:FIRST_ITEMS])
    undecided = [
        name
        for name in sample.systems
        if len(noisier[name]) < FIRST_ITEMS or any(noisier[name] + second_voice[name])
    ]
    if undecided:
        examine(undecided, items[FIRST_ITEMS:])
    if names := [name for name, verdicts in noisier.items() if is_noisy_set(verdicts)]:
        return f"the reference looks noisier than the outputs of {listing(names, 3)}"
    if names := [name for name in noisier if is_mixed_set(second_voice[name], noisier[name])]:
        return f"the reference seems to hold a second voice that {listing(names, 3)} removed"
    return ""


def _judged_item(
    sample: Manifest, systems: Sequence[str], item: str
) -> dict[str, tuple[bool, bool]]:
    """Say for each system whether it removed noise from an item's reference, and a second voice."""
    if (reference := _spectra(sample.reference[item])) is None:
        return {}

    def verdict(path: Path) -> tuple[bool, bool]:
        if (output := _spectra(path)) is None:
            return False, False
        return (
            JudgedReference(reference.bands).is_noisier_than(output.bands),
            has_second_voice(reference.harmonics, output.harmonics),
        )

    paths = {name: sample.systems[name].get(item) for name in systems}
    return {name: verdict(path) for name, path in paths.items() if path}


class _Spectra(NamedTuple):
    bands: np.ndarray
    harmonics: np.ndarray


def _spectra(path: Path) -> _Spectra | None:
    try:
        audio = read_channels(path)
    except AudioError:
        return None  # The file's row of scores will report the problem.
    samples = representative_channel(audio.samples)
    bands = band_powers(samples, audio.rate)
    return None if bands is None else _Spectra(bands, harmonics(samples, audio.rate))


def _digest(path: Path) -> str:
    with suppress(OSError):
        return sha256(path)
    return str(path)


def _recorded_inputs(folder: Path) -> set[str]:
    """Return the digests of the air recordings from which `mos enhance` made a folder's files."""
    # Other programs write files of this name too, with any content.
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        inputs = json.loads((folder / PROVENANCE_FILE).read_bytes())["inputs"]
        return {each["air"] for each in inputs.values()}
    return set()
