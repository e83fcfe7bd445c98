"""A photo's elements as the evidence of a category."""

from dataclasses import replace

import numpy as np

from partgraph.data.category import (
    Category,
    Evidence,
    Occurrence,
    TexelCategory,
)
from partgraph.data.scene import Array, Scene, unit
from partgraph.detection.figure_ground import figure_shares
from partgraph.learning.folding import refold
from partgraph.texels.candidates import Candidate
from partgraph.texels.discovery import Texture, exemplars
from partgraph.texels.model import BAR, Pool, Texel, fold, less
from partgraph.texels.traits import COLOUR, EDGE, SIZE


def is_same_element(category: Category, texture: Texture) -> bool:
    """Whether a photo's texel has a category's shape and polarity. Magnification and exposure may differ."""
    if not isinstance(category, TexelCategory) or not category.union.occurrences:
        return True
    pool, free = Pool(_exemplars(texture)[0]), [SIZE, EDGE, COLOUR.start]
    return bool(np.median(Texel.of(category).deviations(pool, any_colour=False, free=free)) < BAR)


def taught(category: Category, texture: Texture, scene: Scene, size: tuple[int, int]) -> tuple[TexelCategory, Evidence]:
    """The category with a sample of a photo's elements folded in, and the evidence that it can be refolded from."""
    own = texture.texel
    texel = (
        Texel.of(category)
        if isinstance(category, TexelCategory) and category.union.occurrences
        else replace(Texel.blank(own.views, own.step), next_part=category.next_part)
    )
    before, (sample, whole) = texel.to_json(), _exemplars(texture)
    texel, occurrences = fold(replace(texel, views=texel.views | own.views), sample, whole)
    kept = tuple(_on_scene(one, found, scene, size) for one, found in zip(occurrences, sample, strict=True))
    figure = np.zeros(len(scene.leaves), bool)
    for element in texture.elements:
        figure[_leaves(element.candidate, scene, size)[element.candidate.mask]] = True
    evidence = Evidence(scene.key, figure_shares(scene, figure), kept, texel=less(texel.to_json(), before))
    grown = refold(category, [(evidence, scene.patches)], texel.parts.ids.tolist())
    return TexelCategory.of(replace(grown, next_part=texel.next_part), texel=texel.to_json()), evidence


def rematched(texel: Texel, texture: Texture) -> Texture:
    """The same elements, with the parts of another model."""
    elements = [replace(element, fit=texel.fit(element.candidate)) for element in texture.elements]
    return replace(texture, texel=texel, elements=elements)


def _exemplars(texture: Texture) -> tuple[list[Candidate], list[Candidate]]:
    return exemplars([one.candidate for one in texture.elements], np.array([one.score for one in texture.elements]))


def _leaves(candidate: Candidate, scene: Scene, size: tuple[int, int]) -> Array:
    """The scene's leaf under each pixel of a candidate's box."""
    labels = scene.leaves.labels
    lines = (
        np.minimum((np.arange(span.start, span.stop) + 0.5) * candidate.step * side // full, side - 1).astype(int)
        for span, side, full in zip(candidate.box, labels.shape, size[::-1], strict=True)
    )
    return labels[np.ix_(*lines)]


def _on_scene(occurrence: Occurrence, candidate: Candidate, scene: Scene, size: tuple[int, int]) -> Occurrence:
    """An occurrence in the terms of the stored photo: its leaves, its backbone's descriptors and its regions.

    Those regions are often larger than an element, and each node cites the one that holds most of it.
    """
    leaves, inner = _leaves(candidate, scene, size), candidate.interior
    nodes = inner.subgraph.members[occurrence.regions[:, 0]][:, inner.labels]
    held = np.array([np.bincount(leaves[node], minlength=len(scene.leaves)) for node in nodes])
    regions = np.array([np.bincount(scene.tree.leaf_region, pixels).argmax() for pixels in held])
    descriptors = unit(scene.pool(held / scene.leaves.area)).astype(np.float16)
    return replace(
        occurrence, outline=np.packbits(held.any(axis=0)), regions=np.c_[regions, regions], descriptors=descriptors
    )
