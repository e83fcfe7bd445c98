// The page on which a photo is labelled. Its address has the chosen object, the tool, category and part, and the view.

import { useEffect, useRef, useState } from "preact/hooks";
import { count, go, here } from "../address.js";
import { tell } from "../notices.js";
import { addressOf, get, post, useNews, useWork } from "../server.js";
import { Await, html, useKeys, useTitle } from "../ui.js";
import { Title, Tools } from "./bars.js";
import { commandsOf, gesturesOf, hintOf, TOOLS } from "./gestures.js";
import { unanswered } from "./edits.js";
import { Layers } from "./layers.js";
import { Naming, useCategories, useParts } from "./names.js";
import { Panel } from "./panel.js";
import { openSheet, saveAll } from "./sheet.js";
import { Stage } from "./stage.js";

const BRUSHES = [2, 4, 7, 12, 20, 32, 50]; // radii, in screen pixels
const USUAL_BRUSH = 3;

const passed = new Set(); // the keys of photos that were skipped, and come up again only after all others

/** Goes to the photo whose key is promised, or else to the list, unless the user has gone elsewhere by then. */
async function open(promised) {
  const { subject } = here();
  try {
    const { key } = await promised;
    const { category, name, brush } = here().given;
    if (here().subject === subject) go("label", key ? { key, category, name, brush } : {});
  } catch (error) {
    tell({ text: error.message, failed: true });
  }
}

async function mostTeaching(after) {
  const answer = await post("next", { skip: [...passed, after].filter(Boolean) });
  if (answer.key || !passed.size) return answer;
  passed.clear();
  return mostTeaching(after);
}

export const openNext = (after) => open(mostTeaching(after));

const openBeside = (key, by) => open(get(`label/${key}/beside`, { by }));

export function Editor({ given, amend }) {
  const state = useWork((signal) => openSheet(given.key, signal), []);
  const page = (photo) => html`<${Desk} photo=${photo} given=${given} amend=${amend} />`;
  return html`<${Await} state=${state}>${page}<//>`;
}

/**
 * The photo is first made ready for clicks, which would otherwise wait while the last photo's save holds the store.
 * Suggestions come once all that was taught has been saved, and then change only when they are asked for again.
 */
function useSuggestions(sheet, category) {
  const [[round, setRound], ready] = [useState(0), useRef()];
  const prepare = () => sheet.ask("prepare", { category }).catch(() => {}); // A click would say why.
  useEffect(() => void (ready.current = prepare()), [category, sheet.ids.get(category)]);
  const wanted = (useRef().current ||= !sheet.shown.complete);
  async function suggest(signal) {
    if (!wanted) return [];
    await ready.current;
    await saveAll();
    return sheet.suggestions(signal);
  }
  const { answer, error } = useWork(suggest, [round, wanted]);
  return { all: answer ?? [], error, pending: !answer && !error, refresh: () => setRound(round + 1) };
}

function Desk({ photo, given, amend }) {
  const { sheet } = photo;
  useNews("sheet");
  useTitle(sheet.name);
  const [[question, ask], [leaving, setLeaving], [marks, setMarks]] = [useState(), useState(false), useState([])];
  const [pointed, point] = useState();

  const categories = useCategories(sheet, photo.categories, given, amend, ask);
  const suggestions = useSuggestions(sheet, categories.active);
  const everything = () => [...sheet.labels, ...unanswered(sheet, suggestions.all)];
  const objects = everything();
  const chosen = objects.find(({ id }) => id === given.at);
  const parts = useParts(sheet, chosen?.category, given, amend, ask);
  const brush = Math.min(count(given.brush, USUAL_BRUSH), BRUSHES.length - 1);
  const tool = Object.hasOwn(TOOLS, given.tool) ? given.tool : "select";

  /** Does some work, if any, and then opens the next photo. Nothing else can be done meanwhile. */
  async function leave(work) {
    setLeaving(true);
    if (await work()) await openNext(sheet.key);
    setLeaving(false);
  }
  const desk = {
    ...{ sheet, objects, everything, chosen, suggestions, categories, parts },
    ...{ given, amend, tool, marks, setMarks, leave, leaving, point },
  };
  const commands = {
    ...commandsOf(desk),
    skip: { keys: ["k"], run: () => leave(() => passed.add(sheet.key)) },
    previous: { keys: ["PageUp"], run: () => openBeside(sheet.key, -1) },
    following: { keys: ["PageDown"], run: () => openBeside(sheet.key, 1) },
    thinner: { keys: ["["], run: () => amend({ brush: Math.max(brush - 1, 0) }) },
    thicker: { keys: ["]"], run: () => amend({ brush: Math.min(brush + 1, BRUSHES.length - 1) }) },
  };
  if (leaving) Object.values(commands).forEach((command) => delete command.run);
  useKeys(Object.fromEntries(Object.values(commands).flatMap(({ keys, run }) => keys.map((key) => [key, run]))));

  const gestures = gesturesOf(desk);
  const layers = ({ pointer, ...view }) =>
    html`<${Layers} desk=${desk} ...${view} pointed=${pointer ? gestures.target(pointer) : pointed} />`;
  // A click leaves the focus on the photo, so that Enter and Space do not press the last button again.
  const keepFocus = (event) =>
    event.target.closest("button") && !event.target.closest("dialog") && event.preventDefault();
  const close = () => ask((old) => (old === question ? undefined : old));
  return html`
    <div class="desk ${leaving ? "leaving" : ""}" onMouseDown=${keepFocus}>
      <${Title} photo=${photo} commands=${commands} />
      <${Tools} desk=${desk} commands=${commands} paints=${gestures.paints({})} />
      <${Stage}
        name=${sheet.name}
        size=${sheet.size}
        sources=${[photo.source, ...(photo.original ? [addressOf(`label/${sheet.key}/picture`).href] : [])]}
        view=${given.view}
        onView=${(view) => amend({ view })}
        subject=${chosen && { id: chosen.id, bounds: sheet.mask(chosen).bounds }}
        brush=${BRUSHES[brush]}
        ...${gestures}
      >
        ${layers}
      <//>
      <p class="hint facts">${hintOf(desk)}</p>
      <${Panel} desk=${desk} commands=${commands} />
      ${question && html`<${Naming} ...${question} onClose=${close} />`}
    </div>
  `;
}
