"""Ratings that were read from a study or a file, with what a report says about their origin."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Self

import pandas as pd

from mos_analysis.export_columns import REFERENCE_NAME, WORDING
from mos_analysis.labels import mapped
from mos_analysis.objective.marks import Withheld
from mos_analysis.outcomes import Outcome
from mos_analysis.ratings import LAST_COLUMNS, Ratings, joined_attributes, question_title
from mos_analysis.screening import ScreeningResult
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE
from mos_app.design.design import Design
from mos_app.importers.sentences import sharing_remark
from mos_app.methods import Method
from mos_app.sources.costs import Cost
from mos_app.sources.sentences import stated_sentences

from .sessions import Session
from .stopping import Stopping

BY_EXPERIMENTER = "by the experimenter"  # the published reason for an exclusion by hand
REPEATED_SESSION = "another session of the same person counts"  # after a merge of copies
BY_REPORT = "left out of the report"
UNPROCESSED_NAME = "the unprocessed recording"  # the `reference_name` of a test that played that


@dataclass(frozen=True)
class Turnout:
    """Counts of a study's listeners who did not take the whole test."""

    unfinished: int = 0  # They rated some trials, and those ratings count.
    dismissed: int = 0  # They failed the headphone check.
    withdrawn: int = 0
    erased: int = 0  # by the experimenter
    withheld: int = 0  # They came from a panel and did not finish, so they are in no table.
    turned_away: int = 0  # An intake answer did not admit them.
    over_quota: int = 0
    unqualified: int = 0  # They failed a qualification, and rated only that.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LoadedRatings(Ratings):
    """`Ratings` with their provenance, which no number depends on.

    A report needs it for its notes and its methods paragraph, and pooling for its checks.
    """

    title: str
    source: Path | str
    method: Method | None = None
    caveats: Sequence[str] = ()  # sentences for the paper, on what the reading left out
    screening: ScreeningResult = field(default_factory=lambda: ScreeningResult([], {}, {}))
    inputs: Sequence[Path] = ()  # the files that were read, which the report must not replace
    # The wordings that listeners saw, by question and with the latest last.
    wordings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reference_name: str = ""  # of the recordings that the systems were heard against
    scored_here: Sequence[str] = ()  # the metrics that this program computed
    scored_earlier: Sequence[str] = ()  # those from a file of this version's `mos score`
    withheld_metrics: Withheld | None = None  # if the reference did not look clean
    unprocessed_system: str = ""  # the rated system that is the unprocessed recording
    left_out_by_report: str = ""  # such as "the system noisy"
    parts: Sequence["LoadedRatings"] = ()  # the inputs, if several were pooled
    shared_names: Mapping[str, str] = field(default_factory=dict)  # of a part. See `pooled_name`.
    anchoring: str = ""  # a sentence on the fixed anchor and reference that its studies share
    factors: Sequence[str] = ()  # the columns that --by named, which an export has too

    session: Session | None = None  # if they are one section of a study or an export
    section: str = ""

    # Known only of a file.
    question: str = ""  # its only scale, if that is one of several such as P.835's "sig"
    renamed_items: Mapping[str, str] = field(default_factory=dict)  # from its names to ours
    has_worker_ids: bool = False  # Its listeners' names mean the same people in other such files.
    file_columns: pd.DataFrame | None = None  # those that could be factors, indexed by `keys_of`

    # Known only of a study.
    design: Design | None = None
    began: date | None = None  # the day, in UTC, on which its first listener began
    turnout: Turnout = field(default_factory=Turnout)
    admission: Sequence[str] = ()  # sentences on intake rules, quotas and qualifications
    amendments: pd.DataFrame = field(default_factory=pd.DataFrame)
    stopping: Stopping | None = None
    # Digests by system and item. The reference that listeners heard has the system "".
    audio: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # By system and item, the reason in `left_out` for audio that an amendment replaced or dropped.
    superseded: Mapping[tuple[str, str], str] = field(default_factory=dict)
    costs: Mapping[str, Cost] = field(default_factory=dict)  # by system
    withdrawn: Mapping[str, str] = field(default_factory=dict)  # listeners' names by identity
    panel_ids: Mapping[str, str] = field(default_factory=dict)  # by listener, and never exported
    withheld: Collection[str] = ()  # the listeners who must be in no table
    session_lengths: Collection[int] = ()  # in scored trials, if amendments made them differ
    respelled: int = 0  # the typed answers that gained from the review of spellings
    is_merged: bool = False  # It was merged from copies that ran side by side.

    def pooled_name(self, listener: str) -> str:
        """Return the name that a listener of this part has in the pool.

        It keeps the parts' listeners apart, unless they are known to be the same person.
        """
        own = listener if self.has_worker_ids else f"{self.title}/{listener}"
        return self.shared_names.get(listener, own)

    def with_items(self, table: pd.DataFrame, path: Path) -> Self:
        """Add the attributes of an items table that was read from `path`.

        The table cannot change an attribute that the outcome rests on, such as a track's levels.
        """
        if self.items is not None:
            fixed = [name for name in self.outcome.item_attributes if name in self.items]
            table = table.drop(columns=fixed, errors="ignore")
        return replace(
            self,
            items=joined_attributes(self.items, table),
            inputs=[*self.inputs, path],
            notes=[*self.notes, *sharing_remark(table, path.name)],
        )

    @staticmethod
    def keys_of(table: pd.DataFrame) -> pd.MultiIndex:
        """Identify the ratings of a file by their row numbers and their labels."""
        labels = [table[name] for name in ("listener", "item", "question") if name in table]
        return pd.MultiIndex.from_arrays([table.index, *labels])

    def to_table(self) -> pd.DataFrame:
        """Return every rating, with its settings and its level of each factor that was named."""
        table = super().to_table()
        if SENTENCE in table and (dropped := self._sentences_of_dropped_items()):
            table[SENTENCE] = mapped(table["item"], dropped).fillna(table[SENTENCE])
        for name in self.factors:
            values = self.table.get(name)
            for key, attributes in ("item", self.items), ("listener", self.listeners):
                if attributes is not None and name in attributes:
                    values = self.table[key].map(attributes.astype({key: str}).set_index(key)[name])
            table = table.drop(columns=name, errors="ignore")
            position = sum(column not in LAST_COLUMNS for column in table)
            stated = values.notna() & (values != NOT_GIVEN)
            table.insert(position, name, values.astype(object).where(stated, "").to_numpy())
        return table

    def _sentences_of_dropped_items(self) -> dict[str, str]:
        """Return the sentence of each item that an amendment dropped, by today's name for it."""
        frozen = stated_sentences(self.design.attributes) if self.design else {}
        renamed = {frozen[item]: name for item, name in self.sentences.items() if item in frozen}
        return {
            item: renamed.get(name, name)
            for item, name in frozen.items()
            if item not in self.sentences
        }

    def _setting_columns(self, table: pd.DataFrame) -> dict[str, object]:
        columns = super()._setting_columns(table)
        if self.method:
            columns["method"] = self.method.name
            if self.reference_name and "{reference}" in self.method.score_meaning:
                columns[REFERENCE_NAME] = self.reference_name
        if latest := {question: each[-1] for question, each in self.wordings.items()}:
            columns[WORDING] = latest.get("") or table["question"].map(latest)
        if self.question:
            columns["question"] = self.question
        return columns


def named_outcome(
    outcome: Outcome, question: str, method: Method | None, references: Collection[str] = ()
) -> Outcome:
    """Give an outcome the words of its question and its method.

    `references` are the names of the reference recordings, such as "clean", in each input.
    """
    name = question_title(question)
    if method is None:
        return outcome.named(name)
    names = f" ({', '.join(dict.fromkeys(references))})" if references and all(references) else ""
    meaning = method.score_meaning.replace("{reference}", f"the reference{names}")
    return outcome.named(name or method.score_name, meaning, method.needs_reference)


def without_trial_inputs(items: pd.DataFrame, method: Method) -> pd.DataFrame:
    """Drop the attributes that trials are made from, such as foils, which group no results."""
    inputs_only = set(method.used_attributes) - set(method.outcome.item_attributes)
    return items.drop(columns=inputs_only, errors="ignore")
