// The source, with how often each line ran.

import { code, h, link, remark, share, table } from "./dom.js";
import { current } from "./state.js";

/** How many lines ran, and how many have code. @type {(counts: number[]) => [number, number]} */
export const linesRun = (counts) => [counts.filter((count) => count > 0).length, counts.length];

/** @type {(path: string) => Source | undefined} */
const sourceOf = (path) => current().sources.find((source) => source.path === path);

/** @type {(path: string) => NonNullable<Package["survivors"]>} */
const survivorsOf = (path) => (current().survivors ?? []).filter((survivor) => survivor.file === path);

/** @type {(path: string, first: number, last: number) => Counts} */
export const countsOf = (path, first, last) =>
  Object.fromEntries(Object.entries(sourceOf(path)?.counts ?? {}).filter(([line]) => first <= +line && +line <= last));

/** @type {(path: string, counts: Counts, first?: number, last?: number, marked?: number) => HTMLElement} */
export function listing(path, counts, first = 1, last = Number.POSITIVE_INFINITY, marked = 0) {
  const source = sourceOf(path);
  const lines = (source?.text.trimEnd().split(/\r?\n/) ?? [])
    .map((text, at) => ({ text, line: at + 1 }))
    .slice(Math.max(first, 1) - 1, last);
  const survivors = survivorsOf(path);
  const row = (/** @type {typeof lines[0]} */ { text, line }) => {
    const count = source && line in source.counts ? counts[line] : undefined;
    const written = h(
      "div",
      { class: line === marked ? "here" : count === 0 ? "missed" : count ? "hit" : null, "data-line": line },
      h("span", { class: "count" }, count?.toLocaleString("en")),
      h("span", { class: "number" }, line),
      text,
    );
    const notes = survivors
      .filter((survivor) => survivor.line === line)
      .map(({ change, reached }) =>
        h("div", { class: "survivor" }, `No test fails if ${change}${reached ? "" : ", and no input reached it"}.`),
      );
    return [written, ...notes];
  };
  return h("figure", { class: "listing" }, h("figcaption", {}, path), h("pre", {}, lines.flatMap(row)));
}

export function sourcePage(path = "") {
  const one = sourceOf(path);
  if (one) return [h("p", { class: "crumbs" }, link("Source", "source"), " › ", path), listing(path, one.counts)];
  return [
    remark("Each count is how often the tests that have a descriptor run that line, all together."),
    current().survivors ? null : remark("To see the seeded faults that survive, run `cargo selftest generate` first."),
    table(
      ["File", "Lines run", "Seeded faults that survive"],
      current().sources.map((source) => [
        link(code(source.path), "source", source.path),
        share(...linesRun(Object.values(source.counts))),
        current().survivors ? String(survivorsOf(source.path).length) : "",
      ]),
    ),
  ];
}
