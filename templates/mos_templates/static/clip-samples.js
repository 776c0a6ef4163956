// The samples of one clip at the sound card's rate. The clip may still be arriving.
//
// Only a clip that has to be resampled is held as floats, since that is too slow to repeat at each switch.

import { free } from "./interleaving.js";
import { Resampler } from "./resample.js";

export class ClipSamples {
  // `download` is the step's InterleavedClips, and `sampleRate` is that of the sound card.
  constructor(download, slot, sampleRate) {
    const { channels, rate, frames } = download.formats[slot];
    Object.assign(this, { download, slot, sampleRate, numberOfChannels: channels, resampledLength: 0 });
    this.resampler = rate === sampleRate ? null : new Resampler(rate, sampleRate, frames);
    this.length = this.resampler?.length ?? frames;
    this.duration = this.length / sampleRate;
  }

  get receivedFrames() {
    return this.download.receivedFrames(this.slot);
  }

  // The number of frames that can be played so far.
  get readyLength() {
    return this.resampler ? this.resampledLength : this.receivedFrames;
  }

  // Resamples a little more of what has arrived, and returns whether there was any.
  resampleSome() {
    const first = this.resampledLength;
    const last = this.resampler?.nextEnd(first, this.receivedFrames) ?? first;
    if (last <= first) return false;
    this.resampled ??= Array.from({ length: this.numberOfChannels }, () => new Float32Array(this.length));
    for (const [channel, output] of this.resampled.entries()) {
      this.resampler.fill(output, first, last, (input, from) => this.download.decode(this.slot, input, channel, from));
    }
    this.resampledLength = last;
    return true;
  }

  // Fills `output` with one channel at the sound card's rate, from frame `first` on.
  copyTo(output, channel, first) {
    if (this.resampler) output.set(this.resampled[channel].subarray(first, first + output.length));
    else this.download.decode(this.slot, output, channel, first);
  }

  emptyBuffer(length) {
    return new AudioBuffer({ length, sampleRate: this.sampleRate, numberOfChannels: this.numberOfChannels });
  }

  wholeBuffer() {
    const buffer = this.emptyBuffer(this.length);
    for (let channel = 0; channel < this.numberOfChannels; channel += 1) this.copyTo(buffer.getChannelData(channel), channel, 0);
    return buffer;
  }

  release() {
    this.resampled?.forEach(free);
  }
}
