"""What a report says of a study's stopping rule."""

from collections.abc import Iterable

from mos_analysis.phrases import counted, joined
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.stopping import Stopping, planned_analyses


def stopping_findings(loaded: LoadedRatings) -> list[str]:
    """Give the `stopping_finding` of a test, or of each of the pooled tests with its name."""
    if not loaded.parts:
        return [stopping_finding(loaded)]
    said = ((part.title, stopping_finding(part)) for part in loaded.parts)
    return [f"In {title}: {finding}" for title, finding in said if finding]


def stopping_finding(loaded: LoadedRatings) -> str:
    """Say why the results have fewer listeners than were planned, if they do."""
    stopping = loaded.stopping
    if stopping is None or stopping.history.finished >= stopping.planned:
        return ""
    history = stopping.history
    count = (
        f"{history.finished:,} of the {stopping.planned:,} planned listeners finished and "
        "not excluded"
    )
    if stopping.stopped:
        return f"The study ended early, with {count}: an interim analysis met its stopping rule."
    if history.state == "closed":
        return f"The experimenter closed the study with {count}."
    return f"These results are provisional: the study is {history.state}, with {count}."


def stopping_method(loaded: LoadedRatings) -> str:
    """Describe the stopping rule, the interim analyses that were run, and what came of them."""
    if (stopping := loaded.stopping) is None:
        return ""
    plan = f"Up to {counted(stopping.planned, 'listener')} were planned"
    if due := planned_analyses(stopping.planned):
        sentences = [f"{plan}, with {_analyses(due)} had finished."]
    else:
        sentences = [f"{plan}, which is too few for an interim analysis."]
    if due or stopping.history.taken:
        every = (
            "every section but the qualification" if _has_qualification(loaded) else "every section"
        )
        goal = f"{every} met its own stopping rule" if loaded.session else _rule(loaded, stopping)
        sentences.append(f"Recruitment was to stop once {goal}.")
        sentences += _analyses_run(stopping)
    if _was_closed_early(stopping):
        sentences.append("The experimenter closed the study short of the planned number.")
    return " ".join(sentences)


def section_stopping(loaded: LoadedRatings) -> str:
    """Describe one section's own part in the stopping rule of its study."""
    stopping = loaded.stopping
    if stopping is None or not (planned_analyses(stopping.planned) or stopping.history.taken):
        return ""
    text = f"The section's stopping rule was that {_rule(loaded, stopping)}."
    if stopping.own:
        text += (
            " Its error was spent by the share of its own planned listeners who had finished, or "
            "by the whole study's share where that was smaller."
        )
    return text


def _rule(loaded: LoadedRatings, stopping: Stopping) -> str:
    return (
        f"every tested {loaded.outcome.tested_quantity} was significant or was shown to be "
        f"smaller than {stopping.margin:g}"
    )


def _has_qualification(loaded: LoadedRatings) -> bool:
    return bool(loaded.session and loaded.session.qualifications)


def _analyses_run(stopping: Stopping) -> list[str]:
    history = stopping.history
    if not history.taken:
        return ["No interim analysis was run."]
    counts = [look.listeners for look in history.taken]
    sentences = [f"The study had {_analyses(counts)} listeners."]
    if overruled := [look.listeners for look in history.overruled]:
        sentences.append(
            f"The stopping rule was met after {_numbers(overruled)} listeners, but "
            "recruitment continued."
        )
    if history.stop:
        sentences.append(
            f"The stopping rule was met after {history.stop.listeners:,} listeners, and no new "
            "listener was added after that. The reported tests were run again on the data "
            "described here, so their results can differ from those of that analysis."
        )
    elif not overruled:
        sentences.append("No interim analysis met the stopping rule.")
    return sentences


def _was_closed_early(stopping: Stopping) -> bool:
    history = stopping.history
    is_short = history.finished < stopping.planned
    return history.state == "closed" and is_short and not stopping.stopped


def _analyses(counts: list[int]) -> str:
    noun = "an interim analysis" if len(counts) == 1 else "interim analyses"
    return f"{noun} after {_numbers(counts)}"


def _numbers(counts: Iterable[int]) -> str:
    return joined([f"{count:,}" for count in counts])
