// Asking the server. Its address, which holds the token, is that of this file.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";

export const THRESHOLD = Number(document.documentElement.dataset.threshold);
const LARGEST_UPLOAD = Number(document.documentElement.dataset.largestUpload);

/** Says "change" when the store has changed. */
export const store = new EventTarget();

export const search = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));

async function ask(route, parameters, options) {
  let response;
  try {
    response = await fetch(new URL(`../api/${route}?${search(parameters)}`, import.meta.url), options);
  } catch {
    throw new Error("The viewer does not answer; start `partgraph view` again, and open its new address.");
  }
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const get = (route, parameters = {}) => ask(route, parameters);

export const post = (route, body) =>
  ask(route, {}, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export async function upload(route, file) {
  if (file.size >= LARGEST_UPLOAD) throw new Error(`${file.name} is over ${LARGEST_UPLOAD >> 20} MB; reduce it.`);
  return ask(route, { name: file.name }, { method: "POST", body: file });
}

/** The `answer` or the `error` of some work, which is done again when `inputs` change. The old one stays meanwhile. */
export function useWork(work, inputs) {
  const [state, setState] = useState({ busy: true });
  useEffect(() => {
    let wanted = true;
    setState((old) => ({ answer: old.answer, busy: true }));
    work().then(
      (answer) => wanted && setState({ answer }),
      (error) => wanted && setState({ error }),
    );
    return () => (wanted = false);
  }, inputs);
  return state;
}

/** What a route answers, kept up to date with the corrections that this page makes. */
export function useAnswer(route, parameters = {}) {
  const [changes, setChanges] = useState(0);
  useEvent(store, "change", () => setChanges((count) => count + 1));
  return useWork(() => get(route, parameters), [route, JSON.stringify(parameters), changes]);
}

/** The listener is replaced as soon as a page is drawn, so that a quick second key acts on what is then on show. */
export function useEvent(target, kind, listener) {
  useLayoutEffect(() => {
    target.addEventListener(kind, listener);
    return () => target.removeEventListener(kind, listener);
  });
}
