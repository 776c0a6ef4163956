"""Blinded listening tests, from folders of audio to a report. Start with `Study`."""

from typing import TYPE_CHECKING, Any

from .errors import UserError

if TYPE_CHECKING:
    from .study import Study

__all__ = ["Study", "UserError"]


def __getattr__(name: str) -> Any:
    """`Study` is loaded on first use, so that `mos --help` and worker processes start quickly."""
    if name == "Study":
        from .study import Study

        return Study
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
