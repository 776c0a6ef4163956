// The pages outside a session: they deliver what was left unsent, and notice a reopening.

import { deliverLeftAnswers, exchange } from "./requests.js";

const REOPENING_MS = 10_000;
const watched = document.querySelector("[data-watched]")?.dataset.watched;

async function watch() {
  const reply = await exchange(watched).catch(() => null);
  if (reply?.ok) location.replace(watched);
  else setTimeout(watch, REOPENING_MS);
}

deliverLeftAnswers();
if (watched) setTimeout(watch, REOPENING_MS);
