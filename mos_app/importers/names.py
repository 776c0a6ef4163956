"""Items whose names hold the system too. Left so, no two systems would share an item."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

from ..patterns import Pattern, full_item, telling_attributes
from .account import Account

TOKEN = re.compile(r"\d+|[^\W\d_]+")


@dataclass(frozen=True)
class Renamed:
    table: pd.DataFrame
    items: dict[str, str] = field(default_factory=dict)  # the file's name for each: ours
    attributes: pd.DataFrame | None = None


def by_pattern(account: Account, table: pd.DataFrame, text: str) -> Renamed:
    pattern = Pattern(text.replace("\\", "/"))
    has_system = "system" in account.uses or "one system each" in account.uses
    if ("system" in pattern.fields) == has_system or not table["item"].any():
        raise account.problem(
            "cannot be read with that --pattern. It reads the column that --item names, and needs "
            "{system} exactly when no column holds the system."
        )
    slashed = {name: name.replace("\\", "/") for name in table["item"].unique()}
    found = pattern.parse(slashed.values())
    if unfit := [name for name in slashed if slashed[name] not in found]:
        row = table.index[table["item"] == unfit[0]][0]
        raise account.problem(f"{unfit[0]!r} does not fit {text}. Mend one of the two.", row)
    parsed = {name: found[slashed[name]] for name in slashed}
    telling = telling_attributes(parsed.values())
    items = {name: full_item(each, telling) for name, each in parsed.items()}
    if not has_system:
        table = table.assign(system=table["item"].map(lambda name: parsed[name].system))
    name, example = next(iter(parsed.items()))
    system = "" if has_system else f" of system {example.system!r}"
    account.remarks.append(f"By the pattern, {name!r} is item {items[name]!r}{system}.")
    attributes = pd.DataFrame([{"item": items[n], **each.attributes} for n, each in parsed.items()])
    of_the_item = attributes.groupby("item").nunique().le(1).all()
    attributes = attributes[["item", *of_the_item.index[of_the_item]]].drop_duplicates()
    return Renamed(
        table.assign(item=table["item"].map(items)),
        items,
        attributes if of_the_item.any() else None,
    )


def without_system(account: Account, table: pd.DataFrame) -> Renamed:
    """Takes the system out of the items' names, where each has it in the same place."""
    files = table[["item", "system"]].drop_duplicates()
    if not files["item"].all() or not files["item"].is_unique or files["system"].nunique() < 2:
        return Renamed(table)
    by_place: dict[int, dict[str, str]] = defaultdict(dict)
    for item, system in files.itertuples(index=False):
        for place, rest in _removals(item, system).items():
            by_place[place][item] = rest
    complete = [names for names in by_place.values() if len(names) == len(files)]
    items = min(complete, key=lambda names: len(set(names.values())), default={})
    if not 1 < len(set(items.values())) < len(files):
        account.remarks.append(
            "No two systems share an item, so nothing is paired. If the items' names hold the "
            'system, say where with a --pattern such as "*_{item}.wav".'
        )
        return Renamed(table)
    name = next(iter(items))
    account.remarks.append(
        f"The items' names hold the system, which was taken out: {name!r} is {items[name]!r}."
    )
    return Renamed(table.assign(item=table["item"].map(items)), items)


def _removals(item: str, system: str) -> dict[int, str]:
    """What is left of `item` without `system`, by the place of that among its words. Places are
    counted both from the start and, as negative numbers, from the end."""
    words, wanted = list(TOKEN.finditer(item)), [_loose(word) for word in TOKEN.findall(system)]
    loose, removals = [_loose(word[0]) for word in words], {}
    for start in range(len(words) - len(wanted) + 1 if wanted else 0):
        stop = start + len(wanted)
        if loose[start:stop] == wanted:
            rest = f"{item[: words[start].start()]}*{item[words[stop - 1].end() :]}"
            removals[start] = removals[stop - len(words) - 1] = rest
    return removals


def _loose(word: str) -> str:
    """A spreadsheet turns condition 03 into 3."""
    return word.casefold().lstrip("0")
