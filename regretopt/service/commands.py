"""Applies a command to a stored interview, and returns its state."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Path
from lark import Tree

from regretopt.deadline import TimeBudget
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.belief.feasible import FeasibleSet
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import History, Statement
from regretopt.interview.log.requirements import Required, superseded
from regretopt.interview.obstacles import obstacles
from regretopt.interview.repair import remedies_if_any
from regretopt.model.names import Names, fold, level_indices
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import value_rule
from regretopt.service.errors import ApiError, no_option_refusal
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.schemas import requests
from regretopt.service.schemas.responses import OptionView, State, option_views, state_view
from regretopt.service.storage.database import Json
from regretopt.service.storage.interviews import KEYED_REQUEST, StoredInterviews
from regretopt.service.workers import Workers

View = TypeVar("View")
Key = Annotated[str, Path(alias="id")]
ONE = "/interviews/{id}"


@dataclass(frozen=True)
class Steps:
    interviews: StoredInterviews
    workers: Workers

    async def look(self, name: str, key: str, view: Callable[[PublicProblemView, Interview], View]) -> View:
        def seen(problem: str, interview: Interview, _: int | None) -> View:
            return view(self.interviews.front(problem), interview)

        return await self.workers.run(name, lambda: self.interviews.step(key, lambda *_: None, seen), key)

    async def take(self, name: str, key: str, act: Callable[[PublicProblemView, Interview], object]) -> State:
        """Once for each `Idempotency-Key`."""
        receipt = request.receipt(key) if (request := KEYED_REQUEST.get()) else None
        return await self.workers.run(
            name, lambda: self.interviews.step(key, act, partial(self.state_of, key), receipt), key
        )

    async def state(self, key: str) -> State:
        return await self.workers.run("state", lambda: self.stored_state(key), key)

    def stored_state(self, key: str) -> State:
        return self.interviews.step(key, lambda *_: None, partial(self.state_of, key))

    def state_of(self, key: str, problem: str, interview: Interview, position: int | None = None) -> State:
        """`position` is that of the first event that the request added."""
        return state_view(key, problem, self.interviews.front(problem), interview, position)


def with_room(interview: Interview) -> Interview:
    if len(interview.requirements) + len(interview.assumptions) >= requests.MOST_RULES:
        raise ApiError(
            422, f"an interview can hold {requests.MOST_RULES} requirements and assumptions", "too_many_rules"
        )
    return interview


LONGEST_LEVEL = 40
"""Anything longer is a message rather than a name."""


def clashing(interview: Interview, rules: Sequence[str], error: InfeasibleError) -> list[Json]:
    """Of the refused rules and the person's own, those that cannot hold together."""
    said = [*History.of(interview.events).all(Required), *(Required.of(rule, interview.problem) for rule in rules)]
    return [each.model_dump(mode="json") for each in said if each.rule in error.conflict]


@contextmanager
def noting_unstocked(rule: str, options: Names) -> Iterator[None]:
    """A level that no option has is refused as a typing slip. It may also be what the shop lacks."""
    try:
        yield
    except InputError as error:
        refusal = ApiError(422, str(error))
        with suppress(InputError):
            refusal.unmet = _unstocked(rule, options)
        raise refusal from None


def _unstocked(rule: str, options: Names) -> list[Json]:
    """Only the first condition that asks for such a level, and not as it was spelt."""
    for condition in conditions(syntax.parse(rule)):
        match condition.children:
            case [Tree(data="name") as left, "==", Tree(data="text") as right]:
                name, level = syntax.unquote(left.children[0]), fold(syntax.unquote(right.children[0]))
                if 0 < len(level) <= LONGEST_LEVEL and not level_indices(options.choice(name), level):
                    return [Required(rule=value_rule(name, "==", level), units={}).model_dump(mode="json")]
    return []


def conditions(node: syntax.Node) -> list[syntax.Node]:
    """The parts of a rule that must all hold."""
    if node.data != "conjunction":
        return [node]
    return [each for part in node.children if not isinstance(part, str) for each in conditions(part)]


@dataclass
class Obstacle:
    kind: str
    """`requirement` or `answer`."""
    about: str
    label: str | None
    """What to call the one thing that a requirement names; or the titles of `options`."""
    options: list[OptionView]
    """Those that would do, had the answer not ruled them out."""


def require(front: PublicProblemView, interview: Interview, rule: str, replace: bool = False) -> None:
    replaced = superseded(rule, interview.requirements) if replace else ()
    try:
        with noting_unstocked(rule, interview.problem.instance.options):
            (interview if replaced else with_room(interview)).require(rule, replace=replace)
    except InfeasibleError as error:
        found = None
        with suppress(OutOfTimeError):
            found = _obstacles(front, interview, rule, replaced)
        ways = remedies_if_any(interview, front.displayed, rule, replaced)
        refusal = no_option_refusal(error, obstacles=found, remedies=ways)
        # What the person has turned down, the shop does have.
        if all(obstacle.kind == Required.kind for obstacle in found or ()):
            refusal.unmet = clashing(interview, [rule], error)
        raise refusal from None


def _obstacles(front: PublicProblemView, interview: Interview, rule: str, replaced: tuple[str, ...]) -> list[Obstacle]:
    problem, wanted = interview.problem, Required.of(rule, interview.problem)
    standing = History.of(interview.events).statements.values()
    said = [each for each in standing if not (isinstance(each, Required) and each.rule in replaced)]
    with TimeBudget(interview.settings.time_budget).stage() as deadline:
        found = obstacles(problem, wanted, said, deadline)

        def view(statement: Statement) -> Obstacle:
            if not isinstance(statement, Reply):
                return Obstacle(*statement.key, front.label_of_rule(statement.subject), [])
            freed = (
                FeasibleSet.whole(problem)
                .after([wanted, *(each for each in said if each not in found)], deadline)
                .space
            )
            ids = [each for each in statement.restriction(problem).ruled_out if isinstance(each, str)]
            points = filter(None, map(freed.find, ids))
            options = option_views(front.displayed, [front.option(freed.option(point)) for point in points])
            return Obstacle(*statement.key, ", ".join(o.title for o in options if o.title) or None, options)

        return list(map(view, found))
