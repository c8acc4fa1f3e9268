// Builds or edits an operation, in a form or as a dataflow graph.

import { dataflow } from "./dataflow.js";
import { button, h, remark, setter } from "./dom.js";
import { draftOf, finished, isEdited, storedOf } from "./draft.js";
import { callForm, filing, mistakeAt } from "./form.js";
import { addCall, authored, finishNaming, labelOf, portsOf } from "./operation.js";
import { act, busy } from "./server.js";
import { current, state, tell, work } from "./state.js";
import { canRun, runTests } from "./test.js";
import { adder } from "./widgets.js";

/** The mistakes that the server could not place, or that JSON could not carry. @type {(operation: Operation) => Mistake | undefined} */
function ownMistake({ id, name, set, calls }) {
  const at = calls.findIndex((call) => Number.isNaN(call.result.expected?.tolerance));
  if (!name) return { field: "name", cause: "the operation has no name", help: "give it one" };
  if (authored().some((other) => other.id !== id && other.name === name))
    return { field: "name", cause: `another operation is called \`${name}\``, help: "give this one a name of its own" };
  if (!set) return { field: "set", cause: "the operation is in no set", help: "name one" };
  if (at >= 0) return { field: `${at} tolerance`, cause: "this is no number", help: "write one such as 0.01" };
}

/** A field of a mistake, in the words of the form. @type {(operation: Operation, field: string) => string} */
function fieldName(operation, field) {
  const [at, part, position] = field.split(" ");
  const call = operation.calls[Number.parseInt(at, 10)];
  if (!call) return { name: "Name", set: "Set" }[field] ?? "The operation";
  const port = portsOf(operation, call).filter((own) => own.arg)[+position];
  const name = port ? `\`${port.name}\`` : { expected: "The expected result", tolerance: "The tolerance" }[part];
  return `${name ? `${name} of call` : "Call"} ${+at + 1}, \`${labelOf(operation, call)}\``;
}

/** @type {(id: string, draft: Draft, how: {isRun?: boolean, isCopy?: boolean}) => Promise<void>} */
async function save(id, draft, { isRun, isCopy }) {
  const { drafts, open } = work();
  for (const call of draft.operation.calls) finishNaming(draft.operation, call);
  const copy = isCopy ? { id: null, revision: null, generated: null } : {};
  const operation = { ...finished(draft.operation), ...copy };
  const own = ownMistake(operation);
  /** @type {{value?: {test?: string, mistake?: Mistake} | null}} */
  const { value } = own ? { value: { mistake: own } } : await act("Compiling", { action: "save", operation });
  if (value?.mistake) {
    const { field, cause, help } = value.mistake;
    // The drawing after the request may have merged it with what is stored now.
    (draftOf(id) ?? draft).mistake = value.mistake;
    state.focus = '[aria-invalid="true"]';
    tell(`${fieldName(draft.operation, field)}: ${cause}\n  help: ${help}`, "error");
  } else if (value?.test) {
    delete drafts[id];
    open[`test ${value.test}`] = true;
    location.assign(`#tests/one/${value.test}`);
    if (isRun && current().tests.some((test) => test.id === value.test && canRun(test))) await runTests([value.test]);
  }
}

export function editorPage(id = "") {
  const [draft, own] = [draftOf(id), work()];
  if (!draft) return remark("The suite no longer has this operation.");
  const [{ operation }, isForm] = [draft, own.editorView === "Form"];
  const clashes = id !== "" && storedOf(id)?.revision !== operation.revision;
  const saver = (/** @type {Parameters<typeof save>[2]} */ how) => () => busy(() => save(id, draft, how));
  const discard = () => confirm("Discard what you have not saved?") && delete own.drafts[id];
  const offers = current().offers.map((offer) => ({
    text: offer.label,
    group: offer.component,
    add: () => addCall(operation, offer, isForm),
  }));
  const view = (/** @type {string} */ name) =>
    button(name, () => setter(own, "editorView")(name), { "aria-pressed": String(name === own.editorView) });
  return h(
    "div",
    { class: "editor", "data-key": `editor ${id}` },
    clashes &&
      h(
        "p",
        { class: "mistake" },
        "The stored test has changed in a part that you edited too. Save yours as a copy, or discard it to see the stored one.",
      ),
    filing(draft),
    h("div", { class: "bar", "data-key": "views" }, ["Form", "Dataflow"].map(view)),
    isForm ? operation.calls.map((call) => callForm(draft, call)) : dataflow(draft),
    h(
      "div",
      { class: "bar", "data-key": "buttons" },
      adder("Add a call", "Add", offers),
      h(
        "span",
        { class: "far bar" },
        button("Discard", discard, { disabled: !isEdited(draft) }),
        operation.id && (clashes || !operation.generated) && button("Save as a copy", saver({ isCopy: true })),
        button("Save", saver({}), { disabled: clashes }),
        button("Save and run", saver({ isRun: true }), { class: "primary", disabled: clashes }),
      ),
    ),
    mistakeAt(draft, ""),
  );
}
