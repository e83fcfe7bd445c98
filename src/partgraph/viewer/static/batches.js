// Files that the user has dropped or chosen. They are kept until the page is loaded again, and are stored on request.

import { useRef } from "preact/hooks";
import { go, here } from "./address.js";
import { tell } from "./notices.js";
import { store, upload } from "./server.js";
import { counted, html } from "./ui.js";

/** By id: its `items`, each a `file` with the `outcome` of adding it, and whether it is `adding` them. */
export const batches = new Map();

const announce = () => store.dispatchEvent(new Event("batch"));

addEventListener("beforeunload", (event) => batches.values().some(({ adding }) => adding) && event.preventDefault());

async function* filesIn(entry) {
  if (entry.isFile) return yield await new Promise((resolve, reject) => entry.file(resolve, reject));
  const reader = entry.createReader();
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;)
    for (const inner of some) if (!inner.name.startsWith(".")) yield* filesIn(inner);
}

/** Files that come to the labelling pages are meant for the store. Elsewhere they are shown first. */
export const areStoredAtOnce = () => here().page === "label";

function open(files, atOnce) {
  if (!files.length) return tell({ text: "There are no files in what was dropped.", failed: true });
  const [id, sorted] = [crypto.randomUUID().slice(0, 8), files.toSorted((a, b) => a.name.localeCompare(b.name))];
  batches.set(id, { items: sorted.map((file) => ({ file })) });
  if (atOnce) return add(batches.get(id), batches.get(id).items, () => go("dropped", { batch: id }));
  go("dropped", { batch: id, file: files.length === 1 ? 0 : null });
}

/** The items of a drop can be read only during its event, and so before anything is awaited. */
export async function openDrop({ items }) {
  const [dropped, atOnce] = [[...items].filter(({ kind }) => kind === "file"), areStoredAtOnce()];
  const sources = dropped.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : [item.getAsFile()];
  });
  try {
    open((await Promise.all(sources.map((source) => Array.fromAsync(source)))).flat(), atOnce);
  } catch (error) {
    tell({ text: `What was dropped cannot be read (${error.message})`, failed: true });
  }
}

/** A button that asks for files, or for a `folder`. */
export function Chooser({ atOnce, folder, children, ...rest }) {
  const input = useRef();
  const isShown = (file) => !file.webkitRelativePath.includes("/.");
  function chosen({ target }) {
    if (target.files.length) open([...target.files].filter(isShown), atOnce);
    target.value = "";
  }
  return html`
    <button ...${rest} onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" multiple webkitdirectory=${folder} hidden onChange=${chosen} />
  `;
}

export const isStored = ({ outcome }) => Boolean(outcome?.key);

export function describe({ file, outcome }) {
  if (outcome.error) return outcome.error.message;
  return outcome.added ? `Added ${file.name}` : `${file.name} is already in the store, as ${outcome.name}`;
}

/**
 * Adds some of a batch's items, one by one, until it is stopped or the server fails. Files that come to be labelled
 * have a `list`, which shows what became of each. The others are searched too, and their detections saved.
 */
export async function add(batch, items, list) {
  if (batch.adding) return;
  Object.assign(batch, { adding: true, stopped: false });
  const done = [];
  for (const item of items) {
    const action = items.length > 1 && { label: "Stop", run: () => (batch.stopped = true) };
    tell({ text: `Adding ${item.file.name} · ${done.length + 1} of ${items.length}`, busy: true, action });
    announce();
    item.outcome = await upload("photos", item.file, undefined, { detect: list ? null : "yes" }).catch((error) => ({
      error,
    }));
    done.push(item);
    if (Number.isInteger(Math.log2(done.length))) store.dispatchEvent(new Event("change")); // Labelling can begin.
    if (batch.stopped || (item.outcome.error && !(item.outcome.error.status < 500))) break;
  }
  batch.adding = false;
  report(done, items.length, list);
  announce();
  store.dispatchEvent(new Event("change"));
}

function report(done, asked, list) {
  const [stored, failed] = [done.filter(isStored), done.filter((item) => !isStored(item))];
  const copies = stored.filter(({ outcome }) => !outcome.added).length;
  const added = `Added ${stored.length - copies} of ${counted(asked, "file")}`;
  if (asked > 1) tell({ text: copies ? `${added}; the store already had ${copies}` : added });
  else tell(stored.length ? { text: describe(stored[0]) } : undefined);
  const others = failed.length > 1 ? ` ${counted(failed.length - 1, "other file")} failed too.` : "";
  const action = others && list && { label: "Show", run: list };
  if (failed.length) tell({ text: describe(failed.at(-1)) + others, failed: true, action });
}
