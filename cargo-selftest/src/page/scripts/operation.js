// The edits of an operation. The form and the dataflow graph are two views of it.

import { current } from "./state.js";

/** The operations that another can follow. */
export const authored = () =>
  current().tests.flatMap((test) =>
    test.described?.operation && !test.described.operation.generated ? [test.described.operation] : [],
  );

/** The results that the predecessors leave. @type {(draft: Operation, path?: string[]) => Outcome[]} */
export const inherited = (draft, path = []) =>
  authored()
    .filter((other) => draft.pre.includes(other.name) && !path.includes(other.name))
    .flatMap((other) => [...inherited(other, [...path, other.name]), ...other.calls.map((call) => call.result)])
    .filter((result) => result.name && !result.standing);

/** A type without its borrow and its parameters. @type {(type: string | null | undefined) => string} */
const bare = (type) => (type ?? "").replace(/^&(mut )?/, "").replace(/<.*/, "");

/** @type {(draft: Operation, call: Call) => Offer | undefined} */
export function offerFor(draft, call) {
  const alike = current().offers.filter(
    ({ call: own }) => own.kind === call.kind && own.name === call.name && own.function === call.function,
  );
  const target = [...inherited(draft), ...draft.calls.map((other) => other.result)].findLast(
    (result) => result.name === call.target,
  );
  // Until a method has a target, its name does not tell whose it is.
  return (
    alike.find((offer) => bare(offer.receiver) === bare(target?.type)) ??
    alike.find((offer) => offer.label === call.offer) ??
    alike[0]
  );
}

/** Rust without the modules in its paths. @type {(rust: string) => string} */
export const unqualified = (rust) => rust.replace(/(::)?\b(crate|std|core|alloc)::([a-z_][a-z_0-9]*::)*/g, "");

/** @type {(draft: Operation, call: Call) => string} */
export const labelOf = (draft, call) =>
  (call.code && unqualified(call.code.rust)) ?? offerFor(draft, call)?.label ?? call.name;

/**
 * An input of a call: its target, or one of its arguments.
 * @typedef {{name: string, type: string, source: string | null, arg?: Arg, wire: (source: string | null) => void}} Port
 */

/** @type {(draft: Operation, call: Call) => Port[]} */
export function portsOf(draft, call) {
  const offer = offerFor(draft, call);
  const ports = (call.code?.args ?? call.args).map((arg, at) => ({
    name: call.code ? `$${at}` : (offer?.params[at]?.[0] ?? `argument ${at + 1}`),
    type: arg.type ?? offer?.params[at]?.[1] ?? "",
    source: arg.source,
    arg,
    wire: (/** @type {string | null} */ source) => Object.assign(arg, { source, code: null }),
  }));
  const target = {
    name: "self",
    type: offer?.receiver ?? "",
    source: call.target,
    wire: (/** @type {string | null} */ source) => {
      call.target = source;
    },
  };
  return call.kind === "MethodCall" ? [target, ...ports] : ports;
}

/** @type {(call: Call) => Arg[]} */
function argsOf(call) {
  /** @type {(args: Arg[]) => Arg[]} */
  const deep = (args) => args.flatMap((arg) => [arg, ...deep(arg.code?.args ?? [])]);
  return deep(call.code?.args ?? call.args);
}

/** The names of the results that it uses. @type {(call: Call) => string[]} */
export const sourcesOf = (call) =>
  [call.target, ...argsOf(call).map((arg) => arg.source)].filter((name) => name !== null);

/** @type {(draft: Operation, base: string) => string} */
function freeName(draft, base) {
  const taken = new Set([...inherited(draft), ...draft.calls.map((call) => call.result)].map((result) => result.name));
  const word =
    base
      .replace(/^.*::|<.*/g, "")
      .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
      .toLowerCase()
      .replace(/\W/g, "") || "result";
  let name = word;
  for (let number = 2; taken.has(name); number++) name = `${word}${number}`;
  return name;
}

/** With `isWired`, each input that an earlier result fits starts with the latest such. @type {(draft: Operation, offer: Offer, isWired: boolean) => Call} */
export function addCall(draft, offer, isWired) {
  const results = [...inherited(draft), ...draft.calls.map((call) => call.result)].filter(
    (result) => isWired && result.name && !result.standing,
  );
  const fitting = (/** @type {string | null} */ type) =>
    results.findLast((result) => bare(result.type) === bare(type))?.name ?? null;
  const call = structuredClone(offer.call);
  call.target = offer.receiver && fitting(offer.receiver);
  call.args = offer.params.map(([, type]) => ({
    source: fitting(type),
    code: null,
    value: { text: "", quoted: false },
    type: null,
  }));
  if (offer.result !== "()") Object.assign(call.result, { name: freeName(draft, call.name), type: offer.result });
  draft.calls.push(call);
  call.offer = offer.label;
  return call;
}

/** Those that use the result follow it. @type {(draft: Operation, call: Call, name: string | null) => void} */
export function renameResult(draft, call, name) {
  const old = call.result.name;
  for (const later of old ? draft.calls.slice(draft.calls.indexOf(call) + 1) : []) {
    if (later.target === old) later.target = name;
    for (const arg of argsOf(later)) if (arg.source === old) arg.source = name;
  }
  call.result.name = name;
}

/** A name takes effect once it is typed whole, since on the way it may be empty, or that of another. @type {(draft: Operation, call: Call) => void} */
export function finishNaming(draft, call) {
  const { naming } = call.result;
  delete call.result.naming;
  if (naming !== undefined) renameResult(draft, call, naming.trim() || null);
}

/** @type {(draft: Operation, call: Call) => void} */
export function removeCall(draft, call) {
  renameResult(draft, call, null);
  draft.calls.splice(draft.calls.indexOf(call), 1);
}

/**
 * Calls run in their order, so one that is wired to a later result moves behind it, with those that need it.
 * Returns false if that would go in a circle.
 * @type {(draft: Operation, from: Outcome, call: Call, port: Port) => boolean}
 */
export function wire(draft, from, call, port) {
  const [start, end] = [draft.calls.indexOf(call), draft.calls.findIndex((other) => other.result === from)];
  const moved = [call];
  for (const later of draft.calls.slice(start + 1, end + 1)) {
    if (moved.some((own) => own.result.name && sourcesOf(later).includes(own.result.name))) moved.push(later);
  }
  if (moved.some((own) => own.result === from)) return false;
  from.name ??= freeName(draft, "result");
  port.wire(from.name);
  if (end > start)
    draft.calls.splice(
      start,
      end + 1 - start,
      ...draft.calls.slice(start, end + 1).filter((own) => !moved.includes(own)),
      ...moved,
    );
  return true;
}

/** @type {(call: Call) => string} */
export function checkOf({ result: { expected, standing } }) {
  if (!expected) return standing ?? "none";
  return expected.rejected ? "rejected" : expected.way === "panics" ? "panics" : "equals";
}

/** @type {(call: Call, check: string, text?: string) => void} */
export function setCheck({ result }, check, text = result.expected?.value.text ?? "") {
  const [old, rejected] = [result.expected, check === "rejected"];
  const isStated = rejected || check === "equals" || check === "panics";
  const isKept = old?.way && old.way !== "equals" && (rejected || old.way !== "panics");
  const way = check === "panics" ? "panics" : isKept ? old.way : null;
  result.standing = rejected ? "pending" : isStated ? "specified" : check === "unknown" ? "unknown" : null;
  const value = { text, quoted: old?.value.quoted ?? false };
  result.expected = isStated ? { way, value, tolerance: old?.tolerance ?? null, rejected, literal: null } : null;
}

/** @type {(call: Call, offer: Offer | undefined, unwrap: boolean) => void} */
export function setUnwrap({ result }, offer, unwrap) {
  result.unwrap = unwrap;
  const whole = offer?.result ?? result.type ?? "";
  let [end, depth] = [whole.indexOf("<") + 1, 0];
  const start = end;
  for (; end < whole.length && (depth > 0 || !",>".includes(whole[end])); end++)
    depth += Number("<([".includes(whole[end])) - Number(">)]".includes(whole[end]));
  result.type = unwrap ? whole.slice(start, end) : whole;
}
