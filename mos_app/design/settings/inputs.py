"""The settings that say where a study's audio and tables are."""

from typing import Annotated

from pydantic import (
    Field,
)

from mos_app.design.setting_help import About, Topic

from .table import Location, Table, Text, method_name


class Inputs(Table):
    """The settings that say where the audio and the tables are, and which of them to use."""

    systems: Annotated[
        list[Location] | dict[Text, Location] | Location,
        About(
            "Systems",
            "The folders, patterns or tables of files, relative to the study's folder.",
            Topic.AUDIO,
            see="[Audio](audio.md)",
            control="audio",
            unset="needed, unless each section has its own",
        ),
    ] = []
    common_items: Annotated[
        bool,
        About(
            "Only common items",
            "Leave out the items that a system or the reference lacks.",
            Topic.AUDIO,
            control="audio",
        ),
    ] = False
    use_items: Annotated[
        Annotated[list[str], Field(min_length=1)] | None,
        About(
            "Chosen items",
            "Only these items are in the study.",
            Topic.AUDIO,
            unset="all",
            control="audio",
        ),
    ] = None
    without_items: Annotated[
        list[str],
        About(
            "Items left out",
            "Leave these items out, although their files are there.",
            Topic.AUDIO,
            control="audio",
        ),
    ] = []
    without_systems: Annotated[
        list[str],
        About(
            "Systems left out",
            "Leave these systems out, although their files are there.",
            Topic.AUDIO,
            control="audio",
        ),
    ] = []
    reference: Annotated[
        Location | None,
        About(
            "Reference",
            "Clean recordings of the same items. For speaker similarity, each item's target "
            "speaker, who may say another sentence.",
            Topic.AUDIO,
            control="audio",
        ),
    ] = None
    unprocessed: Annotated[
        Location | None,
        About(
            "Unprocessed",
            "The noisy recordings that the systems were given. A CCR test compares with them, and "
            "other tests rate them as a system. No metric takes them for clean speech.",
            Topic.AUDIO,
            see="[The unprocessed recording](unprocessed.md)",
            control="audio",
        ),
    ] = None
    reference_is_clean: Annotated[
        bool,
        About(
            "The reference is clean",
            "Compute PESQ, STOI and the like even if the reference looks noisier than the outputs. "
            "Listen to it first.",
            Topic.ANALYSIS,
            see="[A reference that looks noisy](unprocessed.md#a-reference-that-looks-noisy)",
            applies=lambda chosen: chosen.texts["reference"],
        ),
    ] = False
    anchors: Annotated[
        list[Location],
        About(
            "Your own anchors",
            "Degraded recordings of the same items, such as those of a codec at a low bit rate. "
            "They are rated as controls. If they are among the systems too, they leave those.",
            Topic.TEST,
            see="[Your own anchors](mushra-1s.md#your-own-anchors)",
            applies=lambda chosen: chosen.method.most_anchors,
            control="folder",
            row="an anchor",
        ),
    ] = []
    prompts: Annotated[
        Location | None,
        About(
            "Spoken prompts",
            "Your own recordings for the sound check and the trap trials.",
            Topic.SOUND,
            unset="built in",
            control="folder",
        ),
    ] = None
    own_clips: Annotated[
        Location | None,
        About(
            "Your own gold, training and example clips",
            'A table with the columns "use" (gold, training or example) and "path", and the '
            "expected answers in a column for each question.",
            Topic.SESSION,
            see="[Gold clips and training](training.md)",
            applies=lambda chosen: chosen.method.takes_own_clips,
            tied_to=method_name,
            note=lambda chosen: f"This test's questions are {', '.join(chosen.method.questions)}.",
            control="table",
        ),
    ] = None
    items: Annotated[
        Location | None,
        About(
            "Table of items",
            'A table with the column "item" and any others, by which the report breaks the results '
            "down and sessions are balanced.",
            Topic.ANALYSIS,
            see="[Sharing out a large study](crowd.md#sharing-out-a-large-study)",
            control="table",
        ),
    ] = None
    choices: Annotated[
        Location | None,
        About(
            "Table of choices",
            "For each recording, the word that is spoken and the others to offer beside it, as in "
            "Cisco's test_design.csv.",
            Topic.TEST,
            see="[Rhyme tests](rhyme-tests.md)",
            applies=lambda chosen: chosen.method.takes_choices,
            control="table",
        ),
    ] = None
    transcripts: Annotated[
        Location | None,
        About(
            "Transcripts",
            "What is said in each item, against which typed answers are scored.",
            Topic.TEST,
            see="[Transcription](methods.md#transcription)",
            applies=lambda chosen: chosen.method.is_typed,
            control="table",
        ),
    ] = None
    database: Annotated[
        Text | None,
        About(
            "Database",
            "A PostgreSQL URL. Set it before the first rating.",
            Topic.SERVER,
            unset="SQLite",
            control="server",
        ),
    ] = None
