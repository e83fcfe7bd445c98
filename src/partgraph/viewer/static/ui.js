// The pieces that pages are made of. Every value reaches the document as text or as an attribute, never as markup.

import htm from "htm";
import { h } from "preact";
import { useEffect } from "preact/hooks";
import { count, link } from "./address.js";
import { STORE, THRESHOLD, useEvent } from "./server.js";

export const html = htm.bind(h);

const TYPING = "input:not([type=range]), textarea, select, dialog";
const SLIDING = ["ArrowLeft", "ArrowRight"];
const PRESSING = ["Enter", " "];

export const figure = (number) => number.toLocaleString("en");
export const counted = (number, noun, plural = `${noun}s`) => `${figure(number)} ${number === 1 ? noun : plural}`;
export const percent = (share) => `${share < 0.01 ? (100 * share).toFixed(1) : Math.round(100 * share)}%`;
export const rgb = (colour) => `rgb(${colour})`;

/** Shortcuts rest while the user types or a dialog is open. A slider and a button keep the keys that work them. */
export const isForThePage = ({ key, target }) =>
  !target.closest(TYPING) &&
  !(target.type === "range" && SLIDING.includes(key)) &&
  !(target.closest("button, a, summary") && PRESSING.includes(key));

/** A letter is small, whatever Shift and Caps Lock do. */
export const keyOf = ({ key }) => (key.length === 1 ? key.toLowerCase() : key);

/** Shortcuts by key, as "y", "Enter" or "Control+Shift+z", for which a Mac's Command will do. */
export function useKeys(actions) {
  useEvent(document, "keydown", (event) => {
    const { ctrlKey, metaKey, shiftKey } = event;
    const held = ctrlKey || metaKey ? `Control+${shiftKey ? "Shift+" : ""}` : "";
    const action = actions[held + keyOf(event)];
    if (!action || !isForThePage(event) || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}

/** The item `by` places from one of a list, going round. From none, it is the first or the last. */
export const beside = (items, item, by) =>
  items.at(items.includes(item) ? (items.indexOf(item) + by) % items.length : Math.min(by, 0));

/** A button that acts once on a double click, whose second half would land on whatever the first brought up. */
export const Act = ({ onClick, ...rest }) =>
  html`<button type="button" ...${rest} onClick=${(event) => event.detail < 2 && onClick()} />`;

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

/** How to get from an empty store to a data set. */
export const Beginning = () => html`
  <div class="empty beginning">
    <h2>Nothing has been learned yet</h2>
    <ol>
      <li><b>Add photos.</b> Drop a folder on the <a href=${link("label")}>Label</a> page.</li>
      <li>
        <b>Click the objects in one.</b> The next photo then comes with suggestions, which one key accepts. Or press
        Learn, and partgraph looks for what recurs by itself.
      </li>
      <li><b>Write the data set,</b> in COCO, YOLO or another format.</li>
    </ol>
    <p>To see an example first, run <code>partgraph demo --store ${STORE}</code></p>
  </div>
`;

/** Draws an answer with its child, a function, or else says why there is none. */
export function Await({ state: { answer, error }, text, children }) {
  if (!error) return answer ? children(answer) : html`<${Waiting} text=${text} />`;
  if (error.noStore) return html`<${Beginning} />`;
  const title = error.status === 404 ? "Nothing here" : "That did not work";
  return html`<${Empty} role="alert" title=${title} text=${error.message} />`;
}

/** Names the browser's tab. */
export function useTitle(title) {
  useEffect(() => {
    document.title = `${title} · partgraph`;
    return () => (document.title = "partgraph");
  }, [title]);
}

export function Heading({ title, facts, above, children }) {
  useTitle(title);
  return html`
    <header class="heading">
      <div>
        ${above && html`<a class="above" href=${link(above.toLowerCase())}>${above}</a>`}
        <h1>${title}</h1>
        <p>${facts}</p>
      </div>
      <div class="actions">${children}</div>
    </header>
  `;
}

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

/** It opens the photo's page, in the `state` that is given. */
export const Tile = ({ picture, note, state, ...drawn }) => html`
  <a class="tile" href=${link("photo", { key: picture.key, ...state })} title=${picture.name}>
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

/** A link to each of some tabs of a page, which keeps the state of the others. */
export const Tabs = ({ page, given, names, shown }) => html`
  <nav class="tabs" aria-label="Views">
    ${names.map((name) => {
      const href = link(page, { ...given, tab: name.toLowerCase() });
      return html`<a href=${href} aria-current=${name === shown && "page"}>${name}</a>`;
    })}
  </nav>
`;

/** Where a page of a list starts: as the address says, or at the last page if the list has become shorter. */
export const startOf = (text, size, total) => Math.min(count(text), size * Math.max(Math.ceil(total / size) - 1, 0));

export const Pager = ({ start, size, total, onChange }) =>
  (total > size || start > 0) &&
  html`
    <nav class="pager" aria-label="Pages">
      <button disabled=${!start} onClick=${() => onChange(Math.max(start - size, 0))}>Previous</button>
      <span>${start + 1}–${Math.min(start + size, total)} of ${figure(total)}</span>
      <button disabled=${start + size >= total} onClick=${() => onChange(start + size)}>Next</button>
    </nav>
  `;
