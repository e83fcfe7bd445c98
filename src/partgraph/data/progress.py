"""How a long call reports on itself, and how it is stopped."""

from collections.abc import Callable
from dataclasses import dataclass

from partgraph.errors import PartgraphError


class CancelledError(PartgraphError):
    """The caller asked for a call to stop. What it had committed stays."""


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int


type Watch = Callable[[Progress], None] | None
type Cancelled = Callable[[], bool] | None
