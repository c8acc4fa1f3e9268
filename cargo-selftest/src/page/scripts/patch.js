// Makes the page like a newly built one, and keeps each element that both have.
// So what is under the pointer, has the focus or is scrolled stays as it is.

import { listeners } from "./dom.js";

/** Nodes with the same key stand for each other. @type {(node: Node) => string} */
function keyOf(node) {
  if (!(node instanceof Element)) return "";
  const name = node.getAttribute("data-key") ?? node.ariaLabel;
  return `${node.nodeName} ${name ?? (node.nodeName === "BUTTON" ? node.textContent : node.classList[0])}`;
}

/** @type {(old: Element, fresh: Element) => void} */
function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of Object.keys(listeners.get(old) ?? {})) Object.assign(old, { [name]: null });
  listeners.set(old, listeners.get(fresh) ?? {});
  Object.assign(old, listeners.get(old));
  // Once a person has touched a control, its attributes no longer decide what it shows.
  const [value, checked] = [Reflect.get(fresh, "value"), Reflect.get(fresh, "checked")];
  patch(old, fresh);
  if ((old instanceof HTMLInputElement || old instanceof HTMLSelectElement) && old.value !== value) old.value = value;
  if (old instanceof HTMLInputElement) old.checked = checked;
}

/** Gives `old` the children of `fresh`. @type {(old: Element, fresh: Element) => void} */
export function patch(old, fresh) {
  const olds = [...old.childNodes];
  const keys = olds.map(keyOf);
  let next = 0;
  for (const child of [...fresh.childNodes]) {
    const at = keys.indexOf(keyOf(child), next);
    const own = olds[at];
    if (!own) {
      old.insertBefore(child, olds[next] ?? null);
      continue;
    }
    for (const gone of olds.slice(next, at)) gone.remove();
    next = at + 1;
    if (own instanceof Element && child instanceof Element) patchElement(own, child);
    else if (own.nodeValue !== child.nodeValue) own.nodeValue = child.nodeValue;
  }
  for (const gone of olds.slice(next)) gone.remove();
}
