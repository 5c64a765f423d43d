"""Finds why a requirement would leave no option, and the smallest changes that would allow it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from itertools import islice

import numpy as np

from regretopt.deadline import Deadline
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.explain.claims import Claim, Pick, claim_of, limit_in, pick_in
from regretopt.explain.parts import Part, PartGroup, parts_list
from regretopt.interview.belief.feasible import FeasibleSet
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import History, Statement
from regretopt.interview.log.requirements import Required, superseded
from regretopt.model.configurations import Model, tidy
from regretopt.model.options import Option
from regretopt.model.rules.condition import Condition
from regretopt.problem import Problem
from regretopt.solvers.hitting_set import smallest_corrections
from regretopt.spaces.base import Capability
from regretopt.spaces.scored import ScoredSpace

MOST_WAYS = 4


def require_or_repair(interview: Interview, shown: Problem, rule: str, replace: bool = False) -> Refusal | None:
    """Adds a requirement. If it would leave no option, changes nothing and returns what would allow it."""
    try:
        interview.require(rule, replace=replace)
    except InfeasibleError as error:
        return Refusal(interview, shown, rule, superseded(rule, interview.requirements) if replace else (), error)
    return None


@dataclass
class Refusal:
    """A requirement that would leave no option. Each account of it is computed on first use, within a time budget."""

    interview: Interview
    shown: Problem
    """The problem whose labels the person knows."""
    rule: str
    replaced: Sequence[str]
    """The requirements that the rule would have replaced."""
    error: InfeasibleError

    @cached_property
    def remedies(self) -> Remedies | None:
        """The ways to allow the rule, or None if the options have no parts or time ran out."""
        with suppress(InputError, OutOfTimeError):
            return remedies(ConfiguratorState(self.interview, self.shown), self.rule, self.replaced)
        return None

    @cached_property
    def obstacles(self) -> list[Statement] | None:
        """The fewest statements to take back, or None if time ran out. Empty if no option meets the rule at all."""
        with suppress(OutOfTimeError):
            return fewest_to_take_back(
                self.interview.problem, self._statements[0], self._statements[1:], self._deadline
            )
        return None

    def unblocked(self, answer: Statement) -> list[Option]:
        """Lists the options that a "none" ruled out, and that would be feasible once the obstacles are taken back."""
        problem, kept = self.interview.problem, [s for s in self._statements if s not in (self.obstacles or ())]
        space = FeasibleSet.whole(problem).after(kept, self._deadline).space
        ids = [each for each in answer.restriction(problem).ruled_out if isinstance(each, str)]
        return [space.option(point) for point in map(space.find, ids) if point]

    @cached_property
    def _statements(self) -> list[Statement]:
        """The rule, and then the restrictions that would stand beside it."""
        others = [said for said in _restrictions(self.interview) if said.subject not in (self.rule, *self.replaced)]
        return [Required.of(self.rule, self.interview.problem), *others]

    @cached_property
    def _deadline(self) -> Deadline:
        return Deadline(self.interview.settings.time_budget)


@dataclass
class Remedies:
    """Why a requirement on a configuration cannot be met, and what would allow it."""

    wanted: Claim
    possible: bool = False
    in_the_way: list[Claim] = field(default_factory=list)
    """A minimal set of the person's statements that forbid it together. Empty if no configuration ever meets it."""
    ways: list[list[Change]] = field(default_factory=list)
    """Each would allow it, and none with fewer changes would."""
    nearest: Claim | None = None
    """For a limit, the nearest one that needs no change."""
    cut_short: bool = False
    """Whether time ran out. What is given holds, but ways or the reason may be missing."""


@dataclass
class Change:
    """One statement to give up, or one limit to ease."""

    give_up: Claim
    instead: Claim | None
    """For a limit such as a budget, the nearest one that would do."""


class ConfiguratorState:
    """A person's picks and other restrictions on a configuration, for one request under one deadline.

    `shown` is the problem whose labels the person knows.
    """

    def __init__(self, interview: Interview, shown: Problem) -> None:
        model = shown.instance.options
        if not isinstance(model, Model) or not shown.space.can(Capability.STATES):
            raise InputError("these options have no parts to pick")
        self.interview, self.shown, self.model = interview, shown, model
        self.parts = parts_list(shown.instance)
        self.deadline = Deadline(interview.settings.time_budget)
        self.statements = _restrictions(interview)

    @cached_property
    def picks(self) -> dict[str, Pick]:
        """The requirements that pick or forbid one value, by their rules."""
        rules = (said.rule for said in self.statements if isinstance(said, Required))
        return {rule: pick for rule in rules if (pick := pick_in(rule, self.model))}

    def claim(self, said: Statement) -> Claim:
        if isinstance(said, Required):
            return claim_of(self.shown, said.rule)
        return Claim("ruled_out", said.subject)

    def required(self, rule: str) -> Required:
        return Required.of(rule, self.interview.problem)

    def space(self, statements: Iterable[Statement]) -> ScoredSpace:
        """Returns the options that are feasible under exactly these statements."""
        return FeasibleSet.whole(self.interview.problem).after(statements, self.deadline).space

    def without(self, subjects: Iterable[str]) -> list[Statement]:
        """Lists the person's restrictions, except those with these rules or question ids."""
        dropped = set(subjects)
        return [said for said in self.statements if said.subject not in dropped]

    def overruled(self, group: PartGroup, part: Part | None) -> list[str]:
        """Lists the rules of the earlier picks that choosing this part, or none of the group, would replace."""

        def is_replaced(pick: Pick) -> bool:
            if pick.is_refusal:
                return part is not None and (pick.variable, pick.at) == (part.variable, part.index)
            return group.overrules(part, pick.variable, pick.value)

        return [rule for rule, pick in self.picks.items() if is_replaced(pick)]

    def replaced_by(self, rule: str) -> list[str]:
        """Lists the requirements that a rule replaces: other picks in its group, or its limit at another number."""
        if (pick := pick_in(rule, self.model)) is None:
            return list(superseded(rule, self.interview.requirements))
        if not pick.is_refusal and (place := self.parts.parts.get((pick.variable, pick.at))):
            return self.overruled(*place)
        if not pick.at and pick.variable in self.parts.owned:
            return self.overruled(self.parts.owned[pick.variable], None)
        opposed = (own for own, other in self.picks.items() if other.variable is pick.variable)
        return [own for own in opposed if self.picks[own].contradicts(pick)]


def fewest_to_take_back(
    problem: Problem, wanted: Statement, statements: Sequence[Statement], deadline: Deadline
) -> list[Statement]:
    """Returns the fewest statements without which `wanted` leaves an option, preferring later ones.

    If some option meets every requirement, only the answers that ruled options out are candidates.
    """
    rules = [said for said in statements if isinstance(said, Required)]
    start = FeasibleSet.whole(problem).after([wanted], deadline)
    if start.space.is_empty(deadline):
        return []
    if not (with_rules := start.after([wanted, *rules], deadline)).space.is_empty(deadline):
        start, statements = with_rules, [said for said in statements if said not in rules]
    return next(_corrections(start, statements[::-1], deadline, []))[::-1]


def remedies(state: ConfiguratorState, rule: str, replaced: Iterable[str]) -> Remedies:
    """Finds the smallest changes that would allow a rule. `replaced` are the requirements that it replaces anyway."""
    wanted, deadline = state.required(rule), state.deadline
    # A limit can be eased and not just dropped, so the ways that change one come first.
    own = sorted(state.without([*replaced, rule]), key=lambda said: _limit(state, said) is None)
    found = Remedies(state.claim(wanted))
    if not state.space([wanted, *own]).is_empty(deadline):
        return Remedies(found.wanted, possible=True)
    conflicts: list[list[int]] = []
    try:
        start = FeasibleSet.whole(state.interview.problem).after([wanted], deadline)
        if not start.space.is_empty(deadline):
            for dropped in islice(_corrections(start, own, deadline, conflicts), MOST_WAYS):
                found.ways.append(_changes(state, dropped, [wanted, *(said for said in own if said not in dropped)]))
        if (limit := _limit(state, wanted)) and not state.space(own).is_empty(deadline):
            found.nearest = state.claim(_eased(state, limit, own))
    except OutOfTimeError:
        found.cut_short = True
    found.in_the_way = [state.claim(own[at]) for at in sorted(conflicts[0])] if conflicts else []
    return found


def _corrections(
    start: FeasibleSet, candidates: Sequence[Statement], deadline: Deadline, conflicts: list[list[int]]
) -> Iterator[list[Statement]]:
    """Yields each smallest set of the candidates without which the others leave some option of `start`."""

    def leave_options(kept: list[int]) -> bool:
        if deadline.expired:
            raise OutOfTimeError("there was not enough time to find what is in the way")
        return not start.after([*start.statements, *(candidates[at] for at in kept)], deadline).space.is_empty(deadline)

    for dropped in smallest_corrections(len(candidates), leave_options, deadline, conflicts):
        yield [candidates[at] for at in dropped]


def _restrictions(interview: Interview) -> list[Statement]:
    lapsed = {(each.kind, each.subject) for each in interview.set_aside}
    return [s for s in History.of(interview.events).statements.values() if s.restricts and s.key not in lapsed]


def _limit(state: ConfiguratorState, said: Statement) -> Condition | None:
    return limit_in(said.rule, state.model) if isinstance(said, Required) else None


def _changes(state: ConfiguratorState, dropped: list[Statement], kept: list[Statement]) -> list[Change]:
    """Eases each dropped limit in view of those before it, so that all the new limits hold together."""
    changes = []
    for said in dropped:
        eased = _eased(state, limit, kept) if (limit := _limit(state, said)) else None
        kept = [*kept, eased] if eased else kept
        changes.append(Change(state.claim(said), state.claim(eased) if eased else None))
    return changes


def _eased(state: ConfiguratorState, limit: Condition, kept: list[Statement]) -> Required:
    """Returns the tightest limit of the same kind that leaves an option under the kept statements."""
    is_ceiling = limit.operator == "<="
    space = state.space(kept).raw.measured([state.model.number(limit.name)])
    best = space.best(np.array([[-1.0 if is_ceiling else 1.0]]), state.deadline)
    if state.deadline.expired:
        raise OutOfTimeError("there was not enough time to find the nearest limit")
    outwards = Context(9, ROUND_CEILING if is_ceiling else ROUND_FLOOR)
    amount = float(outwards.create_decimal(str(tidy(best.points[0].values[0]))))
    return state.required(Condition(limit.name, limit.operator, tidy(amount)).rule)
