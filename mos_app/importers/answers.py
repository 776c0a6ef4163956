"""Converts the text of answers to scores, and checks them against a scale."""

import re
from functools import cache

import numpy as np
import pandas as pd

from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import scale_text
from mos_analysis.labels import distinct, mapped
from mos_analysis.phrases import counted
from mos_analysis.scales import OffScale, Scale, checked_scale, likely_scale
from mos_app.errors import UserError
from mos_app.io.tables.sheet import to_number
from mos_app.io.terminal import shell_quoted
from mos_app.methods import all_methods

from .hints import Hints
from .sides import AS_WINNERS, vote_of
from .table_reader import TableReader, quoted

OVERSHOOT = 0.01  # of the scale's span
# Such as "4 - Good" and "Good (4)".
NUMBER_WITH_WORDS = re.compile(
    r"([+-]?\d+)[\s:.=()–-]+[^\W\d]{2}\D*|\D*[^\W\d]{2}[\s:=(]+([+-]?\d+)\)?"
)
# Such as "Good - Mostly natural speech" and "Good (mostly natural)".
EXPLANATION = re.compile(r"\s+[-–—]\s|\s*[:(–—]")
LONGEST_QUOTED = 200

Words = dict[str, float]  # the value of each label of a scale


def is_answer(text: str, hints: Hints) -> bool:
    """Whether a cell holds a number, a missing value or a label of a known scale."""
    known = any(_value_of(text, words) is not None for words in _word_scales(hints))
    return known or _number(text) is not None


def scores_of(reader: TableReader, answers: pd.Series) -> tuple[pd.Series, Scale | None]:
    """Return the answers as scores, and their scale if they are labels. No answer is NaN."""
    codes = {_meaning(code) for code in reader.hints.missing}
    values = {
        text: np.nan if _meaning(text) in codes else _number(text) for text in distinct(answers)
    }
    words = [text for text, value in values.items() if value is None]
    if not words:
        return mapped(answers, values).astype(float), None
    if all(map(vote_of, words)) and {"1", "-1"} <= set(map(vote_of, words)):
        raise reader.error(
            f"has answers that choose a side ({quoted(sorted(words))}) rather than rate "
            f"one system, and does not show which two were compared. Save a table with "
            f"{AS_WINNERS}."
        )
    numbers = [value for value in values.values() if value is not None and not np.isnan(value)]
    scales = _word_scales(reader.hints) if reader.hints.labels or not numbers else []
    fitting = [(scale, read) for scale in scales if (read := _label_values(words, scale))]
    if len({tuple(read.values()) for _, read in fitting}) != 1:
        raise _unknown_words_error(reader, answers, words, scales)
    scale, read = fitting[0]
    meanings = (f"{word} = {read[word]:g}" for word in sorted(words, key=read.__getitem__))
    reader.remarks.append(f"Words read as {', '.join(meanings)}.")
    return mapped(answers, values | read).astype(float), (min(scale.values()), max(scale.values()))


def _value_of(text: str, scale: Words) -> float | None:
    """Return the value of an answer that is a scale's label, perhaps with an explanation."""
    return scale.get(_normalised(text), scale.get(_normalised(EXPLANATION.split(text)[0])))


def _label_values(words: list[str], scale: Words) -> Words:
    """Return each answer's value, or nothing if one is off the scale or two would be merged."""
    read = {word: value for word in words if (value := _value_of(word, scale)) is not None}
    explained = {_normalised(word): read[word] for word in read if _normalised(word) not in scale}
    return read if len(read) == len(words) and len({*explained.values()}) == len(explained) else {}


def on_scale(
    reader: TableReader, scores: pd.Series, known: Scale | None
) -> tuple[pd.Series, Scale]:
    """Check the scores against the `known` or the likeliest scale, and return both."""
    try:
        # A slider may stop a hair past its end, which must not pass for a wider scale.
        nearly_whole = (scores - scores.round()).abs() < 0.04
        low, high = known or likely_scale(scores.mask(nearly_whole, scores.round()))
        past = (scores - scores.clip(low, high)).abs()
        overshot = (past > 0) & (past < OVERSHOOT * (high - low))
        scores = scores.mask(overshot, scores.clip(low, high))
        scale = checked_scale(scores, (low, high))
    except OffScale as error:
        code = f"{error.strays.iloc[0]:g}"
        raise reader.error(
            f"has scores that do not fit the scale. {error.fact} If {code} stands for no answer, "
            f"give --missing={code}. Otherwise correct it, or state the scale with --scale.",
            missing=[*reader.hints.missing, code],
        ) from None
    except AnalysisError:
        raise reader.error(
            f"has scores from {scores.min():g} to {scores.max():g}, which fit no usual scale. "
            "State it with --scale, and any code for no answer with --missing."
        ) from None
    if overshot.any():
        reader.remarks.append(
            f"Moved {counted(int(overshot.sum()), 'score')} that overshot the scale "
            f"{scale_text(scale)} by up to {past.max():.2g} back to its end."
        )
    return scores, scale


def _number(text: str) -> float | None:
    match = NUMBER_WITH_WORDS.fullmatch(text.replace("−", "-")) if len(text) < 80 else None
    return float(match[1] or match[2]) if match else to_number(text)


def _meaning(text: str) -> float | str:
    number = _number(text)
    return _normalised(text) if number is None else number


def _normalised(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold())) or text


def _word_scales(hints: Hints) -> list[Words]:
    """Return the scales of labels given with --labels, or else those of the standard methods."""
    if not hints.labels:
        return _standard_word_scales()
    scales = []
    for labels in (text.split(",") for text in hints.labels):
        low, high = hints.scale or (1, len(labels))
        values = np.linspace(low, high, len(labels))
        scales.append(dict(zip(map(_normalised, labels), values.tolist(), strict=True)))
    return scales


@cache
def _standard_word_scales() -> list[Words]:
    questions = [
        question
        for method in all_methods().values()
        for wording in (method.questions, *method.other_labels.values())
        for question in wording.values()
    ]
    return [
        dict(zip(map(_normalised, question.labels), map(float, question.values), strict=True))
        for question in questions
        if question.style == "scale"
    ]


def _unknown_words_error(
    reader: TableReader, answers: pd.Series, words: list[str], scales: list[Words]
) -> UserError:
    def unknown(scale: Words) -> list[str]:
        return [word for word in words if _value_of(word, scale) is None]

    word = (min(map(unknown, scales), key=len, default=[]) or words)[0]
    return reader.error(
        f"{_shortened(word)!r} is not a number. Correct it, or give --missing "
        f"{shell_quoted(_shortened(word))} if it stands for no answer. If the answers are words "
        f"({quoted(map(_shortened, words), 11)}), give the whole scale from its lowest, as in "
        '--labels "Bad,Poor,Fair,Good,Excellent"'
        f"{', and leave out the commas within a label' if ',' in ''.join(words) else ''}.",
        answers.index[answers == word][0],
    )


def _shortened(text: str) -> str:
    """Cut text that is too long to be a label. A label stays whole, so that it can be pasted."""
    return text if len(text) <= LONGEST_QUOTED else f"{text[:40]}…"
