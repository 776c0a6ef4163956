"""The result of analysing ratings or objective scores by a factor."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import pandas as pd

from .arguments import type_checked
from .formatting import BLANK, f_statement, interval, number
from .inference.comparisons import ALPHA, OverallTest
from .notebook import as_html
from .phrases import apart_from, counted, joined, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TEST_NAME = "Box's F"
MOST_NAMED_WINNERS = 4


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FactorAnalysis:
    """The systems at each level of a factor, as `analyse_by` returns them.

    Attributes
    ----------
    factor : str
        The factor's name.
    belongs_to : {"item", "listener", "rating"}
        What the factor is an attribute of.
    means : pandas.DataFrame
        For each `level` and `system`, its `n`, `mean` and 95% interval (`ci_low`, `ci_high`).
    pairs : pandas.DataFrame
        The tested pairs at each `level`. Holm's correction (`p_holm`) is within the level.
    interaction : OverallTest or None
        The test of whether the differences between the systems depend on the level.
    why_untested : str
        The reason, if there is no such test.
    untested : int
        The number of scores that the test leaves out, because their system has only one listener
        or one sentence at their level.
    has_lineups : bool
        Whether the test compares the systems within lineups, as in an amended or pooled study.
    random_factors : list of str
        What the test allows for, such as "listener" and "sentence".
    best : dict of str to str
        The best system of each level that has one.
    left_out : int
        The number of ratings or scores that have no level, and so are in no table.
    controls : list of str
        The systems that have means but are not candidates for the best.
    question, metric : str
        The question or the objective metric that was analysed, or "".
    heading : str
        What a mean is called, with its unit.
    decimals : int
        The number of decimals with which means are printed.
    direction : int
        1 if a higher mean is better, -1 if a lower one is, and 0 if that is not known.
    labels : list of str
        The warnings that go wherever the results are shown, such as "SIMULATED RATINGS.".
    """

    factor: str
    belongs_to: str
    means: pd.DataFrame
    pairs: pd.DataFrame
    interaction: OverallTest | None
    why_untested: str
    untested: int
    has_lineups: bool = False
    random_factors: list[str]
    best: dict[str, str]
    left_out: int
    controls: list[str]
    question: str
    metric: str
    heading: str
    decimals: int
    direction: int
    labels: list[str]

    @property
    def levels(self) -> list[str]:
        """The levels, with numbers in rising order."""
        return list(self.means["level"].unique())

    @property
    def systems(self) -> list[str]:
        """The systems, from the best to the worst by their mean over the levels."""
        overall = self._shown.groupby("system", sort=False)["mean"].mean()
        return list(overall.sort_values(ascending=self.direction < 0, kind="stable").index)

    @property
    def has_panels(self) -> bool:
        """Whether different listeners heard different systems, so that not all means compare."""
        return "panel" in self.means

    @property
    def is_linked(self) -> bool:
        """Whether tables and figures show linked means, because the plain ones do not compare."""
        return "linked_mean" in self.means

    @cached_property
    def _shown(self) -> pd.DataFrame:
        """The means as they are shown. Those with unlike `apart`, as "panel 2", do not compare."""
        means, noun, column = self.means, "panel", "panel"
        if self.is_linked:
            names = ("mean", "ci_low", "ci_high")
            is_plain = means["linked_mean"].isna()
            linked = {name: means[f"linked_{name}"].mask(is_plain, means[name]) for name in names}
            means, noun, column = means.assign(**linked), "set", "linked_set"
        numbers = means.get(column, [None] * len(means))
        return means.assign(apart=["" if pd.isna(n) else f"{noun} {n:.0f}" for n in numbers])

    @cached_property
    def findings(self) -> list[str]:
        """The results in plain sentences, with the test of the interaction first."""
        return list(filter(None, [self._dependence(), self._winners(), *self._omissions()]))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return all tables.

        Returns
        -------
        dict of str to pandas.DataFrame
            "means", "pairs" and "interaction", which has one row.
        """
        test = vars(self.interaction) if self.interaction else {}
        row = {
            "factor": self.factor,
            "test": TEST_NAME if test else "cannot be tested",
            "statistic": test.get("f", float("nan")),
            **{name: test.get(name, float("nan")) for name in ("df1", "df2", "p")},
            "levels": len(self.levels),
            "left_out": self.left_out,
        }
        return {"means": self.means, "pairs": self.pairs, "interaction": pd.DataFrame([row])}

    def formatted(self) -> pd.DataFrame:
        """Return the means and their intervals as text.

        Returns
        -------
        pandas.DataFrame
            A row for each system, and a column for each level.
        """
        cells = [
            f"{number(row.mean, self.decimals)} {interval(row, self.decimals)}"
            + (f" ({row.apart})" if row.apart else "")
            for row in self._shown.itertuples()
        ]
        table = self.means.assign(text=cells).pivot(index="system", columns="level", values="text")
        return table.loc[self.systems, self.levels].fillna(BLANK)

    @type_checked
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the means with their 95% intervals, as lines if the levels are numbers.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure of pyplot.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from .plots.factors import draw_levels
        from .plots.style import on_axes

        with on_axes(ax, self.labels) as axes:
            draw_levels(axes, self._shown, self.systems, self.factor, self.heading)
        return axes

    def __repr__(self) -> str:
        """Give the result of the test."""
        text = " ".join([*self.labels, f"{self.heading}:", self.findings[0]])
        return f"<FactorAnalysis: {text[:300]}>"

    def _repr_html_(self) -> str:
        table = self.formatted().rename_axis(index="System", columns=None)
        table = table.reset_index(allow_duplicates=True)
        title = f"{self.heading} by {self.factor}, with 95% confidence intervals."
        return as_html([*self.labels, title], table, [" ".join(self.findings)])

    def _dependence(self) -> str:
        subject = "differences between the systems"
        if self.interaction is None:
            return (
                f"Whether the {subject} depend on {self.factor} cannot be tested: "
                f"{self.why_untested}."
            )
        test = f_statement(self.interaction)
        if self.interaction.p < ALPHA:
            return f"The {subject} depend on {self.factor} ({test})."
        return f"The {subject} were not shown to depend on {self.factor} ({test})."

    def _winners(self) -> str:
        levels: dict[str, list[str]] = {}
        for level, system in self.best.items():
            levels.setdefault(system, []).append(level)
        top = "ranks highest" if self.direction > 0 else "ranks lowest"
        if self.has_panels and not self.is_linked:
            top += " in the direct comparisons"
        elif self.is_linked and self.means["panel"].notna().all():
            top += " on the linked scale"
        if not levels:
            return ""
        apart = apart_from(self.controls)
        if len(levels) == 1 and len(self.best) == len(self.levels):
            return f"{apart}{next(iter(levels))} {top} at every level of {self.factor}."
        (first, own), *others = levels.items()
        parts = [f"{first} {top} where {self.factor} is {_any_of(own)}"]
        parts += [f"{name} where it is {_any_of(each)}" for name, each in others]
        if len(parts) > MOST_NAMED_WINNERS:
            parts[MOST_NAMED_WINNERS - 1 :] = ["other systems elsewhere"]
        if open_levels := [level for level in self.levels if level not in self.best]:
            parts.append(f"no single system where it is {_any_of(open_levels)}")
        return f"{apart}{'; '.join(parts)}. {self._reversal() if others else ''}".strip()

    def _reversal(self) -> str:
        """Say whether two winners each beat the other significantly at their own level.

        Either win could be claimed at any other level, so p is multiplied by the number of those.
        """
        between = self.pairs[
            self.pairs[["system_a", "system_b"]].isin([*self.best.values()]).all(axis=1)
        ]
        wins = {}
        for row in between.dropna(subset="p_holm").itertuples():
            ahead = row.difference * self.direction
            wins[row.level, row.system_a, row.system_b] = row.p_holm if ahead > 0 else 1
            wins[row.level, row.system_b, row.system_a] = row.p_holm if ahead < 0 else 1
        reversals = [
            (max(wins[here, one, other], wins[there, other, one]), here, one, there, other)
            for (here, one), (there, other) in combinations(self.best.items(), 2)
            if (here, one, other) in wins and (there, other, one) in wins
        ]
        if not reversals:
            return (
                "That shows no reversal, since these systems were not tested against each other "
                "at both levels."
            )
        p, here, one, there, other = min(reversals)
        if p * (len(self.levels) - 1) >= ALPHA:
            return "That change of order is not significant."
        if len(self.best) == 2:
            return "That reversal is significant: each beats the other at its own level."
        return (
            f"The reversal is significant between {one} (where {self.factor} is {here}) and "
            f"{other} (where it is {there})."
        )

    def _omissions(self) -> list[str]:
        noun, sentences = "score" if self.metric else "rating", []
        if self.left_out:
            sentences.append(
                f"The analysis by {self.factor} leaves out {counted(self.left_out, noun)} for "
                "which it is not given."
            )
        if self.untested:
            if self.has_lineups:
                sentences.append(
                    f"The test of {self.factor} compares systems only within groups of ratings "
                    "that had the same systems on offer."
                )
            sentences.append(
                f"The test of {self.factor} leaves out {counted(self.untested, 'score')} of "
                f"systems with only one {joined(self.random_factors, 'or')} at a level"
                f"{' in such a group' if self.has_lineups else ''}."
            )
        return sentences


def _any_of(levels: list[str]) -> str:
    return joined(levels, "or") if len(levels) <= 6 else listing(levels)
