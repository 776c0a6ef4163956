"""The requests of a running session: the open step, its audio, and its answer."""

import hashlib
import logging
from collections.abc import Callable
from typing import Annotated, TypedDict

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..design.catalogue import Stimulus
from ..methods.method import Question
from ..panel.headphones import move_after
from ..store.places import (
    Overtaken,
    Place,
    count_volume_miss,
    earlier_response_ms,
    find_place,
    mark_fetched,
    place_of,
    save_answers,
)
from .keys import answer_key, listener_of_key
from .screens import ENDED, Screen, Screens
from .site import session_digest, site

trials = Blueprint("trials", __name__)
MAX_TEXT = 2000


class TooSoon(TypedDict):
    wait_s: float


Reply = tuple[Screen | TooSoon, int]


class Submission(BaseModel):
    model_config = ConfigDict(strict=True)

    token: str
    values: list[int | Annotated[str, Field(max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]]
    plays: list[Annotated[int, Field(ge=1, le=1_000_000)]]
    response_ms: Annotated[int, Field(ge=0, lt=2**31)]


@trials.get("/api/step")
def step() -> Screen:
    return Screens(site()).of(_place())


@trials.get("/audio/<token>/<int:slot>")
def audio(token: str, slot: int) -> Response:
    place = _place()
    for ahead, planned in enumerate(place.coming[:2]):
        if planned.token == token and slot < len(planned.step.clips):
            content = stimulus_bytes(site().stored.record.catalogue.by_id[planned.step.clips[slot]])
            if planned.fetched_at is None:
                mark_fetched(
                    site().stored.database, place.listener, place.position + ahead, site().clock()
                )
            return wav_response(content)
    abort(404)


@trials.post("/api/answer")
def answer() -> Reply:
    site().listener_cookie.require_csrf_token()
    return _submitted(_place)


@trials.post("/api/kept-answer")
def kept_answer() -> tuple[str, int]:
    """An unsaved answer of someone who has since left this browser. No step goes back."""
    listener = listener_of_key(site().stored.record, request.headers.get("X-Listener", ""))
    _, status = _submitted(lambda: place_of(site().stored.database, listener or 0) or abort(410))
    return "", status


def wav_response(content: bytes) -> Response:
    """No file name, date or tag goes out: each would tell one system's files from another's."""
    response = Response(content, mimetype="audio/wav", headers={"Accept-Ranges": "bytes"})
    if "Range" in request.headers:
        response.make_conditional(request, accept_ranges=True, complete_length=len(content))
    return response


def stimulus_bytes(stimulus: Stimulus) -> bytes:
    path = stimulus.path(site().stored.folder)
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != stimulus.digest:
        logging.getLogger(__name__).error("%s is missing or changed. Restart to restore it.", path)
        abort(503)
    return content


def _place() -> Place:
    """A page says whose it is, so that a tab left open never shows the next person's session."""
    place = find_place(site().stored.database, session_digest(site().listener_cookie.read()))
    owner = request.headers.get("X-Listener")
    if place is None or (owner and owner != answer_key(site().stored.record, place.listener)):
        abort(401)
    return place


def _submitted(current_place: Callable[[], Place]) -> Reply:
    try:
        submission = Submission.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)
    try:
        return _answered(current_place(), submission)
    except Overtaken:
        return _answered(current_place(), submission)


def _out_of_turn(place: Place, submission: Submission) -> Reply:
    """A retry, a double click or a second tab. The first answer stands."""
    screen = Screens(site()).of(place)
    stored = earlier_response_ms(site().stored.database, place, submission.token)
    if stored is None or any(each != submission.response_ms for each in stored):
        screen["problem"] = site().words["not_counted"]
    return screen, 409 if stored is None else 200


def _answered(place: Place, submission: Submission) -> Reply:
    database, screens, now = site().stored.database, Screens(site()), site().clock()
    if place.state in ENDED or place.coming[0].token != submission.token:
        return _out_of_turn(place, submission)
    current = place.coming[0]
    questions = screens.questions(current.step)
    if (len(submission.values), len(submission.plays)) != (len(questions), len(current.step.clips)):
        abort(400)
    if not all(map(_allowed, questions, submission.values)):
        abort(400)
    if current.step.clips:
        if current.fetched_at is None:
            return _out_of_turn(place, submission)
        earliest = max(place.opened_at, current.fetched_at) + screens.listening_seconds(
            current.step
        )
        if now < earliest:
            return TooSoon(wait_s=earliest - now), 425

    values = submission.values
    if current.step.kind == "intake" and isinstance(values[0], int):
        values = [questions[0].labels[values[0] - 1]]
    answers = current.step.answers(values, submission.plays)
    if current.step.kind == "volume" and not answers[0].passed:
        count_volume_miss(database, place.listener, now)
        again = screens.open_step(place)
        again["problem"] = site().words["volume_wrong"]
        return again, 200
    if place.state == "abandoned":
        site().enrolment.come_back(place.listener)
    move = move_after(site().stored, place, answers)
    place = save_answers(database, place, answers, submission.response_ms, now, move)
    if move.dismiss or (place.state == "finished" and site().is_screened):
        site().enrolment.review([place.listener])
    return screens.of(place), 200


def _allowed(question: Question, value: int | str) -> bool:
    return isinstance(value, str) if question.style == "text" else value in question.values
