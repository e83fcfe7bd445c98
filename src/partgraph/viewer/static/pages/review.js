// Judging a category's detections and near misses from the keyboard, least certain first.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { count, link } from "../address.js";
import { judge, stands, undoVerdict } from "../corrections.js";
import { locate, photoOf, placeOf } from "../outlines.js";
import { get, store, THRESHOLD, useAnswer, useEvent, useNews } from "../server.js";
import { Act, Await, Bar, counted, Empty, html, Picture, Score, Tint, useKeys, Waiting } from "../ui.js";
import { Reasons } from "./detections.js";

const ROUND = 100; // photos that are searched without being asked
const BATCH = 4; // photos in one request
const SAMPLE = 24; // Before this many photos have been searched, only a doubtful candidate is put first.
const DOUBTFUL = 0.35; // from the threshold
const UPCOMING = 8;

const doubt = ({ score }) => Math.abs(score - THRESHOLD);

const withPictures = ({ candidates, pictures }) => candidates.map((one) => ({ ...one, picture: pictures[one.photo] }));

/** Searches the store a few photos at a time, so that judging can begin at once. `recall` fetches one place ahead. */
function useSearch(id, goal) {
  const [state, setState] = useState({ found: [], searched: 0, total: Infinity });
  const [recalling, setRecalling] = useState(0);
  const searching = !state.error && state.searched < Math.min(goal, state.total);
  function include(more, progress) {
    setState((old) => {
      const fresh = more.filter((one) => !locate(old.found, placeOf(one)));
      return { ...old, ...progress, found: [...old.found, ...fresh].sort((one, other) => doubt(one) - doubt(other)) };
    });
  }
  useEffect(() => {
    if (!searching) return;
    get("review", { id, start: state.searched, count: state.searched ? BATCH : 1 }).then(
      (answer) => include(withPictures(answer), { searched: answer.searched, total: answer.total }),
      (error) => include([], { error }),
    );
  }, [state.searched, searching]);
  function recall(place) {
    setRecalling((old) => old + 1);
    get(`review/${encodeURIComponent(photoOf(place))}`, { id })
      .then((answer) => include([locate(withPictures(answer), place)].filter(Boolean)))
      .catch((error) => error.status === 404 || include([], { error }))
      .finally(() => setRecalling((old) => old - 1));
  }
  return { ...state, searching, recalling: recalling > 0, recall };
}

/** The address has the place of the candidate on show, those that were skipped, and how many photos to search. */
export function Review({ category, given, amend }) {
  const { id, name } = category;
  const { found, searched, total, error, searching, recalling, recall } = useSearch(id, count(given.photos, ROUND));
  const tally = useAnswer("verdicts", { id }).answer;
  const answers = useRef(new Map()).current; // the step of each candidate that was judged here
  const [awaited, setAwaited] = useState(); // the step of an earlier one, while it is being undone
  useNews("step");

  const [skips, tinted] = [given.skipped?.split(" ") ?? [], given.tinted === "yes"];
  const unjudged = found.filter((one) => !stands(answers.get(one)));
  const skipped = [...new Set(skips.map((place) => locate(found, place)))].filter((one) => unjudged.includes(one));
  const open = unjudged.filter((one) => !skipped.includes(one));
  const ready = !searching || searched >= SAMPLE || answers.size || skips.length || doubt(open[0] ?? {}) < DOUBTFUL;
  const held = locate(unjudged, given.at); // What is on show stays, though the search may find something less certain.
  const current = held ?? (ready && !recalling && !awaited ? open[0] : undefined);
  const hold = (one) => amend({ at: one && placeOf(one) });
  useLayoutEffect(() => void (current && !held && hold(current)), [current, held]);
  useLayoutEffect(() => void (given.at && recall(given.at)), []);

  // A verdict that is being undone comes up again. One from before this search has to be fetched, once it is undone.
  useEvent(store, "step", ({ detail: step }) => {
    if (step.verdict?.category !== id) return;
    const isListed = [...answers.values()].includes(step);
    if (step.state === "undoing") amend({ at: step.verdict.place });
    if (step.state === "undone" && !isListed) recall(step.verdict.place);
    setAwaited((old) => (step.state === "undoing" && !isListed ? step : old === step ? undefined : old));
  });

  function answer(correct) {
    if (!current) return;
    const others = skips.filter((place) => locate(found, place) !== current);
    if (correct === null) others.push(placeOf(current));
    else answers.set(current, judge({ ...current, category }, correct, current.picture.name));
    amend({ at: null, skipped: others.join(" ") || null });
  }
  const [right, wrong, skip] = [true, false, null].map((correct) => () => answer(correct));
  const undo = () => undoVerdict((verdict) => verdict.category === id, `on ${name}`);
  const tint = () => amend({ tinted: tinted ? null : "yes" });
  const more = () => amend({ photos: searched + ROUND });
  useKeys({ y: right, n: wrong, s: skip, u: undo, p: tint });

  const upcoming = (one) => html`
    <button class="tile" title=${one.picture.name} onClick=${() => hold(one)}>
      <${Picture} picture=${one.picture} view=${one.window} lit=${one.outline} fill />
      <${Score} score=${one.score} />
    </button>
  `;
  const extent = searched ? `Searched ${searched} of ${counted(total, "photo")}` : "Searching";
  const progress = html`
    <section class="card">
      <header>
        <h2>Up next</h2>
        <span class="legend">${tally && `${tally.right} right · ${tally.wrong} wrong · `}${open.length} open</span>
      </header>
      <div class="tiles small">${open
        .filter((one) => one !== current)
        .slice(0, UPCOMING)
        .map(upcoming)}</div>
      <p class="facts">
        <span class=${searching && "waiting"}>${extent}</span>
        ${!searching && !error && searched < total && html` <button onClick=${more}>Search more</button>`}
      </p>
      ${searched > 0 && html`<${Bar} value=${searched / total} />`}
      ${error && html`<${Await} state=${{ error }} />`}
    </section>
  `;
  const passed = html`
    <section class="card skipped">
      <header>
        <h2>Skipped</h2>
        <button onClick=${() => amend({ skipped: null })}>Ask again about ${skips.length}</button>
      </header>
      <div class="tiles small">${skipped.toReversed().slice(0, UPCOMING).map(upcoming)}</div>
    </section>
  `;
  const answered = `All that was found in these photos has been ${skipped.length ? "judged or skipped" : "judged"}.`;
  const nothing =
    searching || recalling || awaited
      ? html`<${Waiting} text="Looking for the least certain" />`
      : html`<${Empty} title="Nothing is left to review" text=${answered} />`;
  return html`
    <div class="split wide">
      <section class="card stage">
        ${
          current
            ? html`
              <header>
                <h2>${name}: right or wrong?</h2>
                <a href=${link("photo", { key: current.photo, at: placeOf(current) })}>${current.picture.name}</a>
              </header>
              <${Picture} picture=${current.picture} lit=${current.outline}>
                ${tinted && current.parts.map((part) => html`<${Tint} ...${part} />`)}
              <//>
              <div class="actions">
                <${Act} class="right" onClick=${right}>Right <small>a whole one</small> <kbd>Y</kbd><//>
                <${Act} class="wrong" onClick=${wrong}>Wrong <small>something else</small> <kbd>N</kbd><//>
                <${Act} onClick=${skip}>Skip <small>a piece, or several</small> <kbd>S</kbd><//>
                <button aria-pressed=${tinted} onClick=${tint}>Parts <kbd>P</kbd></button>
                <${Act} onClick=${undo}>Undo verdict <kbd>U</kbd><//>
              </div>
            `
            : !error && nothing
        }
      </section>
      <div class="stack">
        ${progress} ${skips.length > 0 && passed}
        ${
          current &&
          html`
          <section class="card">
            <header>
              <h2>${current.score < THRESHOLD ? "A near miss" : "A detection"}</h2>
              <${Score} score=${current.score} />
            </header>
            <${Reasons} candidate=${current} />
          </section>
        `
        }
      </div>
    </div>
  `;
}
