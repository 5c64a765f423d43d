"""A distribution over a circuit's solutions, conditioned on rules and budgets, with its marginals and its mode.

The distribution is a mixture of K components, each of which gives every term a weight. A solution's probability is
proportional to the sum, over the components, of the product of its terms' weights. Conditioning on a rule removes
solutions and keeps the weights of the rest. Budgets stay aside, as in `queries.py`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from regretopt.arrays import Bools, Floats
from regretopt.deadline import Deadline
from regretopt.model.evaluation import Evaluator
from regretopt.model.terms import (
    AllOf,
    AnyOf,
    Compare,
    Formula,
    Linear,
    Member,
    Not,
    Table,
    conjuncts,
    indicator,
    push_negation,
    total,
    variables_in,
)
from regretopt.spaces.compiled import marginals, queries
from regretopt.spaces.compiled.circuit import Circuit, CompiledModel, Layers
from regretopt.spaces.compiled.network import as_budget, domain_of
from regretopt.spaces.compiled.queries import TooWide
from regretopt.tolerances import FRONTIER_ROUNDING

PRODUCT_EFFORT = 40_000
"""How many terms may be added to a circuit in conjoining it with one rule."""
TIE_EFFORT = 20_000
"""How many partial sums may be formed in the search for a solution with the same totals."""
SAMPLES = 4_000
FEW_SOLUTIONS = 5_000
"""Up to this many solutions are compared one by one."""
CLOSED_COMPONENTS = 3
"""Under budgets, the duality gap is closed for this many of a mixture's components."""
ADDED = -1


class _Term(NamedTuple):
    literals: tuple[int, ...]
    children: tuple[int, ...]
    origin: int
    """The term of the earlier circuit whose weights it has, or ADDED for a weight of 1."""


@dataclass(frozen=True, eq=False)
class WeightedCircuit:
    """A circuit whose terms have log-weights (T, K), in the order of its layers, and what else a solution must meet.

    It must never be conditioned on rules that leave no solution.
    """

    compiled: CompiledModel
    log_weights: Floats
    budgets: tuple[Linear, ...] = ()
    """Whole-valued expressions that must be at most 0."""
    wide_rules: tuple[Formula, ...] = ()
    """The rules that were too costly to conjoin with the circuit, and are tested on solutions instead."""

    @property
    def _layers(self) -> Layers:
        return self.compiled.layers

    def given(self, formulas: Iterable[Formula]) -> WeightedCircuit:
        """Return the distribution conditioned on these formulas."""
        forbidden, budgets, rules = np.zeros(sum(self.compiled.circuit.sizes)), list(self.budgets), []
        for part in (part for formula in formulas for part in conjuncts(formula)):
            if len(scope := set(variables_in(part))) == 1:
                forbidden[self.compiled.literals_against(part, scope.pop())] = 1
            elif (budget := as_budget(part, counts_too=True)) and self.compiled.knows(budget):
                budgets.append(budget)
            else:
                rules.append(part)
        weighted = replace(self, budgets=tuple(budgets))._within(-(self._layers.literals @ forbidden)[:, None])
        for rule in rules:
            try:
                weighted = weighted._conjoined(rule)
            except TooWide:
                weighted = replace(weighted, wide_rules=(*weighted.wide_rules, rule))
        return weighted._pruned_by_budgets()

    def _pruned_by_budgets(self) -> WeightedCircuit:
        """Drop the terms that no solution within a budget uses, and the budgets that do not bind."""
        if not self.budgets:
            return self
        pruned = self._within(self._slack)
        binding = np.flatnonzero(queries.binding_budgets(pruned._layers, pruned._slack))
        pruned = replace(pruned, budgets=tuple(self.budgets[at] for at in binding))
        # Pruning by one budget may have removed the solutions that kept a term within another.
        return pruned if len(binding) == len(self.budgets) else pruned._pruned_by_budgets()

    @cached_property
    def _slack(self) -> Floats:
        return -self.compiled.term_contributions(self.budgets)

    def _within(self, slack: Floats) -> WeightedCircuit:
        """Drop each term whose every solution has a negative sum in some column of `slack` (T, b)."""
        layers = self._layers
        _, best, shortfall = layers.shortfalls(slack)
        if (is_kept := (shortfall <= best[-1]).all(axis=1)).all():
            return self
        nodes: list[list[_Term]] = [[] for _ in best]
        for at in np.flatnonzero(is_kept).tolist():
            if all(map(nodes.__getitem__, children := layers.children_of[at])):
                nodes[layers.owner[at]].append(_Term(layers.literals_of[at], tuple(children), at))
        return self._rebuilt(nodes)

    def _rebuilt(self, nodes: Sequence[Sequence[_Term]]) -> WeightedCircuit:
        """Return the distribution on the nodes that the last of these reaches."""
        reached = {len(nodes) - 1}
        for at in reversed(range(len(nodes))):
            if at in reached:
                reached.update(*(term.children for term in nodes[at]))
        kept = sorted(reached)
        renumbered = {old: new for new, old in enumerate(kept)}.__getitem__
        own = (tuple((term.literals, tuple(map(renumbered, term.children))) for term in nodes[at]) for at in kept)
        compiled = replace(self.compiled, circuit=Circuit(self.compiled.circuit.sizes, tuple(own)))
        origins = np.array([term.origin for at in compiled.layers.order for term in nodes[kept[at]]])
        log_weights = np.where(origins[:, None] == ADDED, 0.0, self.log_weights[origins])
        return replace(self, compiled=compiled, log_weights=log_weights)

    def _conjoined(self, rule: Formula) -> WeightedCircuit:
        """Remove the solutions that break a rule, or raise TooWide."""
        counters, first = list(_counters(rule)), self.compiled.first_literal
        meanings = {first[v] + at: (v, state) for v in set(variables_in(rule)) for at, state in enumerate(domain_of(v))}
        sums = self.compiled.term_contributions([linear for linear, _ in counters])
        product = _Product(self._layers, sums, [cap for _, cap in counters], frozenset(meanings))
        roots = list(product.roots)
        # The counters decide the rule, so one solution of each root stands for all of them.
        examples = [dict(map(meanings.__getitem__, product.examples[root])) for root in roots]
        holds = Evaluator(len(roots), lambda v: np.array([example[v] for example in examples])).holds(rule)
        if holds.all():
            return self
        kept = [term for at in np.flatnonzero(holds) for term in product.nodes[roots[at]]]
        return self._rebuilt([*product.nodes, kept])

    def _evaluator(self, solutions: Bools) -> Evaluator:
        values, index = self._layers.values(solutions), self.compiled.index
        return Evaluator(len(values), lambda variable: values[:, index[variable]] + domain_of(variable)[0])

    def _meets_all(self, solutions: Bools) -> Bools:
        is_valid: Bools = np.asarray((solutions.T @ self._slack >= 0).all(axis=1))
        return is_valid & self._evaluator(solutions).holds(AllOf(self.wide_rules)) if self.wide_rules else is_valid

    @cached_property
    def _tilt(self) -> Floats:
        """Log-weights (T,) that move the distribution's mass to within the budgets."""
        return self._slack @ marginals.saddle_point(self._layers, self.log_weights, self._slack)

    def _samples(self) -> Iterator[Bools]:
        """Yield batches of valid solutions, drawn from the tilted distribution."""
        layers, rng = self._layers, np.random.default_rng(0)
        branches = marginals.Branches.of(layers, self.log_weights + self._tilt[:, None])
        for start in range(0, SAMPLES, layers.batch):
            drawn = branches.sample(min(layers.batch, SAMPLES - start), rng)
            yield drawn[:, self._meets_all(drawn)]

    @cached_property
    def literal_chances(self) -> Floats:
        """Each literal's probability.

        The probabilities are exact unless a rule or the budgets are too wide. They then come from importance sampling,
        and are those of the circuit alone if no sample is valid.
        """
        layers = self._layers
        if self.budgets and not self.wide_rules:
            with suppress(TooWide):
                return self._exact_chances_within_budgets()
        if self.budgets or self.wide_rules:
            drawn = np.hstack(list(self._samples()))
            if drawn.size:
                log_ratios = -self._tilt @ drawn
                return drawn @ np.exp(log_ratios - logsumexp(log_ratios)) @ layers.literals
        return marginals.Branches.of(layers, self.log_weights).flows() @ layers.literals

    def _exact_chances_within_budgets(self) -> Floats:
        if len(self.budgets) == 1:
            with suppress(TooWide):
                slack = self._slack[:, 0]
                return marginals.flows_within(self._layers, self.log_weights, slack) @ self._layers.literals
        *others, last = sorted(self.budgets, key=lambda budget: -np.ptp(budget.span()))
        smaller = replace(self, budgets=tuple(others))._conjoined(Compare(last, "<="))._pruned_by_budgets()
        return smaller._exact_chances_within_budgets() if smaller.budgets else smaller.literal_chances

    @property
    def used_literals(self) -> Bools:
        """Whether some solution of the circuit has each literal."""
        return np.bincount(self._layers.literals.indices, minlength=self._layers.literals.shape[1]) > 0

    @property
    def uses_only_possible_literals(self) -> bool:
        """Whether some valid solution has each of `used_literals`. With one budget, pruning has seen to that."""
        return len(self.budgets) < 2 and not self.wide_rules

    def likeliest(self, bonus: Linear, deadline: Deadline) -> Floats:
        """Maximise log-probability plus `bonus`. Returns the value index of each of the circuit's variables.

        With few solutions the result is exact. So it is for one component, unless a rule is too wide or time runs out.
        Otherwise it is the best of each component's own optimum. If no valid solution is found, it is an invalid one.
        """
        layers = self._layers
        scores = self.log_weights + self.compiled.term_contributions([bonus])
        if self.compiled.circuit.count <= min(FEW_SOLUTIONS, layers.batch):
            found = layers.all_solutions()
            found = found[:, is_valid] if (is_valid := self._meets_all(found)).any() else found
        else:
            found = self._optima_within_budgets(scores, deadline) if self.budgets else layers.best(scores)[1]
        if not (is_valid := self._meets_all(found)).all():
            found = np.hstack([found, *self._samples()])
            is_valid = self._meets_all(found)
        if is_valid.any():
            found = found[:, is_valid]
        best = int(logsumexp(found.T @ scores, axis=1).argmax())
        return layers.values(found[:, [best]])[0]

    def likeliest_tie(self, values: Floats, quantities: Sequence[Linear], bonus: Linear, deadline: Deadline) -> Floats:
        """Maximise as `likeliest` does, over the solutions whose quantities equal those of the given one.

        `values` has the value indices of that solution's first variables, and is returned if the search is too wide.
        A mixture is searched under the component that explains that solution best.
        """
        layers, is_own = self._layers, np.zeros(self._layers.literals.shape[1])
        is_own[np.array(list(self.compiled.first_literal.values()))[: len(values)] + values.astype(int)] = 1
        start = layers.best((layers.literals @ is_own)[:, None])[1][:, 0]
        scores = self.log_weights + self.compiled.term_contributions([bonus])
        sums = self.compiled.term_contributions([Linear(quantity.terms) for quantity in quantities])
        columns = np.column_stack([scores[:, (start @ scores).argmax()], sums, -sums])
        floors = start @ columns - FRONTIER_ROUNDING * (start @ np.abs(columns))
        floors, columns = np.pad(floors, (0, len(self.budgets))), np.hstack([columns, self._slack])
        try:
            frontier = queries.Frontier(layers, columns, floors, TIE_EFFORT, deadline)
        except TooWide:
            return values
        rows = np.flatnonzero((frontier.sums >= floors).all(axis=1)).tolist()
        found = np.column_stack([start, *map(frontier.solution, rows)])
        totals = np.where(self._meets_all(found), logsumexp(found.T @ scores, axis=1), -np.inf)
        return layers.values(found[:, [int(totals.argmax())]])[0]

    def _optima_within_budgets(self, scores: Floats, deadline: Deadline) -> Bools:
        """Return each component's best solution. They may be over the budgets, if none within them was found."""
        layers, slack = self._layers, self._slack
        start = queries.fitting_solution(layers, slack, deadline)
        if start is None:
            return layers.best(scores)[1]
        found = queries.lagrangian_search(layers, scores, slack, start, deadline)
        top = np.argsort(-found.values, kind="stable")[:CLOSED_COMPONENTS]
        part = queries.LagrangianResult(found.solutions[:, top], *(each[top] for each in found[1:]))
        return np.hstack([found.solutions, queries.closed(layers, scores[:, top], slack, part, deadline).solutions])


def _counters(formula: Formula) -> Iterator[tuple[Linear, float]]:
    """Yield sums over the model's own variables that decide a formula, each with a cap above which values are alike."""
    if isinstance(formula, Not):
        yield from _counters(formula.part)
    elif isinstance(formula, AllOf | AnyOf):
        # A disjunction needs to know only whether any of its simple parts holds, and a conjunction whether any fails.
        simple = []
        for part in formula.parts:
            deciding = push_negation(part if isinstance(formula, AnyOf) else Not(part))
            if isinstance(deciding, Member) and deciding.variable.definition is None:
                simple.append(indicator(deciding))
            else:
                yield from _counters(part)
        yield total(simple), 1.0
    elif isinstance(formula, Table):
        for variable in formula.variables:
            yield from _linear_counters(Linear({(variable, at): at for at in range(len(variable.values))}))
    else:
        yield from _linear_counters(indicator(formula) if isinstance(formula, Member) else formula.linear)


def _linear_counters(linear: Linear) -> Iterator[tuple[Linear, float]]:
    yield Linear({atom: amount for atom, amount in linear.terms.items() if atom[0].definition is None}), math.inf
    for variable in linear.by_variable():
        if variable.definition is not None:
            yield from _counters(variable.definition)


Sums = tuple[float, ...]


class _Product:
    """Splits each node of a circuit into one node for each value of some sums (T, c) over its solutions."""

    def __init__(self, layers: Layers, sums: Floats, caps: Sequence[float], watched: frozenset[int]) -> None:
        self.nodes: list[list[_Term]] = []
        self.examples: list[tuple[int, ...]] = []
        """For each new node, the `watched` literals of one of its solutions."""
        self._caps, self._watched, self._effort = caps, watched, PRODUCT_EFFORT + len(sums)
        split: list[dict[Sums, int]] = []
        for low, high in zip(layers.first_term.tolist(), layers.first_term[1:].tolist(), strict=False):
            terms = defaultdict[Sums, list[_Term]](list)
            for at in range(low, high):
                children = [split[child] for child in layers.children_of[at]]
                for reached, own in self._conjunction(tuple(sums[at].tolist()), children):
                    terms[reached].append(_Term(layers.literals_of[at], own, at))
            split.append(self._added(terms))
        self.roots = split[-1].values()

    def _conjunction(self, own: Sums, children: list[dict[Sums, int]]) -> list[tuple[Sums, tuple[int, ...]]]:
        """Return the sums that a term can reach, each with new children that have just those solutions."""
        unsplit, joined = [], None
        for child in children:
            if len(child) == 1:
                [(sums, node)] = child.items()
                own = self._plus(own, sums) if any(sums) else own
                unsplit.append(node)
            elif joined is None:
                joined = child
            else:
                self._spend(len(joined) * len(child))
                pairs = defaultdict[Sums, list[_Term]](list)
                for left, first in joined.items():
                    for right, second in child.items():
                        pairs[self._plus(left, right)].append(_Term((), (first, second), ADDED))
                joined = self._added(pairs)
        if joined is None:
            return [(self._plus(own, (0.0,) * len(own)), tuple(unsplit))]
        self._spend(len(joined))
        return [(self._plus(own, sums), (*unsplit, node)) for sums, node in joined.items()]

    def _plus(self, left: Sums, right: Sums) -> Sums:
        return tuple(min(a + b, cap) for a, b, cap in zip(left, right, self._caps, strict=True))

    def _spend(self, terms: int) -> None:
        self._effort -= terms
        if self._effort < 0:
            raise TooWide

    def _added(self, terms: dict[Sums, list[_Term]]) -> dict[Sums, int]:
        start = len(self.nodes)
        for node in terms.values():
            below = (literal for child in node[0].children for literal in self.examples[child])
            self.examples.append((*self._watched.intersection(node[0].literals), *below))
            self.nodes.append(node)
        return {sums: at for at, sums in enumerate(terms, start)}
