"""The settings in study.toml, each with the help that the form, the file and the manual show."""

from .checks import Checks
from .experiment import LEVEL_IS_RATED, STANDARD_LABELS, USUAL_LEVEL_DBOV, Experiment, Wording
from .intake import Intake, IntakeWithRules
from .serving import ENTRY_PARAMETERS, PANELS, ScreeningSettings, Serving
from .table import Positive, Table, Text
from .whole_study import (
    MOST_SECTIONS,
    SECTION_NAME,
    SHARED_SETTINGS,
    NamedSection,
    Section,
    Settings,
    code_mistake,
    lacking_reference,
)

__all__ = [
    "ENTRY_PARAMETERS",
    "LEVEL_IS_RATED",
    "MOST_SECTIONS",
    "PANELS",
    "SECTION_NAME",
    "SHARED_SETTINGS",
    "STANDARD_LABELS",
    "USUAL_LEVEL_DBOV",
    "Checks",
    "Experiment",
    "Intake",
    "IntakeWithRules",
    "NamedSection",
    "Positive",
    "ScreeningSettings",
    "Section",
    "Serving",
    "Settings",
    "Table",
    "Text",
    "Wording",
    "code_mistake",
    "lacking_reference",
]
