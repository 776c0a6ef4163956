"""Opens a study's database, and hands out transactions that are on disk when they end."""

import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from ..errors import UserError
from .schema import study

FILE_NAME = "ratings.sqlite"
LOCK_WAIT_S = 5.0
T = TypeVar("T")


class StoreUnavailable(UserError):
    """The database could not be read or written. Nothing of the transaction was kept."""


class Database:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.is_sqlite = url is None
        self._engine = _postgres(url) if url else _sqlite(folder / FILE_NAME)
        self.place = str(folder / FILE_NAME) if url is None else "The PostgreSQL database"
        # SQLite lets waiting writers poll with long sleeps; a lock wakes the next one at once.
        self._turn = threading.Lock() if self.is_sqlite else nullcontext()
        self._waiting: deque[tuple[Callable[[sa.Connection], Any], Future]] = deque()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        driver: Any = self._engine.dialect.loaded_dbapi
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.IntegrityError, driver.IntegrityError):
            raise
        except (sa.exc.DatabaseError, sa.exc.TimeoutError, driver.DatabaseError) as error:
            cause = str(getattr(error, "orig", error)).strip()
            raise StoreUnavailable(
                f"{self.place} cannot be used: {cause}. Check that the disk has room, that no "
                "other program holds the database, and that it is this study's."
            ) from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Several reads that see one moment."""
        with self.reading() as connection:
            postgres = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else postgres)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._turn, self._transaction() as connection:
            yield connection

    def write_shared(self, change: Callable[[sa.Connection], T]) -> T:
        """Commit `change` together with others that are waiting, in one trip to the disk."""
        if not self.is_sqlite:
            with self.writing() as connection:
                return change(connection)
        outcome: Future[T] = Future()
        self._waiting.append((change, outcome))
        with self._turn:
            if not outcome.done():
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        return outcome.result()

    def _commit(self, batch: list[tuple[Callable[[sa.Connection], Any], Future]]) -> None:
        try:
            with self._transaction() as connection:
                results = [change(connection) for change, _ in batch]
        except Exception as error:
            for _, outcome in batch:
                outcome.set_exception(error)
        else:
            for (_, outcome), result in zip(batch, results, strict=True):
                outcome.set_result(result)

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self.reading() as connection, connection.begin():
            if self.is_sqlite:
                connection.connection.cursor().execute("BEGIN IMMEDIATE")
            yield connection

    def check(self) -> None:
        with self.reading() as connection:
            connection.execute(sa.select(study.c.id))

    def empty_log(self) -> None:
        """Deleted rows linger in SQLite's write-ahead log until it is emptied."""
        if self.is_sqlite:
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _migrate(self) -> None:
        config = Config()
        location = str(Path(__file__).parent / "migrations")
        config.set_main_option("script_location", location.replace("%", "%%"))
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        with self.reading() as connection:
            has_tables = bool(sa.inspect(connection).get_table_names())
            stored = MigrationContext.configure(connection).get_current_revision()
            if self.is_sqlite and has_tables and stored is None:
                raise UserError(
                    f"{self.place} is another program's database. Move it out of the study."
                )
            if stored is not None and stored not in known:
                raise UserError(
                    f"{self.place} has format {stored}, from a newer mos-app. Upgrade to open it."
                )
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        if stored != known[0]:
            with self.writing() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")


def _sqlite(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        for pragma in (
            "synchronous = FULL",
            "fullfsync = ON",
            "foreign_keys = ON",
            "secure_delete = ON",
        ):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return sa.create_engine(
        "sqlite://",
        creator=connect,
        poolclass=sa.QueuePool,
        pool_use_lifo=True,
        pool_size=16,
        hide_parameters=True,
    )


def _postgres(url: str) -> sa.Engine:
    if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        raise UserError("study.toml: database must be a URL that starts with postgresql://.")
    try:
        given = sa.make_url(url).set(drivername="postgresql+psycopg")
        # Of two values for one setting the later holds, so the user's own come last.
        options = [f"-c lock_timeout={LOCK_WAIT_S:g}s", *given.normalized_query.get("options", ())]
        query = {"connect_timeout": "10", **given.query, "options": " ".join(options)}
        return sa.create_engine(
            given.set(query=query),
            pool_size=8,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ModuleNotFoundError:
        raise UserError('PostgreSQL needs the extra: pip install ".[postgres]".') from None
    except (sa.exc.ArgumentError, ValueError):
        raise UserError("study.toml: write database as postgresql://USER@HOST:PORT/NAME.") from None
