"""Outcomes of one system on a scale: opinion scores, and percentages of words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mos_analysis.family import Family
from mos_analysis.inference.clip_intervals import share_intervals
from mos_analysis.inference.coded import CodedRatings
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.inference.estimates import holm, on_log_odds, widened_near_ends
from mos_analysis.phrases import listing
from mos_analysis.scales import Scale, checked_scale
from mos_analysis.system_statistics import SystemStatistics

from .outcome import DEFAULT_KIND, Outcome
from .sentences import lost_to_correction, near_ends, on_plain_means

# Near 100%, wrong words come in such bursts that the log odds alone cover 92%. This factor on the
# half-width is empirical, and tests/bench/scale_ends.py checks it.
RARE_ERRORS = 1.2


class MeanRating(Outcome):
    """Opinions on a rating scale, as in an ACR, P.835 or MUSHRA test.

    Parameters
    ----------
    scale : tuple of float, optional
        The lowest and highest rating. The default is 1 to 5.
    planning_span : float, optional
        For planning, the span of the part of the scale that listeners use, if not all of it.
    """

    kind = DEFAULT_KIND
    verb = "was rated"
    description = "ratings of one system at a time"
    is_opinion = True

    def __init__(self, scale: Scale | None = None, planning_span: float | None = None) -> None:
        super().__init__(scale)
        self.planning_span = planning_span or self.planning_span
        if self.scale == (1, 5) and self.name == Outcome.name:
            self.name = "MOS"

    def for_scores(self, scores: pd.Series, scale: Scale | None) -> Outcome:
        """Return the outcome on the stated scale, or else on the usual one that the scores fit."""
        return self.on_scale(checked_scale(scores, scale))

    def on_scale(self, scale: Scale) -> Outcome:
        """Return the outcome on this scale. On a scale around zero, it is a `RelativeRating`."""
        is_relative = scale[0] == -scale[1] and type(self) is MeanRating
        return (RelativeRating if is_relative else type(self))(scale, self.planning_span)

    def means(self, ratings: CodedRatings, family: Family) -> pd.DataFrame:
        """Estimate the means, with intervals that allow for skew near the ends of the scale."""
        return widened_near_ends(super().means(ratings, family), self.limits)

    def inference_sentences(self, questions: Sequence[SystemStatistics]) -> list[str]:
        """Describe the intervals and tests, and any widening near the ends of the scale."""
        widened = (each.systems for each in questions if "p_zero" not in each.systems)
        return [*super().inference_sentences(questions), *near_ends(widened, self.limits)]


class RelativeRating(MeanRating):
    """Ratings on a scale around zero, where zero is as good as the reference (CCR, BS.1116).

    Each system's mean is also tested against zero.
    """

    kind = DEFAULT_KIND
    scale = (-3.0, 3.0)
    landmarks = (0.0,)

    def means(self, ratings: CodedRatings, family: Family) -> pd.DataFrame:
        """Estimate the means, with `p_zero` for the test of each against zero."""
        means = self._tested_means(ratings, family.looks)
        p = means.pop("p")
        corrected = holm(p.mask(means["system"].isin(family.controls)).to_numpy())
        return means.assign(p_zero=p, p_zero_holm=corrected)

    def main_findings(self, statistics: SystemStatistics) -> list[str]:
        """Name the best system, and say what the ratings are relative to."""
        return [*super().main_findings(statistics), self.meaning]

    def further_findings(self, statistics: SystemStatistics) -> list[str]:
        """Say which systems differ from zero, and then which pairs differ."""
        if against_zero := self._against_zero(statistics.contenders):
            against_zero += on_plain_means(statistics, self._zero)
        return [against_zero, *super().further_findings(statistics)]

    @property
    def _zero(self) -> str:
        return "the reference" if self.has_reference else "zero"

    def _bin_edges(self, low: float, high: float) -> np.ndarray:
        # All scores above zero share a bin: the system was put above the reference.
        return np.append(np.linspace(low, 0, 5), high)

    def _against_zero(self, ranked: pd.DataFrame) -> str:
        p, names = ranked["p_zero_holm"], ranked["system"]
        if p.isna().all():
            return ""
        zero = self._zero
        above, below = ("better than", "worse than") if self.has_reference else ("above", "below")
        no_proof = "which does not show that there is none"
        verdicts = {
            f"Significantly {above} {zero}: {{}}.": names[(p < ALPHA) & (ranked["mean"] > 0)],
            f"Significantly {below} {zero}: {{}}.": names[(p < ALPHA) & (ranked["mean"] < 0)],
            f"No difference from {zero} was shown for {{}}, {no_proof}.": names[p >= ALPHA],
            f"The difference from {zero} cannot be tested for {{}}.": names[p.isna()],
        }
        sentences = [text.format(listing(own, 8)) for text, own in verdicts.items() if len(own)]
        excludes_zero = (ranked["ci_low"] > 0) | (ranked["ci_high"] < 0)
        sentences.append(lost_to_correction(names[(p >= ALPHA) & excludes_zero], "zero", p.count()))
        return " ".join(filter(None, sentences))


class PercentCorrect(Outcome):
    """The percentage of a sentence's words that a listener got right.

    Errors are skewed near 100%, so the interval of a mean is taken on the log odds.
    """

    kind = "percent correct"
    scale = (0.0, 100.0)
    name = "Correct"
    unit = "%"
    description = "percentages of words"
    listener_unit = "% of the words"
    planning_span = 160.0  # A sentence is often wholly right or wholly wrong.

    def can_include(self, other: Outcome) -> bool:
        """Accept plain ratings too, since other tools' files do not say that they hold words."""
        return super().can_include(other) or MeanRating().can_include(other)

    def means(self, ratings: CodedRatings, family: Family) -> pd.DataFrame:
        """Estimate the means, with their intervals on the log odds."""
        return on_log_odds(super().means(ratings, family), 100, RARE_ERRORS)

    def clip_intervals(self, clips: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return Clopper-Pearson intervals, in which each listener is one trial."""
        return share_intervals(clips, self.limits)

    def difference_meaning(self, first: str, second: str) -> str:
        """Say that a difference is in percentage points."""
        return f"{super().difference_meaning(first, second)}, in percentage points"

    def inference_sentences(self, questions: Sequence[SystemStatistics]) -> list[str]:
        """Describe the intervals and tests, and mention the log odds."""
        usual = super().inference_sentences(questions)
        widened = near_ends((each.systems for each in questions), self.limits)
        return (
            [*usual, "The intervals of means were taken on the log odds.", *widened]
            if usual
            else []
        )
