"""The part of a report that `--by NAME` adds: the systems at each level of a factor."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mos_analysis.attributes import are_numbers
from mos_analysis.export_columns import STUDY
from mos_analysis.factor_analysis import FactorAnalysis
from mos_analysis.factors import analyse_by
from mos_analysis.formatting import BLANK, f_statement, interval, number, p_value
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.labels import distinct, mapped
from mos_analysis.panel_text import WITHIN_LINEUPS, linked_levels_caption
from mos_analysis.phrases import counted, joined, listing
from mos_analysis.score_analysis import ScoreAnalysis
from mos_analysis.shared_sentences import NOT_GIVEN
from mos_app.io.tables.formats import Display
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.objective import ScoreResults
from mos_app.results.options import Options
from mos_app.results.pool import titles_of_studies
from mos_app.results.results import Results
from mos_app.results.supplement import Plot, Supplement

from .objective_tables import MOST_ROWS
from .rating_tables import labels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_NAME = 40
MOST_FIGURES = 6  # of the metrics, for each factor
DOT_IN, MARGINS_IN, LINES_IN, TALLEST_IN = 0.08, 0.8, 3.4, 16


def factor_supplements(results: Results | ScoreResults, options: Options) -> Iterator[Supplement]:
    """Yield a section for each factor, and then the tests of all of them."""
    if not (names := [*options.by, *_usual_factors(results)]):
        return
    labels = labels_of(results.ratings) if isinstance(results, Results) else []
    taken: set[str] = set()
    found: dict[str, list[FactorAnalysis]] = {}
    for name in names:
        main, beside = _analyses(results, name, is_asked=name in options.by)
        if main[0].factor in found:
            continue
        found[main[0].factor] = main + beside
        is_same = main[0].factor.casefold() == name.strip().casefold()  # unlike snr and snr_db
        stem = f"by-{_file_name(main[0].factor if is_same else name, taken)}"
        yield _section(main, stem, labels)
        if beside:
            yield _objective_section(beside, f"objective-{stem}", labels)
    every = [analysis for each in found.values() for analysis in each]
    yield Supplement(
        methods=_methods(every, isinstance(results, Results) and bool(results.ratings.looks)),
        tables={"interactions": _joined(every, "interaction")},
    )


def _usual_factors(results: Results | ScoreResults) -> list[str]:
    """Name the outcome's own factors, where the analysed items have several levels of them."""
    if not isinstance(results, Results):
        return []
    rows = results.overall.breakdowns
    levels = rows[rows["level"] != NOT_GIVEN].groupby("attribute")["level"].nunique()
    return [name for name in results.overall.outcome.factors if levels.get(name, 0) > 1]


def _analyses(
    results: Results | ScoreResults, name: str, is_asked: bool
) -> tuple[list[FactorAnalysis], list[FactorAnalysis]]:
    """Analyse by one factor: the report's main scores, and any objective ones beside ratings."""
    if isinstance(results, ScoreResults):
        return _of_metrics(results.analysis, name, results.items), []
    ratings = _with_inputs_named(results.ratings) if name.casefold() == STUDY else results.ratings
    if not is_asked and ratings.items is not None:  # A study and its export then agree in order.
        ratings = replace(ratings, items=ratings.items.sort_values(name))
    rated = [analyse_by(ratings, name, question=each or None) for each in ratings.outcomes]
    is_of_items = is_asked and rated[0].belongs_to == "item"
    if results.objective is None or ratings.items is None or not is_of_items:
        return rated, []
    # Scores may cover so few of the rated items that they have only one level.
    values = ratings.items.astype({"item": str}).set_index("item")[rated[0].factor]
    given = values[values.index.isin(results.objective.items["item"])].replace(NOT_GIVEN, None)
    return rated, _of_metrics(results.objective, name, ratings.items) if given.nunique() > 1 else []


def _of_metrics(
    analysis: ScoreAnalysis, name: str, items: pd.DataFrame | None
) -> list[FactorAnalysis]:
    found = [analyse_by(analysis, name, metric=each, items=items) for each in analysis.metrics]
    return [each for each in found if len(each.means)] or found[:1]


def _with_inputs_named(ratings: LoadedRatings) -> LoadedRatings:
    """Name each pooled study after its input. If all are one study, each input is a level."""
    if not ratings.parts:
        return ratings
    studies, sizes = ratings.table[STUDY], [len(part.table) for part in ratings.parts]
    labels, titles = set(distinct(studies)), titles_of_studies(ratings.parts)
    if len(labels) == 1 and sum(sizes) == len(studies):  # such as the batches of one crowd
        studies = pd.Series(np.repeat([part.title for part in ratings.parts], sizes), studies.index)
    elif labels.isdisjoint(titles.values()):  # Otherwise two studies would become one level.
        studies = mapped(studies, {label: titles.get(label, label) for label in labels})
    return replace(ratings, table=ratings.table.assign(**{STUDY: studies}))


def _file_name(name: str, taken: set[str]) -> str:
    """Make a name safe for a file, and unlike those `taken`, to which it is added."""
    safe = re.sub(r"[^\w-]+", "-", name).strip("-")[:LONGEST_NAME] or "factor"
    unique, count = safe, 1
    while any(_overlap(unique.casefold(), other) for other in taken):
        count += 1
        unique = f"{count}_{safe}"
    taken.add(unique.casefold())
    return unique


def _overlap(one: str, other: str) -> bool:
    """Say whether two factors with these names would write the same file."""
    return one in (other, f"{other}-pairs") or other == f"{one}-pairs"


def _section(analyses: Sequence[FactorAnalysis], stem: str, labels: list[str]) -> Supplement:
    """Lay out one factor. Its main measure is the overall question, or the first metric."""
    main = analyses[0] if analyses[0].metric else analyses[-1]
    findings = main.findings
    if main.metric or len(analyses) > 1:
        findings = [f"{_measure(main)}: {each}" for each in findings]
    others = [each for each in analyses if each is not main]
    return Supplement(
        heading=f"The systems at each level of {main.factor}",
        findings=[*findings, *_summary(others)],
        tables={stem: _joined(analyses, "means"), f"{stem}-pairs": _joined(analyses, "pairs")},
        paper_tables={stem: _means_table(analyses, labels)},
        page_tables=[_pairs_table(analyses, labels)],
        plots={stem: _plot(main), **_plots(others, stem)},
    )


def _objective_section(
    analyses: Sequence[FactorAnalysis], stem: str, labels: list[str]
) -> Supplement:
    return Supplement(
        heading=f"The objective scores at each level of {analyses[0].factor}",
        findings=_summary(analyses),
        tables={stem: _joined(analyses, "means"), f"{stem}-pairs": _joined(analyses, "pairs")},
        # The table `stem` is the plain breakdown, which every report of objective scores has.
        paper_tables={f"{stem}-intervals": _means_table(analyses, labels)},
        plots=_plots(analyses, stem),
    )


def _joined(analyses: Sequence[FactorAnalysis], name: str) -> pd.DataFrame:
    """Stack one table of several analyses, with columns for the question and the metric."""
    has_questions = len({each.question for each in analyses if not each.metric}) > 1
    has_metrics = any(each.metric for each in analyses)
    tables = []
    for each in analyses:
        label = {"question": each.question} if has_questions else {}
        label |= {"metric": each.metric} if has_metrics else {}
        tables.append(each.tables()[name].assign(**label))
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _measure(analysis: FactorAnalysis) -> str:
    """Name what was measured. A caption says by itself at which levels that is linked."""
    return analysis.heading.removesuffix(", linked").rstrip(" ↑↓")


def _summary(analyses: Sequence[FactorAnalysis]) -> list[str]:
    """Say briefly in which further questions or metrics the factor matters."""
    verdicts: dict[str, list[str]] = {}
    for each in analyses:
        subject, test = "the differences between the systems", each.interaction
        if test is None:
            verdict = f"it cannot be tested whether {subject} depend on {each.factor}"
        else:
            verb = "depend" if test.p < ALPHA else "were not shown to depend"
            verdict = f"{subject} {verb} on {each.factor}"
        verdicts.setdefault(verdict, []).append(_measure(each))
    return [
        f"In {joined(names) if len(names) <= 8 else listing(names, 8)}, {verdict}."
        for verdict, names in verdicts.items()
    ]


def _means_table(analyses: Sequence[FactorAnalysis], labels: list[str]) -> Display:
    """Lay out the paper's table, with a column for each level and a block for each measure."""
    first, are_several = analyses[0], len(analyses) > 1
    levels = list(dict.fromkeys(level for each in analyses for level in each.levels))
    headers = ["Metric" if first.metric else "Question"] * are_several + ["System"]
    rows: list[list[str]] = []
    bold = set()
    for each in analyses:
        table = each.formatted().reindex(columns=levels, fill_value=BLANK)
        bold |= {
            (len(rows) + table.index.get_loc(system), len(headers) + levels.index(level))
            for level, system in each.best.items()
        }
        rows += [
            ["" if n else each.heading] * are_several + list(row)
            for n, row in enumerate(table.itertuples())
        ]
    subject = "Means" if are_several else _measure(first)
    caption = [
        *labels,
        f"{subject} at each level of {first.factor}, with 95% confidence intervals.",
    ]
    if bold:
        caption.append("Bold marks the system that ranks first at a level, significantly or not.")
    if tests := [
        f"{_measure(each)}: " * are_several + f_statement(each.interaction)
        for each in analyses
        if each.interaction
    ]:
        caption.append(f"Interaction of system and {first.factor}: {listing(tests, 12, '; ')}.")
    if controls := dict.fromkeys(name for each in analyses for name in each.controls):
        caption.append(f"Controls are not ranked: {listing(controls, 8)}.")
    if any(each.is_linked for each in analyses):
        linked = pd.concat(each.means for each in analyses if each.is_linked)
        caption.append(linked_levels_caption(linked, first.factor))
        if any("linked_set" in each.means for each in analyses):
            caption.append("Nothing links different sets, so their means are not comparable.")
    elif any(each.has_panels for each in analyses):
        caption.append(
            "Means from different panels are not comparable, since not the same listeners could "
            "hear them."
        )
    if first.metric and any(each.means["failed"].any() for each in analyses):
        caption.append("A file that could not be scored counts as the metric's worst value.")
    return Display([*headers, *levels], rows, " ".join(caption), len(headers), frozenset(bold))


def _pairs_table(analyses: Sequence[FactorAnalysis], labels: list[str]) -> Display:
    are_several = len(analyses) > 1
    rows = [
        [_measure(each)] * are_several
        + [row.level, row.system_a, row.system_b, number(row.difference, each.decimals)]
        + [interval(row, each.decimals), p_value(row.p_holm)]
        for each in analyses
        for row in each.pairs.head(MOST_ROWS).itertuples()
    ][:MOST_ROWS]
    headers = ["Measure"] * are_several + [analyses[0].factor, "A", "B"]
    caption = [
        *labels,
        "The pairs within each level. Holm's correction is over the tested pairs of one level "
        "and one measure, so a verdict may differ from that over all levels. The "
        "intervals are not corrected.",
    ]
    if any("listeners" in each.pairs for each in analyses):
        caption.append(WITHIN_LINEUPS)
    if (count := sum(len(each.pairs) for each in analyses)) > len(rows):
        caption.append(f"These are {len(rows)} of {count:,} rows; the CSV file has all.")
    return Display([*headers, "A − B", "95% CI", "p (Holm)"], rows, " ".join(caption), len(headers))


def _plots(analyses: Sequence[FactorAnalysis], stem: str) -> dict[str, Plot]:
    taken: set[str] = set()
    return {
        f"{stem}-{_file_name(each.metric or each.question, taken)}": _plot(each)
        for each in analyses[:MOST_FIGURES]
    }


def _plot(analysis: FactorAnalysis) -> Plot:
    caption = (
        f"{_measure(analysis)} of each system by {analysis.factor}, with 95% confidence intervals. "
        f"{linked_levels_caption(analysis.means, analysis.factor)}"
    )
    return Plot(partial(_draw, analysis), caption.rstrip(), _height_in(analysis))


def _height_in(analysis: FactorAnalysis) -> float:
    if are_numbers(analysis.levels):
        return LINES_IN
    rows = DOT_IN * len(analysis.systems) * (len(analysis.levels) + 1)
    legend = 0.2 * len(analysis.levels)
    return min(TALLEST_IN, MARGINS_IN + max(rows, legend, 1))


def _draw(analysis: FactorAnalysis, axes: "Axes") -> None:
    replace(analysis, labels=[]).plot(axes)  # The report puts its own labels on every figure.


def _methods(analyses: Sequence[FactorAnalysis], has_looks: bool) -> list[str]:
    factors = list(dict.fromkeys(each.factor for each in analyses))
    sentences = [f"Means were also estimated within each level of {joined(factors)}."]
    if any(each.pairs["p"].notna().any() for each in analyses):
        sentences.append("Holm's correction was applied to the pairs of each level separately.")
    if tested := [each for each in analyses if each.interaction]:
        names = joined(list(dict.fromkeys(each.factor for each in tested)), "or")
        sentences.append(
            f"Whether the differences between the systems depend on {names} was tested by Box's "
            f"ANOVA-type F, with variances clustered over {_clusters(tested)}, and degrees of "
            "freedom corrected for unequal variances and for non-sphericity."
        )
        if has_looks and not tested[0].metric:
            sentences.append("For the ratings, its p value allows for the stopping rule.")
        if len(tested) > 1:
            sentences.append(
                f"These {counted(len(tested), 'test')} were not corrected for their number."
            )
    if any(len(set(each.best.values())) > 1 for each in analyses):
        sentences.append(
            "A change of the first-ranked system between two levels counts as significant if each "
            "of the two systems beats the other at its own level, with the corrected p values "
            "multiplied by the number of other levels."
        )
    return sentences


def _clusters(analyses: Iterable[FactorAnalysis]) -> str:
    """Name the random factors of the ratings and, where they differ, of the objective scores."""
    by_kind = {
        bool(each.metric): joined([f"{name}s" for name in each.random_factors]) for each in analyses
    }
    if len(by_kind) == 1:
        return next(iter(by_kind.values()))
    return f"{by_kind[False]} (for objective scores, over {by_kind[True]})"
