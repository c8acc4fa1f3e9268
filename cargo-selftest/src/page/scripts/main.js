// The frame of the page, and which of its parts the address names.

import { attentionPage, problems } from "./attention.js";
import { button, h, link, refill, remark, select } from "./dom.js";
import { editorPage } from "./editor.js";
import { historyPage, signalsPage } from "./history.js";
import { servicesPage } from "./services.js";
import { sourcePage } from "./source.js";
import { current, load, log, state } from "./state.js";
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
const [header, main] = [h("header"), h("main")];

state.render = () => {
  const refresh = state.isWorkbench && button("Refresh", () => load(true));
  if (!state.data) return refill(main, remark("The package could not be read."), refresh);
  const own = current();
  const [wanted, ...route] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const names = Object.keys(PAGES).filter(
    (name) => (name !== "editor" || state.isWorkbench) && (name !== "signals" || own.plots.length > 0),
  );
  const shown = names.includes(wanted) ? wanted : "attention";
  const { count } = problems(own);
  const tab = (/** @type {string} */ name) => {
    const anchor = link(
      [PAGES[name][0], name === "attention" && count > 0 && h("span", { class: "badge fails" }, count)],
      name,
    );
    anchor.ariaCurrent = name === shown ? "page" : null;
    return anchor;
  };
  const packages = state.data.packages.map((other) => [
    other.name,
    `${other.name}${problems(other).count ? " (needs attention)" : ""}`,
  ]);
  const choose = (/** @type {string} */ name) => {
    state.packageName = name;
    state.render();
  };
  document.title = `${own.name}: ${state.isWorkbench ? "workbench" : "test report"}`;
  refill(
    header,
    h(
      "div",
      { class: "bar" },
      h("h1", {}, own.name, h("span", { class: "muted" }, ` ${own.version}`)),
      packages.length > 1 && select("Package", own.name, packages, choose),
      h("span", { class: "far muted" }, state.data.date.replace("T", " ").replace(/:\d+Z/, " UTC")),
      refresh,
    ),
    h("nav", {}, names.map(tab)),
  );
  refill(main, PAGES[shown][1](...route));
};

addEventListener("hashchange", () => {
  state.render();
  scrollTo(0, 0);
});
document.body.append(header, main, log);
state.packageName = state.data?.packages.find((own) => problems(own).count > 0)?.name ?? "";
if (state.isWorkbench) load(true);
else state.render();
