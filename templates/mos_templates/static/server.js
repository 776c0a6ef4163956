// The requests of a session. They are retried until they succeed, and the listener is told meanwhile.

import { clearProblem, csrf, owner, showProblem, sleep, words } from "./page.js";
import { exchange, posting } from "./requests.js";

const SLOW_SAVE_MS = 2000;
const HEADERS = { "X-CSRF-Token": csrf, "X-Listener": owner.key };

// `attempt` gives a result, or undefined to be tried again.
async function persist(attempt, problem) {
  for (let pause = 0.25; ; pause = Math.min(3, pause * 2)) {
    const result = await attempt().catch(() => undefined);
    if (result !== undefined) {
      clearProblem(problem);
      return result;
    }
    showProblem(problem);
    await sleep(pause * (0.5 + Math.random()));
  }
}

async function checked(reply) {
  if (reply.status === 401 || reply.status === 403) {
    location.reload(); // this browser's session has ended, or is now another listener's
    await new Promise(() => {});
  }
  return reply;
}

const request = async (url, options = { headers: HEADERS }) => checked(await exchange(url, options));

export async function tryStep() {
  const reply = await request("api/step");
  return reply.ok ? reply.json() : undefined;
}

export const fetchStep = () => persist(tryStep, words.not_loaded);

// Returns the next step once the server has the answer on disk.
export function sendAnswer(answer) {
  return persist(async function attempt() {
    const slow = setTimeout(showProblem, SLOW_SAVE_MS, words.not_saved);
    const reply = await request("api/answer", posting(answer, HEADERS)).finally(() => clearTimeout(slow));
    if (reply.status === 425) {
      await sleep(Math.min(5, reply.json().wait_s));
      return attempt();
    }
    if (reply.status === 400) {
      const reason = reasonIn(reply);
      return { ...(await fetchStep()), problem: reason || words.not_counted, canBeCorrected: Boolean(reason) };
    }
    return reply.ok || reply.status === 409 ? reply.json() : undefined;
  }, words.not_saved);
}

// A method may say why it refuses an answer. Any other refusal is a page, and gives no reason.
function reasonIn(reply) {
  try {
    return reply.json().problem;
  } catch {
    return "";
  }
}

// Returns the response as soon as it begins. It is asked to go on from what `download` has, and in
// the same form, since an amendment may meanwhile have changed whether the server would pack it.
export async function tryAudio(url, download, signal) {
  const rest = download.received ? { Range: `bytes=${download.received}-`, "X-Packed": download.isPacked } : {};
  const headers = { ...HEADERS, ...rest };
  const reply = await checked(await fetch(url, { headers, signal }));
  if (reply.status === 404) return null; // another tab has moved on
  // A network's sign-in page must not be played as samples.
  return reply.ok && reply.headers.get("Content-Type") === "audio/wav" ? reply : undefined;
}

export const persistently = (attempt) => persist(attempt, words.not_loaded);
