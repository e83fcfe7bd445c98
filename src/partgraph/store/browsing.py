"""The statement that finds photos to look at."""

from partgraph.store.engine import Transaction

_NAMED = "MATCH (i:Image) WHERE i.pgid IS NOT NULL AND ($search = '' OR toLower(i.name) CONTAINS toLower($search))"
_SHOWING = """ AND (
    EXISTS { MATCH (i)<-[l:LEARNED_FROM]-(c:Category) WHERE c.pgid = $category AND l.occurrences > 0 }
    OR EXISTS { MATCH (i)<-[:IN_IMAGE]-(d:Detection) WHERE d.category = $category })"""


def photo_keys(tx: Transaction, search: str, category: str | None) -> list[str]:
    """In order of name: the photos whose name has `search` in it, and that are known to show the category."""
    showing, parameters = ("", {}) if category is None else (_SHOWING, {"category": category})
    found = tx.run(f"{_NAMED}{showing} RETURN i.pgid AS key ORDER BY i.name, key", search=search, **parameters)
    return [row["key"] for row in found]
