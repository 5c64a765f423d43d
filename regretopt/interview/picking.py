"""What a customer has said that narrows a model, and what would be on offer with some of it changed."""

from collections.abc import Iterable
from functools import cached_property

from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.explain.claims import Claim, Pick, claim_of, pick_in
from regretopt.explain.parts import Part, PartGroup, parts_list
from regretopt.interview.history import History
from regretopt.interview.interview import Interview
from regretopt.interview.offer import Offer
from regretopt.interview.replacing import superseded
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Statement
from regretopt.model.configurations import Model
from regretopt.problem import Problem
from regretopt.spaces.base import Capability
from regretopt.spaces.scored import ScoredSpace


class Picking:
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
        return Offer.whole(self.interview.problem).after(statements, self.deadline).space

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
