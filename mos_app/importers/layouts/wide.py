"""One column per system, listener, item or question: whichever the rows do not name."""

import re

import numpy as np
import pandas as pd

from ...audio.names import item_name
from ...tables.sheet import UNNAMED, plain, to_number
from ..account import Account, quoted
from ..answers import is_answer
from ..columns import SUMMARIES, drop_summary_rows, take_marks, take_usual
from .layout import Answers, Layout, labelled_rows, one_answer_per_cell

P835_NAMES = {
    "sig": ("sig", "signal", "mossig", "sigmos", "smos"),
    "bak": ("bak", "background", "mosbak", "bakmos", "bmos", "nmos"),
    "ovrl": ("ovrl", "ovr", "overall", "mosovrl", "ovrlmos", "gmos"),
}
QUESTIONS = {*P835_NAMES, "quality", "naturalness", "similarity", "intelligibility", "effort"}
NOT_RATINGS = {
    "age", "gender", "sex", "id", "index", "row", "time", "timestamp", "date", "duration", "order",
    "position", "trial", "session", "block", "group", "snr", "snrdb", "comment", "comments", "note",
    "notes", "experience", "expert", "native", "hearing", "device", "headphones", "year", "years",
    "page", "rt", "responsetime", "responsems", "plays",
}  # fmt: skip
METRIC = re.compile(
    r"pesq|stoi|sdr|snr|dnsmos|utmos|nisqa|visqol|polqa|csig|cbak|covl|^lsd$|^mcd$|^wer$|^cer$"
    r"|wordaccuracy|^lagms$"
)
NUMBERED_VOTE = re.compile(r"(vote|rating|score|answer|response)\d+")
PERSONAL = {"age", "gender", "sex", "hearing", "experience", "native"}
ROW_SUMMARIES = ("mean", "sum", "median", "std", "sem", "min", "max", "count")


def question_of(name: str) -> str:
    return next((key for key, names in P835_NAMES.items() if plain(name) in names), name)


def display_order(question: str) -> int:
    """P.835's questions come in their usual order, and so the overall one last."""
    return list(P835_NAMES).index(question) if question in P835_NAMES else -1


def read(account: Account) -> Answers:
    take_marks(account)
    take_usual(account, "listener", "item", "system", "question")
    drop_summary_rows(account)
    named = account.uses.pop("score", [])
    numeric = named or [name for name in account.unread if _holds_answers(account, name)]
    across = _across(account, numeric)
    rated = named or _without_other_numbers(account, numeric, across)
    if len(rated) < 2 and not named:
        raise account.lacks("score")
    if across in ("listener", "question") and not (named or account.hints.format):
        _require_plain_headers(account, rated, across)
    account.use(f"one {across} each", rated)
    table = one_answer_per_cell(labelled_rows(account), account.cells[rated], across, rated)
    return Answers(table)


def _across(account: Account, numeric: list[str]) -> str:
    """What the columns are."""
    roles = account.uses
    are_questions = sum(question_of(name).casefold() in QUESTIONS for name in numeric) > 1
    if account.hints.pattern:
        across = "question" if "item" in roles else "item"
    elif are_questions and "listener" in roles:
        across = "question"
        if "system" not in roles:
            raise account.lacks("system")
    else:
        across = next((r for r in ("system", "listener", "item") if r not in roles), "question")
    if across == "listener":
        _refuse_metrics(account)
    if across != "listener" and "listener" not in roles:
        raise account.lacks("listener", ", and the scores with --score")
    if across == "system" and any(item_name(name) != name for name in numeric):
        raise account.problem(
            "has a column per audio file. Say where the system is in their names, as in "
            '--pattern "{system}_{item}.wav".'
        )
    return across


def _refuse_metrics(account: Account) -> None:
    if metrics := [name for name in account.unread if METRIC.search(plain(name))]:
        raise account.problem(
            f"holds objective scores ({quoted(metrics, 4)}), not listeners' ratings. Report a "
            "study or a ratings file, and give this one as --scores."
        )


def _require_plain_headers(account: Account, rated: list[str], across: str) -> None:
    if across == "question":
        if not all(question_of(name).casefold() in QUESTIONS for name in rated):
            raise account.problem(
                f"has no column that is plainly the score; {quoted(rated)} hold numbers. Name it "
                "with --score, or each with --score if they answer different questions."
            )
        return
    if any(NUMBERED_VOTE.fullmatch(plain(name)) for name in rated):
        raise account.problem(
            f"numbers each row's votes ({quoted(rated, 2)}), and does not say who gave them. Use "
            "a file that names the listeners, or give --format wide if each column is one person."
        )
    are_ids = len({re.sub(r"\d+", "", name) for name in rated}) == 1
    if not are_ids and (_numbers(account, rated) % 0.5 > 0).any(axis=None):
        raise account.problem(
            f"names no listeners, and {quoted(rated, 4)} look more like metrics or means than like "
            "people's ratings. If each is a listener, give --format wide."
        )


def _holds_answers(account: Account, name: str) -> bool:
    counts = account.cells[name][account.cells[name] != ""].value_counts()
    answers = [is_answer(text, account.hints) for text in counts.index]
    return counts[answers].sum() > counts.sum() / 2


def _numbers(account: Account, names: list[str]) -> pd.DataFrame:
    cells = account.cells[names]
    codes, texts = pd.factorize(cells.to_numpy().ravel())
    values = np.array([to_number(text) for text in texts], float)[codes]
    return pd.DataFrame(values.reshape(cells.shape), cells.index, names)


def _without_other_numbers(account: Account, numeric: list[str], across: str) -> list[str]:
    """Leaves out what is plainly no rating, such as an age or a mean, and asks about the rest."""
    names = [n for n in numeric if plain(n) not in NOT_RATINGS and not n.startswith(UNNAMED)]
    numbers = _numbers(account, names)
    summaries = [] if across == "question" else [n for n in names if _is_named(n, SUMMARIES)]
    # The one column with decimals may be a mean, whatever it is called.
    with_decimals = list(numbers.columns[(numbers % 1 > 0).any()])
    suspects = summaries or (with_decimals if len(with_decimals) == 1 and len(numbers) > 3 else [])
    parts = numbers.drop(columns=suspects)
    numbers = numbers.drop(columns=[n for n in suspects if _summarises(numbers[n], parts)])
    doubts = {
        "is named like a summary": [name for name in numbers if name in summaries],
        "is named like a fact about the listener": [n for n in numbers if _is_named(n, PERSONAL)],
        "counts the rows": _counters(account, numbers),
    }
    for role in ("listener", "item") if across != "listener" else ():
        doubts[f"is the same in all rows of each {role}"] = _fixed_per(account, role, numbers)
    for doubt, found in doubts.items():
        if found:
            raise account.problem(
                f"has a column per {across}, but {found[0]!r} {doubt}. Name each column of ratings "
                "with --score, or each other one with --ignore."
            )
    return list(numbers)


def _is_named(name: str, keys: set[str]) -> bool:
    """By the whole name, or by one of its longer words: the SE in "SE-GAN" is no summary."""
    return plain(name) in keys or not keys.isdisjoint(re.findall(r"[^\W\d_]{3,}", name.casefold()))


def _summarises(column: pd.Series, parts: pd.DataFrame) -> bool:
    """Whether, to its rounding, a column is some summary of the row's other numbers."""
    known = column.dropna()
    summaries = (parts.loc[known.index].agg(kind, axis=1) for kind in ROW_SUMMARIES)
    return any(((each - known).abs() <= 0.051).all() for each in summaries)


def _counters(account: Account, numbers: pd.DataFrame) -> list[str]:
    """The columns that go up by one from row to row, in the whole table or for each listener."""
    steps = (numbers.diff(), numbers.groupby(account.texts("listener")).diff())
    counts = [(each.fillna(1) == 1).all() & (each.count() >= 6) for each in steps]
    return list(numbers.columns[counts[0] | counts[1]])


def _fixed_per(account: Account, role: str, numbers: pd.DataFrame) -> list[str]:
    """The columns that differ between listeners or items, and never within one."""
    groups = numbers.groupby(account.texts(role))
    fixed = (groups.nunique() <= 1).all() & (numbers.nunique() > 1)
    evidence = (groups.count() - 1).clip(lower=0).sum()
    return list(numbers.columns[fixed & (evidence >= 10)])


WIDE = Layout("wide", lambda account: True, read)
