"""Chooses what an export may hold. Each part is built from a list of what is allowed.

So a setting or a column that is added elsewhere stays private until it is named here. The one
exception is the `Experiment`, which is by definition what listeners hear and are asked.
"""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from mos_analysis.export_columns import IDENTITY
from mos_analysis.phrases import listing
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE
from mos_app.design.catalogue import Stimulus
from mos_app.design.listener_text import WORDS
from mos_app.design.own_trials import OwnTrial
from mos_app.io.terminal import say_once
from mos_app.results.loaded_ratings import UNPROCESSED_NAME, LoadedRatings
from mos_app.store.identities import is_from_old_format
from mos_app.study.folder.export_description import Clip, PublishedCost, PublishedTest
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.folder.unprocessed_audio import rated_unprocessed

# The columns of ratings.csv that may be published, each with its meaning for the data card.
RATING_COLUMNS = {
    "listener": "The listener's number in this study.",
    "item": "The item, which is the recording that every system has a version of.",
    "system": "The system whose version was judged.",
    "score": "The answer, on the scale in `rating_scale`.",
    "versus": "The system that it was compared with. A positive score favours `system`.",
    "question": "The name of the question.",
    "position": "The place of the trial in the listener's session.",
    "slot": "The place of the clip among those of its trial, from 1.",
    "asked": "The place of the question among those of its trial, from 1.",
    "plays": "How often the listener played the clip.",
    "response_ms": "The time that the listener took to answer, in milliseconds.",
    "repeat": "Numbers a listener's ratings of one clip, from 1.",
    SENTENCE: "The sentence. Items that share one are one piece of evidence.",
    "excluded": "Why the rating does not count. It is empty for those that do.",
    "control": "The kind of control, if the system is a hidden reference or an anchor.",
    "method": "The test method.",
    "simulated": "`yes`: a program gave the rating, and no person did.",
    "synthetic_audio": "`yes`: the speech is synthetic.",
    "rating_scale": "The lowest and the highest score.",
    "study": "A random name for the study, which keeps its listeners apart from others'.",
    "lineup": "Ratings share this number if their listeners could rate the same systems.",
    "left_out": "The amendment that replaced or dropped the audio that was rated, if any.",
    "wording": "The question and its labels, as they were last asked.",
    "tested_against": "Only the pairs with this system are tested.",
    "margin": "The smallest difference of interest.",
    "looks": "The interim analyses, which the intervals and tests allow for.",
    "score_kind": "What a score is, if it is not a rating.",
    "reference_name": "What the reference recordings are called.",
    "reference_digest": "The start of the SHA-256 of the item's reference file.",
    "anchor_digest": "The same for its anchor. Studies are linked only if they share both files.",
    IDENTITY: (
        "A random name for the listener, so that pooling counts them once. It gives no access to "
        "the study. It is empty for those who took part under an older release."
    ),
}
# The pages' words up to the last screen. The later ones may hold codes and addresses of a panel.
SESSION_WORDS = list(WORDS)[: list(WORDS).index("thanks")]
# A path from the root or a home folder, on a drive or a share, or a URL with a password.
MACHINE_PATH = re.compile(r"(/[^/]+/[^/]|~[/\\]|[A-Za-z]:[/\\]|\\\\|\.\.[/\\]|file:|\w+://[^/]*@)")
SHORTEST_SECRET = 4  # A shorter code would match parts of ordinary words.
REMOVED = "[removed]"


def public_ratings(study: StoredStudy, loaded: LoadedRatings) -> pd.DataFrame:
    """Return the table of ratings.csv."""
    table, allowed = loaded.to_table(), {*RATING_COLUMNS, *loaded.outcome.item_attributes}
    table = table[[name for name in table if name in allowed]]
    # An old identity is a digest of the time of consent, which a search could recover.
    identities = table[IDENTITY].mask(table[IDENTITY].map(is_from_old_format), "")
    wordings = {text: without_secrets(text, study) for text in table["wording"].unique()}
    return table.assign(**{IDENTITY: identities}, wording=table["wording"].map(wordings))


def public_attributes(study: StoredStudy, loaded: LoadedRatings) -> dict[str, dict[str, str]]:
    """Return the items' attributes, without any that holds paths of this machine."""
    design = study.design
    listed = {} if loaded.items is None else loaded.items.set_index("item").to_dict("index")
    found = {}
    for item in design.items:
        own = design.attributes.get(item, {})
        frozen = {name: own[name] for name in design.method.required_attributes}
        sentences = loaded.sentences or design.sentences
        sentence = {SENTENCE: sentences[item]} if item in sentences else {}
        found[item] = {
            str(name): str(value)
            for name, value in (own | listed.get(item, {}) | frozen | sentence).items()
            if pd.notna(value) and value != NOT_GIVEN
        }
    paths = {
        name for own in found.values() for name, value in own.items() if MACHINE_PATH.match(value)
    }.difference(design.method.required_attributes)
    if paths:
        say_once(f"These attributes hold paths, so they are left out: {listing(sorted(paths))}.")
    return {
        item: kept
        for item, own in found.items()
        if (kept := {name: value for name, value in own.items() if name not in paths})
    }


def public_test(
    study: StoredStudy, loaded: LoadedRatings, paths: Mapping[int, str], ratings_digest: str
) -> PublishedTest:
    """Describe the test as its last listeners got it."""
    design, applied, edited = study.design, study.as_applied().settings, study.settings
    worded = {
        "experiment": design.experiment.model_dump(mode="json", exclude={"seed"}),
        "instructions": design.instructions,
        "questions": {name: asdict(question) for name, question in design.questions.items()},
        "settings": {
            "title": edited.title,
            "language": applied.language,
            "words": {name: text for name, text in applied.words.items() if name in SESSION_WORDS},
            "synthetic_audio": edited.synthetic_audio,
            "comments": applied.comments,
            "screening": edited.screening.model_dump(),
            "against": edited.against,
            "max_listeners": applied.max_listeners if design.experiment.difference else None,
        },
    }
    names_reference = design.method.needs_reference and "{reference}" in design.method.score_meaning
    names_reference |= loaded.reference_name == UNPROCESSED_NAME
    return PublishedTest(
        **without_secrets(worded, study),
        systems=design.systems,
        added_systems=design.added_systems,
        control_kinds=design.controls,
        items=design.items,
        attributes=public_attributes(study, loaded),
        transcripts={item: design.transcripts[item] for item in design.items if design.transcripts},
        layout=design.layout,
        rate=design.rate,
        level_dbov=design.level_dbov,
        channels=design.channels,
        mixed_down=design.mixed_down,
        traps_repeat=design.traps_repeat,
        reference_name=loaded.reference_name if names_reference else "",
        unprocessed_system=rated_unprocessed(study),
        ratings_digest=ratings_digest,
        turnout=loaded.turnout,
        costs={name: PublishedCost(**cost.to_values()) for name, cost in loaded.costs.items()},
        clips=[_clip(each, paths[each.id]) for each in study.record.catalogue.by_name.values()],
        own_trials=[_own_trial(each, study) for each in design.own_trials],
    )


def _own_trial(trial: OwnTrial, study: StoredStudy) -> OwnTrial:
    prepared = [study.record.catalogue.by_name[trial.use, "", name] for name in trial.clips]
    public = trial.without_paths([each.digest for each in prepared])
    return public.model_copy(update={"explanation": without_secrets(trial.explanation, study)})


def _clip(stimulus: Stimulus, path: str) -> Clip:
    fields = {name: getattr(stimulus, name) for name in Clip.model_fields if name != "path"}
    return Clip(path=path, **fields)


def without_secrets(value: Any, study: StoredStudy) -> Any:
    """Remove any code or address that the experimenter pasted into the wording for listeners."""
    if isinstance(value, dict):
        return {name: without_secrets(each, study) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(each, study) for each in value]
    if not isinstance(value, str) or re.fullmatch(r"[a-z][a-z0-9_-]*", value):
        return value  # A keyword, such as a method's name, is not wording.
    for settings in filter(None, (study.settings, study.record.serving)):
        for name in ("return_url", "completion_code", "screened_out_code"):
            for secret in _secret_parts(getattr(settings, name) or ""):
                value, found = re.subn(re.escape(secret), REMOVED, value, flags=re.IGNORECASE)
                if found:
                    say_once(
                        f"The study's wording holds its {name}. The export has {REMOVED} there."
                    )
    return value


def _secret_parts(setting: str) -> list[str]:
    """List a code, or an address and each of its parameters, any of which may have been pasted."""
    address, _, query = setting.partition("?")
    parameters = [each.partition("=")[2] for each in query.split("&") if "{" not in each]
    parts = [setting.partition("{")[0], address.partition("{")[0], *parameters]
    return [part for part in parts if len(part) >= SHORTEST_SECRET]
