import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bench.kills import survive_kills
from mos_app.io.files import replacing
from mos_app.store import sqlite_file
from mos_app.store.schema import metadata
from support.commands import Server, mos, refused
from support.crowd import assert_stored_once, take_test
from support.needs import ROOT
from support.studies import edit, make_study, stored_ratings


@pytest.mark.slow
def test_killing_the_server_loses_and_doubles_nothing(tmp_path, database):
    assert survive_kills(tmp_path, kills=2, database=database) > 24


def test_with_a_locked_database_the_listener_is_told_and_the_retry_is_saved(run, monkeypatch):
    monkeypatch.setattr(sqlite_file, "LOCK_WAIT_S", 0.05)
    running = run()
    listener = running.listener()
    step = listener.step()
    listener.listen(step)
    with closing(sqlite3.connect(running.folder / "ratings.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert listener.send(step, [2]).status_code == 503
    assert listener.send(step, [2]).status_code == 200
    assert list(running.ratings["score"]) == [2]


def test_with_a_full_disk_nothing_is_half_saved_and_the_retry_is(run):
    running = run(intake=[{"name": str(n), "question": "?"} for n in range(6)])
    listener = running.listener()

    def limit_pages(count):
        with running.stored.database.reading() as connection:
            connection.execute(sa.text(f"PRAGMA max_page_count = {count}"))

    limit_pages(1)  # SQLite then fails exactly as on a full disk
    while (reply := listener.send(step := listener.step(), ["x" * 2000])).status_code == 200:
        pass
    assert reply.status_code == 503
    assert listener.step()["token"] == step["token"]
    limit_pages(10**6)
    assert listener.send(step, ["x" * 2000]).json["token"] != step["token"]


def test_an_interrupted_write_leaves_the_old_file_and_no_new_one(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    for name in ("a.csv", "b.csv"):
        with pytest.raises(KeyboardInterrupt), replacing(tmp_path / name) as partial:
            partial.write_text("half")
            raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


@pytest.mark.slow
def test_two_servers_share_one_study_and_keep_it_balanced(tmp_path, database):
    study = make_study(
        tmp_path,
        items=8,
        seconds=0.1,
        trials_per_listener=6,
        each_item_once=True,
        database=database,
    )
    with Server(study) as one, Server(study) as other, ThreadPoolExecutor(12) as pool:
        sessions = list(pool.map(take_test, [one.address, other.address] * 6, range(12)))
    ratings = stored_ratings(study)
    assert_stored_once(ratings, sessions)
    assert set(ratings.groupby(["item", "system"]).size()) == {3}


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_backup_of_a_live_study_opens_anywhere_and_goes_on(run, database, tmp_path):
    running = run(database=database, seconds=1.2)
    listener = running.listener()
    listener.take(5)
    mos("report", running.folder, "--out", tmp_path / "before")
    mos("backup", running.folder, "--out", tmp_path / "backup")
    assert "exists" in refused("backup", running.folder, "--out", tmp_path / "backup")
    moved = tmp_path / "far" / "away" / "stüdy"
    moved.parent.mkdir(parents=True)
    (tmp_path / "backup").rename(moved)
    mos("report", moved, "--out", tmp_path / "after")
    assert (tmp_path / "after" / "table.md").read_text() == (
        tmp_path / "before" / "table.md"
    ).read_text()
    name, resumed = f"mos-{running.stored.record.name}", run(moved).visitor()
    resumed.client.set_cookie(name, listener.client.get_cookie(name).value)
    resumed.open()
    resumed.running.now += 600
    assert len(resumed.take()) == 4


def test_changing_the_database_does_not_hide_ratings(run):
    running = run()
    running.listener().take(1)
    edit(running.folder, database="postgresql://127.0.0.1:1/none")
    assert "holds this study's ratings" in refused("serve", running.folder)


def test_the_migrations_make_todays_schema(run, database):
    with run(database=database, items=1).stored.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.usefixtures("no_figures")
def test_a_study_stored_in_format_1_opens_whole(tmp_path, run):
    """Its ratings are simulated, and its speech synthetic. It must never be made again."""
    study = shutil.copytree(ROOT / "tests/fixtures/study-format-1", tmp_path / "study")
    mos("report", study, "--out", tmp_path / "out")
    expected = pd.read_csv(ROOT / "tests/fixtures/study-format-1-ratings.csv")
    expected["excluded"] = expected["excluded"].str.removesuffix(": an example")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out" / "ratings.csv")[list(expected)], expected
    )
    running = run(study)
    resumed = running.visitor()
    resumed.client.set_cookie(
        f"mos-{running.stored.record.name}", "the-unfinished-listeners-cookie-000"
    )
    resumed.open()
    resumed.running.now += 600
    assert len(resumed.take()) == 2
    assert len(running.listener().take()) == 6


def test_a_model_stored_in_format_1_still_enhances():
    from mos_enhancers import enhance, load_model
    from support.audio import RATE, scene, snr_db

    clean, air, bone = scene(8)
    for method in ("algonquin", "splice"):
        model = load_model(ROOT / f"tests/fixtures/synthetic-{method}-format-1.model")
        assert snr_db(clean, enhance(method, air, bone, RATE, model=model)) > snr_db(clean, air)


def test_a_study_from_a_newer_release_is_refused_untouched(tmp_path):
    study = shutil.copytree(ROOT / "tests/fixtures/study-format-1", tmp_path / "study")
    with closing(sqlite3.connect(study / "ratings.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    before = (study / "ratings.sqlite").read_bytes()
    for command in (["serve"], ["report", "--out", tmp_path / "out"]):
        assert "newer mos-app" in refused(*command, study)
    assert (study / "ratings.sqlite").read_bytes() == before
