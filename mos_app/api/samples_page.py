"""A static page of audio samples: the call behind `mos samples`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mos_analysis.names import as_names
from mos_analysis.phrases import counted
from mos_app.errors import UserError
from mos_app.sample_page.choice import SampleSet, chosen, samples_of_study, samples_of_systems
from mos_app.sample_page.site import PAGE_FILE, write_samples
from mos_app.sources.location import Location, StrPath
from mos_app.study.folder.settings_file import FILE_NAME

from .arguments import (
    Paths,
    named_texts,
    optional_location,
    output_folder,
    public_call,
    system_locations,
)
from .ranges import require_in_range
from .study import Study
from .tabular_result import TabularResult


@dataclass(frozen=True, repr=False, eq=False)
class SamplesPage(TabularResult):
    """The page that `samples` wrote.

    Attributes
    ----------
    path : pathlib.Path
        The page's ``index.html``. Publish its whole folder.
    items : list of str
        The items that it shows.
    choice : str
        The sentence on the page that says how the items were chosen.
    clips : pandas.DataFrame
        One row for each clip: its ``system`` and ``item``, the paths of its ``source``, ``audio``
        and ``spectrogram``, and any ``problem`` with its timing or its name.
    scores : pandas.DataFrame
        The objective scores, with one row for each system and item.
    """

    path: Path
    items: list[str]
    choice: str
    clips: pd.DataFrame
    scores: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the page's contents as tables.

        Returns
        -------
        dict of str to pandas.DataFrame
            The tables ``"clips"`` and ``"scores"``.
        """
        return {"clips": self.clips, "scores": self.scores}

    def _summary(self) -> str:
        clips, items = counted(len(self.clips), "clip"), counted(len(self.items), "item")
        return f"{clips} of {items} in {self.path}"


@public_call
def samples(
    systems: Paths | Study,
    reference: StrPath | None = None,
    *,
    out: StrPath,
    section: str | None = None,
    count: int = 10,
    seed: int = 0,
    items: str | Iterable[str] = (),
    title: str = "Audio samples",
    metrics: str | Iterable[str] = (),
    language: str | None = None,
    scores: Paths = (),
    common_items: bool = False,
    reference_is_clean: bool = False,
) -> SamplesPage:
    """Write a static page of audio samples, such as for a paper's website.

    The versions of each item are aligned and brought to the same speech level, and are shown with
    their spectrograms and scores.

    Parameters
    ----------
    systems : str, path, list, dict or Study
        The audio of the systems, as for `score`. It can also be a study or its folder, and the page
        then shows each file's mean rating. The page names the systems, so publish it only once the
        study is closed.
    reference : str or path, optional
        Clean recordings of the same items. A study has its own.
    out : str or path
        The folder for the page, its audio and its spectrograms.
    section : str, optional
        The section to show, which a study with sections needs.
    count : int, default 10
        The number of items to draw at random, evenly over their sentences and attributes.
    seed : int, default 0
        The random seed for that draw.
    items : str or list of str, optional
        Show these items instead of drawing any.
    title : str, default "Audio samples"
        The heading of the page.
    metrics : str or list of str, optional
        Metrics to show besides the default ones, as for `score`.
    language : str, optional
        The language of the speech, as for `score`.
    scores : str, path, list or dict, optional
        Files of scores to show, such as one that `score` wrote. Give a dict by system if the files
        do not name their systems.
    common_items : bool, default False
        Leave out the items that some system lacks. By default, a missing file is an error.
    reference_is_clean : bool, default False
        Show scores against the reference even if it looks noisier than the outputs.

    Returns
    -------
    SamplesPage
        The path of the page, and tables of what it shows.

    Raises
    ------
    UserError
        If the audio cannot be found or matched up, or the page would replace a file that this call
        did not write.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> speech = files("mos_data") / "speech"  # synthetic speech
    >>> clean, talker = speech / "*-male-1.flac", speech / "synthetic-female-2.flac"
    >>> mixed = mos_app.mix(clean, talker, snr=[0, 10], out="set")
    >>> page = mos_app.samples({"noisy": mixed.air, "clean": mixed.clean}, out="page", count=1)
    >>> page.path.as_posix(), page.choice
    ('page/index.html', '1 of the 2 items was drawn at random, with seed 0.')
    """
    require_in_range(count=count, seed=seed)
    folder = output_folder(out)
    found = system_locations(systems.folder if isinstance(systems, Study) else systems)
    whole_set = _find_audio(found, optional_location(reference), common_items, section)
    if reference_is_clean:
        whole_set = replace(whole_set, reference_is_clean=True)
    shown = chosen(whole_set, as_names(items), count, seed)
    clips, table = write_samples(
        shown, whole_set.manifest, folder, title, as_names(metrics), named_texts(scores), language
    )
    return SamplesPage(folder / PAGE_FILE, shown.manifest.items, shown.choice, clips, table)


def _find_audio(
    systems: list[Location], reference: Location | None, common: bool, section: str | None
) -> SampleSet:
    first = systems[0]
    folder = first.root.parent if first.root.name == FILE_NAME else first.root
    if first.pattern or not (folder / FILE_NAME).is_file():
        if section is not None:
            raise UserError("Only a study has sections.", "Leave out `section`.")
        return samples_of_systems(systems, reference, common)
    if reference or len(systems) > 1:
        raise UserError(f"{folder} is a study, which has its own audio. Give it alone.")
    return samples_of_study(folder, section)
