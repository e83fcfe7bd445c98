// The Cypher box, with the named queries at hand and crops in the results.

import { useState } from "preact/hooks";
import { placeOf } from "../outlines.js";
import { post, useAnswer, useEvent, useWork } from "../server.js";
import { Act, Await, counted, Empty, Heading, html, Pager, startOf, Tile } from "../ui.js";

const PAGE = 20; // rows
const FIRST = `MATCH (r:Region)-[:INSTANCE_OF]->(p:Part)<-[:HAS_PART]-(c:Category)
WHERE p.coarse
RETURN r.pgid AS region, c.name AS category, p.name AS part, p.support AS support
LIMIT 20`;

const NAMES = ["category", "part", "photo"]; // parameters that are text, even if they read as a number

/** JSON if it is that, and otherwise text. */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const needed = (cypher) => [...new Set([...cypher.matchAll(/\$(\w+)/g)].map((found) => found[1]))];

export function Query(address) {
  const categories = useAnswer("categories").answer ?? [];
  const page = (questions) => html`<${Console} questions=${questions} categories=${categories} ...${address} />`;
  return html`
    <${Heading} title="Query" facts="Cypher that only reads. Regions and detections in a result appear as crops." />
    <${Await} state=${useAnswer("questions")}>${page}<//>
  `;
}

/** The address has the `text` or the `named` query, each `$parameter`, and `run` if its rows are to be shown. */
function Console({ questions, categories, given, amend }) {
  const named = questions.find(({ name }) => name === given.named);
  const text = named?.cypher.replace(/\n {8}/g, "\n") ?? given.text ?? FIRST;
  const typed = (name) => given[`$${name}`] ?? (name === "category" ? (categories[0]?.name ?? "") : "");
  function value(name) {
    if (!NAMES.includes(name)) return parsed(typed(name).trim());
    return categories.some((category) => category.name === typed(name)) ? typed(name) : typed(name).trim();
  }
  const parameters = Object.fromEntries(needed(text).map((name) => [name, value(name)]));
  const asked = given.run && { query: named?.name ?? text, parameters };
  const result = useWork(async (signal) => asked && post("query", asked, signal), [asked, given.run]);
  const running = asked && !result.answer && !result.error;
  const [earlier, setEarlier] = useState(); // the rows of the last run, which stay for reference while it is edited
  useEvent(window, "popstate", () => setEarlier());

  /** A query that has run keeps its entry in the browser's history. */
  function change(changes) {
    if (given.run) setEarlier(result.answer);
    amend({ run: null, start: null, ...changes }, { push: Boolean(given.run) });
  }
  const filled = (names) => Object.fromEntries(names.map((name) => [`$${name}`, typed(name)]));
  function choose({ name, parameters }) {
    change({ named: name, text: null, ...filled(parameters), run: parameters.every(typed) ? 1 : null });
    setEarlier();
  }
  function submit(event) {
    event.preventDefault();
    if (!running) amend({ ...filled(needed(text)), run: (Number(given.run) || 0) + 1, start: null });
    setEarlier();
  }
  const field = (name) => html`
    <label key=${name}>
      ${name}
      <input
        list=${name === "category" && "categories"}
        value=${typed(name)}
        required=${NAMES.includes(name)}
        onInput=${(event) => change({ [`$${name}`]: event.target.value })}
      />
    </label>
  `;
  const entry = (question) => html`
    <button aria-pressed=${question === named} onClick=${() => choose(question)}>
      <b>${question.name}</b> <span>${question.answers}</span>
    </button>
  `;
  function shortcut(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }
  const rows = (answer) => html`<${Rows} ...${answer} given=${given} amend=${amend} />`;
  const outdated = () => html`
    <p class="facts">These rows are from before the query was changed.</p>
    <div class="stack outdated">${rows(earlier)}</div>
  `;
  return html`
    <div class="split asking">
      <nav class="card questions pinned" aria-label="Named queries">${questions.map(entry)}</nav>
      <div class="stack">
        <form class="card" onSubmit=${submit} onKeyDown=${shortcut}>
          <textarea
            aria-label="Cypher"
            rows="5"
            spellcheck=${false}
            value=${text}
            onInput=${(event) => change({ text: event.target.value, named: null })}
          />
          <div class="actions">
            ${needed(text).map(field)}
            <datalist id="categories">${categories.map(({ name }) => html`<option value=${name} />`)}</datalist>
            <button class="primary" disabled=${running}>Run <kbd>Ctrl ↵</kbd></button>
            ${running && html`<${Act} onClick=${() => amend({ run: null })}>Cancel<//>`}
          </div>
        </form>
        ${asked ? html`<${Await} state=${result} text="Running">${rows}<//>` : earlier && outdated()}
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

/** The state in which a crop opens its photo: with the same region or outline chosen. */
function chosenIn({ key, region, category, box }) {
  if (region != null) return { tab: "regions", region, levels: 0 };
  return category && { at: placeOf({ photo: key, category: { id: category }, box }) };
}

/** `about` is what a named query's rows are all about, though they do not repeat it. */
function Rows({ columns, rows, cut, about, unsaved, given, amend }) {
  const start = startOf(given.start, PAGE, rows.length);
  const page = rows.slice(start, start + PAGE);
  const asked = { rows: page.map((row) => ({ ...about, ...row })) };
  const drawn = useWork((signal) => post("crops", asked, signal), asked);
  const crops = drawn.answer?.some((own) => own.length) && drawn.answer;
  if (!rows.length) {
    const advice = "The store has no saved detections. Add a photo here, or run `partgraph detect --save`.";
    return html`<${Empty} title="No rows" text=${unsaved ? advice : "Nothing in the store matches the query."} />`;
  }
  const crop = (one) => html`<${Tile} picture=${one} lit=${one.outline} note="" state=${chosenIn(one)} />`;
  const row = (values, n) => html`
    <tr>
      ${crops && html`<td><div class="crops">${crops[n].map(crop)}</div></td>`}
      ${columns.map((column) => html`<${Cell} value=${values[column]} />`)}
    </tr>
  `;
  const head = (column) => html`<th class=${typeof page[0][column] === "number" && "number"}>${column}</th>`;
  return html`
    <div class="card scrolling">
      <p class="facts">${counted(rows.length, "row")}${cut && ", and more that are not shown"}</p>
      <table>
        <thead><tr>${crops && html`<th></th>`}${columns.map(head)}</tr></thead>
        <tbody>${page.map(row)}</tbody>
      </table>
    </div>
    ${drawn.error && html`<${Await} state=${drawn} />`}
    <${Pager} start=${start} size=${PAGE} total=${rows.length} onChange=${(to) => amend({ start: to })} />
  `;
}
