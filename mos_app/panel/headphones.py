"""Where a listener goes after an attempt at the headphone check."""

from ..design.session_layout import HEADPHONE_TRIALS
from ..design.steps import Answer
from ..store.places import ONWARD, Move, Place, count_misses
from ..study_folder.stored_study import StoredStudy

ATTEMPTS = ("headphones", "headphones_again")
PAST_SECOND_ATTEMPT = Move(skip=1 + HEADPHONE_TRIALS)  # its example, and its trials


def move_after(study: StoredStudy, place: Place, answers: list[Answer]) -> Move:
    kind = place.coming[0].step.kind
    ends_attempt = kind in ATTEMPTS and place.coming[1].step.kind != kind
    if not ends_attempt or study.design.layout.headphone_attempts == 1:
        return ONWARD
    if answers[0].passed and not count_misses(study.database, place.listener, kind):
        return PAST_SECOND_ATTEMPT if kind == ATTEMPTS[0] else ONWARD
    return ONWARD if kind == ATTEMPTS[0] else Move(dismiss=True)
