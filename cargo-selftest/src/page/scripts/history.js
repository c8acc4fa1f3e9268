// What each version of each implementation did, and the plots of testlets.

import { badge, code, grouped, h, plural, prose, remark, section, table } from "./dom.js";
import { current } from "./state.js";
import { difference, paged, rounded } from "./widgets.js";

/** @param {Change} change */
function changeRow({ test, before, after, results, diffs, output }) {
  const [kind, text] = !before
    ? ["holds", "added"]
    : !after
      ? ["not_run", "not run"]
      : before === after
        ? ["pending", "changed"]
        : after === "pass"
          ? ["holds", "fixed"]
          : ["fails", "broken"];
  return h(
    "div",
    { class: "entry" },
    badge(kind, text),
    h(
      "div",
      {},
      test,
      results.map((own, at) => [h("div", {}, code(own.result)), difference(diffs[at], ["before", "after"])]),
      output && h("pre", { class: "output" }, output),
    ),
  );
}

export function historyPage() {
  const { history } = current();
  if (history.length === 0)
    return remark(prose("No results are stored yet. `cargo selftest run` and `compare` store them."));
  return [...grouped(history, (version) => version.implementation)].map(([name, versions]) => {
    const newest = [...versions].reverse();
    const row = (/** @type {Version} */ own) => [
      own.implementation_version,
      own.date.replace("T", " ").replace("Z", " UTC"),
      own.passed,
      own.failed
        ? [badge("fails", String(own.failed)), " ", own.failures.slice(0, 5).join(", "), own.failed > 5 && ", …"]
        : 0,
      own.largest_error === null ? "" : rounded(own.largest_error),
    ];
    return section(
      name,
      table(["Version", "Last run", "Passed", "Failed", "Largest numeric error"], newest.map(row)),
      newest
        .slice(0, -1)
        .map((own, at) => [
          h(
            "h3",
            {},
            `From ${newest[at + 1].implementation_version} to ${own.implementation_version}: ${plural(own.changes.length, "change")}`,
          ),
          paged(`changes ${name} ${own.implementation_version}`, own.changes, changeRow, 10),
        ]),
    );
  });
}

export function signalsPage() {
  return [
    remark("The plot that each testlet left when it last failed."),
    current().plots.map(({ name, image }) =>
      section(code(name), h("div", { class: "scroll plot" }, h("img", { src: image, alt: `The signals of ${name}` }))),
    ),
  ];
}
