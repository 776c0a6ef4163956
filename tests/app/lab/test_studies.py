"""Finding, opening and closing the studies of a lab, whatever state their folders are in."""

import gc
import re
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from mos_app import Lab, Study
from support.labs import LabListener, Visitor, at, finished, held, owner_of, study_in, until
from support.needs import ROOT
from support.studies import edit, replace_file, stored_ratings


def checked(lab, folder):
    """Return a study once the lab has looked at it."""
    study = held(lab, folder)
    study.check()
    return finished(study)


def close(study):
    until(lambda: study.close_if_idle(0) or not study._hosted)


def test_a_study_that_the_command_line_adds_is_prepared_and_served(lab):
    folder = study_in(lab.folder, prepared=False)
    study = held(lab, folder)
    until(lambda: study.is_prepared)
    LabListener(lab, study).rate(2)
    assert lab.addresses == {folder: study.address}
    assert len(Study.open(folder).ratings()) == 2
    Study.open(folder).set_state("paused")
    assert ">Paused<" in owner_of(lab).get("/lab/").text


def test_an_idle_study_is_freed_and_its_listener_goes_on(lab):
    folder = study_in(lab.folder)
    study = held(lab, folder)
    listener = LabListener(lab, study).rate()
    study.close_if_idle(60)
    app = weakref.ref(study._hosted._app)
    close(study)
    gc.collect()
    assert app() is None
    owner = owner_of(lab)
    assert "1 listener has started" in owner.get("/lab/").text
    Study.open(folder).set_state("paused")
    assert ">Paused<" in owner.get("/lab/").text
    listener.rate()
    assert list(stored_ratings(folder)["position"]) == [1, 2]


def test_edits_that_are_not_applied_never_keep_listeners_out(lab):
    folder = study_in(lab.folder)
    study = held(lab, folder)
    listener = LabListener(lab, study).rate()
    edit(folder, title="Half finished", method="dcr")
    replace_file(lab.folder.parent / "audio-of-secretstudy/study", "secretalpha", "hiddenitem0")
    lab.close()
    with Lab(lab.folder) as again:
        study = checked(again, folder)
        resumed = LabListener(again, study)
        resumed.client._cookies, resumed.csrf = listener.client._cookies, listener.csrf
        assert "Half finished" not in resumed.rate().get("/").text
        assert "method, title" in owner_of(again).get(at(study, "run")).text
        close(study)
        (folder / "study.toml").write_text("not = toml = at all")
        resumed.rate()
        assert not study.problem


DAMAGE = {
    "not valid TOML": lambda folder: (folder / "study.toml").write_text("a = = 1"),
    "ratings.sqlite is missing": lambda folder: (folder / "ratings.sqlite").unlink(),
    "ratings.sqlite": lambda folder: (folder / "ratings.sqlite").write_bytes(b"x" * 9000),
    "does not hold a study": lambda folder: (folder / ".mos-address").write_text("?"),
    "entry.json is damaged": lambda folder: (folder / ".mos-lab-entry.json").write_text("{"),
    "holds no study.toml": lambda folder: (folder / "study.toml").unlink(),
    "is missing or changed": lambda folder: [
        shutil.rmtree(each) for each in (folder / "prepared", folder / "../../audio-of-damaged")
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("message", DAMAGE)
def test_one_damaged_study_is_explained_and_does_not_stop_another(lab, message):
    lab.close()
    damaged, sound = study_in(lab.folder, "damaged"), study_in(lab.folder, "sound")
    shutil.copytree(damaged, lab.folder.parent / "whole")
    DAMAGE[message](damaged)
    with Lab(lab.folder) as again:
        study, owner = checked(again, damaged), owner_of(again)
        LabListener(again, held(again, sound)).rate()
        assert owner.get("/lab/").text.count("Needs attention") == 1
        for page in ("audio", "design", "run", "report", "manage"):
            reply = owner.get(at(study, page))
            assert message in reply.text, page
            assert str(lab.folder) not in re.sub("`.*?`", "", reply.text)
        assert message not in Visitor(again).get(f"/{study.address}/").text

        for name in (".mos-address", ".mos-lab-entry.json"):
            (damaged / name).unlink(missing_ok=True)
        shutil.copytree(lab.folder.parent / "whole", damaged, dirs_exist_ok=True)
        owner.post(at(study, "retry"))
        assert not checked(again, damaged).problem
        LabListener(again, study).rate()


def test_a_database_that_is_lost_and_restored_needs_no_restart_of_the_lab(lab):
    folder = study_in(lab.folder)
    study = held(lab, folder)
    listener = LabListener(lab, study).rate()
    Study.open(folder).backup(lab.folder.parent / "backup")
    listener.rate()
    (folder / "ratings.sqlite").unlink()
    until(lambda: study.close_if_idle(3600) or not study._hosted)
    assert "mos restore" in owner_of(lab).get(at(study, "run")).text
    Study.restore_backup(lab.folder.parent / "backup", folder)
    assert not checked(lab, folder).problem
    listener.rate()
    assert len(stored_ratings(folder)) == 3


def test_a_backup_in_the_labs_folder_never_takes_the_studys_place(lab):
    folder = study_in(lab.folder)
    address = held(lab, folder).address
    lab.close()
    Study.open(folder).backup(lab.folder / "a-backup")
    with Lab(lab.folder) as again:
        assert again.addresses == {folder: address}
        page = owner_of(again).get(at(held(again, lab.folder / "a-backup"), "run")).text
        assert "a-backup is a copy of secretstudy, so only that one is served" in page
        shutil.move(folder, lab.folder.parent / "lost")
        LabListener(again, held(again, lab.folder / "a-backup")).rate()
        assert again.addresses == {lab.folder / "a-backup": address}


def test_neither_of_two_equal_copies_is_served(lab):
    folder = study_in(lab.folder)
    lab.close()
    shutil.copytree(folder, lab.folder / "one")
    folder.rename(lab.folder / "other")
    with Lab(lab.folder) as again:
        assert again.addresses == {}
        assert "neither is served" in str(held(again, lab.folder / "one").problem)


def test_a_renamed_folder_keeps_its_address_and_its_people(lab):
    folder, colleague = study_in(lab.folder), owner_of(lab).invite("colleague")
    study = checked(lab, folder)
    study.change_entry(shared_with=[colleague.id])
    close(study)
    renamed = held(lab, folder.rename(lab.folder / "renamed"))
    assert renamed.address == study.address
    assert colleague.get(at(renamed, "run")).status_code == 200
    LabListener(lab, renamed).rate()


@pytest.mark.parametrize("name", ["../up", "dot.", "融合", ".mos-lab", "a" * 80, "x/y\\z"])
def test_any_name_gives_one_new_plain_folder_inside_the_lab(lab, name):
    owner = owner_of(lab)
    first, second = owner.create(name), owner.create(name)
    assert first.entry.name == name and first.folder != second.folder
    assert first.folder.parent == second.folder.parent == lab.folder
    assert first.folder.name.replace("-", "").isalnum()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_studies_of_each_release_open_in_a_lab(tmp_path, quick_passwords, version):
    root = shutil.copytree(ROOT / f"tests/fixtures/format-{version}", tmp_path / "old")
    folder = next(root.glob("*/ratings.sqlite")).parent
    before = len(stored_ratings(folder))
    for other in {each.parent for each in root.glob("*/study.toml")} - {folder}:
        shutil.rmtree(other)
    with Lab(root) as lab:
        study = checked(lab, folder)
        assert study.is_prepared and not study.problem
        assert owner_of(lab).get(f"/{study.address}/experimenter/").status_code == 200
    assert len(stored_ratings(folder)) == before > 0


def test_slow_spectrograms_turn_away_neither_listeners_nor_each_other(lab, monkeypatch):
    study, owner, release = held(lab, study_in(lab.folder)), owner_of(lab), threading.Event()
    listener, drawing = LabListener(lab, study).rate(), []

    def draw(_):
        drawing.append(1)
        release.wait()
        return b""

    monkeypatch.setattr("mos_app.web.request_gate.STALLED_S", 0.01)
    monkeypatch.setattr("mos_app.web.listening.spectrogram_png", draw)
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(owner.get, [f"/{study.address}/experimenter/spectrogram-1.png"] * 6)
        try:
            until(lambda: len(drawing) >= 2)
            listener.rate()
        finally:
            release.set()
        assert [each.status_code for each in replies] == [200] * 6
