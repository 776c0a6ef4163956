"""Takes the test in a real browser."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
# Lets a test interrupt the page's sound, as a call does.
CATCH_CONTEXTS = """
window.contexts = [];
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (...to) {
  if (!contexts.includes(this.context)) contexts.push(this.context);
  return connect.apply(this, to);
};
"""
expect.set_options(timeout=30_000)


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
        page.wait_for_timeout(600)
    expect(page.locator("#confirm")).to_be_enabled()
    page.keyboard.press("Enter")


def finished(page):
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
