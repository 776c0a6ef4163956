"""Each system's mean and each pair's difference, with 95% intervals, as labelled tables."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtr, stdtrit

from mos_analysis.scales import Scale

from .coded import CodedRatings
from .contrasts import Contrasts
from .jackknife import jackknife
from .two_way import two_way

UNBOUNDED: Scale = (-np.inf, np.inf)
TWO_WAY, JACKKNIFE, LISTENER_JACKKNIFE = "two-way ANOVA", "two-way jackknife", "listener jackknife"
NOT_ESTIMABLE = "cannot be estimated"
# A mean is near an end if it is within this share of the scale, and within so many half-widths.
NEAR_END, NEAR_END_WIDTHS = 0.15, 3


def system_means(ratings: CodedRatings, scale: Scale = UNBOUNDED) -> pd.DataFrame:
    """Estimate each system's mean, with an interval that is cut to the scale.

    The columns are `system, n, mean, ci_low, ci_high, p, se, df, method`, where `p` tests the mean
    against zero.
    """
    table = estimate(ratings, Contrasts.each(len(ratings.systems)), scale)
    table.insert(0, "system", ratings.systems)
    table.insert(1, "n", ratings.counts)
    return table.rename(columns={"estimate": "mean"})


def pairwise(ratings: CodedRatings, scale: Scale = UNBOUNDED) -> pd.DataFrame:
    """Estimate and test the difference, a minus b, of every pair of systems.

    The columns are `system_a, system_b, difference, ci_low, ci_high, p, p_holm, se, df, method`.
    """
    contrasts = Contrasts.pairs(len(ratings.systems))
    span = scale[1] - scale[0]
    table = estimate(ratings, contrasts, (-span, span))
    names = np.array(ratings.systems, object)
    table.insert(0, "system_a", names[contrasts.first])
    table.insert(1, "system_b", names[contrasts.second])
    table.insert(6, "p_holm", holm(table["p"].to_numpy()))
    return table.rename(columns={"estimate": "difference"})


def holm(p: np.ndarray) -> np.ndarray:
    """Apply Holm's correction to p values. A NaN stays NaN, and does not count as a test."""
    # statsmodels' multipletests would run the garbage collector on every call.
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def estimate(ratings: CodedRatings, contrasts: Contrasts, limits: Scale) -> pd.DataFrame:
    """Estimate contrasts, by ANOVA where their table is complete and else by the jackknife."""
    anova = two_way(ratings, contrasts)
    complete = ~np.isnan(anova.variance)
    other = anova if complete.all() else jackknife(ratings, contrasts)
    se = np.sqrt(np.where(complete, anova.variance, other.variance))
    # Scores that never vary say nothing about how far other listeners' would.
    estimable = se > 1e-9 * np.abs(ratings.score).max()
    method = np.where(complete, TWO_WAY, JACKKNIFE if ratings.items else LISTENER_JACKKNIFE)
    table = t_table(
        contrasts.difference(ratings.means),
        np.where(estimable, se, np.nan),
        np.where(estimable, np.where(complete, anova.df, other.df), np.nan),
        limits,
    )
    return table.assign(method=np.where(estimable, method, NOT_ESTIMABLE))


def t_table(value: np.ndarray, se: np.ndarray, df: np.ndarray, limits: Scale) -> pd.DataFrame:
    """Tabulate estimates with their 95% t intervals, cut to `limits`, and two-sided p values."""
    half_width = stdtrit(df, 0.975) * se
    return pd.DataFrame(
        {
            "estimate": value,
            "ci_low": np.clip(value - half_width, *limits),
            "ci_high": np.clip(value + half_width, *limits),
            "p": 2 * stdtr(df, -np.abs(value / se)),
            "se": se,
            "df": df,
        }
    )


def on_log_odds(means: pd.DataFrame, top: float, near_ends: float = 1.0) -> pd.DataFrame:
    """Move the intervals of proportions, which run from 0 to `top`, onto the log odds.

    Near the top a few hard items cause all the errors, so an interval must reach further down than
    up. `near_ends` is a factor on the half-width of a proportion that is near an end.
    """
    is_known = means["mean"].between(0, top, "neither") & (means["ci_high"] - means["ci_low"] < top)
    factor = np.where(is_near_an_end(means, (0, top)), near_ends, 1)
    low, high = _log_odds_limits(means, (0, top), factor)
    return means.assign(
        ci_low=means["ci_low"].mask(is_known, low), ci_high=means["ci_high"].mask(is_known, high)
    )


def widened_near_ends(means: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Extend the t interval of each mean that is near an end of the scale, towards the middle.

    The few scores that are not at the end then give all the variance. A sample that happens to have
    too few of them has both a mean that is too extreme and an interval that is too short. So the
    inner limit is taken on the log odds. tests/bench/scale_ends.py checks the coverage.
    """
    if not (is_near := is_near_an_end(means, scale)).any():
        return means
    low, high = _log_odds_limits(means, scale, np.where(is_near, 1, np.nan))
    return means.assign(
        ci_low=np.fmin(means["ci_low"], low), ci_high=np.fmax(means["ci_high"], high)
    )


def is_near_an_end(means: pd.DataFrame, scale: Scale) -> np.ndarray:
    """Find the means that are so near an end of a finite scale that their errors are skewed."""
    share, half_width = _as_shares(means, scale)
    room = np.minimum(share, 1 - share)
    return np.asarray((room > 0) & (room < np.minimum(NEAR_END, NEAR_END_WIDTHS * half_width)))


def _as_shares(means: pd.DataFrame, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Return the means and their intervals' half-widths as shares of the scale, or else NaN."""
    bottom, span = scale[0], scale[1] - scale[0]
    span = span if 0 < span < np.inf else np.nan
    mean, low, high = (means[name].to_numpy(float) for name in ("mean", "ci_low", "ci_high"))
    return (mean - bottom) / span, np.maximum(mean - low, high - mean) / span  # One end may be cut.


def _log_odds_limits(means: pd.DataFrame, scale: Scale, factor: np.ndarray) -> np.ndarray:
    """Return both limits, with `factor` half-widths carried to the log odds by the delta method."""
    share, half_width = _as_shares(means, scale)
    share = np.where((share > 0) & (share < 1), share, np.nan)
    reach = factor * half_width / (share * (1 - share))
    return np.asarray(scale[0] + np.ptp(scale) * expit(logit(share) + np.array([-reach, reach])))
