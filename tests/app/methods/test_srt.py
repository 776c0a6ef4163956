"""Speech reception thresholds, from `mos mix` to the report. All listeners are simulated."""

import io
import math
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import soundfile

import mos_app
from bench.reception_thresholds import track
from mos_app.methods import method_named
from support.commands import mos, refused
from support.design_page import DesignPage
from support.labs import owner_of
from support.reception import (
    THRESHOLDS,
    TRACKS,
    hearing,
    init_srt,
    sentence_and_snr,
    tracks,
    triplet_of,
    write_set,
)
from support.studies import Previewer, edit, heard, sentence_of
from support.uploads import files_in, upload

METHOD = method_named("srt")
ONE = {"systems": ["secretbeta"], "sentences": 11}
DIGIT_WORDS = ["oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def thresholds_of(folder):
    return mos_app.report(folder, objective=False).tables()["thresholds"]


def test_each_system_has_its_own_track_and_no_sentence_comes_twice(tmp_path, run, database):
    running = run(init_srt(tmp_path, settings={"practice_trials": 1, "database": database}))
    choose = hearing()
    practice, *clips = heard(running.listener().take(choose=lambda s, h: choose(s, h) if h else []))
    assert sentence_and_snr(practice.item)[1] >= -4
    assert tracks(clips) == TRACKS
    assert len({sentence_and_snr(clip.item)[0] for clip in [practice, *clips]}) == 21
    assert len({clip.system for clip in clips[:10]}) == 2
    found = thresholds_of(running.folder).set_index("system")["threshold"]
    assert found.to_dict() == pytest.approx(THRESHOLDS, abs=0.3)


@pytest.mark.slow
def test_the_preview_follows_typed_answers_without_keeping_them(tmp_path, run):
    previewer = Previewer(running := run(init_srt(tmp_path)))
    previewer.start()
    assert tracks(heard(previewer.take(choose=hearing()))) == TRACKS
    assert running.ratings.empty


@pytest.mark.slow
def test_nothing_but_the_samples_depends_on_the_system_or_the_snr(tmp_path, run):
    running, sessions = run(init_srt(tmp_path)), []
    for threshold in (-99, -7, 99):  # off each end of the range, and within it
        listener = running.listener()
        taken = listener.take(choose=hearing(dict.fromkeys(THRESHOLDS, threshold)))
        sounds = [each for each in listener.responses if each.mimetype == "audio/wav"]
        assert len({(str(each.headers), each.data[:44]) for each in sounds}) == 1
        sessions.append([str(step).replace(step["token"], "") for step, _, _ in taken])
        for response in listener.responses:
            assert not any(word in response.data for word in (b"secret", b"hidden0", b"snr_db"))
        # Levelling makes each whole mixture equally loud, so loudness tells no SNR either.
        levels = [soundfile.read(io.BytesIO(each.data))[0].std() for each in sounds]
        assert np.ptp(20 * np.log10(levels)) < 0.5
    assert sessions[0] == sessions[1] == sessions[2] and len(sessions[0]) == 20


@pytest.mark.slow
def test_a_report_flags_tracks_and_gives_the_same_numbers_from_its_own_ratings(tmp_path, run):
    running = run(init_srt(tmp_path, settings={"against": "secretalpha"}))
    for alpha, beta in [(-3, -9), (-1, -9), (-3, -7), (99, -7), (-5, -99)]:
        running.listener().take(choose=hearing({"secretalpha": alpha, "secretbeta": beta}))
    running.listener().take(4, hearing())
    printed = mos("report", running.folder, "--out", tmp_path / "out")
    assert "off the easy end of the range, and are left out: 1 of 6 for secretalpha." in printed
    assert "off the hard end of the range, and are left out: 1 of 6 for secretbeta." in printed
    assert "fewer than 10 trials" in printed and "Benefit over secretalpha: secretbeta" in printed
    assert (tmp_path / "out" / "figures" / "psychometric.pdf").is_file()
    page = (tmp_path / "out" / "report.html").read_text()
    assert "7 SNRs from −12 to 0 dB" in page and "off the hard end</td>" in page
    assert list(pd.read_csv(tmp_path / "out" / "systems.csv")["n"]) == [4, 4]
    ours, again = (mos_app.report(each) for each in (running.folder, tmp_path / "out/ratings.csv"))
    for name in ("systems", "pairs", "thresholds", "psychometric"):
        # With the extra asr, a study's report also scores its audio, which ratings.csv lacks.
        from_ratings = ours.tables()[name].drop(columns="word_accuracy", errors="ignore")
        pd.testing.assert_frame_equal(from_ratings, again.tables()[name])
    exported = pd.read_csv(running.study.export(tmp_path / "export") / "thresholds.csv")
    pd.testing.assert_frame_equal(exported, pd.read_csv(tmp_path / "out" / "thresholds.csv"))


@pytest.mark.slow
def test_an_accepted_spelling_moves_the_estimate_to_that_of_the_corrected_answers(tmp_path, run):
    running = run(init_srt(tmp_path, **ONE))

    def misspelling(number):
        return sentence_of(number).replace("very", "verry")

    def choose(step, clips):
        number, snr = sentence_and_snr(clips[0].item)
        return [misspelling(number) if snr > -7 else "isn't verry late" if snr > -9 else ""]

    played = tracks(heard(running.listener().take(choose=choose)))["secretbeta"]
    before = thresholds_of(running.folder)["threshold"][0]
    (running.folder / "spellings.csv").write_text("typed,said,accept\nverry,very,yes\n")
    scores = [100 if snr > -7 else 60 if snr > -9 else 0 for snr in played]
    expected = METHOD.outcome.threshold(pd.DataFrame({"snr_db": played, "score": scores}))
    assert thresholds_of(running.folder)["threshold"][0] == pytest.approx(expected)
    assert expected < before - 0.5
    # A later listener's track does not depend on the decision.
    assert tracks(heard(running.listener().take(choose=choose)))["secretbeta"] == played


@pytest.mark.slow
def test_an_amendment_that_drops_a_sentence_keeps_the_tracks_that_had_it(tmp_path, run):
    folder = init_srt(tmp_path, settings={"trials_per_listener": 12}, **ONE | {"sentences": 13})
    running = run(folder)
    clips = heard(running.listener().take(choose=hearing()))
    sentence = clips[3].item.split("_")[0]
    gone = [item for item in running.stored.design.items if item.startswith(f"{sentence}_")]
    edit(folder, without_items=gone)
    running.study.amend("A wrong recording")
    (row,) = thresholds_of(folder).itertuples()
    assert (row.trials, row.flag) == (11, "") and row.threshold == pytest.approx(-9, abs=0.5)
    assert len(running.listener().take(choose=hearing())) == 12


@pytest.mark.slow
@pytest.mark.parametrize(
    "said",
    [triplet_of, lambda n: ", ".join(DIGIT_WORDS[int(each)] for each in triplet_of(n)).title()],
    ids=["figures", "words"],
)
def test_digits_are_typed_on_a_number_pad_with_or_without_spaces(tmp_path, run, said):
    running = run(init_srt(tmp_path, said=said, **ONE))
    for typed in (triplet_of, lambda number: " ".join(triplet_of(number))):
        taken = running.listener().take(choose=hearing(typed=typed))
        assert tracks(heard(taken))["secretbeta"] == TRACKS["secretbeta"]
    assert {step["questions"][0]["keyboard"] for step, _, _ in taken} == {"numeric"}
    running.listener().take(choose=hearing(typed=lambda number: triplet_of(number)[:2]))
    report = mos_app.report(running.folder, objective=False)
    assert list(report.tables()["thresholds"]["flag"]) == ["", "", "off the easy end"]
    assert "only if all of its digits were" in report.methods
    mos("spelling", running.folder)
    assert pd.read_csv(running.folder / "spellings.csv").empty


@pytest.mark.parametrize(
    ("typed", "score"),
    [("058", 100), ("0-5-8.", 100), ("０５８", 100), ("null fünf 8", 100), ("58", 0), ("0588", 0)],
)
def test_digits_count_only_if_all_are_right(typed, score):
    assert METHOD.typed_score(typed, "0 5 8") == score


@pytest.mark.slow
@pytest.mark.parametrize("said", [sentence_of, triplet_of])
def test_a_crowd_study_is_planned_and_rehearsed_and_honest_listeners_pass(tmp_path, said):
    arguments = write_set(tmp_path, 34, "0..12:6", said=said)
    crowd = ["--crowd", "--reference", tmp_path / "set" / "clean", "--difference", 3]
    assert "find a difference of 3" in mos("init", tmp_path / "study", *arguments, *crowd)
    printed = mos("rehearse", tmp_path / "study", "--listeners", 4, "--out", tmp_path / "out")
    assert "SIMULATED" in printed
    assert pd.read_csv(tmp_path / "out" / "listeners.csv")["excluded"].isna().all()
    assert pd.read_csv(tmp_path / "out" / "thresholds.csv")["threshold"].notna().sum() >= 4


@pytest.mark.slow
def test_init_says_what_the_set_lacks(tmp_path):
    arguments = write_set(tmp_path, 30, "-12..-8 0")
    message = mos("init", tmp_path / "short", *arguments)
    assert "no SNR between -8 and 0 dB" in message
    assert "only 13 trials" in message and "43 sentences give each track the usual 20" in message
    for trials, advice in (19, "must be 20 or more"), (40, "or lower trials_per_listener"):
        edit(tmp_path / "short", trials_per_listener=trials)
        assert advice in refused("rehearse", tmp_path / "short", "--out", tmp_path / "out")
    command = ["init", tmp_path / "study", *arguments]
    message = refused(
        *command,
        "--crowd",
        "--reference",
        tmp_path / "set" / "clean",
        "third=" + str(tmp_path / "set" / "air"),
    )
    assert "3 systems with 10 trials each" in message and "There are 30. Add sentences" in message
    said = tmp_path / "said.txt"
    said.write_text("".join(f"hidden{n} {triplet_of(n) if n else 'a 5 b'}\n" for n in range(30)))
    assert "only digits for most items, but other words for hidden0_" in refused(*command)
    said.write_text("".join(f"hidden{n} {int(triplet_of(n))}\n" for n in range(30)))
    assert "A spreadsheet drops a leading 0" in refused(*command)
    said.write_text("".join(f"hidden{n} {sentence_of(n)} {n or ''}\n" for n in range(30)))
    assert "said.txt has digits for" in refused(*command)
    said.write_text("".join(f"hidden{n} {triplet_of(n // 2)}\n" for n in range(30)))
    assert "There are 15. Add sentences" in refused(*command)  # Two talkers say each triplet.
    two = ["init", tmp_path / "study", *write_set(tmp_path / "two", 2, "0 5")]
    assert "at least 3 SNRs" in refused(*two)


def test_tracks_keep_their_length_however_long_the_session_gets():
    plans = mos_app.plan(1, method="srt", systems=6, items=130)
    assert set(plans.table["trials_per_listener"]) == {120}
    assert "cannot be planned" in refused("plan", "--method", "srt", "--votes-per-clip", 3)


@pytest.mark.parametrize(
    ("snrs", "expected"),
    [
        (range(-8, 9), [0, 4, 8, 6, 4, 6]),
        ([-10, -5, 0, 5, 10], [0, 5, 0, 5, 0, 5]),
        ([-9, -1, 0, 0.5, 3, 4.4, 7], [-1, 3, 7, 4.4, 7, 4.4]),
    ],
)
def test_a_step_goes_to_the_snr_that_is_nearest_to_its_size(snrs, expected):
    trials = track([4.5] * 6, Random(0), snrs, slope=10)
    assert [snr for snr, _ in trials] == expected


@pytest.mark.parametrize(
    ("given", "snrs"), [("-4..2", [-4, -2, 0, 2]), ("-0.3..0:0.1 7", [-0.3, -0.2, -0.1, 0, 7])]
)
def test_mix_makes_every_snr_of_a_range(tmp_path, given, snrs):
    write_set(tmp_path, 1, given, systems=())
    assert list(pd.read_csv(tmp_path / "set" / "items.csv")["snr_db"]) == snrs
    command = ["mix", "--clean", tmp_path / "speech", "--noise", tmp_path / "hiss.wav", "--snr"]
    for wrong in ("4..-4", "0..3", "0..4:0", "-50..0", "0..", math.nan):
        assert "--snr" in refused(*command, wrong, "--out", tmp_path / "other")


@pytest.mark.slow
def test_a_study_is_set_up_on_the_labs_page(lab, tmp_path):
    write_set(tmp_path / "made", snrs="-4..0")
    files = {name: each for name, each in files_in(tmp_path / "made").items() if "secret" in name}
    tables = ("said.txt", "set/items.csv")
    files |= {Path(name).name: (tmp_path / "made" / name).read_bytes() for name in tables}
    study = (owner := owner_of(lab)).create("uploaded")
    upload(owner, study, files)
    (study.folder / "study.toml").write_text(f"systems = {[f'uploads/{n}' for n in THRESHOLDS]}")
    page = DesignPage(owner, study)
    page.type(method="srt").type(transcripts="uploads/said.txt", items="uploads/items.csv")
    assert page.errors == {} and "43 sentences give each track the usual 20" in page.soup.text
    assert page.press() == 303 and page.written["method"] == "srt"


@pytest.mark.slow
def test_digits_in_noise_qualify_a_listener_by_their_threshold(tmp_path, run):
    write_set(tmp_path, said=triplet_of, **ONE)
    digits = {"name": "digits", "method": "srt", "pass_mark": -5, "systems": ["../secretbeta"]}
    digits |= {"items": "../set/items.csv", "transcripts": "../said.txt"}
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "study.toml").touch()
    quality = {"name": "quality", "systems": ["../speech"], "trials_per_listener": 1}
    edit(tmp_path / "study", sections=[digits, quality], practice_trials=0)
    running, endings = run(tmp_path / "study"), []

    def choose(step, clips):
        return [] if not clips else [3] if clips[0].section else typing(step, clips)

    for threshold in (-99, -9, -3, 99):
        typing = hearing({"secretbeta": threshold}, triplet_of)
        (listener := running.listener()).take(choose=choose)
        endings.append(listener.step()["status"] == "finished")
    assert endings == [True, True, False, False]


@pytest.mark.slow
def test_one_person_in_two_studies_is_one_listener_with_a_threshold_from_each(tmp_path, run):
    panel = {"recruiting": "panel", "id_parameter": "id", "completion_code": "DONE"}
    folders = []
    for name, shift in (("spring", 0), ("autumn", 2)):
        running = run(init_srt(tmp_path / name, settings=panel, **ONE))
        for id_, offset in (("ann", shift), (f"only-{name}", 0)):
            limits = {system: each + offset for system, each in THRESHOLDS.items()}
            running.listener(id=id_).take(choose=hearing(limits))
        folders.append(running.folder)
    report = mos_app.report(folders, tmp_path / "out", objective=False)
    assert report.methods.startswith("3 listeners gave")
    said = "1 person took more than one of them. Each is counted once. Of these, 1 heard some"
    assert said in report.methods
    tracks = pd.read_csv(tmp_path / "out/thresholds.csv")
    own = tracks[tracks["listener"].str.contains(" = ")].set_index("study")
    labels = [mos_app.Study.open(each).ratings()["study"].iloc[0] for each in folders]
    assert list(own["threshold"][labels]) == pytest.approx([-9, -7], abs=0.5)
    cell = "; ".join(f"{each:.1f}" for each in own["threshold"])
    assert cell in (tmp_path / "out/report.html").read_text().replace("−", "-")
