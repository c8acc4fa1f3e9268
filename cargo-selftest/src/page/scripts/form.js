// An operation as a form.

import { badge, button, code, h, input, prose, select, setter } from "./dom.js";
import {
  authored,
  checkOf,
  finishNaming,
  inherited,
  labelOf,
  offerFor,
  portsOf,
  removeCall,
  setCheck,
  setUnwrap,
  unqualified,
} from "./operation.js";
import { current } from "./state.js";
import { adder } from "./widgets.js";

const CHECKS = [
  ["none", "is not checked"],
  ["equals", "must be"],
  ["unknown", "is to be computed"],
  ["panics", "panics with"],
];
/** The value of the choice for an argument that is code. No result has this name. */
const AS_CODE = "(code)";

/** @type {(name: Child, ...controls: Child[]) => HTMLElement} */
const field = (name, ...controls) =>
  h("div", { class: "field" }, h("span", {}, name), h("div", { class: "bar" }, controls));

/** @type {(draft: Draft, name: string) => Record<string, string>} */
export const validity = ({ mistake }, name) => ({ "aria-invalid": String(mistake?.field === name) });

/** @type {(draft: Draft, ...names: string[]) => Child} */
export const mistakeAt = ({ mistake }, ...names) =>
  mistake &&
  names.includes(mistake.field) &&
  h("p", { class: "mistake", role: "alert" }, prose(`${mistake.cause}; ${mistake.help}`));

/**
 * The field for a constant. Code has one for each constant in it.
 * @type {(label: string, arg: Arg, attributes: Record<string, string>) => Child}
 */
export function constant(label, arg, attributes) {
  if (arg.source) return code(arg.source);
  const { code: own } = arg;
  if (!own) return input(label, arg.value.text, setter(arg.value, "text"), attributes);
  const part = (/** @type {string} */ text, /** @type {number} */ at) =>
    at % 2
      ? constant(own.args.length > 1 ? `${label}, part ${+text + 1}` : label, own.args[+text], {
          ...attributes,
          class: "",
        })
      : code(text);
  return h(
    "span",
    { class: "template" },
    unqualified(own.rust || "$0")
      .split(/\$(\d+)/)
      .map(part),
  );
}

/** An empty field is a value only where a text is wanted. @type {(type: string | null) => string} */
export const emptyAs = (type) => (/^&?(str|String)$/.test(type ?? "") ? '""' : "");

/** @type {(draft: Draft, call: Call) => Child} */
function portFields(draft, call) {
  const { operation } = draft;
  const [at, label] = [operation.calls.indexOf(call), labelOf(operation, call)];
  const results = [...inherited(operation), ...operation.calls.slice(0, at).map((other) => other.result)];
  const earlier = results.flatMap(({ name, type }) => (name ? [[name, `${name}: ${type}`]] : []));
  return portsOf(operation, call).map(({ name, type, source, arg, wire }) => {
    const place = arg ? `${at} argument ${(call.code?.args ?? call.args).indexOf(arg)}` : "";
    const choices = [
      ...(arg?.code ? [[AS_CODE, "this expression"]] : []),
      ["", arg ? "a constant" : "choose a result"],
      ...earlier,
    ];
    return [
      field(
        [name, h("span", { class: "muted" }, ` ${type}`)],
        select(`Source of ${name} of ${label}`, source ?? (arg?.code ? AS_CODE : ""), choices, (own) =>
          wire(own || null),
        ),
        arg &&
          !source &&
          constant(`${name} of ${label}`, arg, {
            class: "wide",
            placeholder: emptyAs(type),
            ...validity(draft, place),
          }),
      ),
      arg && mistakeAt(draft, place),
    ];
  });
}

/** @type {(draft: Draft, call: Call) => Child} */
function resultField(draft, call) {
  const [{ operation }, { result }] = [draft, call];
  const [at, label, offer] = [operation.calls.indexOf(call), labelOf(operation, call), offerFor(operation, call)];
  const [{ expected }, check] = [result, checkOf(call)];
  const rejected = [["rejected", expected?.way === "panics" ? "must not panic with" : "must not be"]];
  const checks = [...(result.type ? CHECKS : [CHECKS[0], CHECKS[3]]), ...(check === "rejected" ? rejected : [])];
  const choose = (/** @type {string} */ other) => {
    // What made the test fail is gone, and so is the reason for that.
    if (check === "rejected") operation.rejected = null;
    setCheck(call, other);
  };
  const unwrap = {
    type: "checkbox",
    checked: result.unwrap,
    click: (/** @type {any} */ event) => setUnwrap(call, offer, event.target.checked),
  };
  const naming = { placeholder: "its name", change: () => finishNaming(operation, call) };
  return field(
    ["result", h("span", { class: "muted" }, ` ${result.type ?? "()"}`)],
    result.type &&
      input(`Name of the result of ${label}`, result.naming ?? result.name, setter(result, "naming"), naming),
    call.kind !== "Constructor" &&
      /^(Result|Option)</.test(offer?.result ?? "") &&
      h("label", {}, h("input", unwrap), " unwrapped"),
    select(`Check of ${label}`, check, checks, choose),
    expected && [
      input(`Expected result of ${label}`, expected.value.text, (text) => setCheck(call, check, text), {
        class: "wide",
        placeholder: emptyAs(result.type),
        ...validity(draft, `${at} expected`),
      }),
      /^f(32|64)$/.test(result.type ?? "") &&
        input(`Tolerance of ${label}`, String(expected.tolerance ?? ""), setter(expected, "tolerance"), {
          placeholder: "± tolerance",
          ...validity(draft, `${at} tolerance`),
        }),
      result.standing !== "specified" && badge(result.standing ?? ""),
    ],
  );
}

/** @type {(draft: Draft, call: Call) => HTMLElement} */
export function removeButton(draft, call) {
  const remove = () => {
    removeCall(draft.operation, call);
    delete draft.mistake;
  };
  return button("×", remove, { class: "plain", "aria-label": `Remove ${labelOf(draft.operation, call)}` });
}

/** @type {(draft: Draft, call: Call) => HTMLElement} */
export function callForm(draft, call) {
  const { calls } = draft.operation;
  const [at, label] = [calls.indexOf(call), labelOf(draft.operation, call)];
  /** @type {(text: string, to: number, word: string) => HTMLElement} */
  const mover = (text, to, word) => {
    const move = () => {
      calls.splice(to, 0, ...calls.splice(at, 1));
      delete draft.mistake;
    };
    return button(text, move, { class: "plain", "aria-label": `Move ${label} ${word}`, disabled: !(to in calls) });
  };
  return h(
    "div",
    { class: "card" },
    h(
      "div",
      { class: "bar" },
      h("span", { class: "muted" }, at + 1),
      h("strong", {}, code(label)),
      h("span", { class: "far" }, mover("↑", at - 1, "up"), mover("↓", at + 1, "down"), removeButton(draft, call)),
    ),
    portFields(draft, call),
    resultField(draft, call),
    mistakeAt(draft, `${at}`, `${at} expected`, `${at} tolerance`),
  );
}

/** Its name, and where it belongs. @param {Draft} draft */
export function filing(draft) {
  const own = draft.operation;
  const others = authored().filter((other) => other.id !== own.id && !own.pre.includes(other.name));
  const sets = [...new Set(current().tests.map((test) => test.set))];
  return h(
    "div",
    { class: "card", "data-key": "filing" },
    field(
      "Name",
      input("Name", own.name, setter(own, "name"), {
        class: "wide",
        placeholder: "what it shows",
        ...validity(draft, "name"),
      }),
    ),
    field(
      "Set and group",
      input("Set", own.set, setter(own, "set"), { list: "sets", ...validity(draft, "set") }),
      input("Group", own.group, setter(own, "group"), { placeholder: "no group" }),
      h(
        "datalist",
        { id: "sets" },
        sets.map((value) => h("option", { value })),
      ),
    ),
    field(
      "Specification",
      input("Version of the specification", own.specification, setter(own, "specification"), {
        placeholder: "its version",
      }),
    ),
    !own.generated &&
      own.pre.length + others.length > 0 &&
      field(
        "Follows",
        own.pre.map((name, at) => button(`${name} ×`, () => own.pre.splice(at, 1))),
        others.length > 0 &&
          adder(
            "Predecessor",
            "Follow",
            others.map(({ name }) => ({ text: name, group: "", add: () => own.pre.push(name) })),
          ),
      ),
    mistakeAt(draft, "name", "set"),
  );
}
