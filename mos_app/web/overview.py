"""What the experimenter's first page shows. It holds no score of any system."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ..lifecycle.opening import Study
from ..results.from_study import exclusions, study_screening
from ..results.material import Options
from ..store.results import collect, count_by_cell, read_tickets
from ..store.studies import read_state
from ..study.layout import describe_length


def overview(study: Study, now: float) -> dict[str, Any]:
    design, settings = study.design, study.settings
    collected = collect(study.database, study.record)
    excluded = exclusions(collected, study_screening(study, collected, Options()))
    checks = defaultdict(list)
    for check in collected.checks[collected.checks["kind"] != "volume"].itertuples():
        checks[check.listener].append(f"{check.kind} {check.passed}/{check.asked}")

    listeners = []
    for person in collected.listeners.itertuples():
        idle = (
            person.state == "active"
            and now - person.opened_at > 60 * settings.abandon_after_minutes
        )
        volume = [f"sound check missed {person.volume_misses}×"] * bool(person.volume_misses)
        listeners.append(
            {
                "id": person.id,
                "name": person.listener,
                "state": "abandoned" if idle else person.state,
                "done": person.position,
                "steps": person.steps,
                "checks": ", ".join(checks[person.listener] + volume),
                "excluded": excluded.get(person.listener, ""),
                "reason": person.reason if person.decision in ("exclude", "restore") else "",
            }
        )
    tickets = read_tickets(study.database, study.record, settings.recruiting)
    return {
        "state": read_state(study.database),
        "length": describe_length(design.layout, design.cells),
        "states": Counter(person["state"] for person in listeners),
        "ratings": len(collected.ratings),
        "listeners": listeners,
        "coverage": _coverage(study),
        "recruiting": settings.recruiting,
        "cap": settings.max_listeners,
        "tickets": len(tickets),
        "tickets_used": int(tickets["listener"].notna().sum()),
        "has_intake": bool(design.experiment.intake),
    }


def _coverage(study: Study) -> list[dict[str, Any]]:
    design = study.design
    counts = np.zeros(design.cells, int)
    answered = count_by_cell(study.database)
    counts[list(answered)] = list(answered.values())
    return [
        {
            "name": "all systems"
            if design.method.clips == "multiple"
            else " against ".join(condition),
            "trials": int(per_item.sum()),
            "heard": int(np.count_nonzero(per_item)),
            "items": len(per_item),
            "fewest": int(per_item.min()),
            "most": int(per_item.max()),
        }
        for condition, per_item in zip(
            design.conditions, counts.reshape(len(design.items), -1).T, strict=True
        )
    ]
