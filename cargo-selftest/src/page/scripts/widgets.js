// Parts of the page that several others use. Those with a state keep it under their key.

import { button, grouped, h, setter } from "./dom.js";
import { work } from "./state.js";

/**
 * Only what is asked for is built, so a list of any length opens at once.
 * @template T
 * @param {string} key
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} build
 */
export function paged(key, items, build, size = 50) {
  const { lengths } = work();
  const shown = items.slice(0, lengths[`list ${key}`] ?? size);
  const [left, more] = [items.length - shown.length, Math.max(size, 10)];
  const grow = () => setter(lengths, `list ${key}`)(shown.length + more);
  const text = left > more ? `Show ${more} more of ${left.toLocaleString("en")}` : `Show ${left} more`;
  return h(
    "div",
    { class: "paged", "data-key": key },
    h("div", { class: "rows" }, shown.map(build)),
    left > 0 && button(text, grow, { class: "more", "data-key": "more" }),
  );
}

/** @type {(key: string, startsOpen: boolean, summary: Child, build: () => Child) => HTMLElement} */
export function fold(key, startsOpen, summary, build) {
  const isOpen = work().open[key] ?? startsOpen;
  const click = (/** @type {Event} */ event) => {
    event.preventDefault();
    work().open[key] = !isOpen;
  };
  return h("details", { open: isOpen }, h("summary", { click }, summary), isOpen && build());
}

/** Shows one of `count` things at a time. @type {(key: string, count: number, build: (at: number) => Child) => HTMLElement} */
export function stepper(key, count, build) {
  const within = (/** @type {number} */ at) => Math.max(0, Math.min(count - 1, at));
  const at = within(work().steps[key] ?? 0);
  const move = (/** @type {number} */ by) => () => setter(work().steps, key)(within(at + by));
  const place = h("span", { class: "muted", role: "status" }, `Step ${at + 1} of ${count}`);
  return h(
    "div",
    { class: "stepper" },
    h("div", { class: "bar" }, button("Back", move(-1)), button("Next", move(1)), place),
    h("div", {}, build(at)),
  );
}

/**
 * A list and a button, since the arrow keys change the choice of a closed list at once.
 * @param {string} label
 * @param {string} verb
 * @param {{text: string, group: string, add: () => unknown}[]} options
 */
export function adder(label, verb, options) {
  const { choices } = work();
  const chosen = options.find((own) => own.text === choices[label]);
  const option = (/** @type {typeof options[0]} */ own) =>
    h("option", { value: own.text, selected: own === chosen }, own.text);
  const groups = [...grouped(options, (own) => own.group)];
  const add = () => {
    chosen?.add();
    choices[label] = "";
  };
  return [
    h(
      "select",
      { "aria-label": label, change: (event) => setter(choices, label)(event.target.value) },
      h("option", { value: "" }, `${label}…`),
      groups.map(([group, own]) => (group ? h("optgroup", { label: group }, own.map(option)) : own.map(option))),
    ),
    button(verb, add, { disabled: !chosen }),
  ];
}

/** `labels` are for the lines of the first and of the second. @type {(lines: DiffLine[], labels: string[]) => HTMLElement} */
export function difference(lines, labels) {
  const row = (/** @type {DiffLine} */ { sign, parts }) => {
    const side = "-+".indexOf(sign);
    return [
      h("span", { class: "muted" }, labels[side] ?? sign),
      h(
        "code",
        { class: ["expected", "actual"][side] ?? "muted" },
        parts.map((part, at) => (at % 2 ? h("mark", {}, part) : part)),
      ),
    ];
  };
  return h("div", { class: "difference" }, lines.map(row));
}

/** With three significant digits, and a word if that is not exact. @type {(number: number) => string} */
export function rounded(number) {
  const short = Number(number.toPrecision(3));
  return short === number ? String(short) : `about ${short}`;
}
