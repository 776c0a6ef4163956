"""Backups, restoring, and what people do to a database file."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from mos_app import Study
from support.commands import MOS, Server, mos, refused
from support.crowd import take_test
from support.needs import ROOT, program
from support.studies import add_system, make_study, stored_ratings

pytestmark = pytest.mark.usefixtures("no_figures")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """A study with 9 ratings in its backup, killed with 9 more in its log."""
    root = tmp_path_factory.mktemp("crash")
    study = make_study(root, seconds=0.1, reference=None)
    with Server(study) as server:
        take_test(server.address, 1)
        mos("backup", study, "--out", root / "backup")
        take_test(server.address, 2)
    return root


@pytest.fixture
def crashed(crash, tmp_path):
    shutil.copytree(crash, tmp_path, dirs_exist_ok=True)
    return tmp_path / "study", tmp_path / "backup"


def test_restoring_over_a_crashed_study_keeps_its_newer_ratings(crashed):
    study, backup = crashed
    before, clip = contents(backup), next((study / "prepared").iterdir())
    clip.write_bytes(clip.read_bytes()[:100])
    said = mos("restore", backup, "--to", study)
    assert "9 newer answers" in said and "Put back 1 prepared clip" in said
    assert len(stored_ratings(study)) == 18
    assert contents(backup) == before


def test_the_repr_of_a_restore_is_its_first_line(crashed):
    study, backup = crashed
    restored = Study.restore_backup(backup, study)
    first = f"{study} already has all that the backup holds."
    assert str(restored) == f"{first}\nIt keeps 9 newer answers, which the backup lacks."
    assert repr(restored) == f"<RestoreResult: {first} Print it for 1 more line.>"


def test_a_backup_that_is_copied_over_a_crashed_study_is_noticed(crashed, tmp_path):
    study, backup = crashed
    mos("report", backup, "--out", tmp_path / "out")  # reading it must not hide what it is
    shutil.copy(backup / "ratings.sqlite", study)
    log = (study / "ratings.sqlite-wal").read_bytes()
    for command in (["serve"], ["report", "--out", tmp_path / "out"]):
        assert "mos restore" in refused(*command, study)
    assert (study / "ratings.sqlite").read_bytes() == (backup / "ratings.sqlite").read_bytes()
    mos("restore", backup, "--to", study)
    assert len(stored_ratings(study)) == 9
    assert next(study.glob("set-aside/*/ratings.sqlite-wal")).read_bytes() == log


def test_a_stopped_study_is_one_file_that_no_log_belongs_to(run):
    running = run()
    running.listener().take()
    running.study.close()
    assert [path.name for path in running.folder.glob("ratings*")] == ["ratings.sqlite"]
    with closing(sqlite3.connect(running.folder / "ratings.sqlite")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


@pytest.mark.parametrize("fault", ["deleted", "emptied", "garbled", "another"])
def test_a_lost_database_never_begins_an_empty_study(run, tmp_path, fault):
    running, other = run(), run()
    running.listener().take()
    mos("backup", running.folder, "--out", tmp_path / "backup")
    for each in (running, other):
        each.study.close()
    path = running.folder / "ratings.sqlite"
    whole = path.read_bytes()
    path.unlink()
    if fault != "deleted":
        garbled, another = (
            whole[:8192] + bytes(len(whole) - 8192),
            (other.folder / path.name).read_bytes(),
        )
        path.write_bytes({"emptied": b"", "garbled": garbled, "another": another}[fault])
    for command in (["serve"], ["report", "--out", tmp_path / "out"]):
        assert "mos restore" in refused(*command, running.folder)
    if fault == "another":
        assert "another study" in refused("restore", tmp_path / "backup", "--to", running.folder)
    else:
        mos("restore", tmp_path / "backup", "--to", running.folder)
        assert len(run(running.folder).ratings) == 9


@pytest.mark.parametrize("names", ["ratings.sqlite", "ratings.sqlite*", "ratings.sqlite-wal"])
def test_a_server_whose_file_is_deleted_acknowledges_nothing_and_saves_it_all(run, tmp_path, names):
    running = run()
    mos("backup", running.folder, "--out", tmp_path / "old")
    listener = running.listener()
    listener.take(4)
    step = listener.step()
    listener.listen(step)
    for path in running.folder.glob(names):
        path.unlink()
    assert listener.send(step, [3]).status_code == 503
    assert listener.get("/health").status_code == 503
    running.study.close()
    mos("restore", tmp_path / "old", "--to", running.folder)
    assert len(run(running.folder).ratings) == 4


def test_a_server_whose_file_is_copied_over_acknowledges_nothing(run, tmp_path):
    running = run()
    listener = running.listener()
    listener.take(2)
    mos("backup", running.folder, "--out", tmp_path / "backup")
    listener.take(2)
    step = listener.step()
    listener.listen(step)
    shutil.copy(tmp_path / "backup/ratings.sqlite", running.folder)
    assert listener.send(step, [3]).status_code == 503
    running.study.close()
    assert "copied over" in refused("serve", running.folder)


@pytest.mark.slow
def test_a_newer_backup_goes_into_a_served_study_and_withdrawals_hold(run, database, tmp_path):
    older = run(database=database)
    leaver = older.listener()
    leaver.take(3)
    mos("backup", older.folder, "--out", tmp_path / "newer")
    newer = run(tmp_path / "newer")
    newer.listener().take()
    leaver.post("/withdraw")
    mos("restore", newer.folder, "--to", older.folder)
    assert list(older.ratings["listener"]) == ["L002"] * 9
    assert len(older.listener().take()) == 9


def test_a_backup_is_whole_or_says_so_and_always_has_the_ratings(run, tmp_path):
    running = run()
    running.listener().take()
    clips = sorted((running.folder / "prepared").iterdir())
    whole = {path.name: path.read_bytes() for path in clips}
    clips[0].write_bytes(whole[clips[0].name][:-2])
    clips[1].unlink()
    assert "whole copy" in mos("backup", running.folder, "--out", tmp_path / "repaired")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("repaired/prepared/*")} == whole
    for system in running.folder.parent.glob("secret*"):
        shutil.rmtree(system)
    assert "lacks 2 clips" in refused("backup", running.folder, "--out", tmp_path / "partial")
    assert len(stored_ratings(tmp_path / "partial")) == 9


def test_a_backup_of_an_amended_study_restores_to_a_new_folder(run, tmp_path):
    running = run()
    running.listener().take()
    add_system(running.folder, "late")
    running.study.amend("More")
    running.study.backup(tmp_path / "backup")
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/thesis.tex").touch()
    assert "other files" in refused("restore", tmp_path / "backup", "--to", tmp_path / "taken")
    Study.restore_backup(tmp_path / "backup", tmp_path / "deep/er/new")
    assert len(run(tmp_path / "deep/er/new").listener().take()) == 12


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["stopped", "crashed", "crashed, with no index", "format 1"])
def test_a_read_only_study_is_reported_and_backed_up(crashed, tmp_path, kind):
    study, count = {"stopped": (crashed[1], 9)}.get(kind, (crashed[0], 18))
    if kind == "format 1":
        study = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old") / "acr"
        count = len(stored_ratings(study))
    if "no index" in kind:
        (study / "ratings.sqlite-shm").unlink()
    for path in [*study.rglob("*"), study]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    before = contents(study)
    # Root may write anywhere, until it gives that right up.
    humble = [program("setpriv"), "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    for command in ("report", "backup"):
        subprocess.run(
            [*humble, *MOS, command, study, "--out", tmp_path / "out" / command], check=True
        )
    assert len((tmp_path / "out/report/ratings.csv").read_text().splitlines()) == 1 + count
    assert contents(study) == before


KILLED_MIGRATION = """
import os, sys
from alembic import op
from mos_app import Study
add_column = op.add_column
op.add_column = lambda table, column: (
    os._exit(9) if column.name == "plan_mark" else add_column(table, column)
)
Study.open(sys.argv[1])._start()
"""


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(line for line in connection.iterdump() if line.startswith("INSERT"))


def test_a_migration_copies_first_and_survives_a_kill(tmp_path, run):
    study = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old") / "acr"
    before, count = dump(study / "ratings.sqlite"), len(stored_ratings(study))
    assert dump(study / "ratings.sqlite") == before  # reading leaves it as it is
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION, study]).returncode == 9
    assert dump(study / "ratings.sqlite") == before
    running = run(study)
    assert len(running.ratings) == count
    copies = list(study.glob("set-aside/*format1*/ratings.sqlite"))
    assert copies and all(dump(copy) == before for copy in copies)

    with running.app.app_context():
        running.app.extensions["mos"].enrolment.withdraw(1)
    answered = 'INSERT INTO "answers" VALUES(1,'
    assert any(line.startswith(answered) for line in before)
    assert not any(line.startswith(answered) for copy in copies for line in dump(copy))
