// Elements are made from texts and other elements. Nothing on the page is parsed as HTML.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** Draws the whole page from the state. Each listener is followed by it, and so only changes the state. */
export const page = { draw: () => {} };

/** The events that each element listens for. @type {WeakMap<Element, Record<string, unknown>>} */
export const listeners = new WeakMap();

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      const listener = (/** @type {Event} */ event) => {
        value(event);
        page.draw();
      };
      listeners.set(element, { ...listeners.get(element), [`on${name}`]: listener });
      Object.assign(element, listeners.get(element));
    } else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (Array.isArray(child)) filled(element, {}, child);
    else if (child instanceof Node) element.append(child);
    else if (child !== false && child != null) element.append(String(child));
  }
  return element;
}

/**
 * A function among the attributes listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: Child) => HTMLElement} */
export const code = (text) => h("code", {}, text);

/** @type {(text: Child) => HTMLElement} */
export const remark = (text) => h("p", { class: "muted" }, text);

/** Words in backticks become code. @type {(text: string) => Child} */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? code(part) : part));

/** @type {(kind: string, text?: string) => HTMLElement} */
export const badge = (kind, text = kind) => h("span", { class: `badge ${kind}` }, text.replaceAll("_", " "));

/** @type {(text: string, click: () => unknown, attributes?: Attributes) => HTMLElement} */
export const button = (text, click, attributes = {}) => h("button", { type: "button", click, ...attributes }, text);

/** @type {(text: Child, ...route: string[]) => HTMLElement} */
export const link = (text, ...route) => h("a", { href: `#${route.map(encodeURIComponent).join("/")}` }, text);

/** @type {(title: Child, ...children: Child[]) => HTMLElement} */
export const section = (title, ...children) => h("section", {}, h("h2", {}, title), children);

/** @type {(heads: string[], rows: Child[][]) => HTMLElement} */
export const table = (heads, rows) =>
  h(
    "div",
    { class: "scroll" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          heads.map((head) => h("th", {}, head)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((cells) =>
          h(
            "tr",
            {},
            cells.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

/** @type {(done: number, all: number) => HTMLElement} */
export const share = (done, all) =>
  h("span", { class: "share" }, h("progress", { value: done, max: all || 1 }), `${done} of ${all}`);

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 */
export function grouped(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return groups;
}

/** @type {(label: string, value: string | null, set: (text: string) => unknown, attributes?: Attributes) => HTMLInputElement} */
export const input = (label, value, set, attributes = {}) =>
  h("input", {
    "aria-label": label,
    value: value ?? "",
    spellcheck: "false",
    input: (event) => set(event.target.value),
    ...attributes,
  });

/** Each option is a value and its text. @type {(label: string, value: string, options: string[][], set: (value: string) => unknown) => HTMLElement} */
export const select = (label, value, options, set) =>
  h(
    "select",
    { "aria-label": label, change: (event) => set(event.target.value) },
    options.map(([own, text]) => h("option", { value: own, selected: own === value }, text ?? own)),
  );

/** @type {(submit: () => unknown, ...children: Child[]) => HTMLElement} */
export const form = (submit, ...children) =>
  h(
    "form",
    {
      class: "bar",
      submit: (event) => {
        event.preventDefault();
        submit();
      },
    },
    children,
  );

/** A listener that stores what it is given. @type {<T, K extends keyof T>(object: T, key: K) => (value: T[K]) => void} */
export const setter = (object, key) => (value) => {
  object[key] = value;
};
