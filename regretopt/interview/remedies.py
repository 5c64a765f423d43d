"""Why a requirement would leave nothing, and the smallest changes that would allow it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import islice

import numpy as np

from regretopt.errors import InputError, OutOfTimeError
from regretopt.explain.claims import Claim, Limit, limit_in
from regretopt.explain.corrections import Places, smallest_corrections
from regretopt.interview.interview import Interview
from regretopt.interview.picking import Picking
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Statement
from regretopt.model.configurations import tidy
from regretopt.model.rules.binding import value_rule
from regretopt.problem import Problem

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
        return remedies(Picking(interview, shown), rule, replaced)
    return None


def remedies(picking: Picking, rule: str, replaced: Iterable[str]) -> Remedies:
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


def _has_options(picking: Picking, statements: list[Statement]) -> bool:
    return not picking.space(statements).is_empty(picking.deadline)


def _limit(picking: Picking, said: Statement) -> Limit | None:
    return limit_in(said.rule, picking.model) if isinstance(said, Required) else None


def _changes(picking: Picking, dropped: list[Statement], kept: list[Statement]) -> list[Change]:
    """Each limit is eased in view of those before it, so that all hold together."""
    changes = []
    for said in dropped:
        eased = _eased(picking, limit, kept) if (limit := _limit(picking, said)) else None
        kept = [*kept, eased] if eased else kept
        changes.append(Change(picking.claim(said), picking.claim(eased) if eased else None))
    return changes


def _eased(picking: Picking, limit: Limit, kept: list[Statement]) -> Required:
    """The tightest such limit that leaves an option."""
    is_ceiling = limit.sign == "<="
    space = picking.space(kept).raw.measured([limit.quantity])
    best = space.best(np.array([[-1.0 if is_ceiling else 1.0]]), picking.deadline)
    if picking.deadline.expired:
        raise OutOfTimeError("there was not enough time to find the nearest limit")
    outwards = Context(9, ROUND_CEILING if is_ceiling else ROUND_FLOOR)
    amount = float(outwards.create_decimal(str(tidy(best.points[0].values[0]))))
    return picking.required(value_rule(limit.name, limit.sign, tidy(amount)))
