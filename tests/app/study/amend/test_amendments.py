"""`mos amend`: what it shows, what it refuses, and what listeners and reports get afterwards."""

import shutil
from collections import Counter
from datetime import UTC, datetime
from random import Random

import pandas as pd
import pytest
import soundfile
import sqlalchemy as sa
from scipy.signal import resample_poly

import mos_app
from mos_app import Study
from mos_app.reporting.findings import findings
from mos_app.reporting.methods_text import methods_paragraph
from mos_app.results.options import Options
from mos_app.store.progress import read_progress
from mos_app.store.schema import cells
from support.audio import noisy, speech, write
from support.commands import mos, refused
from support.needs import ROOT
from support.results import results_of
from support.studies import (
    SYSTEMS,
    add_item,
    add_system,
    edit,
    heard,
    replace_file,
    stored_rows,
)

pytestmark = pytest.mark.usefixtures("no_figures")
METHODS = ["acr", "dcr", "ccr", "p835", "mushra", "ab"]


def amend(running, why="A reason"):
    return mos("amend", running.folder, "--why", why)


def prepared(running):
    return {path.name: path.stat().st_mtime_ns for path in (running.folder / "prepared").iterdir()}


def test_without_a_reason_it_only_shows_and_with_one_every_server_has_it(run, database):
    one = run(instructions="Rate teh speech.", database=database)
    other = run(one.folder)
    one.listener().take()
    assert "Nothing differs" in mos("amend", one.folder)
    edit(one.folder, instructions="Rate the speech.", consent="I agree.")
    replace_file(one.folder, "secretbeta", "hiddenitem1")
    before = stored_rows(one), prepared(one)
    shown = mos("amend", one.folder)
    for text in ("Reworded the instructions", "secretbeta/hiddenitem1", "lose 1 rating,", "--why"):
        assert text in shown
    assert (stored_rows(one), prepared(one)) == before
    assert "reason" in refused("amend", one.folder, "--why", " ")
    assert "amendment 1" in amend(one)
    for server in (one, other):
        page = server.visitor().open().text
        assert "Rate the speech." in page and "I agree." in page
    assert "Nothing differs" in amend(one)
    assert len(run(one.folder).stored.design.amendments) == 1


def test_the_result_has_a_one_line_repr_and_prints_the_details(run):
    running = run()
    running.listener().take(2)
    assert repr(running.study.amend()) == "<AmendmentResult: no changes; print it for details>"
    edit(running.folder, instructions="Rate the speech.")
    assert "changes not applied" in repr(running.study.amend())
    applied = running.study.amend("It was unclear")
    assert repr(applied) == "<AmendmentResult: changes applied; print it for details>"
    assert str(applied).startswith("Reworded the instructions.")


def too_fine(folder):
    write(folder / "../secretbeta/hiddenitem0.wav", resample_poly(speech(seconds=0.6), 3, 1), 48000)


def too_peaky(folder):
    peaky = speech(seconds=0.6) / 20
    peaky[5000] = 0.9
    write(folder / "../secretbeta/hiddenitem0.wav", peaky)


REFUSED = {
    "method was": lambda folder: edit(folder, method="dcr"),
    "labels was": lambda folder: edit(folder, labels="impairment"),
    "level_dbov was": lambda folder: edit(folder, level_dbov=-30),
    "only their spelling": lambda folder: edit(
        folder, questions={"quality": {"labels": ["Excellent", "Good", "Fair", "Poor", "Bad"]}}
    ),
    "intake has other": lambda folder: edit(folder, intake=[{"name": "age", "question": "Age?"}]),
    "secretbeta lacks hiddenitem2": lambda folder: (
        folder / "../secretbeta/hiddenitem2.wav"
    ).unlink(),
    "48,000 Hz": too_fine,
    "peaks": too_peaky,
    "leaves out every": lambda folder: edit(folder, without_systems=list(SYSTEMS)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_change_a_score_is_refused_with_everything_else(run, message):
    running = run()
    running.listener().take(2)
    before = stored_rows(running)
    edit(running.folder, instructions="Harmless.")
    REFUSED[message](running.folder)
    assert message in refused("amend", running.folder, "--why", "x")
    assert stored_rows(running) == before


def test_a_label_can_be_respelled_and_the_report_quotes_both(run):
    def scale(top):
        return {"quality": {"labels": ["Bad", "Poor", "Fair", "Good", top]}}

    running = run(questions=scale("Excelent"))
    running.listener().take()
    edit(running.folder, questions=scale("Excellent"))
    amend(running)
    assert running.listener().step()["questions"][0]["labels"][-1] == "Excellent"
    text = methods_paragraph(running.study.results(objective=False))
    assert "/ Excellent)" in text and "/ Excelent)" in text


def test_before_any_listener_anything_may_change_and_nothing_is_listed(run):
    running = run()
    edit(running.folder, method="dcr")
    assert "Nobody has rated" in amend(running)
    assert len(running.listener().step()["clips"]) == 2
    assert running.stored.latest().design.amendments == []


CHANGES = {
    "replace": lambda folder: replace_file(folder, "secretbeta", "hiddenitem1", 1.2),
    "reference": lambda folder: replace_file(folder, "clean", "hiddenitem2", 1.2, seed=5),
    "drop item": lambda folder: edit(folder, without_items=["hiddenitem0"]),
    "drop system": lambda folder: edit(folder, without_systems=["secretalpha"]),
    "add item": lambda folder: add_item(folder, "later", seconds=1.2),
    "add system": lambda folder: add_system(folder, "secretdelta", seconds=1.3),
}


@pytest.mark.parametrize("method", [*METHODS, "abx", "bs1116", "similarity", "multi"])
@pytest.mark.slow
def test_listeners_finish_through_every_kind_of_change_and_no_rating_moves(run, method):
    """Checked against what each listener was really sent."""
    checks = {"gold": True, "traps": True}
    running = run(method=method, items=4, seconds=1.2, checks=checks, practice_trials=2)
    random, sessions, listeners = Random(method), {}, []
    for name in random.sample(list(CHANGES), len(CHANGES)):
        listeners.append(running.listener())
        for listener in listeners:
            taken = listener.take(random.randrange(4))
            assert not any(each.withdrawn for each in heard(taken))
            sessions.setdefault(listener, []).extend(taken)
        before = running.ratings.drop(columns="left_out")
        CHANGES[name](running.folder)
        amend(running, name)
        assert running.ratings.drop(columns="left_out").equals(before)
    for listener in [*listeners, running.listener()]:
        taken = listener.take()
        assert not any(each.withdrawn for each in heard(taken))
        assert listener.step()["status"] == "finished"
        sessions.setdefault(listener, []).extend(taken)
        number, total = sessions[listener][-1][0]["heading"].split(" of ")
        assert number == total or not taken
    ratings = running.ratings
    for number, session in enumerate(sessions.values(), start=1):
        own = ratings[ratings["listener"] == f"L{number:03d}"]
        sent = {(each.item, each.system) for each in heard(session)}
        assert set(zip(own["item"], own["system"], strict=True)) <= sent
    counted = ratings[ratings["left_out"] == ""]
    assert "hiddenitem0" not in set(counted["item"])
    assert "secretalpha" not in {*counted["system"], *counted["versus"]}
    newest = counted[counted["listener"] == "L007"]
    assert "later" in set(newest["item"]) and "secretdelta" in {
        *newest["system"],
        *newest["versus"],
    }
    lengths = Counter(
        (each.item, each.seconds)
        for each in running.stored.latest().record.catalogue.by_role["system"]
    )
    assert len(lengths) == 4  # one length for each item, which so tells nothing
    assert "Nothing differs" in mos("amend", running.folder)
    assert len(running.study.results(objective=False).tables()["amendments"]) == len(CHANGES)


def test_a_trial_that_is_being_heard_is_saved_against_its_own_audio(run, database):
    running = run(database=database)
    half_way, not_begun = running.listener(), running.listener()
    steps = [half_way.step(), not_begun.step()]
    (old,) = half_way.listen(steps[0])
    half_way.get("/" + steps[0]["prefetch"][0])
    for number, system in enumerate(SYSTEMS):
        for item in range(3):
            replace_file(running.folder, system, f"hiddenitem{item}", seed=10 * number + item)
    amend(running)
    assert half_way.get("/" + steps[0]["clips"][0]["url"]).status_code == 404
    reply = half_way.send(steps[0], [2])
    assert reply.status_code == 200 and "problem" not in reply.json
    assert reply.json["clips"][0]["url"] != steps[0]["prefetch"][0]
    assert not_begun.get("/" + steps[1]["clips"][0]["url"]).status_code == 404
    assert {each.since for each in heard(half_way.take() + not_begun.take())} == {1}
    first = running.study.ratings().iloc[0]
    assert (first["system"], first["item"], first["score"]) == (old.system, old.item, 2)
    assert first["left_out"] == first["excluded"] == "replaced in amendment 1"
    assert sum(read_progress(running.stored.database, 0).heard.values()) == 17


def test_someone_whose_last_trials_are_dropped_is_thanked(run):
    running = run(order="by-item", completion_code="PAID")
    listener = running.listener()
    rated = {each.item for each in heard(listener.take(6))}
    edit(running.folder, use_items=sorted(rated))
    amend(running)
    assert listener.step()["code"] == "PAID"
    assert read_progress(running.stored.database, 0).states == {"finished": 1}


@pytest.mark.slow
@pytest.mark.parametrize("listeners_before", [1, 8])
def test_a_replaced_cell_goes_out_first_and_counts_stay_right(run, listeners_before, database):
    running = run(items=8, trials_per_listener=3, database=database)
    sessions = [running.listener().take() for _ in range(listeners_before)]
    cell = heard(sessions[0])[0]
    replace_file(running.folder, cell.system, cell.item)
    amend(running)
    assert cell.name in [each.name for each in heard(running.listener().take())]
    for number in range(1, listeners_before + 2):
        running.study.exclude(number, "to give every cell back")
    with running.stored.database.reading() as connection:
        assert set(connection.scalars(sa.select(cells.c.taken))) == {0}
    assert set(read_progress(running.stored.database, 0).heard.values()) == {0}


def test_later_listeners_hear_an_added_system_as_often_as_the_others(run):
    running = run(items=8, trials_per_listener=8)
    for _ in range(7):
        running.listener().take()
    add_system(running.folder, "secretdelta")
    amend(running)
    counts = Counter(each.system for _ in range(4) for each in heard(running.listener().take()))
    assert len(counts) == 4 and max(counts.values()) - min(counts.values()) <= 2


def test_the_finding_names_an_added_system_that_nobody_has_rated(run):
    running = run(items=2)
    running.listener().take()
    add_system(running.folder, "secretdelta")
    amend(running)
    sentence = "secretdelta has no ratings, so only the objective results include it."
    assert sentence in mos_app.report(running.folder).findings
    results = results_of(running.folder, Options(), objective=False)
    said = findings(results, results.overall)
    assert "secretdelta has no ratings, so these results do not include it." in said
    assert "each was given 6 trials" in methods_paragraph(results)
    running.listener().take()
    assert sentence not in mos_app.report(running.folder).findings


def test_only_what_changed_is_prepared_and_lost_clips_come_back(run):
    running = run(items=6)
    running.listener().take(3)
    before = prepared(running)
    replace_file(running.folder, "secretbeta", "hiddenitem1")
    add_system(running.folder, "secretdelta")
    amend(running)
    assert prepared(running).items() > before.items()
    assert len(prepared(running)) == len(before) + 1 + 6
    shutil.rmtree(running.folder / "prepared")
    assert len(heard(run(running.folder).listener().take())) == 24


def test_new_items_are_matched_across_endings_and_strays_are_named(run, tmp_path):
    def put(item, sentence, systems):
        for snr, name in enumerate(systems):
            write(
                tmp_path / name / f"{item}_{name}.wav",
                noisy(speech(sentence, seconds=0.6), snr) / 2,
            )

    for sentence in (1, 2):
        put(f"s{sentence}", sentence, ["noisy", "enhanced"])
    study = Study.create(tmp_path / "study", [tmp_path / "noisy", tmp_path / "enhanced"])
    running = run(study.folder)
    running.listener().take(1)
    put("s3", 3, ["noisy", "enhanced"])
    put("s4", 4, ["noisy"])
    shown = amend(running)
    assert "Added the item s3" in shown and "Not added, since enhanced lacks" in shown
    assert len(running.listener().take()) == 6


def test_a_moved_study_can_be_reworded_and_loses_nothing(run):
    running = run(checks={"gold": True}, seconds=1.2)
    running.listener().take(4)
    for name in (*SYSTEMS, "clean"):
        shutil.rmtree(running.folder.parent / name)
    edit(running.folder, instructions="Better.", without_systems=["secretalpha"])
    assert "out of reach" in amend(running)
    assert {each.system for each in heard(running.listener().take())} == {
        "",
        "secretbeta",
        "secretgamma",
    }


@pytest.mark.parametrize("method", ["acr", "dcr"])
def test_what_was_dropped_by_mistake_counts_again_when_it_is_back(run, method):
    running = run(method=method)
    running.listener().take()
    for names, left_out in ((["hiddenitem1"], 3), ([], 0)):
        edit(running.folder, without_items=names)
        amend(running)
        assert (running.ratings["left_out"] != "").sum() == left_out


@pytest.mark.parametrize(
    ("method", "mistaken"),
    [
        ("acr", "secretbeta"),
        ("mushra", "clean"),
        pytest.param("mushra", "secretbeta", marks=pytest.mark.slow),
        pytest.param("ccr", "secretbeta", marks=pytest.mark.slow),
    ],
)
def test_undoing_a_longer_file_brings_ratings_and_coverage_back_and_says_so(run, method, mistaken):
    running = run(method=method)
    running.listener().take()
    path = running.folder.parent / mistaken / "hiddenitem1.wav"
    right, covered = path.read_bytes(), read_progress(running.stored.database, 0).heard
    replace_file(running.folder, mistaken, "hiddenitem1", seconds=0.61)
    amend(running)
    lost = (running.ratings["left_out"] != "").sum()
    assert lost and read_progress(running.stored.database, 0).heard != covered
    path.write_bytes(right)
    said = amend(running)
    assert "Brought back the" in said and f"regain {lost} rating" in said
    assert set(running.ratings["left_out"]) == {""}
    assert read_progress(running.stored.database, 0).heard == covered
    running.listener().take()
    assert running.study.ratings()["lineup"].nunique() == 1


def test_listeners_under_way_get_the_longer_clips_too_and_count_as_they_were_given(run):
    running = run()
    running.listener().take()
    waiting = running.listener()
    replace_file(running.folder, "secretbeta", "hiddenitem1", seconds=0.9)
    add_system(running.folder, "late")
    amend(running)
    assert {each.seconds for each in heard(waiting.take()) if each.item == "hiddenitem1"} == {0.9}
    assert "each was given 9 trials" in methods_paragraph(running.study.results(objective=False))


def test_new_files_get_the_checks_of_a_new_study(run):
    running = run(seconds=1.2)
    running.listener().take(1)
    root = running.folder.parent
    shutil.copytree(root / "secretalpha", root / "again")
    edit(running.folder, systems=[*running.study.settings.systems, "../again"])
    replace_file(running.folder, "secretbeta", "hiddenitem1", seconds=0.3)
    shutil.copy(root / "secretgamma/hiddenitem2.wav", root / "secretbeta")
    shown = mos("amend", running.folder)
    assert "differ in length for hiddenitem1. Check that none is cut off" in shown
    assert "the very same audio: secretalpha, again" in shown
    assert "secretbeta/hiddenitem2 = secretgamma/hiddenitem2" in shown


def test_ratings_against_a_replaced_reference_are_left_out(run):
    running = run(method="mushra")
    running.listener().take()
    clean = soundfile.read(running.folder / "../clean/hiddenitem1.wav")[0]
    write(running.folder / "../clean/hiddenitem1.wav", noisy(clean, 40))
    amend(running)
    ratings = running.ratings
    assert list(ratings["left_out"] != "") == list(ratings["item"] == "hiddenitem1")


@pytest.mark.slow
def test_the_report_tells_the_history_and_its_export_reads_back_alike(run, tmp_path):
    running = run(items=4, seconds=1.2)
    for _ in range(5):
        running.listener().take(choose=lambda step, heard: [1 + heard[0].id % 3])
    replace_file(running.folder, "secretbeta", "hiddenitem1", 1.2)
    add_system(running.folder, "late", seconds=1.2)
    amend(running, "A <b>fifth</b> system & a bad file")
    for _ in range(4):
        running.listener().take()
    printed = mos("report", running.folder, "--out", tmp_path / "out")
    page, today = (tmp_path / "out/report.html").read_text(), datetime.now(UTC).date()
    assert f"On {today}, after 5 of these listeners had begun" in page
    assert "A &lt;b&gt;fifth&lt;/b&gt; system &amp; a bad file" in page
    assert "12 to 16 trials" in page and "5 ratings of replaced or dropped audio" in page
    assert "Panel" in printed and "not comparable" in (tmp_path / "out/table.tex").read_text()
    listed = pd.read_csv(tmp_path / "out/amendments.csv")
    assert (listed["listeners_before"][0], listed["date"][0]) == (5, str(today))

    ratings, pairs = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("ratings", "pairs"))
    assert len(ratings) == 5 * 12 + 4 * 16 and ratings["left_out"].count() == 5
    later = ratings[ratings["listener"] > "L005"].groupby("system")["score"].mean()
    for pair in pairs[pairs["system_a"] == "late"].itertuples():
        assert pair.difference == pytest.approx(later["late"] - later[pair.system_b])
        assert pair.listeners == 4
    again = results_of(tmp_path / "out/ratings.csv", Options()).tables()
    pd.testing.assert_frame_equal(again["pairs"], pairs, check_dtype=False)


@pytest.mark.parametrize("method", METHODS)
def test_a_format_1_study_can_be_amended(tmp_path, run, method):
    stored = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "stored")
    samples, rate = soundfile.read(path := stored / "synthetic-audio/fair/item1.flac")
    soundfile.write(path, samples[::-1], rate)
    assert "fair/item1" in mos("amend", stored / method, "--why", "Backwards")
    assert "Nothing differs" in mos("amend", stored / method)
    running = run(stored / method)
    code = running.study.invite()[0].partition("=")[2]
    assert not any(each.withdrawn for each in heard(running.listener(invite=code).take()))
    assert len(running.ratings) > len(pd.read_csv(stored / f"{method}-ratings.csv"))
