"""The estimates and tests of one question, as an outcome needs them to describe the results."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from .family import Family
from .inference.comparisons import OverallTest
from .labels import distinct, label_codes
from .linking import LinkSummary
from .shared_sentences import SENTENCE, unit_of
from .systems_table import LINKED_SET, with_linked_as_plain

# With more systems than this, or more letters for one system, ranks are easier to read.
MOST_LETTERED_SYSTEMS, MOST_LETTERS = 12, 4


@dataclass(frozen=True, repr=False, eq=False)
class SystemStatistics:
    """The means of the systems and the tests between them, without excluded listeners.

    Attributes
    ----------
    ratings : pandas.DataFrame
        The scores that were analysed, with one system in each row.
    systems : pandas.DataFrame
        Each system's mean and 95% confidence interval, in order of name.
    ranked : pandas.DataFrame
        The same rows from the best system to the worst. Sets that nothing links stay apart.
    pairs : pandas.DataFrame
        The difference and test of each pair in the family.
    family : Family
        Which pairs were tested.
    overall : OverallTest or None
        The test of whether the systems differ at all, where there is one.
    unscored : dict of str to int
        By system, the number of observations that have no score, such as adaptive tracks that
        show no threshold.
    details : dict of str to pandas.DataFrame
        The outcome's own further tables, such as each listener's thresholds.
    link : LinkSummary or None
        What links the panels, if there are several and the outcome links them.
    sentence_name : str
        What the outcome calls a sentence.
    """

    ratings: pd.DataFrame
    systems: pd.DataFrame
    ranked: pd.DataFrame
    pairs: pd.DataFrame
    family: Family
    overall: OverallTest | None
    unscored: dict[str, int]
    details: dict[str, pd.DataFrame] = field(default_factory=dict, kw_only=True)
    link: LinkSummary | None = field(default=None, kw_only=True)
    sentence_name: str = field(default=SENTENCE, kw_only=True)

    @property
    def controls(self) -> list[str]:
        """The systems that have a mean but take no part in the tests."""
        return list(self.family.controls)

    @property
    def contenders(self) -> pd.DataFrame:
        """The rows of `ranked` that are not controls."""
        return self.ranked[~self.ranked["system"].isin(self.controls)]

    @cached_property
    def sample_sizes(self) -> dict[str, int]:
        """How many of "listener", "item" and any "sentence" there are in `ratings`."""
        names = [name for name in ("listener", "item", SENTENCE) if name in self.ratings]
        return {name: len(distinct(self.ratings[name])) for name in names}

    @property
    def has_items(self) -> bool:
        """Whether the ratings name their items. Either all of them do, or none."""
        return bool(self.ratings["item"].iloc[0])

    @cached_property
    def fewest_items(self) -> int:
        """The number of items of the system that was rated on the fewest."""
        (system, systems), (item, _) = (label_codes(self.ratings[n]) for n in ("system", "item"))
        clips = pd.unique(item * len(systems) + system)
        return int(np.bincount(clips % len(systems)).min())

    @property
    def unit(self) -> str:
        """What counts as one piece of evidence beside a listener: "sentence" or "item"."""
        return unit_of(self.ratings)

    @property
    def unit_name(self) -> str:
        """What a report calls the `unit`, such as "word pair" in a rhyme test."""
        return self.sentence_name if self.unit == SENTENCE else self.unit

    @property
    def has_panels(self) -> bool:
        """Whether different listeners heard different systems, so that not all means compare."""
        return "panel" in self.systems

    @property
    def is_linked(self) -> bool:
        """Whether tables and figures show linked means, because the plain ones do not compare."""
        return "linked_mean" in self.systems

    @property
    def shows_ranks(self) -> bool:
        """Whether tables show ranges of ranks, because letters would be too many to read."""
        is_crowded = (
            len(self.contenders) > MOST_LETTERED_SYSTEMS
            or self.systems["group"].str.len().max() > MOST_LETTERS
        )
        return self.family.against is None and bool(is_crowded)

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table of means as a report shows it, with any linked means in `mean`.

        Parameters
        ----------
        table : pandas.DataFrame
            Rows of `systems`, or of the breakdowns.

        Returns
        -------
        pandas.DataFrame
        """
        return with_linked_as_plain(table)

    def labelled(self, heading: str) -> str:
        """Return the heading of the means that `shown` gives, such as "MOS, linked".

        Parameters
        ----------
        heading : str
            The heading of plain means.

        Returns
        -------
        str
        """
        return f"{heading}, linked" if self.is_linked else heading

    def panel_suffix(self, system: str) -> str:
        """Return the text that follows a system's name where not all shown means compare.

        That is " (panel 2)" beside a plain mean, and " (set 2)" beside a linked one.

        Parameters
        ----------
        system : str
            The system's name.

        Returns
        -------
        str
        """
        noun, column = ("set", LINKED_SET) if self.is_linked else ("panel", "panel")
        if column not in self.systems:
            return ""
        return f" ({noun} {self.systems.set_index('system')[column][system]})"
