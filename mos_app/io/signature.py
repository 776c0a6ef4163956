"""The name under which this version of the program signs the figures that it writes."""

from importlib.metadata import version


def signature() -> str:
    """Return a text such as "mos-app 0.3.0", by which a reader also recognises our own scores."""
    return f"mos-app {version('mos-app')}"
