"""The base class of outcomes, and the lookup of an outcome by the name that exports give it."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from mos_analysis.errors import AnalysisError
from mos_analysis.formatting import BLANK, number
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.phrases import apart_from, counted, joined, listing, some_of
from mos_analysis.scales import Scale
from mos_analysis.shared_sentences import SENTENCE
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.systems_table import LINKED_SET

from . import sentences
from .mean_statistics import MeanStatistics

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The kind of scores that a table is taken to hold if it names none.
DEFAULT_KIND = "rating"
MOST_LEADERS = 4  # that a finding names, where sets of systems cannot be compared

_outcome_classes: list[type["Outcome"]] = []


class TableColumns(NamedTuple):
    """Columns of text for the main table of a report.

    Attributes
    ----------
    columns : list of (str, dict)
        Each column's header, and its cells by system.
    caption : str
        The sentences that explain the columns.
    """

    columns: Sequence[tuple[str, Mapping[str, str]]] = ()
    caption: str = ""


class DetailSection(NamedTuple):
    """A section that an outcome adds to the page of a report.

    Attributes
    ----------
    heading : str
        Its heading.
    figures : dict of str to (callable, str)
        By the name of its file, a function that draws a figure on the axes that it gets, and the
        figure's description. Other processes may draw, so the function must be picklable.
    table : pandas.DataFrame or None
        A table of text to show under the figures.
    caption : str
        The sentences that explain the table.
    """

    heading: str
    figures: Mapping[str, tuple[Callable[["Axes"], object], str]] = {}
    table: pd.DataFrame | None = None
    caption: str = ""


class Outcome(MeanStatistics):
    """What a score means, and so how it is analysed, planned for and described.

    This base class averages the scores of each system, with listeners and items as random factors.
    A subclass overrides the attributes and methods that differ. Other code calls these, and never
    asks which outcome it has.

    Parameters
    ----------
    scale : tuple of float, optional
        The lowest and highest score, if not those of the class.

    Attributes
    ----------
    kind : str
        The outcome's name in the column `score_kind` of exported ratings. A subclass that sets
        none is known by its class name.
    scale : tuple of float
        The lowest and highest score of one rating.
    name : str
        What a system's mean is called, such as "MOS".
    unit : str
        What follows a mean in a sentence, such as "%" or " dB".
    meaning : str
        A sentence on how to read a score, for captions and the methods paragraph.
    description : str
        What such ratings are, in a few words, for error messages.
    higher_is_better : bool
        Whether the system with the highest mean is the best.
    system_columns : tuple of str
        The columns of a rating that name systems.
    item_attributes : tuple of str
        The attributes of items that the analysis needs. Exported ratings carry them as columns.
    factors : tuple of str
        Those of `item_attributes` by which a report compares the systems unasked, as with ``--by``.
    sentence_name : str
        What a report calls the items that share the attribute `sentence`, such as "word pair".
    observation_columns : tuple of str
        Further columns that `observations` makes, and that the other methods get with its rows.
    is_predicted_by_metrics : bool
        Whether objective metrics are expected to rise with the scores, and so are compared.
    links_panels : bool
        Whether panels differ by a shift that the systems they share can measure. If so, their
        means are put on one scale, and pairs that never met are compared through that link.
    planning_span : float or None
        For planning, the span of a rating scale on which scores would vary as these do.
    has_reference : bool
        Whether listeners heard a reference recording beside the systems.
    is_opinion : bool
        Whether a score is an opinion, so that a listener's mean says nothing about how well they
        hear. A qualification then goes by its gold and trap trials, and not by `listener_score`.

    Examples
    --------
    >>> from mos_analysis import Outcome
    >>> class Effort(Outcome):
    ...     name = "Listening effort"
    ...     scale = (1, 13)
    ...     higher_is_better = False
    >>> Effort()
    <Effort: Listening effort, from scores of 1 to 13>
    """

    kind: str = "score"
    name: str = "Mean score"
    unit: str = ""
    meaning: str = ""
    description: str = "scores of one system at a time"
    has_reference: bool = False
    factors: tuple[str, ...] = ()
    sentence_name: str = SENTENCE
    is_opinion: bool = False
    # Whether the mean of one clip's scores says something by itself.
    has_mean_per_clip: bool = True
    # What the rows that `observations` gives are called.
    observations_name: str = "ratings"
    # As in "ours scored highest".
    verb: str = "scored"
    # What the stopping rule tests, as in "every tested comparison".
    tested_quantity: str = "comparison"
    # The values of a mean at which figures draw a line, such as the level of guessing.
    landmarks: tuple[float, ...] = ()
    # The counts that stand before a pair's difference in its table, each with its header.
    pair_counts: Mapping[str, str] = {}

    def __init__(self, scale: Scale | None = None) -> None:
        if scale is not None:
            self.scale = (float(scale[0]), float(scale[1]))

    def __init_subclass__(cls) -> None:
        """Register the subclass, so that its exported ratings can be read back."""
        if "kind" not in vars(cls):
            cls.kind = cls.__name__
        _outcome_classes.append(cls)

    def __repr__(self) -> str:
        """Name the outcome and its scale."""
        low, high = self.scale
        return f"<{type(self).__name__}: {self.heading}, from scores of {low:g} to {high:g}>"

    @classmethod
    def from_kind(cls, kind: str) -> Self | None:
        """Make the outcome that an export calls `kind`, or return None if it is another's.

        Parameters
        ----------
        kind : str
            The text of the column `score_kind`.

        Returns
        -------
        Outcome or None
        """
        return cls() if kind.casefold() == cls.kind.casefold() else None

    def for_scores(self, scores: pd.Series, scale: Scale | None) -> "Outcome":
        """Return the outcome of a table's scores, given the scale that was stated for them.

        Parameters
        ----------
        scores : pandas.Series
            One question's scores.
        scale : tuple of float, or None
            The scale that the table or the caller stated.

        Returns
        -------
        Outcome
        """
        return self.on_scale(scale) if scale else self

    def on_scale(self, scale: Scale) -> "Outcome":
        """Return the outcome for a question on this scale. A class that sets a scale keeps it.

        Parameters
        ----------
        scale : tuple of float
            The lowest and highest score.

        Returns
        -------
        Outcome
        """
        if type(self).scale is not MeanStatistics.scale:
            return self
        adapted = copy(self)
        adapted.scale = scale
        return adapted

    def named(self, name: str = "", meaning: str = "", has_reference: bool = False) -> Self:
        """Return a copy with a test method's own words for it, where those are not empty.

        Parameters
        ----------
        name, meaning, has_reference
            The values of these attributes.

        Returns
        -------
        Outcome
        """
        named = copy(self)
        named.name, named.meaning = name or self.name, meaning or self.meaning
        named.has_reference = has_reference
        return named

    def can_include(self, other: "Outcome") -> bool:
        """Say whether ratings with the other outcome may be pooled into ratings with this one.

        Parameters
        ----------
        other : Outcome
            The outcome of another input.

        Returns
        -------
        bool
        """
        return (self.kind, self.system_columns) == (other.kind, other.system_columns)

    def check_choices(self, count: int) -> None:
        """Raise AnalysisError if the statistics do not suit trials with so many choices.

        Parameters
        ----------
        count : int
            The number of choices of a trial's only question.
        """

    @property
    def heading(self) -> str:
        """The name with its unit, as it stands over a column or on an axis."""
        return f"{self.name} ({self.unit.strip()})" if self.unit else self.name

    @property
    def decimals(self) -> int:
        """The number of decimals with which means and differences are printed."""
        return 1 if self.limits[1] > 10 else 2

    def listener_score(self, ratings: pd.DataFrame) -> float:
        """Return the score of one listener, which a qualification compares with its pass mark.

        By default it is their mean score. `higher_is_better` says which side of the mark passes.

        Parameters
        ----------
        ratings : pandas.DataFrame
            The listener's ratings on the overall question, in the order in which they were given,
            with a column for each of the `item_attributes` that the items have.

        Returns
        -------
        float
            A score within `listener_limits`. NaN does not pass.
        """
        return float(ratings["score"].mean())

    def listener_limits(self, items: pd.DataFrame | None = None) -> Scale:
        """Return the lowest and the highest pass mark that has a meaning.

        Parameters
        ----------
        items : pandas.DataFrame, optional
            The column `item` and the items' attributes, once they are known.

        Returns
        -------
        tuple of float
        """
        return self.limits

    @property
    def listener_unit(self) -> str:
        """What follows a `listener_score` in a sentence, such as " dB"."""
        return self.unit

    def verdicts(self, statistics: SystemStatistics) -> dict[str, str]:
        """Say in a few letters what the tests show of each system.

        Parameters
        ----------
        statistics : SystemStatistics
            The means and tests of one question.

        Returns
        -------
        dict of str to str
            By system: its letter group, its range of ranks, or how it compares with `against`.
        """
        systems = statistics.systems.set_index("system")
        verdicts = systems["group"].to_dict()
        if statistics.shows_ranks:
            ranks = systems.dropna(subset="rank")[["rank", "rank_low", "rank_high"]]
            verdicts |= {
                name: f"{rank} [{low}, {high}]" for name, rank, low, high in ranks.itertuples()
            }
        against = statistics.family.against
        for pair in statistics.pairs.dropna(subset="p").itertuples() if against else ():
            name, sign = (pair.system_a, 1) if pair.system_b == against else (pair.system_b, -1)
            side = "higher" if sign * pair.difference > 0 else "lower"
            verdicts[name] = side if pair.p_holm < ALPHA else "n.s."
        return verdicts

    def verdict_columns(self, statistics: SystemStatistics) -> TableColumns:
        """Return the columns of the main table that show the results of the tests.

        Parameters
        ----------
        statistics : SystemStatistics
            The means and tests of one question.

        Returns
        -------
        TableColumns
        """
        against = statistics.family.against
        header = f"Against {against}" if against else "Rank" if statistics.shows_ranks else "Group"
        cells = {name: text or BLANK for name, text in self.verdicts(statistics).items()}
        cells |= dict.fromkeys(statistics.controls, "control")
        return TableColumns([(header, cells)], sentences.verdict_caption(statistics))

    def ranking_columns(self, statistics: SystemStatistics) -> TableColumns:
        """Return the columns of the main table for a ranking that is not by the means.

        Parameters
        ----------
        statistics : SystemStatistics
            The means and tests of one question.

        Returns
        -------
        TableColumns
        """
        return TableColumns()

    def axis_limits(self, means: pd.DataFrame) -> Scale:
        """Return the ends of the axis in the figure of the means. By default they are `limits`.

        Parameters
        ----------
        means : pandas.DataFrame
            The columns `mean`, `ci_low` and `ci_high` of the systems that are drawn.

        Returns
        -------
        tuple of float
        """
        return self.limits

    def score_bins(self, scores: pd.Series) -> tuple[np.ndarray, list[str]]:
        """Sort scores into a few bins for the figure of their distribution.

        Parameters
        ----------
        scores : pandas.Series
            Scores in the units of the means.

        Returns
        -------
        tuple of (numpy.ndarray, list of str)
            Each score's bin from 0, and the bins' labels.
        """
        low, high = self.limits
        if not math.isfinite(high - low):
            low, high = math.floor(scores.min()), math.floor(scores.max()) + 1
        if high - low <= 10 and (scores % 1 == 0).all():
            values = range(math.ceil(low), int(high) + 1)
            return scores.to_numpy(int) - values[0], [number(value, 0) for value in values]
        edges = self._bin_edges(low, high)
        between = " to " if low < 0 else "–"
        labels = [f"{edges[n]:g}{between}{edges[n + 1]:g}".replace("-", "−") for n in range(5)]
        return np.searchsorted(edges[1:-1], scores, "right"), labels

    def main_findings(self, statistics: SystemStatistics) -> list[str]:
        """Return the sentences that open a report. The first is the main result.

        Parameters
        ----------
        statistics : SystemStatistics
            The means and tests of one question.

        Returns
        -------
        list of str
        """
        if statistics.family.against:
            return [sentences.against_one(statistics, self.verb, self.verdicts(statistics))]
        if statistics.has_panels and statistics.pairs["difference"].isna().all():
            return ["No listener could hear two of the systems, so none can be compared."]
        return [self._leader(statistics)]

    def further_findings(self, statistics: SystemStatistics) -> list[str]:
        """Return the sentences on the tests that follow the main result. Some may be empty.

        Parameters
        ----------
        statistics : SystemStatistics
            The means and tests of one question.

        Returns
        -------
        list of str
        """
        unit = " percentage points" if self.unit == "%" else self.unit
        return [sentences.differing_pairs(statistics), sentences.equivalence(statistics, unit)]

    def unscored_findings(self, details: Mapping[str, pd.DataFrame]) -> list[str]:
        """Say why some observations have no score. The error for too few scores quotes this.

        Parameters
        ----------
        details : dict of str to pandas.DataFrame
            The tables of `detail_tables`.

        Returns
        -------
        list of str
        """
        return []

    def systems_without_interval(self, details: Mapping[str, pd.DataFrame]) -> list[str]:
        """Name the systems whose means are too biased for an interval. By default there are none.

        Their differences get none either, but are still tested.

        Parameters
        ----------
        details : dict of str to pandas.DataFrame
            The tables of `detail_tables`.

        Returns
        -------
        list of str
        """
        return []

    def detail_sections(self, statistics: SystemStatistics) -> list[DetailSection]:
        """Return the further sections of a report's page. By default there are none.

        Parameters
        ----------
        statistics : SystemStatistics
            The means and tests of the overall question, with the tables of `detail_tables`.

        Returns
        -------
        list of DetailSection
        """
        return []

    def difference_meaning(self, first: str, second: str) -> str:
        """Say what the difference of a pair is.

        Parameters
        ----------
        first, second : str
            Words for its two sides, such as "A" and "B".

        Returns
        -------
        str
        """
        return f"the mean of {first} minus the mean of {second}"

    def test_phrase(self, scales: Sequence[str], has_method: bool) -> str:
        """Return the end of the sentence that counts the ratings, such as ", on a scale of ...".

        Parameters
        ----------
        scales : list of str
            A phrase for each distinct scale of the test.
        has_method : bool
            Whether the sentence has named the test method already.

        Returns
        -------
        str
        """
        return f", on {joined(list(scales))}"

    def inference_sentences(self, questions: Sequence[SystemStatistics]) -> list[str]:
        """Describe the intervals and tests for the methods paragraph.

        Parameters
        ----------
        questions : list of SystemStatistics
            The results of all questions, with the overall one last.

        Returns
        -------
        list of str
            The sentences, or none if nothing could be estimated.
        """
        return sentences.intervals_and_tests(questions)

    def power_phrase(self, systems: int, tests: int) -> str:
        """Say what a plan's power is the chance to find.

        Parameters
        ----------
        systems, tests : int
            The numbers of systems and of tests.

        Returns
        -------
        str
        """
        return (
            f"the difference between two of {systems} systems, after Holm's correction over "
            f"{counted(tests, 'pair')}"
        )

    def _bin_edges(self, low: float, high: float) -> np.ndarray:
        return np.linspace(low, high, 6)

    def _leader(self, statistics: SystemStatistics, ranking: pd.Series | None = None) -> str:
        """Name the best system.

        Where the ranks do not follow the means, `ranking` has each system's score that they do
        follow. The name of that Series is what the sentence calls the score.
        """
        ranked = statistics.shown(statistics.contenders)
        if LINKED_SET not in ranked or ranked[LINKED_SET].nunique() == 1:
            leader = self._leader_among(ranked, statistics, ranking)
            controls = [name for name in statistics.ranked["system"] if name in statistics.controls]
            # A control may have the best mean, and the leader was not tested against it.
            return apart_from(controls) + leader if len(ranked) > 1 else leader
        sets = [own for _, own in ranked.groupby(LINKED_SET)]
        leaders = [
            f"Among {listing(own['system'])}: {self._leader_among(own, statistics, ranking)}"
            for own in sets
            if len(own) > 1
        ]
        opening = (
            f"No system can be called the best, since they fall into {len(sets)} sets that cannot "
            "be compared with each other."
        )
        return " ".join([opening, *leaders[:MOST_LEADERS]])

    def _leader_among(
        self, ranked: pd.DataFrame, statistics: SystemStatistics, ranking: pd.Series | None
    ) -> str:
        best, means = ranked.iloc[0], self.direction * ranked["mean"]
        top = "highest" if self.higher_is_better else "lowest"
        mean = f"{self.name} {number(best['mean'], self.decimals)}{self.unit}"
        mean += " on the linked scale" if statistics.is_linked else ""
        estimate = sentences.with_interval(mean, best, self.decimals, self.unit)
        if len(ranked) == 1:
            beside = " beside the controls" if statistics.controls else ""
            beside += " with a result" if set(statistics.unscored) - {best["system"]} else ""
            return f"{best['system']} is the only system{beside} ({estimate})."
        merits = means if ranking is None else ranked["system"].map(ranking)
        tied = ranked["system"][merits > merits.iloc[0] - 1e-12]
        if statistics.has_panels and not statistics.is_linked:
            opening = f"came out {top} in the direct comparisons"
        elif len(tied) > 1:
            what = f"score ({mean})" if ranking is None else ranking.name
            return f"{some_of(tied)} share the {top} {what}."
        elif ranking is not None and means.iloc[0] < means.max():
            # It met stronger rivals than another system did.
            opening = f"has the {top} {ranking.name} ({number(merits.iloc[0])}; {estimate})"
        else:
            opening = f"{self.verb} {top} ({estimate})"
        is_all = len(ranked) == len(statistics.contenders)
        rivals = sentences.leader_against_rivals(
            list(ranked["system"]), statistics.pairs, self.direction, is_all
        )
        return f"{best['system']} {opening}{rivals}."


_outcome_classes.append(Outcome)


def outcome_of_kind(kind: str, system_columns: tuple[str, ...]) -> Outcome:
    """Return the outcome that an export names as `kind`, for ratings with these system columns."""
    found = [each for cls in _outcome_classes if (each := cls.from_kind(kind.strip()))]
    if not found:
        raise AnalysisError(
            f"There is no kind of score {kind!r}. Use 'rating', 'right or wrong', 'percent "
            "correct' or, for a choice among six, 'one of 6'. For the ratings of a plug-in method, "
            "install and import its package."
        )
    for outcome in found:
        if outcome.system_columns == system_columns:
            return outcome
    raise AnalysisError(
        f"Scores of the kind {kind!r} name their systems in {' and '.join(found[0].system_columns)}"
        f", but these have {' and '.join(system_columns)}. Give another kind, or fix the columns."
    )
