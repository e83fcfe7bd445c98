// Files that the user has dropped or chosen. They are kept until the page is loaded again, and are stored on request.

import { go } from "./address.js";
import { tell } from "./notices.js";
import { store, upload } from "./server.js";
import { counted } from "./ui.js";

/** By id: its `items`, each a `file` with the `outcome` of adding it, and whether it is `adding` them. */
export const batches = new Map();

const announce = () => store.dispatchEvent(new Event("batch"));

addEventListener("beforeunload", (event) => batches.values().some(({ adding }) => adding) && event.preventDefault());

async function* filesIn(entry) {
  if (entry.isFile) return yield await new Promise((resolve, reject) => entry.file(resolve, reject));
  const reader = entry.createReader();
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; )
    for (const inner of some) if (!inner.name.startsWith(".")) yield* filesIn(inner);
}

export function open(files) {
  if (!files.length) return tell({ text: "There are no files in what was dropped.", failed: true });
  const [id, sorted] = [crypto.randomUUID().slice(0, 8), files.toSorted((a, b) => a.name.localeCompare(b.name))];
  batches.set(id, { items: sorted.map((file) => ({ file })) });
  go("dropped", { batch: id, file: files.length === 1 ? 0 : null });
}

/** The items of a drop can be read only during its event, and so before anything is awaited. */
export async function openDrop({ items }) {
  const dropped = [...items].filter(({ kind }) => kind === "file");
  const sources = dropped.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : [item.getAsFile()];
  });
  try {
    open((await Promise.all(sources.map((source) => Array.fromAsync(source)))).flat());
  } catch (error) {
    tell({ text: `What was dropped cannot be read (${error.message})`, failed: true });
  }
}

export const isStored = ({ outcome }) => Boolean(outcome?.key);

export function describe({ file, outcome }) {
  if (outcome.error) return outcome.error.message;
  return outcome.added ? `Added ${file.name}` : `${file.name} is already in the store, as ${outcome.name}`;
}

/** Adds some of a batch's items, one by one, until it is stopped or the server fails. */
export async function add(batch, items) {
  if (batch.adding) return;
  Object.assign(batch, { adding: true, stopped: false });
  const done = [];
  for (const item of items) {
    const action = items.length > 1 && { label: "Stop", run: () => (batch.stopped = true) };
    tell({ text: `Adding ${item.file.name} · ${done.length + 1} of ${items.length}`, busy: true, action });
    announce();
    item.outcome = await upload("photos", item.file).catch((error) => ({ error }));
    done.push(item);
    if (batch.stopped || (item.outcome.error && !(item.outcome.error.status < 500))) break;
  }
  batch.adding = false;
  report(done, items.length);
  announce();
  store.dispatchEvent(new Event("change"));
}

function report(done, asked) {
  const [stored, failed] = [done.filter(isStored), done.filter((item) => !isStored(item))];
  const copies = stored.filter(({ outcome }) => !outcome.added).length;
  const added = `Added ${stored.length - copies} of ${counted(asked, "file")}`;
  if (asked > 1) tell({ text: copies ? `${added}; the store already had ${copies}` : added });
  else tell(stored.length ? { text: describe(stored[0]) } : undefined);
  const others = failed.length > 1 ? ` ${counted(failed.length - 1, "other file")} failed too.` : "";
  if (failed.length) tell({ text: describe(failed.at(-1)) + others, failed: true });
}
