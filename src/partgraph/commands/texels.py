"""`texels`: the repeated element of each photo, and with a name, its model as a category."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from partgraph.commands import growing
from partgraph.commands.growing import starting_point
from partgraph.commands.ingest import COMMIT_EVERY, for_store, readable
from partgraph.commands.reporting import Totals, require_options
from partgraph.commands.workspace import Workspace
from partgraph.data.category import Category, TexelCategory
from partgraph.data.detections import PhotoDetections
from partgraph.data.mask import Mask
from partgraph.data.results import Texels, TexturedArea
from partgraph.data.scene import Array, Photo, Scene
from partgraph.data.text import valid_name
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.drawing.overlay import texture_picture
from partgraph.errors import NothingToLearnError, PartgraphError
from partgraph.formats import ResultFormat
from partgraph.formats.decoding import room_for
from partgraph.formats.output_folder import OVERLAYS
from partgraph.formats.photos import Given, PhotoFile, find_photos
from partgraph.formats.result_files import TEXTURE_ENTRIES, Encoded, Encoder, ResultFiles
from partgraph.formats.texture_files import areas_png, centres, with_textures
from partgraph.ingest.hierarchy import analyse
from partgraph.networks.backbone import Backbone
from partgraph.queries.asking import summaries
from partgraph.store import categories, detections, images
from partgraph.store.engine import Transaction
from partgraph.texels.areas import resampled
from partgraph.texels.discovery import MOST_TEXELS, Texture, discover
from partgraph.texels.evidence import is_same_element, rematched, taught
from partgraph.texels.model import Texel
from partgraph.texels.rendering import Canvas
from partgraph.texels.windows import reduced

UNNAMED = "texel"
SHOWN_PIXELS = 6_000_000  # Larger photos are searched in full, but drawn, and their colours measured, reduced.
MOST_AREAS = 255  # in a photo, which is what its mask can number

HELD_ELEMENTS = 5000  # A batch is committed once it holds so many, at about 15 kB each.


log = logging.getLogger("partgraph")


@dataclass(frozen=True)
class Examined:
    file: PhotoFile
    photo: Photo  # at no more than SHOWN_PIXELS
    textures: list[Texture]
    stored: tuple[Scene, images.NewImage] | None = None


@dataclass(frozen=True)
class Outcome:
    photo: PhotoDetections
    areas: list[TexturedArea]
    files: tuple[Encoded, bytes] | None


def examine(threshold: float, backbone: Backbone | None, file: PhotoFile) -> Examined:
    """With a backbone, the photo is to teach one category: its dominant element alone is sought."""
    photo = file.read()
    with room_for(photo.size):
        pixels = file.in_full(photo).pixels
        textures = discover(pixels, threshold, 1 if backbone else MOST_TEXELS)
        examined = Examined(file, replace(photo, pixels=reduced(pixels, SHOWN_PIXELS)), textures)
    if backbone and textures:
        scene = analyse(photo, backbone)
        return replace(examined, stored=(scene, for_store(photo, scene)))
    return examined


def count_unnamed(threshold: float, encoder: Encoder | None, file: PhotoFile) -> Outcome:
    """The elements of one photo, without a category."""
    return report(examine(threshold, None, file), Category.blank(UNNAMED, 0), encoder)


def report(examined: Examined, category: Category, encoder: Encoder | None) -> Outcome:
    """A photo's elements as detections of a category, its textured areas, and its files."""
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
            return Outcome(result, areas, None)
        picture = texture_picture(photo.pixels, canvas.owners, resampled(numbers, photo.pixels.shape))
        # One part is the whole element, and needs no row or shape of its own.
        plain = replace(
            result, detections=tuple(replace(d, parts=d.parts if d.parts[1:] else ()) for d in result.detections)
        )
        return Outcome(result, areas, (encoder.encode(examined.file, plain, photo.pixels, picture), areas_png(numbers)))


def _free_areas(texture: Texture, numbers: Array) -> Iterator[Array]:
    """Each of a texture's areas at full size, less what earlier textures have."""
    for number in range(1, texture.areas.max() + 1):
        yield resampled(texture.areas == number, numbers.shape) & (numbers == 0)


def texels(
    workspace: Workspace,
    paths: list[Given],
    out: Path | None,
    name: str | None,
    formats: list[ResultFormat],
    threshold: float,
    keep: bool,
) -> Texels:
    """The elements in each photo. They also go to `out`, and with a `name` into that category."""
    require_options(threshold, formats, out)
    store, files = workspace.store, find_photos(paths, leave_out=out and out / OVERLAYS)
    if name is not None and valid_name(name) and store.backbone():
        store.read(partial(_texel_category, name=name))
    recipe = threshold if name is None else None  # A category grows with each batch, and so would its results.
    kinds: list[ResultFormat] = list(dict.fromkeys([*formats, "csv"]))
    folder = ResultFiles(out, kinds, [name or UNNAMED], files, recipe, TEXTURE_ENTRIES) if out else None
    encoder = folder.encoder if folder else None
    totals, areas, skipped = Totals(files, keep), list[TexturedArea](), list[str]()
    with workspace.mapper(here=True) as mapper, ExitStack() as ending:
        if folder:
            ending.enter_context(folder)
        areas += [area for record in totals.resume(folder, files) if keep for area in record.areas]
        left = totals.left
        if name is None:
            outcomes = readable(mapper, partial(count_unnamed, threshold, encoder), left, skipped)
        else:
            work = partial(examine, threshold, workspace.backbone(len(files)))
            outcomes = _named(workspace, name, encoder, readable(mapper, work, files, skipped))
        for outcome in workspace.track(outcomes, "Counting", len(left)):
            photo = outcome.photo
            if folder and outcome.files:
                folder.add(
                    photo, with_textures(outcome.files[0], photo, outcome.areas, outcome.files[1]), outcome.areas
                )
            totals.add(photo)
            areas += outcome.areas if keep else []
    known = store.read(summaries) if name is not None and store.backbone() else []
    category = next((summary for summary in known if summary.name == name), None)
    if name is not None and category is None:
        raise NothingToLearnError(f"Nothing repeats within these photos, so there is no {name!r} to keep; give others.")
    order = {file.name: position for position, file in enumerate(files)}
    areas.sort(key=lambda area: order[area.photo])
    return Texels(totals.photos, tuple(areas), tuple(skipped), category, **totals.counts)


def _named(workspace: Workspace, name: str, encoder: Encoder | None, examined: Iterable[Examined]) -> Iterator[Outcome]:
    """Each batch grows the category, is reported with the category's parts, and is saved for queries."""
    store, backbone = workspace.store, workspace.backbone_name()
    blank = Category.blank(name, DESCRIPTOR_WIDTHS[backbone])
    for batch in _batches(examined):
        if not any(one.stored for one in batch):
            yield from (report(one, blank, encoder) for one in batch)
            continue
        if not store.backbone():
            store.create(backbone)
        stored, showing = store.write(partial(_grow, blank=blank, batch=batch))
        outcomes, texel = [], Texel.of(cast(TexelCategory, stored.category))
        for one in batch:
            if one.photo.key in showing:
                outcomes.append(
                    report(replace(one, textures=[rematched(texel, one.textures[0])]), stored.category, encoder)
                )
            else:
                if one.textures:
                    log.warning("What repeats in %s is unlike %r; it is counted, and not kept.", one.photo.name, name)
                outcomes.append(report(one, blank, encoder))
        searched = {name: detections.Searched(stored.pgid, stored.category.revision, None)}
        saved = [outcome.photo for outcome in outcomes if outcome.photo.key in showing]
        store.write(partial(detections.save, photos=saved, searched=searched))
        yield from outcomes


def _batches(examined: Iterable[Examined]) -> Iterator[list[Examined]]:
    batch: list[Examined] = []
    for one in examined:
        batch.append(one)
        if len(batch) == COMMIT_EVERY or sum(len(t.elements) for one in batch for t in one.textures) >= HELD_ELEMENTS:
            yield batch
            batch = []
    if batch:
        yield batch


def _texel_category(tx: Transaction, name: str) -> categories.Stored | None:
    if (stored := categories.load(tx, name)) and not isinstance(stored.category, TexelCategory):
        raise PartgraphError(f"The category {name!r} is not a texel; give another --name.")
    return stored


def _grow(tx: Transaction, blank: Category, batch: list[Examined]) -> tuple[categories.Stored, set[str]]:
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
        growing.grow(tx, stored.pgid, stored.category, category, evidence)
    return categories.require(tx, blank.name), showing & {one.photo.key for one in batch if one.textures}
