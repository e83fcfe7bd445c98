"""The labels of one stored photo: reading them, outlining objects, and every correction."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as coco
from scipy import ndimage
from threadpoolctl import threadpool_limits

from partgraph.commands import originals, teaching
from partgraph.commands.browse import copies
from partgraph.commands.detector import Detector, Search
from partgraph.commands.graphs import find_photo
from partgraph.commands.ingest import restore
from partgraph.commands.searching import StoredPhoto, in_stored, stored
from partgraph.commands.teaching import Change, is_same
from partgraph.commands.workspace import Workspace
from partgraph.data.annotations import Annotation
from partgraph.data.detections import Detection
from partgraph.data.labelling import Corrected, PhotoLabels
from partgraph.data.mask import Mask, is_whole
from partgraph.data.scene import Array, Patches, Photo, Scene
from partgraph.data.text import valid_name
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.model import Model
from partgraph.detection.pointing import Pointer, Prompt, cut_out, divided, rated_by
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.formats.decoding import MOST_PIXELS
from partgraph.formats.label_files import named_parts, tidy, union
from partgraph.formats.photos import PhotoFile
from partgraph.networks.backbone import PATCHES, Backbone
from partgraph.store import categories, images, labels, rows
from partgraph.store.detections import stored_mask
from partgraph.store.engine import Transaction

type Thing = Annotation | Detection  # a label, or a suggestion
type Point = Sequence[float]  # x and y

DETAIL = 12_000_000  # pixels of an original at most, in which objects are outlined
VIEWS = 16  # closer ones, whose patches an editor keeps; each has up to 1.4 MB


class PhotoEditor:
    """One stored photo. Places are in the pixels of the upright photo at its full size.

    Each correction is one transaction, in which every category concerned gets a revision. A label of a category that
    does not exist makes it. An editor keeps what the networks have seen of the photo, so keep it between outlines.
    """

    def __init__(self, workspace: Workspace, photo: str) -> None:
        self._workspace, self._store = workspace, workspace.store
        image, self._file = self._store.read(partial(_image_and_file, photo=photo))
        self.key: str = image["pgid"]
        self.name: str = image["name"]
        self.size: tuple[int, int] = image["width"], image["height"]
        self._models: dict[str, Model | None] = {}
        self._searched: tuple[object, list[Detection]] = None, []  # what the last search was of, and what it found

    def labels(self) -> PhotoLabels:
        """The labels and rejected outlines that stand, and whether the photo is complete."""
        return self._store.read(lambda tx: labels.of_photos(tx, [find_photo(tx, self.key)["pgid"]]))[self.key]

    def suggestions(self, threshold: float = THRESHOLD) -> list[Detection]:
        """What the categories find now and nobody has judged, best first."""
        network = self._workspace.mask_network(1)

        def pull(tx: Transaction) -> tuple[Detector | None, list[StoredPhoto]]:
            names = sorted(teaching.learned(tx, [r["pgid"] for r in rows.nodes(tx, "Category") if r["occurrences"]]))
            return Detector.load(tx, network, names, self._store) if names else None, stored(tx, [self.key])

        detector, found = self._store.read(pull)
        if not detector or not found or found[0].said.complete:
            return []
        searched, detections = self._searched
        if searched != (search := (detector.searched, threshold)):
            with threadpool_limits(1):
                detections = in_stored(detector, self._backbone, Search(threshold), found[0]).detections
            self._searched = search, detections
        return found[0].said.undecided(detections)

    def at(self, points: Sequence[Point], *, category: str | None = None) -> list[Thing]:
        """For each point the smallest label on it or, if there is none, the smallest suggestion."""
        places, given, suggested, found = self._points(points), self.labels().labels, cache(self.suggestions), []
        for x, y in places.astype(int).tolist():
            if not (one := _smallest_at(given, x, y, category) or _smallest_at(suggested(), x, y, category)):
                raise NotFoundError(f"Nothing lies at {x},{y} in {self.name}; `partgraph labels` lists what it has.")
            found.append(one)
        return found

    def original(self) -> Path | None:
        """The file that the photo was read from, if it is still there and unchanged."""
        return (file.holder or file.path) if (file := originals.at_hand(self._file, self.key)) else None

    def picture(self, most: int | None = None) -> Image.Image:
        """The original at up to about `most` pixels or, if that is not at hand, the store's copy."""
        return Image.fromarray(self._read(most or MOST_PIXELS).pixels)

    def prepare(self, category: str | None = None) -> None:
        """Do ahead what the first `outline` would have to, and take up the category's model as it is now."""
        self._models = {}
        if category:
            self._model(category)
        if self._scene and self._pointer:
            self._pointer.embedding(self._pointer.whole)

    def outline(
        self,
        inside: Sequence[Point] = (),
        outside: Sequence[Point] = (),
        box: Sequence[float] | None = None,
        *,
        category: str | None = None,
    ) -> Mask:
        """The outline of what lies at some points and not at others, or in a box. It writes nothing.

        One point may mean a shirt or a person. With a `category`, it means what is most like a whole one.
        """
        prompt = Prompt(self._points(inside), self._points(outside), self._corners(box))
        if not len(prompt.inside) and box is None:
            raise PartgraphError("An outline needs a point on the object, or a box around it.")
        if pointer := self._pointer:
            model = self._model(category) if category and len(prompt.places) == 1 else None
            with threadpool_limits(1):
                mask = pointer.outline(prompt, rated_by(model, self._scene, self.size) if model else None)
        else:
            mask = cut_out(self._scene, self.size, prompt)
        if not mask.area:
            raise NotFoundError("No object was found there; give another point, or a box.")
        return mask

    def change(
        self,
        *,
        add: Iterable[Thing] = (),
        remove: Iterable[Thing] = (),
        wrong: Iterable[Thing] = (),
        complete: bool | None = None,
    ) -> Corrected:
        """Any of the corrections below, at once."""
        return self._teach("correct", list(add), list(remove), list(wrong), complete)

    def add(self, *things: Thing) -> Corrected:
        """Add labels, or accept suggestions. Each takes the place of its category's label on the same object."""
        return self._teach("label", add=things)

    def replace(self, old: Thing, new: Thing) -> Corrected:
        """Put a label in the place of another, as one with a better outline or with named parts."""
        return self._teach("label", add=[new], remove=[old])

    def remove(self, *things: Thing) -> Corrected:
        """Take labels or rejections back, without saying what is there."""
        return self._teach("unlabel", remove=things)

    def reject(self, *things: Thing) -> Corrected:
        """Say that labels or suggestions are not of their category."""
        return self._teach("reject", wrong=things)

    def join(self, *things: Thing) -> Corrected:
        """Make one object of several, of the first one's category."""
        own = [self._in_full(thing) for thing in things]
        if len(set(own)) < 2:
            raise PartgraphError("A join takes two or more different objects.")
        parts = dict(named_parts(part for label in own for part in label.parts))
        joined = Annotation.of(own[0].category, union(map(self._mask, own)), parts)
        return self._teach("join", [joined], own, [label for label in own if label.category != joined.category])

    def split(self, thing: Thing, points: Sequence[Point]) -> Corrected:
        """Divide an outline among two or more objects, given a point on each."""
        own, places = self._in_full(thing), self._points(points)
        if len(np.unique(places, axis=0)) < max(2, len(places)):
            raise PartgraphError("A split takes a different point on each of two or more objects.")
        whole, pointer = self._mask(own), self._pointer
        masks = divided(whole, places, pointer.claims(whole, places) if pointer else ())
        if not all(mask.area for mask in masks):
            raise PartgraphError("One of the points gets nothing of the outline; put each on its own object.")
        return self._teach("split", [Annotation.of(own.category, mask, dict(own.parts)) for mask in masks], [own])

    def move(self, thing: Thing, category: str) -> Corrected:
        """Say that an object is of another category."""
        own = self._in_full(thing)
        moved = self._checked(replace(own, category=category))
        return self._teach("move", [moved], wrong=[own] if moved.category != own.category else [])

    def complete(self, *accepted: Thing) -> Corrected:
        """Add these, and say that the labels are all that the photo shows. Suggestions that are left are wrong."""
        return self._teach("complete", accepted, complete=True)

    def reopen(self) -> Corrected:
        """Say that the photo may show more than its labels."""
        return self._teach("reopen", complete=False)

    def _teach(
        self,
        verb: str,
        add: Sequence[Thing] = (),
        remove: Sequence[Thing] = (),
        wrong: Sequence[Thing] = (),
        complete: bool | None = None,
    ) -> Corrected:
        drawn, right = ([one for one in add if isinstance(one, kind)] for kind in (Annotation, Detection))
        gone, rejected, new, accepted = ([self._checked(one) for one in side] for side in (remove, wrong, drawn, right))
        left = [self._checked(one) for one in self.suggestions()] if complete else []
        change = Change(verb, gone, rejected, new, accepted, complete, left)
        return teaching.commit(self._workspace, self.key, change, self._backbone)

    def _checked(self, thing: Thing) -> Annotation:
        """As a label. What a detection has for parts is the model's guess, and is left out."""
        label = Annotation.of(thing.category, thing.mask) if isinstance(thing, Detection) else thing
        category = valid_name(label.category)
        if label.mask is None:
            self._corners(label.box)
            return label
        mask = checked(label.mask, self.size)
        within = ((name, [mask.rle, _measured(part, self.size).rle]) for name, part in label.parts)
        parts = named_parts((valid_name(tidy(n)), Mask.from_rle(coco.merge(both, True))) for n, both in within)
        return replace(label, category=category, box=mask.box, mask=mask, score=1.0, parts=parts)

    def _in_full(self, thing: Thing) -> Annotation:
        """The stored label that a thing stands for, with its parts, or else the thing itself."""
        given = self._checked(thing)
        return next((label for label in self.labels().labels if is_same(label, given)), given)

    def _mask(self, label: Annotation) -> Mask:
        return label.mask or self.outline(box=label.box)

    def _points(self, points: Sequence[Point]) -> Array:
        places = _numbers(points, (len(points), 2), "A point is two numbers: x and y.")
        if not ((places >= 0) & (places <= self.size)).all():
            raise PartgraphError("A point lies outside the photo, which has {} by {} pixels.".format(*self.size))
        return np.minimum(places, np.subtract(self.size, 0.5))

    def _corners(self, box: Sequence[float] | None) -> Array:
        if box is None:
            return np.zeros((0, 2))
        x, y, across, down = _numbers(box, (4,), "A box is four numbers: x, y, width and height.")
        corners = np.clip([[x, y], [x + across, y + down]], 0, self.size)
        if not (corners[1] > corners[0]).all():
            raise PartgraphError("The box holds nothing of the photo, which has {} by {} pixels.".format(*self.size))
        return corners

    def _read(self, most: int) -> Photo:
        if file := originals.at_hand(self._file, self.key):
            return file.read(most)
        return self._store.read(lambda tx: copies(tx, [find_photo(tx, self.key)["pgid"]]))[self.key].photo

    @cached_property
    def _scene(self) -> Scene:
        return restore(self._store.read(lambda tx: images.load(tx, [find_photo(tx, self.key)["pgid"]]))[0])

    @cached_property
    def _backbone(self) -> Backbone:
        return _remembering(self._workspace.lazy_backbone(1))

    @cached_property
    def _pointer(self) -> Pointer | None:
        network = self._workspace.mask_network(1)
        return Pointer(network, self._read(DETAIL)) if network else None

    def _model(self, name: str) -> Model | None:
        if name not in self._models:
            found = self._store.read(partial(categories.load, name=name))
            self._models[name] = Model(found.category) if found and found.category.sample else None
        return self._models[name]


def point_on(thing: Thing) -> tuple[int, int]:
    """x and y of the pixel that lies deepest within an outline."""
    (left, top, across, down), mask = _box(thing), thing.mask
    if mask is None:
        return int(left + across / 2), int(top + down / 2)
    depth = ndimage.distance_transform_edt(np.pad(mask.crop(), 1))
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return int(left + x - 1), int(top + y - 1)


def _remembering(backbone: Backbone) -> Backbone:
    """Each correction learns the photo's small labels again, mostly from the same closer views as the one before."""

    @lru_cache(VIEWS)
    def seen(content: bytes, shape: tuple[int, ...], count: int) -> Patches:
        return backbone(np.frombuffer(content, np.uint8).reshape(shape), count)

    return lambda pixels, count=PATCHES: seen(pixels.tobytes(), pixels.shape, count)


def _box(thing: Thing) -> tuple[float, float, float, float]:
    return thing.mask.box if isinstance(thing, Detection) else thing.box


def _smallest_at(things: Iterable[Thing], x: int, y: int, category: str | None) -> Thing | None:
    def covers(thing: Thing) -> bool:
        left, top, across, down = _box(thing)
        within = left <= x < left + across and top <= y < top + down
        return within and (not thing.mask or bool(thing.mask.crop()[int(y - top), int(x - left)]))

    found = (thing for thing in things if category in (None, thing.category) and covers(thing))
    return min(found, key=lambda thing: _box(thing)[2] * _box(thing)[3], default=None)


def checked(mask: Mask, size: tuple[int, int]) -> Mask:
    """An outline that a caller gave, measured again. It has to be of a photo of this size, and not empty."""
    if not (measured := _measured(mask, size)).area:
        raise PartgraphError("The outline is empty; give one that covers an object.")
    return measured


def _measured(mask: Mask, size: tuple[int, int]) -> Mask:
    if tuple(mask.size) != size or not is_whole(replace(mask, size=size)):
        raise PartgraphError(f"The outline is not one of this photo, which has {size[0]} by {size[1]} pixels.")
    return stored_mask(mask.counts, size)


def _numbers(given: Sequence[Any], shape: tuple[int, ...], problem: str) -> Array:
    try:
        numbers = np.array(given, float) if len(given) else np.zeros((0, 2))
    except (TypeError, ValueError) as error:
        raise PartgraphError(problem) from error
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise PartgraphError(problem)
    return numbers


def _image_and_file(tx: Transaction, photo: str) -> tuple[dict[str, Any], PhotoFile | None]:
    image = find_photo(tx, photo)
    return image, originals.last_seen(tx, [image["pgid"]]).get(image["pgid"])
