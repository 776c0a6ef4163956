"""Degradation category rating: the reference, and then the clip to rate against it."""

from collections.abc import Mapping

from .method import Ask, Material, Method, Question, Trial


class Dcr(Method):
    name = "dcr"
    title = "degradation category rating (DCR) test following ITU-T P.800"
    score_name = "DMOS"
    instructions = (
        "You will hear a reference recording, and then another version of it. Listen to both to "
        "the end, then rate how much the second is degraded."
    )
    questions = {
        "degradation": Question(
            "Compared with the reference, the degradation of the second recording is:",
            (
                "Very annoying",
                "Annoying",
                "Slightly annoying",
                "Audible but not annoying",
                "Inaudible",
            ),
        )
    }
    needs_reference = True

    def trial(self, material: Material) -> Trial:
        assert material.reference is not None
        return Trial([material.reference, *material.versions], [Ask("degradation", 1)])

    def clip_labels(self, count: int, words: Mapping[str, str]) -> list[str]:
        return [words["reference"], words["sample"]]


METHOD = Dcr()
