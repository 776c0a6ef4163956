"""Sentences of a report that several outcomes share."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd

from mos_analysis.formatting import f_statement, interval
from mos_analysis.inference import estimates
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.labels import distinct
from mos_analysis.phrases import counted, joined, listing
from mos_analysis.scales import Scale
from mos_analysis.shared_sentences import SENTENCE
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.systems_table import LINKED_SET, with_linked_as_plain

NEAR_ENDS = (
    "Near an end of the scale, where scores are skewed, a mean's interval was widened on the log "
    "odds."
)
ESTIMATORS = {
    estimates.TWO_WAY: (
        "a two-way analysis of variance with listeners and {units} as random factors and "
        "Satterthwaite's degrees of freedom"
    ),
    estimates.JACKKNIFE: "a two-way jackknife over listeners and {units}",
    estimates.LISTENER_JACKKNIFE: (
        "a jackknife over listeners alone (the ratings have no item ids, so the results hold for "
        "the items that were used)"
    ),
}


def with_interval(mean: str, row: pd.Series, decimals: int, unit: str) -> str:
    """Add a row's confidence interval to the text of its mean, if it has one."""
    return mean if pd.isna(row["ci_low"]) else f"{mean}, 95% CI {interval(row, decimals, unit)}"


def leader_against_rivals(
    ranked: Sequence[str], pairs: pd.DataFrame, direction: int, is_all: bool = True
) -> str:
    """Say how the first of `ranked` fares in its tests against the rest, as the end of a sentence.

    The leader can lose a test, since the ranking also rests on the other systems' results.
    `is_all` says that `ranked` has every system that is compared.
    """
    above, below = ("above", "below")[::direction]
    best, *others = ranked
    own = pairs[(pairs["system_a"] == best) | (pairs["system_b"] == best)]
    is_first = own["system_a"] == best
    is_ahead = direction * own["difference"].where(is_first, -own["difference"]) > 0
    rivals = own["system_b"].where(is_first, own["system_a"])
    is_clear, tested = own["p_holm"] < ALPHA, set(rivals[own["p"].notna()])
    won, lost = set(rivals[is_clear & is_ahead]), set(rivals[is_clear & ~is_ahead])
    beaten, better, close, untested = (
        [name for name in others if name in names]
        for names in (won, lost, tested - won - lost, set(others) - tested)
    )
    text, are_many = "", is_all and len(others) > 1
    if close:
        named = "any other system" if are_many and close == others else listing(close)
        text = f", but not significantly {above} {named}"
    elif beaten:
        named = "every other system" if are_many and beaten == others else listing(beaten)
        text = f", significantly {above} {named}"
    if better:
        text += f". Yet when tested as a pair, it is significantly {below} {listing(better)}"
    return f"{text}. It cannot be tested against {listing(untested)}" if untested else text


def on_plain_means(statistics: SystemStatistics, value: str) -> str:
    """Where a report shows linked means, add that the tests against `value` do not use them."""
    if not statistics.is_linked:
        return ""
    return f" The tests against {value} use each system's own ratings, and not the linked scale."


def against_one(statistics: SystemStatistics, verb: str, verdicts: Mapping[str, str]) -> str:
    """State the main result of a family that tests one system against each of the others."""
    against = statistics.family.against
    lower, higher, close = (
        [name for name in statistics.ranked["system"] if verdicts[name] == verdict]
        for verdict in ("lower", "higher", "n.s.")
    )
    ways = [
        f"significantly {way} {listing(names, 8)}"
        for way, names in (("above", lower), ("below", higher))
        if names
    ]
    sentences = [f"{against} {verb} {', and '.join(ways)}."] if ways else []
    if close:
        others = close[0] if len(close) == 1 else f"any of {listing(close, 8)}"
        sentences.append(f"No significant difference was shown between {against} and {others}.")
    return " ".join(sentences) or f"{against} cannot be tested against any system."


def differing_pairs(statistics: SystemStatistics) -> str:
    """Say how many pairs differ significantly, or why none could be tested."""
    pairs, overall = statistics.pairs, statistics.overall
    untested, differing = int(pairs["p"].isna().sum()), int((pairs["p_holm"] < ALPHA).sum())
    if statistics.has_panels and pairs["difference"].isna().all():
        return ""
    if untested == len(pairs):
        needs = f"two listeners and two {statistics.unit_name}s or more, and scores that vary"
        if statistics.systems["ci_low"].isna().all():
            return f"Intervals and tests cannot be estimated: they need {needs}."
        return f"No pair of systems can be tested: that needs {needs}." if len(pairs) else ""
    text = (
        f"{differing:,} of {counted(len(pairs) - untested, 'pair')} of systems "
        f"{'differs' if differing == 1 else 'differ'} after Holm's correction"
    )
    if len(pairs) == 1:  # One test needs no correction.
        text = f"The two systems {'differ' if differing else 'do not differ'} significantly"
    text += f" (overall test: {f_statement(overall)})." if overall else "."
    if untested:
        text += f" {untested:,} more cannot be tested."
    return text if differing else f"{text} That does not show the systems to be equal."


def equivalence(statistics: SystemStatistics, unit: str) -> str:
    """Name the pairs that were shown to be equivalent, if that was tested."""
    pairs, margin = statistics.pairs, statistics.family.margin
    if margin is None or pairs["p_equivalent"].isna().all():
        return ""
    alike = (f"{a} and {b}" for a, b in pairs[pairs["equivalent"]][["system_a", "system_b"]].values)
    within = f"equivalent within ±{margin:g}{unit}"
    names = listing(alike)
    return f"Shown to be {within}: {names}." if names else f"No pair was shown to be {within}."


def lost_to_correction(systems: Collection[str], value: str, tests: int) -> str:
    """Explain why these systems' intervals exclude `value`, although their tests show nothing."""
    if not len(systems):
        return ""
    subject = "interval of {} excludes" if len(systems) == 1 else "intervals of {} exclude"
    return (
        f"The {subject.format(listing(systems, 8))} {value}, but only the tests have Holm's "
        f"correction for the {tests} systems tested, and the intervals do not."
    )


def family_sentence(pairs: pd.DataFrame) -> str:
    """Name the tests over which the `p_holm` of these pairs is corrected, for a caption.

    `pairs` has the whole family, or one family for each `metric`, even if a table shows fewer.
    """
    is_tested = pairs["p"].notna()
    if not is_tested.any():
        return ""
    counts = is_tested.groupby(pairs.get("metric", is_tested)).sum()
    fewest, most = int(counts[counts > 0].min()), int(counts.max())
    if most == 1:
        return ""  # One test needs no correction.
    sides = pairs[["system_a", "system_b"]].drop_duplicates()
    appearances = pd.concat([sides["system_a"], sides["system_b"]]).value_counts()
    is_against_one = len(sides) > 1 and appearances.iloc[0] == len(sides)
    which = f"with {appearances.index[0]}" if is_against_one else f"of {len(appearances):,} systems"
    size = f"{fewest:,} to " * (fewest < most) + counted(most, "tested pair")
    within = ", within each metric" if "metric" in pairs else ""
    return f"Holm's correction is over the {size} {which}{within}."


def verdict_caption(statistics: SystemStatistics) -> str:
    """Explain the main table's column of letter groups, ranks or verdicts against one system."""
    if against := statistics.family.against:
        return (
            f"Each system is tested against {against} alone (Holm over those pairs, 5%; n.s.: not "
            "significant)."
        )
    if statistics.shows_ranks:
        within = " Each set is ranked by itself." if LINKED_SET in statistics.systems else ""
        return (
            f"Brackets hold the ranks that the tests leave open (Holm over all pairs, 5%).{within}"
        )
    if not (lettered := int((statistics.systems["group"] != "").sum())):
        return ""
    has_untested = statistics.pairs["p"].count() < lettered * (lettered - 1) // 2
    untested = ", or could not be tested" if has_untested else ""
    return (
        "Systems that share a letter do not differ significantly (Holm over all pairs, 5%)"
        f"{untested}."
    )


def methods_used(questions: Sequence[SystemStatistics]) -> set[str]:
    """Return the estimators and tests that gave any interval or p value."""
    tables = [table for each in questions for table in (each.systems, each.pairs)]
    return {name for table in tables for name in table["method"]} - {estimates.NOT_ESTIMABLE}


def estimators_phrase(questions: Sequence[SystemStatistics]) -> str:
    """Name the estimators of variance that were used, or return "" if none was."""
    used = methods_used(questions)
    phrases = [
        text.format(units=f"{questions[-1].unit_name}s")
        for name, text in ESTIMATORS.items()
        if name in used
    ]
    if len(phrases) > 1 and estimates.TWO_WAY in used:
        rest = joined(phrases[1:])
        return f"{phrases[0]} where the ratings were complete, and otherwise {rest}"
    return joined(phrases) if phrases else ""


def correction_phrase(questions: Sequence[SystemStatistics]) -> str:
    """Name the correction of the pairs' p values, or return "" if no pair was tested."""
    if not any(each.pairs["p"].notna().any() for each in questions):
        return ""
    against = questions[-1].family.against
    return f"Holm's correction over the pairs{f' with {against}' if against else ''}"


def intervals_and_tests(questions: Sequence[SystemStatistics]) -> list[str]:
    """Say where the intervals and p values of means and their differences come from."""
    if not (estimators := estimators_phrase(questions)):
        return []
    if correction := correction_phrase(questions):
        return [
            f"Confidence intervals (95%) and pairwise tests come from {estimators}, with "
            f"{correction}."
        ]
    return [f"Confidence intervals (95%) come from {estimators}."]


def sign_flip_phrases(statistics: SystemStatistics) -> tuple[str, str]:
    """Describe the test of votes and its intervals, each as the predicate of a sentence."""
    if statistics.has_items:
        over = f"listeners and {statistics.unit}s"
        test = (
            "is the largest from three tests: an exact sign-flip permutation test over listeners, "
            f"the same over {statistics.unit}s, and a normal approximation over both, taken at the "
            "largest z that further votes for the loser could give"
        )
    else:
        over = "listeners"
        test = (
            "comes from an exact sign-flip test over listeners alone (the votes have no item ids)"
        )
    return test, (
        f"are t intervals over {over}, made to agree with the uncorrected two-sided test: the "
        "limit nearer to an even split is Miettinen's test-based limit where p is under 0.05, and "
        "otherwise the interval is widened to hold an even split and whatever unanimous votes "
        "could not have ruled out"
    )


def shared_sentences(rows: pd.DataFrame, name: str = SENTENCE) -> str:
    """Say how many sentences the items of some ratings or scores come from, if they share any."""
    if SENTENCE not in rows:
        return ""
    items, sentences = (len(distinct(rows[column])) for column in ("item", SENTENCE))
    return (
        f"The {counted(items, 'item')} are versions of {counted(sentences, name)}, and each {name} "
        "counts as one piece of evidence in the intervals and tests."
    )


def near_ends(means: Iterable[pd.DataFrame], scale: Scale) -> list[str]:
    """Say that intervals near an end of the scale were widened, if any of these means is there."""
    tables = (each for plain in means for each in (plain, with_linked_as_plain(plain)))
    is_used = any(estimates.is_near_an_end(each, scale).any() for each in tables)
    return [NEAR_ENDS] if is_used else []
