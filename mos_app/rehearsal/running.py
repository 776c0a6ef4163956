"""Runs a rehearsal. The real study is only read, so nothing simulated can enter its results."""

import hashlib
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from ..errors import UserError
from ..lifecycle.copies import copy_settings
from ..lifecycle.opening import Study, ready_study
from ..progress import tracked
from ..report.building import report_outputs, write_report
from ..results.material import Options
from ..results.sections import Results, results_of
from ..store.studies import invite
from ..study.design import Stimulus
from ..web.app import create_app
from ..web.entrance import CODE_PARAMETERS
from ..web.server import serving_in_background
from .browser import Browser, Rejected
from .opinions import Opinions

AT_ONCE = 4
NEVER_MINUTES = 10**12  # the clock races, so nobody may seem to have left


class FastClock:
    """Time jumps by the length of each clip, so the server's playback check runs with no wait."""

    def __init__(self) -> None:
        self._skipped, self._lock = 0.0, threading.Lock()

    def __call__(self) -> float:
        return time.time() + self._skipped

    def skip(self, seconds: float) -> None:
        with self._lock:
            self._skipped += seconds


def rehearse(folder: Path, listeners: int, out: Path) -> Results:
    report_outputs(out, simulated=True).claim([out / "report.html"])
    with tempfile.TemporaryDirectory(prefix="mos-rehearsal-") as name:
        copy = Path(name)
        copy_settings(
            folder,
            copy,
            max_listeners=None,
            joins_per_hour=10**6,
            abandon_after_minutes=NEVER_MINUTES,
        )
        study, clock = ready_study(copy, simulated=True), FastClock()
        with study.database, serving_in_background(create_app(study, clock)) as address:
            known = {each.digest: each for each in study.record.catalogue.by_id.values()}
            take = partial(_take_test, study, address, clock, known)
            pool = ThreadPoolExecutor(AT_ONCE)
            try:
                list(tracked(pool.map(take, range(listeners)), listeners, "Simulated listeners"))
            except Rejected as error:
                raise UserError(
                    f"A simulated listener of {folder} was turned away: {error}."
                ) from None
            finally:
                pool.shutdown(cancel_futures=True)
        results = results_of(copy, Options())
    write_report(results, out)
    return results


def _take_test(
    study: Study, address: str, clock: FastClock, known: dict[str, Stimulus], number: int
) -> None:
    recruiting, ticket = study.settings.recruiting, {}
    if recruiting != "open":
        code = invite(study.database, 1)[0] if recruiting == "invitations" else f"simulated{number}"
        ticket = {CODE_PARAMETERS[recruiting]: code}
    opinions = Opinions(study.folder, number)
    with closing(Browser(address)) as browser:
        browser.join(ticket)
        step = browser.step()
        while step["status"] == "open":
            sounds = (browser.request(clip["url"]) for clip in step["clips"])
            heard = [known[hashlib.sha256(sound).hexdigest()] for sound in sounds]
            seconds = sum(each.seconds for each in heard)
            clock.skip(seconds)
            step = browser.answer(step, opinions.values(step, heard), round(1000 * seconds))
