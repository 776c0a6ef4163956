"""The table of `mos plan`."""

import math
from collections.abc import Sequence

from mos_analysis.sample_size import ITEM_COUNTS, Variances, plan, power
from mos_analysis.scales import Scale

from ..design.session_layout import SENSIBLE_MINUTES, plan_layout
from ..design.settings import Experiment
from ..errors import UserError
from ..results.rating_set import Outcome
from ..results.sections import Results
from ..tables.formats import Display


def plan_variances(pilot: Results | None, scale: Scale | None) -> tuple[Variances, str]:
    if pilot is None:
        low, high = scale or (1, 5)
        variances = Variances.typical(high - low)
        origin = f"Typical variances on a scale of {low:g} to {high:g}"
    else:
        source, analysis = pilot.rating_set.source, pilot.overall.analysis
        if pilot.rating_set.outcome is not Outcome.RATING:
            raise UserError(f"{source} holds comparisons. Planning needs ratings on a scale.")
        variances = Variances.of_pilot(
            analysis.ratings[~analysis.ratings["system"].isin(analysis.controls)]
        )
        whose = f"the SIMULATED ratings in {source}" if pilot.rating_set.simulated else source
        origin = f"Variances of {whose}"
    return variances, (
        f"{origin}: listener by system {variances.listener_system:.3g}, item by system "
        f"{variances.item_system:.3g}, residual {variances.residual:.3g}."
    )


def plan_table(
    difference: float,
    variances: Variances,
    systems: int,
    item_counts: Sequence[int],
    listeners: int | None,
    target: float,
    clip_s: float,
) -> Display:
    counts = item_counts or ITEM_COUNTS
    if listeners:
        options = [
            (items, listeners, power(difference, listeners, items, variances, systems=systems))
            for items in counts
        ]
    else:
        options = list(
            plan(difference, variances, systems=systems, target=target, items=counts).itertuples(
                index=False
            )
        )
    rows, whole = [], Experiment(trials_per_listener="all")
    for items, needed, reached in options:
        minutes = math.ceil(
            plan_layout(whole, [str(n) for n in range(systems)], items, clip_s).minutes
        )
        panel = "no number" if math.isnan(needed) else f"{needed:,.0f}"
        chance = f"at most {reached:.0%}" if math.isnan(needed) else f"{reached:.0%}"
        rows.append(
            [
                str(items),
                panel,
                chance,
                f"{minutes} min" + ("*" if minutes > SENSIBLE_MINUTES else " "),
            ]
        )
    caption = (
        f"The chance to find a difference of {difference:g} between two of {systems} systems, "
        "after Holm's "
        f"correction,\nwhen each listener rates every clip of {clip_s:g} s."
    )
    if any(row[-1].endswith("*") for row in rows):
        caption += (
            f"\n* Over {SENSIBLE_MINUTES} min: split each session among several listeners, which "
            "is at least as powerful."
        )
    return Display(["Items", "Listeners", "Power", "Session"], rows, caption, 0)
