// Judging a category's detections and near misses from the keyboard, least certain first.

import { useEffect, useState } from "preact/hooks";
import { judge, undo } from "../corrections.js";
import { get, THRESHOLD } from "../server.js";
import { Await, Bar, counted, Empty, html, link, Picture, Score, Tint, useKeys, Waiting } from "../ui.js";
import { Reasons } from "./detections.js";

const ROUND = 100; // photos that are searched without being asked
const BATCH = 4; // photos in one request
const SAMPLE = 24; // Before this many photos have been searched, only a doubtful candidate is put first.
const DOUBTFUL = 0.35; // from the threshold
const UPCOMING = 8;

const doubt = ({ score }) => Math.abs(score - THRESHOLD);

/** Searches the store a few photos at a time, so that judging can begin at once. */
function useSearch(name) {
  const [state, setState] = useState({ found: [], searched: 0, total: Infinity });
  const [goal, setGoal] = useState(ROUND);
  const searching = !state.error && state.searched < Math.min(goal, state.total);
  useEffect(() => {
    if (!searching) return;
    get("review", { name, start: state.searched, count: state.searched ? BATCH : 1 }).then(
      ({ candidates, pictures, searched, total }) => {
        const found = [...state.found, ...candidates.map((one) => ({ ...one, picture: pictures[one.photo] }))];
        setState({ found: found.sort((one, other) => doubt(one) - doubt(other)), searched, total });
      },
      (error) => setState({ ...state, error }),
    );
  }, [state.searched, searching]);
  return { ...state, searching, more: () => setGoal(state.searched + ROUND) };
}

export function Review({ name }) {
  const { found, searched, total, error, searching, more } = useSearch(name);
  const [answers, setAnswers] = useState(new Map()); // true, false, or null for one that was skipped
  const [held, hold] = useState(); // What is on show stays, though the search may find something less certain.
  const [tinted, setTinted] = useState(false);
  const open = found.filter((one) => !answers.has(one));
  const ready = open.length && (!searching || searched >= SAMPLE || answers.size || doubt(open[0]) < DOUBTFUL);
  const current = open.includes(held) ? held : ready ? open[0] : undefined;
  useEffect(() => void (current && hold((old) => (open.includes(old) ? old : current))), [current]);

  async function answer(correct) {
    if (!current) return;
    function reopen() {
      setAnswers((old) => new Map([...old].filter(([one]) => one !== current)));
      hold(current);
    }
    setAnswers((old) => new Map(old).set(current, correct));
    if (correct !== null && !(await judge(current, correct, reopen))) reopen();
  }
  const [right, wrong, skip] = [true, false, null].map((correct) => () => answer(correct));
  useKeys({ y: right, n: wrong, s: skip, u: undo, p: () => setTinted(!tinted) });

  const tally = (correct) => [...answers.values()].filter((one) => one === correct).length;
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
        <span class="legend">${tally(true)} right · ${tally(false)} wrong · ${open.length} open</span>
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
  const nothing = searching
    ? html`<${Waiting} text="Looking for the least certain" />`
    : html`<${Empty} title="Nothing is left to review" text="All that was found in these photos has been answered." />`;
  return html`
    <div class="split wide">
      <section class="card stage">
        ${
          current
            ? html`
              <header>
                <h2>${name}: right or wrong?</h2>
                <a href=${link("photo", { key: current.photo })}>${current.picture.name}</a>
              </header>
              <${Picture} picture=${current.picture} lit=${current.outline}>
                ${tinted && current.parts.map((part) => html`<${Tint} ...${part} />`)}
              <//>
              <div class="actions">
                <button class="right" onClick=${right}>Right <small>a whole one</small> <kbd>Y</kbd></button>
                <button class="wrong" onClick=${wrong}>Wrong <small>something else</small> <kbd>N</kbd></button>
                <button onClick=${skip}>Skip <small>a piece, or several</small> <kbd>S</kbd></button>
                <button aria-pressed=${tinted} onClick=${() => setTinted(!tinted)}>Parts <kbd>P</kbd></button>
                <button onClick=${undo}>Undo <kbd>U</kbd></button>
              </div>
            `
            : !error && nothing
        }
      </section>
      <div class="stack">
        ${progress}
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
