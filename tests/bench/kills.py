"""Kills the server at random under load, and checks every acknowledged rating.

python tests/bench/kills.py [KILLS]
"""

import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.commands import Server
from support.crowd import assert_stored_once, take_test
from support.studies import make_study, stored_ratings


def survive_kills(root, kills, listeners=12, **settings):
    study = make_study(
        root,
        items=10 + 15 * kills,
        seconds=0.1,
        trials_per_listener="all",
        break_every_minutes=0,
        **settings,
    )
    delays, over = random.Random(0), threading.Event()
    with Server(study) as server, ThreadPoolExecutor(listeners) as pool:

        def stops_after_the_kills():
            """Each listener gives three ratings to the last server, however slow the machine is."""
            later = count()
            return lambda: over.is_set() and next(later) >= 3

        sessions = [
            pool.submit(take_test, server.address, n, stops_after_the_kills())
            for n in range(listeners)
        ]
        try:
            for _ in range(kills):
                time.sleep(delays.uniform(0.05, 0.6))
                server.kill()
                server.start()
        finally:
            over.set()
        sessions = [each.result() for each in sessions]
    ratings = stored_ratings(study)
    assert_stored_once(ratings, sessions)
    assert ratings["listener"].nunique() == listeners
    return len(ratings)


if __name__ == "__main__":
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    with tempfile.TemporaryDirectory() as root:
        stored = survive_kills(Path(root), kills, listeners=30)
    print(f"{kills} kills: all 30 listeners resumed, and all {stored:,} ratings are stored once.")
