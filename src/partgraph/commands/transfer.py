"""`export` and `import`."""

from collections import defaultdict
from functools import partial
from itertools import batched, chain
from pathlib import Path

from partgraph.commands.upkeep import complete_evidence, complete_model, complete_photos
from partgraph.commands.workspace import Workspace
from partgraph.data.results import Moved
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.errors import PartgraphError
from partgraph.formats import archive
from partgraph.store import images, revisions, rows, statements, transfer, verdicts
from partgraph.store.engine import Row, Transaction, require_format
from partgraph.store.schema import FORMAT, IN_COLLECTION, RESEMBLES

BATCH = 64  # photos in memory at a time


def export(workspace: Workspace, path: Path, name: str | None) -> Moved:
    """Write the store, or one category with its photos, and return how much was written."""

    def write(tx: Transaction) -> Moved:
        if name is None:
            pgids, keys = sorted(rows.distinct(tx, "Revision", "category")), rows.pgids(tx, "Image")
        else:
            pgids = [revisions.require_history(tx, name)[0].category]
            keys = sorted(transfer.images_of(tx, pgids[0]))
        collections, wanted = defaultdict(list), set(keys)
        for link in rows.links(tx, IN_COLLECTION):
            if link["source"] in wanted:
                collections[link["target"]].append(link["source"])
        header = {"format": FORMAT, "backbone": tx.run(statements.HEADER)[0]["backbone"]}
        with archive.writing(path) as file:
            file.write_manifest(header | {"images": keys, "collections": collections, "categories": pgids})
            for key in workspace.track(keys, "Exporting", len(keys)):
                file.write(f"images/{key}", transfer.image_records(tx, key))
            file.write("searches", transfer.search_records(tx, keys))
            for pgid in pgids:
                file.write(f"categories/{pgid}", transfer.category_records(tx, pgid))
        return Moved(len(keys), len(pgids))

    try:
        return workspace.store.snapshot(write)
    except OSError as error:
        raise PartgraphError(f"{path} cannot be written ({error.strerror}); check the path and its disk.") from error


def import_(workspace: Workspace, path: Path) -> Moved:
    """Photos go in by batches and each category at once, so a run that was cut short can be run again."""
    store = workspace.store
    with archive.reading(path) as file:
        manifest = file.manifest()
        require_format(manifest["format"], str(path))
        if manifest["backbone"] not in DESCRIPTOR_WIDTHS:
            raise PartgraphError(f"{path} was made with the backbone {manifest['backbone']}; upgrade partgraph.")
        store.create(manifest["backbone"])
        for pgid in manifest["categories"]:
            store.read(partial(_is_new, file=file, pgid=pgid))
        keys, old = manifest["images"], manifest["format"] == 1
        split = workspace.track(batched(keys, BATCH, strict=False), "Importing", -(-len(keys) // BATCH))
        photos = sum(store.write(partial(_add_images, file=file, keys=list(batch), old=old)) for batch in split)
        if not old:
            store.write(partial(_add_searches, file=file))
        for collection, members in manifest["collections"].items():
            store.write(partial(images.collect, keys=members, collection=collection))
        ordered = sorted(manifest["categories"], key=partial(_turn, file))
        added = sum(store.write(partial(_add_category, file=file, pgid=pgid)) for pgid in ordered)
    return Moved(photos, added)


def _add_images(tx: Transaction, file: archive.Archive, keys: list[str], old: bool) -> int:
    new = sorted(set(keys) - set(rows.pgids(tx, "Image", pgid=keys)))
    transfer.write_records(tx, chain.from_iterable(file.read(f"images/{key}") for key in new))
    if old:
        complete_photos(tx, new)
    return len(new)


def _add_searches(tx: Transaction, file: archive.Archive) -> None:
    """Those from photos that have none here."""
    asked = {link["source"] for link in rows.links(tx, RESEMBLES)}
    new = (
        item | {"rows": [row for row in item["rows"] if row["source"] not in asked]} for item in file.read("searches")
    )
    transfer.write_records(tx, new)


def _add_category(tx: Transaction, file: archive.Archive, pgid: str) -> bool:
    if new := _is_new(tx, file, pgid):
        transfer.write_records(tx, file.read(f"categories/{pgid}"))
        if file.manifest()["format"] < FORMAT:
            complete_evidence(tx, rows.pgids(tx, "Evidence", category=[pgid]))
            complete_model(tx, pgid)
            verdicts.complete_labellings(tx, pgid)
    return new


def _nodes(file: archive.Archive, pgid: str) -> dict[str, list[Row]]:
    return {record["nodes"]: record["rows"] for record in file.read(f"categories/{pgid}") if "nodes" in record}


def _turn(file: archive.Archive, pgid: str) -> tuple[list[int], list[str]]:
    """Categories that need new class ids get them in the order of their old ones or, without those, of their names."""
    nodes = _nodes(file, pgid)
    return [row["number"] for row in nodes.get("ClassId", [])], [row["name"] for row in nodes["Category"]]


def _is_new(tx: Transaction, file: archive.Archive, pgid: str) -> bool:
    """False if the store has all that the file has of a category; an error if the two disagree."""
    nodes = _nodes(file, pgid)
    if (here := rows.nodes(tx, "Revision", category=[pgid])) and all(row in here for row in nodes["Revision"]):
        return False
    if here:
        name = max(here, key=lambda row: row["number"])["name"]
        raise PartgraphError(f"The store has another history of the category {name!r}; import into a new --store.")
    for row in rows.nodes(tx, "Category", name=[row["name"] for row in nodes["Category"]]):
        raise PartgraphError(f"The store already has a category {row['name']!r}; rename that one, and import again.")
    return True
