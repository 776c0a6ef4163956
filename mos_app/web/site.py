"""What every request of one running study shares."""

import hashlib
import hmac
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from flask import Response, abort, current_app, request

if TYPE_CHECKING:
    from ..study import Study
from ..design.languages import words_of
from ..errors import UserError
from ..panel.enrolment import Enrolment
from ..results.from_study import study_rules
from ..results.options import Options
from ..sources.manifest import Items
from ..study_folder.current_sources import reachable_sources
from .report_job import ReportJob

SESSION_DAYS = 30


class Site:
    """The experimenter acts through `study`. Listeners' requests go straight to `stored`."""

    def __init__(self, study: "Study", clock: Callable[[], float]) -> None:
        self.study, self.stored, self.clock = study, study.start(), clock
        self.words = words_of(study.settings)
        self.enrolment = Enrolment(self.stored)
        self.enrolment.review()  # the rules may have changed since the last start
        self.is_screened = bool(study_rules(self.stored, Options()))
        self.report = ReportJob(self.stored.folder)
        self.joins = JoinLimit(study.settings.joins_per_hour)
        # Browsers share cookies between the ports of a host, so each study has its own names.
        self.listener_cookie = Cookie(f"mos-{self.stored.record.name}", SESSION_DAYS * 86400)
        self.experimenter_cookie = Cookie(f"mos-{self.stored.record.name}-experimenter", None)

    @cached_property
    def references(self) -> Items:
        """The reference's own files, as far as they are still there."""
        stored = self.stored
        try:
            return reachable_sources(stored.settings, stored.folder, stored.design)[0].reference
        except UserError:
            return {}


def site() -> Site:
    return current_app.extensions["mos"]


class Cookie:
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


def see(location: str) -> Response:
    return Response(status=303, headers={"Location": location})


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def derived(secret: str, purpose: str) -> str:
    return hashlib.blake2s(
        purpose.encode(), key=hashlib.blake2s(secret.encode()).digest()
    ).hexdigest()


def session_digest(cookie: str) -> str:
    return derived(cookie, "session")


def csrf_token(cookie: str) -> str:
    return derived(cookie, "csrf")


def same_secret(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(), right.encode())


class JoinLimit:
    """New sessions per address and hour. Addresses stay in memory, and only for that hour."""

    def __init__(self, per_hour: int) -> None:
        self._per_hour, self._hour = per_hour, 0
        self._counts: Counter[str | None] = Counter()
        self._lock = threading.Lock()

    def admits(self, address: str | None, now: float) -> bool:
        with self._lock:
            if self._hour != now // 3600:
                self._hour, self._counts = int(now // 3600), Counter()
            self._counts[address] += 1
            return self._counts[address] <= self._per_hour
