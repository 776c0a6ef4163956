"""The verdict of `--not-worse-than`: its finding, methods sentences, tables and figure."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from mos_analysis.formatting import BLANK, number
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.phrases import counted, joined, listing
from mos_analysis.release_verdicts import FAIL, PASS, UNDECIDED, non_inferiority
from mos_analysis.score_analysis import ScoreAnalysis
from mos_app.errors import UserError
from mos_app.io.tables.formats import Display
from mos_app.results.objective import ScoreResults
from mos_app.results.options import Options
from mos_app.results.results import Results
from mos_app.results.supplement import Plot, Supplement

from .rating_tables import labels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAME = "non-inferiority"
EXIT_STATUS = {PASS: 0, UNDECIDED: 3, FAIL: 4}  # 1 and 2 are those of errors
# The colour and the marker of each verdict.
STYLES = {PASS: ("#17665c", "o"), UNDECIDED: ("#6b7472", "s"), FAIL: ("#b3261e", "X")}
MOST_NAMED, MOST_DRAWN = 6, 60


@dataclass(frozen=True)
class _Verdicts:
    """The table of `non_inferiority`, with the words that depend on what was measured."""

    table: pd.DataFrame
    measure: str  # such as "MOS"
    unit: str
    decimals: int
    lead_meaning: str
    bounds_sentences: Sequence[str]
    labels: Sequence[str] = ()
    remarks: Sequence[str] = ()  # for the finding, the caption and the methods alike

    @property
    def baseline(self) -> str:
        return str(self.table["baseline"].iloc[0])

    @property
    def margin(self) -> str:
        return f"{self.table['margin'].iloc[0]:g}{self.unit}"

    @property
    def by_system(self) -> pd.Series:
        """Each system's verdict on all questions."""
        rows = self.table.drop_duplicates("system").set_index("system")
        return rows["system_verdict" if "system_verdict" in rows else "verdict"]

    def numbers(self, row: Any) -> list[str]:
        """Format a row's lead and bounds, so that no bound is rounded onto or past the margin."""
        decimals, bounds = self.decimals, (row.lower_bound, row.upper_bound)
        while decimals < 8 and any(abs(each + row.margin) < 10**-decimals for each in bounds):
            decimals += 1
        while decimals < 8 and number(bounds[0], decimals) == number(bounds[1], decimals) != BLANK:
            decimals += 1
        low, high = (number(each, decimals) for each in bounds)
        interval = "cannot be tested" if pd.isna(row.lower_bound) else f"[{low}, {high}]"
        return [number(row.lead, decimals), interval]


def release_verdict(results: Results | ScoreResults, options: Options) -> Iterator[Supplement]:
    """Give each system's verdict against the system of `--not-worse-than`, if there is one."""
    if (baseline := options.not_worse_than) is None:
        return
    if options.margin is None:
        raise UserError(
            "--not-worse-than needs --margin, the largest loss that you would accept. Give it in "
            "the unit of the scores, such as --margin 0.2 on a five-point scale."
        )
    if isinstance(results, Results):
        verdicts = _of_ratings(results, baseline, options.margin, options.without_systems)
    else:
        verdicts = _of_scores(results, baseline, options.margin)
    table = verdicts.table
    shown = table.head(MOST_DRAWN)
    yield Supplement(
        heading=f"Non-inferiority to {baseline}",
        findings=_findings(verdicts),
        methods=_methods(verdicts),
        tables={NAME: table},
        paper_tables={NAME: _display(verdicts)},
        plots={
            NAME: Plot(
                partial(_draw, shown, verdicts.measure),
                f"The lead over {baseline} with its confidence bounds, for "
                f"{'each system' if len(shown) == len(table) else 'the first systems by name'}. "
                "A pass lies wholly to the right of the dashed margin, and a fail to its left.",
                height_in=1.3 + 0.26 * len(shown),
            )
        },
        opens_report=True,
        exit_status=max(EXIT_STATUS[verdict] for verdict in table["verdict"]),
    )


def _of_ratings(
    results: Results, baseline: str, margin: float, left_out: Sequence[str]
) -> _Verdicts:
    loaded, outcome = results.ratings, results.overall.outcome
    # A system that nobody has rated yet, or only excluded listeners, must not pass by its absence.
    designs = [part.design for part in loaded.parts or [loaded] if part.design]
    known = [*loaded.systems_in(loaded.table), *(name for each in designs for name in each.systems)]
    systems = [name for name in known if name not in left_out]
    table = non_inferiority(
        results.analyses, baseline, margin, systems=systems, controls=list(loaded.controls)
    )
    lower = [each.outcome.name for each in results.analyses if each.outcome.release_direction < 0]
    sides = ("the system", baseline) if outcome.release_direction > 0 else (baseline, "the system")
    meaning = outcome.difference_meaning(*sides)
    names = [each.outcome.name for each in results.analyses]
    measure = joined(names)
    if lower:
        measure += f" (lower{'' if lower == names else ' ' + joined(lower)} counts as better)"
    if 0 < len(lower) < len(names):
        meaning = f"the difference from {baseline}"
    remarks = []
    if len(outcome.system_columns) > 1:  # The table's means are over all rivals, and a lead is not.
        measure, remarks = "the direct comparisons", [f"The margin is for {meaning}."]
    sentences = [outcome.bounds_sentence()]
    if results.overall.family.looks:
        sentences.append("They are repeated bounds, which allow for the interim analyses.")
    if results.objective:
        sentences.append("Objective scores took no part in the verdict.")
    return _Verdicts(
        table,
        measure,
        outcome.unit,
        outcome.decimals,
        meaning,
        sentences,
        labels_of(loaded),
        remarks,
    )


def _of_scores(results: ScoreResults, baseline: str, margin: float) -> _Verdicts:
    analysis = results.analysis
    name, metric = next(iter(analysis.metrics.items()))
    if len(analysis.metrics) > 1:
        raise UserError(
            f"{results.title} has the metrics {listing(analysis.metrics, 12)}. Each has its own "
            "unit, so one margin cannot suit them all. Run the report once for each metric that "
            f"must pass, as with --score {shlex.quote(name)}."
        )
    if not metric.direction:
        raise UserError(
            f"{results.title}: it is not known whether higher or lower is better in {name}. Say so "
            f"with --higher-is-better {name} or --lower-is-better {name}."
        )
    table = non_inferiority(analysis, baseline, margin, metric=name, controls=results.controls)
    sides = (baseline, "the system") if metric.is_lower_better else ("the system", baseline)
    sentences = [
        f"The bounds are paired t bounds over {analysis.unit_name}s. Where the differences were "
        "skewed, the bound on the side of the long tail was widened by Hall's transformation."
    ]
    if analysis.by_metric[name].doubtful_systems:
        sentences.append(
            "They were widened to hold also without the items on which an output did not line up "
            "with its reference. No verdict was given where that was half of the items or more."
        )
    return _Verdicts(
        table,
        metric.label + (" (lower counts as better)" if metric.is_lower_better else ""),
        "",
        metric.decimals,
        "the mean of {} minus the mean of {}".format(*sides),
        sentences,
        remarks=[*_on_failures(analysis, name, baseline), *_on_t_tests(analysis, table)],
    )


def _on_t_tests(analysis: ScoreAnalysis, verdicts: pd.DataFrame) -> list[str]:
    """Explain why a system did not pass although the report's t-test finds it better."""
    baseline, differing = verdicts["baseline"].iloc[0], analysis.pairs["p_holm"] < ALPHA
    pairs = analysis.pairs[differing][["system_a", "system_b"]].to_numpy()
    differs = verdicts["system"].isin([name for pair in pairs if baseline in pair for name in pair])
    systems = verdicts["system"][differs & (verdicts["lead"] > 0) & (verdicts["verdict"] != PASS)]
    if systems.empty:
        return []
    return [
        f"A plain t-test finds {listing(systems, MOST_NAMED)} better than {baseline}. The verdict "
        "is more cautious, since its bounds allow for files that failed or did far worse than the "
        "rest."
    ]


def _on_failures(analysis: ScoreAnalysis, name: str, baseline: str) -> list[str]:
    """Say how the files that could not be scored entered the verdict, if there are any."""
    failures = analysis.by_metric[name].failed.sum()
    if (failures := failures[failures > 0]).empty:
        return []
    counts = listing((f"{count:,} of {system}" for system, count in failures.items()), MOST_NAMED)
    remarks = [f"Files that could not be scored ({counts}) count as the worst value in the leads."]
    if baseline in failures:
        remarks.append(
            f"A verdict also had to hold without the items that {baseline} failed on, and none was "
            "given if those were half of the items or more."
        )
    if not math.isfinite(analysis.metrics[name].worst):
        remarks.append(
            f"Since {name} has no known worst value, a system cannot pass if it failed on an item "
            f"that {baseline} did not."
        )
    return remarks


def _findings(verdicts: _Verdicts) -> list[str]:
    table, by_system, margin = verdicts.table, verdicts.by_system, verdicts.margin
    overall = max(by_system, key=EXIT_STATUS.__getitem__)
    sentences = [
        f"Verdict against {verdicts.baseline}, with a margin of {margin} in {verdicts.measure}: "
        f"{overall.upper()}."
    ]
    every = " on every question" if "question" in table else ""
    meanings = {
        FAIL: f"Fail (shown to be more than {margin} worse)",
        UNDECIDED: f"Undecided (the data do not show whether the loss is over {margin})",
        PASS: f"Pass (shown to be better, or less than {margin} worse{every})",
    }
    for verdict, meaning in meanings.items():
        deciding = table[
            (table["verdict"] == verdict) & (table["system"].map(by_system) == verdict)
        ]
        groups = deciding.groupby("system", sort=False)
        if described := [_described(verdicts, str(name), rows) for name, rows in groups]:
            sentences.append(f"{meaning}: {listing(described, MOST_NAMED, '; ')}.")
    sentences += verdicts.remarks
    if table["lower_bound"].isna().any():
        sentences.append(
            "A pair cannot be tested if it has too few scores that can be compared, or if its "
            "difference never varies, as when the same outputs were scored twice."
        )
    return sentences


def _described(verdicts: _Verdicts, system: str, rows: pd.DataFrame) -> str:
    """Name a system with the leads that decided its verdict."""
    parts = []
    for row in rows.itertuples():
        lead, bounds = verdicts.numbers(row)
        text = bounds if pd.isna(row.lower_bound) else f"lead {lead}, bounds {bounds}"
        parts.append(f"{row.question}: {text}" if "question" in rows else text)
    return f"{system} ({'; '.join(parts)})"


def _level_sentence(verdicts: _Verdicts) -> str:
    systems = len(verdicts.by_system)
    text = "The confidence bounds are one-sided at 2.5% each"
    if systems > 1:
        text += f", before Bonferroni's correction over {counted(systems, 'system')}"
    if "question" in verdicts.table:
        return (
            f"{text}. A system had to pass on every question, and failed if it failed on any, so "
            "the upper bounds have Bonferroni's correction over the questions."
        )
    return f"{text}."


def _methods(verdicts: _Verdicts) -> list[str]:
    return [
        f"Non-inferiority to {verdicts.baseline} was tested with a margin of {verdicts.margin} in "
        f"{verdicts.measure}. A system passed if the lower confidence bound of its lead was above "
        f"−{verdicts.margin}, failed if the upper bound was below that, and was otherwise "
        "undecided.",
        _level_sentence(verdicts),
        *verdicts.bounds_sentences,
        *verdicts.remarks,
    ]


def _display(verdicts: _Verdicts) -> Display:
    table = verdicts.table
    names, results = {"system": "System"}, {"verdict": "Verdict"}
    if "question" in table:
        names["question"], results["system_verdict"] = "Question", "All questions"
    rows = [
        [
            *(getattr(row, name) for name in names),
            *verdicts.numbers(row),
            *(getattr(row, name) for name in results),
        ]
        for row in table.itertuples()
    ]
    caption = [
        *verdicts.labels,
        f"Non-inferiority to {verdicts.baseline} in {verdicts.measure}.",
        f"The lead is {verdicts.lead_meaning}. It is positive where the system is better.",
        f"A pass has both bounds above −{verdicts.margin}, and a fail has both below.",
        *verdicts.remarks,
        _level_sentence(verdicts),
    ]
    headers = [*names.values(), "Lead", "Bounds", *results.values()]
    return Display(headers, rows, " ".join(caption), len(names))


def _draw(table: pd.DataFrame, measure: str, axes: "Axes") -> None:
    from mos_analysis.palette import GREY, short
    from mos_analysis.plots.style import one_row_each

    baseline, margin = table["baseline"].iloc[0], table["margin"].iloc[0]
    labels = table["system"].map(short)
    if "question" in table:
        labels += ", " + table["question"].map(short)
    verdicts = table["verdict"].mask(table["lower_bound"].isna(), "cannot be tested")
    rows = one_row_each(axes, list(labels + ": " + verdicts))
    for verdict, (colour, marker) in STYLES.items():
        is_own = (table["verdict"] == verdict).to_numpy()
        own = table[is_own]
        axes.hlines(rows[is_own], own["lower_bound"], own["upper_bound"], colour, linewidth=1.8)
        axes.plot(own["lead"], rows[is_own], marker, color=colour)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.axvline(-margin, color="black", linestyle="--", linewidth=1, zorder=0)
    axes.set_xlabel(
        f"Lead over {short(baseline)} in {measure}\n"
        f"Right is better. Dashed: the margin, −{margin:g}.",
        parse_math=False,
    )
