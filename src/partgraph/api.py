"""The public API: one class, with one short method for each command."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast, get_args

import partgraph
from partgraph import commands
from partgraph.data.progress import Cancelled, Watch
from partgraph.data.rows import Branch, CategorySummary, Change, Cue, Head, Resemblance
from partgraph.data.vocabulary import THRESHOLD, BackboneName, Level
from partgraph.errors import PartgraphError
from partgraph.formats import ResultFormat
from partgraph.queries import asking, heads
from partgraph.store.engine import Table
from partgraph.store.store import Store

if TYPE_CHECKING:
    import networkx as nx
    from PIL import Image


DEFAULT_STORE = "partgraph.db"
QUERY_SECONDS = 30.0
VALIDATION_SHARE = 0.2
TOP = 10  # regions that a search by example returns
REVIEWED_PHOTOS = 100  # about half a minute's search

type PathLike = str | os.PathLike[str]
type Source = commands.given.Source  # a path, a Pillow image or an array
type Paths = Source | Iterable[Source]
type Picture = Image.Image
type Graph = nx.DiGraph
type MultiGraph = nx.MultiDiGraph


class PartGraph:
    """A store of photos and categories, and all that can be done with it.

    `store` is a folder or a Neo4j address; the default is `$PARTGRAPH_STORE`, or `./partgraph.db`. `backbone`
    defaults to the store's. `weights` is a folder with the networks' files, as for `--weights`. `jobs` is the number
    of cores to use, `scheduler` the address of a Dask scheduler whose workers do the work instead, and `progress`
    draws bars on standard error.
    """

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
        if backbone not in (None, *get_args(BackboneName)):
            raise PartgraphError(f"The backbone is one of {', '.join(get_args(BackboneName))}.")
        if jobs is not None and jobs < 1:
            raise PartgraphError("The number of jobs is at least 1.")
        address = os.fspath(store or os.environ.get("PARTGRAPH_STORE") or DEFAULT_STORE)
        self._store = Store(address, lambda: commands.upkeep)
        folder = _path(weights or os.environ.get("PARTGRAPH_WEIGHTS") or None)
        self._options = backbone, folder, jobs, progress, scheduler

    @property
    def _workspace(self) -> commands.workspace.Workspace:
        """A new one for each call, since it remembers what the store was like."""
        return commands.workspace.Workspace(self._store, *self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the store's connections. Leaving a `with` block does this too."""
        self._store.engine.close()

    @property
    def address(self) -> str:
        """Where the store is, without any password."""
        return self._store.engine.address

    def exists(self) -> bool:
        """Whether the store has been made. The first photo makes it."""
        return self._store.engine.exists()

    def ingest(
        self, paths: Paths, *, collection: str | None = None, watch: Watch = None, cancelled: Cancelled = None
    ) -> partgraph.Ingested:
        """Store the region hierarchy of each photo that is new. `watch` and `cancelled` are as for `learn`."""
        workspace = self._workspace.watched(watch, cancelled)
        return commands.originals.ingest(workspace, commands.given.as_many(paths), collection)

    def learn(
        self,
        paths: Paths | None = None,
        *,
        name: str | None = None,
        collection: str | None = None,
        labels: PathLike | None = None,
        watch: Watch = None,
        cancelled: Cancelled = None,
    ) -> partgraph.Learned:
        """Learn or grow the category `name` from the dominant recurring object, or every category that recurs.

        With `labels`, a file or a folder, it learns the labelled categories; photos that are not listed there help
        as unlabelled ones. Without paths it learns from the stored photos of the collection, or from all.
        `watch` is called with each `Progress`, and once `cancelled` returns true the call raises `CancelledError`.
        """
        given = None if paths is None else commands.given.as_many(paths)
        return commands.learn.learn(self._workspace.watched(watch, cancelled), given, name, collection, _path(labels))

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
    ) -> partgraph.Detected:
        """Outline instances and their parts.

        `out` gets detections.json, overlays and the other `formats`. `rotations` is for objects that may lie at any
        angle, and is several times slower. `save` stores the results. Without `keep` only their counts are returned,
        and memory does not grow with the photos.
        """
        names, kinds = _listed(categories), _listed(formats)
        folder, search = _path(out), commands.detector.Search(threshold, level, rotations)
        return commands.detect.detect(
            self._workspace, commands.given.as_many(paths), folder, kinds, names, search, save, keep
        )

    def dataset(
        self,
        paths: Paths | None = None,
        *,
        out: PathLike,
        formats: ResultFormat | Iterable[ResultFormat] = (),
        val: float = VALIDATION_SHARE,
        approved_only: bool = False,
        watch: Watch = None,
        cancelled: Cancelled = None,
    ) -> partgraph.Dataset:
        """Write the stored labels, and the model's detections for the rest, with a share `val` for validation.

        Without paths it takes the stored photos, and without formats it writes COCO.
        """
        workspace = self._workspace.watched(watch, cancelled)
        given = None if paths is None else commands.given.as_many(paths)
        return commands.dataset.dataset(workspace, given, Path(out), _listed(formats), val, approved_only)

    def abstract(
        self,
        paths: Paths,
        *,
        name: str,
        labels: PathLike | None = None,
        out: PathLike | None = None,
        budget: int | None = None,
    ) -> partgraph.Abstracted:
        """Find the finest decomposition that exemplars of one class share, or extend that of the class `name`.

        `labels` holds silhouettes, and `budget` is the number of pairs that the closure may compare in all.
        """
        given, folder = _path(labels), _path(out)
        return commands.abstract.abstract(self._workspace, commands.given.as_many(paths), name, given, folder, budget)

    def evaluate(self, truth: PathLike, found: PathLike, *, out: PathLike | None = None) -> partgraph.Evaluation:
        """Score a detections.json against labels in any format. `out` gets the precision-recall plot."""
        return commands.evaluate.evaluate(Path(truth), Path(found), _path(out))

    def demo(self, out: PathLike = "partgraph-demo") -> partgraph.Detected:
        """Write the demo's photos to `out`, learn "coin" from some, and find it in the others."""
        known, new = commands.demo.write_demo_photos(Path(out))
        self.learn(known, name="coin")
        return self.detect(new, out=out, categories="coin", save=True)

    def query(
        self, query: str, parameters: Mapping[str, Any] | None = None, *, timeout: float = QUERY_SECONDS
    ) -> list[dict[str, Any]]:
        """The rows of a named query, or of Cypher that only reads."""
        with self.stream(query, parameters, timeout=timeout) as (columns, rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]

    def stream(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float = QUERY_SECONDS,
        cancelled: Cancelled = None,
    ) -> AbstractContextManager[Table]:
        """As `query`, but a context that gives the column names and an iterator over the rows.

        Cypher is stopped, with a `QueryError`, once `cancelled` returns true. Another thread calls that.
        """
        return asking.stream(self._store, query, parameters or {}, timeout, cancelled)

    def categories(self) -> list[CategorySummary]:
        """A summary of each category, in order of name."""

        return self._store.read(asking.summaries)

    def history(self, category: str | None = None) -> list[Change]:
        """The revisions of one category or of all, forgotten ones too."""
        return self._store.read(lambda tx: asking.history(tx, category))

    def heads(self) -> list[Head]:
        """The lasting id, the name and the last revision of each category, forgotten ones too."""
        return self._store.read(heads.heads)

    def histories(self, category_id: str | None = None) -> dict[Head, list[Change]]:
        """As `history`, but by id, and under the head of each category."""
        return self._store.read(lambda tx: asking.histories(tx, category_id))

    def expecting(self, *expected: Head) -> Self:
        """The same graph, whose writes raise `ConflictError` once one of these categories has another head."""
        other = copy(self)
        other._store = self._store.checking(lambda tx: heads.require_unchanged(tx, expected))
        return other

    def show(self, category: str, *, out: PathLike | None = None) -> Picture:
        """A picture of the part graph with example crops or, of an abstracted class, of the closure graph."""
        return commands.pictures.show(self._store, category, _path(out))

    def category_graph(self, category: str) -> MultiGraph:
        """Parts by name, with edges keyed "CONTAINS" and "NEIGHBOR"."""
        return self._store.read(lambda tx: commands.graphs.category_graph(tx, category))

    def hierarchy_graph(self, photo: Source) -> MultiGraph:
        """A stored photo's regions by number. The photo is given as it was ingested, or by its stored name or key."""
        return self._store.read(lambda tx: commands.graphs.hierarchy_graph(tx, commands.given.as_stored(photo)))

    def rename(self, category: str, name: str, *, part: str | None = None) -> int:
        """Rename a category, or one of its parts, and return the new revision."""
        return self._store.write(lambda tx: commands.revise.rename(tx, category, name, part))

    def rollback(self, category: str, revision: int | None = None) -> int:
        """Make a new revision equal to an earlier one, by default the one before the last, and return it."""
        return self._store.write(lambda tx: commands.revise.rollback(tx, category, revision))

    def forget(self, category: str) -> None:
        """Remove a category and its saved detections. `rollback` brings them back."""
        self._store.write(lambda tx: commands.revise.forget(tx, category))

    def forget_photos(self, photos: Paths) -> list[str]:
        """Erase photos from the store and from every revision, for good. Returns the categories that were refolded."""
        given = list(map(commands.given.as_stored, commands.given.as_many(photos)))
        return self._store.write(lambda tx: commands.revise.forget_photos(tx, given))

    def export(self, file: PathLike, *, category: str | None = None) -> partgraph.Moved:
        """Write the whole store, or one category with its photos, to a file."""
        return commands.transfer.export(self._workspace, Path(file), category)

    def import_(self, file: PathLike) -> partgraph.Moved:
        """Add what an exported file holds, and return how much of it was new."""
        return commands.transfer.import_(self._workspace, Path(file))

    def check(self) -> list[str]:
        """A sentence for each invariant of the store that does not hold."""
        return commands.check.check(self._workspace)

    def texels(
        self,
        paths: Paths,
        *,
        out: PathLike | None = None,
        name: str | None = None,
        formats: ResultFormat | Iterable[ResultFormat] = (),
        threshold: float = THRESHOLD,
        keep: bool = True,
    ) -> partgraph.Texels:
        """Find the element that repeats within each photo, and outline and count its occurrences.

        `name` keeps its model as a category, or grows that one; without it the store is not used. Without `keep` the
        result holds totals alone, and memory stays level.
        """
        kinds = _listed(formats)
        return commands.texels.texels(
            self._workspace, commands.given.as_many(paths), _path(out), name, kinds, threshold, keep
        )

    def taxonomy(self, category: str | None = None, *, out: PathLike | None = None) -> list[Branch]:
        """The edges of the taxonomy, or those among one category's subcategories. `out` gets a picture."""
        return commands.relate.taxonomy(self._store, category, _path(out))

    def context(self, category: str | None = None, *, out: PathLike | None = None) -> list[Cue]:
        """How strongly each category, or one, points to the others in saved detections. `out` gets a picture."""
        return commands.relate.context(self._store, category, _path(out))

    def similar(
        self,
        photo: Source,
        *,
        box: Sequence[int] | None = None,
        top: int = TOP,
        out: PathLike | None = None,
        save: bool = False,
    ) -> list[Resemblance]:
        """The regions of other stored photos that are most like what stands out in a photo, or lies in a box of it.

        The photo is a file, an image, or a stored photo's name or key, and `box` is x, y, width and height. `out` gets
        a contact sheet; `save` stores the photo and the results, for the query `similar`.
        """
        return commands.similar.similar(self._workspace, commands.given.as_given(photo), box, top, _path(out), save)

    def photos(
        self,
        *,
        search: str = "",
        category: str | None = None,
        complete: bool | None = None,
        start: int = 0,
        count: int = 50,
    ) -> partgraph.sights.PhotoPage:
        """The store's copies of the photos that have `search` in their name and are known to show the category."""
        return self._store.read(lambda tx: commands.browse.photos(tx, search, category, complete, start, count))

    def examples(self, category: str, *, start: int = 0, count: int = 50) -> list[partgraph.sights.Example]:
        """The occurrences that a category learned from, with their parts: one from each photo before any second."""
        return self._store.read(lambda tx: commands.browse.examples(tx, category, start, count))

    def covers(self, *, start: int = 0, count: int = 50, each: int = 3) -> dict[str, list[partgraph.sights.Example]]:
        """The first examples, without their parts, of the categories in order of name."""
        return self._store.read(lambda tx: commands.browse.covers(tx, start, count, each))

    def closure_graph(self, category: str) -> Graph:
        """An abstracted class's abstractions by number. Each has `labels`, a map of its meta-regions, -1 outside."""
        return self._store.read(lambda tx: commands.classes.abstraction_graph(tx, category))

    def abstraction_examples(self, category: str, abstraction: int) -> list[partgraph.sights.Example]:
        """The meta-regions of an abstraction in each exemplar that reaches it by merges."""
        return self._store.read(lambda tx: commands.classes.abstraction_examples(tx, category, abstraction))

    def regions(self, photo: Source) -> partgraph.sights.Regions:
        """A stored photo's hierarchy, with the pixels of each region."""
        return self._store.read(lambda tx: commands.examine.regions(tx, commands.given.as_stored(photo)))

    def explain(self, photo: Source) -> list[partgraph.sights.Candidate]:
        """What the categories, as they are now, find in a stored photo, near misses too; best first."""
        return commands.examine.explain(self._workspace, commands.given.as_stored(photo))

    def records(self, photo: Source) -> list[partgraph.sights.Record]:
        """The outlines that the store has for a photo: the verdicts that stand, and then the saved detections."""
        return self._store.read(lambda tx: commands.examine.records(tx, commands.given.as_stored(photo)))

    def preview(self, photo: Source) -> tuple[partgraph.sights.Regions, list[partgraph.sights.Candidate]]:
        """`regions` and `explain` for a file or an image, which is not stored."""
        return commands.examine.preview(self._workspace, commands.given.as_many(photo))

    def questions(self) -> list[partgraph.sights.Question]:
        """The named queries."""
        return commands.browse.questions()

    def illustrate(self, rows: Sequence[Mapping[str, Any]]) -> list[list[partgraph.sights.Crop]]:
        """For each row of a query's result, the photos, regions and detections in it."""
        return self._store.read(lambda tx: commands.illustrate.illustrate(tx, rows))

    def review(
        self,
        category: str,
        *,
        start: int = 0,
        count: int = REVIEWED_PHOTOS,
        limit: int | None = None,
        out: PathLike | None = None,
        photo: Source | None = None,
    ) -> partgraph.sights.Review:
        """Search `count` stored photos, or one `photo`, for detections and near misses that have no verdict yet.

        `limit` keeps only those that would teach most, and `out` gets an overlay of each.
        """
        only = None if photo is None else commands.given.as_stored(photo)
        return commands.advice.review(self._workspace, category, start, count, limit, _path(out), only)

    def judge(
        self, category: str, photo: Source, correct: bool, *, outline: partgraph.Mask | Sequence[int] | None = None
    ) -> int:
        """Teach a category that an outline in a stored photo is one of it, or something else; return the revision.

        `outline` is a mask, or the box of a detection or a near miss. If the photo has only one, it can be left out.
        """
        return commands.correct.judge(self._workspace, category, commands.given.as_stored(photo), correct, outline)

    def edit(self, photo: Source) -> partgraph.PhotoEditor:
        """The labels of a stored photo, with the means to outline objects in it and to correct it."""
        return commands.editing.PhotoEditor(self._workspace, commands.given.as_stored(photo))

    def undo(self, moves: Iterable[partgraph.Move]) -> tuple[partgraph.Move, ...]:
        """Take a correction back in every category that it moved. To undo the moves that this returns is to redo it."""
        return self._store.write(partial(commands.teaching.undo, moves=list(moves)))

    def next_photo(self, *, skip: Iterable[str] = ()) -> str | None:
        """The key of the photo that would teach most, of those that are not complete and whose keys are not skipped."""
        return self._store.read(partial(commands.advice.next_photo, skip=_listed(skip))) if self.exists() else None

    def approval(self) -> partgraph.Approval:
        """How many photos are complete, begun and stored."""
        return self._store.read(commands.advice.approval) if self.exists() else partgraph.Approval(0, 0, 0)

    def verdicts(self, category: str) -> list[partgraph.sights.Verdict]:
        """The verdicts that stand, oldest first."""
        return self._store.read(lambda tx: commands.correct.standing_verdicts(tx, category))

    def merge(self, kept: str, absorbed: str) -> int:
        """Let `kept` take in the evidence of `absorbed`, which is forgotten, and return the new revision of `kept`."""
        return commands.correct.merge(self._workspace, kept, absorbed)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _listed[T: str](values: T | Iterable[T]) -> list[T]:
    return cast(list[T], [values] if isinstance(values, str) else list(values))
