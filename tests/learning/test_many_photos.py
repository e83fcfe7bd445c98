"""Learning from more photos than a batch or a model's sample holds."""

import numpy as np
import pytest
from support.scenes import iou, toy, write_toys

from partgraph import PartGraph
from partgraph.commands import growing, runs
from partgraph.data.scene import unit
from partgraph.learning import folding, rarities
from partgraph.store import categories, revisions


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_objects_photos_come_first_among_unlike_ones(seed):
    rng = np.random.default_rng(seed)
    gists, rare = rng.normal(size=(200, 64)), rng.choice(200, 5, replace=False)
    gists[rare] = 3 * rng.normal(size=64) + gists[rare]
    order = rarities.recurring_first(unit(gists))
    assert set(order[:5]) == set(rare)
    assert sorted(order) == list(range(200))


@pytest.mark.parametrize("count", [0, 1, 9])
def test_no_photo_is_lost_in_the_ordering(monkeypatch, count):
    monkeypatch.setattr(rarities, "MOST", 6)
    assert sorted(rarities.recurring_first(unit(np.random.default_rng(0).normal(size=(count, 8))))) == [*range(count)]


@pytest.mark.full
def test_categories_grow_from_every_batch_after_discovery_has_stopped(monkeypatch, tmp_path):
    monkeypatch.setattr(runs, "BATCH", 4)
    with PartGraph(backbone="none") as graph:
        (growth,) = graph.learn(write_toys(tmp_path / "toys", range(4 * (runs.PATIENCE + 2)))).categories
        assert growth.showing == growth.category.occurrences == 4 * (runs.PATIENCE + 2)
        assert graph.check() == []


def test_a_category_keeps_its_parts_when_the_photos_of_its_sample_are_forgotten(monkeypatch, lorries, tmp_path):
    for module in (folding, growing):
        monkeypatch.setattr(module, "SAMPLE", 2)
    monkeypatch.setattr(folding, "SPARE", 0)
    with PartGraph() as graph:
        graph.import_(lorries.export)
        sampled = [row["key"] for row in graph.query("photos")]
        graph.forget_photos(sampled[0])  # which draws the smaller sample
        graph.learn(write_toys(tmp_path / "more", range(4, 7)), name="toy")
        graph.forget_photos(sampled[1:])

        def cells(tx):
            stored = categories.require(tx, "toy")
            evidence = categories.read_evidence(tx, revisions.current(tx, stored.pgid))
            return [len(item.cells) for item in evidence], len(stored.category.sample)

        assert graph._store.read(cells) == ([0, 0, 0], 2)
        photo, truth = toy(9)
        (found,) = graph.detect(photo).photos[0].detections
        assert iou(found.mask.to_array(), truth) > 0.85 and len(found.parts) > 1
