"""Progress and notices, on standard error so that results can be piped."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@cache
def say_once(message: str) -> None:
    """For what a command may come upon several times, such as a file that it skips."""
    say(message)


def tracked(steps: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield `steps` under a progress bar, or under one plain line where there is no terminal."""
    if total and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(steps, f"{description:<22}", total, console=Console(stderr=True))
    else:
        if total:
            say(f"{description} ({total:,})...")
        yield from steps


def typed(*words: object) -> str:
    """A `mos` command that the user can paste, with the program as they called it."""
    is_off_the_path = Path(sys.argv[0]).stem == "mos" and not shutil.which("mos")
    program = os.path.relpath(sys.argv[0]) if is_off_the_path else "mos"
    return shlex.join([program, *map(str, words)])
