"""What is still on offer. It holds nothing of anyone's weights, so several people can share one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InfeasibleError
from regretopt.interview.statements.statement import SetAside, Statement, interpret
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.spaces.feasibility import no_option_error
from regretopt.spaces.scored import ScoredSpace


@dataclass(frozen=True, eq=False)
class Offer:
    problem: Problem
    space: ScoredSpace
    statements: tuple[Statement, ...] = ()
    """Those that narrowed it."""
    requirements: tuple[Constraint, ...] = ()
    set_aside: tuple[SetAside, ...] = ()

    @classmethod
    def whole(cls, problem: Problem) -> Offer:
        return cls(problem, problem.space)

    def includes(self, other: Offer) -> bool:
        return all(statement in other.statements for statement in self.statements)

    def after(self, statements: Iterable[Statement], deadline: Deadline = NEVER) -> Offer:
        """The offer under exactly these statements. Narrowing goes on from this one where it can."""
        wanted = [statement for statement in statements if statement.restricts]
        start = self if all(statement in wanted for statement in self.statements) else Offer.whole(self.problem)
        added = [statement for statement in wanted if statement not in start.statements]
        if not added:
            return start
        set_aside = list(start.set_aside)
        restrictions = interpret(added, lambda statement: statement.restriction(self.problem), set_aside)
        requirements = [rule for restriction in restrictions for rule in restriction.requirements]
        ruled_out = [option for restriction in restrictions for option in restriction.ruled_out]
        space = start.space
        if constraints := [*requirements, *(option for option in ruled_out if isinstance(option, Constraint))]:
            space = space.restricted(constraints, deadline)
        if ids := [option for option in ruled_out if isinstance(option, str)]:
            space = space.without(ids)
        return Offer(
            self.problem, space, (*start.statements, *added), (*start.requirements, *requirements), tuple(set_aside)
        )

    def reasons_against(self, option_id: str) -> list[str]:
        """The requirements that an option breaks. One that breaks none and is not on offer was ruled out."""
        space = self.problem.space
        return [rule.name for rule in self.requirements if space.restricted([rule]).find(option_id) is None]

    def require_options(self, deadline: Deadline = NEVER) -> None:
        """Raises with the reason if nothing is left."""
        if not self.space.is_empty(deadline):
            return
        only_rules = len(self.requirements) + len(self.set_aside) == len(self.statements)
        if only_rules or self.problem.space.restricted(self.requirements, deadline).is_empty(deadline):
            raise no_option_error(self.problem.instance, self.requirements, deadline)
        raise InfeasibleError(
            "every option that is left was ruled out with 'none'", [r.name for r in self.requirements]
        )
