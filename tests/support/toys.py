"""A store that knows the toy lorry, without a backbone. Tests only read it."""

import pytest

from partgraph import PartGraph
from support.once import once
from support.scenes import write_toys


@pytest.fixture(scope="session")
def toy_store(tmp_path_factory):
    return once(tmp_path_factory.getbasetemp(), learn_toy)


def learn_toy(folder):
    with PartGraph(folder / "store", backbone="none", jobs=1) as graph:
        graph.learn(write_toys(folder / "photos", range(4)), name="toy")
    return folder / "store"
