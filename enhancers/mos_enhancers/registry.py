"""The built-in enhancers by name, and the function that runs one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .algonquin.enhancer import algonquin
from .direct_filtering import direct_filtering
from .errors import EnhancerError
from .fusion import fusion
from .graphical_model import graphical_model
from .live.model import LiveModel
from .live.stream import fusion_live
from .models import Model
from .names import METHOD_NAMES
from .parameters import resolve
from .recording import Recording, RecordingWithDropouts, process, with_bone_if_usable
from .spectral_subtraction import spectral_subtraction
from .splice import splice


@dataclass(frozen=True)
class Enhancer:
    """A built-in enhancer, as `METHODS` lists it. Run it with `enhance`.

    Attributes
    ----------
    function : callable
        The implementation. Its keyword-only arguments are the enhancer's parameters.
    needs_bone : bool
        Whether it needs a bone channel.
    trained : bool
        Whether it needs a model from `train`.
    causal : bool
        Whether it can run on a stream. Such a method ships with a model, and takes another from
        `fine_tune`.
    """

    function: Callable[..., np.ndarray] = field(repr=False)
    needs_bone: bool = True
    trained: bool = False
    causal: bool = False


_BY_FUNCTION = {
    each.function.__name__: each
    for each in (
        Enhancer(spectral_subtraction, needs_bone=False),
        Enhancer(direct_filtering),
        Enhancer(graphical_model),
        Enhancer(fusion),
        Enhancer(fusion_live, causal=True),
        Enhancer(splice, trained=True),
        Enhancer(algonquin, trained=True),
    )
}
METHODS = {name: _BY_FUNCTION[name.replace("-", "_")] for name in METHOD_NAMES}


def enhance(
    name: str,
    air: np.ndarray,
    bone: np.ndarray | None,
    rate: int,
    *,
    model: Model | LiveModel | None = None,
    bone_rate: float | None = None,
    **parameters: bool | float | str | None,
) -> np.ndarray:
    """Estimate the clean speech in a noisy air and bone recording.

    Parameters
    ----------
    name : str
        The method: "fusion", "fusion-live", "spectral-subtraction", "direct-filtering",
        "graphical-model", "splice" or "algonquin". These are the keys of `METHODS`.
    air : numpy.ndarray
        The air microphone's signal, of shape (samples,).
    bone : numpy.ndarray or None
        The bone sensor's signal. Only spectral subtraction works without it.
    rate : int
        The sample rate in Hz, from 8,000 to 96,000.
    model : Model or LiveModel, optional
        The speaker's model from `train` or `load_model`, which "splice" and "algonquin" need.
        "fusion-live" takes one from `fine_tune` in place of its own.
    bone_rate : float, optional
        The sensor's sample rate, from 1,000 to 96,000 Hz, if it differs from `rate`.
    **parameters : bool, float, str or None
        The method's own parameters, such as ``suppression=4`` for "fusion", or
        ``published=True`` for a method as its paper gives it. docs/enhancers.md lists them all.

    Returns
    -------
    numpy.ndarray
        The enhanced speech, with the length, timing and level of `air`.

    Raises
    ------
    EnhancerError
        If the method, the model or a parameter is wrong, or `Recording` refuses the channels.

    Warns
    -----
    ChannelWarning
        As `Recording` does, and if a method that needs no sensor did without a faulty one.

    Examples
    --------
    A buzz that is switched on and off stands in for speech here.

    >>> from mos_enhancers import simulate_bone
    >>> time = np.arange(32000) / 16000
    >>> speech = (120 * time % 1 - 0.5) * (time % 1 > 0.5)
    >>> noise = np.random.default_rng(0).normal(0, 0.1, len(speech))
    >>> bone = simulate_bone(speech, 16000, noise=noise)
    >>> enhanced = enhance("fusion", speech + noise, bone, 16000, suppression=4)
    >>> bool(np.std(enhanced - speech) < np.std(noise))
    True
    """
    if name not in METHODS:
        raise EnhancerError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    method = METHODS[name]
    if method.needs_bone and bone is None:
        raise EnhancerError(f"{name} needs a bone channel.")
    if method.trained and (model is None or model.method != name):
        raise EnhancerError(f"{name} needs a model that was trained with the method {name}")
    values = resolve(name, method.function, parameters)
    paired = recording_class(name) if method.needs_bone else with_bone_if_usable
    return enhance_recording(name, paired(air, bone, rate, bone_rate=bone_rate), model, values)


def recording_class(name: str) -> type[Recording]:
    """Return the class that checks a pair of channels for a method."""
    return RecordingWithDropouts if METHODS[name].causal else Recording


def enhance_recording(
    name: str, recording: Recording, model: Model | LiveModel | None, parameters: Mapping[str, Any]
) -> np.ndarray:
    """Run a method on channels, a model and parameters that have all been checked for it."""
    method = METHODS[name]
    takes_model = method.trained or method.causal
    function = partial(method.function, **({"model": model} if takes_model else {}), **parameters)
    return function(recording) if method.causal else process(recording, function)
