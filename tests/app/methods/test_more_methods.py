"""ABX, BS.1116, similarity and multi; a study's own questions; comments and the debrief."""

from collections import Counter
from random import Random

import pandas as pd
import pytest

from mos_analysis import analyse
from mos_app import Study
from mos_app.io.tables.formats import to_csv, to_latex
from mos_app.rehearsal.opinions import Opinions
from mos_app.reporting.findings import findings
from mos_app.reporting.methods_text import methods_paragraph
from mos_app.reporting.rating_tables import main_table
from mos_app.results.options import Options
from support.audio import speech, write
from support.commands import mos, refused
from support.results import results_of
from support.studies import downloaded, edit, heard, make_study

pytestmark = pytest.mark.usefixtures("no_figures")
TWO = {"plain": 0, "subtle": 40}
CHECKS = {"gold": True, "traps": True}
OWN = {
    "effort": {"text": "How hard was it?", "labels": ["Hard", "So-so", "Easy"]},
    "overall": {"text": "How natural?", "labels": list("abcdefgh")},
}


def matching(random, hears=("plain",)):
    def choose(step, clips):
        a, b, x = clips
        is_heard = a.system in hears or b.system in hears
        return [(1 if x.id == b.id else -1) if is_heard else random.choice([-1, 1])]

    return choose


def grading(grades):
    """By system, the tenths under 5.0. Less than zero takes the reference for the system."""
    return lambda _, clips: [grades.get(clips[1].system, 0) - grades.get(clips[2].system, 0)]


def test_abx_counts_right_answers_and_bounds_the_unheard(run):
    running, random = run(method="abx", items=8, systems=TWO), Random(1)
    taken = [t for _ in range(8) for t in running.listener().take(choose=matching(random))]
    ratings = running.study.ratings()
    assert list(ratings["score"]) == [
        int(values[0] == (1 if x.id == b.id else -1)) for _, (_, b, x), values in taken
    ]
    assert set(ratings.groupby(["listener", "system"])["slot"].mean()) == {1.5}
    assert 40 < Counter(x.role for _, (*_, x), _ in taken)["reference"] < 88
    results = running.study.results(objective=False)
    plain, subtle = results.overall.ranked.itertuples()
    assert (plain.mean, plain.p_chance) == (1, 1 / 2**8) and subtle.p_chance_holm > 0.05
    said = " ".join(findings(results, results.overall))
    assert "tell these from the reference: plain (100% correct)" in said
    assert f"at most {subtle.upper_bound:.1%} for subtle" in said
    planned = mos("plan", "--pilot", running.folder, "--difference", 0.2, "--items", 40)
    assert "share correct is that far above a half" in planned
    assert list(analyse(ratings).systems["upper_bound"]) == [1, subtle.upper_bound]


def test_one_listeners_abx_says_whom_it_holds_for(run):
    running = run(method="abx", items=8, systems=TWO)
    running.listener().take(choose=matching(Random(0)))
    results = running.study.results(objective=False)
    assert (
        "for plain (100% correct), by a binomial test. But 1 listener"
        in findings(results, results.overall)[0]
    )


@pytest.mark.slow
def test_an_abx_study_is_planned_against_chance_and_stops(tmp_path, run):
    make_study(tmp_path, items=16, systems={"plain": 0})
    places = [tmp_path / "plain"], tmp_path / "clean"
    study = Study.create(tmp_path / "new", *places, method="abx", difference=0.15)
    running, cap = run(study.folder), study.settings.max_listeners
    finished = 0
    while (listener := running.visitor()).start().status_code == 303:
        listener.take(choose=lambda step, clips: clips and matching(None)(step, clips))
        running.app.extensions["mos"].interim_analyses.wait()
        finished += 1
    assert finished < cap
    assert "every tested system's lead over chance" in methods_paragraph(
        study.results(objective=False)
    )


def test_bs1116_gives_difference_grades_and_screens_on_the_hidden_reference(run):
    running, random = run(method="bs1116", items=8, systems=TWO), Random(0)
    for _ in range(5):
        running.listener().take(
            choose=lambda *trial: grading({"plain": 23, "subtle": random.choice([-2, 2])})(*trial)
        )
    guesser, signs = running.listener(), iter([1, -1] * 8)
    guesser.take(choose=lambda *trial: grading({"plain": 9 * next(signs), "subtle": 1})(*trial))
    ratings = running.study.ratings()
    kept = ratings[ratings["excluded"] == ""]
    assert set(kept["score"][kept["system"] == "plain"]) == {-2.3}
    assert set(kept.groupby(["listener", "system"])["slot"].mean()) == {2.5}
    assert set(ratings["listener"]) - set(kept["listener"]) == {"L006"}
    assert (
        "found the hidden reference in only" in running.experimenter().open("/experimenter/").text
    )
    assert set(ratings["rating_scale"]) == {"-4..4"}


def test_bs1116_takes_no_answer_that_leaves_both_at_the_top(run):
    listener = run(method="bs1116").listener()
    listener.listen(step := listener.step())
    assert [listener.send(step, [n]).status_code for n in (0, 41, -40)] == [400, 400, 200]


def test_similarity_plays_another_sentence_whole_and_scores_nothing_against_it(tmp_path, run):
    make_study(tmp_path, items=2, seconds=1)
    write(tmp_path / "target.wav", speech(5, seconds=2))
    (tmp_path / "targets.csv").write_text(
        "item,path\nhiddenitem0,target.wav\nhiddenitem1,target.wav"
    )
    options = ["--method", "similarity", "--labels", "four-point"]
    systems = [tmp_path / "secretalpha", tmp_path / "secretbeta"]
    mos("init", tmp_path / "new", *systems, "--reference", tmp_path / "targets.csv", *options)
    running = run(tmp_path / "new")
    taken = running.listener().take(
        choose=lambda _, clips: [4 if clips[1].system == "secretbeta" else 1]
    )
    assert {(a.role, a.seconds, b.seconds) for _, (a, b), _ in taken} == {("reference", 2, 1)}
    results = running.study.results()
    assert results.objective is None and results.overall.scale == (1, 4)
    assert list(results.tables()["systems"]["mean"]) == [1, 4]
    mos("samples", running.folder, "--out", tmp_path / "page")
    assert "PESQ" not in (tmp_path / "page/index.html").read_text()


def test_multi_has_no_reference_and_one_replaced_file_costs_only_its_own_ratings(run):
    running = run(method="multi", systems=TWO, reference=None, items=6)
    worth = {"plain": 20, "subtle": 90}
    taken = running.listener().take(choose=lambda _, clips: [worth[each.system] for each in clips])
    assert {each.role for each in heard(taken)} == {"system"} and not taken[0][0]["has_reference"]
    assert len({clips[0].system for _, clips, _ in taken}) == 2
    write(running.folder / "../plain/hiddenitem0.wav", speech(8, seconds=0.6))
    mos("amend", running.folder, "--why", "A wrong file")
    ratings = running.study.ratings()
    assert list(ratings["score"]) == list(ratings["system"].map(worth))
    assert list(ratings["system"][ratings["left_out"] != ""]) == ["plain"]


@pytest.mark.parametrize("method", ["abx", "bs1116", "similarity", "multi", "transcription"])
@pytest.mark.slow
def test_the_checks_keep_who_listens_and_catch_who_guesses(run, method):
    running, random = (
        run(method=method, items=12, systems=TWO, checks=CHECKS, trials_per_listener=4),
        Random(3),
    )

    def guess(step, _):
        ranges = {"slider": range(101), "grades": [*range(-40, 0), *range(1, 41)], "text": ["asdf"]}
        return [
            random.choice(ranges.get(each["style"], each["values"])) for each in step["questions"]
        ]

    for choose in [None] * 3 + [guess] * 7:
        running.listener().take(choose=choose)
    excluded = running.study.results(objective=False).ratings.exclusions
    assert min(excluded) > "L003" and len(excluded) >= 6


@pytest.mark.slow
@pytest.mark.parametrize("method", ["abx", "bs1116", "similarity", "multi", "transcription"])
def test_a_rehearsal_reads_back_alike_and_a_plan_is_found(tmp_path, method):
    study = make_study(
        tmp_path,
        items=3,
        seconds=1.2,
        systems=TWO,
        method=method,
        practice_trials=1,
        reference=None if method in ("multi", "transcription") else "../clean",
    )
    results = Study.open(study).rehearse(tmp_path / "out", 4)
    scores = [tmp_path / "out/objective-files.csv"] if results.objective else []
    again = results_of(tmp_path / "out/ratings.csv", Options(scores=scores))
    assert to_latex(main_table(again)) == (tmp_path / "out/table.tex").read_text()
    assert to_csv(again.tables()["systems"]) == (tmp_path / "out/systems.csv").read_text()
    assert results.ratings.method.procedure in methods_paragraph(results)
    difference = {"abx": 0.1, "multi": 8, "transcription": 15}.get(method, 0.4)
    mos(
        "plan",
        "--method",
        method,
        "--crowd",
        "--items=200",
        "--difference",
        difference,
        "--out",
        tmp_path / "plan.csv",
    )
    assert pd.read_csv(tmp_path / "plan.csv")["power"].between(0.8, 0.9).all()


def test_acr_has_naturalness_labels(run):
    question = run(labels="naturalness", language="de").listener().step()["questions"][0]
    assert question["labels"][-1] == "Völlig natürlich"


@pytest.mark.parametrize("method", ["acr", "dcr"])
def test_a_study_asks_its_own_questions_each_on_its_own_scale(run, method):
    running = run(method=method, questions=OWN, checks=CHECKS, language="fr")
    opinions = Opinions(running.stored, 0)

    def choose(step, clips):
        return (
            opinions.values(step, clips) if clips[-1].is_check else [2, len(clips[-1].system) - 3]
        )

    taken = running.listener().take(choose=choose)
    assert [each["text"] for each in taken[0][0]["questions"]] == [
        "How hard was it?",
        "How natural?",
    ]
    results = running.study.results(objective=False)
    assert [(each.outcome.name, each.scale) for each in results.analyses] == [
        ("Effort", (1, 3)),
        ("Overall", (1, 8)),
    ]
    assert list(results.tables()["systems"]["mean"]) == [2, 2, 2, 8, 7, 8]
    assert not results.ratings.exclusions
    (running.folder / "export.csv").write_text(to_csv(running.study.ratings()))
    again = results_of(running.folder / "export.csv", Options())
    assert to_csv(again.tables()["systems"]) == to_csv(results.tables()["systems"])
    edit(running.folder, questions={"effort": OWN["effort"]})
    assert "asks other questions" in refused("amend", running.folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"questions": {"qualty": {"text": "?"}}}, "acr asks quality, not 'qualty'"),
        ({"questions": OWN, "method": "ab"}, "ab asks preference"),
        ({"questions": {"../x": OWN["effort"]}}, "needs a short name"),
        ({"restart_on_switch": True}, "has no switching"),
        ({"method": "abx", "difference": 10, "max_listeners": 9}, "a share above the half"),
        ({"method": "multi", "systems": {"one": 0}}, "needs two systems"),
    ],
)
def test_what_a_method_cannot_do_is_explained(tmp_path, settings, message):
    assert message in refused("serve", make_study(tmp_path, items=1, **settings))


def test_comments_and_the_debrief_stay_apart_from_the_ratings(run, database, tmp_path):
    asked = [{"name": "hard", "question": "Was it hard?", "choices": ["no", "private-yes"]}]
    running = run(
        method="abx",
        items=1,
        systems=TWO,
        comments=True,
        debrief=asked,
        intake=asked,
        database=database,
    )
    listener = running.listener()
    listener.take(1, lambda *_: [1])
    clips = listener.listen(step := listener.step())
    listener.send(step, [1], comment="=private B hisses")
    last, *_ = listener.take(choose=lambda step, _: [step["questions"][0]["values"][-1]])[-1]
    assert last["heading"] == "Before you go: 1 of 1" and listener.step()["status"] == "finished"
    experimenter = running.experimenter()
    (comment,) = downloaded(experimenter, "comments").itertuples()
    assert comment.comment == "'=private B hisses"
    assert f"B: {clips[1].system or '(reference)'}" in comment.clips
    assert [list(downloaded(experimenter, kind)["answer"]) for kind in ("intake", "debrief")] == [
        ["no"],
        ["private-yes"],
    ]
    assert len(running.study.ratings()) == 2
    running.study.report(tmp_path / "out")
    assert not any(b"private" in path.read_bytes() for path in (tmp_path / "out").glob("*.*"))
    listener.post("/withdraw")
    assert all(running.study.own_words(kind).empty for kind in ("comments", "debrief"))
