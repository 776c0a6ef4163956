"""Computes the objective scores of every file of every system."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from mos_analysis.objective.alignment import Alignment
from mos_analysis.objective.metrics import (
    METRICS,
    default_metrics,
    find_metrics,
    metrics_without_reference,
)
from mos_analysis.objective.recognisers import model_identity
from mos_analysis.objective.recognition import WORD_ACCURACY, item_details, recognised, suited_to
from mos_analysis.objective.signals import OUTPUT
from mos_analysis.objective.spoken_language import Language
from mos_analysis.objective.system_delay import settled
from mos_analysis.phrases import listing
from mos_app.errors import UserError
from mos_app.io.audio.io import AudioError, read_header
from mos_app.io.files import sha256
from mos_app.io.signature import signature
from mos_app.io.terminal import say, say_once
from mos_app.sources.location import Location
from mos_app.sources.manifest import Items, Manifest
from mos_app.sources.resolve import resolve
from mos_app.sources.selection import describe_gaps, lacking, without_gaps, without_twins

from .cache import Cache, key_of
from .misnamed import is_unmatched, matching_items
from .score_job import Row, ScoringJob, Timing, failure, run_job, timing_from_json, timing_to_json
from .spoken import language_of, spoken_in
from .workers import WorkerDied, renew_workers

SCORES_VERSION = 4  # Increase this when any score changes, so that cached ones are not reused.
File = tuple[str, str]  # a system and an item


@dataclass(frozen=True)
class ScoringOptions:
    """How files are scored, whatever the metrics.

    A recogniser hears every file in one language, which is detected unless `language` states it.
    `accept_language` may raise an error for it, before anything is scored.
    """

    transcripts: Mapping[str, str] = field(default_factory=dict)
    language: str | None = None
    accept_language: Callable[[Language], None] = lambda _: None
    cache_folder: Path | None = None
    cluster: str | None = None
    mix_down: bool = False


def files_to_score(
    systems: Sequence[Location],
    reference: Location | None,
    transcripts: Collection[str],
    *,
    unprocessed: Location | None = None,
    common_items: bool,
    missing_as_failure: bool,
) -> Manifest:
    """Find the files to score.

    An item that some systems lack is an error, unless `common_items` leaves it out or
    `missing_as_failure` counts it as a failure of those systems.
    """
    manifest = resolve(
        systems, reference, names=() if reference else transcripts, unprocessed=unprocessed
    )
    scorable = set(manifest.reference if reference else transcripts or manifest.items)
    for system, files in manifest.systems.items():
        if files.keys().isdisjoint(scorable):
            raise UserError(
                f"No file of {system} ({listing(files, 3)}) is named like an item of "
                f"{reference or 'the transcripts'}. Give each output the name of its item."
            )
    if unscored := sorted(set(transcripts).difference(manifest.items)):
        say(f"These items have a transcript but no audio, and are left out: {listing(unscored)}.")
    gaps = lacking(manifest, [item for item in manifest.items if item in scorable])
    if gaps and not (common_items or missing_as_failure):
        raise UserError(
            f"{describe_gaps(gaps)}. Add these files, or give `common_items=True` to leave those "
            "items out for all systems, or `missing_as_failure=True` to count each missing file as "
            "the worst score."
        )
    return without_twins(without_gaps(manifest, gaps) if common_items else manifest)


def metrics_to_compute(
    references: Items | None, requested: Sequence[str], transcripts: bool = False
) -> list[str]:
    """Return the metrics to compute: the defaults if there is a reference, and those requested."""
    rates = set()
    for path in (references or {}).values():
        try:
            rates.add(read_header(path).rate)
        except AudioError:
            continue  # The file's rows of scores will report the problem.
    defaults = default_metrics(rates) if references else []
    wanted = [*defaults, *requested, *([WORD_ACCURACY] if transcripts else [])]
    names = find_metrics(wanted, against_reference=bool(references) and not transcripts)
    has = {"reference": bool(references), "transcript": transcripts, "nothing": True}
    if impossible := [name for name in names if not has[METRICS[name].needs]]:
        needs = METRICS[impossible[0]].needs.replace("transcript", "transcript or a reference")
        raise UserError(
            f"{impossible[0]} needs a {needs} of each item. Give those, or leave that metric out. "
            f"{metrics_without_reference()}"
        )
    if not names:
        raise UserError(
            "There is nothing to compute. Give `reference` or `transcripts`, or "
            f'`metrics="dnsmos"` for audio that has neither. {metrics_without_reference()}'
        )
    return names


def score_files(manifest: Manifest, metrics: Sequence[str], options: ScoringOptions) -> list[Row]:
    """Score the files, and return one row for each system and each item that any system has.

    There are two passes. The first scores each file whose delay can be found exactly from that
    file alone. The second scores the rest, with delays estimated from their system's other files.
    That estimate is part of the cache key, so no cached score depends on files that have gone.
    """
    items, found = manifest.items, Language()
    cache_folder, cluster, mix_down = options.cache_folder, options.cluster, options.mix_down
    if recognised(metrics) or _plug_ins(metrics):
        renew_workers(cluster)  # Their code and models may have changed on disk.
    if recognised(metrics):
        found = language_of(manifest, metrics, options.language, Cache(cache_folder), cluster)
        options.accept_language(found)
        metrics = suited_to(found, metrics)
    spoken = spoken_in(
        manifest,
        metrics,
        options.transcripts,
        found,
        mix_down=mix_down,
        cache=Cache(cache_folder),
        cluster=cluster,
    )
    jobs = {
        (system, item): ScoringJob(
            _absolute(files.get(item)),
            _absolute(manifest.reference.get(item)),
            spoken[item],
            tuple(metrics),
            mix_down,
        )
        for system, files in manifest.systems.items()
        for item in items
    }
    versions = _metric_versions(metrics, found)
    score_cache, digest = Cache(cache_folder if versions else None), cache(_digest)

    def run(wanted: dict[File, ScoringJob], description: str) -> dict[File, dict[str, Any]]:
        keys = {
            file: key_of(
                [SCORES_VERSION, versions, mix_down, job.spoken.transcript],
                [digest(job.output), digest(job.reference), timing_to_json(job.timing or [])],
            )
            for file, job in wanted.items()
        }
        by_key = {keys[file]: job for file, job in wanted.items()}
        results = score_cache.results(run_job, by_key, description, cluster, _is_cacheable)
        return {
            file: {"row": failure(wanted[file], results[key].reason, OUTPUT), "timing": []}
            if isinstance(results[key], WorkerDied)
            else results[key]
            for file, key in keys.items()
        }

    results = run(jobs, "Scoring")
    timings = {file: timing_from_json(result["timing"]) for file, result in results.items()}
    unmatched = {
        file: path
        for file, job in jobs.items()
        if (path := job.output) and job.reference and _matches_nothing(timings[file])
    }
    for file, item in matching_items(unmatched, manifest.reference, score_cache, cluster).items():
        timings[file] = [each and Alignment(matching_item=item) for each in timings[file]]
    for system in manifest.systems:
        _share_delays([timings[system, item] for item in items])
    waiting = {
        file: replace(job, timing=timings[file])
        for file, job in jobs.items()
        if results[file]["row"] is None
    }
    results |= run(waiting, "Scoring the rest")
    scored_by = signature()
    details = {item: item_details(metrics, spoken[item]) for item in items}
    return [
        {"system": system, "item": item, **result["row"], **details[item], "scored_by": scored_by}
        for (system, item), result in results.items()
    ]


def _plug_ins(metrics: Sequence[str]) -> list[str]:
    return [each.name for each in entry_points(group="mos_app.metrics") if each.name in metrics]


def _metric_versions(metrics: Sequence[str], language: Language) -> list[object] | None:
    """Return all that determines the scores besides the audio, or None if that cannot be known."""
    if plug_ins := _plug_ins(metrics):
        say_once(
            f"No scores are cached, since a plug-in ({listing(plug_ins)}) may read files that "
            "have changed."
        )
        return None
    versions: list[object] = [
        (name, METRICS[name].version, METRICS[name].cited()) for name in metrics
    ]
    models = sorted({each.model(language) for each in recognised(metrics)})
    identities = [model_identity(model) for model in models]
    if not all(identities):
        return None
    return [*versions, *identities, language.code] if models else versions


def _is_cacheable(result: dict[str, Any]) -> bool:
    """Return False for a failure, whose cause may be temporary, such as a lack of memory."""
    return not (result["row"] and result["row"]["fault"])


def _matches_nothing(timing: Timing) -> bool:
    examined = [each for each in timing if each]
    return bool(examined) and all(map(is_unmatched, examined))


def _share_delays(timings: list[Timing]) -> None:
    """Refine the alignments of one system's files from each other, in place and by channel."""
    for channel in range(max(map(len, timings), default=0)):
        aligned = [
            (timing, alignment)
            for timing in timings
            if channel < len(timing) and (alignment := timing[channel])
        ]
        for (timing, _), alignment in zip(
            aligned, settled([own for _, own in aligned]), strict=True
        ):
            timing[channel] = alignment


def _absolute(path: Path | None) -> Path | None:
    """Make a path absolute, because a reused worker may have started in another folder."""
    return path.absolute() if path else None


def _digest(path: Path | None) -> str | None:
    try:
        return sha256(path) if path else None
    except OSError:
        return str(path)  # The worker will report the problem.
