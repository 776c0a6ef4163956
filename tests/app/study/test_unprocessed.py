"""The unprocessed recording, and a reference that looks noisy, in scores and in studies.

The speech is synthetic and the listeners are simulated. Against the noisy input `lazy` scores best,
and against the clean speech `good` does.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import mos_app
from mos_analysis import AnalysisError, analyse_scores, non_inferiority, rank_systems
from mos_analysis.objective.metrics import METRICS, Metric
from mos_app import Study, UserError
from mos_app.batch.reference_check import doubt_about_reference
from mos_app.io.files import sha256
from mos_app.sources.manifest import Manifest
from mos_app.study.folder.settings_file import load_settings
from support.audio import noisy, scene, two_talkers, write
from support.commands import mos, refused
from support.studies import Running, edit, heard

pytestmark = pytest.mark.slow
SNRS = {"air": 5, "lazy": 6, "good": 25}
COMPARED = "Each system was compared with the reference (the unprocessed recording)."
INTRUSIVE = ["pesq_wb", "stoi", "estoi", "si_sdr"]


def add_item(root, number):
    clean = scene((number - 1) % 8 + 1)[0]
    write(root / "clean" / f"i{number}.wav", 0.3 * clean)
    for name, snr in SNRS.items():
        write(root / name / f"i{number}.wav", 0.3 * noisy(clean, snr, number))


@pytest.fixture(autouse=True)
def audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in (1, 2, 3):
        add_item(tmp_path, number)


def rated(tmp_path, name="study", systems=("lazy", "good"), **settings):
    Study.create(name, systems, practice_trials=0, **settings)
    running = Running(tmp_path / name)
    taken = [step for _ in range(3) for step in running.listener().take()]
    running.study.close()
    return Study.open(name), heard(taken)


def digests_in(folder):
    return {sha256(path) for path in folder.iterdir()}


def test_scores_against_a_noisy_reference_are_withheld_until_it_is_confirmed():
    command = "score", "lazy", "good", "--reference", "air", "--out", "s.csv"
    assert "SI-SDR" in mos(*command, "--reference-is-clean")
    assert pd.read_csv("s.csv")[INTRUSIVE].notna().all(axis=None)
    said = refused(*command)  # The scores are now in the cache.
    assert "looks noisier than the outputs of good" in said and "*" not in said
    assert "--unprocessed" in said and "--reference-is-clean" in said
    assert pd.read_csv("s.csv")[INTRUSIVE].isna().all(axis=None)
    for options in ([], ["--rank", "stoi"], ["--not-worse-than", "lazy", "--margin", "0.1"]):
        assert "are withheld" in refused("report", "s.csv", "--out", "r", *options)
    result = mos_app.score(["lazy", "good"], "air")
    assert "withheld" in repr(result) and "withheld" in result.analysis._repr_html_()
    assert result.analysis.pairs.empty and list(result.analysis.withheld.metrics) == INTRUSIVE


@pytest.mark.parametrize(("noisy_items", "is_doubted"), [(0, False), (3, False), (9, True)])
def test_a_large_set_is_doubted_by_its_share_of_noisy_references(tmp_path, noisy_items, is_doubted):
    for number in range(4, 21):
        add_item(tmp_path, number)
    for number in range(1, noisy_items + 1):
        shutil.copy(f"air/i{number}.wav", "clean")
    files = {name: {p.stem: p for p in (tmp_path / name).iterdir()} for name in ("good", "clean")}
    manifest = Manifest({"good": files["good"]}, files["clean"])
    assert bool(doubt_about_reference(manifest)) == is_doubted


def test_a_doubt_in_one_table_withholds_those_metrics_of_all_and_spares_the_others():
    tables = [mos_app.score([name], "air").files for name in ("lazy", "good")]
    assert tables[0]["stoi"].notna().all()
    both = pd.concat(tables).assign(dnsmos_ovrl=[2.0, 2.1, 2.3, 3.0, 3.2, 3.3])
    analysis = analyse_scores(both)
    assert list(analysis.metrics) == ["dnsmos_ovrl"]
    for call in (
        lambda: rank_systems(["PESQ-wb"], scores=analysis),
        lambda: non_inferiority(analysis, "lazy", 0.1),
        lambda: analyse_scores(both, metrics=["stoi"]),
        lambda: analysis.plot(metric="stoi"),
    ):
        with pytest.raises(AnalysisError, match="withheld"):
            call()
    report = mos_app.report(both, "r", without_systems=["good"])
    assert "withheld" in report.findings[0] and "withheld" in report.methods
    assert "stoi" not in pd.read_csv("r/objective-files.csv")
    verdict = mos_app.report(both, score="dnsmos_ovrl", not_worse_than="lazy", margin=0.1)
    assert verdict.tables()["non-inferiority"]["verdict"].tolist() == ["pass"]
    with pytest.raises(UserError, match="withheld"):
        mos_app.report(both, score="stoi")


def test_metrics_that_need_no_reference_still_run(monkeypatch):
    peak = Metric("Peak", lambda s: abs(s.output).max(), worst=1, best=0, needs="nothing")
    monkeypatch.setitem(METRICS, "peak", peak)
    monkeypatch.setattr(
        "mos_app.batch.cache.run_jobs", lambda work, jobs, *_: ((job, work(job)) for job in jobs)
    )
    for given in ({"reference": "air"}, {"unprocessed": "air"}):
        result = mos_app.score(["lazy", "good"], metrics="peak", **given)
        assert list(result.analysis.metrics) == ["peak"] and result.files["peak"].notna().all()
    assert set(result.analysis.improvements["baseline"]) == {"unprocessed"}


def test_the_input_that_mos_enhance_recorded_is_a_reference_only_once_confirmed(tmp_path):
    for reference in ("air", "clean"):
        assert not mos_app.score("lazy", reference, cache="cache").analysis.withheld
        inputs = {each: {"air": each} for each in digests_in(tmp_path / reference)}
        (tmp_path / "lazy/provenance.json").write_text(json.dumps({"inputs": inputs}))
        said = mos_app.score("lazy", reference, cache="cache").describe()
        assert "withheld, since the reference is the audio that was enhanced by lazy" in said
    assert not mos_app.score("lazy", "clean", reference_is_clean=True).analysis.withheld
    for text in ("", "[]", '{"inputs": [1]}', '{"inputs": {"a": {"air": []}}}', "[" * 10**5):
        (tmp_path / "lazy/provenance.json").write_text(text)
        assert not mos_app.score("lazy", "air", cache="cache").analysis.withheld


def test_a_reference_among_the_systems_is_scored_with_a_warning():
    said = mos("score", "good", "clean", "--reference", "clean", "--out", "s.csv")
    assert "clean is the reference itself" in said and "withheld" not in said
    assert "good is the reference" not in said
    assert "clean is the reference itself" in mos_app.report("s.csv").findings[0]


def test_a_second_talker_is_found_in_a_reference_with_silent_pauses(tmp_path):
    for number in (1, 2, 3):
        wanted, mixed = two_talkers(number)
        write(tmp_path / f"mixed/i{number}.wav", 0.3 * mixed)
        write(tmp_path / f"separated/i{number}.wav", 0.3 * wanted)
    assert "a second voice that separated removed" in mos_app.score("separated", "mixed").describe()
    assert not mos_app.score("mixed", "separated").analysis.withheld


def test_the_unprocessed_recording_is_a_row_and_the_default_baseline(tmp_path):
    said = mos(
        "score", "lazy", "good", "--reference", "clean", "--unprocessed", "air", "--out", "s.csv"
    )
    assert "Improvement over unprocessed" in said
    gains = mos_app.report("s.csv").analysis.improvements.set_index(["metric", "system"])
    assert gains.loc["si_sdr", "improvement"].round().to_dict() == {"lazy": 1, "good": 20}
    assert set(mos_app.report("s.csv", baseline="lazy").analysis.improvements["baseline"]) == {
        "lazy"
    }
    assert len(mos_app.report("s.csv", against="good").analysis.pairs) == 2 * len(INTRUSIVE)
    by_pattern = mos_app.score("{system}/{item}.wav", "clean", unprocessed="air")
    assert set(by_pattern.files["system"]) == set(SNRS)
    assert set(by_pattern.analysis.improvements["baseline"]) == {"air"}

    shutil.copytree("air", "copy")
    assert "very same" in mos_app.score("lazy", "copy", unprocessed="air").describe()
    write(tmp_path / "other/x.wav", np.ones(9))
    for systems, reference, unprocessed, why in (
        ("good", "air", "air", "both as the clean reference"),
        ({"unprocessed": "good"}, "clean", "air", "has other files"),
        ("good", "clean", "other", "named like an item"),
        ("good", None, "air", "nothing to compute"),
    ):
        with pytest.raises(UserError, match=why):
            mos_app.score(systems, reference, unprocessed=unprocessed)


@pytest.mark.parametrize("reference", [None, "clean"])
def test_ccr_plays_the_unprocessed_recording_and_metrics_use_clean_speech(tmp_path, reference):
    settings = {"method": "ccr", "unprocessed": "air", "checks": {"gold": True}}
    study, clips = rated(tmp_path, reference=reference, **settings)
    played = {each.source_digest for each in clips if each.role == "reference"}
    assert played == digests_in(tmp_path / "air")
    report = study.report("report")
    assert set(report.overall.systems["system"]) == {"lazy", "good"}
    assert COMPARED in report.methods
    assert ("against the clean speech" in report.methods) == bool(reference)
    if reference:
        means = report.objective.systems.set_index(["metric", "system"])["mean"]
        assert means["si_sdr"].round().to_dict() == {"lazy": 6, "good": 25, "unprocessed": 5}
        assert set(report.objective.improvements["baseline"]) == {"unprocessed"}
        assert "good comes first" in str(study.report(None, rank=["stoi", "CMOS"]))
    else:
        assert report.objective is None
    assert "unprocessed" in set(mos_app.samples(study, out="page").clips["system"])

    study.export("export")
    assert "the unprocessed recording" in str(mos_app.report("export"))
    again = Study.from_export("again", "export").settings
    assert again.unprocessed and not again.reference
    assert study.backup("deep/backup").settings.unprocessed == "../../air"
    Study.restore_backup("deep/backup", "study")

    add_item(tmp_path, 4)
    write(tmp_path / "clean/i1.wav", 0.2 * scene(1)[0])  # Nobody heard this one.
    write(tmp_path / "air/i2.wav", 0.3 * noisy(scene(2)[0], 4))
    said = mos("amend", "study", "--why", "More audio.")
    assert "Added the item i4" in said and "Replaced the unprocessed file i2" in said
    assert "i1" not in said
    running = Running(tmp_path / "study")
    played = {e.source_digest for e in heard(running.listener().take()) if e.role == "reference"}
    running.study.close()
    assert played == digests_in(tmp_path / "air")
    shutil.rmtree("air")
    assert COMPARED in study.results().methods


def test_a_ccr_study_with_a_noisy_reference_keeps_its_ratings_either_way(tmp_path):
    said = mos("init", "s", "lazy", "good", "--method", "ccr", "--reference", "air")
    assert "Take care: the reference looks noisier" in said
    study, _ = rated(tmp_path, method="ccr", reference="air")
    report = study.report("report", baseline="lazy")
    means = report.overall.systems
    assert report.objective is None and "stoi" not in means
    assert "reference_is_clean = true" in str(report) and "are withheld" in report.methods
    assert not list((tmp_path / "report").glob("objective*"))
    with pytest.raises(UserError, match="withheld"):
        study.report(None, rank=["pesq_wb", "CMOS"])
    assert "stoi" not in mos_app.samples(study, out="page").scores
    mos_app.score(["lazy", "good"], "air", out="s.csv")
    assert study.report(None, scores="s.csv").withheld
    mos_app.score(["lazy", "good"], "clean", out="s.csv")
    assert study.report(None, scores="s.csv").overall.systems["stoi"].notna().all()

    assert "stoi" in study.report(None, reference_is_clean=True).metrics
    shutil.move("air", "moved")  # The saved scores are as an earlier release left them.
    assert study.results().objective is None and study.results().withheld
    shutil.move("moved", "air")
    edit(study.folder, reference_is_clean=True)
    assert "stoi" in study.results().metrics and not study.results().withheld

    edit(study.folder, reference_is_clean=None, reference="../clean", unprocessed="../air")
    assert "othing" in mos("amend", "study")
    report = study.results()
    assert report.overall.systems["mean"].equals(means["mean"])
    assert "SI-SDR" in str(report) and COMPARED in report.methods
    assert "unprocessed" in set(report.objective.systems["system"])


def test_comparisons_with_different_references_are_not_pooled(tmp_path):
    for name, role, audio in (("clean", "reference", "clean"), ("noisy", "reference", "air")):
        rated(tmp_path, f"{name}-ccr", method="ccr", **{role: audio})
    study, _ = rated(tmp_path, "input-ccr", method="ccr", unprocessed="air")
    study.ratings().to_csv("input.csv", index=False)
    study.export("export")
    for other in ("input-ccr", "export", "input.csv"):
        with pytest.raises(UserError, match=r"the other with the reference \(clean\)"):
            mos_app.read_ratings(["clean-ccr", other])
    with pytest.raises(UserError, match="The reference of i1 is not the same audio"):
        mos_app.read_ratings(["clean-ccr", "noisy-ccr"])
    for other in ("input-ccr", "export"):
        assert mos_app.read_ratings(["noisy-ccr", other]).table["item"].nunique() == 3


def test_naming_other_audio_as_unprocessed_does_not_relabel_the_ratings(tmp_path):
    study, _ = rated(tmp_path, method="ccr", reference="clean")
    edit(study.folder, unprocessed="../air")
    assert "the reference (clean)" in str(study.results(objective=False))
    assert "The results lose 18 ratings" in mos("amend", "study")


@pytest.mark.parametrize("method", ["acr", "ab", "dcr", "mushra"])
def test_other_tests_rate_it_as_a_system(tmp_path, method):
    study, clips = rated(
        tmp_path, systems="good", method=method, reference="clean", unprocessed="air"
    )
    own = {each.source_digest for each in clips if each.system == "unprocessed"}
    assert own == digests_in(tmp_path / "air")
    assert own.isdisjoint(each.source_digest for each in clips if each.role == "reference")
    report = study.results()
    assert "The system unprocessed is the unprocessed recording" in report.methods
    assert set(report.objective.improvements["baseline"]) == {"unprocessed"}
    study.export("export")
    assert Study.from_export("again", "export").settings.unprocessed


def test_a_rated_system_keeps_its_name_and_ratings_when_it_is_named_unprocessed(tmp_path):
    study, _ = rated(tmp_path, systems=["air", "good"], reference="clean")
    edit(study.folder, systems=["../good"], unprocessed="../air")
    assert "othing" in mos("amend", "study")
    assert set(study.results().objective.improvements["baseline"]) == {"air"}


def test_sections_and_tests_that_need_clean_speech(tmp_path):
    assert "use ccr" in refused("init", "s", "good", "--method", "dcr", "--unprocessed", "air")
    assert "--unprocessed" in refused("init", "s", "good", "--method", "ccr")
    sections = [{"name": "pairs", "method": "ccr"}, {"name": "mos"}]
    study, _ = rated(tmp_path, systems="good", unprocessed="air", sections=sections)
    assert load_settings(study.folder).by_section["pairs"].plays_unprocessed
    for name, systems in (("pairs", {"good"}), ("mos", {"good", "unprocessed"})):
        assert set(study.results(section=name).overall.systems["system"]) == systems
