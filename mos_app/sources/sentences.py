"""Finds which items are versions of one sentence, from all the evidence that comes with audio."""

import csv
import io
import os
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from mos_analysis.phrases import counted, joined
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE, grouped_by_sentence
from mos_analysis.words import words_of
from mos_app.errors import UserError
from mos_app.io.audio.names import recording_of
from mos_app.io.files import read_text

from .manifest import Attributes, Items, Manifest
from .mixture_names import mixture_name
from .same_recording import RecordingIndex, first_copies
from .uploaded import stays_within, uploads_around

ITEMS_FILE = "items.csv"  # the table that `mos mix` writes beside its folders
BY_REFERENCE, BY_TRANSCRIPT = "their references", "their transcripts"
# In each mapping, items with equal values share a sentence. Its key says how that is known.
Evidence = Mapping[str, Mapping[str, Hashable]]


def is_sentence_column(name: str) -> bool:
    """Say whether a column or an attribute is `sentence`, in any letter case."""
    return name.strip().casefold() == SENTENCE


def without_sentence(attributes: Mapping[str, str]) -> dict[str, str]:
    """Return an item's other attributes, which describe its conditions."""
    return {name: value for name, value in attributes.items() if not is_sentence_column(name)}


def stated_sentences(rows: Attributes) -> dict[str, str]:
    """Return the sentences that the items' attributes give.

    Earlier releases of `mos mix` wrote no column `sentence`. There it is the start of the item's
    name, before the very `noise` and `snr_db` that its row has.
    """
    stated = {}
    for item, row in rows.items():
        name = next((value for column, value in row.items() if is_sentence_column(column)), "")
        if name and name != NOT_GIVEN:
            stated[item] = name
        elif row.get("noise") and row.get("snr_db"):
            with suppress(ValueError):
                if item.endswith(ending := mixture_name("", row["noise"], float(row["snr_db"]))):
                    stated[item] = item.removesuffix(ending)
    return stated


def spoken_words(transcripts: Mapping[str, str]) -> dict[str, str]:
    """Return each transcript without its case, spaces and punctuation."""
    letters = cache(lambda text: words_of(text).letters)
    return {item: letters(text) for item, text in transcripts.items()}


def written_evidence(
    manifest: Manifest, transcripts: Mapping[str, str], listed: Mapping[str, str] | None = None
) -> Evidence:
    """Return the evidence that takes no audio to be read. `listed` is from a table of the items."""
    return {
        "the items table": listed or {},
        f"their attribute {SENTENCE}": stated_sentences(manifest.attributes),
        **{str(path): stated_sentences(rows) for path, rows in _tables_beside(manifest)},
        BY_TRANSCRIPT: spoken_words(transcripts),
    }


def sentence_names(items: list[str], evidence: Evidence) -> dict[str, str]:
    """Name the sentence of every item, even if none is shared. The earliest stated name is used."""
    stated: dict[str, str] = {}
    for ground, values in evidence.items():
        if ground not in (BY_TRANSCRIPT, BY_REFERENCE):
            stated = {item: str(name) for item, name in values.items()} | stated
    if shared := grouped_by_sentence(items, stated, *evidence.values()):
        return shared
    taken = set(stated.values())
    return {item: stated.get(item) or (f"item {item}" if item in taken else item) for item in items}


def with_known_sentences(manifest: Manifest, written: Evidence, references: Items) -> Manifest:
    """Give each item the attribute `sentence`. `references` must hold the items' own speech."""
    items = manifest.items
    copies = first_copies({item: references[item] for item in items if item in references})
    evidence = {**written, BY_REFERENCE: copies}
    names = sentence_names(items, evidence)
    attributes = {
        item: {**manifest.attributes.get(item, {}), SENTENCE: names[item]} for item in items
    }
    grounds = [name for name, values in evidence.items() if grouped_by_sentence(items, {}, values)]
    return replace(manifest, attributes=attributes, sentence_grounds=grounds)


def shared_in(manifest: Manifest) -> dict[str, str]:
    """Return each item's attribute `sentence`, or nothing if no two items share one."""
    return grouped_by_sentence(manifest.items, stated_sentences(manifest.attributes))


def describe_sentences(manifest: Manifest, name: str = SENTENCE) -> list[str]:
    """Return a line on how many sentences the items come from, if they share any."""
    if not (sentences := shared_in(manifest)):
        return []
    count = counted(len(set(sentences.values())), name)
    known = list(manifest.sentence_grounds)
    grounds = f", going by {joined(known)}" if known else ""
    return [f"{len(sentences):,} items are versions of {count}{grounds}."]


def sentence_lookup(items: list[str], written: Evidence, references: Items) -> Callable[[str], str]:
    """Return a function that labels an item's sentence, and reads its reference only when asked.

    This lets a small sample of a large set open few files.
    """
    names, index = sentence_names(items, written), RecordingIndex()
    labels: dict[Hashable, str] = {}

    def label_of(item: str) -> str:
        copy = index.first_copy(references[item]) if item in references else None
        keys = [names[item], *([copy] if copy else [])]
        label = next((labels[key] for key in keys if key in labels), item)
        for key in keys:
            labels.setdefault(key, label)
        return label

    return cache(label_of)


def table_of_mixtures(manifest: Manifest) -> Path | None:
    """Return the items.csv beside the audio that has every item's noise and SNR, if one does."""
    for path, rows in _tables_beside(manifest):
        own = (rows.get(item) or rows.get(recording_of(item), {}) for item in manifest.items)
        if all(row.keys() >= {"noise", "snr_db"} for row in own):
            return path
    return None


def _tables_beside(manifest: Manifest) -> list[tuple[Path, Attributes]]:
    """Read any items.csv that lies beside a folder of the audio."""
    paths = set()
    for files in (*manifest.systems.values(), manifest.reference, manifest.unprocessed):
        for item, path in list(files.items())[:1]:
            table = path.joinpath(*[".."] * (item.count("/") + 2), ITEMS_FILE)
            if not (uploads := uploads_around(path)) or stays_within(uploads, table):
                paths.add(table)
    tables: list[tuple[Path, Attributes]] = []
    for path in sorted({Path(os.path.normpath(path)) for path in paths}):
        with suppress(UserError, OSError, csv.Error):
            rows = csv.DictReader(io.StringIO(read_text(path) if path.is_file() else ""))
            by_item = {row["item"]: row for row in rows if row.get("item") and None not in row}
            tables.append((path, by_item))
    return tables
