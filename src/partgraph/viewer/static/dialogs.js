// A dialog stays open until its work is done, and shows why if that is refused. These ones rename and merge.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { merge, rename } from "./corrections.js";
import { tell } from "./notices.js";
import { counted, html, Sentence } from "./ui.js";

export function Dialog({ title, action, onSubmit, onClose, children }) {
  const dialog = useRef();
  const [{ busy, error }, setState] = useState({});
  useLayoutEffect(() => dialog.current.showModal(), []);
  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    setState({ busy: true });
    try {
      await onSubmit();
      dialog.current?.close();
    } catch (error) {
      if (dialog.current?.open) setState({ error });
      else tell({ text: error.message, failed: true });
    }
  }
  return html`
    <dialog ref=${dialog} onClose=${onClose} aria-label=${title}>
      <form onSubmit=${submit}>
        <h2>${title}</h2>
        ${children} ${error && html`<p class="refusal" role="alert"><${Sentence} text=${error.message} /></p>`}
        <div class="actions">
          <button type="button" onClick=${() => dialog.current.close()}>${busy ? "Close" : "Cancel"}</button>
          <button class="primary" aria-busy=${busy}>${action}</button>
        </div>
      </form>
    </dialog>
  `;
}

export function Rename({ category, part, onClose }) {
  const old = part ?? category.name;
  const [typed, setTyped] = useState(old);
  const submit = () => typed.trim() !== old && rename(category, part, typed.trim());
  return html`
    <${Dialog} title="Name this ${part ? "part" : "category"}" action="Rename" onSubmit=${submit} onClose=${onClose}>
      <input
        aria-label="Name"
        required
        maxlength="200"
        value=${typed}
        onInput=${(event) => setTyped(event.target.value)}
        onFocus=${(event) => event.target.select()}
      />
    <//>
  `;
}

export function Merge({ category, others, onClose }) {
  const [id, setId] = useState(others[0].id);
  const absorbed = others.find((other) => other.id === id);
  const option = (other) =>
    html`<option value=${other.id}>${other.name} (${counted(other.occurrences, "example")})</option>`;
  const submit = () => absorbed && merge(category, absorbed);
  const title = `Merge another category into ${category.name}`;
  return html`
    <${Dialog} title=${title} action="Merge" onSubmit=${submit} onClose=${onClose}>
      <select aria-label="The category that goes" required value=${id} onChange=${({ target }) => setId(target.value)}>
        ${others.map(option)}
      </select>
      ${
        absorbed &&
        html`
          <p><b>${absorbed.name}</b> goes, with its verdicts and saved detections.</p>
          <p><b>${category.name}</b> stays, and learns from the examples of both. Undo parts them again.</p>
        `
      }
    <//>
  `;
}
