"""The experimenter's pages, all behind the study's secret."""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, make_response, render_template, request

from ..design.catalogue import Stimulus
from ..errors import UserError
from ..report.rating_tables import main_table
from ..report.spectrogram import spectrogram_png
from ..store.collected import read_intake, read_tickets
from ..tables.formats import to_csv
from .overview import overview
from .site import csrf_token, derived, new_secret, same_secret, see, site
from .trials import stimulus_bytes, wav_response

experimenter = Blueprint("experimenter", __name__, url_prefix="/experimenter")
REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
MOST_INVITATIONS = 5000
_one_report = threading.Lock()


def _signed(nonce: str) -> str:
    return f"{nonce}.{derived(site().stored.record.secret, nonce)}"


def _page(name: str, status: int = 200, **values: object) -> Response:
    csrf = csrf_token(site().experimenter_cookie.read())
    return make_response(render_template(f"experimenter/{name}.html", csrf=csrf, **values), status)


@experimenter.before_request
def require_secret() -> Response | None:
    cookie = site().experimenter_cookie
    if request.endpoint == "experimenter.sign_in":
        return None
    if not same_secret(cookie.read(), _signed(cookie.read().partition(".")[0])):
        return _page("sign-in", 403)
    if request.method == "POST":
        cookie.require_csrf_token()
    return None


@experimenter.errorhandler(UserError)
def explain(error: UserError) -> Response:
    return _page("message", 409, message=str(error))


@experimenter.post("/sign-in")
def sign_in() -> Response:
    if not same_secret(request.form.get("secret", "").strip(), site().stored.record.secret):
        return _page("sign-in", 403, wrong=True)
    return site().experimenter_cookie.write(see("./"), _signed(new_secret()))


@experimenter.post("/sign-out")
def sign_out() -> Response:
    return site().experimenter_cookie.write(see("./"), "")


@experimenter.get("/")
def progress() -> Response:
    return _page("overview", **vars(overview(site().stored, site().clock())))


@experimenter.post("/state")
def change_state() -> Response:
    site().study.set_state(request.form.get("state", ""))
    return see("./")


@experimenter.post("/decision")
def record_decision() -> Response:
    actions = {"exclude": site().study.exclude, "restore": site().study.restore}
    action = actions.get(request.form.get("decision", "")) or abort(400)
    action(request.form.get("listener", ""), request.form.get("reason", ""))
    return see("./#listeners")


@experimenter.post("/invitations")
def add_invitations() -> Response:
    site().study.invite(min(max(1, request.form.get("count", 1, type=int)), MOST_INVITATIONS))
    return see("./#recruiting")


@experimenter.get("/<any(ratings, intake, invitations, prolific):name>.csv")
def download(name: str) -> Response:
    study = site().stored
    if name == "ratings":
        table = site().study.ratings()
    elif name == "intake":
        table = read_intake(study.database, study.record)
    else:
        table = read_tickets(study.database, study.record, name)
    if name == "invitations":
        table.insert(
            0,
            "link",
            [f"{request.url_root}?{urlencode({'invite': code})}" for code in table.pop("code")],
        )
    return Response(
        to_csv(table),
        mimetype="text/csv",
        headers={"Content-Disposition": f"attachment; filename={name}.csv"},
    )


@experimenter.get("/scores")
def scores() -> Response:
    return _page("scores", table=main_table(site().study.results(objective=False)))


@experimenter.get("/report")
def report() -> Response:
    """Made in a process of its own, so that listeners' requests do not wait for it."""
    if not _one_report.acquire(blocking=False):
        raise UserError("A report is being made. Try again in a moment.")
    try:
        with tempfile.TemporaryDirectory() as out:
            command = [
                sys.executable,
                "-P",
                "-m",
                "mos_app",
                "report",
                str(site().stored.folder),
                "--out",
                out,
                "--background",
            ]
            run = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if run.returncode:
                raise UserError(run.stderr)
            return Response(
                Path(out, "report.html").read_bytes(),
                headers={"Content-Security-Policy": REPORT_POLICY},
            )
    finally:
        _one_report.release()


@experimenter.get("/listen")
def listen() -> Response:
    record = site().stored.record
    design, number = record.design, request.args.get("item", 0, type=int)
    if not 0 <= number < len(design.items):
        abort(404)
    versions = [record.catalogue.version(design.items[number], each) for each in design.all_systems]
    return _page("listen", items=design.items, number=number, versions=versions)


@experimenter.get("/audio-<int:number>.wav")
def audio(number: int) -> Response:
    return wav_response(stimulus_bytes(_stimulus(number)))


@experimenter.get("/spectrogram-<int:number>.png")
def spectrogram(number: int) -> Response:
    return Response(
        spectrogram_png(_stimulus(number).path(site().stored.folder)), mimetype="image/png"
    )


def _stimulus(number: int) -> Stimulus:
    return site().stored.record.catalogue.by_id.get(number) or abort(404)
