"""Where the files of stored photos lie. The paths are this machine's, and so are not exported."""

from functools import partial
from pathlib import Path

from partgraph.commands import ingest as ingesting
from partgraph.commands.workspace import Workspace
from partgraph.data.results import Ingested
from partgraph.data.text import escaped
from partgraph.errors import UnreadablePhotoError
from partgraph.formats.photos import Given, PhotoFile
from partgraph.store import rows
from partgraph.store.engine import Row, Transaction


def ingest(workspace: Workspace, paths: list[Given], collection: str | None) -> Ingested:
    """Store the photos that are new, and remember where each file is."""
    read = ingesting.ingest(workspace, paths, collection)
    files = {key: same[0] for key, same in read.copies.items()}
    moved = workspace.store.read(partial(_moved, files=files)) if files else []
    if moved:
        workspace.store.write(partial(remember, files=files))
    return read


def remember(tx: Transaction, files: dict[str, PhotoFile]) -> None:
    """Note the paths of stored photos, which are given by key."""
    new = _moved(tx, files)
    rows.replace_nodes(tx, "Original", new, pgid=[row["pgid"] for row in new])


def last_seen(tx: Transaction, keys: list[str]) -> dict[str, PhotoFile]:
    """By key, the files that these photos were read from, under their stored names. Each may have changed since."""
    names = {row["pgid"]: row["name"] for row in rows.nodes(tx, "Image", pgid=keys)}
    return {
        row["pgid"]: PhotoFile(
            Path(row["path"]),
            names[row["pgid"]],
            place=row["place"],
            holder=Path(row["holder"]) if row["holder"] else None,
        )
        for row in rows.nodes(tx, "Original", pgid=keys)
    }


def at_hand(file: PhotoFile | None, key: str) -> PhotoFile | None:
    """The file, if it is still there and is still that photo."""
    try:
        return file if file and (file.holder or file.path).is_file() and file.key() == key else None
    except UnreadablePhotoError, OSError:
        return None


def _moved(tx: Transaction, files: dict[str, PhotoFile]) -> list[Row]:
    """The rows that differ from the store's. A path that is not UTF-8 cannot be stored."""
    known = {row["pgid"]: row for row in rows.nodes(tx, "Original", pgid=list(files))}
    found = (
        {"pgid": key, "path": str(file.path.absolute()), "place": file.place}
        | {"holder": str(file.holder.absolute()) if file.holder else ""}
        for key in rows.pgids(tx, "Image", pgid=list(files))
        if not (file := files[key]).image
    )
    return [row for row in found if row != known.get(row["pgid"]) and row["path"] == escaped(str(row["path"]))]
