/* Sends each "Try it" form to this very service, and shows the answer as text. */
"use strict";

const SHOWN_CHARS_MAX = 200_000; /* A stream has no end, and an extract can be very large. */
const underWay = new Map(); /* The controller of each form's request. */

function requestOf(form) {
  const query = new URLSearchParams();
  const options = { method: form.dataset.method, headers: {}, credentials: "omit" };
  let path = form.dataset.path;
  for (const { dataset, name, value } of form.querySelectorAll("[data-in]")) {
    if (value === "") continue;
    if (dataset.in === "path") path = path.replace(`{${name}}`, () => encodeURIComponent(value));
    if (dataset.in === "query") query.append(name, value);
    if (dataset.in === "header") options.headers[name] = value;
    if (dataset.in === "token") options.headers.Authorization = `Bearer ${value.trim()}`;
    if (dataset.in === "body") {
      options.body = value;
      options.headers["Content-Type"] = "application/json";
    }
  }
  /* A relative address keeps a proxy's path prefix. */
  const url = new URL(`.${path}`, location.href);
  url.search = query;
  return [url, options];
}

/* JSON.parse would round an integer of more than 53 bits, so only the spaces are changed. */
function indented(json) {
  let depth = 0;
  const line = () => `\n${"  ".repeat(depth)}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + line();
    if (token === "}" || token === "]") return depth--, line() + token;
    if (token === ",") return token + line();
    return token === ":" ? ": " : token;
  });
}

async function show(answer, output) {
  const reader = answer.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let part; reader && !(part = await reader.read()).done; ) {
    output.textContent = text += part.value;
    if (text.length > SHOWN_CHARS_MAX) {
      output.append("\n(The rest is left out.)");
      return reader.cancel();
    }
  }
  if (answer.headers.get("Content-Type")?.endsWith("json")) output.textContent = indented(text);
}

async function send(form) {
  const [status, output, stop] = ["output", "pre", "[name=stop]"].map((it) => form.querySelector(it));
  const [url, options] = requestOf(form);
  const controller = new AbortController();
  const say = (words) => (status.textContent = `${options.method} ${url.pathname}${url.search} → ${words}`);
  underWay.get(form)?.abort();
  underWay.set(form, controller);
  stop.onclick = () => controller.abort();
  output.textContent = "";
  stop.hidden = false;
  say("waiting");
  try {
    const answer = await fetch(url, { ...options, signal: controller.signal });
    say(`${answer.status} ${answer.statusText}`);
    await show(answer, output);
  } catch (error) {
    if (underWay.get(form) === controller) {
      status.append(error.name === "AbortError" ? ", stopped" : `, failed: ${error.message}`);
    }
  }
  if (underWay.get(form) === controller) stop.hidden = true;
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target);
});

/* A token is typed once, for every route that takes it. It is kept nowhere but in these fields. */
document.addEventListener("input", ({ target }) => {
  if (target.dataset.in !== "token") return;
  for (const other of document.querySelectorAll("[data-in=token]")) {
    if (other !== target && other.name === target.name) other.value = target.value;
  }
});
