import tomllib
from pkgutil import resolve_name

import pytest

from browser.conftest import chromium, new_page, playwright
from mos_app.methods import all_methods
from support.needs import ROOT

__all__ = ["chromium", "new_page", "playwright"]

PACKAGE = ROOT / "docs/examples"


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """Make the example methods known by their entry points, as installing the package would."""
    monkeypatch.syspath_prepend(PACKAGE)
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    for name, reference in project["entry-points"]["mos_app.methods"].items():
        monkeypatch.setitem(all_methods(), name, resolve_name(reference))
