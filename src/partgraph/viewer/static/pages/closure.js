// An abstracted class: its closure graph with the median marked, beside the exemplars that reach a chosen node.

import { useMemo } from "preact/hooks";
import { Diagram, layered } from "../diagram.js";
import { useAnswer } from "../server.js";
import { Await, beside, counted, html, Tile, Tint, useKeys } from "../ui.js";

const [ACROSS, UP] = [116, 150]; // pixels between nodes

/** Exemplars along the bottom, and above them a row for each size. */
function drawing({ nodes, arcs }) {
  const sizes = [...new Set(nodes.filter((node) => !node.photo).map((node) => node.regions))].sort((a, b) => b - a);
  const rows = [null, ...sizes].map((size) => nodes.filter((node) => (node.photo ? null : node.regions) === size));
  const ids = rows.map((row) => row.map(({ number }) => number));
  const [at, width] = [layered(ids, arcs), ACROSS * Math.max(...rows.map((row) => row.length))];
  return [
    ...nodes.map(({ number, regions, median, photo, icon }) => ({
      data: { id: `${number}`, label: median ? "Median" : counted(regions, "region"), size: 68, icon },
      position: { x: width * at.get(number).along, y: -UP * at.get(number).layer },
      classes: `painting ${photo ? "" : "upper"} ${median ? "marked" : ""}`,
    })),
    ...arcs.map(({ source, target, merges }) => ({ data: { source, target, label: `${merges}` }, classes: "arrow" })),
  ];
}

export function Closure({ category: { id }, given, amend }) {
  const page = (closure) => html`<${Explorer} id=${id} closure=${closure} given=${given} amend=${amend} />`;
  return html`<${Await} state=${useAnswer("closure", { id })}>${page}<//>`;
}

function Explorer({ id, closure, given, amend }) {
  const { nodes, colours } = closure;
  const chosen = nodes.find(({ number }) => `${number}` === given.node);
  const node = chosen ?? nodes.find(({ median }) => median);
  const seen = useAnswer("abstraction", { id, number: node.number });
  const choose = (number) => amend({ node: number });
  const step = (by) => choose(beside(nodes, node, by).number);
  useKeys({ ArrowRight: () => step(1), ArrowLeft: () => step(-1), Escape: choose });

  const tile = (example) => html`
    <${Tile} picture=${example} lit=${example.outline}>
      ${example.parts.map(({ path }, region) => html`<${Tint} path=${path} colour=${colours[region]} />`)}
    <//>
  `;
  const elements = useMemo(() => drawing(closure), [closure]);
  const title = node.median ? "The median" : node.photo ? "An exemplar" : `Abstraction ${node.number}`;
  const exemplars = nodes.filter(({ photo }) => photo).length;
  return html`
    <div class="split">
      <section class="card pinned">
        <header>
          <h2>Closure graph</h2>
          <span class="legend"><i class="contains"></i>merges <i class="median"></i>median</span>
        </header>
        <${Diagram}
          label="The closure graph"
          elements=${elements}
          chosen=${chosen && given.node}
          home=${`${node.number}`}
          onChoose=${choose}
        />
      </section>
      <section class="card">
        <header><h2>${title}</h2></header>
        <p class="facts">
          ${counted(node.regions, "region")}. Of ${counted(exemplars, "exemplar")}, ${node.exemplars} can reach it by
          ${" "}merges alone.
        </p>
        <p class="facts">
          It is ${node.distance} merges and splits from them all${node.median && ", and no node is nearer"}.
        </p>
        <${Await} state=${seen}>${(examples) => html`<div class="tiles">${examples.map(tile)}</div>`}<//>
      </section>
    </div>
  `;
}
