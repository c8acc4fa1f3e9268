// The tests by set and group, and what can be done with several at once.

import { acceptAll } from "./decisions.js";
import { button, grouped, h, input, link, plural, remark, select, setter } from "./dom.js";
import { act, busy } from "./server.js";
import { current, state, work } from "./state.js";
import { canRun, runTests, testRow } from "./test.js";
import { paged } from "./widgets.js";

/** @type {[string, string, (test: TestRow) => boolean][]} */
const FILTERS = [
  ["all", "Any state", () => true],
  ["failing", "Failing or stale", (test) => test.state === "fails" || test.state === "stale"],
  ["waiting", "To review", (test) => Boolean(test.described?.is_waiting)],
];

/** The interfaces, sets and groups, each with the tests that it has. */
function places() {
  const own = current();
  const key = (/** @type {string} */ name) => name.toLowerCase().replace(/[\s_-]/g, "");
  const found = new Map([["All sets", own.tests]]);
  for (const { name, sets } of own.spec.interfaces) {
    found.set(
      `Interface ${name}`,
      own.tests.filter((test) => sets.some((set) => key(set) === key(test.set))),
    );
  }
  for (const [set, tests] of grouped(own.tests, (test) => test.set)) {
    found.set(set, tests);
    for (const [group, inside] of grouped(tests, (test) => test.group ?? ""))
      if (group) found.set(`${set} › ${group}`, inside);
  }
  return found;
}

/** The buttons for what is ticked, or else for all that is listed. @type {(listed: TestRow[]) => HTMLElement} */
function batch(listed) {
  const { ticked } = work();
  const selection = listed.filter((test) => ticked[`test ${test.id}`]);
  const tests = (selection.length ? selection : listed).filter(canRun);
  const names = tests.length === current().tests.filter(canRun).length ? [] : tests.map((test) => test.id);
  const label = selection.length ? `Run ${tests.length} selected` : `Run ${plural(tests.length, "test")}`;
  const disabled = tests.length === 0;
  const tickAll = () => {
    for (const test of listed) ticked[`test ${test.id}`] = selection.length === 0;
  };
  const compare = () => busy(() => act("Comparing", { action: "compare", select: names }));
  return h(
    "div",
    { class: "bar", "data-key": "batch" },
    button(selection.length ? "Select none" : "Select all", tickAll, { "data-key": "tick" }),
    button(label, () => busy(() => runTests(names)), { disabled, "data-key": "run" }),
    current().spec.implementations.length > 1 && button("Compare implementations", compare, { disabled }),
    acceptAll(selection, ""),
  );
}

/** @param {TestRow} test */
const tickBox = (test) =>
  h("input", {
    type: "checkbox",
    "aria-label": `Select ${test.title}`,
    checked: Boolean(work().ticked[`test ${test.id}`]),
    // A redrawing for another event must not come between the tick and this.
    click: (event) => setter(work().ticked, `test ${test.id}`)(event.target.checked),
  });

export function testsPage(filter = "all", id = "") {
  const [one, own, all] = [current().tests.find((test) => test.id === id), work(), places()];
  if (one)
    return [
      h("p", { class: "crumbs" }, link("Tests", "tests"), " › ", one.set),
      h("div", { class: "rows" }, testRow(one, true)),
    ];
  const [, , isWanted] = FILTERS.find(([name]) => name === filter) ?? FILTERS[0];
  const has = (/** @type {TestRow} */ test) =>
    `${test.title} ${test.described?.service ?? ""}`.toLowerCase().includes(own.search.toLowerCase());
  const listed = (all.get(own.place) ?? current().tests).filter(isWanted).filter(has);
  const search = { type: "search", placeholder: "Search by name or service", class: "wide" };
  const sets = [...all].map(([name, tests]) => [name, `${name} (${tests.length})`]);
  const states = FILTERS.map(([name, text]) => [name, text]);
  return [
    h(
      "div",
      { class: "bar" },
      input("Search", own.search, setter(own, "search"), search),
      select("Set", own.place, sets, setter(own, "place")),
      select("State", filter, states, (name) => location.assign(`#tests/${name}`)),
    ),
    state.isWorkbench && batch(listed),
    listed.length
      ? paged("tests", listed, (test) => testRow(test, false, state.isWorkbench && tickBox(test)))
      : remark("No test matches."),
  ];
}
