// One test, with its results and what can be done with it.

import { decisions } from "./decisions.js";
import { badge, button, code, h, link, prose, remark, table } from "./dom.js";
import { isEdited } from "./draft.js";
import { act, ask, busy } from "./server.js";
import { listing } from "./source.js";
import { current, state, work } from "./state.js";
import { difference, fold, rounded, stepper } from "./widgets.js";

/** One that is stale, or has no expected result yet, is not in the Rust suite. @type {(test: TestRow) => boolean} */
export const canRun = (test) => test.state !== "stale" && !(test.described && test.state === "not_run");

/** No name means every test. @type {(select: string[]) => Promise<unknown>} */
export const runTests = (select) => act("Running", { action: "run", select });

/** The steps are shown for as long as this stays the same. @type {(test: TestRow) => string} */
const stampOf = (test) => `${current().stamp} ${test.described?.seen}`;

/** @param {TestRow} test */
async function stepThrough(test) {
  const { moments, steps } = work();
  /** @type {Answer<Moment[] | null>} */
  const { value: all } = await ask("Running it step by step", { action: "step", test: test.id });
  if (all) moments[test.id] = { stamp: stampOf(test), all };
  delete steps[`test ${test.id}`];
}

/** @param {TestRow} test */
function stepsOf(test) {
  const known = test.described && work().moments[test.id];
  if (known?.stamp !== stampOf(test)) return null;
  return stepper(`test ${test.id}`, known.all.length, (at) => {
    const { value, expected, variables, functions } = known.all[at];
    const values = [["gives", value], ...(expected ? [["expected", expected]] : []), ...variables];
    return [
      h(
        "pre",
        {},
        known.all.map((moment, own) => h("div", { class: own === at && "here" }, moment.statement)),
      ),
      table(
        ["After this step", "Value"],
        values.map(([name, text]) => [name, code(text)]),
      ),
      functions.map((ran) => listing(ran.path, ran.counts, ran.line, ran.last_line)),
    ];
  });
}

/** @param {Check} check */
function checkRow({ expression, standing, expected, actual, differs, error, diff }) {
  const shown =
    standing === "unknown" || actual === expected ? actual : `${actual ?? "not reached"} (expected: ${expected})`;
  return h(
    "div",
    { class: "check" },
    h(
      "div",
      { class: "bar" },
      h("code", { class: "wide" }, expression, !differs && [" = ", h("strong", {}, shown ?? "not reached")]),
      error ? h("span", { class: "muted" }, `off by ${rounded(error)}`) : null,
      badge(standing),
    ),
    differs && difference(diff, ["expected", "actual"]),
  );
}

/** @param {TestRow} test */
function actions(test) {
  const about = test.described;
  const drop = () => confirm(`Delete ${test.title}?`) && busy(() => act("Deleting", { action: "drop", test: test.id }));
  return h(
    "div",
    { class: "bar", "data-key": "actions" },
    button("Run", () => busy(() => runTests([test.id])), { disabled: !canRun(test) }),
    about && [
      button("Step through", () => busy(() => stepThrough(test))),
      link(isEdited(work().drafts[test.id]) ? "Go on editing" : "Edit", "editor", test.id),
      link(about.service, "services", about.service),
      button("Delete", drop, { class: "far" }),
    ],
  );
}

/** @param {TestRow} test */
function details(test) {
  const about = test.described;
  // One with no expected result yet is no test, but its results can be accepted.
  const hasResults = test.state !== "stale" && (test.state !== "not_run" || about?.is_waiting);
  const notes = about && [
    about.pre.length > 0 && `It follows ${about.pre.join(" and ")}.`,
    about.implementation && `Its results were accepted from version ${about.implementation}.`,
  ];
  return h(
    "div",
    { class: "details" },
    about && remark([prose(about.purpose), notes?.map((note) => note && ` ${note}`)]),
    about?.rejected != null && h("p", {}, badge("fails", "rejected"), " ", about.rejected),
    about && h("pre", { class: "statements" }, about.statements.join("\n")),
    test.output && h("pre", { class: "output" }, test.output),
    about?.checks.map(checkRow),
    !about && remark(prose("It is written in Rust, and has the verdict of the last `run`.")),
    state.isWorkbench && [about && hasResults && decisions(test, about), actions(test), stepsOf(test)],
  );
}

/** @type {(test: TestRow, startsOpen?: boolean, tick?: Child) => HTMLElement} */
export function testRow(test, startsOpen = false, tick = null) {
  const isRejected = test.state === "fails" && test.described?.rejected != null;
  const place = h("span", { class: "muted" }, [test.set, test.group].filter(Boolean).join(" › "));
  const summary = [
    badge(test.state, isRejected ? "rejected" : test.state),
    h("span", { class: "title" }, test.title, place),
    test.described && badge(test.described.standing),
  ];
  const row = fold(`test ${test.id}`, startsOpen, summary, () => details(test));
  return h("div", { class: "test", "data-key": test.id, "data-test": test.title }, tick, row);
}
