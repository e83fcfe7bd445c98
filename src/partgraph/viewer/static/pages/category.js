// One category: its heading, and a tab for each way to look at it.

import { useState } from "preact/hooks";
import { Merge, Rename } from "../corrections.js";
import { useAnswer } from "../server.js";
import { Await, counted, Heading, html, link } from "../ui.js";
import { Closure } from "./closure.js";
import { Parts } from "./parts.js";
import { Review } from "./review.js";
import { History } from "./revisions.js";

export function Category({ given }) {
  const state = useAnswer("category", { name: given.name });
  return html`<${Await} state=${state}>${(category) => html`<${Tabs} category=${category} given=${given} />`}<//>`;
}

function Tabs({ category, given }) {
  const { name, revision, occurrences, parts, kind } = category;
  const [abstracted, learned] = [kind === "abstracted", kind === "learned"];
  const [asking, ask] = useState();
  const others = (useAnswer("categories").answer ?? []).map((other) => other.name).filter((other) => other !== name);
  const tabs = { ...(abstracted && { Closure }), Parts, ...(learned && { Review }), Revisions: History };
  const tab = Object.keys(tabs).find((one) => one.toLowerCase() === (given.part ? "parts" : given.tab));
  const shown = tab ?? Object.keys(tabs)[0];
  const size = `${counted(occurrences, abstracted ? "exemplar" : "example")} · ${counted(parts.length, "part")}`;
  return html`
    <${Heading} above="Categories" title=${name} facts="${size} · revision ${revision}">
      <a class="button" href=${link("photos", { category: name })}>Its photos</a>
      <button onClick=${() => ask("name")}>Rename</button>
      ${learned && html`<button disabled=${!others.length} onClick=${() => ask("merge")}>Merge</button>`}
    <//>
    <nav class="tabs" aria-label="Views">
      ${Object.keys(tabs).map((one) => {
        const href = link("category", { name, tab: one.toLowerCase() });
        return html`<a href=${href} aria-current=${one === shown && "page"}>${one}</a>`;
      })}
    </nav>
    <${tabs[shown]} category=${category} name=${name} given=${given} />
    ${asking === "name" && html`<${Rename} name=${name} onClose=${() => ask()} />`}
    ${asking === "merge" && html`<${Merge} name=${name} others=${others} onClose=${() => ask()} />`}
  `;
}
