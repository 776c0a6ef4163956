"""How a simulated listener answers. The opinions are made up, and say nothing about the systems."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from mos_analysis.controls import HIDDEN_REFERENCE, usual_controls
from mos_analysis.objective.level import floor_depth_db

from ..audio.io import read_audio
from ..design.catalogue import Stimulus


@cache
def _quietness(path: Path) -> float:
    audio = read_audio(path)
    return 0.15 + 0.6 * math.tanh(floor_depth_db(audio.samples, audio.rate) / 40)


class Opinions:
    """Likes quiet pauses, with a bias and some noise of its own, and passes every check."""

    def __init__(self, study: Path, seed: int) -> None:
        self.study, self.random = study, Random(seed)
        self.bias = self.random.gauss(0, 0.08)

    def values(self, step: Mapping[str, Any], heard: list[Stimulus]) -> list[Any]:
        questions = step["questions"]
        if not heard or not questions:
            return [self.random.choice(each["values"] or ["simulated"]) for each in questions]
        if questions[0]["style"] == "slider":
            return [each.answer or round(100 * self._liking(each)) for each in heard[1:]]
        if told := [each.answer for each in heard if each.answer is not None]:
            return told * len(questions)
        return [self._choice(question["values"], heard) for question in questions]

    def _choice(self, values: list[int], heard: list[Stimulus]) -> int:
        share = self._liking(heard[-1])
        if values[0] < 0:
            gap = share - self._liking(heard[0])
            share = 0.5 + gap * (0.5 if len(values) > 3 else 4)
        return values[min(len(values) - 1, max(0, int(share * len(values))))]

    def _liking(self, stimulus: Stimulus) -> float:
        is_hidden_reference = HIDDEN_REFERENCE in usual_controls([stimulus.system]).values()
        if stimulus.role in ("reference", "good") or is_hidden_reference:
            return 1.0
        if stimulus.role == "bad":
            return 0.0
        liking = _quietness(stimulus.path(self.study)) + self.bias + self.random.gauss(0, 0.13)
        return min(0.89, max(0.05, liking))
