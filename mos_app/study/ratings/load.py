"""Loads the ratings of a study or a file, with the tables that go beside them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mos_analysis.export_columns import LEFT_OUT
from mos_analysis.labels import distinct
from mos_analysis.phrases import listing
from mos_app.errors import UserError
from mos_app.importers.hints import Hints
from mos_app.importers.question_files import joined_by_question
from mos_app.importers.rating_file import ratings_in
from mos_app.importers.recognition import InputFile
from mos_app.importers.sentences import with_sentences_by_name
from mos_app.results.from_file import ratings_of_file
from mos_app.results.inputs import Inputs, open_inputs
from mos_app.results.loaded_ratings import BY_REPORT, LoadedRatings, without_trial_inputs
from mos_app.results.options import Options
from mos_app.results.pool import pooled
from mos_app.results.rules import chosen_controls, unapplied_notes
from mos_app.results.source_names import naming_source
from mos_app.sources.location import StrPath

from .factors import require_factors, with_factors

if TYPE_CHECKING:
    from mos_app.store.collected import Collected
    from mos_app.study.folder.stored_study import StoredStudy

# The store takes time to import, which a faulty file should not wait for. So the functions here
# import it when they need it.

NO_SECTIONS = "None of the inputs has sections."


class NoRatings(UserError):
    """A study, or one of its sections, has nothing to analyse."""


def load(sources: Sequence[StrPath], options: Options, *, objective: bool = True) -> LoadedRatings:
    """Load and pool studies and files. With `objective`, a study's audio is scored too.

    The result keeps what it takes to name factors or give a table of listeners later.
    """
    inputs = open_inputs(sources, options)
    loaded = load_inputs(inputs, options, objective=objective, for_later_factors=True)
    require_factors(loaded, options.by)
    return loaded


def load_inputs(
    inputs: Inputs,
    options: Options,
    *,
    objective: bool = True,
    in_memory: Sequence[LoadedRatings] = (),
    for_later_factors: bool = False,
    open_studies: "Mapping[Path, StoredStudy] | None" = None,
) -> LoadedRatings:
    """Load and pool inputs that have been opened, after any ratings that are loaded already.

    The studies are opened with the settings in study.toml, unless `open_studies` has them all.
    """
    if not (inputs.rated or in_memory):
        raise UserError(
            f"{listing(file.path for file in inputs.scores)} holds objective scores or means by "
            "file, not listeners' ratings."
        )
    has_sections, inputs = bool(inputs.exports_in_sections), inputs.with_exported_section(options)
    files = joined_by_question(
        [ratings_in(file, for_later_factors) for file in inputs.files_of_ratings]
    )
    with opened_studies(inputs, open_studies) as opened:
        in_sections = {path: each for path, each in opened.items() if each.record.has_sections}
        opened |= {path: each.section(options.section) for path, each in in_sections.items()}
        if options.section is not None and not (has_sections or in_sections):
            raise UserError(NO_SECTIONS, "Leave out --section.", setting="section")
        parts, unrated = list(in_memory), []
        own = replace(options, is_pooled=len(parts) + len(files) + len(opened) > 1)
        for source in inputs.rated:
            if isinstance(source, Path):
                if study := opened.pop(source, None):  # its other copies are merged into it
                    try:
                        parts.append(_of_study(study, own, objective, inputs, for_later_factors))
                    except NoRatings as error:
                        if not options.of_all_sections:
                            raise
                        unrated.append(error)
            elif imported := next((each for each in files if each.paths[0] is source.path), None):
                with naming_source(source.path):
                    parts.append(ratings_of_file(imported, own))
                if source.path.parent in inputs.exports:
                    from .from_export import with_export

                    parts[-1] = with_export(parts[-1], source.path.parent)
    if unrated and not parts:
        raise unrated[0]
    loaded = _completed(parts, options, inputs.scores)
    return replace(loaded, notes=[*loaded.notes, *(each.problem for each in unrated)])


def load_study(study: "StoredStudy", options: Options, *, objective: bool = True) -> LoadedRatings:
    """Load the ratings of one open study without sections, or of one section."""
    inputs = open_inputs([], options)
    return _completed([_of_study(study, options, objective, inputs)], options, inputs.scores)


def opened_studies(
    inputs: Inputs, open_studies: "Mapping[Path, StoredStudy] | None"
) -> "AbstractContextManager[dict[Path, StoredStudy]]":
    """Open the studies among the inputs, unless `open_studies` has them."""
    if open_studies or not inputs.studies:
        return nullcontext(dict(open_studies or {}))
    from mos_app.study.copies.merging import open_to_pool

    return open_to_pool(inputs.studies)


def _of_study(
    study: "StoredStudy", options: Options, objective: bool, inputs: Inputs, with_ids: bool = False
) -> LoadedRatings:
    from mos_app.importers.score_files import any_from_mos_score

    from .admission import DISMISSALS
    from .from_study import (
        at_one_moment,
        ratings_of_study,
        with_items_table,
        with_listener_attributes,
        with_objective_scores,
    )

    if inputs.files_of_ratings:
        options = replace(options, hints=Hints())
    elif inputs.scores:
        options = replace(options, hints=options.hints.for_ratings_alone)
    with naming_source(study.folder):
        study, collected = at_one_moment(study)
        loaded = ratings_of_study(study, collected, options)
        where = f" in the section {loaded.section}" if loaded.section else ""
        if loaded.table.empty and loaded.turnout.withheld:
            raise NoRatings(
                f"{study.folder} has no ratings yet that count{where}, since none of its panel's "
                "listeners has finished.",
                "If you may use theirs, set keep_unfinished = true.",
            )
        if loaded.table.empty:
            raise NoRatings(
                f"{study.folder} has no ratings yet{where}.",
                "Take the test first, with `mos serve`.",
            )
        reasons = {loaded.exclusions.get(who) for who in loaded.table["listener"].unique()}
        if reasons == {DISMISSALS["qualification"]}:
            raise NoRatings(
                " ".join(
                    [f"Nobody in {study.folder} has passed the qualification.", *loaded.admission]
                ),
                "Wait for more listeners, or amend pass_mark.",
            )
        if loaded.section:
            loaded = replace(loaded, title=f"{loaded.title}: {loaded.section}")
        loaded = with_listener_attributes(loaded, study)
        if with_ids or options.listeners:
            loaded = replace(loaded, panel_ids=_panel_ids(study, collected))
        if options.is_pooled:
            loaded = replace(loaded, persons=_persons(study, collected))
        if not options.items:
            loaded = with_items_table(loaded, study)
        if loaded.items is not None:
            loaded = replace(loaded, items=without_trial_inputs(loaded.items, study.design.method))
        if objective and (options.metrics or not any_from_mos_score(inputs.scores)):
            loaded = with_objective_scores(loaded, study, options)
        return loaded


def _panel_ids(study: "StoredStudy", collected: "Collected") -> dict[str, str]:
    """Return the panel id or invitation code that each listener came with."""
    from mos_app.design.settings import PANELS
    from mos_app.store.collected import codes_by_listener, read_tickets
    from mos_app.store.tickets import INVITATIONS

    kinds = (INVITATIONS, *PANELS)
    tickets = pd.concat(read_tickets(study.database, study.record, kind) for kind in kinds)
    return codes_by_listener(tickets, collected.listeners)


def _persons(study: "StoredStudy", collected: "Collected") -> dict[str, str]:
    """Return, by listener, something that the same person has in other studies too.

    That is their panel id, or else their identity in the study that they were carried over from.
    An id of digits alone is not used, since services such as SONA number people anew in each study.
    """
    from mos_app.design.settings import PANELS
    from mos_app.store.collected import codes_by_listener, read_tickets
    from mos_app.store.passes import earlier_identities

    people, earlier = collected.listeners, earlier_identities(study.database)
    found = {row.listener: earlier.get(row.ticket, row.identity) for row in people.itertuples()}
    tickets = pd.concat(read_tickets(study.database, study.record, kind) for kind in PANELS)
    ids = codes_by_listener(tickets, people)
    return found | {listener: id_ for listener, id_ in ids.items() if not id_.isdigit()}


def _completed(
    parts: list[LoadedRatings], options: Options, scores: list[InputFile]
) -> LoadedRatings:
    """Pool the parts, leave out what the options name, and add scores, attributes and factors."""
    source = listing((part.source for part in parts), between=" + ")
    systems = sorted({name for part in parts for name in part.systems})
    with naming_source(source):
        chosen_controls({}, systems, options)  # a name that no input has is a mistake
    items_named = {item for part in parts for item in distinct(part.table["item"])}
    options.require_known(source, systems, items_named)
    parts = [_without(part, options) for part in parts]
    loaded = pooled(parts) if len(parts) > 1 else parts[0]
    loaded = replace(
        loaded, title=options.title or loaded.title, left_out_by_report=options.left_out
    )
    if loaded.counted.empty:
        raise NoRatings(f"{source} has no rating that counts: all are of audio that was left out.")
    screening = loaded.screening
    in_any_section = any(rules for each in parts if each.session for rules in each.session.rules)
    if options.screen and screening.not_applied and not (screening.applied or in_any_section):
        raise UserError(f"{loaded.source}: {' '.join(unapplied_notes(screening))}")
    if scores:
        from mos_app.results.added_scores import ItemsUnscored, with_scores

        try:
            loaded = with_scores(loaded, scores, options)
        except ItemsUnscored as unscored:
            if not options.common_items:
                raise
            left_out = [*options.without_items, *unscored.items]
            return _completed(parts, replace(options, without_items=left_out), scores)
    earlier_items = loaded.items if options.items else None
    if options.items:
        from mos_app.importers.item_attributes import read_items

        scored = () if loaded.scores is None else loaded.scores["item"].unique()
        rated, renamed = set(distinct(loaded.counted["item"])), loaded.renamed_items
        table = read_items(options.items, rated, renamed, also=scored)
        loaded = loaded.with_items(table, options.items)
    if not any(part.design for part in parts):  # A study knows its sentences from its audio.
        items, notes = with_sentences_by_name(
            loaded.items, loaded.table["item"], options.hints.ignore
        )
        loaded = replace(loaded, items=items, notes=[*loaded.notes, *notes])
    return with_factors(loaded, options, earlier_items)


def _without(loaded: LoadedRatings, options: Options) -> LoadedRatings:
    """Mark the ratings of the systems and items to leave out. They stay in the export."""
    if not (options.without_systems or options.without_items):
        return loaded
    systems, items = list(options.without_systems), list(options.without_items)

    def is_named(table: pd.DataFrame) -> pd.Series:
        sides = table[[side for side in loaded.outcome.system_columns if side in table]]
        return sides.isin(systems).any(axis=1) | table["item"].isin(items)

    given, scores = loaded.table, loaded.scores
    reasons = given[LEFT_OUT].mask(is_named(given) & (given[LEFT_OUT] == ""), BY_REPORT)
    rated = set(given["listener"][reasons == ""])
    return replace(
        loaded,
        table=given.assign(**{LEFT_OUT: reasons}),
        exclusions={who: why for who, why in loaded.exclusions.items() if who in rated},
        scores=None if scores is None else scores[~is_named(scores)],
        audio={
            (system, item): digest
            for (system, item), digest in loaded.audio.items()
            if system not in systems and item not in items
        },
    )
