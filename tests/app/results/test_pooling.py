"""`mos report A B`, and leaving things out."""

import shutil

import numpy as np
import pandas as pd
import pytest

import mos_app
from mos_analysis import AnalysisError, analyse
from mos_analysis.simulation import simulate_ratings
from mos_app import UserError
from mos_app.reporting.findings import findings
from mos_app.reporting.methods_text import methods_paragraph
from mos_app.results.options import Options
from support.commands import mos, refused
from support.results import results_of
from support.studies import SYSTEMS, replace_file

pytestmark = pytest.mark.usefixtures("no_figures")


def rated(run, listeners, **settings):
    running = run(**settings)
    for _ in range(listeners):
        running.listener().take()
    return running


def saved(path, means, names, seed, listeners=8):
    table = simulate_ratings(means, listeners, 8, np.random.default_rng(seed))
    table["system"] = table["system"].map(
        dict(zip(sorted(set(table["system"])), names, strict=True))
    )
    table.assign(score=table["score"].round().clip(1, 5).astype(int)).to_csv(path, index=False)
    return path


@pytest.mark.slow
def test_listeners_of_two_studies_stay_different_people_however_they_are_joined(run, tmp_path):
    one, other = rated(run, 6), rated(run, 4, seed=8)
    exports = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for running, path in zip((one, other), exports, strict=True):
        running.study.ratings().to_csv(path, index=False)
    pasted = tmp_path / "pasted.csv"
    pasted.write_text(exports[0].read_text() + exports[1].read_text())
    mos("report", one.folder, other.folder, "--out", tmp_path / "out")
    expected = pd.read_csv(tmp_path / "out/pairs.csv")
    assert set(expected["listeners"]) == {10}
    ways = [exports, [one.folder, exports[1]], [pasted], [tmp_path / "out/ratings.csv"]]
    found = [results_of(way, Options(), objective=False).tables()["pairs"] for way in ways]
    found.append(analyse(pd.concat([one.study.ratings(), other.study.ratings()])).pairs)
    for pairs in found:
        pd.testing.assert_frame_equal(pairs, expected, check_dtype=False)
    assert "pooled from 2 tests" in (tmp_path / "out/report.html").read_text()

    pd.read_csv(pasted).drop(columns=["study", "identity"]).to_csv(
        pasted, index=False
    )  # as 0.1.0 wrote them
    assert "two people share the name" in refused("report", pasted, "--out", tmp_path / "out")


@pytest.mark.slow
def test_one_panel_id_in_two_studies_is_one_listener(run, tmp_path):
    asked = {"name": "device", "question": "Which?", "choices": ["phone", "laptop"]}
    panel = {"recruiting": "panel", "id_parameter": "id", "completion_code": "DONE"}
    studies = [run(**panel, seconds=0.1, seed=seed, intake=[asked]) for seed in (1, 2)]
    for number, running in enumerate(studies, start=1):
        for id_ in ("ann", "bob", "cy", "17", f"only{number}"):
            listener = running.listener(id=id_)
            listener.take(1, lambda *_, choice=number if id_ == "ann" else 1: [choice])
            listener.take()
    studies[1].study.exclude("L003", "A reason")
    folders = [each.folder for each in studies]
    results = results_of(folders, Options(), objective=False)
    assert "3 people took more than one of the pooled tests" in " ".join(results.ratings.notes)

    # The reference is one table that names the people. "17" may be two of them.
    people = {"L001": "ann", "L002": "bob", "L003": "cy"}
    tables = [each.study.ratings().query("excluded == ''") for each in studies]
    named = pd.concat(
        table[["item", "system", "score"]].assign(
            listener=table["listener"].map(people).fillna(f"{n}" + table["listener"]), lineup=n
        )
        for n, table in enumerate(tables)
    )
    mos("report", *folders, "--by", "device", "--out", tmp_path / "out")
    again = results_of(tmp_path / "out/ratings.csv", Options())
    assert "By the column same_person, 2 of its listeners are 1 person." in again.ratings.notes
    columns = ["listeners", "difference", "ci_low", "p"]
    for found in (results, again):
        assert set(found.overall.pairs["listeners"]) == {7}
        pd.testing.assert_frame_equal(found.overall.pairs[columns], analyse(named).pairs[columns])
    overlapping = results_of([folders[0], tmp_path / "out/ratings.csv"], Options(), False)
    assert len(overlapping.ratings.table) == len(results.ratings.table)
    assert set(overlapping.overall.pairs["listeners"]) == {7}

    # There are ann, bob, cy, only1, only2 and two called 17.
    for methods in map(methods_paragraph, (results, again, overlapping)):
        assert methods.startswith("7 listeners gave") and "3 people took more than one" in methods
        assert "1 session of a listener who counts in another test was excluded" in methods
        assert "which leaves 7 listeners" in methods and "pooled from 2 tests" in methods
    unscreened = results_of(tmp_path / "out/ratings.csv", Options(screen=(), by=["device"]))
    assert unscreened.overall.ratings["listener"].nunique() == 7
    assert len(unscreened.overall.ratings) == len(results.ratings.table)
    assert "bob" not in (tmp_path / "out/ratings.csv").read_text()
    studies[0].study.exclude("L003", "A reason")
    results = results_of(folders, Options(), objective=False)
    assert "1 of 7 listeners was excluded." in " ".join(findings(results, results.overall))
    assert "which leaves 6 listeners" in methods_paragraph(results)


@pytest.mark.slow
def test_pooled_studies_are_named_after_their_inputs(run, tmp_path):
    berlin, seoul = (rated(run, 4, seed=seed).study.ratings() for seed in (1, 2))
    paths = [tmp_path / "berlin.csv", tmp_path / "seoul.csv"]
    berlin.to_csv(paths[0], index=False)
    seoul.head(len(seoul) * 3 // 4).to_csv(paths[1], index=False)
    report = mos_app.report(paths, by="study")
    counts = report.tables()["by-study"].groupby("level")["n"].sum()
    assert dict(counts) == {"berlin.csv": len(berlin), "seoul.csv": len(seoul) * 3 // 4}
    key = f"{berlin['study'][0]} is berlin.csv and {seoul['study'][0]} is seoul.csv."
    assert key in " ".join(report.notes)


def test_copies_of_an_unused_study_are_different_studies(run, tmp_path):
    one = run()
    one.study.close()
    shutil.copytree(one.folder, one.folder.with_name("second"))
    studies = [run(one.folder), run(one.folder.with_name("second"))]
    for running in studies:
        running.listener().take(1)
    assert len({running.study.ratings()["study"][0] for running in studies}) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "dcr"},
        {"method": "p835"},
        {"labels": "impairment"},
        {"questions": {"quality": {"text": "How natural is the voice?"}}},
    ],
)
def test_different_questions_are_never_pooled(run, tmp_path, settings):
    one, other = rated(run, 1), rated(run, 1, **settings)
    exports = [each.study.ratings() for each in (one, other)]
    exports[1].to_csv(tmp_path / "other.csv", index=False)
    for second in (other.folder, tmp_path / "other.csv"):
        with pytest.raises(UserError, match="asked different questions"):
            results_of([one.folder, second], Options(), objective=False)
    pd.concat(exports).to_csv(tmp_path / "pasted.csv", index=False)
    with pytest.raises(UserError, match=r"different questions|mixes the methods"):
        results_of(tmp_path / "pasted.csv", Options())


def test_nothing_counts_twice_and_simulated_ratings_stay_apart(run, tmp_path):
    running = rated(run, 2)
    running.study.ratings().to_csv(tmp_path / "export.csv", index=False)
    running.listener().take()
    out = ["--out", tmp_path / "out"]
    export = tmp_path / "export.csv"
    for inputs in ([running.folder] * 2, [running.folder, export], [export, running.folder]):
        assert len(results_of(inputs, Options(), objective=False).ratings.counted) == 27
    assert "adds no rating" in mos("report", running.folder, export, *out)
    simulated = saved(tmp_path / "simulated.csv", [3, 3], "ab", 0)
    assert "simulated" in refused("report", running.folder, simulated, *out)


@pytest.mark.slow
def test_an_earlier_export_cannot_bring_back_ratings_of_replaced_audio(run, tmp_path):
    running = rated(run, 1, seconds=0.1)
    copy = run(running.study.backup(tmp_path / "copy").folder)
    copy.listener().take()
    copy.study.ratings().to_csv(export := tmp_path / "export.csv", index=False)
    replace_file(running.folder, "secretbeta", "hiddenitem0", seconds=0.1)
    running.study.amend("It was cut off")
    inputs = [running.folder, export]
    with pytest.raises(UserError, match=r"secretbeta/hiddenitem0 to .* replaced in amendment 1"):
        results_of(inputs, Options(), objective=False)
    without = results_of(inputs, Options(without_items=["hiddenitem0"]), False)
    assert len(without.ratings.counted) == 12
    mos("restore", running.folder, "--to", copy.folder)
    copy.listener().take()
    copy.study.ratings().to_csv(export, index=False)
    assert len(results_of(inputs, Options(), objective=False).ratings.counted) == 8 + 8 + 9


def test_one_name_for_different_audio_is_noticed(run):
    one, other = rated(run, 2), run()
    replace_file(other.folder, "secretbeta", "hiddenitem0")
    for seed, system in enumerate(SYSTEMS):
        replace_file(other.folder, system, "hiddenitem1", seed=seed)
    other = run(other.folder)
    other.listener().take()
    with pytest.raises(UserError, match="secretbeta/hiddenitem0 is not the same audio"):
        results_of([one.folder, other.folder], Options(), objective=False)
    results = results_of([one.folder, other.folder], Options(without_items=["hiddenitem0"]), False)
    assert results.ratings.counted["item"].nunique() == 3  # hiddenitem1 is two sentences


def test_systems_are_compared_where_they_met_and_else_through_the_link(tmp_path):
    harsh = saved(tmp_path / "harsh.csv", [1.8, 3.0], ["base", "good"], 1)
    kind = saved(tmp_path / "kind.csv", [3.4, 3.7], ["base", "fair"], 2)
    results = results_of([harsh, kind], Options())
    pairs = results.overall.pairs.set_index(["system_a", "system_b"])
    alone = results_of(harsh, Options()).overall.pairs.iloc[0]
    for column in ("difference", "p", "ci_low"):
        assert pairs.loc[("base", "good"), column] == pytest.approx(alone[column])
    leads = pairs["difference"]
    assert leads["fair", "good"] == pytest.approx(leads["base", "good"] - leads["base", "fair"])
    assert results.overall.ranked["panel"].nunique() == 3
    lead = findings(results, results.overall)[0]
    assert lead.startswith("good was rated highest") and "on the linked scale" in lead
    mos("report", harsh, kind, "--out", tmp_path / "out")
    assert "mixed model" in refused("report", harsh, kind, "--mixed-model", "--out", tmp_path / "m")


def test_what_is_left_out_is_said_and_stays_in_the_export(tmp_path):
    path = saved(tmp_path / "r.csv", [2, 3, 4], "abc", 3)
    options = ["--without-system", "b", "--without-item", "item0002"]
    printed = mos("report", path, *options, "--out", tmp_path / "out")
    assert "leaves out the system b and the item item0002, with a further 80 ratings" in printed
    table = pd.read_csv(path).query("system != 'b' and item != 'item0002'")
    for source, chosen in (
        (path, Options(without_systems=["b"], without_items=["item0002"])),
        (tmp_path / "out/ratings.csv", Options()),
    ):
        results = results_of(source, chosen)
        pd.testing.assert_frame_equal(results.overall.pairs, analyse(table).pairs)
        assert "a further 80 ratings" in methods_paragraph(results)
    assert "no system 'B'" in refused(
        "report", path, "--without-system", "B", "--out", tmp_path / "x"
    )


def test_the_methods_say_which_sets_of_systems_were_not_linked(tmp_path):
    files = [saved(tmp_path / f"{names}.csv", [2, 4], names, 1) for names in ("ab", "cd")]
    said = methods_paragraph(results_of(files, Options()))
    assert "neither compared nor ranked with each other (set 1: b, a; set 2: d, c)" in said


def test_the_methods_mention_the_log_odds_if_only_a_linked_mean_is_near_an_end(tmp_path):
    files = [
        saved(tmp_path / "strict.csv", [2, 3.9], ["anchor", "ours"], 1),
        saved(tmp_path / "generous.csv", [3.4, 3], ["anchor", "other"], 2),
    ]
    assert "log odds" not in methods_paragraph(results_of(files[0], Options()))
    assert "log odds" in methods_paragraph(results_of(files, Options()))


def test_a_pooled_report_says_which_study_is_still_open(run):
    studies = [rated(run, 2, seed=seed, max_listeners=20, difference=0.5) for seed in (1, 2)]
    studies[0].study.set_state("closed")
    results = results_of([each.folder for each in studies], Options(), objective=False)
    said = [each for each in findings(results, results.overall) if "provisional" in each]
    assert len(said) == 1 and said[0].startswith(f"In {results.ratings.parts[1].title}: ")


@pytest.mark.parametrize(
    "row",
    ["Total,,,99", ",,,-", "```", "Mean,all,all,3", ",,,3", "Summe,,,99", "Total" + ",9" * 14],
)
def test_a_row_that_is_no_rating_leaves_an_export_its_settings(run, tmp_path, row):
    path = tmp_path / "export.csv"
    table = (
        rated(run, 3).study.ratings().assign(tested_against=next(iter(SYSTEMS)), looks="0.3 0.5")
    )
    path.write_text(f"{table.to_csv(index=False)}{row}\n")
    ratings = results_of(path, Options()).ratings
    assert (ratings.against, ratings.looks) == (next(iter(SYSTEMS)), (0.3, 0.5))
    assert ratings.method.name == "acr" and len(ratings) == len(table)


def test_a_score_that_was_added_to_an_export_by_hand_is_asked_about(run, tmp_path):
    path, table = tmp_path / "export.csv", rated(run, 3).study.ratings()
    path.write_text(f"{table.to_csv(index=False)}Mittelwert,alle,alle,3\n")
    said = refused("report", path, "--out", tmp_path / "out")
    assert f"row {len(table) + 2}: there is a score but no rating_scale" in said


def test_a_typed_rating_without_its_listeners_identity_is_no_further_listener(run, tmp_path):
    path, table = tmp_path / "export.csv", rated(run, 3).study.ratings()
    typed = pd.concat([table, table.head(1).assign(item="new", identity="")], ignore_index=True)
    typed.to_csv(path, index=False)
    said = refused("report", path, "--out", tmp_path / "out")
    assert f"{len(table) + 2}: this listener has an identity in other rows" in said
    assert path.name in said
    with pytest.raises(AnalysisError, match="has an identity in other rows"):
        analyse(typed)


def test_an_exports_total_with_no_listener_is_refused_in_python(run):
    table = rated(run, 3).study.ratings()
    table.loc[len(table), "score"] = 3
    with pytest.raises(AnalysisError, match=f"Row {len(table) - 1} has no"):
        analyse(table)


@pytest.mark.parametrize("wider_first", [True, False])
def test_pasted_exports_with_other_columns_are_named_as_such(run, tmp_path, wider_first):
    path, table = tmp_path / "export.csv", rated(run, 3).study.ratings()
    both = [table, table.drop(columns="plays")][:: 1 if wider_first else -1]
    path.write_text("".join(each.to_csv(index=False) for each in both))
    said = refused("report", path, "--out", tmp_path / "out")
    assert f"row {len(table) + 2} is a second header" in said


def test_a_table_that_states_its_scale_in_one_row_keeps_all_its_ratings(run, tmp_path):
    table = rated(run, 3).study.ratings()[["listener", "item", "system", "score"]]
    table.assign(rating_scale=pd.Series(["1..5"])).to_csv(tmp_path / "own.csv", index=False)
    assert len(results_of(tmp_path / "own.csv", Options()).ratings) == len(table)
