// Builds or edits an operation, in a form or as a dataflow graph.

import { dataflow } from "./dataflow.js";
import { badge, button, code, grouped, h, input, refill, remark, select } from "./dom.js";
import {
  addCall,
  authored,
  checkOf,
  draftOf,
  drafts,
  inherited,
  labelOf,
  offerFor,
  portsOf,
  removeCall,
  renameResult,
  setCheck,
  setUnwrap,
} from "./draft.js";
import { act, ask, current, load, state } from "./state.js";

const CHECKS = [
  ["none", "is not checked"],
  ["equals", "must be"],
  ["unknown", "is to be computed"],
  ["panics", "panics with"],
];
let editorView = "Form";

/** @type {(name: Child, ...controls: Child[]) => HTMLElement} */
const field = (name, ...controls) =>
  h("div", { class: "field" }, h("span", {}, name), h("div", { class: "bar" }, controls));

/** @type {(draft: Operation, call: Call, redraw: () => void) => HTMLElement} */
function callForm(draft, call, redraw) {
  const [at, label, offer, { result }] = [draft.calls.indexOf(call), labelOf(draft, call), offerFor(draft, call), call];
  /** @type {<T>(change: (value: T) => unknown) => (value: T) => void} */
  const then = (change) => (value) => {
    change(value);
    redraw();
  };
  const earlier = [...inherited(draft), ...draft.calls.slice(0, at).map((other) => other.result)].flatMap(
    ({ name, type }) => (name ? [[name, `${name}: ${type}`]] : []),
  );
  const portField = (/** @type {import("./draft.js").Port} */ { name, type, source, arg, wire }) =>
    field(
      [name, h("span", { class: "muted" }, ` ${type}`)],
      select(
        `Source of ${name} of ${label}`,
        source ?? "",
        [["", arg ? "a constant" : "choose a result"], ...earlier],
        then((own) => wire(own || null)),
      ),
      arg?.code && code(arg.code.rust),
      arg &&
        !source &&
        !arg.code &&
        input(
          `${name} of ${label}`,
          arg.value.text,
          (text) => {
            arg.value.text = text;
          },
          { class: "wide" },
        ),
    );
  const move = (/** @type {string} */ text, /** @type {number} */ to, /** @type {string} */ word) =>
    button(text, then(() => draft.calls.splice(to, 0, ...draft.calls.splice(at, 1))).bind(null, null), {
      class: "plain",
      "aria-label": `Move ${label} ${word}`,
      disabled: !(to in draft.calls),
    });
  const { expected } = result;
  const canUnwrap = call.kind !== "Constructor" && /^(Result|Option)</.test(offer?.result ?? "");
  return h(
    "div",
    { class: "card" },
    h(
      "div",
      { class: "bar" },
      h("span", { class: "muted" }, at + 1),
      h("strong", {}, code(label)),
      h(
        "span",
        { class: "far" },
        move("↑", at - 1, "up"),
        move("↓", at + 1, "down"),
        button(
          "×",
          () => {
            removeCall(draft, call);
            redraw();
          },
          { class: "plain", "aria-label": `Remove ${label}` },
        ),
      ),
    ),
    portsOf(draft, call).map(portField),
    field(
      ["result", h("span", { class: "muted" }, ` ${result.type ?? "()"}`)],
      result.type &&
        input(`Name of the result of ${label}`, result.name, () => {}, {
          placeholder: "its name",
          change: (event) => {
            renameResult(draft, call, event.target.value.trim() || null);
            setTimeout(redraw);
          },
        }),
      canUnwrap &&
        h(
          "label",
          {},
          h("input", {
            type: "checkbox",
            checked: result.unwrap,
            change: then((event) => setUnwrap(call, offer, event.target.checked)),
          }),
          " unwrapped",
        ),
      select(
        `Check of ${label}`,
        checkOf(call),
        result.type ? CHECKS : [CHECKS[0], CHECKS[3]],
        then((check) => setCheck(call, check)),
      ),
      expected &&
        input(`Expected result of ${label}`, expected.value.text, (text) => setCheck(call, checkOf(call), text), {
          class: "wide",
        }),
      expected &&
        /^f(32|64)$/.test(result.type ?? "") &&
        input(
          `Tolerance of ${label}`,
          String(expected.tolerance ?? ""),
          (text) => {
            if (result.expected) result.expected.tolerance = text ? Number(text) : null;
          },
          { type: "number", step: "any", min: 0, placeholder: "± tolerance" },
        ),
      expected && result.standing !== "specified" && badge(result.standing ?? ""),
    ),
  );
}

/** @type {(draft: Operation, redraw: () => void) => HTMLElement} */
function filing(draft, redraw) {
  const others = authored().filter((other) => other.id !== draft.id && !draft.pre.includes(other.name));
  const follow = (/** @type {string[]} */ names) => {
    draft.pre = names;
    redraw();
  };
  return h(
    "div",
    { class: "card" },
    field(
      "Name",
      input(
        "Name",
        draft.name,
        (text) => {
          draft.name = text.trim();
        },
        { class: "wide", placeholder: "what it shows" },
      ),
    ),
    field(
      "Set and group",
      input(
        "Set",
        draft.set,
        (text) => {
          draft.set = text.trim();
        },
        { list: "sets" },
      ),
      input(
        "Group",
        draft.group,
        (text) => {
          draft.group = text.trim() || null;
        },
        { placeholder: "no group" },
      ),
      h(
        "datalist",
        { id: "sets" },
        [...new Set(current().tests.map((test) => test.set))].map((value) => h("option", { value })),
      ),
    ),
    field(
      "Specification",
      input(
        "Version of the specification",
        draft.specification,
        (text) => {
          draft.specification = text.trim() || null;
        },
        { placeholder: "its version" },
      ),
    ),
    !draft.generated &&
      draft.pre.length + others.length > 0 &&
      field(
        "Follows",
        draft.pre.map((name) => button(`${name} ×`, () => follow(draft.pre.filter((own) => own !== name)))),
        others.length > 0 &&
          select("Predecessor", "", [["", "add a predecessor…"], ...others.map((other) => [other.name])], (name) =>
            follow([...draft.pre, name]),
          ),
      ),
  );
}

export function editorPage(id = "") {
  const draft = draftOf(id);
  if (!draft) return remark("The suite no longer has this operation.");
  const page = h("div", { class: "editor" });
  const save = async (/** @type {boolean} */ isRun, operation = draft) => {
    /** @type {Answer<string | null>} */
    const { status, value } = await ask("Compiling", { action: "save", operation });
    if (status !== 0 || !value) return;
    drafts.delete(id);
    state.open = new Set([value]);
    const canRun = isRun && operation.calls.some((call) => call.result.expected);
    location.assign(`#tests/one/${value}`);
    await (canRun ? act("Running", { action: "run", select: [value] }) : load(false));
  };
  const offers = current().offers;
  const add = (/** @type {{target: HTMLSelectElement}} */ event) => {
    addCall(draft, offers[Number(event.target.value)], editorView === "Form");
    redraw();
  };
  const show = (/** @type {string} */ view) => {
    editorView = view;
    redraw();
  };
  const redraw = () => {
    const focused = document.activeElement?.ariaLabel;
    refill(
      page,
      filing(draft, redraw),
      h(
        "div",
        { class: "bar switch" },
        ["Form", "Dataflow"].map((view) =>
          button(view, () => show(view), { "aria-pressed": String(view === editorView) }),
        ),
      ),
      editorView === "Form" ? draft.calls.map((call) => callForm(draft, call, redraw)) : dataflow(draft, redraw),
      h(
        "div",
        { class: "bar" },
        h(
          "select",
          { "aria-label": "Add a call", change: add },
          h("option", {}, "Add a call…"),
          [...grouped(offers, (offer) => offer.component)].map(([label, own]) =>
            h(
              "optgroup",
              { label },
              own.map((offer) => h("option", { value: offers.indexOf(offer) }, offer.label)),
            ),
          ),
        ),
        h(
          "span",
          { class: "far bar" },
          button("Discard", () => {
            drafts.delete(id);
            state.render();
          }),
          draft.id &&
            !draft.generated &&
            button("Save as a copy", () => save(false, { ...draft, id: null, revision: null })),
          button("Save", () => save(false)),
          button("Save and run", () => save(true), { class: "primary" }),
        ),
      ),
    );
    [...page.querySelectorAll("input, select, button")]
      .filter((own) => own instanceof HTMLElement)
      .find((own) => focused && own.ariaLabel === focused)
      ?.focus();
  };
  redraw();
  return page;
}
