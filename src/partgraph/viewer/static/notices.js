// Saying how things went. The latest news replaces the earlier, but a failure stays until it is dismissed.

import { useEffect, useState } from "preact/hooks";
import { useEvent } from "./server.js";
import { Act, html, Sentence } from "./ui.js";

const SHOWN_FOR = 15_000; // milliseconds

const notices = new EventTarget();

/** A notice has `text`, and may be `busy` or `failed`, or offer an `action`: a `label` and what to `run`. */
export const tell = (notice) => notices.dispatchEvent(new CustomEvent("notice", { detail: notice }));

export function Notices() {
  const [news, setNews] = useState();
  const [failures, setFailures] = useState([]);
  useEvent(notices, "notice", ({ detail }) => {
    if (detail?.failed) setFailures((old) => [...old.filter(({ text }) => text !== detail.text), detail]);
    else setNews(detail);
  });
  useEffect(() => {
    const timer = news && !news.busy && setTimeout(setNews, SHOWN_FOR);
    return () => clearTimeout(timer);
  }, [news]);

  const dismiss = (notice) => (notice.failed ? setFailures(failures.filter((one) => one !== notice)) : setNews());
  const box = (notice) => html`
    <div class="notice ${notice.failed ? "failed" : ""}" role=${notice.failed ? "alert" : "status"}>
      <span class=${notice.busy && "waiting"}><${Sentence} text=${notice.text} /></span>
      ${notice.action && html`<${Act} onClick=${notice.action.run}>${notice.action.label}<//>`}
      ${!notice.busy && html`<${Act} aria-label="Dismiss" onClick=${() => dismiss(notice)}>×<//>`}
    </div>
  `;
  return html`<div class="notices">${failures.map(box)}${news && box(news)}</div>`;
}
