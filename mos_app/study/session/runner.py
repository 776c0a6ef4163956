"""Runs a session: opens its steps, gives out their audio, and takes their answers.

The rules here hold for real listeners and for the experimenter's preview alike. The two differ only
in their `SessionStore`.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, Protocol

from mos_app.design.admission import (
    is_turned_away,
    may_end_qualification,
    with_qualification_judged,
)
from mos_app.design.answering import answers_to
from mos_app.design.catalogue import Stimulus
from mos_app.design.design import Design
from mos_app.design.merging import DesignCopy
from mos_app.design.replanning import is_outdated
from mos_app.design.scheduling import Continuation, needs_decision
from mos_app.design.sections import continued
from mos_app.design.steps import RATED, TRIALS, Answer, History, Step
from mos_app.io.audio.bare_wav import disguised
from mos_app.methods import Values
from mos_app.methods.method import Player
from mos_app.store.record import Record
from mos_app.store.session_state import ComingStep, Hearings, Overtaken, SessionState
from mos_app.study.folder.stored_study import StoredStudy

LISTENED_SHARE = 0.95  # a sound card's clock may run a little ahead of the server's
MOST_ATTEMPTS = 3


class SessionUnavailable(Exception):
    """The request cannot be served now, and the page should try again."""


class Submission(NamedTuple):
    """A page's answer to one step."""

    token: str
    values: Values
    plays: Sequence[int]  # how often each clip was played
    response_ms: int
    comment: str = ""


class Receipt(NamedTuple):
    """What became of a submission, and where the listener is now.

    Attributes
    ----------
    result
        "saved" also covers a repeat of a request that was saved. "second answer" means that
        another answer to the step came first and stands. "not open" means that the session has no
        such step to answer. After "volume wrong" and "too soon", the step stays open.
    wait_s
        After "too soon", how long until the clips can have been heard.
    """

    result: Literal["saved", "second answer", "not open", "volume wrong", "too soon"]
    state: SessionState
    wait_s: float = 0.0


class StepAudio(NamedTuple):
    """A step's clips as WAV files, and whether the size of their download may depend on them."""

    files: list[bytes]
    may_be_packed: bool


class SessionStore(Protocol):
    """Where one session is kept during a request."""

    study: StoredStudy  # at the revision in which the state was last read
    checks_listening: bool  # whether an answer must wait until its audio can have played

    def read(self) -> SessionState:
        """Read where the listener is now."""

    def history(self, state: SessionState) -> History:
        """Read all steps and answers. Raises Overtaken if `state` is outdated."""

    def save(
        self,
        state: SessionState,
        answers: Sequence[Answer],
        response_ms: int,
        decided: Continuation | None,
    ) -> SessionState:
        """Keep the open step's answers and open the next step, or raise Overtaken."""

    def replan(self, state: SessionState) -> SessionState:
        """Replace the steps that cannot be opened as they are."""

    def earlier_response_ms(self, state: SessionState, token: str) -> list[int] | None:
        """Return the response times of a past step, or None if no past step has this token."""

    def note_download(self, state: SessionState, token: str) -> None:
        """Record that the page has downloaded a step's audio."""

    def note_volume_miss(self, state: SessionState) -> None:
        """Record a wrong answer to the sound check."""

    def change_hearings(
        self, state: SessionState, token: str, change: Callable[[Hearings], Hearings]
    ) -> Hearings | None:
        """Change the open step's hearings and return them, or None if it is no longer open."""


class Runner:
    """Answers the requests of one session's page."""

    def __init__(self, store: SessionStore, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock

    def current(self) -> SessionState:
        """Return the listener's state, with an open step that is ready to be shown."""
        return self._ready(self._store.read())

    def audio(self, token: str, slots: slice = slice(None)) -> StepAudio | None:
        """Return a step's clips, or None if the page may not have them."""
        state, study = self._store.read(), self._store.study
        for coming in downloadable(study.record, state):
            clips, part = coming.step.clips, study.record.parts[coming.step.section]
            catalogue, wanted = part.catalogue, range(len(clips))[slots]
            if coming.step.token == token and wanted and not catalogue.has_withdrawn(clips):
                files = {n: prepared_audio(study, catalogue.by_id[clips[n]]) for n in wanted}
                if coming.fetched_at is None:
                    self._store.note_download(state, token)
                if part.design.method.plays_a_clip_twice:
                    files = {n: disguised(content, f"{token}/{n}") for n, content in files.items()}
                stimuli = [catalogue.by_id[clip] for clip in clips]
                return StepAudio(list(files.values()), _may_be_packed(part.design, stimuli))
        return None

    def example(self, number: int) -> bytes | None:
        """Return the example sound with this id as a WAV file, or None if it is no such sound."""
        state, study = self._store.read(), self._store.study
        examples = self._part(state.coming[0]).catalogue.by_role["example"] if state.coming else ()
        return next((prepared_audio(study, each) for each in examples if each.id == number), None)

    def begin_hearing(self, token: str, hearing_id: int) -> bool:
        """Say whether the page may play a step, and count the hearing of a play-once clip."""
        state = self._store.read()
        current = state.open_step_with(token)
        if current is None or self._part(current).catalogue.has_withdrawn(current.step.clips):
            return False
        if player_of(self._part(current).design, current.step) != "once":
            return True
        hearings = self._store.change_hearings(state, token, lambda old: old.begun(hearing_id))
        return bool(hearings and not hearings.is_complete)

    def complete_hearing(self, token: str) -> None:
        """Record that a play-once clip has played to its end, so that it does not play again."""
        state = self._store.read()
        current = state.open_step_with(token)
        if current and player_of(self._part(current).design, current.step) == "once":
            self._store.change_hearings(state, token, Hearings.completed)

    def submit(self, submission: Submission) -> Receipt:
        """Take an answer. Raises InvalidAnswer if it does not fit the step's questions."""
        for _ in range(MOST_ATTEMPTS):
            with suppress(Overtaken):
                return self._submit(self._store.read(), submission)
        raise SessionUnavailable

    def _submit(self, state: SessionState, submission: Submission) -> Receipt:
        store, current = self._store, state.open_step_with(submission.token)
        if current is None or current.step.is_pending:
            return self._out_of_turn(state, submission)
        part, step = self._part(current), current.step
        design, catalogue = part.design, part.catalogue
        # A page does not know of the hearings in other tabs and browsers since it loaded.
        plays = [max(count, current.hearings.count) for count in submission.plays]
        answers = answers_to(design, catalogue, step, submission.values, plays, submission.comment)
        if step.clips and store.checks_listening and step.kind != "feedback":
            if current.fetched_at is None:
                return self._out_of_turn(state, submission)
            lengths = [catalogue.by_id[clip].seconds for clip in step.clips]
            least_s = LISTENED_SHARE * design.method.least_listening_seconds(lengths)
            wait_s = max(state.opened_at, current.fetched_at) + least_s - self._clock()
            if wait_s > 0:
                return Receipt("too soon", state, wait_s)
        if step.kind == "volume" and not answers[0].passed:
            store.note_volume_miss(state)
            return Receipt("volume wrong", state)
        decided = self._decision(state, answers)
        state = store.save(state, answers, submission.response_ms, decided)
        return Receipt("saved", self._ready(state))

    def _decision(self, state: SessionState, answers: Sequence[Answer]) -> Continuation | None:
        """Decide how the session goes on after these answers, or return None for as planned."""
        record, (step, *following) = self._store.study.record, (e.step for e in state.coming)
        design = record.parts[step.section].design
        is_out = is_turned_away(design, step, answers)
        is_open = needs_decision(design, step, following)
        if not (is_out or is_open or may_end_qualification(design, step, following)):
            return None
        history = self._store.history(state).answered(answers)
        decided = continued(record.parts, history) if is_open else Continuation(history.rest)
        if is_out:
            decided = decided._replace(dismissal="intake")
        elif step.kind in RATED:
            decided = with_qualification_judged(record.parts, history, step.section, decided)
        # A rehearsal must reach the paid part, however its made-up listeners answer.
        is_spared = record.simulated and decided.dismissal != "headphones"
        return decided._replace(dismissal="") if is_spared else decided

    def _part(self, coming: ComingStep) -> DesignCopy:
        """Return the design and the catalogue of a step's section."""
        return self._store.study.record.parts[coming.step.section]

    def _out_of_turn(self, state: SessionState, submission: Submission) -> Receipt:
        """Deal with a retry, a double click or a second tab. The first answer stands."""
        state = self._ready(state)
        stored = self._store.earlier_response_ms(state, submission.token)
        if stored is None:
            return Receipt("not open", state)
        is_repeat = all(each == submission.response_ms for each in stored)
        return Receipt("saved" if is_repeat else "second answer", state)

    def _ready(self, state: SessionState) -> SessionState:
        """Plan again if a coming step has withdrawn audio, or the open one is not chosen yet.

        This runs only when a page is about to get the step. So a listener who is half way through
        a trial during an amendment can finish it, and the rating is kept and marked.
        """
        while not state.has_ended:
            if not state.coming[0].step.is_pending and not any(
                is_outdated(self._part(each).catalogue, each.step, each.fetched_at is not None)
                for each in state.coming
            ):
                break
            state = self._store.replan(state)
        return state


def downloadable(record: Record, state: SessionState) -> list[ComingStep]:
    """Return the steps whose audio the page may download: the open one, and usually the next.

    An adaptive trial does not exist until the one before it is answered. A check does, and would
    be recognised by its early download, so nothing is downloaded early in an adaptive session.
    """
    is_adaptive = (
        state.coming and record.parts[state.coming[0].step.section].design.layout.is_adaptive
    )
    return state.coming[: 1 if is_adaptive else 2]


def player_of(design: Design, step: Step) -> Player:
    """Return the kind of player that a step's clips are heard with."""
    return design.method.player if step.kind in TRIALS else "sequence"


def _may_be_packed(design: Design, stimuli: Sequence[Stimulus]) -> bool:
    """Say whether the packed size of these clips together tells a listener nothing.

    It would hint at which systems a trial has, unless it has all, and at which trials are checks.
    """
    has_all = {each.system for each in stimuli} >= set(design.all_systems)
    has_checks = design.layout.gold or design.layout.traps
    return design.method.player == "switch" and has_all and not has_checks


def prepared_audio(study: StoredStudy, stimulus: Stimulus) -> bytes:
    """Read a prepared clip. Raises SessionUnavailable if its file is missing or changed."""
    if (content := stimulus.read(study.folder)) is None:
        path = stimulus.path(study.folder)
        logging.getLogger(__name__).error("%s is missing or changed. Restart to restore it.", path)
        raise SessionUnavailable
    return content
