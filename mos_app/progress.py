"""Progress and notices, on standard error so that results can be piped."""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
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
