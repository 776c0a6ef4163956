"""Turns an imported file into ratings, with the outcome, exclusions and controls that it shows."""

from pathlib import Path

import pandas as pd

from mos_analysis.controls import MUSHRA_SCALE, controls_by_name
from mos_analysis.export_columns import (
    AGAINST,
    CONTROL,
    DIGESTS,
    EXCLUDED,
    IDENTITY,
    LEFT_OUT,
    LINEUP,
    REFERENCE_NAME,
    SAME_PERSON,
    SCORE_KIND,
    SIMULATED,
    STUDY,
    SYNTHETIC_AUDIO,
    WORDING,
    is_any_marked,
    is_marked,
    lineup_codes,
    marked,
    marked_looks,
    marked_margin,
    stated,
)
from mos_analysis.labels import distinct
from mos_analysis.outcomes import Outcome
from mos_analysis.outcomes.outcome import DEFAULT_KIND, outcome_of_kind
from mos_analysis.phrases import counted, listing
from mos_analysis.ratings import systems_named_in
from mos_analysis.same_person import with_people_joined
from mos_analysis.screening import apply_rules
from mos_app.design.question_wording import only_respelled
from mos_app.errors import UserError
from mos_app.importers.layouts.wide import P835_NAMES
from mos_app.importers.rating_file import ImportedRatings
from mos_app.methods import Method, all_methods, method_named

from .anchoring import check_studies_in_file
from .loaded_ratings import BY_EXPERIMENTER, LoadedRatings, named_outcome
from .options import Options
from .people import counted_people
from .rules import chosen_controls, unapplied_notes


def ratings_of_file(imported: ImportedRatings, options: Options) -> LoadedRatings:
    """Apply the options and the file's own export columns to the ratings of a file."""
    if options.metrics or options.language:
        raise UserError("A ratings file has no audio to score. Run `mos score`, and give --scores.")
    path = imported.paths[0]
    ratings, notes = imported.ratings, list(imported.notes)
    marks = imported.marks.assign(
        listener=ratings["listener"].to_numpy(), system=ratings["system"].to_numpy()
    )
    systems = sorted(systems_named_in(ratings))
    controls = chosen_controls(_usual_controls(imported, marks, systems), systems, options)
    screening = apply_rules(ratings, options.screen or (), max(imported.scales.values()), controls)
    given = _with_marks(ratings, marks, notes)
    counted_marks = marks[given[LEFT_OUT].isin([""]).to_numpy()]
    method = method_named(imported.method) if imported.method else None
    if anchoring := check_studies_in_file(path, given, controls):
        notes.append(anchoring)
    if options.screen is None:
        excluded = _marked_listeners(counted_marks, notes)
        if not excluded and MUSHRA_SCALE in imported.scales.values() and not imported.method:
            notes.append("No listener was screened. For a MUSHRA test, give --screen mushra.")
        elif not (excluded or imported.is_export) and method and method.screening_rules({}):
            rules = ",".join(method.screening_rules(controls))
            notes.append(f"No listener was screened. For the usual rule, give --screen {rules}.")
    else:
        excluded = dict(screening.flagged)
        if is_any_marked(counted_marks, EXCLUDED):
            notes.append("--screen takes the place of the file's own exclusions.")
    # Another pooled file may have the same names for other people.
    persons = {who: f"{path}/{own}" for who, own in marked(marks, "listener", SAME_PERSON).items()}
    if (people := len(set(persons.values()))) < len(persons):
        who = counted_people(people)
        notes.append(f"By the column {SAME_PERSON}, {len(persons):,} of its listeners are {who}.")
    given, persons = with_people_joined(given, persons, excluded)
    question = imported.question if _is_one_of_several(imported.question) else ""
    return LoadedRatings(
        title=imported.name,
        source=path.with_name(imported.name),
        table=given,
        against=stated(marks, AGAINST),
        reference_name=stated(marks, REFERENCE_NAME) or "",
        margin=marked_margin(marks),
        looks=marked_looks(marks),
        wordings=_wordings(path, ratings, marks),
        outcomes=_outcomes(imported, marks, method, question),
        method=method,
        controls=controls,
        screening=screening,
        exclusions=excluded,
        simulated=_is_simulated(path, marks),
        synthetic_audio=is_any_marked(marks, SYNTHETIC_AUDIO),
        notes=notes + unapplied_notes(screening),
        items=imported.attributes,
        renamed_items=imported.renamed_items,
        inputs=imported.paths,
        file_columns=_by_rating(imported.columns, given),
        persons=persons,
        question=question,
        anchoring=anchoring,
        caveats=imported.caveats,
        has_worker_ids=imported.has_worker_ids,
    )


def _by_rating(columns: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame | None:
    if columns.empty:
        return None
    keys = LoadedRatings.keys_of(ratings)
    return columns.set_axis(keys)[~keys.duplicated()]


def _outcomes(
    imported: ImportedRatings, marks: pd.DataFrame, method: Method | None, lone_question: str
) -> dict[str, Outcome]:
    """Decide what each question's scores mean, from the file's own word or else its method."""
    ratings = imported.ratings
    sides = tuple(name for name in ("system", "versus") if name in ratings)
    kind = stated(marks, SCORE_KIND) or imported.kind
    if method and method.outcome.system_columns == sides and kind in (None, method.outcome.kind):
        outcome = method.outcome
    else:
        all_methods()  # Loading the plug-ins makes their outcomes known.
        outcome = outcome_of_kind(kind or DEFAULT_KIND, sides)
    references = [stated(marks, REFERENCE_NAME) or ""]
    outcomes = {}
    # A method's questions keep their order, whichever of them the file's first listener got first.
    is_of_method = method and imported.scales.keys() == method.questions.keys()
    for question in method.questions if method and is_of_method else imported.scales:
        scale = imported.scales[question]
        scores = ratings["score"][ratings["question"] == question] if question else ratings["score"]
        on_scale = outcome.for_scores(scores, scale)
        outcomes[question] = named_outcome(on_scale, question or lone_question, method, references)
    return outcomes


def _is_one_of_several(question: str) -> bool:
    """Say whether a file's only question is one scale of a test such as P.835."""
    return question in P835_NAMES or question.upper().startswith("MOS_")


def _with_marks(ratings: pd.DataFrame, marks: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    given = ratings.assign(**{LEFT_OUT: ""})
    if is_any_marked(marks, LEFT_OUT):
        given[LEFT_OUT] = marks[LEFT_OUT].where(is_marked(marks[LEFT_OUT]), "").to_numpy()
        whys = [why for why in given[LEFT_OUT].tolist() if why]
        notes.append(
            f"The file marks {counted(len(whys), 'rating')} as left out: "
            f"{listing(dict.fromkeys(whys), 3)}."
        )
    filled = [name for name in marks if any(marks[name].to_numpy())]
    if STUDY in filled or LINEUP in filled:
        studies = marks[STUDY].to_numpy() if STUDY in marks else ""
        given = given.assign(**{STUDY: studies, LINEUP: lineup_codes(marks) + 1})
    kept = (name for name in (IDENTITY, *DIGESTS) if name in filled)
    return given.assign(**{name: marks[name].to_numpy() for name in kept})


def _wordings(path: Path, ratings: pd.DataFrame, marks: pd.DataFrame) -> dict[str, list[str]]:
    if WORDING not in marks:
        return {}
    questions = ratings["question"].to_numpy() if "question" in ratings else [""] * len(ratings)
    wordings = {}
    for question, texts in marks[WORDING].groupby(pd.Index(questions)):
        if given := [text for text in texts.unique() if text]:
            wordings[str(question)] = given
        if other := [text for text in given if not only_respelled([given[0]], [text])]:
            raise UserError(
                f"{path} holds answers to different questions, “{given[0]}” and “{other[0]}”. "
                "Report each study by itself."
            )
    return wordings


def _usual_controls(
    imported: ImportedRatings, marks: pd.DataFrame, systems: list[str]
) -> dict[str, str]:
    """Find the controls. Only on MUSHRA's scale does a name such as "reference" make one."""
    if imported.is_export:
        return marked(marks, "system", CONTROL)
    return controls_by_name(systems, imported.scales.values())


def _is_simulated(path: Path, marks: pd.DataFrame) -> bool:
    names = [name for name in distinct(marks["listener"]) if name.startswith("SIMULATED-")]
    simulated = marks["listener"].isin(names)
    if SIMULATED in marks:
        simulated |= is_marked(marks[SIMULATED])
    if simulated.any() and not simulated.all():
        raise UserError(
            f"{path} mixes simulated ratings (row {marks.index[simulated][0]}) with real ones. "
            "Remove the simulated rows."
        )
    return bool(simulated.any())


def _marked_listeners(marks: pd.DataFrame, notes: list[str]) -> dict[str, str]:
    # Release 0.1.0 exported what the experimenter had typed, which is not for publishing.
    excluded = {
        listener: BY_EXPERIMENTER if why.startswith(BY_EXPERIMENTER) else why
        for listener, why in marked(marks, "listener", EXCLUDED).items()
    }
    if excluded:
        reasons = listing(map(repr, dict.fromkeys(excluded.values())), 3)
        notes.append(
            f"The file marks {counted(len(excluded), 'listener')} as excluded ({reasons}). "
            "--screen none keeps everyone."
        )
    return excluded
