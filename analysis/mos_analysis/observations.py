"""Picks one question of the ratings, and turns its answers into the rows that are analysed."""

import pandas as pd

from .controls import FIXED_ANCHOR
from .errors import AnalysisError
from .export_columns import CONTROL, LINEUP, lineup_codes
from .inference.coded import CodedRatings, numeric_scores
from .labels import as_text, mapped
from .outcomes import Outcome
from .ratings import OVERALL_QUESTION, Ratings
from .scales import checked_scale
from .shared_sentences import unit_of, with_sentences


def details_of(ratings: Ratings, question: str, observed: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the outcome's own tables for the rows that `observations_of` gave."""
    reasons = observed["listener"].map(ratings.exclusions).fillna("") if ratings.exclusions else ""
    return ratings.outcomes[question].detail_tables(observed.assign(excluded=reasons))


def outcome_key(ratings: Ratings, question: str) -> str:
    """Return a question's key in `ratings.outcomes`. An only question has "", whatever its name."""
    return question if question in ratings.outcomes else ""


def chosen_question(table: pd.DataFrame, chosen: str | None) -> str:
    """Return the question to analyse: the chosen one, the only one, or the overall one."""
    asked = list(table["question"].dropna().unique()) if "question" in table else []
    if chosen is None and len(asked) <= 1:
        return asked[0] if asked else ""
    question = chosen or OVERALL_QUESTION
    if question not in asked:
        raise AnalysisError(
            f"These ratings answer the questions {asked}. Name one of them as `question`."
            if any(asked)
            else f"These ratings name no questions. Leave out question={question!r}."
        )
    return question


def observations_of(ratings: Ratings, question: str) -> pd.DataFrame:
    """Check a question's ratings, and return the rows to analyse with their labels as text."""
    outcome, answers = ratings.outcomes[question], ratings.answers_to(question)
    answers = answers.assign(score=numeric_scores(answers))
    checked_scale(answers["score"], outcome.scale)
    rows = outcome.observations(answers, ratings.items)
    has_items = bool(CodedRatings.from_table(rows.assign(score=0)).items)  # This checks the labels.
    rows = rows.reset_index(drop=True)
    columns = {
        "listener": as_text(rows["listener"]),
        "item": as_text(rows[unit_of(rows)]) if has_items else "",
        "system": as_text(rows["system"]),
        "score": rows["score"].astype(float),
        **{side: as_text(rows[side]) for side in outcome.system_columns[1:]},
        **{name: rows[name].to_numpy() for name in outcome.observation_columns},
    }
    if (lineups := lineup_codes(rows)).any():
        columns[LINEUP] = lineups
        if FIXED_ANCHOR in ratings.controls.values():  # which the link between lineups runs through
            columns[CONTROL] = mapped(columns["system"], ratings.controls).fillna("")
    return with_sentences(rows[[]].assign(**columns), ratings.sentences)


def in_units_of_means(rows: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Convert the scores as the means are converted, such as votes to shares of wins."""
    return rows.assign(score=outcome.in_units_of_means(rows["score"]))
