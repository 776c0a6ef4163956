"""What a report says about the figures and counts that an amendment affects."""

import pandas as pd
import pytest

import mos_app
from support.studies import add_system, edit, make_study, replace_file

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.slow]


def test_correlations_of_a_later_panel_say_whose_they_are(run, tmp_path):
    running = run(seconds=1.5)
    for _ in range(3):
        running.listener().take()
    add_system(running.folder, "later", seconds=1.5)
    running.study.amend("One more")
    for _ in range(2):
        running.listener().take()
    running.study.report(tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "rest only on the 2 listeners who could hear the most" in page


def test_a_pool_with_a_plain_file_blames_the_amendment_and_keeps_whole_numbers(run, tmp_path):
    running = run()
    for _ in range(2):
        running.listener().take()
    other = running.study.ratings()[["listener", "item", "system", "score"]]
    other = other.assign(
        listener="other" + other["listener"], score=other["score"][::-1].to_numpy()
    )
    replace_file(running.folder, "secretalpha", "hiddenitem0")
    running.study.amend("A fault")
    report = mos_app.report([running.folder, other], tmp_path / "out", objective=False)
    assert "2 ratings of replaced or dropped audio were left out" in report.methods
    amendments = pd.read_csv(tmp_path / "out/amendments.csv", dtype=str)
    assert amendments[["amendment", "listeners_before"]].to_numpy().tolist() == [["1", "2"]]


def test_a_dropped_item_keeps_its_sentence_in_the_export(run, tmp_path):
    table = tmp_path / "items.csv"
    sentences = {f"hiddenitem{n}": f"sentence{n // 2}" for n in range(4)}
    pd.DataFrame(sentences.items(), columns=["item", "sentence"]).to_csv(table, index=False)
    folder = make_study(tmp_path / "own", items=4)
    edit(folder, items=str(table))
    running = run(folder)
    running.listener().take()
    edit(running.folder, without_items=["hiddenitem3"])
    running.study.amend("A fault")
    exported = running.study.ratings()
    assert dict(zip(exported["item"], exported["sentence"], strict=True)) == sentences
