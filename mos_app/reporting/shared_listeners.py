"""Sentences for the methods paragraph on the people who took several of the pooled tests."""

from collections import defaultdict

from mos_analysis.export_columns import STUDY
from mos_analysis.labels import distinct
from mos_analysis.phrases import counted
from mos_analysis.shared_sentences import unit_of, with_sentences
from mos_app.results.loaded_ratings import LoadedRatings


def shared_listener_sentences(loaded: LoadedRatings) -> list[str]:
    """Say how many people took several tests, how they are counted, and who heard speech again."""
    names_of: dict[str, list[str]] = defaultdict(list)
    for part in loaded.parts:
        for who in distinct(part.counted["listener"]):
            name = part.pooled_name(who)
            names_of[part.persons.get(who, name)].append(name)
    if not (several := [names for names in names_of.values() if len(names) > 1]):
        return []
    apart = sum(len(set(names)) - 1 for names in several)
    how = (
        f"Each is counted once, except that {counted(apart, 'excluded session')} of theirs "
        f"{'counts as a further listener' if apart == 1 else 'count as further listeners'}."
        if apart
        else "Each is counted once."
    )
    who = "1 person" if len(several) == 1 else f"{len(several):,} people"
    return [f"{who} took more than one of them.", how, _heard_again(loaded)]


def _heard_again(loaded: LoadedRatings) -> str:
    """Qualify a test's claim that nobody heard a sentence twice, which holds only within it."""
    if not any(part.design and part.design.experiment.plays_items_once for part in loaded.parts):
        return ""
    ratings = with_sentences(loaded.counted, loaded.sentences)
    tests = ratings.groupby(["listener", unit_of(ratings)], observed=True)[STUDY].nunique()
    count = tests[tests > 1].index.get_level_values("listener").nunique()
    return f"Of these, {count:,} heard some of the same material in several tests." if count else ""
