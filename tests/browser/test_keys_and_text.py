"""Keys do what the page says, and typed text stays where it was typed."""

import pytest
from playwright.sync_api import expect

from mos_app import Study
from support.commands import served
from support.pages import PHONE, at, finished, listen, rate, start
from support.studies import make_study, sentence_of, stored_ratings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("part", ["intake", "debrief"])
def test_a_free_answer_takes_several_lines_and_outlives_a_reload(tmp_path, new_page, part):
    questions = [{"name": name, "question": f"Say {name}."} for name in ("this", "that")]
    study = make_study(tmp_path, items=1, systems={"only": 10}, **{part: questions})
    with served(study) as address:
        page = start(new_page(), address)
        if part == "debrief":
            rate(page, 3)
        box = page.get_by_role("textbox", name="Say this.")
        expect(box).to_be_focused()
        page.keyboard.type("one\ntwo")
        expect(page.locator("#confirm kbd")).to_be_hidden()
        page.reload()
        expect(box).to_have_value("one\ntwo")
        page.locator("#confirm").click()
        expect(page.get_by_role("textbox", name="Say that.")).to_have_value("")
        page.keyboard.type("three")
        with page.expect_response("**/api/answer"):
            page.keyboard.press("Control+Enter")
    assert list(Study.open(study).own_words(part)["answer"]) == ["one\ntwo", "three"]


def test_the_end_of_a_clip_leaves_the_focus_in_a_comment(tmp_path, new_page):
    settings = {"method": "transcription", "comments": True}
    study = make_study(tmp_path, items=1, seconds=2, systems={"only": 10}, **settings)
    with served(study) as address:
        page = start(new_page(), address)
        page.get_by_text("Add a comment").click()
        page.locator(".player.main").click()
        answer = page.get_by_role("textbox", name="Type what you heard")
        expect(answer).to_be_focused()
        page.get_by_role("textbox", name="Add a comment").focus()
        page.keyboard.type("It was ")
        expect(page.locator(".player.main")).to_contain_text("Played")
        page.keyboard.type("noisy.")
        expect(answer).to_have_value("")
        answer.fill(sentence_of(0))
        page.keyboard.press("Enter")
        finished(page)
    assert list(stored_ratings(study)["score"]) == [100]
    assert list(Study.open(study).own_words("comments")["comment"]) == ["It was noisy."]


def test_space_stops_and_plays_whatever_was_clicked_last(tmp_path, new_page):
    with served(make_study(tmp_path, items=1, systems={"only": 10}, method="mushra")) as address:
        page = start(new_page(), address)
        stop, play = (page.get_by_role("button", name=n, exact=True) for n in ("Stop", "Play"))
        expect(play).to_be_visible()
        for name in ("Play Version B", "Reference", "Whole clip"):
            page.get_by_role("button", name=name).click()
            expect(stop).to_be_visible()
            for expected in (play, stop):
                page.keyboard.press("Space")
                expect(expected).to_be_visible()

        # A control that was reached by keyboard keeps Space for itself.
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
        expect(page.locator("[aria-pressed=true]")).to_have_text("A")

        # Loop is changed while nothing plays, since a clip that does not loop ends by itself.
        page.keyboard.press("Space")
        expect(play).to_be_visible()
        page.get_by_text("Loop").click()
        expect(page.get_by_role("checkbox")).not_to_be_checked()
        page.get_by_text("Loop").click()
        for expected in (stop, play):
            page.keyboard.press("Space")
            expect(expected).to_be_visible()
            expect(page.get_by_role("checkbox")).to_be_checked()


def test_each_question_of_p835_starts_in_view_on_a_short_screen(tmp_path, new_page):
    with served(make_study(tmp_path, items=1, systems={"only": 10}, method="p835")) as address:
        page = start(new_page(**PHONE | {"viewport": {"width": 640, "height": 280}}), address)
        at(page, "1 of 1")
        listen(page)
        for number in (2, 3):
            page.get_by_role("radio").last.tap()
            page.locator("#confirm").tap()
            expect(page.get_by_text(f"Question {number} of 3")).to_be_in_viewport()
            expect(page.locator("#question")).to_be_in_viewport(ratio=0.95)
