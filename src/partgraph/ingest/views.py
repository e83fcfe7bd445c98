"""Closer views of a photo: scenes of its windows, from as much of the file's detail as they need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from partgraph.data.scene import Array, Photo, Scene
from partgraph.ingest.hierarchy import scene_of
from partgraph.ingest.leaves import WORKING_PIXELS, find_leaves, working_copy
from partgraph.networks.backbone import PATCH, PATCHES, Backbone, fitted

AMPLE = 56  # patches that a closer view gives an object; with under half as many it is seen too coarsely
SHORTEST = 20  # patches that a view has across a long strip, which the backbone makes little of as a whole
LEAST_ZOOM = 1.5  # A view that enlarges less shows nothing new,
ENOUGH = 0.45  # and one with this share of the patches that something asks for will do for it.
FINEST_PATCH = 5  # pixels of the photo along a patch; at fewer, the backbone sees the pixels and not the object
CONTEXT = 0.4  # of an object's extent, that is shown on each side of it
FEWEST_PATCHES, MOST_PATCHES = 196, 900  # of a view: the backbone needs a setting, and its time grows faster than this
SHARING = 1.25  # An object joins a view if that adds at most this many times the patches of its own.
OVERLAP = 0.35  # of their side, by which the views of something too long for one overlap
MOST_PIXELS = 32_000_000  # at which a file is read again


@dataclass(frozen=True)
class Shot:
    """A view that is to be taken."""

    window: Array  # (2, 2) the top left and the bottom right, as y and x in shares of the photo
    density: float  # the patches that the whole photo would have at this scale
    subject: Array  # (2, 2) the box that it is taken for

    @property
    def patches(self) -> float:
        return float(np.ptp(self.window, axis=0).prod() * self.density)

    def holds(self, box: Array) -> bool:
        """Whether a box lies within the window."""
        return bool((self.window[0] <= box[0] + 1e-6).all() and (box[1] <= self.window[1] + 1e-6).all())

    def serves(self, other: Shot) -> bool:
        """Whether another view's subject is seen well enough in this one."""
        return self.density >= ENOUGH * other.density and self.holds(other.subject)


class Camera:
    """One photo. `read` gives it again with up to so many pixels, and is called only once a window needs them."""

    def __init__(self, photo: Photo, backbone: Backbone | None = None, read: Callable[[int], Photo] | None = None):
        self.photo, self.backbone, self._read, self._image = photo, backbone, read, Image.fromarray(photo.pixels)
        full = photo.size if read else self._image.size
        self.detail = min(full[0] * full[1], MOST_PIXELS)  # the pixels that are to be had

    def crop(self, window: Array, most: float) -> Array:
        """Return a window's pixels, of which there are no more than `most`."""
        share = np.ptp(window, axis=0).prod()
        wanted = min(most / share, self.detail)
        if self._read and wanted > 2 * self._image.width * self._image.height:
            self._image = Image.fromarray(self._read(min(round(2 * wanted), self.detail)).pixels)
        box = (window[:, ::-1] * self._image.size).round(6)
        scale = min(1, (most / np.ptp(box, axis=0).prod()) ** 0.5)
        size = np.round(np.ptp(box, axis=0) * scale).clip(1).astype(int)
        return np.asarray(self._image.resize(tuple(size), Image.Resampling.BICUBIC, tuple(box.flat), reducing_gap=2))

    def view(self, shot: Shot) -> Scene:
        """Return the scene of a window, with as many leaves to a patch as the whole photo has."""
        assert self.backbone
        count = round(shot.patches)
        pixels = self.crop(shot.window, 2 * count * PATCH**2)
        leaves = find_leaves(working_copy(pixels, WORKING_PIXELS * count // PATCHES))
        return replace(scene_of(self.photo.key, pixels, leaves, self.backbone(pixels, count)), window=shot.window)

    def closer(self, seen: Scene, box: Array, patches: float, usual: float = AMPLE) -> Shot | None:
        """Return the view of something that had so many patches in a scene, unless none would show more of it.

        Tokens change with the scale, so it gets no more patches than a model's occurrences `usual`ly had.
        """
        across = SHORTEST**2 * max(self.photo.size) / min(self.photo.size)
        density = min(max(seen.density * min(usual, AMPLE) / patches, across), self.detail / FINEST_PATCH**2)
        return self.around(box, density) if density >= LEAST_ZOOM**2 * seen.density else None

    def around(self, box: Array, density: float) -> Shot:
        """Return the view of a box and its setting."""
        grid, extent = self._grid(density), np.ptp(box, axis=0)
        sides = np.maximum(extent * grid + 2 * CONTEXT * (extent * grid).prod() ** 0.5, FEWEST_PATCHES**0.5)
        half = np.minimum(sides / grid, 1) / 2
        return Shot(
            (box.mean(axis=0).clip(half, 1 - half) + np.array([-half, half])).clip(0, 1), density, box.clip(0, 1)
        )

    def planned(self, shots: Sequence[Shot]) -> list[Shot]:
        """Return views that show all that these do. Near ones are joined, and one that is too large is tiled."""
        planned: list[Shot] = []
        for shot in sorted(shots, key=lambda shot: -shot.patches):
            both = [_spanning(other, shot) for other in planned]
            added = [
                one.patches - other.patches if one.patches <= MOST_PATCHES else np.inf
                for one, other in zip(both, planned, strict=True)
            ]
            if any(other.serves(shot) for other in planned):
                continue
            if min(added, default=np.inf) <= SHARING * shot.patches:
                planned[np.argmin(added)] = both[np.argmin(added)]
            else:
                planned += self._tiles(shot)
        return planned

    def _grid(self, density: float) -> Array:
        """The rows and columns of patches that the whole photo has at a density."""
        return np.array(fitted(self.photo.size[::-1], round(density))[::-1])

    def _tiles(self, shot: Shot) -> list[Shot]:
        if shot.patches <= MOST_PATCHES * SHARING:
            return [shot]
        extent, grid = np.ptp(shot.window, axis=0), self._grid(shot.density)
        shorter = min((extent * grid).min(), MOST_PATCHES**0.5)
        side = np.minimum(extent, MOST_PATCHES / shorter / grid)
        counts = np.ceil((extent - side) / side / (1 - OVERLAP) - 1e-9).astype(int) + 1
        ys, xs = map(np.linspace, shot.window[0], shot.window[1] - side, counts, strict=True)
        return [replace(shot, window=np.array([(y, x), np.add((y, x), side)]).clip(0, 1)) for y in ys for x in xs]


def _spanning(one: Shot, other: Shot) -> Shot:
    corners = np.concatenate([one.window, other.window])
    window = np.array([corners.min(axis=0), corners.max(axis=0)])
    return replace(one, window=window, density=max(one.density, ENOUGH * other.density))
