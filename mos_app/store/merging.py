"""Merges another copy of a study into this one's database, in one transaction.

As in git, "ours" is the copy that is merged into, and "theirs" is the other one. The merged design
comes from `merge_plan`.

The result is the union of both copies' listeners, answers and decisions, without anyone who
withdrew in either. Listeners are matched by identity, not by number. That data is the same in any
order of merging, and however often it is repeated. Only bookkeeping favours our side: our listeners
keep their numbers, since a server may be running, and we keep our label and our order of cells and
invitations. Derived values, such as seats and coverage, are counted again. The experimenter's
sign-ins are never merged. The package's docstring defines these terms.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

import sqlalchemy as sa

from mos_app.design.amendment import decode_amendment_numbers, encode_amendment_numbers
from mos_app.design.design import Design
from mos_app.design.merging import amendment_numbers
from mos_app.errors import UserError

from .coverage import QueueOffsets, queue_offsets, reassign_cells, recount_heard, requeue
from .database import Database
from .decisions import decisions_in, insert_decisions, latest, note_decision
from .erasing import TOMBSTONE, erase_rows, withdrawn_in
from .formats import BATCH, FORMATS, copy_in_format
from .identities import without_consent_time
from .interim_analyses import SETTLED
from .merge_plan import MergePlan
from .old_withdrawals import Assumptions, match_old_withdrawals
from .record import IS_OWED_PAY, WITHOUT_DESIGN, Record, clear_design, design_row
from .schema import answers, decisions, designs, listeners, looks, sessions, stimuli, study, tickets
from .session_merging import (
    Row,
    StoredSession,
    merged_session,
    progress,
    rating_count,
    read_sessions,
    write_steps,
)
from .ticket_merging import merged_tickets
from .tickets import INVITATIONS, unspent_ticket_marks


@dataclass
class MergeCounts:
    """What a merge changed in our database. An answer is all that a listener gave in one step."""

    answers: int = 0  # answers that we gained
    only_ours: int = 0  # answers that the other copy lacks
    second_answers: int = 0  # later answers, left out, to steps that were answered in both copies
    decisions: int = 0  # decisions that we gained
    withdrawals: int = 0  # our listeners who were erased, because they withdrew in the other copy
    renamed: int = 0  # their listeners who got a new number, because theirs was taken here
    # The numbers of each group of listeners who came with the same invitation or panel id.
    shared_tickets: list[list[int]] = field(default_factory=list)


def merge(
    database: Database,
    other: Database,
    plan: MergePlan,
    new_set_aside_folder: Callable[[], Path] | None = None,
) -> MergeCounts:
    """Merge `other` into `database` according to the plan, and return what changed.

    If one of our answers is replaced by an earlier one of theirs, our database is first copied into
    the folder that `new_set_aside_folder` creates. Raises AmbiguousWithdrawal, or UserError if
    either study has changed since the plan was made.
    """
    with other.snapshot() as reader:
        # Our listeners must wait for the lock, so the bulk of the other copy is read before it.
        theirs = _Side(reader, plan, is_ours=False)
        with database.reading() as connection:
            known = set(connection.scalars(sa.select(listeners.c.identity)))
        theirs.sessions(theirs.people.keys() - known)
        with database.writing() as writer:
            revision = writer.scalar(sa.select(study.c.revision).with_for_update())
            writer.execute(sa.select(listeners.c.id).with_for_update())  # locks out new answers
            revisions = revision, reader.scalar(sa.select(study.c.revision))
            has_new_ratings = not plan.keeps_ours and writer.scalar(
                sa.select(sa.func.max(listeners.c.ratings))
            )
            if revisions != (plan.ours.revision, plan.theirs.revision) or has_new_ratings:
                raise UserError("Another command changed the study meanwhile. Run this one again.")
            ours = _Side(writer, plan, is_ours=True)
            return _RowMerger(ours, theirs, plan).run(new_set_aside_folder)


class _Side:
    """What one copy brings to a merge, with the numbers of the merged amendments and stimuli.

    `people` are the listeners' rows by identity. If the copy's design is not kept, they are only
    those who may be owed pay, and their sessions have no steps.
    """

    def __init__(self, connection: sa.Connection, plan: MergePlan, is_ours: bool) -> None:
        self.connection = connection
        self._is_kept = plan.keeps_ours if is_ours else plan.takes_theirs
        record, renumbered = (plan.ours, ()) if is_ours else (plan.theirs, plan.merged)
        self._ids = {old: new for part in renumbered for old, new in part.their_ids.items()}
        self._sessions: dict[str, StoredSession] = {}
        self.people = self._read_listeners(record, plan.merged[0].design)
        self.decisions = set(decisions_in(connection))
        self.totals = _answer_counts(connection) if self._is_kept else {}
        self.tickets = _read_tickets(connection, self.people, self._is_kept)
        # An offset is where an amendment put a cell in the queue of cells to hand out.
        self.offsets: dict[int, QueueOffsets] = defaultdict(dict)  # by section
        for design in record.designs if self._is_kept else ():
            self.offsets[design.section_number] = queue_offsets(connection, design)

    def sessions(self, identities: Collection[str]) -> dict[str, StoredSession]:
        """Return these listeners' sessions by identity. Each is read only once."""
        if not self._is_kept:
            return {who: StoredSession(self.people[who], []) for who in identities}
        unread = [self.people[who] for who in identities if who not in self._sessions]
        self._sessions |= read_sessions(self.connection, unread, self._ids)
        return {who: self._sessions[who] for who in identities}

    def _read_listeners(self, record: Record, merged: Design) -> dict[str, Row]:
        query = sa.select(listeners).order_by(listeners.c.id)
        if not self._is_kept:
            rows = self.connection.execute(query.where(IS_OWED_PAY)).mappings()
            return {row["identity"]: {**row, **WITHOUT_DESIGN} for row in rows}
        numbers, people = amendment_numbers(record.designs[0], merged), {}
        for row in self.connection.execute(query).mappings():
            began_after = encode_amendment_numbers(
                numbers[each] for each in decode_amendment_numbers(row["began_after"])
            )
            people[row["identity"]] = {**row, "began_after": began_after}
        return people


class _RowMerger:
    """One merge. `writer` is a transaction on our database, and `reader` a snapshot of theirs.

    `ours` and `theirs` hold the listeners' rows by identity, and `who` is always an identity.
    """

    def __init__(self, ours: _Side, theirs: _Side, plan: MergePlan) -> None:
        self.here, self.there, self.plan, self.counts = ours, theirs, plan, MergeCounts()
        self.writer, self.reader = ours.connection, theirs.connection
        self.ours, self.theirs = ours.people, theirs.people
        self.our_decisions, self.their_decisions = ours.decisions, theirs.decisions
        self.stimuli = plan.stimuli
        self.withdrawn = self._find_withdrawn(plan.assumptions)
        self.all_decisions = sorted(self.our_decisions | self.their_decisions)

    def run(self, new_set_aside_folder: Callable[[], Path] | None) -> MergeCounts:
        new_sessions, displaces_ours = self._merge_sessions()
        if displaces_ours and new_set_aside_folder:
            copy_in_format(self.writer, FORMATS[-1], new_set_aside_folder())
        is_redesigned = self._store_design()
        people = self._store_listeners(new_sessions)
        self._store_decisions()
        self._store_browsers(people)
        self.writer.execute(sa.delete(tickets))
        # Where both copies have a ticket or an offset, ours wins.
        both_tickets, secret = self.here.tickets + self.there.tickets, self.plan.ours.secret
        self._insert(tickets, merged_tickets(both_tickets, self.all_decisions, people, secret))
        self._store_looks()
        self._pause_if_overruled()
        # Coverage and the queue of cells follow from the merged sessions.
        rewritten = listeners.c.id.in_([people[who]["id"] for who in new_sessions])
        which = sa.true() if is_redesigned or len(new_sessions) > BATCH else rewritten
        for part in self.plan.merged:
            reassign_cells(self.writer, part.design, part.catalogue, which)
            section = part.design.section_number
            requeue(
                self.writer, part.design, self.there.offsets[section] | self.here.offsets[section]
            )
        recount_heard(self.writer)
        self._store_counts(people)
        return self.counts

    def _find_withdrawn(self, assumptions: Assumptions) -> set[str]:
        """Return the identities of everyone who withdrew in either copy.

        What is found out about old-format withdrawals is added to `their_decisions`, so that it is
        stored with them.
        """
        here, there = withdrawn_in(self.writer), withdrawn_in(self.reader)
        gone = set(here.identities | there.identities)
        marks = here.ticket_marks | there.ticket_marks
        everyone = [*self.ours.items(), *self.theirs.items()]
        gone |= {who for who, row in everyone if row["ticket"] in marks}
        decided = gone | {
            each.subject
            for each in self.our_decisions | self.their_decisions
            if each.kind == "distinct"
        }
        for people, other_people, connection, other_connection in (
            (self.ours, self.theirs, self.writer, self.reader),
            (self.theirs, self.ours, self.reader, self.writer),
        ):
            # Listeners whose case is already decided are passed as withdrawn, which skips them.
            open_cases = {
                who: row | {"state": "withdrawn"} if who in decided else row
                for who, row in people.items()
            }
            unspent = unspent_ticket_marks(connection, other_connection, self.plan.ours.secret)
            same, findings = match_old_withdrawals(
                open_cases, other_people, unspent, assumptions, connection is self.writer
            )
            gone |= same
            self.their_decisions.update(findings)
        return gone

    def _merge_sessions(self) -> tuple[dict[str, StoredSession], bool]:
        """Return the sessions that must be written, and whether any drops an answer of ours.

        Only sessions that differ between the copies are read in full.
        """
        totals = self.here.totals, self.there.totals
        present = [who for who in self.theirs if who not in self.withdrawn]
        differing = [
            who
            for who in present
            if who not in self.ours
            or (progress(self.ours[who]), totals[0].get(who))
            != (progress(self.theirs[who]), totals[1].get(who))
        ]
        theirs = self.there.sessions(differing)
        ours = self.here.sessions([who for who in differing if who in self.ours])
        only_here = self.ours.keys() - self.theirs.keys() - self.withdrawn
        self.counts.only_ours = sum(totals[0].get(who, (0, 0))[0] for who in only_here)
        changed, displaces_ours = {}, False
        for who, incoming in theirs.items():
            own = ours.get(who)
            whole = merged_session(own, incoming, self.stimuli) if own else incoming
            held, kept = own.answer_times() if own else set(), whole.answer_times()
            self.counts.answers += len(kept - held)
            self.counts.only_ours += len(kept - incoming.answer_times())
            self.counts.second_answers += len((held | incoming.answer_times()) - kept)
            displaces_ours |= not held <= kept
            if not own or kept != held or progress(whole.listener) != progress(own.listener):
                changed[who] = whole
        return changed, displaces_ours

    def _store_design(self) -> bool:
        """Store the merged design and stimuli, and return whether they differ from ours."""
        ours = self.plan.ours
        if self.plan.keeps_ours and self.plan.merged[0].design.amendments == ours.amendments:
            return False
        before = ours.stimuli
        if not self.plan.keeps_ours:
            clear_design(self.writer, [row["id"] for row in self.ours.values()])
            names = ("edition", "preparation", "simulated")
            theirs = {name: getattr(self.plan.theirs, name) for name in names}
            self.writer.execute(sa.update(study).values(theirs))
        self.writer.execute(sa.delete(designs))
        self._insert(designs, [design_row(each) for each in self.plan.merged])
        clips = self.stimuli.values()
        self._insert(stimuli, [asdict(each) for each in clips if each.id not in before])
        self._update(stimuli, [asdict(each) for each in clips if before.get(each.id, each) != each])
        self.writer.execute(sa.update(study).values(revision=ours.revision + 1))
        return True

    def _store_listeners(self, new_sessions: dict[str, StoredSession]) -> dict[str, Row]:
        """Store the merged listeners and their sessions, and return the listeners by identity."""
        people = self._numbered_listeners()
        for who, session in new_sessions.items():
            # A new optimistic-lock token makes a request that read the old steps start again.
            counted = {"ratings": rating_count(session), "plan_mark": secrets.randbits(31)}
            people[who] = session.listener | counted | {"id": people[who]["id"]}
        self._apply_decisions(people)
        self._insert(listeners, [row for who, row in people.items() if who not in self.ours])
        self._update(listeners, [people[who] for who in self.ours])
        write_steps(self.writer, {people[who]["id"]: each for who, each in new_sessions.items()})
        by_ticket = defaultdict(list)
        for row in people.values():
            if row["ticket"]:
                by_ticket[row["ticket"]].append(row["id"])
        self.counts.shared_tickets = [numbers for numbers in by_ticket.values() if len(numbers) > 1]
        return people

    def _numbered_listeners(self) -> dict[str, Row]:
        """Return our listeners and their new ones, renumbering those whose number is taken."""
        people, taken = dict(self.ours), {row["id"] for row in self.ours.values()}
        last = max(
            (row["id"] for side in (self.ours, self.theirs) for row in side.values()), default=0
        )
        # A withdrawal in an old format left a shortened identity. If that belongs to one of our
        # listeners, it must not be added as another person.
        erased = {without_consent_time(who) for who in self.ours if who in self.withdrawn}
        for who, row in self.theirs.items():
            stands_for_ours = who in self.withdrawn and (
                who in erased or without_consent_time(who) in people
            )
            if who not in people and not stands_for_ours:
                if row["id"] in taken:
                    row = row | {"id": (last := last + 1)}
                    self.counts.renamed += who not in self.withdrawn
                people[who] = row
        return people

    def _apply_decisions(self, people: dict[str, Row]) -> None:
        """Erase those who withdrew, and give the others the experimenter's latest verdict.

        A listener's column `decision` holds that verdict, or "erase" if the experimenter deleted
        them. `excluded` says whether their seat was given away, which the screening can also cause.
        """
        withdrawals = latest(self.all_decisions, "withdrawal")
        verdicts = latest(self.all_decisions, "verdict")
        for who, row in people.items():
            if who in self.withdrawn:
                by_whom = withdrawals[who].value if who in withdrawals else ""
                people[who] = row | TOMBSTONE | {"decision": by_whom or None}
                if who in self.ours and row["state"] != "withdrawn":
                    erase_rows(self.writer, row["id"])
                    self.counts.withdrawals += 1
            elif verdict := verdicts.get(who):
                people[who] = row | {"decision": verdict.value or None, "reason": verdict.note}
                if (row["decision"] or "") != verdict.value:
                    people[who]["excluded"] = verdict.value == "exclude"

    def _store_decisions(self) -> None:
        """Add the decisions that we lack, and set the study's state to the latest one."""
        # The reason for a verdict may name the listener, and so goes when they withdraw.
        new = [
            each
            for each in self.their_decisions - self.our_decisions
            if not (each.kind == "verdict" and each.subject in self.withdrawn)
        ]
        insert_decisions(self.writer, new)
        for who in {
            each.subject for each in self.our_decisions if each.kind == "verdict"
        } & self.withdrawn:
            self.writer.execute(sa.delete(decisions).filter_by(kind="verdict", subject=who))
        # Decisions without a time, such as spent tickets, only follow from those with one.
        self.counts.decisions = sum(each.at > 0 for each in new)
        if state := latest(self.all_decisions, "state").get(""):  # A state has no subject.
            self.writer.execute(sa.update(study).values(state=state.value))
        note_decision(self.writer)

    def _store_browsers(self, people: dict[str, Row]) -> None:
        """Take over the browser cookies of listeners who got further in the other copy.

        The table `sessions` holds those cookies, and not the listeners' steps.
        Reissuing an invitation signs out the listener's browsers. So a reissue in one copy also
        invalidates that listener's cookies from the other.
        """
        reissued_there, reissued_here = (
            {each.subject for each in unseen if each.kind == "reissue"}
            for unseen in (
                self.their_decisions - self.our_decisions,
                self.our_decisions - self.their_decisions,
            )
        )
        for who in reissued_there & self.ours.keys():
            self.writer.execute(sa.delete(sessions).filter_by(listener_id=people[who]["id"]))
        numbers = {
            row["id"]: people[who]["id"]
            for who, row in self.theirs.items()
            if who not in self.withdrawn and who not in reissued_here
            if who not in self.ours or progress(row) > progress(self.ours[who])
        }
        known = set(self.writer.scalars(sa.select(sessions.c.digest)))
        rows = [
            {**row, "listener_id": numbers[row["listener_id"]]}
            for row in self.reader.execute(sa.select(sessions)).mappings()
            if row["listener_id"] in numbers and row["digest"] not in known
        ]
        self._insert(sessions, rows)

    def _store_looks(self) -> None:
        """Merge the interim analyses. Of two at the same planned point, the earlier is kept."""
        sides = (self.writer, self.reader) if self.plan.takes_theirs else (self.writer,)
        taken = [dict(row) for side in sides for row in side.execute(sa.select(looks)).mappings()]
        by_share = {row["share"]: row for row in sorted(taken, key=lambda row: -row["taken_at"])}
        self.writer.execute(sa.delete(looks))
        in_order = enumerate(sorted(by_share), start=1)
        self._insert(looks, [by_share[share] | {"number": number} for number, share in in_order])

    def _pause_if_overruled(self) -> None:
        """Pause a study that an interim analysis stopped, if anyone joined after that analysis."""
        stopped_at = self.writer.scalar(
            sa.select(sa.func.max(looks.c.taken_at)).where(looks.c.stops)
        )
        last_join = self.writer.scalar(sa.select(sa.func.max(listeners.c.consented_at)))
        state = latest(self.all_decisions, "state").get("")
        if state and state.value == SETTLED and stopped_at and (last_join or 0) > stopped_at:
            # Of two decisions at one time, the one with the greater key holds.
            paused = state._replace(key=f"{state.key}-overruled", value="paused")
            insert_decisions(self.writer, [paused])
            self.writer.execute(sa.update(study).values(state=paused.value))

    def _store_counts(self, people: dict[str, Row]) -> None:
        """Recount the study's listeners and seats, and keep the label of a copy with listeners."""
        labels = [side.scalar(sa.select(study.c.label)) for side in (self.writer, self.reader)]
        seated = [row for row in people.values() if row["state"] not in ("withdrawn", "abandoned")]
        self.writer.execute(
            sa.update(study).values(
                joined=max((row["id"] for row in people.values()), default=0),
                seats=sum(not row["excluded"] for row in seated),
                label=labels[0] if self.ours and self.plan.keeps_ours else labels[1],
            )
        )

    def _insert(self, table: sa.Table, rows: list[Row]) -> None:
        if rows:
            self.writer.execute(sa.insert(table), rows)

    def _update(self, table: sa.Table, rows: list[Row]) -> None:
        if rows:
            by_id = sa.update(table).where(table.c.id == sa.bindparam("which"))
            values = [
                {name: row[name] for name in row.keys() - {"id"}} | {"which": row["id"]}
                for row in rows
            ]
            self.writer.execute(by_id, values)


def _answer_counts(connection: sa.Connection) -> dict[str, tuple[int, float]]:
    """Return each listener's number of answers and the sum of their times, by identity.

    Comparing these is a cheap test of whether two copies of a session are equal.
    """
    query = (
        sa.select(listeners.c.identity, sa.func.count(), sa.func.sum(answers.c.answered_at))
        .join_from(answers, listeners, answers.c.listener_id == listeners.c.id)
        .where(answers.c.part == 0)  # An answer has one row for each of its parts.
        .group_by(listeners.c.identity)
    )
    return {who: (number, times) for who, number, times in connection.execute(query)}


def _read_tickets(
    connection: sa.Connection, people: dict[str, Row], keeps_listeners: bool
) -> list[Row]:
    """Return a copy's tickets, each with its holder's identity instead of their number.

    If the copy's listeners are not kept, their panel ids go too. Invitations stay, since they have
    been sent out, and so do the tickets of `people` and of those who withdrew.
    """
    identities = {row["id"]: who for who, row in people.items()}
    rows = connection.execute(sa.select(tickets).order_by(*tickets.c["number", "code"])).mappings()
    return [
        {name: row[name] for name in ("kind", "code", "number", "withdrawn")}
        | {"holder": identities.get(row["listener_id"])}
        for row in rows
        if keeps_listeners
        or row["kind"] == INVITATIONS
        or row["withdrawn"]
        or row["listener_id"] in identities
    ]
