"""Works out the design that merging two copies of a study will store, and changes nothing.

The caller can then write the clips that the merge needs, before `merging` writes the rows.
"""

from dataclasses import dataclass, field, replace
from itertools import count

from mos_app.design.catalogue import Catalogue, Stimulus
from mos_app.design.merging import DesignCopy, MergeConflict, MergedCopy, merge_designs

from .database import Database
from .old_withdrawals import Assumptions
from .record import Record, count_ratings, load_record


@dataclass(frozen=True)
class MergePlan:
    """The records of two copies, and the design that merging them will store.

    `keeps_ours` and `takes_theirs` say whose sessions the result has. Normally both are true. If
    the copies were prepared separately, they have different audio, and only one side can be kept.
    Of the other side, only the listeners who may be owed pay stay, as when a study is prepared
    again.
    """

    ours: Record
    theirs: Record
    merged: tuple[MergedCopy, ...]  # for each section
    keeps_ours: bool = True
    takes_theirs: bool = True
    assumptions: Assumptions = field(default_factory=Assumptions)

    @property
    def stimuli(self) -> dict[int, Stimulus]:
        """The merged stimuli of all sections, by id."""
        return {id_: clip for each in self.merged for id_, clip in each.catalogue.by_id.items()}


def plan_merge(database: Database, other: Database) -> MergePlan:
    """Work out the merged design of two copies of one study. Raises MergeConflict."""
    ours, theirs = load_record(database), load_record(other)
    assert ours and theirs and ours.name == theirs.name
    if ours.preparation == theirs.preparation:
        new_ids, pairs = count(max(ours.stimuli) + 1), zip(ours.parts, theirs.parts, strict=True)
        return MergePlan(ours, theirs, tuple(merge_designs(*each, new_ids) for each in pairs))
    # The copies were prepared separately. Keep the one with ratings, or else the later preparation.
    is_rated = [bool(count_ratings(each)) for each in (database, other)]
    if all(is_rated):
        raise MergeConflict(["each was prepared anew and has ratings, so they are two studies"])
    if (is_rated[0], ours.edition) >= (is_rated[1], theirs.edition):
        kept = tuple(MergedCopy(e.design, e.serving, e.catalogue, {}) for e in ours.parts)
        return MergePlan(ours, theirs, kept, takes_theirs=False)
    # A stimulus id must never come to mean another sound, so theirs are moved past all of ours.
    last_id = max(ours.stimuli)
    ids = {id_: last_id + id_ for id_ in theirs.stimuli}

    def moved(part: DesignCopy) -> MergedCopy:
        clips = [replace(each, id=ids[each.id]) for each in part.catalogue.by_id.values()]
        return MergedCopy(part.design, part.serving, Catalogue(clips), ids)

    taken = tuple(map(moved, theirs.parts))
    return MergePlan(ours, theirs, taken, keeps_ours=False)
