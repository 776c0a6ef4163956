"""The table of `mos plan`."""

import math
from collections.abc import Sequence
from pathlib import Path

from mos_analysis.planning import ITEM_COUNTS, Variances, plan, power

from ..errors import UserError
from ..progress import say
from ..results.material import Options
from ..results.sections import results_of
from ..study.layout import SENSIBLE_MINUTES, plan_layout
from ..study.settings import Experiment
from ..tables.writing import Display


def plan_variances(pilot: Path | None, options: Options) -> tuple[Variances, str]:
    if pilot is None:
        low, high = options.hints.scale or (1, 5)
        variances, origin = (
            Variances.typical(high - low),
            f"Typical variances on a scale of {low:g} to {high:g}",
        )
    else:
        results = results_of(pilot, options, objective=False)
        if results.material.method == "ab":
            raise UserError(f"{pilot} holds preferences. Planning needs ratings on a scale.")
        for note in results.material.notes:
            say(note)
        ratings, controls = results.overall.analysis.ratings, results.overall.analysis.controls
        variances = Variances.of_pilot(ratings[~ratings["system"].isin(controls)])
        origin = f"Variances of {'the SIMULATED ratings in ' * results.material.simulated}{pilot}"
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
        chance = f"{'at most ' * math.isnan(needed)}{reached:.0%}"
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
