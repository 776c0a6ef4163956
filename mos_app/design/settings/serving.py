"""The settings of the welcome page, of recruiting and of the analysis."""

from importlib.resources import files
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from mos_analysis.screening import RULE_SETS, RULES, expand_rules
from mos_app.design.listener_text import WORDS
from mos_app.design.setting_help import About, Chosen, SettingError, Topic

from .table import Positive, Table, Text

ENTRY_PARAMETERS = {"invitations": "invite", "prolific": "PROLIFIC_PID"}
PANELS = ("prolific", "panel")  # the kinds of recruiting in which a service sends paid listeners


def _languages_note(_: Chosen) -> str:
    tags = sorted(each.name.split(".")[0] for each in (files("mos_data") / "languages").iterdir())
    return f"Built in are en, {', '.join(tags)}."


class ScreeningSettings(Table):
    """The rules that exclude listeners. None stands for the usual ones of the study."""

    rules: Annotated[
        tuple[str, ...] | None,
        About(
            "Rules",
            f"Any of {', '.join(RULES)}, or the sets {', '.join(RULE_SETS)}.",
            unset="by method and checks",
            empty_list="none",
        ),
    ] = None

    @model_validator(mode="after")
    def _rules_exist(self) -> Self:
        try:
            expand_rules(self.rules or ())
        except ValueError as error:
            raise SettingError(str(error), "rules") from None
        return self


class Serving(Table):
    """The other settings that affect listeners. All servers use those of the latest start."""

    synthetic_audio: Annotated[
        bool,
        About(
            "The speech is synthetic",
            "Say so on every page and in the report.",
            Topic.SOUND,
        ),
    ] = False
    title: Annotated[
        Text, About("Title", "Listeners see it, so keep system names out of it.", Topic.WELCOME)
    ] = "Listening test"
    consent: Annotated[
        Text,
        About(
            "Consent",
            "The text beside the consent box.",
            Topic.WELCOME,
            unset="a general statement",
            control="paragraphs",
        ),
    ] = (
        "I take part of my own free will, and agree that my answers are stored and may be "
        "published without my name. I can withdraw at any time."
    )
    welcome: Annotated[
        Text | None,
        About(
            "Welcome",
            "In a study with sections, the text of the first page. Each section then begins with "
            "its own instructions.",
            Topic.SECTIONS,
            unset="a general sentence",
            control="paragraphs",
        ),
    ] = None
    language: Annotated[
        str,
        Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$"),
        About(
            "Language",
            "The language of the listeners' pages, as a tag such as de or pt-BR. The built-in "
            "translations are machine-made. Right-to-left languages turn the layout.",
            Topic.WELCOME,
            see="[Languages](#languages)",
            note=_languages_note,
        ),
    ] = "en"
    words: Annotated[
        dict[str, Text],
        About(
            "Fixed words",
            "Replace any of the fixed words on the listeners' pages.",
            Topic.QUESTIONS,
            see="[Words](#words)",
            choices=lambda _: {name: f"{name}: {text}" for name, text in WORDS.items()},
            row="a replacement",
        ),
    ] = {}
    recruiting: Annotated[
        Literal["open", "invitations", "prolific", "panel"],
        About(
            "Who can take part",
            "How listeners come to the study.",
            Topic.RECRUITING,
            see="[Recruiting](crowd.md#recruiting)",
            choices={
                "open": "Anyone with the link",
                "invitations": "Only those with a link of their own",
                "prolific": "Listeners from Prolific",
                "panel": "Listeners from another panel",
            },
        ),
    ] = "open"
    id_parameter: Annotated[
        Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")] | None,
        About(
            "The panel's id parameter",
            "The name under which the panel's link gives each id, such as workerId.",
            Topic.RECRUITING,
            applies=lambda chosen: chosen.texts["recruiting"] == "panel",
        ),
    ] = None
    return_url: Annotated[
        Text | None,
        About(
            "Return address",
            "Where the last page leads. {id} and {code} are filled in.",
            Topic.RECRUITING,
            unset="none, or Prolific's",
        ),
    ] = None
    max_listeners: Annotated[
        Positive | None,
        About(
            "Number of listeners",
            "The cap on listeners who are under way or finished, and not excluded. With a panel, "
            "it counts the finished alone.",
            Topic.SIZE,
            unset="no limit",
        ),
    ] = None
    completion_code: Annotated[
        Text | None,
        About("Completion code", "Shown after the last answer is saved.", Topic.RECRUITING),
    ] = None
    screened_out_code: Annotated[
        Text | None,
        About(
            "Screened-out code",
            "Shown in place of the completion code to whoever is screened out: by the headphone "
            "check, an intake answer, a full quota or a qualification.",
            Topic.RECRUITING,
        ),
    ] = None
    abandon_after_minutes: Annotated[
        float,
        Field(gt=0),
        About(
            "Minutes until a seat is freed",
            "After this long without an answer, a listener's seat and trials go to others.",
            Topic.SERVER,
        ),
    ] = 60
    first_answer_minutes: Annotated[
        Annotated[float, Field(gt=0)] | None,
        About(
            "Minutes for the first answer",
            "The same wait for someone who pressed Start and has answered nothing. Either may "
            "still come back and finish.",
            Topic.SERVER,
            unset="2, plus the time of two trials",
        ),
    ] = None
    keep_unfinished: Annotated[
        bool,
        About(
            "Keep unfinished sessions",
            "Use and publish the answers of a panel's listeners who did not finish. Those of other "
            "listeners always count.",
            Topic.RECRUITING,
            see="[Listeners who do not finish](crowd.md#listeners-who-do-not-finish)",
            applies=lambda chosen: chosen.texts["recruiting"] in PANELS,
        ),
    ] = False
    joins_per_hour: Annotated[
        Positive,
        About(
            "New sessions per hour",
            "The most that one address may start, per server process.",
            Topic.SERVER,
        ),
    ] = 1500
    screening: Annotated[
        ScreeningSettings,
        About(
            "Screening",
            "The rules that exclude listeners from the results.",
            Topic.ANALYSIS,
            unset="by method and checks",
            see="[Screening](statistics.md#screening)",
            tied_to=lambda method: method.scale,
        ),
    ] = ScreeningSettings()
    against: Annotated[
        Text | None,
        About(
            "Compare only with",
            "Only this system's pairs are tested, in the report and at the interim analyses.",
            Topic.ANALYSIS,
            unset="all pairs",
        ),
    ] = None
    comments: Annotated[
        bool, About("Allow comments", "Listeners may add a comment to each trial.", Topic.QUESTIONS)
    ] = False
