"""Pads an item's clips to one length after a merge, so that length cannot reveal the system."""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path

from mos_app.design.catalogue import Catalogue
from mos_app.store.merge_plan import MergePlan
from mos_app.study.stimuli.prepare import lengthened


def with_equal_lengths(folder: Path, plan: MergePlan) -> MergePlan:
    """Write padded clips where they are needed, and return the plan with their stimuli added.

    They are needed for an item whose clips were equally long within each copy, but not across the
    two.
    """
    if not (plan.keeps_ours and plan.takes_theirs):
        return plan
    new_ids, merged = count(max(plan.stimuli) + 1), []
    for part, *sides in zip(plan.merged, plan.ours.parts, plan.theirs.parts, strict=True):
        ours, theirs = (_common_lengths(each.catalogue) for each in sides)
        lengths, stimuli = _lengths(part.catalogue), list(part.catalogue.by_id.values())
        for each in part.catalogue.by_name.values():
            padded_to = {ours.get(each.item), theirs.get(each.item)}
            longest = max(lengths.get(each.item, {0}))
            if None not in padded_to and each.seconds in padded_to and each.seconds < longest:
                length = round(longest * part.design.rate)
                stimuli.append(lengthened(folder, part.design, each, length, next(new_ids)))
        merged.append(replace(part, catalogue=Catalogue(stimuli)))
    return replace(plan, merged=tuple(merged))


def _lengths(catalogue: Catalogue) -> dict[str, set[float]]:
    """Return the distinct lengths in seconds of each item's clips."""
    lengths = defaultdict(set)
    for each in catalogue.by_role["system"]:
        lengths[each.item].add(each.seconds)
    return dict(lengths)


def _common_lengths(catalogue: Catalogue) -> dict[str, float]:
    """Return the length of each item whose clips are all equally long."""
    return {item: min(found) for item, found in _lengths(catalogue).items() if len(found) == 1}
