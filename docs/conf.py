"""Builds the manual into a site: `sphinx-build -W docs docs/_site`, with the extra `docs`.

The pages are plain Markdown, so that they read as well in the repository. The site loads nothing
from any other host.
"""

import re
from importlib.metadata import version as installed_version
from typing import Any

from pygments.lexers.special import TextLexer

project = "mos-app"
release = installed_version("mos-app")
extensions = ["myst_parser"]
source_suffix = {".md": "markdown"}
exclude_patterns = ["_site"]
smartquotes = False  # It would turn the two hyphens of an option into a dash.

myst_heading_anchors = 4  # Headings get the anchors that GitHub gives them, and links are checked.

html_theme = "furo"
html_title = f"mos-app {release}"
html_static_path = ["site.css", "site.js"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_favicon = "../templates/mos_templates/static/icon.svg"
html_show_copyright = html_copy_source = html_use_index = False
html_theme_options = {
    f"{mode}_css_variables": {
        f"color-brand-{use}": colour for use in ("primary", "content", "visited")
    }
    for mode, colour in (("light", "#17665b"), ("dark", "#6fd0bb"))
}


def add_navigation(app: Any, page: str, source: list[str]) -> None:
    """Make the sidebar from index.md: a group for each heading, with the pages linked below it."""
    if page == "index":
        for caption, body in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", source[0], re.M):
            links = re.findall(r"^- \[(.+?)\]\((.+?)\.md\)", body, re.M)
            entries = "".join(f"{title.strip('`')} <{target}>\n" for title, target in links)
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def setup(app: Any) -> None:
    """Register this file's additions with Sphinx."""
    app.connect("source-read", add_navigation)
    app.add_lexer("csv", TextLexer)
