"""Decides which sentences of several pooled inputs are the same."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mos_analysis.phrases import listing
from mos_analysis.shared_sentences import grouped_by_sentence
from mos_app.sources.same_recording import RecordingIndex
from mos_app.sources.sentences import spoken_words, stated_sentences

from .connected import connected
from .loaded_ratings import LoadedRatings


@dataclass
class _Sentence:
    """One sentence of one input. `marks` identify it: by kind, its recordings and its words."""

    title: str  # of the input
    name: str
    items: list[str] = field(default_factory=list)
    marks: dict[str, set[Hashable]] = field(default_factory=lambda: defaultdict(set))
    is_other_audio: bool = False  # An earlier input has other audio under one of its items' names.

    def may_be(self, other: "_Sentence") -> bool:
        """Say whether only their names can tell if two sentences are the same."""
        is_comparable = self.marks.keys() & other.marks.keys()
        return not (is_comparable or self.is_other_audio or other.is_other_audio)


def pooled_sentences(parts: Sequence[LoadedRatings]) -> tuple[dict[str, str], list[str]]:
    """Return each item's sentence, or nothing if none is shared, and any note for the report.

    Sentences of two inputs are one if they share an item, a reference recording or a transcript.
    Where there is no such thing to compare, as in ratings files, their names decide, as for items.
    """
    index = RecordingIndex()
    sentences = [sentence for part in parts for sentence in _sentences_of(part, index)]
    links: list[tuple[str, str]] = []  # pairs of items
    first_with: dict[Hashable, str] = {}
    namesakes: dict[str, list[_Sentence]] = defaultdict(list)
    by_name = []
    for each in sentences:
        marks = [(kind, mark) for kind, own in each.marks.items() for mark in own]
        same = [*each.items, *(first_with.setdefault(mark, each.items[0]) for mark in marks)]
        for other in filter(each.may_be, namesakes[each.name]):
            same.append(other.items[0])
            by_name += [each.name] if set(each.items).isdisjoint(other.items) else []
        namesakes[each.name] += [each] if each.name else []
        links += [(each.items[0], item) for item in same]
    groups = connected(links)
    names: dict[int, str] = {}
    taken = set()
    for each in sentences:
        if each.name and (group := groups[each.items[0]]) not in names:
            names[group] = f"{each.title}/{each.name}" if each.name in taken else each.name
            taken.add(names[group])
    stated = {item: names.get(group, "") for item, group in groups.items()}
    note = (
        "Sentences with the same name in different inputs count as one: "
        f"{listing(dict.fromkeys(by_name))}. If they are different sentences, rename them."
    )
    numbered = {item: group + 1 for item, group in groups.items()}
    return grouped_by_sentence(list(groups), stated, numbered), [note] if by_name else []


def _sentences_of(part: LoadedRatings, index: RecordingIndex) -> list[_Sentence]:
    design, stated, words, references = part.design, {}, {}, {}
    if part.items is not None:
        rows = part.items.drop_duplicates("item").set_index("item").astype(object).fillna("")
        stated = stated_sentences(rows.astype(str).to_dict("index"))
    frozen = stated_sentences(design.attributes) if design else {}
    if design:
        words = spoken_words(design.transcripts)
        if design.method.reference_is_same_speech:
            references = design.reference_sources
    known = set(design.grid.numbering.items) if design else set()
    found: dict[Hashable, _Sentence] = {}
    for item in part.table["item"].unique():
        own = item.removeprefix(f"{part.title}/") if design and item not in known else item
        name = part.sentences.get(item) or stated.get(item) or frozen.get(own, "")
        sentence = found.setdefault(name or (item,), _Sentence(part.title, name))
        sentence.items.append(item)
        sentence.is_other_audio |= own != item
        marks: dict[str, Hashable] = {"words": words.get(own)}
        if source := references.get(own):
            path = Path(part.source) / source.path
            marks["digest"] = source.digest
            marks["recording"] = index.first_copy(path) if path.is_file() else None
        for kind, mark in marks.items():
            if mark:
                sentence.marks[kind].add(mark)
    return list(found.values())
