"""Format 2: exclusions that free seats, running counts, ordered invitations and sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # With these defaults, a 0.1.0 server that is still running goes on saving ratings.
    _add("listeners", "excluded", sa.Boolean(), "FALSE")
    _add("listeners", "ratings", sa.Integer(), "0")
    _add("sessions", "visit", sa.Text(), "''")
    _add("tickets", "number", sa.Integer(), "0")
    _add("tickets", "withdrawn", sa.Boolean(), "FALSE")
    op.create_table(
        "heard",
        sa.Column("cell_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("times", sa.Integer, nullable=False),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table("designs", sa.Column("design", sa.Text, nullable=False))
    op.execute("INSERT INTO designs SELECT design FROM study")
    with op.batch_alter_table("study") as study:
        study.drop_column("design")
    op.execute(
        "INSERT INTO heard SELECT cell_id, count(*) FROM steps JOIN listeners ON id = listener_id "
        "WHERE kind = 'test' AND steps.position < listeners.position GROUP BY cell_id"
    )
    op.execute(
        "UPDATE listeners SET ratings = (SELECT count(*) FROM answers JOIN steps "
        "USING (listener_id, position) WHERE kind = 'test' AND listener_id = listeners.id)"
    )
    op.execute(
        "UPDATE tickets SET withdrawn = TRUE, listener_id = NULL "
        "WHERE listener_id IN (SELECT id FROM listeners WHERE state = 'withdrawn')"
    )


def _add(table: str, name: str, kind: sa.types.TypeEngine, default: str) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=sa.text(default)))
