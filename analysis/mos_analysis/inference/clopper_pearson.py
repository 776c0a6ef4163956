"""The exact lower confidence limit of a share. `tail` is the chance that it is too high."""

import numpy as np
from scipy.special import betaincinv


def lowest_share(
    successes: np.ndarray | float, failures: np.ndarray | float, tail: float
) -> np.ndarray:
    """Return the lower Clopper-Pearson limit of a share. The counts need not be whole numbers."""
    return np.where(successes > 0, betaincinv(successes, failures + 1, tail), 0)
