"""The one download that holds all the clips of a step."""

from itertools import permutations

import numpy as np
import pytest

from mos_app.io.audio.bare_wav import bare_wav
from mos_app.io.audio.io import Audio
from mos_app.web.interleaving import BLOCK_FRAMES, interleaved
from support.arriving import swelling_wav


def wav(samples):
    return bare_wav(Audio(np.array(samples) / 2**15, 16000))


@pytest.mark.parametrize("packs", [False, True])
def test_blocks_of_unequal_clips_take_turns_until_the_longest_ends(packs):
    short, long = wav([0x6161] * 9), wav([0x6262] * BLOCK_FRAMES + [0x6363] * 3)
    body = b"aa" * 9 + b"bb" * BLOCK_FRAMES + b"cc" * 3
    assert interleaved([short, long], packs) == short[:44] + long[:44] + b"\0\0" + body
    assert interleaved([long], packs) == long


def test_a_packed_block_has_its_first_frame_and_differences_of_a_shared_width():
    steady, stepped = wav([7] * BLOCK_FRAMES), wav([1, 16, 0] + [0] * (BLOCK_FRAMES - 3))
    size = BLOCK_FRAMES * 5 // 8
    differences = 0b10000_01111_00000  # 0, 15 and -16, from the right
    blocks = b"\7\0" + bytes(size) + b"\1\0" + differences.to_bytes(size, "little")
    assert interleaved([steady, stepped], True) == steady[:44] * 2 + b"\5" + blocks


def test_the_layout_of_a_packed_download_is_the_same_in_every_order():
    frames = 20 * BLOCK_FRAMES
    clips = [swelling_wav(frames, 1), wav(np.zeros(frames)), wav(np.arange(frames) % 99)]
    downloads = [interleaved(order, True) for order in permutations(clips)]
    assert len({(len(each), each[: 3 * 44 + 20]) for each in downloads}) == 1
    assert len(downloads[0]) < len(interleaved(clips))


@pytest.mark.parametrize(
    ("settings", "is_packed"),
    [
        ({"method": "mushra"}, True),
        ({"method": "mushra", "checks": {"gold": True}}, False),
        ({"method": "multi", "systems": {f"s{n}": n for n in range(13)}, "items": 1}, False),
        ({"method": "abx"}, False),
        ({"method": "ab"}, False),
    ],
)
def test_it_is_packed_only_where_its_size_tells_nothing_and_can_be_resumed(
    run, settings, is_packed
):
    running = run(**settings)
    listener = running.listener()
    step = listener.step()
    url = f"/audio/{step['token']}/all"
    whole = listener.get(url)
    alone = [listener.get("/" + clip["url"]) for clip in step["clips"]]
    forms = {packs: interleaved([each.data for each in alone], packs) for packs in (False, True)}
    assert whole.data == forms[is_packed] != forms[not is_packed]
    assert len({each.data for each in alone}) == len(alone)
    assert list(whole.headers.keys()) == list(alone[0].headers.keys())
    rest = listener.get(url, headers={"Range": "bytes=20001-"})
    assert (rest.status_code, rest.data) == (206, whole.data[20001:])
    for packs, form in forms.items():  # An amendment may have changed the form since it began.
        headers = {"Range": "bytes=20001-", "X-Packed": str(packs).lower()}
        assert listener.get(url, headers=headers).data == form[20001:]
    assert running.listener().get(url).status_code == 404
    assert running.visitor().get(url).status_code == 401
    assert listener.get(f"/audio/{step['token']}/{10**30}").status_code == 404
