"""Listeners taking a seat and its cells, and giving them back."""

from collections.abc import Collection

from ..design.allocation import Queue
from ..design.grid import Cell
from ..design.session import plan_session
from ..store.roster import Roster, Seats, Ticket, changing_roster, reading_roster
from ..study_folder.stored_study import StoredStudy


class Refused(Exception):
    """No session can start. `word` names the text that tells the visitor why."""

    def __init__(self, word: str) -> None:
        super().__init__(word)
        self.word = word


class Enrolment:
    def __init__(self, study: StoredStudy) -> None:
        self.database, self.record, self.settings = study.database, study.record, study.settings
        self.design, self.queue = study.design, Queue.of(study.design)

    def ticket(self, code: str) -> Ticket:
        with reading_roster(self.database) as roster:
            return roster.ticket(self.settings.recruiting, code)

    def check_room(self, now: float) -> None:
        """Raise Refused now if Start would, so that nobody reads the instructions in vain."""
        with reading_roster(self.database) as roster:
            idle = self._idle(roster, now) if self.settings.max_listeners else []
            self._require_room(roster.seats(), freed=len(idle))

    def join(self, session: str, code: str | None, now: float) -> None:
        """Give `session` a listener. Pressing Start twice, or on two devices, makes only one."""
        recruiting = self.settings.recruiting
        with changing_roster(self.database, self.record.edition) as roster:
            if roster.has_session(session):
                return
            ticket = roster.ticket(recruiting, code) if code else Ticket(False, None)
            if recruiting == "invitations" and (ticket.listener or not ticket.known):
                raise Refused("link_used" if ticket.known else "needs_link")
            listener = ticket.listener
            if listener is None:
                listener = self._seat_newcomer(roster, now)
                if code:
                    roster.use_ticket(recruiting, code, listener)
            roster.add_session(session, listener)

    def come_back(self, listener: int) -> None:
        """Someone given up for gone may always finish, even past the cap."""
        with changing_roster(self.database, self.record.edition) as roster:
            if roster.state_of(listener) == "abandoned":
                roster.set_state(listener, "active")
                roster.change_seats(+1)
                self._move_cells(roster, roster.cell_ids_of(listener, answered=False), +1)

    def withdraw(self, listener: int) -> None:
        with changing_roster(self.database, self.record.edition) as roster:
            has_seat = roster.state_of(listener) in ("active", "finished")
            held = roster.cell_ids_of(listener, answered=True)
            if has_seat:
                held += roster.cell_ids_of(listener, answered=False)
                roster.change_seats(-1)
            self._move_cells(roster, held, -1)
            roster.erase(listener)
        self.database.empty_log()

    def _seat_newcomer(self, roster: Roster, now: float) -> int:
        for gone in self._idle(roster, now):
            roster.set_state(gone, "abandoned")
            roster.change_seats(-1)
            self._move_cells(roster, roster.cell_ids_of(gone, answered=False), -1)
        seats = roster.seats()
        self._require_room(seats)
        listener = seats.joined + 1
        plan = plan_session(self.design, self.record.catalogue, listener, self._take_cells(roster))
        roster.add_listener(listener, plan, now)
        return listener

    def _require_room(self, seats: Seats, freed: int = 0) -> None:
        if seats.state != "open":
            raise Refused(seats.state)
        if self.settings.max_listeners and seats.taken - freed >= self.settings.max_listeners:
            raise Refused("full")

    def _idle(self, roster: Roster, now: float) -> list[int]:
        return roster.idle_since(now - 60 * self.settings.abandon_after_minutes)

    def _take_cells(self, roster: Roster) -> list[Cell]:
        if not self.design.is_partial:
            return self.design.grid.cells()
        conditions = range(self.queue.conditions)
        chosen = self.queue.choose(
            [roster.earliest_turns(n, self.queue.lookahead) for n in conditions]
        )
        self._move_cells(roster, [self.design.grid.id_of(cell) for cell in chosen], +1)
        return chosen

    def _move_cells(self, roster: Roster, cell_ids: Collection[int], change: int) -> None:
        if cell_ids and self.design.is_partial:
            turns = roster.turns(cell_ids).items()
            roster.save_turns({id_: self.queue.turn(t.cell, t.taken + change) for id_, t in turns})
