"""The listener checks, and which of them a study can have."""

from collections.abc import Iterable
from typing import Annotated, Self

from mos_app.design.setting_help import About, Chosen
from mos_app.methods import Method, Question

from .table import Table


def _can_check(chosen: Chosen, name: str) -> bool:
    method = chosen.method
    has_clean_clips = bool(chosen.texts["reference"] or chosen.texts["own_clips"])
    return possible_checks(method, method.questions.values(), has_clean_clips)[name]


class Checks(Table):
    """Which listener checks are on."""

    volume: Annotated[
        bool, About("Sound check", "Listeners set their volume, and count some beeps.")
    ] = False
    headphones: Annotated[
        bool, About("Headphone check", "Listeners find a tone that only headphones reveal.")
    ] = False
    gold: Annotated[
        bool,
        About(
            "Gold trials",
            "Some trials have a clip whose right answer is known.",
            applies=lambda chosen: _can_check(chosen, "gold"),
        ),
    ] = False
    traps: Annotated[
        bool,
        About(
            "Trap trials",
            "In some trials a voice says which answer to give.",
            applies=lambda chosen: _can_check(chosen, "traps"),
        ),
    ] = False

    @classmethod
    def all_on(cls) -> Self:
        """Return the checks of a crowdsourced study."""
        return cls(**dict.fromkeys(cls.model_fields, True))


def possible_checks(
    method: Method, questions: Iterable[Question], has_reference: bool
) -> dict[str, bool]:
    """Say for each listener check whether a study can have it."""
    asked = list(questions)
    gold = method.gold_answers(asked[-1]).keys() - (set() if has_reference else {"good"})
    return dict(Checks.all_on()) | {
        "gold": bool(gold),
        "traps": bool(method.trap_prompts(asked[0])),
    }
