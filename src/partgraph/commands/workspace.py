"""What the commands share: the store, the backbone, the workers and the progress bars."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Self, get_args

from rich.console import Console
from rich.progress import track

from partgraph.data.progress import Cancelled, CancelledError, Progress, Watch
from partgraph.data.vocabulary import BackboneName
from partgraph.formats.photos import PhotoFile
from partgraph.networks.backbone import Backbone, load_backbone
from partgraph.networks.mask_network import MaskNetwork
from partgraph.parallel.pools import parallel_map, thread_count
from partgraph.store.store import Store

_mask_network = lru_cache(1)(MaskNetwork)  # The viewer asks for it at every photo,
_lazy_backbone = lru_cache(1)(partial(load_backbone, lazy=True))  # and for this.


@dataclass
class Watcher:
    """Reports one call's progress, and stops it between two photos."""

    watch: Watch
    cancelled: Cancelled
    last: Progress | None = None

    def counting[T](self, items: Iterable[T], stage: str, total: int) -> Iterator[T]:
        """The same items, each of which is a step of a stage."""
        self._report(Progress(stage, 0, total))
        for done, item in enumerate(items, 1):
            yield item
            self._report(Progress(stage, done, total))

    def beating[T](self, items: Iterable[T]) -> Iterator[T]:
        """The same items, which are the work within a step."""
        for item in items:
            self._report(self.last)
            yield item

    def _report(self, progress: Progress | None) -> None:
        if self.cancelled and self.cancelled():
            raise CancelledError(
                "It was cancelled; what had been stored is kept, and the same call goes on from there."
            )
        self.last = progress
        if self.watch and progress:
            self.watch(progress)


@dataclass(frozen=True)
class Workspace:
    store: Store
    chosen_backbone: BackboneName | None
    weights: Path | None
    jobs: int | None
    progress: bool
    scheduler: str | None = None
    watcher: Watcher | None = None

    def watched(self, watch: Watch, cancelled: Cancelled) -> Self:
        """The same, for one call that reports its progress, or may be stopped."""
        return replace(self, watcher=Watcher(watch, cancelled)) if watch or cancelled else self

    def backbone_name(self) -> str:
        """The chosen backbone, or else the store's, or else the default. It is an error if the store has another."""
        return self._backbone_name

    @cached_property
    def _backbone_name(self) -> str:
        """Asking opens the store, so one call asks once."""
        if not self.chosen_backbone:
            return self.store.backbone() or get_args(BackboneName)[0]
        self.store.require_backbone(self.chosen_backbone)
        return self.chosen_backbone

    def backbone(self, photos: int) -> Backbone:
        """The backbone for so many photos. Threads that have no photo of their own help with the others'."""
        return load_backbone(self.backbone_name(), self.weights, self._threads(photos), lazy=bool(self.scheduler))

    def lazy_backbone(self, photos: int) -> Backbone:
        """The same for stored photos, which need it only for closer views. It is loaded at the first of those."""
        return _lazy_backbone(self.backbone_name(), self.weights, self._threads(photos))

    def mask_network(self, photos: int) -> MaskNetwork | None:
        """The mask network for so many photos, or None for a store that has no backbone either."""
        return None if self.backbone_name() == "none" else _mask_network(self.weights, self._threads(photos))

    def _threads(self, photos: int) -> int:
        return max(1, thread_count(self.jobs) // max(1, photos))

    @contextmanager
    def mapper(self, photos: int = 0, here: bool = False) -> Iterator[Callable[..., Iterator[Any]]]:
        """A parallel `map` for work on so many photos. Unless it is kept `here`, the work must be pure, and pickle."""
        with parallel_map(self.jobs) if here else parallel_map(self.jobs, photos, self.scheduler) as mapper:
            watcher = self.watcher
            yield (lambda *task: watcher.beating(mapper(*task))) if watcher else mapper

    def for_workers(self, files: Iterable[PhotoFile]) -> Iterable[PhotoFile]:
        """The same files. Other machines need not see them, so for a scheduler each takes its content along."""
        return (file.carried() for file in files) if self.scheduler else files

    def track[T](self, items: Iterable[T], label: str, total: int) -> Iterable[T]:
        """The same items, with a progress bar if one is wanted and standard error is a terminal."""
        if self.watcher:
            items = self.watcher.counting(items, label, total)
        if not self.progress:
            return items
        console = Console(stderr=True)
        return track(items, label, total, console=console, transient=True, disable=not console.is_terminal)
