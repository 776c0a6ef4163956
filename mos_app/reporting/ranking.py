"""The overall ranking that `--rank` asks for: its tables, its figure and its sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mos_analysis.formatting import number
from mos_analysis.phrases import counted, joined, listing
from mos_analysis.ranking import Ranking, rank_systems
from mos_app.errors import UserError
from mos_app.io.tables.formats import Display
from mos_app.results.objective import ScoreResults
from mos_app.results.options import Options
from mos_app.results.results import Results
from mos_app.results.supplement import Plot, Supplement

from .rating_tables import labels_of

MOST_DRAWN, ROW_IN = 60, 0.24


def overall_ranking(results: Results | ScoreResults, options: Options) -> Iterator[Supplement]:
    """Rank the systems by the measures that the options name, if they name any."""
    if not options.rank:
        if options.weights:
            raise UserError("--weight is for the categories of a ranking. Give --rank too.")
        return
    categories, weights = _categories(options.rank), options.weights
    if isinstance(results, Results):
        if results.withheld:
            results.withheld.refuse(name for names in categories.values() for name in names)
        scores, analyses, labels = results.objective, results.analyses, labels_of(results.ratings)
        controls = [name for name in results.ratings.controls if name in results.ratings.systems]
        ranking = rank_systems(categories, scores=scores, ratings=analyses, weights=weights)
        mean_ratings = []
    else:
        scores, controls, labels = results.analysis, list(results.controls), []
        ranking = rank_systems(categories, scores=scores, weights=weights, controls=controls)
        used = set(ranking.measures["measure"])
        means = (
            scores.metrics[name].label for name in results.mean_ratings if name in scores.metrics
        )
        mean_ratings = [name for name in means if name in used]
    by_category = ranking.categories.pivot(index="system", columns="category", values="mean_rank")
    by_category = by_category.loc[ranking.systems["system"], list(categories)]
    fixed = _fixed_listeners(ranking, mean_ratings)
    yield Supplement(
        heading="Overall ranking",
        findings=list(filter(None, [_leader(ranking), *_caveats(ranking), fixed])),
        methods=list(filter(None, [*_methods(ranking, controls), fixed])),
        tables={
            "ranking": ranking.systems.join(by_category.add_prefix("mean_rank_"), "system"),
            "ranking-measures": ranking.measures,
        },
        paper_tables={"ranking": _table(ranking, by_category, labels, fixed)},
        plots={
            "ranking": Plot(
                replace(ranking, labels=[]).plot,  # The report stamps each figure itself.
                "Each system's overall score in the ranking, from the best to the worst.",
                1.1 + ROW_IN * min(len(ranking.systems), MOST_DRAWN),
            )
        },
    )


def _categories(texts: Sequence[str]) -> dict[str, list[str]]:
    """Parse each `[CATEGORY=]NAME[,NAME...]`. A category that is given again gains measures."""
    categories: dict[str, list[str]] = {}
    for text in texts:
        category, equals, listed = (part.strip() for part in text.rpartition("="))
        names = [name.strip() for name in listed.split(",")]
        if not all(names) or (equals and not category) or "=" in category:
            raise UserError(
                f"--rank {text!r} is unclear. Write NAME,NAME or CATEGORY=NAME,NAME, with one "
                "--rank for each category."
            )
        for name in names:
            categories.setdefault(category or name, []).append(name)
    return categories


def _percent(share: float) -> str:
    """Format a share so that only none and all read as 0% and 100%."""
    return "< 1%" if 0 < share < 0.01 else "> 99%" if 0.99 < share < 1 else f"{share:.0%}"


def _score_interval(row: Any) -> str:
    return f"[{number(row.ci_low)}, {number(row.ci_high)}]"


def _leader(ranking: Ranking) -> str:
    table = ranking.systems
    leaders, best = table[table["rank"] == 1], next(table.itertuples())
    measures = counted(ranking.measures["measure"].nunique(), "measure")
    verb = "comes first" if len(leaders) == 1 else "share the first place"
    has_interval = len(leaders) == 1 and not ranking.without_intervals
    text = (
        f"In the overall ranking of {len(table)} systems by {measures}, "
        f"{joined(list(leaders['system']))} {verb} (mean rank {number(best.score)}"
        f"{f', 95% CI {_score_interval(best)}' if has_interval else ''})."
    )
    if ranking.without_intervals:
        return text
    likely = table[(table["chance_first"] >= 0.05) | (table["rank"] == 1)]
    likely = likely.sort_values("chance_first", ascending=False, kind="stable")
    chances = [f"{_percent(row.chance_first)} for {row.system}" for row in likely.itertuples()]
    return (
        f"{text} Over the bootstrap's resamples, the chance of being first is "
        f"{listing(chances, 6)}."
    )


def _caveats(ranking: Ranking) -> list[str]:
    caveats = []
    if ranking.unranked:
        gaps = (
            f"{system} (no {joined(names, 'or')})" for system, names in ranking.unranked.items()
        )
        caveats.append(
            f"The ranking leaves out each system that lacks a measure: {listing(gaps, 8)}."
        )
    if ranking.without_intervals:
        caveats.append(f"The ranking has no intervals, since {ranking.without_intervals}.")
    return caveats


def _fixed_listeners(ranking: Ranking, names: list[str]) -> str:
    """Say what mean ratings in a table of scores cannot show, since it names no listeners."""
    if ranking.without_intervals or not names:
        return ""
    return (
        f"The ranking's intervals hold the listeners fixed, so they do not show how "
        f"{joined(names)} would vary with other listeners."
    )


def _composition(ranking: Ranking) -> str:
    """List the categories with their measures, and with their weights if those differ."""
    weights = ranking.categories.groupby("category", sort=False)["weight"].first()
    parts = []
    for category, names in (
        ranking.measures.groupby("category", sort=False)["measure"].unique().items()
    ):
        is_own = [name.casefold() for name in names] == [str(category).casefold()]
        details = [] if is_own else [", ".join(names)]
        details += [f"weight {weights[category]:g}"] if weights.nunique() > 1 else []
        parts.append(f"{category} ({'; '.join(details)})" if details else names[0])
    if len(parts) == 1:
        return f"the one category {parts[0]}"
    return f"the {'' if weights.nunique() > 1 else 'equally weighted '}categories {joined(parts)}"


def _bootstrap(ranking: Ranking) -> str:
    if ranking.without_intervals:
        return ""
    listeners = (
        f", with the listeners' sampling error added to {joined(ranking.listening_scores)}"
        if ranking.listening_scores
        else ""
    )
    return (
        "The ranking's 95% intervals span the ranks that comparisons of pairs leave open, in "
        f"{ranking.resamples:,} bootstrap resamples of the {counted(ranking.units, ranking.unit)}, "
        f"each the same for all systems and measures{listeners}."
    )


def _methods(ranking: Ranking, controls: list[str]) -> list[str]:
    return [
        "For the overall ranking, the systems were ranked by their mean in each measure, with "
        "dense ranks for ties. The ranks were averaged within each category, and then over "
        f"{_composition(ranking)}.",
        f"Controls took no part in it ({listing(controls, 8)})." if controls else "",
        *_caveats(ranking),
        _bootstrap(ranking),
    ]


def _table(ranking: Ranking, by_category: pd.DataFrame, labels: list[str], fixed: str) -> Display:
    systems = list(ranking.systems.itertuples())
    columns = [
        ("System", [row.system for row in systems]),
        ("Rank", [str(row.rank) for row in systems]),
        ("95% CI", [f"[{row.rank_low}, {row.rank_high}]" for row in systems]),
        ("Score ↓", [number(row.score) for row in systems]),
        ("95% CI", [_score_interval(row) for row in systems]),
        ("First", [_percent(row.chance_first) for row in ranking.systems.fillna(0).itertuples()]),
    ]
    if ranking.without_intervals:
        columns = [column for column in columns if column[0] not in ("95% CI", "First")]
    columns += [(str(name), list(map(number, ranks))) for name, ranks in by_category.items()]
    caption = [
        *labels,
        "Overall ranking. Each category's column is the mean of the system's ranks in its "
        f"measures, and the score is the mean over {_composition(ranking)}. Lower is better.",
        _bootstrap(ranking),
        "" if ranking.without_intervals else "“First” is the share of them that the system won.",
        fixed,
        *_caveats(ranking),
    ]
    headers, cells = zip(*columns, strict=True)
    return Display(
        list(headers),
        [list(row) for row in zip(*cells, strict=True)],
        " ".join(filter(None, caption)),
        bold=frozenset((n, 0) for n, row in enumerate(systems) if row.rank == 1),
    )
