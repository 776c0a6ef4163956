"""Firefox and WebKit: whole sessions, with a finger and interrupted audio, and the samples page."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from flask import request
from selenium import webdriver
from selenium.webdriver.common.actions import interaction
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

from mos_app import Study
from mos_app.web.server import serving_in_background
from support.arriving import (
    FADE,
    HELD_BACK,
    PIECE_BY_PIECE,
    SECONDS,
    ears_of,
    from_first_sound,
    noise_study,
)
from support.audio import RATE, speech, write
from support.commands import served
from support.needs import need, program
from support.pages import CATCH_CONTEXTS, RECORDER, TAKE_RECORDING
from support.samples_page import check_shared_position, published_samples
from support.studies import make_study, stored_ratings

pytestmark = pytest.mark.slow
# WebKitGTK's driver turns a finger into a mouse, so this gesture is made of the events themselves.
SCROLL_FROM_A_SLIDER = """
const slider = document.querySelector(".version [type=range]");
slider.dispatchEvent(new PointerEvent("pointerdown", { pointerType: "touch" }));
slider.value = 18;
for (const type of ["input", "pointercancel", "touchend"]) slider.dispatchEvent(new Event(type));
"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    """A screen and a silent sound card. Without the latter, no audio context runs."""
    home = tmp_path_factory.mktemp("desktop")
    socket = home / "sound"
    environment = os.environ | {
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(home),
        "PULSE_SERVER": f"unix:{socket}",
    }
    modules = ["module-null-sink", f"module-native-protocol-unix socket={socket}"]
    sound = [program("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={m}" for m in modules)]
    with (
        running(program("Xvfb"), "-displayfd", "1", stdout=subprocess.PIPE, text=True) as screen,
        running(*sound, env=environment),
    ):
        WebDriverWait(socket, 20).until(Path.exists)
        yield environment | {"DISPLAY": f":{screen.stdout.readline().strip()}"}


def firefox(environment):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.set_preference("dom.w3c_touch_events.enabled", 1)
    service = webdriver.FirefoxService(program("geckodriver"), env=environment)
    return webdriver.Firefox(options, service)


def webkit(environment):
    options = webdriver.WebKitGTKOptions()
    found = list(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser"))
    options.binary_location = str(need(found, "WebKitGTK's MiniBrowser")[0])
    options.add_argument("--automation")
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=environment)
    return webdriver.WebKitGTK(options, service)


class Visitor:
    def __init__(self, driver):
        self.driver = driver

    def sees(self, selector, text=""):
        script = (
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((each) => each.offsetParent && each.textContent.includes(arguments[1]))"
        )
        waiting = WebDriverWait(self.driver, 30, poll_frequency=0.05)
        return waiting.until(lambda driver: driver.execute_script(script, selector, text), selector)

    def taps(self, selector, text=""):
        self.drags(selector, [], text)

    def drags(self, selector, moves_px, text=""):
        """Put a finger on an element, move it sideways by each distance in turn, and lift it."""
        target = self.sees(selector, text)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", target)
        actions = ActionBuilder(
            self.driver, mouse=PointerInput(interaction.POINTER_TOUCH, "finger")
        )
        actions.pointer_action.move_to(target).pointer_down()
        for distance in moves_px:
            actions.pointer_action.move_by(distance, 0)
        actions.pointer_action.pointer_up()
        actions.perform()

    def waits_for(self, expression):
        waiting = WebDriverWait(self.driver, 30, poll_frequency=0.05)
        return waiting.until(lambda each: each.execute_script(f"return {expression}"), expression)

    def presses(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def starts(self, address):
        self.driver.get(address)
        self.taps(".consent")
        self.taps("#start:enabled")
        self.sees(".player", "Play")
        self.driver.execute_script(CATCH_CONTEXTS)

    def hears_enough(self):
        playing = self.sees("[aria-pressed=true]").get_attribute("textContent").removesuffix("R")
        hint = self.sees("#hint")
        WebDriverWait(hint, 30).until(
            lambda _: re.search(f"Still to hear: (?!{playing})", hint.text)
        )

    def gets_a_call(self):
        self.driver.execute_script("contexts[0].suspend()")
        self.sees("#problem", "interrupted")


@pytest.fixture(scope="module", params=[firefox, webkit])
def visitor(request, desktop):
    with request.param(desktop) as driver:
        driver.set_window_size(500, 900)
        yield Visitor(driver)


def test_acr_by_finger_and_by_keyboard(visitor, tmp_path):
    study = make_study(tmp_path, items=1, seconds=2, systems={"a": 0, "b": 20})
    with served(study) as address:
        visitor.starts(address)
        visitor.taps(".player.main")
        WebDriverWait(visitor.driver, 10, 0.05).until(
            lambda d: d.execute_script("return contexts[0]?.state")
        )
        visitor.gets_a_call()
        visitor.taps(".player.main")
        visitor.taps(".option:has(:enabled)", "Good")
        visitor.taps("#confirm:enabled")
        visitor.sees("#heading", "2 of 2")
        visitor.driver.refresh()
        visitor.sees(".player", "Play")
        visitor.presses(" ")
        visitor.sees(".option :enabled")
        visitor.presses("2", webdriver.Keys.ENTER)
        visitor.sees("#ended")
    assert stored_ratings(study)[["score", "plays"]].to_numpy().tolist() == [[4, 2], [2, 1]]


def test_mushra_by_finger(visitor, tmp_path):
    study = make_study(tmp_path, items=1, systems={"only": 10}, method="mushra")
    with served(study) as address:
        visitor.starts(address)
        # These browsers run as on a desktop, where a tap on a slider brings up the touch layout.
        visitor.driver.execute_script("document.documentElement.classList.add('touch')")
        visitor.taps(".player", "Reference")
        visitor.sees("[aria-pressed=true]")
        visitor.gets_a_call()
        visitor.taps(".player", "Reference")
        for letter in "ABC":
            visitor.hears_enough()
            visitor.taps(f"[aria-label='Play Version {letter}']")
            visitor.sees(".fader", f"Version {letter}")
            visitor.drags(".handle", [-30, 30])
        visitor.driver.execute_script(SCROLL_FROM_A_SLIDER)
        visitor.taps("#confirm:enabled")
        visitor.sees("#ended")
    assert list(stored_ratings(study)["score"]) == pytest.approx([50] * 3, abs=1)


def test_space_stops_the_sound_after_a_click_on_a_letter(visitor, tmp_path):
    with served(make_study(tmp_path, items=1, systems={"only": 10}, method="mushra")) as address:
        visitor.starts(address)
        visitor.sees("[aria-label='Play Version B']").click()
        visitor.sees(".player", "Stop")
        visitor.presses(" ")
        visitor.sees(".dock .player", "Play")
        assert not visitor.driver.find_elements("css selector", "[aria-pressed=true]")


def test_abx_in_24_bit_stereo_with_a_region(visitor, tmp_path):
    study = make_study(tmp_path, items=1, systems={"only": 10}, method="abx", bits=24)
    write(tmp_path / "only/hiddenitem0.wav", np.outer(speech(seconds=1.5), [1, 0.5]))
    with served(study) as address:
        visitor.starts(address)
        visitor.presses(".", "[")
        visitor.sees(".time", "[1.0–1.5]")
        for letter in "AB":
            visitor.taps(f"[aria-label='Play Version {letter}']")
            visitor.hears_enough()
        visitor.presses("x", "2")
        visitor.taps("#confirm:enabled")
        visitor.sees("#ended")
    assert len(stored_ratings(study)) == 1


def test_a_clip_that_plays_as_it_arrives_has_the_samples_of_its_file(visitor, tmp_path):
    def awaited(function):
        return visitor.driver.execute_async_script(f"({function})().then(arguments[0])")

    with Study.open(noise_study(tmp_path)) as study:
        app = study.app()

        @app.after_request
        def with_recorder(response):
            response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
            if request.path.endswith("/sound.js"):
                response.direct_passthrough = False
                added = f"{RECORDER % RATE}{HELD_BACK}window.pieceByPiece = {PIECE_BY_PIECE};"
                response.data = added.encode() + response.data
            elif request.path.endswith("/all"):
                sent.append(app.view_functions[request.endpoint](**request.view_args, slot=0).data)
            return response

        sent = []
        with serving_in_background(app) as address:
            visitor.driver.get(address)
            visitor.taps(".consent")
            visitor.taps("#start:enabled")
            visitor.waits_for("Boolean(window.recorder) && (link.share = 0.4)")
            awaited("window.pieceByPiece")
            visitor.sees(".dock .player", "Play")
            visitor.sees(".loop input").click()
            visitor.presses("a")
            visitor.sees(".dock .player", "Stop")
            visitor.sees(".dock .player", "Play")
            heard = from_first_sound(np.array(json.loads(awaited(TAKE_RECORDING))))
            assert visitor.waits_for("pieces") == 3
    samples = ears_of(sent[0])  # version A, as a plain file
    inner = slice(FADE, SECONDS * RATE - FADE - 1)
    np.testing.assert_allclose(heard[:, inner], samples[:, inner], atol=2**-24, rtol=0)


def test_the_versions_of_a_sample_share_one_position(visitor, tmp_path):
    with published_samples(tmp_path) as addresses:
        for address in addresses:
            visitor.driver.get(address)
            check_shared_position(
                lambda selector: visitor.sees(selector).click(),
                lambda key: visitor.presses(key.replace("ArrowRight", webdriver.Keys.ARROW_RIGHT)),
                visitor.waits_for,
            )
