"""What to recommend, and what can be claimed for it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from regretopt.interview.knowledge import Knowledge
from regretopt.problem.names import Option
from regretopt.regret.minimax import Minimax, minimax
from regretopt.regret.union import greatest
from regretopt.regret.money import money_bound
from regretopt.space.base import stack
from regretopt.search.result import Witness


@dataclass(frozen=True)
class Recommendation:
    option: Option
    max_regret: float
    """Proven for `option`, if at most `mistakes` answers were wrong."""
    mistakes: int
    witness: Witness | None
    """The rival that could still beat `option`, and under which weights. None when nothing can."""
    weight_ranges: dict[str, tuple[float, float]]
    """What is left for each criterion's weight, on the same condition as `max_regret`."""
    max_regret_money: float | None
    options: tuple[Option, ...]
    """The shortlist, `option` first."""
    shortlist_max_regret: float
    """Proven for the best of `options`."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Advice:
    """The parts of a recommendation, each computed only when a stop rule or a caller needs it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge

    @cached_property
    def choice(self) -> Minimax:
        return minimax(self.knowledge.regret(self.knowledge.deadline(0.5)), 1)

    def recommendation(self, k: int) -> Recommendation:
        knowledge, scale = self.knowledge, self.knowledge.problem.scale
        space, weights, case = knowledge.space, knowledge.weights, self.choice.case
        deadline = knowledge.deadline(0.5)
        shortlist, shortlist_bound = self.choice.points, case.bound
        while len(shortlist) < k and (more := knowledge.regret(deadline).worst_case(shortlist)).attained > 1e-9:
            shortlist = [*shortlist, more.rival]
        if k > 1:
            shortlist = space.filled(shortlist, k)
            shortlist_bound = min(case.bound, knowledge.regret(deadline).worst_case(shortlist).bound)
        ranges = {}
        for criterion, share in zip(scale.criteria, scale.shares * 1.0, strict=True):
            size = float((share * scale.weight_unit).max())
            ranges[criterion.name] = (
                0.0 - size * greatest(weights, -share, deadline),
                size * greatest(weights, share, deadline),
            )
        in_money = money_bound(knowledge.regret(deadline), stack(shortlist[:1]), case, knowledge.problem.money_slopes)
        witness = Witness(scale.named(case.weights), space.option(case.rival), case.attained * scale.unit)
        options = tuple(map(space.option, shortlist))
        return Recommendation(
            option=options[0],
            max_regret=case.bound * scale.unit,
            mistakes=weights.mistakes,
            witness=witness if case.attained > 1e-9 else None,
            weight_ranges=ranges,
            max_regret_money=in_money,
            options=options,
            shortlist_max_regret=shortlist_bound * scale.unit,
        )
