"""A study with sections is created, amended, copied, merged and published as any other."""

import shutil

import pandas as pd
import pytest

from mos_app import Study, UserError
from mos_app.store.collected import collect
from mos_app.store.progress import read_progress
from mos_app.study.folder.stored_study import open_as_stored
from support.commands import mos, refused
from support.studies import add_item, add_system, edit, make_study, replace_file

FIRST = {"name": "first", "labels": "naturalness", "trials_per_listener": 3}
SECOND = {"name": "second", "method": "dcr", "systems": ["../secretalpha", "../secretbeta"]}


def ratings(folder):
    with open_as_stored(folder) as study:
        return [collect(study.database, each.record).ratings for each in study.sections]


def test_each_init_adds_a_section_and_keeps_the_users_comments(tmp_path, monkeypatch):
    shutil.rmtree(make_study(tmp_path))
    monkeypatch.chdir(tmp_path)
    mos(
        "init",
        "study",
        "secretalpha",
        "secretbeta",
        "--section",
        "natural",
        "--labels",
        "naturalness",
    )
    path = tmp_path / "study/study.toml"
    path.write_text("# Mine.\n" + path.read_text())
    again = ["init", "study", "a=secretalpha", "--reference", "clean", "--method", "similarity"]
    output = mos(*again, "--section", "alike", "--crowd", "--max-listeners", 9)
    assert "natural has 6 scored trials, alike has 3 scored trials" in output
    settings = Study.open("study").settings
    natural, alike = settings.by_section.values()
    assert (natural.labels, natural.reference, natural.checks.volume) == ("naturalness", None, True)
    assert (alike.systems, alike.reference) == ({"a": "../secretalpha"}, "../clean")
    assert settings.max_listeners == 9 and (text := path.read_text()).startswith("# Mine.")
    assert "two sections are named alike" in refused(*again, "--section", "alike")
    assert "exists" in refused(*again) and path.read_text() == text
    mos("init", "plain", "secretalpha")
    assert "without sections" in refused("init", "plain", "secretbeta", "--section", "more")


def test_python_makes_all_sections_at_once_or_none(tmp_path, monkeypatch):
    shutil.rmtree(make_study(tmp_path))
    monkeypatch.chdir(tmp_path)
    sections = [{"name": "a"}, {"name": "b", "method": "dcr", "systems": ["secretbeta"]}]
    with pytest.raises(UserError, match=r"In the section b: .*dcr needs a reference"):
        Study.create("study", ["secretalpha"], sections=sections)
    assert not (tmp_path / "study").exists()
    study = Study.create("study", ["secretalpha"], "clean", sections=sections, title="Both")
    assert [each.systems for each in study.settings.by_section.values()] == [
        ["../secretalpha"],
        ["../secretbeta"],
    ]
    assert study.settings.title == "Both"


def test_one_amendment_changes_several_sections_under_a_listener(run, database):
    running = run(sections=[FIRST, SECOND], database=database)
    running.listener().take()
    under_way = running.listener()
    under_way.take(3)
    replace_file(running.folder, "secretalpha", "hiddenitem0")
    add_system(running.folder, "new")
    edit(running.folder, title="Other")
    text = str(running.study.amend("A fault"))
    assert text.count("Changed title") == 1 and "This is amendment 1." in text
    assert "In the section first: Added the system new." in text
    assert "In the section second: Added" not in text
    record = running.stored.latest().record
    new = [each for each in record.stimuli.values() if each.since]
    assert {each.section for each in new} == {0, 1}
    assert len(record.stimuli) == sum(len(each.catalogue.by_id) for each in record.parts)
    assert not any(each.withdrawn for _, clips, _ in under_way.take()[1:] for each in clips)
    running.listener().take()
    first, second = ratings(running.folder)
    assert "new" in set(first["system"]) and set(second["system"]) == {"secretalpha", "secretbeta"}
    assert list(second["left_out"]).count("replaced in amendment 1") == 1
    counted = sum((each["left_out"] == "").sum() for each in (first, second))
    assert sum(read_progress(running.stored.database, 0).heard.values()) == counted


def test_each_section_keeps_its_own_cells_when_balanced_items_are_added(run, tmp_path):
    sections = [{"name": name, "trials_per_listener": 3} for name in "ab"]
    folder = make_study(tmp_path, items=4, sections=sections)
    rows = "".join(f"hiddenitem{n},{n % 2}\n" for n in range(4))
    (tmp_path / "items.csv").write_text(f"item,talker\n{rows}later,1\n")
    edit(folder, items="../items.csv")
    running = run(folder)
    running.listener().take()
    add_item(folder, "later")
    running.study.amend("One more")
    grids = [each.grid for each in running.stored.latest().record.designs]
    assert len({grid.id_of(cell) for grid in grids for cell in grid.cells()}) == 2 * 5 * 3
    assert len(running.listener().take()) == 2 * (1 + 3)


def test_sections_are_rearranged_only_before_the_first_rating(run):
    running = run(sections=[FIRST])
    edit(running.folder, sections=[SECOND, FIRST])
    assert running.study.amend("More").is_applied
    running.listener().take(2)
    edit(running.folder, sections=[SECOND, FIRST | {"name": "renamed"}])
    with pytest.raises(UserError, match="sections have other names"):
        running.study.amend("Rename")
    assert len(running.listener().take()) == 2 + 6 + 3


def test_copies_that_amended_different_sections_merge(run, tmp_path):
    ours = run(sections=[FIRST, SECOND])
    ours.listener().take()
    theirs = run(ours.study.backup(tmp_path / "copy").folder)
    add_system(ours.folder, "new")
    ours.study.amend("One more")
    sections = list(Study.open(theirs.folder).settings.model_dump(exclude_none=True)["sections"])
    sections[1] |= {"without_items": ["hiddenitem0"], "instructions": "Reworded."}
    edit(theirs.folder, sections=sections)
    theirs.study.amend("A bad item")
    for each in (ours, theirs):
        each.listener().take()
    assert "1 amendment" in str(Study.restore_backup(theirs.folder, ours.folder))
    assert str(Study.open(ours.folder).amend()) == "Nothing differs from what listeners get."
    taken = ours.listener().take()
    assert taken[4][0]["instructions"] == ["Reworded."] and len(taken) == 2 + 3 + 4
    first, second = ratings(ours.folder)
    assert (len(first), len(second)) == (4 * 3, 6 + 6 + 4 + 4)
    assert set(second["item"][second["left_out"] != ""]) == {"hiddenitem0"}


@pytest.mark.slow
def test_an_export_has_each_section_and_repeats_the_whole_test(run, tmp_path):
    running = run(sections=[FIRST, SECOND], section_order="balanced", checks={"gold": True})
    leaving = running.listener()
    leaving.take()
    running.listener().take()
    out = running.study.export(running.folder / "published")
    assert "balanced order" in (out / "README.md").read_text()
    assert [len(pd.read_csv(out / name / "ratings.csv")) for name in ("first", "second")] == [6, 12]
    repeated = run(Study.from_export(tmp_path / "again", out).folder)
    sounds = [
        {(e.section, e.digest) for e in s.stored.record.playable} for s in (running, repeated)
    ]
    assert sounds[0] == sounds[1] and repeated.stored.settings.section_order == "balanced"
    assert len(repeated.listener().take()) == len(running.listener().take())
    leaving.withdraw()
    assert not list(out.rglob("ratings.csv"))
