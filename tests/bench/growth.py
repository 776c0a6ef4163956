"""What a listener waits for, in a small empty study and in a large full one.

python tests/bench/growth.py
python tests/bench/growth.py --methods [NAME ...]

With --methods, it gives the CPU time of a session's last answer and of the experimenter's overview
for each kind of study, at 10,000 and at 100,000 simulated ratings.
"""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.commands import Server
from support.growth import KINDS, copy_listeners, newcomer, up_to_the_last_answer
from support.pages import at, delay_requests, listen, start
from support.studies import Running, make_study

SYSTEMS = {"a": 0, "b": 10, "c": 20, "d": 30}
LATENCY_MS = 100
# From the press of Enter until the next trial's button can play.
STOPWATCH = """() => { window.waited = new Promise((resolve) => {
  const old = document.querySelector(".player.main");
  addEventListener("keydown", ({ timeStamp }) => new MutationObserver(() => {
    const button = document.querySelector(".player.main");
    const ready = button !== old && button.textContent.startsWith("Play");
    if (ready) resolve(performance.now() - timeStamp);
  }).observe(document.body, { subtree: true, childList: true }), { once: true, capture: true });
}); }"""


def fill(running, listeners):
    """Real sessions, answered in bulk."""
    for _ in range(listeners):
        running.listener()
    with running.stored.database.writing() as connection:
        connection.exec_driver_sql(
            "INSERT INTO answers SELECT listener_id, position, 0, 'quality', json_extract(plan, "
            "'$.clips[0]'), NULL, 0, 3, NULL, NULL, 1, 1, 0, NULL FROM steps"
        )
        connection.exec_driver_sql(
            "UPDATE listeners SET position = steps, ratings = steps, state = 'finished'"
        )
        connection.exec_driver_sql(
            "INSERT INTO heard SELECT cell_id, count(*) FROM steps GROUP BY 1"
        )


def overview_ms(running):
    experimenter, started = running.experimenter(), time.perf_counter()
    assert experimenter.get("/experimenter/").status_code == 200
    return 1000 * (time.perf_counter() - started)


def server_ms(running):
    started = time.perf_counter()
    listener = running.listener()
    joined = time.perf_counter() - started
    listener.listen(step := listener.step())
    started = time.perf_counter()
    assert listener.send(step, [3]).status_code == 200
    return 1000 * joined, 1000 * (time.perf_counter() - started)


def in_browser(browser, study):
    with Server(study) as server:
        page = browser.new_context().new_page()
        tools = delay_requests(page, LATENCY_MS)
        start(page, server.address)
        first = page.wait_for_function(
            "() => document.querySelector('.player.main').textContent.startsWith('Play') && "
            "performance.now()"
        ).json_value()
        waits = []
        for number in range(1, 16):
            at(page, f"{number} of 100")
            listen(page)
            page.keyboard.press("3")
            page.wait_for_timeout(300)
            page.evaluate(STOPWATCH)
            page.keyboard.press("Enter")
            waits.append(page.evaluate("waited"))
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6
    return (
        f"first trial {first:.0f} ms, next trial {np.median(waits):.0f} ms (longest "
        f"{max(waits):.0f}), heap {heap:.1f} MB"
    )


def cpu_ms(request):
    started = time.thread_time()
    assert request().status_code == 200
    return 1000 * (time.thread_time() - started)


def time_a_kind(root, name):
    running = Running(make_study(root, **{"items": 8} | KINDS[name]))
    for _ in range(2):
        newcomer(running).take()
    overview, figures = partial(running.experimenter().get, "/experimenter/"), []
    for ratings in (10_000, 100_000):
        copy_listeners(running, ratings)
        # The first of each catches up with the copies, which no server has seen being stored.
        figures += [min(cpu_ms(up_to_the_last_answer(running)) for _ in range(3))]
        figures += [min(cpu_ms(overview) for _ in range(3))]
    print(
        "{}: last answer {:.0f} and {:.0f} ms, overview {:.0f} and {:.0f} ms".format(
            name, *figures[::2], *figures[1::2]
        ),
        flush=True,
    )
    running.study.close()


if __name__ == "__main__":
    if "--methods" in sys.argv:
        for kind in sys.argv[2:] or KINDS:
            with tempfile.TemporaryDirectory() as root:
                time_a_kind(Path(root), kind)
        sys.exit()
    with tempfile.TemporaryDirectory() as root, sync_playwright() as playwright:
        studies = {
            f"{4 * items:,} stimuli, {100 * listeners:,} ratings": (
                Running(
                    make_study(
                        Path(root, str(listeners)),
                        items,
                        0.1,
                        SYSTEMS,
                        trials_per_listener=100,
                        break_every_minutes=0,
                    )
                ),
                listeners,
            )
            for items, listeners in ((30, 0), (2500, 100), (2500, 1000))
        }
        for name, (running, listeners) in studies.items():
            fill(running, listeners)
            print(f"{name}: overview {np.median([overview_ms(running) for _ in range(9)]):.0f} ms")
        costs = np.median(
            [[server_ms(running) for running, _ in studies.values()] for _ in range(100)], axis=0
        )
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for (name, (running, _)), (joining, rating) in zip(studies.items(), costs, strict=True):
            print(f"{name}: joining {joining:.1f} ms, rating {rating:.2f} ms")
            print(f"  at {LATENCY_MS} ms latency: {in_browser(chromium, running.folder)}")
