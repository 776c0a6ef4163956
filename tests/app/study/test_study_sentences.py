"""A study knows its items' sentences, whenever it was made. The audio is synthetic."""

import shutil

import pandas as pd
import pytest

from mos_app import Study
from mos_app.results.options import Options
from mos_app.study.folder import current_sources
from mos_app.study.folder.stored_sentences import UNCHECKED
from mos_app.study.folder.stored_study import open_as_stored
from mos_app.study.ratings import interim_analyses
from mos_app.study.ratings.load import load
from support.audio import noisy, speech, write
from support.commands import mos
from support.studies import Running, edit, make_study

pytestmark = pytest.mark.slow


def add(root, item, sentence, snr):
    """Write one version of a sentence. Each copy of the reference has a gain of its own."""
    clean = speech(sentence, seconds=0.6)
    write(root / "clean" / f"{item}.wav", clean * (0.5 + snr / 50))
    for name, gain in (("a", 0), ("b", 10)):
        write(root / name / f"{item}.wav", 0.3 * noisy(clean, snr + gain, sentence))


def created(root, sentences=(1, 2, 3), snrs=(0, 5), **settings):
    for number, sentence in enumerate(sentences):
        for snr in snrs:
            add(root, f"s{number}_{snr}", sentence, snr)
    systems = [root / "a", root / "b"]
    return Study.create(root / "study", systems, root / "clean", practice_trials=0, **settings)


def rated(study):
    running = Running(study.folder)
    for _ in range(2):
        running.listener().take()
    running.study.close()
    return study


def older(root, monkeypatch, **settings):
    """Make a study that froze no sentences, as earlier releases did."""
    with monkeypatch.context() as patch:
        patch.setattr(current_sources, "with_study_sentences", lambda _, __, manifest: manifest)
        return rated(created(root, **settings))


def groups(table):
    pairs = table.drop_duplicates("item").sort_values("item")
    return sorted(" ".join(items) for _, items in pairs.groupby("sentence")["item"])


def loaded(*sources):
    return load([getattr(each, "folder", each) for each in sources], Options(), objective=False)


def design_of(study):
    with open_as_stored(study.folder) as stored:
        return stored.design


def remove_audio(root):
    for name in ("a", "b", "clean"):
        shutil.rmtree(root / name)


THREE = ["s0_0 s0_5", "s1_0 s1_5", "s2_0 s2_5"]


def test_a_new_study_freezes_the_sentences_of_references_that_nobody_hears(tmp_path):
    study = created(tmp_path)
    assert "6 items are versions of 3 sentences, going by their references." in study.describe()
    draft = study._draft.design
    rated(study)
    remove_audio(tmp_path)
    assert design_of(study).attributes == draft.attributes
    assert design_of(study).sentences["s1_5"] == "s1_0"
    assert groups(study.ratings()) == THREE


def test_a_study_that_shares_nothing_says_nothing(tmp_path):
    study = rated(created(tmp_path, snrs=[0]))
    assert "sentence" not in study.describe().replace(str(tmp_path), "")
    remove_audio(tmp_path)
    assert "sentence" not in study.ratings()
    assert (loaded(study).items, loaded(study).notes) == (None, [])


def test_a_shared_target_speaker_is_no_shared_sentence(tmp_path):
    assert "sentence" not in rated(created(tmp_path, method="similarity")).ratings()


def test_a_sample_has_each_sentence_once(tmp_path):
    study = created(tmp_path, snrs=range(6), sample=3)
    assert [item[:2] for item in study.settings.use_items] == ["s0", "s1", "s2"]


def test_an_older_study_keeps_what_it_found_and_its_backup_too(tmp_path, monkeypatch):
    study = older(tmp_path, monkeypatch)
    assert not design_of(study).sentences
    assert groups(study.ratings()) == THREE
    backup = study.backup(tmp_path / "backup")
    remove_audio(tmp_path)
    assert groups(study.ratings()) == groups(backup.ratings()) == THREE


def test_an_older_study_without_its_sources_uses_its_clips_or_warns(tmp_path, monkeypatch):
    unheard = older(tmp_path / "acr", monkeypatch)
    heard = older(tmp_path / "dcr", monkeypatch, method="dcr")
    remove_audio(tmp_path / "acr")
    remove_audio(tmp_path / "dcr")
    assert UNCHECKED in loaded(unheard).notes
    assert UNCHECKED not in loaded(heard).notes
    assert groups(heard.ratings()) == THREE


def test_a_later_items_table_counts_in_reports_exports_and_early_stopping(tmp_path, monkeypatch):
    study, seen = rated(created(tmp_path)), []
    items = design_of(study).items
    table = pd.DataFrame(
        {"item": items, "Sentence": ["x", "", "x", "", "y", ""], "snr": [0, 5] * 3}
    )
    table.to_csv(tmp_path / "listed.csv", index=False)
    edit(study.folder, items="../listed.csv")
    monkeypatch.setattr(interim_analyses, "is_stopping_rule_met", lambda each, _: seen.append(each))
    expected = ["s0_0 s0_5 s1_0 s1_5", "s2_0 s2_5"]
    assert list(loaded(study).items) == ["item", "snr", "sentence"]
    for _ in ("with the table", "without it"):
        with open_as_stored(study.folder) as stored:
            interim_analyses.is_rule_met(stored, [0.5])
        assert seen[-1].sentences == loaded(study).sentences
        assert groups(study.ratings()) == groups(loaded(study).to_table()) == expected
        (tmp_path / "listed.csv").unlink(missing_ok=True)


def test_an_amendment_freezes_old_and_new_items(tmp_path, monkeypatch):
    study = older(tmp_path, monkeypatch)
    add(tmp_path, "again", 2, 9)
    add(tmp_path, "new", 4, 9)
    study.amend("More items.")
    sentences = pd.Series(design_of(study).sentences, name="sentence").rename_axis("item")
    assert groups(sentences.reset_index()) == ["again s1_0 s1_5", "new", THREE[0], THREE[2]]
    assert sentences["again"] == "s1_0"


def test_a_corrected_reference_leaves_the_sentence_that_it_wrongly_had(tmp_path):
    study = rated(created(tmp_path, method="dcr"))
    add(tmp_path, "s0_0", 4, 0)
    study.amend("The wrong file was copied.")
    sentences = design_of(study).sentences
    assert sentences["s0_0"] != sentences["s0_5"]
    assert sentences["s1_0"] == sentences["s1_5"]


def test_pooled_studies_share_the_sentences_whose_references_are_the_same(tmp_path):
    one = rated(created(tmp_path / "one", sentences=(1, 2), snrs=[0]))
    other = rated(created(tmp_path / "other", sentences=(2, 3), snrs=[5]))
    assert groups(loaded(one, other).items) == ["s0_0", "s0_5 s1_0", "s1_5"]


def test_pooled_studies_keep_apart_other_sentences_of_the_same_name(tmp_path):
    one = rated(created(tmp_path / "one", sentences=(1, 2)))
    other = rated(created(tmp_path / "other", sentences=(3, 4)))
    assert loaded(one, other).items["sentence"].value_counts().tolist() == [2] * 4


def test_a_pooled_file_without_sentences_erases_none(tmp_path):
    study, path = rated(created(tmp_path)), tmp_path / "more.csv"
    more = study.ratings()[["listener", "item", "system", "score"]].replace({"s2_5": "extra"})
    more.assign(listener="other " + more["listener"], score=6 - more["score"]).to_csv(
        path, index=False
    )
    assert groups(loaded(study, path).items) == ["extra", *THREE]


@pytest.mark.parametrize(("method", "items"), [("ab", 6), ("ab", 7), ("acr", 6)])
def test_a_new_study_says_if_its_items_can_never_show_a_preference(tmp_path, method, items):
    make_study(tmp_path, items, seconds=0.2, systems={"a": 0, "b": 10, "c": 20})
    said = mos("init", tmp_path / "new", *(tmp_path / name for name in "abc"), "--method", method)
    is_warned = "at least 7 to show one among 3 pairs. Add items" in said
    assert is_warned == ((method, items) == ("ab", 6))
