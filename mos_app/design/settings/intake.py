"""The questions about the listener, before the test and after it."""

from typing import Annotated, Self

from pydantic import (
    Field,
    model_validator,
)

from mos_app.design.setting_help import About, SettingError

from .table import Table, Text


class Intake(Table):
    """A question about the listener, asked before the test or in the debrief after it."""

    name: Annotated[Text, About("Name", "Its name in the export. Listeners do not see it.")]
    question: Annotated[Text, About("Question", "What listeners are asked.")]
    choices: Annotated[
        tuple[Text, ...],
        Field(max_length=30),
        About("Choices", "The answers to choose from.", unset="free text"),
    ] = ()


class IntakeWithRules(Intake):
    """A question before the test, whose answer may screen a listener out."""

    admit: Annotated[
        tuple[Text, ...],
        About(
            "Admit only",
            "The choices with which a listener goes on. Any other screens them out.",
            unset="all",
            see="[Qualification](qualification.md#intake-answers-and-quotas)",
        ),
    ] = ()
    quotas: Annotated[
        dict[Text, Annotated[int, Field(ge=0, le=1_000_000)]],
        About(
            "Quotas",
            "For any choice, the most listeners who may give it. Further ones are screened out.",
            row="a quota",
        ),
    ] = {}

    @model_validator(mode="after")
    def _rules_name_choices(self) -> Self:
        for rule, named in (("admit", self.admit), ("quotas", self.quotas)):
            if unknown := [each for each in named if each not in self.choices]:
                raise SettingError(
                    f"{rule} of the intake question {self.name} names {unknown[0]!r}, which is "
                    "not among its choices. Write it exactly as it is there",
                    rule,
                    in_form=f"{unknown[0]!r} is not among the choices. Write it as it is there.",
                )
        if (self.admit or self.quotas) and len(set(self.choices)) < len(self.choices):
            raise SettingError(f"the intake question {self.name} has a choice twice", "choices")
        if unused := [each for each in self.quotas if each not in self.admitted]:
            raise SettingError(
                f"{unused[0]!r} has a quota, but the intake question {self.name} does not admit "
                "it. Admit it, or remove the quota",
                "quotas",
            )
        return self

    @property
    def admitted(self) -> tuple[str, ...]:
        """The choices that let a listener go on while their quota has room."""
        return self.admit or self.choices
