// What the categories are composed of, and which of those subcategories they share.

import { useMemo, useState } from "preact/hooks";
import { Diagram } from "../diagram.js";
import { useAnswer } from "../server.js";
import { Await, Choice, counted, Empty, Heading, html, link, Tile } from "../ui.js";

const LAYOUT = { name: "cose", animate: false, numIter: 300, idealEdgeLength: 70, nodeRepulsion: 60000 };
const EXAMPLES = 4; // of each category's part, from twice as many of the category
const MOST_MEMBERS = 8; // categories whose examples are shown

/** The rows that lead to a subcategory which several categories have. */
function towardsShared(rows) {
  const leads = (row) =>
    row.shared_by > 1 || rows.some((next) => next.parent_kind !== "category" && next.parent === row.child && leads(next));
  return rows.filter(leads);
}

function drawing(rows, names, covers) {
  const categories = names.map((name) => {
    const icon = covers.find((cover) => cover.name === name)?.examples[0]?.source;
    return { data: { id: `category ${name}`, label: name, size: 84, icon }, classes: "main" };
  });
  const subcategories = [...new Map(rows.map((row) => [row.child, row])).values()].map(({ child, shared_by }) => ({
    data: { id: `subcategory ${child}`, label: child, size: 14 + 10 * Math.sqrt(shared_by) },
    classes: shared_by > 1 ? "dot shared" : "dot",
  }));
  const arcs = rows.map(({ parent_kind, parent, child }) => ({
    data: { source: `${parent_kind} ${parent}`, target: `subcategory ${child}` },
    classes: "arrow",
  }));
  const spiral = (n) => ({ x: 60 * Math.sqrt(n) * Math.cos(2.4 * n), y: 40 * Math.sqrt(n) * Math.sin(2.4 * n) });
  return [...[...subcategories, ...categories].map((node, n) => ({ ...node, position: spiral(n) })), ...arcs];
}

export function Taxonomy() {
  const state = useAnswer("taxonomy");
  const none = html`<${Empty} title="No taxonomy yet" text=${"It grows with the categories of `partgraph learn`."} />`;
  return html`
    <${Heading} title="Taxonomy" facts="Each category is composed of subcategories, and similar ones share them." />
    <${Await} state=${state}>${(found) => (found.rows.length ? html`<${Explorer} ...${found} />` : none)}<//>
  `;
}

function Explorer({ rows, members }) {
  const shared = useMemo(() => towardsShared(rows), [rows]);
  const [scope, setScope] = useState(shared.length ? "Shared" : "All");
  const [chosen, choose] = useState();
  const covers = useAnswer("covers", { each: 1 }).answer;
  const names = [...new Set(members.map(({ category }) => category))];
  const shown = scope === "Shared" ? shared : rows;
  const elements = useMemo(() => drawing(shown, names, covers ?? []), [shown, covers]);

  const category = names.find((name) => chosen === `category ${name}`);
  const subcategory = chosen && !category ? chosen.slice("subcategory ".length) : members[0].subcategory;
  const own = members.filter((member) => (category ? member.category === category : member.subcategory === subcategory));
  const chip = ({ subcategory, shared_by }) => html`
    <button class="chip" onClick=${() => choose(`subcategory ${subcategory}`)}>
      ${subcategory}${shared_by > 1 && html`<span class="badge near">${shared_by}</span>`}
    </button>
  `;
  return html`
    <div class="split wide">
      <section class="card pinned">
        <header>
          <h2>Categories and subcategories</h2>
          <span class="legend"><i class="contains"></i>is composed of <i class="shared"></i>shared</span>
          <${Choice} label="Subcategories" options=${["Shared", "All"]} value=${scope} onChange=${setScope} />
        </header>
        <${Diagram} label="The taxonomy" elements=${elements} layout=${LAYOUT} chosen=${chosen} onChoose=${choose} />
      </section>
      <section class="card">
        <header><h2>${category ?? subcategory}</h2></header>
        ${category
          ? html`
              <p class="facts">Its subcategories, with the number of categories that share each.</p>
              <div class="chips">${own.map(chip)}</div>
              <a href=${link("category", { name: category })}>Open the category</a>
            `
          : html`
              <p class="facts">A part of ${counted(own.length, "category", "categories")}.</p>
              ${own.slice(0, MOST_MEMBERS).map((member) => html`<${Member} key=${member.category} ...${member} />`)}
            `}
      </section>
    </div>
  `;
}

function Member({ category, part }) {
  const path = (example) => example.parts.find(({ name }) => name === part)?.path;
  const tile = (example) => html`<${Tile} picture=${example} lit=${path(example)} note="" />`;
  return html`
    <a href=${link("category", { name: category, part })}>${category} · ${part}</a>
    <${Await} state=${useAnswer("examples", { name: category, count: 2 * EXAMPLES })}>
      ${({ examples }) => html`<div class="tiles small">${examples.filter(path).slice(0, EXAMPLES).map(tile)}</div>`}
    <//>
  `;
}
