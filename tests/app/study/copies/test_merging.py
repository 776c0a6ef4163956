"""Copies of a study that went separate ways: who is who, and what restoring and pooling give."""

import shutil
import sqlite3
from contextlib import closing
from random import Random
from types import SimpleNamespace

import pandas as pd
import pytest

from mos_app import Study
from mos_app.results.options import Options
from mos_app.store import merging
from mos_app.store.collected import collect
from mos_app.store.record import read_state
from mos_app.store.schema import sign_ins
from mos_app.study.ratings.load import load
from mos_app.web.keys import listener_of_code, resume_code
from support.commands import mos, refused
from support.needs import ROOT
from support.studies import (
    add_item,
    add_system,
    edit,
    heard,
    replace_file,
    stored_ratings,
    stored_rows,
)

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def two_labs(run):
    """Makes a study with one listener, and a copy of it with source files of its own."""

    def make(**settings):
        one = run(seconds=0.1, **settings)
        one.listener().take()
        one.study.close()
        second = shutil.copytree(one.folder.parent, one.folder.parent.with_name("second"))
        return run(one.folder), run(second / "study")

    return make


def pooled(*places):
    return load(places, Options(), objective=False)


def identities(running):
    return list(collect(running.stored.database, running.stored.record).listeners["identity"])


def test_the_same_number_in_two_copies_is_two_people_with_their_own_codes_and_orders(
    two_labs, monkeypatch
):
    # An order follows from a random identity, and one in 216 would be the same in both labs.
    seeded = Random(0)
    draws = SimpleNamespace(token_hex=lambda size: seeded.randbytes(size).hex())
    monkeypatch.setattr("mos_app.store.identities.secrets", draws)
    labs = two_labs()
    orders = [[clip.name for clip in heard(lab.listener().take())] for lab in labs]
    assert orders[0] != orders[1]
    codes = [resume_code(lab.stored.record, identities(lab)[1]) for lab in labs]
    assert listener_of_code(labs[0].stored, codes[1]) is None
    assert "renamed 1 listener" in mos("restore", labs[1].folder, "--to", labs[0].folder)
    assert [listener_of_code(labs[0].stored, code) for code in codes] == [2, 3]
    assert len(labs[0].ratings) == 27


@pytest.mark.slow
def test_people_who_answer_alike_are_pooled_apart_in_any_order_and_form(two_labs, tmp_path):
    labs = two_labs(order="by-item")
    for lab, name in zip(labs, "ab", strict=True):
        for _ in range(2):
            lab.listener().take(choose=lambda *_: [3])
        lab.study.ratings().to_csv(tmp_path / f"{name}.csv", index=False)
    labs[0].study.erase("L002")
    labs[0].study.exclude("L001", "A reason")
    one, other, a, b = labs[0].folder, labs[1].folder, tmp_path / "a.csv", tmp_path / "b.csv"
    assert pooled(a, b).table["listener"].nunique() == 5
    for places in ([one, other], [other, one, other], [a, b, one], [one, b, a], [b, other, one]):
        ratings = pooled(*places)
        assert (ratings.table["listener"].nunique(), len(ratings.exclusions)) == (4, 1)


def test_the_copy_that_is_given_first_keeps_its_names_in_a_report(two_labs):
    labs = two_labs()
    for lab, count in zip(labs, (1, 2), strict=True):
        for _ in range(count):
            lab.listener().take()
    for first, second in (labs, labs[::-1]):
        own, merged = (
            set(table[["listener", "identity"]].itertuples(index=False))
            for table in (first.study.ratings(), pooled(first.folder, second.folder).table)
        )
        assert own < merged


def test_a_listener_who_went_on_in_both_copies_keeps_each_first_answer(run, tmp_path):
    one = run(seconds=0.1, recruiting="invitations")
    code = one.study.invite()[0].partition("=")[2]
    one.listener(invite=code).take(2, lambda *_: [1])
    other = run(one.study.backup(tmp_path / "copy").folder)
    other.now = one.now + 100
    other.listener(invite=code).take(2, lambda *_: [2])
    one.now += 1000
    one.listener(invite=code).take(5, lambda *_: [3])
    assert "Of 2 steps answered in both copies" in mos("restore", other.folder, "--to", one.folder)
    assert list(one.ratings["score"]) == [1, 1, 2, 2, 3, 3, 3]
    assert len(list(one.folder.glob("set-aside/*replaced*/ratings.sqlite"))) == 1
    assert len(one.listener(invite=code).take()) == 2


def test_a_listener_carries_on_through_a_merge(run, database, tmp_path, monkeypatch):
    for module in ("sqlite_file", "database"):
        monkeypatch.setattr(f"mos_app.store.{module}.LOCK_WAIT_S", 0.05)
    one = run(seconds=0.1, database=database)
    live = one.listener()
    live.take(1, lambda *_: [1])
    other = run(one.study.backup(tmp_path / "copy").folder)
    other.listener().take(choose=lambda *_: [5])
    read_sessions, recount_heard, held = merging.read_sessions, merging.recount_heard, []

    def answer_while_reading(connection, people, ids):
        if any(each["id"] == 2 for each in people):
            live.take(1, lambda *_: [2])
            held.append(live.step())
            live.listen(held[0])
        return read_sessions(connection, people, ids)

    def answer_in_the_lock(connection):
        assert live.send(held[0], [3]).status_code == 503
        recount_heard(connection)

    monkeypatch.setattr(merging, "read_sessions", answer_while_reading)
    monkeypatch.setattr(merging, "recount_heard", answer_in_the_lock)
    Study.restore_backup(other.folder, one.folder)
    assert live.send(held[0], [3]).status_code == 200
    live.take(choose=lambda *_: [4])
    assert list(one.ratings["score"]) == [1, 2, 3] + [4] * 6 + [5] * 9


def test_an_old_backup_undoes_no_decision_even_if_the_database_is_lost(run, tmp_path):
    running = run(seconds=0.1, recruiting="invitations")
    codes = [link.partition("=")[2] for link in running.study.invite(3)]
    for code in codes:
        running.listener(invite=code).take()
    experimenter = running.experimenter()
    backup = running.study.backup(tmp_path / "backup").folder
    experimenter.post("/experimenter/sign-out")
    running.study.erase("L001")
    running.study.exclude("L002", "A reason")
    new_code = running.study.reissue("L003").partition("=")[2]
    edit(running.folder, without_items=["hiddenitem0"])
    running.study.amend("It was cut off")
    running.study.set_state("closed")
    running.study.close()
    shutil.copy(backup / "ratings.sqlite", running.folder)
    assert ".mos-decisions" in refused("report", running.folder, "--out", tmp_path / "out")
    (running.folder / "ratings.sqlite").unlink()

    mos("restore", backup, "--to", running.folder)
    again = run(running.folder)
    ratings = again.study.ratings()
    assert ratings[ratings["excluded"] == ""].groupby("listener").size().to_dict() == {"L003": 6}
    assert read_state(again.stored.database) == "closed"
    again.study.set_state("open")
    admitted = [
        again.visitor().start(invite=code).status_code == 303 for code in (*codes, new_code)
    ]
    assert admitted == [False, True, False, True]
    with again.stored.database.reading() as connection:
        assert not connection.execute(sign_ins.select()).all()


CONFLICTS = {
    "both changed instructions": (
        lambda folder: edit(folder, instructions="Listen well."),
        lambda folder: edit(folder, instructions="Listen hard."),
    ),
    "different files for secretbeta/hiddenitem1": (
        lambda folder: replace_file(folder, "secretbeta", "hiddenitem1", 0.1, seed=1),
        lambda folder: replace_file(folder, "secretbeta", "hiddenitem1", 0.1, seed=2),
    ),
    "neither has late/more": (
        lambda folder: add_system(folder, "late", seconds=0.1),
        lambda folder: add_item(folder, "more", seconds=0.1),
    ),
}


@pytest.mark.parametrize("conflict", CONFLICTS)
def test_amendments_that_conflict_are_named_and_change_nothing(two_labs, tmp_path, conflict):
    labs = two_labs()
    for lab, change in zip(labs, CONFLICTS[conflict], strict=True):
        change(lab.folder)
        lab.study.amend("A reason")
    before = stored_rows(labs[0]), (labs[0].folder / "study.toml").read_text()
    assert conflict in refused("restore", labs[1].folder, "--to", labs[0].folder)
    assert conflict in refused("report", labs[1].folder, labs[0].folder, "--out", tmp_path / "out")
    assert (stored_rows(labs[0]), (labs[0].folder / "study.toml").read_text()) == before


@pytest.mark.slow
@pytest.mark.parametrize("method", ["acr", "mushra"])
def test_amendments_that_fit_together_are_merged_and_can_be_served(two_labs, run, method):
    one, other = two_labs(method=method)
    replace_file(one.folder, "secretbeta", "hiddenitem1", 0.1)
    add_system(other.folder, "late", seconds=0.12)
    edit(other.folder, instructions="Listen well.", without_items=["hiddenitem0"])
    for lab in (one, other):
        lab.study.amend("A reason")
        lab.listener().take()
    expected = len(pooled(one.folder, other.folder).counted)
    assert "differ from" not in mos("restore", other.folder, "--to", one.folder)
    assert "already has all" in mos("restore", other.folder, "--to", one.folder)
    one.study.close()
    merged = run(one.folder)
    assert merged.stored.design.instructions == "Listen well."
    assert (merged.ratings["left_out"] == "").sum() == expected
    clips = [clip for clip in heard(merged.listener().take()) if clip.role == "system"]
    assert {clip.item for clip in clips} == {"hiddenitem1", "hiddenitem2"}
    assert {clip.seconds for clip in clips} == {0.12} and "late" in {clip.system for clip in clips}


@pytest.mark.slow
@pytest.mark.parametrize("order", ["abd", "dba"])
def test_copies_in_format_3_merge(tmp_path, order):
    """After the backup, L002 withdrew, L003 was excluded, and each copy had its own L007."""
    names = {"a": "amended", "b": "amended-backup", "d": "amended-diverged"}
    root = shutil.copytree(ROOT / "tests/fixtures/format-3", tmp_path / "old")
    first, *others = folders = [root / names[letter] for letter in order]
    assert len(pooled(*folders).table) == 29 + 8
    for folder in others * 2:
        Study.restore_backup(folder, first)
    results = pooled(first)
    assert (len(results.table), results.table["listener"].nunique()) == (29 + 8, 10)
    assert (results.turnout.withdrawn, len(results.exclusions), len(results.amendments)) == (
        1,
        1,
        4,
    )
    assert "L002" not in set(results.table["listener"])


@pytest.fixture
def parted_in_format_3(tmp_path):
    """Two copies with an L007 and an L008 each, where those of the first have withdrawn."""
    root = shutil.copytree(ROOT / "tests/fixtures/format-3", tmp_path / "old")
    with closing(sqlite3.connect(root / "amended/ratings.sqlite")) as connection, connection:
        for table in ("answers", "steps", "sessions"):
            connection.execute(f"DELETE FROM {table} WHERE listener_id IN (7, 8)")
        connection.execute(
            "UPDATE listeners SET state = 'withdrawn', consented_at = NULL, opened_at = NULL, "
            "position = 0, steps = 0, ratings = 0 WHERE id IN (7, 8)"
        )
    return root / "amended", root / "amended-diverged", root / "amended-backup"


@pytest.mark.slow
def test_an_old_withdrawal_never_erases_someone_else_with_that_number(parted_in_format_3, tmp_path):
    one, other, backup = parted_in_format_3
    for source, target in ((one, other), (other, one)):
        assert "L007, L008 withdrew from" in refused("restore", source, "--to", target)
    assert "--different-people" in refused("report", one, other, "--out", tmp_path / "out")
    mos("restore", other, "--to", one, "--different-people")
    for source, target in ((backup, one), (other, one), (one, other)):
        mos("restore", source, "--to", target)
        assert len(stored_ratings(target)) == 29 - 8 + 8


def test_reviews_of_spelling_are_merged(two_labs):
    labs = two_labs(method="transcription")
    for lab, word in zip(labs, ("verry", "laet"), strict=True):
        lab.listener().take(choose=lambda *_, word=word: [f"isn't {word}"])
        review = lab.study.review_spelling()
        review.assign(accept=review["typed"].eq(word).map({True: "yes", False: ""})).to_csv(
            lab.folder / "spellings.csv", index=False
        )
    respelled = pooled(labs[0].folder, labs[1].folder).respelled
    mos("restore", labs[1].folder, "--to", labs[0].folder)
    review = pd.read_csv(labs[0].folder / "spellings.csv")
    assert set(review["typed"][review["accept"] == "yes"]) == {"verry", "laet"}
    assert pooled(labs[0].folder).respelled == respelled == 6


@pytest.mark.parametrize("copied", ["study.toml", "the folder"])
def test_a_copy_cannot_take_over_a_postgresql_database(run, postgres, copied):
    live = run(seconds=0.1, database=postgres)
    live.listener().take()
    copy, before = live.folder.with_name("copy"), stored_rows(live)
    if copied == "the folder":
        shutil.copytree(live.folder, copy)
    else:
        copy.mkdir()
        shutil.copy(live.folder / "study.toml", copy)
    edit(copy, systems=["../clean"])
    assert "PostgreSQL database" in refused("amend", copy, "--why", "Other systems")
    assert "PostgreSQL database" in refused("erase", copy, "L001", "--yes")
    assert stored_rows(live) == before
