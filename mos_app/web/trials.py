"""The three requests of a running session: the open step, its audio, and its answer."""

import hashlib
import logging
from typing import Annotated, TypedDict

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..design.catalogue import Stimulus
from ..methods.method import Question
from ..store.places import (
    Overtaken,
    Place,
    count_volume_miss,
    find_place,
    mark_fetched,
    save_answers,
    was_answered,
)
from .screens import Screen, Screens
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
    return Screens(site()).of(_place(), site().clock())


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
    try:
        submission = Submission.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)
    try:
        return _answered(_place(), submission)
    except Overtaken:
        return _answered(_place(), submission)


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
    return find_place(
        site().stored.database, session_digest(site().listener_cookie.read())
    ) or abort(401)


def _answered(place: Place, submission: Submission) -> Reply:
    database, screens, now = site().stored.database, Screens(site()), site().clock()
    if not place.coming or place.coming[0].token != submission.token:
        # A retry, a double click or a second tab: the first answer stands.
        return screens.of(place, now), 200 if was_answered(
            database, place, submission.token
        ) else 409
    current = place.coming[0]
    questions = screens.questions(current.step)
    if (len(submission.values), len(submission.plays)) != (len(questions), len(current.step.clips)):
        abort(400)
    if not all(map(_allowed, questions, submission.values)):
        abort(400)
    if current.step.clips:
        if current.fetched_at is None:
            return screens.of(place, now), 409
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
        again = screens.open_step(place, now)
        again["problem"] = site().words["volume_wrong"]
        return again, 200
    if place.state == "abandoned":
        site().enrolment.come_back(place.listener)
    return screens.of(save_answers(database, place, answers, submission.response_ms, now), now), 200


def _allowed(question: Question, value: int | str) -> bool:
    return isinstance(value, str) if question.style == "text" else value in question.values
