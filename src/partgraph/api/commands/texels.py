"""Repeated elements within single images."""

from collections.abc import Iterable
from pathlib import Path

from partgraph.api.commands.base import Commands, PathLike, Paths, as_paths
from partgraph.formats import ResultFormat
from partgraph.textures import Texels
from partgraph.vocabulary import THRESHOLD


class TexelCommands(Commands):
    def texels(
        self,
        paths: Paths,
        *,
        out: PathLike | None = None,
        name: str | None = None,
        formats: ResultFormat | Iterable[ResultFormat] = (),
        threshold: float = THRESHOLD,
        keep: bool = True,
    ) -> Texels:
        """Find the element that repeats within each photo, and outline and count its occurrences.

        `name` keeps its model as a category, or grows that one; without it the store is not used. Without `keep` the
        result holds totals alone, and memory stays level.
        """
        from partgraph.api.texels import texels

        kinds = [formats] if isinstance(formats, str) else list(formats)
        return texels(
            self._workspace, as_paths(paths), None if out is None else Path(out), name, kinds, threshold, keep
        )
