"""A store that knows the toy lorry, without a backbone. Tests only read it."""

import pytest

from partgraph import PartGraph
from support.scenes import write_toys


@pytest.fixture(scope="session")
def toy_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    with PartGraph(folder / "store", backbone="none", jobs=1) as graph:
        graph.learn(write_toys(folder / "photos", range(4)), name="toy")
    return folder / "store"
