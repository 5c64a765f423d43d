"""The utility model of one person: the instance's, with its curves, and as their own words have changed it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from regretopt.interview.settings import InterviewSettings
from regretopt.interview.statements.statement import SetAside, Statement, interpret
from regretopt.problem import Problem


def curved_criteria(problem: Problem, shape: str | None) -> tuple[str, ...]:
    """`shape` holds for the criteria that state none."""
    usual = shape or ("curved" if problem.scale.relative else "straight")
    return tuple(criterion.name for criterion in problem.scale.criteria if (criterion.shape or usual) == "curved")


@dataclass(frozen=True, eq=False)
class PersonalModel:
    problem: Problem
    statements: list[Statement]
    """Those that changed it."""
    set_aside: list[SetAside]

    @classmethod
    def of(
        cls, base: Problem, settings: InterviewSettings, statements: Sequence[Statement], earlier: PersonalModel | None
    ) -> PersonalModel:
        reshaping = [statement for statement in statements if statement.reshapes]
        if earlier and earlier.statements == reshaping:
            return earlier
        scale, set_aside = base.scale.bending(settings.curved), list[SetAside]()

        def reshape(statement: Statement) -> None:
            nonlocal scale
            base.weights_on(reshaped := statement.reshaped(scale, base))  # the known lines must still be possible
            scale = reshaped

        interpret(reshaping, reshape, set_aside)
        return cls(base.on_scale(scale), reshaping, set_aside)
