// The tests by set and group, each with its results and what can be decided about them.

import {
  badge,
  button,
  code,
  difference,
  grouped,
  h,
  input,
  link,
  paged,
  plural,
  prose,
  refill,
  remark,
  select,
  stepper,
  table,
} from "./dom.js";
import { listing } from "./source.js";
import { act, ask, current, state } from "./state.js";

/** @type {Record<string, (test: TestRow) => boolean>} */
const FILTERS = {
  all: () => true,
  failing: (test) => test.state === "fails" || test.state === "stale",
  waiting: (test) => Boolean(test.described?.is_waiting),
};
const chosen = { text: "", place: "", /** @type {Set<string>} */ ids: new Set() };

/** @type {(select: string[]) => unknown} */
const runTests = (select) => act("Running", { action: "run", select });

/** @type {(test: TestRow, about: Described) => Child} */
function decisions(test, about) {
  const decide = (/** @type {object} */ decision) =>
    act("Deciding", { action: "decide", test: test.id, seen: about.seen, decision });
  const form = h("form", { class: "bar" });
  /** @type {(verb: string, question: string, field: string) => void} */
  const askFor = (verb, question, field) => {
    let result = (about.checks.find((check) => check.differs) ?? about.checks[0]).name;
    const text = input(question, "", () => {}, { placeholder: question, class: "wide" });
    const names = about.checks.map((check) => [check.name]);
    refill(
      form,
      names.length > 1 &&
        select("Result", result, names, (name) => {
          result = name;
        }),
      text,
      h("button", { class: "primary" }, "Confirm"),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      decide({ [verb]: { result, [field]: text.value } });
    };
    text.focus();
  };
  const isOpen = about.is_waiting || about.rejected !== null;
  const isSpecified =
    about.checks.some((check) => check.differs && check.standing === "specified") || about.standing === "specified";
  return [
    h(
      "div",
      { class: "bar" },
      !isSpecified && isOpen && button("Accept", () => decide({ accept: "weak_accept" }), { class: "primary" }),
      !isSpecified &&
        (isOpen || about.standing === "weak_accept") &&
        button("Accept as verified", () => decide({ accept: "strong_accept" })),
      about.checks.length > 0 && button("Correct…", () => askFor("correct", "What must it be?", "value")),
      about.checks.length > 0 &&
        !isSpecified &&
        button("Reject…", () => askFor("reject", "Why is it wrong?", "reason")),
    ),
    form,
  ];
}

/** @type {(test: TestRow, view: HTMLElement) => Promise<void>} */
async function stepThrough(test, view) {
  /** @type {Answer<Moment[] | null>} */
  const { value: moments } = await ask("Running it step by step", { action: "step", test: test.id });
  if (!moments) return;
  refill(
    view,
    stepper(moments.length, (at) => {
      const { value, expected, variables, functions } = moments[at];
      const values = [["gives", value], ...(expected ? [["expected", expected]] : []), ...variables];
      return [
        h(
          "pre",
          {},
          moments.map((moment, own) => h("div", { class: own === at && "here" }, moment.statement)),
        ),
        table(
          ["After this step", "Value"],
          values.map(([name, text]) => [name, code(text)]),
        ),
        functions.map((ran) => listing(ran.path, ran.counts, ran.line, ran.last_line)),
      ];
    }),
  );
}

/** @param {Check} check */
function checkRow({ expression, standing, expected, actual, differs, error }) {
  const distance = Boolean(error) && h("span", { class: "muted" }, `off by ${Number(error?.toPrecision(3))}`);
  const shown =
    standing === "unknown" || actual === expected ? actual : `${actual ?? "not reached"} (expected: ${expected})`;
  return h(
    "div",
    { class: "check" },
    h(
      "div",
      { class: "bar" },
      h("code", { class: "wide" }, expression, !differs && [" = ", h("strong", {}, shown ?? "not reached")]),
      distance,
      badge(standing),
    ),
    differs && difference(expected, actual ?? "", ["expected", "actual"]),
  );
}

/** @param {TestRow} test */
function details(test) {
  const about = test.described;
  const steps = h("div");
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
    state.isWorkbench && about && hasResults && decisions(test, about),
    state.isWorkbench &&
      h(
        "div",
        { class: "bar" },
        button("Run", () => runTests([test.id])),
        about && button("Step through", () => stepThrough(test, steps)),
        about && link("Edit", "editor", test.id),
        about && link(about.service, "services", about.service),
        about &&
          button(
            "Delete",
            () => confirm(`Delete ${test.title}?`) && act("Deleting", { action: "drop", test: test.id }),
            { class: "far" },
          ),
      ),
    steps,
  );
}

/** @type {(test: TestRow, startsOpen?: boolean, tick?: Child) => HTMLElement} */
export function testRow(test, startsOpen = false, tick = null) {
  const isRejected = test.state === "fails" && test.described?.rejected != null;
  const summary = h(
    "summary",
    {},
    badge(test.state, isRejected ? "rejected" : test.state),
    h(
      "span",
      { class: "title" },
      test.title,
      h("span", { class: "muted" }, [test.set, test.group].filter(Boolean).join(" › ")),
    ),
    test.described && badge(test.described.standing),
  );
  const row = h("details", { open: startsOpen || state.open.has(test.id) }, summary);
  const fill = () => row.open && row.childElementCount === 1 && row.append(details(test));
  row.addEventListener("toggle", () => {
    state.open[row.open ? "add" : "delete"](test.id);
    fill();
  });
  fill();
  return h("div", { class: "test", "data-test": test.title }, tick, row);
}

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

export function testsPage(filter = "all", id = "") {
  const one = current().tests.find((test) => test.id === id);
  if (one)
    return [
      h("p", { class: "crumbs" }, link("Tests", "tests"), " › ", one.set),
      h("div", { class: "rows" }, testRow(one, true)),
    ];
  const [all, list] = [places(), h("div")];
  const shown = () => {
    const has = (/** @type {TestRow} */ test) =>
      `${test.title} ${test.described?.service}`.toLowerCase().includes(chosen.text.toLowerCase());
    return (all.get(chosen.place) ?? current().tests).filter(FILTERS[filter] ?? FILTERS.all).filter(has);
  };
  const selection = () => shown().filter((test) => chosen.ids.has(test.id));
  /** What is ticked, or else all that is listed. Naming nothing means everything. */
  const wanted = () => {
    const tests = selection().length ? selection() : shown();
    const runnable = tests.filter((test) => test.state !== "stale" && !(test.described && test.state === "not_run"));
    return tests.length === current().tests.length ? [] : runnable.map((test) => test.id);
  };
  const run = button("", () => runTests(wanted()), { class: "primary" });
  const count = () => {
    run.textContent = selection().length
      ? `Run ${selection().length} selected`
      : `Run ${plural(shown().length, "test")}`;
    run.toggleAttribute("disabled", shown().length === 0);
  };
  const tick = (/** @type {TestRow} */ test) =>
    h("input", {
      type: "checkbox",
      "aria-label": `Select ${test.title}`,
      checked: chosen.ids.has(test.id),
      change: (event) => {
        chosen.ids[event.target.checked ? "add" : "delete"](test.id);
        count();
      },
    });
  const update = (/** @type {Partial<typeof chosen>} */ change) => {
    Object.assign(chosen, change);
    const tests = shown();
    refill(
      list,
      tests.length
        ? paged(tests, (test) => testRow(test, false, state.isWorkbench && tick(test)))
        : remark("No test matches."),
    );
    count();
  };
  update({});
  const states = [
    ["all", "Any state"],
    ["failing", "Failing or stale"],
    ["waiting", "To review"],
  ];
  return [
    h(
      "div",
      { class: "bar" },
      input("Search", chosen.text, (text) => update({ text }), {
        type: "search",
        placeholder: "Search by name or service",
        class: "wide",
      }),
      select(
        "Set",
        chosen.place,
        [...all].map(([name, tests]) => [name, `${name} (${tests.length})`]),
        (place) => update({ place }),
      ),
      select("State", filter, states, (name) => location.assign(`#tests/${name}`)),
      state.isWorkbench && run,
      state.isWorkbench &&
        current().spec.implementations.length > 1 &&
        button("Compare implementations", () => act("Comparing", { action: "compare", select: wanted() })),
    ),
    list,
  ];
}
