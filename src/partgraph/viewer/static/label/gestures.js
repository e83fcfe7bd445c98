// What a click, a drag, a key or a button means on the labelling page.
//
// Each names its object by id when it is made, and finds that again when its turn comes. So quick work on an outline
// that is still on its way lands on that outline, and work on one that has gone does nothing.

import { go } from "../address.js";
import { tell } from "../notices.js";
import { beside } from "../ui.js";
import * as edits from "./edits.js";

export const TOOLS = {
  select: { title: "Select", key: "v" },
  outline: { title: "New", key: "o" },
  add: { title: "Add", key: "i" },
  remove: { title: "Remove", key: "x" },
  split: { title: "Split", key: "s" },
  join: { title: "Join", key: "j" },
};

export function hintOf({ tool, chosen, parts, marks }) {
  const subject = parts.isOn ? (parts.active ?? "the part") : `the chosen ${chosen?.category ?? "object"}`;
  if (tool === "add") return `Click what belongs to ${subject}, or paint it.`;
  if (tool === "remove") return `Click what does not belong to ${subject}, or erase it.`;
  if (tool === "split")
    return marks.length ? "Now click the other." : "Click each of the two objects that one outline holds.";
  if (tool === "join")
    return chosen ? `Click the outline to join to this ${chosen.category}.` : "Click one of the two outlines.";
  if (parts.isOn)
    return `Click or box ${subject} in the chosen object. Shift+drag paints it, and a right click takes some away.`;
  if (tool === "outline") return "Click or box an object, also one that lies on another.";
  return chosen
    ? "Shift+click adds to it, and a right click takes away. Click it again to choose an outline beneath."
    : "Click an object or drag a box around it. Scroll to zoom, and drag with the right button to pan.";
}

/** Edits some objects, as they are by then. */
function onObjects({ sheet, everything }, ids, work, sign) {
  return sheet.edit(() => {
    const all = everything();
    const found = ids.map((id) => all.find((one) => one.id === id));
    return found.every(Boolean) ? work(...found) : undefined;
  }, sign);
}

export function gesturesOf(desk) {
  const { sheet, given, amend, tool, objects, chosen, categories, parts, marks, setMarks } = desk;
  const held = chosen?.id ?? sheet.waiting.find(({ id }) => id && id === given.at)?.id; // It may be on its way.
  const isOn = (point) => (object) => sheet.mask(object).contains(point);
  const under = (point) => objects.filter(isOn(point)).sort((a, b) => sheet.mask(a).area - sheet.mask(b).area);
  const chosenOr = (point) => (chosen && isOn(point)(chosen) ? chosen : under(point)[0]);
  const paints = (how) => Boolean(tool === "add" || tool === "remove" || how.add || how.remove);
  const adding = (how) => !how.remove && (how.add || tool !== "remove");

  /** The object that a plain click would choose. Where several overlap, each click goes on to the next. */
  function target(point) {
    if (tool === "join") return under(point).find((one) => one !== chosen);
    if (tool === "split" || tool === "remove") return chosenOr(point);
    if (tool !== "select" || (parts.isOn && isOn(point)(chosen))) return undefined;
    return beside(under(point), chosen, 1);
  }

  function create(points, work) {
    categories.need((category) => {
      const id = crypto.randomUUID().slice(0, 8);
      amend({ at: id, part: null });
      sheet.edit(() => work(id, category), { id, points });
    });
  }

  function outline(points) {
    // A second click on an object whose outline was still on its way would make another of it.
    const [early, seen] = [points.length === 1 && sheet.waiting.some(({ id }) => id), new Set(objects)];
    create(points, (id, category) => {
      const first = early && sheet.labels.filter((one) => !seen.has(one)).find(isOn(points[0]));
      if (!first) return edits.outline(sheet, id, category, points);
      amend({ at: first.id });
    });
  }

  function markPart(points, how) {
    const adds = adding(how);
    parts.need((name) => {
      const work = (object) =>
        points.length > 1 && paints(how)
          ? edits.paintPart(sheet, object, name, points, how.radius, adds)
          : edits.outlinePart(sheet, object, name, points, adds);
      onObjects(desk, [held], work, { points });
    });
  }

  function refine([point], adds) {
    const id = adds || (held && !chosen) ? held : chosenOr(point)?.id;
    if (!id) return adds && outline([point]);
    amend({ at: id });
    onObjects(desk, [id], (object) => edits.refine(sheet, object, point, adds), { points: [point] });
  }

  function paint(points, radius, adds) {
    const work = (object) => edits.paint(sheet, object, points, radius, adds);
    if (held) onObjects(desk, [held], work);
    else if (adds) create([], (id, category) => work(edits.blank(sheet, id, category)));
    else tell({ text: "Choose an object first, and then erase from it." });
  }

  function split(point) {
    const object = marks.length ? chosen : chosenOr(point);
    if (!object || !isOn(point)(object)) return tell({ text: "Click within the outline that is to be split." });
    setMarks(marks.length ? [] : [point]);
    amend({ at: object.id, tool: marks.length ? null : tool });
    if (marks.length)
      onObjects(desk, [object.id], (one) => edits.split(sheet, one, [...marks, point]), { points: [point] });
  }

  function join(point) {
    const other = target(point);
    if (!other) return;
    amend(chosen ? { tool: null } : { at: other.id });
    if (chosen) onObjects(desk, [chosen.id, other.id], (...both) => edits.join(sheet, ...both), { points: [point] });
  }

  function onClick(point, how) {
    if (desk.leaving) return;
    if (tool === "split") return split(point);
    if (tool === "join") return join(point);
    const other = !paints(how) && target(point);
    if (other) return amend({ at: other.id });
    if (parts.isOn) return isOn(point)(chosen) && markPart([point], how);
    return paints(how) ? refine([point], adding(how)) : outline([point]);
  }

  function onDrag(points, how) {
    if (desk.leaving || tool === "split" || tool === "join") return;
    if (parts.isOn) return markPart(points, how);
    return paints(how) ? paint(points, how.radius, adding(how)) : outline(points);
  }

  return { onClick, onDrag, paints, target };
}

/** By name: the `keys` of each, the first of which is shown, and what to `run`, if it can be done now. */
export function commandsOf(desk) {
  const { sheet, given, amend, objects, chosen, suggestions, categories, parts, setMarks } = desk;
  const open = objects.filter(edits.isSuggested);
  const stillOpen = () => edits.unanswered(sheet, open);
  const onChosen = (work) =>
    given.at && (chosen || sheet.waiting.length > 0) && (() => onObjects(desk, [given.at], work));
  const take = (tool) => () => (setMarks([]), amend({ tool: tool === "select" ? null : tool }));
  const step = (by) => objects.length > 0 && (() => amend({ at: beside(objects, chosen, by).id }));
  const names = parts.isOn ? parts : categories;
  const guessed = parts.isOn && edits.guessedParts(chosen).length > 0;
  const hasPart = chosen?.parts.some(({ name }) => name === parts.active);

  async function finish() {
    const done = await sheet.edit(() => edits.finish(sheet, stillOpen()));
    const undo = () => (go("label", { key: sheet.key }), sheet.undo(done));
    if (done) tell({ text: `Approved ${sheet.name}`, action: { label: "Undo", run: undo } });
    return sheet.shown.complete;
  }

  /** One thing at a time, from the last that was begun. */
  function escape() {
    if (desk.tool !== "select") take("select")();
    else amend(parts.isOn ? { part: null } : { at: null, part: null });
  }

  const travel = (how) => () => sheet[how]().then((done) => done?.add[0] && amend({ at: done.add[0].id }));
  const discard = (object) =>
    parts.isOn ? edits.dropPart(sheet, object, parts.active) : edits.discard(object, suggestions.all);
  const accept = (object) => (guessed ? edits.acceptParts(sheet, object) : edits.accept(sheet, [object]));
  const numbered = names.all
    .slice(0, 9)
    .map((name, n) => [n + 1, { keys: [`${n + 1}`], run: () => names.choose(name) }]);
  return {
    ...Object.fromEntries(Object.entries(TOOLS).map(([name, { key }]) => [name, { keys: [key], run: take(name) }])),
    ...Object.fromEntries(numbered),
    name: { keys: ["c"], run: () => names.askFor() },
    parts: { keys: ["p"], run: chosen && (() => amend({ part: parts.isOn ? null : "", tool: null })) },
    before: { keys: [","], run: step(-1) },
    after: { keys: ["."], run: step(1) },
    escape: { keys: ["Escape"], run: escape },
    accept: { keys: ["y"], run: chosen && (guessed || edits.isSuggested(chosen)) && onChosen(accept) },
    acceptAll: { keys: ["a"], run: open.length > 0 && (() => sheet.edit(() => edits.accept(sheet, stillOpen()))) },
    discard: { keys: ["Delete", "Backspace", "n"], run: (!parts.isOn || hasPart) && onChosen(discard) },
    drop: { keys: [], run: ({ id }) => onObjects(desk, [id], (object) => edits.discard(object, suggestions.all)) },
    move: {
      keys: ["m"],
      run: chosen && (() => categories.askWhere(chosen, (to) => onChosen((one) => edits.move(sheet, one, to))())),
    },
    refresh: { keys: ["r"], run: !suggestions.pending && !sheet.shown.complete && suggestions.refresh },
    finish: { keys: ["Enter"], run: !suggestions.pending && (() => desk.leave(finish)) },
    reopen: { keys: [], run: sheet.shown.complete && (() => sheet.edit(edits.reopen)) },
    undo: { keys: ["u", "Control+z"], run: travel("undo") },
    redo: { keys: ["Control+Shift+z", "Control+y"], run: travel("redo") },
  };
}
