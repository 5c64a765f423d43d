"""Answers to questions, and what each kind of answer says about the weights. This is where a choice becomes a cut."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, StrictInt

from regretopt.bayes.likelihood import Observation, Order
from regretopt.errors import InputError, listing
from regretopt.interview.log.history import Action, History, Restriction, Said, Statement
from regretopt.interview.log.questions import Asked, Choice, Shown, recognise, with_duplicates
from regretopt.interview.log.requirements import Required
from regretopt.interview.settings import InterviewSettings
from regretopt.model.bounds import implied_bounds
from regretopt.model.configurations import Model
from regretopt.model.names import level_indices
from regretopt.model.terms import AnyOf, Constraint, Formula, Member, Not, compare
from regretopt.problem import Problem

NOTICEABLE = 0.1
"""The least improvement that a person notices, as a share of a criterion's range."""


@dataclass(frozen=True)
class Reply(Statement):
    """The statement that an answer makes. Each kind of answer has a subclass."""

    kind = "answer"

    asked: Asked
    choice: Choice
    rivals: tuple[Shown, ...] = ()
    ranking: tuple[int, ...] | None = None
    worst: int | None = None

    @property
    def subject(self) -> str:
        return self.asked.id

    @property
    def description(self) -> str:
        return f"The answer to question {self.subject.removeprefix('q')}"

    def said(self) -> Said:
        return Said(*self.key, self.choice, ranking=self.ranking, worst=self.worst)


class Preferred(Reply):
    """The person chose one option as the best of those shown, and perhaps ranked others or named the worst."""

    choice: int

    @property
    def order(self) -> Order:
        return Order(len(self.asked.options), self.ranking or (self.choice,), self.worst)

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """Every (better, worse) that the answer states, as indices of the question's options."""
        return self.order.pairs

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation:
        """Turn the answer into a cut on the weights: w . (worse - better) <= margin for each of its pairs.

        `Cut.of_pairs` builds those rows. The observation also keeps the features, for the posterior's likelihood.
        """
        margin = problem.scale.border.inner_loss(settings.margin)
        return Observation.of_order(self.asked.features(problem), self.order, margin, self.subject)


class Tied(Reply):
    """The person found the options about equally good: their utilities differ by at most the tie margin."""

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation:
        if lapsed := self.asked.lapsed(problem):
            raise InputError(f"how close the options were depended on {listing(lapsed)}, which is no longer compared")
        return Observation.of_tie(
            self.asked.features(problem), problem.scale.border.inner_loss(settings.tie_margin), self.subject
        )


class Rejected(Reply):
    """The person answered "none". These options are never offered again, and others are probably better."""

    restricts = True

    def restriction(self, problem: Problem) -> Restriction:
        ruled_out: list[str | Constraint] = []
        for option, then in zip(self.asked.question(problem).options, self.asked.options, strict=True):
            now = with_duplicates(problem.instance, option, recognise(problem.instance, option, then.key))
            ruled_out += [_neighbourhood(problem, each) or each if isinstance(each, str) else each for each in now]
        return Restriction(ruled_out=tuple(ruled_out))

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation | None:
        with suppress(InputError):  # this is only a hint, so it is dropped without being listed as set aside
            if self.rivals:
                rivals = self.asked.alongside(self.rivals).features(problem)
                return Observation.of_none(self.asked.features(problem), rivals, self.subject)
        return None


class Skipped(Reply):
    """The person skipped the question. That says nothing of the weights, but it is not asked again."""


REPLIES: dict[Choice, type[Reply]] = {"tie": Tied, "none": Rejected, "skip": Skipped}


class Answered(Action):
    """The event of answering a question. It replaces any earlier answer to that question."""

    event: Literal["answered"] = "answered"
    question: str
    choice: Choice
    ranking: tuple[StrictInt, ...] | None = None
    """The indices that were ranked, best first, so that it begins with `choice`. It may rank only the top."""
    worst: StrictInt | None = None
    """The index of the worst option, where the answer is a best and a worst."""
    rivals: tuple[Shown, ...] = ()
    """With "none", the options that were then the likeliest to be best instead."""
    required: Annotated[tuple[Required, ...], Field(max_length=1)] = ()
    """The requirement that follows, if the question came from a critique and the choice confirms it."""

    def apply(self, history: History) -> None:
        if (asked := history.questions.get(self.question)) is None:
            raise InputError(f"question {self.question!r} was never asked")
        if self.choice not in (*REPLIES, *range(len(asked.options))):
            raise InputError(f'choose 0 to {len(asked.options) - 1}, "tie", "none" or "skip", not {self.choice}')
        self._check_order(len(asked.options))
        if (Reply.kind, self.question) in history.statements:
            history.revisions += 1
        else:
            history.request = None
        reply = REPLIES.get(self.choice, Preferred)(asked, self.choice, self.rivals, self.ranking, self.worst)
        history.add(reply, *self.required)

    def _check_order(self, size: int) -> None:
        if self.ranking is not None and (self.worst is not None or self.ranking[:1] != (self.choice,)):
            raise InputError("a ranking begins with the best option, and takes no separate worst")
        named = self.ranking or (() if self.worst is None else (self.choice, self.worst))
        if outside := [at for at in named if at not in range(size)]:
            raise InputError(f"the options are numbered 0 to {size - 1}, so there is no {outside[0]!r}")
        if len(set(named)) < len(named):
            raise InputError("a ranking names each option once" if self.ranking else "the best cannot be the worst too")

    def is_same_as(self, reply: Reply) -> bool:
        """Return whether this only repeats an answer to the same question."""
        return (self.choice, self.ranking, self.worst) == (reply.choice, reply.ranking, reply.worst)


def _neighbourhood(problem: Problem, option_id: str) -> Constraint | None:
    """Build a constraint that excludes the option and all that are not noticeably better on any criterion.

    With continuous variables, excluding one point would exclude nothing. Returns None if no criterion is continuous.
    """
    model, numbers = problem.instance.options, problem.instance.numbers
    if not isinstance(model, Model) or not any(quantity.resolution for quantity in numbers.values()):
        return None
    own, bounds, ways = problem.raw_values(option_id), implied_bounds(model), list[Formula]()
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        value = own[criterion.name]
        if isinstance(value, str) and not criterion.order:
            variable = model.choice(criterion.name)
            ways.append(Not(Member(variable, level_indices(variable, value))))
        elif not axis.is_constant:
            quantity, step = numbers[criterion.name], NOTICEABLE * (axis.high - axis.low)
            position = criterion.position(value) or 0.0
            either_way = criterion.prefer == "ideal" or min(criterion.weight or (0,)) < 0
            for sign in (1, -1) if either_way else (-1,) if criterion.prefer == "low" else (1,):
                if math.isinf((quantity * -sign).span(bounds)[1]):
                    return None  # a condition on it would have no linear form
                ways.append(compare(quantity * sign, ">=", sign * position + step))
    return Constraint("an option was ruled out", AnyOf(tuple(ways)))
