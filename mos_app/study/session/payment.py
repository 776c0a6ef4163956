"""Lists how much each listener did, by invitation or panel id, so that they can be paid."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from mos_analysis.screening import TRIAL_RULES
from mos_app.design.idleness import Deadlines
from mos_app.design.settings import PANELS
from mos_app.results.loaded_ratings import BY_EXPERIMENTER
from mos_app.store.collected import read_tickets
from mos_app.store.progress import CUT_OFF, shown_state, steps_done
from mos_app.store.tickets import INVITATIONS
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.ratings.exclusions import verdicts

COLUMNS = [
    *("code", "listener", "state", "progress", "minutes", "checks_missed", "excluded"),
    *("traps_missed", "other_sessions"),
]
# Prolific allows a rejection after this many failed attention checks. Those must be explicit
# instructions, which traps are and gold trials are not.
TRAPS_FOR_REJECTION = 2
# The name of each list, from the strongest claim to pay to the weakest.
LISTS = ("approve", "review", "cut-off", "screened-out", "under-way", "left")
LIST_OF_UNFINISHED = {
    CUT_OFF: "cut-off",
    "dismissed": "screened-out",
    "active": "under-way",
    "abandoned": "left",
}


@dataclass(frozen=True)
class Payroll:
    """Every id that a panel has sent and that began the test.

    Attributes
    ----------
    lists
        The ids under the names in `LISTS`. Each is in exactly one of them.
    deleted
        The number of further ids, which a withdrawal or an erasure has deleted.
    twice
        The ids that have several sessions, because they began in two copies of the study.
    """

    lists: dict[str, list[str]]
    deleted: int
    twice: list[str]


@dataclass(frozen=True)
class _Session:
    listener: str
    state: str
    progress: int
    minutes: float
    checks_missed: int
    excluded: str
    traps_missed: int

    @property
    def list_name(self) -> str:
        """The list that this session puts its listener in.

        Nobody is listed for rejection. That is for a person to decide, under the panel's own rules.
        """
        if self.state != "finished":
            return LIST_OF_UNFINISHED[self.state]
        has_grounds = self.excluded == BY_EXPERIMENTER or self.traps_missed >= TRAPS_FOR_REJECTION
        return "review" if self.excluded and has_grounds else "approve"


def ticket_table(study: StoredStudy, kind: str, now: float) -> pd.DataFrame:
    """Make a row for each invitation or id of this kind, in the order of issue.

    `progress` is in percent, and `minutes` run to the last answer.
    """
    tickets = read_tickets(study.database, study.record, kind)
    sessions, rows = _sessions(study, now), []
    for ticket in tickets.itertuples():
        if ticket.listener in sessions:
            best, *others = sessions[ticket.listener]
            names = " ".join(each.listener for each in others)
            rows.append({"code": ticket.code, **vars(best), "other_sessions": names})
        elif kind == INVITATIONS:
            state = "withdrawn" if ticket.withdrawn else "unused"
            rows.append({"code": ticket.code, "state": state})
    counts = ("progress", "checks_missed", "traps_missed")
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(counts, "Int64"))


def payroll(study: StoredStudy, now: float) -> Payroll:
    """Sort the ids of every panel that the study has recruited from by what they are owed."""
    tickets = pd.concat(read_tickets(study.database, study.record, kind) for kind in PANELS)
    sessions, deleted, twice = _sessions(study, now), 0, []
    lists: dict[str, list[str]] = {name: [] for name in LISTS}
    for ticket in tickets.drop_duplicates("code").itertuples():
        if ticket.listener not in sessions:
            deleted += 1
            continue
        best, *others = sessions[ticket.listener]
        lists[best.list_name].append(ticket.code)
        twice += [ticket.code] if others else []
    return Payroll(lists, deleted, twice)


def _sessions(study: StoredStudy, now: float) -> dict[str, list[_Session]]:
    """Return, for each listener, all sessions with their ticket, the best claim to pay first."""
    judged, counts = verdicts(study), steps_done(study.database)
    deadlines = Deadlines.at(now, study.settings, study.record.layout)
    collected, checks = judged.collected, judged.collected.checks
    missed, traps_missed = (
        (rows["asked"] - rows["passed"]).groupby(rows["listener"]).sum()
        for rows in (checks[checks["kind"].isin(kinds)] for kinds in (TRIAL_RULES, ["trap"]))
    )
    by_ticket: dict[str, list[_Session]] = defaultdict(list)
    for person in collected.listeners.itertuples():
        if not person.ticket:
            continue
        done, total = counts.get(person.id, (0, 1))
        state = shown_state(person.state, person.position, person.opened_at, deadlines)
        state = CUT_OFF if person.id in collected.unfinished.cut_off else state
        by_ticket[person.ticket].append(
            _Session(
                listener=person.listener,
                state=state,
                progress=100 * done // total,
                minutes=round((person.opened_at - person.consented_at) / 60, 1),
                checks_missed=missed.get(person.listener, 0),
                excluded=judged.reason(person.id, state),
                traps_missed=traps_missed.get(person.listener, 0),
            )
        )
    for own in by_ticket.values():
        own.sort(
            key=lambda each: (LISTS.index(each.list_name), -each.progress, bool(each.excluded))
        )
    return {each.listener: own for own in by_ticket.values() for each in own}
