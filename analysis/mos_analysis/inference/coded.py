"""Ratings as arrays of integer codes, which is the form that the estimators work on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mos_analysis.errors import AnalysisError
from mos_analysis.labels import label_codes
from mos_analysis.shared_sentences import SENTENCE

MAX_SYSTEMS = 500  # pairs grow with the square of this


@dataclass(frozen=True)
class CodedRatings:
    """Ratings of one system each, as arrays with one entry per rating.

    Attributes
    ----------
    listener, item, system : numpy.ndarray
        Each rating's index into the lists of names, in 32 bits. Without item ids, every rating has
        item 0. Where items share sentences, `item` and `items` are the sentences.
    score : numpy.ndarray
        Each rating's score.
    listeners, items, systems : list of str
        The names in sorted order. `items` is empty if the ratings have no item ids.
    version : numpy.ndarray or None
        Where `item` is the sentence, a code for each rating's own item.
    """

    listener: np.ndarray
    item: np.ndarray
    system: np.ndarray
    score: np.ndarray
    listeners: list[str]
    items: list[str]
    systems: list[str]
    version: np.ndarray | None = None

    @classmethod
    def from_table(cls, table: pd.DataFrame, most_systems: float = MAX_SYSTEMS) -> "CodedRatings":
        """Check and code a table of ratings.

        Parameters
        ----------
        table : pandas.DataFrame
            The columns `listener`, `system`, `score`, and perhaps `item` and `sentence`.
        most_systems : float
            The most systems to accept.

        Returns
        -------
        CodedRatings
        """
        require_columns(table)
        score = numeric_scores(table).to_numpy(copy=True)  # The caller may change the table later.
        listener, listeners = _coded(table, "listener")
        system, systems = _coded(table, "system")
        if len(systems) > most_systems:
            raise AnalysisError(
                f"There are {len(systems)} systems, and the limit is {MAX_SYSTEMS}. "
                "Check that the system column names systems, not files."
            )
        if "item" in table and not _is_all_blank(table["item"]):
            item, items = _coded(table, "item")
        else:
            item, items = np.zeros(len(table), np.int32), []
        version = None
        if items and SENTENCE in table:
            version, (item, items) = item, _coded(table, SENTENCE)
        return cls(listener, item, system, score, listeners, items, systems, version)

    @property
    def cell(self) -> np.ndarray:
        """A code for each listener-item combination that occurs."""
        return combined(self.listener, self.item)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of ratings of each system."""
        return np.bincount(self.system, minlength=len(self.systems))

    @cached_property
    def means(self) -> np.ndarray:
        """The mean score of each system."""
        return np.bincount(self.system, self.score) / self.counts

    @property
    def by_system(self) -> list[np.ndarray]:
        """The indices of each system's ratings."""
        # NumPy sorts small integer types in linear time.
        system = self.system.astype(np.min_scalar_type(len(self.systems)))
        return np.split(np.argsort(system, kind="stable"), np.cumsum(self.counts)[:-1])

    def clusters(self, rows: np.ndarray) -> list[np.ndarray]:
        """Code the listeners of these ratings from 0, and their items if those are known.

        Parameters
        ----------
        rows : numpy.ndarray
            The indices of the ratings.

        Returns
        -------
        list of numpy.ndarray
        """
        factors = (self.listener, self.item) if self.items else (self.listener,)
        return [pd.factorize(codes[rows], sort=True)[0] for codes in factors]

    def fewest_clusters(self, rows: np.ndarray) -> int:
        """Count the listeners and the items of these ratings, and return the smaller number.

        Parameters
        ----------
        rows : numpy.ndarray
            The indices of the ratings.

        Returns
        -------
        int
        """
        return min(int(codes.max()) + 1 for codes in self.clusters(rows))


def combined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Give a code from 0 to each combination of two codes that occurs, in sorted order."""
    keys = one.astype(np.int64)
    keys *= int(other.max()) + 1
    keys += other
    if keys.max() > 4 * len(keys):  # A table of all possible combinations would be too large.
        return np.unique(keys, return_inverse=True)[1]
    occurs = np.zeros(keys.max() + 1, bool)
    occurs[keys] = True
    return (np.cumsum(occurs, dtype=np.int32) - 1)[keys]


def require_columns(table: pd.DataFrame) -> None:
    """Refuse a table that lacks a column which all ratings have."""
    for column in ("listener", "system", "score"):
        if column not in table:
            raise AnalysisError(f"The ratings have no {column!r} column.")


def numeric_scores(table: pd.DataFrame) -> pd.Series:
    """Return a table's scores as numbers. Refuse it if it is empty, or if a score is no number."""
    if table.empty:
        raise AnalysisError("There are no ratings.")
    scores = table["score"]
    if scores.dtype != float:
        scores = pd.to_numeric(scores, errors="coerce").astype(float)
    if len(rows := table.index[~np.isfinite(scores)]):
        raise AnalysisError(
            f"The score in row {rows[0]} is not a number. Correct or drop that row."
        )
    return scores


def _blank(column: pd.Series) -> pd.Series:
    return column.isna() | (column == "")


def _is_all_blank(column: pd.Series) -> bool:
    return bool(_blank(column.head(1)).all() and _blank(column).all())


def _coded(table: pd.DataFrame, column: str) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into the sorted names that a column holds, and those names."""
    codes, labels = label_codes(table[column])
    if len(blank := labels.index[_blank(labels)]):
        raise AnalysisError(f"Row {blank[0]} has no {column}; fill it in or drop it.")
    ranks, names = pd.factorize(pd.Series(np.asarray(labels)).astype(str), sort=True)
    return ranks.astype(np.int32)[codes], names.tolist()
