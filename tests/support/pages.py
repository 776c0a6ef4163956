"""Takes the test in a real browser."""

import json
import re
import time
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
SHORT_PHONE = PHONE | {"viewport": {"width": 360, "height": 560}}
KEEP_AWAKE_OFFSET = 2**-15  # what the page adds to its output, so that it is never all zeros
# Lets a test interrupt the page's sound, as a call does.
CATCH_CONTEXTS = """
window.contexts = [];
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (...to) {
  if (!contexts.includes(this.context)) contexts.push(this.context);
  return connect.apply(this, to);
};
"""
# Stands a stereo recorder in for the loudspeakers, at a chosen output rate. It runs on the audio
# thread: one on the page's own thread loses samples when that is busy, which looks like a click.
RECORDER = """
const worklet = `registerProcessor("ears", class extends AudioWorkletProcessor {
  blocks = [];
  constructor() {
    super();
    this.port.onmessage = () => this.port.postMessage(this.blocks.splice(0));
  }
  process([[left = new Float32Array(128), right = left]]) {
    this.blocks.push([left.slice(), right.slice()]);
    return true;
  }
})`;
window.AudioContext = class extends AudioContext {
  constructor() {
    super({ sampleRate: %d });
    const input = new GainNode(this, { channelCount: 2, channelCountMode: "explicit" });
    const speakers = this.destination;
    Object.defineProperty(this, "destination", { value: input });
    const code = new Blob([worklet], { type: "text/javascript" });
    this.audioWorklet.addModule(URL.createObjectURL(code)).then(() => {
      window.recorder = new AudioWorkletNode(this, "ears");
      input.connect(recorder).connect(speakers);
    });
  }
};
"""
TAKE_RECORDING = """async () => {
  const blocks = await new Promise((resolve) => {
    recorder.port.onmessage = ({ data }) => resolve(data);
    recorder.port.postMessage(null);
  });
  return JSON.stringify([0, 1].map((ear) => blocks.flatMap((block) => [...block[ear]])));
}"""
WATCH_PLAYER = """() => {
  const player = document.querySelector(".player.main");
  window.hasPlayed = false;
  new MutationObserver(() => (hasPlayed ||= player.matches(".sounding"))).observe(player, {
    attributes: true,
  });
}"""
expect.set_options(timeout=30_000)


def delay_requests(page, latency_ms):
    """Make each of a page's requests take longer, and return its DevTools session."""
    tools = page.context.new_cdp_session(page)
    tools.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    tools.send("Network.emulateNetworkConditions", unlimited | {"latency": latency_ms})
    return tools


def start(page, address):
    page.goto(address)
    return begin(page)


def begin(page):
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_enabled()
    page.get_by_role("checkbox").press("Space")
    page.get_by_role("button", name="Start").press("Enter")
    expect(page.locator("#step")).to_be_visible()
    return page


def at(page, heading):
    expect(page.locator("#heading")).to_have_text(heading)


def listen(page):
    expect(page.locator(".player.main")).to_contain_text("Play")
    page.keyboard.press("Space")
    expect(page.get_by_role("radio").first).to_be_enabled()


@contextmanager
def playing_again(page):
    """Wait, after the block, until the clip has started and ended, however short it is."""
    page.evaluate(WATCH_PLAYER)
    yield
    page.wait_for_function("() => hasPlayed")
    expect(page.locator(".player.main")).to_contain_text("Play again")


def rate(page, *keys):
    """By keyboard alone: one key for each of the trial's questions."""
    listen(page)
    for key in keys:
        expect(page.get_by_role("radio").first).to_be_enabled()
        page.keyboard.press(str(key))
        page.keyboard.press("Enter")


def rate_sliders(page):
    """Each version in turn, from 50 up in steps of 10."""
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    for steps, key in enumerate("r" + "abcdefghijkl"[: page.get_by_role("slider").count()]):
        page.keyboard.press(key)
        for _ in range(steps):
            page.keyboard.press("PageUp")
        hear(page, "Reference" if key == "r" else key.upper())
    expect(page.locator("#confirm")).to_be_enabled()
    page.keyboard.press("Enter")


def hear(page, label):
    """Wait until the switching player has played this clip for long enough."""
    expect(page.locator("[aria-pressed=true]")).to_contain_text(label)
    has_heard(page, label)


def has_heard(page, label):
    """Wait until a clip counts as heard. Unlike its playing, that lasts after the clip ends."""
    expect(page.locator("#hint")).not_to_contain_text(
        re.compile(rf"Play |Still to hear:[^.]*\b{label}\b")
    )


class Finger:
    """Sends real touch events. They carry their own times, so a busy machine changes no speed."""

    STEP_S = 0.008

    def __init__(self, page):
        self.session = page.context.new_cdp_session(page)
        self.time = 0

    def send(self, kind, *points, after_s=STEP_S):
        self.time = max(time.time(), self.time) if kind == "touchStart" else self.time + after_s
        touches = [{"x": x, "y": y} for x, y in points]
        self.session.send(
            "Input.dispatchTouchEvent",
            {"type": kind, "touchPoints": touches, "timestamp": self.time},
        )

    def trace(self, start, *offsets, glides=False):
        """Touch `start`, pass through the offsets from it, and lift. With none, this is a tap."""
        self.send("touchStart", start)
        corners = np.array([(0, 0), *offsets]) + start
        for here, there in pairwise(corners):
            for point in np.linspace(here, there, 5)[1:]:
                self.send("touchMove", point.tolist())
        # A finger that rests before it lifts leaves the page with no momentum.
        self.send("touchEnd", after_s=0.2 if offsets and not glides else self.STEP_S)


def point_in(target, share=0.5):
    """Return the point that lies `share` of the way across an element, at half its height."""
    box = target.bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


def swipe(page, target, share, across, down):
    Finger(page).trace(point_in(target, share), (across, down))


def drag_fader(page, share):
    """Drag the fader's handle to `share` of the scale, by a detour so that it always moves."""
    start = point_in(page.locator(".handle"))
    across = point_in(page.locator(".rail"), share)[0] - start[0]
    Finger(page).trace(start, (-20, 2), (across, 5))


def check_page(page):
    violations = Axe().run(page).response["violations"]
    assert [each for each in violations if each["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def finished(page):
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()


def recording(new_page, address, rate, *scripts, **options):
    """A page at its first step. The recorder's own code needs the page's policy lifted."""
    page = new_page(bypass_csp=True, **options)
    for script in (RECORDER % rate, *scripts):
        page.add_init_script(script)
    start(page, address).wait_for_function("window.recorder")
    return page


def recorded_output(page):
    """Return the output since the page opened, or since the last call, as (ears, samples)."""
    page.wait_for_timeout(100)
    return np.array(json.loads(page.evaluate(TAKE_RECORDING)))


def recorded(page):
    """Return the output without the offset that keeps it awake, so that silence is zero."""
    output = recorded_output(page)
    return np.where(output == 0, 0, output - KEEP_AWAKE_OFFSET)
