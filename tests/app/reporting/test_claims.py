"""The report says only what happened. All ratings here are simulated."""

import numpy as np
import pandas as pd
import pytest

from mos_analysis.simulation import simulate_ratings
from mos_app.errors import UserError
from mos_app.importers.hints import Hints
from mos_app.reporting.findings import findings
from mos_app.reporting.methods_text import methods_paragraph
from mos_app.results.options import Options
from support.audio import speech, write
from support.commands import refused
from support.results import results_of


def told(source, **options):
    results = results_of(source, Options(**options))
    return results, " ".join(findings(results, results.overall)), methods_paragraph(results)


def mushra_file(tmp_path, anchor):
    table = simulate_ratings([20, 50, 70, 95], 8, 7, np.random.default_rng(0))
    names = dict(zip(table["system"].unique(), [anchor, "old", "new", "Hidden Ref"], strict=True))
    table["system"] = table["system"].map(names)
    table.loc[(table["listener"] == "SIMULATED-0003") & (table["system"] == anchor), "score"] = 99
    table.to_csv(tmp_path / "r.csv", index=False)
    return tmp_path / "r.csv"


@pytest.mark.parametrize("anchor", ["LP7000", "anchor70", "Anchor 7 kHz", "mid_anchor"])
def test_a_mid_anchor_is_known_by_its_usual_names(tmp_path, anchor):
    results, finding, methods = told(mushra_file(tmp_path, anchor), screen=["mushra"])
    assert list(results.ratings.exclusions) == ["SIMULATED-0003"]
    assert "7 kHz anchor above 90" in methods
    assert finding.startswith(
        f"Apart from the controls (Hidden Ref, {anchor}), new was rated highest"
    )
    assert "The two systems differ significantly" in finding


@pytest.mark.parametrize("anchor", ["Anchor", "LP3500"])
def test_a_rule_that_could_not_run_is_explained_and_not_claimed(tmp_path, anchor):
    path = mushra_file(tmp_path, anchor)
    results, _, methods = told(path, screen=["mushra"])
    assert "7 kHz" not in methods
    assert "anchor was not applied" in results.ratings.notes[-1]
    with pytest.raises(UserError, match="--mid-anchor"):
        told(path, screen=["anchor"])
    assert told(path, screen=["anchor"], mid_anchor=anchor)[0].ratings.exclusions


@pytest.mark.slow
def test_a_mushra_study_at_16_khz_claims_no_anchor_rule_and_tests_no_control(run):
    running = run(method="mushra", seconds=1.2)
    for _ in range(2):
        running.listener().take()
    results, finding, methods = told(running.folder)
    analysis = results.overall
    assert "7 kHz" not in methods
    assert "hidden reference below 90" in methods
    assert finding.startswith("Apart from the controls (reference, anchor-3.5kHz), ")
    assert finding.count("reference") == 1
    assert (len(analysis.systems), len(analysis.pairs)) == (5, 3)
    assert set(analysis.objective.agreement["n"]) == {9, 3}
    assert len(results.tables()["objective-pairs"]) == 3 * len(results.metrics)

    named = told(running.folder, mid_anchor="secretalpha")[0].ratings
    assert named.screening.applied == ["hidden-reference", "anchor"]
    with pytest.raises(UserError, match="Every listener is excluded"):
        told(running.folder, hidden_reference="secretalpha")


def test_checks_that_a_study_never_had_are_not_claimed(run):
    running = run(reference=None)
    running.listener().take()
    results, _, methods = told(running.folder, screen=["p808"])
    assert "trap" not in methods
    assert "variance below" in methods
    _trap, _gold, on_metrics = results.ratings.notes
    assert "These metrics need no reference: dnsmos" in on_metrics
    with pytest.raises(UserError, match="knows its own columns and scale"):
        told(running.folder, hints=Hints(scale=(0, 100)))


def test_a_pair_that_cannot_be_tested_is_called_so(tmp_path):
    table = simulate_ratings([2, 4], 8, 7, np.random.default_rng(0))
    table["score"] = table["score"].clip(1, 5)
    pd.concat([table, table[:1].assign(system="lone")]).to_csv(tmp_path / "r.csv", index=False)
    finding = told(tmp_path / "r.csv")[1]
    assert "significantly above system00. It cannot be tested against lone." in finding
    assert "not significantly" not in finding


def test_one_system_has_no_pairwise_tests(tmp_path):
    table = simulate_ratings([3], 8, 7, np.random.default_rng(0))
    table.assign(score=table["score"].clip(1, 5)).to_csv(tmp_path / "r.csv", index=False)
    assert "Holm" not in told(tmp_path / "r.csv")[2]


def test_scores_from_the_first_release_are_not_used(tmp_path):
    header = "system,item,pesq_wb,lag_ms,problem,fault,note"
    (tmp_path / "s.csv").write_text(f"{header}\nnew,item0000,2.5,12,,,\n")
    with pytest.raises(UserError, match="mos score` again"):
        told(mushra_file(tmp_path, "Anchor"), scores=tmp_path / "s.csv")


def test_too_many_systems_are_refused_before_any_rating(tmp_path):
    first = write(tmp_path / "s0/a.wav", speech(seconds=0.2))
    for number in range(1, 501):
        (tmp_path / f"s{number}").mkdir()
        (tmp_path / f"s{number}/a.wav").hardlink_to(first)
    assert "at most 500" in refused("init", tmp_path / "x", *tmp_path.glob("s*"))
