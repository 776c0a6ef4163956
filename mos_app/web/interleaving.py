"""Joins the clips of a step into one download, in which they all arrive at the same pace.

A trial can then start before the ends of its clips have arrived. The page reads the download in
static/interleaving.js. It has three parts:

1. The WAV header of each clip.
2. A byte for each block of `BLOCK_FRAMES` frames, with its width in bits.
3. The first block of each clip, then the second of each, and so on until all have ended.

A block of width 0 has the samples as they are in the file. Any other is packed without loss: it has
its first frame as in the file, and then each sample's difference from the frame before, as a signed
integer of that width, lowest bit first. All clips share the width that the most demanding one
needs. So they take equally many bytes, and no size or order says which system a clip is from.
"""

import io
import wave
from collections.abc import Sequence

import numpy as np

from mos_app.io.audio.bare_wav import HEADER_BYTES

BLOCK_FRAMES = 512
GROUP = 8  # so many integers fill a whole number of bytes, at any width
LEAST_WIDTH = 4  # a group is then no shorter than the words in which it is written


def interleaved(clips: Sequence[bytes], packs: bool = False) -> bytes:
    """Return these WAV files as one download. A single file stays as it is.

    With `packs`, files of one format and length are made smaller. The size of the whole download
    then depends on the sound, though not on the order of the clips.
    """
    if len(clips) == 1:
        return clips[0]
    headers = [clip[:HEADER_BYTES] for clip in clips]
    frames = [_frames(clip) for clip in clips]
    packs = packs and len(set(headers)) == 1
    widths, body = bytearray(), bytearray()
    for start in range(0, max(map(len, frames)), BLOCK_FRAMES):
        blocks = [each[start : start + BLOCK_FRAMES] for each in frames]
        if packs and len(blocks[0]) == BLOCK_FRAMES:
            width, content = _packed(np.stack(blocks))
        else:
            width, content = 0, b"".join(each.tobytes() for each in blocks)
        widths.append(width)
        body += content
    return b"".join([*headers, widths, body])


def _frames(clip: bytes) -> np.ndarray:
    """Return the bytes of a WAV file's samples, with shape (frames, channels, bytes)."""
    with wave.open(io.BytesIO(clip[:HEADER_BYTES])) as file:
        shape = file.getnframes(), file.getnchannels(), file.getsampwidth()
    return np.ndarray(shape, np.uint8, clip, HEADER_BYTES)


def _packed(blocks: np.ndarray) -> tuple[int, bytes]:
    """Return the width and the bytes of one block of each clip."""
    count, size = len(blocks), blocks.shape[-1]
    samples = blocks[..., -2:].view("<i2")[..., 0].astype(np.int32)
    if size == 3:
        samples = samples << 8 | blocks[..., 0]
    differences = np.zeros_like(samples)
    np.subtract(samples[:, 1:], samples[:, :-1], out=differences[:, 1:])
    width = max(LEAST_WIDTH, int(max(differences.max(), ~differences.min())).bit_length() + 1)
    if width >= 8 * size:
        return 0, blocks.tobytes()
    groups = (differences & (2**width - 1)).view(np.uint32).reshape(-1, GROUP)
    packed = np.zeros(len(groups) * width + 4, np.uint8)
    for place, values in enumerate(groups.T):
        offset, shift = divmod(place * width, 8)
        words = np.ndarray(len(groups), "<u4", packed, offset, strides=(width,))
        words |= values << shift
    first_frames = blocks[:, 0].reshape(count, -1)
    return width, np.hstack([first_frames, packed[:-4].reshape(count, -1)]).tobytes()
