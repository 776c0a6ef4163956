// Whose tab this is. A session shows only in a tab that its listener has claimed:
//
//   unclaimed  --Start, their link or code, or "Yes, go on"-->  claimed
//   claimed    --a long pause, or "Start as a new listener"-->  unclaimed
//
// A new tab begins unclaimed. Nothing else leaves that state, not Escape and not a reload.

import { byId, filled, idleS, owner, words } from "./page.js";
import { stored } from "./storage.js";

const IDLE_S = 600;
const CLAIM = `mos-${document.documentElement.dataset.study}-owner`;
const dialog = byId("who");
let isClaimed, timer;

function claim() {
  isClaimed = true;
  stored(() => sessionStorage.setItem(CLAIM, owner.key));
  document.body.classList.remove("unclaimed");
  dialog.close();
  noteActivity();
}

function unclaim() {
  isClaimed = false;
  stored(() => sessionStorage.removeItem(CLAIM));
  document.body.classList.add("unclaimed");
  for (const other of document.querySelectorAll("dialog[open]")) if (other !== dialog) other.close();
  if (!dialog.open) dialog.showModal();
}

function noteActivity() {
  clearTimeout(timer);
  timer = setTimeout(unclaim, IDLE_S * 1000);
}

export function watchOwner() {
  const when = { weekday: "long", hour: "numeric", minute: "2-digit" };
  const time = new Date(owner.startedAt * 1000).toLocaleString(document.documentElement.lang, when);
  byId("who-question").textContent = filled(words.welcome_back, { time });
  byId("same-listener").addEventListener("click", claim);
  byId("hand-over")?.addEventListener("click", unclaim);
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  dialog.addEventListener("close", () => isClaimed || unclaim()); // a second Escape cannot be refused
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, noteActivity);

  const hasArrived = location.hash === "#start";
  history.replaceState(null, "", location.pathname);
  const wasClaimed = stored(() => sessionStorage.getItem(CLAIM)) === owner.key;
  if (hasArrived || (wasClaimed && idleS < IDLE_S)) claim();
  else unclaim();
}
