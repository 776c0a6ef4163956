"""How each listener rates, compared with the other listeners."""

import numpy as np
import pandas as pd

from .inference.cluster_sums import ClusterSums, counts_and_sums
from .inference.coded import CodedRatings, combined
from .inference.contrasts import Contrasts
from .inference.jackknife import delete_one

MIN_RATINGS = 3
# A fit that needs more rounds has listeners who overlap only as in a chain. Errors add up along it,
# so its biases would be mostly noise. Real crowd tests of several hundred listeners need about 50.
MOST_ROUNDS = 150


def listener_profiles(ratings: CodedRatings) -> pd.DataFrame:
    """Return a table with the columns `listener, n, bias, inconsistency, agreement`.

    Bias and inconsistency follow ITU-T P.910 Annex E. Agreement is the correlation with the
    other listeners' mean. Both compare on files, or on systems where files have few ratings. The
    bias also does so where the listeners' files overlap too little to tie them all together.
    """
    file = combined(ratings.item, ratings.system)
    rated = file if np.median(np.bincount(file)) >= MIN_RATINGS else ratings.system
    counts = np.bincount(ratings.listener)
    fit = _bias_and_inconsistency(ratings.listener, rated, ratings.score)
    if fit is None and rated is file:
        fit = _bias_and_inconsistency(ratings.listener, ratings.system, ratings.score)
    bias, inconsistency = fit or (np.nan, np.nan)
    comparable = (counts >= MIN_RATINGS) & (len(counts) > 1)
    return pd.DataFrame(
        {
            "listener": ratings.listeners,
            "n": counts,
            "bias": np.where(comparable, bias, np.nan),
            "inconsistency": np.where(comparable, inconsistency, np.nan),
            "agreement": _agreement(ratings.listener, rated, ratings.score),
        }
    )


def reliability(ratings: CodedRatings) -> float:
    """Return the share of the spread between systems that other listeners would reproduce.

    On a complete design this is ICC(C, k), Cronbach's alpha with listeners as the items.
    """
    pairs = Contrasts.pairs(len(ratings.systems))
    error = delete_one(ClusterSums.of(ratings, ratings.listener), pairs).variance
    spread = pairs.difference(ratings.means)[~np.isnan(error)] ** 2
    return max(0.0, float(1 - np.nansum(error) / spread.sum())) if spread.sum() > 0 else np.nan


def _mean(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)


def _bias_and_inconsistency(
    listener: np.ndarray, rated: np.ndarray, score: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Estimate each stimulus's quality and each listener's bias in turn, or None if that stalls.

    A listener's weight in a quality is the inverse of their variance.
    """
    # The rounds need only the counts and sums of each listener's scores for each stimulus.
    score = score - score.mean()
    counts, sums = counts_and_sums(listener, rated, score)
    if counts.nnz < 10 * counts.shape[1]:
        # With few ratings for each stimulus, the products are faster in the order of the stimuli.
        counts, sums = counts.tocsc().tocoo(), sums.tocsc().tocoo()
    counts_t, sums_t = counts.T, sums.T
    given = np.bincount(listener)
    totals, squares = np.bincount(listener, score), np.bincount(listener, score**2)
    latest = quality = _mean(rated, score)
    run = 0
    for _ in range(MOST_ROUNDS):
        bias = (totals - counts @ quality) / given
        variance = (squares - 2 * (sums @ quality) + counts @ quality**2) / given - bias**2
        variance = np.maximum(variance, 0)
        # Without a floor, one listener with few ratings can take all the weight and seem perfect.
        weight = 1 / np.maximum(variance, 0.1 * variance.mean() + 1e-12)
        weighted = sums_t @ weight - counts_t @ (weight * bias)
        earlier, latest = latest, weighted / (counts_t @ weight)
        if np.abs(latest - quality).max() < 1e-7:
            break
        # Nesterov's momentum saves most of the rounds. It starts again whenever it has overshot.
        # With `@` for this product, BLAS would keep its threads spinning through all the rounds.
        run = run + 1 if ((latest - quality) * (latest - earlier)).sum() > 0 else 0
        quality = latest + run / (run + 3) * (latest - earlier)
    else:
        return None
    # A variance near zero is lost in the rounding of those sums, so the last one is taken directly.
    variance = _mean(listener, (score - quality[rated] - bias[listener]) ** 2)
    return bias - bias.mean(), np.sqrt(variance)


def _agreement(listener: np.ndarray, rated: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Correlate each listener's scores with the mean that the others gave to the same thing."""
    own = combined(listener, rated)
    count = np.bincount(rated)[rated] - np.bincount(own)[own]
    others = (np.bincount(rated, score)[rated] - np.bincount(own, score)[own]) / np.maximum(
        count, 1
    )

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(listener, values * (count > 0))

    shared = total(np.ones(len(score)))
    x, y = (
        values - (total(values) / np.maximum(shared, 1))[listener] for values in (score, others)
    )
    spread = np.sqrt(total(x * x) * total(y * y))
    return total(x * y) / np.where((spread > 1e-9) & (shared >= MIN_RATINGS), spread, np.nan)
