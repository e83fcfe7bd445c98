"""The photo that a user names. It is apart from `images` so that a query need not import NumPy."""

from partgraph.errors import NotFoundError
from partgraph.store import rows
from partgraph.store.engine import Row, Transaction

SHORTEST_KEY = 8  # characters of a key by which a photo can be named


def find_image(tx: Transaction, photo: str) -> Row:
    """The one image with this name, or whose key starts so."""
    found = rows.nodes(tx, "Image", name=[photo])
    if not found and len(photo) >= SHORTEST_KEY:
        found = rows.nodes(tx, "Image", pgid=[key for key in rows.pgids(tx, "Image") if key.startswith(photo)])
    if not found:
        raise NotFoundError(f"The store has no photo {photo}; `partgraph query photos` lists them.")
    if len(found) > 1:
        keys = ", ".join(image["pgid"] for image in found[:5])
        raise NotFoundError(f"{len(found)} photos are called {photo}; give the key of one: {keys}.")
    return found[0]
