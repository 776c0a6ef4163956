import os

import pytest
from playwright.sync_api import sync_playwright

from support.needs import program
from support.pages import delay_requests

FLAGS = ["--autoplay-policy=document-user-activation-required", "--disable-background-networking"]
# A pause after each action stands in for a busy machine. It exposes a test that passes only
# while it is quicker than a clip or a timer.
PAUSE_MS = float(os.environ.get("MOS_TEST_PAUSE_MS", "0"))
# A slow network exposes the opposite: a test that acts before the page is ready for it.
LATENCY_MS = float(os.environ.get("MOS_TEST_LATENCY_MS", "0"))


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture
def chromium(playwright):
    """A Chromium that lasts for one test.

    Chromium drops a request to close a tab that arrives as the tab changes its page, and closing
    the tab's context then waits forever. Closing the whole browser always ends.
    """
    path = program("chromium", "chromium-browser", "google-chrome")
    with playwright.chromium.launch(executable_path=path, args=FLAGS, slow_mo=PAUSE_MS) as browser:
        yield browser


@pytest.fixture
def new_page(chromium):
    """A page in a profile of its own. A script error or a breach of the policy fails the test."""
    errors = []

    def make(**options):
        context = chromium.new_context(**options)
        context.set_default_timeout(30_000)
        context.on("weberror", lambda error: errors.append(error.error))
        context.on(
            "console", lambda line: "Content Security" in line.text and errors.append(line.text)
        )
        if LATENCY_MS:
            context.on("page", lambda page: delay_requests(page, LATENCY_MS))
        return context.new_page()

    yield make
    chromium.close()  # Errors that are still on their way arrive before this returns.
    assert errors == []
