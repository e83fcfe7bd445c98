// Asking the server. Its address, which holds the token, is that of this file.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";

export const THRESHOLD = Number(document.documentElement.dataset.threshold);
export const STORE = document.documentElement.dataset.store;
export const FOLDER = document.documentElement.dataset.folder;
export const COPIES = document.documentElement.dataset.copies; // the folder for photos that are added
export const FORMATS = document.documentElement.dataset.formats.split(" ");
const LARGEST_UPLOAD = Number(document.documentElement.dataset.largestUpload);

/** Says "change" when the store has changed, and "step", "batch", "sheet" or "job" when one of those has. */
export const store = new EventTarget();

export const search = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));

const refusal = (message, details) => Object.assign(new Error(message), details);

export const addressOf = (route, parameters = {}) => new URL(`../api/${route}?${search(parameters)}`, import.meta.url);

async function ask(route, parameters, options) {
  let response, answer;
  try {
    response = await fetch(addressOf(route, parameters), options);
    answer = await response.json();
  } catch {
    throw new Error("The viewer does not answer; start `partgraph view` again, and open its new address.");
  }
  if (!response.ok) throw refusal(answer.error, { status: response.status, noStore: answer.no_store });
  return answer;
}

export const get = (route, parameters = {}, signal) => ask(route, parameters, { signal });

export function post(route, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return ask(route, {}, { method: "POST", headers, body: JSON.stringify(body), signal });
}

/** The file is read first, so that a fault of its own is not taken for one of the server. */
export async function upload(route, file, signal, parameters) {
  const refuse = (reason) => Promise.reject(refusal(`${file.name} ${reason}`, { status: 400 }));
  if (file.size >= LARGEST_UPLOAD) return refuse(`is over ${LARGEST_UPLOAD >> 20} MB; reduce it.`);
  const body = await file.arrayBuffer().catch(() => refuse("cannot be read; choose it again."));
  return ask(route, { name: file.name, ...parameters }, { method: "POST", body, signal });
}

/**
 * The `answer` or the `error` of some work, which gets a signal to give up. An answer is never shown for other
 * `inputs` than its own, but it stays while the work is done again for a new `version` of the store.
 */
export function useWork(work, inputs, version) {
  const [state, setState] = useState({});
  const asked = JSON.stringify(inputs);
  useEffect(() => {
    const control = new AbortController();
    const settle = (outcome) => control.signal.aborted || setState({ ...outcome, asked });
    setState((old) => (old.asked === asked ? old : {}));
    work(control.signal).then(
      (answer) => settle({ answer }),
      (error) => settle({ error }),
    );
    return () => control.abort();
  }, [asked, version]);
  return state.asked === asked ? state : {};
}

/** How often the store has said something since the component appeared. */
export function useNews(kind) {
  const [count, setCount] = useState(0);
  useEvent(store, kind, () => setCount((old) => old + 1));
  return count;
}

/** What a route answers, kept up to date with the changes that this page makes. */
export const useAnswer = (route, parameters = {}) =>
  useWork((signal) => get(route, parameters, signal), [route, parameters], useNews("change"));

/** The listener is replaced as soon as a page is drawn, so that a quick second key acts on what is then on show. */
export function useEvent(target, kind, listener) {
  useLayoutEffect(() => {
    target.addEventListener(kind, listener);
    return () => target.removeEventListener(kind, listener);
  });
}
