"""Linear relations between weights. Unlike an answer, one is never doubted."""

from typing import ClassVar, Literal

from regretopt.interview.history import Event, History
from regretopt.interview.statements.statement import Statement
from regretopt.problem import Problem
from regretopt.utility.polytope import Cut
from regretopt.utility.weights import read_relation


class Assumed(Event, Statement):
    kind: ClassVar[str] = "assumption"

    event: Literal["assumed"] = "assumed"
    relation: str

    @property
    def subject(self) -> str:
        return self.relation

    def apply(self, history: History) -> None:
        history.add(self)

    def certainty(self, problem: Problem) -> Cut:
        return read_relation(self.relation, problem.scale)
