"""Sessions and unsent answers when a browser changes hands."""

import re

import pytest
from playwright.sync_api import expect

from mos_app import Study
from support.commands import served
from support.pages import PHONE, at, begin, check_page, finished, listen, rate, start
from support.studies import make_study, stored_ratings

pytestmark = pytest.mark.slow


@pytest.fixture
def running(tmp_path):
    study = make_study(tmp_path, items=1, systems={"a": 0, "b": 20}, completion_code="DONE-42")
    with served(study) as address:
        yield (
            address,
            lambda: stored_ratings(study)[["listener", "score"]].to_numpy().tolist(),
        )


def new_tab(page, address):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


def test_a_finished_session_is_hidden_from_the_next_person_and_a_code_leads_back(running, new_page):
    address, stored = running
    page = start(new_page(), address)
    for number in (1, 2):
        at(page, f"{number} of 2")
        rate(page, number)
    finished(page)
    code = page.locator("#resume-code").inner_text()
    page.close()
    page = new_tab(page, address)
    for _ in range(3):
        expect(page.get_by_role("dialog")).to_contain_text("Was that you?")
        page.keyboard.press("Escape")
    page.reload()
    for hidden in ("DONE-42", code):
        expect(page.get_by_text(hidden)).to_be_hidden()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(0)
    page.get_by_role("dialog").get_by_role("button", name="new listener").click()
    page.get_by_text("I have a code").click()
    page.get_by_role("textbox").fill(code)
    page.keyboard.press("Enter")
    expect(page.get_by_text("DONE-42")).to_be_visible()
    expect(page.get_by_text("You can close")).to_be_hidden()
    assert stored() == [["L001", 1], ["L001", 2]]


def open_withdrawal(page):
    """Press Withdraw once the trial is there. Until then, the page may still move the focus."""
    expect(page.locator("#step")).to_be_visible()
    page.get_by_role("button", name="Withdraw").press("Enter")


def hand_over(page):
    page.get_by_role("button", name="new listener").press("Enter")
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name="new listener").press("Enter")


@pytest.mark.parametrize("is_told", [True, False], ids=["awake", "frozen"])
@pytest.mark.parametrize("way", ["start", "new listener"])
def test_a_leftover_tab_takes_no_rating_after_a_handover(running, new_page, way, is_told):
    address, stored = running
    first = new_page()
    if not is_told:
        first.add_init_script("addEventListener('storage', (e) => e.stopImmediatePropagation())")
    first.goto(address)
    second = new_tab(first, address)
    rate(begin(first), 2)
    at(first, "2 of 2")
    listen(first)
    first.keyboard.press("1")
    if way == "new listener":
        second.reload()
        second.get_by_role("dialog").get_by_role("button", name="new listener").click()
    rate(begin(second), 5)
    at(second, "2 of 2")
    first.keyboard.press("Enter")
    expect(first.get_by_text(re.compile("Was that you|I have a code"))).to_be_visible()
    first.wait_for_timeout(500)
    assert stored() == [["L001", 2], ["L002", 5]]


def test_a_tab_that_slept_for_long_asks_whose_it_is_and_drops_the_proof(running, new_page):
    page = start(new_page(), running[0])
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 3600e3; }")
    page.keyboard.press("Space")
    page.get_by_role("button", name="Yes, go on").press("Enter")
    page.reload()
    open_withdrawal(page)
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_be_visible()
    expect(page.locator("#resume-code")).to_be_empty()


def test_no_address_skips_the_question_of_whose_session_it_is(running, new_page):
    address, _ = running
    tab = new_tab(start(new_page(), address), f"{address}/#start")
    expect(tab.get_by_role("dialog")).to_contain_text("Was that you?", timeout=8000)


def test_after_a_mere_yes_deleting_needs_the_code_which_may_be_full_width(running, new_page):
    address, stored = running
    page = start(new_page(**PHONE), address)
    rate(page, 4)
    at(page, "2 of 2")
    page.reload()
    expect(page.locator("#resume-code")).to_be_visible()
    code = page.locator("#resume-code").inner_text()
    full_width = "".join(chr(ord(letter) + 0xFEE0) for letter in code)
    page = new_tab(page, address)
    page.get_by_role("button", name="Yes, go on").tap()
    assert code not in page.content()
    for typed, outcome in [("1-00000-00000", "not right"), (full_width, "You have withdrawn")]:
        assert stored() == [["L001", 4]]
        page.goto(address)
        open_withdrawal(page)
        expect(page.get_by_role("dialog")).to_contain_text("L001")
        check_page(page)
        page.get_by_role("dialog").get_by_role("textbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    assert stored() == []


def test_a_full_width_code_resumes(running, new_page):
    address, _ = running
    rate(page := start(new_page(), address), 4)
    at(page, "2 of 2")
    code = page.locator("#resume-code").inner_text()
    (phone := new_page(**PHONE)).goto(address)
    phone.get_by_text("I have a code").tap()
    phone.get_by_role("textbox").fill("".join(chr(ord(each) + 0xFEE0) for each in code.lower()))
    phone.get_by_role("button", name="Continue").tap()
    at(phone, "2 of 2")
    expect(phone.locator("#resume-code")).to_have_text(code)


def test_back_does_not_reopen_an_earlier_listeners_invitation(tmp_path, new_page):
    study = make_study(tmp_path, items=1, recruiting="invitations")
    with served(study) as address:
        (link,) = Study.open(study).invite(1, address)
        rate(page := start(new_page(), link), 3)
        at(page, "2 of 3")
        hand_over(page)
        for _ in range(2):
            page.evaluate("history.back()")
            page.wait_for_timeout(700)
            expect(page.get_by_text("with the link that you were sent")).to_be_visible(timeout=8000)
        assert "invite" not in page.url
        page.goto(link)
        page.get_by_role("button", name="Continue").press("Enter")
        at(page, "2 of 3")


def test_an_invited_listener_proves_a_withdrawal_by_their_link(tmp_path, new_page):
    study = make_study(tmp_path, items=1, recruiting="invitations")
    with served(study) as address:
        (link,) = Study.open(study).invite(1, address)
        page = new_tab(start(new_page(), link), address)
        page.get_by_role("button", name="Yes, go on").press("Enter")
        open_withdrawal(page)
        expect(page.get_by_role("button", name="Delete my answers")).to_have_count(0, timeout=2000)
        expect(page.get_by_role("dialog")).to_contain_text("your own link")
        page.goto(link)
        page.get_by_role("button", name="Continue", exact=True).press("Enter")
        open_withdrawal(page)
        page.get_by_role("button", name="Delete my answers").press("Enter")
        expect(page.get_by_text("You have withdrawn")).to_be_visible()


def test_a_kept_answer_outlives_an_idle_tab_and_the_next_listener(running, new_page):
    address, stored = running
    page = start(new_page(), address)
    idle = new_tab(page, address)
    idle.get_by_role("button", name="Yes, go on").click()
    page.context.route("**/api/*answer", lambda route: route.abort())
    rate(page, 2)
    expect(page.get_by_role("alert")).to_contain_text("We have kept it")
    listen(idle)
    idle.close()
    hand_over(page)
    begin(page)
    with page.expect_response("**/api/kept-answer"):
        page.context.unroute("**/api/*answer")
    assert stored() == [["L001", 2]]


def test_an_answer_from_a_tab_that_fell_behind_is_said_not_to_count(running, new_page):
    address, stored = running
    page = start(new_page(), address)
    behind = new_tab(page, address)
    behind.get_by_role("button", name="Yes, go on").click()
    at(behind, "1 of 2")
    listen(behind)
    rate(page, 2)
    at(page, "2 of 2")
    behind.keyboard.press("5")
    behind.keyboard.press("Enter")
    expect(behind.get_by_role("alert")).to_contain_text("was not counted")
    assert stored() == [["L001", 2]]


def test_an_invitation_resumes_in_another_browser(tmp_path, new_page):
    study = make_study(tmp_path, items=1, recruiting="invitations")
    with served(study) as address:
        (link,) = Study.open(study).invite(1, address)
        rate(page := start(new_page(), link), 3)
        at(page, "2 of 3")
        phone = new_page()
        phone.goto(link)
        phone.get_by_role("button", name="Continue").click()
        at(phone, "2 of 3")


def test_text_that_was_never_confirmed_is_gone_after_a_handover(tmp_path, new_page):
    intake = [{"name": "who", "question": "Who are you?"}]
    with served(make_study(tmp_path, items=1, intake=intake)) as address:
        page = start(new_page(), address)
        page.get_by_role("textbox").fill("a private remark")
        kept = "JSON.stringify(localStorage).includes('a private remark')"
        assert page.evaluate(kept)
        tab = new_tab(page, address)
        tab.get_by_role("dialog").get_by_role("button", name="new listener").click()
        expect(tab.get_by_role("checkbox")).to_be_visible()
        tab.wait_for_load_state()
        assert not tab.evaluate(kept)
