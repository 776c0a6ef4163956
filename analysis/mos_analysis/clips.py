"""The mean score of each clip, which is one system's version of one item."""

import numpy as np
import pandas as pd

from .analysis import Analysis
from .labels import label_codes, sorted_codes
from .rows import rows_where
from .shared_sentences import SENTENCE


def clip_means(analysis: Analysis) -> pd.DataFrame | None:
    """Estimate each clip's mean, with its 95% interval over listeners.

    A listener who rated a clip several times counts once, with the mean of those scores.

    Parameters
    ----------
    analysis : Analysis
        The analysis of one question. Its excluded listeners do not count.

    Returns
    -------
    pandas.DataFrame or None
        The columns `system`, `item`, `n` (listeners), `mean`, `ci_low` and `ci_high`, and then
        `sentence` if items share one. None if the ratings name no items, or if a clip has no score
        of its own, as in a comparison.
    """
    outcome, rows = analysis.outcome, analysis.ratings
    if not outcome.has_mean_per_clip or "item" not in rows:
        return None
    rows = outcome.by_system(rows_where(rows, rows["item"].notna() & ~rows["item"].isin([""])))
    if rows.empty:
        return None
    (system, systems), (item, items) = sorted_codes(rows["system"]), sorted_codes(rows["item"])
    listener, listeners = label_codes(rows["listener"])
    keys = (system * len(items) + item) * len(listeners) + listener
    by_listener = rows["score"].set_axis(keys)
    if not np.diff(np.sort(keys)).all():  # Some listener rated a clip several times.
        by_listener = by_listener.groupby(keys, sort=False).mean()
    by_clip = by_listener.groupby(by_listener.index.to_numpy() // len(listeners))
    clips = by_clip.agg(n="count", mean="mean", variance="var")
    system, item = np.divmod(clips.index.to_numpy(), len(items))
    clips.index = pd.MultiIndex([systems, items], [system, item], names=["system", "item"])
    low, high = outcome.clip_intervals(clips)
    table = clips.drop(columns="variance").assign(ci_low=low, ci_high=high).reset_index()
    if SENTENCE in rows:
        sentences = rows.drop_duplicates("item").set_index("item")[SENTENCE]
        table[SENTENCE] = table["item"].map(sentences)
    return table
