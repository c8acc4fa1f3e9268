// What the page knows, and its line to the server if it is the workbench.

import { button, h, refill } from "./dom.js";

/** @type {Data | null} */
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");

export const state = {
  isWorkbench: embedded === null,
  data: embedded,
  packageName: "",
  /** The tests whose details are shown. @type {Set<string>} */
  open: new Set(),
  render: () => {},
};

export const log = h("aside", { class: "console", role: "log", hidden: true });

/** @returns {Package} */
export function current() {
  const packages = state.data?.packages ?? [];
  return packages.find((own) => own.name === state.packageName) ?? packages[0];
}

/** @type {(text: string, kind: string) => void} */
function tell(text, kind) {
  log.hidden = text.trim() === "";
  log.dataset.kind = kind;
  refill(log, h("pre", {}, text.trimEnd()), kind !== "busy" && button("Close", () => tell("", "")));
  log.scrollTop = log.scrollHeight;
}

/**
 * @param {string} doing
 * @param {object} request
 * @param {string | null} packageName
 * @returns {Promise<Answer<any>>}
 */
export async function ask(doing, request, packageName = current().name) {
  tell(`${doing}…`, "busy");
  document.body.ariaBusy = "true";
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const body = JSON.stringify({ package: packageName, request });
  const answer = await fetch("/api", { method: "POST", headers, body, referrerPolicy: "strict-origin" })
    .then(async (response) => (response.ok ? response.json() : Promise.reject(await response.text())))
    .catch((why) => ({ status: 3, events: [], text: `${why}\nIs \`cargo selftest serve\` still running?` }));
  document.body.ariaBusy = "false";
  tell(answer.status > 1 && answer.status !== 4 ? answer.text : "", "error");
  return answer;
}

/** @param {boolean} models */
export async function load(models) {
  /** @type {Answer<Data | null>} */
  const { value } = await ask("Running the suite on today's code", { action: "load", models }, null);
  for (const fresh of value?.packages ?? []) {
    fresh.services ??= state.data?.packages.find((old) => old.name === fresh.name)?.services ?? null;
  }
  state.data = value ?? state.data;
  state.render();
  return Boolean(value);
}

/**
 * Asks for something that may change the files, and shows what came of it.
 * @param {string} doing
 * @param {object} request
 */
export async function act(doing, request) {
  const answer = await ask(doing, request);
  if (answer.status !== 3 && (await load(false))) tell(answer.text, answer.status === 0 ? "done" : "error");
  return answer;
}
