"""Learning categories."""

from partgraph.api.commands.base import Commands, Paths, as_paths
from partgraph.results import Learned


class LearningCommands(Commands):
    def learn(self, paths: Paths = (), *, name: str | None = None, collection: str | None = None) -> Learned:
        """Learn or grow the category `name` from the dominant recurring object, or every category that recurs.

        Without paths it learns from the stored photos of the collection, or from all stored photos.
        """
        from partgraph.api.learning import learn

        return learn(self._workspace, as_paths(paths), name, collection)
