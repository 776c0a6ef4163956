"""Tells sessions apart in webMUSHRA files that have no session id.

Each session's rows were appended together, under the same questionnaire answers. That alone does
not part two people who gave the same answers, or none.
"""

import math

import numpy as np
import pandas as pd

from ...errors import counted
from ..account import Account

MOSTLY = 0.75  # of the sessions hold every trial, if all were meant to
DOUBT = 0.01  # ask if shorter sessions would look the same more often than this


def number_sessions(account: Account, questionnaire: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    trials = pd.factorize(pd.MultiIndex.from_frame(rows))[0]
    person = (questionnaire != questionnaire.shift()).any(axis=1).cumsum().to_numpy()
    if length := account.hints.session_rows:
        if not _is_possible(length, person, trials):
            raise account.problem(
                f"cannot hold sessions of {length} rows: a trial would recur within one, or the "
                "questionnaire change. Check --session-rows."
            )
        sessions, how = np.arange(len(trials)) // length, f"{length} rows each"
    else:
        sessions, how = _inferred(account, person, trials)
    count = len(set(sessions))
    account.remarks.append(
        f"The file names no listeners. It was read as {counted(count, 'session')}: {how}."
    )
    return [f"L{number + 1:03d}" for number in sessions]


def _inferred(account: Account, person: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, str]:
    pool, stretches = len(set(trials)), np.bincount(person)[1:]
    by_recurrence = _parted_at_recurrences(person, trials)
    sizes = np.bincount(by_recurrence)
    # Where no trial ever recurs, one session looks just like several with different trials.
    if len(sizes) > 1 and np.mean(sizes == pool) > MOSTLY:
        return by_recurrence, "a new one starts where the questionnaire changes or a trial recurs"

    # The trials were drawn at random, so the next session may well start with fresh ones.
    # But all sessions are equally long.
    common = math.gcd(*stretches)
    length = max(n for n in _divisors(common) if _is_possible(n, person, trials))
    shown = np.count_nonzero(stretches == length) > 2 or _chance_of_shorter(length, trials) < DOUBT
    if 1 < length < len(trials) and shown:
        return np.arange(len(trials)) // length, f"the trials differ, and each has {length} rows"
    if len(sizes) == len(stretches) > 2 and sizes.max() < 1.5 * sizes.min():
        return by_recurrence, "a new one starts where the questionnaire changes"
    raise account.problem(
        "names no listeners, and its trials do not show where one session ends and the next "
        "starts. Give the number of rows that each wrote with --session-rows."
    )


def _divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]


def _parted_at_recurrences(person: np.ndarray, trials: np.ndarray) -> np.ndarray:
    sessions, number, previous = [], -1, None
    seen: set[int] = set()
    for who, trial in zip(person.tolist(), trials.tolist(), strict=True):
        if who != previous or trial in seen:
            number, previous, seen = number + 1, who, set()
        seen.add(trial)
        sessions.append(number)
    return np.array(sessions, int)


def _is_possible(length: int, person: np.ndarray, trials: np.ndarray) -> bool:
    if len(trials) % length:
        return False
    one_person = (np.ptp(person.reshape(-1, length), axis=1) == 0).all()
    return bool(one_person and np.diff(np.sort(trials.reshape(-1, length))).all())


def _chance_of_shorter(length: int, trials: np.ndarray) -> float:
    """That shorter sessions, of two rows or more, shared no trial with their neighbours."""
    parts, pool = _divisors(length)[1:-1], len(set(trials))
    if not parts:
        return 0.0
    apart = math.comb(pool - parts[-1], length - parts[-1]) / math.comb(pool, length - parts[-1])
    return apart ** (len(trials) // length)
