"""Sentences for the methods paragraph on the people who took several of the pooled tests."""

from mos_analysis.export_columns import STUDY
from mos_analysis.shared_sentences import unit_of, with_sentences
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.people import shared_people_sentence


def shared_listener_sentences(loaded: LoadedRatings) -> list[str]:
    """Say how many people took several tests, how they are counted, and who heard speech again."""
    shared = shared_people_sentence(loaded.parts or [loaded], "them")
    return [shared, _heard_again(loaded)] if shared else []


def _heard_again(loaded: LoadedRatings) -> str:
    """Qualify a test's claim that nobody heard a sentence twice, which holds only within it."""
    if not any(part.design and part.design.experiment.plays_items_once for part in loaded.parts):
        return ""
    ratings = with_sentences(loaded.counted, loaded.sentences)
    tests = ratings.groupby(["listener", unit_of(ratings)], observed=True)[STUDY].nunique()
    count = tests[tests > 1].index.get_level_values("listener").nunique()
    return f"Of these, {count:,} heard some of the same material in several tests." if count else ""
