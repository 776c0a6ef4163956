"""Analyses files of objective scores by themselves, and decides which way each metric is better."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from mos_analysis.objective.columns import BOOKKEEPING, UNSCORED, Metrics, is_same_name, metrics_of
from mos_analysis.objective.directions import Direction
from mos_analysis.objective.marks import WHY_WITHHELD, withheld_in, without_withheld
from mos_analysis.objective.metrics import METRICS
from mos_analysis.phrases import counted, listing
from mos_analysis.ratings import joined_attributes
from mos_analysis.score_analysis import ScoreAnalysis, analyse_scores
from mos_analysis.shared_sentences import SENTENCE, sentences_in, with_sentences
from mos_app.errors import UserError
from mos_app.importers.factor_columns import without_shared_factors
from mos_app.importers.item_attributes import read_items
from mos_app.importers.recognition import InputFile
from mos_app.importers.score_files import scores_in
from mos_app.importers.sentences import sharing_remark, with_sentences_by_name
from mos_app.importers.wide_scores import WIDE_FORMAT
from mos_app.sources.costs import Cost
from mos_app.sources.selection import describe_gaps

from .costs import cost_tables, costs_in
from .options import Options
from .source_names import naming_source, short_names
from .supplement import Supplement, tables_of

USUAL_PATTERNS = ("{item}_*", "{item}_{item}_*", "*_{item}")


@dataclass(frozen=True, repr=False, eq=False)
class ScoreResults:
    """All numbers of a report that has objective scores and no ratings."""

    title: str
    scores: pd.DataFrame
    analysis: ScoreAnalysis
    notes: Sequence[str]
    inputs: Sequence[Path]
    controls: Sequence[str]
    left_out: str  # such as "the system noisy"
    mean_ratings: Sequence[str]  # the columns that are known to be means of listeners' ratings
    dropped_items: int  # by --common-items
    items: pd.DataFrame | None  # the attributes
    supplements: Sequence[Supplement] = ()
    costs: Mapping[str, Cost] = field(default_factory=dict)  # by system
    scored_earlier: Sequence[str] = ()  # the metrics from a file of this version's `mos score`

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return all tables, by the names of their CSV files.

        Returns
        -------
        dict of str to pandas.DataFrame
        """
        return self.analysis.tables() | cost_tables(self.costs) | tables_of(self.supplements)


def usable_scores(scores: pd.DataFrame) -> pd.DataFrame | None:
    """Return a table without its withheld metrics, or None if that leaves no scores."""
    kept = without_withheld(scores)
    return kept if set(kept).difference(BOOKKEEPING) else None


def chosen_directions(
    scores: pd.DataFrame, options: Options, mean_ratings: Sequence[str] = ()
) -> Metrics:
    """Find the metrics and their directions. By default, a higher mean rating is better."""
    rated = [
        name
        for name in mean_ratings
        if not any(is_same_name(name, each) for each in options.lower_is_better)
    ]
    return metrics_of(scores, options.lower_is_better, [*options.higher_is_better, *rated])


def direction_notes(metrics: Metrics) -> list[str]:
    """Say which direction other programs' metrics were taken to have, and how to change it."""
    ways = {
        Direction.HIGHER: "Higher is taken as better in {}. --lower-is-better NAME says otherwise.",
        Direction.LOWER: "Lower is taken as better in {}. --higher-is-better NAME says otherwise.",
        Direction.UNKNOWN: (
            "It is not known whether higher or lower is better in {}. Say so with "
            "--higher-is-better NAME or --lower-is-better NAME."
        ),
    }
    foreign = {name: each.direction for name, each in metrics.items() if name not in METRICS}
    return [
        sentence.format(listing(names, 40))
        for way, sentence in ways.items()
        if (names := [name for name in foreign if foreign[name] is way])
    ]


def analyse_alone(files: Sequence[InputFile], options: Options) -> ScoreResults:
    """Analyse files of objective scores, with no ratings beside them."""
    source = listing(file.path for file in files)
    unusable = {
        "--metric": options.metrics,
        "--reference-is-clean, which is for `mos score`": options.reference_is_clean,
        "--language": options.language,
        "--screen": options.screen,
        "--margin": options.margin and not options.not_worse_than,
        "--listeners": options.listeners,
        "--mixed-model": options.mixed,
        **{
            f"--{name.replace('_', '-')}": value
            for name, value in vars(options.hints.for_ratings_alone).items()
            if (name, value) != ("format", WIDE_FORMAT)
        },
    }
    if given_in_vain := [option for option, value in unusable.items() if value]:
        raise UserError(
            f"{source} holds scores, not ratings or audio. Leave out {listing(given_in_vain, 10)}."
        )
    given = scores_in(files, metrics=options.stated_metrics)
    table, notes, lacking = given.table, list(given.notes), set[str]()
    if withheld := withheld_in(table):
        # Unless --score names the metric, a margin may be meant for one that is withheld.
        is_unclear = options.not_worse_than and not options.hints.score
        with naming_source(source):
            withheld.refuse(options.hints.score)
            withheld.refuse(withheld.metrics if is_unclear or usable_scores(table) is None else ())
        # The doubt stays even if the system that raised it is left out.
        table = table.assign(**{WHY_WITHHELD: withheld.reason})
    options.require_known(source, table["system"].unique(), table["item"].unique())
    table = table[
        ~table["system"].isin(options.without_systems) & ~table["item"].isin(options.without_items)
    ]
    if gaps := _gaps(table):
        lacking = set().union(*gaps.values())
        if lacking >= set(table["item"]):
            pattern = _pairing_pattern(files, options)
            remedy = f'give --pattern "{pattern}"' if pattern else "name them alike in the table"
            raise UserError(
                f"{source} has no item that every system was scored on: {describe_gaps(gaps)}. If "
                f"these are the same items under other names, {remedy}. Otherwise score all "
                "systems on the same items."
            )
        if not options.common_items:
            raise UserError(
                f"{source}: {describe_gaps(gaps)}, so the means would be of different items. Score "
                "those too, or give --common-items to leave them out for all."
            )
        table = table[~table["item"].isin(lacking)]
        notes.append(f"Left out {counted(len(lacking), 'item')}: {describe_gaps(gaps)}.")
    if table.empty:
        raise UserError(f"{source}: no score is left. Check the names of the items and systems.")
    items = given.attributes
    if options.items:
        listed = read_items(options.items, set(table["item"]))
        notes += sharing_remark(listed, options.items.name)
        items = without_shared_factors(items, listed, options.by, (source, str(options.items)))
        items = joined_attributes(items, listed)
    if SENTENCE not in table:
        items, by_name = with_sentences_by_name(items, table["item"], options.hints.ignore)
        notes += by_name
    with naming_source(source):
        costs = costs_in(table)
        metrics = chosen_directions(table, options, given.mean_ratings)
        analysis = analyse_scores(
            table,
            metrics=metrics,
            items=items,
            baseline=options.baseline,
            against=options.against,
            controls=options.controls,
        )
    return ScoreResults(
        options.title or listing(short_names(given.paths), 3),
        with_sentences(without_withheld(table), sentences_in(items)),
        analysis,
        notes + direction_notes(metrics),
        [*given.paths, *filter(None, [options.items])],
        options.controls,
        options.left_out,
        given.mean_ratings,
        len(lacking),
        items,
        costs=costs,
        scored_earlier=given.scored_earlier,
    )


def _pairing_pattern(files: Sequence[InputFile], options: Options) -> str | None:
    """Find a usual pattern of file names that gives all systems the same items, if one does."""
    for pattern in USUAL_PATTERNS:
        tried = [replace(file, hints=replace(file.hints, pattern=pattern)) for file in files]
        try:
            if not _gaps(scores_in(tried, metrics=options.stated_metrics).table):
                return pattern
        except UserError:
            continue
    return None


def _gaps(table: pd.DataFrame) -> dict[str, list[str]]:
    """List for each system the items that it lacks in a metric that it has for other items."""
    gaps: dict[str, set[str]] = {}
    for rows in rows_by_metric(table).values():
        items = set(rows["item"])
        for system, own in rows.groupby("system", sort=False)["item"]:
            gaps.setdefault(str(system), set()).update(items.difference(own))
    return {system: sorted(items) for system, items in gaps.items() if items}


def rows_by_metric(table: pd.DataFrame) -> Mapping[str, pd.DataFrame]:
    """Return for each metric the rows for which some input tried to compute it."""
    if UNSCORED not in table:
        return {"": table}
    untried = table[UNSCORED].str.split("|")
    names: Collection[str] = [name for name in table if name not in BOOKKEEPING]
    return {name: table[[name not in each for each in untried]] for name in names}
