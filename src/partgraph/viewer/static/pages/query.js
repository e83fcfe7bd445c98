// The Cypher box, with the named queries at hand and crops in the results.

import { useState } from "preact/hooks";
import { post, useAnswer, useWork } from "../server.js";
import { Await, counted, Empty, Heading, html, Pager, Tile, Waiting } from "../ui.js";

const PAGE = 20; // rows
const FIRST = `MATCH (r:Region)-[:INSTANCE_OF]->(p:Part)<-[:HAS_PART]-(c:Category)
WHERE p.coarse
RETURN r.pgid AS region, c.name AS category, p.name AS part, p.support AS support
LIMIT 20`;

let kept = { text: FIRST, values: {} }; // so that a look at a photo does not lose the query

/** JSON if it is that, and otherwise text. */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function Query() {
  const [state, setState] = useState({ ...kept, running: false });
  const change = (changed) => setState((old) => (kept = { ...old, ...changed }));
  const { text, named, values, running, result } = state;
  const [questions, categories] = [useAnswer("questions").answer ?? [], useAnswer("categories").answer ?? []];
  const needed = (cypher) => [...new Set([...cypher.matchAll(/\$(\w+)/g)].map((found) => found[1]))];
  const value = (name) => values[`$${name}`] ?? (name === "category" ? (categories[0]?.name ?? "") : "");

  async function run(cypher, question) {
    const read = (name) =>
      question || ["category", "part", "photo"].includes(name) ? value(name) : parsed(value(name));
    const parameters = Object.fromEntries(needed(cypher).map((name) => [name, read(name)]));
    change({ running: true });
    const outcome = await post("query", { query: question?.name ?? cypher, parameters }).then(
      (answer) => ({ answer: { ...answer, parameters } }),
      (error) => ({ error }),
    );
    change({ running: false, result: outcome });
  }
  function choose(question) {
    const cypher = question.cypher.replace(/\n {8}/g, "\n");
    change({ text: cypher, named: question, result: null });
    if (question.parameters.every(value)) run(cypher, question);
  }
  function submit(event) {
    event.preventDefault();
    if (!running) run(text, named);
  }
  const field = (name) => html`
    <label>
      ${name}
      <input
        list=${name === "category" && "categories"}
        value=${value(name)}
        onInput=${(event) => change({ values: { ...values, [`$${name}`]: event.target.value } })}
      />
    </label>
  `;
  const entry = (question) => html`
    <button aria-pressed=${question.name === named?.name} disabled=${running} onClick=${() => choose(question)}>
      <b>${question.name}</b> <span>${question.answers}</span>
    </button>
  `;
  return html`
    <${Heading} title="Query" facts="Cypher that only reads. Regions and detections in a result appear as crops." />
    <div class="split asking">
      <nav class="card questions pinned" aria-label="Named queries">${questions.map(entry)}</nav>
      <div class="stack">
        <form class="card" onSubmit=${submit}>
          <textarea
            aria-label="Cypher"
            rows="5"
            spellcheck=${false}
            value=${text}
            onInput=${(event) => change({ text: event.target.value, named: null })}
            onKeyDown=${(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
          />
          <div class="actions">
            ${needed(text).map(field)}
            <datalist id="categories">${categories.map(({ name }) => html`<option value=${name} />`)}</datalist>
            <button class="primary" disabled=${running}>Run <kbd>Ctrl ↵</kbd></button>
          </div>
        </form>
        ${
          running
            ? html`<${Waiting} text="Running" />`
            : result && html`<${Await} state=${result}>${(answer) => html`<${Rows} ...${answer} />`}<//>`
        }
      </div>
    </div>
  `;
}

function Cell({ value }) {
  if (typeof value === "number") return html`<td class="number">${Number(value.toFixed(4)) || value}</td>`;
  if (value === null || typeof value !== "object")
    return html`<td>${value === null ? html`<i>null</i>` : `${value}`}</td>`;
  const summary = Array.isArray(value) ? counted(value.length, "item") : `${value.name ?? value.pgid ?? "{…}"}`;
  return html`<td><details><summary>${summary}</summary><pre>${JSON.stringify(value, null, 1)}</pre></details></td>`;
}

function Rows({ columns, rows, cut, parameters }) {
  const [start, setStart] = useState(0);
  const page = rows.slice(start, start + PAGE);
  const asked = { rows: page.map((row) => ({ ...parameters, ...row })) };
  const drawn = useWork(async () => ({ start, crops: await post("crops", asked) }), [start]);
  const crops = drawn.answer?.start === start && drawn.answer.crops.some((own) => own.length) && drawn.answer.crops;
  if (!rows.length)
    return html`<${Empty} title="No rows" text=${"Queries about detections need `partgraph detect --save` first."} />`;
  const crop = (one) => html`<${Tile} picture=${one} lit=${one.outline} note="" />`;
  const row = (values, n) => html`
    <tr>
      ${crops && html`<td><div class="crops">${crops[n].map(crop)}</div></td>`}
      ${columns.map((column) => html`<${Cell} value=${values[column]} />`)}
    </tr>
  `;
  const head = (column) => html`<th class=${typeof page[0][column] === "number" && "number"}>${column}</th>`;
  return html`
    <div class="card scrolling">
      <p class="facts">${counted(rows.length, "row")}${cut && ", and more that the command line gives"}</p>
      <table>
        <thead><tr>${crops && html`<th></th>`}${columns.map(head)}</tr></thead>
        <tbody>${page.map(row)}</tbody>
      </table>
    </div>
    ${drawn.error && html`<${Await} state=${drawn} />`}
    <${Pager} start=${start} count=${PAGE} total=${rows.length} onChange=${setStart} />
  `;
}
