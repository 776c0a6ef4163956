"""The ratings of a listening test, with all that it takes to analyse them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from . import export_columns as columns
from .arguments import type_checked
from .controls import OTHER_CONTROL, controls_by_name
from .errors import AnalysisError
from .export_columns import IDENTITY, LEFT_OUT, LINEUP, STUDY, is_marked
from .inference.coded import numeric_scores, require_columns
from .labels import distinct, has_repeats, mapped
from .names import Names, require_known
from .notebook import as_html
from .outcomes import Outcome
from .outcomes.outcome import DEFAULT_KIND, outcome_of_kind
from .phrases import counted
from .same_person import joined_names, with_people_joined
from .scales import Scale
from .shared_sentences import SENTENCE, grouped_by_sentence, sentences_in, with_sentences

OVERALL_QUESTION = "ovrl"
ABBREVIATIONS = ("sig", "bak", OVERALL_QUESTION, "mos")
# The columns that say what a rating is of. Rows that agree in all of them are repeats.
LABELS = ("listener", "item", "system", "versus", "question")
# An export ends with these columns, in this order.
LAST_COLUMNS = (
    columns.EXCLUDED, columns.CONTROL, "method", columns.SIMULATED, columns.SYNTHETIC_AUDIO,
    columns.SCALE, STUDY, LINEUP, LEFT_OUT, columns.WORDING, columns.AGAINST, columns.MARGIN,
    columns.LOOKS, columns.SCORE_KIND, columns.REFERENCE_NAME, *columns.DIGESTS, IDENTITY,
    columns.SAME_PERSON,
)  # fmt: skip
SETTING_COLUMNS = set(LAST_COLUMNS) - {STUDY, LINEUP, LEFT_OUT, IDENTITY, *columns.DIGESTS}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Ratings:
    """The ratings of a listening test, with all that it takes to analyse them.

    Get them from `mos_app.read_ratings`, or from a DataFrame with `Ratings.from_table`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per rating, with `listener`, `item`, `system` and `score`. Comparisons also have
        `versus`, and a test with several scales has `question`. Where `left_out` is not empty, it
        says why a rating does not count.
    outcomes : dict of str to Outcome
        What the scores of each question mean, with the overall question last. A test with one
        question has the one key "".
    items : pandas.DataFrame or None
        The column `item` and the items' attributes, such as `snr`. Items with the same `sentence`
        count as one piece of evidence.
    listeners : pandas.DataFrame or None
        The column `listener` and the listeners' attributes. They are never exported.
    exclusions : dict of str to str
        The listeners who are left out of the results, each with the reason.
    persons : dict of str to str
        For pooled studies, a key that is equal for listeners who are one person. Such listeners
        have one joined name, unless they are excluded. The keys themselves are never exported.
    controls : dict of str to str
        The systems that take no part in the tests, each with its role, such as "hidden reference".
    scores : pandas.DataFrame or None
        Objective scores, with `system`, `item` and a column for each metric.
    against : str or None
        The one system whose pairs are tested, if not all pairs are.
    margin : float or None
        The margin of the equivalence tests, if there are any.
    looks : sequence of float
        For a study that could stop early, the share of its planned listeners at each analysis.
    simulated, synthetic_audio : bool
        Whether no person gave the ratings, and whether no person spoke the speech.
    notes : list of str
        What was read as what, for ratings from a file or a study.

    Examples
    --------
    >>> import pandas as pd
    >>> from mos_analysis import Ratings
    >>> table = pd.DataFrame(
    ...     {"listener": "P1", "item": "s1", "system": ["noisy", "ours"], "score": [2, 4]}
    ... )
    >>> ratings = Ratings.from_table(table, scale=(1, 5))
    >>> ratings
    <Ratings: 2 ratings (MOS) by 1 listener, of 2 systems on 1 item>
    >>> ratings.outcome.scale
    (1.0, 5.0)
    """

    table: pd.DataFrame
    outcomes: Mapping[str, Outcome]
    items: pd.DataFrame | None = None
    listeners: pd.DataFrame | None = None
    exclusions: Mapping[str, str] = field(default_factory=dict)
    persons: Mapping[str, str] = field(default_factory=dict)
    controls: Mapping[str, str] = field(default_factory=dict)
    scores: pd.DataFrame | None = None
    against: str | None = None
    margin: float | None = None
    looks: Sequence[float] = ()
    simulated: bool = False
    synthetic_audio: bool = False
    notes: Sequence[str] = ()

    @staticmethod
    @type_checked
    def from_table(
        table: pd.DataFrame,
        *,
        scale: Scale | None = None,
        kind: str | Outcome | None = None,
        controls: Names | None = None,
        items: pd.DataFrame | None = None,
        listeners: pd.DataFrame | None = None,
    ) -> "Ratings":
        """Make ratings from a tidy table.

        A table from `to_table`, `Study.ratings` or a report's ratings.csv has further columns that
        state its scale, exclusions, controls and tests. Those are read here.

        Parameters
        ----------
        table : pandas.DataFrame
            One row per rating, with `listener`, `system`, `score` and usually `item`. With a column
            `versus`, a positive score favours `system` over that one. A column `sentence` says
            which items are versions of one sentence.
        scale : tuple of float, optional
            The lowest and highest score. The default is the table's own, or else the narrowest of
            the usual scales that holds the scores.
        kind : str or Outcome, optional
            What a score is: "rating", "right or wrong" (ABX), "one of 6" (a choice among six),
            "percent correct", or any `Outcome`. The default is the table's own, or else "rating".
        controls : list of str, optional
            The systems that take no part in the tests. The default is the table's own, or else, on
            a scale of 0 to 100, those named like MUSHRA's hidden reference and anchors.
        items, listeners : pandas.DataFrame, optional
            Attributes, beside a column `item` or `listener`.

        Returns
        -------
        Ratings

        Raises
        ------
        AnalysisError
            If a column is missing, or a score is not a number on the scale.
        """
        require_columns(table)
        if scale is not None and not scale[0] < scale[1]:
            raise AnalysisError(
                f"The scale is {scale}. Give its lowest score, and then its highest."
            )
        if listeners is not None and "listener" not in listeners:
            raise AnalysisError("The table of listeners has no 'listener' column. Add one.")
        table = columns.with_studies_apart(table)
        rows = table[~is_marked(table[LEFT_OUT])] if LEFT_OUT in table else table
        if LEFT_OUT in table:
            table = table.assign(
                **{LEFT_OUT: table[LEFT_OUT].where(is_marked(table[LEFT_OUT]), "")}
            )
        exclusions = columns.marked(rows, "listener", columns.EXCLUDED)
        as_marked = columns.marked(table, "listener", columns.SAME_PERSON)
        table, persons = with_people_joined(table, as_marked, exclusions)
        if listeners is not None and persons != as_marked:
            listeners = with_people_joined(listeners, as_marked, exclusions)[0].drop_duplicates()
        outcomes = {
            question: _outcome_of(answers, scale, kind).named(question_title(question))
            for question, answers in by_question(rows).items()
        }
        if SENTENCE in table and "item" not in table:
            table = table.rename(columns={SENTENCE: "item"})
        needed = [name for name in next(iter(outcomes.values())).item_attributes if name in table]
        own = table[["item", *needed]].drop_duplicates() if needed else None
        items = joined_attributes(
            joined_attributes(own, sentences_table(sentences_in(table))), items
        )
        table = table.drop(columns=SENTENCE, errors="ignore")
        return Ratings(
            table=table.drop(columns=[name for name in table if name in SETTING_COLUMNS]),
            outcomes=outcomes,
            items=items,
            listeners=listeners,
            exclusions=exclusions,
            persons=persons,
            controls=_controls(rows, controls, [each.scale for each in outcomes.values()]),
            against=columns.stated(rows, columns.AGAINST),
            margin=columns.marked_margin(rows),
            looks=columns.marked_looks(rows),
            simulated=columns.is_any_marked(rows, columns.SIMULATED)
            or any(str(name).startswith("SIMULATED-") for name in distinct(rows["listener"])),
            synthetic_audio=columns.is_any_marked(rows, columns.SYNTHETIC_AUDIO),
        )

    @property
    def outcome(self) -> Outcome:
        """The outcome of the only question, or of the overall one."""
        return list(self.outcomes.values())[-1]

    @cached_property
    def counted(self) -> pd.DataFrame:
        """The rows of `table` that are not left out. They include excluded listeners' ratings."""
        return self.table[self.table[LEFT_OUT].isin([""])] if LEFT_OUT in self.table else self.table

    @cached_property
    def sentences(self) -> dict[str, str]:
        """Each item's sentence, or nothing if no two items share one."""
        return sentences_in(self.items)

    @property
    def systems(self) -> set[str]:
        """The names of all systems that were rated."""
        return set(self._systems)

    @cached_property
    def _systems(self) -> set[str]:
        return self.systems_in(self.table)

    @property
    def labels(self) -> list[str]:
        """The warnings that go wherever the ratings are shown, such as "SIMULATED RATINGS."."""
        labels = {"SIMULATED RATINGS.": self.simulated, "Synthetic speech.": self.synthetic_audio}
        return [text for text, applies in labels.items() if applies]

    def systems_in(self, rows: pd.DataFrame) -> set[str]:
        """Return the systems that some rows of `table` are about, on any side of a comparison.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows of `table`.

        Returns
        -------
        set of str
        """
        return {str(name) for side in self.outcome.system_columns for name in distinct(rows[side])}

    def answers_to(self, question: str) -> pd.DataFrame:
        """Return the rows of `counted` that answer one of the keys of `outcomes`.

        Parameters
        ----------
        question : str
            The question, or "" for the only one.

        Returns
        -------
        pandas.DataFrame
        """
        rows = self.counted[self.counted["question"] == question] if question else self.counted
        if len(self.counted) == len(self.table) or question not in self.outcomes:
            return rows
        return self.outcomes[question].allow_for_left_out(
            rows, self.table[self.table[LEFT_OUT] != ""]
        )

    def with_item_attributes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the attributes of items that the outcome needs, such as a track's levels.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows of `table`.

        Returns
        -------
        pandas.DataFrame
        """
        if self.items is None:
            return rows
        known = self.items.set_index("item")
        needed = [name for name in self.outcome.item_attributes if name in known]
        return rows.assign(**{name: rows["item"].map(known[name]) for name in needed})

    def to_table(self) -> pd.DataFrame:
        """Return every rating, with further columns that state how the ratings are analysed.

        This is the table of a report's ratings.csv. `from_table` reads it back.

        Returns
        -------
        pandas.DataFrame
        """
        table = self.table.reset_index(drop=True)
        own = {name: table.pop(name) for name in LAST_COLUMNS if name in table}
        own |= {name: column.fillna("") for name, column in own.items() if column.hasnans}
        table = table.dropna(axis=1)  # These are the columns that only some pooled inputs have.
        if (table["score"].unique() % 1 == 0).all():
            table["score"] = table["score"].astype(int)
        labels = [name for name in LABELS if name in table]
        if has_repeats(table, labels):
            table["repeat"] = table.groupby(labels).cumcount() + 1
        table = with_sentences(self.with_item_attributes(table), self.sentences)
        reasons = own[LEFT_OUT] if LEFT_OUT in own else pd.Series("", table.index)
        if STUDY not in own and distinct(reasons).isin([""]).all():
            own.pop(LEFT_OUT, None)
        # A script that knows only `excluded` must leave out the ratings of withdrawn audio too.
        if self.exclusions:
            of_listeners = mapped(table["listener"].astype(str), self.exclusions)
            reasons = of_listeners.where(of_listeners.notna(), reasons)
        added = {**own, columns.EXCLUDED: reasons, **self._setting_columns(table)}
        in_order = sorted(added, key=lambda name: (*LAST_COLUMNS, name).index(name))
        return table.assign(**{name: added[name] for name in in_order})

    def __len__(self) -> int:
        """Count the ratings, with those that are left out."""
        return len(self.table)

    def __repr__(self) -> str:
        """Count the ratings, listeners, systems and items."""
        return f"<Ratings: {self._summary()}>"

    def _repr_html_(self) -> str:
        shown = [name for name in (*LABELS, "score") if name in self.table]
        return as_html([self._summary()], self.table[shown].head(10))

    def _summary(self) -> str:
        names = ", ".join(question or outcome.name for question, outcome in self.outcomes.items())
        text = (
            f"{counted(len(self), 'rating')} ({names}) by "
            f"{counted(self.table['listener'].nunique(), 'listener')}"
            f"{f' ({len(self.exclusions):,} excluded)' if self.exclusions else ''}, "
            f"of {counted(len(self.systems), 'system')}"
        )
        if "item" in self.table and (items := len(set(self.table["item"].dropna()) - {""})):
            text += f" on {counted(items, 'item')}"
        return " ".join([*self.labels, text])

    def _setting_columns(self, table: pd.DataFrame) -> dict[str, object]:
        """Return the columns of an export that state settings, without those that are unset."""
        scales = {name: columns.scale_text(each.scale) for name, each in self.outcomes.items()}
        settings = {
            columns.SIMULATED: self.simulated and "yes",
            columns.SYNTHETIC_AUDIO: self.synthetic_audio and "yes",
            columns.AGAINST: self.against,
            columns.MARGIN: self.margin,
            columns.LOOKS: " ".join(map(str, self.looks)),
            columns.SCORE_KIND: self.outcome.kind != DEFAULT_KIND and self.outcome.kind,
        }
        found: dict[str, object] = {name: value for name, value in settings.items() if value}
        found[columns.SCALE] = scales.get("") or table["question"].map(scales)
        if self.controls:
            found[columns.CONTROL] = mapped(table["system"].astype(str), self.controls).fillna("")
        if names := joined_names(self.persons):
            found[columns.SAME_PERSON] = mapped(table["listener"], names).fillna("")
        return found


def joined_attributes(one: pd.DataFrame | None, other: pd.DataFrame | None) -> pd.DataFrame | None:
    """Join two tables of the items' attributes. Where both have a column, the second's is kept.

    The result has the second's items. Items that share a sentence in either table still share it.
    """
    if one is None or other is None:
        return other if one is None else one
    if "item" not in other:
        raise AnalysisError(
            "The items table has no 'item' column. Give that name to the one that names the items."
        )
    one, other = one.astype({"item": str}), other.astype({"item": str})
    table = other.merge(
        one.drop(columns=other.columns.drop("item"), errors="ignore"), "left", "item"
    )
    if earlier := sentences_in(one):
        sentences = grouped_by_sentence(list(table["item"]), sentences_in(table), earlier)
        table[SENTENCE] = table["item"].map(sentences)
    return table


def systems_named_in(table: pd.DataFrame) -> set[str]:
    """Return the systems that a table of ratings names, as `system` or as `versus`."""
    return {
        name for side in ("system", "versus") if side in table for name in distinct(table[side])
    }


def sentences_table(sentences: Mapping[str, str]) -> pd.DataFrame | None:
    """Return the items' sentences as a table of attributes, or None if there are none."""
    return pd.DataFrame(sentences.items(), columns=["item", SENTENCE]) if sentences else None


def by_question(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split ratings by question, with P.835's overall one last. A lone question has the key ""."""
    questions = rows["question"].dropna().unique() if "question" in rows else []
    if len(questions) <= 1:
        return {"": rows}
    in_order = sorted(questions, key=lambda name: name == OVERALL_QUESTION)
    return {question: rows[rows["question"] == question] for question in in_order}


def _outcome_of(answers: pd.DataFrame, scale: Scale | None, kind: str | Outcome | None) -> Outcome:
    """Decide what one question's scores mean, from the caller's word or the table's columns."""
    scores = numeric_scores(answers)
    if isinstance(kind, Outcome):
        if missing := [name for name in kind.system_columns if name not in answers]:
            raise AnalysisError(f"The ratings have no {missing[0]!r} column, which {kind} needs.")
        return kind if scale is None else kind.on_scale(scale)
    sides = tuple(name for name in ("system", "versus") if name in answers)
    outcome = outcome_of_kind(
        kind or columns.stated(answers, columns.SCORE_KIND) or DEFAULT_KIND, sides
    )
    stated = columns.marked_scale(answers) if scale is None else (scale[0], scale[1])
    return outcome.for_scores(scores, stated)


def question_title(question: str) -> str:
    """Return a question's name as it heads a column, such as "SIG" or "Effort"."""
    return question.upper() if question in ABBREVIATIONS else question[:1].upper() + question[1:]


def _controls(rows: pd.DataFrame, named: Names | None, scales: list[Scale]) -> dict[str, str]:
    systems = list(map(str, rows["system"].unique()))
    if named is not None:
        rivals = map(str, rows["versus"].unique()) if "versus" in rows else ()
        return dict.fromkeys(require_known(named, {*systems, *rivals}, "system"), OTHER_CONTROL)
    if columns.SCALE in rows or columns.CONTROL in rows:  # An export names all of its controls.
        return columns.marked(rows, "system", columns.CONTROL)
    return controls_by_name(systems, scales)
