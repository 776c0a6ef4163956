"""Objective scores as tables of formatted text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mos_analysis.formatting import BLANK, interval, number, p_value
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.outcomes.sentences import family_sentence
from mos_analysis.phrases import apart_from, counted
from mos_analysis.score_analysis import WORST_FILES, ScoreAnalysis, heading
from mos_app.io.tables.formats import Display

from .objective_captions import footnote_marks, footnote_sentences, items_sentences

MOST_LISTED_METRICS = 4
MOST_ROWS = 500  # of a table on the page; its CSV file has all


def paper_table(analysis: ScoreAnalysis, remark: str = "") -> Display:
    """Tabulate each system's means for a paper, with the best in bold unless it is a control."""
    by_system = _rows_by(analysis.systems, "system", "metric")
    systems = list(dict.fromkeys(analysis.systems["system"]))
    rows, bold = [[system] for system in systems], set()
    for column, name in enumerate(analysis.metrics, start=1):
        own = [by_system[system, name] for system in systems]
        for row, each in zip(rows, own, strict=True):
            row.append(_marked_mean(each, analysis))
        bold |= {(index, column) for index in _best(own, analysis, name)}
    counts = analysis.systems["n"][analysis.systems["n"] > 0]
    items = counted(int(counts.max()), "item") if len(counts) else "no item"
    caption = _caption(
        remark,
        f"Means over {'up to ' if counts.nunique() > 1 else ''}{items}.",
        _bold_sentence(analysis) if bold else "",
        *items_sentences(analysis, brief=True),
        *footnote_sentences(analysis, analysis.systems),
    )
    headers = ["System", *map(heading, analysis.metrics.values())]
    return Display(headers, rows, caption, bold=frozenset(bold))


def means_table(analysis: ScoreAnalysis) -> Display:
    """Tabulate each system's means with their confidence intervals."""
    rows = []
    for system, part in analysis.systems.groupby("system", sort=False):
        cells = [_with_interval(row, analysis) for row in part.itertuples()]
        rows.append([str(system), _count_range(part["n"]), f"{part['failed'].max():,}", *cells])
    caption = _caption(
        f"Means with 95% intervals over {analysis.unit_name}s.",
        *footnote_sentences(analysis, analysis.systems),
    )
    return Display(["System", "Items", "Failed", *_labels(analysis)], rows, caption)


def pairs_table(analysis: ScoreAnalysis) -> Display:
    """Tabulate the differences between all pairs of systems, and star the significant ones."""
    pairs = list(analysis.pairs.groupby(["system_a", "system_b"], sort=False))
    rows = [
        [str(a), str(b)]
        + [
            number(row.difference, analysis.metrics[row.metric].decimals)
            + footnote_marks(analysis, row.metric, [a, b], row.failed)
            + ("*" if row.p_holm < ALPHA else " ")
            for row in part.itertuples()
        ]
        for (a, b), part in pairs[:MOST_ROWS]
    ]
    caption = _caption(
        "A minus B, on the items that both have. * differs by a paired t-test (Holm, 5%).",
        family_sentence(analysis.pairs),
        *footnote_sentences(analysis, analysis.pairs),
        f"The first {MOST_ROWS} of {len(pairs):,} pairs." if len(pairs) > MOST_ROWS else "",
    )
    return Display(["A", "B", *_labels(analysis)], rows, caption, 2)


def improvements_table(analysis: ScoreAnalysis, remark: str = "") -> Display:
    """Tabulate each system's improvement over the baseline."""
    table, rows = analysis.improvements.dropna(subset="improvement"), []
    for name, part in table.groupby("metric", sort=False):
        metric = analysis.metrics[str(name)]
        for index, row in enumerate(part.itertuples()):
            marks = footnote_marks(analysis, row.metric, [row.system, row.baseline], row.failed)
            gain = number(row.improvement, metric.decimals) + marks, interval(row, metric.decimals)
            rows.append(["" if index else heading(metric), row.system, *gain, p_value(row.p_holm)])
    family = analysis.pairs[analysis.pairs["metric"].isin(table["metric"])]
    caption = _caption(
        remark,
        f"Improvement over {analysis.improvements['baseline'].iloc[0]} on the items that both "
        "systems have, by paired t-tests. Positive is better for every metric.",
        family_sentence(family),
        "That includes pairs not shown here." if family["p"].count() > table["p"].count() else "",
        "Intervals are not corrected, so one may exclude zero although p is above 0.05.",
        *footnote_sentences(analysis, table),
    )
    headers = ["Metric", "System", "Improvement", "95% CI", "p (Holm)"]
    return Display(headers, rows, caption, 2)


def breakdown_tables(analysis: ScoreAnalysis, remark: str = "") -> dict[str, Display]:
    """Return a table for each item attribute, with the means at each of its levels."""
    tables = {}
    for attribute, part in analysis.breakdowns.groupby("attribute", sort=False):
        cells, levels = (
            _rows_by(part, "metric", "system", "level"),
            list(dict.fromkeys(part["level"])),
        )
        rows: list[list[str]] = []
        bold = set()
        for name, metric in analysis.metrics.items():
            systems = list(dict.fromkeys(part["system"][part["metric"] == name]))
            block = [["" if n else heading(metric), system] for n, system in enumerate(systems)]
            for column, level in enumerate(levels, start=2):
                own = [cells.get((name, system, level)) for system in systems]
                for row, each in zip(block, own, strict=True):
                    row.append(_marked_mean(each, analysis) if each else BLANK)
                best = _best(own, analysis, name)
                bold |= {(len(rows) + index, column) for index in best}
            rows += block
        caption = _caption(
            remark,
            f"Means by {attribute}, over {_count_range(part['n'])} "
            f"item{'s' if part['n'].max() > 1 else ''} each.",
            _bold_sentence(analysis) if bold else "",
            *items_sentences(analysis, brief=True),
            *footnote_sentences(analysis, part),
        )
        headers = ["Metric", "System", *(str(level) for level in levels)]
        tables[str(attribute)] = Display(headers, rows, caption, 2, frozenset(bold))
    return tables


def worst_table(analysis: ScoreAnalysis) -> Display:
    """Tabulate each system's worst files in the first few metrics."""
    shown = [each for each in analysis.metrics.items() if each[1].direction][:MOST_LISTED_METRICS]
    worst, rows = _rows_by(analysis.worst, "system", "rank", "metric"), []
    for system, rank in dict.fromkeys(key[:2] for key in worst):
        cells = []
        for name, metric in shown:
            each = worst.get((system, rank, name))
            value = each and ("failed" if each.failed else number(each.value, metric.decimals))
            cells.append(f"{each.item}: {value}" if each else BLANK)
        rows.append([system if rank == 1 else "", *cells])
    caption = (
        f"Each system's worst files, up to {WORST_FILES}. objective-worst.csv has them for every "
        "metric whose direction is known."
    )
    headers = ["System", *(metric.label for _, metric in shown)]
    return Display(headers, rows[:MOST_ROWS], caption, len(headers))


def _rows_by(table: pd.DataFrame, *keys: str) -> dict[tuple[Any, ...], Any]:
    return {tuple(getattr(row, key) for key in keys): row for row in table.itertuples()}


def _best(rows: Sequence[Any], analysis: ScoreAnalysis, name: str) -> list[int]:
    """Return the indices of the best mean as printed, so that all that look equal are bold."""
    metric = analysis.metrics[name]
    means = {
        index: float(f"{row.mean:.{metric.decimals}f}")
        for index, row in enumerate(rows)
        if row and pd.notna(row.mean) and row.system not in analysis.controls
    }
    if len(means) < 2 or not analysis.has_winner(name):
        return []
    best = (min if metric.is_lower_better else max)(means.values())
    return [index for index, mean in means.items() if mean == best]


def _labels(analysis: ScoreAnalysis) -> list[str]:
    return [metric.label for metric in analysis.metrics.values()]


def _caption(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _bold_sentence(analysis: ScoreAnalysis) -> str:
    best = f"{apart_from(analysis.controls)}the best" if analysis.controls else "The best"
    if all(map(analysis.has_winner, analysis.metrics)):
        return f"{best} is in bold."
    return f"{best} is in bold, where the metric can name one."


def _count_range(counts: pd.Series) -> str:
    """Format the number of items, or its range over the metrics that have any."""
    counts = counts[counts > 0] if counts.any() else counts
    return f"{counts.min():,} to {counts.max():,}" if counts.nunique() > 1 else f"{counts.max():,}"


def _marked_mean(row: Any, analysis: ScoreAnalysis) -> str:
    mean = number(row.mean, analysis.metrics[row.metric].decimals)
    return mean + footnote_marks(analysis, row.metric, [row.system], row.failed)


def _with_interval(row: Any, analysis: ScoreAnalysis) -> str:
    limits = "" if pd.isna(row.ci_low) else interval(row, analysis.metrics[row.metric].decimals)
    return f"{_marked_mean(row, analysis)} {limits}".rstrip()
