"""Writes a test set: the audio of each planned item, and the tables that describe it."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mos_analysis.phrases import listing
from mos_analysis.shared_sentences import SENTENCE
from mos_app.errors import UserError
from mos_app.io.audio.names import looks_like_audio
from mos_app.io.files import refuse_overlap
from mos_app.io.outputs import Outputs
from mos_app.io.tables.formats import to_csv
from mos_app.io.tables.sheet import header_with, read_sheet
from mos_app.io.terminal import say, say_some
from mos_app.sources.location import Location
from mos_app.sources.resolve import find_items
from mos_app.sources.sentences import ITEMS_FILE, stated_sentences, without_sentence

from .mix_job import MixingJob, MixingOutput, run_mixing_job
from .mix_plan import UNDEGRADED, NamedFile, Plan, PlannedItem
from .mixture import MixSettings
from .recordings import RecordingSet
from .sensor_notes import say_lags
from .workers import WorkerDied, run_jobs

CHANNELS = ("clean", "air", "bone")
MEASURED_FILE = "measured.csv"
BIT_RATE_TOLERANCE = 0.25

Rows = dict[str, dict[str, str]]  # the cells of a table, by item and column


def mix_folder(
    clean: RecordingSet, plan: Plan, settings: MixSettings, out: Path, sources: Sequence[Location]
) -> tuple[Rows, Rows]:
    """Write clean/, air/, perhaps bone/, and the tables. Return the rows of both tables.

    `sources` are where the plan's noises and room responses came from.
    """
    if clean.has_bone:
        clean.require_bone("Mixing")
    items: dict[str, PlannedItem] = {}
    for item in plan.items(list(clean.by_item)):
        if items.setdefault(item.name, item) is not item:
            path = clean.by_item[item.sentence].air
            raise UserError(
                f"Two mixtures would be named {item.name}. Rename {path}, or the noise or room."
            )
    rows = _attributes(items, clean, settings)
    channels = CHANNELS if settings.bone is not None else CHANNELS[:2]
    paths = {item: {name: out / name / f"{item}.wav" for name in CHANNELS} for item in items}
    audio = [path for each in paths.values() for path in each.values()]
    files = [v.path for values in plan.values.values() for v in values if isinstance(v, NamedFile)]
    folders = [each.folder for each in sources if each.folder]
    refuse_overlap(
        [out / ITEMS_FILE, out / MEASURED_FILE, *audio], [*clean.inputs, *folders, *files]
    )

    with Outputs(out, "mix") as outputs:
        outputs.claim(audio)
        if clean.has_bone or any(plan.values.get(each) for each in ("room", "codec", "loss_pct")):
            outputs.claim([out / MEASURED_FILE])
        _record_items(outputs, rows)
        run = secrets.token_hex(8)
        jobs = [
            MixingJob(
                item,
                clean.by_item[item.sentence],
                settings,
                {channel: outputs.draft(paths[name][channel]) for channel in channels},
                run,
            )
            for name, item in items.items()
        ]
        made: dict[str, MixingOutput] = {}
        try:
            for job, result in run_jobs(run_mixing_job, sorted(jobs, key=_turn), "Mixing"):
                if isinstance(result, WorkerDied):
                    raise UserError(f"{job.files.air}: {result.reason}.")
                if isinstance(result, str):
                    raise UserError(result)
                own = paths[job.item.name]
                outputs.remove(own["bone"])  # An earlier one would not match the new air.
                for channel, draft in job.drafts.items():
                    outputs.publish(draft, own[channel])
                made[job.item.name] = result
        finally:
            made = {name: made[name] for name in items if name in made}
            measured = _record_measured(outputs, made)
    _say_what_was_met(items, made)
    return rows, measured


def named_files(locations: Sequence[Location], kind: str) -> list[NamedFile]:
    """Return the files that are given singly or in folders. `kind` is their name in the plural."""
    files: dict[str, Path] = {}
    for given in locations:
        is_one_file = given.root.is_file() and looks_like_audio(given.root.name)
        found = {given.root.stem: given.root} if is_one_file else find_items(given)
        for name, path in found.items():
            if files.setdefault(name.replace("/", "-"), path) != path:
                raise UserError(f"Two {kind} are named {name}. Rename {path}.")
    return [NamedFile(name, path.absolute()) for name, path in files.items()]


def _attributes(items: dict[str, PlannedItem], clean: RecordingSet, settings: MixSettings) -> Rows:
    # A table or a pattern may say that several clean files, as of two talkers, are one sentence.
    stated = {each.path.absolute(): each.attributes.get(SENTENCE) for each in clean.air.find()}
    sensor = {} if settings.bone is None else {"bone": "simulated"}
    if settings.bone and clean.has_bone:
        leakage = f"{settings.bone['leakage_db']:g}".replace("-inf", "off")
        sensor = {"bone": "recorded", "leakage_db": leakage}
    has_rooms = any(item.condition.room for item in items.values())
    target: dict[str, str] = {"target": settings.target} if has_rooms else {}
    rows = {}
    for name, item in items.items():
        rows[name] = item.condition.attributes() | sensor | target
        rows[name][SENTENCE] = stated[clean.by_item[item.sentence].air] or item.sentence
    return _completed(rows)


def _completed(rows: Rows) -> Rows:
    """Fill in the cell of each item that lacks a degradation which others have."""
    columns = {column for row in rows.values() for column in row}
    absent = {column: value for column, value in UNDEGRADED.items() if column in columns}
    return {
        item: row | {k: v for k, v in absent.items() if not row.get(k)}
        for item, row in rows.items()
    }


def as_table(rows: Rows) -> pd.DataFrame:
    """Return rows as a table whose first column is `item`."""
    return pd.DataFrame([{"item": item, **row} for item, row in rows.items()])


def _record_items(outputs: Outputs, rows: dict[str, dict[str, str]]) -> None:
    """Add rows to the table of items. A table that the user has edited is never rewritten."""
    path = outputs.folder / ITEMS_FILE
    state, earlier = outputs.state(path), {}
    if state in ("ours", "edited"):
        earlier = read_attributes(path)
    if state == "edited" and all(
        item in earlier and _agree(item, row, earlier[item]) for item, row in rows.items()
    ):
        return
    for item, sentence in stated_sentences(earlier).items():  # An older table lacks the column.
        earlier[item][SENTENCE] = sentence
    outputs.claim([path])
    outputs.write(path, to_csv(as_table(_completed(earlier | rows))))


def _agree(item: str, row: dict[str, str], edited: dict[str, str]) -> bool:
    """Return whether a row that the user has edited still describes an item.

    A draw keeps its name when the options change, so its row may state a degradation that is gone.
    """
    is_draw = item.rpartition("_")[2].isdigit()
    absent = {column: value for column, value in UNDEGRADED.items() if is_draw and column in edited}
    return (absent | without_sentence(row)).items() <= edited.items()


def _record_measured(outputs: Outputs, made: dict[str, MixingOutput]) -> Rows:
    """Write what differs from item to item. In items.csv, a report would group the items by it."""
    path = outputs.folder / MEASURED_FILE
    earlier = read_attributes(path) if outputs.state(path) == "ours" else {}
    rows = {
        item: {column: f"{value:.4g}" for column, value in each.measured.items()}
        for item, each in made.items()
    }
    if every := {item: row for item, row in (earlier | rows).items() if any(row.values())}:
        outputs.write(path, to_csv(as_table(every)))
    else:
        outputs.remove(path)
    return rows


def _say_what_was_met(items: dict[str, PlannedItem], made: dict[str, MixingOutput]) -> None:
    """Say which sensors were shifted or look faulty, and which codecs missed their bit rate."""
    notes = {items[name].sentence: each.sensor for name, each in made.items() if each.sensor}
    say_lags(notes, MEASURED_FILE)
    say_some(message for each in made.values() for message in each.warnings)
    missed = {
        str(codec): None
        for name, each in made.items()
        if (codec := items[name].condition.codec)
        and codec.kbps
        and abs(each.measured["codec_kbps"] / codec.kbps - 1) > BIT_RATE_TOLERANCE
    }
    if missed:
        say(
            f"With {listing(missed)}, some items are over {BIT_RATE_TOLERANCE:.0%} from the bit "
            f"rate that was asked for. {MEASURED_FILE} has the rate that each reached."
        )


def read_attributes(path: Path) -> dict[str, dict[str, str]]:
    """Read the attributes of each item from a table such as items.csv."""
    sheet = read_sheet(path, [header_with("item")], "item.")
    return {row.pop(sheet.named("item")): row for row in sheet.cells.to_dict("records")}


def _turn(job: MixingJob) -> str:
    """Put the items of one noise together, so that each worker decodes it once.

    Items in simulated rooms stay with their sentence, since a room costs more than a noise.
    """
    noise, room = job.item.condition.noise, job.item.condition.room
    return noise.name if noise and (not room or isinstance(room, NamedFile)) else ""
