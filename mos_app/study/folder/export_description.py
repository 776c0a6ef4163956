"""The file design.json of an export: all that it takes to repeat the test, and nothing else.

An export may come from anyone, so all that is read from it is checked.
"""

import hashlib
import io
import json
import wave
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mos_analysis.inference.coded import MAX_SYSTEMS
from mos_app.design.catalogue import Role
from mos_app.design.own_trials import USES, OwnTrial, of_use
from mos_app.design.session_layout import HEADPHONE_ATTEMPTS, SessionLayout
from mos_app.design.settings import Experiment, Positive, ScreeningSettings, Text
from mos_app.errors import UserError
from mos_app.io.audio.bare_wav import HEADER_BYTES
from mos_app.methods import Question, method_named
from mos_app.results.export_files import EXPORT_DESIGN
from mos_app.results.loaded_ratings import Turnout
from mos_app.sources.costs import Cost
from mos_app.study.stimuli.prepare import LONGEST_CLIP_S

FORMAT = 1
LARGEST_TEXT_BYTES = 500 * 10**6
MOST_EXTRA_TRIALS = 10**5
FETCH_AGAIN = "Get a fresh copy of the export."

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Name = Annotated[str, Field(min_length=1, max_length=4000)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Clip(Strict):
    """An audio file of an export. The fields are those of a `Stimulus`."""

    # Relative, with no part that starts with a dot, and no drive or backslash.
    path: Annotated[str, Field(pattern=r"^(?:\w[\w.+-]*/){1,4}\w[\w.+-]*\.wav$", max_length=500)]
    role: Role
    item: str
    system: str
    digest: Digest
    source_digest: Digest | None  # of the original's source file, by which pooling knows the clip
    seconds: Annotated[float, Field(gt=0, le=2 * LONGEST_CLIP_S)]
    answer: int | None


class PublicSettings(Strict):
    """The settings beside the `Experiment` that an export may hold."""

    title: Text
    language: str
    words: dict[str, Text]
    synthetic_audio: bool
    comments: bool
    screening: ScreeningSettings
    against: Text | None
    max_listeners: Positive | None  # only as part of a stopping rule


class PublishedCost(Strict):
    """The fields of a `Cost`, in a form that JSON can hold."""

    rtf: Annotated[float, Field(ge=0)] | None
    look_ahead_ms: Annotated[float, Field(ge=0)] | Literal["inf"] | None
    measured_by: str
    note: str

    @property
    def cost(self) -> Cost:
        return Cost.from_values(dict(self))


class PublishedTest(Strict):
    """A test as its last listeners got it. Most fields are those of a `Design`."""

    experiment: Experiment  # without its seed
    settings: PublicSettings
    instructions: Text
    questions: dict[str, Question]
    systems: Annotated[list[Name], Field(min_length=1, max_length=MAX_SYSTEMS)]
    added_systems: list[Name]
    control_kinds: dict[str, str]
    items: Annotated[list[Name], Field(min_length=1)]
    attributes: dict[str, dict[str, str]]
    transcripts: dict[str, str]
    layout: SessionLayout
    rate: Annotated[int, Field(ge=1, le=10**6)]
    level_dbov: Annotated[float, Field(ge=-100, le=0)]
    channels: Annotated[int, Field(ge=1, le=2)]
    mixed_down: bool
    traps_repeat: bool
    reference_name: str
    ratings_digest: Digest
    turnout: Turnout
    clips: list[Clip]
    unprocessed_system: str = ""  # the system that is the unprocessed recording, if one is rated
    own_trials: list[OwnTrial] = []  # with no paths, and with the digests of the exported clips
    costs: dict[str, PublishedCost] = {}  # by system

    @model_validator(mode="after")
    def _has_every_clip(self) -> Self:
        method, checks = method_named(self.experiment.method), self.experiment.checks
        names = Counter((each.role, each.item, each.system) for each in self.clips)
        systems, items = [*self.systems, *self.added_systems], set(self.items)
        roles = Counter(role for role, _, _ in names)
        fits = [
            len(names) == len(self.clips),
            self.unprocessed_system in ("", *self.systems),
            roles["system"] == len(systems) * len(self.items),
            roles["reference"] == len(items) * method.needs_reference,
            all(
                item in items or role in ("volume", "headphones", *USES) for role, item, _ in names
            ),
            {system for role, _, system in names if role == "system"} == set(systems),
            {each for each in names if each[0] in USES}
            == {(trial.use, "", name) for trial in self.own_trials for name in trial.clips},
            bool(roles["good"] + roles["bad"] + roles["gold"]) or not checks.gold,
            bool(roles["trap"]) or not checks.traps,
            bool(roles["volume"]) or not checks.volume,
            bool(roles["headphones"]) or not checks.headphones,
        ]
        if not all(fits):
            raise ValueError("its clips do not match its systems, items and checks")
        return self

    @model_validator(mode="after")
    def _has_a_possible_session(self) -> Self:
        layout, method = self.layout, method_named(self.experiment.method)
        cells = len(self.items) * len(method.conditions([*self.systems, *self.added_systems]))
        extras = layout.practice, layout.gold, layout.traps, layout.breaks
        if not (
            1 <= layout.trials <= cells
            and all(0 <= count <= MOST_EXTRA_TRIALS for count in extras)
            and (self.experiment.checks.gold or not layout.gold)
            and layout.gold <= (len(of_use(self.own_trials, "gold")) or layout.gold)
            and (self.experiment.checks.traps or not layout.traps)
            and layout.is_adaptive == method.scheduler.is_adaptive
            and 1 <= layout.headphone_attempts <= HEADPHONE_ATTEMPTS
        ):
            raise ValueError("its session has an impossible number of trials")
        if _scales(self.questions) != _scales(self.experiment.worded_questions()):
            raise ValueError("its questions are not those of its settings")
        return self

    def as_json(self) -> str:
        """Return the text of design.json, with a checksum that shows any later change."""
        values = self.model_dump(mode="json", exclude={"experiment": {"seed"}})
        for name in ("unprocessed_system", "costs"):
            if not values[name]:  # Earlier releases can then read the file.
                del values[name]
        stamped = {"mos_export_format": FORMAT, "checksum": checksum(values), **values}
        return json.dumps(stamped, ensure_ascii=False, indent=1) + "\n"


def _scales(questions: dict[str, Question]) -> dict[str, tuple[object, ...]]:
    return {name: (q.low, q.high, q.style, len(q.labels)) for name, q in questions.items()}


def checksum(values: Any) -> str:
    """Return a digest of JSON values that does not depend on their layout in a file."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def text_digest(content: bytes) -> str:
    """Return a digest of a text file that stays the same if Git changes its line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def read_description(export: Path) -> PublishedTest:
    """Read and check an export's design.json."""
    path = export / EXPORT_DESIGN
    if not path.exists():
        raise UserError(f"{export} has no {EXPORT_DESIGN}. Give a folder that `mos export` wrote.")
    try:
        values = json.loads(read_inside(export, EXPORT_DESIGN))
        version, stated = values.pop("mos_export_format"), values.pop("checksum")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UserError(
            f"{path} is damaged, or was not written by `mos export`. {FETCH_AGAIN}"
        ) from None
    if version != FORMAT:
        raise UserError(f"{path} is in the format of a newer mos-app. Upgrade mos-app to read it.")
    if stated != checksum(values):
        raise UserError(f"{path} has been changed since it was exported. {FETCH_AGAIN}")
    try:
        return PublishedTest.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        where = ".".join(map(str, first["loc"]))
        raise UserError(
            f"{path} cannot be used: {f'{where}: ' if where else ''}{problem}. Install any plug-in "
            "that its method needs, upgrade mos-app, or get a fresh copy of the export."
        ) from None


def read_inside(export: Path, name: str, most_bytes: int = LARGEST_TEXT_BYTES) -> bytes:
    """Read a file of an export, unless a link leads out of the export or the file is too large."""
    path = export / name
    if not path.is_file():
        raise UserError(f"{path} is missing. {FETCH_AGAIN}")
    if not path.resolve().is_relative_to(export.resolve()):
        raise UserError(f"{path} links to a file outside {export}. Put the file itself there.")
    if path.stat().st_size > most_bytes:
        raise UserError(f"{path} is larger than it can have been when exported. {FETCH_AGAIN}")
    return path.read_bytes()


def read_clip(export: Path, test: PublishedTest, clip: Clip) -> bytes:
    """Read an audio file of an export, and check that it is what design.json describes."""
    frames, width = round(clip.seconds * test.rate), test.experiment.bits // 8
    channels = 2 if clip.role == "headphones" else test.channels
    size = HEADER_BYTES + frames * channels * width
    content = read_inside(export, clip.path, size)
    try:
        with wave.open(io.BytesIO(content)) as file:
            is_as_stated = file.getparams()[:4] == (channels, width, test.rate, frames)
    except (wave.Error, EOFError, RuntimeError):
        is_as_stated = False
    is_whole = len(content) == size and hashlib.sha256(content).hexdigest() == clip.digest
    if not (is_as_stated and is_whole):
        raise UserError(
            f"{export / clip.path} is not the audio that listeners heard: it is damaged or has "
            f"been edited. {FETCH_AGAIN}"
        )
    return content
