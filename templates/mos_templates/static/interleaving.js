// The bytes of a step's download, which web/interleaving.py lays out and describes.
//
// They are kept as they came, and samples are read from them when needed. Floats would take twice
// the memory at 16 bits, and more than that where the blocks are packed.

const HEADER_BYTES = 44;
const BLOCK_FRAMES = 512;
const WORD_BYTES = 4; // Samples are read in words, and the last of these may reach past the end.

// Gives an array's memory back now. The garbage collector would wait until the tab had grown.
export const free = (array) => array.buffer.transfer?.(0);

export class InterleavedClips {
  bytes = new Uint8Array();
  received = 0; // bytes
  wholeBlocks = 0; // how many blocks have arrived of every clip

  constructor(count) {
    this.count = count;
    this.expect(count * HEADER_BYTES);
    this.append(new Uint8Array()); // A step without clips has arrived at once.
  }

  // Whether the headers and the widths are there, which say where all else is.
  get isLaidOut() {
    return Boolean(this.starts);
  }

  get hasArrived() {
    return this.isLaidOut && this.received === this.size;
  }

  get isPacked() {
    return this.widths.some(Boolean);
  }

  expect(size) {
    const bytes = new Uint8Array(size + WORD_BYTES);
    bytes.set(this.bytes);
    Object.assign(this, { size, bytes, view: new DataView(bytes.buffer) });
  }

  append(piece) {
    while (!this.hasArrived && (piece.length || this.received === this.size)) {
      const part = piece.subarray(0, this.size - this.received);
      this.bytes.set(part, this.received);
      this.received += part.length;
      piece = piece.subarray(part.length);
      if (this.received < this.size) break;
      if (!this.formats) this.readHeaders();
      else if (!this.isLaidOut) this.readWidths();
    }
    const hasBlock = (block) => block < this.widths.length && this.starts[(block + 1) * this.count] <= this.received;
    while (this.isLaidOut && hasBlock(this.wholeBlocks)) this.wholeBlocks += 1;
  }

  readHeaders() {
    this.formats = Array.from({ length: this.count }, (_, slot) => {
      const header = new DataView(this.bytes.buffer, slot * HEADER_BYTES);
      const [channels, rate, frameBytes] = [header.getUint16(22, true), header.getUint32(24, true), header.getUint16(32, true)];
      return { channels, rate, frameBytes, frames: header.getUint32(40, true) / frameBytes };
    });
    this.widths = new Uint8Array(Math.ceil(Math.max(0, ...this.formats.map(({ frames }) => frames)) / BLOCK_FRAMES));
    if (this.count > 1) this.expect(this.size + this.widths.length); // A plain WAV file has no widths.
  }

  readWidths() {
    this.widths.set(this.bytes.subarray(this.count * HEADER_BYTES, this.size));
    // Where each block of each clip starts, in the order of arrival, and then where the last one ends.
    const starts = (this.starts = new Uint32Array(this.widths.length * this.count + 1));
    starts[0] = this.size;
    for (let turn = 0; turn + 1 < starts.length; turn += 1) {
      const [block, { channels, frameBytes, frames }] = [Math.floor(turn / this.count), this.formats[turn % this.count]];
      const [width, length] = [this.widths[block], Math.max(0, Math.min(BLOCK_FRAMES, frames - block * BLOCK_FRAMES))];
      starts[turn + 1] = starts[turn] + (width ? frameBytes + (length * channels * width) / 8 : length * frameBytes);
    }
    this.expect(starts.at(-1));
  }

  receivedFrames(slot) {
    return Math.min(this.formats[slot].frames, this.wholeBlocks * BLOCK_FRAMES);
  }

  // Returns how many bytes must arrive before the clips can play up to this time.
  bytesUpTo(seconds) {
    const blocks = Math.min(this.widths.length, Math.ceil((seconds * this.formats[0].rate) / BLOCK_FRAMES));
    return this.starts[blocks * this.count];
  }

  // Fills `output` with the samples of one channel of a clip, from frame `first` on.
  decode(slot, output, channel, first) {
    const { view } = this;
    const { channels, frameBytes } = this.formats[slot];
    const bits = (8 * frameBytes) / channels;
    const scale = 2 ** (1 - bits);
    for (let block = Math.floor(first / BLOCK_FRAMES), n = block * BLOCK_FRAMES - first; n < output.length; block += 1) {
      const start = this.starts[block * this.count + slot];
      const isPacked = this.widths[block] > 0;
      const [width, body] = isPacked ? [this.widths[block], start + frameBytes] : [bits, start];
      const end = Math.min(output.length, n + BLOCK_FRAMES);
      let sample = integerAt(view, start, channel * bits, bits);
      for (let bit = channel * width; n < end; n += 1, bit += channels * width) {
        sample = (isPacked ? sample : 0) + integerAt(view, body, bit, width);
        if (n >= 0) output[n] = sample * scale;
      }
    }
  }

  release() {
    if (this.bytes) free(this.bytes);
    this.bytes = this.view = null;
  }
}

// Returns the signed integer of `width` bits that begins `bit` bits after the byte `start`.
function integerAt(view, start, bit, width) {
  return (view.getInt32(start + (bit >> 3), true) << (32 - width - (bit & 7))) >> (32 - width);
}
