// The first page: what is wrong, then what nobody has looked at, then what has no test.

import { acceptAll } from "./decisions.js";
import { badge, code, grouped, h, link, plural, prose, remark, section } from "./dom.js";
import { linesRun } from "./source.js";
import { current } from "./state.js";
import { testRow } from "./test.js";
import { difference, paged } from "./widgets.js";

/** @type {(kind: string, figure: string | number, text: string, ...route: string[]) => HTMLElement} */
const tile = (kind, figure, text, ...route) =>
  h("div", { class: `tile ${kind}` }, link([h("strong", {}, figure.toLocaleString("en")), text], ...route));

/** @type {(...children: Child[]) => HTMLElement} */
const entry = (...children) => h("div", { class: "entry" }, children);

/** @param {Package} own */
export function problems(own) {
  const failing = own.tests.filter((test) => test.state === "fails" || test.state === "stale");
  const findings = own.findings.filter((finding) => !finding.is_accepted);
  const rivals = own.history.filter((version) => version.is_rival && version.failed > 0);
  return { failing, findings, rivals, count: failing.length + findings.length + rivals.length };
}

/** @type {(group: Group, failing: Map<string, TestRow>) => HTMLElement} */
function cause(group, failing) {
  const tests = group.tests.flatMap((id) => failing.get(id) ?? []);
  const lines = group.lines.map(([sign, text]) => ({ sign, parts: [text] }));
  return h(
    "div",
    { class: "cause", "data-key": group.name },
    h(
      "div",
      { class: "bar" },
      h("h3", { class: "wide" }, group.title),
      group.with.length === 0 && acceptAll(tests, "all "),
    ),
    group.with.length > 0 &&
      remark(
        `These results show the change at ${group.with.join(" and ")} too, so accept that first, or take it back.`,
      ),
    lines.length > 0 && difference(lines, ["was", "is"]),
    paged(`cause ${group.name}`, tests, (test) => testRow(test, test === tests[0]), 3),
  );
}

/** The changed tests by their causes, and then the others. @type {(own: Package, failing: TestRow[]) => Child} */
function failures(own, failing) {
  const [byId, placed] = [
    new Map(failing.map((test) => [test.id, test])),
    new Set(own.groups.flatMap((it) => it.tests)),
  ];
  const others = failing.filter((test) => !placed.has(test.id));
  return [
    own.groups.length > 0 && paged("causes", own.groups, (group) => cause(group, byId), 10),
    others.length > 0 && paged("failing", others, (test) => testRow(test, test === others[0]), 10),
  ];
}

export function attentionPage() {
  const own = current();
  const { failing, findings, rivals, count } = problems(own);
  const waiting = own.tests.filter((test) => test.state !== "fails" && test.described?.is_waiting);
  const untested = own.services.filter((service) => service.tests === 0);
  const holding = own.tests.filter((test) => test.state === "holds");
  const [run, lines] = linesRun(own.sources.flatMap((source) => Object.values(source.counts)));
  const accepted = own.findings.length - findings.length;
  return [
    h(
      "div",
      { class: "tiles" },
      tile(failing.length ? "fails" : "", failing.length, "failing or stale", "tests", "failing"),
      tile(waiting.length ? "pending" : "", waiting.length, "to review", "tests", "waiting"),
      tile("", holding.length, `of ${plural(own.tests.length, "test")} hold`, "tests"),
      tile("", lines ? `${Math.floor((100 * run) / lines)}%` : "–", "of the lines run", "source"),
    ),
    own.tests.length === 0 && remark(prose("There is no test yet. `cargo selftest generate` writes some.")),
    own.tests.length > 0 && count + waiting.length + untested.length === 0 && section("Nothing needs attention"),
    failing.length > 0 && section("Failing or stale", failures(own, failing)),
    own.suspects.length > 0 &&
      section(
        "Suspects of the last run",
        paged("suspects", own.suspects, (suspect) =>
          entry(
            badge("fails", suspect.probability > 0.99 ? ">99%" : `${Math.round(100 * suspect.probability)}%`),
            h(
              "div",
              {},
              h("strong", {}, suspect.component),
              ", most likely ",
              link(code(suspect.service), "services", suspect.service),
              suspect.evidence.map((line) => h("div", { class: "muted" }, prose(line))),
            ),
          ),
        ),
      ),
    rivals.length > 0 &&
      section(
        "Other implementations that failed when last compared",
        paged("rivals", rivals, (version) =>
          entry(
            badge("fails", version.implementation),
            h("div", {}, version.failures.slice(0, 12).join(", "), " ", link("History", "history")),
          ),
        ),
      ),
    own.findings.length > 0 &&
      section(
        "Findings",
        paged(
          "findings",
          findings,
          (finding) =>
            entry(
              badge("fails", finding.kind),
              h("div", {}, link(code(finding.service), "services", finding.service), " ", prose(finding.message)),
            ),
          10,
        ),
        accepted > 0 && remark(`${plural(accepted, "finding")} stand with a reason.`),
      ),
    waiting.length > 0 &&
      section(
        "Nobody has looked at these results",
        paged("waiting", waiting, (test) => testRow(test), 10),
      ),
    untested.length > 0 &&
      section(
        "No test calls these services",
        paged(
          "untested",
          [...grouped(untested, (service) => service.component)],
          ([component, services]) =>
            entry(
              h("strong", {}, component),
              h(
                "div",
                { class: "words" },
                services.map((service) => link(code(service.id), "services", service.id)),
              ),
            ),
          10,
        ),
      ),
  ];
}
