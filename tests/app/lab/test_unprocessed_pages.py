"""Naming the unprocessed audio on the page Audio, and vouching for a reference on Design."""

import pytest

from mos_app.study.folder.settings_file import load_settings
from support.audio import noisy, scene
from support.design_page import DesignPage
from support.labs import at, finished, owner_of
from support.uploads import AudioPage, encoded


@pytest.mark.slow
def test_a_noisy_reference_is_confirmed_or_becomes_the_unprocessed_audio(lab):
    owner = owner_of(lab)
    page = AudioPage(owner, owner.create("New"))
    files = {
        f"{name}/i{n}.wav": encoded(0.3 * noisy(scene(n)[0], snr, n))
        for name, snr in (("ours", 25), ("reference", 5))
        for n in (1, 2, 3)
    }
    assert "the reference looks noisier than the outputs of ours" in page.upload(files).text()
    page.press("Make it the unprocessed audio")
    assert page.text("#understood h2") == "1 system, the unprocessed audio and 3 items"
    page.press("Update", role=["system", "reference", "system"])
    page.confirm()
    assert "will be withheld" in page.text()
    DesignPage(owner, page.study).type(reference_is_clean=True).press()
    assert load_settings(page.study.folder).reference_is_clean
    assert "noisier" not in page.text()

    twice = page.press("Update", role=["unprocessed", "unprocessed", "system"])
    assert "Only one set of files can be unprocessed" in twice.text
    page.press("Update", role=["system", "unprocessed", "system"])
    assert page.text("#understood h2") == "1 system, the unprocessed audio and 3 items"
    assert "noisier" not in page.text()
    settings = page.confirm()
    assert (settings.unprocessed, settings.reference) == ("uploads/reference", None)
    assert not settings.reference_is_clean

    design = DesignPage(owner, page.study)
    impossible = {each.input["value"] for each in design.soup.select(".offer:has([disabled])")}
    assert "dcr" in impossible and impossible.isdisjoint({"ccr", "ab"})
    design.type(method="ccr").press()
    owner.post(at(page.study, "prepare"))
    assert finished(page.study).is_prepared
    with page.study.stored() as stored:
        assert (stored.design.method.name, stored.design.systems) == ("ccr", ["ours"])
    assert "Missing" not in page.text("#grid") and "unprocessed" in page.text("#grid")
