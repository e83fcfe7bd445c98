"""The core of each fine part: the tokens that are most like it, wherever the photo's regions happen to end.

A matched region often holds some of the next part, and one-to-one matching makes two parts of two wheels. So the
parts are refined by k-means on the occurrences' tokens, and those whose cores are alike count as one in the level.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from partgraph.data.category import WHOLE, Cells, Cores, Union
from partgraph.data.scene import Array, Scene
from partgraph.detection.cells import unpacked

ROUNDS = 15  # of k-means
SCORED_CORES = 12  # at most, that candidates are matched with; more divide what is one thing to a person
ONE_PART = 0.98  # the likeness of two groups of cores from which they are one part
HEIGHT_COST = 0.2  # the likeness that two cores lose by each radius of gyration between their heights
FAMILIAR = 0.5  # of the usual cosine with a core; what stays below it for every core is no part


def find_cores(
    union: Union, photos: Sequence[Sequence[tuple[Scene, Array]]], taught: Sequence[int] = ()
) -> list[Cores | None]:
    """What each photo adds to the cores, given the scene and the leaves of each of its occurrences."""
    chosen = (union.established & ~np.isin(union.ids, [WHOLE, *taught])) | (union.cores[:, -1] > 0)
    if not chosen.any() or not union.descriptors.shape[1] or not photos:
        return [None] * len(photos)
    samples = [_samples(objects, union.descriptors.shape[1]) for objects in photos]
    tokens, weights = (np.concatenate(column) for column in zip(*samples, strict=True))
    rows, before = np.column_stack([tokens, np.ones_like(weights)]) * weights[:, None], union.cores[chosen]
    sums, means = before, union.mean(union.descriptors)[chosen]
    for _ in range(ROUNDS):
        means = np.divide(sums[:, :-1], sums[:, -1:], out=means, where=sums[:, -1:] > 0)
        members = nearness(tokens, means).argmax(axis=1) == np.arange(len(means))[:, None]
        sums = before + members @ rows
    ends = np.cumsum([len(own) for own, _ in samples])
    return [
        Cores(union.ids[chosen], (members[:, start:end] @ rows[start:end]).astype(np.float16)) if end > start else None
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def with_cores(union: Union, added: Sequence[Cores | None]) -> Union:
    cores = union.cores.copy()
    for item in filter(None, added):
        _, here, there = np.intersect1d(union.ids, item.parts, return_indices=True)
        cores[here] += item.sums[there]
    return replace(union, cores=cores)


def merged(cores: Array) -> Array:
    """Return the means of the cores that are left by Ward's merging down to SCORED_CORES."""
    cores = cores.copy()
    while len(left := np.flatnonzero(cores[:, -1])) > SCORED_CORES:
        mass = cores[left, -1]
        means = cores[left, :-1] / mass[:, None]
        cost = cdist(means, means, "sqeuclidean") / (1 / mass + 1 / mass[:, None])
        np.fill_diagonal(cost, np.inf)
        gone, heir = sorted(left[list(divmod(cost.argmin(), len(left)))], key=lambda n: cores[n, -1])
        cores[heir], cores[gone] = cores[heir] + cores[gone], 0
    return cores[left, :-1] / cores[left, -1:]


def core_heights(means: Array, sample: Sequence[Cells]) -> Array:
    """Return (cores,) how far below an object's centroid each lies, in radii of gyration."""
    sums = np.zeros((len(means), 2))
    for cells in map(unpacked, sample):
        np.add.at(
            sums, nearness(cells.tokens, means).argmax(axis=1), np.c_[cells.area * cells.centre[:, 0], cells.area]
        )
    return sums[:, 0] / sums[:, 1].clip(1e-9)


def grouped(means: Array, mass: Array, heights: Array, rank: Array, named: Array) -> Array:
    """Return (cores,) the core that leads each one's part, by average linkage.

    A core's length is the cosine that its own tokens have with it. Cosines are divided by it, so a varied thing such
    as clothing is one part, and crisp things stay apart. The core of the lowest `rank` leads its group. A `named` one
    leads too, and takes the cores of the group that are most like it: so naming a part removes no other.
    """
    scaled = means / np.vecdot(means, means)[:, None]
    alike, group = scaled @ scaled.T - HEIGHT_COST * abs(heights - heights[:, None]), np.arange(len(means))
    while len(left := np.unique(group)) > 1:
        weights = (group == left[:, None]) * mass
        weights /= weights.sum(axis=1, keepdims=True)
        linkage = weights @ alike @ weights.T
        np.fill_diagonal(linkage, -np.inf)
        if linkage.max() < ONE_PART:
            break
        heir, gone = sorted(left[list(divmod(linkage.argmax(), len(left)))], key=rank.__getitem__)
        group[group == gone] = heir
    leads = named | (group == np.arange(len(means)))
    nearest = np.where(leads & (group == group[:, None]), alike, -np.inf).argmax(axis=1)
    return np.where(leads, np.arange(len(means)), nearest)


def nearness(tokens: Array, means: Array) -> Array:
    """(tokens, means) highest for the nearest mean; between unit vectors it is their cosine, less a half."""
    return tokens @ means.T.astype(np.float32) - (means**2).sum(axis=1) / 2


def strangeness(scene: Scene, means: Array) -> Array:
    """(leaves,) from 0, where a leaf is like some core, to 1. A core's length is the cosine that its tokens have."""
    familiar = (scene.patches.flat @ (means.T / (means**2).sum(axis=1)).astype(np.float32)).max(axis=1)
    return np.clip(1 - scene.spread @ familiar / FAMILIAR, 0, 1)


def _samples(objects: Sequence[tuple[Scene, Array]], width: int) -> tuple[Array, Array]:
    """The tokens that lie mostly on an object, with weights that add up to 1 for each object."""
    tokens, weights = [np.zeros((0, width), np.float32)], [np.zeros(0, np.float32)]
    for scene, inside in objects:
        cover = (inside * scene.leaves.area) @ scene.spread
        tokens.append(scene.patches.flat[cover >= min(cover.max(), scene.leaves.labels.size / len(cover) / 2)])
        weights.append(np.full(len(tokens[-1]), 1 / len(tokens[-1]), np.float32))
    return np.concatenate(tokens), np.concatenate(weights)
