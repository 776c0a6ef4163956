"""One overall ranking of systems from several objective metrics and listening scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .analysis import Analysis
from .arguments import type_checked
from .errors import AnalysisError
from .names import Names, as_names, require_known
from .notebook import as_html
from .palette import short
from .phrases import counted, joined, listing
from .ranking_intervals import UNCERTAINTY, dense_ranks, places, uncertainty
from .ranking_measures import Measure, measure_named
from .score_analysis import ScoreAnalysis
from .shared_sentences import SENTENCE, grouped_by_sentence, sentences_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEWEST_SENTENCES = 5
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000
# A resample cannot rank if it has no rating of some system. Beyond this share, the rest are biased.
MOST_UNUSABLE = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Ranking:
    """An overall ranking, as `rank_systems` returns it.

    Attributes
    ----------
    systems : pandas.DataFrame
        From the best system to the worst: its `rank` with a 95% interval (`rank_low`,
        `rank_high`), its overall `score` with one (`ci_low`, `ci_high`), and `chance_first`, the
        share of resamples in which it came first. The score is a mean rank, so lower is better.
    categories : pandas.DataFrame
        Each system's `mean_rank` in each `category`, with that category's `weight`.
    measures : pandas.DataFrame
        Each system's `mean` and `rank` in each `measure`, with its `category`.
    unranked : dict of str to list of str
        The systems that take no part, each with the measures that it lacks.
    listening_scores : list of str
        The measures that come from listeners, whose sampling error the intervals include.
    unit : str
        What was resampled: "item", "sentence", or a method's word for that, such as "word pair".
    units, resamples : int
        The number of those, and of the resamples that were used.
    without_intervals : str
        Why there are no intervals, or "" if there are.
    labels : list of str
        The warnings that go wherever the results are shown, such as "SIMULATED RATINGS.".
    """

    systems: pd.DataFrame
    categories: pd.DataFrame
    measures: pd.DataFrame
    unranked: dict[str, list[str]]
    listening_scores: list[str]
    unit: str
    units: int
    resamples: int
    without_intervals: str
    labels: list[str]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the systems' overall scores with their intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure of pyplot.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from .plots import style

        shown = self.systems.head(style.MOST_SYSTEMS)
        names = [f"{row.rank}. {short(str(row.system))}" for row in shown.itertuples()]
        heading = "Overall score (mean rank, lower is better)"
        with style.on_axes(ax, self.labels) as axes:
            style.one_row_each(axes, names)
            style.draw_intervals(
                axes,
                shown.assign(mean=shown["score"]),
                heading if self.without_intervals else f"{heading}, with 95% interval",
            )
        return axes

    def __repr__(self) -> str:
        """Name the systems from the best."""
        return f"<Ranking: {' '.join([*self.labels, listing(self.systems['system'], 10)])}>"

    def _repr_html_(self) -> str:
        notes = ["The score is a mean rank, so lower is better."]
        if self.unranked:
            notes.append(f"Not ranked, for lack of a measure: {listing(self.unranked, 20)}.")
        return as_html([*self.labels, "Overall ranking"], self.systems.round(3), notes)


@type_checked
def rank_systems(
    categories: Mapping[str, Names] | Names,
    *,
    scores: ScoreAnalysis | None = None,
    ratings: Analysis | Sequence[Analysis] = (),
    weights: Mapping[str, float] | None = None,
    controls: Names = (),
    resamples: int = 2000,
    seed: int = 0,
) -> Ranking:
    """Combine several measures into one ranking, as the URGENT challenge does.

    The systems are ranked by their mean in each measure, with dense ranks for ties (1, 2, 2, 3).
    The ranks are averaged within each category, and the overall score is the weighted mean over the
    categories. A system that lacks a measure takes no part.

    The intervals rest on a bootstrap over sentences, which draws the same sentences for every
    system and measure, and adds the listeners' sampling error to a listening score. They span the
    ranks that the comparisons of pairs leave open.

    Parameters
    ----------
    categories : dict of str to list of str, or list of str
        The measures of each category. In a list, each measure is a category of its own. A measure
        is a metric, a question, or the name of a listening score, such as "MOS". Where a name could
        be either, start it with "metric:" or "listeners:".
    scores : ScoreAnalysis, optional
        The objective metrics, from `analyse_scores`.
    ratings : Analysis or list of Analysis
        The listening scores, from `analyse`, with one analysis for each question.
    weights : dict of str to float, optional
        The weight of each category. One that is not named has the weight 1.
    controls : list of str
        Systems that take no part, beside the controls of `ratings`.
    resamples : int
        The number of resamples, from 100 to 100,000.
    seed : int
        The seed of the resampling.

    Returns
    -------
    Ranking

    Raises
    ------
    AnalysisError
        If a measure is unknown, has no known direction, or has means that cannot be compared.

    Examples
    --------
    >>> import pandas as pd
    >>> from mos_analysis import analyse_scores, rank_systems
    >>> made_up = pd.DataFrame({"system": ["a"] * 5 + ["b"] * 5, "item": [1, 2, 3, 4, 5] * 2})
    >>> made_up["pesq"] = [2.1, 2.4, 2.2, 2.6, 2.3, 2.8, 3.0, 2.7, 3.1, 2.9]
    >>> made_up["mcd"] = [3.1, 3.5, 3.2, 3.3, 3.0, 4.0, 4.2, 3.9, 4.4, 4.1]
    >>> scores = analyse_scores(made_up)
    >>> ranking = rank_systems(["pesq", "mcd"], scores=scores, weights={"pesq": 3})
    >>> ranking.systems[["system", "rank", "score", "chance_first"]]
      system  rank  score  chance_first
    0      b     1   1.25           1.0
    1      a     2   1.75           0.0
    """
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise AnalysisError(f"Give from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,} resamples.")
    analyses = [ratings] if isinstance(ratings, Analysis) else list(ratings)
    plan, measures = _plan(categories, weights or {}, scores, analyses)
    known = {name for each in analyses for name in each.systems["system"]}
    known |= set(scores.systems["system"]) if scores else set()
    left_out = {
        *require_known(controls, known, "system"),
        *(c for a in analyses for c in a.controls),
    }
    having = {each.name: set(each.systems) for each in measures}
    lacking = {
        system: [name for name in having if system not in having[name]]
        for system in sorted(known - left_out)
    }
    systems = [system for system, names in lacking.items() if not names]
    if len(systems) < 2:
        raise AnalysisError(
            f"A ranking needs two systems that have all of {joined(list(having))} and are no "
            "controls. Score more systems, or rank by fewer measures."
        )

    losses = np.array([each.losses(systems) for each in measures])
    means, ranks = -losses * [[each.direction] for each in measures], dense_ranks(losses)
    score = plan["share"].to_numpy() @ ranks
    items = sorted({item for each in measures for item in each.counts.index})
    tables = [*(each.ratings for each in analyses), *([scores.items] if scores else [])]
    stated = [sentences_in(table) for table in tables]
    sentences = grouped_by_sentence(items, {}, *stated)
    unit_of_item = pd.Series([sentences.get(item, item) for item in items], items)
    sentence_name = next((each.sentence_name for each in (*analyses, scores) if each), SENTENCE)
    unit = sentence_name if sentences else "item"

    table = pd.DataFrame({"system": systems, "rank": places(score), "score": score})
    used, why_not = 0, _why_no_bootstrap(measures, systems, unit_of_item, unit)
    if not why_not:
        spread, used = uncertainty(measures, plan["share"], systems, unit_of_item, resamples, seed)
        if used < (1 - MOST_UNUSABLE) * resamples:
            why_not = f"some system was rated on too few of the {unit}s"
    table = table.join(pd.DataFrame(np.nan, table.index, UNCERTAINTY) if why_not else spread)
    table = table.astype({"rank_low": "Int64", "rank_high": "Int64"})
    columns = ["system", "rank", "rank_low", "rank_high", "score", "ci_low", "ci_high"]
    by_measure = plan.loc[plan.index.repeat(len(systems))].reset_index(drop=True)
    by_measure = by_measure.assign(
        system=systems * len(measures), mean=means.ravel(), rank=ranks.ravel()
    )
    by_category = by_measure.groupby(["category", "weight", "system"], sort=False)["rank"].mean()
    return Ranking(
        systems=table.sort_values("rank", kind="stable", ignore_index=True)[
            [*columns, "chance_first"]
        ],
        categories=by_category.rename("mean_rank").reset_index(),
        measures=by_measure[["category", "measure", "system", "mean", "rank"]],
        unranked={system: names for system, names in lacking.items() if names},
        listening_scores=[each.name for each in measures if each.ratings is not None],
        unit=unit,
        units=unit_of_item.nunique(),
        resamples=0 if why_not else used,
        without_intervals=why_not,
        labels=list(dict.fromkeys(label for each in analyses for label in each.labels)),
    )


def _plan(
    categories: Mapping[str, Names] | Names,
    weights: Mapping[str, float],
    scores: ScoreAnalysis | None,
    analyses: list[Analysis],
) -> tuple[pd.DataFrame, list[Measure]]:
    """Find the measures, and list each with its category and its `share` of the overall score."""
    if not isinstance(categories, Mapping):
        names = as_names(categories)
        categories = {name: [each for each in names if each == name] for name in names}
    named = {category: as_names(names) for category, names in categories.items()}
    if not named or not all(named.values()):
        raise AnalysisError("Give the ranking a measure, and at least one in each category.")
    weight_of: dict[str, float] = {}
    for name, weight in weights.items():
        alike = [name] if name in named else [c for c in named if c.casefold() == name.casefold()]
        (category,) = require_known(alike[:1] or name, named, "category")
        if not 0 < weight < math.inf or weight_of.setdefault(category, weight) != weight:
            raise AnalysisError(f"Give the category {category} one weight above zero.")
    plan = pd.DataFrame(
        [(c, name, float(weight_of.get(c, 1))) for c, names in named.items() for name in names],
        columns=["category", "given", "weight"],
    )
    measures = [measure_named(name, scores, analyses) for name in plan["given"]]
    plan["measure"] = [each.name for each in measures]
    if len(twice := plan["measure"][plan.duplicated("measure")]):
        raise AnalysisError(
            f"{twice.iloc[0]} is in the ranking twice. Name it once, and weight its category."
        )
    shares = (
        plan["weight"] / plan["weight"].max() / plan.groupby("category")["given"].transform("size")
    )
    return plan.assign(share=shares / shares.sum()), measures


def _why_no_bootstrap(
    measures: list[Measure], systems: list[str], unit_of_item: pd.Series, unit: str
) -> str:
    for measure in measures:
        if "" in measure.counts.index:
            return f"the scores of {measure.name} do not belong to named items"
        if measure.ratings is not None and measure.fewest_listeners(systems) < 2:
            return f"some system's {measure.name} is from only one listener"
        if (count := unit_of_item[measure.counts.index].nunique()) < FEWEST_SENTENCES:
            return (
                f"{measure.name} rests on {counted(count, unit)}, and a bootstrap needs at least "
                f"{FEWEST_SENTENCES}"
            )
    return ""
