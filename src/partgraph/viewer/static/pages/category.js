// One category: its heading, and a tab for each way to look at it.

import { useLayoutEffect, useState } from "preact/hooks";
import { link } from "../address.js";
import { Merge, Rename } from "../dialogs.js";
import { useAnswer } from "../server.js";
import { Await, counted, Heading, html, Tabs, Waiting } from "../ui.js";
import { Closure } from "./closure.js";
import { Parts } from "./parts.js";
import { Review } from "./review.js";
import { History } from "./revisions.js";

/** An address may give the `name`. It is replaced by the `id`, which outlasts a rename. */
export function Category({ given, amend }) {
  const state = useAnswer("category", { id: given.id, name: given.name });
  useLayoutEffect(() => void (state.answer && amend({ id: state.answer.id, name: null })), [state.answer]);
  const page = (category) =>
    given.id ? html`<${Views} category=${category} given=${given} amend=${amend} />` : html`<${Waiting} />`;
  return html`<${Await} state=${state}>${page}<//>`;
}

function Views({ category, given, amend }) {
  const { id, name, revision, occurrences, parts, kind } = category;
  const [abstracted, learned] = [kind === "abstracted", kind === "learned"];
  const [asking, ask] = useState();
  const others = (useAnswer("categories").answer ?? []).filter((other) => other.id !== id && other.kind === "learned");
  const tabs = { ...(abstracted && { Closure }), Parts, ...(learned && { Review }), Revisions: History };
  const names = Object.keys(tabs);
  const shown = names.find((one) => one.toLowerCase() === given.tab) ?? names[0];
  const size = `${counted(occurrences, abstracted ? "exemplar" : "example")} · ${counted(parts.length, "part")}`;
  return html`
    <${Heading} above="Categories" title=${name} facts="${size} · revision ${revision}">
      <a class="button" href=${link("photos", { category: id })}>Its photos</a>
      <button onClick=${() => ask("name")}>Rename</button>
      ${learned && html`<button disabled=${!others.length} onClick=${() => ask("merge")}>Merge</button>`}
    <//>
    <${Tabs} page="category" given=${given} names=${names} shown=${shown} />
    <${tabs[shown]} category=${category} given=${given} amend=${amend} />
    ${asking === "name" && html`<${Rename} category=${category} onClose=${() => ask()} />`}
    ${asking === "merge" && html`<${Merge} category=${category} others=${others} onClose=${() => ask()} />`}
  `;
}
