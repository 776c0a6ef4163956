"""Chooses a study's screening rules, and applies them and the experimenter's decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mos_analysis.phrases import joined
from mos_analysis.screening import CONTROL_RULES, PanelCounts, ScreeningResult, apply_rules
from mos_app.design.check_trials import gold_slip_rate
from mos_app.results.loaded_ratings import (
    BY_EXPERIMENTER,
    REPEATED_SESSION,
)
from mos_app.results.options import Options
from mos_app.results.rules import chosen_controls
from mos_app.store.collected import (
    Collected,
)
from mos_app.study.folder.stored_study import StoredStudy

from .admission import DISMISSALS

VARIED_TRIALS = 20  # in fewer, an honest listener may well give one score throughout


def study_screening(
    study: StoredStudy,
    collected: Collected,
    options: Options,
    everyone: Mapping[str, PanelCounts] | None = None,
) -> ScreeningResult:
    """Apply the screening rules to ratings and checks. `everyone` is as in `apply_rules`."""
    people = collected.listeners
    # Of two attempts at the headphone check, the later one counts.
    checks = collected.checks.replace({"kind": {"headphones_again": "headphones"}})
    checks = checks.drop_duplicates(["listener", "kind"], keep="last")
    # A missed sound check is asked again, so its misses are counted with the listener.
    misses = people.set_index("listener")["volume_misses"]
    asked = checks["asked"] + checks["listener"].map(misses).where(checks["kind"] == "volume", 0)
    rules, controls = study_rules(study, options), study_controls(study, options)
    scale = study.design.experiment.scale
    slip_rate = gold_slip_rate(each.design.experiment for each in study.sections)
    return apply_rules(
        collected.ratings, rules, scale, controls, checks.assign(asked=asked), slip_rate, everyone
    )


def with_flags_of(
    section: StoredStudy, theirs: ScreeningResult, screening: ScreeningResult
) -> ScreeningResult:
    """Add the listeners whom another section flags. A listener is in or out of the whole study."""
    name = section.design.section
    others = {who: f"in the section {name}, {why}" for who, why in theirs.flagged.items()}
    return replace(screening, flagged=others | screening.flagged)


def study_rules(study: StoredStudy, options: Options) -> Sequence[str]:
    """Return the screening rules of the options, or of study.toml, or else the usual ones."""
    chosen = study.settings.screening.rules if options.screen is None else options.screen
    return _usual_rules(study, study_controls(study, options)) if chosen is None else chosen


def exclusions(collected: Collected, screening: ScreeningResult) -> dict[str, str]:
    """Return whom to exclude and why. The experimenter's decisions overrule the screening.

    Nothing overrules a dismissal, since that listener never took the paid part. And only one
    session of each person counts.

    What the experimenter typed is left out: it may name a person, and these reasons are published.
    """
    excluded = dict(screening.flagged)
    for person in collected.listeners.dropna(subset="decision").itertuples():
        excluded.pop(person.listener, None)
        if person.decision == "exclude":
            excluded[person.listener] = BY_EXPERIMENTER
    people = collected.listeners
    is_repeated = people["id"].isin(list(collected.repeated)) & (people["decision"] != "exclude")
    excluded |= dict.fromkeys(people["listener"][is_repeated], REPEATED_SESSION)
    for person in people[people["state"] == "dismissed"].itertuples():
        excluded[person.listener] = DISMISSALS[person.dismissal]
    return excluded


def unscreened_notes(study: StoredStudy, screening: ScreeningResult) -> list[str]:
    """Say which of the usual rules did not run, because no question is an overall one."""
    usual = study.design.method.screening_rules(study.design.controls)
    off = [rule for rule in usual if rule in _unfit_rules(study) and rule not in screening.applied]
    if not off:
        return []
    return [
        f"No listener was screened by the rule {joined(off, 'or')}, since no question is known to "
        "be an overall one. To judge the last question so, give --screen mushra."
    ]


def study_controls(study: StoredStudy, options: Options) -> dict[str, str]:
    """Return the kind of each control, of those that the design has and the options name."""
    return chosen_controls(study.design.controls, study.design.all_systems, options)


def _usual_rules(study: StoredStudy, controls: Mapping[str, str]) -> list[str]:
    """Return the rules of the study's method, and of the checks that it has on.

    A check that a listener must pass before going on has no rule. Whoever rated has put their
    sound right, as the page asked.
    """
    checks, method = study.design.experiment.checks, study.design.method
    layout = study.design.layout
    is_on = {
        # A listener's checks count together, in whichever sections they were.
        "trap": any(each.experiment.checks.traps for each in study.record.designs),
        "gold": any(each.experiment.checks.gold for each in study.record.designs),
        "variance": checks.gold and method.scores_should_vary and layout.trials >= VARIED_TRIALS,
        "headphones": checks.headphones and layout.headphone_attempts == 1,
    }
    own = [each for each in method.screening_rules(controls) if each not in _unfit_rules(study)]
    return [*own, *(rule for rule, on in is_on.items() if on)]


def _unfit_rules(study: StoredStudy) -> Sequence[str]:
    """Return the rules that would exclude honest listeners, since no overall question is asked."""
    return () if study.design.experiment.ends_with_overall else CONTROL_RULES
