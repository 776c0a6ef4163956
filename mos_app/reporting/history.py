"""What became of a study on its way to the report: amendments, pooling, and what was left out."""

import pandas as pd

from mos_analysis.export_columns import LEFT_OUT
from mos_analysis.phrases import counted
from mos_app.design.question_wording import wording_of
from mos_app.io.tables.formats import Display
from mos_app.results.loaded_ratings import BY_REPORT, LoadedRatings


def amendments_display(table: pd.DataFrame) -> Display:
    """Lay out the table of amendments."""
    headers = {"study": "Study", "amendment": "No.", "date": "Date", "changes": "Changes"}
    headers |= {"reason": "Reason", "listeners_before": "Listeners before"}
    shown = table[[name for name in headers if name in table]].astype(str)
    return Display(
        [headers[name] for name in shown], shown.to_numpy().tolist(), "", len(shown.columns) - 1
    )


def amendment_sentences(loaded: LoadedRatings) -> list[str]:
    """Describe each amendment of one study, for the methods paragraph."""
    design, table = loaded.design, loaded.amendments
    if design is None or table.empty:
        return []
    times = {1: "once", 2: "twice"}.get(len(table), f"{len(table)} times")
    sentences = [f"The study was amended {times} while it ran."]
    for row in table.itertuples():
        before = counted(row.listeners_before, "listener") + " of this section" * bool(
            design.section
        )
        among = f"{row.listeners_before:,} of these listeners"
        change = f"the experimenter {row.changes} (“{row.reason}”)"
        sentences.append(
            f"On {row.date}, {change}; {before} in the study's copies began without that change."
            if loaded.is_merged
            else f"On {row.date}, after {among} had begun, {change}."
        )
    now = list(map(wording_of, design.questions.values()))
    earlier = (wording_of(q) for each in design.amendments for q in each.questions_before.values())
    sentences += [
        f"Before an amendment, the question read “{text}”."
        for text in dict.fromkeys(earlier)
        if text not in now
    ]
    return sentences


def left_out_sentences(loaded: LoadedRatings) -> list[str]:
    """Say which answers the results do not rest on, apart from those of excluded listeners."""
    reasons, sentences = loaded.table[LEFT_OUT], list(loaded.caveats)
    if len(loaded.counted) == len(reasons):
        reasons = reasons.head(0)  # There is nothing to search for.
    if withdrawn := int((~reasons.isin(["", BY_REPORT])).sum()):
        # Only a study and its export, which has its wording, are known to mean amended audio.
        marked = [each for each in loaded.parts or [loaded] if _has_marks(each)]
        kinds = (
            "of replaced or dropped audio" if e.wordings else "marked in the file" for e in marked
        )
        which = " or ".join(dict.fromkeys(kinds))
        sentences.append(
            f"A further {counted(withdrawn, 'rating')} {which} "
            f"{'was' if withdrawn == 1 else 'were'} left out."
        )
    if loaded.left_out_by_report:
        sentences.append(
            f"The analysis leaves out {loaded.left_out_by_report}, with a further "
            f"{counted(int((reasons == BY_REPORT).sum()), 'rating')}."
        )
    elif (reasons == BY_REPORT).any():
        count = counted(int((reasons == BY_REPORT).sum()), "rating")
        sentences.append(f"The experimenter left a further {count} out of the analysis.")
    return sentences


def _has_marks(loaded: LoadedRatings) -> bool:
    return not loaded.table[LEFT_OUT].isin(["", BY_REPORT]).all()
