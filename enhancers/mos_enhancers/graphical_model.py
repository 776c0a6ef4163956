"""The graphical model: direct filtering's two sensors, plus a speech and a silence state.

Each state gives the speech a Gaussian prior, so the estimate shrinks towards zero where the
evidence is weak. That clears the pauses, at the risk of thinning quiet consonants.
Equation numbers are the paper's; g is 1.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import expit

from .channel import Channel, published_channel, regressed_channel
from .detection import MIN_NOISE_SHARE
from .recording import Segment, Spectra
from .stft import Stft, power

DISTRUST = 0.15  # less than direct filtering needs, as the prior already limits the harm
PUBLISHED_ALPHA, ALPHA = 0.1, 0.3  # as shares of σv²; ours keeps more of the weak speech
SILENCE_SHARE = 0.03  # the silence state's variance over σv², which the paper leaves open


@dataclass(frozen=True)
class Inference:
    speech: np.ndarray  # (frames, bins): equation 19
    log_ratio: np.ndarray  # (frames,): equation 13


def state_posterior(
    weighted: np.ndarray, precision: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """E(X | Y, B, s) and log p(Y, B | s) per bin: equations 16 and 9, from `Channel.evidence`.

    The log-likelihood leaves out a term that is the same for every state.
    """
    spread = 1 + variance * precision
    posterior_variance = variance / spread
    return posterior_variance * weighted, posterior_variance * power(weighted) - np.log(spread)


def infer(
    spectra: Spectra,
    channel: Channel,
    alpha: float,
    beta: float,
    speech_probability: np.ndarray | None = None,
) -> Inference:
    """Run through the frames. `speech_probability`, if given, replaces equation 20."""
    weighted, precision = channel.evidence(spectra.air, spectra.bone)
    room = channel.room_noise
    silent, silent_likelihood = state_posterior(weighted, precision, SILENCE_SHARE * room)
    fresh = (1 - beta) * np.maximum(power(spectra.air) - room, alpha * room)
    log_ratio = -silent_likelihood.sum(axis=1, dtype=np.float64)
    speech = np.empty_like(silent)
    previous = np.zeros_like(silent[0])
    for t in range(len(speech)):
        variance = beta * power(previous) + fresh[t]  # equation 22
        spoken, likelihood = state_posterior(weighted[t], precision, variance)
        log_ratio[t] += likelihood.sum()  # equation 12
        share = expit(log_ratio[t]) if speech_probability is None else speech_probability[t]
        previous = speech[t] = silent[t] + share * (spoken - silent[t])
    return Inference(speech, log_ratio)


def run_model(
    spectra: Spectra,
    published: bool,
    alpha: float | None = None,
    beta: float = 0.1,
    passes: int = 0,
) -> Inference:
    """Section 5: start from the energy detector, then re-estimate from the model's pauses."""
    activity = spectra.activity
    floor = (PUBLISHED_ALPHA if published else ALPHA) if alpha is None else alpha

    def run(pauses: np.ndarray) -> Inference:
        if published:
            return infer(spectra, published_channel(spectra, pauses), floor, beta)
        # Another talker fits the speech state well, so the state comes from the bone's energy.
        return infer(
            spectra,
            regressed_channel(spectra, pauses, DISTRUST),
            floor,
            beta,
            activity.probability(),
        )

    result = run(activity.pauses)
    for _ in range(passes + published):  # the paper always does it once
        silent = result.log_ratio <= 0
        if not published:
            silent = activity.pauses | (silent & ~activity.voiced)
        if silent.mean() >= MIN_NOISE_SHARE:
            result = run(silent)
    return result


def graphical_model(
    segment: Segment,
    *,
    published: bool = False,
    alpha: Annotated[float | None, Field(ge=0, le=10)] = None,
    beta: Annotated[float, Field(ge=0, le=1)] = 0.1,
    passes: Annotated[int, Field(ge=0, le=10)] = 0,
    remove_clacks: bool = True,
) -> np.ndarray:
    spectra = segment.spectra(Stft.lasting(segment.rate, overlap=2), remove_clacks)
    speech = run_model(spectra, published, alpha, beta, passes).speech
    return spectra.stft.synthesise(speech, len(segment.air))
