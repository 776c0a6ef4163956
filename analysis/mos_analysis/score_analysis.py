"""Means and tests of objective scores, in which no system gains by failing on a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from .arguments import type_checked
from .attributes import groupings
from .errors import AnalysisError
from .formatting import interval, number
from .inference.estimates import UNBOUNDED, holm, t_table, widened_near_ends
from .names import Names, require_known
from .notebook import as_html
from .objective.columns import Metrics, chosen_metrics
from .objective.comparable import ComparableScores, comparable
from .objective.directions import Direction
from .objective.marks import Withheld, unprocessed_system, withheld_in
from .objective.metrics import Metric
from .palette import short
from .phrases import counted, listing
from .scales import Scale
from .shared_sentences import SENTENCE, grouped_by_sentence, sentences_in, unit_of, with_sentences

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WORST_FILES = 5
INTERVAL = ["ci_low", "ci_high"]
ARROWS = {Direction.HIGHER: " ↑", Direction.LOWER: " ↓", Direction.UNKNOWN: ""}


def heading(metric: Metric) -> str:
    """Return a metric's label, with an arrow towards its better values if those are known."""
    return metric.label + ARROWS[metric.direction]


@dataclass(frozen=True, repr=False, eq=False)
class ScoreAnalysis:
    """The means, t intervals and paired t-tests over items of each objective metric.

    A file that could not be scored counts as the metric's worst value. The column `failed` of each
    table counts such files.

    Attributes
    ----------
    metrics : dict of str to Metric
        The metrics, by the names of their columns.
    systems : pandas.DataFrame
        Each system's mean in each metric, over the items that all compared systems have.
    pairs : pandas.DataFrame
        The pairs without a control. Holm's correction is within each metric.
    improvements : pandas.DataFrame
        Each system's improvement over the baseline, which is positive where it is better.
    breakdowns : pandas.DataFrame
        The means at each level of each attribute of the items.
    worst : pandas.DataFrame
        Each system's five worst files in each metric.
    items : pandas.DataFrame
        The scored items, with their `sentence` if some share one.
    withheld : object or None
        If the reference did not look clean, the `metrics` that are left out, and the `reason`.
    sentence_name : str
        What a report calls a sentence, such as "word pair" in a rhyme test.
    controls : tuple of str
        The systems that have means, but take no part in the tests.
    """

    metrics: Metrics
    systems: pd.DataFrame
    pairs: pd.DataFrame
    improvements: pd.DataFrame
    breakdowns: pd.DataFrame
    worst: pd.DataFrame
    by_metric: Mapping[str, ComparableScores]
    with_winner: frozenset[str]
    items: pd.DataFrame
    withheld: Withheld | None = None
    sentence_name: str = SENTENCE
    controls: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        """What counts as one piece of evidence: "sentence" or "item"."""
        return unit_of(self.items)

    @property
    def unit_name(self) -> str:
        """What a report calls the `unit`."""
        return self.sentence_name if self.unit == SENTENCE else self.unit

    def has_winner(self, metric: str) -> bool:
        """Say whether a metric's means can show which system is the best.

        Parameters
        ----------
        metric : str
            The name of the metric's column.

        Returns
        -------
        bool
        """
        return metric in self.with_winner

    def refuse_withheld(self, metric: str | None) -> None:
        """Raise AnalysisError if a metric is withheld because the reference did not look clean.

        Parameters
        ----------
        metric : str or None
            The metric. With None, the error is raised if no metric is left.
        """
        if self.withheld and (metric or not self.metrics):
            self.withheld.refuse([metric] if metric else self.withheld.metrics)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return all tables, by the names of their CSV files in a report.

        Returns
        -------
        dict of str to pandas.DataFrame
            Always "objective-systems" and "objective-pairs", and each other table that has rows.
        """
        optional = {
            "objective-improvements": self.improvements,
            "objective-breakdowns": self.breakdowns,
            "objective-worst": self.worst,
        }
        always = {"objective-systems": self.systems, "objective-pairs": self.pairs}
        return always | {name: table for name, table in optional.items() if len(table)}

    @type_checked
    def plot(
        self,
        kind: Literal["intervals", "by-snr"] = "intervals",
        ax: "Axes | None" = None,
        *,
        metric: str | None = None,
    ) -> "Axes":
        """Draw the systems' means in one metric.

        Parameters
        ----------
        kind : {"intervals", "by-snr"}
            The means with their 95% intervals, or the means against the items' SNR.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure of pyplot.
        metric : str, optional
            The metric. The default is the first.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from .plots import snr, style

        self.refuse_withheld(metric)
        (name,) = require_known(metric or next(iter(self.metrics)), self.metrics, "metric")
        table = self.systems if kind == "intervals" else self.breakdowns
        table, label = table[table["metric"] == name], short(heading(self.metrics[name]))
        with style.on_axes(ax) as axes:
            if kind == "intervals":
                shown = table.head(style.MOST_SYSTEMS)
                style.one_row_each(axes, list(map(short, shown["system"])))
                style.draw_intervals(axes, shown, label)
            else:
                snr.draw_with_legend(axes, table, label)
        return axes

    def __repr__(self) -> str:
        """Count the systems and name the metrics."""
        return f"<ScoreAnalysis: {self._summary()}>"

    def _repr_html_(self) -> str:
        table = pd.DataFrame({"System": self.systems["system"].unique()})
        for name, metric in self.metrics.items():
            cells = {
                row.system: f"{number(row.mean, metric.decimals)} {interval(row, metric.decimals)}"
                + (f" ({row.failed} failed)" if row.failed else "")
                + ("" if self.has_winner(name) or not metric.direction else " ?")
                for row in self.systems[self.systems["metric"] == name].itertuples()
            }
            table[heading(metric)] = table["System"].map(cells)
        notes = ["Means with 95% intervals. A file that failed counts as the worst value."]
        if any(each.direction and not self.has_winner(n) for n, each in self.metrics.items()):
            notes.append("A question mark shows means that cannot be compared. A report says why.")
        notes += [str(self.withheld)] if self.withheld else []
        return as_html([self._summary()], table, notes)

    def _summary(self) -> str:
        systems = counted(self.systems["system"].nunique(), "system")
        return f"{listing(self.metrics, 6)} of {systems}" if self.metrics else "all withheld"


@type_checked
def analyse_scores(
    scores: pd.DataFrame,
    *,
    metrics: Metrics | Names | None = None,
    items: pd.DataFrame | None = None,
    baseline: str | None = None,
    controls: Names = (),
    against: str | None = None,
) -> ScoreAnalysis:
    """Estimate each system's mean in objective metrics, and test the differences over items.

    Parameters
    ----------
    scores : pandas.DataFrame
        One row per file, with `system`, `item` and a column for each metric. Items with the same
        `sentence`, here or in `items`, count as one piece of evidence.
    metrics : list of str or dict of str to Metric, optional
        Which columns to analyse. The default is what `metrics_of` finds.
    items : pandas.DataFrame, optional
        The column `item`, and attributes by which to break the means down.
    baseline : str, optional
        Also give each system's improvement over this one. The default is the system that
        ``mos score`` marked as the unprocessed recording, unless `against` is another.
    controls : list of str
        Systems that get means but take no part in the tests.
    against : str, optional
        Test, and correct for, only the pairs with this system.

    Returns
    -------
    ScoreAnalysis

    Examples
    --------
    >>> import pandas as pd
    >>> from mos_analysis import analyse_scores
    >>> made_up = pd.DataFrame({"system": ["noisy"] * 3 + ["ours"] * 3, "item": [1, 2, 3] * 2})
    >>> made_up["pesq"] = [1.2, 1.5, 1.8, 2.3, 2.5, 3.0]
    >>> analyse_scores(made_up).systems[["metric", "system", "mean"]]
      metric system  mean
    0   pesq  noisy   1.5
    1   pesq   ours   2.6
    """
    scores = checked_scores(scores)
    scored = scores[["item"]].drop_duplicates()
    sentences = grouped_by_sentence(list(scored["item"]), sentences_in(items), sentences_in(scores))
    metrics, withheld = chosen_metrics(scores, metrics), withheld_in(scores)
    if not (metrics or withheld):
        raise AnalysisError("The scores have no column of a metric.")
    names = list(scores["system"].unique())
    controls = require_known(controls, names, "system")
    require_known(against, names, "system")
    contenders = [name for name in names if name not in controls]
    if baseline is not None and baseline not in contenders:
        raise AnalysisError(f"The baseline {baseline!r} is none of: {', '.join(contenders[:20])}.")
    if baseline is None:  # A default must not add pairs to the tests that were asked for.
        baseline = unprocessed_system(scores, [n for n in contenders if n == against] or contenders)
    if against not in contenders or baseline not in (None, against):
        against = None  # the baseline's pairs are asked for too
    levels = {} if items is None else groupings(items)
    if items is not None and not scores["item"].isin(items["item"].astype(str)).any():
        raise AnalysisError("The items table has none of the scored items. Name them alike.")
    by_metric = {name: comparable(scores, name, each, controls) for name, each in metrics.items()}
    systems, pairs, breakdowns, worst = [], [], [], []
    for name, metric in metrics.items():
        found = by_metric[name]
        systems.append(
            system_means(found, found.items_of_means, metric, sentences).assign(metric=name)
        )
        paired = paired_differences(found, contenders, against, sentences)
        span = metric.limits[1] - metric.limits[0]
        pairs.append(_within(paired, "difference", -span, span).assign(metric=name))
        if metric.direction:
            worst.append(_worst(found, metric, contenders).assign(metric=name))
        for attribute, by_item in levels.items():
            for level, part in by_item.groupby(by_item, observed=True):
                means = system_means(
                    found, found.items_of_means.intersection(part.index), metric, sentences
                )
                breakdowns.append(
                    means[means["n"] > 0].assign(metric=name, attribute=attribute, level=level)
                )
    tests = [*INTERVAL, "p", "p_holm", "n", "failed"]
    all_pairs = _joined(pairs, "metric", "system_a", "system_b", "difference", *tests)
    improvements = _improvements(all_pairs, baseline, metrics)
    return ScoreAnalysis(
        metrics,
        _joined(systems, "metric", "system", "n", "failed", "mean", *INTERVAL),
        all_pairs,
        _joined([improvements], "metric", "system", "baseline", "improvement", *tests),
        _joined(
            breakdowns, "attribute", "level", "metric", "system", "n", "mean", *INTERVAL, "failed"
        ),
        _joined(worst, "metric", "system", "rank", "item", "value", "failed"),
        by_metric,
        frozenset(
            name for name in metrics if shows_winner(by_metric[name], metrics[name], contenders)
        ),
        with_sentences(scored, sentences),
        withheld,
        controls=tuple(name for name in names if name in controls),
    )


def shows_winner(found: ComparableScores, metric: Metric, systems: list[str]) -> bool:
    """Say whether a metric names a best system, even if some outputs did not fit their references.

    It does if most items have no such output, and those items alone give the same winner.
    """
    if not (metric.direction and len(found.shared)):
        return False
    sound = found.shared[~found.doubtful.loc[found.shared, systems].any(axis=1)]
    if 2 * len(sound) <= len(found.shared):
        return False
    on_all, on_sound = (
        (found.values(items)[systems].mean() * metric.direction).rank(ascending=False, method="min")
        for items in (found.shared, sound)
    )
    return bool(((on_all == 1) == (on_sound == 1)).all())


def checked_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Check that a table of scores has one row for each file, and make its labels text."""
    require_known(["system", "item"], list(map(str, scores)), "column of scores named")
    if scores.empty:
        raise AnalysisError("The table of scores has no rows.")
    scores = scores.astype({"system": str, "item": str}).reset_index(drop=True)
    if len(twice := scores[scores.duplicated(["system", "item"])]):
        system, item = twice[["system", "item"]].iloc[0]
        raise AnalysisError(f"The scores have two rows for {system}/{item}. Keep one.")
    return scores


def system_means(
    found: ComparableScores, items: pd.Index, metric: Metric, sentences: Mapping[str, str]
) -> pd.DataFrame:
    """Estimate each system's mean of one metric over these items, with its interval."""
    means = over_sentences(found.values(items), sentences).rename(columns={"estimate": "mean"})
    means = _within(widened_near_ends(means, ends_of(metric)), "mean", *metric.limits)
    return means.assign(system=found.table.columns, failed=found.failures(items).to_numpy())


def ends_of(metric: Metric) -> Scale:
    """Return the range at whose ends scores pile up. Another program's error rate ends at 0."""
    best = 0.0 if metric.best == -np.inf else metric.best
    return (best, metric.worst) if metric.is_lower_better else (metric.worst, best)


def _within(table: pd.DataFrame, estimate: str, low: float, high: float) -> pd.DataFrame:
    """Cut each interval to the possible values, but never so that it loses its estimate."""
    return table.assign(
        ci_low=table["ci_low"].clip(lower=np.fmin(low, table[estimate])),
        ci_high=table["ci_high"].clip(upper=np.fmax(high, table[estimate])),
    )


def paired_differences(
    found: ComparableScores, systems: list[str], against: str | None, sentences: Mapping[str, str]
) -> pd.DataFrame:
    """Test every pair of the systems in one metric, or only the pairs with `against`."""
    a, b = np.array(systems, object)[np.array(np.triu_indices(len(systems), 1))]
    if against is not None:
        is_asked = (a == against) | (b == against)
        a, b = a[is_asked], b[is_asked]
    differences = found.differences(a, b)
    paired = over_sentences(differences, sentences).rename(columns={"estimate": "difference"})
    failed = sum(found.failed[side].to_numpy(int) for side in (list(a), list(b)))
    return paired.assign(
        p_holm=holm(paired["p"].to_numpy()),
        system_a=a,
        system_b=b,
        failed=(failed * differences.notna().to_numpy()).sum(axis=0),
    )


def _improvements(pairs: pd.DataFrame, baseline: str | None, metrics: Metrics) -> pd.DataFrame:
    """Turn the baseline's pairs into improvements over it, for metrics of known direction."""
    directions = pairs["metric"].map({name: int(each.direction) for name, each in metrics.items()})
    own = pairs[(pairs[["system_a", "system_b"]] == baseline).any(axis=1) & (directions != 0)]
    is_first = own["system_b"] == baseline
    sign = np.where(is_first, 1, -1) * directions[own.index].to_numpy(float)
    limits = np.sort(own[INTERVAL].to_numpy(float) * sign[:, None])
    return own.assign(
        system=own["system_a"].where(is_first, own["system_b"]),
        baseline=baseline,
        improvement=sign * own["difference"],
        ci_low=limits[:, 0],
        ci_high=limits[:, 1],
    )


def _worst(found: ComparableScores, metric: Metric, systems: list[str]) -> pd.DataFrame:
    rows = []
    for system in systems:
        own = pd.DataFrame({"value": found.table[system], "failed": found.failed[system]}).dropna()
        own = own.sort_values(["failed", "value"], ascending=[False, not metric.is_lower_better])
        rows += [
            (system, rank, item, np.nan if failed else value, failed)
            for rank, (item, value, failed) in enumerate(own.head(WORST_FILES).itertuples(), 1)
        ]
    return pd.DataFrame(rows, columns=["system", "rank", "item", "value", "failed"])


def over_sentences(table: pd.DataFrame, sentences: Mapping[str, str]) -> pd.DataFrame:
    """Estimate the mean of each column of a table by item, with a t interval and a test of zero.

    The standard error is the jackknife's, which leaves out one sentence at a time. If all sentences
    have equally many items, that is the standard error of the sentences' means.
    """
    count, mean = table.count().to_numpy(), table.mean().to_numpy(float)
    units, se = count, table.sem().to_numpy(float)
    if sentences:
        groups = (table - mean).groupby(table.index.map(sentences).to_numpy())
        sizes = groups.count()
        shifts = (groups.sum() / (count - sizes)).where((sizes > 0) & (sizes < count))
        units = (sizes > 0).sum().to_numpy()
        se = np.sqrt((units - 1) * shifts.var(ddof=0)).to_numpy(float)
    se = np.where(se > 1e-12, se, np.nan)
    return t_table(mean, se, units - 1, UNBOUNDED).assign(n=count)


def _joined(tables: list[pd.DataFrame], *columns: str) -> pd.DataFrame:
    filled = [table[list(columns)] for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=list(columns))
