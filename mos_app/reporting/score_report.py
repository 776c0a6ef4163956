"""The report of objective scores alone."""

from importlib.metadata import version
from pathlib import Path

from mos_analysis.outcomes.sentences import near_ends, shared_sentences
from mos_analysis.phrases import counted, joined, the_controls
from mos_analysis.score_analysis import ends_of
from mos_app.importers.columns import is_rating_name
from mos_app.io.tables.formats import to_csv
from mos_app.results.objective import ScoreResults
from mos_app.results.supplement import findings_of

from . import report_files
from .objective_captions import failure_sentences
from .objective_figures import means_sketch, metrics_by_snr
from .objective_part import ObjectivePart, score_caveats, score_findings, scores_statement
from .page import rendered, shown_figures
from .score_caveats import reference_copy_sentences

PREDICTED = ("sig", "bak", "ovrl", "sigmos")  # bare, these are the names that predictors write


def write_score_report(results: ScoreResults, out: Path) -> None:
    """Write the report of objective scores alone into a folder."""
    analysis, tables = results.analysis, results.tables()
    part = ObjectivePart.of(analysis, results.scores, _left_out(results))
    part = part.with_costs(results.costs)
    sketches = {
        "objective-means": means_sketch(analysis),
        "objective-by-snr": metrics_by_snr(analysis),
        **report_files.supplement_sketches(results.supplements),
    }
    figures = report_files.draw_figures({name: each for name, each in sketches.items() if each}, "")
    summary = {
        "title": results.title,
        "notes": results.notes,
        "findings": findings_of_scores(results),
        "methods": methods_of_scores(results),
    }
    files = report_files.data_files(tables, figures, summary) | {
        "objective-files.csv": to_csv(results.scores),
        **part.files("table"),
        **report_files.supplement_files(results.supplements),
        "report.html": rendered(
            "scores.html",
            objective=part,
            supplements=results.supplements,
            has_ratings=bool(_like_ratings(results)),
            figures=shown_figures(figures),
            **summary,
        ),
    }
    report_files.write_files(files, out, results.inputs, simulated=False)


def findings_of_scores(results: ScoreResults) -> list[str]:
    """Return the sentences that open the report."""
    return [
        *findings_of(results.supplements, opening=True),
        *([str(results.analysis.withheld)] if results.analysis.withheld else []),
        *reference_copy_sentences(results.scores, results.controls),
        *score_findings(results.analysis),
        *score_caveats(results.analysis, results.scores),
        *failure_sentences(results.analysis),
        *filter(None, [shared_sentences(results.analysis.items), _ratings_caveat(results)]),
        *findings_of(results.supplements, opening=False),
    ]


def _like_ratings(results: ScoreResults) -> list[str]:
    """Find the metrics that are means of listeners' ratings, or are named as only those are."""
    names = results.analysis.metrics
    unsure = [name for name in names if is_rating_name(name) and name.casefold() not in PREDICTED]
    return list(results.mean_ratings) or unsure


def _ratings_caveat(results: ScoreResults) -> str:
    if not (names := _like_ratings(results)):
        return ""
    opening = (
        f"The values of {joined(names)} are listeners' mean ratings of each file. So"
        if results.mean_ratings
        else f"If the values of {joined(names)} are listeners' mean ratings, then"
    )
    return (
        f"{opening} their intervals and tests allow for the items but not for the listeners, and "
        "hold only for those who took part."
    )


def _left_out(results: ScoreResults) -> str:
    parts = [results.left_out] if results.left_out else []
    if results.dropped_items:
        parts.append(f"{counted(results.dropped_items, 'item')} that some system lacks")
    return f"The analysis leaves out {', and '.join(parts)}." if parts else ""


def methods_of_scores(results: ScoreResults) -> str:
    """Write the methods paragraph of a report of objective scores."""
    scores = results.scores
    parts = [
        f"The scores are of {counted(scores['system'].nunique(), 'system')} on "
        f"{counted(scores['item'].nunique(), 'item')}.",
        _left_out(results),
        scores_statement(results.analysis, scores, (), results.scored_earlier, "The measures are"),
        results.analysis.withheld.statement if results.analysis.withheld else "",
        shared_sentences(results.analysis.items),
        f"Confidence intervals (95%) are t intervals over {results.analysis.unit}s.",
        *{
            sentence
            for name, means in results.analysis.systems.groupby("metric")
            for sentence in near_ends([means], ends_of(results.analysis.metrics[str(name)]))
        },
        _ratings_caveat(results),
        "Systems were compared by paired t-tests, with Holm's correction over the pairs within "
        "each metric."
        if results.analysis.pairs["p"].notna().any()
        else "",
        f"The tests leave out {the_controls(results.analysis.controls)}."
        if results.analysis.controls
        else "",
        *(sentence for each in results.supplements for sentence in each.methods),
        f"The analysis used mos-app {version('mos-app')}.",
    ]
    return " ".join(filter(None, parts))
