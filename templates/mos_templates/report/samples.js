// The player of the samples page. An item has one position, which all of its versions share, and
// only one version on the page plays at a time.

const SEEK_STEP_S = 1;

// Resolves when `audio` fires the event, and rejects if it fails first.
function eventFrom(audio, type) {
  return new Promise((resolve, reject) => {
    audio.addEventListener(type, resolve, { once: true });
    audio.addEventListener("error", reject, { once: true });
  });
}

// One system's audio for one item.
class Version {
  constructor(figure) {
    Object.assign(this, { figure, audio: figure.querySelector("audio"), button: figure.querySelector("button") });
    this.url = this.audio.src;
    this.audio.controls = false; // They are there for a browser without JavaScript.
    this.button.disabled = false;
  }

  // Resolves when the audio can play from any position. After a failure, the next call tries again.
  load() {
    return (this.loading ??= this.download().catch((error) => {
      this.loading = null;
      throw error;
    }));
  }

  async download() {
    const { audio } = this;
    audio.load(); // iOS lets an element play later only if it was loaded within a tap.
    // A browser cannot seek in a file from a server without range requests, but it can in a copy in
    // memory. A page on the disk may not fetch, and has no need to.
    if (location.protocol !== "file:") {
      const response = await fetch(this.url);
      if (!response.ok) throw new Error(`${response.status} from ${this.url}`);
      audio.src = URL.createObjectURL(new Blob([await response.arrayBuffer()], { type: "audio/wav" }));
    }
    audio.preload = "auto";
    audio.load();
    await eventFrom(audio, "canplay");
  }
}

// One item: its versions, and the play button and seek bar that they share.
class Item {
  constructor(section) {
    this.section = section;
    this.versions = [...section.querySelectorAll("figure")].map((figure) => new Version(figure));
    this.toggleButton = section.querySelector(".transport button");
    this.seekBar = section.querySelector(".transport input");
    this.clock = section.querySelector(".clock");
    this.problem = section.querySelector(".problem");
    this.duration = Number(this.seekBar.max);
    this.selected = this.versions[0];
    this.sounding = null; // After a switch, this stays the earlier version until the new one has loaded.
    this.isPlaying = false;
    this.pausedAt = 0;

    section.querySelector(".transport").hidden = false;
    this.toggleButton.addEventListener("click", () => this.toggle());
    this.seekBar.addEventListener("input", () => this.seek(this.seekBar.valueAsNumber));
    for (const version of this.versions) this.listenTo(version);
    this.refresh();
  }

  listenTo(version) {
    const { audio, button } = version;
    button.addEventListener("click", () => (version === this.selected && this.isPlaying ? this.pause() : this.switchTo(version)));
    audio.addEventListener("timeupdate", () => this.refresh());
    // The end of the clip pauses it, and so can a headset's button, which can also start it again.
    audio.addEventListener("pause", () => version === this.sounding && audio.paused && !audio.seeking && this.pause());
    audio.addEventListener("play", () => version !== this.sounding && !audio.paused && this.play(version));
  }

  get position() {
    const audio = this.sounding?.audio;
    return !audio ? this.pausedAt : audio.ended ? 0 : audio.currentTime;
  }

  // Plays a version and gives it the focus, so that Space pauses it.
  switchTo(version) {
    if (!version) return;
    version.button.focus();
    this.play(version);
  }

  switchBy(step) {
    this.switchTo(this.versions.at((this.versions.indexOf(this.selected) + step) % this.versions.length));
  }

  async play(version) {
    for (const item of items) if (item !== this && item.isPlaying) item.pause();
    Object.assign(this, { selected: version, isPlaying: true });
    this.problem.textContent = "";
    this.refresh();
    const isStillWanted = () => this.isPlaying && this.selected === version;
    try {
      await version.load();
      if (!isStillWanted() || this.sounding === version) return;
      this.silence();
      this.sounding = version;
      version.audio.currentTime = this.pausedAt < this.duration ? this.pausedAt : 0;
      // WebKit on Linux can stall for good if it starts to play while it is seeking.
      if (version.audio.seeking) await eventFrom(version.audio, "seeked");
      if (this.sounding === version) await version.audio.play();
    } catch (error) {
      if (!isStillWanted() || error.name === "AbortError") return; // A pause aborts a play that is starting.
      this.pause();
      this.problem.textContent = "This version could not be played. Press it to try again.";
    }
  }

  silence() {
    this.pausedAt = this.position;
    this.sounding?.audio.pause();
    this.sounding = null;
  }

  pause() {
    this.silence();
    this.isPlaying = false;
    this.refresh();
  }

  toggle() {
    if (this.isPlaying) this.pause();
    else this.play(this.selected);
  }

  seek(seconds) {
    this.pausedAt = Math.min(this.duration, Math.max(0, seconds));
    if (this.sounding) this.sounding.audio.currentTime = this.pausedAt;
    this.refresh();
  }

  refresh() {
    const { position, duration } = this;
    this.seekBar.value = position;
    this.clock.textContent = `${position.toFixed(1)} / ${duration.toFixed(1)} s`;
    this.toggleButton.textContent = this.isPlaying ? "Pause" : "Play";
    this.section.style.setProperty("--played", `${(100 * position) / duration}%`);
    for (const version of this.versions) {
      version.figure.classList.toggle("selected", version === this.selected);
      version.button.setAttribute("aria-pressed", version === this.selected && this.isPlaying);
    }
  }
}

const items = [...document.querySelectorAll("section")].map((section) => new Item(section));

// Keys act on the item that is playing. If none is, they act on one in view, preferably the focused one.
function itemForKeys() {
  const inView = items.filter(({ section }) => {
    const { top, bottom } = section.querySelector(".versions").getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  return items.find((item) => item.isPlaying) ?? inView.find(({ section }) => section.matches(":focus-within")) ?? inView[0];
}

addEventListener("keydown", (event) => {
  const { key, code, target } = event;
  const item = itemForKeys();
  if (!item || event.ctrlKey || event.metaKey || event.altKey) return;
  // A digit goes by the key's place too, because some layouts need Shift for digits.
  const digit = /^[1-9]$/.exec(key)?.[0] ?? /^Digit([1-9])$/.exec(code)?.[1];
  const step = { ArrowLeft: -1, ArrowRight: 1, ",": -1, ".": 1 }[key];
  if (digit) item.switchTo(item.versions[digit - 1]);
  else if (step && key.startsWith("Arrow") && !target.matches("input")) item.switchBy(step);
  else if (step) item.seek(item.position + step * SEEK_STEP_S);
  else if (key === " " && !target.matches("button") && (item.isPlaying || target.matches("input"))) item.toggle();
  else return;
  event.preventDefault();
});
