"""The columns in which exported ratings say how they are to be analysed, and their readers.

These columns are read once, where a table becomes `Ratings`, and written by `Ratings.to_table`.
"""

import re

import numpy as np
import pandas as pd

from .errors import AnalysisError
from .labels import label_codes
from .scales import Scale

EXCLUDED, CONTROL, SCALE = "excluded", "control", "rating_scale"
ALSO_NAMED = " = "  # joins the names that one person has in several pooled studies
STUDY, LINEUP, LEFT_OUT, WORDING = "study", "lineup", "left_out", "wording"
IDENTITY = "identity"  # of a listener, in every copy and export of their study
SAME_PERSON = "same_person"  # all names of a person whose excluded session keeps its own name
REFERENCE_NAME = "reference_name"  # of the recordings that the systems were heard against
# Of the files that an item was heard with, in a test whose scale rests on a fixed anchor.
REFERENCE_DIGEST, ANCHOR_DIGEST = DIGESTS = "reference_digest", "anchor_digest"
AGAINST, MARGIN, LOOKS, SCORE_KIND = "tested_against", "margin", "looks", "score_kind"
SIMULATED, SYNTHETIC_AUDIO = "simulated", "synthetic_audio"
# The ways in which a cell may say "no", in lower case.
NO = {
    "", "no", "n", "false", "f", "0", "0.0", "0,0", "na", "n/a", "#n/a", "nan", "<na>", "null",
    "none", "-", "–", "ok", "keep", "kept", "include", "included", "not excluded",
    "nein", "falsch", "non", "faux", "falso", "não", "nee", "onwaar",
}  # fmt: skip
NUMBER = r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"


def is_marked(column: pd.Series) -> pd.Series:
    """Say of each cell whether it holds anything but a way of saying no."""
    texts = column.astype(str)
    marks = [text for text in texts.unique() if str(text).strip().casefold() not in NO]
    return column.notna() & texts.isin(marks)


def is_any_marked(ratings: pd.DataFrame, mark: str) -> bool:
    """Say whether a table has this column, and it marks any row."""
    return mark in ratings and bool(is_marked(ratings[mark]).any())


def marked(ratings: pd.DataFrame, role: str, mark: str) -> dict[str, str]:
    """Return the listeners or systems (the `role`) that a column marks, each with its mark."""
    if mark not in ratings:
        return {}
    names, yes = ratings[role].astype(str), is_marked(ratings[mark])
    said = dict(zip(names[yes], ratings[mark][yes].astype(str), strict=True))
    if len(rows := ratings.index[names.isin(said) & ~yes]):
        raise AnalysisError(
            f"Row {rows[0]}: this {role} is marked as {mark} in other rows but not here. Mark all "
            f"of a {role}'s rows or none."
        )
    return said


def with_studies_apart(ratings: pd.DataFrame) -> pd.DataFrame:
    """Keep apart the people who share a name, as every study and each of its copies has an L001.

    Each then gets their study's name before their own and, if need be, their identity after it. A
    name that pooling has joined from several studies' names is one person, and stays.
    """
    marks = [mark for mark in (STUDY, IDENTITY) if mark in ratings]
    if "listener" not in ratings or not marks:
        return ratings
    names = ratings["listener"].astype(str)
    is_shared = names.isin([name for name in names.unique() if ALSO_NAMED in str(name)]).to_numpy()
    for mark in marks:
        labels = ratings[mark].fillna("").astype(str)
        own = labels[~is_shared]
        if own.nunique() > 1 and (own.groupby(names.to_numpy()[~is_shared]).nunique() > 1).any():
            if mark == IDENTITY:
                _require_identities(names[~is_shared], own)
            apart = labels + "/" + names if mark == STUDY else names + "/" + labels
            names = apart.mask(is_shared, names.to_numpy())
            ratings = ratings.assign(listener=names)
    return ratings


def _require_identities(names: pd.Series, identities: pd.Series) -> None:
    """Refuse a row with no identity whose listener has one in other rows.

    It could be that listener's rating, or that of another person with the same name.
    """
    is_unclear = (identities == "").to_numpy() & names.isin(names[identities != ""]).to_numpy()
    if is_unclear.any():
        raise AnalysisError(
            f"Row {names.index[is_unclear][0]}: this listener has an {IDENTITY} in other rows but "
            "not here. Copy it if they are the same person, or else give them another name."
        )


def lineup_codes(ratings: pd.DataFrame) -> np.ndarray:
    """Give each rating's lineup a code from 0. Different studies never share a code."""
    codes = np.zeros(len(ratings), int)
    for column in (ratings[name] for name in (STUDY, LINEUP) if name in ratings):
        own, labels = label_codes(column)
        # A number and its text are one label.
        by_text = pd.factorize(labels.to_numpy().astype(str))[0]
        if len(labels) > 1:
            codes = label_codes(pd.Series(codes * len(labels) + by_text[own]))[0]
    return codes


def stated(ratings: pd.DataFrame, mark: str) -> str | None:
    """Return the one text that fills a column, or None if it is absent, empty or mixed."""
    texts = ratings[mark].fillna("").astype(str).unique() if mark in ratings else []
    return str(texts[0]) if len(texts) == 1 and texts[0] else None


def marked_numbers(ratings: pd.DataFrame, mark: str) -> list[tuple[float, ...]]:
    """Parse each distinct cell of a column as positive numbers with spaces between them."""
    found = []
    for text in ratings[mark].dropna().astype(str).unique() if mark in ratings else ():
        parts = text.replace(",", ".").split()
        if not all(re.fullmatch(NUMBER, part) and float(part) > 0 for part in parts):
            raise AnalysisError(f"The column {mark} has {text!r}. Put it back as it was exported.")
        found += [tuple(map(float, parts))] if parts else []
    return found


def marked_looks(ratings: pd.DataFrame) -> tuple[float, ...]:
    """Read the interim analyses. Of several studies, take the one that stopped soonest."""
    return min(marked_numbers(ratings, LOOKS), key=lambda looks: looks[-1], default=())


def marked_margin(ratings: pd.DataFrame) -> float | None:
    """Read the margin of the equivalence tests, if all rows have the same one."""
    return marked_numbers(ratings, MARGIN)[0][0] if stated(ratings, MARGIN) else None


def marked_scale(ratings: pd.DataFrame) -> Scale | None:
    """Read the rating scale, if the table states one."""
    texts = ratings[SCALE][is_marked(ratings[SCALE])].unique() if SCALE in ratings else []
    if len(texts) > 1:
        raise AnalysisError(
            f"The ratings are on two scales, {texts[0]} and {texts[1]}. Analyse each by itself."
        )
    return parse_scale(texts[0]) if len(texts) else None


def parse_scale(text: str) -> Scale:
    """Parse a scale such as "1..5" or "-3 to 3"."""
    # In a CSV file, an apostrophe keeps a spreadsheet from taking "-3..3" for a formula.
    ends = re.fullmatch(rf"'?({NUMBER})\s*(?:\.\.|[-:,]|to)\s*({NUMBER})", str(text).strip())
    if not ends or float(ends[1]) >= float(ends[2]):
        raise AnalysisError(f"{text!r} is no scale. Write it as LOW..HIGH, such as 1..5.")
    return float(ends[1]), float(ends[2])


def scale_text(scale: Scale) -> str:
    """Write a scale as an export does, such as "1..5"."""
    return f"{scale[0]:g}..{scale[1]:g}"
