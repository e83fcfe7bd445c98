"""`texels`: the repeated element of each photo, and with a name, its model as a category."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from partgraph.api.growing import starting_point
from partgraph.api.ingesting import COMMIT_EVERY, for_store, readable
from partgraph.api.querying import summaries
from partgraph.api.workspace import Workspace, valid_name
from partgraph.category import Category
from partgraph.detections import Mask, PhotoDetections
from partgraph.errors import NothingToLearnError, PartgraphError
from partgraph.formats import ENTRIES, ResultFormat
from partgraph.formats.overlay import OVERLAYS
from partgraph.formats.result_files import Encoded, Encoder, ResultFiles
from partgraph.formats.texture_files import TextureFiles, areas_png, centres, texture_picture
from partgraph.ingest.backbone import Backbone
from partgraph.ingest.decoding import MOST_PIXELS, room_for
from partgraph.ingest.hierarchy import analyse
from partgraph.ingest.photos import PhotoFile, find_photos
from partgraph.queries import categories, detections, images
from partgraph.queries.engine import Transaction
from partgraph.scene import Array, Photo, Scene
from partgraph.texels.areas import resampled
from partgraph.texels.discovery import MOST_TEXELS, Texture, discover
from partgraph.texels.evidence import is_same_element, rematched, taught
from partgraph.texels.model import Texel
from partgraph.texels.rendering import Canvas
from partgraph.texels.windows import reduced
from partgraph.textures import Texels, TexturedArea
from partgraph.vocabulary import DESCRIPTOR_WIDTHS

UNNAMED = "texel"
SHOWN_PIXELS = 6_000_000  # Larger photos are searched in full, but drawn, and their colours measured, reduced.
HELD_ELEMENTS = 5000  # A batch is committed once it holds so many, at about 15 kB each.
MOST_AREAS = 255  # in a photo, which is what its mask can number

log = logging.getLogger("partgraph")


@dataclass(frozen=True)
class _Examined:
    file: PhotoFile
    photo: Photo  # at no more than SHOWN_PIXELS
    textures: list[Texture]
    stored: tuple[Scene, images.NewImage] | None = None


@dataclass(frozen=True)
class _Outcome:
    photo: PhotoDetections
    areas: list[TexturedArea]
    files: tuple[Encoded, bytes] | None


def texels(
    workspace: Workspace,
    paths: list[Path],
    out: Path | None,
    name: str | None,
    formats: list[ResultFormat],
    threshold: float,
    keep: bool,
) -> Texels:
    if not 0 <= threshold <= 1 or set(formats) - ENTRIES.keys() or (formats and not out):
        raise PartgraphError(f"The threshold lies between 0 and 1; the formats ({', '.join(ENTRIES)}) need `out`.")
    store, files = workspace.store, find_photos(paths, leave_out=out and out / OVERLAYS)
    if name is not None and valid_name(name) and store.backbone():
        store.read(partial(_texel_category, name=name))
    folder = out and ResultFiles(out, list(dict.fromkeys([*formats, "csv"])), [name or UNNAMED], files)
    extras = out and TextureFiles(out, (file.path for file in files if not file.image))
    encoder, by_name = folder.encoder if folder else None, {file.name: file for file in files}
    kept, skipped, counts = list[_Outcome](), list[str](), Counter[str]()
    with workspace.mapper(here=True) as mapper, ExitStack() as ending:
        if folder and extras:
            ending.enter_context(folder)
            ending.callback(extras.save)
        if name is None:
            outcomes = readable(mapper, partial(_unnamed, threshold, encoder), files, skipped)
        else:
            work = partial(_examined, threshold, workspace.backbone(len(files)))
            outcomes = _named(workspace, name, encoder, readable(mapper, work, files, skipped))
        for outcome in workspace.track(outcomes, "Counting", len(files)):
            photo = outcome.photo
            if folder and extras and outcome.files:
                folder.add(photo, outcome.files[0])
                extras.add(photo, outcome.areas, outcome.files[1])
            counts.update(read=1, showing=int(bool(photo.detections)), instances=len(photo.detections))
            if keep:
                kept.append(_Outcome(replace(photo, file=by_name[photo.name]), outcome.areas, None))
    known = store.read(summaries) if name is not None and store.backbone() else []
    category = next((summary for summary in known if summary.name == name), None)
    if name is not None and category is None:
        raise NothingToLearnError(f"Nothing repeats within these photos, so there is no {name!r} to keep; give others.")
    areas = tuple(area for outcome in kept for area in outcome.areas)
    return Texels(tuple(outcome.photo for outcome in kept), areas, tuple(skipped), category, **counts)


def _examined(threshold: float, backbone: Backbone | None, file: PhotoFile) -> _Examined:
    """With a backbone, the photo is to teach one category: its dominant element alone is sought."""
    photo = file.read()
    with room_for(photo.size):
        whole = photo.pixels.shape[1::-1] == photo.size
        pixels = photo.pixels if whole else file.read(MOST_PIXELS).pixels
        textures = discover(pixels, threshold, 1 if backbone else MOST_TEXELS)
        examined = _Examined(file, replace(photo, pixels=reduced(pixels, SHOWN_PIXELS)), textures)
    if backbone and textures:
        scene = analyse(photo, backbone)
        return replace(examined, stored=(scene, for_store(photo, scene)))
    return examined


def _unnamed(threshold: float, encoder: Encoder | None, file: PhotoFile) -> _Outcome:
    return _outcome(_examined(threshold, None, file), Category.blank(UNNAMED, 0), encoder)


def _outcome(examined: _Examined, category: Category, encoder: Encoder | None) -> _Outcome:
    photo = examined.photo
    with room_for(photo.size):
        canvas, numbers = Canvas(photo, photo.size[::-1]), np.zeros(photo.size[::-1], np.uint8)
        areas: list[TexturedArea] = []
        for kind, texture in enumerate(examined.textures, 1):
            first = len(canvas.detections)
            canvas.add(category, texture.texel, texture.elements)
            x, y = centres(canvas.detections[first:]).astype(int).T
            for inside in _free_areas(texture, numbers):
                if len(areas) < MOST_AREAS and inside.any():
                    numbers[inside] = len(areas) + 1
                    held = tuple((np.flatnonzero(inside[y, x]) + first + 1).tolist())
                    areas.append(TexturedArea(photo.name, len(areas) + 1, kind, held, Mask.from_array(inside)))
        result = PhotoDetections(photo.key, photo.name, photo.size, tuple(canvas.detections))
        if not encoder:
            return _Outcome(result, areas, None)
        picture = texture_picture(photo.pixels, canvas.owners, resampled(numbers, photo.pixels.shape))
        # One part is the whole element, and needs no row or shape of its own.
        plain = replace(
            result, detections=tuple(replace(d, parts=d.parts if d.parts[1:] else ()) for d in result.detections)
        )
        return _Outcome(
            result, areas, (encoder.encode(examined.file, plain, photo.pixels, picture), areas_png(numbers))
        )


def _free_areas(texture: Texture, numbers: Array) -> Iterator[Array]:
    """Each of a texture's areas at full size, less what earlier textures have."""
    for number in range(1, texture.areas.max() + 1):
        yield resampled(texture.areas == number, numbers.shape) & (numbers == 0)


def _named(
    workspace: Workspace, name: str, encoder: Encoder | None, examined: Iterable[_Examined]
) -> Iterator[_Outcome]:
    """Each batch grows the category, is reported with the category's parts, and is saved for queries."""
    store, backbone = workspace.store, workspace.backbone_name()
    blank = Category.blank(name, DESCRIPTOR_WIDTHS[backbone])
    for batch in _batches(examined):
        if not any(one.stored for one in batch):
            yield from (_outcome(one, blank, encoder) for one in batch)
            continue
        if not store.backbone():
            store.create(backbone)
        stored, showing = store.write(partial(_grow, blank=blank, batch=batch))
        outcomes, texel = [], Texel.of(stored.category)
        for one in batch:
            if one.photo.key in showing:
                outcomes.append(
                    _outcome(replace(one, textures=[rematched(texel, one.textures[0])]), stored.category, encoder)
                )
            else:
                if one.textures:
                    log.warning("What repeats in %s is unlike %r; it is counted, and not kept.", one.photo.name, name)
                outcomes.append(_outcome(one, blank, encoder))
        searched = {name: detections.Searched(stored.pgid, stored.category.revision, None)}
        saved = [outcome.photo for outcome in outcomes if outcome.photo.key in showing]
        store.write(partial(detections.save, photos=saved, searched=searched))
        yield from outcomes


def _batches(examined: Iterable[_Examined]) -> Iterator[list[_Examined]]:
    batch: list[_Examined] = []
    for one in examined:
        batch.append(one)
        if len(batch) == COMMIT_EVERY or sum(len(t.elements) for one in batch for t in one.textures) >= HELD_ELEMENTS:
            yield batch
            batch = []
    if batch:
        yield batch


def _texel_category(tx: Transaction, name: str) -> categories.Stored | None:
    if (stored := categories.load(tx, name)) and not stored.category.texel:
        raise PartgraphError(f"The category {name!r} is not a texel; give another --name.")
    return stored


def _grow(tx: Transaction, blank: Category, batch: list[_Examined]) -> tuple[categories.Stored, set[str]]:
    """One revision from the photos that the category has not seen; also the keys of all those that show it."""
    stored = _texel_category(tx, blank.name) or starting_point(tx, blank, batch[0].photo.key)
    keys = [one.photo.key for one in batch]
    showing = set(categories.learned_among(tx, keys, [stored.pgid]))
    category, evidence, new = stored.category, [], []
    for one in batch:
        if one.stored and one.photo.key not in showing and is_same_element(category, one.textures[0]):
            category, item = taught(category, one.textures[0], one.stored[0], one.photo.size)
            evidence.append(item)
            new.append(one.stored[1])
            showing.add(one.photo.key)
    if evidence:
        images.add(tx, new)
        categories.grow(tx, stored.pgid, stored.category, category, evidence)
    return categories.require(tx, blank.name), showing & {one.photo.key for one in batch if one.textures}
