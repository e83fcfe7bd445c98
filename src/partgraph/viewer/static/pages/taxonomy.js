// What the categories are composed of, and which of those subcategories they share.

import { useMemo } from "preact/hooks";
import { link } from "../address.js";
import { Diagram, layered } from "../diagram.js";
import { useAnswer } from "../server.js";
import { Await, Beginning, beside, counted, Heading, html, Tile, useKeys } from "../ui.js";

const [ACROSS, PICTURE, DOT] = [250, 92, 30]; // pixels between layers, between categories and between subcategories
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

export function Taxonomy({ given, amend }) {
  const page = (found) =>
    found.members.length ? html`<${Explorer} ...${found} given=${given} amend=${amend} />` : Beginning();
  return html`
    <${Heading} title="Taxonomy" facts="Each category is composed of subcategories, and similar ones share them." />
    <${Await} state=${useAnswer("taxonomy")}>${page}<//>
  `;
}

/** The address gives the `subcategory` that is chosen, and the `category` that is shown with all of its own. */
function Explorer({ rows, members, given, amend }) {
  const categories = [...Map.groupBy(members, (member) => member.id).values()]
    .map(([{ id, category }]) => ({ id, name: category }))
    .sort((one, other) => one.name.localeCompare(other.name));
  const shared = members.filter(({ shared_by }) => shared_by > 1);
  const asked = categories.find(({ id }) => id === given.category);
  const opened = asked ?? (shared.length ? undefined : categories[0]);
  const known = members.find((member) => member.subcategory === given.subcategory);
  const subcategory = (known ?? (opened ? undefined : shared[0]))?.subcategory;

  // The panel lists these, and the graph lights up the same ones.
  const own = members.filter((member) => (subcategory ? member.subcategory === subcategory : member.id === opened.id));
  const chosen = subcategory ? `subcategory ${subcategory}` : `category ${opened.name}`;
  const listed = own.map((one) => (subcategory ? `category ${one.category}` : `subcategory ${one.subcategory}`));
  const between = subcategory ? towards(rows, own).filter((row) => row.parent_kind === "subcategory") : [];

  const wanted = members.filter((one) => one.shared_by > 1 || one.id === opened?.id || one.subcategory === subcategory);
  const subcategories = [...new Set(wanted.map((one) => one.subcategory))];
  const covers = useAnswer("covers", { each: 1 }).answer;
  const elements = useMemo(() => {
    const names = categories.map(({ name }) => name);
    return drawing(towards(rows, wanted), names, covers ?? []);
  }, [rows, covers, `${subcategories}`]);

  const open = (id) => amend({ category: id, subcategory: null });
  const enter = (name) => amend({ subcategory: name });
  function choose(id = "") {
    const category = categories.find(({ name }) => id === `category ${name}`);
    if (category) open(category.id);
    else if (id) enter(id.slice("subcategory ".length));
  }
  const across = (by) => enter(beside(subcategories, subcategory, by));
  const down = (by) => open(beside(categories, opened, by).id);
  useKeys({
    ...{ ArrowDown: () => down(1), ArrowUp: () => down(-1), Escape: () => open() },
    ...{ ArrowRight: () => across(1), ArrowLeft: () => across(-1) },
  });

  const chip = ({ subcategory, shared_by }) => html`
    <button class="chip" onClick=${() => enter(subcategory)}>
      ${subcategory}${shared_by > 1 && html`<span class="badge near">${shared_by}</span>`}
    </button>
  `;
  const member = (one, place) => html`
    <a class="member" href=${link("category", { id: one.id, tab: "parts", part: one.part })}>
      ${one.category} · ${one.part}
    </a>
    ${place < MOST_MEMBERS && html`<${Examples} id=${one.id} part=${one.part} />`}
  `;
  return html`
    <div class="split wide taxonomy">
      <section class="card pinned">
        <header>
          <h2>Categories and subcategories</h2>
          <span class="legend"><i class="contains"></i>is composed of <i class="shared"></i>shared</span>
          <select aria-label="Subcategories" value=${opened?.id ?? ""} onChange=${(e) => open(e.target.value || null)}>
            <option value="" disabled=${!shared.length}>The shared ones</option>
            ${categories.map(({ id, name }) => html`<option value=${id}>And all of ${name}</option>`)}
          </select>
        </header>
        <${Diagram}
          label="The taxonomy"
          elements=${elements}
          chosen=${chosen}
          related=${[...listed, ...between.map(parentId)]}
          onChoose=${choose}
        />
      </section>
      <section class="card">
        <header><h2>${subcategory ?? opened.name}</h2></header>
        <p class="facts"><kbd>↓</kbd> <kbd>↑</kbd> categories, <kbd>←</kbd> <kbd>→</kbd> subcategories</p>
        ${
          subcategory
            ? html`<p class="facts">A part of ${counted(own.length, "category", "categories")}.</p>
                ${own.map(member)}`
            : html`
              <p class="facts">Its subcategories, with the number of categories that share each.</p>
              <div class="chips">${own.map(chip)}</div>
              <a href=${link("category", { id: opened.id })}>Open the category</a>
            `
        }
      </section>
    </div>
  `;
}

function Examples({ id, part }) {
  const path = (example) => example.parts.find(({ name }) => name === part)?.path;
  const tile = (example) => html`<${Tile} picture=${example} lit=${path(example)} note="" fill />`;
  return html`
    <${Await} state=${useAnswer("examples", { id, count: 2 * EXAMPLES })}>
      ${(examples) => html`<div class="tiles small">${examples.filter(path).slice(0, EXAMPLES).map(tile)}</div>`}
    <//>
  `;
}
