// Walking a photo's region hierarchy, from coarse to fine.

import { useState } from "preact/hooks";
import { count } from "../address.js";
import { useWork } from "../server.js";
import { Await, beside, counted, html, percent, Picture, rgb, useKeys } from "../ui.js";

const FIRST_LEVELS = 3; // below the root, where a photo has about eight regions

/** Gives each region its `children`, largest first, its `trail` from the root, and its `left` in an icicle plot. */
function tree(regions) {
  const nodes = regions.map((region) => ({ ...region, children: [], trail: [], left: 0 }));
  for (const node of nodes.slice(0, -1)) nodes[node.parent].children.push(node);
  for (const node of nodes.toReversed()) {
    node.trail.push(node);
    let left = node.left;
    for (const child of node.children.sort((one, other) => other.area - one.area)) {
      Object.assign(child, { trail: [...node.trail], left });
      left += child.area;
    }
  }
  return nodes;
}

const cut = (node, levels) =>
  levels && node.children.length ? node.children.flatMap((child) => cut(child, levels - 1)) : [node];

/** `regions` is a function that fetches them. */
export function Hierarchy({ regions, ...rest }) {
  const state = useWork(() => regions().then(tree), []);
  return html`<${Await} state=${state}>${(nodes) => html`<${Walk} nodes=${nodes} ...${rest} />`}<//>`;
}

function Walk({ picture, nodes, given, amend }) {
  const focus = nodes[count(given.region, -1)] ?? nodes.at(-1);
  const [wanted, flat] = [count(given.levels, FIRST_LEVELS), given.colours === "mean"];
  const [pointed, point] = useState();
  const below = nodes.filter(({ trail }) => trail.includes(focus));
  const deepest = Math.max(...below.map(({ trail }) => trail.length)) - focus.trail.length;
  const levels = Math.min(wanted, deepest);
  const shown = cut(focus, levels);
  const siblings = nodes[focus.parent] === focus ? [focus] : nodes[focus.parent].children;

  function enter(node) {
    amend({ region: node.number, levels: 1 });
    point();
  }
  const aside = (by) => enter(beside(siblings, focus, by));
  useKeys({
    ...{ ArrowDown: () => enter(focus.children[0] ?? focus), ArrowUp: () => enter(nodes[focus.parent]) },
    ...{ ArrowRight: () => aside(1), ArrowLeft: () => aside(-1) },
  });
  const handlers = (node) => ({
    onClick: () => enter(node),
    onMouseEnter: () => point(node),
    onMouseLeave: () => point(),
  });

  const paint = (node) =>
    flat || !shown.includes(node) ? rgb(node.colour) : `oklch(72% 0.16 ${250 + 137.5 * shown.indexOf(node)})`;
  const region = (node) =>
    html`<path class="region ${flat ? "flat" : ""}" d=${node.path} fill=${paint(node)} ...${handlers(node)} />`;
  const slide = (event) => amend({ levels: event.target.value });
  const described = pointed ?? focus;
  const neighbour = ([other, strength]) =>
    html`<path class="neighbour" d="M${pointed.centre}L${nodes[other].centre}" stroke-width=${1 + 8 * strength} />`;
  const rows = Math.max(...nodes.map(({ trail }) => trail.length));
  function block(node) {
    const [left, width] = [(node.left - focus.left) / focus.area, node.area / focus.area];
    const across = node.trail.includes(focus) ? `left: ${100 * left}%; width: ${100 * width}%` : "width: 100%";
    const down = `top: ${(100 * (node.trail.length - 1)) / rows}%; height: ${100 / rows}%`;
    const look = `${across}; ${down}; background: ${paint(node)}`;
    return html`<i class=${shown.includes(node) ? "shown" : ""} style=${look} ...${handlers(node)}></i>`;
  }
  const crumb = (node, depth) => html`
    <button class="chip" aria-pressed=${node === focus} onClick=${() => enter(node)}>
      ${depth ? `Region ${node.number}` : "Whole photo"}
    </button>
  `;
  return html`
    <div class="split wide">
      <section class="card stage">
        <${Picture} picture=${picture} lit=${focus.trail.length > 1 ? focus.path : null}>
          ${shown.map(region)} ${pointed && html`<path class="pointed" d=${pointed.path} />`}
          ${pointed?.neighbours.map(neighbour)}
        <//>
      </section>
      <section class="card">
        <header>
          <h2>Region hierarchy</h2>
          <button aria-pressed=${flat} onClick=${() => amend({ colours: flat ? null : "mean" })}>Mean colours</button>
        </header>
        <label class="slider">
          Coarse
          <input
            type="range"
            aria-label="Detail"
            min="0"
            max=${deepest}
            value=${levels}
            onInput=${slide}
            onClick=${(event) => event.target.blur() /* so that the arrow keys walk the tree again */}
          />
          Fine <b>${counted(shown.length, "region")}</b>
        </label>
        <div class="icicle" role="img" aria-label="The tree of regions">
          ${[...focus.trail.slice(0, -1), ...below].map(block)}
        </div>
        <div class="chips">${focus.trail.map(crumb)}</div>
        <p class="facts">
          Region ${described.number} is ${percent(described.area)} of the photo. It contains${" "}
          ${counted(described.children.length, "region")}, and has ${counted(described.neighbours.length, "neighbour")}.
        </p>
        <p class="facts">Point at a region for its neighbours, and click to go into it.</p>
        <p class="facts"><kbd>↓</kbd> finer, <kbd>↑</kbd> coarser, <kbd>←</kbd> <kbd>→</kbd> siblings</p>
      </section>
    </div>
  `;
}
