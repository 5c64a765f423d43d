"""A picture of the options that an interview has shown."""

from typing import Any

from regretopt.explain.parallel_coordinates import RawValues, parallel_coordinates
from regretopt.interview.statements.answers import Preferred
from regretopt.interview.step import Step
from regretopt.model.options import Option


def plot_seen(step: Step, recommended: Option) -> Any:
    problem, seen = step.base, dict[str, RawValues]()
    for asked in step.history.questions.values():
        seen.update(zip((shown.id for shown in asked.options), asked.raw_values(problem), strict=True))
    seen.pop(recommended.id, None)
    winners = {reply.asked.options[reply.choice].id for reply in step.history.all(Preferred)}
    preferred, others = ([seen[each] for each in seen if (each in winners) == won] for won in (True, False))
    return parallel_coordinates(problem, problem.raw_values(recommended.id), preferred, others)
