"""Groups things that a chain of links joins, such as the sessions of one person."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np

from mos_analysis.lineups import connected_sets

T = TypeVar("T", bound=Hashable)


def connected(links: Sequence[tuple[T, T]]) -> dict[T, int]:
    """Return a number for each thing, which is the same for all that these links connect."""
    things = dict.fromkeys(each for pair in links for each in pair)
    numbers = {each: number for number, each in enumerate(things)}
    first, second = (np.array([numbers[pair[side]] for pair in links], int) for side in (0, 1))
    return dict(zip(numbers, connected_sets(len(numbers), first, second).tolist(), strict=True))
