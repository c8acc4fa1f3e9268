// An operation as a graph. Data flows from top to bottom: constants above a call, its expected result below.

import { button, code, grouped, h, input, remark, svg } from "./dom.js";
import { checkOf, inherited, labelOf, portsOf, removeCall, setCheck, sourcesOf, wire } from "./draft.js";
import { layers } from "./graph.js";

/** @type {(from: {x: number, y: number}, to: {x: number, y: number}) => string} */
const curve = (from, to) => `M${from.x} ${from.y}C${from.x} ${from.y + 44} ${to.x} ${to.y - 44} ${to.x} ${to.y}`;

/** @type {(draft: Operation, redraw: () => void) => Child} */
export function dataflow(draft, redraw) {
  const [wires, loose] = [svg("g"), svg("path", { class: "loose" })];
  const hint = h(
    "p",
    { class: "muted", role: "status" },
    "Drag from a result to an input, or press one and then the other. Press a wired input to free it. Calls run in the order of their numbers.",
  );
  /** @type {Map<string, HTMLElement>} */
  const outputs = new Map();
  /** @type {[HTMLElement, HTMLElement][]} */
  const pairs = [];
  /** @type {Map<Element, () => void>} */
  const inputs = new Map();
  /** @type {{result: Outcome, port: HTMLElement} | null} */
  let held = null;

  const centre = (/** @type {Element} */ port) => {
    const [own, around] = [port.getBoundingClientRect(), board.getBoundingClientRect()];
    return { x: own.x + own.width / 2 - around.x, y: own.y + own.height / 2 - around.y };
  };
  const output = (/** @type {Outcome} */ result) => {
    const hold = () => {
      held?.port.classList.remove("held");
      held = { result, port };
      port.classList.add("held");
    };
    const port = button("", hold, { class: "port", "aria-label": `Result ${result.name ?? ""}`, pointerdown: hold });
    if (result.name) outputs.set(result.name, port);
    return port;
  };
  /** @type {(call: Call, port: import("./draft.js").Port) => HTMLElement} */
  const inlet = (call, port) => {
    const press = () => {
      if (!held) port.wire(null);
      if (!held || wire(draft, held.result, call, port)) redraw();
      else hint.textContent = "That result comes from this call, so the wire would go in a circle.";
    };
    const dot = button("", press, {
      class: `port${port.source ? " wired" : ""}`,
      "aria-label": `Input ${port.name} of ${labelOf(draft, call)}`,
    });
    const from = outputs.get(port.source ?? "");
    if (from) pairs.push([from, dot]);
    inputs.set(dot, press);
    const { arg } = port;
    const constant =
      arg &&
      !arg.source &&
      !arg.code &&
      input(
        `${port.name} of ${labelOf(draft, call)}`,
        arg.value.text,
        (text) => {
          arg.value.text = text;
        },
        { placeholder: port.type },
      );
    return h(
      "div",
      { class: "inlet" },
      constant,
      arg?.code && code(arg.code.rust),
      dot,
      h("span", { class: "muted" }, port.name),
    );
  };
  const node = (/** @type {Call} */ call) => {
    const inlets = portsOf(draft, call).map((port) => inlet(call, port));
    const expect = (/** @type {string} */ text) =>
      setCheck(call, text ? (checkOf(call) === "panics" ? "panics" : "equals") : "none", text);
    const placeholder = checkOf(call) === "unknown" ? "to be computed" : "not checked";
    return h(
      "div",
      { class: "flow-node" },
      h("div", { class: "inlets" }, inlets),
      h(
        "div",
        { class: "call" },
        h("span", { class: "muted" }, draft.calls.indexOf(call) + 1),
        code(labelOf(draft, call)),
        button(
          "×",
          () => {
            removeCall(draft, call);
            redraw();
          },
          { class: "plain", "aria-label": `Remove ${labelOf(draft, call)}` },
        ),
      ),
      call.result.type &&
        h(
          "div",
          { class: "outlet" },
          input(`Expected result of ${labelOf(draft, call)}`, call.result.expected?.value.text ?? "", expect, {
            placeholder,
          }),
          h(
            "span",
            { class: "muted" },
            call.result.name ? `${call.result.name}: ${call.result.type}` : call.result.type,
          ),
          output(call.result),
        ),
    );
  };

  const before = inherited(draft).map((result) =>
    h(
      "div",
      { class: "flow-node given" },
      h("div", { class: "outlet" }, code(`${result.name}: ${result.type}`), output(result)),
    ),
  );
  const nodes = draft.calls.map(node);
  const links = draft.calls.flatMap((call, to) =>
    sourcesOf(call).map((name) => ({
      from: String(draft.calls.findLastIndex((other, at) => at < to && other.result.name === name)),
      to: String(to),
    })),
  );
  const layer = layers(
    nodes.map((_, at) => String(at)),
    links,
  );
  const rows = [...grouped(nodes, (own) => String(layer.get(String(nodes.indexOf(own)))))].sort(
    (one, other) => +one[0] - +other[0],
  );
  const board = h(
    "div",
    {
      class: "board",
      pointermove: (/** @type {PointerEvent} */ event) => {
        const { x, y } = board.getBoundingClientRect();
        loose.setAttribute("d", held ? curve(centre(held.port), { x: event.clientX - x, y: event.clientY - y }) : "");
      },
      pointerup: (/** @type {PointerEvent} */ event) => {
        const under = document.elementFromPoint(event.clientX, event.clientY);
        if (held && under && inputs.has(under)) inputs.get(under)?.();
        else if (held && under !== held.port) {
          held.port.classList.remove("held");
          held = null;
        }
      },
    },
    svg("svg", { class: "wires" }, wires, loose),
    [before, ...rows.map((row) => row[1])].filter((row) => row.length).map((row) => h("div", { class: "layer" }, row)),
  );
  new ResizeObserver(() =>
    wires.replaceChildren(...pairs.map(([from, to]) => svg("path", { d: curve(centre(from), centre(to)) }))),
  ).observe(board);
  return draft.calls.length
    ? [h("div", { class: "scroll picture" }, board), hint]
    : remark("Add the first call below.");
}
