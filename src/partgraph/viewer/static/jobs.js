// Learning, and writing the data set. Each runs in the server, so it outlasts a reload and is shown on every page.

import { useEffect, useState } from "preact/hooks";
import { Dialog } from "./dialogs.js";
import { saveAll } from "./label/sheet.js";
import { tell } from "./notices.js";
import { FOLDER, FORMATS, get, post, store, useNews } from "./server.js";
import { Act, Bar, counted, figure, html } from "./ui.js";

const POLL = 400; // milliseconds

let running; // the job as the server last described it

function show(job) {
  running = job;
  store.dispatchEvent(new Event("job"));
}

async function follow(job) {
  try {
    for (; job.running; job = await get("job", { id: job.id })) {
      show(job);
      await new Promise((resolve) => setTimeout(resolve, POLL));
    }
    tell({ text: job.outcome, failed: job.failed });
  } catch (error) {
    tell({ text: `${job.title} may not have ended. ${error.message}`, failed: true });
  }
  show();
  store.dispatchEvent(new Event("change"));
}

async function start(route, body) {
  await saveAll();
  follow(await post(route, body));
}

export function useJob() {
  useNews("job");
  return running;
}

export function Job() {
  const job = useJob();
  useEffect(
    () =>
      void get("job").then(
        (one) => one.running && follow(one),
        () => undefined,
      ),
    [],
  );
  if (!job) return;
  const { id, stage, done, total, steps, seconds, cancelled } = job;
  const cancel = () => post("job/cancel", { id }).catch((error) => tell({ text: error.message, failed: true }));
  const extent = total > 1 ? `${figure(done)} of ${figure(total)}` : `step ${figure(steps)}`;
  const clock = `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  return html`
    <div class="job" role="status">
      <span class="waiting">${cancelled ? "Stopping" : stage}, ${extent}</span>
      ${total > 1 && html`<${Bar} value=${done / total} />`}
      <span class="facts number">${clock}</span>
      <${Act} disabled=${cancelled} onClick=${cancel}>Cancel<//>
    </div>
  `;
}

export function Learn({ categories, photos, onClose }) {
  const [id, setId] = useState("");
  const submit = () => start("learn", { id: id || null });
  return html`
    <${Dialog} title="Learn from all photos" action="Learn" onSubmit=${submit} onClose=${onClose}>
      <select aria-label="What to learn" value=${id} onChange=${({ target }) => setId(target.value)}>
        <option value="">Every object that recurs</option>
        ${categories.map((category) => html`<option value=${category.id}>More of ${category.name}</option>`)}
      </select>
      <p class="facts">
        This looks through ${counted(photos, "photo")} without needing labels, and changes none of yours. You can go on
        labelling while it runs.
      </p>
    <//>
  `;
}

export function WriteDataset({ approval: { approved, photos }, onClose }) {
  const [name, setName] = useState("partgraph-dataset");
  const [formats, setFormats] = useState(FORMATS.slice(0, 1));
  const [val, setVal] = useState("20");
  const [only, setOnly] = useState(approved > 0);
  const submit = () => start("dataset", { name: name.trim(), formats, val: Number(val) / 100, approved_only: only });
  const toggle = (format) =>
    formats.includes(format) ? formats.filter((one) => one !== format) : [...formats, format];
  const option = (format) => html`
    <label>
      <input type="checkbox" checked=${formats.includes(format)} onChange=${() => setFormats(toggle(format))} />
      ${format}
    </label>
  `;
  const extent = (value, text, disabled) => html`
    <label>
      <input type="radio" name="of" checked=${only === value} disabled=${disabled} onChange=${() => setOnly(value)} />
      ${text}
    </label>
  `;
  return html`
    <${Dialog} title="Write the data set" action="Write" onSubmit=${submit} onClose=${onClose}>
      <label class="field">
        <span>A folder in <code>${FOLDER}</code></span>
        <input required value=${name} onInput=${({ target }) => setName(target.value)} />
      </label>
      <fieldset>
        <legend>Photos</legend>
        ${extent(true, `The ${figure(approved)} approved`, !approved)}
        ${extent(false, `All ${figure(photos)}, completed by the model`)}
      </fieldset>
      <fieldset>
        <legend>Formats</legend>
        ${FORMATS.map(option)}
      </fieldset>
      <label class="field">
        <span>Per cent of the photos for validation</span>
        <input type="number" required min="0" max="99" value=${val} onInput=${({ target }) => setVal(target.value)} />
      </label>
    <//>
  `;
}
