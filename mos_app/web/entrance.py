"""The listener's way in and out: welcome, consent, resuming and withdrawing.

Addresses in pages and redirects are relative, so that a study works under any path prefix.
"""

import math
import re

from flask import Blueprint, Response, make_response, render_template, request

from ..panel.enrolment import Refused
from ..store.places import find_place
from .screens import filled
from .site import csrf_token, new_secret, see, session_digest, site

entrance = Blueprint("entrance", __name__)
CODE_PARAMETERS = {"invitations": "invite", "prolific": "PROLIFIC_PID"}
CODE = re.compile(r"[A-Za-z0-9_-]{1,64}")
JUST_ARRIVED = "./#start"  # tells the page not to ask whose session this is


def notice(word: str, status: int = 200) -> Response:
    return make_response(render_template("listener/notice.html", text=site().words[word]), status)


@entrance.errorhandler(Refused)
def refused(error: Refused) -> Response:
    return notice(error.word, 429 if error.word == "too_many" else 403)


@entrance.get("/")
def front() -> Response:
    cookie, enrolment = site().listener_cookie, site().enrolment
    recruiting = site().stored.settings.recruiting
    place = find_place(site().stored.database, session_digest(cookie.read()))
    code = _code()
    if place and not code:
        return make_response(render_template("listener/test.html", csrf=csrf_token(cookie.read())))
    if recruiting != "open":
        ticket = enrolment.ticket(code) if code else None
        if ticket is None or (recruiting == "invitations" and not ticket.known):
            raise Refused("needs_link")
        if place and place.listener == ticket.listener:
            return see(JUST_ARRIVED)
        if ticket.listener:
            secret = new_secret()
            enrolment.join(session_digest(secret), code, site().clock())
            return _admitted(cookie.write(see(JUST_ARRIVED), secret))
    enrolment.check_room(site().clock())
    secret = new_secret() if place or len(cookie.read()) < 32 else cookie.read()
    page = render_template(
        "listener/welcome.html",
        csrf=csrf_token(secret),
        ticket={CODE_PARAMETERS[recruiting]: code} if code else {},
        duration=filled(
            site().words["duration"], minutes=math.ceil(site().stored.design.layout.minutes)
        ),
    )
    return cookie.write(make_response(page), secret)


@entrance.post("/start")
def start() -> Response:
    cookie = site().listener_cookie
    if not cookie.read():
        return notice("needs_cookies", 403)
    cookie.require_csrf_token()
    if not request.form.get("consent"):
        return notice("needs_consent", 400)
    if site().stored.settings.recruiting != "open" and not _code():
        raise Refused("needs_link")
    if not site().joins.admits(request.remote_addr, site().clock()):
        raise Refused("too_many")
    site().enrolment.join(session_digest(cookie.read()), _code(), site().clock())
    return _admitted(see(JUST_ARRIVED))


@entrance.post("/new-listener")
def new_listener() -> Response:
    site().listener_cookie.require_csrf_token()
    return site().listener_cookie.write(see("./"), "")


@entrance.post("/withdraw")
def withdraw() -> Response:
    cookie = site().listener_cookie
    cookie.require_csrf_token()
    if place := find_place(site().stored.database, session_digest(cookie.read())):
        site().enrolment.withdraw(place.listener)
    return cookie.write(notice("withdrawn"), "")


def _code() -> str | None:
    parameter = CODE_PARAMETERS.get(site().stored.settings.recruiting)
    code = request.values.get(parameter, "").strip() if parameter else ""
    return code if CODE.fullmatch(code) else None


def _admitted(response: Response) -> Response:
    """On a lab computer, the experimenter's sign-in must not outlive the handover."""
    experimenter = site().experimenter_cookie
    return experimenter.write(response, "") if experimenter.read() else response
