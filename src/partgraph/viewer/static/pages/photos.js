// The stored photos, a page at a time.

import { useEffect, useState } from "preact/hooks";
import { count } from "../address.js";
import { useAnswer } from "../server.js";
import { Await, counted, Empty, Heading, html, Pager, startOf, Tile } from "../ui.js";

const PAGE = 30; // photos
const PAUSE = 250; // milliseconds in typing, after which the search is made

export function Photos({ given: { search = "", category, start: asked }, amend }) {
  const [searched, setSearched] = useState(search.trim());
  useEffect(() => {
    const timer = setTimeout(setSearched, PAUSE, search.trim());
    return () => clearTimeout(timer);
  }, [search]);
  const start = count(asked);
  const state = useAnswer("photos", { search: searched, id: category, start, count: PAGE });
  const categories = useAnswer("categories").answer ?? [];
  const within = state.answer ? startOf(asked, PAGE, state.answer.total) : start;
  useEffect(() => void (within !== start && amend({ start: within })), [within, start]);
  const filter = (name, how) => (event) => amend({ [name]: event.target.value || null, start: null }, how);

  const tiles = ({ photos, total }) => html`
    <div class="tiles large">${photos.map((photo) => html`<${Tile} key=${photo.key} picture=${photo} fill />`)}</div>
    <${Pager} start=${within} size=${PAGE} total=${total} onChange=${(to) => amend({ start: to }, { push: true })} />
  `;
  const advice = searched || category ? "Try another name or category." : "Drop some on this page, or a folder.";
  const none = html`<${Empty} title="No photos" text=${advice} />`;
  return html`
    <${Heading} title="Photos" facts=${state.answer ? counted(state.answer.total, "photo") : "\u00a0"}>
      <input type="search" placeholder="Name" aria-label="Search by name" value=${search} onInput=${filter("search")} />
      <select aria-label="Category" value=${category ?? ""} onChange=${filter("category", { push: true })}>
        <option value="">Any category</option>
        ${categories.map(({ id, name }) => html`<option value=${id}>${name}</option>`)}
      </select>
    <//>
    <${Await} state=${state}>${(page) => (page.total ? tiles(page) : none)}<//>
  `;
}
