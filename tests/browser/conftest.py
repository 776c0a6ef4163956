import os

import pytest
from playwright.sync_api import sync_playwright

from support.needs import program

FLAGS = ["--autoplay-policy=document-user-activation-required", "--disable-background-networking"]
# A pause after each action stands in for a busy machine. It exposes a test that passes only
# while it is quicker than a clip or a timer.
PAUSE_MS = float(os.environ.get("MOS_TEST_PAUSE_MS", "0"))


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS, slow_mo=PAUSE_MS)


@pytest.fixture
def new_page(chromium):
    """A page in a browser of its own. A script error or a breach of the policy fails the test."""
    contexts, errors = [], []

    def make(**options):
        contexts.append(chromium.new_context(**options))
        contexts[-1].set_default_timeout(30_000)
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        contexts[-1].on(
            "console", lambda line: "Content Security" in line.text and errors.append(line.text)
        )
        return contexts[-1].new_page()

    yield make
    for context in contexts:
        context.close()
    assert errors == []
