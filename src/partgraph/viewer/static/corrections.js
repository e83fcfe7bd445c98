// The one way by which the page changes categories, and the history of those changes, from which they are undone.
//
// A correction names each category by its id, with the revision that the user saw. The server refuses it if the
// category has been changed since by anything but this tab.

import { tell } from "./notices.js";
import { placeOf } from "./outlines.js";
import { post, store, useNews } from "./server.js";

const CONFLICT = 409;
const KEY = new URL(import.meta.url).pathname; // It differs with each start of the server.

// A step's `state` is "saving", "saved" or "undoing", and at last "failed", "undone" or "overtaken" from elsewhere.
// `successors` has, for each revision that this tab has built on, the one that it made.
const { steps, successors } = JSON.parse(sessionStorage.getItem(KEY)) ?? { steps: [], successors: {} };
let line = Promise.resolve();
let waiting = 0;
let last; // the latest request and its step

addEventListener("beforeunload", (event) => waiting && event.preventDefault());

const canUndo = ({ state }) => state === "saving" || state === "saved";
const areRelated = (one, other) => one.ids.some((id) => other.ids.includes(id));
const since = (step) => steps.slice(steps.indexOf(step) + 1).filter((other) => areRelated(step, other));

export const stands = (step) => step && (canUndo(step) || step.state === "overtaken");

function mark(step, state) {
  step.state = state;
  sessionStorage.setItem(KEY, JSON.stringify({ steps: steps.filter((one) => one.state === "saved"), successors }));
  store.dispatchEvent(new CustomEvent("step", { detail: step }));
}

/** Does some work after all that was asked for earlier, and shows the notice that it returns. */
function inTurn(work) {
  waiting++;
  tell({ text: "Saving", busy: true });
  const turn = line.then(work);
  line = turn
    .catch(() => undefined)
    .then((notice) => {
      if (!--waiting) tell(notice);
      store.dispatchEvent(new Event("change"));
    });
  return turn;
}

function latest({ id, revision }) {
  const next = successors[`${id} ${revision}`];
  return next ? latest({ id, revision: next }) : { id, revision };
}

/** Resolves to how the categories have moved, the first of `heads` first. */
async function send(route, heads, body) {
  const { moves } = await post(route, { heads: heads.map(latest), ...body });
  for (const { id, before, after } of moves) if (after > before) successors[`${id} ${before}`] = after;
  return moves;
}

/** Returns the step, and a promise that it is `saved`. To ask the same again, on the same sight, does nothing. */
function correct(route, categories, body, described) {
  const heads = categories.map(({ id, revision }) => ({ id, revision }));
  const request = JSON.stringify([route, heads, body]);
  if (request === last?.request && canUndo(last.step)) return last;
  const step = { ...described, ids: heads.map(({ id }) => id) };
  steps.push(step);
  mark(step, "saving");
  const saved = inTurn(async () => {
    try {
      step.moves = await send(route, heads, body);
    } catch (error) {
      mark(step, "failed");
      throw error;
    }
    step.ids = step.moves.map(({ id }) => id);
    mark(step, step.state === "saving" ? "saved" : step.state);
    const action = { label: "Undo", run: () => undo(step) };
    return { text: `${step.text} · revision ${step.moves[0].after}`, action };
  });
  return (last = { request, step, saved });
}

function reported({ step, saved }) {
  saved.catch((error) => {
    const outcome = error.status ? "Not saved" : "Perhaps not saved"; // It may be the answer that was lost.
    tell({ text: `${outcome}: ${step.text}. ${error.message}`, failed: true });
  });
  return step;
}

export function undo(step) {
  if (!canUndo(step)) return;
  const later = since(step).findLast(canUndo);
  if (later) return tell({ text: `To undo “${step.text}”, first undo “${later.text}”.` });
  mark(step, "undoing");
  inTurn(async () => {
    if (!step.moves) return mark(step, "failed");
    try {
      if (since(step).some((one) => one.state === "saved")) throw new Error("A later change has not been undone.");
      const [{ id, before, after }] = step.moves;
      await send("rollback", [{ id, revision: after }], { revision: before });
    } catch (error) {
      mark(step, error.status === CONFLICT ? "overtaken" : "saved");
      return void tell({ text: `Not undone: ${step.text}. ${error.message}`, failed: true });
    }
    mark(step, "undone");
    return { text: `Undone: ${step.text}` };
  });
}

/** Undoes the last of the verdicts that are `meant`, and returns its step. */
export function undoVerdict(meant, where) {
  const step = steps.findLast((one) => one.verdict && canUndo(one) && meant(one.verdict));
  if (!step) return void tell({ text: `There is no verdict ${where} to undo.` });
  undo(step);
  return step;
}

/** The last step that can be undone. The component is drawn again whenever a step changes. */
export function useLastStep() {
  useNews("step");
  return steps.findLast(canUndo);
}

/** Returns the step. */
export function judge(candidate, isRight, photoName) {
  const { category, photo, mask } = candidate;
  const text = `Marked ${category.name} ${isRight ? "right" : "wrong"} in ${photoName}`;
  const verdict = { category: category.id, photo, place: placeOf(candidate) };
  return reported(correct("judge", [category], { photo, correct: isRight, ...mask }, { text, verdict }));
}

export function rollback(category, revision) {
  const text = `Rolled ${category.name} back to ${revision}`;
  reported(correct("rollback", [category], { revision }, { text }));
}

/** This and `merge` return a promise, and leave it to their dialogs to show a refusal. */
export function rename(category, part, to) {
  const text = part ? `Renamed ${part} of ${category.name} to ${to}` : `Renamed ${category.name} to ${to}`;
  return correct("rename", [category], { part, to }, { text }).saved;
}

export const merge = (kept, absorbed) =>
  correct("merge", [kept, absorbed], {}, { text: `Merged ${absorbed.name} into ${kept.name}` }).saved;
