"""Taxonomy, context and search by example."""

from collections.abc import Sequence
from pathlib import Path

from partgraph.api.commands.base import Commands, PathLike, Source, as_path
from partgraph.relations import Branch, Cue, Resemblance

TOP = 10


class RelationCommands(Commands):
    def taxonomy(self, category: str | None = None, *, out: PathLike | None = None) -> list[Branch]:
        """The edges of the taxonomy, or those among one category's subcategories. `out` gets a picture."""
        from partgraph.api.relating import taxonomy

        return taxonomy(self._store, category, None if out is None else Path(out))

    def context(self, category: str | None = None, *, out: PathLike | None = None) -> list[Cue]:
        """How strongly each category, or one, points to the others in saved detections. `out` gets a picture."""
        from partgraph.api.relating import context

        return context(self._store, category, None if out is None else Path(out))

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
        from partgraph.api.similar import similar

        return similar(self._workspace, as_path(photo), box, top, None if out is None else Path(out), save)
