"""The error and the warning that this package raises."""


class EnhancerError(ValueError):
    """Raised for a recording, a model or a parameter that an enhancer cannot work with."""


class ChannelWarning(UserWarning):
    """Warns that a bone channel was shifted or left out, or that it may be faulty or swapped."""

    def _render_traceback_(self) -> list[str]:
        """Have Jupyter show the message alone, without a traceback of our own code."""
        return [f"{type(self).__name__}: {self}"]


class TimingWarning(ChannelWarning):
    """Warns that a lag or a drift was removed. Commands sum these up for a whole set."""
