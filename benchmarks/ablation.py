"""What each idea is worth: learn and detect with one of them taken out."""

import json
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import arguments
from tasks import MODES, Task

from partgraph.detection import layout, model, scoring
from partgraph.detection.candidates import large_pieces
from partgraph.detection.outline import Outliner
from partgraph.learning import learner
from partgraph.matching.replicator import Edges

THRESHOLD = 0.25  # Low, so that a variant which only shifts all scores loses no recall.


def cosine_alone():
    """The likeness of the whole, weighted as the coverage is, in place of what the match says.

    The match still decides where the mask network is prompted, so that the candidates come about in the same way.
    """
    matched = model.LayoutMatcher.__call__

    def by_cosine(matcher, scene, inside):
        found, typical = matched(matcher, scene, inside), matcher.likeness(matcher.seen).mean()
        return replace(found, structure=scoring.COVERAGE * (found.likeness[0] - typical))

    return [patch.object(model.LayoutMatcher, "__call__", by_cosine)]


def no_edges():
    """Parts are matched and counted, wherever they lie."""
    fitted = layout.fit_layout
    return [
        patch.object(layout, "_complete", lambda sizes, distances: Edges(*np.zeros((3, *distances.shape)))),
        patch.object(model, "fit_layout", lambda *given: replace(fitted(*given), distortion=0)),
    ]


def salience_alone():
    """The first occurrences are what stands out most in each photo."""

    def salient(category, photos, contenders):
        scenes = [photo.scene for photo in photos]
        pieces = [large_pieces(scene.leaves, Outliner(scene.leaves)(scene.salience))[:1] for scene in scenes]
        return [(photo.scene, own, photo.taken) for photo, own in zip(photos, pieces, strict=True)]

    return [patch.object(learner, "_first_choice", salient)]


# What is taken out while learning, and while detecting
VARIANTS = {
    "full model": (list, list),
    "a cosine of wholes in place of the match": (list, cosine_alone),
    "no edges in the match": (list, no_edges),
    "salience in place of discovery": (salience_alone, list),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("task", nargs="?", default="pedestrians")
    parser.add_argument("--mode", choices=MODES, default="none")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        task = Task(options.shared, options.shared / "data" / options.task, Path(scratch), "dinov2-small")
        graph = None
        for name, (learning, detecting) in VARIANTS.items():
            with ExitStack() as stack:
                for one in [*learning(), *detecting()]:
                    stack.enter_context(one)
                graph = graph if graph and learning is list else task.learned(options.mode)
                print(name, json.dumps(task.scored(graph, options.mode, THRESHOLD)), flush=True)


if __name__ == "__main__":
    main()
