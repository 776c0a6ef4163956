"""The votes-per-worker file of Microsoft's P.808 toolkit."""

from ...tables.sheet import header_with, plain
from ..account import Account, quoted
from ..columns import drop_summary_rows
from .layout import Answers, Layout, labelled_rows

METHOD_OF = {
    "MOS": "acr",
    "DMOS": "dcr",
    "CMOS": "ccr",
    "MOS_SIG": "p835",
    "MOS_BAK": "p835",
    "MOS_OVRL": "p835",
}
OWN_COLUMNS = ("hitid", "assignmentid", "assignmentstatus", "file", "unknown")


def fits(account: Account) -> bool:
    names = set(map(plain, account.cells))
    return {"workerid", "vote", "questiontype"} <= names or {"shortfilename", "vote1"} <= names


def read(account: Account) -> Answers:
    if not account.take("listener", "workerid"):
        raise account.problem(
            "holds the P.808 toolkit's votes per clip, which do not say who voted. Give its "
            "votes_per_worker file, which has the listeners."
        )
    account.take("item", "shortfilename", "file")
    account.take("question", "questiontype")
    if not account.take("score", "vote"):
        raise account.lacks("score")
    if not account.hints.pattern and "system" not in account.uses:
        _take_condition(account)
    # The toolkit may give a worker the same clip in two assignments.
    account.take("repeat", "assignmentid")
    drop_summary_rows(account)
    rows = labelled_rows(account).assign(answer=account.texts("score"))
    methods = {METHOD_OF.get(kind.upper()) for kind in account.texts("question").unique()}
    return Answers(rows, methods.pop() if len(methods) == 1 else None)


def _take_condition(account: Account) -> None:
    """The experimenter names the columns that the toolkit takes from the clips' names."""
    found = [n for n in account.unread if plain(n) not in OWN_COLUMNS and account.cells[n].any()]
    varying = [name for name in found if account.cells[name].nunique() > 1] or found
    if not varying:
        raise account.problem(
            "has no column for the condition. Say where it is in the clips' names, as in "
            '--pattern "{system}_{item}.wav".'
        )
    if len(varying) > 1 and not account.take("system", "conditionnum"):
        raise account.problem(
            f"has several columns that could be the system: {quoted(varying)}. Name one with "
            "--system."
        )
    if "system" not in account.uses:
        account.use("system", varying)


P808 = Layout(
    "p808",
    fits,
    read,
    [header_with("workerid", "vote", "questiontype"), header_with("shortfilename", "vote1")],
)
