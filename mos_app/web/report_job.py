"""The report that the experimenter's page asks for.

A process of its own makes it, so that listeners' requests do not wait. Its state is in the study's
folder, so that every server process there gives the same answer.
"""

import io
import subprocess
import sys
import tempfile
import threading
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from ..files import write_whole

FOLDER = ".page-report"
LOOK_S = 0.2  # another request may hold the lock for a moment, only to look


@dataclass(frozen=True)
class ReportState:
    working: bool
    made_at: datetime | None
    problem: str


class ReportJob:
    def __init__(self, study: Path) -> None:
        self._study, folder = study, study / FOLDER
        self._archive, self._problem = folder / "report.zip", folder / "problem.txt"
        self._wanted = folder / "wanted"
        self._lock_file = study / ".reporting.lock"

    def start(self) -> None:
        """Does nothing while one is being made."""
        lock = FileLock(self._lock_file, thread_local=False)
        try:
            lock.acquire(timeout=LOOK_S)
        except Timeout:
            return
        self.discard()
        write_whole(self._wanted, "")
        threading.Thread(target=self._make, args=[lock], daemon=True).start()

    def state(self) -> ReportState:
        return ReportState(
            self._wanted.exists() and self._is_locked(),
            datetime.fromtimestamp(self._archive.stat().st_mtime, UTC)
            if self._archive.exists()
            else None,
            self._problem.read_text("utf-8") if self._problem.exists() else "",
        )

    def archive(self) -> bytes | None:
        return self._archive.read_bytes() if self._archive.exists() else None

    def page(self) -> bytes | None:
        archive = self.archive()
        return zipfile.ZipFile(io.BytesIO(archive)).read("report.html") if archive else None

    def discard(self) -> None:
        """Also the one that is being made: it may hold the answers of someone who withdrew."""
        for path in (self._wanted, self._archive, self._problem):
            path.unlink(missing_ok=True)

    def _is_locked(self) -> bool:
        try:
            with FileLock(self._lock_file, blocking=False):
                return False
        except Timeout:
            return True

    def _make(self, lock: FileLock) -> None:
        try:
            with tempfile.TemporaryDirectory() as out:
                arguments = ["report", str(self._study), "--out", out, "--background"]
                run = subprocess.run(
                    [sys.executable, "-P", "-X", "utf8", "-m", "mos_app", *arguments],
                    capture_output=True,
                )
                if not self._wanted.exists():
                    write_whole(self._problem, "A listener withdrew meanwhile. Make it again.")
                elif run.returncode:
                    write_whole(self._problem, run.stderr or b"The report was stopped.")
                else:
                    write_whole(self._archive, _zipped(Path(out)))
        finally:
            self._wanted.unlink(missing_ok=True)
            lock.release()


def _zipped(folder: Path) -> bytes:
    """Without our hidden records, which are no part of what is published."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            if path.is_file() and not any(part.startswith(".") for part in name.parts):
                archive.write(path, name)
    return buffer.getvalue()
