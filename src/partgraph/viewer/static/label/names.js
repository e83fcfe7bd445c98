// The categories and the parts that outlines can be given: their order, their colours, and asking for a new one.

import { useLayoutEffect, useState } from "preact/hooks";
import { Dialog } from "../dialogs.js";
import { get, useAnswer, useNews, useWork } from "../server.js";
import { html } from "../ui.js";

const [FIRST_HUE, GOLDEN_ANGLE] = [215, 137.5]; // degrees; near places get hues that are far apart

const orders = new Map(); // Names keep the place, and so the key and the colour, that they first had in this tab.

function orderOf(owner, names = []) {
  if (!orders.has(owner)) orders.set(owner, []);
  const order = orders.get(owner);
  for (const name of names) if (!order.includes(name)) order.push(name);
  return order;
}

const ordered = (owner, names) => orderOf(owner, names).filter((name) => names.includes(name));

const hue = (place) => `oklch(78% 0.17 ${FIRST_HUE + GOLDEN_ANGLE * place})`; // All are light, to stand out on a halo.

export const categoryColour = (name) => hue(orderOf(null, [name]).indexOf(name));

/** While there is one category, each object has its own colour, which shows whether two that touch are one outline. */
export const objectColour = ({ sheet, categories }, { id, category }) =>
  categories.all.length > 1 ? categoryColour(category) : hue(orderOf(sheet, [id]).indexOf(id));

export const partColour = (category, name) => hue(orderOf(category, [name]).indexOf(name) + 1.5);

/** What categories and parts have alike. `need` does some work with the active name, or first asks for one. */
function naming(all, active, choose, question, ask) {
  const askFor = (then) => ask({ ...question, names: all, onName: (name) => (choose(name), then?.(name)) });
  return { all, active, choose, askFor, need: (then) => (active ? then(active) : askFor(then)) };
}

/** The address has the `category`'s id, which outlasts a rename, and its `name`, for one that is not stored. */
export function useCategories(sheet, atFirst, given, amend, ask) {
  const stored = useAnswer("heads").answer ?? atFirst;
  const learned = stored.filter(({ kind }) => kind === "learned");
  const ids = new Map(learned.map(({ id, name }) => [name, id]));
  sheet.ids = new Map([...sheet.ids, ...ids]);
  const asked = learned.find(({ id }) => id === given.category)?.name ?? given.name;
  const all = ordered(null, [...ids.keys(), ...sheet.labels.map(({ category }) => category), asked].filter(Boolean));
  const active = asked || all[0];
  const choose = (name) => amend({ category: ids.get(name), name });
  useLayoutEffect(() => void (active && choose(active)), [active, ids.get(active)]);
  const barred = stored.filter(({ kind }) => kind !== "learned").map(({ name }) => name);
  function askWhere({ category }, onName) {
    const names = all.filter((name) => name !== category);
    ask({ title: `Move this ${category} to`, action: "Move", names, barred, onName });
  }
  return { ...naming(all, active, choose, { title: "Name a category", action: "Use", barred }, ask), askWhere };
}

/** Parts are on while an object is chosen and the address has `part`, which may be empty. */
export function useParts(sheet, category, given, amend, ask) {
  const [isOn, id] = [Boolean(category) && given.part !== undefined, sheet.ids.get(category)];
  const taught = async (signal) => (isOn && id ? get("taught", { id }, signal) : []);
  const { answer = [] } = useWork(taught, [isOn, id], useNews("change"));
  const used = sheet.labels
    .filter((one) => one.category === category)
    .flatMap(({ parts }) => parts.map(({ name }) => name));
  const all = ordered(category ?? "", [...answer, ...used, isOn && given.part].filter(Boolean));
  const question = { title: `Name a part of ${category}`, action: "Use" };
  return { ...naming(all, given.part || undefined, (part) => amend({ part }), question, ask), isOn };
}

export function Naming({ title, action, names, barred = [], onName, onClose }) {
  const [typed, setTyped] = useState("");
  function submit() {
    const name = typed.trim();
    if (!name || /\p{C}/u.test(name)) throw new Error("A name needs a printable character, and can have no other.");
    if (barred.includes(name)) throw new Error(`${name} is an abstracted class or a texel, which takes no labels.`);
    onName(name);
  }
  const offered = names.filter((name) => name.toLowerCase().includes(typed.trim().toLowerCase()));
  const type = ({ target }) => setTyped(target.value);
  const pick = (name) => () => (onName(name), onClose());
  return html`
    <${Dialog} title=${title} action=${action} onSubmit=${submit} onClose=${onClose}>
      <input aria-label="Name" required maxlength="200" value=${typed} onInput=${type} />
      <div class="chips">
        ${offered.map((name) => html`<button type="button" class="chip" onClick=${pick(name)}>${name}</button>`)}
      </div>
    <//>
  `;
}
