// A page's state is in its address, so that Back, Forward and a reload return to it.

import { useState } from "preact/hooks";
import { search, useEvent } from "./server.js";

// The parameters that tell two subjects of one page apart.
const SUBJECTS = { category: ["id", "name"], label: ["key"], photo: ["key"], dropped: ["batch", "file"] };

export const link = (page, parameters = {}) => `#/${page}?${search(parameters)}`.replace(/\?$/, "");

export function go(page, parameters, { replace } = {}) {
  const address = link(page, parameters);
  if (address === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("hashchange"));
}

/** The `page`, the parameters that it is `given`, and a `subject` that stays the same while only its state changes. */
export function here() {
  const [, page, query] = location.hash.match(/^(?:#\/?)?([^?]*)\??(.*)$/s);
  const given = Object.fromEntries(new URLSearchParams(query));
  const subject = JSON.stringify([page, Object.hasOwn(SUBJECTS, page) && SUBJECTS[page].map((name) => given[name])]);
  return { page: page || "label", given, subject };
}

/** As `here`, with `amend`, which changes some parameters. It does nothing once the user has gone elsewhere. */
export function useAddress() {
  const [, setHash] = useState(location.hash);
  useEvent(window, "hashchange", () => setHash(location.hash));
  const shown = here();
  function amend(changes, { push } = {}) {
    const { page, given, subject } = here();
    if (subject === shown.subject) go(page, { ...given, ...changes }, { replace: !push });
  }
  return { ...shown, amend };
}

/** A parameter as a whole number that is not negative. */
export const count = (text, otherwise = 0) => (/^\d+$/.test(text) ? Number(text) : otherwise);
