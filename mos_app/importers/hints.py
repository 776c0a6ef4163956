"""What the user says about a ratings file, where it does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Hints:
    """Each is an option of `mos report`. Several columns for one role are joined."""

    format: str | None = None
    sheet: str | None = None
    listener: Sequence[str] = ()
    item: Sequence[str] = ()
    system: Sequence[str] = ()
    question: Sequence[str] = ()
    score: Sequence[str] = ()
    ignore: Sequence[str] = ()
    pattern: str | None = None
    scale: tuple[float, float] | None = None
    labels: Sequence[str] = ()  # each a scale's words, lowest first, between commas
    missing: Sequence[str] = ()
    repeats: Literal["keep", "first", "last"] | None = None
    session_rows: int | None = None
