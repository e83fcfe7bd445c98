"""What every command starts from: a store and a workspace."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

from partgraph.api.workspace import Workspace
from partgraph.queries.store import Store
from partgraph.vocabulary import BackboneName

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image

DEFAULT_STORE = "partgraph.db"

PathLike = str | os.PathLike[str]
Source: TypeAlias = "PathLike | Image.Image | NDArray[Any]"
Paths: TypeAlias = "Source | Iterable[Source]"


def as_paths(paths: Paths) -> list[Path]:
    """Images and arrays become paths that carry them. An array of four dimensions is several photos."""
    one = isinstance(paths, str) or not isinstance(paths, Iterable) or getattr(paths, "ndim", 1) in (0, 2, 3)
    return [as_path(source) for source in ([paths] if one else cast(Iterable[Any], paths))]


def as_stored(photo: Source) -> str:
    """What finds a photo in the store: its file, name or key as given, or the key of an image."""
    if isinstance(photo, str):
        return photo
    return path.file.key() if hasattr(path := as_path(photo), "file") else path.as_posix()


def as_path(source: Any) -> Path:
    if isinstance(source, str | os.PathLike):
        return source if isinstance(source, Path) else Path(source)
    from partgraph.ingest.photos import HeldPhoto

    return HeldPhoto.of(source)


class Commands:
    def __init__(
        self,
        store: PathLike | None = None,
        *,
        backbone: BackboneName | None = None,
        weights: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool = False,
    ) -> None:
        self._store = Store(os.fspath(store or os.environ.get("PARTGRAPH_STORE") or DEFAULT_STORE))
        weights = weights or os.environ.get("PARTGRAPH_WEIGHTS")
        folder = Path(weights) if weights else None
        self._workspace = Workspace(self._store, backbone, folder, jobs, progress, scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.engine.close()
