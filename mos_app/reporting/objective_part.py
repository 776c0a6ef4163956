"""The part of a report on objective scores, which is the whole report if there are no ratings."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from mos_analysis.formatting import number
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.objective.channels import MIXED_DOWN, PER_CHANNEL
from mos_analysis.objective.marks import unprocessed_system
from mos_analysis.objective.pesq_metric import SPLIT_NOTE
from mos_analysis.phrases import apart_from, counted, joined, listing, some_of
from mos_analysis.score_analysis import ScoreAnalysis
from mos_app.io.tables.formats import Display, to_latex, to_markdown
from mos_app.sources.costs import Cost

from . import objective_tables as tables
from .costs import with_costs
from .objective_captions import failure_sentences, items_sentences
from .score_caveats import borrowed_delay_sentences, comparability_sentences


@dataclass(frozen=True)
class ObjectivePart:
    """The tables of objective scores in a report, and the caveats that go with them."""

    table: Display
    improvements: Display | None
    breakdowns: Mapping[str, Display]
    means: Display
    pairs: Display
    worst: Display
    caveats: list[str]

    @classmethod
    def of(cls, analysis: ScoreAnalysis, scores: pd.DataFrame, remark: str) -> "ObjectivePart":
        """Build all tables. `remark` starts the caption of each one that is meant for a paper."""
        return cls(
            tables.paper_table(analysis, remark),
            tables.improvements_table(analysis, remark) if len(analysis.improvements) else None,
            tables.breakdown_tables(analysis, remark),
            tables.means_table(analysis),
            tables.pairs_table(analysis),
            tables.worst_table(analysis),
            score_caveats(analysis, scores),
        )

    def with_costs(self, costs: Mapping[str, Cost]) -> "ObjectivePart":
        """Add the systems' real-time factors and look-aheads to the paper's table."""
        return replace(self, table=with_costs(self.table, costs))

    def files(self, main_name: str) -> dict[str, str]:
        """Return the text of the tables that are meant for a paper, by file name."""
        displays = {main_name: self.table}
        if self.improvements:
            displays["objective-improvements"] = self.improvements
        for index, (attribute, display) in enumerate(self.breakdowns.items(), start=1):
            name = f"objective-by-{attribute.lower()}"
            if name in displays or not re.fullmatch(r"[\w-]{1,30}", attribute, re.ASCII):
                name = f"objective-by-{index}"
            displays[name] = display
        return table_files(displays)


def table_files(displays: Mapping[str, Display]) -> dict[str, str]:
    """Return each table as Markdown and as LaTeX, by file name."""
    forms = {"md": to_markdown, "tex": to_latex}
    return {
        f"{name}.{kind}": form(display)
        for name, display in displays.items()
        for kind, form in forms.items()
    }


def score_caveats(analysis: ScoreAnalysis, scores: pd.DataFrame) -> list[str]:
    """Return a sentence for each reason why some of these scores cannot simply be compared."""
    return [*items_sentences(analysis), *comparability_sentences(scores)]


def score_findings(analysis: ScoreAnalysis) -> list[str]:
    """Say for each metric which system is best and how surely, or why none can be named."""
    sentences = []
    for name in analysis.metrics:
        pairs = analysis.pairs[analysis.pairs["metric"] == name].dropna(subset="difference")
        if len(pairs):
            sentences.append(f"{analysis.metrics[name].label}: {_verdict(analysis, name, pairs)}")
    return sentences or ["There is nothing to compare: no two systems have scores in one metric."]


def _verdict(analysis: ScoreAnalysis, name: str, pairs: pd.DataFrame) -> str:
    metric = analysis.metrics[name]
    if not metric.direction:
        differing, tested = int((pairs["p_holm"] < ALPHA).sum()), int(pairs["p"].count())
        return (
            f"{differing:,} of {counted(tested, 'tested pair')} of systems "
            f"{'differs' if differing == 1 else 'differ'} significantly. No winner is named, since "
            "the direction of this metric is not known."
        )
    if not analysis.has_winner(name):
        return "no winner is named, since the systems' means cannot be compared."
    means = analysis.systems[analysis.systems["metric"] == name].set_index("system")["mean"]
    means = means[means.index.isin([*pairs["system_a"], *pairs["system_b"]])]
    best = (means * metric.direction).idxmax()
    score = number(means[best], metric.decimals)
    apart = apart_from(analysis.controls, capital=False)
    if len(tied := means.index[means == means[best]]) > 1:
        return f"{apart}{some_of(tied)} share the best mean ({score})."
    own = pairs[(pairs["system_a"] == best) | (pairs["system_b"] == best)]
    is_first = own["system_a"] == best
    rivals = own["system_b"].where(is_first, own["system_a"])
    is_ahead = own["difference"].where(is_first, -own["difference"]) * metric.direction > 0
    beaten = set(rivals[is_ahead & (own["p_holm"] < ALPHA)])
    if close := [each for each in means.index if each not in {best, *beaten}]:
        return f"{apart}{best} is best ({score}), but not shown to be better than {listing(close)}."
    # Controls, and systems with no scores in this metric, were not tested.
    is_everyone = len(means) == analysis.systems["system"].nunique()
    others = "every other system" if is_everyone else listing(rivals, 8)
    return f"{apart}{best} is best ({score}), significantly better than {others}."


def scores_statement(
    analysis: ScoreAnalysis,
    scores: pd.DataFrame,
    scored_here: Collection[str],
    scored_earlier: Collection[str] = (),
    opening: str = "Objective scores are",
) -> str:
    """Describe the metrics and the handling of unusual files, for the methods paragraph.

    The metrics in `scored_earlier` are from a file that this version of `mos score` wrote. Their
    variant is known, but not the version of their engine, which may have been another machine's.
    """
    computed = analysis.systems["metric"][analysis.systems["n"] > 0].unique()
    if not len(computed):
        return ""
    cited = dict.fromkeys(
        replace(analysis.metrics[name], engine="").cited()
        if name in scored_earlier
        else analysis.metrics[name].cited(name in scored_here)
        for name in computed
    )
    text = f"{opening} {joined(list(cited))}."
    if split := sum(SPLIT_NOTE in str(note) for note in scores.get("note", ())):
        text += (
            f" PESQ is a length-weighted mean of pieces for {counted(split, 'file')} too long for "
            "its engine."
        )
    baseline = unprocessed_system(scores, list(analysis.improvements["baseline"].unique()))
    if baseline:
        text += " Improvements are over the unprocessed recording."
    caveats = [*score_caveats(analysis, scores), *failure_sentences(analysis)]
    return " ".join([text, *channel_sentences(scores), *borrowed_delay_sentences(scores), *caveats])


def channel_sentences(scores: pd.DataFrame) -> list[str]:
    """Say how audio with several channels was scored."""
    notes = [str(note) for note in scores.get("note", ())]
    counts = {way: sum(way in note for note in notes) for way in (PER_CHANNEL, MIXED_DOWN)}
    return [
        f"Audio with several channels ({counted(count, 'file')}) was {way}."
        for way, count in counts.items()
        if count
    ]
