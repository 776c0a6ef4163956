"""A step is one screen of a session: a trial, a check, a question or a break."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..methods import Ask

Kind = Literal[
    "intake",
    "volume",
    "headphone_example",
    "headphones",
    "headphone_retry",
    "headphones_again",
    "practice",
    "practice_over",
    "test",
    "gold",
    "trap",
    "break",
]
RATED: tuple[Kind, ...] = ("test", "gold", "trap")  # a listener cannot tell these apart
TRIALS: tuple[Kind, ...] = (*RATED, "practice")  # those that the method lays out


class Answer(NamedTuple):
    question: str
    stimulus_id: int | None
    versus_id: int | None
    slot: int | None
    score: int | None
    text: str | None
    passed: bool | None
    plays: int | None


@dataclass(frozen=True)
class Step:
    """`clips` are stimulus ids. `number` counts within the practice, the test or the set-up."""

    kind: Kind
    clips: Sequence[int] = ()
    asks: Sequence[Ask] = ()
    number: int = 0
    total: int = 0
    cell: int | None = None

    def answers(self, values: Sequence[int | str], plays: Sequence[int]) -> list[Answer]:
        return [
            self._answer(ask, value, plays) for ask, value in zip(self.asks, values, strict=True)
        ]

    def _answer(self, ask: Ask, value: int | str, plays: Sequence[int]) -> Answer:
        if ask.slot is None or isinstance(value, str):
            return Answer(ask.question, None, None, None, None, str(value), None, None)
        return Answer(
            question=ask.question,
            stimulus_id=self.clips[ask.slot],
            versus_id=self.clips[1 - ask.slot] if len(self.clips) == 2 else None,
            slot=ask.slot,
            score=value * ask.sign,
            text=None,
            passed=None if ask.expected is None else abs(value - ask.expected) <= ask.tolerance,
            plays=plays[ask.slot],
        )
