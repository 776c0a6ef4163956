"""Where the work on a study's audio stands, from its study.toml, its draft and its survey."""

from contextlib import suppress
from dataclasses import dataclass

from mos_app.errors import UserError
from mos_app.lab.lab_study import LabStudy
from mos_app.lab.tasks import Task
from mos_app.lab.uploads.landing import version_of

from .choices import (
    AudioDraft,
    Choices,
    discard_draft,
    read_draft,
    saved_choices,
    saved_sections,
    write_draft,
)
from .grid import AudioGrid
from .survey import SURVEYING, Survey, read_survey


@dataclass
class AudioWork:
    """The state of the page Audio.

    Attributes
    ----------
    section
        The name of the one that is shown, which is "" in a study without sections.
    is_prepared
        Whether listeners get that section. One that was added since has yet to be prepared.
    saved, edited
        The choices in study.toml, and the user's unconfirmed ones.
    is_overtaken
        Whether unconfirmed choices were set aside, because study.toml has changed since.
    survey
        None unless it is of today's files and choices.
    """

    study: LabStudy
    section: str
    is_prepared: bool
    saved: Choices | None
    edited: Choices | None
    is_overtaken: bool
    survey: Survey | None = None

    @classmethod
    def of(cls, study: LabStudy, section: str) -> "AudioWork":
        saved, draft = saved_choices(study.folder, section), read_draft(study.folder, section)
        is_overtaken = bool(draft and saved not in (draft.based_on, draft.choices))
        work = cls(study, section, _is_prepared(study, section), saved, None, is_overtaken)
        if draft and not is_overtaken and draft.choices != saved:
            work.edited = draft.choices
        survey, wanted = read_survey(study.folder, section), work.edited or saved
        if (
            survey
            and (survey.version, survey.is_prepared) == (version_of(study.folder), work.is_prepared)
            and (survey.reading == wanted.reading if wanted else survey.is_guess)
        ):
            work.survey = survey
        return work

    @property
    def choices(self) -> Choices | None:
        guess = self.survey and self.survey.reading
        return self.edited or self.saved or (Choices(reading=guess) if guess else None)

    @property
    def grid(self) -> AudioGrid | None:
        return AudioGrid(self.survey, self.choices) if self.survey and self.choices else None

    @property
    def is_reference_confirmed(self) -> bool:
        """Whether the user has said that the reference on the page is clean."""
        settings, shown = saved_sections(self.study.folder).get(self.section), self.choices
        is_same = settings and shown and settings.reference == shown.reading.reference
        return bool(settings and is_same and settings.reference_is_clean)

    def ask_for_survey(self) -> Task | None:
        """Start the survey that is lacking, unless it would only fail again. Return its task."""
        tasks, wanted = self.study.tasks, self.edited or self.saved
        latest, version = tasks.latest(SURVEYING), version_of(self.study.folder)
        if latest and not latest.is_working and latest.arguments.get("section", "") != self.section:
            latest = None  # What it had to say is about other audio.
        if self.survey or (latest and latest.is_working):
            return latest
        if not (wanted or version):
            return None
        arguments = {
            "reading": wanted.reading.model_dump() if wanted else None,
            "version": version,
            "is_prepared": self.is_prepared,
            "section": self.section,
        }
        if latest and latest.state == "failed" and latest.arguments == arguments:
            return latest
        return tasks.start(SURVEYING, **arguments)

    def require_as_shown(self, mark: str) -> Survey:
        """Return the survey, unless it or the choices differ from what a form was made for."""
        if not self.survey or mark != self.mark:
            problem = "The audio or its settings have changed since this page was loaded."
            raise UserError(problem, "Open the page Audio again, and check it.")
        return self.survey

    @property
    def mark(self) -> str:
        return f"{self.survey and self.survey.id}-{self.choices and self.choices.fingerprint}"

    def edit(self, choices: Choices) -> None:
        if choices == self.saved:
            discard_draft(self.study.folder, self.section)
        else:
            draft = AudioDraft(choices=choices, based_on=self.saved)
            write_draft(self.study.folder, self.section, draft)


def _is_prepared(study: LabStudy, section: str) -> bool:
    if study.is_prepared:
        with suppress(UserError), study.stored() as stored:  # Every page shows a study's problem.
            return any(each.section == section for each in stored.record.designs)
    return study.is_prepared
