"""Keeps the books on one ratings file: what became of each column and each row."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ..errors import UserError, counted, listing
from ..tables.sheet import Sheet, plain
from .hints import Hints

ROLES = ("listener", "item", "system", "question", "score")
MOST_NAMED = 40


class Account:
    def __init__(self, sheet: Sheet, hints: Hints) -> None:
        self.sheet, self.hints = sheet, hints
        self.cells = sheet.cells
        self.uses: dict[str, list[str]] = {}  # role: columns
        self.remarks: list[str] = []
        self._left_out = [_left_out(rows, why) for why, rows in sheet.skipped.items()]
        self._ignored = [self._column(name) for name in hints.ignore]
        for role in ROLES:
            self.use(role, [self._column(name) for name in getattr(hints, role)])

    def use(self, role: str, columns: Sequence[str]) -> None:
        if columns:
            self.uses[role] = list(columns)

    @property
    def unread(self) -> list[str]:
        """The columns that nothing has taken, and that the user has not set aside."""
        taken = {*self._ignored, *(name for names in self.uses.values() for name in names)}
        return [name for name in self.cells if name not in taken]

    def candidates(self, keys: Iterable[str]) -> list[str]:
        """The unread columns that go by one of `keys`, in the order of those."""
        order = list(keys)
        found = [name for name in self.unread if plain(name) in order]
        return sorted(found, key=lambda name: order.index(plain(name)))

    def take(self, role: str, *keys: str) -> bool:
        """Give `role` the first column that goes by one of `keys`, unless it has one."""
        if role not in self.uses:
            self.use(role, self.candidates(keys)[:1])
        return role in self.uses

    def texts(self, role: str) -> pd.Series:
        """The cells of a role, which are empty if it has no column."""
        columns = [self.cells[name] for name in self.uses.get(role, [])]
        if not columns:
            return pd.Series("", self.cells.index, dtype=object)
        return columns[0].str.cat(columns[1:], sep="/") if len(columns) > 1 else columns[0]

    def drop_rows(self, rows: Sequence[int], why: str) -> None:
        self.cells = self.cells.drop(rows)
        self.leave_out(rows, why)

    def leave_out(self, rows: Sequence[int], why: str, noun: str = "row") -> None:
        if len(rows):
            self._left_out.append(_left_out(rows, why, noun))

    def problem(self, text: str, row: int | None = None) -> UserError:
        """`text` goes on from the file's name."""
        place = f", row {row}:" if row else ""
        return UserError(f"{self.sheet.path}{place} {text}")

    def lacks(self, role: str, remedy: str = "") -> UserError:
        return self.problem(
            f"has no column that is plainly the {role}. Name it with --{role}{remedy}. The columns "
            f"are: {listing(self.cells, MOST_NAMED)}."
        )

    def statement(self) -> list[str]:
        uses = "; ".join(f"{role}: {quoted(names)}" for role, names in self.uses.items())
        unused = [*self.unread, *self._ignored]
        return [
            f"Columns read as {uses}.",
            *([f"Columns not used: {quoted(unused)}."] if unused else []),
            *self._left_out,
            *self.remarks,
        ]

    def _column(self, name: str) -> str:
        alike = [name] if name in self.cells else [c for c in self.cells if plain(c) == plain(name)]
        if len(alike) != 1:
            raise self.problem(
                f"has {'several columns like' if alike else 'no column'} {name!r}. It has: "
                f"{listing(self.cells, MOST_NAMED)}."
            )
        return alike[0]


def quoted(names: Iterable[str], most: int = MOST_NAMED) -> str:
    return listing(map(repr, names), most)


def _left_out(rows: Sequence[int], why: str, noun: str = "row") -> str:
    numbers = list(dict.fromkeys(rows))
    where = f"row{'s' if len(numbers) > 1 else ''} {listing(numbers)}"
    return f"Left out {counted(len(rows), noun)} ({where}): {why}."
