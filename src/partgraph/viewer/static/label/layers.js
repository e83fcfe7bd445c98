// What is drawn over a photo that is being labelled.

import { html } from "../ui.js";
import { guessedParts, isSuggested } from "./edits.js";
import { objectColour, partColour } from "./names.js";

const MOST_TAGS = 24; // With more objects than this, only the chosen one and the one under the pointer are named.
const [DOT, TAG] = [4.5, 24]; // screen pixels: the radius of a point, and the room that a name needs above an object

export function Layers({ desk, scale, corner, pointed }) {
  const { sheet, objects, chosen, parts, marks, categories } = desk;
  function shape(object) {
    const states = { suggested: isSuggested(object), chosen: object === chosen, pointed: object === pointed };
    const guessed = parts.isOn && object === chosen ? guessedParts(object) : [];
    const part = (kind) => (one) => html`
      <path
        class="${kind} ${parts.isOn && one.name === parts.active ? "active" : ""}"
        color=${partColour(object.category, one.name)}
        d=${sheet.mask(one).path}
      />
    `;
    const classes = Object.keys(states).filter((name) => states[name]);
    return html`
      <g key=${object.id} class="object ${classes.join(" ")}" color=${objectColour(desk, object)}>
        <path class="halo" d=${sheet.mask(object).path} />
        <path class="body" d=${sheet.mask(object).path} />
        ${object.parts.map(part("part"))} ${guessed.map(part("part guessed"))}
      </g>
    `;
  }
  const at = ([x, y]) => `translate(${x} ${y}) scale(${1 / scale})`;
  const inView = ([x, y]) => [x, Math.max(y, corner[1] + TAG / scale)];
  const tag = (object) => html`
    <text transform=${at(inView(sheet.mask(object).top))} y="-7" fill=${objectColour(desk, object)}>
      ${object.category}${isSuggested(object) && "?"}
    </text>
  `;
  const dot = (kind) => (point) => html`<circle class="dot ${kind}" transform=${at(point)} r=${DOT} />`;
  const isTagged = (one) =>
    one === chosen || one === pointed || (categories.all.length > 1 && objects.length <= MOST_TAGS);
  const clicks = parts.isOn ? [] : (chosen?.clicks ?? []);
  const awaited = sheet.waiting.filter(({ points }) => points?.length).map(({ points }) => points.at(-1));
  const smallOnTop = objects.toSorted((a, b) => sheet.mask(b).area - sheet.mask(a).area);
  return html`
    <g class=${parts.isOn && "parting"}>
      ${smallOnTop.sort((a, b) => (a === chosen) - (b === chosen)).map(shape)} ${objects.filter(isTagged).map(tag)}
      ${clicks.map((click) => dot(click[2] ? "inside" : "outside")(click))} ${marks.map(dot("inside"))}
      ${awaited.map(dot("awaited"))}
    </g>
  `;
}
