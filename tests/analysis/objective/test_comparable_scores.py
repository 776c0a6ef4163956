"""Directions, units and shared items of objective scores. All scores here are made up."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mos_analysis import AnalysisError, analyse, analyse_scores, metrics_of
from mos_analysis.objective.directions import usual_direction
from mos_analysis.simulation import simulate_ratings
from mos_app.reporting.objective_part import score_findings, scores_statement
from mos_app.reporting.objective_tables import paper_table

NAMES = {
    "HIGHER": "PESQ,nb_pesq,ESTOI,SI-SNRi,sisdr,ci-sdr,fwSegSNR,P808_MOS,OVRL_raw,UTMOSv2,ViSQOL,"
    "SpkSim,speakerSimilarity,scoreq_nr,log_wmse,f0_corr,SignalToDistortionRatio,nisqa_dis_pred,"
    "CharAccuracy,delta_stoi,pysepm_c_ovl,noi_pred,dis_pred,col_pred,loud_pred,zeta ↑",
    "LOWER": "WER,WordErrorRate,word error rate (%),worderrorrate,mel_distance,MelDist,MCD13,"
    "F0-RMSE,f0rmse,scoreq_ref,SCOREQ-Ref,LogSpectralDistortion,EqualErrorRate,pysepm_cd,PER,"
    "stft_loss,RTF,cosine_distance,zeta (lower is better)",
    "UNKNOWN": "zeta,score,scoreq,speaking_rate,words_per_minute,speech_token_distance,neg_sisdr,"
    "1-STOI,wer_reduction,wer_improvement,pesq_error,signal_distortion,audiobox_aesthetics_PC,"
    "atmos,f0_std,tower,",
}


@pytest.mark.parametrize("direction", NAMES)
def test_usual_names_give_a_direction_and_doubtful_ones_give_none(direction):
    found = {name: usual_direction(name).name for name in NAMES[direction].split(",")}
    assert found == dict.fromkeys(found, direction)


def table(metric, **by_system):
    return pd.DataFrame(
        {"system": system, "item": f"u{n}", metric: value}
        for system, values in by_system.items()
        for n, value in enumerate(values)
    )


@pytest.mark.parametrize(
    ("metric", "values", "label"),
    [
        ("stoi", [80.0, 82.5, 81.0, 84.0], "STOI (%)"),
        ("word_accuracy", [0.80, 0.825, 0.81, 0.84], "Word accuracy"),
        ("csig", [5.2, 5.4, 5.3, 5.1], "CSIG"),
        ("seg_snr", [-14.0, -12.5, -13.0, -11.0], "Segmental SNR (dB)"),
    ],
)
def test_scores_outside_our_range_keep_their_t_interval(metric, values, label):
    analysis = analyse_scores(table(metric, a=values))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert tuple(analysis.systems.loc[0, ["ci_low", "ci_high"]]) == pytest.approx(expected)
    assert analysis.metrics[metric].label == label


def test_fractions_and_percentages_are_not_compared():
    with pytest.raises(AnalysisError, match="fraction for a and a percentage for b"):
        metrics_of(table("estoi", a=[0.9, 0.95], b=[70.0, 75.0]))


def test_error_rates_are_in_one_unit_unless_their_name_says_percent():
    by_system = {"a": [0.15, 0.0, 1.4, 0.2], "b": [20.0, 0.0, 10.0, 25.0]}
    with pytest.raises(AnalysisError, match=r'fraction for a.*name the column "WER \(%\)"'):
        metrics_of(table("WER", **by_system))
    assert list(metrics_of(table("WER (%)", **by_system))) == ["WER (%)"]


@pytest.mark.parametrize(
    ("metric", "values", "worst", "said"),
    [
        ("PESQ", [3.0, 3.5], 1, "1 in PESQ."),
        ("UTMOSv2", [3.0, 3.5], 1, "1 in UTMOSv2."),
        ("noi_pred", [0.7, 3.5], 0.7, "0.70 in noi_pred (the worst score seen)."),
        ("wer", [10.0, 8.0], 100, "100 in wer."),
        ("wer", [0.1, 0.08], 1, "1 in wer."),
        ("SI-SNR", [5.0, 9.0], -30, "−30 in SI-SNR."),
        ("SI-SNRi", [5.0, 9.0], 5, "5.00 in SI-SNRi (the worst"),
        ("delta_pesq", [1.2, 1.5], 1.2, "1.200 in delta_pesq (the worst"),
        ("cmos", [1.2, 1.5], 1.2, "1.200 in cmos (the worst"),
        ("mos", [60.0, 70.0], 60, "60.0 in mos (the worst"),
    ],
)
def test_a_failure_counts_as_the_worst_value_that_the_report_states(metric, values, worst, said):
    scores = table(metric, a=values, b=[values[1], np.nan])
    analysis = analyse_scores(scores)
    assert analysis.systems["mean"][1] == pytest.approx((values[1] + worst) / 2)
    assert f"counts as {said}" in paper_table(analysis).caption
    assert f"counts as {said}" in scores_statement(analysis, scores, ())


def test_each_systems_error_rate_is_over_its_own_references():
    scores = table("wer", a=[50.0, 10.0], b=[10.0, 40.0]).assign(
        wer_reference_length=[2, 40, 30, 5]
    )
    analysis = analyse_scores(scores)
    assert list(analysis.systems["mean"]) == pytest.approx([500 / 42, 500 / 35])
    assert analysis.pairs["difference"][0] == pytest.approx(500 / 42 - 500 / 35)
    assert "references of 2 items differ in length" in paper_table(analysis).caption


def test_a_system_does_not_win_by_lacking_the_hard_items():
    scores = table("pesq_wb", few=[2.3, 2.4, 2.5], many=[2.5, 2.7, 2.6, 1.2, 1.1, 1.3])
    analysis = analyse_scores(scores)
    assert list(analysis.systems["mean"]) == pytest.approx([2.4, 2.6])
    display = paper_table(analysis)
    assert display.bold == {(1, 1)} and "3 of 6 items" in display.caption

    ratings = simulate_ratings([2.5, 3.5], 6, 6, np.random.default_rng(0))
    ratings = ratings.assign(
        system=ratings["system"].map({"system00": "few", "system01": "many"}),
        item=ratings["item"].str.replace("item000", "u"),
    ).merge(scores[["system", "item"]])
    result = analyse(ratings, scores=scores, scale=(-5, 10))
    assert result.objective.reversed_pairs.empty
    assert list(result.systems["pesq_wb"]) == pytest.approx([2.4, 2.6])


def test_with_no_item_common_to_all_nobody_is_best():
    nan = np.nan
    scores = table(
        "pesq_wb", a=[2, 2.2, nan, nan], b=[3, 3.1, 1, 1.2], c=[nan, nan, 2, 2.1]
    ).dropna()
    analysis = analyse_scores(scores)
    assert not paper_table(analysis).bold and "no winner" in score_findings(analysis)[0]
    assert list(analysis.pairs["n"]) == [2, 0, 2]


def test_a_failure_in_a_metric_of_unknown_direction_takes_its_item_from_all():
    analysis = analyse_scores(table("zeta", a=[1, 2, 9], b=[2, 4, np.nan]))
    assert list(analysis.systems["mean"]) == [1.5, 3]


def test_a_metric_in_which_all_systems_tie_is_still_a_metric():
    scores = table("wer", a=[0.0, 10.0], b=[0.0, 10.0])
    assert "a and b share the best mean" in score_findings(analyse_scores(scores))[0]


@pytest.mark.parametrize(("lost", "has_winner"), [([0], True), ([3], False), ([0, 1], False)])
def test_misaligned_files_are_marked_and_may_not_decide_the_winner(lost, has_winner):
    scores = table("stoi", late=[0.8, 0.8, 0.8, 0.1], exact=[0.7, 0.72, 0.74, 0.76])
    problems = ["the delay could not be established" if n in lost else "" for n in scores.index]
    display = paper_table(analyse_scores(scores.assign(problem=problems)))
    assert [row[1][-1] == "‡" for row in display.rows] == [True, False] and "‡" in display.caption
    assert bool(display.bold) == has_winner
