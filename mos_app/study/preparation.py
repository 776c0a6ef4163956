"""From settings and source files to a design and its stimuli on disk."""

import hashlib
import math
from pathlib import Path

import numpy as np

from mos_analysis.objective.level import floor_depth_db
from mos_analysis.ratings import MAX_SYSTEMS

from ..audio.io import Audio, bare_wav, read_audio
from ..batch.scoring import score_files
from ..errors import UserError, counted, listing
from ..files import write_whole
from ..progress import say
from .design import HIDDEN_REFERENCE, Design, Stimulus
from .generated import useful_anchors
from .layout import plan_layout
from .methods import METHODS
from .settings import Experiment
from .sounds import SAME_LENGTH_S, Sounds
from .sources import Sources

PEAK_DBFS = -1.0  # room for the peaks that a browser's resampling adds
LOWEST_LEVEL_DBOV = -45.0
MAX_HIDDEN_SIGNALS = 12
RANKED_ITEMS = 3


def draft_design(experiment: Experiment, sources: Sources) -> Design:
    """The design as far as the files' headers tell it, which is enough to check a new study."""
    method = METHODS[experiment.method]
    systems = list(sources.systems)
    if len(systems) > MAX_SYSTEMS:
        raise UserError(
            f"There are {len(systems):,} systems, and a report takes at most {MAX_SYSTEMS}. "
            "Split them into several studies."
        )
    if method.clips == "paired" and len(systems) < 2:
        raise UserError("An AB test needs two systems or more. Add a folder.")
    added = _mushra_signals(sources) if method.clips == "multiple" else []
    played = [*sources.systems.values(), *[sources.reference] * method.needs_reference]
    headers = [sources.headers[path] for files in played for path in files.values()]
    clip_s = float(np.mean([header.seconds for header in headers]))
    return Design(
        experiment=experiment,
        instructions=experiment.instructions or method.instructions,
        questions=experiment.worded_questions(),
        systems=systems,
        added_systems=added,
        items=sources.items,
        layout=plan_layout(experiment, systems + added, len(sources.items), clip_s),
        rate=max(header.rate for header in headers),
        level_dbov=experiment.level_dbov,
    )


def prepare(
    study: Path, experiment: Experiment, sources: Sources, prompts: Path | None
) -> tuple[Design, list[Stimulus]]:
    design = draft_design(experiment, sources)
    if stereo := sum(header.channels > 1 for header in sources.headers.values()):
        say(f"Mixing {counted(stereo, 'file')} with several channels down to one.")
    if uneven := [item for item in sources.items if sources.length_range(item) > SAME_LENGTH_S]:
        say(
            f"The systems' files differ in length for {listing(uneven)}. Check that none is cut "
            "off."
        )
    stimuli, (peak_db, peakiest) = render(study, design, sources, prompts)
    if design.level_dbov + peak_db > PEAK_DBFS:
        level = math.floor(10 * (PEAK_DBFS - peak_db)) / 10
        for stimulus in stimuli:
            stimulus.path(study).unlink(missing_ok=True)
        if level < LOWEST_LEVEL_DBOV:
            raise UserError(
                f"{peakiest} peaks {peak_db:.0f} dB above its speech, so the study would have to "
                "be too quiet to hear. Remove the click from it, or take the item out."
            )
        say(f"{peakiest} would clip at {design.level_dbov:g} dBov, so all plays at {level:g} dBov.")
        design = design.model_copy(update={"level_dbov": level})
        stimuli, _ = render(study, design, sources, prompts)
    if design.layout.practice and len(design.conditions) > 1:
        design = design.model_copy(update={"systems": _worst_first(sources)})
    return design, stimuli


def render(
    study: Path, design: Design, sources: Sources, prompts: Path | None
) -> tuple[list[Stimulus], tuple[float, str]]:
    """Write each sound that does not clip. Also gives the highest peak over speech, and where."""
    stimuli: list[Stimulus] = []
    highest = (-math.inf, "")
    for sound in Sounds(design, sources, prompts):
        peak_db = 20 * math.log10(np.abs(sound.samples).max())
        highest = max(highest, (peak_db, str(sound.source or f"A clip made from {sound.item}")))
        if design.level_dbov + peak_db > PEAK_DBFS:
            continue
        audio = Audio(sound.samples * 10 ** (design.level_dbov / 20), design.rate)
        content = bare_wav(audio)
        stimulus = Stimulus(
            id=len(stimuli) + 1,
            role=sound.role,
            item=sound.item,
            system=sound.system,
            digest=hashlib.sha256(content).hexdigest(),
            source_digest=sources.digests[sound.source] if sound.source else None,
            seconds=audio.seconds,
            answer=sound.answer,
        )
        write_whole(stimulus.path(study), content)
        stimuli.append(stimulus)
    return stimuli, highest


def _mushra_signals(sources: Sources) -> list[str]:
    rate = min(sources.headers[path].rate for path in sources.reference.values())
    added = [HIDDEN_REFERENCE, *useful_anchors(rate)]
    for name in sources.systems.keys() & added:
        raise UserError(
            f"MUSHRA adds its own {name!r}. Leave that system's folder out, or rename it."
        )
    if len(sources.systems) + len(added) > MAX_HIDDEN_SIGNALS:
        raise UserError(
            f"MUSHRA has room for {MAX_HIDDEN_SIGNALS - len(added)} systems beside its hidden "
            f"reference and anchors, and there are {len(sources.systems)}. Split them, or use acr."
        )
    return added


def _worst_first(sources: Sources) -> list[str]:
    """A rough order from a few items, only so that practice can span the range."""
    items = sources.items[:: math.ceil(len(sources.items) / RANKED_ITEMS)]
    sample = {name: {item: each[item] for item in items} for name, each in sources.systems.items()}
    totals = dict.fromkeys(sample, 0.0)
    if sources.reference:
        for row in score_files(sample, sources.reference, ["pesq_nb"]):
            totals[str(row["system"])] += float(np.nan_to_num(float(row["pesq_nb"])))
    else:
        for system, files in sample.items():
            clips = map(read_audio, files.values())
            totals[system] = sum(floor_depth_db(clip.samples, clip.rate) for clip in clips)
    return sorted(totals, key=totals.__getitem__)
