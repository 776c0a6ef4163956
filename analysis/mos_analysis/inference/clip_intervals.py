"""95% intervals for many clips at once, from each one's listeners (`n`), `mean` and `variance`."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mos_analysis.scales import Scale

from .clopper_pearson import lowest_share
from .comparisons import ALPHA

Limits = tuple[np.ndarray, np.ndarray]


def t_intervals(clips: pd.DataFrame, scale: Scale) -> Limits:
    """Return t intervals, cut to the scale. A clip with one listener has none.

    A few listeners often agree by chance. Their clip then takes the variance pooled over all clips.
    """
    n, mean, variance = (clips[name].to_numpy(float) for name in ("n", "mean", "variance"))
    df = n - 1
    pooled = np.nansum(variance * df) / max(1, df.sum())
    variance = np.where(variance > 1e-12 * pooled, variance, pooled or np.nan)
    distinct, index = np.unique(df, return_inverse=True)  # Quantiles are slow to compute.
    reach = stdtrit(distinct, 1 - ALPHA / 2)[index] * np.sqrt(variance / n)
    return np.clip(mean - reach, *scale), np.clip(mean + reach, *scale)


def share_intervals(clips: pd.DataFrame, scale: Scale) -> Limits:
    """Return Clopper-Pearson intervals for shares that run over the scale.

    Each listener is one trial. One who was partly right counts as that part of a success.
    """
    bottom, span = scale[0], scale[1] - scale[0]
    n = clips["n"].to_numpy(float)
    right = n * np.clip((clips["mean"].to_numpy(float) - bottom) / span, 0, 1)
    low = lowest_share(right, n - right, ALPHA / 2)
    high = 1 - lowest_share(n - right, right, ALPHA / 2)
    return bottom + span * low, bottom + span * high
