"""Chooses the one session that counts for a person who began in several copies of a study.

Their sessions have the same ticket, which is the invitation or panel id that they came with. The
choice follows from the listeners' rows alone, so it is the same in every order of merging.
"""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from .schema import listeners

_holders = listeners.alias()
_SHARED_TICKETS = (
    sa.select(_holders.c.ticket)
    .where(_holders.c.ticket != "")
    .group_by(_holders.c.ticket)
    .having(sa.func.count() > 1)
)
_SESSIONS = sa.select(listeners).where(listeners.c.ticket.in_(_SHARED_TICKETS))


def repeated_sessions_in(connection: sa.Connection, withheld: Collection[int]) -> dict[int, int]:
    """Map the number of each session that does not count to that of the one that counts for it.

    The experimenter's decision comes first. Then the first finished session counts, since the
    listener was hearing the clips for the first time, or else the one with the most ratings.
    `withheld` are the sessions whose answers may not be used. Scores play no part in the choice.
    """

    def rank(session: sa.Row) -> tuple[object, ...]:
        return (
            session.decision == "exclude",
            session.state == "dismissed",  # Not even the experimenter can make that count.
            session.decision != "restore",
            session.id in withheld,
            (0, 0) if session.state == "finished" else (1, -session.ratings),
            session.consented_at,
            session.identity,
        )

    by_ticket = defaultdict(list)
    for session in sorted(connection.execute(_SESSIONS), key=rank):
        by_ticket[session.ticket].append(session.id)
    return {number: counted for counted, *others in by_ticket.values() for number in others}
