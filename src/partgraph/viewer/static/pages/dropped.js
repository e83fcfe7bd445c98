// Files that were dropped in: a list of several, and a look at each, before any is stored.

import { count, go, here, link } from "../address.js";
import { add, batches, describe, isStored } from "../batches.js";
import { upload, useNews, useWork } from "../server.js";
import { Act, Await, counted, Empty, Heading, html, Pager, startOf } from "../ui.js";
import { Views } from "./photo.js";

const PAGE = 50; // files

export function Dropped({ given, amend }) {
  useNews("batch");
  const batch = batches.get(given.batch);
  if (!batch)
    return html`<${Empty} title="Drop photos here" text="Dropped files are not kept when the page is reloaded." />`;
  const item = batch.items[count(given.file, -1)];
  return html`<${item ? Preview : List} batch=${batch} item=${item} given=${given} amend=${amend} />`;
}

function List({ batch, given, amend }) {
  const { items, adding } = batch;
  const [left, start] = [items.filter((item) => !isStored(item)), startOf(given.start, PAGE, items.length)];
  function row(item, place) {
    const { file, outcome } = item;
    const [page, state] = isStored(item)
      ? ["photo", { key: outcome.key }]
      : ["dropped", { batch: given.batch, file: start + place }];
    return html`
      <tr>
        <td><a href=${link(page, state)}>${file.name}</a></td>
        <td class=${outcome?.error ? "refusal" : "facts"}>${outcome ? describe(item) : "Not stored"}</td>
      </tr>
    `;
  }
  const stored = items.length - left.length;
  const facts = `${counted(items.length, "file")}, ${stored} in the store. Open one to see what is in it.`;
  return html`
    <${Heading} above="Photos" title="Dropped files" facts=${facts}>
      <${Act} disabled=${adding || !left.length} onClick=${() => add(batch, left)}>Add all to the store<//>
    <//>
    <div class="card scrolling">
      <table>
        <thead><tr><th>File</th><th>State</th></tr></thead>
        <tbody>${items.slice(start, start + PAGE).map(row)}</tbody>
      </table>
    </div>
    <${Pager} start=${start} size=${PAGE} total=${items.length} onChange=${(to) => amend({ start: to })} />
  `;
}

function Preview({ batch, item, ...address }) {
  const state = useWork((signal) => upload("preview", item.file, signal), []);
  async function keep() {
    const { subject } = here();
    await add(batch, [item]);
    if (isStored(item) && here().subject === subject) go("photo", { key: item.outcome.key }, { replace: true });
  }
  function page(photo) {
    const known = isStored(item) ? item.outcome : photo.stored;
    const note = known ? `already in the store, as ${known.name}` : "not stored";
    const [found, regions] = [{ answer: photo.candidates }, async () => photo.regions];
    return html`
      <${Views} page="dropped" photo=${photo} note=${note} found=${found} regions=${regions} ...${address}>
        ${
          known
            ? html`<a class="button" href=${link("photo", { key: known.key })}>Open the stored photo</a>`
            : html`<${Act} disabled=${batch.adding} onClick=${keep}>Add to the store<//>`
        }
      <//>
    `;
  }
  return html`<${Await} state=${state} text="Looking at ${item.file.name}">${page}<//>`;
}
