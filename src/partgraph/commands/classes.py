"""An abstracted class, pulled from the store: for detection and pictures; and its closure, written as a subgraph."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import networkx as nx
import numpy as np
from PIL import Image
from scipy import ndimage

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.closure import PAIRS_PER_EXEMPLAR, extend
from partgraph.abstraction.generic_model import GenericModel, Recognition, on_photo
from partgraph.abstraction.isomorphism import members
from partgraph.abstraction.median import closure_graph, distance_sums, median
from partgraph.abstraction.oversegmentation import oversegment
from partgraph.abstraction.splitting import painted
from partgraph.commands.browse import copies, find_category
from partgraph.data.browsing import Example
from partgraph.data.category import AbstractedCategory
from partgraph.data.detections import PhotoDetections
from partgraph.data.exemplar import Closure, meta_region_name
from partgraph.data.scene import Array, Patches
from partgraph.data.vocabulary import PROPERTIES
from partgraph.detection.masks import tiled_detection
from partgraph.drawing.closure import closure_picture, regions_tile
from partgraph.drawing.overlay import as_jpeg, overlay
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.formats.output_folder import CLOSURE, overlay_name
from partgraph.formats.result_files import Encoded, ResultFiles
from partgraph.learning.discovery import Mapper
from partgraph.store import categories, closures, codec, revisions, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import abstraction_id, meta_region_id
from partgraph.store.schema import (
    ABSTRACTS_TO,
    EXEMPLAR_OF,
    HAS_ABSTRACTION,
    HAS_REGION,
    MERGES,
    META_NEIGHBOR,
    REGION_NEIGHBOR,
    Link,
)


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


def write_subgraph(
    tx: Transaction, pgid: str, closure: Closure, graphs: Sequence[RegionAdjacency], evidence: Sequence[Row]
) -> None:
    """Make the subgraph that of `closure`. Nodes that stay are changed in place."""
    nodes: dict[str, list[Row]] = defaultdict(list)
    links: dict[Link, list[Row]] = defaultdict(list)
    images = {row["pgid"]: row for row in rows.nodes(tx, "Image", pgid=[row["image"] for row in evidence])}
    for number, (graph, row) in enumerate(zip(graphs, evidence, strict=True)):
        nodes["Region"] += _regions(graph, f"{row['pgid']}/", pgid, images[row["image"]])
        links[REGION_NEIGHBOR] += _neighbours(graph, np.eye(len(graph.area), dtype=bool), f"{row['pgid']}/")
        links[EXEMPLAR_OF].append({"source": abstraction_id(pgid, closure.exemplars[number]), "target": row["image"]})

    arcs = closure_graph(closure)
    sums, middle = distance_sums(arcs, closure.exemplars), median(arcs, closure.exemplars)
    for lower, upper, merges in arcs.edges(data="merges"):
        links[ABSTRACTS_TO].append(
            {"source": abstraction_id(pgid, lower), "target": abstraction_id(pgid, upper), "merges": merges}
        )
    for index, node in enumerate(closure.nodes):
        own, sets = abstraction_id(pgid, index), {number: members(found) for number, found in node.partitions.items()}
        nodes["Abstraction"].append(
            {"pgid": own, "category": pgid, "number": index, "regions": node.size, "exemplars": len(sets)}
            | {"distance": sums[index], "median": index == middle}
        )
        links[HAS_ABSTRACTION].append({"source": pgid, "target": own})
        first = next(iter(sets))
        links[META_NEIGHBOR] += _neighbours(graphs[first], sets[first], f"{own}/")
        for region in range(node.size):
            meta = meta_region_id(pgid, index, region)
            area = np.mean([graphs[number].share(found[region]) for number, found in sets.items()])
            nodes["MetaRegion"].append({"pgid": meta, "category": pgid, "name": meta_region_name(region), "area": area})
            links[HAS_REGION].append({"source": own, "target": meta})
            links[MERGES] += [
                {"source": meta, "target": f"{evidence[number]['pgid']}/{label}"}
                for number, found in sets.items()
                for label in np.flatnonzero(found[region] & ~graphs[number].exemplar.void)
            ]

    closures.replace_subgraph(tx, pgid, nodes, links)


def _regions(graph: RegionAdjacency, prefix: str, pgid: str, image: Row) -> list[Row]:
    exemplar, size = graph.exemplar, np.array([image["width"], image["height"]])
    scale = size / exemplar.silhouette.shape[::-1]
    zoom = (exemplar.box[2:] - exemplar.box[:2]) / exemplar.labels.shape[::-1] * scale
    found = []
    for label, (rows_, columns) in enumerate(ndimage.find_objects(exemplar.labels), 1):
        if not exemplar.void[label]:
            x, y = np.array([columns.start, rows_.start]) * zoom + exemplar.box[:2] * scale
            width, height = np.ceil(np.array([columns.stop - columns.start, rows_.stop - rows_.start]) * zoom)
            found.append(
                {"pgid": f"{prefix}{label}", "image": image["pgid"], "category": pgid, "number": label, "depth": 1}
                | {
                    "area": graph.area[label] * zoom.prod() / size.prod(),
                    "x": x,
                    "y": y,
                    "width": width,
                    "height": height,
                }
                | dict(zip(PROPERTIES, exemplar.properties[label], strict=True))
            )
    return found


def _neighbours(graph: RegionAdjacency, sets: np.ndarray, prefix: str) -> list[Row]:
    """Strength is the share of the source's inner border that it has with the target."""
    contacts = graph.contacts(sets)
    return [
        {
            "source": f"{prefix}{one}",
            "target": f"{prefix}{other}",
            "strength": contacts[one, other] / contacts[one].sum(),
        }
        for one, other in np.argwhere(contacts)
    ]
