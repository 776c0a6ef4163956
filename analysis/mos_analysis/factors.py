"""Analyses ratings or objective scores at each level of a factor, and tests the interaction."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from .analysing import analyse
from .analysis import Analysis
from .arguments import type_checked
from .attributes import factor_levels
from .errors import AnalysisError
from .export_columns import IDENTITY, LEFT_OUT, LINEUP
from .factor_analysis import FactorAnalysis
from .inference.estimates import holm
from .interactions import LEVEL, InteractionResult, interaction_in
from .lineups import PAIR
from .names import require_known
from .observations import chosen_question, observations_of, outcome_key
from .phrases import listing
from .ratings import LABELS, Ratings, joined_attributes
from .score_analysis import ScoreAnalysis, heading, paired_differences, shows_winner, system_means
from .shared_sentences import SENTENCE, sentences_in, with_sentences
from .systems_table import with_plain_as_linked

NO_FACTORS = (*LABELS, "score", SENTENCE, LINEUP, LEFT_OUT, IDENTITY)
MEANS = [LEVEL, "system", "n", "mean", "ci_low", "ci_high"]
PAIRS = [LEVEL, *PAIR, "difference", "ci_low", "ci_high", "p", "p_holm"]
# These rest on one level's tests alone, and would be taken for the whole test's.
RANKS = ["group", "rank", "rank_low", "rank_high"]


@type_checked
def analyse_by(
    data: Ratings | pd.DataFrame | ScoreAnalysis,
    factor: str,
    *,
    question: str | None = None,
    metric: str | None = None,
    items: pd.DataFrame | None = None,
) -> FactorAnalysis:
    """Compare the systems at each level of a factor, and test whether their differences change.

    Exclusions, controls and the tests to run are those of `data`.

    Parameters
    ----------
    data : Ratings, pandas.DataFrame or ScoreAnalysis
        Ratings, a table as `Ratings.from_table` takes it, or what `analyse_scores` returns.
    factor : str
        An attribute of the items or of the listeners, or a column of the ratings, with 2 to 30
        levels. Case is ignored. Whatever has no value, or "(not given)", is left out.
    question : str, optional
        For ratings, which of several questions to analyse. The default is P.835's overall one.
    metric : str, optional
        For objective scores, the metric. The default is the first.
    items : pandas.DataFrame, optional
        The column `item`, and further attributes. Objective scores need it.

    Returns
    -------
    FactorAnalysis

    Raises
    ------
    AnalysisError
        If there is no such factor, or it has one level or too many.

    Examples
    --------
    >>> import numpy as np
    >>> from mos_analysis import analyse_by, simulate_ratings
    >>> table = simulate_ratings([3, 3], listeners=12, items=12, rng=np.random.default_rng(1))
    >>> table["noise"] = np.where(table["item"].factorize()[0] < 6, "babble", "car")
    >>> suits = (table["noise"] == "car") == (table["system"] == "system01")
    >>> table["score"] = (table["score"] + suits).round().clip(1, 5)
    >>> result = analyse_by(table, "noise")
    >>> result.best
    {'babble': 'system00', 'car': 'system01'}
    >>> result.interaction.p < 0.05
    True
    >>> axes = result.plot()
    """
    if isinstance(data, ScoreAnalysis):
        if question is not None:
            raise AnalysisError("Objective scores have no questions. Name a `metric` instead.")
        return _of_scores(data, factor, metric, items)
    if metric is not None:
        raise AnalysisError("For a metric, give what `analyse_scores` returns, and `items`.")
    ratings = data if isinstance(data, Ratings) else Ratings.from_table(data)
    ratings = replace(ratings, items=joined_attributes(ratings.items, items))
    return _of_ratings(ratings, factor, chosen_question(ratings.table, question))


def find_factor(name: str, tables: Mapping[str, pd.DataFrame | None]) -> tuple[str, str]:
    """Return the key of the first table with this factor, and the name of its column there."""
    known = [
        (owner, str(column))
        for owner, table in tables.items()
        for column in (() if table is None else table.columns)
        if column not in NO_FACTORS
    ]
    exact = [each for each in known if each[1] == name]
    alike = [each for each in known if each[1].casefold() == name.casefold()]
    with_unit = [each for each in known if each[1].casefold() == f"{name.casefold()}_db"]
    if found := exact or alike or with_unit:
        return found[0]
    names = listing(dict.fromkeys(column for _, column in known), 40)
    raise AnalysisError(
        f"There is no factor {name!r}. "
        + (f"Name one of: {names}. Or give" if names else "Give")
        + f" a table of the {' or the '.join(f'{n}s' for n in tables if n != 'rating')} with "
        "that column."
    )


def _levels_of(owners: pd.Series, table: pd.DataFrame, column: str, name: str) -> pd.Series:
    """Look up the level of each item or listener in `owners`, in the table of their attributes."""
    key = str(owners.name)
    if key not in table:
        raise AnalysisError(f"The table of {key}s has no {key!r} column. Add one.")
    values = table[[key, column]].astype({key: str}).drop_duplicates().set_index(key)[column]
    if len(twice := values.index[values.index.duplicated()]):
        raise AnalysisError(f"The {key} {twice[0]} has two values of {name!r}. Give it one.")
    owners = owners.astype(str)
    levels = factor_levels(name, values[values.index.isin(owners.unique())])
    return owners.map(levels).astype(levels.dtype)


def _of_ratings(ratings: Ratings, factor: str, question: str) -> FactorAnalysis:
    tables = {"item": ratings.items, "listener": ratings.listeners, "rating": ratings.table}
    owner, column = find_factor(factor, tables)
    key = outcome_key(ratings, question)
    outcome, answers = ratings.outcomes[key], ratings.answers_to(key)
    answers = answers[~answers["listener"].astype(str).isin(list(ratings.exclusions))]
    answers = answers.reset_index(drop=True)
    if owner == "rating":
        levels = factor_levels(column, answers[column])
    else:
        owners = answers.get(owner, pd.Series("", answers.index, name=owner))
        levels = _levels_of(owners, tables[owner], column, column)

    # Without the other attributes, `analyse` does not break each level down again.
    needed = ["item", SENTENCE, *outcome.item_attributes]
    whole = Ratings(
        table=answers[levels.notna()],
        outcomes={"": outcome},
        items=None if ratings.items is None else ratings.items.filter(needed),
        controls=ratings.controls,
        against=ratings.against,
        margin=ratings.margin,
        looks=ratings.looks,
    )
    parts = {
        str(level): replace(whole, table=rows)
        for level, rows in answers.groupby(levels, observed=True)
    }
    observed = [observations_of(part, "").assign(level=level) for level, part in parts.items()]
    rows = pd.concat(observed, ignore_index=True)
    if not rows["item"].any() and len(rows) != len(observations_of(whole, "")):
        raise AnalysisError(
            f"A {outcome.observations_name.removesuffix('s')} rests on all of a listener's trials "
            f"of a system, and {column!r} varies among those. Name a factor of the listeners."
        )
    rows = with_sentences(rows.dropna(subset="score"), ratings.sentences)
    analyses = {level: _at_level(parts[level]) for level in rows[LEVEL].unique()}
    if not analyses:
        raise AnalysisError(f"No listener with a value of {column!r} has a {outcome.name.lower()}.")
    pairs = _stacked({level: each.pairs for level, each in analyses.items()}, PAIRS)
    means = _means_by_level(analyses)
    tested = _in_pairs(outcome.by_condition(rows), pairs)
    interaction = _with_sentence_name(interaction_in(tested, ratings.looks), outcome.sentence_name)
    is_shared = [each.heading for each in ratings.outcomes.values()].count(outcome.heading) > 1
    name = f"{outcome.heading} ({key})" if is_shared else outcome.heading
    return FactorAnalysis(
        factor=column,
        belongs_to=owner,
        means=means.drop(columns=RANKS, errors="ignore"),
        pairs=pairs,
        **interaction._asdict(),
        has_lineups=LINEUP in tested and PAIR[0] not in tested,
        best={level: best for level, each in analyses.items() if (best := _best(each))},
        left_out=int(levels.isna().sum()),
        controls=[name for name in means["system"].unique() if name in ratings.controls],
        question=question,
        metric="",
        heading=f"{name}, linked" if "linked_mean" in means else name,
        decimals=outcome.decimals,
        direction=outcome.direction,
        labels=ratings.labels,
    )


def _means_by_level(analyses: Mapping[str, Analysis]) -> pd.DataFrame:
    """Stack the levels' means. If any level is linked, one with a single panel needs no link."""
    tables = {level: each.systems for level, each in analyses.items()}
    if any(each.is_linked for each in analyses.values()):
        for level in (level for level, each in analyses.items() if not each.has_panels):
            tables[level] = with_plain_as_linked(tables[level])
    return _stacked(tables, MEANS)


def _with_sentence_name(found: InteractionResult, name: str) -> InteractionResult:
    """Call a sentence among the random factors by the method's word for it."""
    nouns = [name if each == SENTENCE else each for each in found.random_factors]
    return found._replace(random_factors=nouns)


def _at_level(ratings: Ratings) -> Analysis:
    """Analyse one level. If it lacks the systems that are to be tested, it has no pairs."""
    systems = ratings.systems
    has_contenders = not systems <= set(ratings.controls)
    if has_contenders and ratings.against in (None, *systems):
        return analyse(ratings)
    controls = ratings.controls if has_contenders else {}
    found = analyse(replace(ratings, controls=controls, against=None))
    family = replace(found.family, controls=list(ratings.controls))
    return replace(found, pairs=found.pairs[:0], family=family)


def _best(analysis: Analysis) -> str | None:
    """Name the best of several systems, by the measure that ranks them. A tie has none."""
    ranked = analysis.contenders
    if len(ranked) < 2:
        return None
    if not analysis.has_panels:
        return None if np.isclose(*ranked["mean"][:2]) else str(ranked["system"].iloc[0])
    is_split = "linked_set" in ranked and ranked["linked_set"].nunique() > 1
    if is_split or analysis.pairs["difference"].isna().all():
        return None
    merits = analysis.outcome.direction * ranked.get("linked_mean", ranked["standing"])
    return str(ranked["system"][merits.idxmax()])


def _in_pairs(rows: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep the scores of the tested systems or, of direct comparisons, of the tested pairs."""
    if PAIR[0] in rows:
        return rows.merge(pairs[PAIR].drop_duplicates().astype(rows.dtypes[PAIR].to_dict()))
    return rows[rows["system"].isin(pairs[PAIR].to_numpy().ravel())]


def _stacked(tables: Mapping[str, pd.DataFrame], leading: Collection[str]) -> pd.DataFrame:
    filled = {level: each for level, each in tables.items() if len(each)} or tables
    table = pd.concat([t.assign(level=level) for level, t in filled.items()], ignore_index=True)
    return table[[*leading, *table.columns.drop(list(leading))]]


def _of_scores(
    analysis: ScoreAnalysis, factor: str, name: str | None, items: pd.DataFrame | None
) -> FactorAnalysis:
    (name,) = require_known(name or next(iter(analysis.metrics)), analysis.metrics, "metric")
    metric, found = analysis.metrics[name], analysis.by_metric[name]
    _, column = find_factor(factor, {"item": items})
    scored = analysis.items["item"]
    levels = _levels_of(scored, items, column, column).set_axis(scored)
    sentences = sentences_in(analysis.items)
    family = analysis.pairs.loc[analysis.pairs["metric"] == name, PAIR]
    names = found.table.columns
    tested = [each for each in names if each in set(family.to_numpy().ravel())]
    contenders = [each for each in tested if found.table[each].notna().any()]

    means, pairs, values, best = {}, {}, [], {}
    for level, own in levels.groupby(levels, observed=True):
        # The worst value, which stands in for a failure, stays that of the whole set.
        kept = found.items_of_means.intersection(own.index)
        part = replace(
            found,
            table=found.table.loc[kept],
            failed=found.failed.loc[kept],
            shared=found.shared.intersection(kept),
        )
        means[str(level)] = system_means(part, kept, metric, sentences).query("n > 0")
        paired = paired_differences(part, tested, None, sentences).merge(family.astype(object))
        pairs[str(level)] = paired.assign(p_holm=holm(paired["p"].to_numpy(float)))
        table = part.values()[contenders]
        values.append(table.melt(value_name="score", ignore_index=False).assign(level=level))
        if (
            len(contenders) > 1
            and analysis.has_winner(name)
            and shows_winner(part, metric, contenders)
        ):
            ranked = (table.mean() * metric.direction).nlargest(2)
            if ranked.iloc[0] > ranked.iloc[1]:
                best[str(level)] = str(ranked.index[0])
    rows = with_sentences(pd.concat(values).reset_index().dropna(subset="score"), sentences)
    interaction = _with_sentence_name(interaction_in(rows), analysis.sentence_name)
    return FactorAnalysis(
        factor=column,
        belongs_to="item",
        means=_stacked(means, MEANS).drop(columns="p"),
        pairs=_stacked(pairs, PAIRS),
        **interaction._asdict(),
        best=best,
        left_out=int(
            found.table[found.table.index.isin(levels.index[levels.isna()])].count().sum()
        ),
        controls=[each for each in names if tested and each not in tested],
        question="",
        metric=name,
        heading=heading(metric),
        decimals=metric.decimals,
        direction=int(metric.direction),
        labels=[],
    )
