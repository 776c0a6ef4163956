"""Training, saving and loading the speaker models that Algonquin and SPLICE use."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy.special import softmax

from .clean_speech import contrast_db, require_clean
from .errors import EnhancerError
from .live.model import LiveModel
from .log_spectra import AIR_BINS, BONE_BINS, LogSpectra
from .mixture import Mixture, fit_mixture
from .model_file import damaged, read_arrays, write_arrays
from .recording import Recording, segments_of

TRAINED = ("algonquin", "splice")
COMPONENTS = 512
MIN_FRAMES, MAX_FRAMES = 100, 60_000  # 2 seconds, and 20 minutes


@dataclass(frozen=True)
class Model:
    """A model of one speaker's speech, from `train` or `load_model`.

    Attributes
    ----------
    method : str
        The enhancer that it is for, "algonquin" or "splice".
    mixture : Mixture
        For Algonquin, a mixture over the bone's bins followed by the air's. For SPLICE, it is
        over the bone's bins alone.
    offsets : numpy.ndarray
        For SPLICE, what each component adds to the bone's log spectrum to give the clean air's,
        with shape (components, air bins). For Algonquin it has no columns.
    """

    method: str
    mixture: Mixture
    offsets: np.ndarray

    def __repr__(self) -> str:
        """Give the method and the size of the model, without its arrays."""
        return f"<Model for {self.method}: {len(self.mixture.weights)} components>"

    @property
    def air_bins(self) -> int:
        """The number of the air channel's frequency bins that the model covers."""
        return self.offsets.shape[1] or self.mixture.means.shape[1] - BONE_BINS

    def save(self, file: BinaryIO) -> None:
        """Write the model in the format that `load_model` and ``mos enhance --model`` read.

        It is a NumPy .npz archive of plain arrays. Nothing is pickled, so loading runs no code.

        Parameters
        ----------
        file : binary file
            A file that is open for writing.
        """
        write_arrays(file, self.method, {"offsets": self.offsets} | vars(self.mixture))

    @property
    def _is_whole(self) -> bool:
        weights, means, variances = self.mixture.weights, self.mixture.means, self.mixture.variances
        return bool(
            means.ndim == self.offsets.ndim == 2
            and means.shape == variances.shape
            and weights.shape == means.shape[:1] == self.offsets.shape[:1]
            and all(np.isfinite(each).all() for each in (weights, means, variances, self.offsets))
            and (variances > 0).all()
            and (weights > 0).all()
            and BONE_BINS <= self.air_bins <= AIR_BINS
        )


def load_model(path: Path | str) -> Model | LiveModel:
    """Read a model that ``mos train`` or `Model.save` wrote.

    Parameters
    ----------
    path : pathlib.Path or str
        The model's file.

    Returns
    -------
    Model or LiveModel
        The model, to pass to `enhance`.

    Raises
    ------
    EnhancerError
        If the file is not a model, is damaged, or comes from a newer version.
    """
    method, arrays = read_arrays(path)
    try:
        model: Model | LiveModel
        if method == LiveModel.method:
            model = LiveModel(arrays)
        else:
            mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
            model = Model(method, mixture, arrays["offsets"])
    except KeyError:
        raise damaged(path) from None
    if not model._is_whole:
        raise damaged(path)
    return model


def train(method: str, recordings: Iterable[Recording], components: int = COMPONENTS) -> Model:
    """Train a model on one speaker's clean air and bone recordings.

    Parameters
    ----------
    method : {"algonquin", "splice"}
        The enhancer to train for.
    recordings : iterable of Recording
        Recordings without noise. They must last 2 s in all, and several minutes are best. From
        more than 20 minutes, frames are drawn at random.
    components : int, default 512
        The number of mixture components. Each needs 0.2 s of audio, and less audio gives fewer.

    Returns
    -------
    Model
        The model, to pass to `enhance`. The same recordings always give the same model.

    Raises
    ------
    EnhancerError
        If the method is not a trained one, or the audio is too short or noisy.

    Examples
    --------
    A buzz that is switched on and off stands in for speech here.

    >>> from mos_enhancers import simulate_bone
    >>> time = np.arange(48000) / 16000
    >>> speech = (120 * time % 1 - 0.5) * (time % 1 > 0.5)
    >>> recording = Recording(speech, simulate_bone(speech, 16000), 16000)
    >>> model = train("splice", [recording], components=4)
    >>> with open("speaker.model", "wb") as file:
    ...     model.save(file)
    >>> load_model("speaker.model")
    <Model for splice: 4 components>
    """
    if method not in TRAINED:
        raise EnhancerError(
            f"{method} takes no training; train {' or '.join(TRAINED)}, or fine-tune fusion-live"
        )
    parts, contrasts_db = [], []
    for segment in (each for recording in recordings for _, each in segments_of(recording)):
        logs = LogSpectra.of(segment)
        parts.append(np.hstack([logs.bone, logs.air]))
        contrasts_db.append(contrast_db(segment.air, segment.rate))
    if sum(map(len, parts)) < MIN_FRAMES:
        raise EnhancerError("training needs at least 2 s of speech, and does best with minutes")
    require_clean(contrasts_db)
    width = min(part.shape[1] for part in parts)
    features = np.concatenate([part[:, :width] for part in parts])
    if len(features) > MAX_FRAMES:
        features = features[
            np.random.default_rng(0).choice(len(features), MAX_FRAMES, replace=False)
        ]
    if method == "algonquin":
        mixture = fit_mixture(features, components)
        return Model(method, mixture, np.empty((len(mixture.weights), 0), np.float32))

    bone, air = features[:, :BONE_BINS], features[:, BONE_BINS:]
    mixture = fit_mixture(bone, components)
    shares = softmax(mixture.log_joint(bone), axis=1) + 1e-9
    offsets = shares.T @ (air - as_air(bone, air.shape[1])) / shares.sum(axis=0)[:, None]
    return Model(method, mixture, offsets)


def as_air(bone: np.ndarray, air_bins: int) -> np.ndarray:
    """Pad the bone's log spectrum with zeros, up to the air's number of bins.

    In the padded bins, SPLICE's offsets alone give the estimate.
    """
    return np.pad(bone, ((0, 0), (0, air_bins - BONE_BINS)))
