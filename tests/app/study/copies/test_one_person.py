"""A person counts once and is paid once, whichever copies of a study they came to."""

import pytest

from mos_app import Study
from mos_app.results.loaded_ratings import BY_EXPERIMENTER, REPEATED_SESSION
from mos_app.results.options import Options
from mos_app.store.roster import reading_roster
from mos_app.study.ratings.load import load
from mos_app.study.session.payment import payroll
from support.commands import mos
from support.studies import edit, stored_rows

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_figures")]
PROLIFIC = {"recruiting": "prolific", "completion_code": "DONE", "items": 1, "seconds": 0.1}


@pytest.fixture
def copies(run, tmp_path):
    """Makes a study and a copy of it, whose listeners come later."""

    def make(**settings):
        one = run(**PROLIFIC | settings)
        other = run(one.study.backup(tmp_path / "copy").folder)
        other.now += 1000
        return one, other

    return make


def rate(running, pid, score, steps=10**6):
    listener = running.listener(PROLIFIC_PID=pid)
    listener.take(steps, lambda *_: [score])
    return listener


def scores_that_count(*sources):
    loaded = load(sources, Options(), objective=False)
    return sorted(loaded.counted["score"][~loaded.counted["listener"].isin(loaded.exclusions)])


def seats(running):
    with reading_roster(running.stored.database) as roster:
        return roster.seats().taken


def to_pay(running):
    return {k: ids for k, ids in payroll(running.stored.latest(), running.now).lists.items() if ids}


@pytest.mark.parametrize("into", [0, 1])
def test_of_two_finished_sessions_the_first_counts_in_any_order(copies, into, tmp_path):
    labs = one, other = copies()
    rate(one, "both", 1), rate(other, "both", 5), rate(other, "once", 3)
    other.study.ratings().to_csv(early := tmp_path / "early.csv", index=False)
    assert scores_that_count(one.folder, other.folder) == [1, 1, 1, 3, 3, 3]
    target = labs[into]
    assert "Only one of these" in mos("restore", labs[1 - into].folder, "--to", target.folder)
    assert scores_that_count(early, target.folder) == [1, 1, 1, 3, 3, 3]
    assert list(target.study.ratings()["excluded"]).count(REPEATED_SESSION) == 3
    assert (seats(target), sorted(to_pay(target)["approve"])) == (2, ["both", "once"])
    said = "1 listener was excluded (1 as a person's other session), which leaves 2 listeners"
    assert said in target.study.results().methods


def test_the_experimenter_can_choose_the_session_but_never_both(copies, database):
    one, other = copies(database=database)
    rate(one, "both", 1), rate(other, "both", 5)
    Study.restore_backup(other.folder, one.folder)
    for name, score in (("L002", 5), ("L001", 1), ("L002", 5)):
        one.study.restore(name, "The other had a fault")
        assert (scores_that_count(one.folder), seats(one)) == ([score] * 3, 1)
    one.study.exclude("L002", "After all")
    assert list(one.study.ratings()["excluded"]) == [""] * 3 + [BY_EXPERIMENTER] * 3
    assert seats(one) == 1


def test_a_session_that_is_finished_after_the_merge_takes_the_seat(copies):
    one, other = copies(keep_unfinished=True)
    behind, _ = rate(one, "both", 1, steps=1), rate(other, "both", 5, steps=2)
    Study.restore_backup(other.folder, one.folder)
    assert (scores_that_count(one.folder), seats(one)) == ([5, 5], 1)
    behind.take(choose=lambda *_: [1])
    assert (scores_that_count(one.folder), seats(one)) == ([1, 1, 1], 1)
    assert load([one.folder], Options(), objective=False).turnout.unfinished == 0
    with reading_roster(one.stored.database) as roster:
        assert [roster.status(number).has_seat for number in (1, 2)] == [True, False]


@pytest.mark.parametrize("into", [0, 1])
def test_whoever_was_screened_out_in_a_copy_that_is_not_kept_stays(copies, into, database):
    asked = {"name": "ears", "question": "Fine?", "choices": ["Yes", "No"], "admit": ["Yes"]}
    labs = unrated, rated = copies(intake=[asked], database=database)
    rate(unrated, "out", 2), rate(unrated, "idle", 1, steps=1), rate(unrated, "again", 2)
    edit(rated.folder, bits=24)
    assert rated.study.amend("Finer audio").is_applied
    rate(rated, "again", 1), rate(rated, "in", 1)
    target, source = labs[into], labs[1 - into]
    Study.restore_backup(source.folder, target.folder)
    paid = {name: sorted(ids) for name, ids in to_pay(target).items()}
    assert paid == {"approve": ["again", "in"], "screened-out": ["out"]}
    assert load([target.folder], Options(), objective=False).turnout.turned_away == 1
    assert target.listener(PROLIFIC_PID="out").step()["status"] == "screened_out"
    assert target.listener(PROLIFIC_PID="again").step()["status"] == "finished"
    assert (scores_that_count(target.folder), seats(target)) == ([1] * 6, 2)
    before = stored_rows(target)
    Study.restore_backup(source.folder, target.folder)
    assert list(map(set, stored_rows(target))) == list(map(set, before))


@pytest.mark.parametrize("into", [0, 1])
def test_a_dismissal_outlasts_an_earlier_backup_of_that_session(run, tmp_path, into):
    asked = {"name": "ears", "question": "Fine?", "choices": ["Yes", "No"], "admit": ["Yes"]}
    one = run(**PROLIFIC, intake=[asked])
    out = one.listener(PROLIFIC_PID="out")
    other = run(one.study.backup(tmp_path / "copy").folder)
    out.take(choose=lambda *_: [2])
    edit(one.folder, bits=24)
    assert one.study.amend("Finer audio").is_applied
    rate(other, "in", 1)
    labs = one, other
    Study.restore_backup(labs[1 - into].folder, labs[into].folder)
    assert to_pay(labs[into]) == {"approve": ["in"], "screened-out": ["out"]}
