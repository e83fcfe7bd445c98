import numpy as np
import pytest
from support.stores import contents, model

from partgraph import NotFoundError, PartGraph, PartgraphError
from partgraph.commands.growing import evidence_of
from partgraph.commands.ingest import restore
from partgraph.formats.photos import PhotoFile
from partgraph.store import images

COIN = {"category": "coin"}


def test_rollback_restores_a_revision_exactly_and_can_be_undone(learned, discs):
    first = PartGraph(discs.store)
    latest, evidence = model(learned, "coin"), contents(learned)["Region-INSTANCE_OF-Part"]
    assert learned.rollback("coin", 1) == 3
    assert model(learned, "coin") == model(first, "disc")
    assert learned.query("parts", COIN) == first.query("parts", {"category": "disc"})
    assert learned.check() == []
    assert learned.rollback("coin") == 4
    assert model(learned, "coin") == latest
    assert contents(learned)["Region-INSTANCE_OF-Part"] == evidence
    assert [(change.action, change.photos) for change in learned.history("coin")] == [
        ("learn", 5),
        ("learn", 9),
        ("rollback to 1", 5),
        ("rollback to 2", 9),
    ]


@pytest.mark.full
def test_photos_that_were_rolled_back_can_be_learned_again(learned, coins):
    learned.rollback("coin", 1)
    assert learned.learn([*coins.runs[0], coins.runs[1][0]], name="coin").categories[0].showing == 1
    assert learned.check() == []
    with pytest.raises(NotFoundError, match="revision 9"):
        learned.rollback("coin", 9)


def test_names_are_only_names(learned):
    category, part = "coin", "whole"
    for name in ["x'}) DETACH DELETE c //", "=1+1", "../x", "[1, 2]", '{"a": 1}', "007", "Größe 马\\"]:
        learned.rename(category, name, part=part)
        learned.rename(category, name)
        category = part = name
        assert [found.name for found in learned.categories()] == [name]
        assert learned.query("parts", {"category": name})[0]["part"] == name
    learned.rollback(category, 2)
    assert learned.query("parts", COIN)[0]["part"] == "whole"


@pytest.mark.full("neo4j")
def test_names_cannot_collide(learned, discs):
    learned.import_(discs.export)
    part = list(learned.category_graph("coin"))[1]
    for new, old in [("disc", None), ("whole", part), ("part-999", part), ("", None), ("a\nb", None), ("x", "absent")]:
        with pytest.raises(PartgraphError):
            learned.rename("coin", new, part=old)
    assert len(learned.history("coin")) == 2


@pytest.mark.full("neo4j")
def test_a_forgotten_category_leaves_the_graph_until_it_is_rolled_back(learned, coins):
    before = model(learned, "coin")
    learned.forget("coin")
    assert [contents(learned)[label] for label in ("Category", "Part", "Detection")] == [[], [], []]
    assert learned.check() == []
    assert learned.learn(coins.runs[0][:3], name="coin").categories[0].category.photos == 3
    assert learned.check() == []
    learned.forget("coin")
    learned.rollback("coin", 2)
    assert model(learned, "coin") == before
    assert learned.check() == []


def test_a_forgotten_photo_leaves_every_revision(learned, coins):
    photo = coins.runs[0][0]
    key, parts = PhotoFile(photo, "").key(), list(learned.category_graph("coin"))
    assert learned.forget_photos([photo, "coins.png"]) == ["coin"]
    left = contents(learned)
    assert key not in str(left | {"blobs": list(left["blobs"])})
    assert left["Detection"] == []
    assert list(learned.category_graph("coin")) == parts
    assert [change.photos for change in learned.history("coin")] == [4, 8, 8]
    assert learned.check() == []
    learned.rollback("coin", 1)
    # The regression's sums are those of the four other photos alone.
    keys = [PhotoFile(other, "").key() for other in coins.runs[0][1:]]
    evidence = learned._store.read(lambda tx: evidence_of(tx, left["Category"][0]["pgid"], keys))
    scenes = map(restore, learned._store.read(lambda tx: images.load(tx, keys)))
    tokens = np.concatenate([scene.patches.flat[evidence[scene.key].lesson.known] for scene in scenes], dtype=float)
    assert np.allclose(np.array(model(learned, "coin")["gram"])[:-1, :-1], tokens.T @ tokens, atol=1e-3)
    assert learned.categories()[0].occurrences == 16


@pytest.mark.full
def test_forgetting_every_photo_leaves_an_empty_category_that_can_learn_again(learned, coins):
    learned.forget_photos(coins.known.iterdir())
    assert (learned.categories()[0].occurrences, learned.check()) == (0, [])
    assert learned.show("coin").width > 0
    with pytest.raises(NotFoundError, match="no learned category"):
        learned.detect(coins.new)
    assert learned.learn(coins.runs[0][:3], name="coin").categories[0].showing == 3
    assert learned.check() == []


def test_a_forgotten_photos_bytes_leave_the_disk(coins, tmp_path):
    graph = PartGraph("store")
    graph.import_(coins.export)
    blob = contents(graph)["blobs"][PhotoFile(coins.runs[0][0], "").key()]
    traces = [blob[start : start + 64] for start in range(5000, len(blob) - 5000, 20_000)]

    def on_disk():
        return any(trace in path.read_bytes() for path in (tmp_path / "store").iterdir() for trace in traces)

    assert on_disk()
    graph.forget_photos(coins.runs[0][0])
    assert not on_disk()
