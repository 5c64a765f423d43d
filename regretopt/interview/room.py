"""A model's caps keep the options that are efficient in it, and a requirement or a wish can make others so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import SetAside, Statement, interpret
from regretopt.interview.statements.wishes import Wished
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.spaces.caps import caps_of, recapped


@dataclass(frozen=True, eq=False)
class Room:
    problem: Problem
    """With caps that suit the statements."""
    statements: list[Required | Wished]
    set_aside: list[SetAside]
    """Those for which no caps could be proven."""

    @classmethod
    def of(cls, problem: Problem, statements: Sequence[Statement], earlier: Room | None) -> Room:
        """A statement that has no room is refused if it is new, and otherwise set aside."""
        ruling = [each for each in statements if isinstance(each, Required | Wished)]
        if earlier and earlier.statements == ruling:
            return earlier
        rules, set_aside = list[Constraint](), list[SetAside]()

        def admit(statement: Statement) -> None:
            assert isinstance(statement, Required | Wished)
            own = Required(rule=statement.rule, units=statement.units).restriction(problem).requirements
            recapped(problem.instance, [*rules, *own])
            rules.extend(own)

        for statement in ruling if caps_of(problem.instance) else ():
            if earlier and statement not in earlier.statements:
                admit(statement)
            else:
                interpret([statement], admit, set_aside)
        return cls(problem.making_room(rules), ruling, set_aside)

    def holds(self, statement: Statement) -> bool:
        return all((each.kind, each.subject) != statement.key for each in self.set_aside)
