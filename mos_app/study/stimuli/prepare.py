"""Prepares a study: makes its design from the settings and source files, and writes its clips."""

import hashlib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from mos_analysis.controls import FIXED_ANCHOR, OWN_ANCHOR
from mos_analysis.inference.coded import MAX_SYSTEMS
from mos_analysis.objective.level import floor_depth_db
from mos_analysis.phrases import counted, listing
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE, grouped_by_sentence
from mos_app.batch.score import ScoringOptions, score_files
from mos_app.design.blocks import block_size
from mos_app.design.catalogue import Stimulus
from mos_app.design.design import Design
from mos_app.design.grid import Grid
from mos_app.design.method_check import check_method
from mos_app.design.own_trials import OwnTrial
from mos_app.design.session_layout import plan_layout
from mos_app.design.settings import LEVEL_IS_RATED, Experiment
from mos_app.errors import UserError
from mos_app.io.audio.bare_wav import bare_wav
from mos_app.io.audio.channels import padded, representative_channel
from mos_app.io.audio.io import Audio, Header, read_channels, read_header
from mos_app.io.files import sha256, write_whole
from mos_app.io.terminal import say, say_once
from mos_app.methods import Method, method_named
from mos_app.sources.location import relative_file
from mos_app.sources.manifest import Manifest, Source

from .own_trial_checks import check_gold_lengths, check_own_layout, own_trial_notes
from .sounds import SAME_LENGTH_S, Sound, Sounds

PEAK_DBFS = -1.0  # room for the peaks that a browser's resampling adds
LOWEST_LEVEL_DBOV = -45.0
LONGEST_CLIP_S = 120
RANKED_ITEMS = 3

Headers = dict[Path, Header]


@dataclass(frozen=True)
class Rendered:
    """The clips that were written, and the highest peak among all of a study's sounds."""

    stimuli: list[Stimulus]
    digests: dict[Path, str]  # of the source files that went into them
    peak_db: float  # the highest, before the study's gain
    peakiest: str


def draft_design(
    experiment: Experiment,
    sources: Manifest,
    headers: Headers | None = None,
    own: Sequence[OwnTrial] = (),
) -> Design:
    """Make as much of the design as the files' headers give, which is enough to check a study."""
    method, systems, items = method_named(experiment.method), list(sources.systems), sources.items
    headers = headers or _headers(sources)
    rates = [headers[path].rate for path in sources.played_reference.values()]
    controls = method.controls(min(rates)) if rates else {}
    if taken := [name for name in sources.anchors if name in (*systems, *controls)]:
        raise UserError(
            f"An anchor and a system are both named {taken[0]}. Give the anchor another name, as "
            'in "anchor=FOLDER".'
        )
    controls |= dict.fromkeys(sources.anchors, FIXED_ANCHOR if method.needs_anchor else OWN_ANCHOR)
    check_systems(method, systems, list(controls))
    sets = [*sources.systems.values(), sources.played_reference if method.needs_reference else {}]
    sets += sources.anchors.values()
    paths = [path for files in sets for path in files.values()]
    played = [headers[path] for path in paths]
    clip_s = float(np.mean([header.seconds for header in played]))
    conditions = method.conditions([*sorted(systems), *controls])
    stated = {item: each.get(SENTENCE, "") for item, each in sources.attributes.items()}
    stated = {item: name for item, name in stated.items() if name != NOT_GIVEN}
    sentences = len(set(grouped_by_sentence(items, stated).values())) or None
    design = Design(
        experiment=experiment,
        instructions=experiment.instructions or experiment.standard_instructions,
        questions=experiment.worded_questions(),
        systems=systems,
        added_systems=list(controls),
        control_kinds=controls,
        items=items,
        attributes={item: dict(each) for item, each in sources.attributes.items() if each},
        stored_grid=Grid.shuffled(items, conditions, experiment.seed),
        layout=plan_layout(experiment, [*systems, *controls], len(items), clip_s, sentences, own),
        own_trials=list(own),
        rate=max(header.rate for header in played),
        level_dbov=experiment.gain_db,
        channels=1 if experiment.mix_down else _channels({path: headers[path] for path in paths}),
        mixed_down=experiment.mix_down,
        in_squares=True,
        traps_repeat=method.player == "switch",
    )
    if size := block_size(design):
        in_blocks = experiment.with_session_of(size)
        layout = plan_layout(in_blocks, [*systems, *controls], len(items), clip_s, sentences, own)
        design = design.changed(layout=layout)
    check_method(design)
    check_own_layout(design)
    return design


def check_own_files(
    study: Path, design: Design, sources: Manifest, headers: Headers | None = None
) -> None:
    """Refuse an own clip of the experimenter's that cannot be read, or is too long."""
    if design.own_trials:
        headers = headers or _headers(sources)
        sets = [
            *sources.systems.values(),
            sources.played_reference if design.method.needs_reference else {},
        ]
        longest_s = max(headers[path].seconds for files in sets for path in files.values())
        require_own_files(study, design.own_trials, longest_s)


def require_own_files(study: Path, trials: Iterable[OwnTrial], longest_s: float) -> None:
    """Refuse own clips that cannot be read, and gold ones that are longer than `longest_s`."""
    for trial in trials:
        headers = checked_headers(trial.files(study).values())
        check_gold_lengths(trial, headers, longest_s)


def design_notes(design: Design) -> list[str]:
    """Return what the experimenter should know about their clips, the items and the level."""
    notes = own_trial_notes(design)
    *_, question = design.questions.values()
    outcome = design.method.outcome_of(question, design.item(design.items[0]))
    unit, pairs = outcome.sentence_name if design.sentences else "item", len(design.grid.conditions)
    if too_few := outcome.too_few_to_differ(design.sentence_count, unit, pairs):
        notes.append(f"{too_few} Add {unit}s before listeners begin.")
    if design.method.rates_loudness and design.experiment.level != "as-is":
        notes.append(f'{LEVEL_IS_RATED} To keep the levels: --level as-is, or level = "as-is".')
    return notes


def prepare(
    study: Path,
    experiment: Experiment,
    sources: Manifest,
    kept: Collection[str] = (),
    own: Sequence[OwnTrial] = (),
) -> tuple[Design, list[Stimulus]]:
    """Write a study's clips, and return its design and stimuli.

    If any clip would peak too high, the level of all of them is lowered. `kept` has the digests of
    clips that another section needs.
    """
    headers = _headers(sources)
    design = draft_design(experiment, sources, headers, own)
    check_own_files(study, design, sources, headers)
    _mention_oddities(design, sources, headers)
    rendered = render(study, design, sources)
    if design.level_dbov + rendered.peak_db > PEAK_DBFS:
        for stimulus in (each for each in rendered.stimuli if each.digest not in kept):
            stimulus.path(study).unlink(missing_ok=True)
        design = design.model_copy(update={"level_dbov": _lowered_level(design, rendered)})
        rendered = render(study, design, sources)
    home = study.resolve()
    pinned = [
        Source(role, system, item, relative_file(path, home), rendered.digests.get(path, ""))
        for role, system, item, path in sources.entries()
    ]
    return design.changed(systems=practice_order(design, sources), sources=pinned), rendered.stimuli


def render(study: Path, design: Design, sources: Manifest) -> Rendered:
    """Write each sound that does not clip."""
    stimuli: list[Stimulus] = []
    digests: dict[Path, str] = {}
    highest, sounds = (-math.inf, ""), Sounds(design, sources)
    # These are made last, when `stimuli` has the clips of the items.
    own = (sound for trial in design.own_trials for sound in sounds.of_own(trial, study, stimuli))
    for sound in chain(sounds, own):
        peak = peak_db(sound)
        highest = max(highest, (peak, str(sound.source or f"A clip made from {sound.item}")))
        if design.level_dbov + peak <= PEAK_DBFS:
            stimuli.append(saved(study, design, sound, len(stimuli) + 1))
            if sound.source and stimuli[-1].source_digest:
                digests[sound.source] = stimuli[-1].source_digest
    sounds.mention_misaligned()
    digests |= {path: sha256(path) for path in sounds.loader.files_read - digests.keys()}
    return Rendered(stimuli, digests, *highest)


def peak_db(sound: Sound) -> float:
    """Return a sound's peak in dB, before the study's gain."""
    return 20 * math.log10(np.abs(sound.samples).max())


def wav_of(samples: np.ndarray, design: Design) -> bytes:
    """Apply the study's gain to samples, and return them as a WAV file."""
    audio = Audio(samples * 10 ** (design.level_dbov / 20), design.rate)
    return bare_wav(audio, design.experiment.bits)


def saved(study: Path, design: Design, sound: Sound, number: int) -> Stimulus:
    """Write a sound into the study's folder, and return it as the stimulus with this id."""
    content = wav_of(sound.samples, design)
    stimulus = Stimulus(
        id=number,
        role=sound.role,
        item=sound.item,
        system=sound.system,
        digest=hashlib.sha256(content).hexdigest(),
        source_digest=sha256(sound.source) if sound.source else None,
        seconds=len(sound.samples) / design.rate,
        answer=sound.answer,
    )
    write_whole(stimulus.path(study), content)
    return stimulus


def lengthened(
    study: Path, design: Design, stimulus: Stimulus, length: int, number: int
) -> Stimulus:
    """Save a prepared clip again under a new id, with silence up to that number of samples."""
    path = stimulus.path(study)
    if stimulus.read(study) is None:
        raise UserError(f"{path} is missing or changed. Put it back with `mos restore` first.")
    samples = read_channels(path).samples.astype(float) / 10 ** (design.level_dbov / 20)
    longer = saved(study, design, Sound(*stimulus.name, padded(samples, length)), number)
    return replace(stimulus, id=number, digest=longer.digest, seconds=longer.seconds)


def check_systems(method: Method, systems: Sequence[str], controls: Sequence[str]) -> None:
    """Raise UserError unless the method can test these systems."""
    if len(systems) > MAX_SYSTEMS:
        raise UserError(
            f"There are {len(systems):,} systems, and a report takes at most {MAX_SYSTEMS}. "
            "Split them into several studies."
        )
    if taken := [name for name in controls if name in systems]:
        raise UserError(
            f"The method {method.name} adds its own {taken[0]!r}. Leave that system out, or "
            "rename it."
        )
    method.check_systems(systems, controls)


def checked_headers(paths: Iterable[Path]) -> Headers:
    """Read the headers of audio files, and refuse any that is too long for a trial."""
    headers = {path: read_header(path) for path in paths}
    for path, header in headers.items():
        if header.seconds > LONGEST_CLIP_S:
            raise UserError(
                f"{path} lasts {header.seconds:.0f} s, and a trial may last {LONGEST_CLIP_S} s. "
                "Cut it into sentences."
            )
    return headers


def _headers(sources: Manifest) -> Headers:
    return checked_headers(path for *_, path in sources.entries())


def _channels(played: Headers) -> int:
    path, header = max(played.items(), key=lambda each: each[1].channels)
    if header.channels > 2:
        raise UserError(
            f"{path} has {header.channels} channels, and listeners get two at most. Export it as "
            "stereo, or have all mixed to one: --mix-down, or mix_down = true in study.toml."
        )
    return header.channels


def _mention_oddities(design: Design, sources: Manifest, headers: Headers) -> None:
    several = sum(header.channels > 1 for header in headers.values())
    if design.channels == 2:
        say("The study is in stereo. A mono file plays as two equal channels.")
    elif several:
        say(f"Mixing {counted(several, 'file')} with several channels down to one.")
    for name, question in design.questions.items() if design.experiment.has_own_questions else ():
        worst, *_, best = question.labels
        if question.low < 0:
            say(f"For {name}, “{worst}” counts in favour of A and “{best}” in favour of B.")
        else:
            say(f"For {name}, “{worst}” counts as the worst answer and “{best}” as the best.")
    if design.experiment.checks.gold and not design.experiment.ends_with_overall:
        last = next(reversed(design.questions))
        say(f"Gold trials are judged by {last}, the last question. It should be an overall one.")
    rated = [*sources.systems.values(), *sources.anchors.values()]
    seconds = {item: [headers[files[item]].seconds for files in rated] for item in sources.items}
    for note in uneven_notes(seconds):
        say(note)
    for note in design_notes(design):
        say_once(note)


def uneven_notes(seconds: Mapping[str, Sequence[float]]) -> list[str]:
    """Return a warning about the items whose files differ much in length, if there are any."""
    uneven = [item for item, each in seconds.items() if max(each) - min(each) > SAME_LENGTH_S]
    note = f"The systems' files differ in length for {listing(uneven)}. Check that none is cut off."
    return [note] if uneven else []


def _lowered_level(design: Design, rendered: Rendered) -> float:
    level = math.floor(10 * (PEAK_DBFS - rendered.peak_db)) / 10
    if level < LOWEST_LEVEL_DBOV:
        raise UserError(
            f"{rendered.peakiest} peaks {rendered.peak_db:.0f} dB above its level, so the study "
            "would have to be too quiet to hear. Remove the click from it, or take the item out."
        )
    wanted, lowered = map(design.experiment.level_text, (design.level_dbov, level))
    say(f"{rendered.peakiest} would clip at {wanted}, so all plays at {lowered}.")
    return level


def practice_order(design: Design, sources: Manifest) -> list[str]:
    """Rank the systems roughly, the worst first, so that practice can span their range."""
    if not design.layout.practice or len(design.grid.conditions) == 1:
        return design.systems
    items = sources.items
    sample = sources.only(items[:: math.ceil(len(items) / RANKED_ITEMS)])
    totals = dict.fromkeys(sample.systems, 0.0)
    if sample.reference and design.method.reference_is_same_speech:
        for row in score_files(sample, ["pesq_nb"], ScoringOptions(mix_down=design.mixed_down)):
            totals[str(row["system"])] += float(np.nan_to_num(float(row["pesq_nb"])))
    else:
        for system, files in sample.systems.items():
            clips = map(read_channels, files.values())
            totals[system] = sum(
                floor_depth_db(representative_channel(clip.samples), clip.rate) for clip in clips
            )
    return sorted(totals, key=totals.__getitem__)
