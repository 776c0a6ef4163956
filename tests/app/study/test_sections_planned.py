"""One plan and one stopping rule for a study with sections. All listeners here are simulated."""

import shutil

import numpy as np
import pytest
from scipy.special import ndtri

import mos_app
from mos_analysis.inference.sequential import nominal_level
from mos_app import Study
from mos_app.results.stopping import Stopping
from mos_app.store.interim_analyses import InterimAnalysis, InterimHistory, read_interim_analyses
from mos_app.study.ratings.interim_analyses import is_rule_met
from mos_app.study.ratings.stopping_state import stopping_rules
from support.commands import mos, refused
from support.studies import edit, make_study

pytestmark = pytest.mark.slow


def sections(*differences):
    return [
        {"name": name, "trials_per_listener": 12} | ({"difference": each} if each else {})
        for name, each in zip("ab", differences, strict=True)
    ]


def test_the_plan_has_enough_listeners_for_every_section(tmp_path):
    checks = {"volume": True}
    folder = make_study(tmp_path, 12, sections=sections(1.5, 1), max_listeners=5, checks=checks)
    both = Study.open(folder).plan(hourly_pay=12)
    alone = []
    for difference in (1.5, 1):
        table = mos_app.plan(difference, systems=3, items=12).table
        alone.append(table["listeners"][table["trials_per_listener"] == 12].item())
    assert both.table["listeners_needed"].tolist() == alone and both.listeners == max(alone)
    assert (both.table["power"] >= 0.8).all() and both.cost == pytest.approx(both.paid_minutes / 5)
    edit(folder, sections_per_listener="one")
    one = Study.open(folder).plan()
    assert one.listeners == 2 * max(alone) and set(one.table["listeners"]) == {max(alone)}
    # Each further listener repeats the sound check, which takes 20 s.
    assert one.paid_minutes - both.paid_minutes == pytest.approx(max(alone) / 3)
    output = mos("plan", folder, "--budget", 2, "--hourly-pay", 6)
    assert (
        "set max_listeners" in output and Study.open(folder).plan(budget=2, hourly_pay=6).cost <= 2
    )
    assert "--systems does not go with STUDY" in refused("plan", folder, "--systems", 4)
    assert "--power is 2" in refused("plan", folder, "--power", 2)
    edit(folder, sections=sections(0.01, None))
    assert "in the section a: the power is at most" in refused("plan", folder)
    edit(folder, sections=None, max_listeners=None)
    assert "no difference to find" in refused("plan", folder)
    assert "In all, 20 listeners" in mos("plan", folder, "--listeners", 20)


def test_a_new_study_has_enough_listeners_when_each_takes_one_section(tmp_path, monkeypatch):
    shutil.rmtree(make_study(tmp_path, 12))
    monkeypatch.chdir(tmp_path)
    audio, given = ["secretalpha", "secretbeta"], [{"name": "a", "difference": 1}, {"name": "b"}]
    study = Study.create("study", audio, sections=given, sections_per_listener="one")
    for count in (2, 3):
        plan = study.plan()
        assert study.settings.max_listeners == count * plan.table["listeners_needed"][0]
        mos("init", "study", *audio, "--section", f"more{count}", "--difference", 2)


def apart(_step, heard):
    return [{"secretalpha": 1, "secretbeta": 3, "secretgamma": 5}[each.system] for each in heard]


def alike(_step, heard):
    return [3] * len(heard)


def taken_until_full(running, choose):
    noise = np.random.default_rng(1)

    def noisy(step, heard):
        return [
            int(np.clip(each + noise.choice([-1, 0, 0, 0, 1]), 1, 5))
            for each in choose(step, heard)
        ]

    while (listener := running.visitor()).start().status_code == 303:
        listener.take(choose=noisy)
        running.app.extensions["mos"].interim_analyses.wait()
    return read_interim_analyses(running.stored.database)


@pytest.mark.parametrize(
    ("differences", "second", "outcomes"),
    [((1, 1), apart, [True]), ((1, 0.01), alike, [False] * 2), ((1, None), apart, [])],
)
def test_the_study_stops_only_when_every_section_may(run, differences, second, outcomes):
    running = run(items=4, sections=sections(*differences), max_listeners=12, reference=None)
    history = taken_until_full(running, lambda s, h: (apart, second)[s["section"]](s, h))
    assert [each.stops for each in history.taken] == outcomes
    assert history.finished == (6 if any(outcomes) else 12)
    results, page = running.study.results(), running.experimenter().open("/experimenter/").text
    assert ("No stopping rule applied, since the section b" in results.methods) == (not outcomes)
    assert ("does not stop early" in page) == (not outcomes)
    assert bool(results["a"].ratings.looks) == bool(outcomes) and "no longer met" not in page


def test_each_section_spends_by_its_own_share(run, database):
    running = run(
        items=4, sections=sections(0.01, 0.01), max_listeners=10, sections_per_listener="one",
        reference=None, database=database,
    )  # fmt: skip
    (look,) = taken_until_full(running, alike).taken
    assert look.listeners == 7 and sorted(look.by_section) == [3, 4]
    found = [each.ratings.looks for each in running.study.results().sections.values()]
    assert found == [[min(count / 5, 0.7), 1] for count in look.by_section]


@pytest.mark.parametrize(
    "own", [(7, 10, 14, 20), (3, 4, 9, 14), (12, 18, 24, 30), (12, 18, 20, 20), (3, 4, 9, 21)]
)
def test_a_section_that_fills_unevenly_keeps_its_error_rate(own):
    """Of 200,000 simulated studies with no effect, count those that ever see one."""
    whole, taken, seen = (14, 20, 28, 40), [], False
    sums = np.random.default_rng(2).normal(size=(200_000, own[-1])).cumsum(axis=1)
    for everyone, count in zip(whole, own, strict=True):
        history = InterimHistory(list(taken), everyone, "open", 0, (count, everyone - count))
        level = nominal_level(Stopping(40, 1, history, (0, 0.5)).looks, 0.05)
        seen |= np.abs(sums[:, count - 1]) / count**0.5 > -ndtri(level / 2)
        taken.append(InterimAnalysis(1, everyone, everyone / 40, False, 0, history.by_section))
    print(f"False positives: {seen.mean():.2%}")
    assert 0.03 < seen.mean() <= 0.055


def test_a_section_that_nobody_has_rated_does_not_meet_its_rule(run):
    methods = ["acr", "ab", "abx", "ccr", "mushra", "p835"]
    given = [{"name": each, "method": each, "difference": 0.2} for each in methods]
    running = run(sections=given, max_listeners=60, sections_per_listener="one")
    rules = stopping_rules(running.stored)
    assert [is_rule_met(section, its.shares) for section, its in rules] == [False] * len(given)
