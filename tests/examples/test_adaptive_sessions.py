"""Sessions whose trials are chosen one at a time, with the example staircase."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from mos_app import Study
from mos_app.methods import NextTrial, Scheduler, method_named
from mos_app.store import session_state
from mos_app.store.database import StoreUnavailable
from mos_app.store.progress import read_progress
from support.examples import TRACKS, answering, init_example, is_audible, number_of, snr_of, tracks
from support.studies import Previewer, edit, heard, make_study, replace_file, stored_rows

BY_THRESHOLD = answering(is_audible)
RIGHT, WRONG = answering(lambda clip: True), answering(lambda clip: False)


@pytest.fixture
def staircase(tmp_path, run):
    def start(items=20, **settings):
        settings = {"trials_per_listener": 10, "recruiting": "invitations"} | settings
        running = run(init_example(tmp_path, "staircase", items, **settings)[0])
        running.code = running.study.invite()[0].rpartition("=")[2]
        return running

    return start


def tracks_of(taken):
    return tracks((clip.system, clip.item) for clip in heard(taken))


def assert_counts_are_right(running):
    """The running counts of the experimenter's page agree with the ratings."""
    stored, ratings = running.stored.latest(), running.ratings
    progress, kept = read_progress(stored.database, 0), ratings[ratings["left_out"] == ""]
    cells = Counter(
        stored.design.grid.numbering.id_of(item, (system,))
        for item, system in kept[["item", "system"]].to_numpy()
    )
    assert (progress.ratings, +Counter(progress.heard)) == (len(ratings), cells)


def test_each_system_has_its_own_track_which_resumes_on_another_device(staircase, database):
    running = staircase(database=database)
    taken = running.listener(invite=running.code).take(5, BY_THRESHOLD)
    taken += running.listener(invite=running.code).take(choose=BY_THRESHOLD)
    assert tracks_of(taken) == TRACKS
    assert len({clip.item for clip in heard(taken)}) == 10
    assert [step["progress"] for step, *_ in taken] == [n / 10 for n in range(10)]
    assert [step["prefetch"] for step, *_ in taken] == [[]] * 10
    assert_counts_are_right(running)


def test_the_preview_adapts_and_can_skip(staircase):
    previewer = Previewer(staircase())
    previewer.start()
    assert tracks_of(previewer.take(choose=BY_THRESHOLD)) == TRACKS
    previewer.post("/start")
    previewer.post("/skip", to="step")
    assert previewer.step()["heading"] == "2 of 10"
    previewer.post("/skip", to="end")
    assert previewer.step()["status"] == "finished"


def test_a_track_that_runs_out_of_items_ends_early(staircase):
    running = staircase(items=12)  # three at each level, and wrong answers keep to the highest
    taken = running.listener(invite=running.code).take(choose=WRONG)
    assert [snr_of(clip.item) for clip in heard(taken)] == [6, 6, 6]
    assert read_progress(running.stored.database, 0).states == {"finished": 1}


def test_of_two_tabs_the_first_answer_decides_the_next_trial(staircase, database):
    running = staircase(database=database)
    tabs = [running.listener(invite=running.code) for _ in range(2)]
    for _ in range(6):
        clips = tabs[0].listen(step := tabs[0].step())
        values = [RIGHT(step, clips), WRONG(step, clips)]
        with ThreadPoolExecutor(2) as pool:
            sent = [pool.submit(tabs[n].send, step, values[n], response_ms=n) for n in range(2)]
        first, second = (each.result().json for each in sent)
        assert first["token"] == second["token"] != step["token"]
        assert ("problem" in first) != ("problem" in second)
    assert len(running.ratings) == 6
    for _, track in running.ratings.groupby("system"):
        snrs = [snr_of(item) for item in track["item"]]
        moved = [
            snr + (-3 if right else 3) for snr, right in zip(snrs, track["score"], strict=True)
        ]
        assert snrs == [6, *(min(6, max(-3, snr)) for snr in moved[:-1])]


def test_an_answer_is_not_stored_without_its_next_trial(staircase, database, monkeypatch):
    running = staircase(database=database)
    listener = running.listener(invite=running.code)
    values = RIGHT(step := listener.step(), listener.listen(step))
    before = stored_rows(running)

    def fail(*_):
        raise StoreUnavailable("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(session_state, "replace_rest", fail)
        assert listener.send(step, values).status_code == 503
    assert stored_rows(running) == before
    assert listener.send(step, values).json == listener.send(step, values).json == listener.step()


def test_a_session_follows_amendments(staircase):
    running = staircase(order="by-item")
    listener = running.listener(invite=running.code)
    taken = listener.take(2, BY_THRESHOLD)
    (clip,) = listener.listen(listener.step())
    replace_file(running.folder, clip.system, clip.item, seconds=0.3)
    running.study.amend("A damaged file")
    taken += listener.take(2, BY_THRESHOLD)
    assert heard(taken)[2].name == clip.name and heard(taken)[2].id != clip.id
    edit(running.folder, without_systems=["secretalpha"])
    running.study.amend("A broken system")
    taken += listener.take(choose=BY_THRESHOLD)
    assert tracks_of(taken) == {"secretalpha": [6, 3], "secretbeta": TRACKS["secretbeta"]}
    assert taken[-1][0]["heading"] == "7 of 7"
    assert_counts_are_right(running)


@pytest.mark.slow
@pytest.mark.parametrize("there", [RIGHT, WRONG], ids=["alike", "differently"])
def test_copies_in_which_one_listener_went_on_merge_to_the_same(staircase, run, tmp_path, there):
    one = staircase(items=40, order="by-item")
    one.listener(invite=one.code).take(1, RIGHT)
    other = run(one.study.backup(tmp_path / "copy").folder)
    other.now = one.now + 100
    trials = heard(one.listener(invite=one.code).take(3, RIGHT))
    trials += heard(other.listener(invite=one.code).take(4, there))
    stale = one.listener(invite=one.code)
    (shown,) = stale.listen(step := stale.step())

    Study.restore_backup(other.folder, one.folder)
    Study.restore_backup(one.folder, other.folder)
    rows = [
        sorted(each.ratings[["item", "system", "score"]].to_numpy().tolist())
        for each in (one, other)
    ]
    assert rows[0] == rows[1]
    # A trial that both copies chose counts once, and no other trial is lost.
    assert len(rows[0]) == 1 + len({clip.name for clip in trials})
    assert (len(rows[0]) == 5) == (there is RIGHT)

    # A page from before the merge cannot answer another trial than the one that it played.
    one.now = other.now + 100
    stale.send(step, RIGHT(step, [shown]))
    added = one.ratings.iloc[len(rows[0]) :]
    assert set(added["item"]) <= {shown.item}
    stale.take(choose=RIGHT)
    assert stale.step()["status"] == "finished"
    assert_counts_are_right(one)


def test_a_typed_test_may_have_a_sentence_at_several_levels(tmp_path, run, monkeypatch):
    class AnyItem(Scheduler):
        def choose(self, situation):
            return NextTrial(situation.items[0], situation.condition)

    monkeypatch.setattr(type(method_named("transcription")), "scheduler", AnyItem())
    folder = make_study(tmp_path, items=6, method="transcription", practice_trials=1)
    said = ["One two.", "one two", "Three four", "Three four", "Five six", "Five six"]
    (tmp_path / "said.txt").write_text("".join(f"hiddenitem{n} {said[n]}\n" for n in range(6)))
    clips = heard(run(folder).listener().take())
    assert sorted(number_of(clip.item) // 2 for clip in clips) == [0, 1, 2]
