// Masks as COCO's run lengths, which are drawn, hit and combined exactly as they are stored, at any size of photo.

const CHAMFER = 0.5; // pixels that are cut from each corner, so that a slope is a line and not a stair

/** The places at which a mask begins or ends, counted down the columns. */
function flipsOf(counts) {
  const runs = [];
  let [value, scale] = [0, 1];
  for (const letter of counts) {
    const code = letter.charCodeAt(0) - 48;
    [value, scale] = [value + (code & 31) * scale, scale * 32];
    if (code & 32) continue;
    runs.push(value - (code & 16 ? scale : 0) + (runs.length > 2 ? runs.at(-2) : 0));
    [value, scale] = [0, 1];
  }
  let sum = 0;
  return runs.slice(0, runs.length & ~1).map((run) => (sum += run));
}

/** The reverse, in a photo of so many pixels. Each number after the third is a difference from the last but one. */
function countsOf(flips, pixels) {
  const runs = (flips.at(-1) === pixels ? flips : [...flips, pixels]).map((at, n) => at - (flips[n - 1] ?? 0));
  let counts = "";
  for (const [n, run] of runs.entries())
    for (let value = run - (n > 2 ? runs[n - 2] : 0), more = true; more;) {
      const code = value & 31;
      value >>= 5;
      more = value !== (code & 16 ? -1 : 0);
      counts += String.fromCharCode(48 + code + 32 * more);
    }
  return counts;
}

/** The corners of the outline. A point is one if an odd number of the four pixels around it are in the mask. */
function cornersOf(flips, height) {
  const [corners, stride] = [new Set(), height + 1];
  const toggle = (x, y) =>
    [x * stride + y, (x + 1) * stride + y].forEach((at) => corners.delete(at) || corners.add(at));
  for (let n = 0; n < flips.length; n += 2)
    for (let x = Math.floor(flips[n] / height); x * height < flips[n + 1]; x++) {
      toggle(x, Math.max(flips[n] - x * height, 0));
      toggle(x, Math.min(flips[n + 1] - x * height, height));
    }
  return [...corners].sort((a, b) => a - b).map((at) => [Math.floor(at / stride), at % stride]);
}

/** In order along a column or a row, each two corners are the ends of one side. */
function pathOf(corners) {
  const partners = (sorted) => new Map(sorted.map((corner, n) => [corner, sorted[n ^ 1]]));
  const sides = [partners(corners), partners(corners.toSorted((a, b) => a[1] - b[1]))];
  const [left, rings] = [new Set(corners), []];
  for (let from of left) {
    const points = [];
    for (let turn = 0; left.delete(from); turn ^= 1) {
      const to = sides[turn].get(from);
      const [x, y] = to.map((end, axis) => CHAMFER * Math.sign(end - from[axis]));
      points.push(from[0] + x, from[1] + y, to[0] - x, to[1] - y);
      from = to;
    }
    rings.push(`M${points.join(" ")}Z`);
  }
  return rings.join("");
}

/** It does not change. `size` is the photo's width and height. */
export class Mask {
  #corners;
  #path;

  constructor(size, flips = []) {
    Object.assign(this, { size, flips, area: flips.reduce((sum, at, n) => sum + (n % 2 ? at : -at), 0) });
  }

  static read = (size, counts) => new Mask(size, flipsOf(counts));

  /** What a round brush covers on its way through some points. */
  static painted(size, points, radius) {
    const along = (axis) => points.map((point) => point[axis]);
    const [left, top] = [0, 1].map((n) => Math.max(Math.floor(Math.min(...along(n)) - radius), 0));
    const [right, bottom] = [0, 1].map((n) => Math.min(Math.ceil(Math.max(...along(n)) + radius), size[n]));
    const [width, height] = [right - left, bottom - top];
    const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    Object.assign(pen, { lineWidth: Math.max(2 * radius, 1), lineCap: "round", lineJoin: "round" });
    pen.translate(-left, -top);
    pen.stroke(new Path2D(`M${points.join(" ")}`));
    const [{ data }, flips] = [pen.getImageData(0, 0, width, height), []];
    for (let x = 0; x < width; x++)
      for (let y = 0; y <= height; y++)
        if ((y < height && data[4 * (y * width + x) + 3] > 127) !== (flips.length % 2 === 1))
          flips.push((left + x) * size[1] + top + y);
    return new Mask(size, flips).or(new Mask(size)); // That joins runs which go on in the next column.
  }

  get counts() {
    return countsOf(this.flips, this.size[0] * this.size[1]);
  }

  get corners() {
    return (this.#corners ??= cornersOf(this.flips, this.size[1]));
  }

  get path() {
    return (this.#path ??= pathOf(this.corners));
  }

  /** The highest point. */
  get top() {
    return this.corners.reduce((best, corner) => (corner[1] < best[1] ? corner : best), [0, Infinity]);
  }

  /** The top left and the bottom right corner of what holds it. */
  get bounds() {
    const bottom = this.corners.reduce((lowest, [, y]) => Math.max(lowest, y), 0);
    return [
      [this.corners[0][0], this.top[1]],
      [this.corners.at(-1)[0], bottom],
    ];
  }

  contains([x, y]) {
    const at = Math.floor(x) * this.size[1] + Math.floor(y);
    return at < this.flips.at(-1) && this.flips.findLastIndex((flip) => flip <= at) % 2 === 0;
  }

  and = (other) =>
    this.flips[0] < other.flips.at(-1) && other.flips[0] < this.flips.at(-1)
      ? this.#combined(other, (a, b) => a && b)
      : new Mask(this.size);
  or = (other) => this.#combined(other, (a, b) => a || b);
  without = (other) => this.#combined(other, (a, b) => a && !b);

  #combined({ flips: other }, keeps) {
    const [own, flips] = [this.flips, []];
    for (let a = 0, b = 0; a < own.length || b < other.length;) {
      const at = Math.min(own[a] ?? Infinity, other[b] ?? Infinity);
      while (own[a] === at) a++;
      while (other[b] === at) b++;
      if (keeps(a % 2 === 1, b % 2 === 1) !== (flips.length % 2 === 1)) flips.push(at);
    }
    return new Mask(this.size, flips);
  }
}
