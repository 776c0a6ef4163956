"""The state that all requests of one served study share, with helpers for cookies and secrets."""

import hashlib
import hmac
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from flask import Response, abort, current_app, g, request

from mos_app.errors import UserError
from mos_app.results.options import Options
from mos_app.sources.manifest import Items
from mos_app.store.erasing import read_withdrawn
from mos_app.study.folder.current_sources import reachable_sources
from mos_app.study.folder.erasing_files import not_yet_erased
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.ratings.screening import study_rules
from mos_app.study.session.enrolment import Enrolment
from mos_app.study.study import Study

from .endings import listener_words
from .health import Health
from .jobs import StudyJobs
from .lab_visit import lab_door, lab_visit
from .report_job import ReportJob
from .stopping_view import StoppingViews
from .study_jobs import InterimAnalyses, Screening, retry_erasure

SESSION_DAYS = 30
ARRIVAL_S = 120  # the time that a browser has to follow the redirect after Start


class Site:
    """One served study, as its requests see it.

    The experimenter's actions go through `study`, as a script's would. Listeners' requests use
    `stored`, the open database, directly.
    """

    def __init__(self, study: Study, clock: Callable[[], float], jobs: StudyJobs) -> None:
        self.study, self._started, self.clock, self.jobs = study, study._start(), clock, jobs
        Enrolment(self._started).review()  # the screening rules may have changed since last time
        self.screening = Screening(self._started, jobs)
        self.interim_analyses = InterimAnalyses(self._started, clock, jobs, self.screening)
        self.interim_analyses.run_if_due()  # the last server may have been killed during one
        if not_yet_erased(self._started.folder, read_withdrawn(self._started.database)):
            self.retry_erasure()
        self.report = ReportJob(self._started.folder, jobs)
        self.stopping = StoppingViews(jobs)
        self.joins = JoinLimit()
        self.health = Health(self._started, clock)
        self.inviting = threading.Lock()  # held while invitations are counted and added
        # When each sign-in was last found in the database. It is used while the database is down.
        self.sign_ins_seen: dict[str, float] = {}
        self._references: dict[tuple[int, str], Items] = {}  # by revision and section
        # Browsers share cookies between the ports of a machine, so each study has its own names.
        name = self._started.record.name
        self.listener_cookie = Cookie(f"mos-{name}", SESSION_DAYS * 86400)
        self.arrival_cookie = Cookie(f"mos-{name}-arrival", ARRIVAL_S)
        self.experimenter_cookie = ExperimenterCookie(f"mos-{name}-experimenter", None)

    @property
    def last_seen(self) -> StoredStudy:
        """The newest revision of the study that this process has loaded."""
        return self._started.last_seen

    @property
    def stored(self) -> StoredStudy:
        """The revision of the study that the current request uses."""
        return g.get("stored") or self._started.last_seen

    def follow(self, revision: int | None = None) -> StoredStudy:
        """Move the current request to `revision` or a later one, loading it if it is new.

        Without `revision`, the database is asked for the latest.
        """
        g.stored = self._started.latest() if revision is None else self._started.at(revision)
        return g.stored

    def retry_erasure(self) -> None:
        """Finish in the background an erasure that a locked file has interrupted."""
        retry_erasure(self._started, self.jobs)

    @property
    def words(self) -> dict[str, str]:
        return listener_words(self.stored.settings)

    @property
    def enrolment(self) -> Enrolment:
        return Enrolment(self.stored)

    @property
    def is_screened(self) -> bool:
        return any(study_rules(each, Options()) for each in self.stored.sections)

    def references(self, section: StoredStudy) -> Items:
        """Return the original reference recordings that can still be found, by item."""
        key = section.record.revision, section.design.section
        if key not in self._references:
            self._references[key] = {}
            with suppress(UserError):
                today, _ = reachable_sources(section.settings, section.folder, section.design)
                self._references[key] = today.reference
        return self._references[key]


def site() -> Site:
    """Return the study that the current request is for."""
    return current_app.extensions["mos"]


class Cookie:
    """A cookie that only this study's addresses receive. Writing "" deletes it."""

    def __init__(self, name: str, max_age_s: int | None) -> None:
        self.name, self.max_age_s = name, max_age_s

    def read(self) -> str:
        return request.cookies.get(self.name, "")

    def write(self, response: Response, value: str) -> Response:
        response.set_cookie(
            self.name,
            value,
            max_age=self.max_age_s if value else 0,
            path=request.script_root or "/",
            secure=request.is_secure,
            httponly=True,
            samesite="Lax",
        )
        return response

    def has_csrf_token(self) -> bool:
        sent = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
        return bool(self.read()) and same_secret(sent, csrf_token(self.read()))

    def require_csrf_token(self) -> None:
        if not self.has_csrf_token():
            abort(403)


class ExperimenterCookie(Cookie):
    """The experimenter's sign-in. In a lab, the lab's own sign-in takes its place."""

    def read(self) -> str:
        if lab_door():
            visit = lab_visit()
            return visit.key if visit else ""
        return super().read()


def see(location: str) -> Response:
    """Redirect to a relative address with "303 See Other"."""
    return Response(status=303, headers={"Location": location})


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def derived(secret: str, purpose: str) -> str:
    """Derive a key for one purpose from a secret. The key does not reveal the secret."""
    return hashlib.blake2s(
        purpose.encode(), key=hashlib.blake2s(secret.encode()).digest()
    ).hexdigest()


def session_digest(cookie: str) -> str:
    """Return what the database stores in place of a cookie, so that it holds no usable cookie."""
    return derived(cookie, "session")


def csrf_token(cookie: str) -> str:
    return derived(cookie, "csrf")


def same_secret(given: str, right: str) -> bool:
    """Compare two secrets in constant time."""
    return hmac.compare_digest(given.encode(), right.encode())


class JoinLimit:
    """Limits the new sessions from each IP address in an hour.

    The addresses are kept only in memory, and only for that hour.
    """

    def __init__(self) -> None:
        self._hour = 0
        self._counts: Counter[str | None] = Counter()
        self._lock = threading.Lock()

    def admits(self, address: str | None, now: float, per_hour: int) -> bool:
        with self._lock:
            if self._hour != now // 3600:
                self._hour, self._counts = int(now // 3600), Counter()
            self._counts[address] += 1
            return self._counts[address] <= per_hour
