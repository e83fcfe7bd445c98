"""What every command starts from: a store and a workspace."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from partgraph.api.workspace import Workspace
from partgraph.queries.store import Store
from partgraph.vocabulary import BackboneName

DEFAULT_STORE = "partgraph.db"

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


class Commands:
    def __init__(
        self,
        store: PathLike | None = None,
        *,
        backbone: BackboneName | None = None,
        weights: PathLike | None = None,
        jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self._store = Store(os.fspath(store or os.environ.get("PARTGRAPH_STORE") or DEFAULT_STORE))
        weights = weights or os.environ.get("PARTGRAPH_WEIGHTS")
        self._workspace = Workspace(self._store, backbone, Path(weights) if weights else None, jobs, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.engine.close()
