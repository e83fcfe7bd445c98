"""The labels, relationships and properties of a store, the same on both engines.

Every node that partgraph writes has a `pgid`, unique within its label, and no statement touches a node without
one. Bulk arrays are blobs, which a node owns under its own `pgid`.
"""

from dataclasses import dataclass, field

from partgraph.data.vocabulary import PROPERTIES

FORMAT = 4  # Each format so far has only added labels, links and arrays to the one before.

Columns = dict[str, type]

_SHAPE: Columns = dict.fromkeys(PROPERTIES, float)
_BOX: Columns = {"x": int, "y": int, "width": int, "height": int}
_EXACT_BOX: Columns = dict.fromkeys(_BOX, float)
_LABEL: Columns = {"crowd": bool, "undivided": bool, "parts": str}
_NUMBERED: Columns = {"category": str, "number": int}
_TOGETHER: Columns = {
    **dict.fromkeys(("photos", "together", "pairs", "above", "below", "beside", "overlapping"), int),
    **dict.fromkeys(("sum_x", "sum_y", "sum_distance", "sum_scale"), float),
}

_COLUMNS: dict[str, Columns] = {
    "Store": {"format": int, "backbone": str, "writes": int},
    "Blob": {},
    "Collection": {"name": str},
    "Image": {"name": str, "width": int, "height": int, "regions": int},
    "Region": {**_NUMBERED, "image": str, "depth": int, "area": float, **_BOX, **_SHAPE},
    "Category": {"name": str, "revision": int, "occurrences": int},
    "Part": {**_NUMBERED, "name": str, "support": int, "area": float, "coarse": bool, "fine": bool, **_SHAPE},
    "Revision": {**_NUMBERED, "base": int, "name": str, "action": str, "time": str, "state": str},
    "Abstraction": {**_NUMBERED, "regions": int, "exemplars": int, "distance": int, "median": bool},
    "MetaRegion": {"category": str, "name": str, "area": float},
    "Evidence": {"category": str, "image": str, "revision": int, "position": int, "occurrences": int},
    "Detection": {**_NUMBERED, "image": str, "revision": int, "score": float, "area": int, **_BOX},
    "Outline": {"category": str, "image": str, "counts": str},
    "Verdict": {"category": str, "image": str, "revision": int, "correct": bool, "counts": str, **_BOX},
    "Label": {"category": str, "image": str, "counts": str, "area": int, **_EXACT_BOX, **_LABEL},
    "Labelling": {"category": str, "image": str, "revision": int, "complete": bool, "state": str},
    "ClassId": {"number": int},
    "Lot": {"value": float, "fingerprint": str},
    "Original": {"path": str, "place": int, "holder": str},
    "Stash": {"category": str, "image": str, "line": int, "whole": bool},
    "Subcategory": {"name": str, "categories": int, "support": int, "area": float},
    "Tally": {"searched": int, "found": int},
}
NODES: dict[str, Columns] = {label: {"pgid": str, **columns} for label, columns in _COLUMNS.items()}

CLOSURE_LABELS = ("Region", "Abstraction", "MetaRegion")
SAID = ("Verdict", "Label", "Labelling")  # what users have said of a category in a photo
NO_CATEGORY = [""]  # The regions of a photo's own hierarchy have it; those of an exemplar belong to their class.

INDEXED = (
    ("Region", "category"),
    ("Abstraction", "category"),
    ("MetaRegion", "category"),
    ("Region", "image"),
    ("Part", "category"),
    ("Revision", "category"),
    ("Evidence", "category"),
    ("Evidence", "image"),
    ("Detection", "category"),
    ("Detection", "image"),
    ("Outline", "category"),
    ("Outline", "image"),
    ("Verdict", "category"),
    ("Verdict", "image"),
    ("Label", "category"),
    ("Label", "image"),
    ("Labelling", "category"),
    ("Labelling", "image"),
    ("Stash", "category"),
    ("Stash", "image"),
)


@dataclass(frozen=True)
class Link:
    """A relationship type between two labels."""

    source: str
    type: str
    target: str
    columns: Columns = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return f"{self.source}-{self.type}-{self.target}"


LINKS = (
    IN_COLLECTION := Link("Image", "IN_COLLECTION", "Collection"),
    ROOT := Link("Image", "ROOT", "Region"),
    REGION_CONTAINS := Link("Region", "CONTAINS", "Region"),
    REGION_NEIGHBOR := Link("Region", "NEIGHBOR", "Region", {"strength": float}),
    HAS_PART := Link("Category", "HAS_PART", "Part"),
    PART_CONTAINS := Link("Part", "CONTAINS", "Part"),
    PART_NEIGHBOR := Link("Part", "NEIGHBOR", "Part", {"strength": float}),
    INSTANCE_OF := Link("Region", "INSTANCE_OF", "Part", {"occurrence": int, "share": float}),
    LEARNED_FROM := Link("Category", "LEARNED_FROM", "Image", {"occurrences": int}),
    HAS_REVISION := Link("Category", "HAS_REVISION", "Revision"),
    SEARCHED := Link("Category", "SEARCHED", "Image", {"revision": int}),
    IN_IMAGE := Link("Detection", "IN_IMAGE", "Image"),
    HAS_OUTLINE := Link("Detection", "HAS_OUTLINE", "Outline"),
    OF_CATEGORY := Link("Detection", "OF_CATEGORY", "Category"),
    MATCHED := Link("Detection", "MATCHED", "Part", {"likeness": float, "share": float}),
    SHOWS := Link("Detection", "SHOWS", "Part", {"area": int}),
    SHOWS_META := Link("Detection", "SHOWS", "MetaRegion", {"area": int}),
    HAS_ABSTRACTION := Link("Category", "HAS_ABSTRACTION", "Abstraction"),
    EXEMPLAR_OF := Link("Abstraction", "EXEMPLAR_OF", "Image"),
    ABSTRACTS_TO := Link("Abstraction", "ABSTRACTS_TO", "Abstraction", {"merges": int}),
    HAS_REGION := Link("Abstraction", "HAS_REGION", "MetaRegion"),
    META_NEIGHBOR := Link("MetaRegion", "NEIGHBOR", "MetaRegion", {"strength": float}),
    MERGES := Link("MetaRegion", "MERGES", "Region"),
    RESEMBLES := Link("Image", "RESEMBLES", "Region", {**_BOX, "score": float}),
    ALIKE := Link("Part", "ALIKE", "Part", {"likeness": float}),
    KIND_OF := Link("Part", "KIND_OF", "Subcategory"),
    COMPOSED_OF := Link("Category", "COMPOSED_OF", "Subcategory", {"categories": int}),
    SUB_COMPOSED_OF := Link("Subcategory", "COMPOSED_OF", "Subcategory", {"categories": int}),
    BESIDE := Link("Subcategory", "BESIDE", "Subcategory", {"strength": float}),
    OCCURS_WITH := Link("Category", "OCCURS_WITH", "Category", _TOGETHER),
    LABELLED := Link("Category", "LABELLED", "Image", {"revision": int, "complete": bool}),
    HAS_LABEL := Link("Category", "HAS_LABEL", "Label"),
)
# They follow from the rest of a store.
DERIVED = (ALIKE, KIND_OF, COMPOSED_OF, SUB_COMPOSED_OF, BESIDE, OCCURS_WITH, LABELLED, HAS_LABEL)
