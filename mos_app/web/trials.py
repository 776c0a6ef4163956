"""The requests of a session's page: the open step, its audio, its playing and its answer."""

from collections.abc import Callable
from typing import Annotated, TypedDict, TypeVar

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mos_app.design.catalogue import Stimulus
from mos_app.methods import InvalidAnswer
from mos_app.store.session_state import SessionState, state_of_listener, state_of_session
from mos_app.study.session.live_session import LiveSession
from mos_app.study.session.runner import (
    Runner,
    SessionStore,
    SessionUnavailable,
    Submission,
    prepared_audio,
)

from .interleaving import interleaved
from .keys import answer_key, listeners_of_key
from .screens import Screen, Screens
from .site import session_digest, site

trials = Blueprint("trials", __name__)
MAX_TEXT = 2000
AGREED, REFUSED = ("", 204), ("", 409)
# The word that explains each result of a submission, where one is needed.
PROBLEMS = {
    "second answer": "not_counted",
    "not open": "not_counted",
    "volume wrong": "volume_wrong",
}


class TooSoon(TypedDict):
    wait_s: float


class Invalid(TypedDict):
    problem: str  # the method's own words for the listener, if it has any


Reply = tuple[Screen | TooSoon | Invalid, int]
Typed = Annotated[str, Field(max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]


class StepRequest(BaseModel):
    """The body of a request about one step."""

    model_config = ConfigDict(strict=True)

    token: str


Body = TypeVar("Body", bound=StepRequest)


class PlayRequest(StepRequest):
    hearing_id: Annotated[int, Field(ge=0, lt=2**32)]


class AnswerRequest(StepRequest):
    values: list[int | Typed]
    plays: list[Annotated[int, Field(ge=1, le=1_000_000)]]
    response_ms: Annotated[int, Field(ge=0, lt=2**31)]
    comment: Typed = ""


def add_session_routes(blueprint: Blueprint, session: Callable[[], SessionStore]) -> None:
    """Add the routes that a session's page uses. `session` finds the session of a request."""

    def runner() -> Runner:
        return Runner(session(), site().clock)

    @blueprint.get("/api/step")
    def step() -> Screen:
        state = runner().current()
        return Screens(site()).of(state)

    @blueprint.get("/audio/<token>/all")
    @blueprint.get("/audio/<token>/<int:slot>")
    def audio(token: str, slot: int | None = None) -> Response:
        slots = slice(None) if slot is None else slice(slot, slot + 1)
        try:
            # After a 404, the page asks for its step again.
            return wav_response(interleaved(runner().audio(token, slots) or abort(404)))
        except SessionUnavailable:
            abort(503)

    @blueprint.get("/example/<int:number>")
    def example(number: int) -> Response:
        try:
            return wav_response(runner().example(number) or abort(404))
        except SessionUnavailable:
            abort(503)

    @blueprint.post("/api/play")
    def play() -> tuple[str, int]:
        asked = _read_body(PlayRequest)
        return AGREED if runner().begin_hearing(asked.token, asked.hearing_id) else REFUSED

    @blueprint.post("/api/heard")
    def heard() -> tuple[str, int]:
        runner().complete_hearing(_read_body(StepRequest).token)
        return AGREED

    @blueprint.post("/api/answer")
    def answer() -> Reply:
        return _submit(session())

    @blueprint.get("/method/form.<any(js, css):suffix>")
    def method_file(suffix: str) -> Response:
        """Serve the method's own script or style sheet, with no trace of its file."""
        methods = {str(each.section_number): each.method for each in site().stored.record.designs}
        method = methods.get(request.args.get("section", "0")) or abort(404)
        is_script = suffix == "js"
        path = (method.script if is_script else method.stylesheet) or abort(404)
        return Response(path.read_bytes(), mimetype="text/javascript" if is_script else "text/css")


@trials.before_request
def require_csrf_token() -> None:
    # A kept answer comes with its listener's key, since the cookie is now another person's.
    if request.method == "POST" and request.endpoint != "trials.kept_answer":
        site().listener_cookie.require_csrf_token()


@trials.post("/api/kept-answer")
def kept_answer() -> tuple[str, int]:
    """Take an unsaved answer of someone who has since left this browser. No step is sent back."""
    database = site().stored.database
    listeners = listeners_of_key(site().stored, request.headers.get("X-Listener", ""))
    if len(listeners) > 1:
        token, states = (
            _read_body(AnswerRequest).token,
            (state_of_listener(database, n) for n in listeners),
        )
        listeners = [each.listener for each in states if each and each.open_step_with(token)]
    listener = listeners[0] if listeners else 0
    _, status = _submit(_live(lambda: state_of_listener(database, listener) or abort(410)))
    return "", status


def wav_response(content: bytes) -> Response:
    """Send audio with no file name, date or tag, any of which could reveal its system."""
    response = Response(content, mimetype="audio/wav", headers={"Accept-Ranges": "bytes"})
    if "Range" in request.headers:
        response.make_conditional(request, accept_ranges=True, complete_length=len(content))
    return response


def stimulus_bytes(stimulus: Stimulus) -> bytes:
    """Read a prepared clip, or end the request if its file is missing or changed."""
    try:
        return prepared_audio(site().stored, stimulus)
    except SessionUnavailable:
        abort(503)


def _read_body(model: type[Body]) -> Body:
    try:
        return model.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)


def _submit(session: SessionStore) -> Reply:
    body = _read_body(AnswerRequest)
    submission = Submission(body.token, body.values, body.plays, body.response_ms, body.comment)
    try:
        result, state, wait_s = Runner(session, site().clock).submit(submission)
    except InvalidAnswer as error:
        return Invalid(problem=str(error)), 400
    except SessionUnavailable:
        abort(503)
    if result == "too soon":
        return TooSoon(wait_s=wait_s), 425
    screens = Screens(site())
    screen: Screen = screens.open_step(state) if result == "volume wrong" else screens.of(state)
    if result in PROBLEMS:
        screen["problem"] = screens.words[PROBLEMS[result]]
    return screen, 409 if result == "not open" else 200


def _live(find: Callable[[], SessionState]) -> LiveSession:
    return LiveSession(find, site().follow, _after_session, site().clock)


def _state_of_cookie() -> SessionState:
    """Read the state of the listener whose session this browser has.

    A page also says whose it is, so that a tab left open never shows the next person's session.
    """
    stored = site().stored
    state = state_of_session(stored.database, session_digest(site().listener_cookie.read()))
    owner = request.headers.get("X-Listener")
    if state is None or (owner and owner != answer_key(stored.record, state.identity)):
        abort(401)
    return state


def _after_session(state: SessionState) -> None:
    # By finishing, a session may come to count in place of the same person's other one.
    if state.state == "dismissed" or state.is_excluded or site().is_screened:
        site().screening.add(state.listener)
    if state.state == "finished":
        site().interim_analyses.run_if_due()


add_session_routes(trials, lambda: _live(_state_of_cookie))
