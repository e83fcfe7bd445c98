"""An abstracted class's closure as a subgraph for people to query."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.isomorphism import members
from partgraph.abstraction.median import closure_graph, distance_sums, median
from partgraph.data.exemplar import Closure, meta_region_name
from partgraph.data.vocabulary import PROPERTIES
from partgraph.store import closures, rows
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
