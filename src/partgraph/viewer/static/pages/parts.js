// A category's part graph, beside the examples in which a chosen part lights up.

import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Diagram } from "../diagram.js";
import { Rename } from "../dialogs.js";
import { useAnswer } from "../server.js";
import { Await, beside, Choice, html, Pager, percent, rgb, startOf, Swatch, Tile, Tint, useKeys } from "../ui.js";

const PAGE = 12; // examples
const LEVELS = ["Coarse", "Fine", "All"];
const SPACING = 116; // pixels between the parts of the outer ring

/** Each part's parent among those that are shown. */
function holders(category, shown) {
  const contains = category.edges.filter(({ kind }) => kind === "CONTAINS");
  const parent = new Map(contains.map(({ source, target }) => [target, source]));
  const holder = (name) => (shown.some((part) => part.name === name) ? name : holder(parent.get(name)));
  return new Map(shown.slice(1).map(({ name }) => [name, holder(parent.get(name))]));
}

/** The whole in the middle, the parts that hold others around it, and the rest in an outer ring. */
function rings(whole, holder, strength) {
  const within = (name) => [...holder.keys()].filter((part) => holder.get(part) === name);
  const outer = [];
  (function walk(name) {
    const left = within(name);
    if (!left.length) outer.push(name);
    while (left.length) {
      left.sort((one, other) => strength(outer.at(-1), other) - strength(outer.at(-1), one)); // Neighbours stay near.
      walk(left.shift());
    }
  })(whole);
  const radius = Math.max((outer.length * SPACING) / (2 * Math.PI), holder.size > outer.length ? 290 : 190);
  const turn = (name) =>
    outer.includes(name)
      ? outer.indexOf(name)
      : within(name).reduce((sum, one, _, all) => sum + turn(one) / all.length, 0);
  return (name) => {
    const reach = name === whole ? 0 : outer.includes(name) ? radius : 0.53 * radius;
    const angle = (2 * Math.PI * turn(name)) / outer.length;
    return { x: 1.15 * reach * Math.sin(angle), y: -reach * Math.cos(angle) };
  };
}

function drawing(category, shown, icons) {
  const [holder, id] = [holders(category, shown), new Map(shown.map(({ name, number }) => [name, `${number}`]))];
  const touching = category.edges.filter(
    (edge) => edge.kind === "NEIGHBOR" && id.has(edge.source) && id.has(edge.target),
  );
  const one = (from, to) => touching.find(({ source, target }) => source === from && target === to)?.strength ?? 0;
  const strength = (a, b) => (one(a, b) + one(b, a)) / 2;
  const place = rings(shown[0].name, holder, strength);
  const nodes = shown.map(({ name, number, area, colour }) => ({
    data: { id: id.get(name), label: name, size: 62 + 36 * Math.sqrt(area), icon: icons[number], colour: rgb(colour) },
    position: place(name),
  }));
  const pairs = touching.filter(({ source, target }) => source < target || !one(target, source));
  const neighbours = pairs.map(({ source, target }) => {
    const [a, b] = [place(source), place(target)];
    const bend = Math.sign(a.x * b.y - a.y * b.x) * 0.25 * Math.hypot(a.x - b.x, a.y - b.y); // towards the middle
    return { data: { source: id.get(source), target: id.get(target), strength: strength(source, target), bend } };
  });
  const contains = [...holder].map(([part, above]) => ({ source: id.get(above), target: id.get(part) }));
  return [...nodes, ...neighbours, ...contains.map((data) => ({ data, classes: "arrow" }))];
}

/** An address may give a `part` by name. That is replaced by its `number`, which outlasts a rename. */
export function Parts({ category, given, amend }) {
  const level = LEVELS.find((one) => one.toLowerCase() === given.level) ?? "Fine";
  const start = startOf(given.examples, PAGE, category.occurrences);
  const [renaming, setRenaming] = useState(false);
  const close = () => setRenaming(false);
  const seen = useAnswer("examples", { id: category.id, start, count: PAGE });
  const icons = useAnswer("icons", { id: category.id }).answer;
  const chosen = category.parts.find(({ name, number }) => name === given.part || `${number}` === given.number);
  const choose = (part) => amend({ number: part?.number, part: null });
  useLayoutEffect(() => void (given.part && choose(chosen)), [given.part]);
  const turn = (to) => amend({ examples: to });
  const setLevel = (one) => amend({ level: one.toLowerCase() });

  const inLevel = (part) => (level === "Coarse" ? part.coarse : part.fine);
  const shown = category.parts.filter((p) => level === "All" || !p.number || p.coarse || inLevel(p) || p === chosen);
  const elements = useMemo(
    () => drawing(category, shown, icons ?? {}),
    [category, icons, `${shown.map((part) => part.number)}`],
  );
  const step = (by) => choose(beside(shown, chosen, by));
  useKeys({ ArrowRight: () => step(1), ArrowLeft: () => step(-1), Escape: choose, r: () => setRenaming(!!chosen) });

  function tile(example) {
    const path = (part) => example.parts.find((one) => one.name === part.name)?.path;
    const tinted = (chosen ? [chosen] : category.parts.filter(inLevel)).filter(path).sort((a, b) => b.area - a.area);
    const lit = chosen ? (path(chosen) ?? "") : example.outline;
    return html`
      <${Tile} picture=${example} lit=${lit} note=${lit ? null : "not seen here"}>
        ${tinted.map((part) => html`<${Tint} path=${path(part)} colour=${part.colour} />`)}
      <//>
    `;
  }
  const chip = (part) => html`
    <button class="chip" aria-pressed=${part === chosen} onClick=${() => choose(part === chosen ? undefined : part)}>
      <${Swatch} colour=${part.colour} />${part.name}
    </button>
  `;
  return html`
    <div class="split">
      <section class="card pinned">
        <header>
          <h2>Part graph</h2>
          <span class="legend"><i class="contains"></i>contains <i class="beside"></i>neighbours, by strength</span>
          <${Choice} label="Level" options=${LEVELS} value=${level} onChange=${setLevel} />
        </header>
        <${Diagram}
          label="The part graph"
          elements=${elements}
          chosen=${chosen && `${chosen.number}`}
          onChoose=${(id) => choose(shown.find((part) => `${part.number}` === id))}
        />
      </section>
      <section class="card">
        <header>
          <h2>${chosen?.name ?? "Examples"}</h2>
          ${chosen && html`<button onClick=${() => setRenaming(true)}>Name this part <kbd>R</kbd></button>`}
        </header>
        <p class="facts">
          ${
            chosen
              ? html`<${Facts} category=${category} part=${chosen} />`
              : html`Choose a part to light it up in every photo, or step with <kbd>←</kbd> <kbd>→</kbd>.`
          }
        </p>
        <div class="chips">${shown.map(chip)}</div>
        <${Await} state=${seen}>
          ${(examples) => html`<div class="tiles ${chosen ? "lit" : ""}">${examples.map(tile)}</div>`}
        <//>
        <${Pager} start=${start} size=${PAGE} total=${category.occurrences} onChange=${turn} />
      </section>
    </div>
    ${renaming && chosen && html`<${Rename} category=${category} part=${chosen.name} onClose=${close} />`}
  `;
}

function Facts({ category, part }) {
  const edges = category.edges.filter(({ kind, source }) => kind === "NEIGHBOR" && source === part.name);
  const strongest = edges.sort((one, other) => other.strength - one.strength).slice(0, 3);
  const listed = strongest.map(({ target, strength }) => `${target} (${strength.toFixed(2)})`).join(", ");
  const size = `Seen in ${part.support} of ${category.occurrences} examples, and ${percent(part.area)} of the object.`;
  return listed ? `${size} Next to ${listed}.` : size;
}
