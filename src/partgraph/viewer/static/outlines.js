// Which outline is meant. Lists are fetched again and outlines shift as a category learns, so it is known by its place.

const SAME = 0.5; // the IoU of two boxes around one object

function overlap([x, y, width, height], [left, top, across, down]) {
  const shared =
    Math.max(0, Math.min(x + width, left + across) - Math.max(x, left)) *
    Math.max(0, Math.min(y + height, top + down) - Math.max(y, top));
  return shared / (width * height + across * down - shared);
}

/** Text for an address, from a photo's key, a category's id if it is known, and a box. */
export const placeOf = ({ photo, category, box }) => [photo, category?.id, ...box].join("_");

export const photoOf = (place) => place.split("_")[0];

/** The candidate at a place, if there is one. */
export function locate(candidates, place = "") {
  const [photo, category, ...box] = place.split("_");
  return candidates
    .filter((one) => one.photo === photo && (!category || one.category.id === category))
    .map((one) => ({ one, share: overlap(one.box, box.map(Number)) }))
    .filter(({ share }) => share >= SAME)
    .sort((one, other) => other.share - one.share)[0]?.one;
}
