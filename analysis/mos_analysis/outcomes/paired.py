"""Outcomes that compare two systems. A positive score favours `system` over `versus`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from mos_analysis.design_power import Sessions, chance_above, precision
from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import LINEUP
from mos_analysis.family import Family
from mos_analysis.formatting import interval, number
from mos_analysis.inference.bounds import unseen_share, vote_bound
from mos_analysis.inference.bradley_terry import bradley_terry
from mos_analysis.inference.coded import MAX_SYSTEMS, CodedRatings
from mos_analysis.inference.estimates import UNBOUNDED, holm
from mos_analysis.inference.mixed import MixedModel
from mos_analysis.inference.sequential import Looks, allowing_for
from mos_analysis.inference.votes import SIGN_FLIP, as_shares, fewest_to_show, vote_means
from mos_analysis.labels import sorted_codes
from mos_analysis.lineups import PAIR, share_a_lineup
from mos_analysis.phrases import counted
from mos_analysis.rows import rows_where
from mos_analysis.scales import VOTES, Scale
from mos_analysis.shared_sentences import SENTENCE
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.systems_table import rank_ranges
from mos_analysis.variances import Variances

from . import sentences
from .outcome import DEFAULT_KIND, Outcome, TableColumns
from .too_few_votes import random_factors, rarely_heard_finding, why_without_intervals

BRADLEY_TERRY = "bt_score"
VOTE_VARIANCES = "Assumed variances of answers of 1 or -1"


class PairedComparison(Outcome):
    """Graded comparisons of two systems, on a scale around zero.

    A pair's difference is the mean of its direct comparisons. A system's mean is its mean lead
    over the systems that it met.

    Parameters
    ----------
    scale : tuple of float, optional
        The scores that most favour `versus` and `system`. The default is -3 to 3.
    """

    kind = DEFAULT_KIND
    scale = (-3.0, 3.0)
    system_columns = ("system", "versus")
    verb = "was rated"
    has_mean_per_clip = False
    # Generosity cancels within a comparison, so there is no shift between panels to remove.
    links_panels = False
    landmarks: tuple[float, ...] = (0.0,)
    description = "comparisons of two systems at a time"
    is_opinion = True
    meaning = (
        "A system's score is its mean lead over the systems that it was compared with, so a "
        "positive score is better."
    )

    def for_scores(self, scores: pd.Series, scale: Scale | None) -> Outcome:
        """Return the outcome on the stated scale. With none, the scores must be votes."""
        low, high = scale or VOTES
        if low != -high or not scores.between(low, high).all():
            raise AnalysisError(
                "A comparison needs a score of -1, 0 or 1, or a stated scale around zero, such as "
                "-3 to 3."
            )
        return self.on_scale((low, high))

    def on_scale(self, scale: Scale) -> Outcome:
        """Return the outcome on this scale. From -1 to 1, it is a `Preference`."""
        is_vote = scale == VOTES and type(self) is PairedComparison
        return Preference() if is_vote else type(self)(scale)

    def by_system(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return each comparison twice, once from the side of each of its systems.

        The listeners, items and sentences are categorical, which halves the table's memory.
        """
        if (np.asarray(table["system"]) == np.asarray(table["versus"])).any():
            raise AnalysisError("A comparison needs two different systems.")
        own = table.drop(columns="versus")
        for name in own.columns.intersection(["listener", "item", SENTENCE]):
            own[name] = pd.Categorical.from_codes(*sorted_codes(own[name]))
        other = own.assign(system=table["versus"], score=-table["score"])
        return pd.concat([own, other], ignore_index=True)

    def by_condition(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the comparisons as ratings of pairs, which are numbered in `system`.

        `system_a` comes before `system_b` by name, and the score is the lead of a over b.
        """
        codes, names = sorted_codes(pd.concat([table["system"], table["versus"]]))
        system, versus = codes.reshape(2, -1)
        a, b = np.minimum(system, versus), np.maximum(system, versus)
        numbers, pairs = pd.factorize(a * len(names) + b, sort=True)
        return table.drop(columns="versus").assign(
            system=np.array([f"{number:06d}" for number in range(len(pairs))], object)[numbers],
            score=table["score"].where(system <= versus, -table["score"]),
            system_a=names[a],
            system_b=names[b],
        )

    def pairs(self, table: pd.DataFrame, looks: Looks = ()) -> pd.DataFrame:
        """Estimate and test each pair that was compared directly."""
        return allowing_for(
            looks, self._direct_pairs(self.by_condition(table)), "difference", self.scale
        )

    def overall_test(self, pairs: pd.DataFrame) -> None:
        """Return None, since the overall test needs differences that follow from the means."""

    def mixed_model(self, ratings: CodedRatings, controls: Collection[str]) -> MixedModel:
        """Refuse, since the model has one system in each rating."""
        raise AnalysisError("The mixed model is for ratings of one system, not for comparisons.")

    def margin_limit(self) -> tuple[float, str]:
        """Return the largest lead that one comparison can give."""
        return self.scale[1], super().margin_limit()[1]

    def pilot_variances(self, table: pd.DataFrame) -> Variances:
        """Refuse, since the variances are estimated by the mixed model."""
        raise AnalysisError("These are comparisons, and planning needs ratings on a scale.")

    def power(
        self,
        difference: float,
        listeners: np.ndarray,
        sessions: Sessions,
        variances: Variances,
        level: float,
    ) -> np.ndarray:
        """Predict the power, where one answer gives a pair's difference."""
        sessions = replace(sessions, trial="pair")
        return super().power(difference, listeners, sessions, variances, level)

    def main_findings(self, statistics: SystemStatistics) -> list[str]:
        """Name the best system, and say what its score is."""
        return [*super().main_findings(statistics), self.meaning]

    def difference_meaning(self, first: str, second: str) -> str:
        """Say that a difference rests on the direct comparisons."""
        return f"the mean lead of {first} over {second} in their direct comparisons"

    def power_to_pass(
        self,
        margin: float,
        lead: float,
        listeners: np.ndarray,
        sessions: Sessions,
        variances: Variances,
        tail: float,
    ) -> np.ndarray:
        """Predict the chance to pass, where one answer gives a pair's difference."""
        sessions = replace(sessions, trial="pair")
        return super().power_to_pass(margin, lead, listeners, sessions, variances, tail)

    def _direct_pairs(self, turned: pd.DataFrame) -> pd.DataFrame:
        # Pairs take the place of systems here, and can be more than one table may hold.
        number = sorted_codes(turned["system"])[0]
        batch = number // MAX_SYSTEMS
        batches = (rows_where(turned, batch == each) for each in range(batch.max() + 1))
        means = pd.concat(
            (self._tested_means(CodedRatings.from_table(rows), ()) for rows in batches),
            ignore_index=True,
        ).rename(columns={"mean": "difference"})
        pairs = (
            turned[PAIR]
            .iloc[pd.Series(number).drop_duplicates().sort_values().index]
            .reset_index(drop=True)
        )
        pairs = pairs.join(means[["difference", "ci_low", "ci_high", "p"]])
        return pairs.assign(p_holm=holm(pairs["p"].to_numpy())).join(means[["se", "df", "method"]])


class Preference(PairedComparison):
    """Votes between two systems, as in an AB test: 1 for `system`, -1 for `versus`, 0 for a tie.

    A system's mean is its share of wins. Pairs get a sign-flip test, and three or more systems
    are ranked by their Bradley-Terry scores.
    """

    kind = DEFAULT_KIND
    scale = VOTES
    name = "Win share"
    verb = "scored"
    landmarks = (0.5,)
    meaning = (
        "A system's win share is the share of its comparisons that it won, with a tie as half."
    )
    pair_counts = {"wins_a": "A wins", "ties": "Ties", "wins_b": "B wins"}

    @property
    def limits(self) -> Scale:
        """The range of a share of wins."""
        return 0.0, 1.0

    def in_units_of_means(self, scores: pd.Series) -> pd.Series:
        """Convert votes to 0 for a loss, 0.5 for a tie and 1 for a win."""
        return (1 + scores) / 2

    def means(self, ratings: CodedRatings, family: Family) -> pd.DataFrame:
        """Estimate each system's share of wins."""
        return as_shares(super().means(ratings, family))

    def with_ranking(
        self, systems: pd.DataFrame, pairs: pd.DataFrame, table: pd.DataFrame, family: Family
    ) -> pd.DataFrame:
        """Rank by Bradley-Terry scores, which also compare systems that rarely or never met."""
        systems = super().with_ranking(systems, pairs, table, family)
        if len(systems) < 3 or (fitted := bradley_terry(table)) is None:
            return systems
        scores = allowing_for(family.looks, fitted.systems, "score", UNBOUNDED).set_index("system")
        # The fit does not allow for panels that differ in taste, so it tests nothing across them.
        sides = self.by_system(table) if LINEUP in table else table
        is_apart = ~share_a_lineup(sides, fitted.pairs)
        if is_apart.any():
            scores[["ci_low", "ci_high"]] = np.nan
        systems = systems.drop(columns=["rank", "rank_low", "rank_high"], errors="ignore")
        systems = systems.join(scores[["score", "ci_low", "ci_high"]].add_prefix("bt_"), "system")
        if family.against:
            return systems
        pairs = allowing_for(family.looks, fitted.pairs, "difference", UNBOUNDED)
        pairs = pairs.assign(p_holm=holm(pairs["p"].mask(is_apart).to_numpy()))
        levels = scores["score"].drop(list(family.controls))
        return systems.join(rank_ranges(levels, pairs), "system")

    def best_first(self, systems: pd.DataFrame) -> pd.DataFrame:
        """Sort by the Bradley-Terry scores where there are any, and else by the share of wins."""
        ranked = super().best_first(systems)
        if BRADLEY_TERRY not in ranked:
            return ranked
        return ranked.sort_values(BRADLEY_TERRY, ascending=False, kind="stable")

    def margin_limit(self) -> tuple[float, str]:
        """Return the largest difference in shares of wins."""
        return 1, "a difference in shares of wins, so 0.1 stands for 55% against 45%"

    def assumed_variances(self) -> tuple[Variances, str]:
        """Return the assumed variances of a vote between two equal systems."""
        return Variances(0.1, 0.1, 0.8), VOTE_VARIANCES

    def power(
        self,
        difference: float,
        listeners: np.ndarray,
        sessions: Sessions,
        variances: Variances,
        level: float,
    ) -> np.ndarray:
        """Predict the power, allowing for votes that vary less the more often one side wins."""
        residual = variances.residual * (1 - min(difference, 0.9) ** 2)
        variances = replace(variances, residual=residual)
        return super().power(difference, listeners, sessions, variances, level)

    def largest_planned_difference(self, variances: Variances) -> float:
        """Return the difference at which one system wins every vote."""
        return 1

    def ranking_columns(self, statistics: SystemStatistics) -> TableColumns:
        """Return the Bradley-Terry scores and their intervals, where there are any."""
        if BRADLEY_TERRY not in statistics.systems:
            return TableColumns()
        scores = statistics.systems.set_index("system").filter(like="bt_")
        rows = list(scores.rename(columns=lambda name: name.removeprefix("bt_")).itertuples())
        columns = [
            ("Bradley-Terry", {row.Index: number(row.score) for row in rows}),
            ("95% CI", {row.Index: interval(row, 2) for row in rows}),
        ]
        caption = "Bradley-Terry scores are in log odds."
        if scores["bt_ci_low"].isna().all():
            columns.pop()
        return TableColumns(columns, f"{caption} {why_without_intervals(statistics)}".strip())

    def score_bins(self, scores: pd.Series) -> tuple[np.ndarray, list[str]]:
        """Sort votes into losses, ties and wins."""
        return (2 * scores).to_numpy(int), ["lost", "tied", "won"]

    def main_findings(self, statistics: SystemStatistics) -> list[str]:
        """Name the best system and, where there is only one pair, count its votes."""
        leader, meaning = super().main_findings(statistics)
        if len(statistics.pairs) != 1:
            return [leader, meaning]
        pair = statistics.pairs.iloc[0]
        sides = [(pair["wins_a"], pair["system_a"]), (pair["wins_b"], pair["system_b"])]
        (most, winner), (fewest, loser) = sorted(sides, reverse=True)
        ties = counted(pair["ties"], "tie") if pair["ties"] else "no ties"
        votes = (
            f"In {counted(most + fewest + pair['ties'], 'trial')}, {winner} had "
            f"{counted(most, 'win')} and {loser} {fewest:,}, with {ties}."
        )
        return [leader, votes, meaning]

    def further_findings(self, statistics: SystemStatistics) -> list[str]:
        """Say which pairs differ, and whether there were too few listeners or items to tell."""
        findings = super().further_findings(statistics)
        if not (statistics.pairs["method"] == SIGN_FLIP).any():
            return findings
        pairs, sizes = int(statistics.pairs["p"].count()), statistics.sample_sizes
        for noun in reversed(random_factors(statistics)):
            if too_few := self.too_few_to_differ(sizes[noun], noun, pairs):
                return [findings[0], too_few, *findings[1:]]
        if rare := rarely_heard_finding(statistics, fewest_to_show(pairs)):
            findings.insert(1, rare)
        return findings

    def too_few_to_differ(self, count: int, noun: str, pairs: int) -> str:
        """Say so if even unanimous votes would fail the sign-flip test, after Holm's correction."""
        if not (pairs and 1 < count < (fewest := fewest_to_show(pairs))):
            return ""
        among = f" among {pairs:,} pairs" if pairs > 1 else ""
        return (
            f"With {count} {noun}s, even a unanimous preference could be chance: it takes at least "
            f"{fewest} to show one{among}."
        )

    def difference_meaning(self, first: str, second: str) -> str:
        """Say that a difference is one of shares of wins."""
        return (
            f"the share of their trials that {first} won minus the share that {second} won, from "
            "−1 to 1"
        )

    def test_phrase(self, scales: Sequence[str], has_method: bool) -> str:
        """Return nothing, since votes have no scale to name."""
        return ""

    def inference_sentences(self, questions: Sequence[SystemStatistics]) -> list[str]:
        """Describe the sign-flip test and the Bradley-Terry scores."""
        described = super().inference_sentences(questions)
        if SIGN_FLIP in sentences.methods_used(questions):
            test, intervals = sentences.sign_flip_phrases(questions[-1])
            correction = sentences.correction_phrase(questions)
            described = [
                f"The p value of each preference {test}.",
                f"The p values have {correction}." if correction else "",
                f"Confidence intervals (95%) {intervals}.",
            ]
        if described and BRADLEY_TERRY in questions[-1].systems:
            overall = questions[-1]
            described += [
                "Bradley-Terry scores, in log odds, give the ranks."
                if overall.systems["bt_ci_low"].isna().all()
                else "Bradley-Terry scores, in log odds, have sandwich intervals clustered over "
                f"listeners and {overall.unit}s, and give the ranks.",
                why_without_intervals(overall),
            ]
        return described

    def lower_bounds(
        self, pairs: pd.DataFrame, statistics: SystemStatistics, side: int, tail: float
    ) -> np.ndarray:
        """Return the lower of the t bound and `vote_bound`, which also suits unanimous votes."""
        # `by_system` lists all votes from one side, and then in the same order from the other.
        rows = statistics.ratings
        rows = rows.assign(versus=np.roll(rows["system"].to_numpy(), len(rows) // 2))
        factors = random_factors(statistics)
        fewest = rows.groupby(["system", "versus"])[factors].nunique().min(axis=1)
        clusters = np.array([fewest.get(pair, 0) for pair in map(tuple, pairs[PAIR].to_numpy())])

        wins_a, ties, wins_b = (pairs[name].to_numpy(float) for name in self.pair_counts)
        wins, losses = np.where(side * pairs["sign"] > 0, [wins_a, wins_b], [wins_b, wins_a])
        votes = wins + ties + losses
        exact = vote_bound(wins, losses, votes, clusters, tail)
        by_t = super().lower_bounds(pairs, statistics, side, tail)
        is_unanimous = np.max([wins, ties, losses], axis=0) == votes
        bounds = np.where(is_unanimous, exact, np.minimum(exact, by_t))
        return np.where(clusters > 1, bounds, np.nan)

    def bounds_sentence(self) -> str:
        """Describe the three bounds of votes."""
        return (
            "Each bound is the widest of a t bound, the Clopper-Pearson bound for independent "
            "votes, and a bound that lets the largest share of listeners or items which the test "
            "could have missed always vote the other way."
        )

    def power_to_pass(
        self,
        margin: float,
        lead: float,
        listeners: np.ndarray,
        sessions: Sessions,
        variances: Variances,
        tail: float,
    ) -> np.ndarray:
        """Predict the chance that all bounds of `lower_bounds` are above minus the margin."""
        known = precision(listeners, replace(sessions, trial="pair"), variances)
        # The least observed lead at which each bound of `vote_bound` passes.
        if_independent = 1 / known.ratings - ndtri(tail) / np.sqrt(known.ratings) - margin
        unseen = unseen_share(known.clusters, tail)
        least = np.maximum(if_independent, (unseen - margin) / (1 - unseen))
        critical = np.maximum(-stdtrit(known.df, tail), (least + margin) / np.sqrt(known.variance))
        return chance_above(critical, lead + margin, known)

    def _tested_means(self, ratings: CodedRatings, looks: Looks) -> pd.DataFrame:
        return allowing_for(looks, vote_means(ratings), "mean", VOTES)

    def _direct_pairs(self, turned: pd.DataFrame) -> pd.DataFrame:
        pairs = super()._direct_pairs(turned)
        pairs["preference"] = self.in_units_of_means(pairs["difference"])
        by_pair = turned.groupby("system").ngroup()
        for name, vote in zip(self.pair_counts, (1, 0, -1), strict=True):
            pairs[name] = np.bincount(by_pair[turned["score"] == vote], minlength=len(pairs))
        return pairs

    def _leader(self, statistics: SystemStatistics, ranking: pd.Series | None = None) -> str:
        if BRADLEY_TERRY in statistics.systems:
            scores = statistics.systems.set_index("system")[BRADLEY_TERRY]
            ranking = scores.rename("Bradley-Terry score")
        return super()._leader(statistics, ranking)
