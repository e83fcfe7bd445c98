// What was found in a photo, and why each matched.

import { useState } from "preact/hooks";
import { judge, undo } from "../corrections.js";
import { THRESHOLD } from "../server.js";
import { Await, Bar, Empty, html, link, percent, Picture, Score, Swatch, Tint, useKeys } from "../ui.js";

/** The parts of the model that the graph match paired with regions, and those that the outline lacks. */
export function Reasons({ candidate: { category, matches, parts, missing }, onPoint }) {
  function row({ name, likeness, share }) {
    const drawn = parts.find((part) => part.name === name);
    return html`
      <tr onMouseEnter=${() => onPoint?.(drawn)} onMouseLeave=${() => onPoint?.()}>
        <td>
          <${Swatch} colour=${drawn?.colour} />
          <a href=${link("category", { name: category, part: name })}>${name}</a>
        </td>
        <td><${Bar} value=${likeness} /></td>
        <td class="number">${likeness.toFixed(2)}</td>
        <td class="number">${percent(share)}</td>
      </tr>
    `;
  }
  return html`
    <table class="reasons">
      <thead><tr><th>Matched part</th><th colspan="2">Likeness</th><th class="number">Share</th></tr></thead>
      <tbody>${matches.toSorted((one, other) => other.share - one.share).map(row)}</tbody>
    </table>
    <p class="facts">${missing.length ? `Missing: ${missing.join(", ")}` : "No part is missing."}</p>
  `;
}

export function Detections({ picture, found, stored }) {
  const [place, setPlace] = useState(0);
  const [pointed, point] = useState();
  const all = found.answer ?? [];
  const current = all[Math.min(place, all.length - 1)];
  const step = (by) => all.length && setPlace((place + by + all.length) % all.length);
  const [right, wrong] = [true, false].map((correct) => () => stored && current && judge(current, correct));
  useKeys({ ArrowRight: () => step(1), ArrowLeft: () => step(-1), y: right, n: wrong, u: undo });

  function outline(one, n) {
    const [near, chosen] = [one.score < THRESHOLD, one === current];
    return html`
      <g class="instance ${near ? "near" : ""} ${chosen ? "chosen" : ""}" onClick=${() => setPlace(n)}>
        ${(chosen || !near) && !pointed && one.parts.map((part) => html`<${Tint} ...${part} />`)}
        <path class="edge" d=${one.outline} />
      </g>
    `;
  }
  const chip = (one, n) => html`
    <button class="chip" aria-pressed=${one === current} onClick=${() => setPlace(n)}>
      ${one.category} <${Score} score=${one.score} />${one.correct != null && (one.correct ? "✓" : "✗")}
    </button>
  `;
  const list = () => html`
    <div class="chips">${all.map(chip)}</div>
    <header>
      <h2>Why ${current.score < THRESHOLD ? "it nearly matched" : "it matched"}</h2>
      ${
        stored &&
        html`
        <div class="actions">
          <button class="right" aria-pressed=${current.correct === true} onClick=${right}>Right <kbd>Y</kbd></button>
          <button class="wrong" aria-pressed=${current.correct === false} onClick=${wrong}>Wrong <kbd>N</kbd></button>
        </div>
      `
      }
    </header>
    ${stored && html`<p class="legend">Wrong means that it is something else. Leave a piece of one unmarked.</p>`}
    <${Reasons} candidate=${current} onPoint=${point} />
  `;
  const none = html`<${Empty} title="Nothing found" text="No category matches anything here, or comes close." />`;
  return html`
    <div class="split wide">
      <section class="card stage pinned">
        <${Picture} picture=${picture} lit=${pointed?.path}>${all.map(outline)}<//>
      </section>
      <section class="card">
        <header><h2>Found</h2><span class="legend">A score under ${THRESHOLD} is a near miss</span></header>
        <${Await} state=${found} text="Searching">${() => (current ? list() : none)}<//>
      </section>
    </div>
  `;
}
