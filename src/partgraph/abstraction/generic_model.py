"""The generic model of a class, which is the median of its closure, and recognition with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.special import expit

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.closure import merging
from partgraph.abstraction.lowest_common import lowest_common_abstraction
from partgraph.abstraction.median import closure_graph, median
from partgraph.abstraction.oversegmentation import nearest
from partgraph.abstraction.splitting import fit, painted
from partgraph.data.exemplar import Closure, Exemplar, meta_region_name
from partgraph.data.scene import Array

SECOND_OPINIONS = 3  # other exemplars against which each one's meta-regions are found again
BAR = 0.42  # the shape distance at which the score is 0.5
MISSING_CUTS = 0.5  # the distance that lacking all of the model's cuts adds: a silhouette alone is not recognised
SOFTNESS = 0.06  # the distance below the bar at which the score is 0.73


@dataclass(frozen=True)
class Recognition:
    tiles: Array  # the meta-region of each pixel of the photo, on the silhouette and beyond it
    score: float
    split: bool  # whether regions had to be split


class GenericModel:
    def __init__(self, closure: Closure, graphs: Sequence[RegionAdjacency]) -> None:
        self.graphs = graphs
        self.node = median(closure_graph(closure), closure.exemplars)
        self.abstraction = closure.nodes[self.node]
        self.names = [meta_region_name(region) for region in range(self.abstraction.size)]

    def in_exemplar(self, number: int) -> Recognition | None:
        """The median's meta-regions in one exemplar, or None if they cannot be laid on it."""
        graph = self.graphs[number]
        if number not in self.abstraction.partitions:
            return self.recognise(graph)
        return Recognition(on_photo(graph.exemplar, painted(graph, self.abstraction.partitions[number])), 1.0, False)

    def recognise(self, graph: RegionAdjacency) -> Recognition | None:
        """The model's meta-regions in a new exemplar, or None if its silhouette is unlike them all."""
        found = fit(
            [(self.graphs[number], partition) for number, partition in self.abstraction.partitions.items()], graph
        )
        if found is None:
            return None
        lacking = (self.abstraction.size - found.found) / max(self.abstraction.size - 1, 1)
        score = float(expit((BAR - found.distance - MISSING_CUTS * lacking) / SOFTNESS))
        return Recognition(on_photo(graph.exemplar, found.labels), score, lacking > 0)

    def polish(self) -> None:
        """Give each exemplar the most central of several readings of the median.

        An exemplar reaches the median through a chain of other abstractions, whose chance cuts may have moved a border.
        """
        partitions, size = dict(self.abstraction.partitions), self.abstraction.size
        for number, own in partitions.items():
            graph, readings = self.graphs[number], [own]
            for other in [other for other in partitions if other != number][:SECOND_OPINIONS]:
                common = lowest_common_abstraction(self.graphs[other], partitions[other], graph, graph.finest, 0)
                if max(common.one) + 1 == size:
                    renumbering = (*merging(common.one, partitions[other]), -1)
                    readings.append(tuple(renumbering[region] for region in common.other))
            agreement = (np.array(readings)[:, None] == np.array(readings)).sum(axis=1) @ graph.area
            self.abstraction.partitions[number] = readings[agreement.argmax()]


def on_photo(exemplar: Exemplar, labels: Array) -> Array:
    """Carry labels from an exemplar's crop to its photo, where every pixel gets the nearest."""
    left, top, right, bottom = exemplar.box.tolist()
    crop = Image.fromarray(labels[nearest(labels >= 0)].astype(np.int32)).resize(
        (right - left, bottom - top), Image.Resampling.NEAREST
    )
    height, width = exemplar.silhouette.shape
    return np.pad(np.asarray(crop), ((top, height - bottom), (left, width - right)), mode="edge")
