"""The usual names of columns in users' own tables, and the roles that they imply."""

import re
from collections.abc import Callable

import pandas as pd

from mos_analysis import export_columns as export
from mos_analysis.objective.directions import usual_direction
from mos_app.io.tables.sheet import Recogniser, plain
from mos_app.methods import all_methods

from .hints import Hints
from .sentences import SENTENCE_NAMES, group_alike, is_sentence_name, use_sentence_column
from .table_reader import ROLES, TableReader, column_key, quoted
from .versa import EDITS

# The usual headers for each role, as `plain` spells them. The first is the role's own name.
USUAL_NAMES = {
    "listener": (
        "listener", "listenerid", "sessionuuid", "workerid", "subject", "subjectid",
        "participant", "participantid", "rater", "raterid", "assessor", "judge", "user", "userid",
    ),
    "item": (
        "item", "itemid", "trialid", "utterance", "utteranceid", "sentence", "shortfilename",
        "sample", "clip", "file", "filename", "wav", *SENTENCE_NAMES[1:],
    ),
    "system": (
        "system", "systemid", "systemname", "ratingstimulus", "condition", "conditionnum",
        "conditionid", "model", "algorithm", "codec", "stimuli", "method",
    ),
    "question": ("question", "questiontype", "scale", "dimension", "attribute", "aspect"),
    "score": ("score", "ratingscore", "stimulirating", "vote", "rating", "opinionscore", "mos"),
}  # fmt: skip
# Tables of scores and of attributes also name their items in these ways.
ITEM_NAMES = (*USUAL_NAMES["item"], "key", "utt", "uttid", "uid", "fileid", "deg", "filepathdeg")
SNR_NAMES = ("snr", "snrdb", "inputsnr")  # more often a condition than a metric
ROW_ID = "id"  # an item's name only where no other column gives one
# A column for one person, such as "subject_3", "P07" or "007".
LISTENER_HEADER = re.compile(
    r"(listener|subject|subj|sub|participant|rater|judge|assessor|annotator|worker|user|person"
    r"|evaluator|respondent|vp|[lpsr])?(id|no|nr)?\d+"
    r"|(listener|subject|participant|rater|judge|assessor|annotator)[a-z]{1,2}"
)
NUMBERED_VOTE = re.compile(r"(vote|rating|score|answer|response)\d+")
# The names of listeners' ratings and their means. MOS predictors may use the same names.
RATING_NAME = re.compile(
    r"(mean|average|avg|subjective|human)?([cdsng]?mos|mushra|score|rating|vote|opinionscore)?"
    r"(sig|bak|ovrl?|overall|quality|naturalness|similarity|intelligibility"
    r"|(?<=mos)(col|disc?|loud|noise|reverb|echo|other))?(mos|score|rating)?(mean|avg)?"
)
# Marks are the columns in which an export says how to analyse it. The second group counts only
# beside a `rating_scale` column, since other tables may use those names for something else.
GENERAL_MARKS = (
    export.SIMULATED, export.STUDY, export.LINEUP, export.LEFT_OUT, export.SYNTHETIC_AUDIO,
)  # fmt: skip
EXPORT_MARKS = (
    export.CONTROL, export.WORDING, export.AGAINST, export.MARGIN, export.LOOKS, export.SCORE_KIND,
    export.IDENTITY, export.SAME_PERSON, export.REFERENCE_NAME, *export.DIGESTS,
)  # fmt: skip
MARKS = (export.EXCLUDED, *GENERAL_MARKS, *EXPORT_MARKS)
REPEAT_NAMES = ("repeat", "repetition", "rep", "replicate")
# Labels of rows and columns that summarise others. Those beyond the sure ones may also be names.
SURE_SUMMARIES = {"mean", "means", "average", "avg", "total", "grandtotal", "median", "mos"}
SUMMARIES = SURE_SUMMARIES | {
    "sum", "sd", "std", "stdev", "stddev", "se", "sem", "ci", "95ci", "ci95", "n", "count", "min",
    "max", "variance", "overall", "all",
}  # fmt: skip


def is_rating_name(name: str) -> bool:
    """Whether a column is named like listeners' ratings or their mean."""
    return bool(column_key(name) and RATING_NAME.fullmatch(column_key(name)))


def is_metric_name(name: str) -> bool:
    """Whether a column is named like an objective metric, and not like a rating or a condition."""
    stem = name.rpartition("_")[0] if name.rpartition("_")[2] in EDITS else name
    return bool(usual_direction(stem)) and not (is_rating_name(name) or plain(name) in SNR_NAMES)


def is_listener_header(name: str) -> bool:
    return bool(LISTENER_HEADER.fullmatch(plain(name)))


def columns_for(reader: TableReader, role: str) -> list[str]:
    """Return the columns that have a role, or else the unread ones with a usual name for it."""
    return reader.roles.get(role) or reader.candidates(USUAL_NAMES[role])


def usual_headers(hints: Hints) -> list[Recogniser]:
    """Return recognisers of a header row, strictest first so that a title is not taken for one."""
    usual = USUAL_NAMES | {"item": (*ITEM_NAMES, ROW_ID)}
    keys = {role: {*map(column_key, getattr(hints, role)), *usual[role]} for role in ROLES}

    def holding(is_enough: Callable[[list[str], set[str]], bool], width: int) -> Recogniser:
        def recognise(row: list[str]) -> tuple[list[str], bool] | None:
            names = set(map(column_key, row))
            roles = {role for role in ROLES if not names.isdisjoint(keys[role])}
            return (row, False) if sum(map(bool, row)) >= width and is_enough(row, roles) else None

        return recognise

    return [
        holding(lambda _, roles: len(roles) >= 3, 2),
        holding(lambda _, roles: len(roles) >= 2, 2),
        holding(lambda row, roles: bool(roles) and any(map(is_metric_name, row)), 2),
        holding(lambda _, roles: bool(roles), 3),
        holding(lambda _, roles: "item" in roles, 2),
        holding(lambda row, _: any(map(is_metric_name, row)), 2),
    ]


def use_usual_columns(reader: TableReader, *roles: str) -> None:
    """Give each role the column with a usual name for it, and ask if several would differ."""
    for name in reader.candidates(["method"]):
        named = set(reader.cells[name].unique()) - {""}
        # Other tables may name their systems here. An export never does, but a row of totals that
        # was added to it may have a count.
        fits = any if "rating_scale" in reader.roles else all
        if named and fits(text in all_methods() for text in named):
            reader.use_first("test method", "method")
    for role in (role for role in roles if role not in reader.roles):
        found = [name for name in reader.candidates(USUAL_NAMES[role]) if any(reader.cells[name])]
        if role == "item":
            found = _without_sentences(reader, found)
        elif "rating_scale" in reader.roles:  # an export's factors may have any name
            found = [name for name in found if name not in reader.factors or name == role]
        own = [name for name in found if column_key(name) == role]
        rivals = own or found
        if role == "system" and not own and reader.pattern_names_system:
            continue
        if any(not _alike(reader.cells, rivals[0], name, role) for name in rivals[1:]):
            raise reader.error(
                f"has several columns that could be the {role}: {quoted(rivals)}. Name the right "
                f"one with --{role}.",
                None,
                **{role: rivals[:1]},
            )
        reader.use(role, rivals[:1])
    if "item" in roles and "item" not in reader.roles and reader.pattern:
        fitting = [name for name in reader.audio_columns() if is_for_pattern(reader, name)]
        reader.use("item", fitting if len(fitting) == 1 else [])
    if "item" in roles:
        use_sentence_column(reader)


def _without_sentences(reader: TableReader, found: list[str]) -> list[str]:
    """Leave the sentences out of the columns that could be the item, if another one is there."""
    others = [name for name in found if not is_sentence_name(name)]
    if others == found:
        return found
    if others:
        is_one_each = column_key(found[0]) == "sentence" and not reader.pattern
        return found if is_one_each and group_alike(reader.cells, found[0], others[0]) else others
    audio = [name for name in reader.audio_columns() if name not in found]
    if reader.pattern:
        audio = [name for name in audio if is_for_pattern(reader, name)]
    elif column_key(found[0]) == "sentence":
        return found
    return audio if len(audio) == 1 else found


def is_for_pattern(reader: TableReader, column: str) -> bool:
    """Whether the user's pattern fits any of the first rows of this column."""
    return any(reader.fits_pattern(text) for text in reader.cells[column].head(50))


def is_exported_scale(text: str) -> bool:
    """Say whether a cell writes a scale as our exports do, such as "1..5"."""
    return ".." in text


def use_marks(reader: TableReader) -> None:
    """Find the columns in which an export says how to analyse it, and the column of repeats."""
    reader.use_first("excluded", "excluded", "exclude")
    reader.use_first("repeat", *REPEAT_NAMES)
    for mark in GENERAL_MARKS:
        reader.use_first(mark, plain(mark))
    for name in reader.candidates(["ratingscale"]):
        # A row of totals or units leaves it empty.
        if reader.holds_mostly(name, is_exported_scale):
            reader.use("rating_scale", [name])
            for mark in EXPORT_MARKS:
                reader.use_first(mark, plain(mark))


def _alike(cells: pd.DataFrame, one: str, other: str, role: str) -> bool:
    """Whether either column would give the same results."""
    if role == "score":
        return cells[one].equals(cells[other])
    return group_alike(cells, one, other)
