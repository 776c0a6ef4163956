"""Reads a recording for one system, so that a faulty sensor stops only those that need it."""

import warnings

import numpy as np

from mos_app.errors import UserError
from mos_app.io.audio.io import Audio
from mos_app.io.audio.spooling import spooled
from mos_enhancers import ChannelWarning, EnhancerError
from mos_enhancers.pair_checks import check_steadiness
from mos_enhancers.registry import recording_class
from mos_enhancers.sensor_lag import in_step

from .recordings import Pair, RecordingFiles
from .sensor_notes import SensorNote
from .systems import System


def input_for(system: System, files: RecordingFiles) -> Pair:
    """Return the signals for a system, without a faulty sensor if the system can do without."""
    air = files.read_air()
    try:
        if system.bone_use == "never" or (bone := files.read_bone(air.rate)) is None:
            return Pair(air)
        if not system.is_built_in:
            return _for_external_system(air, bone)
        recording = recording_class(system.method)(air.samples, bone, air.rate)
    except (UserError, EnhancerError) as error:
        if system.needs_bone:
            raise
        reason = str(error) if isinstance(error, UserError) else f"{files.air}: {error}."
        return Pair(air, None, SensorNote(left_out=reason))
    recording.bone = spooled(recording.bone)
    return Pair(air, recording.bone, SensorNote(recording.lag, recording.drift), recording)


def _for_external_system(air: Audio, bone: np.ndarray) -> Pair:
    """Bring the sensor into step. What else it must be like is for the user's system to decide."""
    bone, timing = in_step(air.samples, bone, air.rate)
    try:
        messages = check_steadiness(air.samples, bone, air.rate)
    except EnhancerError as error:
        messages = [str(error)]
    for message in messages:
        warnings.warn(message, ChannelWarning, stacklevel=1)
    return Pair(air, spooled(bone), SensorNote(timing.lag_s, timing.drift))
