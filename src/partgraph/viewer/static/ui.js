// The pieces that pages are made of. Every value reaches the document as text or as an attribute, never as markup.

import htm from "htm";
import { h } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { search, THRESHOLD, useEvent } from "./server.js";

export const html = htm.bind(h);

export const link = (page, parameters = {}) => `#/${page}?${search(parameters)}`.replace(/\?$/, "");
export const go = (page, parameters) => (location.hash = link(page, parameters));

export const counted = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
export const percent = (share) => `${share < 0.01 ? (100 * share).toFixed(1) : Math.round(100 * share)}%`;
export const rgb = (colour) => `rgb(${colour})`;

/** Shortcuts by key, which rest while the user types or a dialog is open. */
export function useKeys(actions) {
  useEvent(document, "keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const taken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, dialog");
    if (!action || taken) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}

/** A sentence in which `backticks` mark commands. */
export const Sentence = ({ text }) => text.split("`").map((piece, n) => (n % 2 ? html`<code>${piece}</code>` : piece));

export const Empty = ({ title, text, children, role }) => html`
  <div class="empty" role=${role}>
    <h2>${title}</h2>
    <p class=${text.includes("\n") && "lines"}><${Sentence} text=${text} /></p>
    ${children}
  </div>
`;

export const Waiting = ({ text = "Loading" }) => html`<p class="waiting" role="status">${text}</p>`;

/** Draws an answer with its child, a function, or else says why there is none. */
export function Await({ state: { answer, error }, text, children }) {
  if (!error) return answer ? children(answer) : html`<${Waiting} text=${text} />`;
  const title = error.status === 404 ? "Nothing here" : "That did not work";
  return html`<${Empty} role="alert" title=${title} text=${error.message} />`;
}

export const Heading = ({ title, facts, above, children }) => html`
  <header class="heading">
    <div>
      ${above && html`<a class="above" href=${link(above.toLowerCase())}>${above}</a>`}
      <h1>${title}</h1>
      <p>${facts}</p>
    </div>
    <div class="actions">${children}</div>
  </header>
`;

/** A photo, or a `view` of it, that is dark outside the path `lit`. Children are drawn in the photo's pixels. */
export function Picture({ picture, view = picture.window, lit, fill, children }) {
  const [x, y, width, height] = picture.window;
  const fit = `xMidYMid ${fill ? "slice" : "meet"}`;
  return html`
    <svg class="picture" viewBox=${view.join(" ")} preserveAspectRatio=${fit} role="img" aria-label=${picture.name}>
      <image href=${picture.source} x=${x} y=${y} width=${width} height=${height} preserveAspectRatio="none" />
      ${lit != null && html`<path class="shade" d="M${x} ${y}h${width}v${height}h${-width}Z${lit}" />`}
      ${children} ${lit && html`<path class="edge" d=${lit} />`}
    </svg>
  `;
}

export const Tint = ({ path, colour }) => html`<path class="tint" d=${path} fill=${rgb(colour)} />`;

export const Swatch = ({ colour }) => html`<i class="swatch" style=${colour && `background: ${rgb(colour)}`}></i>`;

export const Tile = ({ picture, note, ...drawn }) => html`
  <a class="tile" href=${link("photo", { key: picture.key })} title=${picture.name}>
    <${Picture} picture=${picture} ...${drawn} />
    <span>${note ?? picture.name}</span>
  </a>
`;

export const Bar = ({ value }) => html`<span class="bar"><i style="width: ${100 * value}%"></i></span>`;

export const Score = ({ score }) =>
  html`<span class="badge ${score < THRESHOLD ? "near" : "found"}">${score.toFixed(2)}</span>`;

export const Choice = ({ label, options, value, onChange }) => html`
  <div class="choice" role="group" aria-label=${label}>
    ${options.map(
      (option) => html`<button aria-pressed=${option === value} onClick=${() => onChange(option)}>${option}</button>`,
    )}
  </div>
`;

export const Pager = ({ start, count, total, onChange }) =>
  total > count &&
  html`
    <nav class="pager" aria-label="Pages">
      <button disabled=${!start} onClick=${() => onChange(Math.max(start - count, 0))}>Previous</button>
      <span>${start + 1}–${Math.min(start + count, total)} of ${total.toLocaleString("en")}</span>
      <button disabled=${start + count >= total} onClick=${() => onChange(start + count)}>Next</button>
    </nav>
  `;

/** Asks for the one field, named "value", among its children. */
export function Dialog({ title, action, onSubmit, onClose, children }) {
  const dialog = useRef();
  useEffect(() => dialog.current.showModal(), []);
  function submit(event) {
    event.preventDefault();
    onSubmit(new FormData(event.target).get("value"));
    onClose();
  }
  return html`
    <dialog ref=${dialog} onClose=${onClose} aria-label=${title}>
      <form onSubmit=${submit}>
        <h2>${title}</h2>
        ${children}
        <div class="actions">
          <button type="button" onClick=${onClose}>Cancel</button>
          <button class="primary">${action}</button>
        </div>
      </form>
    </dialog>
  `;
}
