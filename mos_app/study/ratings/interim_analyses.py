"""Looks at a study's ratings as planned, and stops taking listeners once the answer is in.

Whether a look is due follows from what is stored. So any process may ask at any time, and one that
is killed half way leaves the look to the next.
"""

from collections.abc import Sequence
from dataclasses import replace

from mos_analysis.analysing import is_stopping_rule_met
from mos_app.design.sections import without_stopping_rule
from mos_app.results.options import Options
from mos_app.results.stopping import planned_analyses
from mos_app.store.interim_analyses import (
    InterimAnalysis,
    save_interim_analysis,
)
from mos_app.study.folder.stored_study import StoredStudy

from .from_study import at_one_moment, ratings_of_study
from .stopping_state import stopping_rules


def next_analysis_at(cap: int, taken: list[InterimAnalysis]) -> int | None:
    """Return the number of listeners at which the next interim analysis is due, if any is left.

    An analysis that ran late stands for all that were due by then.
    """
    last = max((look.share for look in taken), default=0)
    later = (
        n
        for n in planned_analyses(cap)
        if n / cap > last and all(n > each.listeners for each in taken)
    )
    return next(later, None)


def run_due_analysis(study: StoredStudy, now: float) -> None:
    """Run the interim analysis that is due, if any. A study that one has stopped gets no more.

    It stops the study only if every section meets its rule.
    """
    while (cap := study.settings.max_listeners) and (rules := stopping_rules(study)):
        history = rules[0][1].history
        taken, finishers = history.taken, history.finished
        due = next_analysis_at(cap, taken)
        if history.stop or due is None or not due <= finishers < cap:
            return
        stops = not without_stopping_rule(study.record.designs) and all(
            is_rule_met(section, replace(stopping, history=history).shares)
            for section, stopping in rules
        )
        save_interim_analysis(
            study.database,
            InterimAnalysis(
                len(taken) + 1, finishers, finishers / cap, stops, now, history.by_section
            ),
            study.record.revision,
        )
        study = study.latest()


def is_rule_met(study: StoredStudy, looks: Sequence[float]) -> bool:
    """Test one section's rule on its overall question, with the listeners who have finished.

    `looks` has the share of the planned listeners at each earlier analysis, and then at this one.
    """
    study, collected = at_one_moment(study)
    loaded, people = ratings_of_study(study, collected, Options()), collected.listeners
    is_finished = loaded.table["listener"].isin(people["listener"][people["state"] == "finished"])
    so_far = replace(loaded, table=loaded.table[is_finished], looks=looks)
    return is_stopping_rule_met(so_far, study.design.systems)
