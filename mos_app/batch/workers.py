"""Runs jobs in worker processes, so that a crash in C code loses only one job."""

import atexit
import gc
import os
import secrets
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from mos_app.errors import UserError
from mos_app.io.terminal import tracked

PARENT_CHECK_INTERVAL_S = 0.2
RAN_EXTERNAL_CODE = "mos_app_ran_outside_code"  # an attribute that we set on a Dask worker

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class WorkerDied:
    """Takes the place of the result of a job whose worker process died."""

    reason: str = "the worker process died on this file, by a crash or for lack of memory"


# joblib reuses its workers until their start-up arguments change, so a new name gives new workers.
_pool_name = ""


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], description: str, cluster: str | None = None
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    """Run `work` on each job under a progress bar, and yield each job with its result, in order.

    The jobs run on this machine, unless `cluster` gives the address of a Dask scheduler.
    """
    results = _run_on_cluster(work, jobs, cluster) if cluster and jobs else _run_locally(work, jobs)
    return zip(jobs, tracked(results, len(jobs), description), strict=True)


def renew_workers(cluster: str | None = None) -> None:
    """Make the next jobs run in workers that hold no module or model from an earlier run.

    Call this before running external code or models, since they may have changed on disk. On a
    cluster, only the workers that were present during an earlier such run are restarted.
    """
    global _pool_name
    if not cluster:
        _pool_name = secrets.token_hex(8)
        return
    with _client(cluster) as client:
        marks = client.run(lambda dask_worker: hasattr(dask_worker, RAN_EXTERNAL_CODE))
        try:
            if used := [address for address, is_used in marks.items() if is_used]:
                client.restart_workers(used)
        except (ValueError, RuntimeError, TimeoutError):
            raise UserError(
                f"The Dask workers at {cluster} may still hold the code or model of an earlier "
                "run, and could not be restarted. Start them again, with a nanny."
            ) from None
        client.run(lambda dask_worker: setattr(dask_worker, RAN_EXTERNAL_CODE, True))


def _run_locally(
    work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[Result | WorkerDied]:
    """Run the jobs in a pool of processes, and carry on in a new pool after a crash."""
    done = 0
    while done < len(jobs):
        try:
            for result in _run_in_pool(work, jobs[done:]):
                done += 1
                yield result
        except BrokenProcessPool:
            # Any running job may be the cause, so the next one fails only if it also crashes alone.
            try:
                yield from _run_in_pool(work, jobs[done : done + 1])
            except BrokenProcessPool:
                yield WorkerDied()
            done += 1


def _run_in_pool(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    from joblib import Parallel, cpu_count, delayed, parallel_config

    # joblib warns when it replaces a worker whose memory has grown, which a recogniser's does.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    workers = max(2, cpu_count())  # With one, joblib would run the jobs in this process.
    with parallel_config(backend="loky", inner_max_num_threads=1):
        pool = Parallel(
            workers,
            return_as="generator",
            batch_size=1,
            initializer=_start_worker,
            initargs=(os.getpid(), _pool_name),
        )
    yield from pool(delayed(work)(job) for job in jobs)


def _start_worker(parent_pid: int, pool_name: str) -> None:
    _exit_with_parent(parent_pid)
    # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise it asks
    # the system for new memory for each temporary array.
    bytes(16 * 2**20)
    # The command waits while a worker collects its garbage at exit. Only a pool with a name runs
    # external code, which may rely on that to close its files.
    if not pool_name:
        atexit.register(gc.freeze)


def _exit_with_parent(parent_pid: int) -> None:
    """Make this worker exit when its parent does, since a killed parent cannot stop it."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(PARENT_CHECK_INTERVAL_S)
        for program in psutil.Process().children(recursive=True):  # a user's own enhancer
            with suppress(psutil.NoSuchProcess):
                program.kill()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _client(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=10)
    except ModuleNotFoundError:
        raise UserError(
            '`dask` needs an extra: pip install ".[dask]" in the mos-app folder.'
        ) from None
    except (OSError, ValueError):
        raise UserError(f"No Dask scheduler answers at {address}. Check the address.") from None


def _run_on_cluster(
    work: Callable[[Job], Result], jobs: Sequence[Job], address: str
) -> Iterator[Result | WorkerDied]:
    with _client(address) as client:
        from distributed import KilledWorker

        if any(threads > 1 for threads in client.nthreads().values()):
            raise UserError("PESQ is not thread-safe. Start the Dask workers with --nthreads 1.")
        for future in client.map(work, list(jobs), pure=False):
            try:
                yield future.result()
            except KilledWorker:
                yield WorkerDied()
