"""Which files are partgraph's to replace: those that it wrote and that nobody has changed since.

Every writer asks `require_replaceable`. A file in a folder of results is vouched for by that folder's ledger. A file
that stands alone vouches for itself, so that it can be moved and nothing is left beside it.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

from partgraph.errors import PartgraphError


def require_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Return only if nothing of anyone else's is at `path`."""
    if path.exists() and not (path.is_file() and is_ours(path)):
        raise PartgraphError(
            f"{path} was changed, or is not partgraph's, and would be lost; move it, or write to another place."
        )


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
