"""`learn`: which photos go to which category, and in what order."""

from pathlib import Path

from partgraph.commands.labelling import LabelledPhotos
from partgraph.commands.originals import ingest
from partgraph.commands.revisit import revisit
from partgraph.commands.runs import Run
from partgraph.commands.self_check import self_check
from partgraph.commands.workspace import Workspace
from partgraph.data.results import Growth, Learned
from partgraph.data.text import valid_name
from partgraph.errors import NotFoundError, NothingToLearnError
from partgraph.formats.labels import Labels
from partgraph.formats.photos import Given
from partgraph.learning.discovery import FEWEST_PHOTOS
from partgraph.queries.asking import summaries
from partgraph.store import images, rows


def learn(
    workspace: Workspace,
    paths: list[Given] | None,
    name: str | None,
    collection: str | None,
    labels: Path | None = None,
) -> Learned:
    """Learn from the given or the stored photos, and return how each category grew."""
    if paths == []:
        raise NothingToLearnError("The list of photos is empty; give some, or no list to learn from the stored ones.")
    if name is not None:
        valid_name(name)
    given = Labels(labels) if labels else None  # Bad labels are refused before the photos are read.
    store, ingested = workspace.store, ingest(workspace, paths, collection) if paths else None
    keys = list(ingested.keys) if ingested else _stored(workspace, collection)
    if not keys:
        raise NothingToLearnError("There is no readable photo to learn from; give a folder of photos.")
    labelled = LabelledPhotos(store, given, keys, ingested, name) if given else None
    wanted = labelled.categories if labelled else [name] if name else None

    with workspace.mapper() as mapper:
        revisited = revisit(
            workspace, mapper, [key for key in keys if not labelled or key not in labelled.objects], wanted
        )
        run = Run(workspace, mapper)
        if labelled:
            run.learn_labelled(keys, labelled)
            store.write(labelled.keep)
        elif name is None:
            run.learn_all(keys)
        else:
            run.learn(name, keys)
    known = [one for one in store.read(summaries) if one.occurrences and (wanted is None or one.name in wanted)]
    if not known:
        raise NothingToLearnError(_why_nothing(len(keys), labels))
    checks = self_check(workspace, [one.name for one in known if run.showing[one.name] or revisited[one.name]])
    grown = [
        Growth(one, run.examined[one.name], run.showing[one.name], revisited[one.name], checks.get(one.name))
        for one in known
    ]
    return Learned(tuple(grown), (*(ingested.skipped if ingested else ()), *(labelled.missing if labelled else ())))


def _stored(workspace: Workspace, collection: str | None) -> list[str]:
    workspace.backbone_name()
    if collection is None:
        return workspace.store.read(lambda tx: rows.pgids(tx, "Image"))
    if not (keys := workspace.store.read(lambda tx: images.collected(tx, collection))):
        raise NotFoundError(f"The collection {collection!r} has no photos; add some with `partgraph ingest`.")
    return keys


def _why_nothing(photos: int, labels: Path | None) -> str:
    if labels:
        return f"{labels} marks no object in these photos; draw a box or an outline around at least one."
    if photos < FEWEST_PHOTOS:
        return f"An object has to recur in {FEWEST_PHOTOS} different photos, and there are only {photos}; add more."
    return f"No object recurs in these {photos} photos; add photos in which the same kind of thing stands out."
