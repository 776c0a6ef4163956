"""Test sets of noisy speech: the call behind `mos mix`."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from mos_analysis.phrases import counted
from mos_app.batch.mix import as_table, mix_folder, named_files
from mos_app.batch.mix_plan import DEGRADATIONS, NONE, Plan
from mos_app.batch.mixture import MixSettings
from mos_app.batch.rooms import require_simulator
from mos_app.errors import UserError
from mos_app.io.audio.codecs import Codec
from mos_app.sources.location import StrPath
from mos_enhancers.bone_simulation import LEAKAGE_DB

from .arguments import locations, output_folder, public_call
from .ranges import require_in_range
from .recordings import recording_set
from .tabular_result import TabularResult

USUAL_CLACKS = 0.1
NUMERIC = ("snr_db", "rt60_s", "clipping_pct", "packet_loss_pct", "burst_packets")


@dataclass(frozen=True, repr=False, eq=False)
class MixedAudio(TabularResult):
    """The test set that `mix` wrote.

    Attributes
    ----------
    folder : pathlib.Path
        The folder that holds the other folders and ``items.csv``.
    clean, air : pathlib.Path
        The folders of the clean speech and of the mixtures.
    bone : pathlib.Path or None
        The folder of the bone channel, if there is one.
    items : pandas.DataFrame
        One row for each ``item`` of this call, with its ``noise``, ``snr_db``, other degradations
        and ``bone`` where those apply, and the ``sentence`` that it is a version of.
    measured : pandas.DataFrame
        What each ``item`` really got: its ``rt60_s``, ``codec_kbps`` and ``packet_loss_pct``, and
        the ``bone_lag_ms`` and ``bone_drift_ppm`` that were removed, where those apply.
    """

    folder: Path
    clean: Path
    air: Path
    bone: Path | None
    items: pd.DataFrame
    measured: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the items as a table.

        Returns
        -------
        dict of str to pandas.DataFrame
            The table ``"items"``, and ``"measured"`` if anything was measured.
        """
        measured = {"measured": self.measured} if self.measured.shape[1] > 1 else {}
        return {"items": self.items} | measured

    def _summary(self) -> str:
        bone = f", with a {self.items['bone'].iloc[0]} bone channel" if self.bone else ""
        return f"{counted(len(self.items), 'item')} in {self.folder}{bone}"


@public_call
def mix(
    clean: StrPath,
    noise: StrPath | Iterable[StrPath] = (),
    snr: float | Iterable[float] = (),
    *,
    out: StrPath,
    rir: StrPath | Iterable[StrPath] = (),
    rt60: float | Iterable[float] = (),
    target: Literal["early", "dry"] = "early",
    clipping: float | Iterable[float] = (),
    bandwidth: float | Iterable[float] = (),
    codec: str | Iterable[str] = (),
    packet_loss: float | Iterable[float] = (),
    burst: float | Iterable[float] = (),
    draws: int | None = None,
    probability: float | Mapping[str, float] | None = None,
    bone: StrPath | None = None,
    air_channel: int | None = None,
    bone_channel: int | None = None,
    simulate_bone: bool = False,
    simulate_in_ear: bool = False,
    floor_db: float | None = None,
    leakage_db: float | Literal["off"] | None = None,
    clacks: float = USUAL_CLACKS,
    lead_in: float = 0.5,
    seed: int = 0,
) -> MixedAudio:
    """Make a test set by degrading clean speech, with a real or simulated bone channel if wanted.

    The order is a room, noise, clipping, a band limit, a codec and packet loss. Each clean file is
    made in every combination of the given values, or in `draws` random ones. Among a degradation's
    values, 0 or "none" stands for leaving it out. A set has at most 100,000 items.

    Parameters
    ----------
    clean : str or path
        The clean speech: a folder, a pattern, a table of files or a ``wav.scp``.
    noise : str, path or list, optional
        Noise files, or folders of them. Leave out `noise` and `snr` to get clean air and bone pairs
        for training.
    snr : float or list of float, optional
        The active speech level over the noise power, from -40 to 80 dB. For a speech reception
        threshold, give a range such as ``range(-16, 5, 2)``.
    out : str or path
        The folder that gets ``clean/``, ``air/``, perhaps ``bone/``, and ``items.csv``.
    rir : str, path or list, optional
        Room impulse responses, or folders of them. Only a file's first channel is used.
    rt60 : float or list of float, optional
        Reverberation times from 0.15 to 2 s, for rooms to simulate. This needs the extra ``rooms``.
    target : {"early", "dry"}, default "early"
        Whether the clean speech of an item in a room keeps the first 50 ms of reflections.
    clipping : float or list of float, optional
        The percentage of the samples that are clipped, up to 50.
    bandwidth : float or list of float, optional
        The highest frequency that is kept, from 500 Hz.
    codec : str or list of str, optional
        "opus:KBPS", "mp3:KBPS" or "vorbis:KBPS" with a bit rate, or "mu-law", "a-law" or "gsm".
    packet_loss : float or list of float, optional
        The percentage of the 20 ms packets that are set to zero, up to 50.
    burst : float or list of float, optional
        The mean number of packets that are lost in a row, from 1, the default, to 100.
    draws : int, optional
        Make this many items of each clean file, each with one random value of every option.
    probability : float or dict, optional
        With `draws`, the chance that an item gets each degradation other than the noise. A dict
        has the keys "room", "clipping", "bandwidth", "codec" or "packet_loss". The default is 1.
    bone : str or path, optional
        A real sensor's recordings of the clean speech, under the same item names.
    air_channel, bone_channel : int, optional
        The channel of each file that holds the clean speech or the sensor, as for `enhance`.
    simulate_bone : bool, default False
        Also write a simulated bone sensor.
    simulate_in_ear : bool, default False
        Write a simulated in-ear microphone as the bone channel instead.
    floor_db : float, optional
        The level of a simulated sensor's own noise, from -100 to 20 dB. The default is -35, or -45
        for the in-ear microphone.
    leakage_db : float or "off", optional
        The level at which the noise leaks into the sensor, from -100 to 20 dB. The default is -20,
        or -15 for the simulated in-ear microphone.
    clacks : float, default 0.1
        Teeth clacks per second in a simulated sensor, up to 10.
    lead_in : float, default 0.5
        Seconds of noise before the speech, up to 60.
    seed : int, default 0
        The random seed. The same seed gives the same files.

    Returns
    -------
    MixedAudio
        The folders, which can be passed to `enhance` and `score`, and a table of the items.

    Raises
    ------
    UserError
        If an argument is out of range, a file is unreadable or silent, or an output would replace a
        file that this call did not write.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> speech = files("mos_data") / "speech"  # synthetic speech
    >>> clean, talker = speech / "*-male-1.flac", speech / "synthetic-female-2.flac"
    >>> mixed = mos_app.mix(clean, talker, snr=[0, 10], simulate_bone=True, out="set")
    >>> mixed
    <MixedAudio: 2 items in set, with a simulated bone channel>
    >>> mixed.items["snr_db"].tolist()
    [0.0, 10.0]
    >>> lossy = mos_app.mix(clean, codec=["none", "opus:12"], packet_loss=10, out="calls")
    >>> lossy.items["codec"].tolist()
    ['none', 'opus:12']
    """
    require_in_range(lead_in=lead_in, seed=seed, draws=draws)
    speech = recording_set(clean, bone, air_channel, bone_channel)
    sensor = _sensor(speech.has_bone, simulate_bone, simulate_in_ear, floor_db, leakage_db, clacks)
    rooms = [rir] if isinstance(rir, str | os.PathLike) else list(rir or ())
    noises, responses = locations(noise), locations([each for each in rooms if each != NONE])
    times = _levels("rt60", rt60) + [0.0] * (NONE in rooms)
    codecs = [codec] if isinstance(codec, str) else list(codec or ())
    given: dict[str, list[Any]] = {
        "noise": named_files(noises, "noises"),
        "snr_db": _numbers("snr", snr),
        "room": [*named_files(responses, "room responses"), *times],
        "clipping_pct": _levels("clipping", clipping),
        "bandwidth_hz": _levels("bandwidth", bandwidth),
        "codec": [None if str(each).lower() == NONE else Codec.parse(str(each)) for each in codecs],
        "loss_pct": _levels("packet_loss", packet_loss),
        "burst": _numbers("burst", burst),
    }
    values = {name: list(dict.fromkeys(each)) for name, each in given.items() if each}
    if ("noise" in values) != ("snr_db" in values) or not (values or sensor is not None):
        raise UserError(
            "Give `noise` with `snr`, or `simulate_bone=True` alone for clean pairs, or another "
            "degradation such as `codec`."
        )
    if "burst" in values and "loss_pct" not in values:
        raise UserError("`burst` is the length of a loss, so give `packet_loss` with it.")
    if responses and any(times):
        raise UserError("Give `rir` or `rt60`, not both. Make two sets to have both kinds of room.")
    if any(times):
        require_simulator()
    plan = Plan(values, seed, draws, _probabilities(probability, values, draws))
    settings = MixSettings(seed, lead_in, sensor, simulate_in_ear, target)
    folder = output_folder(out)
    rows, measured = mix_folder(speech, plan, settings, folder, [*noises, *responses])
    items = as_table(rows)
    return MixedAudio(
        folder,
        folder / "clean",
        folder / "air",
        None if sensor is None else folder / "bone",
        items.astype({column: float for column in NUMERIC if column in items}),
        as_table(measured).set_index("item").astype(float).reset_index(),
    )


def _sensor(
    recorded: bool,
    simulated: bool,
    in_ear: bool,
    floor_db: float | None,
    leakage_db: float | Literal["off"] | None,
    clacks: float,
) -> dict[str, float] | None:
    """Check the sensor's options, and return those that are set, or None if there is no sensor."""
    require_in_range(floor_db=floor_db, clacks=clacks)
    if leakage_db == "off":
        leakage_db = -math.inf
    else:
        require_in_range(leakage_db=leakage_db)
    if simulated and in_ear:
        raise UserError("Give `simulate_bone` or `simulate_in_ear`, not both.")
    if recorded:
        if simulated or in_ear or floor_db is not None or clacks != USUAL_CLACKS:
            raise UserError(
                "A recorded sensor is used as it is. Leave out `simulate_bone`, `simulate_in_ear`, "
                "`floor_db` and `clacks`."
            )
        return {"leakage_db": LEAKAGE_DB if leakage_db is None else leakage_db}
    options = {"floor_db": floor_db, "leakage_db": leakage_db, "clacks_per_s": clacks}
    given = {name: value for name, value in options.items() if value is not None}
    return given if simulated or in_ear else None


def _probabilities(
    given: float | Mapping[str, float] | None, values: Mapping[str, object], draws: int | None
) -> dict[str, float]:
    """Return the probability of each degradation, by its field of `Condition`."""
    if given is None:
        return {}
    if not draws:
        raise UserError("`probability` applies to random draws. Give `draws` too.")
    fields = {name: field for name, field in DEGRADATIONS.items() if field in values}
    by_name = given if isinstance(given, Mapping) else dict.fromkeys(fields or ["noise"], given)
    chances = {}
    for name, chance in by_name.items():
        require_in_range(probability=chance)
        if not (field := fields.get(str(name).replace("-", "_"))):
            raise UserError(
                f"`probability` cannot apply to {name}. It applies to those of "
                f"{', '.join(DEGRADATIONS)} that are given."
            )
        chances[field] = chance
    return chances


def _numbers(
    name: str, given: float | Iterable[float] | None, or_zero: bool = False
) -> list[float]:
    """Return one argument's values as a list, and check their range."""
    if given is None:
        return []
    numbers = [float(each) for each in given] if isinstance(given, Iterable) else [float(given)]
    for each in numbers:
        if each or not or_zero:
            require_in_range(**{name: each})
    return numbers


def _levels(name: str, given: float | Iterable[float] | None) -> list[float]:
    """Return a degradation's values, among which 0 leaves it out."""
    return [round(each, 6) + 0.0 for each in _numbers(name, given, or_zero=True)]
