"""An answer is only ever what the listener meant, and the page says what it is waiting for."""

import pytest
from playwright.sync_api import expect

from mos_app import Study
from mos_app.store.collected import read_questionnaire
from mos_app.study.folder.stored_study import open_as_stored
from support.commands import served
from support.pages import CATCH_CONTEXTS, PHONE, at, finished, listen, playing_again, rate, start
from support.studies import make_study, stored_ratings

pytestmark = pytest.mark.slow
MANY = {name: 5 * number for number, name in enumerate("abcdefgh")}
# Interrupts the first clip as it starts, and replaces the output's way of starting again.
INTERRUPT = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".player.sounding:not(.main)")) return;
  observer.disconnect();
  contexts[0].resume = %s;
  contexts[0].suspend();
}).observe(document.body, { attributes: true, subtree: true })"""


@pytest.fixture(scope="module")
def mushra(tmp_path_factory):
    with served(make_study(tmp_path_factory.mktemp("set"), 1, 1, MANY, method="mushra")) as address:
        yield address


@pytest.fixture(scope="module")
def dcr(tmp_path_factory):
    with served(make_study(tmp_path_factory.mktemp("set"), 1, 1, method="dcr")) as address:
        yield address


def test_shortcuts_work_on_cyrillic_and_french_keyboards(mushra, dcr, new_page):
    page = start(new_page(), mushra)
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    for key, code, name in (("и", "KeyB", "Version B"), ("a", "KeyQ", "Version A")):
        page.locator("#stage h2").dispatch_event("keydown", {"key": key, "code": code})
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
    listen(page := start(new_page(), dcr))
    page.locator("#question").dispatch_event("keydown", {"key": "é", "code": "Digit2"})
    expect(page.locator("[type=radio][value='2']")).to_be_checked()


def test_a_focused_play_button_plays_its_own_clip(dcr, new_page):
    page = start(new_page(), dcr)
    expect(page.locator(".player.main")).to_contain_text("Play")
    page.get_by_role("button", name="Sample").press("Space")
    expect(page.locator("#hint")).to_have_text("Still to hear: Reference.")
    page.get_by_role("button", name="Reference").press("Enter")
    page.get_by_label("Inaudible").check()
    with playing_again(page):
        page.get_by_role("button", name="Sample").press("Enter")
    at(page, "1 of 3")


@pytest.mark.parametrize("resume", ["", "() => new Promise(() => {})", "() => Promise.reject()"])
def test_an_interrupted_clip_does_not_count_and_can_be_played_again(dcr, new_page, resume):
    page = new_page()
    page.add_init_script(CATCH_CONTEXTS + "delete AbortSignal.timeout;")
    start(page, dcr).evaluate(INTERRUPT % (resume or "contexts[0].resume"))
    page.locator(".player.main").click()
    expect(page.get_by_role("alert")).to_contain_text("interrupted")
    expect(page.get_by_role("radio").first).to_be_disabled()
    for _ in range(2 if resume else 1):
        expect(page.locator(".player.main")).not_to_contain_text("Playing")
        page.locator(".player.main").click()
    expect(page.get_by_role("radio").first).to_be_enabled()


def test_a_hanging_save_is_in_sight_within_seconds(dcr, new_page):
    page = start(new_page(**PHONE | {"viewport": {"width": 360, "height": 380}}), dcr)
    page.route("**/api/answer", lambda route: None)
    listen(page)
    page.keyboard.press("1")
    page.locator("#confirm").tap()
    expect(page.locator("#hint")).to_have_text("Saving…")
    expect(page.get_by_role("alert")).to_contain_text("not saved yet", timeout=8000)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_typing_needs_no_click_and_a_double_press_skips_nothing(tmp_path, new_page):
    intake = [{"name": name, "question": name * 60} for name in "ab"]
    study = make_study(tmp_path, items=1, intake=intake)
    with served(study) as address:
        page = start(new_page(**PHONE), address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.evaluate("performance.now = () => 0")  # so that any second press is a double one
        for text, heading in (("one", "Before we begin: 2 of 2"), ("two", "1 of 3")):
            page.keyboard.type(text)
            page.evaluate("performance.now = () => 1e6")
            page.keyboard.press("Control+Enter")
            at(page, heading)
            page.keyboard.press("Control+Enter")
    with open_as_stored(study) as stored:
        assert list(read_questionnaire(stored.database, stored.record, "intake")["answer"]) == [
            "one",
            "two",
        ]


def test_p835_plays_for_each_question_and_a_reload_keeps_those_confirmed(tmp_path, new_page):
    study = make_study(tmp_path, items=1, systems={"only": 10}, method="p835")
    with served(study) as address:
        page = start(new_page(), address)
        rate(page, 1)
        expect(page.get_by_text("Question 2 of 3")).to_be_visible()
        expect(page.get_by_role("radio").first).to_be_enabled()
        page.reload()
        expect(page.get_by_text("Question 2 of 3")).to_be_visible()
        rate(page, 2, 3)
        finished(page)
    assert stored_ratings(study)[["score", "plays"]].to_numpy().tolist() == [[1, 4], [2, 4], [3, 4]]


def test_an_old_browser_is_told_so_before_it_takes_a_seat(dcr, new_page):
    page = new_page()
    page.add_init_script("delete window.HTMLDialogElement")
    page.goto(dcr)
    expect(page.get_by_text("too old")).to_be_visible()
    expect(page.get_by_role("button", name="Start")).to_be_disabled()


def test_closed_pages_notice_a_reopening(tmp_path, new_page):
    study = make_study(tmp_path, items=1)
    with served(study) as address:
        page, visitor = start(new_page(), address), new_page()
        Study.open(study).set_state("closed")
        visitor.goto(address)
        rate(page, 3)
        for each in (page, visitor):
            expect(each.get_by_text("This test is closed")).to_be_visible()
        Study.open(study).set_state("open")
        at(page, "2 of 3")
        expect(visitor.get_by_role("button", name="Start")).to_be_visible()
