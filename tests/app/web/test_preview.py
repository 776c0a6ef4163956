"""The experimenter's trial run."""

import re

import pytest

from support.studies import Previewer, edit, stored_rows

ALL_CHECKS = dict.fromkeys(("volume", "headphones", "gold", "traps"), True)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["acr", "mushra", "ab"])
def test_it_is_a_listeners_session_and_stores_nothing(run, method):
    running = run(
        method=method,
        checks=ALL_CHECKS,
        practice_trials=2,
        seconds=1.2,
        intake=[{"name": "age", "question": "Age?"}],
        max_listeners=1,
        completion_code="PAID",
    )
    real = running.listener().take()
    running.study.set_state("closed")
    previewer = Previewer(running)
    before = stored_rows(running)
    assert previewer.start().status_code == 303
    taken = previewer.take()
    for (step, _, _), (like, _, _) in zip(taken, real, strict=True):
        assert all(step[key] == like[key] for key in ("heading", "questions", "player", "notice"))
    assert previewer.step()["code"] == "PAID"
    assert stored_rows(running) == before
    assert not any(re.search(rb"secret|hiddenitem", each.data) for each in previewer.responses)


def test_it_skips_ahead_and_freezes_nothing(run):
    running = run(checks=ALL_CHECKS, practice_trials=2, seconds=1.2)
    previewer, headings = Previewer(running), []
    previewer.start()
    for how in ("step", "part", "part", "part", "step"):
        previewer.post("/skip", to=how)
        headings.append(previewer.step()["heading"].partition(" of")[0])
    assert headings == ["Before we begin: 2", "Practice 1", "", "1", "2"]
    previewer.take(2)
    previewer.post("/skip", to="end")
    assert previewer.step()["status"] == "finished"
    edit(running.folder, method="dcr")
    assert run(running.folder).stored.design.method.name == "dcr"


def test_it_can_fail_the_headphone_check(run):
    previewer = Previewer(run(checks={"headphones": True}))
    previewer.start()
    previewer.take(choose=lambda step, heard: [heard[0].answer % 3 + 1] * len(step["questions"]))
    assert previewer.step()["status"] == "dismissed"
