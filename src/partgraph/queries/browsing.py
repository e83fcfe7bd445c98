"""The statements that find photos to look at."""

from collections import defaultdict

import numpy as np

from partgraph.queries.engine import Row, Transaction
from partgraph.scene import Array

_NAMED = "MATCH (i:Image) WHERE i.pgid IS NOT NULL AND ($search = '' OR toLower(i.name) CONTAINS toLower($search))"
_SHOWING = """ AND (
    EXISTS { MATCH (i)<-[l:LEARNED_FROM]-(c:Category) WHERE c.pgid = $category AND l.occurrences > 0 }
    OR EXISTS { MATCH (i)<-[:IN_IMAGE]-(d:Detection) WHERE d.category = $category })"""

_PARENTS = """
MATCH (a:Region)-[:CONTAINS]->(b:Region) WHERE b.image IN $keys AND a.pgid IS NOT NULL AND b.pgid IS NOT NULL
RETURN b.image AS image, b.number AS child, a.number AS parent"""


def photo_keys(tx: Transaction, search: str, category: str | None) -> list[str]:
    """In order of name: the photos whose name has `search` in it, and that are known to show the category."""
    showing, parameters = ("", {}) if category is None else (_SHOWING, {"category": category})
    found = tx.run(f"{_NAMED}{showing} RETURN i.pgid AS key ORDER BY i.name, key", search=search, **parameters)
    return [row["key"] for row in found]


def parents(tx: Transaction, keys: list[str]) -> dict[str, Array]:
    """The parent of each region of each photo, and nothing else of its hierarchy."""
    links: dict[str, list[Row]] = defaultdict(list)
    for row in tx.run(_PARENTS, keys=keys):
        links[row["image"]].append(row)
    return {
        key: np.array([*(row["parent"] for row in sorted(links[key], key=lambda row: row["child"])), len(links[key])])
        for key in keys
    }
