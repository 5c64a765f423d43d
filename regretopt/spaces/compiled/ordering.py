"""Which variables to decide first, from a tree decomposition of the constraint graph.

Deciding the variables of a bag splits the problem into the independent parts around it.
"""

import itertools
from collections.abc import Iterable

import networkx as nx
from networkx.algorithms.approximation import treewidth_min_degree

LARGEST_CLIQUE = 12
"""A wider constraint joins its variables through a node of its own, in place of a clique."""


def depths(scopes: Iterable[list[int]]) -> dict[int, int]:
    """For each variable, how far its first bag is from the centre of the tree."""
    graph = nx.Graph()
    for hub, scope in enumerate(scopes, 1):
        graph.add_nodes_from(scope)
        wide = len(scope) > LARGEST_CLIQUE
        graph.add_edges_from(((-hub, variable) for variable in scope) if wide else itertools.combinations(scope, 2))
    _, tree = treewidth_min_degree(graph)
    depth: dict[int, int] = {}
    for level, bags in enumerate(nx.bfs_layers(tree, [_centroid(tree)])):
        for variable in itertools.chain.from_iterable(bags):
            depth.setdefault(variable, level)
    return depth


def grid_width(scopes: Iterable[frozenset[int]]) -> int:
    """How many wide constraints any order leaves half decided at once, where they cross as in an assignment problem.

    Two cross at a variable that no third has. That graph's degeneracy is a lower bound on its treewidth.
    """
    holders: dict[int, list[int]] = {}
    for at, scope in enumerate(scopes):
        for variable in scope if len(scope) > LARGEST_CLIQUE else ():
            holders.setdefault(variable, []).append(at)
    crossings = nx.Graph([pair for pair in holders.values() if len(pair) == 2])
    return max(nx.core_number(crossings).values(), default=0)


def _centroid(tree: nx.Graph) -> frozenset[int]:
    """The bag whose removal leaves no part with more than half of the bags."""
    root = next(iter(tree))
    sizes = dict.fromkeys(tree, 1)
    for parent, child in reversed(list(nx.bfs_edges(tree, root))):
        if 2 * sizes[child] >= len(tree):
            return child
        sizes[parent] += sizes[child]
    return root
