"""Algorithm 3: the median of the closure graph.

The paper descends from the top and can stop at a local minimum; a closure is small enough to try every node.
"""

from collections.abc import Sequence

import networkx as nx

from partgraph.data.exemplar import Closure


def closure_graph(closure: Closure) -> nx.DiGraph:
    """Arcs go from a decomposition to its abstraction, and `merges` is the difference of their sizes."""
    graph = nx.DiGraph()
    graph.add_nodes_from((index, {"size": node.size}) for index, node in enumerate(closure.nodes))
    graph.add_edges_from((a, b, {"merges": closure.nodes[a].size - closure.nodes[b].size}) for a, b in closure.arcs)
    return graph


def distance_sums(graph: nx.DiGraph, sources: Sequence[int]) -> dict[int, int]:
    """For each node, the merges and splits that it takes to get there from all the sources.

    A split runs against an arc: that is how an undersegmented exemplar reaches a node below it.
    """
    both_ways = graph.to_undirected(as_view=True)
    lengths = [nx.single_source_dijkstra_path_length(both_ways, source, weight="merges") for source in sources]
    return {node: sum(length[node] for length in lengths) for node in graph}


def median(graph: nx.DiGraph, sources: Sequence[int]) -> int:
    """The node with the least distance sum; of several, the one that most sources reach by merges, then the finest."""
    sums = distance_sums(graph, sources)
    least = min(sums.values())
    tied = [node for node, total in sums.items() if total == least]
    reach = {node: len((nx.ancestors(graph, node) | {node}) & set(sources)) for node in tied}
    return max(tied, key=lambda node: (reach[node], graph.nodes[node]["size"], -node))
