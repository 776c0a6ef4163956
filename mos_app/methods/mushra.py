"""MUSHRA: every system side by side with an open reference, a hidden one and low-pass anchors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from mos_analysis.controls import HIDDEN_REFERENCE, MID_ANCHOR, OTHER_CONTROL

from ..audio.filters import STOP_RATIO, low_passed
from ..errors import UserError
from .method import ANSWER_S, QUALITY_LABELS, Ask, Condition, Material, Method, Question, Trial

if TYPE_CHECKING:
    import numpy as np

MOST_HIDDEN_SIGNALS = 12
ANCHORS = {"anchor-3.5kHz": (3500.0, OTHER_CONTROL), "anchor-7kHz": (7000.0, MID_ANCHOR)}


class Mushra(Method):
    name = "mushra"
    title = "multiple-stimulus (MUSHRA) test following ITU-R BS.1534-3"
    score_name = "MUSHRA score"
    instructions = (
        "Each page has a reference recording and several versions of it. Switch between them as "
        "they play, and rate each from 0 to 100. One version is the reference itself, so at "
        "least one deserves 100."
    )
    questions = {
        "quality": Question(
            "Rate the quality of each version against the reference.",
            QUALITY_LABELS,
            low=0,
            high=100,
            style="slider",
        )
    }
    needs_reference = True
    player = "switch"
    varies_slots = True
    has_good_gold = False  # the hidden reference is one in every trial

    def controls(self, reference_rate: int) -> dict[str, str]:
        """An anchor that would remove next to nothing at this rate is left out."""
        top_hz = reference_rate / 2 - 1
        useful = {name: kind for name, (hz, kind) in ANCHORS.items() if hz * STOP_RATIO < top_hz}
        return {"reference": HIDDEN_REFERENCE, **useful}

    def control_sound(self, name: str, reference: "np.ndarray", rate: int) -> "np.ndarray":
        return low_passed(reference, rate, ANCHORS[name][0]) if name in ANCHORS else reference

    def check_systems(self, systems: Sequence[str], controls: Sequence[str]) -> None:
        if len(systems) + len(controls) > MOST_HIDDEN_SIGNALS:
            raise UserError(
                f"MUSHRA has room for {MOST_HIDDEN_SIGNALS - len(controls)} systems beside its "
                f"hidden reference and anchors, and there are {len(systems)}. Split them, or use "
                "acr."
            )

    def conditions(self, systems: Sequence[str]) -> list[Condition]:
        return [tuple(systems)]

    def trial(self, material: Material) -> Trial:
        assert material.reference is not None
        hidden = material.random.sample(material.versions, len(material.versions))
        asks = [Ask("quality", slot) for slot in range(1, len(hidden) + 1)]
        return Trial([material.reference, *hidden], asks)

    def clip_labels(self, count: int, words: Mapping[str, str]) -> list[str]:
        return [words["reference"], *super().clip_labels(count, words)[:-1]]

    def practice_trials(self, trials: int) -> int:
        return 1 if trials >= 5 else 0

    def practice_condition(
        self, place: int, ranked: Sequence[str], conditions: Sequence[Condition]
    ) -> Condition:
        return conditions[0]

    def trial_seconds(self, systems: int, clip_s: float) -> float:
        return clip_s + systems * (clip_s + ANSWER_S)

    def least_listening_seconds(self, clip_lengths_s: Sequence[float]) -> float:
        return max(clip_lengths_s)  # a switch keeps the position

    def screening_rules(self, controls: Mapping[str, str]) -> list[str]:
        has_mid_anchor = MID_ANCHOR in controls.values()
        return ["hidden-reference", "anchor"] if has_mid_anchor else ["hidden-reference"]


METHOD = Mushra()
