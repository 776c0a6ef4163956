"""The experimenter's page never passes off an old report, or unapplied settings, as current."""

import io
import json
import zipfile

import pandas as pd
import pytest

from mos_app import Study
from mos_app.study.folder.erasing_files import PAGE_REPORT
from mos_app.study.session.enrolment import Enrolment
from mos_app.web import report_job
from mos_app.web.report_basis import basis_of
from mos_app.web.report_process import make_report
from support.audio import speech, write
from support.studies import downloaded, edit

pytestmark = pytest.mark.usefixtures("no_figures")


def ask_for_report(experimenter):
    """Press the button, wait for the report, and give the page."""
    experimenter.post("/experimenter/report")
    assert experimenter.running.app.extensions["mos"].jobs.latest["report"].wait()
    return page_of(experimenter)


def page_of(experimenter):
    return " ".join(experimenter.get("/experimenter/").text.split())


def is_offered(experimenter):
    """The page's link and the direct addresses must agree on it."""
    names = ("report.zip", "report.html", "report")
    served = {experimenter.get(f"/experimenter/{name}").status_code == 200 for name in names}
    (answer,) = served | {"report.zip" in page_of(experimenter)}
    return answer


def archived(experimenter, name):
    return zipfile.ZipFile(io.BytesIO(experimenter.get("/experimenter/report.zip").data)).open(name)


def with_quick_reports(monkeypatch, running, meanwhile=lambda: None):
    """Put a stand-in in the place of the analysis, which takes seconds."""

    def make(request):
        basis = basis_of(running.stored.latest().with_current_locations())
        meanwhile()
        request.out.mkdir()
        (request.out / "report.html").write_text("A report")
        return basis

    monkeypatch.setattr(report_job, "_run_in_process", make)


@pytest.mark.slow
@pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)
def test_every_change_to_its_inputs_outdates_the_report(run, database, monkeypatch):
    running = run(items=2, reference=None, database=database)
    folder, experimenter = running.folder, running.experimenter()
    for _ in range(2):
        running.listener().take(1)
    elsewhere = Study.open(folder)
    with_quick_reports(monkeypatch, running)
    changes = {
        "exclusion": lambda: elsewhere.exclude("L002", "noisy room"),
        "restore": lambda: elsewhere.restore("L002", "a mistake"),
        "withdrawal": lambda: Enrolment(running.stored).withdraw(1),
        "amendment": lambda: (edit(folder, title="New"), elsewhere.amend("A better title")),
        "state": lambda: elsewhere.set_state("paused"),
        "spellings": lambda: (folder / "spellings.csv").write_text("typed,said,accept\n"),
        "items setting": lambda: edit(folder, items="items.csv"),
        "items table": lambda: (folder / "items.csv").write_text("item,snr\n"),
    }
    for name, change in changes.items():
        ask_for_report(experimenter)
        assert is_offered(experimenter), name
        change()
        assert not is_offered(experimenter), name
    assert "out of date" in page_of(experimenter)


def test_a_changed_reference_that_only_the_metrics_use_outdates_the_report(run, monkeypatch):
    running = run(items=2)
    experimenter = running.experimenter()
    running.listener().take(1)
    with_quick_reports(monkeypatch, running)
    ask_for_report(experimenter)
    assert is_offered(experimenter)
    write(running.folder.parent / "clean/hiddenitem0.wav", speech(5, seconds=0.7))
    assert not is_offered(experimenter)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["exclusion", "withdrawal"])
def test_a_change_while_the_report_is_made_outdates_it(run, monkeypatch, change):
    running = run(items=1, reference=None)
    listener, experimenter = running.listener(), running.experimenter()
    listener.take(1)
    changes = {
        "exclusion": lambda: running.study.exclude(1, "noisy room"),
        "withdrawal": lambda: listener.post("/withdraw"),
    }
    with_quick_reports(monkeypatch, running, changes[change])
    assert "out of date" in ask_for_report(experimenter) and not is_offered(experimenter)
    if change == "withdrawal":
        assert b"report.html" not in (running.folder / PAGE_REPORT / "result").read_bytes()


def test_new_ratings_are_counted_until_the_study_is_closed_and_clear_an_error(run, monkeypatch):
    running = run(items=2, reference=None)
    listener, experimenter = running.listener(), running.experimenter()
    monkeypatch.setattr(report_job, "_run_in_process", make_report)
    assert "has no ratings yet" in ask_for_report(experimenter)
    listener.take(1)
    assert "has no ratings yet" not in page_of(experimenter)

    with_quick_reports(monkeypatch, running)
    assert "lacks" not in ask_for_report(experimenter)
    listener.take(2)
    assert is_offered(experimenter) and "lacks the latest 2 ratings," in page_of(experimenter)

    listener.listen(step := listener.step())
    running.study.set_state("closed")
    assert "report.zip" in ask_for_report(experimenter)
    listener.send(step, [3])
    assert not is_offered(experimenter)


@pytest.mark.slow
@pytest.mark.timeout(400)  # the report runs at low priority, so other tests hold it up
def test_the_pages_report_uses_the_applied_settings(run):
    running = run(items=2)
    for choose in (None, None, lambda *_: [3]):
        running.listener().take(choose=choose)
    edits = {"title": "Edited", "against": "secretbeta", "screening": {"rules": ["variance"]}}
    edit(running.folder, **edits, without_items=["hiddenitem0"], database="postgresql:///none")
    experimenter = running.experimenter()
    page = ask_for_report(experimenter)
    assert "not applied: title, screening, against, without_items." in page and "lacks" not in page
    ratings = pd.read_csv(archived(experimenter, "ratings.csv"), keep_default_na=False)
    pd.testing.assert_frame_equal(ratings, downloaded(experimenter, "ratings"))
    told = json.load(archived(experimenter, "results.json"))
    assert (told["title"], told["notes"], len(told["tables"]["pairs"])) == ("Listening test", [], 3)
    assert len(pd.read_csv(archived(experimenter, "objective-files.csv"))) == 6
    (running.folder / "study.toml").write_text("half = ")
    assert is_offered(experimenter)


def test_the_command_line_follows_edits_of_the_analysis_and_says_so(run):
    running = run(items=2, reference=None)
    running.listener().take()
    running.listener().take(choose=lambda *_: [3])
    edit(running.folder, screening={"rules": ["variance"]}, instructions="Never shown.")
    elsewhere = Study.open(running.folder)
    loaded = elsewhere.results(objective=False).ratings
    assert "L002" in loaded.exclusions
    assert loaded.notes == [
        "This report takes screening from an edit of study.toml. The study itself ran without "
        "that edit.",
        "An edit of instructions in study.toml was never applied. This report ignores it, and "
        "describes the study as listeners got it.",
    ]
    elsewhere.exclude("L002", "noisy room")
    elsewhere.restore("L002", "a mistake")
    page = page_of(running.experimenter())
    assert page.count("<td>4</td>") == 3  # both listeners still cover both items
