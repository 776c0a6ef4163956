"""All settings of a study and its sections, with the rules that span several tables."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import unquote

from pydantic import (
    Field,
    ValidationError,
    model_validator,
)

from mos_analysis.phrases import counted
from mos_analysis.screening import CONTROL_RULES, expand_rules
from mos_app.design.listener_text import WORDS
from mos_app.design.section_settings import in_section, unfit_settings, with_optional_settings
from mos_app.design.setting_help import About, SettingError, Topic
from mos_app.methods import Method, all_methods, method_named

from .checks import Checks, possible_checks
from .experiment import Experiment
from .inputs import Inputs
from .serving import ENTRY_PARAMETERS, PANELS, Serving
from .table import Table

MOST_SECTIONS = 12
OWN_FORM_FIELDS = ("csrf", "consent", "visit")

# These hold for a whole study. A section may set any other setting for itself.
SHARED_SETTINGS = frozenset(
    {*Serving.model_fields, "checks", "intake", "debrief", "seed", "prompts", "database"}
    | {"section_order", "sections_per_listener"}
) - {"screening", "against", "comments"}


SECTION_NAME = r"^[a-z][a-z0-9_-]{0,29}$"


class NamedSection(Table):
    """What a section has besides the settings that it takes over from a study."""

    name: Annotated[
        str,
        Field(pattern=SECTION_NAME),
        About("Name", 'Its name in the report, such as "naturalness". Listeners do not see it.'),
    ]


if TYPE_CHECKING:
    Section = NamedSection
else:
    Section = with_optional_settings(
        "Section", NamedSection, (Experiment, Serving, Inputs), SHARED_SETTINGS
    )


class Settings(Inputs, Serving, Experiment):
    """All settings of study.toml, each as an attribute of the same name.

    `Study.create` describes them. The audio of `systems`, `reference` and `prompts` is a folder, a
    pattern or a table, relative to the study's folder. `model_dump()` gives them all as a dict.
    """

    sections: Annotated[
        tuple[Section, ...],
        Field(max_length=MOST_SECTIONS),
        About(
            "Sections",
            "Several tests behind one link. Each has a name, and takes from the study whatever it "
            "does not set itself.",
            Topic.SECTIONS,
            see="[Sections](sections.md)",
            control="sections",
        ),
    ] = ()

    @model_validator(mode="after")
    def _has_sound_sections(self) -> Self:
        for number, section in enumerate(self.sections):
            if section.name in (each.name for each in self.sections[:number]):
                problem = f"two sections are named {section.name}. Give each a name of its own"
                raise SettingError(problem, "sections", number, "name")
            try:
                Settings.model_validate(dict(self._of_section(number)))
            except ValidationError as error:
                raise in_section(error, section.name, number) from None
        return self

    def _of_section(self, number: int) -> "Settings":
        section = self.sections[number]
        own = {name: value for name, value in section if value is not None and name != "name"}
        settings = self.model_copy(update={**own, "sections": (), "seed": self.seed + number})
        if settings.method not in all_methods():
            return settings  # Validating it will say so.
        unfit = unfit_settings(settings, method_named(self.method), method_named(settings.method))
        defaults = {name: Settings.model_fields[name].default for name in unfit - own.keys()}
        settings = settings.model_copy(update={**defaults, "checks": self.checks})
        with suppress(KeyError, ValueError):  # A faulty question is named when it is validated.
            possible = dict(settings.crowd_checks)
            checks = Checks(**{name: on and possible[name] for name, on in self.checks})
            settings = settings.model_copy(update={"checks": checks})
        return settings

    @property
    def by_section(self) -> dict[str, "Settings"]:
        """The whole settings of each section by name. A study without sections is under ""."""
        numbered = enumerate(self.sections)
        return {each.name: self._of_section(number) for number, each in numbered} or {"": self}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.sections:
            return self  # Each section is checked instead.
        if not self.systems:
            raise SettingError(
                'systems is missing. Give folders or patterns, such as ["../noisy", "../enhanced"]',
                "systems",
                in_form="This test has no audio yet.",
            )
        method = method_named(self.method)
        if kind := lacking_reference(method, self.reference, self.unprocessed):
            hint = ""
            if method.compares_with_unprocessed:
                hint = ". Give --unprocessed AUDIO or --reference AUDIO"
            elif self.unprocessed:
                hint = ". To compare with the unprocessed ones, use ccr"
            raise SettingError(
                f"{self.method} needs a reference: the folder of {kind} recordings{hint}",
                "method",
                in_form=f"This test needs {kind} recordings. Choose a reference under Audio.",
            )
        _check_anchors(method, len(self.anchors))
        if method.takes_choices and self.choices is None:
            raise SettingError(
                f"{self.method} needs choices: a table of each recording's word and alternatives",
                "choices",
                in_form="Choose the table that has each recording's word and its alternatives.",
            )
        if self.choices and not method.takes_choices:
            raise SettingError(f"{self.method} has no use for choices. Remove them", "choices")
        if method.is_typed and self.transcripts is None:
            raise SettingError(
                f"{self.method} needs transcripts: what is said in each item",
                "transcripts",
                in_form="Choose the file that has the words of each item.",
            )
        if self.transcripts and not method.is_typed:
            raise SettingError(
                f"{self.method} has no use for transcripts. Remove them", "transcripts"
            )
        if self.own_clips and not method.takes_own_clips:
            raise SettingError(
                f"{self.method} reads its answers in its own way, so none can be expected of a "
                "clip. Remove own_clips",
                "own_clips",
            )
        if self.checks.gold and not (self.can_make_gold or self.own_clips):
            raise SettingError(
                f"in {self.method}, gold trials need a reference. Or set gold = false",
                "checks",
                "gold",
                in_form="In this test, gold trials need a reference. Turn them off.",
            )
        limit, unit = method.outcome.on_scale(self.scale).margin_limit()
        if self.difference and self.difference >= limit:
            raise SettingError(
                f"in {self.method}, difference must be under {limit:g}. It is {unit}", "difference"
            )
        if self.difference and not self.max_listeners:
            raise SettingError(
                "difference needs max_listeners, which times the interim analyses. See `mos plan`",
                "max_listeners",
                in_form="A difference to find needs a number here. Type one, or use the plan.",
            )
        on_controls = set(CONTROL_RULES).intersection(expand_rules(self.screening.rules or ()))
        if on_controls and method.scale != (0, 100):
            raise SettingError(
                f"the screening rule {min(on_controls)} needs a scale of 0 to 100",
                "screening",
                "rules",
            )
        for name, text in self.words.items():
            if extra := _placeholders(text) - _placeholders(WORDS.get(name, text)):
                raise SettingError(f"words.{name} cannot fill in {min(extra)}", "words", name)
        return self

    @model_validator(mode="after")
    def _can_recruit(self) -> Self:
        if self.recruiting == "prolific" and not self.completion_code:
            raise SettingError(
                "Prolific needs the completion_code of your Prolific study",
                "completion_code",
                in_form="Enter the completion code of your Prolific study.",
            )
        if (self.recruiting == "panel") != bool(self.id_parameter):
            raise SettingError(
                'recruiting = "panel" and id_parameter go together: the latter is the name under '
                'which the panel\'s link gives each id, such as "workerId"',
                "id_parameter",
                in_form="A panel needs this name, and no other kind of recruiting takes one.",
            )
        if self.id_parameter in OWN_FORM_FIELDS:
            raise SettingError(
                f"id_parameter cannot be {self.id_parameter!r}. Choose another name", "id_parameter"
            )
        if self.recruiting == "panel" and not (self.return_url or self.completion_code):
            raise SettingError(
                "a panel needs a return_url or a completion_code, so that listeners can be paid",
                "completion_code",
            )
        if self.return_url and not self.return_url.startswith(("https://", "http://")):
            raise SettingError("return_url must start with https://", "return_url")
        known = {"{id}": self.recruiting != "open", "{code}": bool(self.completion_code)}
        for name in sorted(_placeholders(self.return_url or "")):
            if not known.get(name):
                raise SettingError(
                    f"return_url cannot fill in {name}. It takes {{id}} from a listener's link, "
                    "and {code} from completion_code",
                    "return_url",
                )
        return self

    def __repr__(self) -> str:
        """Name the title and the method. The rest is long, and may hold a database's password."""
        return f"<Settings of {self.title[:60]!r}: method {self.method}>"

    @property
    def crowd_checks(self) -> Checks:
        """All the listener checks that this study can have."""
        method, questions = method_named(self.method), self.worded_questions().values()
        has_clips = bool(self.reference or self.own_clips or self.plays_unprocessed)
        return Checks(**possible_checks(method, questions, has_clips))

    @property
    def plays_unprocessed(self) -> bool:
        """Whether trials play the unprocessed recording as their reference."""
        return bool(self.unprocessed) and method_named(self.method).compares_with_unprocessed

    @property
    def can_make_gold(self) -> bool:
        """Whether gold clips can be made from the study's audio, with none of the user's own."""
        return bool("bad" in self.gold_answers or self.reference or self.plays_unprocessed)

    @property
    def is_panel(self) -> bool:
        """Whether a recruiting service sends paid listeners."""
        return self.recruiting in PANELS

    @property
    def entry_parameter(self) -> str:
        """The parameter of a listener's link that says who they are. An open study has none."""
        return self.id_parameter or ENTRY_PARAMETERS.get(self.recruiting, "")

    @property
    def experiment(self) -> Experiment:
        """The settings that shape what listeners hear and are asked."""
        return Experiment(**{name: getattr(self, name) for name in Experiment.model_fields})

    @property
    def serving(self) -> Serving:
        """The other settings that affect listeners."""
        return Serving(**{name: getattr(self, name) for name in Serving.model_fields})


def code_mistake(settings: Settings) -> SettingError | None:
    """Say why the wrong listeners would get a code, if they would.

    This is no rule of `Settings`, since studies that were stored with such codes must still open.
    """
    done, out = (
        (code or "").strip().casefold()
        for code in (settings.completion_code, settings.screened_out_code)
    )
    if out and out == done:
        return SettingError(
            "screened_out_code must differ from completion_code, or whoever is screened out "
            "could claim the pay for the whole test. Change or remove it",
            "screened_out_code",
            in_form="This must differ from the completion code, which earns the whole pay.",
        )
    parts = re.split(r"[/?&=#]", unquote(settings.return_url or "").casefold())[3:]
    if out and (out in parts or (done and done in parts and "{code}" in parts)):
        return SettingError(
            "return_url spells out a code, which the wrong listeners would then get. Write "
            "{code} in its place",
            "return_url",
        )
    return None


def _check_anchors(method: Method, count: int) -> None:
    if method.needs_anchor and not count:
        raise SettingError(
            f"{method.name} needs an anchor: degraded recordings of the same items. Give --anchor "
            'AUDIO, or anchors = ["../folder"]',
            "anchors",
            in_form="This test needs an anchor. Add the folder of its recordings.",
        )
    if count and not method.most_anchors:
        takers = " or ".join(name for name, each in all_methods().items() if each.most_anchors)
        raise SettingError(
            f"{method.name} takes no anchors. Give that audio as a system, or use {takers}",
            "anchors",
        )
    if count > method.most_anchors:
        raise SettingError(
            f"{method.name} takes {counted(method.most_anchors, 'anchor')} at most, and there are "
            f"{count}. Give the others as systems",
            "anchors",
        )


def _placeholders(text: str) -> set[str]:
    return set(re.findall(r"\{\w+\}", text))


def lacking_reference(method: Method, reference: object, unprocessed: object) -> str:
    """Name the kind of recordings that a method needs as its reference, if the study has none."""
    if not method.needs_reference or reference:
        return ""
    if method.compares_with_unprocessed:
        return "" if unprocessed else "unprocessed or clean"
    return "clean" if method.reference_is_same_speech else "the target speakers'"
