// A graph, drawn by Cytoscape.js, whose nodes are pictures.

import { useEffect, useRef, useState } from "preact/hooks";
import { html } from "./ui.js";

const PADDING = 24; // pixels
const CLOSEST = 1.3; // the zoom at which a small graph is shown

function styles() {
  const page = getComputedStyle(document.body);
  const colour = (name) => page.getPropertyValue(`--${name}`);
  const text = { color: colour("ink"), "font-family": page.fontFamily, "font-size": 14 };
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
    "node.main": { "font-size": 17, "font-weight": "bold", "text-halign": "left", "text-margin-x": -10 },
    "node.main, node.dot": { "text-valign": "center", "text-margin-y": 0 },
    "node.dot": { shape: "ellipse", "background-color": colour("faint"), "text-halign": "right", "text-margin-x": 8 },
    "node.shared": { "background-color": colour("warm"), "border-width": 0 },
    "node.upper": { "text-valign": "top", "text-margin-y": -7 },
    "node.marked": { "border-color": colour("warm"), "border-width": 5, "font-weight": "bold" },
    "node.chosen": { "outline-color": colour("accent"), "outline-width": 4, "outline-offset": 3 },
    edge: { ...text, ...backed, width: 2, "line-color": colour("faint"), "curve-style": "straight", "font-size": 11 },
    "edge[label]": { label: "data(label)" },
    "edge.arrow": { "target-arrow-shape": "triangle", "target-arrow-color": colour("faint") },
    "edge[strength]": {
      ...{ width: "mapData(strength, 0, 1, 0.5, 10)", "line-color": colour("warm"), "line-opacity": 0.55 },
      ...{ "curve-style": "unbundled-bezier", "control-point-distances": "data(bend)" },
    },
    "node.far": { opacity: 0.55 },
    "edge.far": { opacity: 0.12 },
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

/** `elements` are Cytoscape's, with positions. The node whose id is `chosen` stands out with those next to it. */
export function Diagram({ label, elements, chosen, onChoose }) {
  const [box, choose] = [useRef(), useRef()];
  const [drawn, setDrawn] = useState();
  choose.current = onChoose;

  useEffect(() => {
    const made = import("cytoscape").then(({ default: cytoscape }) => {
      const options = { autounselectify: true, boxSelectionEnabled: false, minZoom: 0.05, maxZoom: 3 };
      const graph = cytoscape({ container: box.current, style: styles(), ...options });
      graph.on("tap", ({ target }) => choose.current(target.isNode?.() ? target.id() : undefined));
      graph.on("resize", () => fit(graph));
      setDrawn(graph);
      return graph;
    });
    return () => made.then((graph) => graph.destroy());
  }, []);

  useEffect(() => {
    if (!drawn) return;
    drawn.elements().remove();
    drawn.add(structuredClone(elements));
    fit(drawn);
  }, [drawn, elements]);

  useEffect(() => {
    const node = drawn?.elements().removeClass("chosen far").getElementById(chosen);
    if (node?.length) drawn.elements().not(node.addClass("chosen").closedNeighborhood()).addClass("far");
  }, [drawn, elements, chosen]);

  return html`
    <div class="diagram">
      <div ref=${box} role="img" aria-label=${label}></div>
      <button onClick=${() => fit(drawn)}>Fit</button>
    </div>
  `;
}

function fit(graph) {
  graph.fit(undefined, PADDING);
  if (graph.zoom() > CLOSEST) graph.zoom(CLOSEST).center();
}
