import time

import pandas as pd
import pytest

from support.commands import mos
from support.studies import downloaded


def test_progress_shows_coverage_but_scores_only_on_request(run, database):
    running = run(database=database)
    experimenter = running.experimenter()
    assert "Nobody has started" in experimenter.open("/experimenter/").text
    assert "no ratings yet" in experimenter.get("/experimenter/scores").text
    running.listener().take(choose=lambda *_: [4])
    page = experimenter.open("/experimenter/").text
    assert "3 of 3" in page
    assert "4.00" not in page
    assert "4.00" in experimenter.get("/experimenter/scores").text


def test_someone_without_a_rating_is_not_said_to_be_in_the_results(run):
    running = run()
    experimenter, listener = running.experimenter(), running.listener()
    listener.start()
    assert '"In the results">No ratings<' in experimenter.open("/experimenter/").text
    listener.take()
    assert '"In the results">Yes<' in experimenter.open("/experimenter/").text


@pytest.mark.parametrize("method", ["acr", "dcr", "ccr", "ab", "p835", "mushra"])
def test_checks_flag_the_careless_and_not_the_careful(run, method):
    running = run(method=method, items=4, seconds=2, checks={"gold": True, "traps": True})
    running.listener().take()

    def careless(step, heard):
        told = {each.answer for each in heard}
        if step["questions"][0]["style"] == "slider":
            return [100] * len(step["questions"])
        values = step["questions"][0]["values"]
        better_first = len(heard) == 2 and heard[0].role == "bad"
        return [next(v for v in (values if better_first else values[::-1]) if v not in told)] * len(
            step["questions"]
        )

    running.listener().take(choose=careless)
    reasons = downloaded(running.experimenter(), "ratings").groupby("listener")["excluded"].first()
    assert reasons["L001"] == ""
    assert all(kind in reasons["L002"] for kind in ("trap", "gold"))


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_exclude_and_restore_keep_the_ratings_and_the_reason_as_text(run, database, tmp_path):
    running = run(database=database, reference=None)
    for _ in range(3):
        running.listener().take()
    experimenter = running.experimenter()
    assert (
        experimenter.post(
            "/experimenter/decision", listener=2, decision="exclude", reason=" "
        ).status_code
        == 409
    )
    experimenter.post(
        "/experimenter/decision", listener=2, decision="exclude", reason="<img src=x> left"
    )
    ratings = downloaded(experimenter, "ratings")
    assert (len(ratings), set(ratings.loc[ratings["excluded"] != "", "listener"])) == (27, {"L002"})
    assert "&lt;img src=x&gt; left" in experimenter.get("/experimenter/").text
    assert set(ratings["excluded"]) == {"", "by the experimenter"}
    experimenter.post("/experimenter/decision", listener=2, decision="restore", reason="came back")
    experimenter.post("/experimenter/decision", listener=3, decision="exclude", reason="deaf ear")
    mos("report", running.folder, "--out", tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out" / "systems.csv")["n"]) == [6, 6, 6]
    for path in (tmp_path / "out").glob("*.*"):
        for private in (running.stored.record.secret, "came back", "deaf ear"):
            assert private.encode() not in path.read_bytes()


@pytest.mark.slow
def test_a_report_that_fails_says_why_on_the_page(run):
    experimenter = run(items=1).experimenter()
    experimenter.post("/experimenter/report")
    while "Making the report" in (page := experimenter.get("/experimenter/").text):
        time.sleep(0.2)
    assert "has no ratings yet" in page
    assert experimenter.get("/experimenter/report.zip").status_code == 303


def test_a_sign_in_ends_on_the_server_and_expires(run, database):
    running = run(database=database, items=1)
    leaves, stays, copy = running.experimenter(), running.experimenter(), running.visitor()
    name = f"mos-{running.stored.record.name}-experimenter"
    copy.client.set_cookie(name, leaves.client.get_cookie(name).value)
    assert copy.get("/experimenter/").status_code == 200
    leaves.post("/experimenter/sign-out")
    assert [each.get("/experimenter/").status_code for each in (copy, stays)] == [403, 200]
    running.now += 12 * 3600
    assert stays.get("/experimenter/").status_code == 403


def test_the_listeners_come_in_pages(run):
    running = run(items=1)
    for _ in range(52):
        running.listener()
    experimenter = running.experimenter()
    pages = [experimenter.open("/experimenter/", page=number).text for number in (1, 2)]
    assert [page.count("<strong>L0") for page in pages] == [50, 2]
    assert "L052" in pages[0] and "L001" in pages[1]


def test_a_mushra_study_knows_its_scale_whatever_the_first_scores_are(run):
    running = run(method="mushra", items=2)
    running.listener().take(choose=lambda step, _: [3] * len(step["questions"]))
    page = running.experimenter().get("/experimenter/")
    assert page.status_code == 200
    assert "hidden reference below 90" in page.text


def test_pausing_stops_new_listeners_and_closing_still_saves_the_open_trial(run, database):
    running = run(database=database)
    listener, experimenter = running.listener(), running.experimenter()
    experimenter.post("/experimenter/state", state="paused")
    assert "paused" in running.visitor().start().text
    listener.take(1)
    step = listener.step()
    listener.listen(step)
    experimenter.post("/experimenter/state", state="closed")
    assert listener.send(step, [3]).json["status"] == "closed"
    assert len(running.ratings) == 2
    experimenter.post("/experimenter/state", state="open")
    assert len(listener.take()) == 7


def test_every_system_of_an_item_can_be_heard_and_seen(run):
    experimenter = run().experimenter()
    assert experimenter.get("/experimenter/listen?item=2").text.count("<audio") == 4
    assert experimenter.get("/experimenter/reference-2.wav").data[:4] == b"RIFF"
    assert experimenter.get("/experimenter/reference-2.png").data[1:4] == b"PNG"
    assert experimenter.get("/experimenter/audio-1.wav").data[:4] == b"RIFF"
    assert experimenter.get("/experimenter/spectrogram-1.png").data[1:4] == b"PNG"


def test_invitation_links_can_be_made_and_downloaded(run):
    running = run(recruiting="invitations")
    experimenter = running.experimenter()
    experimenter.post("/experimenter/invitations", count=3)
    running.listener(invite=downloaded(experimenter, "invitations")["link"][0].partition("=")[2])
    assert sorted(downloaded(experimenter, "invitations")["listener"]) == ["", "", "L001"]
