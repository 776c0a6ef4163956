"""A trial that starts before its clips have wholly arrived, over a link that stalls or breaks."""

import json
from itertools import product

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.signal import resample_poly

from mos_app.web.interleaving import BLOCK_FRAMES, interleaved
from support.arriving import (
    FADE,
    HELD_BACK,
    PIECE_BY_PIECE,
    SECONDS,
    ears_of,
    from_first_sound,
    noise_study,
    swelling_wav,
)
from support.audio import RATE
from support.commands import served
from support.pages import finished, hear, recorded_output, recording, start
from support.studies import stored_ratings

pytestmark = pytest.mark.slow


def offers(page, label):
    expect(page.locator(".players > .player")).to_contain_text(label)


def first_version(page):
    url = page.request.get(f"{page.url}api/step").json()["clips"][0]["url"]
    return ears_of(page.request.get(page.url + url).body())


def played_to_the_end(page, share=1):
    """Play version A once, without looping."""
    page.evaluate("(share) => link.share = share", share)
    offers(page, "Play")
    page.get_by_role("checkbox").uncheck()
    page.keyboard.press("a")
    offers(page, "Stop")
    offers(page, "Play")
    return recorded_output(page)


@pytest.mark.parametrize("bits", [16, 24])
def test_pieces_join_into_the_very_samples_of_the_file(tmp_path, new_page, bits):
    with served(noise_study(tmp_path, bits=bits)) as address:
        page = recording(new_page, address, RATE, HELD_BACK)
        page.evaluate(PIECE_BY_PIECE)
        heard, sent = from_first_sound(played_to_the_end(page, 0.4)), first_version(page)
        assert page.evaluate("pieces") == 3
    inner = slice(FADE, SECONDS * RATE - FADE - 1)
    np.testing.assert_allclose(heard[:, inner], sent[:, inner], atol=2**-24, rtol=0)


def test_the_page_reads_every_width_and_format_exactly(tmp_path, new_page):
    script = """async ([bytes, count, first]) => {
      const { InterleavedClips } = await import("./static/interleaving.js");
      const download = new InterleavedClips(count);
      while (bytes.length) download.append(Uint8Array.from(bytes.splice(0, 37)));
      return JSON.stringify(download.hasArrived && download.formats.map(({ channels }, slot) =>
        Array.from({ length: channels }, (_, channel) => {
          const output = new Float32Array(download.receivedFrames(slot) - first);
          download.decode(slot, output, channel, first);
          return [...output];
        })));
    }"""
    frames, first = 30 * BLOCK_FRAMES + 1, 700
    steps = [
        [swelling_wav(frames, *form, seed) for seed in (1, 2)] for form in product((1, 2), (16, 24))
    ]
    steps += [[swelling_wav(n, 1, 24) for n in lengths] for lengths in ([999], [2048, 801, 3001])]
    with served(noise_study(tmp_path)) as address:
        page = start(new_page(), address)
        for clips in steps:
            download = json.dumps([list(interleaved(clips, packs=True)), len(clips), first])
            found = json.loads(page.evaluate(f"(text) => ({script})(JSON.parse(text))", download))
            for read, clip in zip(found, clips, strict=True):
                np.testing.assert_array_equal(read, np.atleast_2d(ears_of(clip))[:, first:])


def test_a_sound_that_catches_up_waits_and_a_broken_download_goes_on(tmp_path, new_page):
    study = noise_study(tmp_path)
    with served(study) as address:
        page = recording(new_page, address, RATE, HELD_BACK)
        page.evaluate("link.share = 0.3")
        offers(page, "Play")
        page.get_by_role("checkbox").uncheck()
        page.keyboard.press("a")
        offers(page, "Loading")
        before = from_first_sound(recorded_output(page))
        page.evaluate("link.cut(); link.share = 1")
        offers(page, "Stop")
        offers(page, "Play")
        after, sent = from_first_sound(recorded_output(page)), first_version(page)
        first, second = page.evaluate("link.ranges")
    assert first == "" and second.startswith("bytes=")
    pause = np.flatnonzero(np.abs(before).max(axis=0) > 1e-7)[-1] + 2
    for heard, part in ((before, sent[:, :pause]), (after, sent[:, pause:])):
        left = np.arange(part.shape[1])
        fades = np.minimum(1, np.minimum(left, left[::-1]) / FADE)
        if heard is before:  # The start of a clip has a fade of its own.
            fades[:FADE] **= 2
        np.testing.assert_allclose(heard[:, left], part * fades, atol=1e-6)


def test_a_clip_is_resampled_as_it_arrives(tmp_path, new_page):
    with served(noise_study(tmp_path)) as address:
        page = recording(new_page, address, 3 * RATE, HELD_BACK)
        page.evaluate("link.share = 0.5")
        offers(page, "Play")
        heard, sent = from_first_sound(played_to_the_end(page)), first_version(page)
    inner = slice(FADE, SECONDS * RATE - FADE - 1)
    # An interpolation by three passes through the original samples, in the band that it keeps.
    low = [resample_poly(each[:, inner], 1, 2, axis=1) for each in (heard[:, ::3], sent)]
    np.testing.assert_allclose(*(each[:, 50:-50] for each in low), atol=5e-4)


def test_no_answer_is_taken_before_all_has_arrived_and_a_reload_keeps_it(tmp_path, new_page):
    study = noise_study(tmp_path)
    with served(study) as address:
        page = new_page()
        page.add_init_script(HELD_BACK)
        start(page, address).evaluate("link.share = 0.5")
        offers(page, "Play")
        for key in "....":
            page.keyboard.press(key)
        page.keyboard.press("a")
        offers(page, "Loading")  # Nothing after the third second is there.
        page.keyboard.press("Space")
        offers(page, "Play")
        for key in ",,],,":
            page.keyboard.press(key)
        for key in "ab":
            page.keyboard.press(key)
            page.keyboard.press("End")
            hear(page, key.upper())
        expect(page.locator("#hint")).to_contain_text("Loading")
        expect(page.locator("#confirm")).to_be_disabled()
        page.reload()
        page.evaluate("link.share = 1")
        offers(page, "Play")
        for key in "ab":
            page.keyboard.press(key)
            hear(page, key.upper())
        page.locator("#confirm").click()
        finished(page)
    assert list(stored_ratings(study)["score"]) == [100, 100]


def test_a_sound_starts_only_if_the_download_will_stay_ahead_of_it(tmp_path, new_page):
    script = """async (cases) => {
      const { StepAudio } = await import("./static/step-audio.js");
      performance.now = () => 1e6;
      return cases.map(([readyS, pace, fromS, loudUntilS = 0]) => {
        const download = { bytesUpTo: (s) => Math.min(s, loudUntilS) + (loudUntilS ? s / 100 : s) };
        const marks = [{ time: 1000 - 4, bytes: download.bytesUpTo(readyS) - 4 * pace }];
        return StepAudio.prototype.staysAhead.call({ readyS, marks, download }, fromS, 15);
      });
    }"""
    # Seconds that have arrived, seconds that arrive in a second, where the sound would start, and
    # the time after which it takes hardly any bytes.
    early = [(7.5, 0.5, 0), (14, 0, 0), (9, 0.5, 5), (9, 9, 8.5), (3, 0.5, 0, 8)]
    in_time = [(8.1, 0.5, 0), (15, 0, 9), (5, 0.5, 0, 8)]
    with served(noise_study(tmp_path)) as address:
        found = start(new_page(), address).evaluate(
            script, [list(each) for each in early + in_time]
        )
    assert found == [False] * len(early) + [True] * len(in_time)


def test_a_sign_in_page_is_not_played_and_a_proxy_may_ignore_the_range(tmp_path, new_page):
    def cut_short(route):
        reply = route.fetch()
        route.fulfill(content_type="audio/wav", body=reply.body()[:100_001])

    def without_range(route):
        route.fulfill(response=page.request.get(route.request.url))

    def prepared_page(**options):
        made = new_page(**options)
        made.route("**/all", without_range)
        made.route("**/all", cut_short, times=1)
        made.route("**/all", lambda r: r.fulfill(content_type="text/html", body="x" * 999), times=1)
        return made

    with served(noise_study(tmp_path)) as address:
        page = prepared_page(bypass_csp=True)
        recording(lambda **_: page, address, RATE, "window.link = {}")
        heard, sent = from_first_sound(played_to_the_end(page)), first_version(page)
    inner = slice(FADE, SECONDS * RATE - FADE - 1)
    np.testing.assert_allclose(heard[:, inner], sent[:, inner], atol=2**-24, rtol=0)
