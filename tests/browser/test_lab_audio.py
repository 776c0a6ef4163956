"""Uploading and the page Audio in a real browser, on a narrow screen, with axe-core watching."""

import os

import pytest
from playwright.sync_api import expect

from mos_app.lab.uploads.incoming import INCOMING, Incoming
from mos_app.lab.uploads.locations import uploaded_files
from mos_app.study.folder.settings_file import load_settings
from mos_app.web.server import serving_in_background
from support.labs import at, owner_of, until
from support.pages import PHONE, check_page
from support.uploads import clip, laid_out

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(lab, new_page):
    """The page Audio of an empty study, and that study."""
    owner = owner_of(lab)
    study, page = owner.create("New"), new_page(**PHONE)
    with serving_in_background(lab) as root:
        cookies = owner.client._cookies.values()
        page.context.add_cookies([{"name": c.key, "value": c.value, "url": root} for c in cookies])
        page.goto(root + at(study, "audio"))
        yield page, study


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def drop(page, *paths):
    """Drop files and folders as the desktop does, so that the page gets real entries."""
    page.locator(".upload").scroll_into_view_if_needed()
    box, session = page.locator(".upload").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 30, "y": box["y"] + 30, "data": data}
        session.send("Input.dispatchDragEvent", event)


def test_from_dropped_folders_to_study_toml(opened, tmp_path):
    page, study = opened
    files = laid_out("{system}/{item}.wav") | {"ours/p2_003.wav": b"", "ours/model.pt": b"x"}
    files |= {f"ours/{number}.txt": b"" for number in range(120)}  # more than one batch of entries
    check_page(page)
    drop(page, *written(tmp_path / "in", files).iterdir())
    expect(page.locator("#understood h2")).to_have_text("2 systems, a reference and 3 items")
    expect(page.locator("#adding")).to_contain_text("neither audio nor tables: ours/model.pt")
    assert len(uploaded_files(study.folder)) == 129
    check_page(page)

    page.locator("a.cell").first.focus()
    for key in ("ArrowDown", "ArrowRight", " "):
        page.keyboard.press(key)
    expect(page.locator("#player p")).to_have_text("ours/p1_002.wav")
    until(lambda: page.evaluate("document.querySelector('audio').currentTime") > 0)
    assert page.evaluate("document.querySelector('audio').duration") == pytest.approx(0.7)
    page.get_by_label("Name of ours").fill("mine")
    with page.expect_navigation():  # which also waits for the new page's scripts
        page.keyboard.press("Enter")
    expect(page.locator("thead")).to_contain_text("mine")

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files(written(tmp_path, {"p2_003.wav": clip(2, 2)}) / "p2_003.wav")
    page.get_by_label("ours/p2_003.wav").check()
    check_page(page)
    page.get_by_role("button", name="Put them there").tap()
    page.get_by_role("button", name="Confirm").tap()
    page.wait_for_url("**/design")
    assert list(load_settings(study.folder).systems) == ["noisy", "mine"]


def test_a_lost_slice_and_a_lost_reply_are_sent_again(opened, tmp_path, monkeypatch):
    page, study = opened
    content, offsets, write = os.urandom(20 * 2**20), [], Incoming.write

    def failing_after_storing(upload, offset, part):
        write(upload, offset, part)
        offsets.append(offset)
        if len(offsets) == 3:
            raise OSError("The reply is lost.")

    monkeypatch.setattr(Incoming, "write", failing_after_storing)
    page.route("**/uploads/*offset=524288", lambda route: route.abort(), times=1)
    page.set_input_files("#upload-folder", written(tmp_path / "set", {"a.txt": content}))
    expect(page.locator("#adding")).to_contain_text("Added 1 file", timeout=30_000)
    assert (study.folder / "uploads/set/a.txt").read_bytes() == content
    assert offsets[2] == offsets[3]


@pytest.mark.parametrize("ending", ["cancel", "leave"])
def test_an_abandoned_upload_leaves_nothing(opened, tmp_path, ending):
    page, study = opened
    held = []
    page.route("**/uploads/*offset=524288", lambda route: held.append(route))
    page.set_input_files("#upload-folder", written(tmp_path / "set", {"a.wav": bytes(2**21)}))
    expect(page.locator(".amount")).to_have_text("0.5 of 2.1 MB")
    check_page(page)
    assert any((study.folder / INCOMING).iterdir())
    if ending == "cancel":
        page.get_by_role("button", name="Cancel").tap()
        expect(page.locator(".refusal")).to_contain_text("cancelled")
    else:
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("link", name="All studies").tap()
    until(lambda: page.wait_for_timeout(20) or not any((study.folder / INCOMING).iterdir()), 20)
    assert uploaded_files(study.folder) == []
