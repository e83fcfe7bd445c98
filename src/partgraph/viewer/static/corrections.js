// Sending corrections one after another, saying how each went, and undoing them.

import { useEffect, useState } from "preact/hooks";
import { post, store, useEvent } from "./server.js";
import { Dialog, go, html, Sentence } from "./ui.js";

const SHOWN_FOR = 15_000; // milliseconds; a failure stays until it is dismissed

const notices = new EventTarget();
let line = Promise.resolve();
let waiting = 0;
let steps = []; // what can be undone: this page's last corrections of one category, with no other revision among them
let head; // the revision that this page made last

addEventListener("beforeunload", (event) => waiting && event.preventDefault());

export const tell = (notice) => notices.dispatchEvent(new CustomEvent("notice", { detail: notice }));

/** Resolves to whether the work, which returns a notice, succeeded. */
function inTurn(work) {
  waiting++;
  tell({ text: "Saving", busy: true });
  line = line
    .then(work)
    .catch((error) => ({ text: error.message, failed: true }))
    .then((notice) => {
      if (!--waiting || notice.failed) tell(notice);
      store.dispatchEvent(new Event("change"));
      return !notice.failed;
    });
  return line;
}

function correct(route, body, text, { name = body.name, done, undone } = {}) {
  return inTurn(async () => {
    const { revision } = await post(route, body);
    if (steps.at(-1)?.name !== body.name || revision !== head + 1) steps = [];
    steps.push({ name, revision, undone });
    head = revision;
    done?.();
    return { text: `${text} · revision ${revision}`, undoable: true };
  });
}

export const undo = () =>
  inTurn(async () => {
    if (!steps.length) return { text: "There is nothing to undo." };
    const { name, revision, undone } = steps.at(-1);
    head = (await post("rollback", { name, revision: revision - 1, head })).revision;
    steps.pop();
    await undone?.();
    return { text: `Undone · revision ${head}` };
  });

/** `last` is the category's latest change, and `change` the one to go back to. */
export const rollback = (last, change, done) =>
  inTurn(async () => {
    const { revision } = await post("rollback", {
      name: last.category,
      revision: change.revision,
      head: last.revision,
    });
    done?.();
    return { text: `Rolled ${change.category} back to ${change.revision} · revision ${revision}` };
  });

export function judge({ category, photo, mask }, correctly, undone) {
  const body = { name: category, photo, correct: correctly, size: mask.size, counts: mask.counts };
  return correct("judge", body, correctly ? "Marked right" : "Marked wrong", { undone });
}

export function Rename({ name, part, onClose }) {
  const [old, show] = [part ?? name, (shown) => go("category", part ? { name, part: shown } : { name: shown })];
  function submit(to) {
    const after = { name: part ? name : to, done: () => show(to), undone: () => show(old) };
    if (to !== old) correct("rename", { name, part, to }, `Renamed ${old} to ${to}`, after);
  }
  const select = (event) => event.target.select();
  return html`
    <${Dialog} title="Name this ${part ? "part" : "category"}" action="Rename" onSubmit=${submit} onClose=${onClose}>
      <input name="value" aria-label="Name" required maxlength="200" defaultValue=${old} onFocus=${select} />
    <//>
  `;
}

export function Merge({ name, others, onClose }) {
  function submit(absorbed) {
    correct("merge", { name, absorbed }, `Merged ${absorbed} into ${name}`);
  }
  return html`
    <${Dialog} title="Merge another category into this one" action="Merge" onSubmit=${submit} onClose=${onClose}>
      <select name="value" aria-label="Category">
        ${others.map((other) => html`<option value=${other}>${other}</option>`)}
      </select>
      <p><b>${name}</b> learns from its photos, and it is forgotten. Rolling <b>${name}</b> back parts them again.</p>
    <//>
  `;
}

export function Notice() {
  const [notice, setNotice] = useState();
  useEvent(notices, "notice", (event) => setNotice(event.detail));
  useEffect(() => {
    const timer = notice && !notice.failed && !notice.busy && setTimeout(setNotice, SHOWN_FOR);
    return () => clearTimeout(timer);
  }, [notice]);
  if (!notice) return null;
  return html`
    <div class="notice ${notice.failed ? "failed" : ""}" role=${notice.failed ? "alert" : "status"}>
      <span class=${notice.busy && "waiting"}><${Sentence} text=${notice.text} /></span>
      ${notice.undoable && html`<button onClick=${undo}>Undo</button>`}
      ${!notice.busy && html`<button aria-label="Dismiss" onClick=${() => setNotice()}>×</button>`}
    </div>
  `;
}
