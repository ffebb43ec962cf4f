// Calls to the gateway. Every address is relative, so the table works behind a proxy's prefix.

import { token } from "./launch.js";
import { toHex } from "./page-shoe.js";

const ANSWER_MS_MAX = 20_000; // The gateway itself waits five seconds for a table, and some for the wallet.
const PAGE_MS_MAX = 50_000; // It gives a round's page 45 seconds.
const REPEAT_MS_MAX = 60_000; // After this, a click is too old to be sent again unasked.
const SILENCE_MS_MAX = 40_000; // A healthy stream has a comment every 15 seconds.
const BACKOFF_MS_MAX = 5000;

// The status is 0 if no answer came.
export class Failure extends Error {
  constructor(status, reason) {
    super(`The gateway's answer was ${status}.`);
    Object.assign(this, { status, reason });
  }
}

export const mayPass = (error) =>
  error instanceof Failure && ([0, 202, 408, 429].includes(error.status) || error.status >= 500);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const randomHex = () => toHex(crypto.getRandomValues(new Uint8Array(16)));

// The jitter keeps a restarted gateway from getting all of its players at once.
export const backOff = (tries) =>
  sleep(Math.min(500 * 2 ** tries, BACKOFF_MS_MAX) * (0.5 + Math.random() / 2));

let [endSession, hasEnded] = [null, false];
export const sessionEnded = new Promise((resolve) => (endSession = resolve));

function noAnswer() {
  throw new Failure(0);
}

// After a 401 this never returns, so whatever the page was doing stops there.
async function call(path, options = {}) {
  if (hasEnded) return new Promise(() => {});
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const signal = options.signal ?? AbortSignal.timeout(ANSWER_MS_MAX);
  const response = await fetch(`v1/${path}`, { ...options, headers, signal }).catch(noAnswer);
  if (response.status === 200) return response;
  hasEnded ||= response.status === 401;
  if (hasEnded) return new Promise(() => endSession());
  const problem = await response.json().catch(() => ({})); // A proxy's errors are not JSON.
  throw new Failure(response.status, problem.reason);
}

export const get = async (path) => (await call(path)).json().catch(noAnswer);
export const getText = async (path) =>
  (await call(path, { signal: AbortSignal.timeout(PAGE_MS_MAX) })).text().catch(noAnswer);

// Repeats `work` while it fails in a way that may pass.
export async function patiently(work, ms = Infinity) {
  const deadline = Date.now() + ms;
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!mayPass(error) || Date.now() > deadline) throw error;
      await backOff(error.status === 429 ? tries + 2 : tries);
      if (Date.now() > deadline) throw error; // The device may have slept meanwhile.
    }
  }
}

export const fetchFile = (path) =>
  patiently(() =>
    fetch(path)
      .then((response) => response.json())
      .catch(noAnswer),
  );

// Every repeat has the same id, so the gateway takes the money once.
export function post(path, fields) {
  const body = JSON.stringify({ id: randomHex(), ...fields });
  const send = async () => (await call(path, { method: "POST", body })).json().catch(noAnswer);
  return patiently(send, REPEAT_MS_MAX);
}

// Yields a stream's events until it ends, or says "restart". EventSource could not send the token.
export async function* stream(path, connection) {
  const hangUp = () => connection.abort();
  let [watchdog, unread] = [setTimeout(hangUp, SILENCE_MS_MAX), ""];
  try {
    const response = await call(path, { signal: connection.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read().catch(noAnswer)).done;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS_MAX);
      const frames = (unread + chunk.value).split("\n\n");
      unread = frames.pop();
      for (const lines of frames.map((frame) => frame.split("\n"))) {
        if (lines.includes("event: restart")) return;
        const data = lines.find((line) => line.startsWith("data: "));
        if (data) yield JSON.parse(data.slice("data: ".length));
      }
    }
  } finally {
    clearTimeout(watchdog);
    hangUp();
  }
}
