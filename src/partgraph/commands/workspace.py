"""What the commands share: the store, the backbone, the workers and the progress bars."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from partgraph.data.vocabulary import BackboneName
from partgraph.errors import PartgraphError
from partgraph.store.store import Store

if TYPE_CHECKING:
    from partgraph.formats.photos import PhotoFile
    from partgraph.networks.backbone import Backbone

T = TypeVar("T")

LONGEST_NAME = 200


@dataclass(frozen=True)
class Workspace:
    store: Store
    chosen_backbone: BackboneName | None
    weights: Path | None
    chosen_jobs: int | None
    progress: bool
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.chosen_backbone not in (None, *get_args(BackboneName)):
            raise PartgraphError(f"The backbone is one of {', '.join(get_args(BackboneName))}.")
        if self.chosen_jobs is not None and self.chosen_jobs < 1:
            raise PartgraphError("The number of jobs is at least 1.")

    @property
    def jobs(self) -> int:
        from partgraph.parallel.pools import cores

        return self.chosen_jobs or cores()

    def backbone_name(self) -> str:
        name = self.chosen_backbone or self.store.backbone() or get_args(BackboneName)[0]
        self.store.require_backbone(name)
        return name

    def backbone(self, photos: int) -> Backbone:
        """Threads that have no photo of their own help with the others'."""
        from partgraph.networks.backbone import load_backbone
        from partgraph.parallel.pools import MOST_THREADS

        threads = max(1, min(self.jobs, MOST_THREADS) // photos)
        return load_backbone(self.backbone_name(), self.weights, threads, lazy=bool(self.scheduler))

    @contextmanager
    def mapper(self, photos: int = 0, here: bool = False) -> Iterator[Callable[..., Iterator[Any]]]:
        """A parallel `map` for work on so many photos. Unless it is kept `here`, the work must be pure, and pickle."""
        from threadpoolctl import threadpool_limits

        from partgraph.parallel.pools import Pool, local_pool, map_ahead

        pool: AbstractContextManager[Pool]
        if self.scheduler and not here:
            from partgraph.parallel.cluster import cluster

            pool = cluster(self.scheduler)
        else:
            pool = local_pool(self.chosen_jobs, 0 if here else photos)
        with threadpool_limits(1), pool as opened:
            yield partial(map_ahead, opened)

    def for_workers(self, files: Iterable[PhotoFile]) -> Iterable[PhotoFile]:
        """Other machines need not see these files, so each takes its content along."""
        return (file.carried() for file in files) if self.scheduler else files

    def track(self, items: Iterable[T], label: str, total: int) -> Iterable[T]:
        if not self.progress:
            return items
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        return track(items, label, total, console=console, transient=True, disable=not console.is_terminal)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def valid_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or not name.replace("\u00a0", " ").isprintable():
        raise PartgraphError(f"{name[:40]!r} cannot be a name; use 1 to {LONGEST_NAME} printable characters.")
    return name
