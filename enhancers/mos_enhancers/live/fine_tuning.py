"""Adapts the shipped weights of fusion-live to a user's own sensor."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from scipy.signal import resample_poly

from mos_enhancers.clean_speech import contrast_db, require_clean
from mos_enhancers.errors import EnhancerError
from mos_enhancers.recording import Recording, checked_channel

from .model import LiveModel
from .stream import shipped_model
from .training.randomness import RATE, at_level
from .training.scenes import Material

STEPS = 1000
SHORTEST_S, LONGEST_S = 20.0, 3600.0
HELD_OUT_SHARE = 0.15
REAL_SHARE = 0.8  # The other scenes keep simulated sensors, so that the network stays robust.
LEARNING_RATE = 0.0006
STEPS_PER_NEW_SCENE, SCENES, CHECKED_SCENES = 3, (8, 400), (8, 32)


@dataclass(frozen=True)
class FineTuning:
    """The result of `fine_tune`.

    Attributes
    ----------
    model : LiveModel
        The new weights, or the shipped ones if the new ones were no better.
    seconds : float
        The length of the recordings that were used.
    improvement : float
        The share by which the training loss fell on recordings that were held out. It is 0 if the
        shipped weights were kept.
    """

    model: LiveModel
    seconds: float
    improvement: float


def fine_tune(
    recordings: Iterable[Recording],
    noises: Sequence[tuple[np.ndarray, int]] = (),
    *,
    steps: int = STEPS,
    seed: int = 0,
    progress: Callable[[Iterable[float]], Iterable[float]] = iter,
) -> FineTuning:
    """Fine-tune fusion-live on clean recordings with your own sensor. It needs the extra train.

    Noise is added to the recordings, and the network learns to remove it. The last 15% of the audio
    is held out, to check that the result is better than the shipped weights.

    Parameters
    ----------
    recordings : iterable of Recording
        Recordings without noise. They must last 20 s in all, and several minutes from several
        speakers are best. Only the first hour is used.
    noises : sequence of (numpy.ndarray, int), optional
        Recordings of the noise that you expect, each with its sample rate. Synthetic noise and the
        recordings' own voices are always used.
    steps : int, default 1000
        The number of training steps, each on 16 s of audio.
    seed : int, default 0
        The random seed. On one machine, the same seed and recordings give the same model.
    progress : callable, optional
        Wraps the iterator over the steps, as ``tqdm`` does.

    Returns
    -------
    FineTuning
        The model, to pass to `enhance` or `LiveFusion`, and how much better it is.

    Raises
    ------
    EnhancerError
        If PyTorch is missing, or the recordings are too short or noisy.
    """
    require_torch()
    if steps < 1:
        raise EnhancerError("fine-tuning needs at least 1 step")
    pairs = _joined(recordings)
    sounds = [at_level(_at_training_rate(checked_channel(n, "noise"), rate)) for n, rate in noises]

    from .training.fitting import Scenes, TrainableNetwork, fit, mean_loss

    def scenes_of(part: np.ndarray, limits: tuple[int, int]) -> Scenes:
        count = int(np.clip(steps // STEPS_PER_NEW_SCENE, *limits))
        return Scenes.drawn(Material([part[0]], [part], sounds, REAL_SHARE), count, seed)

    trained_on, held_out = np.split(pairs, [int(pairs.shape[1] * (1 - HELD_OUT_SHARE))], axis=1)
    shipped = shipped_model()
    network, rng = TrainableNetwork(shipped.weights), np.random.default_rng(seed)
    for _ in progress(fit(network, scenes_of(trained_on, SCENES), steps, LEARNING_RATE, rng)):
        pass
    checked, tuned = scenes_of(held_out, CHECKED_SCENES), LiveModel(network.arrays())
    improvement = 1 - mean_loss(tuned.weights, checked) / mean_loss(shipped.weights, checked)
    seconds = pairs.shape[1] / RATE
    if improvement > 0:
        return FineTuning(tuned, seconds, improvement)
    return FineTuning(shipped, seconds, 0.0)


def require_torch() -> None:
    """Refuse to go on without a release of PyTorch that has the optimiser."""
    if find_spec("torch"):
        import torch

        if hasattr(torch.optim, "Muon"):
            return
    raise EnhancerError(
        'fine-tuning needs PyTorch 2.9 or later: pip install ".[train]" in the mos-app folder'
    )


def _joined(recordings: Iterable[Recording]) -> np.ndarray:
    """Return the recordings end to end at 16 kHz, with shape (2, samples), if they can be used."""
    pairs, seconds = [], 0.0
    for recording in recordings:
        if recording.bone is recording.air:
            raise EnhancerError("fine-tuning needs a bone channel in every recording")
        length = min(len(recording.air), len(recording.bone))
        length = min(length, round((LONGEST_S - seconds) * recording.rate) + 1)
        channels = (each[:length] for each in (recording.air, recording.bone))
        pairs.append([at_level(_at_training_rate(each, recording.rate)) for each in channels])
        if (seconds := seconds + length / recording.rate) >= LONGEST_S:
            break
    if seconds < SHORTEST_S:
        raise EnhancerError(
            f"fine-tuning needs at least {SHORTEST_S:.0f} s of speech, and these recordings last "
            f"{seconds:.1f} s; it does best with minutes"
        )
    require_clean([contrast_db(air, RATE) for air, _ in pairs])
    return np.concatenate(pairs, axis=1)


def _at_training_rate(signal: np.ndarray, rate: int) -> np.ndarray:
    return resample_poly(signal - signal.mean(), RATE, rate).astype(np.float32)
