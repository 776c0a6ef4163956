"""A methods paragraph with the study's real design, counts, exclusions and versions."""

from collections.abc import Collection
from importlib.metadata import version

import pandas as pd

from mos_analysis.export_columns import STUDY
from mos_analysis.formatting import number
from mos_analysis.inference import estimates
from mos_analysis.labels import distinct
from mos_analysis.linking import LINKED
from mos_analysis.objective.marks import needing_clean_speech
from mos_analysis.outcomes.sentences import methods_used, shared_sentences
from mos_analysis.panel_text import link_methods
from mos_analysis.phrases import counted, joined
from mos_analysis.screening import described
from mos_app.design.blocks import describe_blocks
from mos_app.design.check_trials import gold_slip_rate
from mos_app.design.design import Design
from mos_app.design.own_trials import NOUNS, USES, of_use
from mos_app.results.loaded_ratings import (
    BY_EXPERIMENTER,
    REPEATED_SESSION,
    UNPROCESSED_NAME,
    LoadedRatings,
    Turnout,
)
from mos_app.results.people import headcount
from mos_app.results.results import Results

from .history import amendment_sentences, left_out_sentences
from .objective_part import scores_statement
from .rating_tables import labels_of, untested_controls
from .session_text import CHECKS, session_sentences
from .shared_listeners import shared_listener_sentences
from .stopping_text import section_stopping, stopping_method

ORDERS = {
    "shuffled": "",
    "by-item": ", with all systems of an item in a row",
}


def methods_paragraph(results: Results) -> str:
    """Write the methods paragraph, ready to paste into a paper."""
    loaded = results.ratings
    parts = [*labels_of(loaded)]
    if whole := study_sentences(loaded):
        names = dict.fromkeys(each.section for each in loaded.parts or [loaded] if each.section)
        scope = (
            "Of any study in sections, the rest uses only" if loaded.parts else "The rest is about"
        )
        parts += [*whole, f"{scope} the section {joined(list(names), 'or')}."]
    return " ".join(filter(None, [*parts, *own_sentences(results), software_sentence()]))


def study_sentences(loaded: LoadedRatings) -> list[str]:
    """Describe each study in sections that these ratings are from, without any one section."""
    parts = []
    for test in loaded.parts or [loaded]:
        if test.session is None:
            continue
        if loaded.parts:
            parts.append(f"One of the pooled tests was {test.title}.")
        parts += session_sentences(test.session, _absent(test.turnout))
        parts += [*test.admission, stopping_method(test)]
    return list(filter(None, parts))


def own_sentences(results: Results) -> list[str]:
    """Describe a test and its analysis. Of a section, leave out what `study_sentences` says."""
    loaded = results.ratings
    parts = [_sample(results), *left_out_sentences(loaded)]
    # A file may hold several studies, as that of an earlier pooled report does.
    tests = len(loaded.parts) or (
        len(distinct(loaded.table[STUDY])) if STUDY in loaded.table else 1
    )
    if tests > 1:
        parts.append(f"The ratings are pooled from {tests} tests.")
        parts += shared_listener_sentences(loaded)
    for test in loaded.parts or [loaded]:
        if loaded.parts:
            listeners = counted(test.counted["listener"].nunique(), "listener")
            parts += [f"{test.title} had {listeners}.", *_turnout(test)]
        parts += _procedure(test.design, test.session_lengths) if test.design else []
        parts += [_spelling(test), *amendment_sentences(test), *_own_rules(test)]
    parts += [
        loaded.anchoring,
        loaded.outcome.meaning,
        _exclusions(loaded),
        shared_sentences(results.overall.ratings, results.overall.sentence_name),
        *_inference(results),
        *(sentence for each in results.supplements for sentence in each.methods),
        _unprocessed(results),
        _objective(results),
        results.withheld.statement if results.withheld else "",
    ]
    return list(filter(None, parts))


def software_sentence() -> str:
    """Name the releases that the numbers come from."""
    packages = ("mos-app", "scipy")
    return f"The analysis used {joined([f'{name} {version(name)}' for name in packages])}."


def design_sentences(loaded: LoadedRatings) -> str:
    """Describe how one study was run and screened, without its amendments or any result."""
    assert loaded.design is not None
    parts = _procedure(loaded.design, loaded.session_lengths)
    parts += [loaded.outcome.meaning, _spelling(loaded), *_own_rules(loaded), _exclusions(loaded)]
    if loaded.session:
        parts += [f"That describes the section {loaded.section}.", *study_sentences(loaded)]
    return " ".join(filter(None, parts))


def _sample(results: Results) -> str:
    loaded, ratings = results.ratings, results.ratings.counted
    ends = dict.fromkeys(outcome.scale for outcome in loaded.outcomes.values())
    scales = [f"a scale of {low:g} to {high:g}".replace("-", "−") for low, high in ends]
    who = "simulated listener" if loaded.simulated else "listener"
    systems = len(loaded.systems_in(ratings))
    text = (
        f"{counted(headcount(loaded, distinct(ratings['listener'])).people, who)} "
        f"gave {counted(len(ratings), 'rating')} of {counted(systems, 'system')}"
    )
    if (items := distinct(ratings["item"]).dropna()).any():
        text += f" on {counted(len(items), 'item')}"
    if loaded.method:
        title = loaded.method.title
        text += f", in {'an' if title[0] in 'aeiou' else 'a'} {title}"
    text += f"{loaded.outcome.test_phrase(scales, loaded.method is not None)}."
    # Someone who left one pooled test may have finished another, so each test has its own counts.
    return " ".join([text, *([] if loaded.parts else _turnout(loaded))])


def _turnout(test: LoadedRatings) -> list[str]:
    """Say how many did not take the whole test. This follows the number of its listeners."""
    unfinished = test.turnout.unfinished
    sentences = [f"{unfinished:,} of them did not finish."] if unfinished else []
    # Those who are absent from a study in sections are counted with the whole study.
    return sentences if test.session else sentences + _absent(test.turnout)


def _absent(turnout: Turnout) -> list[str]:
    sentences = (
        (
            turnout.withheld,
            "{:,} more began rating but did not finish, and their data was left out.",
        ),
        (turnout.withdrawn, "{:,} more withdrew, and their data was deleted."),
        (turnout.erased, "The experimenter deleted the data of {:,} more."),
        (turnout.dismissed, "{:,} more failed the headphone check twice, and rated nothing."),
        (turnout.turned_away, "{:,} more gave an intake answer that was not admitted."),
        (turnout.over_quota, "{:,} more came when their group's quota was full."),
        (turnout.unqualified, "{:,} of all who began failed a qualification, and went no further."),
    )
    return [text.format(count) for count, text in sentences if count]


def _procedure(design: Design, lengths: Collection[int]) -> list[str]:
    experiment, layout = design.experiment, design.layout
    share = (
        f"{layout.trials:,} of the {len(design.grid):,}"
        if design.is_partial
        else f"all {layout.trials:,}"
    )
    if lengths:  # Before an amendment, the whole test may have had another number of trials.
        share = " to ".join(f"{each:,}" for each in sorted({min(lengths), max(lengths)}))
    practice = f", after {counted(layout.practice, 'unscored practice trial')}"
    given = f"{share} trials in a random order of their own{ORDERS[experiment.order]}"
    if layout.is_adaptive:
        most = max([layout.trials, *lengths])
        given = f"up to {counted(most, 'trial')}, chosen from their earlier answers"
    parts = [
        _stimuli(design),
        f"Listeners were blind to the systems, and each was given {given}"
        f"{practice if layout.practice else ''}.",
        design.procedure,
        describe_blocks(design),
    ]
    if experiment.restart_on_switch:
        parts.append("A switch between clips restarted playback.")
    if experiment.plays_items_once:
        # An amendment may have brought the rule for sentences to a study that began without it.
        sentence = design.method.outcome_for(design.item(design.items[0])).sentence_name
        unit = f"a {sentence}" if layout.sentences and not design.amendments else "an item"
        parts.append(f"No listener heard {unit} twice{' in this section' * bool(design.section)}.")
    if design.added_systems:
        parts.append(f"The systems include the hidden {joined(design.added_systems)}.")
    if design.anchors:
        parts.append(f"The anchor audio ({joined(design.anchors)}) was the experimenter's own.")
    for question in design.questions.values():
        # A method that words each trial's choices itself does not show the question's labels.
        are_shown = question.labels and not design.method.has_own_choices
        labels = f" ({' / '.join(question.labels)})." if are_shown else ""
        parts.append(f"Listeners were asked “{question.text}”{labels}")
    if len(design.questions) > 1 and design.controls:
        parts.append("Any screening by the controls went by the last question alone.")
    checks = [text for name, text in CHECKS.items() if getattr(experiment.checks, name)]
    if checks and not design.section:
        parts.append(f"Sessions included {joined(checks)}.")
    return parts + _own_clips(design)


def _own_clips(design: Design) -> list[str]:
    sentences = {
        "gold": "In place of generated gold clips, the experimenter supplied {} with expected "
        f"answers, of which each listener got {design.layout.gold}.",
        "training": "Listeners first took {} of the experimenter's, unscored, and were told after "
        "each whether their answer was in the expected range.",
        "example": "Listeners could play {} of the experimenter's at the ends of the scales.",
    }
    counts = {use: len(of_use(design.own_trials, use)) for use in USES}
    return [sentences[use].format(counted(n, NOUNS[use])) for use, n in counts.items() if n]


def _stimuli(design: Design) -> str:
    gain, experiment = number(design.level_dbov, 1), design.experiment
    lowered = f", all with a gain of {gain} dB against clipping" if design.level_dbov else ""
    level = {
        "speech": f"an active speech level of {gain} dBov (following ITU-T P.56)",
        "loudness": f"a loudness of {gain} LUFS (following ITU-R BS.1770)",
        "as-is": f"their own levels{lowered}",
    }[experiment.level]
    form = "stereo" if design.channels == 2 else "mixed to mono" if experiment.mix_down else "mono"
    form += f" in {experiment.bits} bits" if experiment.bits > 16 else ""
    return f"Stimuli were {form}, at {design.rate / 1000:g} kHz and {level}."


def _spelling(loaded: LoadedRatings) -> str:
    if not loaded.respelled:
        return ""
    return (
        f"Spelling slips were accepted in {counted(loaded.respelled, 'answer')}, from a list "
        "that showed no systems."
    )


def _own_rules(loaded: LoadedRatings) -> list[str]:
    """Describe a test's screening and stopping, or the little of them that is a section's own."""
    if loaded.session and loaded.design:
        return [section_stopping(loaded)]
    return [*loaded.admission, _rules(loaded), stopping_method(loaded)]


def _rules(loaded: LoadedRatings) -> str:
    design, applied, asked = loaded.design, loaded.screening.applied, None
    if design and not design.amendments:  # an amendment may change the number of checks
        asked = design.layout.gold * ("gold" in applied) + design.layout.traps * ("trap" in applied)
    gold = design.layout.gold * ("gold" in applied) if design else 0
    rules = described(applied, asked, gold, gold_slip_rate([design.experiment] if design else []))
    return f"Screening flagged any listener who {joined(rules, 'or')}." if rules else ""


def _exclusions(loaded: LoadedRatings) -> str:
    text = ""
    rated = set(distinct(loaded.counted["listener"]))
    if kept_anyway := len(rated & loaded.screening.flagged.keys() - loaded.exclusions.keys()):
        text += f"The experimenter kept {counted(kept_anyway, 'flagged listener')}. "
    if not loaded.exclusions:
        # Another tool may have screened its listeners before it wrote the file.
        is_from_elsewhere = not (loaded.design or loaded.wordings)
        where = "in this section " if loaded.session else "in the data " * is_from_elsewhere
        return text + f"No listener {where}was excluded."
    kept = ~loaded.counted["listener"].isin(list(loaded.exclusions))
    count = headcount(loaded, sorted(rated | loaded.exclusions.keys()))
    text += count.exclusion_clause(of_all=False)
    reasons = count.excluded_people + count.excluded_sessions
    named = {
        BY_EXPERIMENTER: "by the experimenter",
        REPEATED_SESSION: "as a person's other session",
    }
    if parts := [f"{reasons.count(why):,} {how}" for why, how in named.items() if why in reasons]:
        text += f" ({joined(parts)})"
    left = counted(count.people - len(count.excluded_people), "listener")
    return f"{text}, which leaves {left} and {counted(int(kept.sum()), 'rating')}."


def _inference(results: Results) -> list[str]:
    """Describe the intervals and tests. The outcome describes those of its own."""
    overall, family = results.overall, results.overall.family
    if not (parts := overall.outcome.inference_sentences(results.analyses)):
        return ["The ratings were too few, or too much alike, for confidence intervals or tests."]
    used, pairs = methods_used(results.analyses), pd.concat(each.pairs for each in results.analyses)
    if family.looks:
        parts.append(
            "To allow for early stopping, the systems and pairs have repeated confidence intervals "
            "and p values (Jennison and Turnbull), with a cubic alpha-spending function (Kim and "
            "DeMets) and an overall level of 5%."
        )
    if "listeners" in pairs:
        parts.append(
            f"Each pair{' that met' if LINKED in used else ''} was compared only within the groups "
            "of listeners who could hear both systems, with those groups weighted alike for both."
        )
    parts += link_methods(results.analyses)
    if controls := untested_controls(overall):
        parts.append(f"The controls ({', '.join(controls)}) took no part in the comparisons.")
    if estimates.TWO_WAY in used and estimates.JACKKNIFE in used:
        parts.append(
            "The analysis of variance was used wherever every listener had rated every item."
        )
    if family.margin is not None and pairs["p_equivalent"].notna().any():
        parts.append(
            f"Equivalence was tested by two one-sided tests with a margin of {family.margin:g}."
        )
    if overall.mixed:
        parts.append(
            "A linear mixed model with random effects of listener, item and their interactions "
            "with system was fitted by REML as a secondary analysis."
        )
    return parts


def _unprocessed(results: Results) -> str:
    """Say what part the unprocessed recording had, for the listeners and for the metrics."""
    loaded, sentences = results.ratings, []
    if is_rated := loaded.unprocessed_system in loaded.systems:
        sentences.append(f"The system {loaded.unprocessed_system} is the unprocessed recording.")
    is_scored = set(needing_clean_speech(results.metrics)).intersection(loaded.scored_here)
    if is_scored and (is_rated or loaded.reference_name == UNPROCESSED_NAME):
        sentences.append(
            "Metrics that need a reference were computed against the clean speech, and not against "
            "the unprocessed recording."
        )
    return " ".join(sentences)


def _objective(results: Results) -> str:
    loaded = results.ratings
    if results.objective is None or loaded.scores is None:
        return ""
    return scores_statement(
        results.objective, loaded.scores, loaded.scored_here, loaded.scored_earlier
    )
