"""MUSHRA-1S, the user's own anchors, and the pooling of studies that share them."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import mos_app
from mos_app import Study
from mos_app.errors import UserError
from support.audio import RATE, write
from support.commands import mos, refused
from support.design_page import DesignPage
from support.labs import draft_in, held, owner_of
from support.studies import Running, add_item, add_system, edit, make_study, replace_file
from support.uploads import clip, upload

pytestmark = pytest.mark.usefixtures("no_figures")
SYSTEMS = {"codec": 0, "fair": 12, "good": 30}


def anchored(root, systems=SYSTEMS, anchor="codec", method="mushra-1s", **settings):
    """The anchor is also listed among the systems, which it must leave."""
    root.mkdir(exist_ok=True)
    return make_study(root, systems=systems, method=method, anchors=[f"../{anchor}"], **settings)


def rated(folder, listeners=3, worth=None):
    """Have listeners rate, as simulated ones or else about as `worth` says of each system."""
    running, random = Running(folder), np.random.default_rng(1)

    def choose(step, heard):
        scores = [worth.get(each.system, 97) for each in heard[1:]]
        return [int(score + random.integers(-2, 3)) for score in scores]

    for _ in range(listeners):
        running.listener().take(choose=choose if worth else None)
    return running


def test_a_trial_has_one_system_between_the_two_controls_and_no_bytes_return(tmp_path):
    running = Running(anchored(tmp_path))
    listener = running.listener()
    taken = listener.take()
    sounds = [each.data for each in listener.responses if each.data.startswith(b"RIFF")]
    assert len(taken) == 6 and len(set(sounds)) == len(sounds) == 24
    assert all(len({len(each) for each in sounds[n : n + 4]}) == 1 for n in range(0, 24, 4))
    told = "".join(each.text for each in listener.responses if each.is_json)
    assert not any(name in told for name in (*SYSTEMS, "hiddenitem", "anchor"))
    ratings = running.ratings
    assert set(ratings.groupby("position")["system"].agg(frozenset)) == {
        frozenset({name, "codec", "reference"}) for name in ("fair", "good")
    }
    assert ratings.groupby("system")["slot"].nunique().min() > 1


def test_the_anchor_is_a_control_in_the_report_and_in_its_own_ratings_file(tmp_path):
    folder = rated(anchored(tmp_path)).folder
    mos("report", folder, "--out", tmp_path / "one")
    mos("report", tmp_path / "one/ratings.csv", "--out", tmp_path / "two")
    first, again = (pd.read_csv(tmp_path / name / "systems.csv") for name in ("one", "two"))
    pd.testing.assert_frame_equal(first[again.columns], again)
    assert set(first["system"][first["rank"].notna()]) == {"fair", "good"}
    assert len(pd.read_csv(tmp_path / "two/pairs.csv")) == 1


def test_mushra_plays_own_anchors_beside_its_own_and_screens_by_none_of_them(tmp_path):
    systems = SYSTEMS | {"other": 5}
    folder = anchored(tmp_path, systems, method="mushra")
    edit(folder, anchors=["../codec", "mild=../other"])
    running = rated(folder, 2, {"codec": 97, "mild": 97, "anchor-7kHz": 40})
    loaded = mos_app.read_ratings(folder)
    assert {"codec": "own anchor", "mild": "own anchor"}.items() <= loaded.controls.items()
    assert "anchor-3.5kHz" in loaded.controls and not loaded.exclusions
    assert sorted(running.stored.design.systems) == ["fair", "good"]


def test_an_anchor_is_matched_by_name_and_aligned_with_the_reference(tmp_path):
    make_study(tmp_path, items=2, seconds=1.5, systems={"good": 30})
    for path in (tmp_path / "clean").iterdir():
        late = np.concatenate([np.zeros(RATE // 10), soundfile.read(path)[0]])
        write(tmp_path / "codec" / f"{path.stem}_6k.wav", np.round(late * 64) / 64)
    audio = tmp_path / "good", "--reference", tmp_path / "clean", "--anchor", tmp_path / "codec"
    assert "hiddenitem0_6k.wav" in mos("init", tmp_path / "new", *audio, "--method", "mushra-1s")
    catalogue = Running(tmp_path / "new").stored.record.catalogue
    anchor, reference = (
        soundfile.read(catalogue.version("hiddenitem1", name).path(tmp_path / "new"))[0]
        for name in ("codec", "reference")
    )
    assert np.corrcoef(anchor, reference)[0, 1] > 0.95


@pytest.mark.parametrize(
    ("method", "anchors", "message"),
    [
        ("mushra-1s", [], "needs an anchor"),
        ("mushra-1s", ["codec", "fair"], "1 anchor at most"),
        ("dcr", ["codec"], "takes no anchors"),
        ("mushra", ["clean"], "is the reference"),
        ("mushra", ["good"], "only system is the anchor"),
        ("mushra", ["reference=codec"], "both named reference"),
        ("mushra", ["a=codec", "a=fair"], "Two anchors are named a"),
        ("mushra", ["short"], "the anchor short lacks hiddenitem1"),
        ("mushra", ["nowhere"], "nowhere"),
    ],
)
def test_unusable_anchors_are_refused(tmp_path, monkeypatch, method, anchors, message):
    make_study(tmp_path, items=2, systems=SYSTEMS | {"short": 3})
    (tmp_path / "short/hiddenitem1.wav").unlink()
    monkeypatch.chdir(tmp_path)
    options = [f"--anchor={each}" for each in anchors]
    assert message in refused(
        "init", "new", "good", "--reference=clean", "--method", method, *options
    )
    assert not (tmp_path / "new/study.toml").exists()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["mushra-1s", "mushra"])
def test_a_replaced_anchor_withdraws_its_items_ratings_until_it_is_back(tmp_path, method):
    folder = rated(anchored(tmp_path, method=method), 1).folder
    path = tmp_path / "codec/hiddenitem1.wav"
    original, everything = path.read_bytes(), len(mos_app.read_ratings(folder).counted)
    replace_file(folder, "codec", "hiddenitem1")
    with pytest.raises(UserError, match=r"hiddenitem1\.wav has changed"):
        Running(folder)
    assert "anchor file" in str(Study.open(folder).amend("a wrong file"))
    assert set(mos_app.read_ratings(folder).counted["item"]) == {"hiddenitem0", "hiddenitem2"}
    rated(folder, 1)
    path.write_bytes(original)
    Study.open(folder).amend("it was right")
    counted = mos_app.read_ratings(folder).counted
    assert counted.groupby("listener").size().tolist() == [everything, everything * 2 // 3]


@pytest.mark.slow
def test_systems_and_items_can_be_amended_but_not_which_anchor_there_is(tmp_path):
    running = rated(anchored(tmp_path), 2)
    folder, under_way = running.folder, running.listener()
    under_way.take(1)
    add_system(folder, "new")
    add_item(folder, "later")
    edit(folder, without_systems=["fair"])
    Study.open(folder).amend("more")
    assert all("fair" not in {c.system for c in heard} for _, heard, _ in under_way.take())
    ratings = rated(folder, 2).ratings
    assert set(ratings["system"][ratings["item"] == "later"]) == {
        *("good", "new", "codec", "reference")
    }
    assert "Nothing differs" in str(Study.open(folder).amend())
    mos("report", folder, "--out", tmp_path / "report")
    edit(folder, anchors=["../good"])
    with pytest.raises(UserError, match="anchors was"):
        Study.open(folder).amend("another")


@pytest.mark.slow
def test_a_backup_and_a_lost_clip_find_the_anchor(tmp_path):
    running = rated(anchored(tmp_path), 1)
    lost = running.stored.record.catalogue.version("hiddenitem0", "codec").path(running.folder)
    lost.unlink()
    mos("backup", running.folder, "--out", tmp_path / "far/away")
    assert Study.open(tmp_path / "far/away").settings.anchors == ["../../codec"]
    assert (tmp_path / "far/away/prepared" / lost.name).exists()
    shutil.rmtree(tmp_path / "codec")  # A study that has lost its sources still runs.
    assert len(rated(tmp_path / "far/away", 1).ratings) == 36


@pytest.mark.slow
def test_a_repeat_of_an_export_pools_with_the_original(tmp_path):
    folder = rated(anchored(tmp_path, checks={"gold": True, "traps": True})).folder
    mos("export", folder, "--out", tmp_path / "export")
    mos("init", tmp_path / "again", "--from", tmp_path / "export")
    assert rated(tmp_path / "again").stored.design.anchors == ["codec"]
    pool = mos_app.read_ratings([tmp_path / "export", tmp_path / "again"])
    assert any("anchor of every item" in note for note in pool.notes) and not pool.exclusions


@pytest.fixture
def two_studies(tmp_path):
    """The second group squeezes the scale from below, and has other names for the same audio."""
    first = anchored(tmp_path / "a", {"codec": 0, "fair": 12})
    second = anchored(tmp_path / "b", {"low": 0, "good": 30}, "low")
    for path in (tmp_path / "b").glob("*/hiddenitem0.wav"):
        path.rename(path.with_name("other.wav"))
    return first, second


@pytest.mark.slow
def test_studies_that_share_the_audio_link_whatever_its_names(tmp_path, two_studies):
    first, second = two_studies
    rated(first, 4, {"codec": 17, "fair": 77})
    rated(second, 4, {"low": 57, "good": 87})
    for name, inputs in {
        "one": [first],
        "two": [second],
        "studies": [first, second],
        "files": [tmp_path / "one/ratings.csv", tmp_path / "two/ratings.csv"],
        "again": [tmp_path / "files/ratings.csv"],
    }.items():
        mos("report", *inputs, "--out", tmp_path / name)
    pairs = [pd.read_csv(tmp_path / name / "pairs.csv") for name in ("studies", "files", "again")]
    # Both lie three quarters of the way up. Plain means differ by 10, and one shift gives 30.
    assert abs(pairs[0]["difference"].item()) < 2 and pairs[0]["p"].item() > 0.05
    for other in pairs[1:]:
        pd.testing.assert_frame_equal(pairs[0], other)
    for name in ("studies", "files", "again"):
        page = (tmp_path / name / "report.html").read_text()
        assert "the shared anchor (codec)" in page and "the anchor of every item" in page
    tables = [pd.read_csv(tmp_path / name / "ratings.csv") for name in ("one", "two")]
    pd.concat(tables).to_csv(tmp_path / "pasted.csv", index=False)
    with pytest.raises(UserError, match="a file of its own"):
        mos_app.read_ratings(tmp_path / "pasted.csv")
    tables[1].drop(columns="anchor_digest").to_csv(tmp_path / "bare.csv", index=False)
    with pytest.raises(UserError, match="lacks the columns"):
        mos_app.read_ratings([first, tmp_path / "bare.csv"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "items", "message"),
    [
        ("low", ["hiddenitem1"], "same reference but another anchor file for hiddenitem1"),
        ("clean", ["other", "hiddenitem1", "hiddenitem2"], "no item has the same reference"),
        ("clean", ["hiddenitem1"], None),
    ],
)
def test_other_audio_under_the_same_names_is_noticed(two_studies, system, items, message):
    first, second = two_studies
    for seed, item in enumerate(items):
        replace_file(second, system, item, seed=seed)
    inputs = [rated(each, 2).folder for each in (first, second)]
    if message:
        with pytest.raises(UserError, match=message):
            mos_app.read_ratings(inputs)
    else:
        pool = mos_app.read_ratings(inputs)
        assert any("2 of 4 recordings" in note for note in pool.notes)
        assert pool.table["item"].nunique() == 4


@pytest.mark.slow
def test_a_plan_counts_one_system_in_each_trial(tmp_path):
    few, many = (mos_app.plan(20, method="mushra-1s", systems=n, items=60).table for n in (2, 20))
    assert many["paid_minutes"].min() > 5 * few["paid_minutes"].min()
    anchored(tmp_path, items=16)
    systems, reference, anchor = (
        tmp_path / name for name in ("{system}/{item}.wav", "clean", "codec")
    )
    new = Study.create(
        tmp_path.with_suffix(".new"),
        systems,
        reference=reference,
        method="mushra-1s",
        anchors=anchor,
        difference=20,
    )
    assert new.settings.max_listeners >= 3 and "2 systems: fair, good" in new.describe()


@pytest.mark.slow
def test_the_lab_offers_only_uploaded_folders_as_anchors(lab):
    study = held(lab, draft_in(lab.folder))
    owner = owner_of(lab)
    upload(owner, study, {f"codec/hiddenitem{n}.wav": clip(n) for n in range(3)})
    page = DesignPage(owner, study).type(method="mushra-1s")
    assert "needs an anchor" in page.errors["anchors"]
    page.preview("add:s.anchors").type({"anchors.0.v": "../clean"})
    assert page.press() == 422 and "uploads" in page.errors["anchors.0.v"]
    assert page.type({"anchors.0.v": "uploads/codec"}).press() == 303, page.errors
    assert page.written["anchors"] == ["uploads/codec"]
    assert page.type(method="acr").press() == 303 and "anchors" not in page.written


def test_only_the_sections_that_take_anchors_get_them(tmp_path):
    sections = [{"name": "close"}, {"name": "plain", "method": "acr"}]
    running = Running(anchored(tmp_path, sections=sections))
    assert [each.design.anchors for each in running.stored.sections] == [["codec"], []]
    assert {len(heard) for _, heard, _ in running.listener().take()} == {0, 1, 4}


@pytest.mark.slow
def test_copies_cannot_merge_a_new_anchor_with_ratings_against_the_old_one(tmp_path):
    folder = rated(anchored(tmp_path), 1).folder
    copy = Study.open(folder).backup(tmp_path / "copy").folder
    add_system(copy, "new")
    Study.open(copy).amend("one more")
    replace_file(folder, "codec", "hiddenitem1")
    Study.open(folder).amend("a wrong file")
    with pytest.raises(UserError, match="replaced the anchor codec of hiddenitem1"):
        Study.restore_backup(copy, folder)
