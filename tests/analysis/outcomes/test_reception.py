"""The estimates and tests of speech reception thresholds. All listeners are simulated."""

import math
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit

from bench.reception_thresholds import accuracy, error_rates, study
from mos_analysis import AnalysisError, ReceptionThreshold, analyse

OUTCOME = ReceptionThreshold()


def trials(snrs, scores):
    return pd.DataFrame({"snr_db": snrs, "score": scores})


def analysed(table, items, **options):
    return analyse(table, kind=OUTCOME, items=items, **options)


def test_a_threshold_has_the_highest_likelihood():
    snrs, words = np.array([0, -4, -8, -6, -7.5, -5, -6]), np.array([5, 4, 0, 3, 1, 4, 2])
    best = optimize.minimize_scalar(
        lambda at: -stats.binom.logpmf(words, 5, expit(0.6 * (snrs - at))).sum(), (-9, 0)
    )
    assert OUTCOME.threshold(trials(snrs, 20 * words)) == pytest.approx(best.x, abs=1e-5)


def test_a_listeners_score_takes_the_ends_of_the_range_as_the_best_and_the_worst():
    assert OUTCOME.listener_score(trials(["-4", "-6 dB"] * 5, [100, 0] * 5)) == pytest.approx(-5)
    assert OUTCOME.listener_score(trials([-6, -10, -12, -12], 100)) == -12
    assert OUTCOME.listener_score(trials([-6, -2, 0, 0], 0)) == math.inf
    assert OUTCOME.listener_score(trials([], [])) == math.inf
    both = pd.concat([trials([-4, -6], [100, 0]), trials([-8, -9], 100)])
    assert OUTCOME.listener_score(both.assign(system=list("aabb"))) == pytest.approx(-7)


def test_the_benefit_is_positive_for_the_lower_threshold_and_the_curves_cross_there():
    table, items, truth = study(16, 60, 5, 0, Random(1), means=(-3, -9))
    result = analysed(table, items)
    assert list(result.systems["mean"]) == pytest.approx(truth, abs=1)
    benefit = result.pairs["difference"][0]
    assert benefit == pytest.approx(6, abs=0.6)
    assert f"which has the highest SRT: system1 {benefit:.1f} dB" in " ".join(result.findings)
    against = analysed(table, items, against="system1").findings
    assert f"Benefit over system1: system0 −{benefit:.1f} dB, 95% CI [−" in " ".join(against)
    for row in result.systems.itertuples():
        curve = result.tables()["psychometric"].query("system == @row.system")
        assert np.interp(50, curve["fitted"], curve["snr_db"]) == pytest.approx(row.mean, abs=0.05)
        near = np.diff(np.interp([35, 65], curve["fitted"], curve["snr_db"]))[0]
        assert 30 / near == pytest.approx(13.5, abs=2.5)  # sentences that differ flatten 15%


def test_flagged_tracks_are_listed_and_counted_but_not_for_excluded_listeners():
    table, items, _ = study(4, 45, 5, 0, Random(2), means=(30, -6))
    table = table.drop(table.index[-11:])
    result = analysed(table, items, exclude={"SIMULATED-0": "a test"})
    listed = result.tables()["thresholds"]
    assert list(listed["flag"]) == ["off the easy end", ""] * 3 + ["off the easy end", "too short"]
    assert list(listed["excluded"]) == ["a test"] * 2 + [""] * 6
    assert result.systems["mean"][0] == pytest.approx(listed["threshold"][2:].mean())
    text = " ".join(result.findings)
    assert "3 of 3 for system0" in text and "biases that system's mean downwards" in text
    assert "1 of 3 for system1" in text and "No track is left for system0." in text
    with pytest.raises(AnalysisError, match=r"result for system0, so .* off the easy end"):
        analysed(table, items, against="system0")
    with pytest.raises(AnalysisError, match=r"result yet\. .* Add easier levels"):
        analysed(table[table["system"] == "system0"], items)


@pytest.mark.slow
def test_a_pilot_gives_back_the_variances_that_made_it():
    table, items, _ = study(150, 60, 1, 1.0, Random(3))
    found = OUTCOME.pilot_variances(table.merge(items))
    assert found.listener_system + found.residual / 20 == pytest.approx(0.7**2 + 0.95, abs=0.4)
    assert found.item_system == pytest.approx(1, abs=0.6)


@pytest.mark.slow
@pytest.mark.parametrize("listener", [{}, {"spread": 1.0}, {"spread": 2.0, "words": 5}])
def test_twenty_sentences_have_a_bias_under_a_third_and_an_error_under_one_db(listener):
    for threshold in (-14, -10.7, -6, -1, 2):
        bias, error, flagged = accuracy(threshold, 500, **listener)
        assert abs(bias) < 0.3 and error < 1 and flagged < 0.03


@pytest.mark.slow
def test_sentences_that_favour_a_system_do_not_make_it_differ():
    coverage, false_positives, over_listeners = error_rates(20, 45, 5, 1.5, 150)
    assert 90 < coverage < 99 and false_positives < 9 < over_listeners


def test_a_system_at_the_end_of_the_range_is_tested_but_has_no_interval():
    table, items, _ = study(10, 45, 5, 0, Random(2), means=(3.5, -6))
    result = analysed(table, items, margin=20)
    tracks = result.tables()["thresholds"].query("system == 'system0'")
    assert 1 < (tracks["flag"] != "").sum() < 8
    assert result.systems["mean"][0] == pytest.approx(tracks["threshold"].mean())
    assert list(result.systems["ci_low"].isna()) == [True, False]
    pair = result.pairs.iloc[0]
    assert pair["p_holm"] < 0.001 and np.isnan(pair["ci_low"]) and not pair["equivalent"]
    assert "So many tracks of system0 ran off" in " ".join(result.findings)


def test_the_same_sessions_in_a_second_study_make_no_interval_narrower():
    table, items, _ = study(12, 60, 5, 1, Random(3), means=(-5, -7))
    table["listener"] = "a/" + table["listener"] + " = b/" + table["listener"]
    once = analysed(table, items)
    twice = analysed(pd.concat([table.assign(study=name) for name in "ab"]), items)
    for name, value in (("systems", "mean"), ("pairs", "difference")):
        columns = [value, "ci_low", "ci_high"]
        expected, found = (getattr(each, name)[columns] for each in (once, twice))
        pd.testing.assert_frame_equal(found, expected)
    assert list(twice.details["thresholds"]["trials"]) == [20] * 48


def test_a_pilot_uses_each_session_of_a_person_who_took_two_studies():
    sessions = []
    for seed, name in enumerate("ab"):
        table, items, _ = study(6, 60, 5, 0, Random(seed))
        sessions.append(table.merge(items).assign(study=name))
    joined = pd.concat(sessions)
    apart = joined.assign(listener=joined["study"] + joined["listener"])
    found, expected = map(OUTCOME.pilot_variances, (joined, apart))
    assert found.residual == pytest.approx(expected.residual)
    assert found.listener_system == pytest.approx(expected.listener_system)
