// A step whose questions come one at a time. Its clips play for each of them.

import { ClipPlayer } from "./clips.js";
import { digitOf } from "./keys.js";
import { element, filled, words } from "./page.js";

const MAX_TEXT = 2000;

export class QuestionStage {
  constructor(step, draft, changed) {
    Object.assign(this, { questions: step.questions, draft, changed, radios: [], value: null });
    draft.values = (draft.values ?? []).slice(0, Math.max(0, this.questions.length - 1));
    this.player = step.clips.length ? new ClipPlayer(step.clips, draft.plays, () => this.refresh()) : null;
    this.title = element("h2", { id: "question", tabindex: -1 }, step.notice);
    this.counter = element("p", { class: "eyebrow" });
    this.answers = element("div");
    const player = this.player?.node ?? "";
    if (!this.questions.length) {
      this.node = element("div", {}, this.title, player);
      return;
    }
    const fieldset = element("fieldset", {}, element("legend", {}, this.title), this.answers);
    this.node = element("div", {}, this.questions.length > 1 ? this.counter : "", player, fieldset);
    this.ask();
  }

  get unlocked() {
    return this.player?.done ?? true;
  }

  get complete() {
    return this.unlocked && (!this.questions.length || this.value !== null);
  }

  // Nothing was chosen, typed or heard here, so Confirm may be left over from the last screen.
  get untouched() {
    return !this.player && (this.value === null || this.value === "");
  }

  get hint() {
    return this.complete ? "" : this.unlocked ? words.choose : this.player.hint;
  }

  focus() {
    (this.answers.querySelector("textarea") ?? this.title).focus({ preventScroll: true });
  }

  ask() {
    const done = this.draft.values.length;
    const question = this.questions[done];
    this.counter.textContent = filled(words.question_number, { number: done + 1, total: this.questions.length });
    this.title.textContent = question.text;
    this.value = question.style === "text" ? "" : null;
    this.radios = [];
    if (question.style === "text") {
      const attributes = { rows: 3, maxlength: MAX_TEXT, enterkeyhint: "done", "aria-labelledby": "question" };
      const text = element("textarea", attributes);
      text.addEventListener("input", () => (this.value = text.value));
      this.answers.replaceChildren(text);
      return;
    }
    const options = question.labels.map((label, n) => this.option(label, question.values[n], n + 1));
    this.answers.replaceChildren(...(question.style === "scale" ? options.reverse() : options));
  }

  option(label, value, number) {
    const radio = element("input", { type: "radio", name: "answer", value });
    radio.disabled = !this.unlocked;
    radio.addEventListener("change", () => {
      this.value = value;
      radio.focus({ preventScroll: true }); // Safari leaves it elsewhere after a click
      this.changed();
    });
    this.radios.push(radio);
    const text = label === String(number) ? "" : label;
    return element("label", { class: "option" }, radio, element("b", {}, number), " ", text);
  }

  refresh() {
    for (const radio of this.radios) radio.disabled = !this.unlocked;
    this.changed();
  }

  press(event) {
    const radio = this.radios[digitOf(event) - 1];
    radio?.click();
    radio?.focus();
  }

  // Gives all the answers after the last question, and null before.
  confirm() {
    if (!this.questions.length) return [];
    if (this.draft.values.length === this.questions.length - 1) return [...this.draft.values, this.value];
    this.draft.values.push(this.value);
    this.player?.playAnew();
    this.ask();
    this.focus();
    return null;
  }
}
