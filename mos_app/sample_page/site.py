"""Writes the page of samples, with its audio and spectrograms beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mos_analysis.formatting import number
from mos_analysis.objective.alignment import Alignment
from mos_analysis.objective.columns import metrics_of
from mos_analysis.objective.marks import withheld_in, without_withheld
from mos_analysis.objective.misfits import timing_problem
from mos_analysis.phrases import listing
from mos_app.batch.cache import Cache
from mos_app.batch.misnamed import is_unmatched, matching_items
from mos_app.batch.reference_check import doubt_about_reference, rows_of_scores
from mos_app.batch.score import File, ScoringOptions, metrics_to_compute
from mos_app.errors import UserError
from mos_app.importers.score_files import merged, read_scores
from mos_app.io.files import refuse_overlap
from mos_app.io.outputs import Outputs
from mos_app.io.terminal import say, tracked
from mos_app.reporting.objective_part import channel_sentences
from mos_app.reporting.page import rendered
from mos_app.reporting.spectrogram import TOP_HZ
from mos_app.sources.manifest import Manifest
from mos_app.sources.sentences import without_sentence

from .choice import SampleSet
from .clips import clips_of

PAGE_FILE = "index.html"
MOST_CLIPS = 5000
MOST_NAMED = 20
REFERENCE = "Reference"


@dataclass(frozen=True)
class SampleClip:
    """One version of an item, as the page shows it."""

    system: str
    source: Path
    stem: str  # Its files are named by numbers alone, which are safe on every web server.
    scores: list[str]

    def paths(self, out: Path) -> tuple[Path, Path]:
        """Return the paths of its audio and its spectrogram."""
        return out / "audio" / f"{self.stem}.wav", out / "spectrograms" / f"{self.stem}.png"


@dataclass(frozen=True)
class ShownItem:
    """One row of the page. The clips are aligned with the first one."""

    name: str
    attributes: Mapping[str, str]
    clips: list[SampleClip]


def write_samples(
    samples: SampleSet,
    whole_set: Manifest,
    out: Path,
    title: str,
    metrics: Sequence[str],
    score_paths: Sequence[str],
    language: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write the page, and return a table of its clips and a table of their scores.

    `whole_set` also has the items that are not shown, since a misnamed file may belong to one.
    """
    manifest = samples.manifest
    if len(manifest.items) * len(manifest.systems) > MOST_CLIPS:
        raise UserError(f"A page can hold at most {MOST_CLIPS:,} clips. Lower `count`.")
    table = _score_table(samples, whole_set, metrics, score_paths, language)
    scores = _formatted_scores(table)
    items = [_shown_item(samples, scores, item, n) for n, item in enumerate(manifest.items, 1)]

    page, outputs = out / PAGE_FILE, Outputs(out, "samples")
    media = [path for item in items for clip in item.clips for path in clip.paths(out)]
    earlier = outputs.written()
    refuse_overlap([page, *media, *earlier], [path for *_, path in manifest.entries()])
    outputs.claim([page, *media])
    outputs.remove(page)  # An interrupted run must not leave the old page with the new clips.
    seconds = {}  # The seek bar needs each item's length before any of its audio has loaded.
    alignments = {}
    for item in tracked(items, len(items), "Writing items"):
        sources = [clip.source for clip in item.clips]
        prepared = clips_of(sources, samples.mix_down, samples.keeps_levels)
        seconds[item.name] = prepared[0].seconds
        for clip, made in zip(item.clips, prepared, strict=True):
            alignments[clip.stem] = made.alignment
            for path, content in zip(clip.paths(out), (made.wav, made.png), strict=True):
                outputs.write(path, content)
    for path in set(earlier).difference(media):
        outputs.remove(path)

    clips = _clip_table(items, alignments, whole_set, out)
    out_of_step = clips[(clips["problem"] != "") & (clips["matching_item"] == "")]
    html = rendered(
        "samples.html",
        title=title,
        items=items,
        has_scores=bool(scores),
        choice=samples.choice,
        synthetic=samples.synthetic_audio,
        keeps_levels=samples.keeps_levels,
        channel_remarks=[*_mix_up_sentences(clips), *channel_sentences(table)],
        seconds=seconds,
        out_of_step=listing(out_of_step["system"] + "/" + out_of_step["item"], MOST_NAMED),
        top_khz=TOP_HZ // 1000,
    )
    outputs.write(page, html)
    return clips.drop(columns="matching_item"), table


def _shown_item(
    samples: SampleSet, scores: Mapping[File, list[str]], item: str, row: int
) -> ShownItem:
    manifest, clips = samples.manifest, list[SampleClip]()
    if item in manifest.reference:
        clips.append(SampleClip(REFERENCE, manifest.reference[item], f"{row}-1", []))
    for system, files in manifest.systems.items():
        rating = samples.ratings.get((system, item))
        lines = [*filter(None, [rating]), *scores.get((system, item), ())]
        clips.append(SampleClip(system, files[item], f"{row}-{len(clips) + 1}", lines))
    return ShownItem(item, without_sentence(manifest.attributes.get(item, {})), clips)


def _clip_table(
    items: list[ShownItem], alignments: Mapping[str, Alignment], whole_set: Manifest, out: Path
) -> pd.DataFrame:
    """Return one row for each clip, and warn about the clips that are misnamed or misaligned."""
    clips = [(item, clip) for item in items for clip in item.clips]
    # The first version of each item is its reference, or else the first system's file.
    first_versions = next(iter(whole_set.systems.values())) | whole_set.reference
    unmatched = {
        (clip.stem, item.name): clip.source
        for item, clip in clips
        if is_unmatched(alignments[clip.stem])
    }
    matches = matching_items(unmatched, first_versions, Cache(None), None)
    rows = []
    for item, clip in clips:
        first, other = item.clips[0].source, matches.get((clip.stem, item.name), "")
        problem = timing_problem(replace(alignments[clip.stem], matching_item=other))
        if other:
            say(
                f"{clip.source} matches {first_versions[other]} and not {first}, so files seem to "
                "be mixed up. Check their names."
            )
        elif problem:
            say(f"{clip.source} may play out of step with {first}: {problem}.")
        paths = map(str, (clip.source, *clip.paths(out)))
        rows.append((clip.system, item.name, *paths, problem, other))
    columns = ["system", "item", "source", "audio", "spectrogram", "problem", "matching_item"]
    return pd.DataFrame(rows, columns=columns)


def _mix_up_sentences(clips: pd.DataFrame) -> list[str]:
    mix_ups = [
        f"{clip.system}/{clip.item} matches {clip.matching_item}"
        for clip in clips.itertuples()
        if clip.matching_item
    ]
    if not mix_ups:
        return []
    return [
        "Some files seem to be mixed up, since they match another item and not their own: "
        f"{listing(mix_ups, MOST_NAMED)}."
    ]


def _score_table(
    samples: SampleSet,
    whole_set: Manifest,
    metrics: Sequence[str],
    paths: Sequence[str],
    language: str | None,
) -> pd.DataFrame:
    """Return the scores of the source files: those in `paths`, and any that must be computed."""
    manifest = samples.manifest
    given = read_scores(paths, manifest.items) if paths else None
    tables = [given.table] if given else []
    if given and not given.table["system"].isin(list(manifest.systems)).any():
        raise UserError(
            f"{given.paths[0]} has none of these systems. Use the same names in both, or name the "
            'file\'s system with `scores="SYSTEM=FILE"`.'
        )
    if metrics or (manifest.reference and not (given and given.is_ours)):
        names = [
            name
            for name in metrics_to_compute(manifest.reference, metrics)
            if not given or name not in given.table
        ]
        if names:
            doubt = "" if samples.reference_is_clean else doubt_about_reference(whole_set)
            options = ScoringOptions(language=language, mix_down=samples.mix_down)
            rows = rows_of_scores(manifest, names, doubt, options)
            tables.insert(0, pd.DataFrame(rows))
    table = merged(tables, "The scores") if tables else pd.DataFrame(columns=["system", "item"])
    if withheld := withheld_in(table):
        say(f"{withheld.statement} If it is clean, give --reference-is-clean.")
    return without_withheld(table)


def _formatted_scores(table: pd.DataFrame) -> dict[File, list[str]]:
    found = metrics_of(table)
    return {
        (row["system"], row["item"]): [
            f"{metric.label} {number(row[name], metric.decimals)}" for name, metric in found.items()
        ]
        for row in table.to_dict("records")
    }
