// The audio context, and voices on it. A call or a locked screen can stop it at any moment.

import { clearProblem, showProblem, sleep, words } from "./page.js";

const WAKE_PATIENCE_S = 3;
const STALL_MS = 3000;

export let context = newContext();
if (navigator.audioSession) navigator.audioSession.type = "playback"; // iOS: ignore the mute switch

const voices = new Set();
let isStuck = false;
let lastTime;

function newContext() {
  const fresh = new AudioContext();
  fresh.addEventListener("statechange", () => {
    if (fresh === context && fresh.state !== "running") interrupt();
  });
  return fresh;
}

// Call it within the tap or key press, as iOS demands. Gives whether sound can play now.
export async function wake() {
  if (isStuck || context.state === "closed") {
    context.close().catch(() => {});
    context = newContext();
    isStuck = false;
  }
  // After an interruption, resume() may reject or never settle. Only a new context helps then.
  if (context.state !== "running") await Promise.race([context.resume().catch(() => {}), sleep(WAKE_PATIENCE_S)]);
  isStuck = context.state !== "running";
  if (isStuck) showProblem(words.interrupted);
  else clearProblem(words.interrupted);
  return !isStuck;
}

// Starts `buffer` at the context's time `when`. A mono buffer reaches both ears.
// `ended` gives true at the end or after a stop, and false if the sound was interrupted.
export function sound(buffer, when, offset = 0) {
  const source = new AudioBufferSourceNode(context, { buffer });
  const volume = new GainNode(context);
  const voice = { source, gain: volume.gain };
  voice.ended = new Promise((resolve) => {
    voice.finish = (isWhole) => {
      volume.disconnect();
      voices.delete(voice);
      resolve(isWhole);
    };
  });
  source.connect(volume).connect(context.destination);
  source.addEventListener("ended", () => voice.finish(true));
  source.start(when, offset);
  voices.add(voice);
  return voice;
}

function interrupt() {
  if (voices.size) showProblem(words.interrupted);
  for (const voice of voices) {
    voice.finish(false);
    voice.source.stop();
  }
}

// A context may also say that it runs while its clock stands still.
setInterval(() => {
  if (voices.size && context.currentTime === lastTime) {
    isStuck = true;
    interrupt();
  }
  lastTime = voices.size ? context.currentTime : undefined;
}, STALL_MS);
