// Every category, with a few of its examples.

import { link } from "../address.js";
import { useAnswer } from "../server.js";
import { Await, Beginning, counted, Heading, html, Pager, Picture, startOf } from "../ui.js";

const PAGE = 12; // categories

const sizeOf = ({ photos, occurrences, parts }) =>
  [counted(photos, "photo"), counted(occurrences, "example"), counted(parts, "part")].join(" · ");

export function Gallery({ given, amend }) {
  const page = (all) => (all.length ? html`<${Cards} all=${all} given=${given} amend=${amend} />` : Beginning());
  return html`
    <${Heading} title="Categories" facts="The objects that recur in the photos, each learned as a graph of parts." />
    <${Await} state=${useAnswer("categories")}>${page}<//>
  `;
}

function Cards({ all, given, amend }) {
  const start = startOf(given.start, PAGE, all.length);
  const covers = useAnswer("covers", { start, count: PAGE, each: 3 });
  const examples = (name) => covers.answer?.find((cover) => cover.name === name)?.examples ?? [];
  const turn = (to) => amend({ start: to }, { push: true });
  const card = (category) => html`
    <a class="card category" key=${category.id} href=${link("category", { id: category.id })}>
      <div class="mosaic">
        ${examples(category.name).map((one) => html`<${Picture} picture=${one} lit=${one.outline} fill />`)}
      </div>
      <h2>${category.name}</h2>
      <p>${sizeOf(category)}</p>
    </a>
  `;
  return html`
    <div class="gallery">${all.slice(start, start + PAGE).map(card)}</div>
    <${Pager} start=${start} size=${PAGE} total=${all.length} onChange=${turn} />
    ${covers.error && html`<${Await} state=${covers} />`}
  `;
}
