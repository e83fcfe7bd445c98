// Every category, with a few of its examples.

import { useAnswer } from "../server.js";
import { Await, counted, Empty, go, Heading, html, link, Pager, Picture } from "../ui.js";

const PAGE = 12; // categories

export const sizeOf = ({ photos, occurrences, parts }) =>
  [counted(photos, "photo"), counted(occurrences, "example"), counted(parts, "part")].join(" · ");

export function Gallery({ given }) {
  const start = Number(given.start ?? 0);
  const [listed, covers] = [useAnswer("categories"), useAnswer("covers", { start, count: PAGE, each: 3 })];
  const examples = (name) => covers.answer?.find((cover) => cover.name === name)?.examples ?? [];

  const card = (category) => html`
    <a class="card category" key=${category.name} href=${link("category", { name: category.name })}>
      <div class="mosaic">
        ${examples(category.name).map((one) => html`<${Picture} picture=${one} lit=${one.outline} fill />`)}
      </div>
      <h2>${category.name}</h2>
      <p>${sizeOf(category)}</p>
    </a>
  `;
  const cards = (all) => html`
    <div class="gallery">${all.slice(start, start + PAGE).map(card)}</div>
    <${Pager} start=${start} count=${PAGE} total=${all.length} onChange=${(to) => go("categories", { start: to })} />
  `;
  const none = html`
    <${Empty} title="Nothing has been learned yet" text=${"Run `partgraph learn photos/`, and load this page again."} />
  `;
  return html`
    <${Heading} title="Categories" facts="The objects that recur in the photos, each learned as a graph of parts." />
    <${Await} state=${covers.error ? covers : listed}>${(all) => (all.length ? cards(all) : none)}<//>
  `;
}
