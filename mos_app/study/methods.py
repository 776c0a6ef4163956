"""The test methods. Design, page and report all read these definitions."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel


class Question(BaseModel, frozen=True):
    """`labels` run from the lowest answer to the highest. No labels means free text."""

    text: str
    labels: tuple[str, ...] = ()
    low: int = 1
    high: int = 5
    style: Literal["scale", "choice", "slider", "text"] = "scale"

    @property
    def values(self) -> list[int]:
        if self.style == "slider":
            return list(range(self.low, self.high + 1))
        step = (self.high - self.low) // max(1, len(self.labels) - 1)
        return [self.low + step * number for number in range(len(self.labels))]


@dataclass(frozen=True)
class Method:
    """`clips` says what a trial plays:

    single: one system.  degraded: the reference, then the system.  compared: the same two in
    either order.  paired: two systems.  multiple: the reference, and all systems with anchors.
    """

    title: str
    clips: Literal["single", "degraded", "compared", "paired", "multiple"]
    questions: dict[str, Question]  # the last is the overall one
    instructions: str

    @property
    def needs_reference(self) -> bool:
        return self.clips in ("degraded", "compared", "multiple")

    @property
    def scale(self) -> tuple[float, float]:
        question = next(iter(self.questions.values()))
        return float(question.low), float(question.high)


QUALITY = ("Bad", "Poor", "Fair", "Good", "Excellent")
IMPAIRMENT = Question(
    text="How noticeable is the impairment of the speech?",
    labels=(
        "Very annoying (objectionable)",
        "Annoying, but not objectionable",
        "Perceptible and slightly annoying",
        "Just perceptible, but not annoying",
        "Imperceptible",
    ),
)
NO_PREFERENCE = "No preference"

METHODS = {
    "acr": Method(
        "absolute category rating (ACR) test following ITU-T P.800",
        "single",
        {"quality": Question(text="How good is the quality of the speech?", labels=QUALITY)},
        "You will hear short recordings of speech. Listen to each one to the end, then rate how "
        "it sounds. There are no right or wrong answers: we want your own impression.",
    ),
    "dcr": Method(
        "degradation category rating (DCR) test following ITU-T P.800",
        "degraded",
        {
            "degradation": Question(
                text="Compared with the reference, the degradation of the second recording is:",
                labels=(
                    "Very annoying",
                    "Annoying",
                    "Slightly annoying",
                    "Audible but not annoying",
                    "Inaudible",
                ),
            )
        },
        "You will hear a reference recording, and then another version of it. Listen to both to "
        "the end, then rate how much the second is degraded.",
    ),
    "ccr": Method(
        "comparison category rating (CCR) test following ITU-T P.800",
        "compared",
        {
            "comparison": Question(
                text="Compared with A, the quality of B is:",
                labels=(
                    "Much worse",
                    "Worse",
                    "Slightly worse",
                    "About the same",
                    "Slightly better",
                    "Better",
                    "Much better",
                ),
                low=-3,
                high=3,
            )
        },
        "You will hear two versions of a recording, A and then B. Listen to both to the end, "
        "then say how B compares with A.",
    ),
    "p835": Method(
        "listening test following ITU-T P.835",
        "single",
        {
            "sig": Question(
                text="Attending only to the speech, how distorted is it?",
                labels=(
                    "Very distorted",
                    "Fairly distorted",
                    "Somewhat distorted",
                    "Slightly distorted",
                    "Not distorted",
                ),
            ),
            "bak": Question(
                text="Attending only to the background, how intrusive is it?",
                labels=(
                    "Very intrusive",
                    "Somewhat intrusive",
                    "Noticeable but not intrusive",
                    "Slightly noticeable",
                    "Not noticeable",
                ),
            ),
            "ovrl": Question(text="How good is the recording overall?", labels=QUALITY),
        },
        "You will hear short recordings of speech. After each one, answer three questions: on the "
        "speech alone, on the background alone, and on the whole. Play it again as you need.",
    ),
    "mushra": Method(
        "multiple-stimulus (MUSHRA) test following ITU-R BS.1534-3",
        "multiple",
        {
            "quality": Question(
                text="Rate the quality of each version against the reference.",
                labels=QUALITY,
                low=0,
                high=100,
                style="slider",
            )
        },
        "Each page has a reference recording and several versions of it. Switch between them as "
        "they play, and rate each from 0 to 100. One version is the reference itself, so at "
        "least one deserves 100.",
    ),
    "ab": Method(
        "paired preference (AB) test",
        "paired",
        {
            "preference": Question(
                text="Which recording sounds better?",
                labels=("A is better", NO_PREFERENCE, "B is better"),
                low=-1,
                high=1,
                style="choice",
            )
        },
        "You will hear two versions of a recording, A and then B. Listen to both to the end, "
        "then choose the one that sounds better to you.",
    ),
}
