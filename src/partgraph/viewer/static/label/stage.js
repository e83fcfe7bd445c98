// A photo that can be zoomed and panned, and on which the mouse or the keys click and drag. Points are in its pixels.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useEvent } from "../server.js";
import { Act, html, isForThePage, keyOf } from "../ui.js";

const SLACK = 5; // screen pixels that a click may slip before it is a drag
const MARGIN = 10; // screen pixels around a photo that is fitted
const CLOSEST = 32; // screen pixels for one of the photo's
const CRISP = 4; // From this scale on, pixels are shown as squares.
const NOTCH = 1.5; // the zoom of one key
const SURROUNDINGS = 1.3; // times the extent of an object that is zoomed to, which the view then has
const WHEEL = 0.0025; // the logarithm of the zoom for each pixel scrolled
const PINCH = 4; // times as much for a touchpad's pinch, which comes as a wheel with Ctrl
const LINE = 30; // pixels, for a wheel that counts in lines
const STRIDES = { plain: 12, fine: 1, far: 60 }; // screen pixels of an arrow key: alone, with Alt and with Shift
const SETTLED = 250; // milliseconds after which a view is put in the address
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const each = (make) => [make(0), make(1)];

/** A view is the `centre` of what is on show and a `zoom`, which is 1 when all of the photo fits the `room`. */
function useView(size, room, given, onSettled) {
  const [wanted, setWanted] = useState(() => {
    const [zoom, x, y] = (given ?? "").split("_").map(Number);
    return [zoom, x, y].every(Number.isFinite) ? { zoom, centre: [x, y] } : { zoom: 1, centre: [0, 0] };
  });
  const fit = Math.min(...each((n) => Math.max(room[n] - 2 * MARGIN, 1) / size[n]));
  const limited = (zoom) => clamp(zoom, 1, Math.max(CLOSEST / fit, 1));
  function possible(view) {
    const zoom = limited(view.zoom);
    const half = each((n) => Math.min((room[n] / 2 - MARGIN) / (fit * zoom), size[n] / 2));
    return { zoom, centre: each((n) => clamp(view.centre[n], half[n], size[n] - half[n])) };
  }
  const { zoom, centre } = possible(wanted);
  const [scale, change] = [fit * zoom, (how) => setWanted((old) => how(possible(old)))];
  const text = zoom > 1 ? [zoom.toFixed(2), ...centre.map(Math.round)].join("_") : null;
  useEffect(() => {
    const timer = setTimeout(onSettled, SETTLED, text);
    return () => clearTimeout(timer);
  }, [text]);
  return {
    zoom,
    scale,
    centre,
    corner: each((n) => centre[n] - room[n] / 2 / scale),
    pan: (by) => change((old) => ({ ...old, centre: each((n) => old.centre[n] + by[n]) })),
    /** Goes to some bounds, or from them back to the whole photo. */
    frame: ([low, high]) =>
      change((old) => {
        const zoom = Math.min(...each((n) => room[n] / (high[n] - low[n]))) / fit / SURROUNDINGS;
        const to = possible({ zoom, centre: each((n) => (low[n] + high[n]) / 2) });
        return JSON.stringify(to) === JSON.stringify(old) ? { ...old, zoom: 1 } : to;
      }),
    /** Goes to some bounds if they are out of sight. */
    reveal([low, high]) {
      const isOut = (n) => Math.max(low[n] - centre[n], centre[n] - high[n]) > room[n] / 2 / scale;
      if (isOut(0) || isOut(1)) change((old) => ({ ...old, centre: each((n) => (low[n] + high[n]) / 2) }));
    },
    magnify: (factor, about) =>
      change((old) => {
        const to = limited(old.zoom * factor);
        return { zoom: to, centre: each((n) => about[n] + ((old.centre[n] - about[n]) * old.zoom) / to) };
      }),
  };
}

function useRoom(element) {
  const [room, setRoom] = useState();
  useLayoutEffect(() => {
    const measure = () => setRoom([element.current.clientWidth, element.current.clientHeight]);
    const observer = new ResizeObserver(measure);
    observer.observe(element.current);
    measure();
    element.current.focus({ preventScroll: true });
    return () => observer.disconnect();
  }, []);
  return room;
}

function Trail({ points, how, paints }) {
  const [[x, y], [toX, toY]] = [points[0], points.at(-1)];
  return paints(how)
    ? html`<path class="stroke" d="M${x} ${y} ${points.join(" ")}" stroke-width=${2 * how.radius} />`
    : html`<path class="trail" d="M${x} ${y}H${toX}V${toY}H${x}Z" />`;
}

export function Stage(props) {
  const element = useRef();
  const room = useRoom(element);
  return html`
    <div class="canvas" ref=${element} tabindex="0" role="application" aria-label=${props.name}>
      ${room && html`<${Surface} element=${element.current} room=${room} ...${props} />`}
    </div>
  `;
}

/**
 * `sources` are pictures of the whole photo, the best last. `onClick` gets a point and `onDrag` all of its points, and
 * each gets `how`: whether to `add` or `remove`, and the brush's `radius`. From that, `paints` tells a stroke from a
 * box. The view follows the `subject`, which has an `id` and `bounds`. The child is a function that draws, from the
 * `scale`, the view's top left `corner` and the `pointer`.
 */
function Surface({ element, room, size, sources, subject, paints, brush, onClick, onDrag, children, ...props }) {
  const view = useView(size, room, props.view, props.onView);
  const { scale, corner } = view;
  const followed = useRef(subject?.id); // A reload keeps the view, wherever its subject is.
  useEffect(() => {
    if (subject && subject.id !== followed.current) view.reveal(subject.bounds);
    followed.current = subject?.id;
  }, [subject?.id]);
  const [bare, setBare] = useState(false);
  const [pointer, setPointer] = useState(); // its point `at`, and whether it was put there `byKeys`
  const [trail, setTrail] = useState();
  const held = useRef({}).current; // the `press` of a button, and `space`
  const radius = brush / scale;

  const within = (point) => each((n) => clamp(point[n], 0, size[n] - 0.01));
  const isInside = (point) => within(point).every((value, n) => value === point[n]);
  const howOf = (event) => ({ add: event.shiftKey, remove: event.altKey || event.button === 2, radius });
  function pointOf({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return each((n) => corner[n] + [clientX - left, clientY - top][n] / scale);
  }

  useEvent(element, "pointerdown", (event) => {
    if (event.target.closest("button") || !event.isPrimary) return;
    element.setPointerCapture(event.pointerId);
    const screen = [event.clientX, event.clientY];
    const pans = event.button > 0 || Boolean(held.space);
    held.press = { screen, pans, how: howOf(event), points: [within(pointOf(event))] };
    held.space &&= "used";
  });
  useEvent(element, "pointermove", (event) => {
    const [{ press }, screen] = [held, [event.clientX, event.clientY]];
    setPointer({ at: pointOf(event) });
    if (!press || !event.buttons) return;
    const moved = each((n) => press.screen[n] - screen[n]);
    if (!(press.isDrag ||= Math.hypot(...moved) > SLACK)) return;
    press.screen = screen;
    if (press.pans) view.pan(each((n) => moved[n] / scale));
    else setTrail({ how: press.how, points: (press.points = [...press.points, within(pointOf(event))]) });
  });
  useEvent(element, "mousedown", (event) => {
    if (held.press) held.press.isRepeat = event.detail > 1; // It would land on what the first click has brought up.
    if (event.button === 1) event.preventDefault();
  });
  useEvent(element, "pointerup", (event) => {
    const { press } = held;
    abandon();
    if (!press) return;
    if (press.isDrag) return press.pans || onDrag(press.points, press.how);
    const acts = !press.isRepeat && (!press.pans || event.button === 2) && isInside(pointOf(event));
    if (acts) onClick(press.points[0], press.how);
  });
  const abandon = () => setTrail((held.press = undefined));
  useEvent(element, "pointercancel", abandon);
  useEvent(element, "pointerleave", () => setPointer((old) => (old?.byKeys ? old : undefined)));
  useEvent(element, "contextmenu", (event) => event.preventDefault());
  useEvent(element, "wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? LINE : 1) * (event.ctrlKey ? PINCH : 1);
    view.magnify(Math.exp(-WHEEL * pixels), pointOf(event));
  });

  const inSight = (point) => each((n) => clamp(point[n], corner[n], corner[n] + room[n] / scale));
  const aim = within(inSight(pointer?.at ?? view.centre));
  const zoomBy = (factor, about) => () => view.magnify(factor, about);
  function move(towards, { altKey, shiftKey }) {
    const stride = STRIDES[altKey ? "fine" : shiftKey ? "far" : "plain"] / scale;
    const at = within(each((n) => aim[n] + towards[n] * stride));
    const reach = each((n) => (room[n] / 2 - MARGIN) / scale);
    setPointer({ at, byKeys: true });
    if (trail) setTrail({ ...trail, points: [...trail.points, at] });
    view.pan(each((n) => at[n] - clamp(at[n], view.centre[n] - reach[n], view.centre[n] + reach[n])));
  }
  function dragByKeys(event) {
    if (event.repeat || held.press) return;
    setPointer({ at: aim, byKeys: true });
    setTrail(trail ? undefined : { how: howOf(event), points: [aim] });
    if (trail?.points.length > 1) onDrag(trail.points, trail.how);
  }
  const frame = () => subject && view.frame(subject.bounds);
  const keys = {
    ...Object.fromEntries(Object.entries(ARROWS).map(([key, towards]) => [key, (event) => move(towards, event)])),
    " ": () => (held.space ||= "down"),
    "+": zoomBy(NOTCH, aim),
    "=": zoomBy(NOTCH, aim),
    "-": zoomBy(1 / NOTCH, aim),
    0: zoomBy(0, aim),
    d: dragByKeys,
    z: (event) => event.repeat || frame(),
    h: () => setBare(true),
    ...(trail && { Escape: abandon }),
  };
  // The body hears a key before the document, where the page's other shortcuts are.
  useEvent(document.body, "keydown", (event) => {
    if (!Object.hasOwn(keys, keyOf(event)) || !isForThePage(event) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    keys[keyOf(event)](event);
  });
  useEvent(document.body, "keyup", (event) => {
    if (keyOf(event) === "h") setBare(false);
    if (event.key !== " ") return;
    if (held.space === "down" && pointer?.byKeys) trail ? dragByKeys(event) : onClick(aim, howOf(event));
    held.space = undefined;
  });
  useEvent(window, "blur", () => ((held.space = undefined), setBare(false)));

  const [width, height] = each((n) => size[n] * scale);
  const place = {
    width: `${width}px`,
    height: `${height}px`,
    translate: corner.map((at) => `${-at * scale}px`).join(" "),
  };
  const [x, y] = aim;
  const guides = `M${corner[0]} ${y}h${room[0] / scale}M${x} ${corner[1]}v${room[1] / scale}`;
  return html`
    ${sources.map((source) => html`<img src=${source} alt="" class=${scale > CRISP && "crisp"} style=${place} />`)}
    <svg viewBox=${[...corner, room[0] / scale, room[1] / scale].join(" ")} class=${bare && "bare"}>
      ${children({ scale, corner, pointer: pointer && !trail && isInside(pointer.at) ? pointer.at : undefined })}
      ${trail && html`<${Trail} ...${trail} paints=${paints} />`}
      ${pointer?.byKeys && html`<path class="guides" d=${guides} />`}
      ${pointer && paints({}) && html`<circle class="trail" cx=${x} cy=${y} r=${radius} />`}
    </svg>
    <div class="zoom">
      ${subject && html`<${Act} title="Zoom to the chosen object, and back (Z)" onClick=${frame}>Close up<//>`}
      <button
        title="Hold to see the photo alone (H)"
        onPointerDown=${() => setBare(true)}
        onPointerUp=${() => setBare(false)}
        onPointerLeave=${() => setBare(false)}
      >
        Hide
      </button>
      <button aria-label="Zoom out" title="Zoom out (−)" onClick=${zoomBy(1 / NOTCH, view.centre)}>−</button>
      <button title="Fit the photo (0)" onClick=${zoomBy(0, view.centre)}>${Math.round(100 * scale)}%</button>
      <button aria-label="Zoom in" title="Zoom in (+)" onClick=${zoomBy(NOTCH, view.centre)}>+</button>
    </div>
  `;
}
