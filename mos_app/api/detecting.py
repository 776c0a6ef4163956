"""Detection of speech and teeth clacks: the call behind `mos detect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mos_analysis.phrases import counted
from mos_app.batch.detect import Label, label_recordings
from mos_app.sources.location import StrPath

from .arguments import output_folder, public_call
from .recordings import recording_set
from .tabular_result import TabularResult

if TYPE_CHECKING:  # The commands do not need pandas, which takes a while to import.
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class DetectedLabels(TabularResult):
    """The stretches of speech, or the teeth clacks, that `detect` found.

    Attributes
    ----------
    items : list of str
        The items that were examined. One whose label file you have edited is not among them.
    folder : pathlib.Path or None
        The folder of label files, if any were written.
    """

    items: list[str]
    folder: Path | None
    _labels: dict[str, list[Label]]

    @property
    def labels(self) -> "pd.DataFrame":
        """One row for each stretch: ``item``, ``start_s``, ``end_s`` and ``label``."""
        import pandas as pd

        rows = [(item, *label) for item, labels in self._labels.items() for label in labels]
        return pd.DataFrame(rows, columns=["item", "start_s", "end_s", "label"])

    def tables(self) -> "dict[str, pd.DataFrame]":
        """Return the labels as a table.

        Returns
        -------
        dict of str to pandas.DataFrame
            The table ``"labels"``.
        """
        return {"labels": self.labels}

    def _summary(self) -> str:
        labels = counted(sum(map(len, self._labels.values())), "label")
        folder = f" in {self.folder}" if self.folder else ""
        return f"{labels} for {counted(len(self.items), 'item')}{folder}"


@public_call
def detect(
    air: StrPath,
    bone: StrPath | None = None,
    *,
    detector: Literal["likelihood-ratio", "bone-energy", "clacks"] = "likelihood-ratio",
    out: StrPath | None = None,
    air_channel: int | None = None,
    bone_channel: int | None = None,
) -> DetectedLabels:
    """Find when the wearer speaks, or when their teeth clack, in air and bone recordings.

    Parameters
    ----------
    air : str or path
        The air microphone's recordings: a folder, a pattern, a table of files or a ``wav.scp``.
    bone : str or path, optional
        The bone sensor's recordings, under the same item names.
    detector : {"likelihood-ratio", "bone-energy", "clacks"}, default "likelihood-ratio"
        The first two find speech, and the last finds teeth clacks.
    out : str or path, optional
        A folder for one Audacity label file per recording. A file that you have edited is kept, and
        its item is skipped. By default, no files are written.
    air_channel, bone_channel : int, optional
        The channel of each file that holds that signal, as for `enhance`.

    Returns
    -------
    DetectedLabels
        The start and end of each stretch, in the table ``labels``.

    Raises
    ------
    UserError
        If there is no usable bone channel, or a label file would replace a file that this call did
        not write.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> speech = files("mos_data") / "speech"  # synthetic speech
    >>> clean, talker = speech / "*-male-1.flac", speech / "synthetic-female-2.flac"
    >>> mixed = mos_app.mix(clean, talker, snr=5, simulate_bone=True, out="set")
    >>> found = mos_app.detect(mixed.air, mixed.bone, detector="bone-energy")
    >>> list(found.labels.columns)
    ['item', 'start_s', 'end_s', 'label']
    """
    recordings = recording_set(air, bone, air_channel, bone_channel)
    folder = None if out is None else output_folder(out)
    labels = label_recordings(recordings, detector, folder)
    return DetectedLabels(list(labels), folder, labels)
