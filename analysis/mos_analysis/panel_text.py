"""What a report says where not all listeners could hear all systems."""

from collections.abc import Sequence

import pandas as pd

from .formatting import f_statement, number
from .inference.comparisons import ALPHA
from .linking import LINKED, LinkSummary
from .phrases import counted, joined, listing
from .system_statistics import SystemStatistics
from .systems_table import LINKED_SET

UNEQUALLY_HEARD = "Not all listeners could hear all systems, or all of their files, equally often"
WITHIN_LINEUPS = (
    "A pair that met is compared only where listeners could hear both, so its difference need not "
    "be that of the means in the other tables."
)
ON_LINKED_SCALE = "linked to the scale of all listeners together"


def panel_findings(statistics: SystemStatistics, decimals: int, unit: str) -> list[str]:
    """Name the panels, and say what links them and how far that can be trusted."""
    if not statistics.has_panels:
        return []
    link, panels = statistics.link, _members(statistics, "panel", "panel")
    if link and statistics.is_linked:
        never_met = int((statistics.pairs["method"] == LINKED).sum())
        found = [
            f"{UNEQUALLY_HEARD}. So the means are linked through "
            f"{_through(link, 8)}, and each estimates what all "
            f"listeners{_of_the_set(statistics)} together would have given.",
            f"{counted(never_met, 'pair')} that never met {'is' if never_met == 1 else 'are'} "
            "compared through this link."
            if never_met
            else "",
            *_on_trust(link, decimals, " percentage points" if unit == "%" else unit, never_met),
        ]
    else:
        found = [
            f"{UNEQUALLY_HEARD}, so means are comparable only among the "
            f"systems that the same panel could hear ({panels}). Each pair is compared "
            "through the listeners who could hear both."
        ]
    if link and link.stuck:
        found.append(
            "Too near an end of the scale to show how the panels differ, and so no part of any "
            f"link: {listing(link.stuck)}."
        )
    if LINKED_SET in statistics.systems:
        found.append(
            "No shared system links these sets, so nothing is compared or ranked across them "
            f"({_members(statistics, LINKED_SET, 'set')})."
        )
    return [" ".join(filter(None, found))]


def panel_caption(statistics: SystemStatistics) -> str:
    """Explain the panels and any linked means, for the caption of the main table."""
    if not (link := statistics.link) or not statistics.is_linked:
        return (
            "Means from different panels are not comparable, since not the same listeners could "
            "hear them. Each pair is tested on the listeners who could hear both."
            if statistics.has_panels
            else ""
        )
    parts = [
        "Systems with the same number under Panel could be heard by the same listeners, on "
        "nearly all of the same items.",
        "Plain means from different panels are not comparable, so these are linked through "
        f"{_through(link, 5)} to the scale of all listeners"
        f"{_of_the_set(statistics)} together.",
        "Different sets share no link, and cannot be compared."
        if LINKED_SET in statistics.systems
        else "",
        "The shared systems disagree about the link, which widens the intervals."
        if link.test and link.test.p < ALPHA
        else "",
        _untested(link),
        "A pair is tested on the listeners who could hear both, or else through the link.",
    ]
    return " ".join(filter(None, parts))


def linked_levels_caption(means: pd.DataFrame, factor: str) -> str:
    """Say at which levels of a factor the means are linked. Only those levels have a `panel`."""
    if "linked_mean" not in means or "panel" not in means or means["panel"].isna().all():
        return ""
    if means["panel"].notna().all():
        return "Within each level, the means are linked to the scale of all listeners who heard it."
    levels = means["level"][means["panel"].notna()].unique()
    return (
        f"Where {factor} is {joined(list(map(str, levels)), 'or')}, the means are linked to the "
        "scale of all listeners who heard that level. Elsewhere they are plain means, which need "
        "no link there."
    )


def link_methods(questions: Sequence[SystemStatistics]) -> list[str]:
    """Describe the linking for the methods paragraph, and any sets that it could not join."""
    overall = questions[-1]
    apart = (
        "Sets of systems that no shared system linked were neither compared nor ranked with each "
        f"other ({_members(overall, LINKED_SET, 'set')})."
        if LINKED_SET in overall.systems
        else ""
    )
    if not (links := [each.link for each in questions if each.link and each.is_linked]):
        return [apart] if apart else []
    over = f" and {overall.unit_name}s" if overall.has_items else ""
    has_pairs = any((each.pairs["method"] == LINKED).any() for each in questions)
    how = "a least-squares fit of one effect for each system and one shift for each group"
    if links[-1].ends:
        how = (
            "shifting and stretching each group's means so that its anchor and hidden reference "
            "met those of all groups (with variances by the delta method)"
        )
    return [
        f"Groups of listeners who heard different systems or files were linked by {how}. "
        "Linked means are on the scale of all "
        f"listeners{_of_the_set(overall)} together, with each group weighted by its ratings per "
        f"system, and have t intervals from a jackknife over listeners{over}.",
        "Pairs that never met were tested by the difference of their linked means."
        if has_pairs
        else "",
        f"The shared systems' disagreement about the {'link' if links[-1].ends else 'shifts'} was "
        "tested by an F test, and entered "
        "the variances and degrees of freedom as a random effect. Where that gave a wider "
        "interval, it was averaged with an assumed disagreement of a sixth of the standard "
        "deviation of the scores, which counted as one degree of freedom."
        if any(link.test for link in links)
        else "",
        _untested(links[-1]),
        apart,
    ]


def _through(link: LinkSummary, most: int) -> str:
    if link.ends:
        return f"the shared anchor ({link.ends[0]}) and the hidden reference"
    return f"the shared systems ({listing(link.shared, most)})"


def _on_trust(link: LinkSummary, decimals: int, unit: str, linked_pairs: int) -> list[str]:
    if not (test := link.test):
        return [_untested(link)]
    if test.p < ALPHA:
        verdict = (
            f"The shared systems disagree about the link ({f_statement(test)}): beyond a common "
            f"shift{' and stretch' if link.ends else ''}, a system's mean varies between the "
            "groups of listeners with a standard "
            f"deviation of {number(link.disagreement, decimals)}{unit}. The linked intervals are "
            "widened by that."
        )
    else:
        verdict = (
            f"The shared systems were not shown to disagree about the link ({f_statement(test)}), "
            "and the linked intervals allow for the chance that they do."
        )
    if linked_pairs and test.df1 < 1.5:
        verdict += (
            " So few shared systems measure that only roughly, so a difference across the link is "
            "less certain than the intervals of its two means suggest."
        )
    return [verdict, _untested(link)]


def _untested(link: LinkSummary) -> str:
    if link.test and not link.sole:
        return ""
    if link.ends:
        reason = "The link could not be tested, which takes a further system that the groups share"
    elif len(link.shared) == 1:
        reason = f"The link could not be tested, since it rests on {link.shared[0]} alone"
    elif link.sole:
        reason = (
            f"The link could not be tested where it rests on a single system ({listing(link.sole)})"
        )
    else:
        reason = "The link could not be tested, since the shared systems have too few ratings"
    if link.test:
        return f"{reason}."
    return (
        f"{reason}. So the linked intervals and tests assume that the groups differ in taste, by a "
        "sixth of the standard deviation of the scores once the groups' shifts are removed."
    )


def _of_the_set(statistics: SystemStatistics) -> str:
    return " of a set" if LINKED_SET in statistics.systems else ""


def _members(statistics: SystemStatistics, column: str, noun: str) -> str:
    groups = statistics.ranked.groupby(column)["system"]
    return listing((f"{noun} {each}: {listing(names)}" for each, names in groups), 8, "; ")
