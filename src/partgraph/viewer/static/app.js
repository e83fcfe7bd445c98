// The frame of every page, and which page an address stands for.

import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Notice } from "./corrections.js";
import { Category } from "./pages/category.js";
import { Gallery } from "./pages/gallery.js";
import { Dropped, Photo } from "./pages/photo.js";
import { Photos } from "./pages/photos.js";
import { Query } from "./pages/query.js";
import { Revisions } from "./pages/revisions.js";
import { Taxonomy } from "./pages/taxonomy.js";
import { useEvent } from "./server.js";
import { Empty, go, html, link } from "./ui.js";

const MARK = new URL("mark.svg", import.meta.url);
const SECTIONS = {
  Categories: { categories: Gallery, category: Category },
  Photos: { photos: Photos, photo: Photo, dropped: Dropped },
  Taxonomy: { taxonomy: Taxonomy },
  Query: { query: Query },
  Revisions: { revisions: Revisions },
};

const Missing = () => html`<${Empty} title="Nothing here" text="The viewer has no such page." />`;

function App() {
  const [hash, setHash] = useState(location.hash);
  const [file, setFile] = useState();
  const [dragging, setDragging] = useState(false);
  const address = new URL(hash.slice(1) || "/categories", location.origin);
  const [page, given] = [address.pathname.slice(1), Object.fromEntries(address.searchParams)];
  const section = Object.keys(SECTIONS).find((name) => Object.hasOwn(SECTIONS[name], page));
  const subject = `${page} ${given.name} ${given.key}`;

  function open(chosen) {
    setDragging(false);
    if (!chosen) return;
    setFile(chosen);
    go("dropped", { key: Date.now() });
  }
  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") open(event.dataTransfer.files[0]);
    else setDragging(true);
  }
  useEvent(window, "hashchange", () => setHash(location.hash));
  useEvent(window, "dragover", drag);
  useEvent(window, "drop", drag);
  useEvent(window, "dragleave", (event) => event.relatedTarget || setDragging(false));
  useEffect(() => void scrollTo(0, 0), [subject, given.start]);
  useEffect(() => void (document.title = `${given.name ?? section ?? "Not found"} · partgraph`));

  return html`
    <header class="top">
      <a class="brand" href=${link("categories")}><img src=${MARK} alt="" />partgraph</a>
      <nav aria-label="Sections">
        ${Object.keys(SECTIONS).map(
          (name) => html`<a href=${link(name.toLowerCase())} aria-current=${name === section && "page"}>${name}</a>`,
        )}
      </nav>
      <label class="button primary">
        Try a photo
        <input type="file" onChange=${({ target }) => (open(target.files[0]), (target.value = ""))} />
      </label>
    </header>
    <main key=${subject}><${section ? SECTIONS[section][page] : Missing} given=${given} file=${file} /></main>
    <${Notice} />
    ${dragging && html`<div class="dropping">Drop a photo to see what is in it</div>`}
  `;
}

render(html`<${App} />`, document.body);
