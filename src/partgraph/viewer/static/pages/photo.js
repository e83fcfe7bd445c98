// One photo, stored or just dropped in: what was found in it, and its regions.

import { useState } from "preact/hooks";
import { tell } from "../corrections.js";
import { get, upload, useAnswer, useWork } from "../server.js";
import { Await, counted, Empty, go, Heading, html } from "../ui.js";
import { Detections } from "./detections.js";
import { Hierarchy } from "./hierarchy.js";

export function Photo({ given: { key } }) {
  const route = `photos/${encodeURIComponent(key)}`;
  const [state, found] = [useWork(() => get(route), []), useAnswer(`${route}/candidates`)];
  const regions = () => get(`${route}/regions`);
  const page = (photo) => html`<${Tabs} photo=${photo} found=${found} regions=${regions} stored />`;
  return html`<${Await} state=${state}>${page}<//>`;
}

export function Dropped({ file }) {
  const state = useWork(async () => file && upload("preview", file), [file]);
  if (!file)
    return html`<${Empty} title="Drop a photo here" text="It is searched for every category, and is not stored." />`;
  const keep = () =>
    upload("photos", file).then(
      ({ key }) => go("photo", { key }),
      (error) => tell({ text: error.message, failed: true }),
    );
  const page = (photo) => html`
    <${Tabs} photo=${photo} found=${{ answer: photo.candidates }} regions=${async () => photo.regions}>
      <button onClick=${keep}>Add to the store</button>
    <//>
  `;
  return html`<${Await} state=${state} text="Looking at ${file.name}">${page}<//>`;
}

function Tabs({ photo, found, regions, stored, children }) {
  const [tab, setTab] = useState("Detections");
  const facts = `${photo.size.join(" × ")} pixels · ${counted(photo.count, "region")}${stored ? "" : " · not stored"}`;
  return html`
    <${Heading} above="Photos" title=${photo.picture.name} facts=${facts}>${children}<//>
    <nav class="tabs" aria-label="Views">
      ${["Detections", "Regions"].map(
        (one) => html`<button aria-current=${one === tab && "page"} onClick=${() => setTab(one)}>${one}</button>`,
      )}
    </nav>
    ${
      tab === "Regions"
        ? html`<${Hierarchy} picture=${photo.picture} regions=${regions} />`
        : html`<${Detections} picture=${photo.picture} found=${found} stored=${stored} />`
    }
  `;
}
