"""Results as tables of formatted text, for the page, the paper and the terminal."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from mos_analysis.agreement import Agreement
from mos_analysis.analysis import Analysis
from mos_analysis.formatting import BLANK, interval, number, p_value
from mos_analysis.inference.estimates import NOT_ESTIMABLE
from mos_analysis.linking import LINKED
from mos_analysis.objective.recognition import WORD_ACCURACY
from mos_analysis.outcomes import TableColumns
from mos_analysis.outcomes.sentences import family_sentence
from mos_analysis.panel_text import WITHIN_LINEUPS, linked_levels_caption, panel_caption
from mos_analysis.phrases import counted, joined
from mos_analysis.systems_table import LINKED_SET
from mos_app.io.tables.formats import Display
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.results import Results

from .costs import with_costs
from .history import left_out_sentences
from .objective_captions import footnote_marks, footnote_sentences, items_sentences
from .objective_tables import MOST_ROWS

SYNTHETIC = "The speech is synthetic."
NEVER_MET = " A linked pair never met, and is compared through the systems that its panels share."


def labels_of(loaded: LoadedRatings) -> list[str]:
    """Return the warnings that head a report of simulated ratings or synthetic speech."""
    labels = []
    if loaded.simulated:
        labels.append(
            "SIMULATED RATINGS: no person listened, and the scores say nothing about the systems."
        )
    if loaded.synthetic_audio:
        labels.append(SYNTHETIC)
    return labels


def untested_controls(analysis: Analysis) -> list[str]:
    """Return the controls, except one that the systems are tested against."""
    return [name for name in analysis.controls if name != analysis.family.against]


def main_table(results: Results) -> Display:
    """Lay out the paper's table: each system's means, the verdict of its tests, and its metrics."""
    overall = results.overall
    names = overall.ranked["system"]
    columns = [("System", list(names))]
    if overall.has_panels:
        columns.append(("Panel", [str(panel) for panel in overall.ranked["panel"]]))
    if overall.is_linked and LINKED_SET in overall.ranked:
        columns.append(("Set", [str(each) for each in overall.ranked[LINKED_SET]]))
    columns.append(("n", [f"{count:,}" for count in overall.ranked["n"]]))
    for analysis in results.analyses:
        own = analysis.shown(analysis.systems).set_index("system").reindex(names)
        outcome, heading = analysis.outcome, analysis.labelled(analysis.outcome.heading)
        columns += [
            (heading, [number(mean, outcome.decimals) for mean in own["mean"]]),
            ("95% CI", [interval(row, outcome.decimals) for row in own.itertuples()]),
        ]
    # With several questions, there is no room for the verdicts of each.
    is_alone = len(results.analyses) == 1
    verdicts = overall.outcome.verdict_columns(overall) if is_alone else TableColumns()
    ranking = overall.outcome.ranking_columns(overall)
    columns += [
        (header, [cells[name] for name in names])
        for header, cells in (*verdicts.columns, *ranking.columns)
    ]
    systems = overall.ranked.to_dict("records")
    columns += [
        (metric.label, [_metric_cell(system, name, results) for system in systems])
        for name, metric in results.metrics.items()
    ]
    headers, cells = zip(*columns, strict=True)
    rows = [list(row) for row in zip(*cells, strict=True)]
    table = Display(list(headers), rows, _caption(results, ranking.caption, verdicts.caption))
    return with_costs(table, results.ratings.costs)


def _metric_cell(system: dict[str, Any], name: str, results: Results) -> str:
    assert results.objective is not None
    failed = system.get(f"{name}_failed")
    marks = footnote_marks(results.objective, name, [system["system"]], pd.notna(failed) and failed)
    return number(system[name], results.metrics[name].decimals) + marks


def _caption(results: Results, on_ranking: str, on_verdicts: str) -> str:
    sizes = results.overall.sample_sizes
    sample = counted(sizes["listener"], "listener")
    if results.overall.has_items:
        sample += f" and {counted(sizes['item'], 'item')}"
    if (unit := results.overall.unit) != "item":
        sample += f" (versions of {counted(sizes[unit], results.overall.unit_name)})"
    names = joined([analysis.outcome.heading for analysis in results.analyses])
    parts = [
        *labels_of(results.ratings),
        f"{names} with 95% confidence intervals, from {sample}.",
        results.overall.outcome.meaning,
        *results.ratings.caveats,
    ]
    parts.append(panel_caption(results.overall))
    parts += left_out_sentences(results.ratings) if results.ratings.left_out_by_report else []
    parts.append(on_ranking)
    if results.overall.family.looks:
        parts.append("Intervals and tests allow for the study's stopping rule.")
    parts.append(on_verdicts)
    if controls := untested_controls(results.overall):
        parts.append(f"Controls take no part in the tests: {', '.join(controls)}.")
    method = results.ratings.method
    if method and method.is_typed and WORD_ACCURACY in results.metrics:
        parts.append(f"“{results.metrics[WORD_ACCURACY].label}” is a speech recogniser's.")
    if objective := results.objective:
        shown = objective.systems[objective.systems["system"].isin(results.ratings.systems)]
        parts += [*items_sentences(objective, brief=True), *footnote_sentences(objective, shown)]
    return " ".join(dict.fromkeys(filter(None, parts)))


def pairs_table(pairs: pd.DataFrame, analysis: Analysis) -> Display:
    """Lay out each pair's difference and test, after any counts that the outcome has for it."""
    votes = analysis.outcome.pair_counts
    extras: dict[str, tuple[str, Callable[[Any], str]]] = {
        "listeners": ("Listeners", lambda count: str(count or BLANK)),
        "effect_size": ("Cohen's d", number),
        "p_equivalent_holm": ("p equivalent (Holm)", p_value),
    }
    if is_linked := LINKED in set(pairs.get("method", ())):
        extras["method"] = ("Compared", _how_compared)
    shown = {name: extra for name, extra in extras.items() if name in pairs}
    rows = [
        [
            row.system_a,
            row.system_b,
            *(f"{getattr(row, name):,}" for name in votes),
            number(row.difference, analysis.outcome.decimals),
            interval(row, analysis.outcome.decimals),
            p_value(row.p_holm),
            *(form(getattr(row, name)) for name, (_, form) in shown.items()),
        ]
        for row in pairs.head(MOST_ROWS).itertuples()
    ]
    headers = ["A", "B", *votes.values(), "A − B", "95% CI", "p (Holm)"]
    sentences = [
        f"A − B is {analysis.outcome.difference_meaning('A', 'B')}.",
        WITHIN_LINEUPS if "listeners" in pairs else "",
        family_sentence(pairs),
        "Intervals are not corrected for the number of pairs.",
    ]
    caption = f"{' '.join(filter(None, sentences))}{NEVER_MET if is_linked else ''}{_rest(pairs)}"
    return Display([*headers, *(label for label, _ in shown.values())], rows, caption, 2)


def _how_compared(method: str) -> str:
    return {LINKED: "linked", NOT_ESTIMABLE: BLANK}.get(method, "directly")


def means_table(systems: pd.DataFrame, name: str, decimals: int) -> Display:
    """Lay out means and their intervals, from the highest down."""
    ranked = systems.sort_values("mean", ascending=False)
    rows = [
        [row.system, number(row["mean"], decimals), interval(row, decimals)]
        for _, row in ranked.iterrows()
    ]
    return Display(["System", name, "95% CI"], rows)


def breakdown_tables(analysis: Analysis) -> dict[str, Display]:
    """Lay out the means by level, in one table for each attribute of the items."""
    tables = {}
    stopping = " They allow for the study's stopping rule." if analysis.family.looks else ""
    for attribute, part in analysis.shown(analysis.breakdowns).groupby("attribute", sort=False):
        decimals = analysis.outcome.decimals
        cells = {
            (row.system, row.level): f"{number(row.mean, decimals)} {interval(row, decimals)}"
            for row in part.dropna(subset="mean").itertuples()
        }
        levels = list(part["level"].unique())
        rows = [
            [
                name + analysis.panel_suffix(name),
                *(cells.get((name, level), BLANK) for level in levels),
            ]
            for name in analysis.ranked["system"]
        ]
        tables[str(attribute)] = Display(
            ["System", *map(str, levels)],
            rows,
            f"{analysis.outcome.heading} by {attribute}, with 95% confidence intervals."
            f"{stopping} {linked_levels_caption(part, str(attribute))}".rstrip(),
        )
    return tables


def agreement_table(objective: Agreement, decimals: int) -> Display:
    """Lay out how well each objective metric follows the listeners."""
    rows = [
        [
            objective.metrics[row.metric].label,
            row.level,
            f"{row.n:,}",
            number(row.pearson),
            number(row.spearman),
            number(row.rmse, decimals),
            number(row.rmse_star, decimals),
            number(row.outlier_ratio),
        ]
        for row in objective.agreement.itertuples()
    ]
    headers = ["Metric", "Per", "n", "Pearson", "Spearman", "RMSE", "RMSE*", "Outlier ratio"]
    caption = (
        "Following ITU-T P.1401. Errors are taken after a monotone cubic mapping, which needs "
        "five points."
    )
    if objective.among:
        caption += (
            " Panels heard different audio, so these figures and their plot rest only on the "
            f"{counted(objective.among, 'listener')} who could hear the most. Their means can "
            "differ from those of the main table."
        )
    return Display(headers, rows, caption, 2)


def reversed_table(objective: Agreement, decimals: int) -> Display:
    """Lay out the pairs that a metric orders differently from the listeners."""
    pairs = objective.reversed_pairs
    ordered = pairs.sort_values(["significant", "rating_gap"], ascending=False).head(MOST_ROWS)
    rows = [
        [
            objective.metrics[row.metric].label,
            row.listeners_prefer,
            row.metric_prefers,
            number(row.rating_gap, decimals),
            "yes" if row.significant else "no",
        ]
        for row in ordered.itertuples()
    ]
    headers = ["Metric", "Listeners prefer", "Metric prefers", "Rating gap", "Significant"]
    caption = f"The rating gap is the difference in the table of pairs. {_rest(pairs)}"
    return Display(headers, rows, caption.rstrip(), 3)


def listeners_table(listeners: pd.DataFrame, decimals: int) -> Display:
    """Lay out how each listener rated, with the excluded ones first."""
    ordered = listeners.sort_values("excluded", key=lambda reasons: reasons == "", kind="stable")
    rows = [
        [
            row.listener,
            row.excluded,
            f"{row.n:,}",
            number(row.bias, decimals),
            number(row.inconsistency, decimals),
            number(row.agreement),
        ]
        for row in ordered.head(MOST_ROWS).itertuples()
    ]
    caption = (
        "Bias and inconsistency follow ITU-T P.910 Annex E. Agreement is the correlation with the "
        "other listeners' mean."
    )
    return Display(
        ["Listener", "Excluded because", "n", "Bias", "Inconsistency", "Agreement"],
        rows,
        caption + _rest(listeners),
        2,
    )


def _rest(table: pd.DataFrame) -> str:
    if len(table) <= MOST_ROWS:
        return ""
    return f" The first {MOST_ROWS} of {len(table):,} rows; the CSV file has all."
