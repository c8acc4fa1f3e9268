// The operations that are being edited. Each lasts until it is saved or discarded.

import { authored } from "./operation.js";
import { current, work } from "./state.js";

/** @type {(one: unknown, other: unknown) => boolean} */
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @type {(draft: Draft | undefined) => boolean} */
export const isEdited = (draft) => draft !== undefined && !isSame(draft.base, draft.operation);

/** @returns {Operation} */
function blank() {
  const { interfaces, header } = current().spec;
  const [set, specification] = [interfaces[0]?.sets[0] ?? "written", header?.version ?? null];
  return {
    id: null,
    revision: null,
    name: "",
    set,
    group: null,
    pre: [],
    specification,
    rejected: null,
    generated: null,
    calls: [],
  };
}

/** With the changes of both sides, or `undefined` if they have changed the same part. @type {(base: any, mine: any, theirs: any) => any} */
function merged(base, mine, theirs) {
  if (isSame(base, mine) || isSame(mine, theirs)) return structuredClone(theirs);
  if (isSame(base, theirs)) return mine;
  const isAlike = (/** @type {any} */ own) => own instanceof Object && own.length === base.length;
  if (![base, mine, theirs].every(isAlike)) return undefined;
  const parts = Object.keys(mine).map((key) => [
    key,
    key in base ? merged(base[key], mine[key], theirs[key]) : mine[key],
  ]);
  if (parts.some(([, part]) => part === undefined)) return undefined;
  return Array.isArray(mine) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}

/** @type {(id: string) => Operation | null | undefined} */
export const storedOf = (id) => (id ? current().tests.find((test) => test.id === id)?.described?.operation : blank());

/** It takes on what has happened to the stored test meanwhile, if that clashes with no edit. @type {(id: string) => Draft | undefined} */
export function draftOf(id) {
  const [{ drafts }, base] = [work(), storedOf(id)];
  const old = Object.hasOwn(drafts, id) ? drafts[id] : undefined;
  if (!base) return isEdited(old) ? old : undefined;
  if (old && isSame(old.base, base)) return old;
  const operation = old ? merged(old.base, old.operation, base) : structuredClone(base);
  if (operation) drafts[id] = { base, operation };
  return drafts[id];
}

/** Opens the editor on a new operation with these calls. @type {(solved: Operation) => void} */
export function startDraft(solved) {
  const { drafts } = work();
  if (isEdited(drafts[""]) && !confirm("Discard the new operation that you have not saved?")) return;
  const [base, taken] = [blank(), new Set(authored().map((other) => other.name))];
  const operation = { ...structuredClone(solved), set: base.set, specification: base.specification };
  for (let number = 2; taken.has(operation.name); number++) operation.name = `${solved.name} ${number}`;
  drafts[""] = { base, operation };
  location.assign("#editor");
}

/** As the server takes it, without what only the page needs. @type {(operation: Operation) => Operation} */
export function finished(operation) {
  /** @type {Operation} */
  const own = JSON.parse(JSON.stringify(operation, (key, value) => (key === "offer" ? undefined : value)));
  const [name, set, group, specification] = [own.name, own.set, own.group, own.specification].map((text) =>
    text?.trim(),
  );
  for (const { expected } of own.calls.map((call) => call.result)) {
    if (typeof expected?.tolerance === "string")
      expected.tolerance = expected.tolerance.trim() ? Number(expected.tolerance) : null;
  }
  return { ...own, name: name ?? "", set: set ?? "", group: group || null, specification: specification || null };
}
