"""The settings that shape what listeners hear and are asked."""

import re
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    StringConstraints,
    model_validator,
)

from mos_analysis.outcomes import Outcome
from mos_analysis.ratings import OVERALL_QUESTION
from mos_app.design.own_questions import lends_labels, own_question
from mos_app.design.pass_marks import MarkScale
from mos_app.design.setting_help import About, Chosen, SettingError, Topic
from mos_app.methods import GoldAnswers, Method, Question, all_methods, method_named

from .checks import Checks
from .intake import Intake, IntakeWithRules
from .table import Count, Positive, Table, Text, method_name

STANDARD_LABELS = "quality"
USUAL_LEVEL_DBOV, USUAL_LEVEL_LUFS = -26, -23
MOST_QUESTIONS = 7
LEVEL_IS_RATED = "This test asks about loudness, and levelling hides that a system is too quiet."


def _scales(chosen: Chosen) -> dict[str, str]:
    scales = {STANDARD_LABELS: chosen.method.questions, **chosen.method.other_labels}
    return {name: " ".join(each.text for each in asked.values()) for name, asked in scales.items()}


def _standard_questions(chosen: Chosen) -> dict[str, str]:
    asked = chosen.method.standard_questions(chosen.texts["labels"], bool(chosen.texts["ties"]))
    return {name: f"{each.text} {' / '.join(each.labels)}".strip() for name, each in asked.items()}


def _questions_note(chosen: Chosen) -> str:
    asked = "\n".join(f"{name}: {text}" for name, text in _standard_questions(chosen).items())
    own = "" if chosen.method.takes_own_questions else ", and takes no questions of your own"
    *_, overall = chosen.method.questions.values()
    if chosen.method.takes_own_questions and lends_labels(overall):
        own = ". A question of your own has these answers too, unless you give others"
    return f"This test asks the following{own}.\n{asked}"


def _unit_of_difference(method: Method) -> str:
    return method.outcome.on_scale(method.scale).margin_limit()[1]


class Wording(Table):
    """The experimenter's own text and labels for a question."""

    text: Annotated[Text | None, About("Question", "What listeners are asked.")] = None
    labels: Annotated[
        tuple[Text, ...] | None, About("Answers", "The labels, lowest answer first.")
    ] = None


class Experiment(Table):
    """The settings that shape what listeners hear and are asked. They are stored in the design."""

    method: Annotated[
        str,
        StringConstraints(to_lower=True),
        About(
            "Test",
            "The kind of listening test.",
            Topic.TEST,
            see="[Test methods](methods.md), or [write your own](own-methods.md)",
            control="method",
        ),
    ] = "acr"
    labels: Annotated[
        str,
        About(
            "Scale",
            "Which of the test's scales listeners use.",
            Topic.TEST,
            see="[Rewording](#rewording)",
            choices=_scales,
            applies=lambda chosen: chosen.method.other_labels,
            tied_to=method_name,
        ),
    ] = STANDARD_LABELS
    questions: Annotated[
        dict[str, Wording],
        About(
            "Questions about each clip",
            "Reword one of the test's questions under its name, or ask your own under a new name. "
            "A study with a question of its own asks only those that are listed here.",
            Topic.QUESTIONS,
            see="[Rewording](#rewording) and [Your own questions](methods.md#your-own-questions)",
            suggestions=_standard_questions,
            tied_to=method_name,
            note=_questions_note,
            row="a question",
        ),
    ] = {}
    instructions: Annotated[
        Text | None,
        About(
            "Instructions",
            "The text of the first page. An empty line starts a paragraph.",
            Topic.WELCOME,
            unset="the test's own",
            tied_to=method_name,
            note=lambda chosen: f"The test's own are: {chosen.method.instructions}",
            control="paragraphs",
        ),
    ] = None
    ties: Annotated[
        bool,
        About(
            "Allow ties",
            'In a preference test, listeners may answer "No preference".',
            Topic.TEST,
            applies=lambda chosen: (
                chosen.method.standard_questions(STANDARD_LABELS, ties=True)
                != chosen.method.standard_questions(STANDARD_LABELS, ties=False)
            ),
        ),
    ] = True
    order: Annotated[
        Literal["by-item", "shuffled"],
        About(
            "Order of trials",
            "How each listener's trials are ordered.",
            Topic.SESSION,
            choices={
                "shuffled": "All trials shuffled",
                "by-item": "Items shuffled, then the systems within each item",
            },
        ),
    ] = "shuffled"
    seed: Annotated[
        int,
        Field(ge=0),
        About(
            "Random seed",
            "Decides each listener's trials and their order. A new study draws one.",
            Topic.SESSION,
            see="[how a copy differs](backups.md#copies-merge-by-union)",
        ),
    ] = 0
    level: Annotated[
        Literal["speech", "loudness", "as-is"],
        About(
            "Levelling",
            "What is made equal in all clips.",
            Topic.SOUND,
            see="[What listeners hear](methods.md#what-listeners-hear)",
            choices={
                "speech": "The speech level (P.56)",
                "loudness": "The loudness (BS.1770)",
                "as-is": "Nothing",
            },
            note=lambda chosen: LEVEL_IS_RATED if chosen.method.rates_loudness else "",
        ),
    ] = "speech"
    level_dbov: Annotated[
        float,
        Field(ge=-40, le=-10),
        About(
            "Speech level",
            "In dBov, from -40 to -10.",
            Topic.SOUND,
            applies=lambda chosen: chosen.texts["level"] == "speech",
        ),
    ] = USUAL_LEVEL_DBOV
    level_lufs: Annotated[
        float,
        Field(ge=-40, le=-10),
        About(
            "Loudness",
            "In LUFS, from -40 to -10.",
            Topic.SOUND,
            applies=lambda chosen: chosen.texts["level"] == "loudness",
        ),
    ] = USUAL_LEVEL_LUFS
    mix_down: Annotated[
        bool,
        About("Mix down to mono", "Play and score the mean of each file's channels.", Topic.SOUND),
    ] = False
    bits: Annotated[
        Literal[16, 24],
        About("Bits per sample", "16, or 24 for files that are finer than 16 bits.", Topic.SOUND),
    ] = 16
    restart_on_switch: Annotated[
        bool,
        About(
            "Restart on switching",
            "A switch between versions goes back to the start of the clip or region.",
            Topic.SOUND,
            applies=lambda chosen: chosen.method.player == "switch",
        ),
    ] = False
    trials_per_listener: Annotated[
        Positive | Literal["all", "auto"],
        About(
            "Trials per listener",
            'A number, "all", or "auto": all if that takes at most 30 minutes, and else 20 '
            "minutes' worth.",
            Topic.SIZE,
        ),
    ] = "auto"
    each_item_once: Annotated[
        bool,
        About(
            "Play each sentence once",
            "No listener hears a sentence twice, even as another item such as at another SNR, in "
            "practice and checks either. So a session has at most as many trials as there are "
            "sentences. This is always so in transcription and SRT.",
            Topic.SESSION,
            applies=lambda chosen: not chosen.method.plays_items_once,
        ),
    ] = False
    practice_trials: Annotated[
        Count | None,
        About(
            "Practice trials",
            "Unscored trials of the best system, the worst and those between, ranked by PESQ or, "
            "with no reference, by the depth of the pauses. Unless you set this, a session under "
            "20 trials has none, but pages with switching or typing keep one from 5 trials.",
            Topic.SESSION,
            unset="3, or 1 with sliders side by side",
        ),
    ] = None
    break_every_minutes: Annotated[
        float,
        Field(ge=0, le=600),
        About("Minutes between breaks", "Roughly this long, or 0 for no breaks.", Topic.SESSION),
    ] = 10
    checks: Annotated[
        Checks,
        About(
            "Listener checks",
            "A crowd needs all of these checks. Their results feed the screening.",
            Topic.SIZE,
            unset="all off",
            see="[Crowd studies](crowd.md)",
        ),
    ] = Checks()
    difference: Annotated[
        Annotated[float, Field(gt=0, allow_inf_nan=False)] | None,
        About(
            "Difference to find",
            "The smallest difference of interest. The study stops early once each pair differs, "
            "or is shown to be closer than this. It needs a number of listeners.",
            Topic.SIZE,
            see="[Stopping early](planning.md#stopping-early)",
            tied_to=_unit_of_difference,
            note=lambda chosen: f"It is {_unit_of_difference(chosen.method)}.",
        ),
    ] = None
    intake: Annotated[
        tuple[IntakeWithRules, ...],
        Field(max_length=30),
        About(
            "Questions before the test",
            "Ask about the listener, such as their age or their headphones.",
            Topic.QUESTIONS,
            row="a question",
        ),
    ] = ()
    debrief: Annotated[
        tuple[Intake, ...],
        Field(max_length=30),
        About(
            "Questions after the test",
            "Ask how it went, such as whether anything disturbed them.",
            Topic.QUESTIONS,
            row="a question",
        ),
    ] = ()
    section_order: Annotated[
        Literal["fixed", "balanced"],
        About(
            "Order of sections",
            "In which order a listener takes the sections.",
            Topic.SECTIONS,
            choices={
                "fixed": "As they are listed",
                "balanced": "Each order of a balanced Latin square equally often",
            },
        ),
    ] = "fixed"
    sections_per_listener: Annotated[
        Literal["all", "one"],
        About(
            "Sections per listener",
            "How many of the sections each listener takes, besides any qualification.",
            Topic.SECTIONS,
            choices={"all": "All of them", "one": "The one that has the fewest listeners"},
        ),
    ] = "all"
    pass_mark: Annotated[
        Annotated[float, Field(allow_inf_nan=False)] | None,
        About(
            "Pass mark",
            "Makes a section a qualification, which comes first and must be passed. It is a "
            "percentage, or a threshold in dB. On a rating scale, it is the percentage of gold and "
            "trap trials passed.",
            Topic.SECTIONS,
            see="[Qualification](qualification.md)",
            applies=lambda chosen: chosen.is_section,
            tied_to=lambda method: MarkScale.of(method.outcome).unit,
            note=lambda chosen: MarkScale.of(chosen.method.outcome).help,
        ),
    ] = None

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.method not in all_methods():
            known = ", ".join(all_methods())
            raise SettingError(f"method must be one of {known}, not {self.method!r}", "method")
        method = method_named(self.method)
        if self.labels not in (labels := [STANDARD_LABELS, *method.other_labels]):
            known = " or ".join(map(repr, labels))
            raise SettingError(f"with method {self.method!r}, labels must be {known}", "labels")
        if self.restart_on_switch and method.player != "switch":
            raise SettingError(
                f"{self.method} has no switching, so remove restart_on_switch", "restart_on_switch"
            )
        for kind, asked in (("intake", self.intake), ("debrief", self.debrief)):
            if len({question.name for question in asked}) < len(asked):
                raise SettingError(f"each {kind} question needs a name of its own", kind)
        return self

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        if self.level_dbov != USUAL_LEVEL_DBOV and self.level != "speech":
            raise SettingError(
                f'level_dbov is for level = "speech", not "{self.level}". Remove it', "level_dbov"
            )
        if self.level_lufs != USUAL_LEVEL_LUFS and self.level != "loudness":
            raise SettingError(
                f'level_lufs is for level = "loudness", not "{self.level}". Remove it', "level_lufs"
            )
        return self

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        standard = self.standard_questions()
        for name, wording in self.questions.items():
            if name not in standard:
                self._check_own_question(name, wording)
            elif wording.labels is not None and method_named(self.method).takes_choices:
                problem = "The answers are the words in the table of choices. Remove these labels"
                raise SettingError(problem, "questions", name, "labels", in_form=f"{problem}.")
            elif wording.labels is not None and len(wording.labels) != len(standard[name].labels):
                count = len(standard[name].labels)
                raise SettingError(
                    f"questions.{name} needs {count} labels, lowest answer first",
                    "questions",
                    name,
                    "labels",
                    in_form=f"Give {count} labels, lowest answer first.",
                )
        return self

    @model_validator(mode="after")
    def _has_possible_checks(self) -> Self:
        if self.checks.gold and not self.gold_answers:
            raise SettingError(
                f"{self.method} has no gold trials. Set gold = false under [checks]",
                "checks",
                "gold",
                in_form="This test has no gold trials. Turn them off.",
            )
        if self.checks.traps and not self.trap_prompts:
            raise SettingError(
                f"{self.method} has no trap trials. Set traps = false under [checks]",
                "checks",
                "traps",
                in_form="This test has no trap trials. Turn them off.",
            )
        return self

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        if self.pass_mark is None:
            return self
        if problem := MarkScale.of(self.outcome).problem_with(self.pass_mark):
            in_form = problem.replace("pass_mark", "The mark")
            raise SettingError(problem, "pass_mark", in_form=in_form)
        if self.outcome.is_opinion and not (self.checks.gold or self.checks.traps):
            why = "an opinion cannot be wrong, so the mark is the percentage of gold and trap"
            raise SettingError(
                f"{why} trials passed, and there are none. Set gold or traps = true under "
                "[checks], or remove pass_mark",
                "pass_mark",
                in_form=f"{why.capitalize()} trials passed. Turn one of those checks on.",
            )
        return self

    def _check_own_question(self, name: str, wording: Wording) -> None:
        unknown = f"{self.method} asks {', '.join(self.standard_questions())}, not {name!r}"
        if getattr(self, "sections", ()):
            unknown += f". For one section, write [sections.questions.{name}] below its settings"
        if not (method := method_named(self.method)).takes_own_questions:
            reason = f"It takes no questions of your own, since {method.why_no_own_questions}"
            raise SettingError(f"{unknown}. {reason}", "questions", name)
        try:
            own_question(self.standard_overall, wording.text, wording.labels)
        except ValueError as error:
            raise SettingError(f"{unknown}. {error}", "questions", name) from None
        # Tests of one clip have always allowed any order, and their stored studies must open.
        early = [each for each in list(self.questions)[:-1] if each in self._overall_names]
        if early and lends_labels(self.standard_overall) and not self.ends_with_overall:
            raise SettingError(
                f"questions.{early[0]} must come last, since ranking, gold trials and screening "
                "go by the last question",
                "questions",
            )
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,29}", name):
            raise SettingError(
                f"questions.{name} needs a short name of small letters, digits and _",
                "questions",
                name,
            )
        if len(self.questions) > MOST_QUESTIONS:
            raise SettingError(
                f"a clip takes {MOST_QUESTIONS} questions at most. Leave some out", "questions"
            )

    def standard_questions(self) -> dict[str, Question]:
        """Return the method's questions, before the experimenter's rewording.

        Returns
        -------
        dict of str to Question
        """
        return method_named(self.method).standard_questions(self.labels, self.ties)

    @property
    def has_own_questions(self) -> bool:
        """Whether the study asks a question that its method does not have."""
        return not self.questions.keys() <= self.standard_questions().keys()

    @property
    def standard_overall(self) -> Question:
        """The last of the method's questions, whose kind of answer own questions take."""
        return next(reversed(self.standard_questions().values()))

    @property
    def _overall_names(self) -> tuple[str, str]:
        return next(reversed(self.standard_questions())), OVERALL_QUESTION

    @property
    def ends_with_overall(self) -> bool:
        """Whether the last question is known by its name to be about the whole, not one aspect."""
        return not self.has_own_questions or next(reversed(self.questions)) in self._overall_names

    @property
    def standard_instructions(self) -> str:
        """The method's instructions for the questions that are asked."""
        method = method_named(self.method)
        return (self.has_own_questions and method.own_questions_instructions) or method.instructions

    def worded_questions(self) -> dict[str, Question]:
        """Return the questions as they are asked.

        A study with a question of its own asks only those that it lists, in their order.

        Returns
        -------
        dict of str to Question
        """
        standard = self.standard_questions()
        questions = {} if self.has_own_questions else dict(standard)
        for name, wording in self.questions.items():
            if name in standard:
                questions[name] = replace(standard[name], **wording.model_dump(exclude_none=True))
            else:
                questions[name] = own_question(self.standard_overall, wording.text, wording.labels)
        return questions

    @property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest score of the overall question, which is the last."""
        *_, overall = self.worded_questions().values()
        return method_named(self.method).scale_of(overall)

    @property
    def outcome(self) -> Outcome:
        """What the scores of the overall question mean."""
        return method_named(self.method).outcome.on_scale(self.scale)

    @property
    def gold_answers(self) -> GoldAnswers:
        """The kinds of gold trial that the method can have, with their right answers."""
        *_, overall = self.worded_questions().values()
        return method_named(self.method).gold_answers(overall)

    @property
    def trap_prompts(self) -> dict[int, str]:
        """The answers that a trap can ask for, with the names of their recordings."""
        first, *_ = self.worded_questions().values()
        return method_named(self.method).trap_prompts(first)

    @property
    def plays_items_once(self) -> bool:
        """Whether a listener hears each item at most once."""
        return self.each_item_once or method_named(self.method).plays_items_once

    def with_session_of(self, block_size: int | None) -> Self:
        """Return the settings with sessions as long as a block of items, if their length is "auto".

        Parameters
        ----------
        block_size : int or None
            The number of items in a block, or None if the items have no blocks.

        Returns
        -------
        Experiment
        """
        is_open = block_size and self.trials_per_listener == "auto" and not self.plays_items_once
        return self.model_copy(update={"trials_per_listener": block_size}) if is_open else self

    @property
    def gain_db(self) -> float:
        """The gain that all clips get after each is levelled to 0 dB."""
        return {"speech": self.level_dbov, "loudness": self.level_lufs, "as-is": 0.0}[self.level]

    def level_text(self, gain_db: float) -> str:
        """Format a gain with the unit of the study's kind of level.

        Parameters
        ----------
        gain_db : float
            The gain that all clips share.

        Returns
        -------
        str
        """
        unit = {"speech": "dBov", "loudness": "LUFS", "as-is": "dB of gain"}[self.level]
        return f"{gain_db:g} {unit}"
