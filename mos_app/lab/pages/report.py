"""The page Report, on which a report is chosen, made, read and downloaded."""

from contextlib import suppress
from importlib.resources import files

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.utils import secure_filename

from mos_app.errors import UserError
from mos_app.lab.lab_study import LabStudy
from mos_app.lab.reports import wording
from mos_app.lab.reports.forms import choices_from, field_for, form_of_choices, form_of_hints
from mos_app.lab.reports.offer import ReportOffer
from mos_app.lab.reports.reading import current_reading
from mos_app.lab.reports.tables import Tables
from mos_app.store.record import read_state
from mos_app.study.ratings.stopping_state import stopping_rules
from mos_app.web.app import HEADERS
from mos_app.web.experimenter import REPORT_POLICY
from mos_app.web.site import see

from .access import STUDY_PREFIX, me, studies, study_open_to_me, this_study
from .report_tables import FormRefused, listed_tables, offered_uses, report_tables, showing_refusals

report = Blueprint("report", __name__, url_prefix=STUDY_PREFIX)
report.register_blueprint(report_tables)

PAGE_POLICY = f"{HEADERS['Content-Security-Policy']}; frame-src 'self'"
# The report runs no script. It keeps its origin so that the page can fit the frame to it.
FRAMED_POLICY = (
    REPORT_POLICY.replace("frame-ancestors 'none'", "frame-ancestors 'self'")
    + "; sandbox allow-same-origin"
)


@report.app_template_filter()
def for_pages(message: str) -> str:
    """Reword a message of the importer or the analysis, and name files as they were uploaded."""
    return wording.for_pages(message, this_study().folder)


@report.get("/report")
def page(error: UserError | None = None) -> Response:
    """Show the page. With `error`, the form that was sent is shown again as it was filled in."""
    study = this_study()
    values = _page_values(study) if _can_report(study) else {}
    html = render_template(
        "lab/report.html",
        error=error,
        refused=error and request.form.get("form"),
        address=url_for(
            "report.page", read=request.args.get("read"), tables=request.args.get("tables")
        ),
        wording=wording,
        field_for=field_for,
        **values,
    )
    return Response(html, 400 if error else 200, {"Content-Security-Policy": PAGE_POLICY})


@report.errorhandler(FormRefused)
def show_again(refusal: FormRefused) -> Response:
    return page(refusal.args[0])


@report.post("/report")
def make() -> Response:
    study, offer = this_study(), _offer()
    if not _can_report(study):
        raise UserError("This study has no ratings yet.", "Prepare and open it on the page Run.")
    chosen = [study_open_to_me(key) for key in request.form.getlist("pool")]
    with showing_refusals():
        if any(each not in offer.others for each in chosen):
            raise UserError("One of those studies cannot be pooled.", "Choose again.")
        pooled = [each.address for each in offer.others if each in chosen]
        reading, _ = current_reading(study)
        metrics = reading.contents.metrics if reading else offer.choices.directions
        offer.make(choices_from(request.form, pooled, metrics))
    return see(url_for(".page", read="", _anchor="state"))


@report.get("/report/framed")
def framed() -> Response:
    """Give the report for the page's frame, in colours that follow the page's."""
    if (content := _offer().page()) is None:
        content = render_template("lab/report-gone.html").encode()
    style = (files("mos_templates") / "lab" / "report-framed.css").read_bytes()
    content = content.replace(b"</head>", b"<style>" + style + b"</style></head>", 1)
    return Response(content, headers={"Content-Security-Policy": FRAMED_POLICY})


@report.get("/report.<any(zip, html):kind>")
def download(kind: str) -> Response:
    content = _offer().archive() if kind == "zip" else _offer().page()
    if content is None:
        return see(url_for(".page", _anchor="state"))
    name = f"{secure_filename(this_study().folder.name) or 'study'}-report.{kind}"
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Security-Policy": REPORT_POLICY,
    }
    mimetype = "application/zip" if kind == "zip" else "text/html"
    return Response(content, mimetype=mimetype, headers=headers)


def _offer() -> ReportOffer:
    return ReportOffer(this_study(), studies().open_to(me()))


def _can_report(study: LabStudy) -> bool:
    if study.entry.kind == "ratings" or not study.is_prepared:
        return study.entry.kind == "ratings" and not study.problem
    with suppress(UserError), study.stored():  # Every page shows a study's problem.
        return True
    return False


def _page_values(study: LabStudy) -> dict[str, object]:
    offer, tables = _offer(), Tables(study.folder)
    reading, reading_task = current_reading(study)
    contents, is_collecting, has_looks = [], False, False
    for each in offer.studies:
        with suppress(UserError):  # Making the report says why a pooled study cannot be opened.
            if found := (reading if each is study else current_reading(each)[0]):
                contents.append(found.contents)
            if each.entry.kind == "test":
                with each.stored() as stored:
                    is_collecting |= read_state(stored.database) in ("open", "paused")
                    has_looks |= bool(stopping_rules(stored))
    choices = form_of_choices(offer.choices)
    choices.setlist("pool", [each.key for each in offer.studies[1:]])
    return {
        "offer": offer,
        "report": offer.state(),
        "choices": choices,
        "systems": list(dict.fromkeys(name for each in contents for name in each.systems)),
        "sections": list(dict.fromkeys(name for each in contents for name in each.sections)),
        "breakdowns": {
            name: one for each in contents[::-1] for name, one in each.breakdowns.items()
        },
        "is_collecting": is_collecting,
        "has_looks": has_looks,
        "tables": {name: tables.uses.get(name, "unused") for name in listed_tables(study)},
        "uses": offered_uses(study),
        "answers": form_of_hints(tables.hints),
        "reading": reading,
        "reading_task": reading_task,
    }
