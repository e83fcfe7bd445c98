// Labelling a store: how far it has come, and the way to a photo, to learning and to the data set.

import { useEffect, useState } from "preact/hooks";
import { count, link } from "../address.js";
import { Chooser } from "../batches.js";
import { Learn, useJob, WriteDataset } from "../jobs.js";
import { Editor, openNext } from "../label/editor.js";
import { saveAll } from "../label/sheet.js";
import { COPIES, useAnswer } from "../server.js";
import {
  Act,
  Await,
  Bar,
  Beginning,
  Choice,
  counted,
  Empty,
  figure,
  Heading,
  html,
  Pager,
  Picture,
  startOf,
  useKeys,
} from "../ui.js";

const PAGE = 30; // photos
const FILTERS = { All: null, "To do": "no", Approved: "yes" }; // and whether their photos are complete

export const Label = (address) => html`<${address.given.key ? Editor : Overview} ...${address} />`;

function Overview({ given, amend }) {
  const [state, job] = [useAnswer("approval"), useJob()];
  const categories = (useAnswer("heads").answer ?? []).filter(({ kind }) => kind === "learned");
  const [asking, ask] = useState();
  useEffect(() => void saveAll(), []);
  const { approved, started, photos } = state.answer ?? {};
  const begin = () => approved < photos && openNext();
  useKeys({ Enter: begin });

  const empty = html`
    <section class="card welcome">
      <h2>Drop a folder of photos here</h2>
      <div class="actions">
        <${Chooser} class="primary" atOnce folder>Choose a folder<//>
        <${Chooser} atOnce>Choose photos<//>
      </div>
      <p class="facts">Copies are kept in <code>${COPIES}</code></p>
    </section>
    <${Beginning} />
  `;
  const filled = () => html`
    <section class="card progress">
      <div>
        <h2>${figure(approved)} of ${counted(photos, "photo")} approved</h2>
        <${Bar} value=${approved / photos} />
        <p class="facts">${started > 0 && `${figure(started)} more begun. `}Each label teaches the model.</p>
      </div>
      <${Act} class=${approved < photos && "primary"} disabled=${approved === photos} onClick=${begin}>
        ${approved || started ? "Go on labelling" : "Start labelling"} <kbd>Enter</kbd>
      <//>
      <button disabled=${job} onClick=${() => ask("learn")}>Learn</button>
      <button class=${approved === photos && "primary"} disabled=${job} onClick=${() => ask("dataset")}>
        Write the data set
      </button>
    </section>
    <${Grid} given=${given} amend=${amend} />
  `;
  return html`
    <${Heading} title="Label" facts="From a folder of photos to an approved data set.">
      ${photos > 0 && html`<${Chooser} atOnce folder>Add a folder<//><${Chooser} atOnce>Add photos<//>`}
    <//>
    <${Await} state=${state}>${() => (photos ? filled() : empty)}<//>
    ${asking === "learn" && html`<${Learn} categories=${categories} photos=${photos} onClose=${() => ask()} />`}
    ${asking === "dataset" && html`<${WriteDataset} approval=${state.answer} onClose=${() => ask()} />`}
  `;
}

function Grid({ given: { complete = null, start: asked }, amend }) {
  const start = count(asked);
  const state = useAnswer("photos", { complete, start, count: PAGE });
  const within = state.answer ? startOf(asked, PAGE, state.answer.total) : start;
  useEffect(() => void (within !== start && amend({ start: within })), [within, start]);
  const badge = ({ complete, labels }) =>
    html`<b class="badge ${complete ? "found" : "near"}">${complete && "✓ "}${counted(labels, "label")}</b>`;
  const tile = (photo) => html`
    <a class="tile" key=${photo.key} href=${link("label", { key: photo.key })} title=${photo.name}>
      <${Picture} picture=${photo} fill />
      <span>${photo.name}</span>
      ${(photo.complete || photo.labels > 0) && badge(photo)}
    </a>
  `;
  const tiles = ({ photos, total }) => html`
    <div class="tiles large">${photos.map(tile)}</div>
    <${Pager} start=${within} size=${PAGE} total=${total} onChange=${(to) => amend({ start: to }, { push: true })} />
  `;
  const why = complete === "yes" ? "None is approved yet." : "All are approved.";
  const none = html`<${Empty} title="No photos" text=${why} />`;
  const shown = Object.keys(FILTERS).find((name) => FILTERS[name] === complete);
  const choose = (name) => amend({ complete: FILTERS[name], start: null }, { push: true });
  return html`
    <div class="actions filter">
      <${Choice} label="Photos" options=${Object.keys(FILTERS)} value=${shown} onChange=${choose} />
    </div>
    <${Await} state=${state}>${(page) => (page.total ? tiles(page) : none)}<//>
  `;
}
