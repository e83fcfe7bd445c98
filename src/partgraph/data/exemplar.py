"""An exemplar of a class, and the closure graph of a set of them."""

from dataclasses import dataclass, field

from partgraph.data.scene import Array

Partition = tuple[int, ...]
"""A node of an exemplar's lattice: the meta-region, from 0, of each of its regions. Entry 0 is the ground's, -1."""


@dataclass(frozen=True)
class Exemplar:
    """An oversegmented object."""

    silhouette: Array  # (height, width) bool, at the size of the photo's pixels
    box: Array  # (4,) left, top, right and bottom there of the arrays below
    labels: Array  # each pixel's region from 1, or 0 on the ground
    void: Array  # (regions + 1,) whether a label is the ground or a hole
    gradient: Array  # uint8, the colour gradient at each pixel
    descriptors: Array  # (regions + 1, width) float16, each region's mean token
    properties: Array  # (regions + 1, len(PROPERTIES)) relative to the silhouette


@dataclass
class Abstraction:
    """A node of the closure graph, as it lies in each exemplar that reaches it. The first stands for them all."""

    partitions: dict[int, Partition]  # by the exemplar's number

    @property
    def size(self) -> int:
        """The number of its meta-regions."""
        return max(next(iter(self.partitions.values()))) + 1


@dataclass
class Closure:
    nodes: list[Abstraction] = field(default_factory=list)
    exemplars: list[int] = field(default_factory=list)  # the node of each exemplar
    arcs: dict[tuple[int, int], Partition] = field(default_factory=dict)  # where each meta-region goes
    pairs: dict[tuple[int, int], int] = field(default_factory=dict)  # the lowest common abstraction of two nodes
    cut_short: int = 0  # pairs whose search ran out of budget


def meta_region_name(region: int) -> str:
    """The name that users see, which counts from 1."""
    return f"region-{region + 1}"
