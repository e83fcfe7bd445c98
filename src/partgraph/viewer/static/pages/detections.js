// What was found in a photo, and why each matched.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { link } from "../address.js";
import { judge, stands, undoVerdict } from "../corrections.js";
import { locate, placeOf } from "../outlines.js";
import { THRESHOLD } from "../server.js";
import { Act, Await, Bar, beside, Empty, html, percent, Picture, Score, Swatch, Tint, useKeys } from "../ui.js";

/** Every part that is drawn or that the graph match paired with a region, and those that the outline lacks. */
export function Reasons({ candidate: { category, matches, parts, missing }, onPoint }) {
  function row({ name, likeness, share }) {
    const drawn = parts.find((part) => part.name === name);
    return html`
      <tr onMouseEnter=${() => onPoint?.(drawn)} onMouseLeave=${() => onPoint?.()}>
        <td>
          <${Swatch} colour=${drawn?.colour} />
          <a href=${link("category", { id: category.id, tab: "parts", part: name })}>${name}</a>
        </td>
        ${
          likeness === undefined
            ? html`<td colspan="2" class="facts">not matched</td>`
            : html`<td><${Bar} value=${likeness} /></td><td class="number">${likeness.toFixed(2)}</td>`
        }
        <td class="number">${percent(share)}</td>
      </tr>
    `;
  }
  const unmatched = parts.filter((part) => !matches.some(({ name }) => name === part.name));
  return html`
    <table class="reasons">
      <thead><tr><th>Part</th><th colspan="2">Likeness</th><th class="number">Share</th></tr></thead>
      <tbody>${[...matches, ...unmatched].sort((one, other) => other.share - one.share).map(row)}</tbody>
    </table>
    <p class="facts">${missing.length ? `Missing: ${missing.join(", ")}` : "No part is missing."}</p>
  `;
}

/** From the bottom up: a click reaches a small outline within a large one, and the best of those that coincide. */
const stacked = (all) => all.toReversed().sort((one, other) => other.box[2] * other.box[3] - one.box[2] * one.box[3]);

export function Detections({ picture, found, stored, given, amend }) {
  const [pointed, point] = useState();
  const judged = useRef(new WeakMap()).current; // since the list was fetched: a candidate's last verdict and its step
  const all = found.answer ?? [];
  const current = given.at ? locate(all, given.at) : all[0];
  const choose = (one) => one && amend({ at: placeOf(one) });
  useLayoutEffect(() => void (given.at || choose(current)), [current, given.at]);

  const takesVerdicts = stored && current?.category.kind === "learned";
  function answer(correct) {
    if (!takesVerdicts) return;
    const earlier = judged.get(current);
    const settled = earlier ? earlier.correct === correct && stands(earlier.step) : current.correct === correct;
    if (!settled) judged.set(current, { correct, step: judge(current, correct, picture.name) });
  }
  function undo() {
    const step = stored && undoVerdict(({ photo }) => photo === picture.key, "on this photo");
    if (!step) return;
    amend({ at: step.verdict.place });
    const undone = locate(all, step.verdict.place);
    if (undone) judged.set(undone, { step });
  }
  const [right, wrong] = [() => answer(true), () => answer(false)];
  const step = (by) => choose(beside(all, current, by));
  useKeys({ ArrowRight: () => step(1), ArrowLeft: () => step(-1), y: right, n: wrong, u: undo });

  const outline = (one) => html`
    <g
      class="instance ${one.score >= THRESHOLD ? "" : "near"} ${one === current ? "chosen" : ""}"
      onClick=${() => choose(one)}
    >
      ${one === current && !pointed && one.parts.map((part) => html`<${Tint} ...${part} />`)}
      <path class="edge" d=${one.outline} />
    </g>
  `;
  const chip = (one) => html`
    <button class="chip" aria-pressed=${one === current} onClick=${() => choose(one)}>
      ${one.category.name} ${one.score === null ? html`<span class="badge">earlier</span>` : Score(one)}
      ${one.correct !== null && (one.correct ? "✓" : "✗")}
    </button>
  `;
  const verdicts = () => html`
    <div class="actions">
      <${Act} class="right" aria-pressed=${current.correct === true} onClick=${right}>Right <kbd>Y</kbd><//>
      <${Act} class="wrong" aria-pressed=${current.correct === false} onClick=${wrong}>Wrong <kbd>N</kbd><//>
    </div>
  `;
  const title = ({ score }) =>
    score === null ? "Not found now" : `Why it ${score < THRESHOLD ? "nearly matched" : "matched"}`;
  const details = () => html`
    <header><h2>${title(current)}</h2>${takesVerdicts && verdicts()}</header>
    ${takesVerdicts && html`<p class="legend">Wrong means something else. Leave a piece of one unmarked.</p>`}
    ${
      current.score === null
        ? html`<p class="facts">This outline was ${current.correct === null ? "saved" : "judged"} earlier.</p>`
        : html`<${Reasons} candidate=${current} onPoint=${point} />`
    }
  `;
  const list = () => html`
    <div class="chips">${all.map(chip)}</div>
    ${current ? details() : html`<p class="facts">Nothing is found now at the place that was chosen.</p>`}
  `;
  const none = html`<${Empty} title="Nothing found" text="No category matches anything here, or comes close." />`;
  return html`
    <div class="split wide">
      <section class="card stage pinned">
        <${Picture} picture=${picture} lit=${pointed?.path}>${stacked(all).map(outline)}<//>
      </section>
      <section class="card">
        <header><h2>Found</h2><span class="legend">A score under ${THRESHOLD} is a near miss</span></header>
        <${Await} state=${found} text="Searching">${() => (all.length ? list() : none)}<//>
      </section>
    </div>
  `;
}
