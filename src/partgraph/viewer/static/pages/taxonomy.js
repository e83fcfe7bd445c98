// What the categories are composed of, and which of those subcategories they share.

import { useMemo, useState } from "preact/hooks";
import { Diagram, layered } from "../diagram.js";
import { useAnswer } from "../server.js";
import { Await, counted, Empty, Heading, html, link, Tile } from "../ui.js";

const [ACROSS, PICTURE, DOT] = [270, 92, 30]; // pixels between layers, between categories and between subcategories
const EXAMPLES = 4; // of each category's part, from twice as many of the category
const MOST_MEMBERS = 8; // categories whose examples are shown

const parentId = (row) => `${row.parent_kind} ${row.parent}`;
const childId = (row) => `subcategory ${row.child}`;

/** The rows that lead to the `wanted` subcategories. */
function towards(rows, wanted) {
  const ids = new Set(wanted.map(({ subcategory }) => `subcategory ${subcategory}`));
  const into = Map.groupBy(rows, childId);
  for (const id of ids) into.get(id)?.forEach((row) => ids.add(parentId(row))); // The loop visits what it adds.
  return rows.filter((row) => ids.has(childId(row)));
}

/** Categories on the left, and each subcategory to the right of all that it is a part of. */
function drawing(rows, names, covers) {
  const arcs = rows.map((row) => ({ source: parentId(row), target: childId(row) }));
  const [into, layers] = [Map.groupBy(rows, childId), [names.map((name) => `category ${name}`)]];
  for (let left = [...into.keys()]; left.length; left = left.filter((id) => !layers.at(-1).includes(id))) {
    const free = left.filter((id) => !into.get(id).some((row) => left.includes(parentId(row))));
    layers.push(free.length ? free : left);
  }
  const at = layered(layers, arcs);
  const height = Math.max(...layers.map((ids, layer) => ids.length * (layer ? DOT : PICTURE)));
  const node = (data, classes) => {
    const { layer, along } = at.get(data.id);
    return { data, classes, position: { x: ACROSS * layer, y: height * along } };
  };
  const icon = (name) => covers.find((cover) => cover.name === name)?.examples[0]?.source;
  return [
    ...names.map((name) => node({ id: `category ${name}`, label: name, size: 76, icon: icon(name) }, "main")),
    ...[...into].map(([id, [row]]) =>
      node({ id, label: row.child, size: 18 }, row.shared_by > 1 ? "dot shared" : "dot"),
    ),
    ...arcs.map((data) => ({ data, classes: "arrow" })),
  ];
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
  const names = [...new Set(members.map(({ category }) => category))];
  const shared = members.filter(({ shared_by }) => shared_by > 1);
  const [opened, open] = useState(shared.length ? undefined : names[0]); // It is shown with all its parts.
  const [chosen, setChosen] = useState();
  const covers = useAnswer("covers", { each: 1 }).answer;
  const elements = useMemo(() => {
    const wanted = [...shared, ...members.filter(({ category }) => category === opened)];
    return drawing(towards(rows, wanted), names, covers ?? []);
  }, [rows, covers, opened]);
  const categoryOf = (id) => names.find((name) => id === `category ${name}`);
  function choose(id) {
    setChosen(id);
    if (categoryOf(id)) open(categoryOf(id));
  }

  const category = categoryOf(chosen);
  const subcategory = chosen && !category ? chosen.slice("subcategory ".length) : members[0].subcategory;
  const own = members.filter((member) =>
    category ? member.category === category : member.subcategory === subcategory,
  );
  const chip = ({ subcategory, shared_by }) => html`
    <button class="chip" onClick=${() => choose(`subcategory ${subcategory}`)}>
      ${subcategory}${shared_by > 1 && html`<span class="badge near">${shared_by}</span>`}
    </button>
  `;
  return html`
    <div class="split wide taxonomy">
      <section class="card pinned">
        <header>
          <h2>Categories and subcategories</h2>
          <span class="legend"><i class="contains"></i>is composed of <i class="shared"></i>shared</span>
          <select aria-label="Subcategories" value=${opened ?? ""} onChange=${(event) => open(event.target.value)}>
            <option value="">The shared ones</option>
            ${names.map((name) => html`<option value=${name}>And all of ${name}</option>`)}
          </select>
        </header>
        <${Diagram} label="The taxonomy" elements=${elements} chosen=${chosen} onChoose=${choose} />
      </section>
      <section class="card">
        <header><h2>${category ?? subcategory}</h2></header>
        ${
          category
            ? html`
              <p class="facts">Its subcategories, with the number of categories that share each.</p>
              <div class="chips">${own.map(chip)}</div>
              <a href=${link("category", { name: category })}>Open the category</a>
            `
            : html`
              <p class="facts">A part of ${counted(own.length, "category", "categories")}.</p>
              ${own.slice(0, MOST_MEMBERS).map((member) => html`<${Member} key=${member.category} ...${member} />`)}
            `
        }
      </section>
    </div>
  `;
}

function Member({ category, part }) {
  const path = (example) => example.parts.find(({ name }) => name === part)?.path;
  const tile = (example) => html`<${Tile} picture=${example} lit=${path(example)} note="" fill />`;
  return html`
    <a href=${link("category", { name: category, part })}>${category} · ${part}</a>
    <${Await} state=${useAnswer("examples", { name: category, count: 2 * EXAMPLES })}>
      ${({ examples }) => html`<div class="tiles small">${examples.filter(path).slice(0, EXAMPLES).map(tile)}</div>`}
    <//>
  `;
}
