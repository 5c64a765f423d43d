"""Compiles a constraint network to decision-DNNF by exhaustive search with propagation and caching.

The search decides a variable, propagates, and splits what is left into components that share no constraint. Each
component becomes one node, and is compiled only once however it was reached. The trace of the search is the circuit.

The order of variables comes from a tree decomposition of the constraint graph, since deciding the variables of a bag
splits the problem into the components around it.
"""

import hashlib
import itertools
import marshal
from collections.abc import Generator, Iterable

import networkx as nx
from networkx.algorithms.approximation import treewidth_min_degree

from regretopt.deadline import NEVER, Deadline
from regretopt.spaces.compiled.circuit import Builder, Circuit, Term
from regretopt.spaces.compiled.network import Clause, ConstraintNetwork, NotCompilable, check_time, values_of

Part = tuple[set[int], set[int]]
"""A component: unassigned variables, and the constraints that connect them."""
Search = Generator[Part, int | None, int | None]

BYTES_A_STEP = 30
"""Memory grows with the variables and constraints visited; this is a measured upper rate."""
SMALL_PART = 30
DEPTH_WEIGHT = 2
"""How many open constraints on a variable make up for one level of the tree decomposition."""
LARGEST_CLIQUE = 12
"""A wider constraint joins its variables through a node of its own, in place of a clique."""


def compile_network(
    network: ConstraintNetwork, memory_bytes: float, deadline: Deadline = NEVER
) -> tuple[Circuit, float]:
    """Return the circuit, and how many bytes of the memory budget it took. Raises NotCompilable."""
    compiler = _Compiler(network, memory_bytes / BYTES_A_STEP, deadline)
    return compiler.run(), memory_bytes - compiler.steps_left * BYTES_A_STEP


class _Compiler:
    def __init__(self, network: ConstraintNetwork, steps: float, deadline: Deadline) -> None:
        self.deadline = deadline
        self.steps_left, self.propagators = steps, network.propagators
        self.builder = Builder(network.sizes)
        self.domains = [(1 << size) - 1 for size in network.sizes]
        self.scopes = [frozenset(propagator.scope) for propagator in self.propagators]
        self.watchers: list[set[int]] = [set() for _ in network.sizes]
        for at, scope in enumerate(self.scopes):
            for variable in scope:
                self.watchers[variable].add(at)
        self.many_valued = {variable for variable, size in enumerate(network.sizes) if size > 2}
        self.residues = {at: p.residue for at, p in enumerate(self.propagators) if not isinstance(p, Clause)}
        self.trail: list[tuple[int, int]] = []
        self.cache: dict[bytes, int | None] = {}
        self.priority = [0.0] * len(network.sizes)

    def run(self) -> Circuit:
        active = set(range(len(self.propagators)))
        if not self._propagate(set(active), active):
            return self.builder.circuit(None)
        literals, children, parts = self._split(set(range(len(self.domains))), active)
        for part in parts:
            check_time(self.deadline)
            self._plan(part)
            if (node := self._drive(part)) is None:
                return self.builder.circuit(None)
            children.append(node)
        return self.builder.circuit(self.builder.node([(tuple(literals), tuple(children))]))

    def _plan(self, part: Part) -> None:
        """Set the branching priorities of a large component, or give up if it is plainly too wide."""
        variables, constraints = part
        if len(variables) > SMALL_PART:
            sums = (self.scopes[at] & variables for at in constraints & self.residues.keys())
            if 2 ** grid_width(sums) > self.steps_left:
                raise NotCompilable("its constraints form a grid too wide for the memory budget")
            depth = depths(sorted(self.scopes[at] & variables) for at in sorted(constraints))
            for variable in variables:
                self.priority[variable] = -depth[variable] * DEPTH_WEIGHT

    def _drive(self, part: Part) -> int | None:
        """Run `_compile` on an explicit stack, since the recursion goes deeper than Python allows."""
        stack, node = [self._compile(part)], None
        while stack:
            try:
                stack.append(self._compile(stack[-1].send(node)))
                node = None
            except StopIteration as finished:
                stack.pop()
                node = finished.value
        return node

    def _compile(self, part: Part) -> Search:
        """Compile a component to a node. It yields each smaller component, and is sent that one's node."""
        variables, constraints = part
        key = self._key(part)
        if key in self.cache:
            return self.cache[key]
        watchers, priority, domains = self.watchers, self.priority, self.domains
        decided = max(variables, key=lambda v: (priority[v] + len(watchers[v] & constraints), -v))
        terms: list[Term] = []
        for value in values_of(domains[decided]):
            self.steps_left -= 20 + len(variables) + len(constraints)
            if self.steps_left < 0:
                raise NotCompilable("the circuit would not fit in the memory budget")
            check_time(self.deadline)
            mark, active = len(self.trail), set(constraints)
            self.trail.append((decided, domains[decided]))
            domains[decided] = 1 << value
            if self._propagate(watchers[decided] & active, active):
                literals, children, parts = self._split(variables, active)
                for smaller in parts:
                    if (node := (yield smaller)) is None:
                        break
                    children.append(node)
                else:
                    terms.append((tuple(literals), tuple(children)))
            while len(self.trail) > mark:
                variable, domains[variable] = self.trail.pop()
        self.cache[key] = node = self.builder.node(terms)
        return node

    def _key(self, part: Part) -> bytes:
        variables, constraints = part
        domains = [self.domains[variable] for variable in sorted(variables & self.many_valued)]
        residues = [self.residues[at](self.domains) for at in sorted(constraints & self.residues.keys())]
        # Version 2 writes equal values as equal bytes; later ones depend on object identity.
        whole = marshal.dumps((sorted(variables), sorted(constraints), domains, residues), 2)
        return hashlib.blake2b(whole, digest_size=20).digest()

    def _propagate(self, queue: set[int], active: set[int]) -> bool:
        """Propagate to a fixed point, and remove entailed constraints from `active`. False on a contradiction."""
        domains, propagators = self.domains, self.propagators
        while queue:
            at = queue.pop()
            revision = propagators[at].revise(domains)
            if revision is None:
                return False
            if revision[1]:
                active.remove(at)
            for variable, domain in revision[0]:
                if not domain:
                    return False
                self.trail.append((variable, domains[variable]))
                domains[variable] = domain
                queue |= self.watchers[variable] & active
        return True

    def _split(self, variables: Iterable[int], active: set[int]) -> tuple[list[int], list[int], list[Part]]:
        """Return the literals now fixed, nodes for the variables now free, and the components left.

        Consumes `active`.
        """
        domains, first, watchers = self.domains, self.builder.first_literal, self.watchers
        literals, free, parts, unsettled = [], [], [], set()
        for variable in variables:
            if (domain := domains[variable]) & (domain - 1) == 0:
                literals.append(first[variable] + domain.bit_length() - 1)
            elif watchers[variable].isdisjoint(active):
                free.append(self.builder.free(variable, domain))
            else:
                unsettled.add(variable)
        while unsettled:
            frontier = {unsettled.pop()}
            members, ties = set(frontier), set[int]()
            while frontier and unsettled:
                reached = active.intersection(set[int]().union(*map(watchers.__getitem__, frontier)))
                active -= reached
                ties |= reached
                frontier = unsettled.intersection(frozenset[int]().union(*map(self.scopes.__getitem__, reached)))
                unsettled -= frontier
                members |= frontier
            parts.append((members, ties if unsettled else ties | active))
        return sorted(literals), free, sorted(parts, key=lambda part: len(part[0]))


def depths(scopes: Iterable[list[int]]) -> dict[int, int]:
    """Return, for each variable, the distance of its nearest bag from the centre of a tree decomposition."""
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
    """Return a lower bound on the treewidth where wide constraints cross, as in an assignment problem.

    Two constraints cross at a variable that no third has. The bound is the degeneracy of the graph of crossings.
    """
    holders: dict[int, list[int]] = {}
    for at, scope in enumerate(scopes):
        for variable in scope if len(scope) > LARGEST_CLIQUE else ():
            holders.setdefault(variable, []).append(at)
    crossings = nx.Graph([pair for pair in holders.values() if len(pair) == 2])
    return max(nx.core_number(crossings).values(), default=0)


def _centroid(tree: nx.Graph) -> frozenset[int]:
    """Return the bag whose removal leaves no subtree with more than half of the bags."""
    root = next(iter(tree))
    sizes = dict.fromkeys(tree, 1)
    for parent, child in reversed(list(nx.bfs_edges(tree, root))):
        if 2 * sizes[child] >= len(tree):
            return child
        sizes[parent] += sizes[child]
    return root
