// Equally long signals on one clock: a switch keeps the position and fades, so it never clicks.

import { context, sound } from "./sound.js";

const FADE_S = 0.005;
const LEAD_S = 0.02;

export class Switcher {
  constructor(count, changed) {
    Object.assign(this, { changed, buffers: null, voice: null, slot: 0, loop: true, position: 0 });
    this.listened = Array(count).fill(0);
  }

  get duration() {
    return this.buffers[0].duration;
  }

  // Seconds for which `slot` has sounded so far.
  heard(slot) {
    const sounding = this.voice && slot === this.slot;
    return this.listened[slot] + (sounding ? Math.max(0, context.currentTime - this.since) : 0);
  }

  ready(buffers) {
    for (const buffer of buffers) fadeEnds(buffer);
    this.buffers = buffers;
  }

  play(slot) {
    // One fades out before the other fades in: two versions at once would colour the sound.
    const when = this.silence();
    const voice = sound(this.buffers[slot], when, this.position);
    voice.source.loop = this.loop;
    voice.gain.value = 0;
    voice.gain.setValueAtTime(0, when).linearRampToValueAtTime(1, when + FADE_S);
    voice.ended.then((isWhole) => {
      if (this.voice !== voice) return;
      this.stop();
      if (isWhole) this.position = 0;
    });
    Object.assign(this, { voice, slot, since: when });
    this.changed();
  }

  setLoop(loop) {
    this.loop = loop;
    if (this.voice) this.voice.source.loop = loop;
  }

  stop() {
    this.silence();
    this.changed();
  }

  // Fades out what is sounding, and gives the time at which that ends, on a whole sample.
  silence() {
    const start = Math.max(context.currentTime + LEAD_S, this.voice ? this.since + FADE_S : 0);
    const end = Math.ceil((start + FADE_S) * context.sampleRate) / context.sampleRate;
    if (this.voice) {
      this.voice.gain.setValueAtTime(1, start).linearRampToValueAtTime(0, end);
      this.voice.source.stop(end);
      this.listened[this.slot] += end - this.since;
      this.position = (this.position + end - this.since) % this.duration;
      this.voice = null;
    }
    return end;
  }
}

// Keeps the seam of the loop silent.
function fadeEnds(buffer) {
  const samples = buffer.getChannelData(0);
  const length = Math.min(Math.round(FADE_S * buffer.sampleRate), samples.length >> 1);
  for (let n = 0; n < length; n += 1) {
    samples[n] *= n / length;
    samples[samples.length - 1 - n] *= n / length;
  }
}
