"""What a report says where the votes cannot show a preference, or cannot give an interval."""

from mos_analysis.inference.votes import fewest_to_show
from mos_analysis.lineups import share_a_lineup
from mos_analysis.phrases import counted, joined, listing
from mos_analysis.system_statistics import SystemStatistics

SAMPLED_VOTES = 10_000  # About so many are counted first, to find the systems that few heard.


def rarely_heard_finding(statistics: SystemStatistics, fewest: int) -> str:
    """Name the systems with votes from under `fewest` listeners or items, or return "" if none."""
    if not (rare := _rarely_heard(statistics, fewest)):
        return ""
    return (
        f"No preference can be shown for or against {listing(rare)}: that takes votes from "
        f"{_at_least(fewest, statistics)}."
    )


def random_factors(statistics: SystemStatistics) -> list[str]:
    """Return the columns over which votes are tested: the listener, and any item or sentence."""
    return ["listener", statistics.unit] if statistics.has_items else ["listener"]


def _at_least(count: int, statistics: SystemStatistics) -> str:
    """Return a phrase such as "at least 6 listeners and 6 items"."""
    return f"at least {joined([counted(count, noun) for noun in random_factors(statistics)])}"


def _rarely_heard(statistics: SystemStatistics, fewest: int) -> list[str]:
    """Return the systems whose votes are from under `fewest` listeners, or on so few items."""
    factors = random_factors(statistics)
    ratings, rare = statistics.ratings, list(statistics.systems["system"])
    # Counting over a million votes is slow, and a sample of them usually clears every system.
    for rows in (ratings[:: len(ratings) // SAMPLED_VOTES + 1], ratings):
        if rare:
            counts = rows[rows["system"].isin(rare)].groupby("system")[factors].nunique()
            least = counts.min(axis=1)
            rare = [name for name in rare if least.get(name, 0) < fewest]
    return rare


def why_without_intervals(statistics: SystemStatistics) -> str:
    """Say why Bradley-Terry scores lack their intervals, or return "" if none does."""
    is_missing, ratings = statistics.systems["bt_ci_low"].isna(), statistics.ratings
    if not is_missing.any():
        return ""
    names = statistics.systems[["system"]]
    pairs = names.merge(names, "cross", suffixes=("_a", "_b"))
    if not share_a_lineup(ratings, pairs).all():
        return (
            "They have no intervals, since no panel could hear both systems of some pairs, and "
            "panels can differ in taste."
        )
    return (
        f"A Bradley-Terry score has an interval only if {_at_least(fewest_to_show(1), statistics)} "
        "gave its votes, and those are not all ties."
    )
