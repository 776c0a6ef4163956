"""Bradley-Terry scores of paired votes: a beats b with the chance 1 / (1 + exp(b - a)).

A tie is half a win. Standard errors are sandwich estimates, clustered by listener and by item.
They understate the chance that a few listeners or items agree, so no p value is lower than the
least that a sign-flip test of those could give.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from mos_analysis.labels import label_codes, sorted_codes
from mos_analysis.shared_sentences import unit_of

from .coded import combined
from .contrasts import Contrasts
from .estimates import UNBOUNDED, holm, t_table
from .votes import fewest_to_show

# Each system gets so many tied votes, spread over its pairs, so that one that never loses still has
# a finite score.
PRIOR_VOTES = 1.0


@dataclass(frozen=True)
class BradleyTerry:
    """The fitted scores in log odds, and their differences."""

    systems: pd.DataFrame  # `system, score`, around zero, with its interval
    pairs: pd.DataFrame  # every pair, also those that never met


def bradley_terry(votes: pd.DataFrame) -> BradleyTerry | None:
    """Fit the scores to a table of votes. Return None unless the votes link all systems."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    codes, names = sorted_codes(pd.concat([votes["system"], votes["versus"]]))
    count, (first, second) = len(names), codes.reshape(2, -1)
    met = np.bincount(first * count + second, minlength=count**2).reshape(count, -1).astype(float)
    met += met.T
    if connected_components(met > 0)[0] > 1:
        return None
    won = (1 + votes["score"].to_numpy(float)) / 2
    wins = np.bincount(first, won, count) + np.bincount(second, 1 - won, count)
    prior = (met > 0) * PRIOR_VOTES * count / (met > 0).sum()
    scores, inverse = _fitted(met + prior, wins + prior.sum(axis=1) / 2)

    scores = scores.round(10)  # so that rounding errors break no tie
    rows = np.tile(np.arange(len(votes), dtype=np.int32), 2)
    surprise = won - expit(scores[first] - scores[second])
    gradients = sparse.csr_array((np.append(surprise, -surprise), (rows, codes.astype(np.int32))))
    listener, item = (label_codes(votes[name])[0] for name in ("listener", unit_of(votes)))
    clusters = [listener, item, combined(listener, item)]
    clusters = clusters if votes["item"].any() else clusters[:1]
    covariances = [inverse @ _clustered(gradients, each) @ inverse for each in clusters]
    fewest = np.min([_clusters_of_systems(codes, each) for each in clusters[:2]], axis=0)
    # Votes that never vary show no spread, but are no surer than independent ones.
    least = inverse * np.mean(won != 0.5)

    def table(contrasts: Contrasts, sample: np.ndarray) -> pd.DataFrame:
        """Test the contrasts. `sample` has the listeners or items of each, whichever are fewer."""
        parts = [contrasts.quadratic(each) for each in covariances]
        both = [parts[0] + parts[1] - parts[2], parts[1]] if len(parts) > 1 else []
        se = np.sqrt(np.max([parts[0], *both, contrasts.quadratic(least)], axis=0))
        se = np.where((se > 0) & (sample >= fewest_to_show(1)), se, np.nan)
        found = t_table(contrasts.difference(scores), se, sample - 1.0, UNBOUNDED)
        return found.assign(p=np.maximum(found["p"], 0.5 ** (sample - 1)), method="Bradley-Terry")

    both = Contrasts.pairs(count)
    pairs = table(both, np.minimum(fewest[both.first], fewest[both.second]))
    pairs = pairs.rename(columns={"estimate": "difference"})
    pairs = pairs.assign(system_a=names[both.first], system_b=names[both.second])
    systems = table(Contrasts.each(count), fewest).rename(columns={"estimate": "score"})
    return BradleyTerry(
        systems.drop(columns="p").assign(system=names),
        pairs.assign(p_holm=holm(pairs["p"].to_numpy())),
    )


def _clusters_of_systems(sides: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Count the clusters that voted on each system. `sides` lists one side, and then the other."""
    count = int(cluster.max()) + 1
    return np.bincount(pd.unique(sides.astype(np.int64) * count + np.tile(cluster, 2)) // count)


def _fitted(met: np.ndarray, wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit the scores by Newton's method. Also return the inverse of their Fisher information."""
    scores = np.zeros(len(wins))
    for _ in range(100):
        chances = expit(scores[:, None] - scores)
        weights = met * chances * (1 - chances)
        inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-12, hermitian=True)
        step = inverse @ (wins - (met * chances).sum(axis=1))
        scores += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return scores, inverse


def _clustered(gradients: sparse.csr_array, cluster: np.ndarray) -> np.ndarray:
    """Return the middle of the sandwich: the outer products of each cluster's summed gradients."""
    count = int(cluster.max()) + 1
    members = sparse.csr_array((np.ones(len(cluster)), (cluster, np.arange(len(cluster)))))
    totals = members @ gradients
    return (totals.T @ totals).toarray() * count / max(1, count - 1)
