"""Reads study.toml, and explains each mistake in it."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mos_app.design.listener_text import WORDS
from mos_app.design.setting_help import SettingError
from mos_app.design.settings import (
    SHARED_SETTINGS,
    Checks,
    Intake,
    IntakeWithRules,
    ScreeningSettings,
    Section,
    Settings,
    Table,
    Wording,
    code_mistake,
)
from mos_app.errors import UserError
from mos_app.io.files import read_text

FILE_NAME = "study.toml"
TABLES: dict[str, type[Table]] = {
    "checks": Checks,
    "intake": IntakeWithRules,
    "debrief": Intake,
    "questions": Wording,
    "screening": ScreeningSettings,
    "sections": Section,
}
RETIRED_WORDS = ("link_used",)  # no longer shown, but older study.toml files may set them
MISPLACED_PASS_MARK = (
    "pass_mark belongs to the section that is the qualification. Put it under that [[sections]] "
    "line, or use `mos init --section NAME`. A study may have that section alone."
)
UNION_HINTS = {
    "systems": 'give a list of folders or patterns, such as ["../noisy", "../enhanced"]',
    "trials_per_listener": 'give a number above 0, "all" or "auto"',
}
# What a form says beside a setting, by the type of pydantic's error.
FORM_MESSAGES = {
    "missing": "Fill this in.",
    "greater_than": "Give a number above {gt:g}.",
    "greater_than_equal": "Give a number of at least {ge:.10g}.",
    "less_than_equal": "Give a number of at most {le:.10g}.",
    "string_too_long": "Use at most {max_length:,} characters.",
    "too_long": "There can be at most {max_length}.",
    "string_pattern_mismatch": "Write it like the example in the help.",
}


@dataclass(frozen=True)
class Mistake:
    """What is wrong with the setting at `path`, in words for the file and for a form."""

    path: tuple[str | int, ...]
    message: str
    in_form: str
    is_of_rule: bool = False  # It breaks a rule over several settings.


def load_settings(folder: Path) -> Settings:
    """Read and check the study.toml in a folder."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise UserError(f"{folder} holds no {FILE_NAME}. Make a study with `mos init`.")
    return parse_settings(read_text(path), path)


def parse_settings(text: str, path: Path) -> Settings:
    """Parse and check the text of a study.toml. `path` is used only in error messages."""
    try:
        return checked_settings(tomllib.loads(text), path, is_new=False)
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, and write paths "
            "with /."
        ) from None


def checked_settings(values: Mapping[str, Any], path: Path, *, is_new: bool = True) -> Settings:
    """Validate these values as settings. Raises one UserError that lists the mistakes."""
    settings, mistakes = validated(values, is_new=is_new)
    if settings is None:
        problems = dict.fromkeys(each.message for each in mistakes)
        raise UserError("\n".join(f"{path}: {problem}" for problem in problems))
    return settings


def validated(
    values: Mapping[str, Any], *, is_new: bool = True
) -> tuple[Settings | None, list[Mistake]]:
    """Return these values as settings, or else None and the mistakes.

    Unless they are new, they may be of a study from an earlier release, which had fewer rules.
    """
    # The model cannot refuse this, since it also holds the whole settings of each section.
    if values.get("pass_mark") is not None:
        in_form = "Only a section can have a pass mark. Remove it here."
        return None, [Mistake(("pass_mark",), MISPLACED_PASS_MARK, in_form, is_of_rule=True)]
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        return None, [_mistake(each) for each in error.errors()]
    if unknown := [name for name in settings.words if name not in {*WORDS, *RETIRED_WORDS}]:
        message = _unknown_setting(["words", unknown[0]], WORDS)
        return None, [Mistake(("words", unknown[0]), message, message)]
    if is_new and (rule := code_mistake(settings)):
        return None, [Mistake(rule.path, str(rule), rule.in_form or str(rule), is_of_rule=True)]
    return settings, []


def _mistake(error: Mapping[str, Any]) -> Mistake:
    path, message = error["loc"], _explain(error)
    if isinstance(rule := error.get("ctx", {}).get("error"), SettingError):
        return Mistake((*path, *rule.path), message, rule.in_form or message, is_of_rule=True)
    if error["type"] in FORM_MESSAGES:
        return Mistake(path, message, FORM_MESSAGES[error["type"]].format(**error.get("ctx", {})))
    return Mistake(path, message, message.removeprefix(f"{'.'.join(_keys(error))}: "))


def _keys(error: Mapping[str, Any]) -> list[str]:
    return [part for part in error["loc"] if isinstance(part, str)]


def _explain(error: Mapping[str, Any]) -> str:
    """Turn one of pydantic's validation errors into a sentence for the user."""
    keys = _keys(error)
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}".removesuffix(".") + "."
    if keys[0] == "sections" and len(keys) > 1:
        return f"in section {error['loc'][1] + 1}, {_explain_in_section(error, keys[1:])}"
    if error["type"] == "extra_forbidden":
        return _unknown_setting(keys, (TABLES[keys[0]] if len(keys) > 1 else Settings).model_fields)
    if error["type"] == "missing":
        return f"{'.'.join(keys)} is missing. Add it."
    if keys[0] in UNION_HINTS:
        return f"{keys[0]}: {UNION_HINTS[keys[0]]}."
    return f"{'.'.join(keys)}: {error['msg']}."


def _explain_in_section(error: Mapping[str, Any], keys: list[str]) -> str:
    if keys == ["name"]:
        return 'name must be a short word of small letters, digits, - and _, such as "quality".'
    if keys[0] in SHARED_SETTINGS:
        return f"{keys[0]} holds for the whole study. Move it above the first [[sections]] line."
    return _explain({**error, "loc": keys})


def _unknown_setting(keys: list[str], known: Iterable[str]) -> str:
    if len(keys) > 1 and keys[-1] in Settings.model_fields:
        remedy = "Move it above the first [table] line."
    elif near := get_close_matches(keys[-1].lower(), list(known), 1):
        remedy = f"Did you mean {near[0]!r}?"
    else:
        remedy = f"Remove it, or use one of: {', '.join(known)}."
    return f"unknown setting {'.'.join(keys)!r}. {remedy}"
