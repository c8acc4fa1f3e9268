// Solves the paths of a service.

import { badge, button, code, form, h, input, remark, section, setter, table } from "./dom.js";
import { startDraft } from "./draft.js";
import { ask, busy } from "./server.js";
import { listing } from "./source.js";
import { current, work } from "./state.js";
import { paged, stepper } from "./widgets.js";

/** @param {Solved} path */
function pathCard({ decisions, condition, outcome, result, reason, input, operation }) {
  return h(
    "div",
    { class: "cause" },
    h(
      "div",
      { class: "bar" },
      h("strong", {}, code(decisions || "–")),
      h("code", { class: "wide" }, condition),
      operation && button("Make an operation", () => startDraft(operation)),
    ),
    input.length > 0 && h("pre", { class: "statements" }, input.join("\n")),
    h("div", {}, badge(outcome), " ", result !== null && code(result)),
    reason && remark(reason),
  );
}

/** @type {(steps: StepEvent[], at: number) => Child} */
function pathStep(steps, at) {
  const [, file, line] = steps[at].place.match(/^(.*):(\d+)$/) ?? [];
  const own = current().services.find(
    (other) => other.path === file && other.line <= +line && +line <= other.last_line,
  );
  const named = steps.slice(0, at + 1).filter((step) => step.name);
  const values = new Map(named.map((step) => [step.name, step.value]));
  return [
    listing(file, {}, own?.line ?? +line - 3, own?.last_line ?? +line + 3, +line),
    remark(steps[at].name ? ["It sets ", code(steps[at].name)] : ["It decides ", code(steps[at].value)]),
    table(
      ["Variable", "Value"],
      [...values].map((pair) => pair.map(code)),
    ),
  ];
}

/** @param {Service} service */
export function explorer(service) {
  const [key, { paths, steps: places }, { stamp }] = [`path ${service.id}`, work(), current()];
  paths[key] ??= { text: "" };
  const own = paths[key];
  const solve = async () => {
    /** @type {Answer<Solved[] | null>} */
    const { events, value } = await ask("Solving", { action: "explore", service: service.id, path: own.text });
    Object.assign(own, { stamp, solved: value ?? [], steps: events.filter((event) => event.type === "step") });
    delete places[key];
  };
  const { solved = [], steps = [] } = own.stamp === stamp ? own : {};
  const attributes = { placeholder: "TTTF, or nothing for every path", class: "wide" };
  return section(
    "Paths",
    remark("Write T or F for each decision, in order. Three rounds of a loop are TTTF."),
    form(
      () => busy(solve),
      input("Path", own.text, setter(own, "text"), attributes),
      h("button", { class: "primary" }, "Solve"),
    ),
    paged(key, solved, pathCard, 20),
    steps.length > 0 && stepper(key, steps.length, (at) => pathStep(steps, at)),
  );
}
