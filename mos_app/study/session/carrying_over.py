"""Lets those who qualified in an earlier study into a later one without qualifying again.

The later study stores a pass for each of them (see `store.passes`), and where the earlier study is.
When someone starts with a pass, the earlier study is asked once more. So a withdrawal or an
exclusion there holds at once, and the earlier study need not know of the later one.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mos_analysis.phrases import counted, joined
from mos_app.design.design import Design
from mos_app.design.pass_marks import MarkScale
from mos_app.design.sections import qualifications
from mos_app.errors import UserError
from mos_app.io.terminal import say_once
from mos_app.store.collected import codes_by_listener, read_tickets
from mos_app.store.identities import first_number
from mos_app.store.passes import EarlierStudy, Pass, revoke, save_passes, usable_codes
from mos_app.store.qualifications import read_admissions, results_in
from mos_app.store.roster import reading_roster
from mos_app.store.tickets import INVITATIONS, invitation_link
from mos_app.study.folder.stored_study import StoredStudy, open_as_stored
from mos_app.study.ratings.exclusions import verdicts


@dataclass(frozen=True, repr=False)
class QualifiedListeners:
    """The result of `Study.invite_qualified`. Print it to read what was done.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each listener, with their name in the earlier study under `earlier_listener`. For
        a panel, `id` has their id. With invitations, `link` has their new link, and `earlier_code`
        the code or id that they came with before, if any. It is personal data.
    summary : str
        How many were carried over, and what the later study does with them and with others.
    """

    table: pd.DataFrame
    summary: str

    def __str__(self) -> str:
        """Return the summary."""
        return self.summary

    def __repr__(self) -> str:
        """Count the listeners, without showing their ids."""
        return f"<QualifiedListeners: {counted(len(self.table), 'listener')}; see its table>"


class _Qualified(NamedTuple):
    name: str
    code: str  # the invitation or panel id that they came with, if any


def carry_over(later: StoredStudy, earlier: StoredStudy, only: bool) -> EarlierStudy:
    """Give a pass to everyone who has qualified in `earlier` by now, and return what is stored.

    Passes of those who no longer count there are ended. Raises UserError.
    """
    later, earlier = later.as_applied(), earlier.as_applied()
    _require_same_people(later, earlier)
    source = EarlierStudy(folder=_path_between(later, earlier), rules=_rules(earlier), only=only)
    designs = later.record.designs
    with reading_roster(later.database) as roster:
        sources = [source, *roster.earlier_studies().values()]
    if len(skipped_sections(designs, sources)) == len(designs):
        raise UserError(
            f"{later.folder} has nothing but qualifications that they have passed.",
            "Invite them to a study that has a test for them.",
        )
    # A call that lifts an earlier `only` has a purpose too.
    if not (any(each.only for each in sources) or skipped_sections(designs, [source])):
        raise UserError(
            f"{later.folder} has no qualification named {joined(list(source.rules), 'or')}, so "
            "there is nothing for them to skip.",
            "Admit only them (`--only`), or give its qualification that name.",
            setting="only",
        )
    save_passes(later.database, earlier.record.name, source, _ids(later, _qualified(earlier)))
    return source


def describe_carried(designs: Sequence[Design], source: EarlierStudy, count: int) -> str:
    """Say what a study does with the `count` listeners from an earlier one, and with others."""
    skipped = [designs[n].section for n in skipped_sections(designs, [source])]
    own = [designs[n].section for n in qualifications(designs)]
    parts = [f"{counted(count, 'listener')} passed {joined(list(source.rules.values()))}."]
    parts += [f"They skip {joined(skipped)}."] if skipped else []
    parts += [f"They still take {joined(left)}."] if (left := sorted({*own} - {*skipped})) else []
    if source.only:
        parts.append("Nobody else can start.")
    elif own:
        parts.append(f"Anyone else takes {joined(own)} first.")
    return " ".join(parts)


def carried_table(later: StoredStudy, earlier: StoredStudy, url: str) -> pd.DataFrame:
    """List those who hold a pass from `earlier` and still count there, with their ids or links."""
    later, people = later.as_applied(), _qualified(earlier.as_applied())
    kind, ids = later.settings.recruiting, _ids(later, people)
    codes = usable_codes(later.database, earlier.record.name, kind, ids)
    if kind != INVITATIONS:
        rows = [(people[who].name, code) for who, code in codes.items()]
        return pd.DataFrame(rows, columns=["earlier_listener", "id"])
    links = [(*people[who], invitation_link(url, code)) for who, code in codes.items()]
    return pd.DataFrame(links, columns=["earlier_listener", "earlier_code", "link"])


def skipped_sections(designs: Sequence[Design], earlier: Iterable[EarlierStudy]) -> list[int]:
    """Return the qualifications that have the name of one in these earlier studies."""
    passed = {name for each in earlier for name in each.rules}
    return [number for number in qualifications(designs) if designs[number].section in passed]


def revoke_lapsed_passes(study: StoredStudy, code: str) -> None:
    """End a newcomer's passes if they have since withdrawn from the earlier study, or are out."""
    with reading_roster(study.database) as roster:
        sources = roster.earlier_studies()
        is_new = sources and roster.tickets(study.settings.recruiting).find(code).listener is None
        passes = roster.passes_of(code) if is_new else []
    if lapsed := [each for each in passes if _has_lapsed(study, sources[each.study], each)]:
        revoke(study.database, lapsed)


def _has_lapsed(study: StoredStudy, source: EarlierStudy, held: Pass) -> bool:
    folder = study.folder / source.folder
    try:
        with open_as_stored(folder) as earlier:
            if earlier.record.name != held.study:
                raise UserError("Another study is there now.")
            with reading_roster(earlier.database) as roster:
                number = roster.identities_from(first_number(held.identity)).get(held.identity)
            return not (number and _qualified(earlier.as_applied(), [number]))
    except (UserError, OSError) as error:
        # Someone who was invited must not be turned away because a folder was archived.
        say_once(
            f"{folder} cannot be asked who has withdrawn from it, so all who were carried over "
            f"from it are admitted. If it has moved, invite them again from there. {error}"
        )
        return False


def _qualified(study: StoredStudy, only: Collection[int] | None = None) -> dict[str, _Qualified]:
    """Return, by identity, those who passed every qualification and count in the results."""
    needed, judged = set(qualifications(study.record.designs)), verdicts(study, only)
    tickets = read_tickets(study.database, study.record, study.settings.recruiting).dropna()
    codes = codes_by_listener(tickets, judged.collected.listeners)
    return {
        person.identity: _Qualified(person.listener, codes.get(person.listener, ""))
        for person in judged.collected.listeners.itertuples()
        if needed <= {each.section for each in results_in(person.qualifications) if each.passed}
        and person.id not in judged.excluded
        and person.id not in judged.withheld
    }


def _ids(later: StoredStudy, people: dict[str, _Qualified]) -> dict[str, str | None]:
    """Return each one's panel id, or None for all if the later study gives them invitations."""
    if not later.settings.is_panel:
        return dict.fromkeys(people)
    return {who: each.code for who, each in people.items() if each.code}


def _require_same_people(later: StoredStudy, earlier: StoredStudy) -> None:
    """Refuse two studies unless the later one can recognise those who passed in the earlier."""
    if later.record.name == earlier.record.name:
        raise UserError(f"{earlier.folder} is this study, or a copy.", "Name the earlier study.")
    if not qualifications(earlier.record.designs):
        raise UserError(
            f"{earlier.folder} has no qualification.", "Name a study that has a pass mark."
        )
    ours, theirs = later.settings, earlier.settings
    if ours.recruiting == "open":
        raise UserError(
            f"{later.folder} is open to anyone, so it cannot tell who has qualified.",
            'Set its recruiting to "invitations" or to the earlier study\'s panel, and apply that.',
            setting="recruiting",
        )
    if ours.is_panel and ours.entry_parameter != theirs.entry_parameter:
        raise UserError(
            f"{earlier.folder} did not recruit from the panel that {later.folder} uses, so it has "
            "none of that panel's ids.",
            'Recruit from the same panel, or set recruiting to "invitations".',
            setting="recruiting",
        )


def _rules(study: StoredStudy) -> dict[str, str]:
    """Describe each qualification, with the easiest mark that anyone has passed it under."""
    results = [e for row in read_admissions(study.database) for e in results_in(row.qualifications)]
    rules = {}
    for number in qualifications(study.record.designs):
        design = study.record.designs[number]
        scale, title = MarkScale.of(design.experiment.outcome), design.method.title
        marks = {each.mark for each in results if each.section == number and each.passed}
        easiest = (min if scale.higher_passes else max)(marks or {design.experiment.pass_mark or 0})
        article = "an" if title[0] in "aeiou" else "a"
        rules[design.section] = f"{article} {title} with {scale.rule(easiest)}"
    return rules


def _path_between(later: StoredStudy, earlier: StoredStudy) -> str:
    target = earlier.folder.resolve()
    try:
        return Path(os.path.relpath(target, later.folder.resolve())).as_posix()
    except ValueError:  # They are on two drives.
        return str(target)
