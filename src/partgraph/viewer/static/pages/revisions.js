// The revisions of one category or of all, each of which can be brought back.

import { useState } from "preact/hooks";
import { rollback } from "../corrections.js";
import { useAnswer } from "../server.js";
import { Await, Empty, go, Heading, html, link, Pager } from "../ui.js";

const PAGE = 50; // revisions
const FORGOTTEN = "forget";

export const Revisions = () => html`
  <${Heading} title="Revisions" facts="Every change to every category. Rolling back loses none of them." />
  <${History} />
`;

/** Newest first, each with the `last` change of its category. They come category by category, each from revision 1. */
function newestFirst(changes) {
  let last;
  return changes
    .map((change, n) => ({ change, ends: (changes[n + 1]?.revision ?? 1) === 1 }))
    .reverse()
    .map(({ change, ends }) => ({ change, last: (last = ends ? change : last) }))
    .sort((one, other) => other.change.time.localeCompare(one.change.time));
}

export function History({ name }) {
  const [start, setStart] = useState(0);
  const state = useAnswer("history", { name });
  const listed = newestFirst(state.answer ?? []);
  // A name stands for the category that has it, or else for the last that was forgotten under it.
  const takes = (other, last) =>
    other.category === last.category && (other.action !== FORGOTTEN || other.time >= last.time);
  const shadowed = (last) =>
    last.action === FORGOTTEN && listed.some((one) => one.last !== last && takes(one.last, last));

  function row({ change, last }) {
    const [gone, page] = [last.action === FORGOTTEN, link("category", { name: last.category })];
    const back = () =>
      rollback(last, change, () => name && go("category", { name: change.category, tab: "revisions" }));
    const button = html`<button onClick=${back}>${gone ? "Bring back" : "Roll back to this"}</button>`;
    const mark = html`<span class="badge ${gone ? "" : "found"}">${gone ? "forgotten" : "current"}</span>`;
    return html`
      <tr>
        <td>${gone || name ? change.category : html`<a href=${page}>${change.category}</a>`}</td>
        <td class="number">${change.revision}</td>
        <td>${change.action}</td>
        <td class="number">${change.photos}</td>
        <td class="number">${change.occurrences}</td>
        <td>${new Date(change.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}</td>
        <td class="number">${change === last ? mark : change.action !== FORGOTTEN && !shadowed(last) && button}</td>
      </tr>
    `;
  }
  const table = (changes) => html`
    <div class="card scrolling">
      <table>
        <thead>
          <tr>
            <th>Category</th><th class="number">Revision</th><th>Change</th>
            <th class="number">Photos</th><th class="number">Examples</th><th>Time</th><th></th>
          </tr>
        </thead>
        <tbody>${listed.slice(start, start + PAGE).map(row)}</tbody>
      </table>
    </div>
    <${Pager} start=${start} count=${PAGE} total=${changes.length} onChange=${setStart} />
  `;
  const none = html`<${Empty} title="No revisions yet" text=${"The first comes with `partgraph learn`."} />`;
  return html`<${Await} state=${state}>${(changes) => (changes.length ? table(changes) : none)}<//>`;
}
