"""The statistics of an outcome whose scores are averaged: estimates, tests, stopping and power."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mos_analysis.design_power import Sessions, chance_above, design_power, precision
from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import LINEUP
from mos_analysis.family import Family
from mos_analysis.inference.bounds import t_bound
from mos_analysis.inference.clip_intervals import t_intervals
from mos_analysis.inference.coded import CodedRatings
from mos_analysis.inference.comparisons import (
    ALPHA,
    OverallTest,
    effect_sizes,
    letter_groups,
    overall_test,
)
from mos_analysis.inference.estimates import pairwise, system_means
from mos_analysis.inference.mixed import MixedModel, mixed_model
from mos_analysis.inference.sequential import LOOKS, Looks, allowing_for, nominal_level
from mos_analysis.lineups import pairs_within_lineups
from mos_analysis.linking import with_linked_pairs
from mos_analysis.scales import Scale
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.systems_table import LINKED_SET, ordering, rank_ranges
from mos_analysis.variances import Variances


class MeanStatistics:
    """The numerical half of `Outcome`, which documents the attributes."""

    scale: Scale = (1.0, 5.0)
    higher_is_better: bool = True
    system_columns: tuple[str, ...] = ("system",)
    item_attributes: tuple[str, ...] = ()
    observation_columns: tuple[str, ...] = ()
    is_predicted_by_metrics: bool = True
    links_panels: bool = True
    planning_span: float | None = None

    @property
    def limits(self) -> Scale:
        """The lowest and highest value that a system's mean can have."""
        return self.scale

    @property
    def direction(self) -> int:
        """1 if a higher mean is better, and -1 if a lower one is."""
        return 1 if self.higher_is_better else -1

    def allow_for_left_out(self, table: pd.DataFrame, left_out: pd.DataFrame) -> pd.DataFrame:
        """Mark the ratings that depend on ones that were left out. By default none does.

        Parameters
        ----------
        table : pandas.DataFrame
            The ratings that count.
        left_out : pandas.DataFrame
            Those that do not, such as ratings of audio that an amendment replaced.

        Returns
        -------
        pandas.DataFrame
            The table, with any column that `observations` needs.
        """
        return table

    def observations(self, table: pd.DataFrame, items: pd.DataFrame | None) -> pd.DataFrame:
        """Turn the ratings into the rows to analyse. By default each rating is one row.

        Parameters
        ----------
        table : pandas.DataFrame
            The ratings of one question, in the order in which they were given.
        items : pandas.DataFrame or None
            The column `item` and the items' attributes.

        Returns
        -------
        pandas.DataFrame
            The columns `listener`, `item`, `score` and those of `system_columns`. A row whose
            score is NaN is counted in `SystemStatistics.unscored`, and not analysed.
        """
        return table

    def detail_tables(self, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Make the further tables that a report of this outcome has. By default there are none.

        Parameters
        ----------
        table : pandas.DataFrame
            All rows of `observations`, also those with no score. The column `excluded` has the
            reason for a listener's exclusion, or is empty.

        Returns
        -------
        dict of str to pandas.DataFrame
            The tables by the names of their CSV files. They become `SystemStatistics.details`.
        """
        return {}

    def by_system(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the observations as scores of one system each, which `means` averages.

        Parameters
        ----------
        table : pandas.DataFrame
            The rows of `observations`.

        Returns
        -------
        pandas.DataFrame
        """
        return table

    def by_condition(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the observations with what was judged in `system`, to compare the listeners.

        Parameters
        ----------
        table : pandas.DataFrame
            The rows of `observations`.

        Returns
        -------
        pandas.DataFrame
        """
        return table

    def in_units_of_means(self, scores: pd.Series) -> pd.Series:
        """Convert scores to the units in which the systems' means are shown.

        Parameters
        ----------
        scores : pandas.Series
            Scores on `scale`.

        Returns
        -------
        pandas.Series
            The same scores on `limits`.
        """
        return scores

    def means(self, ratings: CodedRatings, family: Family) -> pd.DataFrame:
        """Estimate each system's mean.

        Parameters
        ----------
        ratings : CodedRatings
            The rows of `by_system`.
        family : Family
            The controls, the margin and the interim analyses to allow for.

        Returns
        -------
        pandas.DataFrame
            The columns `system`, `n`, `mean`, `ci_low`, `ci_high`, `se`, `df` and `method`.
        """
        return self._tested_means(ratings, family.looks).drop(columns="p")

    def clip_intervals(self, clips: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the 95% interval of each clip's mean. By default it is a t interval.

        Parameters
        ----------
        clips : pandas.DataFrame
            For each clip, its number of listeners `n`, and the `mean` and `variance` among them.

        Returns
        -------
        tuple of numpy.ndarray
            The lower and the upper limits, within `limits`.
        """
        return t_intervals(clips, self.limits)

    def pairs(self, table: pd.DataFrame, looks: Looks = ()) -> pd.DataFrame:
        """Estimate and test the difference of every pair of systems.

        Two systems that no lineup has together are compared through the systems that link them.

        Parameters
        ----------
        table : pandas.DataFrame
            The rows of `observations`.
        looks : sequence of float
            The interim analyses to allow for.

        Returns
        -------
        pandas.DataFrame
            The columns `system_a`, `system_b`, `difference` (a minus b), `ci_low`, `ci_high`,
            `p`, `p_holm`, `se`, `df` and `method`.
        """

        def pairs_of(adjusted: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
            coded = CodedRatings.from_table(adjusted)
            pairs = pairwise(coded, self.limits)
            as_given = replace(coded, score=given["score"].to_numpy(float))
            return pairs.assign(effect_size=effect_sizes(as_given, pairs))

        pairs = pairs_within_lineups(table, pairs_of) if LINEUP in table else pairs_of(table, table)
        if LINEUP in table and self.links_panels:
            pairs = with_linked_pairs(pairs, table, self.limits)
        span = self.limits[1] - self.limits[0]
        return allowing_for(looks, pairs, "difference", (-span, span))

    def with_ranking(
        self, systems: pd.DataFrame, pairs: pd.DataFrame, table: pd.DataFrame, family: Family
    ) -> pd.DataFrame:
        """Add the letter groups and ranks to the table of systems.

        Both need the tests of all pairs, so a family of one system's pairs has neither.
        Sets of systems that nothing links are ranked apart.

        Parameters
        ----------
        systems, pairs : pandas.DataFrame
            The systems' means, and the tested pairs.
        table : pandas.DataFrame
            The rows of `observations`.
        family : Family
            Which pairs were tested.

        Returns
        -------
        pandas.DataFrame
            `systems`, with `group`, `rank`, `rank_low` and `rank_high`.
        """
        if family.against:
            return systems.assign(group="")
        merits = self.direction * ordering(systems)
        groups = letter_groups(systems.assign(mean=merits), pairs)
        leads = pairs.assign(difference=self.direction * pairs["difference"])
        contenders = systems.assign(merit=merits).set_index("system").drop(list(family.controls))
        sets = contenders.get(LINKED_SET, np.ones(len(contenders)))
        ranks = pd.concat(rank_ranges(own, leads) for _, own in contenders["merit"].groupby(sets))
        return systems.assign(group=groups).join(ranks, "system")

    def best_first(self, systems: pd.DataFrame) -> pd.DataFrame:
        """Sort the table of systems from the best to the worst.

        Parameters
        ----------
        systems : pandas.DataFrame
            The table from `with_ranking`.

        Returns
        -------
        pandas.DataFrame
        """
        order = ordering(systems).sort_values(ascending=not self.higher_is_better, kind="stable")
        return systems.loc[order.index]

    def overall_test(self, pairs: pd.DataFrame) -> OverallTest | None:
        """Test whether the systems differ at all, or return None if there is no such test.

        Parameters
        ----------
        pairs : pandas.DataFrame
            The tests of all pairs.

        Returns
        -------
        OverallTest or None
        """
        return overall_test(pairs)

    def mixed_model(self, ratings: CodedRatings, controls: Collection[str]) -> MixedModel:
        """Fit the linear mixed model, or raise AnalysisError if it does not suit the scores.

        Parameters
        ----------
        ratings : CodedRatings
            The rows of `by_system`.
        controls : collection of str
            The systems that are fitted but not tested.

        Returns
        -------
        MixedModel
        """
        return mixed_model(ratings, self.limits, controls)

    def too_few_to_differ(self, count: int, noun: str, pairs: int) -> str:
        """Say so if no answers at all could make a difference significant. By default, some could.

        Parameters
        ----------
        count : int
            The number of listeners, or of sentences.
        noun : str
            What one of those is called.
        pairs : int
            The number of pairs of systems that are tested.

        Returns
        -------
        str
            A sentence, or "" if there are enough.
        """
        return ""

    def margin_limit(self) -> tuple[float, str]:
        """Return the largest difference that can occur, and a phrase that explains its unit.

        Returns
        -------
        tuple of (float, str)
        """
        low, high = self.limits
        return high - low, f"in points of the scale, which runs from {low:g} to {high:g}"

    def check_margin(self, margin: float | None) -> None:
        """Refuse a margin that no difference can exceed, since it was meant in other units.

        Parameters
        ----------
        margin : float or None
            The margin of the equivalence tests, if there is one.
        """
        limit, unit = self.margin_limit()
        if margin is not None and margin >= limit:
            raise AnalysisError(
                f"The margin is {margin:g}, and no difference can exceed {limit:g}. Give a smaller "
                f"one. It is {unit}."
            )

    def is_settled(self, table: pd.DataFrame, family: Family, systems: Collection[str]) -> bool:
        """Apply the stopping rule, that every tested pair is significant or within the margin.

        Parameters
        ----------
        table : pandas.DataFrame
            The rows of `observations` so far.
        family : Family
            The tests, with the margin and the interim analyses.
        systems : collection of str
            All systems of the study but the controls, also those that have no ratings yet.

        Returns
        -------
        bool
        """
        pairs, _ = family.split(self.pairs(table, family.looks))
        count = len(systems)
        asked = count - (family.against in systems) if family.against else math.comb(count, 2)
        return bool(0 < asked == ((pairs["p_holm"] < ALPHA) | pairs["equivalent"]).sum())

    def assumed_variances(self) -> tuple[Variances, str]:
        """Return the variances to plan with when there is no pilot, and a phrase for them.

        Returns
        -------
        tuple of (Variances, str)
        """
        low, high = self.scale
        origin = "Assumed" if self.planning_span else "Typical"
        return (
            Variances.typical(self.planning_span or high - low),
            f"{origin} variances on a scale of {low:g} to {high:g}",
        )

    def pilot_variances(self, table: pd.DataFrame) -> Variances:
        """Estimate the variances to plan with from a pilot's scores.

        Parameters
        ----------
        table : pandas.DataFrame
            The pilot's ratings, without controls and excluded listeners.

        Returns
        -------
        Variances
        """
        return Variances.of_pilot(table)

    def count_tests(self, systems: int, is_against_one: bool) -> int:
        """Return the number of tests over which Holm's correction will run.

        Parameters
        ----------
        systems : int
            The number of systems, without controls.
        is_against_one : bool
            Whether only one system's pairs are tested.

        Returns
        -------
        int
        """
        return systems - 1 if is_against_one else math.comb(systems, 2)

    def power(
        self,
        difference: float,
        listeners: np.ndarray,
        sessions: Sessions,
        variances: Variances,
        level: float,
    ) -> np.ndarray:
        """Predict the chance to find a difference, in a study with the usual interim analyses.

        Parameters
        ----------
        difference : float
            The true difference, in the unit of `margin_limit`.
        listeners : numpy.ndarray
            The numbers of listeners to predict for.
        sessions : Sessions
            What each listener hears.
        variances : Variances
            As `assumed_variances` or `pilot_variances` gives them.
        level : float
            The significance level of the one test, after Holm's correction.

        Returns
        -------
        numpy.ndarray
            The power for each number of listeners.
        """
        last_level = nominal_level((*LOOKS, 1), level)
        return design_power(difference, listeners, sessions, variances, last_level)

    def largest_planned_difference(self, variances: Variances) -> float:
        """Return the upper end of the search for the smallest difference that a design finds.

        Parameters
        ----------
        variances : Variances
            The variances that are planned with.

        Returns
        -------
        float
        """
        return 10 * math.sqrt(variances.residual)

    @property
    def release_direction(self) -> int:
        """1 if a system with a higher mean than the last release is better, and otherwise -1."""
        return self.direction

    def lower_bounds(
        self, pairs: pd.DataFrame, statistics: SystemStatistics, side: int, tail: float
    ) -> np.ndarray:
        """Return one-sided confidence bounds on leads, for a test of non-inferiority.

        Parameters
        ----------
        pairs : pandas.DataFrame
            Rows of `pairs`, with `sign` (1 or -1) and `lead`, which is `sign` times `difference`.
            A pair that was never compared has a row of NaN.
        statistics : SystemStatistics
            The analysis that the pairs come from.
        side : int
            1 to bound each lead from below, or -1 to bound minus the lead.
        tail : float
            The chance that a bound may be too high.

        Returns
        -------
        numpy.ndarray
            The bounds, with NaN where a pair cannot be tested.
        """
        lead, se, df = (pairs[name].to_numpy(float) for name in ("lead", "se", "df"))
        return t_bound(side * lead, se, df, tail)

    def bounds_sentence(self) -> str:
        """Say for the methods paragraph how `lower_bounds` are computed.

        Returns
        -------
        str
        """
        return "The bounds are t bounds with the standard errors of the pairwise comparisons."

    def power_to_pass(
        self,
        margin: float,
        lead: float,
        listeners: np.ndarray,
        sessions: Sessions,
        variances: Variances,
        tail: float,
    ) -> np.ndarray:
        """Predict the chance that a system passes a test of non-inferiority.

        Parameters
        ----------
        margin, lead : float
            The margin, and the system's true lead, which is positive if it is better.
        listeners, sessions, variances
            As for `power`.
        tail : float
            As for `lower_bounds`.

        Returns
        -------
        numpy.ndarray
            The power for each number of listeners.
        """
        known = precision(listeners, sessions, variances)
        return chance_above(-stdtrit(known.df, tail), lead + margin, known)

    def _tested_means(self, ratings: CodedRatings, looks: Looks) -> pd.DataFrame:
        """Return the means with `p`, which tests each against zero."""
        return allowing_for(looks, system_means(ratings, self.limits), "mean", self.limits)
