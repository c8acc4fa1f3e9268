// The workbench's requests.

import { page } from "./dom.js";
import { current, state, tell } from "./state.js";

/** The statuses of a command that say that it was refused, and that it could not finish. */
export const [REFUSED, BROKEN] = [2, 3];

/** The page takes no other request until `job` is done, so none is made from data that is out of date. @type {(job: () => Promise<unknown>) => Promise<void>} */
export async function busy(job) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  try {
    await job();
  } finally {
    document.body.ariaBusy = "false";
    page.draw();
  }
}

/** @type {(doing: string, request: object, packageName?: string | null) => Promise<Answer<any>>} */
async function send(doing, request, packageName = current().name) {
  tell(`${doing}…`, "busy");
  page.draw();
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const body = JSON.stringify({ package: packageName, request });
  const answer = await fetch("/api", { method: "POST", headers, body, referrerPolicy: "strict-origin" })
    .then(async (response) => (response.ok ? response.json() : Promise.reject(await response.text())))
    .catch((why) => ({ status: BROKEN, events: [], text: `${why}\nIs \`cargo selftest serve\` still running?` }));
  tell("", "");
  return answer;
}

/** Reads all the data again. */
export async function load() {
  /** @type {Answer<Data | null>} */
  const { value, text } = await send("Running the suite on today's code", { action: "load" }, null);
  state.data = value ?? state.data;
  state.failure = value ? "" : text;
}

/** Asks for something that changes no file. @type {(doing: string, request: object) => Promise<Answer<any>>} */
export async function ask(doing, request) {
  const answer = await send(doing, request);
  if (answer.status === BROKEN) await load();
  if ([REFUSED, BROKEN].includes(answer.status) && !state.failure) tell(answer.text, "error");
  return answer;
}

/** Asks for something that may change the files, and shows what came of it. @type {(doing: string, request: object) => Promise<Answer<any>>} */
export async function act(doing, request) {
  const answer = await send(doing, request);
  await load();
  const isWarned = answer.events.some((event) => event.type === "warning");
  if (answer.status !== BROKEN || !state.failure)
    tell(answer.text, answer.status ? "error" : isWarned ? "warning" : "done");
  return answer;
}
