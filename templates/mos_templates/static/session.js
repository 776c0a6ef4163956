// Takes the listener from step to step. The page moves on only once an answer is saved.

import { dropDraft, readDraft, saveDraft } from "./draft.js";
import { watchOwner } from "./handover.js";
import { byId, showProblem, words } from "./page.js";
import { QuestionStage } from "./questions.js";
import { fetchStep, sendAnswer } from "./server.js";
import { SliderStage } from "./sliders.js";
import { load, prefetch } from "./sound.js";

const MAX_RESPONSE_MS = 2 ** 31 - 1;
const confirmButton = byId("confirm");
let stage, draft, shownAt;

function show(step) {
  stage?.player?.stop();
  stage = null;
  byId("step").hidden = step.status !== "open";
  byId("heading").textContent = step.heading ?? "";
  showProblem(step.problem ?? "");
  if (step.status === "open") open(step);
  else end(step);
}

async function open(step) {
  const earlier = readDraft();
  draft = earlier?.token === step.token ? earlier : { token: step.token, plays: step.clips.map(() => 0) };
  const Stage = step.player === "switch" ? SliderStage : QuestionStage;
  const mine = (stage = new Stage(step, draft, refresh));
  shownAt = performance.now();
  byId("progress").value = step.progress;
  byId("stage").replaceChildren(stage.node);
  byId("stage").inert = false;
  confirmButton.firstElementChild.textContent = step.questions.length ? words.confirm : words.continue;
  stage.title.focus({ preventScroll: true });
  scrollTo(0, 0);
  refresh();

  const buffers = await load(step.clips.map((clip) => clip.url));
  if (stage !== mine) return;
  if (buffers.includes(null)) return show(await fetchStep());
  stage.player?.ready(buffers);
  prefetch(step.prefetch);
}

function end(step) {
  load([]);
  const section = byId(step.status);
  section.hidden = false;
  section.querySelector("h2").focus();
  if (step.status !== "finished") return;
  byId("progress").value = 1;
  byId("completion").hidden = !step.code;
  byId("completion").lastElementChild.textContent = step.code;
  byId("return").hidden = !step.link;
  if (step.link) byId("return").href = step.link;
  document.querySelector("[data-opens=who]")?.remove();
}

function refresh() {
  if (!stage || draft.answer) return;
  confirmButton.disabled = !stage.complete;
  if (byId("hint").textContent !== stage.hint) byId("hint").textContent = stage.hint;
  saveDraft(draft);
}

async function confirm() {
  if (!stage?.complete || draft.answer) return;
  const values = stage.confirm();
  if (!values) return refresh();
  const response_ms = Math.min(MAX_RESPONSE_MS, Math.round(performance.now() - shownAt));
  draft.answer = { token: draft.token, values, plays: draft.plays, response_ms };
  saveDraft(draft);
  stage.player?.stop();
  byId("stage").inert = confirmButton.disabled = true;
  show(await deliver(draft.answer));
}

async function deliver(answer) {
  const next = await sendAnswer(answer);
  dropDraft();
  return next;
}

function onKey(event) {
  const { key, target } = event;
  const takesSpace = target.closest("#confirm, footer, .loop");
  if (!stage || draft.answer || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]") || target.matches("textarea")) return;
  if (key === " " && stage.player && !takesSpace) {
    event.preventDefault();
    if (event.type === "keydown" && !event.repeat) stage.player.toggle();
  } else if (event.type === "keydown" && key === "Enter" && !target.closest("footer")) {
    if (stage.complete || event.repeat) event.preventDefault();
    if (!event.repeat) confirm();
  } else if (event.type === "keydown") {
    stage.press(event);
  }
}

addEventListener("keydown", onKey);
addEventListener("keyup", onKey); // a focused button would take the release of Space as a click
confirmButton.addEventListener("click", confirm);
for (const button of document.querySelectorAll("[data-opens]")) {
  const dialog = byId(button.dataset.opens);
  button.addEventListener("click", () => dialog.showModal());
  dialog.addEventListener("close", () => stage?.title.focus());
}

const unsent = readDraft()?.answer;
const first = await (unsent ? deliver(unsent) : fetchStep());
show(first);
if (first.status === "open") watchOwner(first);
