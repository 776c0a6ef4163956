"""Turns objective metrics and listening scores into the measures of an overall ranking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .analysis import Analysis
from .errors import AnalysisError
from .objective.columns import is_same_name
from .phrases import listing
from .score_analysis import ScoreAnalysis

# Either goes before a name that both a listening score and a metric have, such as SIG.
LISTENING, METRIC = "listeners:", "metric:"


@dataclass(frozen=True)
class Measure:
    """A mean by system, as the totals and the counts (or weights) of each item and system.

    A listening score also has the `ratings` behind them.
    """

    name: str
    direction: int
    totals: pd.DataFrame
    counts: pd.DataFrame
    ratings: pd.DataFrame | None = None

    @property
    def systems(self) -> list[str]:
        """The systems that have a mean."""
        return list(self.counts.columns[self.counts.sum() > 0])

    def losses(self, systems: list[str]) -> np.ndarray:
        """Return these systems' means, with the sign that makes a lower one better."""
        return -self.direction * (self.totals.sum() / self.counts.sum())[systems].to_numpy(float)

    def fewest_listeners(self, systems: list[str]) -> int:
        """Count the listeners of the one of these systems that has the fewest."""
        assert self.ratings is not None
        return int(self.ratings.groupby("system")["listener"].nunique()[systems].min())


def measure_named(given: str, scores: ScoreAnalysis | None, ratings: Sequence[Analysis]) -> Measure:
    """Find the metric or the listening score of that name, and refuse one that cannot rank."""
    prefix = next((each for each in (LISTENING, METRIC) if given.casefold().startswith(each)), "")
    name, metrics = given[len(prefix) :].strip(), scores.metrics if scores else {}
    questions = [
        each
        for each in ratings
        if prefix != METRIC
        and any(text and is_same_name(name, text) for text in (each.question, each.outcome.name))
    ]
    columns = [
        column
        for column, metric in metrics.items()
        if prefix != LISTENING and (is_same_name(name, column) or is_same_name(name, metric.label))
    ]
    columns = [name] if name in columns else columns
    questions = [each for each in questions if each.question == name] or questions
    if questions and columns:
        raise AnalysisError(
            f"{name} is both a listening score and a metric. Write {LISTENING}{name} or "
            f"{METRIC}{columns[0]}."
        )
    if len(questions) == 1:
        return _of_listeners(questions[0], prefix)
    if scores and len(columns) == 1:
        return _of_metric(scores, columns[0], prefix)
    if scores and not (questions or columns):
        scores.refuse_withheld(name)
    known = [*(each.question or each.outcome.name for each in ratings), *metrics]
    fault = "Several measures are" if questions or columns else "No measure is"
    raise AnalysisError(f"{fault} named {given!r}. Rank by some of: {listing(known, 40)}.")


def _of_metric(scores: ScoreAnalysis, name: str, prefix: str) -> Measure:
    metric, found = scores.metrics[name], scores.by_metric[name]
    if not metric.direction:
        raise AnalysisError(
            f"It is not known whether higher or lower is better in {name}, so it cannot rank the "
            "systems. Say so with --higher-is-better or --lower-is-better."
        )
    if not scores.has_winner(name):
        why = (
            "outputs that do not line up with their references decide them. Correct those outputs"
            if len(found.shared)
            else "no item has a score of every system. Score all on the same items"
        )
        raise AnalysisError(
            f"The means of {name} cannot be compared, since {why}, or leave {name} out of the "
            "ranking."
        )
    values = found.table.loc[found.shared]
    counts = values.notna().astype(float)
    if found.words is not None:
        counts = (counts * found.words.reindex_like(values)).fillna(0)
    label = f"{metric.label} (metric)" if prefix else metric.label
    return Measure(label, int(metric.direction), (values * counts).fillna(0), counts)


def _of_listeners(analysis: Analysis, prefix: str) -> Measure:
    outcome, ranked = analysis.outcome, analysis.contenders
    rows = analysis.ratings.astype({"listener": str, "item": str})  # They may be categorical.
    by_file = rows.groupby(["item", "system"])["score"]
    totals, counts = (each.unstack(fill_value=0) for each in (by_file.sum(), by_file.count()))
    why = ""
    if analysis.has_panels:
        why = (
            "different panels of listeners heard different systems, and the ranking's bootstrap "
            "does not allow for the error of linked means"
        )
    elif len(outcome.system_columns) > 1 and _pairs_met(analysis) < math.comb(len(ranked), 2):
        why = "some of the systems were never compared with each other"
    elif (outcome.direction * ranked["mean"]).diff().max() > 1e-9:
        why = "the systems met different rivals, and their means are not in the order of merit"
    elif not np.allclose((totals.sum() / counts.sum())[ranked["system"]], ranked["mean"]):
        why = "they are not plain means of the scores"
    if why:
        raise AnalysisError(
            f"The means of {outcome.name} cannot be compared in a ranking, since {why}. Leave "
            f"{outcome.name} out of the ranking, or leave out the systems that cause this."
        )
    label = f"{outcome.name} (listeners)" if prefix else outcome.name
    return Measure(label, outcome.direction, totals, counts, rows)


def _pairs_met(analysis: Analysis) -> int:
    """Count the pairs without a control that were compared directly."""
    pairs = pd.concat([analysis.pairs, analysis.other_pairs]).dropna(subset="difference")
    return int((~pairs[["system_a", "system_b"]].isin(analysis.controls).any(axis=1)).sum())
