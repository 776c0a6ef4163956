// Plays equally long signals on one clock. A switch keeps the position, and fades so as not to click.
//
// The ends of the signals may still be arriving. A sound then starts with the piece that is there, and
// further pieces are joined on. If it catches up with the download, it fades out and waits.

import { context, Voice } from "./sound.js";

const FADE_S = 0.005;
const LEAD_S = 0.02;
const SHORTEST_PIECE_S = 0.25;
// The next piece is joined on within this range of times before the last one ends.
const [LATEST_JOIN_S, EARLIEST_JOIN_S] = [0.05, 1.5];

// Buffers that have ended are used again, also by the next trial. Quick switching would otherwise
// fill the memory with them.
const spareBuffers = [];

export class Switcher {
  // With `restarts`, a switch goes back to the start of the region.
  constructor(count, { loop, restarts }, changed) {
    Object.assign(this, { loop, restarts, changed, audio: null, voice: null, isWaiting: false, slot: 0, position: 0 });
    this.listened = Array(count).fill(0);
  }

  get duration() {
    return this.audio.clips[0].duration;
  }

  get sampleRate() {
    return this.audio.clips[0].sampleRate;
  }

  // A fade is a whole number of samples, so that those of two pieces add up to one.
  get fadeLength() {
    return Math.round(FADE_S * this.sampleRate);
  }

  // Up to where in the region every signal has arrived, in seconds.
  get arrived() {
    return Math.min(this.end, this.audio.readyS);
  }

  // Returns whether enough has arrived after this position to make a piece of.
  hasPieceAfter(seconds) {
    return this.arrived >= Math.min(this.end, seconds + SHORTEST_PIECE_S);
  }

  // Where in the signal the sound is now, in seconds.
  get now() {
    return this.voice ? this.positionAt(Math.max(this.since, context.currentTime)) : this.position;
  }

  // Seconds for which `slot` has sounded so far.
  heard(slot) {
    const sounding = this.voice && slot === this.slot;
    return this.listened[slot] + (sounding ? Math.max(0, context.currentTime - this.since) : 0);
  }

  ready(audio) {
    Object.assign(this, { audio, start: 0, end: audio.clips[0].duration });
  }

  play(slot) {
    this.resume(slot, this.restarts && slot !== this.slot ? this.start : null);
  }

  seek(seconds) {
    const position = seconds >= this.start && seconds < this.end ? seconds : this.start;
    if (this.voice) this.resume(this.slot, position);
    else this.position = position;
    this.changed();
  }

  // Limits playing to a part of the signal from now on.
  setRegion(start, end) {
    const [now, wasSounding] = [this.now, Boolean(this.voice)];
    this.silence();
    [this.start, this.end] = [start, end].map((seconds) => this.onSample(seconds));
    this.position = now >= this.start && now < this.end ? now : this.start;
    if (wasSounding) this.resume(this.slot, null);
    this.changed();
  }

  setLoop(loop) {
    this.loop = loop;
    if (this.voice && this.piece.end === this.end) this.piece.source.loop = loop;
  }

  stop() {
    this.isWaiting = false;
    this.silence();
    this.changed();
  }

  // Goes on with what has arrived since. It must be called several times a second.
  followDownload() {
    if (this.isWaiting && this.audio.staysAhead(this.position, this.end)) this.resume(this.slot, null);
    if (!this.voice || this.piece.end === this.end || !this.hasPieceAfter(this.piece.end)) return;
    // The new piece fades in over the very samples on which the last one fades out.
    const position = this.piece.end - (this.fadeLength + 1) / this.sampleRate;
    const when = this.since + position - this.position;
    const isInTime = () => when - context.currentTime > LATEST_JOIN_S;
    if (!isInTime() || when - context.currentTime > EARLIEST_JOIN_S || this.voice.sources.size > 1) return;
    const buffer = this.regionOf(this.slot);
    if (isInTime()) this.playPiece(buffer, when, position);
  }

  // Starts a sound at `position`, or with null where the last sound stops.
  resume(slot, position) {
    const buffer = this.regionOf(slot);
    // One fades out before the other fades in: two versions at once would colour the sound.
    const when = this.silence();
    this.position = this.onSample(position ?? this.position);
    Object.assign(this, { slot, since: when, isWaiting: !this.hasPieceAfter(this.position) });
    if (this.isWaiting) spareBuffers.push(buffer);
    else this.startVoice(buffer, when);
    this.changed();
  }

  startVoice(buffer, when) {
    const voice = (this.voice = new Voice());
    this.playPiece(buffer, when, this.position);
    voice.ended.then((isWhole) => {
      if (this.voice !== voice) return;
      this.silence();
      this.isWaiting = isWhole && this.piece.end < this.end;
      if (isWhole) this.position = this.isWaiting ? this.piece.end : this.start;
      this.changed();
    });
  }

  playPiece(buffer, when, position) {
    const source = this.voice.play(buffer, when, position - this.start, this.fadeLength / this.sampleRate);
    source.addEventListener("ended", () => spareBuffers.push(buffer));
    this.piece = { source, end: this.arrived };
    if (this.piece.end === this.end) source.loop = this.loop;
    else source.stop(when + this.piece.end - position);
  }

  // Fades out what is sounding, and gives the time at which that ends, on a whole sample.
  silence() {
    const start = Math.max(context.currentTime + LEAD_S, this.voice ? this.since + FADE_S : 0);
    const end = Math.ceil((start + FADE_S) * context.sampleRate) / context.sampleRate;
    if (this.voice) {
      this.voice.gain.setValueAtTime(1, start).linearRampToValueAtTime(0, end);
      this.voice.stop(end);
      this.listened[this.slot] += end - this.since;
      this.position = this.positionAt(end);
      this.voice = null;
    }
    return end;
  }

  positionAt(time) {
    const unwrapped = this.position + time - this.since;
    if (this.piece.end < this.end) return Math.min(unwrapped, this.piece.end);
    return this.start + ((unwrapped - this.start) % (this.end - this.start));
  }

  // Between two samples, a browser would interpolate, which dulls the sound.
  onSample(seconds) {
    return Math.round(seconds * this.sampleRate) / this.sampleRate;
  }

  // Returns the region of a signal as floats, with silence in place of what has not arrived.
  regionOf(slot) {
    const clip = this.audio.clips[slot];
    const [first, arrived, last] = [this.start, this.arrived, this.end].map((seconds) => Math.round(seconds * this.sampleRate));
    const spare = spareBuffers.pop();
    const fits = spare?.length === last - first && ["numberOfChannels", "sampleRate"].every((key) => spare[key] === clip[key]);
    const buffer = fits ? spare : clip.emptyBuffer(last - first);
    const count = Math.max(0, Math.min(arrived, clip.length) - first);
    for (let channel = 0; channel < clip.numberOfChannels; channel += 1) {
      const samples = buffer.getChannelData(channel).fill(0, count).subarray(0, count);
      clip.copyTo(samples, channel, first);
      fadeEnds(samples, Math.min(this.fadeLength, count >> 1));
    }
    return buffer;
  }
}

// Keeps the seam of the loop silent.
function fadeEnds(samples, length) {
  for (let n = 0; n < length; n += 1) {
    samples[n] *= n / length;
    samples[samples.length - 1 - n] *= n / length;
  }
}
