"""A figure of one item's signals: the call behind `mos figure`."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mos_app.reporting.item_figure import draw_item
from mos_app.sources.location import StrPath

from .arguments import Paths, locations, output_file, public_call
from .recordings import recording_set


@public_call
def figure(
    item: str,
    systems: Paths = (),
    *,
    air: StrPath,
    bone: StrPath | None = None,
    title: str = "",
    out: StrPath | None = None,
    axes: Sequence[Axes] | None = None,
    air_channel: int | None = None,
    bone_channel: int | None = None,
) -> Figure:
    """Draw one item's bone signal, its speech probability, and a spectrogram of each version.

    Parameters
    ----------
    item : str
        The name of the item, or of its file.
    systems : str, path, list or dict, optional
        Enhanced audio to show below the air microphone's, as for `score`.
    air : str or path
        The air microphone's recordings: a folder, a pattern, a table of files or a ``wav.scp``.
    bone : str or path, optional
        The bone sensor's recordings, under the same item names.
    title : str, optional
        The heading. The default is the item's name.
    out : str or path, optional
        A ``.png``, ``.pdf`` or ``.svg`` file to save the figure to.
    axes : sequence of matplotlib.axes.Axes, optional
        Your own axes to draw on, from top to bottom: three, and one more for each system.
    air_channel, bone_channel : int, optional
        The channel of each file that holds that signal, as for `enhance`.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, or the one that `axes` belong to.

    Raises
    ------
    UserError
        If the item or the bone channel is missing, the number of axes is wrong, or `out` would
        replace a file that this call did not write.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> speech = files("mos_data") / "speech"  # synthetic speech
    >>> clean, talker = speech / "*-male-1.flac", speech / "synthetic-female-2.flac"
    >>> mixed = mos_app.mix(clean, talker, snr=5, simulate_bone=True, out="set")
    >>> item = mixed.items["item"][0]
    >>> drawn = mos_app.figure(item, {"Clean": mixed.clean}, air=mixed.air, bone=mixed.bone)
    >>> [axes.get_title(loc="left") for axes in drawn.axes[:4]]
    ['Bone sensor', 'Speech probability', 'Air microphone', 'Clean']
    """
    recordings = recording_set(air, bone, air_channel, bone_channel)
    rows = None if axes is None else list(axes)
    return draw_item(item, recordings, locations(systems), title, output_file(out), rows)
