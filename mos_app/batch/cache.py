"""A cache of results, keyed by a hash of their inputs, so that an interrupted run can resume."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from mos_app.io.files import move_into_place, write_whole

from .workers import WorkerDied, run_jobs

CACHE_FOLDER = ".mos-cache"
PROVENANCE_FILE = "provenance.json"  # beside a system's outputs: what they were made from

Job = TypeVar("Job")


class Cache:
    """A folder with one small JSON file per entry. If `folder` is None, nothing is stored."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, key: str) -> Any:
        """Return the stored value, or None if the entry is missing or damaged."""
        if self.folder is None:
            return None
        try:
            value, checksum = json.loads((self.folder / f"{key}.json").read_bytes())
        except (OSError, ValueError, TypeError):
            return None
        return value if checksum == key_of(key, value) else None

    def put(self, key: str, value: Any, *, flush: bool = True) -> None:
        """Store a value. A failure to write, as in a read-only study, is ignored.

        Without `flush` this is faster, but a power cut may damage the entry, which `get` ignores.
        """
        if self.folder:
            entry = json.dumps([value, key_of(key, value)])
            with suppress(OSError):
                write_whole(
                    self.folder / f"{key}.json", entry, move_into_place if flush else Path.replace
                )

    def results(
        self,
        work: Callable[[Job], Any],
        jobs: Mapping[str, Job],
        description: str,
        cluster: str | None,
        is_cacheable: Callable[[Any], bool] = lambda _: True,
    ) -> dict[str, Any]:
        """Return each job's result by its key, and run only the jobs that are not cached.

        A new result is stored as soon as it arrives, provided that `is_cacheable` accepts it. A job
        whose worker crashed has a `WorkerDied` as its result.
        """
        results = {key: self.get(key) for key in jobs}
        missing = [key for key, result in results.items() if result is None]
        done = run_jobs(work, [jobs[key] for key in missing], description, cluster)
        for key, (_, result) in zip(missing, done, strict=True):
            results[key] = result
            if not isinstance(result, WorkerDied) and is_cacheable(result):
                self.put(key, result, flush=False)
        return results


def key_of(*parts: object) -> str:
    """Return a cache key: the hash of some values, which must be serialisable as JSON."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]
