"""Merges the tickets, which are invitations and panel ids, of two copies of a study."""

from collections.abc import Collection, Mapping, Sequence

from .decisions import Decision, latest
from .identities import ticket_mark
from .session_merging import Row, progress
from .tickets import INVITATIONS


def merged_tickets(
    tickets: Sequence[Row], decisions: Sequence[Decision], people: Mapping[str, Row], secret: str
) -> list[Row]:
    """Return the rows of the merged table of tickets.

    `tickets` are those of both copies, ours first, each with the identity of its holder under
    "holder". `people` are the merged listeners by identity. A holder who is not among them has
    withdrawn. A ticket that is spent in either copy is spent in the result.
    """
    reissued = latest(decisions, "reissue")
    # Every code that a reissue replaced or gave out, except each listener's latest one.
    revoked = {
        code for each in decisions if each.kind == "reissue" for code in (each.note, each.value)
    } - {each.value for each in reissued.values()}
    decided = [
        *(_row(INVITATIONS, each.value) for each in decisions if each.kind == "invitation"),
        *(
            _row(INVITATIONS, each.value, holder=who if who in people else None)
            for who, each in reissued.items()
        ),
        *(_row(each.subject, each.value, True) for each in decisions if each.kind == "spent"),
    ]
    everything = [*tickets, *decided]
    spent = {
        _spent_form(row, secret)
        for row in everything
        if row["withdrawn"] or _holder_withdrew(row, people)
    }
    merged: dict[tuple[str, str], Row] = {}
    for row in everything:
        if (key := _spent_form(row, secret)) in spent:
            row = row | {"code": key[1], "holder": None, "withdrawn": True}
        if row["code"] not in revoked:
            kept = merged.setdefault((row["kind"], row["code"]), dict(row))
            holders = [who for who in (kept["holder"], row["holder"]) if who]
            # Someone who began in both copies goes on with the session that got further.
            kept["holder"] = max(holders, key=lambda who: _rank(people[who]), default=None)
    return _numbered(merged.values(), people)


def _rank(session: Row) -> tuple[object, ...]:
    return session["state"] != "dismissed", progress(session), session["identity"]


def _row(kind: str, code: str, withdrawn: bool = False, holder: str | None = None) -> Row:
    return {"kind": kind, "code": code, "number": 0, "withdrawn": withdrawn, "holder": holder}


def _holder_withdrew(ticket: Row, people: Mapping[str, Row]) -> bool:
    who = ticket["holder"]
    return bool(who) and (who not in people or people[who]["state"] == "withdrawn")


def _spent_form(ticket: Row, secret: str) -> tuple[str, str]:
    """Return the kind and code that a ticket has once it is spent."""
    is_kept = ticket["kind"] == INVITATIONS or ticket["withdrawn"]
    return ticket["kind"], ticket["code"] if is_kept else ticket_mark(secret, ticket["code"])


def _numbered(tickets: Collection[Row], people: Mapping[str, Row]) -> list[Row]:
    """Replace each holder's identity by their number, and give each invitation its own number."""
    rows, holders, numbers = [], set[tuple[str, str]](), set[int]()
    last = max((each["number"] for each in tickets), default=0)
    for ticket in tickets:
        kind, holder, number = ticket["kind"], ticket.pop("holder"), ticket["number"]
        # Format 3 did not record a reissue, so each copy may have its own code for a listener.
        if holder and (kind, holder) in holders:
            continue
        holders.add((kind, holder))
        listener = people[holder]["id"] if holder else None
        if kind != INVITATIONS:
            number = listener or 0
        else:
            if not number or number in numbers:
                number = last = last + 1
            numbers.add(number)
        rows.append(ticket | {"listener_id": listener, "number": number})
    return rows
