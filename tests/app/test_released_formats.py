"""What a released version stored opens whole, and goes on as that version would have."""

import json
import shutil

import pandas as pd
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from mos_app.results.options import Options
from mos_app.store.progress import read_progress
from support.needs import ROOT
from support.results import results_of
from support.studies import edit

every_method = pytest.mark.parametrize("method", ["acr", "dcr", "ccr", "p835", "mushra", "ab"])


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "stored")


def clips(taken):
    return [[stimulus.digest[:8] for stimulus in heard] for _, heard, _ in taken]


@every_method
def test_every_rating_is_read(stored, method):
    expected = pd.read_csv(stored / f"{method}-ratings.csv", keep_default_na=False)
    ratings = results_of(stored / method, Options(), objective=False).rating_set.exported()
    assert ratings[list(expected)].to_dict("records") == expected.to_dict("records")


@every_method
def test_a_listener_half_way_resumes_and_the_next_gets_the_same_trials(stored, run, method):
    released = json.loads((stored / f"{method}-next.json").read_text())
    running = run(stored / method)
    running.now += 60
    resumed = running.visitor()
    resumed.client.set_cookie(f"mos-{running.stored.record.name}", released["cookie"])
    resumed.open()
    assert clips(resumed.take()) == released["rest_of_session"]
    newcomer = running.listener(invite=released["unused_invitation"])
    assert clips(newcomer.take()) == released["next_session"]


@every_method
def test_lost_audio_is_made_again_to_the_byte(stored, run, method):
    prepared = stored / method / "prepared"
    before = {path.name: path.read_bytes() for path in prepared.iterdir()}
    shutil.rmtree(prepared)
    run(stored / method)
    assert {path.name: path.read_bytes() for path in prepared.iterdir()} == before


@every_method
def test_the_running_counts_take_in_what_was_stored(stored, run, method):
    running = run(stored / method)
    progress, ratings = read_progress(running.stored.database, 0), running.study.ratings()
    kept = ratings[ratings["excluded"] == ""]
    assert progress.ratings == len(ratings)
    assert sum(progress.heard.values()) == len(kept.groupby(["listener", "position"]))


def test_a_format_1_study_on_postgresql_is_brought_up_whole(stored, run, postgres):
    source = sa.create_engine(f"sqlite:///{stored}/acr/ratings.sqlite")
    target = sa.create_engine(postgres.replace("postgresql:", "postgresql+psycopg:"))
    tables, config = sa.MetaData(), Config()
    tables.reflect(source, only=lambda name, _: name != "alembic_version")
    config.set_main_option("script_location", str(ROOT / "mos_app/store/migrations"))
    with source.connect() as reader, target.begin() as writer:
        config.attributes["connection"] = writer
        command.upgrade(config, "1")
        for table in tables.sorted_tables:
            for row in reader.execute(table.select()).mappings():
                writer.execute(table.insert(), dict(row))
    source.dispose()
    target.dispose()
    (stored / "acr/ratings.sqlite").unlink()
    edit(stored / "acr", database=postgres)
    running, expected = run(stored / "acr"), pd.read_csv(stored / "acr-ratings.csv")
    assert list(running.ratings["score"]) == list(expected["score"])
    assert read_progress(running.stored.database, 0).ratings == len(expected)
