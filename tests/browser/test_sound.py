"""What really leaves the page, recorded from the audio graph."""

import numpy as np
import pytest
from playwright.sync_api import expect

from support.audio import RATE, write
from support.commands import served
from support.pages import (
    CATCH_CONTEXTS,
    finished,
    listen,
    playing_again,
    recorded,
    recorded_output,
    recording,
)
from support.studies import make_study


def tone_study(root, samples, **settings):
    study = make_study(root, items=1, systems={"only": 10}, **settings)
    for folder in ("clean", "only"):
        write(root / folder / "hiddenitem0.wav", samples)
    return study


@pytest.mark.slow
def test_mono_reaches_both_ears_at_its_pitch_and_level_at_any_output_rate(tmp_path, new_page):
    tone = 0.3 * np.sin(2 * np.pi * 500 * np.arange(RATE // 2) / RATE)
    with served(tone_study(tmp_path, tone)) as address:
        for rate in (16000, 44100, 96000):
            page = recording(new_page, address, rate)
            listen(page)
            left, right = recorded(page)
            assert np.array_equal(left, right)
            assert np.abs(np.fft.rfft(left)).argmax() * rate / len(left) == pytest.approx(
                500, abs=2
            )
            assert 20 * np.log10(np.median(np.abs(left[np.abs(left) > 1e-3]))) == pytest.approx(
                -26, abs=0.5
            )


@pytest.mark.slow
def test_the_output_is_open_before_the_first_sound_and_until_the_test_ends(tmp_path, new_page):
    tone = 0.3 * np.sin(2 * np.pi * 500 * np.arange(RATE // 2) / RATE)
    with served(tone_study(tmp_path, tone)) as address:
        page = recording(new_page, address, RATE, CATCH_CONTEXTS)
        listen(page)
        recorded_output(page)
        pause = recorded_output(page)
        assert pause.size and pause.min() == pause.max() and 0 < pause.max() < 10 ** (-90 / 20)

        # The system may close the output, as a call does. It then gets time to open again.
        page.evaluate("contexts[0].suspend()")
        recorded_output(page)
        with playing_again(page):
            page.keyboard.press("Space")
        assert np.flatnonzero(recorded(page)[0])[0] > 0.3 * RATE

        page.keyboard.press("3")
        page.keyboard.press("Enter")
        finished(page)
        page.wait_for_function("() => contexts[0].state === 'suspended'")


def test_mushra_switches_keep_the_position_never_click_and_loop(tmp_path, new_page):
    # A slow glide: where it has got to tells the position, and any jump in it is a click.
    glide = 0.3 * np.sin(2 * np.pi * np.cumsum(np.linspace(100, 300, 2 * RATE)) / RATE)
    with served(tone_study(tmp_path, glide, method="mushra")) as address:
        page = recording(new_page, address, RATE)
        expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
        for key in "rabcabrc":
            page.keyboard.press(key)
            expect(page.get_by_role("button", name="Stop")).to_be_visible()
            page.wait_for_timeout(330)
        page.keyboard.press("Space")
        heard = np.trim_zeros(recorded(page)[0])
    assert len(heard) > 2.3 * RATE
    assert np.abs(np.diff(heard)).max() < 1.2 * np.abs(heard).max() * 2 * np.pi * 300 / RATE
    frames = heard[: len(heard) // 3200 * 3200].reshape(-1, 3200)
    pitches = np.abs(np.fft.rfft(frames * np.hanning(3200), RATE)).argmax(axis=1)
    np.testing.assert_allclose(pitches, 110 + 20 * (np.arange(len(pitches)) % 10), atol=6)


@pytest.mark.parametrize("rate", [44100, 48000])
@pytest.mark.slow
def test_the_band_of_a_16_khz_clip_stays_flat_and_gains_no_images(tmp_path, new_page, rate):
    time = np.arange(RATE) / RATE
    tones = 0.1 * sum(np.sin(2 * np.pi * hz * time) for hz in (1000, 4000, 7000))
    with served(tone_study(tmp_path, tones)) as address:
        page = recording(new_page, address, rate)
        listen(page)
        heard = np.trim_zeros(recorded(page)[0])[rate // 4 :][: rate // 2]
    spectrum = np.abs(np.fft.rfft(heard * np.hanning(len(heard)), rate))
    levels_db = 20 * np.log10(spectrum / spectrum[1000] + 1e-12)
    np.testing.assert_allclose(levels_db[[4000, 7000]], 0, atol=0.05)
    assert levels_db[8000:].max() < -70
