"""`similar`: the stored regions that are most like an example."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path

from partgraph import commands
from partgraph.commands.browse import stored_regions
from partgraph.commands.workspace import Workspace
from partgraph.data.browsing import Regions
from partgraph.data.rows import Resemblance
from partgraph.data.scene import Array, Photo, Scene
from partgraph.drawing.contact_sheet import Tile, contact_sheet, cut_out
from partgraph.errors import PartgraphError
from partgraph.formats import require_picture_name
from partgraph.formats.photos import Given, PhotoFile, find_photos
from partgraph.formats.picture_file import save_picture
from partgraph.relations.similarity import Example, boxed_region, distinct_regions, likeliest, salient_region, subtree
from partgraph.store import hierarchies, images, lookup, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import region_id
from partgraph.store.schema import RESEMBLES

SHORTLIST = 3  # regions that are matched for each one that is asked for
SECOND_LOOK = 2  # photos whose descriptors are read for each of those; signatures then miss one region in a hundred
MOST = 300  # results; a longer contact sheet is too tall for some formats
BATCH = 1024  # photos whose signatures are in memory at a time


@dataclass(frozen=True)
class _Subject:
    """The photo that holds the example."""

    shown: Regions
    regions: hierarchies.Indexed
    scene: Scene | None = None  # of a new photo
    new: images.NewImage | None = None  # of one that is to be saved

    @property
    def photo(self) -> Photo:
        return self.shown.photo


def similar(
    workspace: Workspace, photo: Given, box: Sequence[int] | None, top: int, out: Path | None, save: bool
) -> list[Resemblance]:
    """The `top` stored regions that are most like the example, best first."""
    if not 1 <= top <= MOST:
        raise PartgraphError(f"The number of results lies between 1 and {MOST}.")
    if isinstance(photo, Path) and photo.is_dir():
        raise PartgraphError(f"{photo} is a folder; give one photo as the example.")
    if out:
        require_picture_name(out)
        if isinstance(photo, Path) and photo.exists() and out.exists() and out.samefile(photo):
            raise PartgraphError(f"The example {photo} would be written over; give another --out.")
    store, subject = workspace.store, _subject(workspace, photo, save)
    example, inside, box = _example(workspace, subject, None if box is None else _clipped(box, subject.photo.size))

    def search(tx: Transaction) -> tuple[list[Resemblance], list[Tile]]:
        found = _ranked(tx, example, subject.photo.key, top)
        return found, [_tile(tx, rank, item) for rank, item in enumerate(found, 1) if out]

    found, tiles = store.read(search)
    if save:
        store.write(partial(_save, subject=subject, box=box, found=found))
    if out:
        shown = Tile(cut_out(subject.photo.pixels, inside[subject.shown.labels]), "Example", subject.photo.name)
        save_picture(out, contact_sheet(shown, tiles))
    return found


def _subject(workspace: Workspace, photo: Given, save: bool) -> _Subject:
    if isinstance(photo, Path) and not photo.exists():
        return workspace.store.read(lambda tx: _stored(tx, lookup.find_image(tx, photo.as_posix())))
    file = find_photos([photo])[0]  # the first page of a TIFF
    key = file.key()
    known = workspace.store.read(lambda tx: [_stored(tx, image) for image in rows.nodes(tx, "Image", pgid=[key])])
    return known[0] if known else _new(workspace, file, save)


def _stored(tx: Transaction, image: Row) -> _Subject:
    return _Subject(stored_regions(tx, image["pgid"]), hierarchies.load(tx, image["pgid"]))


def _new(workspace: Workspace, file: PhotoFile, save: bool) -> _Subject:
    read = file.read()
    with ThreadPoolExecutor(1) as pool:  # The backbone works while the rest is imported, and the leaves are found.
        patches = pool.submit(lambda backbone: backbone(read.pixels), workspace.backbone(1))
        scene, shown, regions = commands.ingest.searchable(read, patches.result)
    return _Subject(shown, regions, scene, commands.ingest.for_store(read, scene) if save else None)


def _clipped(box: Sequence[int], size: tuple[int, int]) -> list[int]:
    if len(box) == 4:
        x, y = max(int(box[0]), 0), max(int(box[1]), 0)
        width, height = min(int(box[0] + box[2]), size[0]) - x, min(int(box[1] + box[3]), size[1]) - y
        if width > 0 and height > 0:
            return [x, y, width, height]
    raise PartgraphError(f"The box holds nothing of the {size[0]} by {size[1]} pixels; give x, y, width and height.")


def _example(workspace: Workspace, subject: _Subject, box: Sequence[int] | None) -> tuple[Example, Array, list[int]]:
    """The example, its leaves and its box. It is a region, or else all that lies in the box."""
    hierarchy, boxes, salience = subject.regions.hierarchy, subject.regions.boxes, subject.regions.salience
    if box is None:
        box = boxes[region := salient_region(hierarchy.area, salience)].tolist()
    elif (boxed := boxed_region(boxes, salience, box)) is not None:
        region = boxed
    else:
        pull = partial(images.load, keys=[subject.photo.key])
        scene = subject.scene or commands.ingest.restore(workspace.store.read(pull)[0])
        found = commands.ingest.within_box(scene, subject.photo.size, box)
        return Example(found.graph, found.root), found.inside, list(box)
    return subtree(hierarchy, region), subject.shown.members[region], list(box)


def _ranked(tx: Transaction, example: Example, own: str, top: int) -> list[Resemblance]:
    count, width = SHORTLIST * top, example.graph.descriptors.shape[1]
    keys = batched((key for key in rows.pgids(tx, "Image") if key != own), BATCH, strict=False)
    rough = (item for batch in keys for item in hierarchies.rough_looks(tx, list(batch), width))
    loaded, shortlist = hierarchies.load_many(tx, likeliest(example, rough, SECOND_LOOK * count)), []
    names = {row["pgid"]: row["name"] for row in rows.nodes(tx, "Image", pgid=list(loaded))}
    for key in names:
        hierarchy = loaded[key].hierarchy
        alike = example.likeness(hierarchy.features)
        shortlist += [(-float(alike[region]), key, region) for region in distinct_regions(hierarchy.tree, alike, top)]
    found = []
    for unlike, key, region in sorted(shortlist)[:count]:
        score = example.score(subtree(loaded[key].hierarchy, region), -unlike)
        x, y, width, height = loaded[key].boxes[region].tolist()
        found.append(Resemblance(names[key], region, round(score, 4), round(-unlike, 4), x, y, width, height, key))
    return sorted(found, key=lambda item: (-item.score, item.photo, item.region))[:top]


def _tile(tx: Transaction, rank: int, item: Resemblance) -> Tile:
    shown = stored_regions(tx, item.key)
    return Tile(cut_out(shown.photo.pixels, shown.mask(item.region)), f"{rank}.  {item.score:.2f}", item.photo)


def _save(tx: Transaction, subject: _Subject, box: Sequence[int], found: list[Resemblance]) -> None:
    """A search replaces an earlier one with the same box."""
    images.add(tx, [subject.new] if subject.new else [])
    asked: Row = {"source": subject.photo.key, **dict(zip(hierarchies.BOX, box, strict=True))}
    kept = [row for row in rows.links(tx, RESEMBLES, pgid=[subject.photo.key]) if row | asked != row]
    rows.delete_links(tx, RESEMBLES, pgid=[subject.photo.key])
    new = [asked | {"target": region_id(item.key, item.region), "score": item.score} for item in found]
    rows.create_links(tx, RESEMBLES, kept + new)
