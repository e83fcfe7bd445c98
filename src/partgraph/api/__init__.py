"""The public API: one method for each command. Each imports its work when called, so that light ones start fast."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partgraph.api.commands.base import PathLike, Paths, Source, as_paths, as_stored
from partgraph.api.commands.learning import LearningCommands
from partgraph.api.commands.relations import RelationCommands
from partgraph.api.commands.texels import TexelCommands
from partgraph.api.commands.viewing import ViewerCommands
from partgraph.formats import ResultFormat
from partgraph.queries.engine import Table
from partgraph.results import Abstracted, CategorySummary, Change, Detected, Evaluation, Ingested, Moved
from partgraph.vocabulary import THRESHOLD, Level

if TYPE_CHECKING:
    import networkx as nx
    from PIL import Image

QUERY_SECONDS = 30.0


class PartGraph(LearningCommands, TexelCommands, RelationCommands, ViewerCommands):
    """A store of photos and categories, and all that can be done with it.

    `store` is a folder or a Neo4j address; the default is `$PARTGRAPH_STORE`, or `./partgraph.db`. `backbone`
    defaults to the store's. `weights` is a folder with the backbone's `model.safetensors`. `jobs` is the number
    of cores to use, `scheduler` the address of a Dask scheduler whose workers do the work instead, and `progress`
    draws bars on standard error.
    """

    def ingest(self, paths: Paths, *, collection: str | None = None) -> Ingested:
        """Store the region hierarchy of each photo that is new."""
        from partgraph.api.ingesting import ingest

        return ingest(self._workspace, as_paths(paths), collection)

    def detect(
        self,
        paths: Paths,
        *,
        out: PathLike | None = None,
        formats: ResultFormat | Iterable[ResultFormat] = (),
        categories: Iterable[str] = (),
        threshold: float = THRESHOLD,
        level: Level = "fine",
        rotations: bool = False,
        save: bool = False,
        keep: bool = True,
    ) -> Detected:
        """Outline instances and their parts.

        `out` gets detections.json, overlays and the other `formats`. `rotations` is for objects that may lie at any
        angle, and is several times slower. `save` stores the results. Without `keep` only their counts are returned,
        and memory does not grow with the photos.
        """
        from partgraph.api.detecting import detect
        from partgraph.api.detector import Search

        names = [categories] if isinstance(categories, str) else list(categories)
        kinds = [formats] if isinstance(formats, str) else list(formats)
        folder, search = None if out is None else Path(out), Search(threshold, level, rotations)
        return detect(self._workspace, as_paths(paths), folder, kinds, names, search, save, keep)

    def abstract(
        self,
        paths: Paths,
        *,
        name: str,
        labels: PathLike | None = None,
        out: PathLike | None = None,
        budget: int | None = None,
    ) -> Abstracted:
        """Find the finest decomposition that exemplars of one class share, or extend that of the class `name`.

        `labels` holds silhouettes, and `budget` is the number of pairs that the closure may compare in all.
        """
        from partgraph.api.abstracting import abstract

        given, folder = (None if path is None else Path(path) for path in (labels, out))
        return abstract(self._workspace, as_paths(paths), name, given, folder, budget)

    def evaluate(self, truth: PathLike, found: PathLike, *, out: PathLike | None = None) -> Evaluation:
        """Score a detections.json against labels in any format. `out` gets the precision-recall plot."""
        from partgraph.api.evaluating import evaluate

        return evaluate(Path(truth), Path(found), None if out is None else Path(out))

    def demo(self, out: PathLike = "partgraph-demo") -> Detected:
        """Write the demo's photos to `out`, learn "coin" from some, and find it in the others."""
        from partgraph.api.demo import write_demo_photos

        known, new = write_demo_photos(Path(out))
        self.learn(known, name="coin")
        return self.detect(new, out=out, categories="coin", save=True)

    def query(
        self, query: str, parameters: Mapping[str, Any] | None = None, *, timeout: float = QUERY_SECONDS
    ) -> list[dict[str, Any]]:
        """The rows of a named query, or of Cypher that only reads."""
        with self.stream(query, parameters, timeout=timeout) as (columns, rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]

    def stream(
        self, query: str, parameters: Mapping[str, Any] | None = None, *, timeout: float = QUERY_SECONDS
    ) -> AbstractContextManager[Table]:
        """As `query`, but a context that gives the column names and an iterator over the rows."""
        from partgraph.api.querying import stream

        return stream(self._store, query, parameters or {}, timeout)

    def categories(self) -> list[CategorySummary]:
        from partgraph.api.querying import summaries

        return self._store.read(summaries)

    def history(self, category: str | None = None) -> list[Change]:
        """The revisions of one category or of all, forgotten ones too."""
        from partgraph.api.history import history

        return self._store.read(lambda tx: history(tx, category))

    def show(self, category: str) -> Image.Image:
        """A picture of the part graph with example crops or, of an abstracted class, of the closure graph."""
        from partgraph.api.graphs import show

        return self._store.read(lambda tx: show(tx, category))

    def category_graph(self, category: str) -> nx.MultiDiGraph:
        """Parts by name, with edges keyed "CONTAINS" and "NEIGHBOR"."""
        from partgraph.api.graphs import category_graph

        return self._store.read(lambda tx: category_graph(tx, category))

    def hierarchy_graph(self, photo: Source) -> nx.MultiDiGraph:
        """A stored photo's regions by number. The photo is given as it was ingested, or by its stored name or key."""
        from partgraph.api.graphs import hierarchy_graph

        return self._store.read(lambda tx: hierarchy_graph(tx, as_stored(photo)))

    def rename(self, category: str, name: str, *, part: str | None = None) -> int:
        """Rename a category, or one of its parts, and return the new revision."""
        from partgraph.api.editing import rename

        return self._store.write(lambda tx: rename(tx, category, name, part))

    def rollback(self, category: str, revision: int | None = None) -> int:
        """Make a new revision equal to an earlier one, by default the one before the last, and return it."""
        from partgraph.api.editing import rollback

        return self._store.write(lambda tx: rollback(tx, category, revision))

    def forget(self, category: str) -> None:
        """Remove a category and its saved detections. `rollback` brings them back."""
        from partgraph.api.editing import forget

        self._store.write(lambda tx: forget(tx, category))

    def forget_photos(self, photos: Paths) -> list[str]:
        """Erase photos from the store and from every revision, for good. Returns the categories that were refolded."""
        from partgraph.api.erasing import forget_photos

        given = list(map(as_stored, as_paths(photos)))
        return self._store.write(lambda tx: forget_photos(tx, given))

    def export(self, file: PathLike, *, category: str | None = None) -> Moved:
        """Write the whole store, or one category with its photos, to a file."""
        from partgraph.api.moving import export

        return export(self._workspace, Path(file), category)

    def import_(self, file: PathLike) -> Moved:
        """Add what an exported file holds, and return how much of it was new."""
        from partgraph.api.moving import import_

        return import_(self._workspace, Path(file))

    def check(self) -> list[str]:
        """A sentence for each invariant of the store that does not hold."""
        from partgraph.api.checking import check

        return check(self._workspace)
