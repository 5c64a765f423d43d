"""`check`: summarises a problem for its author."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import Deadline
from regretopt.display import Displayed, Row
from regretopt.errors import checked_keywords, listing
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import tidy
from regretopt.model.rows import individual
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.spaces.compiled.circuit import CompiledModel
from regretopt.spaces.compiled.network import domain_of
from regretopt.spaces.listed import ListedSpace
from regretopt.spaces.mip.variable_bounds import DominanceBound
from regretopt.spaces.orders.base import OrderDistribution
from regretopt.spaces.orders.circuit import CircuitDistribution
from regretopt.spaces.ranges import PayoffInstance

OUTLIER_SHARE = 0.25
"""An outlier gets a note if nearly all other values span less than this share of the range."""


@dataclass(frozen=True, repr=False)
class CriterionSummary(Displayed):
    """How one criterion was read."""

    name: str
    """Its name in the instance."""
    label: str
    """The name that is displayed."""
    prefer: str
    """Which values are better: "high", "low", "any" or "ideal"."""
    unit: str | None
    """The unit of its numbers, if it has one."""
    money: bool
    """Whether losses are also given in its unit."""
    range: tuple[float, float] | None
    """The ends of its scale, if it is numeric."""
    levels: tuple[Any, ...] | None
    """Its values, if it is not numeric."""
    expression: str
    """How a rule refers to it."""
    is_column: bool
    """False for a criterion that is an expression."""

    def _mention(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class OrdersSummary(Displayed):
    """How the past orders were read. Each figure counts sales, so a row counts as often as its `count` says."""

    total: int
    """All the orders of the table, which is `valid` + `broken` + `unusable`."""
    valid: int
    """Those that fit today's rules, as far as they go."""
    broken: int
    """Those that break today's rules. They count for the nearest valid builds."""
    unusable: int
    """Those with no value that the model knows. They are left out."""
    incomplete: int
    """The valid and broken ones that leave some variable unknown. They are evidence on the others."""
    retired: int
    """Those that name a part or value which the model lacks."""
    broken_rules: dict[str, int]
    """How many orders break each rule, the most broken first."""
    method: str
    """How suggestions are made: "circuit", or "nearest order" for a model that is not compiled."""


@dataclass(frozen=True, repr=False)
class CheckReport(Displayed):
    """The result of `check`: a summary of a problem for its author. `to_frame` gives a row for each criterion."""

    name: str
    """The problem's name."""
    count: int | None
    """The exact number of feasible options, or None if they could not be counted in time."""
    criteria: list[CriterionSummary]
    """How each criterion was read."""
    parameters: list[str]
    """The names of the unknown weights."""
    notes: list[str]
    """Remarks on the data, such as rows that were left out and outliers."""
    payoff_table: dict[str, dict[str, float]] | None = None
    """If the scale comes from a payoff table: for each criterion optimised first, every criterion's value."""
    orders: OrdersSummary | None = None
    """How the past orders were read, if there are any. `notes` says more."""

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data, as `regretopt check --json` prints it."""
        return asdict(self)

    def _rows(self) -> list[Row]:
        return [asdict(criterion) for criterion in self.criteria]


@checked_keywords
def check(problem: Problem, time_limit: float | None = 60) -> CheckReport:
    """Count the options, and show how each criterion was read.

    Args:
        problem: From `load`.
        time_limit: Seconds for counting.
    """
    count = problem.space.count(Deadline(time_limit))
    notes = [*problem.notes, *_catalog_notes(problem)]
    rows = problem.instance.table if isinstance(problem.instance, PayoffInstance) else {}
    table = {first: {name: tidy(value) for name, value in row.items()} for first, row in rows.items()}
    orders = None
    if problem.orders is not None:
        orders = _summarise_orders(problem.orders, problem.instance.rules)
        notes += (f"orders: {note}" for note in (*problem.orders.orders.notes, *_order_notes(orders)))
    criteria = summarise_criteria(problem)
    return CheckReport(problem.name, count, criteria, problem.parameters, notes, table or None, orders)


def _summarise_orders(distribution: OrderDistribution, rules: Sequence[Constraint]) -> OrdersSummary:
    """Count the orders by how they fit the rules. Only a circuit finds those that break no rule taken alone."""
    orders, by_rule = distribution.orders, Counter[str]()
    is_broken, is_circuit = np.zeros(len(orders.counts), bool), isinstance(distribution, CircuitDistribution)
    stated = [each for each in orders.model.constraints if not isinstance(each, DominanceBound)]
    for rule in individual((*stated, *rules)):
        breaks = ~orders.may_satisfy(rule.formula)
        by_rule[rule.name] += int(orders.counts[breaks].sum())
        is_broken |= breaks
    if isinstance(distribution, CircuitDistribution):
        doubtful = ~is_broken & ~orders.is_complete
        is_broken[doubtful] = ~_can_be_completed(distribution.compiled, orders.states[doubtful])
    used, broken = int(orders.counts.sum()), int(orders.counts[is_broken].sum())
    return OrdersSummary(
        total=used + orders.unusable,
        valid=used - broken,
        broken=broken,
        unusable=orders.unusable,
        incomplete=int(orders.counts[~orders.is_complete].sum()),
        retired=orders.retired,
        broken_rules=dict((+by_rule).most_common()),
        method="circuit" if is_circuit else "nearest order",
    )


def _can_be_completed(compiled: CompiledModel, states: Floats) -> Bools:
    """Return whether some solution of the circuit agrees with all the known values of each state."""
    layers, found = compiled.layers, np.zeros(len(states), bool)
    for at in range(0, len(states), layers.batch):
        batch = states[at : at + layers.batch]
        mismatches = np.zeros((sum(compiled.circuit.sizes), len(batch)))
        for (variable, first), column in zip(compiled.first_literal.items(), batch.T, strict=False):
            domain = np.array(domain_of(variable))[:, None]
            mismatches[first : first + len(domain)] = ~np.isnan(column) & (column != domain)
        found[at : at + layers.batch] = layers.totals(-(layers.literals @ mismatches))[1][-1] == 0
    return found


def _order_notes(orders: OrdersSummary) -> Iterator[str]:
    if orders.incomplete:
        yield f"{orders.incomplete:,} leave some variable unknown, and are evidence on the others"
    if orders.broken:
        rules = listing((f"{name} ({count:,})" for name, count in orders.broken_rules.items()), most=5)
        note = f"{orders.broken:,} break today's rules, and count for the nearest valid builds"
        yield f"{note}: {rules}" if rules else note
    if orders.method != "circuit":
        yield "the model is not compiled, so suggestions come from the nearest past order, made valid by the solver"


def summarise_criteria(problem: Problem) -> list[CriterionSummary]:
    """Describe how each of the problem's criteria was read."""
    summaries = []
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        levels = criterion.order or axis.levels
        ends = None if levels else (tidy(axis.low), tidy(axis.high))
        unit = problem.unit_of(criterion)
        named = criterion.name, criterion.title, criterion.prefer, unit, criterion.money
        summaries.append(CriterionSummary(*named, ends, levels, criterion.expression, criterion.value is None))
    return summaries


def _catalog_notes(problem: Problem) -> list[str]:
    """Return notes on the rows that each rule drops, and on outliers that compress a scale."""
    catalog, space, notes = problem.instance.options, problem.space, []
    if not isinstance(catalog, Catalog):
        return []
    left = ListedSpace(catalog)
    for rule in problem.instance.rules:
        before, left = left.count(), left.restricted([rule])
        notes.append(f"{before - left.count():,} dropped by the rule {rule.name}")
    for criterion in problem.scale.criteria:
        if criterion.name in problem.instance.numbers and not (criterion.order or criterion.breaks):
            values = catalog.evaluator(space.rows).value(problem.instance.numbers[criterion.name])
            if criterion.range and not np.allclose(criterion.range, (values.min(), values.max()), atol=0):
                continue  # its author chose that range, where a draft only pins the observed one
            ordered, tail = np.sort(values), max(len(values) // 100, 1)
            usual = ordered[tail:-tail]
            if len(values) >= 8 and 0 < np.ptp(usual) < OUTLIER_SHARE * np.ptp(values):
                row = int(np.abs(values - np.median(values)).argmax())
                name, low, high = catalog.ids[space.rows[row]], tidy(usual[0]), tidy(usual[-1])
                notes.append(
                    f"{criterion.name} is {tidy(values[row])} for option {name}, while nearly all lie between {low} and"
                    f" {high}. That squeezes the scale: correct it, exclude it by a rule, or set range or breaks"
                )
    return notes
