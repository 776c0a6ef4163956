"""The arguments that say where the air and bone signals are, which several calls share."""

from mos_app.batch.recordings import RecordingSet
from mos_app.sources.location import Location, StrPath

from .arguments import optional_location
from .ranges import require_in_range


def recording_set(
    air: StrPath, bone: StrPath | None, air_channel: int | None, bone_channel: int | None
) -> RecordingSet:
    """Check and combine the arguments that say where the air and bone signals are."""
    require_in_range(air_channel=air_channel, bone_channel=bone_channel)
    return RecordingSet(Location.parse(air), optional_location(bone), air_channel, bone_channel)
