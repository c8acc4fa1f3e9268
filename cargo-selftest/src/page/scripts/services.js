// The components and their calls, and each service with its models.

import { badge, code, grouped, h, link, plural, remark, section, share, svg, table } from "./dom.js";
import { graph, LETTER } from "./graph.js";
import { explorer } from "./paths.js";
import { countsOf, linesRun, listing } from "./source.js";
import { current, state } from "./state.js";
import { testRow } from "./test.js";
import { fold, paged } from "./widgets.js";

/** @type {(edges: Edge[]) => string} */
const reach = (edges) =>
  edges.some((edge) => edge.is_covered) ? "covered" : edges.some((edge) => edge.is_recorded) ? "recorded" : "possible";

const legend = () =>
  h(
    "p",
    { class: "legend" },
    [
      ["covered", "a test makes this call"],
      ["recorded", "recorded only"],
      ["possible", "in the source only"],
    ].map(([kind, text]) =>
      h("span", {}, svg("svg", { width: 28, height: 8, class: `link ${kind}` }, svg("path", { d: "M0 4H28" })), text),
    ),
  );

/** @param {Service[]} services */
function componentGraph(services) {
  const components = grouped(services, (service) => service.component);
  /** @type {GraphLink[]} */
  const links = [];
  const outside = new Set();
  for (const [from, own] of components) {
    for (const [to, edges] of grouped(
      own.flatMap((service) => service.edges),
      (edge) => edge.component,
    )) {
      const calls = [...new Set(edges.map((edge) => edge.call))];
      const label = calls.length === 1 ? (calls[0].split("::").pop() ?? "") : plural(calls.length, "service");
      if (to !== from) links.push({ from, to, label, kind: reach(edges), title: calls.join("\n") });
      if (!components.has(to)) outside.add(to);
    }
  }
  const all = [...components.keys(), ...outside];
  const linked = all.filter((id) => links.some((own) => own.from === id || own.to === id));
  const nodes = (linked.length ? linked : all).map((id) => ({
    id,
    width: Math.max(id.length, 14) * LETTER + 24,
    height: 46,
  }));
  const draw = (/** @type {GraphNode} */ { id, width, height }) => {
    const own = components.get(id);
    const tested = own?.filter((service) => service.tests > 0).length;
    return [
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 6, class: !own && "outside" }),
      svg("text", { y: -3, class: "strong" }, id),
      svg("text", { y: 14, class: "muted" }, own ? `${tested} of ${own.length} tested` : "outside"),
    ];
  };
  return links.length
    ? [graph(nodes, links, draw, "The components and their calls"), legend()]
    : remark("No component calls another.");
}

/** @param {Service} service */
function automaton(service) {
  const nodes = service.states.map((_, at) => ({ id: String(at), width: 32, height: 32 }));
  const links = service.edges.map((edge) => ({
    from: String(edge.from),
    to: String(edge.to),
    label: edge.call,
    kind: reach([edge]),
    title: edge.call,
  }));
  const draw = (/** @type {GraphNode} */ { id }) => [
    svg("circle", { r: 16 }),
    service.states[Number(id)] && svg("circle", { r: 12.5 }),
    svg("text", { y: 4 }, id),
  ];
  return [
    graph(nodes, links, draw, `The order of the calls of ${service.id}`),
    legend(),
    remark("A call starts in state 0, and may return in a double circle."),
  ];
}

/** @param {Service} service */
function servicePage(service) {
  const invariants = service.facts.filter((fact) => fact.type === "invariant");
  const criteria = service.facts.filter((fact) => fact.type === "coverage");
  const tests = current().tests.filter((test) => test.described?.service === service.id);
  const counts = countsOf(service.path, service.line, service.last_line);
  /** @type {(key: string, texts: string[]) => Child} */
  const goals = (key, texts) =>
    texts.length > 0 &&
    fold(`${service.id} ${key}`, false, plural(texts.length, "goal"), () =>
      texts.map((text) => h("div", {}, code(text.replaceAll("`", "")))),
    );
  const rows = criteria.map(({ criterion, covered, untested, unreached }) => [
    criterion,
    share(covered.length, covered.length + untested.length + unreached.length),
    goals(`${criterion} untested`, untested),
    goals(`${criterion} unreached`, unreached),
  ]);
  return [
    h("p", { class: "crumbs" }, link("Services", "services"), " › ", service.component),
    h("h2", { class: "name" }, code(service.id)),
    section("Calls", service.edges.length ? automaton(service) : remark("It calls no other service.")),
    section(
      "Invariants",
      invariants.length
        ? table(
            ["What held", "For the caller", "In recorded calls"],
            invariants.map((fact) => [code(fact.text), fact.caller ?? "any", fact.calls]),
          )
        : remark("The recorded calls support none."),
    ),
    section(
      "Coverage",
      table(
        ["Criterion", "Tested", "Recorded only", "Never met"],
        [["lines", share(...linesRun(Object.values(counts))), "", ""], ...rows],
      ),
    ),
    section("Source", listing(service.path, counts, service.line, service.last_line)),
    state.isWorkbench && explorer(service),
    section(
      "Tests that are about it",
      tests.length ? paged(service.id, tests, (test) => testRow(test), 20) : remark("There is none."),
    ),
  ];
}

export function servicesPage(id = "") {
  const services = current().services;
  const one = services.find((service) => service.id === id);
  if (one) return servicePage(one);
  if (services.length === 0) return remark("No service is annotated.");
  const row = (/** @type {Service} */ service) => {
    const criteria = service.facts.filter((fact) => fact.type === "coverage");
    const goals = criteria.flatMap((fact) => [...fact.covered, ...fact.untested, ...fact.unreached]);
    return [
      link(code(service.id), "services", service.id),
      service.tests || badge("pending", "none"),
      share(...linesRun(Object.values(countsOf(service.path, service.line, service.last_line)))),
      service.edges.length > 0 && share(service.edges.filter((edge) => edge.is_covered).length, service.edges.length),
      goals.length > 0 && share(criteria.flatMap((fact) => fact.covered).length, goals.length),
      service.facts.filter((fact) => fact.type === "invariant").length || "",
    ];
  };
  return [
    section("Components", componentGraph(services)),
    [...grouped(services, (service) => service.component)].map(([component, own]) =>
      section(component, table(["Service", "Tests", "Lines", "Calls", "Goals", "Invariants"], own.map(row))),
    ),
  ];
}
