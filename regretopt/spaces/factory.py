"""Builds the kind of space that suits a problem, and explains why a space is empty."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline, Share
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError, one_of
from regretopt.instance import Instance
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model, is_plain
from regretopt.model.conflicts import minimal_conflict
from regretopt.model.options import Option
from regretopt.model.rows import individual, split_blocks
from regretopt.model.terms import Constraint, Linear, Variable, variables_in
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Point, Signs, Space
from regretopt.spaces.listed import ListedSpace, enumerate_model
from regretopt.spaces.mip.space import MipSpace
from regretopt.spaces.mip.traced import TracedSpace, comparisons
from regretopt.spaces.mip.variable_bounds import wanted_directions
from regretopt.spaces.optimiser.space import OptimiserModel, OptimiserSpace
from regretopt.spaces.orders.base import OrderDistribution
from regretopt.spaces.ranges import SIGNS, PayoffInstance
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.basis import Basis

MEMORY_MB = 500
TRACED_CRITERIA = range(2, 6)
LARGE_LP = 1_000
"""From this many variables, solving an LP for every query keeps a person waiting."""
MOST_NAMED = 12
"""A conflict that is not minimal lists the model's constraints by name only if there are at most this many."""


def feasible_space(
    instance: Instance,
    form: str = "auto",
    memory_mb: float = MEMORY_MB,
    solver: Solver = Solver(),
    deadline: Deadline = NEVER,
) -> Space:
    """Build an instance's feasible set, or raise InfeasibleError if it is empty.

    The form `auto` lists the options if they are few, else compiles them if that fits in memory, else uses a MIP.
    """
    one_of("space", form, ("auto", *FORMS))
    options = instance.options
    if isinstance(options, Catalog):
        if form not in ("auto", "listed"):
            raise InputError("a catalog's options are always listed")
        space: Space = ListedSpace(options).restricted(instance.rules)
    elif isinstance(options, OptimiserModel):
        if form != "auto":
            raise InputError("an optimiser's options cannot be held in another form; leave out space")
        space = OptimiserSpace(options, rules=instance.rules)
    else:
        space = _model_space(
            instance,
            replace(options, constraints=(*options.constraints, *instance.rules)),
            form,
            memory_mb,
            deadline.share(Share.COMPILATION),
        )
    if (space := space.using(solver)).is_empty(deadline):
        raise no_option_error(instance, (), deadline)
    return space


def can_trace(instance: Instance) -> bool:
    """Test for an LP with two to five linear criteria that each have one good direction."""
    model, criteria = instance.options, instance.criteria
    return (
        isinstance(model, Model)
        and not isinstance(model, OptimiserModel)
        and len(criteria) in TRACED_CRITERIA
        and not any(variable.values or variable.integer for variable in model.variables)
        and all(c.prefer in SIGNS and not c.order and len(wanted_directions(instance, c)) == 1 for c in criteria)
        and all(map(is_plain, instance.numbers.values()))
        and comparisons(split_blocks([*model.constraints, *instance.rules])[1]) is not None
    )


def is_worth_tracing(instance: Instance) -> bool:
    """Test whether tracing saves time. A scale that spans all options would still need the worst ones."""
    return isinstance(instance, PayoffInstance) and len(cast(Model, instance.options).variables) >= LARGE_LP


def traced_space(instance: Instance, solver: Solver, deadline: Deadline) -> TracedSpace:
    """Build the feasible set of an instance that `can_trace` accepts, or raise InfeasibleError if it is empty."""
    options, signs = cast(Model, instance.options), np.array([SIGNS[c.prefer] for c in instance.criteria])
    model = replace(options, constraints=(*options.constraints, *instance.rules))
    if (space := TracedSpace(model, list(instance.numbers.values()), signs, solver)).is_empty(deadline):
        raise no_option_error(instance, (), deadline)
    return space


class UnsuitedError(InputError):
    """The model cannot be held in this form."""


def _listed(instance: Instance, model: Model, memory_bytes: float, deadline: Deadline) -> Space:
    if (listing := enumerate_model(model, memory_bytes, deadline)) is None:
        raise UnsuitedError("the configurations are too many to list")
    return ListedSpace(listing)


def _compiled(instance: Instance, model: Model, memory_bytes: float, deadline: Deadline) -> Space:
    from regretopt.spaces.compiled.network import NotCompilable
    from regretopt.spaces.compiled.space import compiled_space

    try:
        return compiled_space(model, list(instance.numbers.values()), memory_bytes, deadline)
    except NotCompilable as reason:
        raise UnsuitedError(f"the model cannot be compiled: {reason}") from None


FORMS: dict[str, Callable[[Instance, Model, float, Deadline], Space]] = {
    "listed": _listed,
    "compiled": _compiled,
    "mip": lambda instance, model, memory_bytes, deadline: MipSpace(model),
}
"""Each form of a model's space, by the name that `space` takes. `auto` takes the first that suits."""


def _model_space(instance: Instance, model: Model, form: str, memory_mb: float, deadline: Deadline = NEVER) -> Space:
    *preferred, last = FORMS if form == "auto" else [form]
    for name in preferred:
        with suppress(UnsuitedError):
            return FORMS[name](instance, model, memory_mb * 1e6, deadline)
    return FORMS[last](instance, model, memory_mb * 1e6, deadline)


def order_distribution(
    instance: Instance, space: Space, memory_mb: float = MEMORY_MB, deadline: Deadline = NEVER
) -> OrderDistribution | None:
    """Learn from the instance's orders, if it has any. A listed model is compiled for the purpose."""
    if instance.orders is None:
        return None
    from regretopt.spaces.compiled.space import CompiledSpace
    from regretopt.spaces.orders.circuit import CircuitDistribution
    from regretopt.spaces.orders.nearest import NearestOrder

    options = cast(Model, instance.options)
    orders = replace(instance.orders, model=options)
    if isinstance(space, ListedSpace):
        with suppress(UnsuitedError):
            model = replace(options, constraints=(*options.constraints, *instance.rules))
            space = _compiled(instance, model, memory_mb * 1e6, deadline)
    if isinstance(space, CompiledSpace):
        return CircuitDistribution(orders, space)
    return NearestOrder(orders, instance.rules)


def no_option_error(
    instance: Instance, requirements: Sequence[Constraint], deadline: Deadline = NEVER
) -> InfeasibleError:
    """Build the error that names a minimal set of rules that leaves no option, preferring the latest requirement.

    If time runs out, it names the smallest such set that is known, and says that it may not be minimal.
    """
    options, rules = instance.options, [*reversed(requirements), *instance.rules]
    if not isinstance(options, Catalog):
        options = replace(options, constraints=tuple(individual(options.constraints)))
    smallest = rules if isinstance(options, Catalog) else [*rules, *options.constraints]

    def satisfiable(some: list[Constraint]) -> bool:
        nonlocal smallest
        _check_time(deadline)
        if _quick_space(options, some, deadline).is_empty(deadline):
            smallest = min(smallest, some, key=len)
            return False
        return True

    try:
        suspects = rules if isinstance(options, Catalog) else _suspects(options, rules, satisfiable, deadline)
        conflict = minimal_conflict(suspects, satisfiable)
    except OutOfTimeError:
        stated = set(rules)
        built_in = [constraint.name for constraint in smallest if constraint not in stated]
        names = [constraint.name for constraint in smallest if constraint in stated]
        names += built_in if len(built_in) <= MOST_NAMED else ["the model's own constraints"]
        return InfeasibleError(
            "no option satisfies these rules together (time ran out, so fewer may conflict):", names, minimal=False
        )
    message = "no option satisfies " + ("this rule:" if len(conflict) == 1 else "these rules together:")
    return InfeasibleError(message, [rule.name for rule in conflict])


def _check_time(deadline: Deadline) -> None:
    if deadline.expired:
        raise OutOfTimeError("there was not enough time to find a minimal conflict")


def _suspects(
    model: Model, rules: list[Constraint], satisfiable: Callable[[list[Constraint]], bool], deadline: Deadline
) -> list[Constraint]:
    """Return constraints that contain a conflict. Most conflicts are local, so those near the rules come first."""
    _check_time(deadline)
    scopes = {constraint: set(variables_in(constraint.formula)) for constraint in (*rules, *model.constraints)}
    touching: defaultdict[Variable, list[Constraint]] = defaultdict(list)
    for constraint in model.constraints:
        for variable in scopes[constraint]:
            touching[variable].append(constraint)
    # A budget touches everything, so it says nothing about what is near.
    order = [rule for rule in rules if len(scopes[rule]) <= 20]
    seen = set(order)
    for constraint in order:
        for variable in sorted(scopes[constraint], key=model.position.__getitem__):
            order += (fresh := [other for other in touching.pop(variable, []) if other not in seen])
            seen.update(fresh)
    order = list(dict.fromkeys([*rules, *order, *model.constraints]))

    size = len(rules) + 8
    while size < len(order) and satisfiable(order[:size]):
        size *= 2
    return order[:size]


def _quick_space(options: Catalog | Model, constraints: list[Constraint], deadline: Deadline) -> Space:
    """Build a space with only these constraints, to test whether they can hold together."""
    if isinstance(options, Catalog):
        return ListedSpace(options).restricted(constraints)
    if isinstance(options, OptimiserModel):
        return OptimiserSpace(options, rules=constraints)
    used = {variable for constraint in constraints for variable in variables_in(constraint.formula)}
    model = Model(tuple(sorted(used, key=options.position.__getitem__)) or options.variables[:1], tuple(constraints))
    return _model_space(Instance("", model), model, "auto", 2, deadline)


@dataclass(frozen=True, eq=False, kw_only=True)
class _RowChoice(Model):
    """A model with one variable, which chooses a row of a catalog."""

    catalog: Catalog
    rows: Ints

    def option(self, state: Floats | Ints) -> Option:
        return self.catalog.option(int(self.rows[int(state[0])]))


class _RowChoiceSpace(MipSpace):
    def state(self, point: Point) -> Floats:
        return cast(_RowChoice, self.model).rows[self._unpacked(point).astype(int)].astype(float)


def row_choice(catalog: Catalog, listed: ScoredSpace, signs: Signs, solver: Solver) -> ScoredSpace:
    """Write a catalog's undominated rows as a MIP.

    Each row's features are known, so they serve as the raw columns, and no curve needs encoding.
    """
    rows = listed.rows[listed.front(signs)]
    front = listed.basis.features(listed.raw.matrix[np.searchsorted(listed.rows, rows)])
    row = Variable("row", tuple(catalog.ids[at] for at in rows))
    columns = tuple(Linear({(row, at): v for at, v in enumerate(column.tolist()) if v}) for column in front.T)
    model = _RowChoice((row,), catalog=catalog, rows=rows)
    return ScoredSpace(_RowChoiceSpace(model, columns, solver), Basis.plain(columns))
