"""Numbers for a study's items, conditions and cells, which stay put when it grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from ..methods.method import Condition


class Cell(NamedTuple):
    """One condition on one item, by their places in the grid."""

    item: int
    condition: int


@dataclass(frozen=True)
class Grid:
    """Items and conditions are only ever appended, and so are the ids of their cells.

    A grid of 2 items by 2 conditions that gains a condition, and then an item, has these ids:

        0 1 | 4
        2 3 | 5
        -------
        6 7   8
    """

    items: tuple[str, ...]
    conditions: tuple[Condition, ...]
    earlier_sizes: tuple[tuple[int, int], ...] = ()  # (items, conditions) before each growth

    @classmethod
    def shuffled(cls, items: Sequence[str], conditions: Sequence[Condition], seed: int) -> "Grid":
        """Neighbours in the queue of cells should not be neighbours by name, as one talker's."""
        return cls(tuple(Random(seed).sample(items, len(items))), tuple(conditions))

    def grown(self, items: Sequence[str], conditions: Sequence[Condition]) -> "Grid":
        """With whichever of these it lacks."""
        return Grid(
            tuple(dict.fromkeys([*self.items, *items])),
            tuple(dict.fromkeys([*self.conditions, *conditions])),
            (*self.earlier_sizes, (len(self.items), len(self.conditions))),
        )

    def __len__(self) -> int:
        return len(self.items) * len(self.conditions)

    def cells(self) -> list[Cell]:
        items, conditions = range(len(self.items)), range(len(self.conditions))
        return [Cell(item, condition) for item in items for condition in conditions]

    def id_of(self, cell: Cell) -> int:
        old_items = old_conditions = 0
        for items, conditions in (*self.earlier_sizes, (len(self.items), len(self.conditions))):
            if cell.item < items and cell.condition < conditions:
                break
            old_items, old_conditions = items, conditions
        if cell.item >= old_items:
            return cell.item * conditions + cell.condition
        new_per_item = conditions - old_conditions
        return (
            old_items * old_conditions + cell.item * new_per_item + cell.condition - old_conditions
        )
