"""Analyses one question of a listening test.

These steps are the same for every test. Whatever depends on what a score means, such as a rating,
a vote or a right answer, is left to the question's `Outcome`.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .agreement import agreement_with_listeners
from .analysis import Analysis
from .arguments import type_checked
from .breakdowns import breakdowns_by_item
from .controls import OTHER_CONTROL
from .errors import AnalysisError
from .export_columns import CONTROL, EXCLUDED, LINEUP, with_studies_apart
from .family import Family
from .inference.coded import CodedRatings, require_columns
from .inference.comparisons import ALPHA
from .labels import as_text, distinct
from .lineups import fullest_lineups
from .linking import Link, link_of
from .listeners import listener_profiles, reliability
from .names import Names, as_names, require_known
from .objective.columns import Metrics, chosen_metrics
from .objective.comparable import comparable
from .observations import (
    chosen_question,
    details_of,
    in_units_of_means,
    observations_of,
    outcome_key,
)
from .outcomes import Outcome
from .phrases import listing
from .ratings import Ratings, joined_attributes, sentences_table
from .rows import rows_where
from .scales import Scale
from .score_analysis import checked_scores
from .shared_sentences import SENTENCE, sentences_in
from .systems_table import (
    LINKED_SET,
    with_link,
    with_metrics,
    with_panels,
    with_sets_of_pairs,
)


@type_checked
def analyse(
    ratings: Ratings | pd.DataFrame,
    *,
    scale: Scale | None = None,
    kind: str | Outcome | None = None,
    question: str | None = None,
    exclude: Mapping[str, str] | Names | None = None,
    controls: Names | None = None,
    against: str | None = None,
    margin: float | None = None,
    looks: Sequence[float] | None = None,
    items: pd.DataFrame | None = None,
    scores: pd.DataFrame | None = None,
    metrics: Metrics | Names | None = None,
    mixed: bool = False,
) -> Analysis:
    """Estimate each system's mean, and test the differences between the systems.

    Listeners and items both count as random factors, so the results hold for new ones of each.
    Exclusions, controls, tests, attributes and objective scores are those of `ratings`, unless they
    are given here.

    Parameters
    ----------
    ratings : Ratings or pandas.DataFrame
        What `mos_app.read_ratings` returns, or a table as `Ratings.from_table` takes it.
    scale, kind : optional
        For a table, what its scores are. See `Ratings.from_table`.
    question : str, optional
        Which of several questions to analyse. The default is P.835's overall one.
    exclude : dict of str to str, or list of str, optional
        The listeners to leave out, with the reasons if you have them, as `screen` returns them.
        They are added to the exclusions of `Ratings`, and replace a table's column `excluded`.
    controls : list of str, optional
        Systems that get a mean but take no part in the tests, such as anchors. They are added to
        the controls of `Ratings`, and replace a table's column `control`. No system of a table is
        taken for a control because of its name.
    against : str, optional
        Test, and correct for, only the pairs with this system.
    margin : float, optional
        Also test whether each pair is equivalent within this difference.
    looks : list of float, optional
        For a study that could stop early, the share of its planned listeners at each earlier
        interim analysis, and then at this one.
    items : pandas.DataFrame, optional
        The column `item`, and attributes by which to break the means down.
    scores : pandas.DataFrame, optional
        The columns `system` and `item`, and objective metrics to compare with the listeners.
    metrics : list of str or dict of str to Metric, optional
        Which columns of `scores` to use. The default is what `metrics_of` finds.
    mixed : bool
        Whether to fit the linear mixed model as a second view.

    Returns
    -------
    Analysis

    Raises
    ------
    AnalysisError
        If the ratings cannot be analysed, or lack a listener, system or question that is named.

    Examples
    --------
    >>> import numpy as np
    >>> from mos_analysis import analyse, simulate_ratings
    >>> table = simulate_ratings([2.5, 3.5], listeners=12, items=10, rng=np.random.default_rng(1))
    >>> table["score"] = table["score"].round().clip(1, 5)
    >>> result = analyse(table)
    >>> result.systems[["system", "n", "mean", "ci_low", "ci_high"]].round(2)
         system    n  mean  ci_low  ci_high
    0  system00  120  2.47    2.09     2.84
    1  system01  120  3.35    3.02     3.68
    >>> bool(result.pairs["p_holm"][0] < 0.05)
    True
    >>> axes = result.plot("intervals")
    """
    if margin is not None and not 0 < margin < math.inf:
        raise AnalysisError(f"The margin is {margin}. Give a difference above zero.")
    if isinstance(ratings, Ratings) and (scale is not None or kind is not None):
        raise AnalysisError(
            "These Ratings know their scale and kind. State those where the ratings are read."
        )
    table = ratings.table if isinstance(ratings, Ratings) else with_studies_apart(ratings)
    require_columns(table)
    question = chosen_question(table, question)
    reasons = None if exclude is None else _reasons(exclude, table)
    if isinstance(ratings, Ratings):
        excluded, untested = dict(ratings.exclusions), dict(ratings.controls)
    else:
        # Only this question's rows are read, since a stated scale need not suit the others.
        answers = table[table["question"] == question] if question else table
        if reasons is not None:  # The exclusions decide which of a person's sessions are joined.
            is_out = as_text(answers["listener"]).isin(list(reasons))
            answers = answers.assign(**{EXCLUDED: is_out})
        own = None if CONTROL in answers else ()
        ratings, excluded, untested = (
            Ratings.from_table(answers, scale=scale, kind=kind, controls=own),
            {},
            {},
        )
    named = dict.fromkeys(
        require_known(controls, ratings.systems_in(table), "system"), OTHER_CONTROL
    )
    given = {
        "exclusions": None if reasons is None else excluded | reasons,
        "controls": None if controls is None else named | untested,
        "against": against,
        "margin": margin,
        "looks": looks,
        "items": _all_attributes(ratings, items, scores),
        "scores": scores,
    }
    ratings = replace(ratings, **{name: each for name, each in given.items() if each is not None})  # type: ignore[arg-type]
    if metrics is not None and ratings.scores is None:
        raise AnalysisError("`metrics` are columns of `scores`. Give those too.")
    return _analysis(ratings, str(question), metrics, mixed)


def is_stopping_rule_met(ratings: Ratings, systems: Collection[str]) -> bool:
    """Apply the outcome's stopping rule to the overall question, at the last of `ratings.looks`.

    `systems` are all of the study's but its controls. Too few ratings never meet the rule.
    """
    family = Family(list(ratings.controls), ratings.against, ratings.margin, ratings.looks)
    *_, overall = ratings.outcomes
    try:
        rows = observations_of(ratings, overall).dropna(subset="score")
        rows = rows[~rows["listener"].isin(list(ratings.exclusions))]
        return ratings.outcome.is_settled(rows, family, systems)
    except AnalysisError:
        return False


def _analysis(
    ratings: Ratings, question: str, metrics: Metrics | Names | None, mixed: bool
) -> Analysis:
    key = outcome_key(ratings, question)
    outcome, observed = ratings.outcomes[key], observations_of(ratings, key)
    has_score = observed["score"].notna()
    is_kept = ~observed["listener"].isin(list(ratings.exclusions))
    if not is_kept.any():
        raise AnalysisError(
            "Every listener is excluded, so no ratings are left. Ease the screening. The reasons "
            f"are: {listing(dict.fromkeys(ratings.exclusions.values()), 3, '; ')}."
        )
    everyone, is_counted = rows_where(observed, has_score), has_score & is_kept
    # These come first, so that their working memory is free again before the kept rows are copied.
    has_exclusions = is_counted.any() and not is_kept.all()
    of_everyone = outcome.pairs(everyone, ratings.looks) if has_exclusions else None
    kept = rows_where(observed, is_counted)
    details = details_of(ratings, key, observed)
    _require_scores(ratings, outcome, kept, details)
    # By system, each comparison has two rows. So that table is kept only after the long steps.
    coded = CodedRatings.from_table(outcome.by_system(kept))
    family = _family(ratings, coded.systems)
    outcome.check_margin(family.margin)
    model = outcome.mixed_model(coded, family.controls) if mixed else None
    means, has_items = outcome.means(coded, family), bool(coded.items)
    del coded  # The pairs code the ratings anew, and both at once would take much memory.

    biased, tested = outcome.systems_without_interval(details), outcome.pairs(kept, family.looks)
    pairs, others = family.split(_without_intervals(tested, biased))
    has_control = others[["system_a", "system_b"]].isin(family.controls).any(axis=1)
    control_pairs, other_pairs = (
        others[rows].reset_index(drop=True) for rows in (has_control, ~has_control)
    )
    all_pairs = pd.concat([pairs, other_pairs]) if len(other_pairs) else pairs
    systems, link = _across_panels(means, all_pairs, kept, outcome, family)
    systems = outcome.with_ranking(_without_intervals(systems, biased), pairs, kept, family)
    unscreened = pairs if of_everyone is None else family.split(of_everyone)[0]
    # Listeners are compared with each other on what they judged: a file, or a pair of files.
    judged = outcome.by_condition(everyone.drop(columns=SENTENCE, errors="ignore"))
    listeners = listener_profiles(CodedRatings.from_table(judged, most_systems=np.inf))
    del judged
    unscored = observed["system"][is_kept & ~has_score].value_counts().to_dict()
    rated = outcome.by_system(kept)
    del observed, everyone, kept  # which frees their memory for the steps below

    comparable_means = systems
    if "panel" in systems:
        if mixed:
            raise AnalysisError(
                "The mixed model would compare systems across panels that did not hear them all. "
                "Leave it out, or leave out the systems or items that only some listeners could "
                "hear."
            )
        comparable_rows = _comparable_rows(rated, systems, family)
        comparable_means = outcome.means(CodedRatings.from_table(comparable_rows), Family())
    # A threshold is made from the attributes of many items, and so belongs to no item itself.
    items = None if outcome.item_attributes and not has_items else ratings.items
    breakdowns = breakdowns_by_item(
        rated, items, outcome, link if "linked_mean" in systems else None, family
    )
    rated = in_units_of_means(rated, outcome)
    comparable_rows = _comparable_rows(rated, systems, family)
    consistency = reliability(
        CodedRatings.from_table(comparable_rows[["listener", "system", "score"]])
    )

    agreement = None
    if ratings.scores is not None:
        scores = checked_scores(ratings.scores)
        _require_rated(scores, rated)
        chosen = chosen_metrics(scores, metrics)
        by_metric = {
            name: comparable(scores, name, each, family.controls) for name, each in chosen.items()
        }
        systems = with_metrics(systems, by_metric)
        # The statistics of agreement assume that a better system has a higher score.
        if outcome.is_predicted_by_metrics and outcome.higher_is_better:
            contenders = comparable_means[~comparable_means["system"].isin(family.controls)]
            agreement = agreement_with_listeners(
                comparable_rows, contenders, pairs, scores, chosen, by_metric
            )
            if agreement and "panel" in systems:
                agreement = replace(agreement, among=comparable_rows["listener"].nunique())

    reasons = [ratings.exclusions.get(name, "") for name in listeners["listener"]]
    ranked = outcome.best_first(systems)
    return Analysis(
        ratings=rated,
        systems=systems,
        ranked=ranked.sort_values(LINKED_SET, kind="stable") if LINKED_SET in ranked else ranked,
        pairs=pairs,
        family=family,
        overall=None if family.looks or family.against else outcome.overall_test(pairs),
        unscored=unscored,
        details=details,
        question=question,
        outcome=outcome,
        other_pairs=other_pairs,
        control_pairs=control_pairs,
        listeners=listeners.assign(excluded=reasons),
        reliability=consistency,
        changed_by_exclusions=_changed_verdicts(pairs, unscreened),
        breakdowns=breakdowns,
        objective=agreement,
        mixed=model,
        labels=ratings.labels,
        link=link.summary() if link else None,
        sentence_name=outcome.sentence_name,
    )


def _across_panels(
    means: pd.DataFrame, pairs: pd.DataFrame, kept: pd.DataFrame, outcome: Outcome, family: Family
) -> tuple[pd.DataFrame, Link | None]:
    """Add any panels to the table of means. Also return their link, if the outcome links them."""
    if LINEUP not in kept:
        return means, None
    rated = outcome.by_system(kept)
    systems = with_panels(means, rated, pairs, family.controls)
    if "panel" not in systems:
        return systems, None
    if not outcome.links_panels:
        return with_sets_of_pairs(systems, pairs, family.controls), None
    link = link_of(in_units_of_means(rated, outcome), outcome.limits)
    return with_link(systems, link, family.looks), link


def _comparable_rows(rated: pd.DataFrame, systems: pd.DataFrame, family: Family) -> pd.DataFrame:
    """Return the rows for reliability and agreement, which set the systems' means side by side."""
    rows = rows_where(rated, ~rated["system"].isin(family.controls))
    return fullest_lineups(rows) if "panel" in systems else rows


def _without_intervals(table: pd.DataFrame, systems: Collection[str]) -> pd.DataFrame:
    """Empty the intervals and standard errors in the rows that are about any of these systems."""
    if not systems:
        return table
    is_about = table.filter(["system", "system_a", "system_b"]).isin(systems).any(axis=1)
    columns = table.filter(regex="ci_|^se$")
    return table.assign(**{str(name): own.mask(is_about) for name, own in columns.items()})


def _require_scores(
    ratings: Ratings, outcome: Outcome, kept: pd.DataFrame, details: Mapping[str, pd.DataFrame]
) -> None:
    """Refuse observations without any score, or with none for the system to test against."""
    why, lacking = outcome.unscored_findings(details), "No listener's answers give a result"
    if kept.empty:
        raise AnalysisError(" ".join([f"{lacking} yet.", *why]))
    if why and ratings.against in ratings.systems - set(kept["system"]):
        lacking += f" for {ratings.against}, so no system can be tested against it."
        raise AnalysisError(" ".join([lacking, *why, "Or test against no system, or another."]))


def _all_attributes(
    ratings: Ratings, items: pd.DataFrame | None, scores: pd.DataFrame | None
) -> pd.DataFrame | None:
    """Add the caller's attributes to those of the ratings, and any sentences that scores name."""
    attributes = joined_attributes(ratings.items, items)
    if not (named := sentences_in(scores)):
        return attributes
    if attributes is None:
        attributes = ratings.table[["item"]].drop_duplicates() if "item" in ratings.table else None
    return joined_attributes(sentences_table(named), attributes)


def _reasons(exclude: Mapping[str, str] | Names, table: pd.DataFrame) -> dict[str, str]:
    """Return each listener to exclude with a reason, once all are known to be in the table."""
    if not isinstance(exclude, Mapping):
        exclude = dict.fromkeys(as_names(exclude), "")
    reasons = {str(listener): why or "excluded by hand" for listener, why in exclude.items()}
    require_known(reasons, set(map(str, table["listener"].unique())), "listener")
    return reasons


def _family(ratings: Ratings, systems: list[str]) -> Family:
    controls = [name for name in systems if name in ratings.controls]
    if len(controls) == len(systems):
        raise AnalysisError("Every system is a control, so there is nothing to compare.")
    if ratings.against is not None and ratings.against not in systems:
        raise AnalysisError(
            f"There is no system {ratings.against!r} to test against. Name one of: "
            f"{', '.join(systems[:20])}."
        )
    return Family(controls, ratings.against, ratings.margin, ratings.looks)


def _require_rated(scores: pd.DataFrame, rated: pd.DataFrame) -> None:
    """Refuse scores that the results would lack only because they are named otherwise."""
    for column in ("system", "item"):
        names, scored = sorted(set(distinct(rated[column])) - {""}), set(scores[column])
        if names and scored.isdisjoint(names):
            raise AnalysisError(
                f"The scores have none of the rated {column}s, such as {names[0]!r}, but others "
                f"such as {min(scored)!r}. Name them alike."
            )
        unrated = {name.casefold(): name for name in scored.difference(names)}
        for name in names:
            if name not in scored and name.casefold() in unrated:
                raise AnalysisError(
                    f"The {column} {name!r} is {unrated[name.casefold()]!r} in the scores. Name "
                    "them alike."
                )


def _changed_verdicts(screened: pd.DataFrame, unscreened: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs whose verdict (higher, lower or not significant) depends on exclusions."""
    columns = ["system_a", "system_b", "difference", "p_holm"]
    both = screened[columns].merge(
        unscreened[columns], "right", columns[:2], suffixes=("", "_everyone")
    )
    after, before = (
        np.sign(both[f"difference{side}"].fillna(0)) * (both[f"p_holm{side}"] < ALPHA)
        for side in ("", "_everyone")
    )
    return both[after != before].reset_index(drop=True)
