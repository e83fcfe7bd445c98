"""Browsing and correcting what was learned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partgraph.api.commands.base import Commands, PathLike, Source, as_paths, as_stored
from partgraph.detections import Mask

if TYPE_CHECKING:
    import networkx as nx

    from partgraph.sights import Candidate, Crop, Example, PhotoPage, Question, Regions, Review, Verdict

REVIEWED_PHOTOS = 100  # about half a minute's search


class ViewerCommands(Commands):
    """A stored photo is given as it was ingested, or by its stored name or key."""

    def photos(self, *, search: str = "", category: str | None = None, start: int = 0, count: int = 50) -> PhotoPage:
        """The store's copies of the photos that have `search` in their name and are known to show the category."""
        from partgraph.api.browsing import photos

        return self._store.read(lambda tx: photos(tx, search, category, start, count))

    def examples(self, category: str, *, start: int = 0, count: int = 50) -> list[Example]:
        """The occurrences that a category learned from, with their parts: one from each photo before any second."""
        from partgraph.api.browsing import examples

        return self._store.read(lambda tx: examples(tx, category, start, count))

    def covers(self, *, start: int = 0, count: int = 50, each: int = 3) -> dict[str, list[Example]]:
        """The first examples, without their parts, of the categories in order of name."""
        from partgraph.api.browsing import covers

        return self._store.read(lambda tx: covers(tx, start, count, each))

    def closure_graph(self, category: str) -> nx.DiGraph:
        """An abstracted class's abstractions by number. Each has `labels`, a map of its meta-regions, -1 outside."""
        from partgraph.api.closures import closure_graph

        return self._store.read(lambda tx: closure_graph(tx, category))

    def abstraction_examples(self, category: str, abstraction: int) -> list[Example]:
        """The meta-regions of an abstraction in each exemplar that reaches it by merges."""
        from partgraph.api.closures import abstraction_examples

        return self._store.read(lambda tx: abstraction_examples(tx, category, abstraction))

    def regions(self, photo: Source) -> Regions:
        """A stored photo's hierarchy, with the pixels of each region."""
        from partgraph.api.examining import regions

        return self._store.read(lambda tx: regions(tx, as_stored(photo)))

    def explain(self, photo: Source) -> list[Candidate]:
        """What the categories, as they are now, find in a stored photo, near misses too; best first."""
        from partgraph.api.examining import explain

        return explain(self._workspace, as_stored(photo))

    def preview(self, photo: Source) -> tuple[Regions, list[Candidate]]:
        """`regions` and `explain` for a file or an image, which is not stored."""
        from partgraph.api.examining import preview

        return preview(self._workspace, as_paths(photo))

    def questions(self) -> list[Question]:
        """The named queries."""
        from partgraph.queries.guard import reading_statement
        from partgraph.queries.named import NAMED
        from partgraph.sights import Question

        return [
            Question(name, query.answers, query.cypher, tuple(sorted(reading_statement(query.cypher)[1])))
            for name, query in NAMED.items()
        ]

    def illustrate(self, rows: Sequence[Mapping[str, Any]]) -> list[list[Crop]]:
        """For each row of a query's result, the photos, regions and detections in it."""
        from partgraph.api.illustrating import illustrate

        return self._store.read(lambda tx: illustrate(tx, rows))

    def review(
        self,
        category: str,
        *,
        start: int = 0,
        count: int = REVIEWED_PHOTOS,
        limit: int | None = None,
        out: PathLike | None = None,
    ) -> Review:
        """Search `count` stored photos for detections and near misses that have no verdict yet.

        `limit` keeps only the least certain, and `out` gets an overlay of each.
        """
        from partgraph.api.correcting import review

        return review(self._workspace, category, start, count, limit, None if out is None else Path(out))

    def judge(self, category: str, photo: Source, correct: bool, *, outline: Mask | Sequence[int] | None = None) -> int:
        """Teach a category that an outline in a stored photo is one of it, or something else; return the revision.

        `outline` is a mask, or the box of a detection or a near miss. If the photo has only one, it can be left out.
        """
        from partgraph.api.correcting import judge

        return judge(self._workspace, category, as_stored(photo), correct, outline)

    def verdicts(self, category: str) -> list[Verdict]:
        """The verdicts that stand, oldest first."""
        from partgraph.api.correcting import standing_verdicts

        return self._store.read(lambda tx: standing_verdicts(tx, category))

    def merge(self, kept: str, absorbed: str) -> int:
        """Let `kept` take in the evidence of `absorbed`, which is forgotten, and return the new revision of `kept`."""
        from partgraph.api.teaching import merge

        return merge(self._workspace, kept, absorbed)
