"""`mos plan`, and studies that stop by their plan."""

import re
import tomllib
import zlib

import numpy as np
import pandas as pd
import pytest

import mos_app
from mos_analysis import simulate_ratings
from mos_app import Study
from mos_app.design.design import Design
from mos_app.errors import UserError
from mos_app.importers.hints import Hints
from mos_app.methods import method_named
from mos_app.reporting.methods_text import methods_paragraph
from mos_app.results.options import Options
from mos_app.store.interim_analyses import read_interim_analyses
from mos_app.study.ratings import interim_analyses as stopping
from support.commands import mos, refused
from support.needs import shared
from support.results import results_of
from support.simulated import assigned
from support.studies import SYSTEMS, add_system, edit, make_study

pytestmark = pytest.mark.usefixtures("no_figures")


def planned(tmp_path, line):
    mos("plan", *line.split(), "--out", tmp_path / "plan.csv")
    return pd.read_csv(tmp_path / "plan.csv")


def test_a_crowd_gets_the_fewest_minutes_and_a_lab_the_fewest_people(tmp_path):
    asked = "--difference 0.3 --systems 4 --items 400"
    crowd, lab, one = (
        planned(tmp_path, f"{asked} {more}") for more in ("--crowd", "", "--crowd --against x")
    )
    assert list(crowd)[:4] == ["listeners", "trials_per_listener", "paid_minutes", "power"]
    assert crowd["paid_minutes"].is_monotonic_increasing and crowd["power"].min() >= 0.8
    assert one["paid_minutes"][0] < crowd["paid_minutes"][0] < 550
    assert lab["listeners"].is_monotonic_increasing and lab["session_minutes"].max() <= 20
    money = crowd["paid_minutes"][0] / 60 * 12 + 0.1
    found = planned(tmp_path, f"--budget {money} --hourly-pay 12 --systems 4 --items 400 --crowd")
    assert found["difference"][0] == pytest.approx(0.3, abs=0.005) and found["cost"].max() <= money
    assert "needs --hourly-pay" in refused("plan", "--budget", 5)
    assert "at most" in refused("plan", "--difference", 0.1, "--items", 4)


def test_a_crowds_budget_pays_for_those_who_fail_the_headphone_check_or_leave(tmp_path):
    asked = "--listeners 72 --difference 0.3 --systems 2 --items 4 --crowd"
    usual, ideal = (
        planned(tmp_path, f"{asked} {more}").iloc[0]
        for more in ("", "--screened-out 0 --drop-outs 0")
    )
    assert (usual["starters"], ideal["starters"], usual["power"]) == (100, 72, ideal["power"])
    # Of 100, 20 are let go after the instructions, the beeps and 14 steps, and 8 leave half way.
    checking = 20 * (45 + 20 + 14 * 8) / 60
    assert usual["paid_minutes"] == pytest.approx(ideal["paid_minutes"] * 76 / 72 + checking, 1e-3)
    assert "needs --crowd" in refused("plan", "--difference", 0.3, "--screened-out", 0.3)


@pytest.mark.parametrize("method", ["dcr", "ccr", "p835", "mushra", "ab"])
def test_every_method_is_planned_in_sessions_of_a_sensible_length(tmp_path, method):
    plans = planned(tmp_path, f"--listeners 60 --systems 9 --items 200 --crowd --method {method}")
    assert plans["session_minutes"].max() <= 20 and plans["difference"].is_monotonic_increasing


@pytest.mark.slow
def test_init_writes_the_plan_and_a_rehearsal_stops_by_it(tmp_path):
    make_study(tmp_path, items=16, seconds=1.2, systems={"noisy": -5, "ours": 45})
    systems = [tmp_path / "noisy", tmp_path / "ours"]
    mos("init", tmp_path / "new", *systems, "--crowd", "--difference", 0.45)
    written = tomllib.loads((tmp_path / "new/study.toml").read_text())
    best = planned(
        tmp_path, "--difference 0.45 --systems 2 --items 16 --crowd --clip-seconds 1.2"
    ).iloc[0]
    assert (written["max_listeners"], written["trials_per_listener"]) == tuple(best[:2])
    results = Study.open(tmp_path / "new").rehearse(tmp_path / "out")
    assert results.ratings.stopping.stopped
    assert results.ratings.counted["listener"].nunique() < best["listeners"]
    assert "Add items" in refused("init", tmp_path / "x", *systems, "--difference", 0.01)
    assert "against names 'Ours'" in refused("init", tmp_path / "x", *systems, "--against", "Ours")


def test_versions_of_few_sentences_need_more_listeners_and_cap_a_session(tmp_path):
    asked = "--difference 0.4 --items 96"
    own, shared_ones = (planned(tmp_path, f"{asked} {more}") for more in ("", "--sentences 32"))
    assert shared_ones["listeners"][0] > own["listeners"][0]
    assert "Half of the item-by-system" in mos("plan", *asked.split(), "--sentences", 32)
    assert "more sentences" in refused("plan", *asked.split(), "--sentences", 4)
    assert "more than --items" in refused("plan", *asked.split(), "--sentences", 97)
    once = planned(tmp_path, "--listeners 40 --items 96 --sentences 24 --method transcription")
    assert once["trials_per_listener"].max() <= 24


def test_init_plans_with_the_sentences_of_its_items(tmp_path, monkeypatch):
    make_study(tmp_path, items=16, seconds=1.2, systems={"noisy": -5, "ours": 45})
    sentences = {f"hiddenitem{number}": f"sentence{number % 8}" for number in range(16)}
    monkeypatch.setattr(Design, "sentences", sentences)
    systems = [tmp_path / "noisy", tmp_path / "ours"]
    assert "8 sentences" in mos("init", tmp_path / "new", *systems, "--difference", 0.6)
    written = tomllib.loads((tmp_path / "new/study.toml").read_text())
    line = "--difference 0.6 --systems 2 --items 16 --sentences 8 --clip-seconds 1.2"
    assert written["max_listeners"] == planned(tmp_path, line)["listeners"][0]


def test_a_plan_for_a_release_depends_on_the_margin_plus_the_true_difference(tmp_path):
    asked = "--not-worse-than old --systems 2 --items 200"
    equal, worse = (
        planned(tmp_path, f"{asked} {more}").iloc[0]
        for more in ("--margin 0.25", "--margin 0.5 --true-difference -0.25")
    )
    assert equal["listeners"] == worse["listeners"] and equal["power"] >= 0.8
    smallest = planned(tmp_path, f"{asked} --listeners {equal['listeners']:.0f}")["margin"][0]
    assert smallest == pytest.approx(0.25, abs=0.005)
    assert "needs --not-worse-than" in refused("plan", "--margin", 0.2)
    assert "Give --margin" in refused("plan", *asked.split())
    assert "does not go with" in refused("plan", *asked.split(), "--difference", 0.2)
    line = f"{asked} --margin 0.2 --true-difference -0.2"
    assert "should not pass" in refused("plan", *line.split())


def test_every_clip_gets_its_votes(tmp_path):
    plans = planned(tmp_path, "--votes-per-clip 5 --systems 3 --items 50 --hourly-pay 12")
    for plan in plans.iloc[::8].itertuples():
        cells = assigned(plan.listeners, plan.trials_per_listener, 3, 50)
        assert cells.groupby(["item", "system"]).size().min() >= 5
        assert (plan.listeners - 1) * plan.trials_per_listener < 5 * 3 * 50
    assert plans["difference"].between(0.2, 2).all() and "cost" in plans
    assert "A dash means" in mos("plan", "--votes-per-clip", 1, "--items", 4)
    assert "Leave one out" in refused("plan", "--votes-per-clip", 5, "--listeners", 9)


def test_a_systems_ratings_come_from_all_conditions_that_hold_it(monkeypatch):
    def subsets(self, systems):
        return [tuple(systems[(n + step) % 7] for step in (0, 1, 2, 4)) for n in range(7)]

    monkeypatch.setattr(type(method_named("multi")), "conditions", subsets)
    plans = mos_app.plan(method="multi", systems=7, items=70, votes_per_clip=8).table
    assert (plans["listeners"] == np.ceil(8 / 4 * 70 * 7 / plans["trials_per_listener"])).all()


def test_a_page_that_holds_half_of_the_systems_needs_twice_the_trials(monkeypatch):
    monkeypatch.setattr(type(method_named("multi")), "most_versions", 4, raising=False)
    plans = mos_app.plan(method="multi", systems=8, items=70, votes_per_clip=8).table
    assert (plans["listeners"] == np.ceil(2 * 8 * 70 / plans["trials_per_listener"])).all()


def test_a_pilot_with_several_questions_needs_its_method():
    table = simulate_ratings([3, 3.5], 8, 8, np.random.default_rng(0))
    table["score"] = table["score"].round().clip(1, 5)
    pilot = pd.concat(table.assign(question=name) for name in ("sig", "bak", "ovrl"))
    with pytest.raises(UserError, match="Give `method`, such as p835"):
        mos_app.plan(0.5, pilot=pilot)
    assert "SIMULATED" in mos_app.plan(0.5, items=64, pilot=pilot, method="p835").notes[0]


def clearly(step, heard):
    """One point a system apart, with a little noise that is the same in every run."""
    noise = zlib.crc32(f"{step['heading']} {heard[0].item}".encode()) % 7 == 0
    return [1 + [*SYSTEMS, "late"].index(heard[0].system) + noise]


def finish(running, count, choose=clearly):
    for _ in range(count):
        running.listener().take(choose=choose)
        running.app.extensions["mos"].interim_analyses.wait()


def looks_of(running):
    return [
        (look.listeners, look.stops)
        for look in read_interim_analyses(running.stored.database).taken
    ]


@pytest.mark.slow
def test_a_settled_study_takes_nobody_new_and_reports_accordingly(run, database, tmp_path):
    running = run(items=6, difference=0.5, max_listeners=20, database=database)
    other, under_way = run(running.folder), running.listener()
    finish(running, 6)
    assert looks_of(running) == []
    finish(other, 1)
    stopping.run_due_analysis(running.stored, 0)
    assert looks_of(running) == [(7, True)]
    assert "all the listeners it needs" in running.visitor().start().text
    page = running.experimenter().get("/experimenter/").text
    assert "Stop recruiting now" in page and not re.search(r"\d\.\d\d", page)
    assert len(under_way.take(choose=clearly)) == 18
    running.study.exclude(1, "later found out")
    assert looks_of(running) == [(7, True)] and running.visitor().start().status_code == 403

    mos("report", running.folder, "--out", tmp_path / "out")
    results, again = (
        results_of(each, Options(), False)
        for each in (running.folder, tmp_path / "out/ratings.csv")
    )
    assert results.ratings.looks == [0.35]
    assert "The stopping rule was met after 7 listeners, and no" in methods_paragraph(results)
    pd.testing.assert_frame_equal(again.tables()["pairs"], results.tables()["pairs"])
    assert results.tables()["pairs"]["p_holm"].max() < 0.05


@pytest.mark.slow
def test_a_look_that_was_cut_short_is_taken_at_the_next_start_and_waits_for_an_added_system(
    run, monkeypatch
):
    running = run(items=6, difference=0.5, max_listeners=20)
    with monkeypatch.context() as patch:
        patch.setattr(stopping, "save_interim_analysis", lambda *_: 1 / 0)
        finish(running, 7)
    assert looks_of(running) == []
    add_system(running.folder, "late")
    running.study.amend("One more")
    running = run(running.folder)
    running.app.extensions["mos"].interim_analyses.wait()
    assert looks_of(running) == [(7, False)]  # nobody has heard it yet
    finish(running, 3)
    assert [count for count, _ in looks_of(running)] == [7, 10]
    edit(running.folder, difference=1)
    assert "beforehand" in refused("amend", running.folder)


def test_the_planned_number_of_listeners_changes_only_on_the_record(run):
    running = run(items=2, difference=0.5, max_listeners=20)
    finish(running, 2)
    edit(running.folder, max_listeners=30)
    with pytest.raises(UserError, match="max_listeners was 20, and is now 30"):
        run(running.folder)
    assert "Up to 20 listeners" in methods_paragraph(running.study.results(objective=False))
    mos("amend", running.folder, "--why", "More money came")
    text = methods_paragraph(run(running.folder).study.results(objective=False))
    assert "changed the planned number of listeners from 20 to 30 (“More money came”)" in text


@pytest.mark.parametrize("by_amending", [False, True])
def test_a_new_cap_before_any_rating_prepares_nothing(run, by_amending):
    running = run(items=2, difference=0.5, max_listeners=20)
    begun = running.listener()
    edit(running.folder, max_listeners=30)
    if by_amending:
        running.study.amend("More money came")
    else:
        run(running.folder)
    assert running.stored.latest().settings.max_listeners == 30
    assert running.stored.latest().record.edition == 1
    assert len(begun.take()) == 6


def test_many_systems_get_ranks_and_against_gets_verdicts(tmp_path):
    ratings = shared("ratings/crowd-sparse/ratings.csv")
    printed = mos("report", ratings, "--out", tmp_path / "all")
    systems = pd.read_csv(tmp_path / "all/systems.csv")
    assert "Rank" in printed and re.search(r" 1 \[1, \d+\]", printed)
    assert systems["rank"].between(systems["rank_low"], systems["rank_high"]).all()
    middle = systems.sort_values("rank")["system"].iloc[15]
    printed = mos("report", ratings, "--against", middle, "--out", tmp_path / "one")
    assert all(word in printed for word in ("higher", "lower", "n.s.", "of 30 pairs"))
    again = results_of(tmp_path / "one/ratings.csv", Options(hints=Hints(repeats="keep")))
    assert len(again.tables()["pairs"]) == 30


def test_a_plan_says_when_more_items_would_save_most_listeners():
    line = ["plan", "--method", "mushra", "--systems", 15, "--difference", 10, "--items"]
    needed = mos_app.plan(10, method="mushra", systems=15, items=60).table["listeners"].iloc[0]
    assert f"twice as many items, {needed} listeners would do" in mos(*line, 30)
    assert "twice as many" not in mos(*line, 60)
