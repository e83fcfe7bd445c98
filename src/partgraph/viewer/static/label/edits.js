// What can be done to a photo's objects. Each function gives a step for `Sheet.edit`, or nothing if nothing changes.

import { counted } from "../ui.js";
import { Mask } from "./masks.js";

const SAME = 0.5; // the IoU of two outlines of one object, as in the store

function overlap(sheet, one, other) {
  const [a, b] = [sheet.mask(one), sheet.mask(other)];
  const shared = a.and(b).area;
  return { iou: shared / (a.area + b.area - shared), share: shared / Math.min(a.area, b.area) };
}

/** The suggestions that are still open. A label also answers one of its category that is a piece of it, or holds it. */
export function unanswered(sheet, suggestions) {
  function answers(object, suggestion) {
    if (object.id === suggestion.id) return true;
    const [{ iou, share }, alike] = [overlap(sheet, object, suggestion), object.category === suggestion.category];
    return object.wrong ? alike && iou >= SAME : (alike ? share : iou) >= SAME;
  }
  const { objects, complete } = sheet.shown;
  return complete ? [] : suggestions.filter((one) => !objects.some((object) => answers(object, one)));
}

export const isSuggested = ({ score }) => score !== undefined;

const asLabel = ({ score, ...object }) => object;

/** A new outline takes the place of one with its id, and of one of its category on the same object. */
function put(sheet, text, ...add) {
  const replaces = (old) => (one) =>
    one.id === old.id || (one.category === old.category && overlap(sheet, one, old).iou >= SAME);
  return { text, add, remove: sheet.shown.objects.filter((old) => add.some(replaces(old))) };
}

const named = (objects) => (objects.length === 1 ? objects[0].category : counted(objects.length, "object"));

export const accept = (sheet, suggestions) => put(sheet, `Accepted ${named(suggestions)}`, ...suggestions.map(asLabel));

export const finish = (sheet, suggestions) => ({
  ...accept(sheet, suggestions),
  text: "Approved the photo",
  complete: true,
});

export const reopen = () => ({ text: "Reopened the photo", complete: false });

/** A suggestion is rejected, and so is one that a deleted label was made from. */
export function discard(object, suggestions) {
  const rejected = suggestions.filter(({ id }) => id === object.id).map((one) => ({ ...asLabel(one), wrong: true }));
  return { text: `Deleted ${object.category}`, remove: isSuggested(object) ? [] : [object], add: rejected };
}

const boxOf = (points) => {
  const [[x, y], [toX, toY]] = [points[0], points.at(-1)];
  return [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)];
};

/** One point is a click, and the ends of several are a box. */
const promptOf = (points) => (points.length > 1 ? { box: boxOf(points) } : { point: points[0] });

export async function outline(sheet, id, category, points) {
  const prompt = promptOf(points);
  const { counts } = await sheet.ask("outline", { ...prompt, category });
  const clicks = prompt.point ? [[...prompt.point, true]] : [];
  return put(sheet, `Outlined ${category}`, { id, category, counts, parts: [], clicks });
}

const keptParts = (parts) =>
  parts.filter(({ mask }) => mask.area).map(({ name, mask }) => ({ name, counts: mask.counts }));

/** Its parts stay within it. One that loses its last pixel is gone. */
function reshaped(sheet, text, { box, ...object }, mask) {
  const parts = keptParts(object.parts.map((part) => ({ name: part.name, mask: sheet.mask(part).and(mask) })));
  if (!mask.area) return { text, remove: [object] };
  return put(sheet, text, { ...asLabel(object), counts: mask.counts, parts });
}

export async function refine(sheet, object, point, adds) {
  const clicks = [...(object.clicks ?? []), [...point, adds]];
  const answer = await sheet.ask("refine", { counts: object.counts, clicks });
  const text = `${adds ? "Added a point to" : "Took a point from"} ${object.category}`;
  return reshaped(sheet, text, { ...object, clicks }, sheet.mask(answer));
}

export function paint(sheet, object, points, radius, adds) {
  const [mask, stroke] = [sheet.mask(object), Mask.painted(sheet.size, points, radius)];
  const text = `${adds ? "Painted" : "Erased some of"} ${object.category}`;
  return reshaped(sheet, text, { ...object, clicks: [] }, adds ? mask.or(stroke) : mask.without(stroke));
}

export const blank = (sheet, id, category) => ({ id, category, counts: new Mask(sheet.size).counts, parts: [] });

/** The object with a piece added to one part and taken from the others, or taken from that one. */
function withPiece(sheet, object, name, piece, adds) {
  const [own, inside] = [object.parts.find((part) => part.name === name), piece.and(sheet.mask(object))];
  const mask = own ? sheet.mask(own) : new Mask(sheet.size);
  const others = object.parts
    .filter((part) => part !== own)
    .map((part) => ({ name: part.name, mask: adds ? sheet.mask(part).without(inside) : sheet.mask(part) }));
  const parts = keptParts([...others, { name, mask: adds ? mask.or(inside) : mask.without(inside) }]);
  const { box, ...label } = asLabel(object);
  return put(sheet, `${adds ? "Marked" : "Erased"} ${name} of ${object.category}`, { ...label, parts });
}

export const paintPart = (sheet, object, name, points, radius, adds) =>
  withPiece(sheet, object, name, Mask.painted(sheet.size, points, radius), adds);

/** The network may offer more than was meant, so a click leaves alone the parts that it is not on. */
export async function outlinePart(sheet, object, name, points, adds) {
  const prompt = promptOf(points);
  const isApart = (part) => adds && prompt.point && part.name !== name && !sheet.mask(part).contains(prompt.point);
  const apart = object.parts.filter(isApart);
  const answer = await sheet.ask("outline", { ...prompt, apart: apart.map(({ counts }) => counts) });
  const piece = apart.reduce((left, part) => left.without(sheet.mask(part)), sheet.mask(answer));
  return withPiece(sheet, object, name, piece, adds);
}

/** The parts that the model saw in the suggestion, as far as the object has none of its own. */
export const guessedParts = (object) => (object.parts.length ? [] : (object.guessed ?? []));

export const acceptParts = (sheet, object) =>
  reshaped(sheet, `Accepted the parts of ${object.category}`, { ...object, parts: object.guessed }, sheet.mask(object));

export const dropPart = (sheet, object, name) =>
  put(sheet, `Deleted ${name} of ${object.category}`, {
    ...object,
    parts: object.parts.filter((p) => p.name !== name),
  });

async function corrected(sheet, text, route, objects, body) {
  const step = await sheet.correction(route, { objects, ...body }, objects[0].id);
  return step && { ...step, text };
}

export const join = (sheet, one, other) =>
  corrected(sheet, `Joined two into one ${one.category}`, "join", [one, other]);

export const split = (sheet, object, points) =>
  corrected(sheet, `Split ${object.category}`, "split", [object], { points });

export const move = (sheet, object, category) =>
  corrected(sheet, `Moved ${object.category} to ${category}`, "move", [object], { category });
