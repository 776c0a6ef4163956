"""Lets a test decide how much of a trial's audio has reached the page, in any browser."""

import io

import numpy as np
import soundfile

from mos_app.io.audio.bare_wav import bare_wav
from mos_app.io.audio.io import Audio

from .audio import RATE, write
from .pages import KEEP_AWAKE_OFFSET
from .studies import make_study

# `link.share` is how much of the download gets through, and `link.cut()` breaks the connection.
# What gets through comes in odd pieces, which split samples. The page does not judge this link's
# pace, and starts as soon as it has a second.
HELD_BACK = """
window.link = { share: 0, ranges: [] };
const realFetch = fetch;
window.fetch = async (url, options) => {
  const reply = await realFetch(url, options);
  if (!url.endsWith("/all")) return reply;
  const { StepAudio } = await import(new URL("static/step-audio.js", location));
  StepAudio.prototype.staysAhead = function (from, to = Infinity) {
    return this.readyS >= Math.min(to, from + 1);
  };
  link.ranges.push(options.headers.Range ?? "");
  const bytes = new Uint8Array(await reply.arrayBuffer());
  const before = Number(/ (\\d+)-/.exec(reply.headers.get("Content-Range"))?.[1] ?? 0);
  let sent = 0, isCut = false;
  link.cut = () => (isCut = true);
  const allowed = () => Math.floor(link.share * (before + bytes.length)) - before;
  async function pull(stream) {
    while (sent >= allowed() && !isCut) await new Promise((go) => setTimeout(go, 10));
    if (isCut) return stream.error(new TypeError("The connection broke."));
    const piece = bytes.slice(sent, Math.min(allowed(), sent + 9973));
    stream.enqueue(piece);
    if ((sent += piece.length) === bytes.length) stream.close();
  }
  return new Response(new ReadableStream({ pull }), reply);
};
"""
# Lets the next two seconds through whenever a piece is scheduled.
PIECE_BY_PIECE = """async () => {
  const { Switcher } = await import(new URL("static/switcher.js", location));
  const { playPiece } = Switcher.prototype;
  window.pieces = 0;
  Switcher.prototype.playPiece = function (...all) {
    playPiece.apply(this, all);
    pieces += 1;
    link.share = Math.min(1, link.share + 0.35);
  };
}"""
SECONDS = 6
FADE = RATE // 200


def noise_study(root, **settings):
    """Two versions of synthetic stereo noise, in which a sample that is out of place shows."""
    settings |= {"method": "multi", "reference": None}
    folder = make_study(root, 1, systems={"a": 0, "b": 0}, **settings)
    noise = np.random.default_rng(1).normal(0, 0.05, (SECONDS * RATE, 2))
    write(root / "a/hiddenitem0.wav", noise)
    write(root / "b/hiddenitem0.wav", noise[:, ::-1])
    return folder


def swelling_wav(frames, channels=2, bits=16, seed=0):
    """Synthetic noise that grows from silence to the full scale, and so needs every width."""
    top = 2 ** (bits - 1)
    level = np.geomspace(0.1, 4 * top, frames)[:, None]
    noise = np.random.default_rng(seed).uniform(-1, 1, (frames, channels))
    samples = np.clip(np.round(level * noise), -top, top - 1) / top
    return bare_wav(Audio(samples if channels == 2 else samples[:, 0], RATE), bits)


def from_first_sound(output):
    """A fade starts with one sample of silence, and the output with zeros until it has opened."""
    ears = output - KEEP_AWAKE_OFFSET
    is_sound = (np.abs(ears) > 1e-7) & (output != 0)
    return ears[:, np.flatnonzero(is_sound.any(axis=0))[0] - 1 :]


def ears_of(wav):
    return soundfile.read(io.BytesIO(wav))[0].T
