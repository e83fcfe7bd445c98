"""Learning and writing the data set, which take longer than a request: one at a time, each with progress and cancel."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from types import NoneType
from typing import Any, get_args

from flask import Blueprint, abort, current_app, request

from partgraph import CancelledError, PartGraph, PartgraphError, Progress
from partgraph.formats import ResultFormat
from partgraph.viewer.folder import dataset_folder
from partgraph.viewer.requests import field, living

routes = Blueprint("jobs", __name__)

FORMATS = get_args(ResultFormat)

log = logging.getLogger("partgraph")
_starting = threading.Lock()


class Job:
    """`work` takes the keywords `watch` and `cancelled`, and returns a sentence on what it did."""

    def __init__(self, title: str, work: Callable[..., str]) -> None:
        self.id, self.title, self._begun = uuid.uuid4().hex, title, time.monotonic()
        self.cancelled, self._progress = threading.Event(), Progress(title, 0, 0)
        self._steps = 0  # A stage may be one long batch, within which only these show that it moves.
        self.ending: dict[str, Any] = {}
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def state(self) -> dict[str, Any]:
        ending, seconds = self.ending, time.monotonic() - self._begun
        facts = {"id": self.id, "title": self.title, "seconds": seconds, "cancelled": self.cancelled.is_set()}
        return facts | asdict(self._progress) | {"steps": self._steps, "running": not ending} | ending

    def _watch(self, progress: Progress) -> None:
        self._progress, self._steps = progress, self._steps + 1

    def _run(self, work: Callable[..., str]) -> None:
        try:
            self.ending = {"outcome": work(watch=self._watch, cancelled=self.cancelled.is_set)}
        except CancelledError:
            self.ending = {"outcome": f"{self.title} was cancelled."}
        except (PartgraphError, OSError) as error:
            self.ending = {"outcome": f"{self.title} failed. {error}", "failed": True}
        except Exception as error:
            log.exception("%s failed.", self.title)
            self.ending = {"outcome": f"{self.title} failed ({error!r}); try `partgraph check`.", "failed": True}


@routes.get("/job")
def described() -> dict[str, Any]:
    """The job with an `id`, or else the last."""
    if "id" in request.args:
        return _job(request.args["id"]).state()
    return next((job.state() for job in reversed(_jobs().values())), {"running": False})


@routes.post("/job/cancel")
def cancel() -> dict[str, Any]:
    (job := _job(field("id", str))).cancelled.set()
    return job.state()


@routes.post("/learn")
def learn() -> dict[str, Any]:
    name = (category := field("id", str, NoneType)) and living(category).name

    def work(graph: PartGraph, **following: Any) -> str:
        grown = graph.learn(name=name, **following).categories
        return "Learned " + ", ".join(f"{one.category.name} ({one.category.occurrences:,} examples)" for one in grown)

    return _start("Learning", work)


@routes.post("/dataset")
def dataset() -> dict[str, Any]:
    out, formats = dataset_folder(field("name", str)), field("formats", list)
    options = {"val": field("val", float, int), "approved_only": field("approved_only", bool)}
    if not all(one in FORMATS for one in formats):
        abort(400, f"A format is one of {', '.join(FORMATS)}.")

    def work(graph: PartGraph, **following: Any) -> str:
        made = graph.dataset(out=out, formats=formats, **options, **following)
        skipped = f" Skipped {len(made.skipped):,}, such as: {made.skipped[0]}" if made.skipped else ""
        counts = f"photos: {made.photos:,}, your labels: {made.labels:,}, the model's: {made.detections:,}"
        return f"Wrote the data set to {out} ({counts}).{skipped}"

    return _start("Writing the data set", work)


def _start(title: str, work: Callable[..., str]) -> dict[str, Any]:
    graph = current_app.extensions["partgraph"]  # The proxy ends with the request.
    with _starting:
        if other := next((job for job in _jobs().values() if not job.ending), None):
            abort(409, f"{other.title} is still going on; wait for it, or cancel it.")
        job = Job(title, lambda **following: work(graph, **following))
        _jobs()[job.id] = job
    return job.state()


def _jobs() -> dict[str, Job]:
    return current_app.extensions.setdefault("jobs", {})


def _job(job_id: str) -> Job:
    return _jobs().get(job_id) or abort(404, "The viewer has no such job; load the page again.")
