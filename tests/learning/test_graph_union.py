import numpy as np
import pytest

from partgraph.data.category import Category
from partgraph.data.scene import Hierarchy, Tree, unit
from partgraph.detection.part_graph import part_graph
from partgraph.detection.scoring import typical_cosine
from partgraph.detection.subgraphs import Subgraph
from partgraph.learning.discovery import PARTNERS, shortlist
from partgraph.learning.graph_union import establish, unite
from partgraph.matching.regions import region_graph

WIDTH = 256


def view(looks):
    """An object whose parts lie in a row, and look like the given axes."""
    count = len(looks)
    descriptors = np.eye(WIDTH, dtype=np.float32)[looks]
    beside = np.pad(0.25 * (np.eye(count, k=1) + np.eye(count, k=-1)), (0, 1))
    tree, area = Tree(np.full(count + 1, count), np.arange(count)), np.array([1 / count] * count + [1])
    graph, pieces = region_graph(
        Hierarchy(tree, area, np.zeros((count + 1, 10)), np.vstack([descriptors, descriptors.mean(0)]), beside)
    )
    levels = np.tile(np.arange(len(graph))[:, None] < count, 2)
    return Subgraph(graph, count, pieces, np.zeros((len(graph), 2), int), levels)


def fold(views):
    return establish(unite(Category.blank("x", WIDTH).union, map(view, views), 1)[0])


def test_partial_views_are_stitched_into_one_graph():
    graph = part_graph(fold([[0, 1, 2], [1, 2, 3], [2, 1, 0], [3, 2, 1]]))
    looks = graph.union.descriptors[1:].argmax(axis=1)
    assert dict(zip(looks, graph.union.support[1:], strict=True)) == {0: 2, 1: 4, 2: 4, 3: 2}
    assert {(looks[a], looks[b]) for a, b in np.argwhere(graph.neighbours[1:, 1:]) if looks[a] < looks[b]} == {
        (0, 1),
        (1, 2),
        (2, 3),
    }
    assert graph.union.mean(graph.union.area) == pytest.approx([1, *[1 / 3] * 4], abs=1e-3)
    assert graph.parent.tolist() == [0] * 5


def test_clutter_never_becomes_a_part_and_does_not_pile_up():
    union = fold([[0, 1, 2, clutter] for clutter in range(10, 110)])
    assert union.established.sum() == 4
    assert len(union) <= 4 + 6


def test_typical_cosine_predicts_that_of_new_vectors():
    vectors = unit(np.random.default_rng(0).normal(size=(2040, 384)) + 1.1)
    measured = (vectors[40:] @ unit(vectors[:40].sum(axis=0))).mean()
    assert typical_cosine(vectors[:40].sum(axis=0), 40) == pytest.approx(measured, abs=0.01)


def test_the_shortlist_is_linear_and_holds_each_candidates_nearest_in_another_photo():
    signatures = unit(np.random.default_rng(0).normal(size=(60, 8)))
    photo, similarity = np.arange(60) // 3, signatures @ signatures.T
    pairs = shortlist(similarity, photo).tolist()
    assert len(pairs) <= PARTNERS * 60
    assert all(photo[one] != photo[other] for one, other in pairs)
    for one, other in enumerate((similarity - 9 * (photo == photo[:, None])).argmax(axis=1)):
        assert sorted([one, other]) in pairs
