"""Finds why a requirement would leave no option, and the smallest changes that would allow it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from itertools import islice

import numpy as np

from regretopt.deadline import Deadline
from regretopt.errors import InputError, OutOfTimeError
from regretopt.explain.claims import Claim, Limit, Pick, claim_of, limit_in, pick_in
from regretopt.explain.corrections import Places, smallest_corrections
from regretopt.explain.parts import Part, PartGroup, parts_list
from regretopt.interview.belief.feasible import FeasibleSet
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import History, Statement
from regretopt.interview.log.requirements import Required, superseded
from regretopt.model.configurations import Model, tidy
from regretopt.model.rules.binding import value_rule
from regretopt.problem import Problem
from regretopt.spaces.base import Capability
from regretopt.spaces.scored import ScoredSpace


class ConfiguratorState:
    """For one request, and within one time budget. `shown` is the problem whose labels the person knows."""

    def __init__(self, interview: Interview, shown: Problem) -> None:
        model = shown.instance.options
        if not isinstance(model, Model) or not shown.space.can(Capability.STATES):
            raise InputError("these options have no parts to pick")
        self.interview, self.shown, self.model = interview, shown, model
        self.parts = parts_list(shown.instance)
        self.deadline = Deadline(interview.settings.time_budget)
        self.statements = [said for said in History.of(interview.events).statements.values() if said.restricts]

    @cached_property
    def picks(self) -> dict[str, Pick]:
        """By their rules."""
        return {rule: pick for rule in self.interview.requirements if (pick := pick_in(rule, self.model))}

    def claim(self, said: Statement) -> Claim:
        if isinstance(said, Required):
            return claim_of(self.shown, said.rule)
        return Claim("ruled_out", said.subject)

    def required(self, rule: str) -> Required:
        return Required.of(rule, self.interview.problem)

    def space(self, statements: Iterable[Statement]) -> ScoredSpace:
        return FeasibleSet.whole(self.interview.problem).after(statements, self.deadline).space

    def without(self, subjects: Iterable[str]) -> list[Statement]:
        dropped = set(subjects)
        return [said for said in self.statements if said.subject not in dropped]

    def overruled(self, group: PartGroup, part: Part | None) -> list[str]:
        """The earlier picks that give way to this part, or to none of the group."""

        def gives_way(pick: Pick) -> bool:
            if pick.is_refusal:
                return part is not None and (pick.variable, pick.at) == (part.variable, part.index)
            return group.overrules(part, pick.variable, pick.value)

        return [rule for rule, pick in self.picks.items() if gives_way(pick)]

    def replaced_by(self, rule: str) -> list[str]:
        """The requirements on the same matter: another pick in its group, or the same limit at another number."""
        if (pick := pick_in(rule, self.model)) is None:
            return list(superseded(rule, self.interview.requirements))
        if not pick.is_refusal and (place := self.parts.parts.get((pick.variable, pick.at))):
            return self.overruled(*place)
        if not pick.at and pick.variable in self.parts.owned:
            return self.overruled(self.parts.owned[pick.variable], None)
        opposed = (own for own, other in self.picks.items() if other.variable is pick.variable)
        return [own for own in opposed if self.picks[own].contradicts(pick)]


MOST_WAYS = 4


@dataclass
class Change:
    give_up: Claim
    instead: Claim | None
    """For a limit such as a budget, the nearest one that would do."""


@dataclass
class Remedies:
    wanted: Claim
    possible: bool = False
    in_the_way: list[Claim] = field(default_factory=list)
    """The person's own statements that forbid it together, none needlessly. Empty if the shop never offers it."""
    ways: list[list[Change]] = field(default_factory=list)
    """Each would allow it, and none with fewer changes would."""
    nearest: Claim | None = None
    """For a limit, the nearest one that needs no change."""
    cut_short: bool = False
    """Whether time ran out. What is given holds, but ways or the reason may be missing."""


def remedies_if_any(interview: Interview, shown: Problem, rule: str, replaced: Iterable[str] = ()) -> Remedies | None:
    """For a refusal, which stands even where the options have no parts, or there is no time to explain it."""
    with suppress(InputError, OutOfTimeError):
        return remedies(ConfiguratorState(interview, shown), rule, replaced)
    return None


def remedies(picking: ConfiguratorState, rule: str, replaced: Iterable[str]) -> Remedies:
    """`replaced` are the requirements that would give way to the rule anyway."""
    wanted = picking.required(rule)
    # A limit can be eased and not just dropped, so the ways that change one come first.
    own = sorted(picking.without([*replaced, rule]), key=lambda said: _limit(picking, said) is None)
    found = Remedies(picking.claim(wanted))

    def allow(places: Sequence[int]) -> bool:
        return _has_options(picking, [wanted, *(own[at] for at in places)])

    if allow(range(len(own))):
        return Remedies(found.wanted, possible=True)
    conflicts: list[Places] = []
    try:
        if allow([]):
            for dropped in islice(smallest_corrections(len(own), allow, conflicts, picking.deadline), MOST_WAYS):
                kept = [wanted, *(said for at, said in enumerate(own) if at not in dropped)]
                found.ways.append(_changes(picking, [own[at] for at in sorted(dropped)], kept))
        if (limit := _limit(picking, wanted)) and _has_options(picking, own):
            found.nearest = picking.claim(_eased(picking, limit, own))
    except OutOfTimeError:
        found.cut_short = True
    found.in_the_way = [picking.claim(own[at]) for at in sorted(conflicts[0])] if conflicts else []
    return found


def _has_options(picking: ConfiguratorState, statements: list[Statement]) -> bool:
    return not picking.space(statements).is_empty(picking.deadline)


def _limit(picking: ConfiguratorState, said: Statement) -> Limit | None:
    return limit_in(said.rule, picking.model) if isinstance(said, Required) else None


def _changes(picking: ConfiguratorState, dropped: list[Statement], kept: list[Statement]) -> list[Change]:
    """Each limit is eased in view of those before it, so that all hold together."""
    changes = []
    for said in dropped:
        eased = _eased(picking, limit, kept) if (limit := _limit(picking, said)) else None
        kept = [*kept, eased] if eased else kept
        changes.append(Change(picking.claim(said), picking.claim(eased) if eased else None))
    return changes


def _eased(picking: ConfiguratorState, limit: Limit, kept: list[Statement]) -> Required:
    """The tightest such limit that leaves an option."""
    is_ceiling = limit.sign == "<="
    space = picking.space(kept).raw.measured([limit.quantity])
    best = space.best(np.array([[-1.0 if is_ceiling else 1.0]]), picking.deadline)
    if picking.deadline.expired:
        raise OutOfTimeError("there was not enough time to find the nearest limit")
    outwards = Context(9, ROUND_CEILING if is_ceiling else ROUND_FLOOR)
    amount = float(outwards.create_decimal(str(tidy(best.points[0].values[0]))))
    return picking.required(value_rule(limit.name, limit.sign, tidy(amount)))
