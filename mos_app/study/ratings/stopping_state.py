"""Reads how far a study has come under its stopping rules."""

from mos_app.design.sections import share_of_listeners, without_stopping_rule
from mos_app.results.stopping import Stopping
from mos_app.store.interim_analyses import read_interim_analyses
from mos_app.study.folder.stored_study import StoredStudy


def stopping_of(study: StoredStudy) -> Stopping | None:
    """Read the state of one section's stopping rule. Returns None if it has no such rule.

    A study stops for all of its sections at once. So they have a rule only if each has a
    `difference`, apart from the qualifications.
    """
    cap = (study.record.serving or study.settings).max_listeners
    margin, designs = study.design.experiment.difference, study.record.designs
    if not (cap and margin) or (
        study.design.section and study.design.experiment.pass_mark is not None
    ):
        return None
    history = read_interim_analyses(study.database)
    if without_stopping_rule(designs) and not history.taken:
        return None
    share = share_of_listeners(designs, number := study.design.section_number)
    return Stopping(cap, margin, history, None if share == 1 else (number, float(share)))


def stopping_rules(study: StoredStudy) -> list[tuple[StoredStudy, Stopping]]:
    """Return the sections that have a stopping rule, each with its state."""
    return [(each, found) for each in study.sections if (found := stopping_of(each))]
