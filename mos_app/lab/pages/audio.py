"""The page Audio, which shows what was read as what and takes the user's corrections."""

import glob
import io
import math
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import numpy as np
from flask import Blueprint, Response, abort, g, render_template, request, send_file, url_for

from mos_analysis.phrases import counted
from mos_app.errors import UserError
from mos_app.io.audio.bare_wav import bare_wav
from mos_app.io.audio.io import Audio, read_channels
from mos_app.lab.audio.choices import (
    AudioDraft,
    Choices,
    NamedPlace,
    Reading,
    discard_draft,
    own_file,
    saved_sections,
)
from mos_app.lab.audio.confirming import CONFIRMING
from mos_app.lab.audio.corrections import ROLES, Line, corrected, line_of, typed_form
from mos_app.lab.audio.file_faults import PLAYABLE
from mos_app.lab.audio.grid import AudioGrid
from mos_app.lab.audio.survey import SURVEY_FILE, SURVEYING, USUAL_NAMES, read_cells
from mos_app.lab.audio.work import AudioWork
from mos_app.lab.uploads.landing import CHANGING, waiting_question
from mos_app.lab.uploads.locations import uploaded_location
from mos_app.lab.uploads.unpacking import tokens_in_work
from mos_app.web.site import see

from .access import STUDY_PREFIX, this_study
from .uploaded_files import kept_files, uploaded_files
from .uploading import uploading

ITEMS_PER_PAGE = 25

T = TypeVar("T")

audio = Blueprint("audio", __name__, url_prefix=STUDY_PREFIX)
audio.register_blueprint(uploading)
audio.register_blueprint(uploaded_files)
audio.add_app_template_filter(counted)


@audio.url_defaults
def keep_section(endpoint: str, values: dict[str, Any]) -> None:
    """Let the page's own links and forms stay with the section that it shows."""
    is_for_all = endpoint == "audio.play" or endpoint.startswith("audio.uploading.")
    if not is_for_all and (section := g.get("section", request.args.get("section"))):
        values.setdefault("section", section)


@audio.get("/audio")
def page() -> Response | str:
    study = this_study()
    if study.entry.kind == "ratings":
        return see(url_for("report.page"))
    confirming = study.tasks.latest(CONFIRMING)
    if "confirmed" in request.args and confirming and confirming.state == "done":
        return see(url_for("design.page", section=request.args.get("section")))
    return _page()


@audio.get("/audio/play/<survey>/<int:item>/<int:column>")
def play(survey: str, item: int, column: int) -> Response:
    """Give a cell as a WAV file that is encoded here, so that no uploaded byte is passed on."""
    folder = this_study().folder
    cells = read_cells(folder, survey, [item]).get(item, [])
    if column >= len(cells) or cells[column].fault not in PLAYABLE:
        abort(404)
    clip = read_channels(folder / cells[column].path)
    samples = clip.samples.mean(axis=1) if clip.samples[0].size > 2 else clip.samples
    samples = samples / max(1, np.abs(samples).max() / 0.999)
    content = io.BytesIO(bare_wav(Audio(samples, clip.rate)))
    return send_file(content, "audio/wav", conditional=True)


@audio.post("/audio/reading")
def choose_reading() -> Response | tuple[str, int]:
    """Read all files anew, in one of the ways on offer or by a pattern or a table."""
    work = _work()
    survey = work.require_as_shown(request.form.get("mark", ""))
    if "offer" in request.form:
        reading = _picked(survey.offers, "offer").reading
    else:
        try:
            reading = _typed_reading(request.form.get("pattern", ""), request.form.get("clean", ""))
        except UserError as error:
            return _page(pattern_error=error), 400
    if before := work.choices:
        reading = reading.model_copy(update={"mix_down": before.reading.mix_down})
    work.edit(Choices(reading=reading))
    return see(url_for(".page"))


@audio.post("/audio/systems")
def correct_systems() -> Response | tuple[str, int]:
    work, grid = _work_as_shown()
    fields = (request.form.getlist(name) for name in ("name", "place", "role"))
    lines = [Line(*each) for each in zip(*fields, strict=False)]
    columns = grid.survey.columns
    if len(lines) < len(columns) or any(line.role not in ROLES for line in lines):
        abort(400)
    filled = [line for n, line in enumerate(lines) if n < len(columns) or line.place.strip()]
    try:
        work.edit(corrected(work.study.folder, grid.choices, columns, filled))
    except UserError as error:
        return _page(lines=lines, systems_error=error), 400
    if "confirm" in request.form and filled == [line_of(each, grid.choices) for each in columns]:
        return _confirm(work, grid)
    return see(url_for(".page"))


@audio.post("/audio/remedy")
def apply_remedy() -> Response | tuple[str, int]:
    """Carry out one of the page's buttons that change the choices in a single step."""
    work, grid = _work_as_shown()
    form, choices, items = request.form, grid.choices.model_copy(deep=True), grid.survey.items
    lines = [line_of(column, choices) for column in grid.survey.columns]
    if "toggle_item" in form:
        choices.without_items = sorted({*choices.without_items} ^ {_picked(items, "toggle_item")})
    elif "without_faulty" in form:
        choices.without_items = sorted({*choices.without_items, *(items[n] for n in grid.faulty)})
    elif "only" in form:
        # Only * is special, since a name may have brackets.
        patterns = [
            "*".join(map(glob.escape, e.strip().split("*"))) for e in form["only"].split(",")
        ]
        others = [item for item in items if not any(fnmatchcase(item, each) for each in patterns)]
        if len(others) == len(items):
            return _page(only_error="No item has such a name."), 400
        choices.without_items = sorted(others)
    elif "with_all" in form:
        choices.without_items = []
    elif "mix_down" in form:
        choices.reading.mix_down = form["mix_down"] == "yes"
    else:
        choices = corrected(work.study.folder, choices, grid.survey.columns, _changed(lines, grid))
    work.edit(choices)
    return see(url_for(".page", **_view(), _anchor="grid" if "toggle_item" in form else None))


@audio.post("/audio/again")
def look_again() -> Response:
    """Survey the files again, as after audio elsewhere has changed, or drop unconfirmed edits."""
    study, section = this_study(), _work().section
    if "discard" in request.form:
        discard_draft(study.folder, section)
    else:
        own_file(study.folder, section, SURVEY_FILE).unlink(missing_ok=True)
        study.tasks.forget(SURVEYING)
    study.tasks.forget(CONFIRMING)
    return see(url_for(".page"))


def _confirm(work: AudioWork, grid: AudioGrid) -> Response:
    if not grid.is_ready:
        raise UserError("The audio still has problems.", "Settle them on the page Audio first.")
    if grid.choices == work.saved:
        discard_draft(work.study.folder, work.section)
        return see(url_for("design.page", section=work.section or None))
    draft = AudioDraft(choices=grid.choices, based_on=work.saved)
    work.study.tasks.start(CONFIRMING, draft=draft.model_dump(), section=work.section)
    return see(url_for(".page", confirmed=1))


def _work() -> AudioWork:
    return AudioWork.of(this_study(), request.args.get("section", ""))


def _work_as_shown() -> tuple[AudioWork, AudioGrid]:
    work = _work()
    work.require_as_shown(request.form.get("mark", ""))
    return work, work.grid or abort(400)


def _picked(options: Sequence[T], field: str) -> T:
    position = request.form.get(field, -1, type=int)
    return options[position] if 0 <= position < len(options) else abort(400)


def _changed(lines: list[Line], grid: AudioGrid) -> list[Line]:
    """Return the lines of the systems as the pressed button leaves them."""
    for role in ("out", "removed", "unprocessed"):
        if role in request.form:
            line = _picked(lines, role)
            return [replace(each, role=role) if each is line else each for each in lines]
    role = next((each for each in USUAL_NAMES if f"as_{each}" in request.form), "system")
    found = _picked(grid.survey.suggestions, f"as_{role}")
    new = Line(found.name, typed_form(found.place), role)
    for position, line in enumerate(lines):
        is_same_system = line.name == new.name and line.role not in USUAL_NAMES
        if line.role == role if role in USUAL_NAMES else is_same_system:
            return [*lines[:position], new, *lines[position + 1 :]]
    return [*lines, new]


def _typed_reading(pattern: str, reference: str) -> Reading:
    folder = this_study().folder
    if not pattern.strip():
        raise UserError("The pattern is empty.", "Type one such as {item}/{system}.wav.")
    return Reading(
        systems=[NamedPlace(place=uploaded_location(folder, pattern))],
        reference=uploaded_location(folder, reference) if reference.strip() else None,
    )


def _view() -> dict[str, Any]:
    """Return which items the grid shows, as arguments of the page's address."""
    show, number = request.args.get("show"), request.args.get("page", 1, type=int)
    view = {"show": show if show in ("problems", "out") else None, "page": number}
    return {name: value for name, value in view.items() if value not in (None, 1)}


def _items_shown(grid: AudioGrid) -> dict[str, Any]:
    show = _view().get("show")
    chosen = {"problems": grid.faulty, "out": grid.dropped}.get(show or "")
    numbers = sorted(chosen) if chosen else range(len(grid.survey.items))
    pages = max(1, math.ceil(len(numbers) / ITEMS_PER_PAGE))
    number = min(max(1, _view().get("page", 1)), pages)
    shown = set(numbers[(number - 1) * ITEMS_PER_PAGE : number * ITEMS_PER_PAGE])
    rows = read_cells(this_study().folder, grid.survey.id, shown)
    return {"rows": rows, "show": show if chosen else None, "page_number": number, "pages": pages}


def _page(**refused: Any) -> str:
    study = this_study()
    changing, confirming = study.tasks.latest(CHANGING), study.tasks.latest(CONFIRMING)
    busy = next((task for task in (changing, confirming) if task and task.is_working), None)
    values: dict[str, Any] = {"grid": None, "survey": None, "surveying": None}
    try:
        sections = values["sections"] = list(filter(None, saved_sections(study.folder)))
        asked = request.args.get("section")
        g.section = asked if asked in sections else next(iter(sections), "")
        work = values["work"] = AudioWork.of(study, g.section)
    except UserError as error:
        values["settings_error"] = error
    else:
        if not (busy or tokens_in_work(study.tasks)):
            surveying = work.ask_for_survey()
            if surveying and (surveying.is_working or not work.survey):
                busy = surveying if surveying.is_working or surveying.state == "done" else None
            elif grid := work.grid:
                lines = [line_of(column, grid.choices) for column in grid.survey.columns]
                values |= {"grid": grid, "lines": [*lines, Line("", "", "system")]}
                values |= _items_shown(grid)
            values |= {"survey": None if busy else work.survey, "surveying": surveying}
    return render_template(
        "lab/audio.html",
        **values | refused,
        busy=busy,
        changing=changing,
        confirming=confirming if "confirmed" in request.args else None,
        question=None if busy and busy is changing else waiting_question(study.folder),
        kept=kept_files(study.folder),
        roles=ROLES,
        playable=PLAYABLE,
        typed_form=typed_form,
        view=_view(),
        address=url_for(".page") if refused else None,
    )
