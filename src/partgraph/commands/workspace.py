"""What the commands share: the store, the backbone, the workers and the progress bars."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from rich.console import Console
from rich.progress import track

from partgraph.data.vocabulary import BackboneName
from partgraph.formats.photos import PhotoFile
from partgraph.networks.backbone import Backbone, load_backbone
from partgraph.networks.mask_network import MaskNetwork
from partgraph.parallel.pools import parallel_map, thread_count
from partgraph.store.store import Store

_mask_network = lru_cache(1)(MaskNetwork)  # The viewer asks for it at every photo.


@dataclass(frozen=True)
class Workspace:
    store: Store
    chosen_backbone: BackboneName | None
    weights: Path | None
    jobs: int | None
    progress: bool
    scheduler: str | None = None

    def backbone_name(self) -> str:
        """The chosen backbone, or else the store's, or else the default. It is an error if the store has another."""
        name = self.chosen_backbone or self.store.backbone() or get_args(BackboneName)[0]
        self.store.require_backbone(name)
        return name

    def backbone(self, photos: int) -> Backbone:
        """The backbone for so many photos. Threads that have no photo of their own help with the others'."""
        threads = max(1, thread_count(self.jobs) // photos)
        return load_backbone(self.backbone_name(), self.weights, threads, lazy=bool(self.scheduler))

    def mask_network(self, photos: int) -> MaskNetwork | None:
        """The mask network for so many photos, or None for a store that has no backbone either."""
        threads = max(1, thread_count(self.jobs) // photos)
        return None if self.backbone_name() == "none" else _mask_network(self.weights, threads)

    def mapper(self, photos: int = 0, here: bool = False) -> AbstractContextManager[Callable[..., Iterator[Any]]]:
        """A parallel `map` for work on so many photos. Unless it is kept `here`, the work must be pure, and pickle."""
        return parallel_map(self.jobs) if here else parallel_map(self.jobs, photos, self.scheduler)

    def for_workers(self, files: Iterable[PhotoFile]) -> Iterable[PhotoFile]:
        """The same files. Other machines need not see them, so for a scheduler each takes its content along."""
        return (file.carried() for file in files) if self.scheduler else files

    def track[T](self, items: Iterable[T], label: str, total: int) -> Iterable[T]:
        """The same items, with a progress bar if one is wanted and standard error is a terminal."""
        if not self.progress:
            return items
        console = Console(stderr=True)
        return track(items, label, total, console=console, transient=True, disable=not console.is_terminal)
