"""Learning categories."""

from pathlib import Path

from partgraph.api.commands.base import Commands, PathLike, Paths, as_paths
from partgraph.results import Learned


class LearningCommands(Commands):
    def learn(
        self,
        paths: Paths | None = None,
        *,
        name: str | None = None,
        collection: str | None = None,
        labels: PathLike | None = None,
    ) -> Learned:
        """Learn or grow the category `name` from the dominant recurring object, or every category that recurs.

        With `labels`, a file or a folder, it learns the labelled categories; photos that are not listed there help
        as unlabelled ones. Without paths it learns from the stored photos of the collection, or from all.
        """
        from partgraph.api.learning import learn

        given = None if paths is None else as_paths(paths)
        return learn(self._workspace, given, name, collection, None if labels is None else Path(labels))
