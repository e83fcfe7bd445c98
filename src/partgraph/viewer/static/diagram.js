// A graph, drawn by Cytoscape.js, whose nodes are pictures.

import { useEffect, useRef, useState } from "preact/hooks";
import { html } from "./ui.js";

const PADDING = 24; // pixels
const CLOSEST = 1.3; // the zoom at which a small graph is shown
const FARTHEST = 0.62; // and that at which a large one is, in part: from farther, labels that can be read would collide
const LEGIBLE = 12; // pixels on the screen

/** Labels keep their size on the screen down to the farthest zoom, and are left out of an overview. */
function styles(zoom) {
  const size = (usual) => Math.max(usual, LEGIBLE / Math.max(zoom, FARTHEST));
  const page = getComputedStyle(document.body);
  const colour = (name) => page.getPropertyValue(`--${name}`);
  const text = { color: colour("ink"), "font-family": page.fontFamily, "font-size": size(14) };
  const backed = {
    "text-background-color": colour("card"),
    "text-background-opacity": 0.9,
    "text-background-padding": 2,
  };
  const rules = {
    node: {
      ...{ ...text, ...backed, label: "data(label)", "text-valign": "bottom", "text-margin-y": 9 },
      ...{ "text-wrap": "ellipsis", "text-max-width": 150, width: "data(size)", height: "data(size)" },
      ...{ shape: "round-rectangle", "background-color": colour("well"), "border-width": 1.5 },
      "border-color": colour("faint"),
    },
    "node[icon]": { "background-image": "data(icon)", "background-fit": "cover" },
    "node[colour]": { "border-color": "data(colour)", "border-width": 3 },
    "node.painting": { "background-fit": "contain", "background-color": colour("card"), padding: 6 },
    "node.main": { "font-size": size(17), "font-weight": "bold", "text-halign": "left", "text-margin-x": -10 },
    "node.main, node.dot": { "text-valign": "center", "text-margin-y": 0 },
    "node.dot": { shape: "ellipse", "background-color": colour("faint"), "text-halign": "right", "text-margin-x": 8 },
    "node.shared": { "background-color": colour("warm"), "border-width": 0 },
    "node.upper": { "text-valign": "top", "text-margin-y": -7 },
    "node.marked": { "border-color": colour("warm"), "border-width": 5, "font-weight": "bold" },
    "node.chosen": { "outline-color": colour("accent"), "outline-width": 4, "outline-offset": 3 },
    edge: { ...text, ...backed, width: 2, "line-color": colour("faint"), "curve-style": "straight" },
    "edge[label]": { label: "data(label)" },
    "edge.arrow": { "target-arrow-shape": "triangle", "target-arrow-color": colour("faint") },
    "edge[strength]": {
      ...{ width: "mapData(strength, 0, 1, 0.5, 10)", "line-color": colour("warm"), "line-opacity": 0.55 },
      ...{ "curve-style": "unbundled-bezier", "control-point-distances": "data(bend)" },
    },
    "node.far": { opacity: 0.55 },
    "edge.far": { opacity: 0.12 },
    ...(zoom < FARTHEST && { "node, edge": { "text-opacity": 0 } }),
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

/** For each id, its layer and how far along that it lies, from 0 to 1: near those that its arcs come from. */
export function layered(layers, arcs) {
  const at = new Map();
  const pull = (id) =>
    arcs
      .filter(({ source, target }) => target === id && at.has(source))
      .reduce((sum, { source }, _, all) => sum + at.get(source).along / all.length, 0);
  layers.forEach((ids, layer) =>
    ids
      .map((id) => [id, pull(id)])
      .sort((one, other) => one[1] - other[1])
      .forEach(([id], place) => at.set(id, { layer, along: (place + 0.5) / ids.length })),
  );
  return at;
}

/**
 * `elements` are Cytoscape's, with positions. The node whose id is `chosen` is brought into view, and stands out with
 * those that are `related`, by default its neighbours. With none chosen, the one at `home` is in view.
 */
export function Diagram({ label, elements, chosen, related, home, onChoose }) {
  const [box, latest] = [useRef(), useRef()];
  const [drawn, setDrawn] = useState();
  latest.current = { onChoose, wanted: chosen ?? home };

  useEffect(() => {
    const made = import("cytoscape").then(({ default: cytoscape }) => {
      if (!box.current) return;
      const options = { autounselectify: true, boxSelectionEnabled: false, minZoom: 0.02, maxZoom: 3 };
      const graph = cytoscape({ container: box.current, style: styles(1), ...options });
      graph.on("tap", ({ target }) => latest.current.onChoose(target.isNode?.() ? target.id() : undefined));
      graph.on("resize", () => frame(graph, latest.current.wanted));
      graph.on("zoom", () => restyle(graph));
      setDrawn(graph);
      return graph;
    });
    return () => made.then((graph) => graph?.destroy());
  }, []);

  useEffect(() => {
    if (!drawn) return;
    drawn.elements().remove();
    drawn.add(structuredClone(elements));
    frame(drawn, latest.current.wanted);
  }, [drawn, elements]);

  useEffect(() => {
    const node = drawn?.elements().removeClass("chosen far").getElementById(chosen);
    if (!node?.length) return;
    const nodes = related && drawn.nodes().filter((one) => one.same(node) || related.includes(one.id()));
    const near = nodes ? nodes.union(nodes.edgesWith(nodes)) : node.closedNeighborhood();
    node.addClass("chosen");
    drawn.elements().not(near).addClass("far");
    reveal(drawn, node);
  }, [drawn, elements, chosen, JSON.stringify(related)]);

  return html`
    <div class="diagram">
      <div ref=${box} role="img" aria-label=${label}></div>
      <button onClick=${() => drawn && fit(drawn, 0)}>Fit</button>
    </div>
  `;
}

/** Styles are made anew only when the zoom has changed by enough to matter. */
function restyle(graph) {
  const zoom = graph.zoom() < FARTHEST ? 0 : Math.max(FARTHEST, Math.min(Math.floor(20 * graph.zoom()) / 20, 1));
  if (graph.scratch("styled") !== zoom) graph.scratch("styled", zoom).style(styles(zoom));
}

function fit(graph, least) {
  graph.fit(undefined, PADDING);
  graph.fit(undefined, PADDING); // The first has changed the size of the labels.
  graph.zoom(Math.min(Math.max(graph.zoom(), least), CLOSEST)).center();
}

function frame(graph, id) {
  fit(graph, FARTHEST);
  const { x1, w } = graph.elements().renderedBoundingBox();
  if (w > graph.width()) graph.panBy({ x: PADDING - x1, y: 0 });
  if (graph.getElementById(id).length) reveal(graph, graph.getElementById(id));
}

/** Pans, along each axis on which a node is out of view, until it is in the middle. */
function reveal(graph, node) {
  const { x1, x2, y1, y2 } = node.renderedBoundingBox();
  const shift = (from, to, room) => (from < 0 || to > room ? (room - from - to) / 2 : 0);
  graph.panBy({ x: shift(x1, x2, graph.width()), y: shift(y1, y2, graph.height()) });
}
