import pytest

from partgraph.data.text import file_stem, natural
from partgraph.queries.named import NAMED
from partgraph.queries.ordering import in_natural_order


@pytest.mark.parametrize(
    ("name", "stem"),
    [("object-5", "object-5"), ("red car", "red car"), ("../7", "_7"), ("a/../b", "a_.._b"), ("C:\\x", "C_x")],
)
def test_a_name_stays_in_its_folder(name, stem):
    assert file_stem(name) == stem


def test_numbers_in_names_count_as_numbers():
    names = ["2", "10", "a", "object-2", "object-2b", "object-10", "²"]
    assert sorted(set(names), key=natural) == names


def test_ties_of_a_named_query_are_in_that_order():
    rows = [{"shared": n, "category": name} for n, name in [(2, "z"), (1, "object-10"), (1, "object-2")]]
    assert list(in_natural_order(NAMED["relatives"].cypher, rows, dict.get)) == [rows[0], rows[2], rows[1]]
