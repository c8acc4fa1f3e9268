// An operation as a graph. Data flows from top to bottom: constants above a call, its expected result below.

import { button, code, grouped, h, input, remark, svg } from "./dom.js";
import { constant, emptyAs, removeButton, validity } from "./form.js";
import { layers } from "./graph.js";
import { checkOf, inherited, labelOf, portsOf, setCheck, sourcesOf, wire } from "./operation.js";
import { tell } from "./state.js";

/** The result that is to be wired next, and whether the pointer is still down on it. @type {{result: Outcome, isDragged: boolean} | null} */
let held = null;

/** The wires go by where the ports have come to be, so they are drawn last. @type {(pointer?: PointerEvent) => void} */
export function drawWires(pointer) {
  const wires = document.querySelector(".wires");
  if (!wires) return;
  const origin = wires.getBoundingClientRect();
  const centre = (/** @type {DOMRect} */ { x, y, width, height }) => [
    x + width / 2 - origin.x,
    y + height / 2 - origin.y,
  ];
  /** @type {(from: Element | null | undefined, to: DOMRect, kind?: string) => SVGElement[]} */
  const curve = (from, to, kind) => {
    if (!from) return [];
    const [[x1, y1], [x2, y2]] = [from.getBoundingClientRect(), to].map(centre);
    return [svg("path", { class: kind, d: `M${x1} ${y1}C${x1} ${y1 + 44} ${x2} ${y2 - 44} ${x2} ${y2}` })];
  };
  const outlets = new Map(
    [...document.querySelectorAll("[data-result]")].map((own) => [own.getAttribute("data-result"), own]),
  );
  const inlets = [...document.querySelectorAll("[data-source]")];
  wires.replaceChildren(
    ...inlets.flatMap((own) => curve(outlets.get(own.getAttribute("data-source")), own.getBoundingClientRect())),
    ...(pointer ? curve(document.querySelector(".held"), new DOMRect(pointer.clientX, pointer.clientY), "loose") : []),
  );
}
addEventListener("pointermove", (event) => held && drawWires(event));
addEventListener("resize", () => drawWires());

/** @param {Outcome} result */
function outputPort(result) {
  const hold = (/** @type {boolean} */ isDragged) => () => {
    held = { result, isDragged };
  };
  return button("", hold(false), {
    class: held?.result === result ? "port held" : "port",
    "aria-label": `Result ${result.name ?? ""}`,
    "data-result": result.name,
    pointerdown: hold(true),
  });
}

/** Ends a drag at the input under the pointer. A press anywhere else lets go of the result. @param {PointerEvent} event */
function release(event) {
  const under = document.elementFromPoint(event.clientX, event.clientY);
  if (!(under instanceof HTMLElement && under.matches(".port"))) held = null;
  else if (held?.isDragged && under.matches(".inlet .port")) under.click();
}

/** @type {(draft: Draft, call: Call, port: import("./operation.js").Port) => HTMLElement} */
function inlet(draft, call, port) {
  const [{ operation }, { arg }] = [draft, port];
  const label = `${port.name} of ${labelOf(operation, call)}`;
  const press = () => {
    if (!held) port.wire(null);
    else if (!wire(operation, held.result, call, port))
      tell("That result comes from this call, so the wire would go in a circle.", "error");
    held = null;
    delete draft.mistake;
  };
  const place = arg && `${operation.calls.indexOf(call)} argument ${(call.code?.args ?? call.args).indexOf(arg)}`;
  return h(
    "div",
    { class: "inlet" },
    arg &&
      !arg.source &&
      constant(label, arg, { placeholder: emptyAs(port.type) || port.type, ...validity(draft, place ?? "") }),
    button("", press, {
      class: port.source ? "port wired" : "port",
      "aria-label": `Input ${label}`,
      "data-source": port.source,
    }),
    h("span", { class: "muted" }, port.name),
  );
}

/** @type {(draft: Draft, call: Call) => HTMLElement} */
function flowNode(draft, call) {
  const [{ operation }, { result }, check] = [draft, call, checkOf(call)];
  const [at, label] = [operation.calls.indexOf(call), labelOf(operation, call)];
  const expect = (/** @type {string} */ text) =>
    setCheck(call, text ? (result.expected ? check : "equals") : "none", text);
  const placeholder = result.expected ? '""' : check === "unknown" ? "to be computed" : "not checked";
  const attributes = { placeholder, ...validity(draft, `${at} expected`) };
  return h(
    "div",
    { class: "flow-node" },
    h(
      "div",
      { class: "inlets" },
      portsOf(operation, call).map((port) => inlet(draft, call, port)),
    ),
    h("div", { class: "call" }, h("span", { class: "muted" }, at + 1), code(label), removeButton(draft, call)),
    result.type &&
      h(
        "div",
        { class: "outlet" },
        check === "rejected" && h("span", { class: "mistake" }, "must not be"),
        input(`Expected result of ${label}`, result.expected?.value.text ?? "", expect, attributes),
        h("span", { class: "muted" }, result.name ? `${result.name}: ${result.type}` : result.type),
        outputPort(result),
      ),
  );
}

/** @type {(draft: Draft) => Child} */
export function dataflow(draft) {
  const { calls } = draft.operation;
  if (calls.length === 0) return remark("Add the first call below.");
  const given = inherited(draft.operation).map((result) =>
    h(
      "div",
      { class: "flow-node given" },
      h("div", { class: "outlet" }, code(`${result.name}: ${result.type}`), outputPort(result)),
    ),
  );
  const links = calls.flatMap((call, to) =>
    sourcesOf(call).map((name) => ({
      from: String(calls.findLastIndex((other, at) => at < to && other.result.name === name)),
      to: String(to),
    })),
  );
  const layer = layers(Object.keys(calls), links);
  const rows = [...grouped(calls, (call) => String(layer.get(String(calls.indexOf(call)))))]
    .sort((one, other) => +one[0] - +other[0])
    .map(([, own]) => own.map((call) => flowNode(draft, call)));
  const board = h(
    "div",
    { class: "board", pointerup: release },
    svg("svg", { class: "wires" }),
    [given, ...rows].filter((row) => row.length).map((row) => h("div", { class: "layer" }, row)),
  );
  return [
    h("div", { class: "scroll picture" }, board),
    remark(
      "Drag from a result to an input, or press one and then the other. Press a wired input to free it. Calls run in the order of their numbers.",
    ),
  ];
}
