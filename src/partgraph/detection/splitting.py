"""Splitting a figure into objects by matching a graph-union again and again, to the proposals within it.

A proposal that shows each part once, with the neighbours that the model expects, beats both its halves and the pair
that it is in.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partgraph.data.scene import Array, Scene, unit
from partgraph.detection.mending import mended
from partgraph.detection.model import Instance, Model, verify
from partgraph.detection.odds import USUAL_AGREEMENT, division
from partgraph.detection.proposals import Proposals, propose
from partgraph.detection.subgraphs import subgraph

RIVALS = 2  # the categories most like a proposal, which are matched to it
COUNTERS = 3  # those whose parts are counted in it; one category's parts alone give a noisy count


def split(scene: Scene, models: Sequence[Model], figure: Array) -> list[Instance]:
    """The objects in a figure, and what is left of it that may be one."""
    proposals = propose(scene, figure)
    return mended(scene, proposals.members.sum(axis=0) > 0, _matched(scene, models, proposals))


def counted(scene: Scene, models: Sequence[Model], members: Array) -> tuple[Array, Array]:
    """For each set of leaves, the models in order of likeness; and the repetition and coverage of their parts."""
    cosines = unit(scene.pool(members)) @ np.array([model.whole for model in models]).T
    ranked, counts = np.argsort(-cosines, axis=1, kind="stable"), np.zeros((2, len(cosines)))
    counting = ranked[:, :COUNTERS]
    for number in np.unique(counting):
        own = (counting == number).any(axis=1)
        counts[:, own] += np.divide(models[number].parts.census(scene, members[own]), counting.shape[1])
    return ranked, counts


def named(scene: Scene, models: Sequence[Model], ranked: Array, inside: Array) -> Instance:
    """Of the models that are most like an outline, the first that accepts it, or else the nearest to doing so."""
    found, tried = subgraph(scene, inside), list[Instance]()
    for number in ranked[:RIVALS]:
        tried.append(verify(scene, models[number], found))
        if tried[-1].kind >= 0:
            break
    return max(tried, key=lambda instance: instance.kind)


def _matched(scene: Scene, models: Sequence[Model], proposals: Proposals) -> list[Instance]:
    """Match the proposals of the best division. That changes their merit, so go on until the best is all matched."""
    ranked, (repetition, coverage) = counted(scene, models, proposals.members)
    agreement, matched = np.full(len(ranked), USUAL_AGREEMENT), dict[int, Instance]()
    while True:
        merit, odds = proposals.judged(repetition, coverage, agreement)
        chosen = division(proposals.parent, merit)
        if not (new := [index for index in chosen if index not in matched]):
            return [replace(matched[index], single=odds[index]) for index in chosen]
        for index in new:
            matched[index] = named(scene, models, ranked[index], proposals.members[index])
            agreement[index] = matched[index].agreement
