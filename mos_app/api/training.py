"""Training of an enhancer: the call behind `mos train`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mos_app.batch.train import fine_tune_model, train_model
from mos_app.errors import UserError
from mos_app.sources.location import StrPath
from mos_app.sources.resolve import find_items
from mos_enhancers import LiveModel, Model
from mos_enhancers.live.fine_tuning import STEPS
from mos_enhancers.models import COMPONENTS

from .arguments import locations, output_file, public_call
from .ranges import require_in_range
from .recordings import recording_set


@dataclass(frozen=True, repr=False, eq=False)
class TrainedModel:
    """The model that `train` fitted.

    Attributes
    ----------
    model : mos_enhancers.Model or mos_enhancers.LiveModel
        The model itself, which `mos_enhancers.enhance` takes.
    path : pathlib.Path or None
        Its file, if one was written, which `enhance` takes in ``models``.
    """

    model: Model | LiveModel
    path: Path | None

    @property
    def components(self) -> int:
        """The number of mixture components, which is below the request if speech was short.

        It is 0 for fusion-live, which is no mixture.
        """
        return len(self.model.mixture.weights) if isinstance(self.model, Model) else 0

    @property
    def description(self) -> str:
        """The method, and the size of a mixture."""
        size = f" with {self.components} components" if self.components else ""
        return f"{self.model.method}{size}"

    def __repr__(self) -> str:
        """Return the model's method, size and file."""
        path = f" in {self.path}" if self.path else ""
        return f"<TrainedModel: {self.description}{path}>"


@public_call
def train(
    air: StrPath,
    bone: StrPath | None = None,
    *,
    method: Literal["algonquin", "splice", "fusion-live"],
    out: StrPath | None = None,
    components: int | None = None,
    noise: StrPath | Iterable[StrPath] = (),
    steps: int | None = None,
    seed: int | None = None,
    air_channel: int | None = None,
    bone_channel: int | None = None,
) -> TrainedModel:
    """Train an enhancer on clean air and bone recordings.

    Algonquin and SPLICE fit a model of one speaker. fusion-live is fine-tuned from its shipped
    weights, which needs the extra train.

    Parameters
    ----------
    air : str or path
        The air microphone's recordings: a folder, a pattern, a table of files or a ``wav.scp``.
    bone : str or path, optional
        The bone sensor's recordings, under the same item names.
    method : {"algonquin", "splice", "fusion-live"}
        The enhancer that the model is for.
    out : str or path, optional
        The file to write the model to, which `enhance` needs. By default, no file is written.
    components : int, default 512
        The number of mixture components, up to 4096. The default needs 102 s of speech, and less
        speech gives fewer components.
    noise : str, path or list, optional
        For fusion-live, files or folders of the noise that you expect. Synthetic noise and the
        recordings' own voices are always used.
    steps : int, default 1000
        For fusion-live, the number of training steps.
    seed : int, default 0
        For fusion-live, the random seed.
    air_channel, bone_channel : int, optional
        The channel of each file that holds that signal, as for `enhance`.

    Returns
    -------
    TrainedModel
        The model and the path of its file.

    Raises
    ------
    UserError
        If there is no bone channel, the speech is too short or noisy, or `out` would replace a file
        that this call did not write.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> clean = files("mos_data") / "speech" / "synthetic-female-*.flac"  # synthetic speech
    >>> pairs = mos_app.mix(clean, simulate_bone=True, out="pairs")
    >>> mos_app.train(pairs.air, pairs.bone, method="splice", components=8, out="speaker.model")
    <TrainedModel: splice with 8 components in speaker.model>
    """
    require_in_range(components=components, steps=steps, seed=seed)
    recordings, path = recording_set(air, bone, air_channel, bone_channel), output_file(out)
    noises = [file for each in locations(noise) for file in find_items(each).values()]
    if method != LiveModel.method:
        if noises or steps is not None or seed is not None:
            raise UserError(f"`noise`, `steps` and `seed` are for fusion-live, not for {method}.")
        return TrainedModel(train_model(recordings, method, components or COMPONENTS, path), path)
    if components is not None:
        raise UserError("`components` is for algonquin and splice, not for fusion-live.")
    return TrainedModel(fine_tune_model(recordings, noises, steps or STEPS, seed or 0, path), path)
