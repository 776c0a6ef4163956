"""Copies a live database as it was at one moment."""

import sqlalchemy as sa

from .database import Database
from .schema import metadata

BATCH = 5000


def copy_database(source: Database, target: Database) -> None:
    with source.snapshot() as reader, target.writing() as writer:
        for table in metadata.sorted_tables:
            for rows in reader.execute(sa.select(table)).mappings().partitions(BATCH):
                writer.execute(sa.insert(table), [dict(row) for row in rows])
