"""Recruiting and paying, against stand-ins that do what each service documents."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from mos_app import Study, UserError
from support.studies import downloaded, edit


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


class Prolific:
    """Fills three placeholders, takes people back with a code, and refills a returned place."""

    study_url = (
        "/?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )

    def __init__(self, running, places):
        self.running, self.places, self.submissions = running, places, {}

    def send(self, number):
        assert sum(state != "returned" for state in self.submissions.values()) < self.places
        self.submissions[pid := f"{number:024x}"] = "active"
        values = {"PROLIFIC_PID": pid, "STUDY_ID": "5" * 24, "SESSION_ID": f"{number:024d}"}
        address = re.sub(r"{{%(\w+)%}}", lambda match: values[match[1]], self.study_url)
        return pid, self.running.listener(**query_of(address))

    def complete(self, pid, link):
        assert link.startswith("https://app.prolific.com/submissions/complete?")
        self.submissions[pid] = {"DONE": "awaiting review"}[query_of(link)["cc"]]

    def approve(self, pasted):
        for pid in pasted.split():
            assert self.submissions[pid] == "awaiting review"
            self.submissions[pid] = "approved"


def test_prolific_from_a_returned_place_to_bulk_approval(run, database):
    running = run(database=database, recruiting="prolific", completion_code="DONE", max_listeners=2)
    prolific = Prolific(running, places=2)
    (first, stays), (second, leaves) = prolific.send(1), prolific.send(2)
    leaves.take(3)
    prolific.submissions[second] = "returned"
    third, replacement = prolific.send(3)
    running.now += 120
    for pid, listener in ((first, stays), (third, replacement)):
        listener.take()
        prolific.complete(pid, listener.step()["link"])
    assert "all the listeners" in running.visitor().open(PROLIFIC_PID="late").text
    running.study.exclude("L003", "a private remark")

    experimenter = running.experimenter()
    table = downloaded(experimenter, "prolific").drop(columns="code")
    assert table.to_numpy().tolist() == [
        ["L001", "finished", 100, 2.1, 0, "", 0, ""],
        ["L002", "active", 33, 0.0, 0, "has not finished yet", 0, ""],
        ["L003", "finished", 100, 2.2, 0, "by the experimenter", 0, ""],
    ]
    page = experimenter.get("/experimenter/payment").text
    lists = dict(re.findall(r'<textarea id="(\w+)".*?>(.*?)<', page, re.S))
    prolific.approve(lists["approve"])
    assert list(prolific.submissions.values()) == ["approved", "returned", "awaiting review"]
    assert lists["review"] == third


def test_sona_gets_its_survey_code_back(run):
    credit = "https://lab.example/webstudy_credit.aspx?experiment_id=7&credit_token=ab&survey_code="
    running = run(recruiting="panel", id_parameter="id", return_url=credit + "{id}")
    listener = running.listener(**query_of("/?id=%SURVEY_CODE%".replace("%SURVEY_CODE%", "4021")))
    listener.take()
    assert query_of(listener.step()["link"]) == query_of(credit + "4021")
    assert list(downloaded(running.experimenter(), "panel")["code"]) == [4021]


def test_an_mturk_preview_takes_no_seat_and_a_worker_gets_the_code(run):
    running = run(recruiting="panel", id_parameter="workerId", completion_code="DONE")
    hit = {"hitId": "3XHIT", "turkSubmitTo": "https://www.mturk.com/"}
    preview = running.visitor().start(**hit, assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")
    worker = running.listener(**hit, assignmentId="3XASSIGNMENT", workerId="A2WORKER")
    worker.take()
    assert (preview.status_code, worker.step()["code"]) == (403, "DONE")
    assert set(running.ratings["listener"]) == {"L001"}


CODES = {"completion_code": "DONE", "screened_out_code": "OUT"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"id_parameter": None}, "id_parameter go together"),
        ({}, "needs a return_url or a completion_code"),
        ({"return_url": "javascript:x"}, "must start with https"),
        ({"return_url": "https://x.example/{code}"}, "cannot fill in {code}"),
        ({"completion_code": "DONE", "screened_out_code": "done"}, "must differ from completion"),
        (CODES | {"return_url": "https://x.example/back?cc=OUT"}, "spells out a code"),
        (CODES | {"return_url": "https://x.example/DONE?cc={code}"}, "spells out a code"),
    ],
)
def test_a_panel_that_could_not_pay_is_refused(run, settings, message):
    with pytest.raises(UserError, match=message):
        run(items=1, **{"recruiting": "panel", "id_parameter": "id"} | settings)


def test_equal_codes_stop_a_study_before_its_first_rating_but_never_after(run):
    running = run(items=1, recruiting="prolific", **CODES)
    edit(running.folder, screened_out_code="DONE", bits=24)
    with pytest.raises(UserError, match="must differ from completion"):
        Study.open(running.folder).app()
    edit(running.folder, bits=16)
    running.listener(PROLIFIC_PID="one").take()
    with Study.open(running.folder) as stored:
        assert stored.app() and len(stored.ratings()) == 3


def test_a_withdrawn_id_cannot_start_again(run, database):
    running = run(database=database, recruiting="prolific", completion_code="X")
    running.listener(PROLIFIC_PID="leaver").post("/withdraw")
    assert "withdrawn" in running.visitor().start(PROLIFIC_PID="leaver").text
    assert downloaded(running.experimenter(), "prolific").empty


def test_invitations_keep_their_order_and_a_withdrawn_one_points_to_nobody(run, database):
    running = run(database=database, recruiting="invitations")
    links = running.study.invite(5, "http://localhost")
    running.listener(**query_of(links[3])).take()
    running.listener(**query_of(links[1])).post("/withdraw")
    links += running.study.invite(5, "http://localhost")
    table = downloaded(running.experimenter(), "invitations")
    assert list(table["link"]) == links
    assert list(table["state"][:4]) == ["unused", "withdrawn", "unused", "finished"]
    assert set(table["listener"]) == {"", "L001"}
    assert running.visitor().start(**query_of(links[1])).status_code == 403
