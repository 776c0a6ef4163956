"""Separates the system from the item in names such as "ours_utt3.wav".

Systems are compared on the items that they share, and with such names they would share none.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np
import pandas as pd

from mos_analysis.labels import label_codes
from mos_analysis.phrases import joined, listing
from mos_analysis.shared_sentences import SENTENCE
from mos_app.errors import UserError
from mos_app.io.audio.names import is_readable, split_suffix
from mos_app.io.patterns import Parsed, Pattern, distinguishing_attributes, full_item
from mos_app.sources.matching import shared_start

from .sentences import is_condition_name, is_sentence_name, sharing_remark
from .table_reader import TableReader

GROUP = "group"  # an extra column whose text goes before the item that the pattern finds
MOST_SUGGESTED_SYSTEMS = 200
TOKEN = re.compile(r"\d+|[^\W\d_]+")


@dataclass(frozen=True)
class RenamedItems:
    """A table whose items were renamed, with any item attributes that the old names held."""

    table: pd.DataFrame
    items: dict[str, str] = field(default_factory=dict)  # from the old name to the new one
    attributes: pd.DataFrame | None = None


def split_by_pattern(reader: TableReader, table: pd.DataFrame) -> RenamedItems:
    """Parse the items' names with the user's pattern, which may give systems and attributes."""
    pattern = reader.pattern
    assert pattern is not None
    if not table["item"].any():
        raise reader.missing_columns_error("item", remedy="The --pattern reads that column.")
    if not (reader.pattern_names_system or table["system"].any()):
        raise reader.error(
            "has no column for the system. Put {system} in the --pattern, or give --system."
        )
    slashed = {name: name.replace("\\", "/") for name in table["item"].unique()}
    found = pattern.parse(slashed.values())
    if unfit := [name for name in slashed if slashed[name] not in found]:
        row = table.index[table["item"] == unfit[0]][0]
        raise reader.error(
            f"{unfit[0]!r} does not fit {pattern.text}. Correct the name or the pattern.", row
        )
    parsed = {name: _with_sentence_field(found[slashed[name]]) for name in slashed}
    if reader.pattern_names_system:
        systems = table["item"].map({name: each.system for name, each in parsed.items()})
        if table["system"].groupby(systems.to_numpy()).nunique().max() > 1:
            columns = [repr(name) for name in reader.roles.get("system", [])] or ["its headers"]
            raise reader.error(
                f"names its systems in {joined(columns)}, and {{system}} in the --pattern would "
                "mix them. Give that field another name, such as {group}, to break the results "
                "down by it."
            )
        table = table.assign(system=systems)
    telling = distinguishing_attributes(parsed.values())
    items = {name: full_item(each, telling) for name, each in parsed.items()}
    renamed = table["item"].map(items)
    if GROUP in table:
        renamed = (table[GROUP] + "/" + renamed).str.rstrip("/")
    first, system = table["item"].iloc[0], table["system"].iloc[0]
    reader.remarks.append(
        f"By the pattern, {first!r} is item {renamed.iloc[0]!r} of system {system!r}."
    )
    files = dict.fromkeys(zip(table["item"], renamed, strict=True))
    attributes = pd.DataFrame([{**parsed[name].attributes, "item": item} for name, item in files])
    if SENTENCE not in attributes and SENTENCE not in reader.roles:
        old = [parsed[name] for name, _ in files]
        attributes = _with_implied_sentences(reader, attributes, old, telling)
    of_the_item = attributes.groupby("item").nunique().le(1).all()
    attributes = attributes[["item", *of_the_item.index[of_the_item]]].drop_duplicates()
    reader.remarks += sharing_remark(attributes, "the pattern")
    return RenamedItems(
        table.assign(item=renamed.to_numpy()).drop(columns=GROUP, errors="ignore"),
        {} if GROUP in table else items,
        attributes if of_the_item.any() else None,
    )


def _with_sentence_field(parsed: Parsed) -> Parsed:
    """Give the field of the sentence its standard name. With no {item}, it is the item too."""
    fields = {SENTENCE if is_sentence_name(n) else n: v for n, v in parsed.attributes.items()}
    return replace(parsed, item=parsed.item or fields.get(SENTENCE, ""), attributes=fields)


def _with_implied_sentences(
    reader: TableReader, attributes: pd.DataFrame, parsed: list[Parsed], telling: list[str]
) -> pd.DataFrame:
    """Give one sentence to the items whose names differ only in conditions, such as the SNR."""
    others = [name for name in telling if not is_condition_name(name)]
    has_items = all(each.item for each in parsed)
    if others and has_items:
        fields = joined([f"{{{name}}}" for name in others])
        reader.remarks.append(
            f"Items that differ in {fields} count as different sentences. If they are versions of "
            "one, write {sentence} for {item} in the pattern."
        )
    if others == telling or not (has_items or others):
        return attributes
    # What stands before the parsed name is a page's or a row's own label.
    sentences = [
        item.removesuffix(full_item(each, telling)) + full_item(each, others)
        for item, each in zip(attributes["item"], parsed, strict=True)
    ]
    return attributes.assign(**{SENTENCE: sentences})


def pattern_advice(
    names: Collection[str], share: float = 1.0, pairs: Collection[tuple[str, str]] = ()
) -> tuple[str, dict[str, str]]:
    """Suggest patterns that find systems in these names, as text and as advice. Both may be empty.

    A pattern is suggested only if that `share` of the names fit it and its systems then share
    items. It must also find the same item in both names of each of the `pairs`.
    """
    names, offers = {name.replace("\\", "/") for name in names}, {}
    for text in _likely_patterns(sorted(names)) if names else ():
        found = Pattern(text).parse(names)
        if any(a in found and b in found and found[a].item != found[b].item for a, b in pairs):
            continue
        parsed = found.values()
        systems, items = {each.system for each in parsed}, {each.item for each in parsed}
        files = {(each.system, each.item) for each in parsed}
        is_crossed = 1 < len(systems) <= MOST_SUGGESTED_SYSTEMS and len(items) < len(files)
        if is_crossed and len(files) == len(parsed) >= share * len(names):
            offers[text] = sorted(systems)
    # A test usually has fewer systems than items.
    likeliest = sorted(offers, key=lambda text: len(offers[text]) if "{item}" in text else math.inf)
    words = [f'--pattern "{t}" if the systems are {listing(offers[t], 4)}' for t in likeliest[:2]]
    return ", or ".join(words), {"pattern": likeliest[0]} if likeliest else {}


def missing_pattern_error(
    reader: TableReader,
    opening: str,
    names: Collection[str],
    pairs: Collection[tuple[str, str]] = (),
) -> UserError:
    """Return the error that asks for a --pattern, with suggestions that fit these file names."""
    offers, advice = pattern_advice(names, pairs=pairs)
    example = 'for example, --pattern "{system}_{item}.wav"'
    return reader.error(f"{opening}: {offers or example}.", None, **advice)


def _likely_patterns(names: list[str]) -> Iterator[str]:
    last_parts = [name.rpartition("/")[2] for name in names]
    ending = split_suffix(last_parts[0])[1] if is_readable(last_parts[0]) else ""
    # Such as the "Answer." before each of MTurk's headers.
    start = "" if ending else "".join(shared_start(last_parts).rpartition(".")[:2])
    yield from (f"{{system}}/{{item}}{ending}", f"{{item}}/{{system}}{ending}")
    yield from (f"{{system}}/*/{{item}}{ending}", f"{{system}}/{{item}}/{{item}}{ending}")
    for mark in "_-":
        # A field takes the shortest text that fits, so a name of several words needs one for each.
        words = median_low(name.removeprefix(start).count(mark) for name in last_parts)
        items = mark.join(["{item}"] * min(max(1, words), 6))
        yield f"{start}{{system}}{mark}{{item}}{ending}"
        yield f"{start}{items}{mark}{{system}}{ending}"
    if start:
        yield f"{start}{{system}}"


def without_system(reader: TableReader, table: pd.DataFrame) -> RenamedItems:
    """Remove the system from the items' names, if each has it in the same position."""
    (item, names), (system, systems) = label_codes(table["item"]), label_codes(table["system"])
    # An item's name can hold its system only if it has one.
    system_of_item = np.zeros(len(names), int)
    system_of_item[item] = system
    if not names.all() or (system_of_item[item] != system).any() or len(systems) < 2:
        return RenamedItems(table)
    files = table[["item", "system"]].drop_duplicates()
    if not (items := names_without_system(files)):
        reader.remarks.append(
            "No two systems share an item, so nothing is paired. If the items' names hold the "
            'system, say where with a --pattern such as "*_{item}.wav".'
        )
        return RenamedItems(table)
    name = next(iter(items))
    reader.remarks.append(
        f"The items' names hold the system, which was taken out: {name!r} is {items[name]!r}."
    )
    return RenamedItems(table.assign(item=table["item"].map(items)), items)


def names_without_system(files: pd.DataFrame) -> dict[str, str]:
    """Map each `item` to its name without the `system`, if the systems then share items."""
    by_position: dict[int, dict[str, str]] = defaultdict(dict)
    for item, system in files[["item", "system"]].itertuples(index=False):
        for position, rest in _removals(item, system).items():
            by_position[position][item] = rest
    complete = [names for names in by_position.values() if len(names) == len(files)]
    items = min(complete, key=lambda names: len(set(names.values())), default={})
    return items if 1 < len(set(items.values())) < len(files) else {}


def _removals(item: str, system: str) -> dict[int, str]:
    """Return what is left of `item` without `system`, by the position of the removed words.

    Each result is listed twice: counted from the start, and as a negative number from the end.
    """
    words, wanted = (
        list(TOKEN.finditer(item)),
        [_normalised(word) for word in TOKEN.findall(system)],
    )
    loose, removals = [_normalised(word[0]) for word in words], {}
    for start in range(len(words) - len(wanted) + 1 if wanted else 0):
        stop = start + len(wanted)
        if loose[start:stop] == wanted:
            rest = f"{item[: words[start].start()]}*{item[words[stop - 1].end() :]}"
            removals[start] = removals[stop - len(words) - 1] = rest
    return removals


def _normalised(word: str) -> str:
    """Ignore case and leading zeros, since a spreadsheet turns condition 03 into 3."""
    return word.casefold().lstrip("0")
