"""What each idea is worth: learn and detect with one of them taken out."""

import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import arguments
from tasks import MODES, Task

from partgraph.detection import census, object_tree, odds
from partgraph.matching.replicator import Edges

THRESHOLD = 0.1  # Low, so that a variant which only shifts all scores loses no recall.


def edges(containment: int, neighbours: int, weighted: int = 1):
    """The matcher, in discovery, in the graph-union and in detection, with only some of its edges."""
    channels = Edges.channels.fget

    def fewer(own):
        return channels(Edges(own.contains * containment, own.neighbours * neighbours, own.strength * weighted))

    return [patch.object(Edges, "channels", property(fewer))]


def no_borders():
    """Proposals that are made and judged without the borders that neighbouring regions share."""
    return [
        patch.object(object_tree, "seams", lambda leaves: np.zeros(len(leaves.border))),
        patch.dict(odds.WEIGHTS, seam=(0, 0)),
    ]


VARIANTS = {
    "full model": list,
    "unweighted neighbours": lambda: edges(1, 1, weighted=0),
    "no neighbour edges (ST)": lambda: edges(1, 0),
    "no edges in matching": lambda: edges(0, 0),
    "nor borders in proposals": lambda: edges(0, 0) + no_borders(),
    "no census of parts": lambda: [patch.object(census, "FEWEST_PARTS", np.inf)],
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("task", nargs="?", default="hoofed")
    parser.add_argument("--mode", choices=MODES, default="all")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        place = options.shared, options.shared / "data" / options.task, Path(scratch)
        task = Task(*place, "dinov2-small")
        for name, patches in VARIANTS.items():
            with ExitStack() as stack:
                for one in patches():
                    stack.enter_context(one)
                print(name, json.dumps(task.run(options.mode, threshold=THRESHOLD)), flush=True)
        print("--backbone none", json.dumps(Task(*place, "none").run(options.mode, threshold=THRESHOLD)))


if __name__ == "__main__":
    main()
