"""What the results say, in plain words. The outcome supplies the sentences on its own tests."""

from mos_analysis.analysis import Analysis
from mos_analysis.objective.marks import unprocessed_system
from mos_analysis.outcomes.sentences import shared_sentences
from mos_analysis.panel_text import panel_findings
from mos_analysis.phrases import counted, listing, some_of
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.people import headcount
from mos_app.results.results import Results
from mos_app.results.supplement import findings_of

from .history import left_out_sentences
from .metric_findings import metric_findings
from .stopping_text import stopping_findings


def findings(results: Results, analysis: Analysis) -> list[str]:
    """Return the sentences that open a report, for one question. The first is the main result."""
    verdict = findings_of(results.supplements, opening=True) if analysis is results.overall else []
    return [*verdict, *question_findings(results, analysis)]


def question_findings(results: Results, analysis: Analysis) -> list[str]:
    """Return one question's findings, without any verdict on all questions that precedes them."""
    loaded, outcome = results.ratings, analysis.outcome
    sentences = [
        *outcome.main_findings(analysis),
        *stopping_findings(loaded),
        *panel_findings(analysis, outcome.decimals, outcome.unit),
        *outcome.further_findings(analysis),
        shared_sentences(analysis.ratings, analysis.sentence_name),
        _exclusions(loaded, analysis),
    ]
    if not loaded.simulated:  # Made-up opinions can say nothing against a metric.
        by_metric = results.objective.by_metric if results.objective else {}
        spoilt = [name for name, found in by_metric.items() if found.doubtful_systems]
        sentences += metric_findings(analysis, spoilt)
    sentences.append(_unlike_items(analysis))
    if analysis is results.overall:
        sentences.append(str(results.withheld or ""))
        sentences.append(_unrated(loaded))
        sentences += findings_of(results.supplements, opening=False)
        if count := len(loaded.amendments):
            sentences.append(f"{counted(count, 'amendment')} changed the test while it ran.")
        sentences += left_out_sentences(loaded)
    return list(filter(None, sentences))


def _exclusions(loaded: LoadedRatings, analysis: Analysis) -> str:
    listeners, changed = analysis.listeners, analysis.changed_by_exclusions
    if not listeners["excluded"].any():
        return ""
    text = f"{headcount(loaded, listeners['listener']).exclusion_clause(of_all=True)}."
    if analysis.pairs["p"].isna().all() and changed.empty:
        return text
    if changed.empty:
        return f"{text} No pair's verdict depends on that."
    names = listing(f"{row.system_a} against {row.system_b}" for row in changed.itertuples())
    return f"{text} With everyone included, the verdict changes for {names}."


def _unrated(loaded: LoadedRatings) -> str:
    """Name the systems that the table of ratings lacks, such as one that was just added."""
    scores = loaded.scores
    scored = set() if scores is None else set(scores["system"])
    unrated = scored.union(loaded.design.systems if loaded.design else ()) - loaded.systems
    if scores is not None:
        # CCR compares each system with the unprocessed recording, which is never rated itself.
        unrated -= {unprocessed_system(scores, unrated)}
    if not unrated:
        return ""
    has, them = ("has", "it") if len(unrated) == 1 else ("have", "them")
    where = "only the objective results" if unrated & scored else "these results do not"
    return f"{some_of(sorted(unrated))} {has} no ratings, so {where} include {them}."


def _unlike_items(analysis: Analysis) -> str:
    """Warn if the systems were heard on different items, which a plain mean confounds."""
    if analysis.fewest_items >= 0.75 * analysis.sample_sizes["item"]:
        return ""
    return (
        "The systems were not all rated on the same items, so their differences partly reflect "
        "the items."
    )
