"""An abstracted class, pulled from the store: for detection, for pictures, and for building it again."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import networkx as nx
import numpy as np
from PIL import Image

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.closure import PAIRS_PER_EXEMPLAR, extend
from partgraph.abstraction.generic_model import GenericModel, Recognition, on_photo
from partgraph.abstraction.median import closure_graph, distance_sums
from partgraph.abstraction.oversegmentation import oversegment
from partgraph.abstraction.splitting import painted
from partgraph.commands.browse import copies, find_category
from partgraph.commands.closures import write_subgraph
from partgraph.data.browsing import Example
from partgraph.data.category import AbstractedCategory
from partgraph.data.detections import PhotoDetections
from partgraph.data.exemplar import Closure, meta_region_name
from partgraph.data.scene import Array, Patches
from partgraph.detection.masks import tiled_detection
from partgraph.drawing.closure import closure_picture, regions_tile
from partgraph.drawing.overlay import as_jpeg, overlay
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.formats.output_folder import CLOSURE, overlay_name
from partgraph.formats.result_files import Encoded, ResultFiles
from partgraph.learning.discovery import Mapper
from partgraph.store import categories, closures, codec, revisions, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.schema import ABSTRACTS_TO


@dataclass(frozen=True)
class Class:
    stored: categories.Stored
    closure: Closure
    evidence: list[Row]  # the Evidence node of each exemplar
    graphs: list[RegionAdjacency]

    @cached_property
    def model(self) -> GenericModel:
        """The median of the closure, ready to be recognised."""
        return GenericModel(self.closure, self.graphs)


Photos = list[tuple[Row, Array]]  # the Image node and the working copy of each exemplar


def load_class(tx: Transaction, name: str) -> Class | None:
    """The class with this name, or None. It is an error if the name is that of another kind of category."""
    if (stored := categories.load(tx, name)) is None:
        return None
    if stored.category.union.occurrences and not isinstance(stored.category, AbstractedCategory):
        raise PartgraphError(f"The category {name!r} was learned, not abstracted; choose another name.")
    return class_of(tx, stored)


def class_of(tx: Transaction, stored: categories.Stored) -> Class:
    """A stored category with its closure and exemplars, which are empty unless it was abstracted."""
    if not isinstance(stored.category, AbstractedCategory):
        return Class(stored, Closure(), [], [])
    evidence = revisions.evidence(tx, revisions.history(tx, stored.pgid), stored.category.revision)
    return Class(stored, closures.load(tx, stored.pgid, stored.category.closure)[0], evidence, _graphs(tx, evidence))


def _graphs(tx: Transaction, evidence: list[Row]) -> list[RegionAdjacency]:
    return [RegionAdjacency(item.exemplar) for item in categories.read_evidence(tx, evidence) if item.exemplar]


def restore_closure(tx: Transaction, pgid: str, old: int, new: int, evidence: list[Row]) -> None:
    """Give revision `new` the closure `old` or, if it has lost exemplars since, the closure of those that are left."""
    (closure, had), graphs = closures.load(tx, pgid, old), _graphs(tx, evidence)
    if had != [row["pgid"] for row in evidence]:
        closure = Closure()
        for _ in extend(closure, graphs, PAIRS_PER_EXEMPLAR * len(graphs)):
            pass
        GenericModel(closure, graphs).polish()
    closures.save(tx, pgid, new, closure, evidence)
    write_subgraph(tx, pgid, closure, graphs, evidence)


def pictured(tx: Transaction, name: str) -> tuple[Class, Photos]:
    """A class, and the photo of each of its exemplars."""
    found = class_of(tx, categories.require(tx, name))
    keys = [row["image"] for row in found.evidence]
    images = {row["pgid"]: row for row in rows.nodes(tx, "Image", pgid=keys)}
    return found, [(images[key], codec.unpack_pixels(codec.load(tx, key))[0]) for key in keys]


def draw_closure(found: Class, photos: Photos) -> Image.Image:
    """The picture of a class's closure graph."""
    closure, tiles = found.closure, []
    for index, node in enumerate(closure.nodes):
        number, partition = next(iter(node.partitions.items()))
        graph, crop = found.graphs[number], None
        if index in closure.exemplars:
            size, box = graph.exemplar.labels.shape[::-1], tuple(graph.exemplar.box.tolist())
            crop = np.asarray(Image.fromarray(photos[number][1]).resize(size, box=box))
        tiles.append(regions_tile(painted(graph, partition), crop))
    arcs, category = closure_graph(closure), found.stored.category
    title = f"{category.name}, revision {category.revision}"
    return closure_picture(
        title, arcs, closure.exemplars, tiles, distance_sums(arcs, closure.exemplars), found.model.node
    )


def write_results(
    found: Class, photos: Photos, names: Mapping[str, str], folder: ResultFiles | None, mapper: Mapper
) -> tuple[tuple[PhotoDetections, ...], int]:
    """The median in each exemplar, and how many needed splits. `names` are those of this run's files, by key."""
    model, category = found.model, found.stored.category.name
    results, overlays, split, taken = [], {}, 0, set(names.values())
    for (image, pixels), graph, seen in zip(
        photos, found.graphs, mapper(model.in_exemplar, range(len(photos))), strict=True
    ):
        key, size, inside = image["pgid"], (image["width"], image["height"]), graph.exemplar.silhouette
        name = names.get(key) or (f"{key}/{image['name']}" if image["name"] in taken else image["name"])
        taken.add(name)
        parts = list(enumerate(model.names))
        detections = (tiled_detection(category, seen.score, inside, seen.tiles, size, parts),) if seen else ()
        results.append(PhotoDetections(key, name, size, detections))
        split += bool(seen and seen.split)
        if folder:
            tiles = seen.tiles if seen else inside * 0
            overlays[name] = as_jpeg(overlay(pixels, detections, inside * len(detections), tiles))
    results.sort(key=lambda photo: photo.name)
    if folder:
        draw_closure(found, photos).save(picture := BytesIO(), "PNG")
        folder.add_file(CLOSURE, picture.getvalue())
        for photo in results:
            folder.add(photo, Encoded({overlay_name(photo.name): overlays[photo.name]}))
    return tuple(results), split


def recognised(model: GenericModel, pixels: Array, silhouette: Array, patches: Patches) -> Recognition | None:
    """The meta-regions of a class within a silhouette, or None if it lacks the class's structure."""
    return model.recognise(RegionAdjacency(oversegment(pixels, silhouette, patches))) if silhouette.any() else None


def abstraction_graph(tx: Transaction, name: str) -> nx.DiGraph:
    """A class's closure graph, with a map of each abstraction's meta-regions."""
    found, graph = _class(tx, name), nx.DiGraph()
    graph.graph.update(find_category(tx, name))
    nodes = {row["pgid"]: row for row in rows.nodes(tx, "Abstraction", category=[found.stored.pgid])}
    for row in sorted(nodes.values(), key=lambda row: row["number"]):
        number, partition = next(iter(found.closure.nodes[row["number"]].partitions.items()))
        photo = found.evidence[number]["image"] if row["number"] in found.closure.exemplars else None
        graph.add_node(row["number"], **row, photo=photo, labels=painted(found.graphs[number], partition))
    for arc in rows.links(tx, ABSTRACTS_TO, category=[found.stored.pgid]):
        graph.add_edge(nodes[arc["source"]]["number"], nodes[arc["target"]]["number"], merges=arc["merges"])
    return graph


def abstraction_examples(tx: Transaction, name: str, number: int) -> list[Example]:
    """An abstraction's meta-regions in each exemplar that reaches it by merges."""
    found = _class(tx, name)
    if not 0 <= number < len(found.closure.nodes):
        raise NotFoundError(f"The class {name!r} has no abstraction {number}; the query `abstractions` lists them.")
    node = found.closure.nodes[number]
    photos = copies(tx, [found.evidence[exemplar]["image"] for exemplar in node.partitions])
    parts = {meta_region_name(region): np.arange(node.size) == region for region in range(node.size)}
    shown = []
    for exemplar, partition in node.partitions.items():
        graph, photo = found.graphs[exemplar], photos[found.evidence[exemplar]["image"]].photo
        labels = on_photo(graph.exemplar, painted(graph, partition))
        shown.append(Example(photo, graph.exemplar.silhouette, labels, parts))
    return shown


def _class(tx: Transaction, name: str) -> Class:
    if not isinstance((stored := categories.require(tx, name)).category, AbstractedCategory):
        raise NotFoundError(f"The category {name!r} has no closure; only `partgraph abstract` makes one.")
    return class_of(tx, stored)
