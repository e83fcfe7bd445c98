// The frame of every page, and which page an address stands for.

import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { link, useAddress } from "./address.js";
import { areStoredAtOnce, Chooser, openDrop } from "./batches.js";
import { undo, useLastStep } from "./corrections.js";
import { Job } from "./jobs.js";
import { Notices } from "./notices.js";
import { Category } from "./pages/category.js";
import { Dropped } from "./pages/dropped.js";
import { Gallery } from "./pages/gallery.js";
import { Label } from "./pages/label.js";
import { Photo } from "./pages/photo.js";
import { Photos } from "./pages/photos.js";
import { Query } from "./pages/query.js";
import { Revisions } from "./pages/revisions.js";
import { Taxonomy } from "./pages/taxonomy.js";
import { useEvent } from "./server.js";
import { Act, Empty, html } from "./ui.js";

const MARK = new URL("mark.svg", import.meta.url);
const SECTIONS = {
  Label: { label: Label },
  Categories: { categories: Gallery, category: Category },
  Photos: { photos: Photos, photo: Photo, dropped: Dropped },
  Taxonomy: { taxonomy: Taxonomy },
  Query: { query: Query },
  Revisions: { revisions: Revisions },
};

const Missing = () => html`<${Empty} title="Nothing here" text="The viewer has no such page." />`;

function Undo() {
  const step = useLastStep();
  const label = `Undo: ${step?.text}`;
  return step && html`<${Act} class="undo" title=${label} onClick=${() => undo(step)}><span>${label}</span><//>`;
}

function DropZone() {
  const [dragging, setDragging] = useState(false);
  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setDragging(event.type !== "drop");
    if (event.type === "drop") openDrop(event.dataTransfer);
  }
  useEvent(window, "dragover", drag);
  useEvent(window, "drop", drag);
  useEvent(window, "dragleave", (event) => event.relatedTarget || setDragging(false));
  const purpose = areStoredAtOnce() ? "add them" : "see what is in them";
  return dragging && html`<div class="dropping">Drop photos or a folder to ${purpose}</div>`;
}

function App() {
  const { page, given, subject, amend } = useAddress();
  const section = Object.keys(SECTIONS).find((name) => Object.hasOwn(SECTIONS[name], page));
  useEffect(() => void scrollTo(0, 0), [subject, given.start]);
  return html`
    <header class="top">
      <a class="brand" href=${link("label")}><img src=${MARK} alt="" />partgraph</a>
      <nav aria-label="Sections">
        ${Object.keys(SECTIONS).map(
          (name) => html`<a href=${link(name.toLowerCase())} aria-current=${name === section && "page"}>${name}</a>`,
        )}
      </nav>
      <${Job} />
      ${!(page === "label" && given.key) && html`<${Undo} />`}
      <${Chooser} atOnce=${false}>Try a photo<//>
    </header>
    <main key=${subject}><${section ? SECTIONS[section][page] : Missing} given=${given} amend=${amend} /></main>
    <${Notices} />
    <${DropZone} />
  `;
}

render(html`<${App} />`, document.body);
