"""Computes objective scores for the audio that a study's listeners rated."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mos_analysis.errors import AnalysisError
from mos_analysis.objective.marks import needing_clean_speech
from mos_analysis.objective.metrics import find_metrics, metrics_without_reference
from mos_analysis.objective.recognition import ENGLISH_MODEL, RECOGNISED, WORD_ACCURACY, recognised
from mos_analysis.objective.spoken_language import Language, own_model
from mos_analysis.phrases import counted
from mos_app.batch.cache import CACHE_FOLDER, Cache, key_of
from mos_app.batch.reference_check import doubt_about_reference, rows_of_scores, withholding
from mos_app.batch.score import SCORES_VERSION, ScoringOptions, metrics_to_compute
from mos_app.batch.score_job import Row
from mos_app.io.files import sha256
from mos_app.sources.manifest import UNPROCESSED, Items, Manifest

from .current_sources import reachable_sources
from .stored_study import StoredStudy

SAVED_SCORES = ".mos-scores"  # the last report's scores, used if the reference is not found


@dataclass(frozen=True)
class StudyScores:
    """A row of scores for each file, and notes for the report on how they were obtained."""

    rows: list[Row]
    notes: list[str]


def objective_scores(
    study: StoredStudy, metrics: Sequence[str], language: str | None = None, is_clean: bool = False
) -> StudyScores:
    """Score a study's audio with these metrics, or with the default ones if none is named.

    If listeners transcribed English audio, a speech recogniser does so too, where it is installed.
    `is_clean` says that the user vouches for the reference, as the study's settings may too.
    """
    scored = partial(_scores, study, is_clean or study.settings.reference_is_clean)
    is_clean = is_clean or study.settings.reference_is_clean
    # A recogniser cannot be scored against figures, which are how spoken digits are stored.
    if all(text[:1].isdigit() for text in study.design.transcripts.values()):
        return scored(metrics, {}, language)
    if recognised(find_metrics(metrics)):
        return scored(metrics, study.design.transcripts, language)
    try:
        find_metrics([WORD_ACCURACY])
        return scored(metrics, study.design.transcripts, language, _refuse_slow_recogniser)
    except AnalysisError as error:
        scores = scored(metrics, {}, language)
        reason = re.sub(r'`language="(\w+)"`', r"--language \1", str(error))
        return StudyScores(scores.rows, [*scores.notes, f"No recogniser was run. {reason}"])


def _refuse_slow_recogniser(language: Language) -> None:
    """Keep the multilingual recogniser out of a report that did not ask for one."""
    if RECOGNISED[WORD_ACCURACY].model(language) not in (ENGLISH_MODEL, own_model()):
        raise AnalysisError(
            f"The speech is in {language}, which needs a slower one. Name word_accuracy or cer "
            "with --metric."
        )


def _scores(
    study: StoredStudy,
    is_clean: bool,
    metrics: Sequence[str],
    transcripts: Mapping[str, str],
    language: str | None,
    accept_language: Callable[[Language], None] = lambda _: None,
) -> StudyScores:
    design = study.design
    has_reference = study.settings.reference and design.method.reference_is_same_speech
    if not (has_reference or metrics or transcripts):
        note = "With no clean reference, no objective score is computed by default."
        return StudyScores([], [f"{note} {metrics_without_reference()} Name one with --metric."])
    current, _ = reachable_sources(study.settings, study.folder, design)
    saved = Cache(study.folder / SAVED_SCORES)
    key = key_of(SCORES_VERSION, [each.digest for each in study.record.catalogue.playable])
    if current.plays_unprocessed:  # Earlier scores may be against that recording.
        key = key_of(key, UNPROCESSED)
    if has_reference and not current.reference:
        rows = saved.get(key) or []
        if rows and not (is_clean or current.plays_unprocessed):
            rows = withholding(rows, needing_clean_speech(rows[0]), _doubt_about_clips(study))
        consequence = (
            "objective scores are the last report's" if rows else "there are no objective scores"
        )
        return StudyScores(rows, [f"The reference was not found, so {consequence}."])
    files, replaced = rated_files(study, current)
    reference = current.reference if has_reference else {}
    rated = replace(current, systems=files, reference=reference, anchors={}, prompts={})
    rated = rated.with_unprocessed_as_system().only(design.items)
    # The method's controls are made from the reference, and so say nothing about it.
    tested = {name: own for name, own in rated.systems.items() if name not in design.added_systems}
    cache_folder = study.folder / CACHE_FOLDER
    rows = rows_of_scores(
        rated,
        metrics_to_compute(rated.reference, metrics, bool(transcripts)),
        "" if is_clean else doubt_about_reference(replace(rated, systems=tested), cache_folder),
        ScoringOptions(
            transcripts, language, accept_language, cache_folder, mix_down=design.mixed_down
        ),
    )
    saved.put(key, rows)
    note = (
        f"{counted(replaced, 'source file')} changed or went missing; the audio that listeners "
        "heard was scored instead."
    )
    return StudyScores(rows, [note] if replaced else [])


def _doubt_about_clips(study: StoredStudy) -> str:
    """Judge the reference that listeners heard, since earlier releases saved scores unchecked."""
    catalogue, items = study.record.catalogue, study.design.items
    systems = {
        name: {item: study.clip_path(catalogue.version(item, name)) for item in items}
        for name in study.design.systems
    }
    clips = [*catalogue.by_role["good"], *catalogue.by_role["reference"]]
    return doubt_about_reference(
        Manifest(systems, {each.item: study.clip_path(each) for each in clips})
    )


def rated_files(study: StoredStudy, current: Manifest) -> tuple[dict[str, Items], int]:
    """Return the file for each system and item, and the number of sources that have changed.

    The file is the source if that is still what was rated, and otherwise the prepared clip.
    """
    files: dict[str, Items] = {}
    replaced = 0
    for system in study.design.all_systems:
        sources, files[system] = current.files_of("system", system), {}
        for item in study.design.items:
            stimulus = study.record.catalogue.version(item, system)
            # The source of a study that repeats an export is the clip itself.
            rated = stimulus.source_digest, stimulus.digest
            if item in sources and sha256(sources[item]) in rated:
                files[system][item] = sources[item]
            else:
                files[system][item] = study.clip_path(stimulus)
                replaced += stimulus.source_digest is not None
    return files, replaced
