"""webMUSHRA's mushra.csv, lss.csv, lms.csv and paired_comparison.csv.

Between session_test_id and trial_id come the experimenter's own questionnaire fields. They may
bear any name, such as "system", so only webMUSHRA's fixed columns are read.
"""

import re

import pandas as pd

from mos_analysis.scales import VOTES

from ...tables.sheet import header_with, plain
from ..account import Account, quoted
from ..columns import drop_summary_rows
from .layout import Answers, Layout, labelled_rows, one_answer_per_cell
from .webmushra_sessions import number_sessions

# "correct" means that the listener chose the side which held the reference.
CHOICES = {"correct": "1", "incorrect": "-1", "undecided": "0", "unknown": "", "": ""}


def fits(account: Account) -> bool:
    return {"sessiontestid", "trialid"} <= set(map(plain, account.cells))


def read(account: Account) -> Answers:
    if not account.take("item", "trialid"):
        raise account.problem("has no column trial_id, so webMUSHRA did not write it.")
    drop_summary_rows(account)
    _require_one_test(account)
    scales = account.uses.get("score") or [
        name for name in account.unread if re.fullmatch(r"stimulirating\d*", plain(name))
    ]
    if account.take("versus", "choicenonreference"):
        account.take("system", "choicereference")
        account.take("score", "choiceanswer")
        account.remarks.append("A correct choice is a vote for the reference; undecided is a tie.")
        return Answers(_rows(account).assign(answer=_votes(account)), "ab", VOTES)
    if account.candidates(["ratingstimulus"]):
        account.take("system", "ratingstimulus")
        account.take("score", "ratingscore")  # people change the sliders, so the scale is open
        return Answers(_rows(account).assign(answer=account.texts("score")))
    if not scales or not account.take("system", "stimuli"):
        raise account.problem(
            "is from a kind of webMUSHRA page that cannot be read. MUSHRA, Likert and paired "
            "comparison pages can."
        )
    account.use("score", scales)
    names = [f"scale{re.sub(r'[^0-9]', '', name)}" for name in scales]
    return Answers(one_answer_per_cell(_rows(account), account.cells[scales], "question", names))


def _require_one_test(account: Account) -> None:
    for name in account.candidates(["sessiontestid"]):
        if len(tests := account.cells[name][account.texts("item") != ""].unique()) > 1:
            raise account.problem(
                f"holds several tests: {quoted(tests)}. Part them, or give --ignore {name} if "
                "their trial and stimulus names mean the same."
            )


def _rows(account: Account) -> pd.DataFrame:
    if account.take("listener", "sessionuuid"):
        return labelled_rows(account)
    rows, names = labelled_rows(account), list(account.cells)
    trial_place = [plain(name) for name in names].index("trialid")
    return rows.assign(listener=number_sessions(account, account.cells[names[:trial_place]], rows))


def _votes(account: Account) -> pd.Series:
    answers = account.texts("score").str.casefold()
    if len(odd := answers[~answers.isin(CHOICES)]):
        raise account.problem(
            f"{odd.iloc[0]!r} is none of webMUSHRA's answers: correct, incorrect, undecided or "
            "unknown. Mend it.",
            odd.index[0],
        )
    return answers.map(CHOICES)


WEBMUSHRA = Layout("webmushra", fits, read, [header_with("sessiontestid", "trialid")])
