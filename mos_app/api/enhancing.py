"""Enhancement of recordings: the call behind `mos enhance`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mos_analysis.phrases import counted
from mos_app.batch.enhance import EnhancedFile, enhance_recordings
from mos_app.batch.systems import build_systems
from mos_app.sources.costs import Cost
from mos_app.sources.location import StrPath

from .arguments import Paths, named_texts, output_folder, plain, public_call
from .recordings import recording_set
from .tabular_result import TabularResult

if TYPE_CHECKING:  # The commands do not need pandas, which takes a while to import.
    import pandas as pd

NameOrFunction = str | Callable


@dataclass(frozen=True, repr=False, eq=False)
class EnhancedAudio(TabularResult):
    """The audio that `enhance` wrote.

    Attributes
    ----------
    folder : pathlib.Path
        The folder that holds one folder for each system.
    systems : dict of str to pathlib.Path
        Those folders by name, as `score`, `samples` and `Study.create` take them.
    made : int
        The number of files that this call made.
    reused : int
        The number of files that were already up to date.
    """

    folder: Path
    systems: dict[str, Path]
    made: int
    reused: int
    _files: list[EnhancedFile]
    _costs: dict[str, Cost]

    @property
    def files(self) -> "pd.DataFrame":
        """One row for each output: ``system``, ``item``, ``path``, and whether it was ``made``."""
        import pandas as pd

        return pd.DataFrame(self._files).astype({"path": str})

    def tables(self) -> "dict[str, pd.DataFrame]":
        """Return the outputs as a table.

        Returns
        -------
        dict of str to pandas.DataFrame
            The table ``"files"``. If any system has been measured, also ``"costs"``, with each
            one's ``rtf`` and ``look_ahead_ms``.
        """
        from mos_app.results.costs import cost_tables

        return {"files": self.files} | cost_tables(self._costs)

    def describe(self) -> str:
        """Return what ``mos enhance`` prints: the files that were made, and any measured figures.

        Returns
        -------
        str
            Plain text.
        """
        reused = self.reused
        unchanged = f"; {reused:,} {'was' if reused == 1 else 'were'} up to date" if reused else ""
        text = f"Made {counted(self.made, 'file')} in {self.folder}{unchanged}."
        if not self._costs:
            return text
        from mos_app.io.tables.formats import to_text
        from mos_app.reporting.costs import costs_table

        table = costs_table(self._costs)
        return f"{text}\n\n{to_text(table)}\n{table.caption}"

    def _summary(self) -> str:
        systems, files = counted(len(self.systems), "system"), counted(self.made, "file")
        return f"{systems} in {self.folder}; {files} made, {self.reused:,} up to date"


@public_call
def enhance(
    air: StrPath,
    bone: StrPath | None = None,
    *,
    methods: NameOrFunction | Iterable[NameOrFunction] | Mapping[str, NameOrFunction] = (),
    out: StrPath,
    commands: str | Iterable[str] | Mapping[str, str] = (),
    parameters: Mapping[str, Any] | None = None,
    models: Paths = (),
    measure: bool = False,
    air_channel: int | None = None,
    bone_channel: int | None = None,
    dask: str | None = None,
) -> EnhancedAudio:
    """Enhance a set of recordings with one or more systems.

    Each output is written to ``out/SYSTEM/<item>.wav``, with the length, sample rate and timing of
    its input. A second run of a built-in method makes only the files that have changed. Your own
    functions and programs are run on all files every time.

    Parameters
    ----------
    air : str or path
        The air microphone's recordings: a folder, a pattern, a table of files or a ``wav.scp``.
    bone : str or path, optional
        The bone sensor's recordings, under the same item names.
    methods : str, callable, list or dict, optional
        The enhancers, as a list or as a dict by system name. Each is a name from
        `mos_enhancers.METHODS`, the name of a plug-in, ``"module:function"``, or a function
        ``f(samples, rate)`` or ``f(air, bone, rate)`` that returns samples. A class whose instances
        are called like that is instantiated once in each worker process. A function from a script
        or notebook is copied to the workers with the variables that it uses, and one from a module
        is imported afresh.
    out : str or path
        The folder that gets one folder for each system.
    commands : dict of str to str, optional
        Programs to run, by system name, such as ``{"mine": "denoise {air} {out}"}``. A command may
        also use ``{bone}`` and ``{model}``. A list of ``"NAME=COMMAND"`` strings works too.
    parameters : dict, optional
        Parameters of the methods. A key such as ``"passes"`` applies to every system that has that
        parameter, and ``"fusion.passes"`` applies to one system.
    models : str, path, list or dict, optional
        The model file for the systems that need one, or a dict of files by system name. A built-in
        method takes a file from `train`. Your function or class gets the path as ``model``.
    measure : bool, default False
        Also measure each system's real-time factor and look-ahead, which takes some dozens of
        extra runs on short excerpts. `score` and `report` then show both as columns.
    air_channel, bone_channel : int, optional
        The channel of each file that holds that signal, counted from 1. If one file holds both
        signals, give `bone_channel` instead of `bone`.
    dask : str, optional
        The address of a Dask scheduler to run on. By default, all cores of this machine are used.

    Returns
    -------
    EnhancedAudio
        The folder of each system, and a table of the files.

    Raises
    ------
    UserError
        If a method, parameter or model is wrong, or an output would replace a file that this call
        did not write. If only some recordings fail, the others are written first, and the reason
        for each failure is printed.

    See Also
    --------
    mos_enhancers.enhance : Enhance one recording that is held in arrays.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> speech = files("mos_data") / "speech"  # synthetic speech
    >>> clean, talker = speech / "*-male-1.flac", speech / "synthetic-female-2.flac"
    >>> mixed = mos_app.mix(clean, talker, snr=5, simulate_bone=True, out="set")
    >>> def quieter(samples, rate, gain=0.5):
    ...     return gain * samples
    >>> mos_app.enhance(
    ...     mixed.air, mixed.bone, methods=["fusion", quieter], parameters={"gain": 0.25}, out="out"
    ... )
    <EnhancedAudio: 2 systems in out; 2 files made, 0 up to date>
    """
    recordings, folder = recording_set(air, bone, air_channel, bone_channel), output_folder(out)
    values = {str(key): plain(value) for key, value in (parameters or {}).items()}
    systems = build_systems(_named(methods), named_texts(commands), values, named_texts(models))
    files, costs = enhance_recordings(recordings, systems, folder, dask, measure)
    made = sum(file.made for file in files)
    folders = {system.name: folder / system.name for system in systems}
    return EnhancedAudio(folder, folders, made, len(files) - made, files, costs)


def _named(
    methods: NameOrFunction | Iterable[NameOrFunction] | Mapping[str, NameOrFunction] | None,
) -> list[tuple[str, NameOrFunction]]:
    """Pair each method with the name that the user gave it, which may be empty."""
    if isinstance(methods, Mapping):
        return [(str(name), method) for name, method in methods.items()]
    if isinstance(methods, str) or callable(methods):
        return [("", methods)]
    return [] if methods is None else [("", method) for method in methods]
