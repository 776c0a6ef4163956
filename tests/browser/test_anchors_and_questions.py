"""MUSHRA-1S and own questions at 360 px, for a listener who knows clips only by their samples."""

import numpy as np
import pytest
from playwright.sync_api import expect

from browser.test_identified_clips import CATCH_SOUNDS, PITCHES, Hands
from mos_app import Study
from support.audio import RATE, write
from support.commands import served
from support.pages import SHORT_PHONE, at, check_page, finished, start
from support.studies import make_study

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("by_touch", [False, True])]
WORTH = {"sig": {"low": 20, "high": 70, "clean": 100}, "ovrl": {"low": 60, "high": 10, "clean": 90}}
ASKED = {
    "sig": {"text": "How clear is the speech?", "labels": ["Very distorted", "Not distorted"]},
    "ovrl": {"text": "How good is it overall?"},
}


def take(tmp_path, new_page, by_touch, answer, **settings):
    """Take a test of one trial, and return its ratings."""
    folder = make_study(tmp_path, 1, systems={"low": 0, "high": 0}, **settings)
    time = np.arange(round(0.6 * RATE))[:, None] / RATE
    for name, pitch in PITCHES.items():
        write(tmp_path / name / "hiddenitem0.wav", 0.2 * np.sin(2 * np.pi * pitch * time * [1, 2]))
    with served(folder) as address:
        page = new_page(**SHORT_PHONE | {"has_touch": by_touch, "is_mobile": by_touch})
        page.add_init_script(CATCH_SOUNDS)
        hands = Hands(start(page, address), by_touch)
        at(page, "1 of 1")
        answer(hands)
        finished(page)
    return Study.open(folder).ratings().replace({"system": {"reference": "clean"}})


def rate_all(hands, question):
    assert hands.switch_to("R") == "clean"
    for letter in "ABC":
        hands.slide(letter, WORTH[question][hands.switch_to(letter)] / 100)
    check_page(hands.page)
    hands.confirm()


def test_mushra_1s_stores_each_score_with_what_was_played(tmp_path, new_page, by_touch):
    settings = {"method": "mushra-1s", "anchors": ["../low"]}
    ratings = take(tmp_path, new_page, by_touch, lambda hands: rate_all(hands, "sig"), **settings)
    assert dict(zip(ratings["system"], ratings["score"], strict=True)) == WORTH["sig"]


def test_sliders_take_one_question_at_a_time_and_survive_a_reload(tmp_path, new_page, by_touch):
    def answer(hands):
        rate_all(hands, "sig")
        for _ in range(2):
            expect(hands.page.locator("#question")).to_have_text(ASKED["ovrl"]["text"])
            expect(hands.page.locator(".unrated[type=range]")).to_have_count(3)
            expect(hands.page.locator("#hint")).to_contain_text("Play the reference")
            hands.page.reload()
        rate_all(hands, "ovrl")

    settings = {"method": "mushra-1s", "anchors": ["../low"], "questions": ASKED}
    ratings = take(tmp_path, new_page, by_touch, answer, **settings)
    scores = ratings.pivot(index="system", columns="question", values="score")
    assert scores.to_dict() == WORTH


def test_a_comparison_corrects_the_sign_of_each_question(tmp_path, new_page, by_touch):
    def answer(hands):
        # Each lead is that of the system over the reference. The second question plays by itself.
        for lead, listen in ((2, hands.play), (-1, hands.sounds)):
            _, b = listen(2)
            hands.choose(4 + (lead if b == "high" else -lead))  # 4 is "About the same"
            hands.confirm()

    asked = {name: {"text": each["text"]} for name, each in ASKED.items()}
    settings = {"method": "ccr", "questions": asked, "without_systems": ["low"]}
    ratings = take(tmp_path, new_page, by_touch, answer, **settings)
    assert dict(zip(ratings["question"], ratings["score"], strict=True)) == {"sig": 2, "ovrl": -1}
