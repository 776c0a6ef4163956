"""Merges a backup into a study, or creates the study from the backup if its database is lost.

However it is interrupted, a restore leaves either the old study or the new one. Clips are written
first, under file names that nothing refers to yet. The database then changes in one transaction,
or by renaming one finished file. A new folder gets its study.toml last.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from mos_analysis.phrases import counted, joined, listing
from mos_app.design.catalogue import PREPARED, Stimulus
from mos_app.errors import UserError
from mos_app.store.copy import copy_database
from mos_app.store.database import Database
from mos_app.store.merge_plan import MergePlan, plan_merge
from mos_app.store.merging import MergeCounts, merge
from mos_app.store.old_withdrawals import Assumptions
from mos_app.store.record import Record, count_ratings, load_record
from mos_app.store.sqlite_file import (
    DAMAGED,
    DATABASE_FILES,
    FILE_NAME,
    RESCUED,
    DatabaseDamaged,
    set_aside_copies,
    set_aside_folder,
)
from mos_app.study.folder.decisions_copy import (
    DECISIONS_FOLDER,
    lacks_decisions,
    save_decisions_copy,
)
from mos_app.study.folder.home import mark_as_copy
from mos_app.study.folder.lost_clips import find_lost_clips
from mos_app.study.folder.own_database import (
    NAME_FILE,
    read_study_name,
    require_original,
    require_owner,
    require_unrated_sqlite,
    write_study_name,
)
from mos_app.study.folder.preparation import PREPARING_LOCK, preparing
from mos_app.study.folder.settings_file import FILE_NAME as SETTINGS_NAME
from mos_app.study.folder.settings_file import load_settings
from mos_app.study.folder.work_folders import work_folder

from .backup import copy_clips, copy_saved_scores, copy_settings, copy_uploads
from .equal_lengths import with_equal_lengths
from .merged_settings import describe_settings_changes, draft_settings, install_settings_draft
from .merging import explaining_conflicts, identities_in_old_backups, merge_copies


@dataclass(repr=False)
class RestoreResult:
    """The result of `Study.restore_backup`: an account of what the restore did.

    Print it to read the text that `mos restore` shows.

    Attributes
    ----------
    lines : list of str
        The first says what the study gained, or how many ratings it now holds. The others give
        details, and name anything that is left for you to do.
    """

    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        """Return the text that `mos restore` shows."""
        return "\n".join(self.lines)

    def __repr__(self) -> str:
        """Return the first line, and the number of further lines."""
        first, *others = self.lines or ["Nothing was done."]
        more = f" Print it for {counted(len(others), 'more line')}." if others else ""
        return f"<{type(self).__name__}: {first}{more}>"


def restore(backup: Path, target: Path, different_people: bool) -> RestoreResult:
    """Merge the study in `backup` into the one in `target`, which is created if needed.

    `different_people` says that listeners who have the number of someone who withdrew under an
    older release are other people. See `mos_app.store.old_withdrawals`.
    """
    _check_folders(backup, target)
    with _open_to_read(backup) as source:
        if (record := load_record(source)) is None:
            raise UserError(
                f"{backup / FILE_NAME} holds no study. Give a folder from `mos backup`."
            )
    target.mkdir(parents=True, exist_ok=True)
    with preparing(target), work_folder(target) as scratch:
        if read_study_name(target) not in ("", record.name):
            raise _another_study(backup, target)
        return _Restore(backup, target, record.name, scratch).run(different_people)


class _Restore:
    """One restore of the study called `name`, with an empty `scratch` folder to work in."""

    def __init__(self, backup: Path, target: Path, name: str, scratch: Path) -> None:
        self.backup, self.target, self.name, self.scratch = backup, target, name, scratch
        self.has_settings = (target / SETTINGS_NAME).exists()
        self.url = _url_of(target)
        self.lines: list[str] = []
        self.clips_put_back, self.still_lost = 0, list[Stimulus]()

    def run(self, different_people: bool) -> RestoreResult:
        """Merge all available copies in the scratch folder, and then bring them into the target.

        Besides the backup, those are the databases that a server rescued when its file was deleted,
        and the folder's own copy of its decisions.
        """
        own = self._own_record()
        newest_first = set_aside_copies(self.target, RESCUED)[::-1]
        rescued = [each for each in newest_first if self._record_of_copy(each)]
        copies = [*rescued, self.backup]
        decided = self._record_of_copy(self.target / DECISIONS_FOLDER)
        if decided and (own is None or self._lacks_decisions(own)):
            copies.append(self.target / DECISIONS_FOLDER)
        with ExitStack() as stack, Database(self.scratch) as merged:
            opened = {each: stack.enter_context(_open_to_read(each)) for each in copies}
            assumptions = Assumptions(identities_in_old_backups(opened), different_people)
            merge_copies(opened, merged, assumptions, self._with_clips)
        if own:
            self._merge_into_the_study(assumptions)
        else:
            self._install_database(decided)
        self.lines += [
            f"The ratings that a server saved in {each} are merged too." for each in rescued
        ]
        self._describe_clips()
        copy_saved_scores(self.backup, self.target)
        if not self.has_settings:
            copy_uploads(self.backup, self.target)
            copy_settings(self.backup, self.target)
        with Database(self.target, self.url) as database:
            save_decisions_copy(self.target, database)
            before = load_settings(self.target)
            if install_settings_draft(self.target, load_record(database)):
                self.lines += describe_settings_changes(self.target, before)
        return RestoreResult(self.lines)

    def _own_record(self) -> Record | None:
        """Return the target's record, or None if its database is lost, empty or damaged."""
        has_file = (self.target / FILE_NAME).exists()
        if not (self.url or has_file):
            return None
        if self.url:
            require_original(self.target, load_settings(self.target))
        if self.url and has_file:
            require_unrated_sqlite(self.target)
        record = _readable_record(self.target, self.url)
        if record and record.name != self.name:
            raise _another_study(self.backup, self.target)
        if record and self.url:
            require_owner(self.target, record)
        return record

    def _lacks_decisions(self, record: Record) -> bool:
        with _open_to_read(self.target) as database:
            return lacks_decisions(self.target, database, record)

    def _record_of_copy(self, folder: Path) -> Record | None:
        """Return the record in a folder's SQLite file, if that is a readable copy of this study."""
        if not (folder / FILE_NAME).is_file():
            return None
        record = _readable_record(folder, None)
        return record if record and record.name == self.name else None

    def _merge_into_the_study(self, assumptions: Assumptions) -> None:
        """Merge the scratch database into the target's, which a server may be using."""
        with Database(self.scratch) as incoming:
            # The plan is made read-only, so that a conflict leaves an old study unmigrated.
            with (
                Database(self.target, self.url, "read") as database,
                explaining_conflicts(self.target, self.backup),
            ):
                plan = replace(plan_merge(database, incoming), assumptions=assumptions)
            write_study_name(self.target, plan.ours)
            plan = self._with_clips(plan)
            if self.has_settings:
                draft_settings(self.target, self.backup, plan.ours.parts, plan.merged)
            with (
                Database(self.target, self.url) as database,
                explaining_conflicts(self.target, self.backup),
            ):
                gains = merge(database, incoming, plan, self._new_set_aside_folder)
                ratings = count_ratings(database)
        amendments = len(plan.merged[0].design.amendments) - len(plan.ours.amendments)
        self.lines[:0] = _describe_merge(self.target, gains, amendments, ratings)

    def _new_set_aside_folder(self) -> Path:
        folder = set_aside_folder(self.target, "replaced")
        self.lines.append(f"The database as it was before is kept in {folder}.")
        return folder

    def _install_database(self, decided: Record | None) -> None:
        """Make the scratch database the target's, which has no usable one.

        `decided` is the record in the target's copy of its decisions. It shows which amendments its
        study.toml already has.
        """
        with Database(self.scratch) as merged:
            record, ratings = load_record(merged), count_ratings(merged)
            assert record is not None
            write_study_name(self.target, record)
            # New listeners may get the numbers of lost ones, but must not get their trial orders.
            mark_as_copy(self.target)
            self._restore_clips(record.stimuli.values())
            before = decided.parts if decided else ()
            draft_settings(self.target, self.backup, before, record.parts)
            if self.url:
                with Database(self.target, self.url) as database:
                    copy_database(merged, database)
        if not self.url:
            self._set_damaged_files_aside()
            (self.scratch / FILE_NAME).replace(self.target / FILE_NAME)
        self.lines.insert(0, f"{self.target} now holds {counted(ratings, 'rating')}.")

    def _set_damaged_files_aside(self) -> None:
        # The database file is moved before its log, since without the log it might look intact.
        paths = [self.target / name for name in reversed(DATABASE_FILES)]
        if parts := [path for path in paths if path.exists()]:
            folder = set_aside_folder(self.target, DAMAGED)
            for path in parts:
                path.rename(folder / path.name)
            self.lines.append(
                f"What was left of its database could not be used, and was moved to {folder}. "
                "Nobody can be erased from that, so a withdrawal deletes it."
            )

    def _with_clips(self, plan: MergePlan) -> MergePlan:
        """Write the clips that a merge needs, and return the plan with any padded ones added."""
        self._restore_clips(plan.stimuli.values())
        return with_equal_lengths(self.target, plan)

    def _restore_clips(self, stimuli: Iterable[Stimulus]) -> None:
        """Copy from the backup those of these clips that the target lacks."""
        lost = find_lost_clips(self.target, stimuli)
        self.still_lost = copy_clips(lost, self.backup, self.target)
        self.clips_put_back += len(lost) - len(self.still_lost)

    def _describe_clips(self) -> None:
        if self.clips_put_back:
            self.lines.append(f"Put back {counted(self.clips_put_back, 'prepared clip')}.")
        if needed := [each.path(self.target) for each in self.still_lost if not each.withdrawn]:
            self.lines.append(
                f"The backup lacks {listing(needed, 3)} too. `mos serve` will try to make that "
                "again."
            )


def _describe_merge(target: Path, gains: MergeCounts, amendments: int, ratings: int) -> list[str]:
    """Return the sentences that tell the user what a merge changed."""
    counts = {"answer": gains.answers, "decision": gains.decisions, "amendment": amendments}
    gained = [counted(count, noun) for noun, count in counts.items() if count > 0]
    lines = [
        f"{target} gained {joined(gained)}, and now holds {counted(ratings, 'rating')}."
        if gained
        else f"{target} already has all that the backup holds."
    ]
    sentences = [
        (gains.only_ours, "newer answer", "It keeps {}, which the backup lacks."),
        (gains.withdrawals, "listener", "It erased {} who withdrew in the other copy."),
        (gains.renamed, "listener", "It renamed {} of the backup, whose number was taken here."),
        (gains.second_answers, "step", "Of {} answered in both copies, the first answer counts."),
    ]
    lines += [text.format(counted(count, noun)) for count, noun, text in sentences if count]
    return lines + [
        f"{joined([f'L{number:03d}' for number in numbers])} came with the same invitation or "
        "panel id. Only one of these sessions counts, and the experimenter's page shows which."
        for numbers in gains.shared_tickets
    ]


def _url_of(folder: Path) -> str | None:
    """Return the URL of the PostgreSQL database that a folder's study.toml names, if any."""
    return load_settings(folder).database if (folder / SETTINGS_NAME).is_file() else None


def _readable_record(folder: Path, url: str | None) -> Record | None:
    """Return the record in a database, or None if that is empty or damaged."""
    try:
        with Database(folder, url, "read") as database:
            return load_record(database)
    except DatabaseDamaged:
        return None


def _open_to_read(copy: Path) -> Database:
    return Database(copy, _url_of(copy), "read")


def _check_folders(backup: Path, target: Path) -> None:
    """Refuse a backup or a target that is not a study's folder."""
    if not ((backup / FILE_NAME).is_file() or _url_of(backup)):
        raise UserError(f"{backup} holds no {FILE_NAME}. Give a folder from `mos backup`.")
    if target.resolve() == backup.resolve():
        raise UserError(f"{backup} is the backup itself. Give the study's folder as --to.")
    study_files = (SETTINGS_NAME, NAME_FILE, PREPARED, FILE_NAME, PREPARING_LOCK)
    is_study = any((target / name).exists() for name in study_files)
    if target.exists() and any(target.iterdir()) and not is_study:
        raise UserError(f"{target} holds other files. Give the study's folder, or a new one.")
    if not any((folder / SETTINGS_NAME).is_file() for folder in (backup, target)):
        raise UserError(
            f"Neither {backup} nor {target} holds a {SETTINGS_NAME}. Put it back first."
        )


def _another_study(backup: Path, target: Path) -> UserError:
    return UserError(f"{backup} is a backup of another study than {target}. Choose a new --to.")
