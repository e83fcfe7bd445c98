// What stands above a photo that is being labelled: where the work is, the tools, and undo.

import { link } from "../address.js";
import { useAnswer } from "../server.js";
import { Act, Bar, figure, html } from "../ui.js";
import { TOOLS } from "./gestures.js";

const KEY_NAMES = { Delete: "Del", Escape: "Esc", PageUp: "Page Up", PageDown: "Page Down" };

/** A button for a command, with its key, which a `bare` one shows only when it is pointed at. */
export function Command({ of: { keys, run }, bare, disabled, children, ...rest }) {
  const key =
    keys[0] && (KEY_NAMES[keys[0]] ?? keys[0].replace("Control", "Ctrl").replace(/\b[a-z]$/, (c) => c.toUpperCase()));
  return html`
    <${Act} disabled=${disabled || !run} title=${bare && key} onClick=${run} ...${rest}>
      ${children}${key && !bare && html` <kbd>${key}</kbd>`}
    <//>
  `;
}

export function Title({ photo: { sheet, reduced, original }, commands }) {
  const { approved, photos } = useAnswer("approval").answer ?? {};
  const [look, state] = sheet.isSettled ? ["facts", "Saved"] : ["waiting", "Saving"];
  return html`
    <header>
      <a class="above" href=${link("label")}>All photos</a>
      <h1>${sheet.name}</h1>
      <${Command} of=${commands.previous} bare aria-label="Previous by name">‹<//>
      <${Command} of=${commands.following} bare aria-label="Next by name">›<//>
      <span class="facts size">
        ${sheet.size.join(" × ")}
        ${reduced && !original && " · This is the store's small copy. For more detail, add the original again."}
      </span>
      ${
        sheet.failed && !sheet.isSaved
          ? html`<${Act} class="wrong" onClick=${() => sheet.save()}>Not saved. Try again<//>`
          : html`<span class="saving ${look}">${state}</span>`
      }
      <span class="count">${photos && `${figure(approved)} of ${figure(photos)} approved`}</span>
      <${Bar} value=${approved / photos || 0} />
    </header>
  `;
}

/** While an edit is on its way, the buttons could not yet name what they would undo. */
export function Tools({ desk: { sheet, tool }, commands, paints }) {
  const named = (verb, steps) => (steps.length ? `${verb}: ${steps.at(-1).text}` : verb);
  const lacks = (steps) => sheet.waiting.length > 0 || !steps.length;
  const option = ([name, { title }]) =>
    html`<${Command} of=${commands[name]} aria-pressed=${name === tool}>${title}<//>`;
  const brushes = html`
    <${Command} of=${commands.thinner} aria-label="Thinner brush">•<//>
    <${Command} of=${commands.thicker} aria-label="Thicker brush">⬤<//>
  `;
  return html`
    <div class="tools">
      <div class="choice" role="group" aria-label="Tools">${Object.entries(TOOLS).map(option)}</div>
      ${paints && brushes}
      <${Command} of=${commands.undo} class="undo" disabled=${lacks(sheet.done)}>
        <span>${named("Undo", sheet.done)}</span>
      <//>
      <${Command} of=${commands.redo} bare disabled=${lacks(sheet.undone)} aria-label=${named("Redo", sheet.undone)}>
        Redo
      <//>
    </div>
  `;
}
