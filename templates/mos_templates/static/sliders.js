// A MUSHRA page: the open reference, and a play button and a slider for each hidden signal.

import { letterOf } from "./keys.js";
import { element, filled, keyHint, words } from "./page.js";
import { Slider } from "./slider.js";
import { wake } from "./sound.js";
import { Switcher } from "./switcher.js";

const MIN_HEARD_S = 0.5;

export class SliderStage {
  constructor(step, draft, changed) {
    Object.assign(this, { draft, changed, player: this, clips: step.clips });
    draft.values ??= step.questions.map(() => null);
    this.switcher = new Switcher(step.clips.length, () => this.refresh());
    this.timer = setInterval(changed, 200); // listening time passes with no event
    this.buttons = step.clips.map((clip, slot) => this.button(clip.label, slot));
    this.buttons[0].append(keyHint("R"));

    this.label = element("span", {}, words.loading);
    const toggle = element("button", { type: "button", class: "player" }, this.label, keyHint(words.key_space));
    toggle.addEventListener("click", () => this.toggle());
    const loop = element("input", { type: "checkbox", checked: "" });
    loop.addEventListener("change", () => this.switcher.setLoop(loop.checked));
    const controls = [this.buttons[0], toggle, element("label", { class: "loop" }, loop, words.loop)];

    const { text, labels } = step.questions[0];
    const bands = element("div", { class: "bands" }, ...labels.map((label) => element("span", {}, label)));
    this.sliders = [];
    const rows = draft.values.flatMap((_, n) => this.row(n + 1, labels));
    this.title = element("h2", { tabindex: -1 }, text);
    const grid = element("div", { class: "sliders" }, bands, ...rows);
    this.node = element("div", {}, this.title, element("div", { class: "players" }, ...controls), grid);
  }

  name(slot) {
    return filled(words.version, { letter: this.clips[slot].label });
  }

  button(label, slot) {
    const button = element("button", { type: "button", class: "player", "aria-pressed": false }, label);
    if (slot) button.setAttribute("aria-label", `${words.play} ${this.name(slot)}`);
    button.addEventListener("click", () => this.select(slot));
    return button;
  }

  row(slot, labels) {
    const slider = new Slider(this.name(slot), labels, this.draft.values[slot - 1], (value) => {
      this.draft.values[slot - 1] = value;
      this.select(slot); // so that nobody rates one signal while hearing another
      this.changed();
    });
    this.sliders[slot] = slider.input;
    return [this.buttons[slot], slider.input, slider.score];
  }

  get complete() {
    return !this.hint;
  }

  // What stands between the listener and Confirm.
  get hint() {
    const heard = this.clips.map((_, slot) => this.switcher.heard(slot));
    if (!heard.some(Boolean)) return words.listen_to_all;
    const least = Math.min(MIN_HEARD_S, this.switcher.duration / 2);
    const unheard = this.listed(words.still_to_hear, (slot) => heard[slot] < least);
    const unrated = this.listed(words.still_to_rate, (slot) => this.draft.values[slot - 1] === null);
    if (unheard || unrated) return `${unheard} ${unrated}`.trim();
    return heard.reduce((sum, seconds) => sum + seconds) < this.switcher.duration ? words.listen_longer : "";
  }

  listed(text, isListed) {
    const names = this.clips.filter((_, slot) => isListed(slot)).map((clip) => clip.label);
    return names.length ? filled(text, { names: names.join(", ") }) : "";
  }

  focus() {
    this.title.focus({ preventScroll: true });
  }

  ready(buffers) {
    this.switcher.ready(buffers);
    this.refresh();
  }

  async select(slot) {
    if (!(await wake()) || this.isStopped || !this.switcher.buffers) return;
    if (this.switcher.voice && this.switcher.slot === slot) return;
    this.draft.plays[slot] += 1;
    this.switcher.play(slot);
  }

  toggle() {
    if (this.switcher.voice) this.switcher.stop();
    else this.select(this.switcher.slot);
  }

  press(event) {
    const letter = letterOf(event);
    const slot = letter === "R" ? 0 : this.clips.findIndex((clip) => clip.label === letter);
    if (slot < 0) return;
    this.select(slot);
    (this.sliders[slot] ?? this.title).focus({ preventScroll: !slot });
  }

  refresh() {
    const { voice, slot } = this.switcher;
    this.buttons.forEach((button, n) => button.setAttribute("aria-pressed", Boolean(voice) && n === slot));
    this.label.textContent = voice ? words.stop : words.play;
    this.changed();
  }

  confirm() {
    return this.draft.values;
  }

  stop() {
    this.isStopped = true;
    clearInterval(this.timer);
    this.switcher.stop();
  }
}
