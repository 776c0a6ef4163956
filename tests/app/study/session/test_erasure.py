"""A withdrawal, or the experimenter's erasure, leaves nothing of a person in the study's folder."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from mos_app.reporting.methods_text import methods_paragraph
from mos_app.reporting.report_files import write_report
from mos_app.study.session.enrolment import Enrolment
from support.commands import mos, refused
from support.studies import files_holding

pytestmark = pytest.mark.usefixtures("no_figures")
PANEL = {"recruiting": "panel", "id_parameter": "worker", "completion_code": "C1", "seconds": 0.1}

KILLED_BACKUP = """
import os, shutil, sys
from mos_app import Study
shutil.move = lambda *_: os._exit(9)
Study.open(sys.argv[1]).backup(sys.argv[2])
"""
READER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.execute("BEGIN")
print(connection.execute("SELECT COUNT(*) FROM answers").fetchall(), flush=True)
input()
"""


@pytest.mark.slow
def test_a_withdrawal_reaches_every_file_in_the_folder(run):
    running = run(method="transcription", **PANEL)
    running.listener(worker="stayer").take(choose=lambda *_: ["the verry late"])
    running.listener(worker="leaver77").take(choose=lambda *_: ["the very lateq"])
    folder = running.folder
    running.study.review_spelling()
    running.study.backup(folder / "backups/first")
    write_report(running.study.results(objective=False), folder / "report")
    subprocess.run([sys.executable, "-c", KILLED_BACKUP, folder, folder / "backups/second"])
    for label in ("replaced", "damaged"):
        shutil.copytree(folder / "backups/first", folder / f"set-aside/2026-{label}-x")
    assert len(files_holding(folder, "leaver77", "lateq")) >= 9

    Enrolment(running.stored).withdraw(2)
    assert files_holding(folder, "leaver77", "lateq", "L002,") == []
    assert "verry" in (folder / "spellings.csv").read_text()
    assert len(run(folder / "backups/first").ratings) == 3


@pytest.mark.slow
def test_the_log_is_emptied_as_soon_as_a_reader_lets_go(run):
    running = run(**PANEL)
    running.listener(worker="leaver77").take()
    command = [sys.executable, "-c", READER, running.folder / "ratings.sqlite"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdout.readline()
        assert "another program is reading" in refused("erase", running.folder, "L001", "--yes")
        running.study.erase("L001")
        assert len(running.listener(worker="next").take()) == 9
        reader.communicate(os.linesep.encode())
    deadline = time.monotonic() + 30
    while files_holding(running.folder, "leaver77") and time.monotonic() < deadline:
        time.sleep(0.2)
    assert files_holding(running.folder, "leaver77") == []


@pytest.mark.slow
def test_the_experimenter_erases_by_name_or_panel_id(run, database, tmp_path):
    running = run(database=database, **PANEL)
    for worker in ("first77", "second77", "2", "fourth77"):
        running.listener(worker=worker).take()
    backup = running.study.backup(tmp_path / "backup").folder
    assert "Aborted" in refused("erase", running.folder, "L001")
    assert "no listener" in refused("erase", running.folder, "nobody", "--yes")
    assert "both the name" in refused("erase", running.folder, "2", "--yes")
    for who in ("l1", "second77", "second77"):
        mos("erase", running.folder, who, "--yes")
    mos("restore", backup, "--to", running.folder)
    assert set(running.ratings["listener"]) == {"L003", "L004"}
    assert files_holding(running.folder, "first77", "second77") == []
    assert running.visitor().start(worker="first77").status_code != 303
    methods = methods_paragraph(running.study.results(objective=False))
    assert "The experimenter deleted the data of 2 more" in methods and "withdrew" not in methods


def test_a_withdrawal_covers_the_session_that_the_same_id_began_in_another_copy(run, tmp_path):
    one = run(**PANEL)
    one.listener(worker="stayer").take()
    other = run(one.study.backup(tmp_path / "copy").folder)
    for each in (one, other):
        each.listener(worker="leaver77").take()
    other.study.erase("leaver77")
    assert "erased 1 listener" in mos("restore", other.folder, "--to", one.folder)
    assert set(one.ratings["listener"]) == {"L001"}
    assert files_holding(one.folder, "leaver77") == []
