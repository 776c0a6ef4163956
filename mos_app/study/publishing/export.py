"""Writes a study as a data set that is safe to publish."""

from pathlib import Path

import pandas as pd

from mos_analysis.analysing import analyse
from mos_analysis.observations import details_of, observations_of
from mos_analysis.phrases import listing
from mos_app.design.catalogue import PREPARED, Stimulus
from mos_app.errors import UserError
from mos_app.io.files import refuse_overlap
from mos_app.io.outputs import LEDGER, Outputs
from mos_app.io.tables.formats import to_csv
from mos_app.io.terminal import say, tracked
from mos_app.methods import method_named
from mos_app.reporting.clips import clips_table
from mos_app.results.export_files import EXPORT_DESIGN, EXPORT_RATINGS
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.options import Options
from mos_app.results.source_names import naming_source
from mos_app.sources.location import parse_locations
from mos_app.store.record import rating_counts, read_state
from mos_app.study.folder.current_sources import location_of
from mos_app.study.folder.export_description import PublishedTest, text_digest
from mos_app.study.folder.section_checks import naming_section
from mos_app.study.folder.settings_file import FILE_NAME
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.ratings.from_study import at_one_moment, ratings_of_study, with_items_table

from .data_card import CARD, FILES, data_card
from .file_names import clip_paths
from .public_parts import public_ratings, public_test
from .sections_index import sections_texts

COMMAND = "export"


def export_study(study: StoredStudy, out: Path) -> None:
    """Export a study into `out`, in place of any earlier export. The study is only read.

    Each section becomes a whole export of its own, in a subfolder.
    """
    for section in study.sections:
        _require_separate(section, out)
    for section in study.sections:
        with naming_section(name := section.design.section):
            _export_section(section, out / name)
    if study.record.has_sections:
        outputs, texts = Outputs(out, COMMAND), sections_texts(study)
        outputs.claim([out / name for name in texts])
        for name, text in texts.items():
            outputs.write(out / name, text)
    if read_state(study.database) in ("open", "paused"):
        say(
            f"Take care: {study.folder} is not closed. The export names the system of every clip "
            "and gives the answers to the checks, so publishing it unblinds the study. Close the "
            "study on its experimenter's page first."
        )


def _export_section(study: StoredStudy, out: Path) -> None:
    study, collected = at_one_moment(study)
    with naming_source(study.folder):
        loaded = with_items_table(ratings_of_study(study, collected, Options()), study)
        if loaded.counted.empty:
            raise UserError(
                f"{study.folder} has no ratings yet that count, so there is nothing to publish. "
                "Take the test first, with `mos serve`."
            )
        clips = _clips(loaded)
    current, earlier = list(study.record.catalogue.by_name.values()), _earlier_clips(study)
    if lost := [each.path(study.folder) for each in current if each.read(study.folder) is None]:
        raise UserError(
            f"Audio that listeners heard is missing or changed: {listing(lost, 3)}. Have "
            "`mos serve` make it again, or put it back from a backup with `mos restore`."
        )
    paths = clip_paths(current, earlier)
    ratings = public_ratings(study, loaded)
    texts = {EXPORT_RATINGS: to_csv(ratings)}
    test = public_test(study, loaded, paths, text_digest(texts[EXPORT_RATINGS].encode()))
    tables = {"clips.csv": clips, "audio.csv": _audio(study, paths), **item_tables(test)}
    tables |= _outcome_tables(loaded)
    present = {name: table for name, table in tables.items() if table is not None}
    texts |= {name: to_csv(table) for name, table in present.items()}
    card = data_card(study, loaded, {EXPORT_RATINGS: ratings, **present}, paths.values())
    # design.json goes last, since it is what makes the folder an export.
    texts |= {CARD: card, EXPORT_DESIGN: test.as_json()}
    _write(study, out, {paths[each.id]: each for each in (*current, *earlier)}, texts)


def item_tables(test: PublishedTest) -> dict[str, pd.DataFrame]:
    """Return the tables of the items' attributes and transcripts that a test has, by file name."""
    tables = {}
    if test.attributes:
        rows = [
            {"item": item} | test.attributes.get(item, {}) | {"item": item} for item in test.items
        ]
        takes_choices = method_named(test.experiment.method).takes_choices
        tables["choices.csv" if takes_choices else "items.csv"] = pd.DataFrame(rows).fillna("")
    if test.transcripts:
        tables["transcripts.csv"] = pd.DataFrame(test.transcripts.items(), columns=["item", "text"])
    return tables


def _require_separate(study: StoredStudy, out: Path) -> None:
    folder, settings = study.folder, study.settings
    if (out / FILE_NAME).exists():
        raise UserError(
            f"{out} is a study's folder, whose database must stay private. Choose another --out."
        )
    locations = parse_locations(settings.systems, folder.resolve())
    locations += parse_locations(settings.anchors, folder.resolve())
    locations += [
        location_of(folder, each)
        for each in (settings.reference, settings.unprocessed, settings.prompts)
        if each
    ]
    refuse_overlap([out], [folder / PREPARED, *(each.folder for each in locations if each.folder)])


def _clips(loaded: LoadedRatings) -> pd.DataFrame | None:
    is_anyone_left = not loaded.counted["listener"].isin(list(loaded.exclusions)).all()
    if not (loaded.outcome.has_mean_per_clip and is_anyone_left):
        return None
    table = clips_table([analyse(loaded, question=name or None) for name in loaded.outcomes])
    return table.assign(simulated="yes") if table is not None and loaded.simulated else table


def _outcome_tables(loaded: LoadedRatings) -> dict[str, pd.DataFrame]:
    """Return those of the outcome's own tables that the data card can explain, by file name."""
    if not loaded.outcome.observation_columns or loaded.counted.empty:
        return {}
    *_, overall = loaded.outcomes
    details = details_of(loaded, overall, observations_of(loaded, overall))
    mark = {"simulated": "yes"} if loaded.simulated else {}
    tables = {f"{name}.csv": table.assign(**mark) for name, table in details.items()}
    return {name: table for name, table in tables.items() if name in FILES}


def _earlier_clips(study: StoredStudy) -> list[Stimulus]:
    """Return the clips that were heard in scored trials, and that an amendment has superseded."""
    catalogue = study.record.catalogue
    if not study.design.amendments:
        return []
    rated = {
        id_ for ids in rating_counts(study.database, study.design.section_number) for id_ in ids
    }
    items = {catalogue.by_id[id_].item for id_ in rated if id_ in catalogue.by_id}
    heard = [
        each
        for each in catalogue.by_id.values()
        if catalogue.by_name.get(each.name) is not each
        and (each.id in rated or (each.role == "reference" and each.item in items))
    ]
    if lost := [each for each in heard if each.read(study.folder) is None]:
        names = (f"{each.system or each.role}/{each.item}" for each in lost)
        say(f"The earlier versions of these clips are lost, and not exported: {listing(names)}.")
    return [each for each in heard if each not in lost]


def _audio(study: StoredStudy, paths: dict[int, str]) -> pd.DataFrame:
    catalogue = study.record.catalogue

    def row(clip: Stimulus) -> dict[str, object]:
        is_current = catalogue.by_name.get(clip.name) is clip
        return {
            "path": paths[clip.id],
            "role": clip.role,
            "system": clip.system if clip.role == "system" else "",
            "item": clip.item,
            "seconds": round(clip.seconds, 4),
            "since_amendment": clip.since,
            "status": "current" if is_current else clip.withdrawn or "padded later",
            "sha256": clip.digest,
        }

    return pd.DataFrame(row(catalogue.by_id[id_]) for id_ in paths).sort_values("path")


def _write(
    study: StoredStudy, out: Path, audio: dict[str, Stimulus], texts: dict[str, str]
) -> None:
    outputs, wanted = Outputs(out, COMMAND), {out / name for name in (*audio, *texts)}
    # The card is there to be filled in, so an edited one stays, with the new one beside it.
    if outputs.state(out / CARD) == "edited":
        wanted = wanted - {out / CARD} | {out / "README.new.md"}
        texts = {"README.new.md" if name == CARD else name: text for name, text in texts.items()}
        say(f"You have edited {out / CARD}, so it stays. README.new.md has today's counts.")
    outputs.claim(sorted(wanted))
    # Old files go first, so that an interruption never leaves two exports' files side by side.
    for path in sorted(outputs.written(), key=lambda path: path.name != EXPORT_DESIGN):
        outputs.remove(path)
    for name in tracked(audio, len(audio), "Copying audio"):
        outputs.write(out / name, audio[name].path(study.folder).read_bytes())
    for name, text in texts.items():
        outputs.write(out / name, text)
    if others := [path for path in out.iterdir() if not _is_exported(path.name, wanted, out)]:
        say(f"{out} also holds {listing(sorted(path.name for path in others))}. Check them.")


def _is_exported(name: str, wanted: set[Path], out: Path) -> bool:
    return name in (LEDGER, CARD, "audio", "reference", "checks", "earlier") or out / name in wanted
