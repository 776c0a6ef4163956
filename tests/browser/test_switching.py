"""What expert listeners use: a region, seeking, restarts and comments; and a page of 12 signals."""

import numpy as np
import pytest
from playwright.sync_api import expect

from mos_app import Study
from support.audio import RATE, write
from support.commands import served
from support.pages import PHONE, at, check_page, has_heard, hear, recorded, recording, start, swipe
from support.studies import make_study

pytestmark = pytest.mark.slow
SECONDS = 8
WATCH_BUFFERS = """
window.buffers = [];
const samplesOf = AudioBuffer.prototype.getChannelData;
AudioBuffer.prototype.getChannelData = function (channel) {
  if (!buffers.some((each) => each.deref() === this)) buffers.push(new WeakRef(this));
  return samplesOf.call(this, channel);
};
"""


def glide_study(root, **settings):
    """Its pitch tells the position: 100 Hz, and 25 more each second."""
    folder = make_study(
        root, 2, systems={"a": 0, "b": 0}, method="multi", reference=None, **settings
    )
    glide = np.sin(2 * np.pi * np.cumsum(100 + 25 * np.arange(SECONDS * RATE) / RATE) / RATE)
    for name in "ab":
        for number in range(2):
            write(
                root / name / f"hiddenitem{number}.wav", np.outer(glide, [0.3, 0.2 + number / 10])
            )
    return folder


def positions(ears):
    """In seconds, for each fifth of a second that was heard."""
    heard = np.trim_zeros(ears[0])
    frames = heard[: len(heard) // 3200 * 3200].reshape(-1, 3200)
    return (np.abs(np.fft.rfft(frames * np.hanning(3200), RATE)).argmax(axis=1) - 100) / 25


def has_no_click(ears, highest_hz, rate):
    steepest = np.abs(ears).max(axis=1) * (2 * np.pi * highest_hz / rate + 200 / rate)
    return all(np.abs(np.diff(ears)).max(axis=1) < 1.05 * steepest)


def loaded(page):
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    return page


def test_a_region_by_keyboard_loops_without_a_click_through_switches(tmp_path, new_page):
    with served(glide_study(tmp_path)) as address:
        page = loaded(recording(new_page, address, RATE))
        for key in "....,[.]":
            page.keyboard.press(key)
        expect(page.locator(".time")).to_have_text("3.0 / 8.0 s [3.0–4.0]")
        for key in "ababa":
            page.keyboard.press(key)
            expect(page.locator("[aria-pressed=true]")).to_have_text(key.upper())
            page.wait_for_timeout(530)
        page.keyboard.press("Space")
        ears = recorded(page)
        page.reload()
        expect(page.locator(".time")).to_contain_text("[3.0–4.0]")
        page.keyboard.press("0")
        expect(page.locator(".time")).to_have_text("3.0 / 8.0 s")
    heard = positions(ears)
    np.testing.assert_allclose(heard, 3.1 + 0.2 * (np.arange(len(heard)) % 5), atol=0.15)
    assert len(heard) > 11 and has_no_click(ears, 200, RATE)


def test_a_finger_seeks_and_marks_a_region_and_a_switch_can_restart(tmp_path, new_page):
    with served(glide_study(tmp_path, restart_on_switch=True, comments=True)) as address:
        page = loaded(recording(new_page, address, RATE, **PHONE))
        bar = page.locator(".timeline")
        bar.tap()
        expect(bar).to_have_text("4.0 / 8.0 s")
        swipe(page, bar, 0.25, bar.bounding_box()["width"] / 2, 3)
        expect(bar).to_have_text("4.0 / 8.0 s [2.0–6.0]")
        page.get_by_text("Add a comment").tap()
        check_page(page)
        for letter in "AB":
            page.get_by_role("button", name=f"Play Version {letter}").tap()
            hear(page, letter)
        page.get_by_role("button", name="Stop").tap()
        ears = recorded(page)
    heard = positions(ears)
    assert heard[0] == pytest.approx(4.1, abs=0.1) and 2 < heard.min() < 2.4
    assert has_no_click(ears, 250, RATE)


def test_loop_stays_as_it_was_left_and_a_comment_is_saved(tmp_path, new_page):
    folder = make_study(tmp_path, 2, systems={"a": 0, "b": 9}, method="multi", comments=True)
    with served(folder) as address:
        page = loaded(start(new_page(), address))
        page.get_by_role("checkbox").press("Space")
        page.get_by_text("Add a comment").press("Enter")
        page.get_by_role("textbox").press_sequentially("a [b]\n0")
        page.reload()
        for key in "ab":
            expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
            page.keyboard.press(key)
            page.keyboard.press("End")
            has_heard(page, key.upper())
        expect(page.locator("#confirm")).to_be_enabled()
        page.keyboard.press("Enter")
        at(page, "2 of 2")
        expect(page.get_by_role("checkbox")).not_to_be_checked()
    assert list(Study.open(folder).own_words("comments")["comment"]) == ["a [b]\n0"]


def test_twelve_long_stereo_signals_switch_without_a_click_and_are_let_go(tmp_path, new_page):
    rate, names, trials = 48000, [f"s{n}" for n in range(12)], 3
    # Practice plays the one item again, from addresses of its own.
    settings = {"method": "multi", "reference": None, "practice_trials": trials}
    folder = make_study(tmp_path, 1, systems=dict.fromkeys(names, 0), **settings)
    time = np.arange(15 * rate)[:, None] / rate
    for place, name in enumerate(names):
        tones = 0.2 * np.cos(2 * np.pi * time * [100 + 7 * place, 200 - 5 * place])
        write(tmp_path / name / "hiddenitem0.wav", tones, rate)
    with served(folder) as address:
        page, held = recording(new_page, address, rate, WATCH_BUFFERS), []
        for number in range(1, trials + 1):
            at(page, f"Practice {number} of {trials}")
            loaded(page)
            for key in "abcdefghijkl":
                page.keyboard.press(key)
                page.keyboard.press("End")
                hear(page, key.upper())
                if key == "f":
                    page.keyboard.press("[")
            if number == 1:
                assert has_no_click(recorded(page), 205, rate)
            expect(page.locator("#confirm")).to_be_enabled()
            page.context.new_cdp_session(page).send("HeapProfiler.collectGarbage")
            held.append(page.evaluate("buffers.filter((each) => each.deref()).length"))
            page.keyboard.press("Enter")
    assert min(held) >= 1 and max(held) <= 4  # Only what sounds, or has just sounded, is floats.
