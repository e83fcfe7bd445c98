// What stands beside a photo that is being labelled: the names, the objects, and the way on.

import { useEffect, useRef } from "preact/hooks";
import { Act, counted, html, Score, Sentence } from "../ui.js";
import { Command } from "./bars.js";
import { guessedParts, isSuggested } from "./edits.js";
import { categoryColour, objectColour, partColour } from "./names.js";

const KEYS = [
  ["← ↑ → ↓", "Move a crosshair; far with Shift, by a pixel with Alt"],
  ["Space", "Click at the crosshair. Held, it makes a drag pan"],
  ["D", "Begin or end a drag at the crosshair"],
  ["+ − 0", "Zoom in, out, and to the whole photo"],
  ["Z", "Zoom to the chosen object, and back"],
  ["H", "Held, it hides the outlines"],
  [", .", "The object before or after"],
  ["Esc", "Leave the tool, then the parts, then the object"],
];

const Dot = ({ colour }) => html`<i class="swatch" style="background: ${colour}"></i>`;

function Names({ title, names, colour, commands }) {
  const chip = (name, n) => html`
    <button class="chip" aria-pressed=${name === names.active} onClick=${() => names.choose(name)}>
      <${Dot} colour=${colour(name)} />${name}${n < 9 && html` <kbd>${n + 1}</kbd>`}
    </button>
  `;
  return html`
    <section class="names">
      <h2>${title}</h2>
      <div class="chips">${names.all.map(chip)}<${Command} of=${commands.name} class="chip">+ New<//></div>
    </section>
  `;
}

function Objects({ desk, commands }) {
  const { sheet, objects, chosen, suggestions, amend, point } = desk;
  const list = useRef();
  useEffect(
    () => list.current.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" }),
    [chosen?.id],
  );
  const state = (object) =>
    isSuggested(object)
      ? html`<small class="facts">suggested</small>${Score(object)}`
      : html`<b class="badge found">✓</b>`;
  const row = (object) => html`
    <div class="row" key=${object.id} onMouseEnter=${() => point(object)} onMouseLeave=${() => point()}>
      <button aria-pressed=${object === chosen} onClick=${() => amend({ at: object.id })}>
        <${Dot} colour=${objectColour(desk, object)} />
        <span>${object.category}</span>
        ${object.parts.length > 0 && html`<small class="facts">${counted(object.parts.length, "part")}</small>`}
        ${state(object)}
      </button>
      <${Act} aria-label="Delete this ${object.category}" onClick=${() => commands.drop.run?.(object)}>×<//>
    </div>
  `;
  const note = suggestions.error
    ? html`<p class="refusal" role="alert">No suggestions: <${Sentence} text=${suggestions.error.message} /></p>`
    : suggestions.pending
      ? html`<span class="waiting">Looking for objects</span>`
      : !objects.length &&
        html`<p class="facts">${sheet.shown.complete ? "This photo has none." : "None yet. Click one."}</p>`;
  return html`
    <section class="objects">
      <header>
        <h2>${objects.length ? counted(objects.length, "object") : "Objects"}</h2>
        <${Command} of=${commands.refresh}>Suggest again<//>
      </header>
      <div ref=${list} class="list">${objects.map(row)}${note}</div>
    </section>
  `;
}

export function Panel({ desk, commands }) {
  const { sheet, objects, chosen, categories, parts } = desk;
  const open = objects.filter(isSuggested).length;
  const names = parts.isOn
    ? { title: `Parts of this ${chosen.category}`, names: parts, colour: (name) => partColour(chosen.category, name) }
    : { title: "New outlines are", names: categories, colour: categoryColour };
  const ending = open ? `Accept ${open} and approve` : objects.length ? "Approve" : "Approve as empty";
  const guessed = parts.isOn && guessedParts(chosen).length > 0;
  return html`
    <aside class="card">
      <${Names} ...${names} commands=${commands} />
      <${Objects} desk=${desk} commands=${commands} />
      <section class="pairs" role="group" aria-label="The chosen object">
        <${Command} of=${commands.accept} class="right">${guessed ? "Accept parts" : "Accept"}<//>
        <${Command} of=${commands.discard} class="wrong">${parts.isOn ? "Delete part" : "Delete"}<//>
        <${Command} of=${commands.move}>Move to<//>
        <${Command} of=${commands.parts} aria-pressed=${parts.isOn}>Parts<//>
      </section>
      <section class="pairs" role="group" aria-label="The photo">
        ${
          sheet.shown.complete
            ? html`<${Command} of=${commands.reopen}>Reopen<//>`
            : html`<${Command} of=${commands.acceptAll}>Accept all<//>`
        }
        <${Command} of=${commands.skip}>Skip<//>
        <${Command} of=${commands.finish} class="primary finish">
          ${sheet.shown.complete ? "✓ Approved. Go on" : ending}
        <//>
      </section>
      <details>
        <summary>More keys</summary>
        <dl>${KEYS.map(([keys, meaning]) => html`<dt><kbd>${keys}</kbd></dt><dd>${meaning}</dd>`)}</dl>
      </details>
    </aside>
  `;
}
