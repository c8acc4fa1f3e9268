// Lays out a directed graph in layers, and draws its links.

import { h, svg } from "./dom.js";

export const LETTER = 7.3;
const MARGIN = 16;

/**
 * The layer of each node: one after the last that leads to it, not counting links that close a circle.
 * @param {string[]} ids
 * @param {{from: string, to: string}[]} links
 */
export function layers(ids, links) {
  const next = new Map(ids.map((id) => [id, links.filter((own) => own.from === id).map((own) => own.to)]));
  /** @type {string[]} */
  const order = [];
  const seen = new Set();
  const visit = (/** @type {string} */ id) => {
    if (seen.has(id)) return;
    seen.add(id);
    next.get(id)?.forEach(visit);
    order.unshift(id);
  };
  ids.forEach(visit);
  const layer = new Map(ids.map((id) => [id, 0]));
  order.forEach((id, at) => {
    for (const to of next.get(id) ?? []) {
      if (order.indexOf(to) > at) layer.set(to, Math.max(layer.get(to) ?? 0, (layer.get(id) ?? 0) + 1));
    }
  });
  return layer;
}

/**
 * From left to right. A link's label is a node of its own in the layer between, so nothing covers it,
 * and a link that skips layers has a free lane in each.
 * @param {GraphNode[]} nodes
 * @param {GraphLink[]} links
 * @param {(node: GraphNode) => Child} draw Around the origin.
 * @param {string} description
 */
export function graph(nodes, links, draw, description) {
  const layer = layers(
    nodes.map((node) => node.id),
    links,
  );
  const cells = nodes.map((node) => ({ ...node, column: 2 * (layer.get(node.id) ?? 0), x: 0, y: 0 }));
  const cellOf = new Map(cells.map((cell) => [cell.id, cell]));
  const routes = links.map((own) => {
    const [from, to] = [cellOf.get(own.from) ?? cells[0], cellOf.get(own.to) ?? cells[0]];
    const [first, last] = [Math.min(from.column, to.column), Math.max(from.column, to.column)];
    const lanes = Array.from({ length: Math.max(1, last - first - 1) }, (_, at) => ({
      id: "",
      width: at ? 0 : own.label.length * LETTER + 8,
      height: 16,
      column: first + at + 1,
      x: 0,
      y: 0,
    }));
    cells.push(...lanes);
    return { own, label: lanes[0], way: [from, ...(from.column > to.column ? [...lanes].reverse() : lanes), to] };
  });
  const columns = Array.from({ length: Math.max(...cells.map((cell) => cell.column)) + 1 }, (_, at) =>
    cells.filter((cell) => cell.column === at),
  );
  const heightOf = (/** @type {typeof cells} */ column) => column.reduce((sum, cell) => sum + cell.height + 14, 0);
  const height = Math.max(...columns.map(heightOf)) + MARGIN;
  let width = MARGIN;
  for (const column of columns) {
    const pull = (/** @type {typeof cells[0]} */ cell) => {
      const near = routes.flatMap(({ way }) =>
        way.filter((other, at) => other.column < cell.column && (way[at - 1] === cell || way[at + 1] === cell)),
      );
      return near.length ? near.reduce((sum, other) => sum + other.y, 0) / near.length : height;
    };
    const widest = Math.max(0, ...column.map((cell) => cell.width));
    let y = (height - heightOf(column)) / 2;
    for (const { cell } of column.map((cell) => ({ cell, at: pull(cell) })).sort((one, other) => one.at - other.at)) {
      Object.assign(cell, { x: width + widest / 2, y: y + cell.height / 2 + 7 }, cell.id ? {} : { width: widest });
      y += cell.height + 14;
    }
    width += widest + 34;
  }
  const drawn = routes.map(({ own, label, way }) => {
    let path = "";
    let tip = { x: 0, y: 0, side: 1 };
    way.slice(1).forEach((to, at) => {
      const from = way[at];
      const side = to.column > from.column ? 1 : -1;
      // A loop runs out above its label and back below it.
      const bend = own.from === own.to ? (at ? 9 : -9) : 0;
      // The links of one node meet it apart, so that each arrow is plainly one link's.
      const spread = (/** @type {typeof to} */ cell, /** @type {typeof to} */ other) =>
        bend || (cell.id ? Math.max(-9, Math.min(9, (other.y - cell.y) / 2)) : 0);
      const [x1, y1] = [from.x + (side * from.width) / 2, from.y + spread(from, to)];
      const [x2, y2] = [to.x - (side * to.width) / 2, to.y + spread(to, from)];
      if (bend > 0) path += `H${from.x + from.width / 2}a9 9 0 0 1 0 18`;
      path += `${at ? "L" : "M"}${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
      tip = { x: x2, y: y2, side };
    });
    return svg(
      "g",
      { class: `link ${own.kind}` },
      svg("title", {}, own.title),
      svg("path", { d: path }),
      svg("path", { class: "tip", d: `M${tip.x} ${tip.y}l${-8 * tip.side} -4v8z` }),
      svg("text", { x: label.x, y: label.y + (own.from === own.to ? 4 : -5) }, own.label),
    );
  });
  const boxes = nodes.map((node, at) =>
    svg("g", { class: "node", transform: `translate(${cells[at].x} ${cells[at].y})` }, draw(node)),
  );
  return h(
    "div",
    { class: "scroll picture" },
    svg("svg", { width, height, role: "img", "aria-label": description }, drawn, boxes),
  );
}
