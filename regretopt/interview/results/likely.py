"""What past orders suggest that one person wants: the likeliest build, each value's chance, and what to ask next."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy.special import entr

from regretopt.arrays import Floats
from regretopt.deadline import Deadline, Share, TimeBudget
from regretopt.errors import InputError, OutOfTimeError
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.history import Statement
from regretopt.interview.log.preferences import Favoured, Wished
from regretopt.interview.log.requirements import Required
from regretopt.interview.results.recommendation import Recommender
from regretopt.model.names import fold
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Member, Value, Variable, compare
from regretopt.spaces.base import Space

PREFERENCE_SHARE = 0.9
"""The chance that a person ends with a build that follows their preferences. It is a convention, and is not fitted."""


class Likely:
    """Conditions the orders' distribution on one state of an interview. Each result is computed on first use.

    Requirements and excluded builds are certain. Preferences are not, so they decide the likeliest build, but leave
    every feasible value some chance.
    """

    def __init__(self, recommender: Recommender) -> None:
        self.recommender, self._state = recommender, recommender.state
        if (orders := self._state.base.orders) is None:
            raise InputError(
                f"{self._state.base.name} has no past orders to tell what is likely: name them with orders under"
                " [model] or in load(), or use recommend() and possible()"
            )
        self._state.require_options()
        self._orders, self._feasible = orders, self._state.space.raw

    def _deadline(self) -> Deadline:
        return Deadline(self._state.settings.time_budget)

    @cached_property
    def _recommended(self) -> Option | None:
        """The recommendation, once the person has chosen between builds. It then weighs all their preferences."""
        return self.recommender.recommend(1).option if self._state.history.all(Preferred) else None

    @cached_property
    def _preferred(self) -> Space:
        """The options that equal the recommendation on the criteria, or else meet the wishes and the favourites.

        Where those conflict, the later one holds.
        """
        state, space = self._state, self._feasible
        if self._recommended is not None:
            point = space.find(self._recommended.id)
            assert point is not None
            return state.problem.equivalents(state.space, point, self._deadline())
        budget = TimeBudget(state.settings.time_budget)
        for statement in reversed(state.model.statements):
            # A statement that was set aside cannot be read, and one that cannot be checked in time is left out.
            with budget.stage(Share.PREFERENCE) as deadline, suppress(InputError, OutOfTimeError):
                if rules := self._rules_of(statement, space, deadline):
                    narrower = space.restricted(rules, deadline)
                    space = space if narrower.is_empty(deadline) else narrower
        return space

    def _rules_of(self, statement: Statement, space: Space, deadline: Deadline) -> list[Constraint]:
        """Return the rules that a build of this space meets if it follows a wish, a favourite or an ideal value."""
        problem = self._state.problem
        if isinstance(statement, Wished):
            return list(Required(rule=statement.rule, units=statement.units).restriction(problem).requirements)
        if not isinstance(statement, Favoured):
            return []
        at = problem.scale.index(statement.criterion)
        criterion, axis = problem.scale.criteria[at], problem.scale.axes[at]
        if axis.favourite is not None:
            variable = self._orders.model.choice(criterion.name)
            liked = frozenset(at for at, value in enumerate(variable.values) if fold(value) == fold(axis.favourite))
            return [Constraint(statement.subject, Member(variable, liked))]
        if axis.ideal is None:
            return []
        quantity, nearest = problem.instance.quantities.number(criterion), []
        for operator, direction in (("<=", 1.0), (">=", -1.0)):
            side = space.restricted([Constraint("", compare(quantity, operator, axis.ideal))], deadline)
            if not side.is_empty(deadline):
                best = side.measured([quantity]).best(np.array([[direction]]), deadline)
                nearest.append(float(best.points[0].values[0]))
        ideal = axis.ideal
        value = min(nearest, key=lambda each: abs(each - ideal))
        return [Constraint(statement.subject, compare(quantity, sign, value)) for sign in ("<=", ">=")]

    @cached_property
    def option(self) -> Option:
        """The likeliest build that follows the person's preferences."""
        if self._recommended is not None:
            return self._recommended
        return self._preferred.option(self._orders.likeliest(self._preferred, self._deadline()))

    @cached_property
    def _chances(self) -> dict[Variable, Floats]:
        chances = self._orders.chances(self._feasible, self._deadline())
        if self._preferred is self._feasible:
            return chances
        preferred = self._orders.chances(self._preferred, self._deadline())
        return {v: own + PREFERENCE_SHARE * (preferred[v] - own) * (own > 0) for v, own in chances.items()}

    def chances_of(self, name: str) -> dict[Value, float]:
        variable = self._orders.model.choice(name)
        return dict(zip(variable.values, self._chances[variable].tolist(), strict=True))

    def all_chances(self) -> dict[str, dict[Value, float]]:
        return {v.name: dict(zip(v.values, own.tolist(), strict=True)) for v, own in self._chances.items()}

    @cached_property
    def open_choices(self) -> tuple[str, ...]:
        """The variables that have several possible values, by falling entropy.

        A variable is a function of the build, so its entropy is just what its answer is expected to tell of the whole
        build. Those that no order mentions come last, since their entropy is only ignorance.
        """
        is_unseen = dict(zip(self._orders.model.variables, self._orders.is_unseen.tolist(), strict=True))
        entropies = {v: round(entr(own).sum(), 9) for v, own in self._chances.items() if np.count_nonzero(own) > 1}
        return tuple(v.name for v in sorted(entropies, key=lambda v: (is_unseen[v], -entropies[v])))
