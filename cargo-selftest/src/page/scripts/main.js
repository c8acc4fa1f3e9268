// The frame of the page, and which of its parts the address names.

import { attentionPage, problems } from "./attention.js";
import { drawWires } from "./dataflow.js";
import { button, h, link, page, remark, section, select, setter } from "./dom.js";
import { isEdited } from "./draft.js";
import { editorPage } from "./editor.js";
import { historyPage, signalsPage } from "./history.js";
import { patch } from "./patch.js";
import { busy, load } from "./server.js";
import { servicesPage } from "./services.js";
import { sourcePage } from "./source.js";
import { current, kept, state, tell } from "./state.js";
import { testsPage } from "./tests.js";

/** @type {Record<string, [string, (...route: string[]) => Child]>} */
const PAGES = {
  attention: ["Attention", attentionPage],
  tests: ["Tests", testsPage],
  services: ["Services", servicesPage],
  source: ["Source", sourcePage],
  signals: ["Signals", signalsPage],
  history: ["History", historyPage],
  editor: ["New operation", editorPage],
};
const root = h("div");

/** Unlike `decodeURIComponent`, this takes a stray `%` as it is. @type {(part: string) => string} */
const decoded = (part) => new URLSearchParams(`=${part.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? "";

const refreshButton = () => state.isWorkbench && button("Refresh", () => busy(load));

/** What was read before is not shown, since it may no longer be so. */
const failurePage = () =>
  state.failure &&
  section(
    "The suite could not be run",
    h("pre", { class: "output card" }, state.failure.trimEnd()),
    remark("Mend that, then refresh. Your drafts are kept."),
  );

/** @param {Data} data */
function framed(data) {
  kept.packageName ??= data.packages.find((own) => problems(own).count > 0)?.name ?? "";
  const [own, [wanted, ...route]] = [current(), location.hash.slice(1).split("/").map(decoded)];
  const names = Object.keys(PAGES).filter(
    (name) => (name !== "editor" || state.isWorkbench) && (name !== "signals" || own.plots.length > 0),
  );
  const [shown, count] = [names.includes(wanted) ? wanted : "attention", state.failure ? 0 : problems(own).count];
  const tab = (/** @type {string} */ name) => {
    const anchor = link(
      [PAGES[name][0], name === "attention" && count > 0 && h("span", { class: "badge fails" }, count)],
      name,
    );
    anchor.ariaCurrent = name === shown && !(name === "editor" && route[0]) ? "page" : null;
    return anchor;
  };
  const packages = data.packages.map((other) => [
    other.name,
    `${other.name}${problems(other).count ? " (needs attention)" : ""}`,
  ]);
  document.title = `${own.name}: ${state.isWorkbench ? "workbench" : "test report"}`;
  const bar = h(
    "div",
    { class: "bar" },
    h("h1", {}, own.name, h("span", { class: "muted" }, ` ${own.version}`)),
    packages.length > 1 && select("Package", own.name, packages, setter(kept, "packageName")),
    h("span", { class: "far muted" }, data.date.replace("T", " ").replace(/:\d+Z/, " UTC")),
    refreshButton(),
  );
  return [
    h("header", {}, bar, h("nav", {}, names.map(tab))),
    h("main", { "data-key": `${own.name} ${location.hash}` }, failurePage() || PAGES[shown][1](...route)),
  ];
}

function messageBar() {
  const { text, kind } = state.message;
  const attributes = { class: "console", role: "log", hidden: text === "", "data-kind": kind };
  return h("aside", attributes, h("pre", {}, text), kind !== "busy" && button("Close", () => tell("", "")));
}

let isDrawing = false;
page.draw = () => {
  // Taking away the control that has the focus makes it fire an event.
  if (isDrawing) return;
  isDrawing = true;
  try {
    const content = state.data ? framed(state.data) : h("main", {}, failurePage(), state.failure && refreshButton());
    patch(root, h("div", {}, content, messageBar()));
  } finally {
    isDrawing = false;
  }
  drawWires();
  const focused = state.focus && root.querySelector(state.focus);
  state.focus = "";
  if (focused instanceof HTMLElement) focused.focus();
};

/** The id of the entry in the browser's history that is shown. */
let visit = "";
function arrive() {
  if (!history.state) history.replaceState(String(Math.random()), "");
  visit = history.state;
  const top = kept.scrolls[visit] ?? 0;
  page.draw();
  scrollTo(0, top);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
addEventListener("scroll", () => {
  if (visit === history.state) kept.scrolls[visit] = scrollY;
});
addEventListener("beforeunload", (event) => {
  // A draft outlasts a reload but not the tab, and nothing tells which of them this is.
  if (Object.values(kept.work).some((own) => Object.values(own.drafts).some(isEdited))) event.preventDefault();
});
document.body.append(root);
if (state.isWorkbench) busy(load).then(arrive);
else arrive();
