// Downloads the clips of one step. They come interleaved in one response (see web/interleaving.py),
// so all have arrived equally far at any moment. A broken download goes on from where it stopped.

import { ClipSamples } from "./clip-samples.js";
import { InterleavedClips } from "./interleaving.js";
import { sleep } from "./page.js";
import { persistently, tryAudio } from "./server.js";
import { context } from "./sound.js";

const [SMALLEST_PIECE_BYTES, PIECE_BYTES] = [32 * 1024, 256 * 1024];
const STALL_MS = 30_000;
const RECONNECT_S = 0.5;
const MOST_RESAMPLED_EARLY = 2 ** 22; // samples; a larger step is resampled only once it is open
// The pace of a download is measured over the last few seconds, and is unknown at first.
const [SHORTEST_PACE_S, LONGEST_PACE_S] = [0.2, 5];
const MARGIN_S = 1; // how far the download must stay ahead of the sound
const CHECK_EVERY_S = 0.25;

const clock = () => performance.now() / 1000;

// Yields to the page without a timer, since a tab in the background delays timers.
function pause() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = () => resolve(port1.close())));
}

// Returns a function that gives the next piece of a stream. Where the browser can, every piece goes
// into one buffer and has at least `min` bytes. A trial's worth of packets, and the objects made for
// each, would otherwise wait for the garbage collector.
function pieceReader(stream) {
  let reader, piece;
  try {
    reader = stream.getReader({ mode: "byob" });
  } catch {
    reader = stream.getReader();
    return async () => (await reader.read()).value;
  }
  return async (min) => (piece = (await reader.read(new Uint8Array(piece?.buffer ?? PIECE_BYTES), { min })).value);
}

export class StepAudio {
  clips = [];
  marks = []; // recent values of `readyS` in bytes, with their times
  waiters = new Set();
  isOpen = false; // whether the step is on the page
  isGone = false; // whether the audio is no longer this page's to play

  constructor(urls) {
    this.url = urls.length > 1 ? urls[0].replace(/\d+$/, "all") : urls[0];
    this.download = new InterleavedClips(urls.length);
    // Until the step opens, a failure is not worth telling the listener about.
    this.firstAttempt = this.connect().then((reply) => reply && this.read(reply));
  }

  get isWhole() {
    return this.download.hasArrived && this.clips.every((clip) => clip.readyLength === clip.length);
  }

  // Up to where every clip can be played, in seconds.
  get readyS() {
    const unfinished = this.clips.filter((clip) => clip.readyLength < clip.length);
    return this.clips.length ? Math.min(...unfinished.map((clip) => clip.readyLength / clip.sampleRate)) : 0;
  }

  // Returns whether, at the present pace, the download will stay ahead of a sound that starts now.
  // A loud passage may take more bytes than a quiet one, so this is checked all along the way.
  staysAhead(fromS, toS = this.clips[0]?.duration) {
    const { readyS, download } = this;
    if (readyS >= toS) return true;
    const [mark] = this.marks;
    if (!mark || clock() - mark.time < SHORTEST_PACE_S) return false;
    const ready = download.bytesUpTo(readyS);
    const pace = (ready - mark.bytes) / (clock() - mark.time);
    const isInTime = (seconds) => (download.bytesUpTo(seconds) - ready) / pace + MARGIN_S <= seconds - fromS;
    for (let seconds = toS; seconds > readyS; seconds -= CHECK_EVERY_S) if (!isInTime(seconds)) return false;
    return isInTime(readyS);
  }

  // Gives true once `isMet()` holds, or false if the audio is gone first.
  until(isMet) {
    return new Promise((resolve) => {
      const check = () => {
        if (!this.isGone && !isMet()) return;
        this.waiters.delete(check);
        resolve(!this.isGone);
      };
      this.waiters.add(check);
      check();
    });
  }

  // From now on, tries until everything has arrived.
  async open() {
    if (this.isOpen) return;
    this.isOpen = true;
    this.resample();
    await this.firstAttempt;
    while (!this.download.hasArrived && !this.isGone) {
      const reply = await persistently(() => this.connect());
      if (reply) await this.read(reply);
      if (!this.download.hasArrived) await sleep(RECONNECT_S);
    }
  }

  release() {
    this.giveUp();
    this.download.release();
    for (const clip of this.clips) clip.release();
  }

  giveUp() {
    this.isGone = true;
    this.connection?.abort();
    this.progressed();
  }

  // Gives the response, undefined to be tried again, or null if there is nothing to fetch.
  async connect() {
    if (this.isGone || this.download.hasArrived) return null;
    if (!this.download.isLaidOut) this.download = new InterleavedClips(this.download.count);
    this.connection = new AbortController();
    const reply = await this.patiently(tryAudio(this.url, this.download, this.connection.signal));
    if (reply === null) this.giveUp();
    return this.isGone ? null : reply;
  }

  // A slow link may take as long as it needs. Only one that has fallen silent is dropped.
  // A failure gives undefined.
  patiently(promise) {
    const timer = setTimeout(() => this.connection.abort(), STALL_MS);
    return promise.catch(() => {}).finally(() => clearTimeout(timer));
  }

  async read(reply) {
    const nextPiece = pieceReader(reply.body);
    let repeated = reply.status === 206 ? 0 : this.download.received; // A proxy may ignore the range.
    for (;;) {
      const awaited = Math.max(1, this.download.size - this.download.received);
      const value = await this.patiently(nextPiece(Math.min(awaited, SMALLEST_PIECE_BYTES)));
      if (!value?.length || this.isGone) return;
      this.take(value.subarray(repeated));
      repeated = Math.max(0, repeated - value.length);
      this.progressed();
      this.resample();
    }
  }

  take(bytes) {
    const { download } = this;
    download.append(bytes);
    if (this.clips.length || !download.isLaidOut) return;
    this.clips = download.formats.map((_, slot) => new ClipSamples(download, slot, context.sampleRate));
  }

  // Resamples what has arrived, a little of each clip in turn, while the page answers keys and taps.
  async resample() {
    const samples = this.clips.reduce((sum, clip) => sum + clip.length * clip.numberOfChannels, 0);
    if (this.isResampling || (!this.isOpen && samples > MOST_RESAMPLED_EARLY)) return;
    this.isResampling = true;
    for (let hasMore = true; hasMore; ) {
      const { received } = this.download;
      hasMore = false;
      for (const clip of this.clips) {
        if (this.isGone || !clip.resampleSome()) continue;
        hasMore = true;
        this.progressed();
        await pause();
      }
      hasMore ||= this.download.received > received;
    }
    if (this.isWhole && this.clips.every((clip) => clip.resampler)) this.download.release();
    this.isResampling = false;
  }

  progressed() {
    const [time, { readyS }] = [clock(), this];
    const bytes = readyS && this.download.bytesUpTo(readyS);
    if (bytes > (this.marks.at(-1)?.bytes ?? 0)) this.marks.push({ time, bytes });
    while (this.marks[1]?.time < time - LONGEST_PACE_S) this.marks.shift();
    for (const check of this.waiters) check();
  }
}
