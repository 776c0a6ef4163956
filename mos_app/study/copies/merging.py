"""Merges the copies of a study into a temporary database, to restore from it or to report on it."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from mos_analysis.phrases import listing
from mos_app.design.merging import MergeConflict
from mos_app.errors import UserError
from mos_app.io.terminal import typed
from mos_app.store.copy import copy_database
from mos_app.store.database import Database
from mos_app.store.erasing import read_withdrawn
from mos_app.store.merge_plan import MergePlan, plan_merge
from mos_app.store.merging import merge
from mos_app.store.old_withdrawals import AmbiguousWithdrawal, Assumptions
from mos_app.store.record import count_ratings, load_record
from mos_app.study.folder.decisions_copy import DECISIONS_FOLDER
from mos_app.study.folder.own_database import read_study_name
from mos_app.study.folder.stored_study import StoredStudy, open_as_stored

ANALYSIS_SETTINGS = ("screening", "against", "keep_unfinished")


def merge_copies(
    copies: Mapping[Path, Database],
    merged: Database,
    assumptions: Assumptions,
    with_clips: Callable[[MergePlan], MergePlan] = lambda plan: plan,
) -> None:
    """Merge the databases of these folders into the empty database `merged`.

    The listeners of the first copy keep their numbers. `with_clips` is called with the plan of each
    merge. It may write the clips that the merge needs, and returns the plan to use.
    """
    first, *others = copies
    copy_database(copies[first], merged)
    # Erasing from a temporary database loses nothing, so the assumptions may cover both sides.
    assumptions = replace(assumptions, applies_to_ours=True)
    for folder in others:
        with explaining_conflicts(first, folder):
            plan = replace(plan_merge(merged, copies[folder]), assumptions=assumptions)
            merge(merged, copies[folder], with_clips(plan))


def identities_in_old_backups(copies: Mapping[Path, Database]) -> set[str]:
    """Return the identities of the listeners in backups that an older release made.

    Such a backup has no name file until it is served. So nobody can have joined it, and everyone in
    it was in the original too.
    """
    unserved = [database for folder, database in copies.items() if not read_study_name(folder)]
    return {who for database in unserved for who in read_withdrawn(database).everyone}


@contextmanager
def explaining_conflicts(one: Path, other: Path) -> Iterator[None]:
    """Turn a failure to merge these two folders into a UserError that names the remedy."""
    one, other = (each.parent if each.name == DECISIONS_FOLDER else each for each in (one, other))
    try:
        yield
    except MergeConflict as conflict:
        raise UserError(
            f"{one} and {other} cannot be merged: {conflict}. Nothing was changed. Amend one of "
            "them to agree with the other, or report each by itself."
        ) from None
    except AmbiguousWithdrawal as ambiguity:
        holder, erased_in = (one, other) if ambiguity.are_ours else (other, one)
        names = [f"L{number:03d}" for number in ambiguity.numbers]
        raise UserError(
            f"{listing(names, 20)} withdrew from {erased_in} under an older release, which kept "
            f"only the number. {holder} may have given that number to someone else. Nothing was "
            f"changed. If it is the same person, run `{typed('erase', holder, names[0])}` first. "
            f"If not, run `{typed('restore', other, '--to', one, '--different-people')}`."
        ) from None


@contextmanager
def open_to_pool(folders: Sequence[Path]) -> Iterator[dict[Path, StoredStudy]]:
    """Open these studies for reading, and yield them by folder.

    Copies of one study are merged, and come as one study under the first copy's folder.
    """
    with ExitStack() as stack:
        groups: dict[tuple[str, str], list[StoredStudy]] = defaultdict(list)
        for folder in {folder.resolve(): folder for folder in reversed(folders)}.values():
            study = stack.enter_context(open_as_stored(folder))
            groups[study.record.name, study.record.preparation].insert(0, study)
        yield {
            copies[0].folder: _merged_study(copies, stack) if len(copies) > 1 else copies[0]
            for copies in groups.values()
        }


def _merged_study(copies: list[StoredStudy], stack: ExitStack) -> StoredStudy:
    """Merge copies of one study into a temporary database, which lasts until `stack` closes."""
    # The listeners of the copy that was named first keep their names, as in a restore into it.
    databases = {each.folder: each.database for each in copies}
    # The most advanced copy gives the settings, so that the order of the arguments has no effect.
    first, *others = copies = sorted(
        copies,
        key=lambda each: (
            -len(each.record.amendments),
            -count_ratings(each.database),
            each.folder.resolve(),
        ),
    )
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mos-")))
    merged = stack.enter_context(Database(scratch))
    merge_copies(databases, merged, Assumptions(identities_in_old_backups(databases)))
    record = load_record(merged)
    assert record is not None
    folders = tuple(each.folder for each in others)
    whole = StoredStudy(first.folder, first.settings, merged, record, folders).as_applied()
    own = []
    for section, ours, *theirs in zip(whole.sections, *(e.sections for e in copies), strict=True):
        # A setting that was amended has its merged value. The user must resolve other differences.
        amended = {name for each in section.design.amendments for name in each.touched or ()}
        kept = {
            name: getattr(ours.settings, name) for name in ANALYSIS_SETTINGS if name not in amended
        }
        for name, value in kept.items():
            if differing := [each for each in theirs if getattr(each.settings, name) != value]:
                raise UserError(
                    f"{first.folder} and {differing[0].folder} are copies of one study, but differ "
                    f"in {name}. Make that the same in both study.toml files."
                )
        own.append(section.settings.model_copy(update=kept))
    return whole.with_section_settings(own)
