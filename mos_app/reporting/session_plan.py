"""The plan of a whole study, as a table and as text."""

import math

import pandas as pd

from mos_analysis.formatting import BLANK
from mos_analysis.phrases import counted, joined
from mos_app.design.sections import describe_session, without_stopping_rule
from mos_app.design.session_planning import SectionPlan, WholePlan
from mos_app.io.tables.formats import Display, to_text

from .reports import display_as_html


class StudyPlan:
    """The size and the cost of a study, as `Study.plan` returns them.

    In a notebook, and with `print`, it shows a row for each section and the totals.

    Attributes
    ----------
    listeners, starters : int
        Those who must finish, and those who must start for that.
    paid_minutes : float
        The time of all starters.
    cost : float or None
        What that time costs, if the hourly pay was given.
    table : pandas.DataFrame
        One row for each section, with `section`, `method`, `trials_per_listener`, `listeners`,
        `listeners_needed`, `difference` and `power`.
    notes : list of str
        The totals in words, and what the plan assumes.
    """

    def __init__(self, plan: WholePlan, hourly_pay: float | None, cap: int | None) -> None:
        self.listeners, self.starters = plan.listeners, plan.starters
        self.paid_minutes = plan.paid_minutes
        self.cost = hourly_pay * plan.paid_minutes / 60 if hourly_pay else None
        self.table = pd.DataFrame(map(_row, plan.sections))
        self.notes = [self._totals, *_remarks(plan, cap)]

    def __repr__(self) -> str:
        """Give the totals."""
        return f"<StudyPlan: {self._totals}>"

    def __str__(self) -> str:
        """Give the table and the notes, as `mos plan STUDY` prints them."""
        return "\n".join([to_text(self._display), "", *self.notes])

    def _repr_html_(self) -> str:
        return display_as_html([], self._display, self.notes)

    @property
    def _totals(self) -> str:
        starters = f" of {self.starters:,} starters" if self.starters > self.listeners else ""
        cost = f", which cost {self.cost:,.2f}" if self.cost else ""
        return (
            f"In all, {counted(self.listeners, 'listener')}{starters} finish, in "
            f"{self.paid_minutes:,.0f} paid minutes{cost}."
        )

    @property
    def _display(self) -> Display:
        formats = {
            "section": ("Section", ""),
            "method": ("Method", ""),
            "trials_per_listener": ("Trials each", ","),
            "listeners": ("Listeners", ","),
            "listeners_needed": ("Needed", ",.0f"),
            "difference": ("Difference", ".3g"),
            "power": ("Power", ".0%"),
        }
        if not self.table["section"].any():
            del formats["section"]
        rows = [
            [
                BLANK if pd.isna(row[name]) else f"{row[name]:{how}}"
                for name, (_, how) in formats.items()
            ]
            for row in self.table.to_dict("records")
        ]
        return Display([header for header, _ in formats.values()], rows, "", len(formats) - 5)


def _row(section: SectionPlan) -> dict[str, object]:
    return {
        "section": section.design.section,
        "method": section.design.method.name,
        "trials_per_listener": section.design.layout.trials,
        "listeners": section.listeners,
        "listeners_needed": section.needed or math.nan,
        "difference": section.plan.difference if section.plan else math.nan,
        "power": section.plan.power if section.plan else math.nan,
    }


def _remarks(plan: WholePlan, cap: int | None) -> list[str]:
    designs, problem = [each.design for each in plan.sections], plan.problem
    has_sections = bool(designs[0].section)
    remarks = [describe_session(designs)]
    if any(each.listeners < plan.listeners for each in plan.sections):
        remarks.append("Each listener takes one section, and the sections get equally many.")
    remarks.append(
        "Power is the chance to find that difference between two systems at typical variances, "
        f"with the correction for multiple tests{' within the section' * has_sections} and "
        "room for interim analyses."
    )
    if unruled := without_stopping_rule(designs):
        where = f" for {joined(unruled)}" if has_sections else ""
        remarks.append(
            f"No difference is set{where}, so the study does not stop early, and has slightly "
            "more power than planned. The table has the smallest difference that can be found, if "
            "any can."
        )
    elif has_sections:
        remarks.append("The study stops early only if every section meets its stopping rule.")
    shares = {
        "fail the headphone check": problem.screened_out,
        "leave half way": problem.drop_outs,
    }
    if lost := [f"{share:.0%} who {what}" for what, share in shares.items() if share]:
        remarks.append(f"Paid minutes allow for {joined(lost)}.")
    if any(each.experiment.pass_mark is not None for each in designs):
        remarks.append("Those who fail a qualification are not counted, and cost their time too.")
    if cap != plan.listeners:
        now = f", in place of {cap:,}" if cap else ""
        remarks.append(f"For this plan, set max_listeners = {plan.listeners} in study.toml{now}.")
    return remarks
