"""What the commands share: the store, the backbone, the threads and the progress bars."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from partgraph.errors import PartgraphError
from partgraph.queries.store import Store
from partgraph.vocabulary import BackboneName

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from partgraph.ingest.backbone import Backbone

T = TypeVar("T")

MOST_DEFAULT_JOBS = 8  # More threads wait on each other for the interpreter, and each takes about 100 MB.
AHEAD = 4  # tasks for each thread that are begun before their results are asked for
LONGEST_NAME = 200


@dataclass(frozen=True)
class Workspace:
    store: Store
    chosen_backbone: BackboneName | None
    weights: Path | None
    chosen_jobs: int | None
    progress: bool

    def __post_init__(self) -> None:
        if self.chosen_backbone not in (None, *get_args(BackboneName)):
            raise PartgraphError(f"The backbone is one of {', '.join(get_args(BackboneName))}.")
        if self.jobs < 1:
            raise PartgraphError("The number of jobs is at least 1.")

    @property
    def jobs(self) -> int:
        return min(os.cpu_count() or 1, MOST_DEFAULT_JOBS) if self.chosen_jobs is None else self.chosen_jobs

    def backbone_name(self) -> str:
        name = self.chosen_backbone or self.store.backbone() or get_args(BackboneName)[0]
        self.store.require_backbone(name)
        return name

    def backbone(self, photos: int) -> Backbone:
        """Threads that have no photo of their own help with the others'."""
        from partgraph.ingest.backbone import load_backbone

        return load_backbone(self.backbone_name(), self.weights, threads=max(1, self.jobs // photos))

    @contextmanager
    def mapper(self) -> Iterator[Callable[..., Iterator[Any]]]:
        """A parallel `map` that keeps the order, and holds few results at a time."""
        from concurrent.futures import ThreadPoolExecutor

        from threadpoolctl import threadpool_limits

        pool = ThreadPoolExecutor(self.jobs)
        try:
            with threadpool_limits(1):
                yield partial(_map_ahead, pool, AHEAD * self.jobs)
        finally:
            pool.shutdown(cancel_futures=True)

    def track(self, items: Iterable[T], label: str, total: int) -> Iterable[T]:
        if not self.progress:
            return items
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        return track(items, label, total, console=console, transient=True, disable=not console.is_terminal)


def _map_ahead(pool: Executor, ahead: int, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    pending: deque[Future[T]] = deque()
    for task in zip(*arguments, strict=True):
        pending.append(pool.submit(function, *task))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def valid_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or not name.replace("\u00a0", " ").isprintable():
        raise PartgraphError(f"{name[:40]!r} cannot be a name; use 1 to {LONGEST_NAME} printable characters.")
    return name
