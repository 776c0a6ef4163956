"""No touch that is meant to scroll the page changes a score, with real touch events."""

import pytest
from playwright.sync_api import expect

from support.commands import served
from support.pages import (
    SHORT_PHONE,
    Finger,
    check_page,
    drag_fader,
    finished,
    hear,
    point_in,
    start,
)
from support.studies import make_study, stored_ratings

pytestmark = pytest.mark.slow
LETTERS = "ABCDEFGHIJKL"
LANDSCAPE = SHORT_PHONE | {"viewport": {"width": 640, "height": 320}}
# Each is a path from where the finger lands: straight, curved from the start, and hooked.
SCROLLS = [[(3, -120)], [(30, -4), (45, -30), (50, -140)], [(-25, 3), (-30, 40)]]
# The page glides if it goes on scrolling after the finger has lifted.
WATCH_GLIDES = """
addEventListener("touchstart", () => (window.liftedAt = undefined));
addEventListener("touchend", () => (window.liftedAt = scrollY));
"""
HOLD_AUDIO = """
const released = new Promise((resolve) => (window.release = resolve));
const fetchNow = fetch;
window.fetch = async (url, options) => {
  if (String(url).includes("audio/")) await released;
  return fetchNow(url, options);
};
"""


@pytest.fixture(scope="module")
def mushra(tmp_path_factory):
    """The address of a study whose page has 12 signals."""
    systems = {f"system{number}": 3 * number for number in range(10)}
    root = tmp_path_factory.mktemp("set")
    with served(make_study(root, 1, 1, systems, method="mushra", comments=True)) as address:
        yield address


def opened(page, address):
    expect(start(page, address).get_by_role("button", name="Play", exact=True)).to_be_visible()
    return page


def scores(page):
    return page.locator(".score").all_inner_texts()


def rate_all_at_90(page):
    for letter in LETTERS:
        for key in (letter, "End", "PageDown"):
            page.keyboard.press(key)
    assert scores(page) == ["90"] * 12


def scroll_from(page, point):
    for path in SCROLLS:
        Finger(page).trace(point(), *path)


def test_stopping_a_glide_changes_no_score(mushra, new_page):
    page = new_page(**SHORT_PHONE)
    page.add_init_script(WATCH_GLIDES)
    rate_all_at_90(opened(page, mushra))
    # With no end to the page, it is still gliding when the finger comes down.
    page.evaluate("document.querySelector('footer').style.height = '5000px'")
    finger = Finger(page)
    for height in range(200, 500, 40):
        page.evaluate("scrollTo(0, 0)")
        finger.trace((20, 300), (0, -60), glides=True)
        page.wait_for_function("() => scrollY > liftedAt")
        finger.trace((100, height))
        assert scores(page) == ["90"] * 12


@pytest.mark.parametrize("device", [SHORT_PHONE, LANDSCAPE], ids=["portrait", "landscape"])
def test_no_swipe_changes_a_score_and_the_player_stays_in_view(mushra, new_page, device):
    page = opened(new_page(**device), mushra)
    rate_all_at_90(page)
    slider = page.get_by_role("slider", name="Version H")
    scroll_from(page, lambda: slider.scroll_into_view_if_needed() or point_in(slider, 0.3))
    assert scores(page) == ["90"] * 12
    scroll_from(page, lambda: point_in(page.locator(".handle")))
    Finger(page).trace(point_in(page.locator(".rail"), 0.1))
    assert scores(page) == ["90"] * 12

    timeline = page.locator(".timeline")
    scroll_from(page, lambda: timeline.scroll_into_view_if_needed() or point_in(timeline))
    expect(timeline).not_to_contain_text("[")
    for top in (0, 10_000):
        page.evaluate("(top) => scrollTo(0, top)", top)
        for name in ("Reference", "Stop"):
            expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Withdraw").tap(trial=True)  # The dock does not cover it.


def test_the_fader_rates_the_selected_version_alone(mushra, new_page):
    page = opened(new_page(**SHORT_PHONE, color_scheme="dark"), mushra)
    page.get_by_role("button", name="Play Version C").tap()
    drag_fader(page, 0.73)
    page.get_by_role("button", name="Play Version L").tap()
    page.get_by_role("button", name="Reference").tap()
    drag_fader(page, 0.5)
    expect(page.locator("[aria-pressed=true]")).to_have_text("L")
    assert scores(page) == ["–", "–", "73", *["–"] * 8, "50"]
    assert page.evaluate("scrollY") == 0

    # A screen reader or a keyboard still finds every version's slider, and the fader follows it.
    slider = page.get_by_role("slider", name="Version C")
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", "74, Good")
    expect(page.locator(".fader p")).to_have_text("Version C74, Good")
    expect(page.get_by_role("slider")).to_have_count(12)
    check_page(page)


def test_a_scroll_leaves_the_other_grade_of_bs1116(tmp_path, new_page):
    study = make_study(tmp_path, items=1, systems={"only": 10}, method="bs1116")
    with served(study) as address:
        page = opened(new_page(**SHORT_PHONE), address)
        for key, label in (("r", "Reference"), ("c", "C"), ("b", "B")):
            page.keyboard.press(key)
            hear(page, label)
        page.keyboard.press("Home")
        page.get_by_role("button", name="Play Version C").tap()
        scroll_from(page, lambda: point_in(page.get_by_role("slider").last))
        assert scores(page) == ["1.0", "5.0"]
        scroll_from(page, lambda: point_in(page.locator(".handle")))
        assert scores(page) == ["1.0", "5.0"]
        page.locator("#confirm").click()
        finished(page)
    assert list(stored_ratings(study)["score"].abs()) == [4]


def test_a_laptop_keeps_its_sliders_until_a_finger_tries_one(mushra, new_page):
    page = opened(new_page(viewport={"width": 1000, "height": 600}), mushra)
    slider = page.get_by_role("slider", name="Version B")
    slider.click()
    page.get_by_role("slider").last.focus()
    expect(page.get_by_role("button", name="Stop")).to_be_in_viewport(ratio=1)
    page.evaluate("scrollTo(0, 0)")
    Finger(page).trace(point_in(slider, 0.1), (2, -80))
    expect(page.locator(".fader")).to_be_hidden()
    Finger(page).trace(point_in(slider, 0.1))
    assert scores(page)[:3] == ["–", "50", "–"]
    expect(page.locator(".fader p")).to_have_text("Version B50, Fair")
    drag_fader(page, 0.2)
    assert scores(page)[:3] == ["–", "20", "–"]


@pytest.mark.parametrize("swiped", [".handle", ".fader p", ".timeline"])
def test_a_tap_counts_straight_after_a_quick_sideways_swipe(mushra, new_page, swiped):
    page = opened(new_page(**SHORT_PHONE), mushra)
    finger = Finger(page)
    for name, across in (("Play Version B", 110), ("Reference", -110)):
        button = page.get_by_role("button", name=name)
        target = point_in(button)
        finger.trace(point_in(page.locator(swiped)), (across / 2, 0), (across, 0), glides=True)
        page.wait_for_timeout(150)
        finger.trace(target)
        expect(button).to_have_attribute("aria-pressed", "true", timeout=5000)


def test_bs1116_says_to_drag_and_keeps_confirm_above_the_dock(tmp_path, new_page):
    with served(make_study(tmp_path, items=1, systems={"only": 10}, method="bs1116")) as address:
        page = opened(new_page(**SHORT_PHONE), address)
        reading = page.locator(".fader p")
        expect(reading).to_contain_text("Drag")
        drag_fader(page, 0.5)
        expect(reading).to_contain_text("3.0")
        confirm = page.locator("#confirm").bounding_box()
        assert confirm["y"] + confirm["height"] <= page.locator(".dock").bounding_box()["y"]
        Finger(page).trace(point_in(page.locator(".rail"), 0.1))
        expect(reading).to_contain_text("Drag")
        expect(reading).to_contain_text("3.0")


def test_a_clip_chosen_while_loading_plays_once_it_has_loaded(mushra, new_page):
    page = new_page()
    page.add_init_script(HOLD_AUDIO)
    expect(start(page, mushra).get_by_role("button", name="Loading")).to_be_visible()
    page.keyboard.press("r")
    page.wait_for_timeout(300)
    expect(page.get_by_role("button", name="Loading")).to_be_visible()
    page.evaluate("release()")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Reference")


def test_both_ends_of_the_comparison_scale_are_in_sight_on_a_small_phone(tmp_path, new_page):
    with served(make_study(tmp_path, items=1, method="ccr")) as address:
        page = start(new_page(**SHORT_PHONE | {"viewport": {"width": 360, "height": 640}}), address)
        options = page.locator(".option")
        expect(options).to_have_count(7)
        for option in (options.first, options.last):
            expect(option).to_be_in_viewport(ratio=1)
        check_page(page)
