// The stored photos, a page at a time.

import { useAnswer } from "../server.js";
import { Await, counted, Empty, Heading, html, link, Pager, Tile } from "../ui.js";

const PAGE = 30; // photos

export function Photos({ given: { search, category, start = 0 } }) {
  const state = useAnswer("photos", { search, category, start, count: PAGE });
  const categories = useAnswer("categories").answer ?? [];
  const show = (changed) => location.replace(link("photos", { search, category, ...changed }));
  const filter = (name) => (event) => show({ [name]: event.target.value || null });

  const tiles = ({ photos, total }) => html`
    <div class="tiles large">${photos.map((photo) => html`<${Tile} key=${photo.key} picture=${photo} fill />`)}</div>
    <${Pager} start=${Number(start)} count=${PAGE} total=${total} onChange=${(to) => show({ start: to })} />
  `;
  const advice = search || category ? "Try another name or category." : "Add some with `partgraph ingest photos/`.";
  const none = html`<${Empty} title="No photos" text=${advice} />`;
  return html`
    <${Heading} title="Photos" facts=${state.answer && counted(state.answer.total, "photo")}>
      <input
        type="search"
        placeholder="Name, then Enter"
        aria-label="Search by name"
        defaultValue=${search}
        onChange=${filter("search")}
      />
      <select aria-label="Category" value=${category ?? ""} onChange=${filter("category")}>
        <option value="">Any category</option>
        ${categories.map(({ name }) => html`<option value=${name}>${name}</option>`)}
      </select>
    <//>
    <${Await} state=${state}>${(page) => (page.total ? tiles(page) : none)}<//>
  `;
}
