"""Who did how much, by invitation or panel id, for paying them."""

import pandas as pd

from mos_analysis.screening import TRIAL_RULES

from ..store.collected import read_tickets
from ..store.progress import shown_state
from ..store.tickets import INVITATIONS
from ..study_folder.stored_study import StoredStudy
from .verdicts import verdicts

COLUMNS = ["code", "listener", "state", "progress", "minutes", "checks_missed", "excluded"]


def ticket_table(study: StoredStudy, kind: str, now: float) -> pd.DataFrame:
    """In the order of issue. `progress` is in percent, and `minutes` run to the last answer."""
    judged = verdicts(study)
    people = {person.listener: person for person in judged.collected.listeners.itertuples()}
    checks = judged.collected.checks
    trials = checks[checks["kind"].isin(TRIAL_RULES)]
    missed = (trials["asked"] - trials["passed"]).groupby(trials["listener"]).sum()
    rows = []
    for ticket in read_tickets(study.database, study.record, kind).itertuples():
        if person := people.get(ticket.listener):
            rows.append(
                {
                    "code": ticket.code,
                    "listener": person.listener,
                    "state": shown_state(
                        person.state, person.opened_at, study.settings.idle_before(now)
                    ),
                    "progress": 100 * person.position // max(1, person.steps),
                    "minutes": round((person.opened_at - person.consented_at) / 60, 1),
                    "checks_missed": missed.get(person.listener, 0),
                    "excluded": judged.excluded.get(person.id, ""),
                }
            )
        elif kind == INVITATIONS:
            state = "withdrawn" if ticket.withdrawn else "unused"
            rows.append({"code": ticket.code, "state": state})
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype({"progress": "Int64", "checks_missed": "Int64"})


def id_lists(table: pd.DataFrame) -> dict[str, list[str]]:
    """Nobody is listed for rejection: that is a person's decision, under the panel's own rules."""
    finished, kept = table["state"] == "finished", table["excluded"] == ""
    chosen = {
        "approve": finished & kept,
        "review": finished & ~kept,
        "screened-out": table["state"] == "dismissed",
    }
    return {name: list(table["code"][rows]) for name, rows in chosen.items()}
