// One photo: what was found in it, and its regions.

import { link } from "../address.js";
import { get, useAnswer, useWork } from "../server.js";
import { Await, counted, Heading, html, Tabs } from "../ui.js";
import { Detections } from "./detections.js";
import { Hierarchy } from "./hierarchy.js";

export function Photo(address) {
  const route = `photos/${encodeURIComponent(address.given.key)}`;
  const [state, found] = [useWork(() => get(route), []), useAnswer(`${route}/candidates`)];
  const regions = () => get(`${route}/regions`);
  const page = (photo) => html`
    <${Views} page="photo" photo=${photo} found=${found} regions=${regions} ...${address}>
      <a class="button" href=${link("label", { key: photo.picture.key })}>Label it</a>
    <//>
  `;
  return html`<${Await} state=${state}>${page}<//>`;
}

/** For a stored photo and for a dropped one. `regions` is a function that fetches them. */
export function Views({ page, photo, note, found, regions, given, amend, children }) {
  const facts = `${photo.size.join(" × ")} pixels · ${counted(photo.count, "region")}${note ? ` · ${note}` : ""}`;
  const shown = given.tab === "regions" ? "Regions" : "Detections";
  const common = { picture: photo.picture, given, amend };
  return html`
    <${Heading} above="Photos" title=${photo.picture.name} facts=${facts}>${children}<//>
    <${Tabs} page=${page} given=${given} names=${["Detections", "Regions"]} shown=${shown} />
    ${
      shown === "Regions"
        ? html`<${Hierarchy} regions=${regions} ...${common} />`
        : html`<${Detections} found=${found} stored=${page === "photo"} ...${common} />`
    }
  `;
}
