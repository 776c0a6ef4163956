"""Gives listeners a seat and their cells when they join, and takes them back when they leave.

A seat is one of the study's `max_listeners`. What a listener holds follows from their status alone:

    active, finished    a seat, and all of their cells
    abandoned           the cells that they answered
    withdrawn           nothing, as for anyone who is excluded or was dismissed

A paid listener who has abandoned the test has probably withdrawn at their recruiting service, so
their answers do not count. They are marked as excluded until they come back, and all of their cells
go out again.

A place in a quota goes with the seat: whoever holds a seat and has given that intake answer holds
a place. So places are counted, and not stored. Someone who comes back, or is restored, has theirs
again even if the quota has filled since, as with the cap.

Every change of status goes through `_change_status`, which adjusts the seats and cells to it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mos_app.design.admission import with_qualification_judged
from mos_app.design.allocation import Queue, Turn, unqueued_cells
from mos_app.design.grid import IDS_PER_SECTION, Cell
from mos_app.design.idleness import Deadlines
from mos_app.design.scheduling import Continuation
from mos_app.design.sections import Share, next_route, plan_sections, replanned_rest, routes
from mos_app.design.steps import RATED, Answer
from mos_app.design.subsets import first_of_batch
from mos_app.store.database import StoreUnavailable
from mos_app.store.identities import new_identity
from mos_app.store.interim_analyses import SETTLED
from mos_app.store.passes import EarlierStudy
from mos_app.store.record import decide
from mos_app.store.roster import ListenerStatus, Roster, changing_roster, reading_roster
from mos_app.store.session_state import SessionState
from mos_app.store.tickets import INVITATIONS, Ticket
from mos_app.study.folder.home import is_home
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.ratings.exclusions import verdicts

from .carrying_over import revoke_lapsed_passes, skipped_sections
from .erasure import erase_traces

DISMISSED = ListenerStatus("dismissed", excluded=True)


class Quota(NamedTuple):
    """How full the quota of one choice in an intake question is."""

    question: str
    choice: str
    number: int  # of the choice, from 1
    taken: int
    size: int


class Refused(Exception):
    """No session can start. `word` names the text that tells the visitor why."""

    def __init__(self, word: str) -> None:
        super().__init__(word)
        self.word = word


class Enrolment:
    """Admits and removes listeners during one request or command, following any amendment."""

    def __init__(self, study: StoredStudy) -> None:
        self.database = study.database
        self._follow(study)

    def holder(self, code: str | None) -> int | None:
        """Return the listener who has used this invitation or id. A bad one raises Refused."""
        if self.settings.recruiting == "open":
            return None
        with reading_roster(self.database) as roster:
            return self._good_ticket(roster, code).listener

    def code_of(self, listener: int) -> str | None:
        """Return the invitation code or panel id that a listener came with."""
        with reading_roster(self.database) as roster:
            return roster.tickets(self.settings.recruiting).code_of(listener)

    def identity_of(self, listener: int) -> str:
        """Return the random id that a listener has in every copy of the study."""
        with reading_roster(self.database) as roster:
            return roster.identity_of(listener) or ""

    def visit_of(self, session: str) -> str | None:
        """Return the id of the welcome page that began a browser's session, if it has one."""
        with reading_roster(self.database) as roster:
            return roster.visit_of(session)

    def check_room(self, now: float, code: str | None) -> None:
        """Raise Refused now if Start would, so that nobody reads the instructions in vain."""
        with reading_roster(self.database) as roster:
            idle = self._idle(roster, now) if self.settings.max_listeners else []
            self._require_room(roster, now, sum(roster.status(n).has_seat for n in idle))
            self._qualified_in(roster, code)

    def join(self, session: str, visit: str, code: str | None, now: float) -> None:
        """Give a browser's session a listener. Pressing Start again, on any device, adds none."""
        with reading_roster(self.database) as roster:
            idle = self._idle(roster, now)
        self.review(idle)
        if code:
            revoke_lapsed_passes(self.study, code)
        is_copy = not is_home(self.study.folder)
        with self._changing() as roster:
            if roster.visit_of(session) is not None:
                return
            listener = self._good_ticket(roster, code).listener
            if listener is None:
                listener = self._seat_newcomer(roster, now, code, is_copy)
                if code:
                    roster.tickets(self.settings.recruiting).use(code, listener)
            roster.add_session(session, visit, listener)

    def resume(self, session: str, listener: int) -> None:
        """Let another browser go on as a listener."""
        with self._changing() as roster:
            if roster.status(listener).state == "withdrawn":
                raise Refused("withdrawn")
            roster.add_session(session, "", listener)

    def admit(
        self,
        state: SessionState,
        answers: Sequence[Answer],
        response_ms: int,
        now: float,
        decided: Continuation | None,
    ) -> SessionState:
        """Save answers that take a place in a quota or screen a listener out, or raise Overtaken.

        The study is locked, so no two listeners get the last place. Whoever is screened out gives
        up their seat and cells in the same transaction.
        """
        with self._changing() as roster:
            if not (decided and decided.dismissal) and self._is_over_quota(roster, answers[0], now):
                decided = Continuation(roster.history(state.listener).rest[1:], "quota")
            saved = roster.save_answers(state, answers, response_ms, now, decided)
            if saved.dismissal:
                self._change_status(roster, state.listener, DISMISSED)
        return saved

    def quotas(self, now: float) -> list[Quota]:
        """Return how full each quota is."""
        with reading_roster(self.database) as roster:
            return self._quotas(roster, now)

    def come_back(self, listener: int) -> None:
        """Take back a listener who counted as having left. They may finish even past the cap."""
        is_excluded = listener in verdicts(self.study.as_applied(), [listener]).excluded
        with self._changing() as roster:
            if roster.status(listener).state == "abandoned":
                self._change_status(roster, listener, ListenerStatus("active", is_excluded))

    def withdraw(self, listener: int, decision: str = "") -> bool:
        """Erase a listener from the database and from the study's folder.

        Returns False if SQLite's log still holds their rows, because another program is reading.
        """
        with self._changing() as roster:
            for number in roster.same_person(listener):
                if roster.status(number).state != "withdrawn":
                    self._change_status(roster, number, ListenerStatus("withdrawn", excluded=False))
                    roster.erase(number, decision)
        is_emptied = self.database.empty_log()
        erase_traces(self.study)
        return is_emptied

    def replan(self, listener: int) -> None:
        """Take withdrawn audio out of the rest of a session, and choose a pending open trial."""
        with self._changing() as roster:
            history = roster.history(listener)
            rest = replanned_rest(self.record.parts, history, roster.fetched_tokens(listener))
            if rest == history.rest:
                return  # another request was first
            roster.replace_rest(history, rest)
            status = roster.status(listener)
            if status.has_seat:
                gained = {each.cell for each in rest} - {each.cell for each in history.rest}
                self._move_cells(roster, [cell for cell in gained if cell is not None], +1)
            # The amendment may have taken the last trials of a qualification.
            decided = Continuation(rest)
            for section in sorted({each.section for each in history.rest if each.kind in RATED}):
                decided = with_qualification_judged(
                    self.record.parts, history, section, Continuation(rest)
                )
                roster.store_judgement(listener, decided)
                if decided.dismissal:
                    break
            if decided.dismissal:
                self._change_status(roster, listener, DISMISSED)
            elif not rest:
                self._change_status(roster, listener, replace(status, state="finished"))
        if status.state == "abandoned" and not rest:
            self.review([listener])  # having finished, they may count again

    def review(self, listeners: Collection[int] | None = None) -> None:
        """Screen listeners, and give the seats and cells of the excluded ones to others.

        A listener who is no longer excluded gets theirs back. None reviews everyone.
        """
        if listeners is not None and not listeners:
            return
        # Seats are shared with running servers, so an unapplied screening rule may not move them.
        judged = verdicts(self.study.as_applied(), listeners)
        if listeners is not None:
            # One session of a person may have taken the place of another.
            pairs = (set(each) for each in judged.collected.repeated.items())
            if others := {n for each in pairs if each & {*listeners} for n in each} - {*listeners}:
                judged = verdicts(self.study.as_applied(), [*listeners, *others])
        people = judged.collected.listeners

        def is_out(listener: int, state: str) -> bool:
            has_left = state == "abandoned" and listener in judged.withheld
            return has_left or listener in judged.excluded

        for person in people.itertuples():
            if is_out(person.id, person.state) != person.excluded:
                with self._changing() as roster:
                    state = roster.status(person.id).state  # they may just have come back
                    self._change_status(
                        roster, person.id, ListenerStatus(state, is_out(person.id, state))
                    )

    def exclude(self, listener: int, reason: str) -> bool:
        """Exclude a listener by the experimenter's decision. Returns whether they exist."""
        return self._decide(listener, "exclude", reason)

    def restore(self, listener: int, reason: str) -> bool:
        """Undo the experimenter's exclusion of a listener. Returns whether they exist.

        If the listener is out only because of the screening, because they did not finish, or
        because another session of theirs counts, this overrules that.
        """
        judged = verdicts(self.study, [listener])
        by_hand = (judged.collected.listeners["decision"] == "exclude").any()
        repeated = judged.collected.repeated
        overrules = listener in {*judged.flagged, *judged.withheld, *repeated} and not by_hand
        if overrules and listener in repeated:  # That session may have been restored earlier.
            decide(self.database, repeated[listener], None, reason)
        return self._decide(listener, "restore" if overrules else None, reason)

    def _follow(self, study: StoredStudy) -> None:
        self.study = study.whole
        self.settings, self.record = self.study.settings, self.study.record
        self.queues = [Queue.of(design) for design in self.record.designs]

    @contextmanager
    def _changing(self) -> Iterator[Roster]:
        with changing_roster(self.database) as (roster, revision):
            preparation = self.study.record.preparation
            self._follow(self.study.at(revision))
            if self.study.record.preparation != preparation:
                raise StoreUnavailable("The study has just been prepared again. Try once more.")
            yield roster

    def _decide(self, listener: int, decision: str | None, reason: str) -> bool:
        exists = decide(self.database, listener, decision, reason)
        self.review([listener])
        return exists

    def _good_ticket(self, roster: Roster, code: str | None) -> Ticket:
        recruiting = self.settings.recruiting
        if recruiting == "open":
            return Ticket()
        ticket = roster.tickets(recruiting).find(code) if code else None
        if ticket is None or (recruiting == INVITATIONS and not ticket.known):
            raise Refused("needs_link")
        if ticket.withdrawn:
            raise Refused("withdrawn")
        return ticket

    def _change_status(self, roster: Roster, listener: int, new: ListenerStatus) -> None:
        old = roster.status(listener)
        if seat := int(new.has_seat) - int(old.has_seat):
            roster.change_seats(seat)
            self._move_cells(roster, roster.cell_ids_of(listener, answered=False), seat)
        if counted := int(new.counts) - int(old.counts):
            answered = roster.cell_ids_of(listener, answered=True)
            self._move_cells(roster, answered, counted)
            roster.change_heard(answered, counted)
        roster.set_status(listener, new)

    def _quotas(self, roster: Roster, now: float) -> list[Quota]:
        quotas = []
        for number, asked in enumerate(self.record.designs[0].experiment.intake):
            taken = roster.places(number, self._deadlines(now)) if asked.quotas else Counter()
            quotas += [
                Quota(asked.name, choice, n, taken[n], asked.quotas[choice])
                for n, choice in enumerate(asked.choices, start=1)
                if choice in asked.quotas
            ]
        return quotas

    def _full_quotas(self, roster: Roster, now: float) -> list[Quota]:
        # A rehearsal must reach the paid part, however its made-up listeners answer.
        quotas = [] if self.record.simulated else self._quotas(roster, now)
        return [each for each in quotas if each.taken >= each.size]

    def _is_over_quota(self, roster: Roster, answer: Answer, now: float) -> bool:
        full = self._full_quotas(roster, now)
        return any((each.question, each.number) == (answer.question, answer.score) for each in full)

    def _qualified_in(self, roster: Roster, code: str | None) -> dict[str, EarlierStudy]:
        """Return the earlier studies that a newcomer has qualified in. Raises Refused."""
        earlier = roster.earlier_studies() if code else {}  # An open study recognises nobody.
        passes = roster.passes_of(code) if earlier and code else []
        if not passes and any(each.only for each in earlier.values()):
            raise Refused("not_invited")
        return {each.study: earlier[each.study] for each in passes}

    def _seat_newcomer(self, roster: Roster, now: float, code: str | None, is_copy: bool) -> int:
        idle = self._idle(roster, now)
        withheld = roster.withheld(self.settings.keep_unfinished) if idle else ()
        for gone in idle:
            is_out = roster.status(gone).excluded or gone in withheld
            self._change_status(roster, gone, ListenerStatus("abandoned", is_out))
        self._require_room(roster, now)
        earlier = self._qualified_in(roster, code)
        skipped = skipped_sections(self.record.designs, earlier.values())
        listener = roster.seats().joined + 1
        identity = new_identity(listener)
        # Another copy may give this number to someone else, who must not get the same order.
        salt = identity if is_copy else ""
        plan = plan_sections(self.record.parts, self._take_shares(roster, listener, skipped), salt)
        amendments = len(self.record.amendments)
        roster.add_listener(listener, identity, amendments, plan, now, ",".join(sorted(earlier)))
        return listener

    def _require_room(self, roster: Roster, now: float, freed: int = 0) -> None:
        seats, cap = roster.seats(), self.settings.max_listeners
        if seats.state != "open":
            raise Refused("full" if seats.state == SETTLED else seats.state)
        # A recruiting service limits those under way itself, and replaces one who gives up at once.
        if cap and (roster.finishers() if self.settings.is_panel else seats.taken - freed) >= cap:
            raise Refused("full")
        # If no answer to some question has room, a newcomer could only be screened out.
        full = Counter(each.question for each in self._full_quotas(roster, now))
        for name, count in full.items():
            if count == len(set(self.record.designs[0].intake_question(name).admitted)):
                raise Refused("full")

    def _deadlines(self, now: float) -> Deadlines:
        return Deadlines.at(now, self.settings, self.record.layout)

    def _idle(self, roster: Roster, now: float) -> list[int]:
        return roster.idle(self._deadlines(now))

    def _take_shares(self, roster: Roster, listener: int, skipped: Collection[int]) -> list[Share]:
        """Choose a new listener's sections, and take their cells in each."""
        designs = self.record.designs
        given, seated = roster.routes() if len(routes(designs)) > 1 else (Counter(), Counter())
        route, shares = next_route(designs, seated, listener), []
        for section in [each for each in route if each not in skipped] or route:
            # Orders are balanced over consecutive listeners of a section, not of the study.
            takes_all, having = len(route) == len(designs), [e for e in given if section in e]
            number = listener if takes_all else sum(given[each] for each in having) + 1
            design, earlier = designs[section], []
            if design.subset_size and (fellows := number - first_of_batch(design, number)):
                first = listener - fellows if takes_all else roster.nth_newest(having, fellows)
                earlier = roster.held_trials(section, first)
            shares.append(Share(section, number, self._take_cells(roster, section), earlier))
        return shares

    def _take_cells(self, roster: Roster, section: int) -> list[Cell]:
        design, queue = self.record.designs[section], self.queues[section]
        if not design.has_queue:
            return unqueued_cells(design)
        taken: dict[Cell, int] = {}

        def earliest(condition: int, count: int) -> list[Turn]:
            turns = roster.earliest_turns(section, condition, count)
            taken.update((each.cell, each.taken) for each in turns)
            return turns

        chosen = queue.next_cells(earliest, partial(roster.leading_conditions, section))
        roster.save_turns({design.grid.id_of(e): queue.turn(e, taken[e] + 1) for e in chosen})
        return chosen

    def _move_cells(self, roster: Roster, cell_ids: Collection[int], change: int) -> None:
        if cell_ids and any(design.has_queue for design in self.record.designs):
            roster.save_turns(
                {
                    id_: self.queues[id_ // IDS_PER_SECTION].turn(turn.cell, turn.taken + change)
                    for id_, turn in roster.turns(cell_ids).items()
                }
            )
