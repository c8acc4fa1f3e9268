// Elements are made from texts and other elements. Nothing on the page is parsed as HTML.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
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

/** @type {(element: Element, ...children: Child[]) => void} */
export const refill = (element, ...children) => {
  element.replaceChildren();
  filled(element, {}, children);
};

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
 * Only what is asked for is built, so a list of any length opens at once.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} build
 */
export function paged(items, build, size = 50) {
  const list = h("div", { class: "rows" });
  const more = button("", () => grow(), { class: "more" });
  const grow = () => {
    list.append(...items.slice(list.childElementCount, list.childElementCount + size).map(build));
    const left = items.length - list.childElementCount;
    more.textContent = `Show ${Math.min(left, size)} more of ${left.toLocaleString("en")}`;
    more.hidden = left === 0;
  };
  grow();
  return h("div", {}, list, more);
}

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

/**
 * Shows one of `count` things at a time.
 * @param {number} count
 * @param {(at: number) => Child} build
 */
export function stepper(count, build) {
  const [view, place] = [h("div"), h("span", { class: "muted", role: "status" })];
  let at = 0;
  const move = (/** @type {number} */ by) => {
    at = Math.max(0, Math.min(count - 1, at + by));
    place.textContent = `Step ${at + 1} of ${count}`;
    refill(view, build(at));
  };
  move(0);
  return h(
    "div",
    { class: "stepper" },
    h(
      "div",
      { class: "bar" },
      button("Back", () => move(-1)),
      button("Next", () => move(1)),
      place,
    ),
    view,
  );
}

/** Two values, one under the other, with the words in which they differ marked. @type {(old: string, now: string, labels: string[]) => HTMLElement} */
export function difference(old, now, labels) {
  const [one, other] = [old, now].map((text) => text.split(/\b/));
  let [start, end] = [0, 0];
  const shorter = Math.min(one.length, other.length);
  while (start < shorter && one[start] === other[start]) start++;
  while (start + end < shorter && one.at(-1 - end) === other.at(-1 - end)) end++;
  const side = (/** @type {string[]} */ words, /** @type {number} */ at) => [
    h("span", { class: "muted" }, labels[at]),
    h(
      "code",
      { class: at ? "actual" : "expected" },
      words.slice(0, start).join(""),
      h("mark", {}, words.slice(start, words.length - end).join("")),
      words.slice(words.length - end).join(""),
    ),
  ];
  return h("div", { class: "difference" }, [one, other].map(side));
}
