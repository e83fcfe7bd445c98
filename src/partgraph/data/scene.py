"""A photo as the algorithms see it: fine leaves, a hierarchy of regions over them, and backbone patches."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse

type Array = NDArray  # The element type and the shape of each array stand beside its field.

WHOLE_PHOTO = np.array([[0.0, 0], [1, 1]])  # as a window
SATURATION = 0.7  # of a photo's typical salience; a plain flank then stands out as much as an eye


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1; a zero vector stays zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def saturated(salience: Array, area: Array | np.float32) -> Array:
    """Scale salience to [0, 1], whatever the size of what stands out."""
    typical = np.quantile(salience, 0.5, weights=salience * area, method="inverted_cdf")
    return np.minimum(salience / (SATURATION * typical), 1)


@dataclass(frozen=True)
class Photo:
    """An upright, decoded photo."""

    key: str  # a hash of the file's content
    name: str  # the path below the folder that was given
    size: tuple[int, int]  # full width and height
    pixels: Array  # (height, width, 3) uint8; smaller than `size` for a large photo


@dataclass(frozen=True)
class Leaves:
    """The finest partition of a photo. Every region and every outline is a union of leaves."""

    labels: Array  # (height, width) leaf of each working pixel
    moments: Array  # (leaves, 6) sums of 1, y, x, yy, xy and xx
    colour: Array  # (leaves, 3) mean CIELAB
    frame: Array  # (leaves,) pixels on the photo's edge
    edges: Array  # (edges, 2) leaves that touch
    border: Array  # (edges,) length of the common border
    gradient: Array  # (edges,) mean colour gradient along it

    def __len__(self) -> int:
        return len(self.moments)

    @property
    def area(self) -> Array:
        """(leaves,) in working pixels."""
        return self.moments[:, 0]

    @cached_property
    def centre(self) -> Array:
        """(leaves, 2) y and x, in working pixels."""
        return self.moments[:, 1:3] / self.moments[:, :1]

    @cached_property
    def places(self) -> Array:
        """The centres, as shares of the photo's height and width."""
        return (self.centre + 0.5) / self.labels.shape

    def on(self, pixels: Array) -> Array:
        """The labels at the size of an array of pixels."""
        return np.asarray(Image.fromarray(self.labels).resize(pixels.shape[1::-1], Image.Resampling.NEAREST))

    def under(self, mask: Array) -> Array:
        """The leaves that lie mostly on a mask of the working pixels."""
        return np.bincount(self.labels[mask], minlength=len(self)) > self.area / 2

    def is_backdrop(self, inside: Array) -> bool:
        """Whether a set of leaves runs along most of the photo's edge."""
        return bool(self.frame @ inside > self.frame.sum() / 2)


@dataclass(frozen=True)
class Patches:
    """The backbone's view of a photo. Without a backbone the tokens have no columns."""

    tokens: Array  # (rows, columns, width) unit vectors
    salience: Array  # (rows, columns) how much each patch stands out; the mean is 1

    @property
    def flat(self) -> Array:
        """(patches, width) the tokens, row after row."""
        return self.tokens.reshape(self.salience.size, self.tokens.shape[2])


@dataclass(frozen=True)
class Tree:
    """Regions ordered by containment: children come before their parents, and the root is last."""

    parent: Array  # (regions,) the root is its own parent
    leaf_region: Array  # (leaves,) smallest region that holds each leaf, or -1 outside the root

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def within(self) -> Array:
        """(regions, regions): whether the row contains the column, or is it."""
        within = np.eye(len(self), dtype=bool)
        for region, parent in enumerate(self.parent[:-1]):
            within[parent] |= within[region]
        return within

    @property
    def members(self) -> Array:
        """(regions, leaves): whether the region holds the leaf."""
        return self.within[:, self.leaf_region] & (self.leaf_region >= 0)


@dataclass(frozen=True)
class Hierarchy:
    """A connected segmentation tree: a tree of regions, what each looks like, and neighbour edges among siblings."""

    tree: Tree
    area: Array  # (regions,) share of the root's area
    properties: Array  # (regions, len(PROPERTIES)) in [0, 1]
    descriptors: Array  # (regions, width) mean token
    neighbours: Array  # (regions, regions) share of the row's Voronoi border that it has with the column

    def __len__(self) -> int:
        return len(self.tree)

    @property
    def features(self) -> Array:
        """(regions, any width) what regions are compared by: the backbone's descriptors, or else their properties."""
        return self.descriptors if self.descriptors.shape[1] else self.properties


@dataclass(frozen=True)
class Scene:
    """All that learning and detection need of one photo, or of a closer view of a window in it."""

    key: str
    leaves: Leaves
    patches: Patches
    tree: Tree
    pixels: Array  # (height, width, 3) uint8, at any size
    angle: float = 0  # degrees anticlockwise by which the photo was turned for its patches
    window: Array = field(default_factory=WHOLE_PHOTO.copy)  # top left and bottom right; see `box`

    @property
    def density(self) -> float:
        """The patches that the whole photo would have at this scale."""
        return float(self.patches.salience.size / np.ptp(self.window, axis=0).prod())

    @cached_property
    def spread(self) -> sparse.csr_array:
        """(leaves, patches) the weights that carry values from patches to leaves."""
        return spread(self.leaves, self.patches)

    @cached_property
    def overlap(self) -> sparse.csr_array:
        """(leaves, patches) the working pixels that each leaf has in each patch."""
        (height, width), (rows, columns) = self.leaves.labels.shape, self.patches.salience.shape
        patch = np.arange(height)[:, None] * rows // height * columns + np.arange(width) * columns // width
        ends = self.leaves.labels.ravel(), patch.ravel()
        return sparse.coo_array((np.ones(patch.size), ends), (len(self.leaves), rows * columns)).tocsr().copy()

    @cached_property
    def salience(self) -> Array:
        """(leaves,) how much each leaf stands out, in [0, 1]."""
        return saturated(self.spread @ self.patches.salience.ravel(), self.leaves.area)

    @cached_property
    def looks(self) -> Array:
        """(regions, width) each region's descriptor, as a unit vector."""
        return unit(self.pool(self.tree.members))

    def patches_in(self, inside: Array) -> float:
        """The area of a set of leaves, in patches."""
        return float(self.patches.salience.size * (self.leaves.area @ inside) / self.leaves.labels.size)

    def box(self, inside: Array) -> Array:
        """(2, 2) the top left and the bottom right of a set of leaves, as y and x in shares of the photo."""
        centre, half = self.leaves.centre[inside] + 0.5, np.sqrt(self.leaves.area[inside, None]) / 2
        corners = np.array([(centre - half).min(axis=0), (centre + half).max(axis=0)])
        return self.in_photo((corners / self.leaves.labels.shape).clip(0, 1))

    def in_photo(self, places: Array) -> Array:
        """Shares of the window's height and width, as shares of the photo's."""
        return self.window[0] + places * np.ptp(self.window, axis=0)

    def leaves_at(self, places: Array) -> Array:
        """The leaf at each of some places in the photo, or -1 outside the window."""
        shape = self.leaves.labels.shape
        at = np.floor((places - self.window[0]) / np.ptp(self.window, axis=0) * shape).astype(int)
        within = at.clip(0, np.subtract(shape, 1))
        return np.where((at == within).all(axis=-1), self.leaves.labels[within[..., 0], within[..., 1]].astype(int), -1)

    def pool(self, members: Array) -> Array:
        """The mean token of each set of leaves: (sets, leaves) to (sets, width)."""
        weights = (members * self.leaves.area.astype(np.float32)) @ self.spread
        return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)) @ self.patches.flat


def spread(leaves: Leaves, patches: Patches) -> sparse.csr_array:
    """(leaves, patches): bilinear weights that carry values from patches to the leaves' centres."""
    return bilinear(leaves.places, patches.salience.shape)


def sampled(grid: Array, points: Array) -> Array:
    """(points, any width) from (rows, columns) or (rows, columns, any width)."""
    return bilinear(points, grid.shape[:2]) @ grid.reshape(grid.shape[0] * grid.shape[1], -1)


def bilinear(points: Array, shape: tuple[int, ...]) -> sparse.csr_array:
    """(points, cells): the weights that interpolate a grid at points, given as shares of its height and width."""
    grid = np.array(shape)
    at = np.clip(points * grid - 0.5, 0, grid - 1)
    corners = at.astype(int)[:, None] + [[0, 0], [0, 1], [1, 0], [1, 1]]
    weights = (1 - np.abs(corners - at[:, None])).prod(axis=2).astype(np.float32)
    columns = np.minimum(corners, grid - 1) @ [grid[1], 1]
    starts = np.arange(0, weights.size + 1, 4)
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), shape=(len(at), grid.prod()))
