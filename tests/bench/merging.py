"""The CPU time to back up, restore, merge and erase, in a small study and in a large one.

python tests/bench/merging.py
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))
from mos_app import Study
from mos_app.store.database import Database
from support.studies import Running, make_study

SYSTEMS = {"a": 0, "b": 10, "c": 20, "d": 30}
ITEMS = 25


def add_listeners(running, count):
    """Real sessions, answered in bulk."""
    for _ in range(count):
        running.listener()
    with running.stored.database.writing() as connection:
        connection.exec_driver_sql(
            "INSERT OR IGNORE INTO answers SELECT listener_id, position, 0, 'quality', "
            "json_extract(plan, '$.clips[0]'), NULL, 0, 3, NULL, NULL, 1, 1, 1 + position, NULL "
            "FROM steps"
        )
        connection.exec_driver_sql(
            "UPDATE listeners SET position = steps, ratings = steps, state = 'finished'"
        )


def seconds(action):
    started = time.process_time()
    action()
    return time.process_time() - started


def measure(root, listeners):
    one = Running(make_study(root, ITEMS, 0.1, SYSTEMS, joins_per_hour=10**6))
    add_listeners(one, listeners)
    backing_up = seconds(lambda: one.study.backup(root / "copy"))
    other = Running(root / "copy")
    for each in (one, other):
        add_listeners(each, listeners // 2)
    locks, writing = [], Database.writing

    @contextmanager
    def timed_writing(database):
        started = time.process_time()
        with writing(database) as connection:
            yield connection
        if database.description == one.stored.database.description:
            locks.append(time.process_time() - started)

    def merge():
        with patch.object(Database, "writing", timed_writing):
            Study.restore_backup(root / "copy", one.folder)

    times = {
        "restore to a new folder": seconds(
            lambda: Study.restore_backup(root / "copy", root / "new")
        ),
        "merge": seconds(merge),
        "its longest write lock": max(locks),
        "merge again": seconds(lambda: Study.restore_backup(root / "copy", one.folder)),
        "erase": seconds(lambda: one.study.erase(1)),
    }
    print(f"{2 * listeners * ITEMS * len(SYSTEMS):,} ratings: the backup took {backing_up:.2f} s")
    for name, taken in times.items():
        print(f"  {name}: {taken:.2f} s, {taken / backing_up:.1f} times the backup")


if __name__ == "__main__":
    for count in (50, 500):
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), count)
