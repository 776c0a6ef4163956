"""The speech reception threshold: the SNR at which a listener understands half of the speech."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy  # It loads scipy.optimize on first use, which few commands come to.
from scipy.special import expit

from mos_analysis.attributes import numeric_level
from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import STUDY
from mos_analysis.formatting import BLANK, interval, number
from mos_analysis.inference.estimates import UNBOUNDED, holm, t_table
from mos_analysis.inference.sequential import Looks, allowing_for
from mos_analysis.phrases import listing
from mos_analysis.shared_sentences import SENTENCE
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.variances import Variances

from . import sentences
from .outcome import DetailSection, TableColumns
from .threshold import MOST_NAMED, TRACK, Threshold

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SNR = "snr_db"  # the items' attribute, as `mos mix` names it
CURVES = "psychometric"  # the name of the curves' table and figure
SLOPE = 0.15  # of the psychometric function at the threshold, as a share per dB
STEEPNESS = 4 * SLOPE  # the same, in log odds per dB
BIN_DB = 2.0  # the width of the bins in which a curve's points pool their trials
FLATTEST, STEEPEST = 0.1, 2.0  # in log odds per dB, the limits of a fitted slope
LEAST_INFORMATION = 0.25  # keeps a trial's influence within 4 dB where the SNRs lie far apart
# In dB². The residual is that of one sentence, and gives 20 sentences an error of 0.9 dB.
ASSUMED = Variances(listener_system=0.5, item_system=0.5, residual=16.0)
LEAST_SHARE = 0.9  # of the listeners' variance, below which the sentences' term cannot take it


class ReceptionThreshold(Threshold):
    """The SNR at which half of the words are understood, from percentages along adaptive tracks.

    A threshold is the midpoint of a logistic function with a slope of 15% per dB, fitted to a
    track by maximum likelihood. The fit uses only the SNRs that were played and the scores as they
    are now. So it holds for any spacing of the SNRs, and after an answer is scored again.
    """

    kind = "reception threshold"
    scale = (0.0, 100.0)
    name = "SRT"
    unit = " dB"
    description = "trials of a speech reception test"
    item_attributes = (SNR,)
    fewest_trials = 10
    meaning = (
        "The speech reception threshold (SRT) is the SNR, before processing, at which a listener "
        "scores 50%. A lower one is better."
    )

    def threshold(self, track: pd.DataFrame) -> float:
        """Fit a track's threshold. One outside the SNRs that it played is -inf or inf."""
        snrs, shares = track[SNR].to_numpy(float), track["score"].to_numpy(float) / 100

        def excess(threshold: float) -> float:  # This is zero where the likelihood is highest.
            return float(np.sum(shares - expit(STEEPNESS * (snrs - threshold))))

        if excess(snrs.min()) > 0:
            return -math.inf
        if excess(snrs.max()) < 0:
            return math.inf
        return float(scipy.optimize.brentq(excess, snrs.min(), snrs.max()))

    def listener_score(self, ratings: pd.DataFrame) -> float:
        """Return one listener's threshold in dB, for comparing with a pass mark.

        Parameters
        ----------
        ratings : pandas.DataFrame
            The listener's trials, with `score` and their items' `snr_db`. With several values in
            `system`, the mean of those tracks is returned.

        Returns
        -------
        float
            A track that ran off the hard end counts as its lowest SNR. One that ran off the easy
            end counts as infinity, and so does having no trials.
        """
        if ratings.empty:
            return math.inf
        if SNR not in ratings:
            raise AnalysisError(f"A threshold needs each trial's {SNR}. Add that column.")
        trials = ratings.assign(**{SNR: ratings[SNR].astype(str).map(numeric_level).astype(float)})
        tracks = [own for _, own in trials.groupby("system")] if "system" in trials else [trials]
        return float(np.mean([max(self.threshold(own), own[SNR].min()) for own in tracks]))

    def allow_for_left_out(self, table: pd.DataFrame, left_out: pd.DataFrame) -> pd.DataFrame:
        """Keep a track that lacks a trial, since the fit does not rest on the order of the SNRs."""
        return table

    def pairs(self, table: pd.DataFrame, looks: Looks = ()) -> pd.DataFrame:
        """Compare the systems over listeners, and allow for sentences that favour one of them."""
        pairs = super().pairs(table)
        of_listeners = pairs["se"].to_numpy(float) ** 2
        variance = of_listeners + _variance_of_sentences(table, pairs)
        se = np.sqrt(np.maximum(variance, LEAST_SHARE * of_listeners))
        difference, df = (pairs[name].to_numpy(float) for name in ("difference", "df"))
        tested = t_table(difference, se, df, UNBOUNDED)
        pairs = pairs.assign(
            **{name: tested[name].to_numpy() for name in ("ci_low", "ci_high", "p", "se")},
            p_holm=holm(tested["p"].to_numpy()),
        )
        return allowing_for(looks, pairs, "difference", UNBOUNDED)

    def assumed_variances(self) -> tuple[Variances, str]:
        """Return variances in dB², of which the residual is that of a single sentence."""
        return ASSUMED, "Assumed variances in dB², with the residual of one sentence"

    def pilot_variances(self, table: pd.DataFrame) -> Variances:
        """Estimate the variances from the listeners of a pilot who have every threshold."""
        items = table[[name for name in ("item", SNR, SENTENCE) if name in table]]
        rows = self.observations(table, items.drop_duplicates("item")).dropna(subset="score")
        # Someone who took several of the pooled studies has a row for each.
        session = [name for name in ("listener", STUDY) if name in rows]
        grid = rows.pivot(index=session, columns="system", values="score").dropna()
        if min(grid.shape) < 2:
            raise AnalysisError(
                "A pilot needs two listeners with a threshold for each of two systems or more."
            )
        centred = grid.sub(grid.mean(axis=1), axis=0) - (grid.mean() - grid.to_numpy().mean())
        within = float((centred.to_numpy() ** 2).sum()) / (len(grid) - 1) / (grid.shape[1] - 1)
        trials = float(np.mean([len(each.levels) for each in rows["track"]]))
        # One track cannot tell its own error from the listener's liking for the system, so the
        # error keeps its assumed size where the pilot leaves room for that.
        residual = min(ASSUMED.residual, within * trials)
        pairs = pd.DataFrame(combinations(grid, 2), columns=["system_a", "system_b"])
        heard = _trials(rows)["sentence"].nunique()
        of_sentences = max(0.0, float(_variance_of_sentences(rows, pairs).mean()) * heard / 2)
        return Variances(max(0.0, within - ASSUMED.residual / trials), of_sentences, residual)

    def detail_tables(self, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Add the points of the psychometric curves to the listeners' thresholds."""
        kept = table[table["score"].notna() & (table["excluded"] == "")]
        return super().detail_tables(table) | ({CURVES: _curves(kept)} if len(kept) else {})

    def ranking_columns(self, statistics: SystemStatistics) -> TableColumns:
        """Give each system's benefit over the baseline."""
        baseline, benefits = _benefits(statistics)
        if benefits.empty:
            return TableColumns()
        cells = dict.fromkeys(statistics.systems["system"], BLANK)
        cells |= {
            row.system: number(row.benefit, self.decimals)
            + ("" if pd.isna(row.ci_low) else f" {interval(row, self.decimals)}")
            for row in benefits.itertuples()
        }
        caption = f"A benefit is the SRT of {baseline} minus the system's, with its 95% interval."
        return TableColumns([("Benefit (dB)", cells)], caption)

    def further_findings(self, statistics: SystemStatistics) -> list[str]:
        """State the benefits, and then which pairs differ."""
        baseline, benefits = _benefits(statistics)
        each = (
            sentences.with_interval(
                f"{row['system']} {number(row['benefit'], self.decimals)} dB", row, 1, self.unit
            )
            for _, row in benefits.iterrows()
        )
        which = "" if statistics.family.against else ", which has the highest SRT"
        text = f"Benefit over {baseline}{which}: {listing(each, MOST_NAMED, '; ')}."
        if statistics.unscored.keys() & {baseline, *benefits["system"]}:
            text += " Any bias from the tracks that are left out is in the benefits too."
        return [text if len(benefits) else "", *super().further_findings(statistics)]

    def detail_sections(self, statistics: SystemStatistics) -> list[DetailSection]:
        """Show the psychometric curves, and each listener's thresholds."""
        draw = partial(_draw, statistics.details[CURVES], list(statistics.ranked["system"]))
        description = (
            "Psychometric curves of the average listener. Each track is shifted along the SNR axis "
            "until its threshold is at its system's plain mean. Points pool the trials within "
            f"{BIN_DB:g} dB, and larger ones have more. Lines are logistic fits to the trials."
        )
        curves = DetailSection("Psychometric curves", {CURVES: (draw, description)})
        return [curves, *super().detail_sections(statistics)]

    def inference_sentences(self, questions: Sequence[SystemStatistics]) -> list[str]:
        """Describe the fit, the tracks that are left out, and the intervals."""
        parts = [
            "Each listener's SRT for a system is the midpoint of a logistic function with a slope "
            f"of {SLOPE:.0%} per dB, fitted to the track's scores by maximum likelihood. A track "
            f"was left out if it had fewer than {self.fewest_trials} trials, or if its SRT lay "
            "outside the SNRs that it played."
        ]
        if left_out := questions[-1].unscored:
            counts = (f"{count:,} for {name}" for name, count in left_out.items())
            parts.append(
                f"That left out {listing(counts, len(left_out))}, which may bias those means."
            )
        if sentences.methods_used(questions):
            parts.append(
                "The confidence intervals (95%) of mean SRTs come from a jackknife over listeners, "
                "and so hold for this speech material."
            )
        if correction := sentences.correction_phrase(questions):
            parts.append(
                "Those of differences, and their tests, also allow for the variance between "
                f"sentences, from each trial's influence on its fit, with {correction}."
            )
        return parts

    def _bin_edges(self, low: float, high: float) -> np.ndarray:
        return low + math.ceil((high - low) / 5) * np.arange(6)  # in whole dB


def _trials(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each trial of these tracks.

    `offset` is its SNR minus the track's threshold, and `held_out` is the same for the threshold
    without that trial. A slope that is fitted to the plain offsets comes out too steep, because
    each trial has drawn the threshold towards itself.
    """
    tracks = list(rows["track"])
    numbers = np.repeat(np.arange(len(rows)), [len(each.levels) for each in tracks])
    own = rows.iloc[numbers]
    trials = (
        own[TRACK]
        .reset_index(drop=True)
        .assign(
            track=numbers,
            offset=np.concatenate([each.levels for each in tracks]) - own["score"].to_numpy(),
            share=np.concatenate([each.scores for each in tracks]) / 100,
            sentence=np.concatenate([each.sentences for each in tracks]),
        )
    )
    return trials.assign(held_out=trials["offset"] + _influence(trials, STEEPNESS))


def _influence(trials: pd.DataFrame, steepness: float) -> pd.Series:
    """Return by how many dB each trial raises its track's threshold, to first order.

    That is its residual over the Fisher information of the track's other trials.
    """
    expected = expit(steepness * trials["offset"])
    own = steepness * expected * (1 - expected)
    others = own.groupby(trials["track"]).transform("sum") - own
    return (expected - trials["share"]) / others.clip(lower=LEAST_INFORMATION)


def _variance_of_sentences(rows: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Estimate what each pair's difference varies by because listeners share their sentences.

    The error of a threshold is about the sum of its trials' influences, at the slope that the data
    show. The jackknife over listeners has the products of two influences of one listener. This is
    the sum of the products for one sentence and two listeners, as in two-way clustering. It is
    zero on average unless some sentences favour a system.
    """
    if pairs.empty:
        return np.zeros(0)
    trials = _trials(rows)
    tracks = trials["system"].map(rows["system"].value_counts())
    trials["influence"] = _influence(trials, _steepness(trials)) / tracks
    cells = trials.groupby(["sentence", *TRACK])["influence"].sum().unstack(fill_value=0)
    sums = cells.groupby("sentence").sum()
    products = (sums.T @ sums - cells.T @ cells).to_numpy()
    a, b = (sums.columns.get_indexer(pairs[side]) for side in ("system_a", "system_b"))
    return np.asarray(products[a, a] + products[b, b] - 2 * products[a, b])


def _benefits(statistics: SystemStatistics) -> tuple[str, pd.DataFrame]:
    """Return the baseline, and how much lower each other system's threshold is, the best first.

    The baseline is the system that the others are tested against, or else the worst.
    """
    baseline = statistics.family.against or statistics.contenders["system"].iloc[-1]
    pairs = statistics.pairs.dropna(subset="difference")
    pairs = pairs[(pairs["system_a"] == baseline) | (pairs["system_b"] == baseline)]
    is_first = pairs["system_a"] == baseline
    benefits = pd.DataFrame(
        {
            "system": pairs["system_b"].where(is_first, pairs["system_a"]),
            "benefit": pairs["difference"].where(is_first, -pairs["difference"]),
            "ci_low": pairs["ci_low"].where(is_first, -pairs["ci_high"]),
            "ci_high": pairs["ci_high"].where(is_first, -pairs["ci_low"]),
        }
    )
    return baseline, benefits.sort_values("benefit", ascending=False, kind="stable")


def _curves(rows: pd.DataFrame) -> pd.DataFrame:
    """Pool each system's trials into points, after aligning the listeners on their thresholds.

    Pooling by the SNR itself would flatten the curve, since a track keeps to the SNRs at which its
    own listener scores about 50%.
    """
    tables = []
    for system, own in rows.groupby("system"):
        trials, mean = _trials(own), own["score"].mean()
        points = trials.groupby((trials["held_out"] / BIN_DB).round()).agg(
            offset=("held_out", "mean"), trials=("share", "size"), share=("share", "mean")
        )
        fitted = expit(_steepness(trials) * points["offset"])
        columns = {SNR: mean + points["offset"], "trials": points["trials"]}
        columns |= {"percent_correct": 100 * points["share"], "fitted": 100 * fitted}
        tables.append(pd.DataFrame({"system": system, **columns}))
    return pd.concat(tables, ignore_index=True)


def _steepness(trials: pd.DataFrame) -> float:
    """Fit the log odds per dB of a logistic function that passes through 50% at an offset of 0."""
    offsets, shares = (trials[name].to_numpy() for name in ("held_out", "share"))

    def gradient(steepness: float) -> float:
        return float((offsets * (shares - expit(steepness * offsets))).sum())

    if gradient(FLATTEST) <= 0:
        return FLATTEST
    return (
        STEEPEST
        if gradient(STEEPEST) >= 0
        else float(scipy.optimize.brentq(gradient, FLATTEST, STEEPEST))
    )


def _draw(curves: pd.DataFrame, systems: Sequence[str], axes: "Axes") -> None:
    from .reception_figure import draw_curves  # matplotlib is slow to load

    draw_curves(axes, curves, systems)
