// The revisions of one category or of all, each of which can be brought back.

import { link } from "../address.js";
import { rollback } from "../corrections.js";
import { useAnswer } from "../server.js";
import { Act, Await, Beginning, Heading, html, Pager, startOf } from "../ui.js";

const PAGE = 50; // revisions
const FORGOTTEN = "forget";

export const Revisions = (state) => html`
  <${Heading} title="Revisions" facts="Every change to every category. Rolling back loses none of them." />
  <${History} ...${state} />
`;

export function History({ category, given, amend }) {
  const state = useAnswer("history", { id: category?.id });
  const listed = (state.answer ?? [])
    .flatMap(({ head, changes }) => changes.map((change) => ({ head, change })))
    .reverse()
    .sort((one, other) => other.change.time.localeCompare(one.change.time));
  const start = startOf(given.start, PAGE, listed.length);

  function row({ head, change }) {
    const { id, forgotten, shadowed } = head;
    const back = () => rollback(head, change.revision);
    const button = html`<${Act} onClick=${back}>${forgotten ? "Bring back" : "Roll back to this"}<//>`;
    const mark = html`<span class="badge ${forgotten ? "" : "found"}">${forgotten ? "forgotten" : "current"}</span>`;
    const named = html`<a href=${link("category", { id })}>${change.category}</a>`;
    return html`
      <tr key="${id} ${change.revision}">
        <td>${forgotten || category ? change.category : named}</td>
        <td class="number">${change.revision}</td>
        <td>${change.action}</td>
        <td class="number">${change.photos}</td>
        <td class="number">${change.occurrences}</td>
        <td>${new Date(change.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}</td>
        <td class="number">
          ${change.revision === head.revision ? mark : change.action !== FORGOTTEN && !shadowed && button}
        </td>
      </tr>
    `;
  }
  const table = () => html`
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
    <${Pager} start=${start} size=${PAGE} total=${listed.length} onChange=${(to) => amend({ start: to })} />
  `;
  return html`<${Await} state=${state}>${listed.length ? table : Beginning}<//>`;
}
