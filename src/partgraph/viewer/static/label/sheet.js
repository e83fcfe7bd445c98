// One photo's labels while they are edited: what is on show, the steps that led there, and saving them.
//
// An edit shows at once. What differs from the store is saved a moment later, in one request, so that a burst of
// clicks is one revision and no click waits for the learner. Labels are known by their content, so what another tab
// or a command has done to the photo is merged in, and never written over.

import { tell } from "../notices.js";
import { get, post, store } from "../server.js";
import { Mask } from "./masks.js";

const PAUSE = 700; // milliseconds without an edit, after which a photo is saved
const PAUSE_TO_LEAVE = 3000; // after an approval, so that the next photo opens before a save holds the store
const MOST_STEPS = 100; // that can be undone on one photo
const NOTHING_THERE = 404; // A click that finds nothing needs no message that stays.
const KEY = new URL(import.meta.url).pathname; // It differs with each start of the server.

const sheets = new Map(); // by key
const masks = new Map(); // of the photo that is open, by their counts
let saves = Promise.resolve();

addEventListener("beforeunload", (event) => sheets.values().some((one) => !one.isSettled) && event.preventDefault());

// An object has an `id`, a `category`, `counts` and `parts`, each a `name` and `counts`. One that was rejected is
// `wrong`, and a suggestion has a `score`. Objects are replaced, never changed.
const content = ({ wrong, category, counts, parts }) =>
  JSON.stringify([Boolean(wrong), category, counts, parts.map(({ name, counts }) => `${name} ${counts}`).sort()]);

function less(objects, others) {
  const known = new Set(others.map(content));
  return objects.filter((one) => !known.has(content(one)));
}

/** The same outline gets the same id again, so that an address still means it after a reload, and nothing else. */
function identified(object) {
  let hash = 0;
  for (const letter of content(object)) hash = (Math.imul(hash, 31) + letter.charCodeAt(0)) >>> 0;
  return { ...object, id: hash.toString(36) };
}

/** What leads from one state to another: the objects to `remove` and to `add`, and `complete` if that changes. */
const difference = (from, to) => ({
  remove: less(from.objects, to.objects),
  add: less(to.objects, from.objects),
  complete: from.complete === to.complete ? undefined : to.complete,
});

const isNothing = ({ remove, add, complete }) => !remove.length && !add.length && complete === undefined;

function applied({ objects, complete }, step) {
  const [left, places] = [less(objects, step.remove), new Map(objects.map(({ id }, n) => [id, n]))];
  const place = ({ id }) => places.get(id) ?? objects.length;
  return {
    objects: [...left, ...less(step.add, left)].sort((one, other) => place(one) - place(other)),
    complete: step.complete ?? complete,
  };
}

const reversed = ({ text, remove, add, complete }) => ({
  text,
  remove: add,
  add: remove,
  complete: complete === undefined ? undefined : !complete,
});

class Sheet {
  /** The ids of the categories by name, with which a label follows one that is renamed meanwhile. */
  ids = new Map();
  /** The edits that are not on show yet, each with what to draw for it. */
  waiting = [];
  #edits = Promise.resolve();
  #timer;

  constructor({ key, name, size }) {
    const blank = { objects: [], complete: false };
    const kept = JSON.parse(sessionStorage.getItem(KEY + key)) ?? { shown: blank, stored: blank, done: [], undone: [] };
    Object.assign(this, { key, name, size }, kept);
  }

  get labels() {
    return this.shown.objects.filter(({ wrong }) => !wrong);
  }

  get isSaved() {
    return isNothing(difference(this.stored, this.shown));
  }

  get isSettled() {
    return this.isSaved && !this.waiting.length;
  }

  mask({ counts }) {
    const key = `${this.size} ${counts}`;
    if (!masks.has(key)) masks.set(key, Mask.read(this.size, counts));
    return masks.get(key);
  }

  /** Asks about this photo. */
  ask(route, body) {
    return post(`label/${this.key}/${route}`, { size: this.size, ids: Object.fromEntries(this.ids), ...body });
  }

  async suggestions(signal) {
    return (await get(`label/${this.key}/suggestions`, {}, signal)).map(identified);
  }

  /**
   * `work` is done after the edits that were asked for earlier. It returns nothing, or a step: its `text`, and what
   * it changes. This resolves to the step. `sign` is drawn until then.
   */
  edit(work, sign = {}) {
    return this.#inTurn(sign, async () => {
      const asked = await work();
      const shown = asked && applied(this.shown, { remove: [], add: [], ...asked });
      const step = asked && { text: asked.text, ...difference(this.shown, shown) };
      if (!step || isNothing(step)) return;
      Object.assign(this, { shown, done: [...this.done, step].slice(-MOST_STEPS), undone: [] });
      return step;
    });
  }

  /** A correction that the store works out, as a step for `edit`. The first label that it makes takes the `id`. */
  async correction(route, body, id) {
    await this.save();
    if (!this.isSaved) return;
    return this.#afterSaves(async () => {
      const before = this.stored;
      this.stored = withIds(await this.ask(route, body));
      const step = difference(before, this.stored);
      const first = step.add.find(({ wrong }) => !wrong);
      return { ...step, add: step.add.map((one) => (one === first ? { ...one, id } : one)) };
    });
  }

  /** With a step, it is undone only if it is still the last. */
  undo(step) {
    return this.#travel("done", "undone", reversed, "undo", step);
  }

  redo() {
    return this.#travel("undone", "done", (step) => step, "redo");
  }

  #travel(from, to, change, verb, meant) {
    return this.#inTurn({}, () => {
      const step = this[from].at(-1);
      if (!step) return void tell({ text: `There is nothing to ${verb} in ${this.name}.` });
      if (meant && meant !== step) return void tell({ text: `First undo “${step.text}”, which came later.` });
      if (less(change(step).remove, this.shown.objects).length) {
        this[from] = [];
        throw new Error(`“${step.text}” has been changed elsewhere since, so there is nothing to ${verb}.`);
      }
      this.shown = applied(this.shown, change(step));
      this[to].push(this[from].pop());
      tell({ text: `${verb === "undo" ? "Undone" : "Done again"}: ${step.text} in ${this.name}` });
      return change(step);
    });
  }

  #inTurn(sign, work) {
    this.waiting.push(sign);
    this.#announce();
    return (this.#edits = this.#edits
      .then(work)
      .catch((error) => void tell({ text: error.message, failed: error.status !== NOTHING_THERE }))
      .finally(() => {
        this.waiting.shift();
        clearTimeout(this.#timer);
        const pause = this.shown.complete && !this.stored.complete ? PAUSE_TO_LEAVE : PAUSE;
        this.#timer = setTimeout(() => this.waiting.length || this.save(), pause);
        this.#announce();
      }));
  }

  /** It never fails: what the store refuses is taken back, and what does not reach it is kept to be sent again. */
  save() {
    return this.#afterSaves(async () => {
      const sent = this.shown;
      if (this.isSaved) return;
      try {
        this.adopt(await this.ask("change", difference(this.stored, sent)), sent);
        this.failed = false;
      } catch (error) {
        this.failed = !(error.status < 500);
        if (!this.failed) Object.assign(this, { shown: this.stored, done: [], undone: [] });
        tell({ text: `Not saved: the last changes to ${this.name}. ${error.message}`, failed: true });
      }
    });
  }

  /** Takes in what the store has now, where `known` was expected. */
  adopt(answer, known = this.stored) {
    this.stored = withIds(answer);
    this.shown = applied(this.shown, difference(known, this.stored));
  }

  #afterSaves(work) {
    const before = this.stored;
    const turn = saves.then(work).finally(() => {
      this.#announce();
      if (this.stored !== before) store.dispatchEvent(new Event("change"));
    });
    saves = turn.catch(() => undefined);
    return turn;
  }

  #announce() {
    const { shown, stored, done, undone } = this;
    const others = () => Object.keys(sessionStorage).filter((name) => name.startsWith(KEY));
    try {
      sessionStorage.setItem(KEY + this.key, JSON.stringify({ shown, stored, done, undone }));
    } catch {
      others().forEach((name) => sessionStorage.removeItem(name)); // It is full. Only a reload would need them.
    }
    store.dispatchEvent(new Event("sheet"));
  }
}

const withIds = ({ objects, complete }) => ({ objects: objects.map(identified), complete });

/** Resolves once the store has all that has been done on any photo, or has failed to take it. */
export const saveAll = () =>
  Promise.all(sheets.values().map((sheet) => sheet.isSaved || sheet.save())).then(() => saves);

/** A photo as the server describes it, with its `sheet`. */
export async function openSheet(key, signal) {
  if (sheets.has(key)) await sheets.get(key).save();
  const photo = await get(`label/${encodeURIComponent(key)}`, {}, signal);
  if (!sheets.has(photo.key)) sheets.set(photo.key, new Sheet(photo));
  const sheet = sheets.get(photo.key);
  masks.clear();
  sheet.ids.clear();
  sheet.adopt(photo);
  return { ...photo, sheet };
}
