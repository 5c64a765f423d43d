"""What is kept of a refused requirement, for the owner's report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from lark import Tree

from regretopt.errors import InfeasibleError, InputError
from regretopt.interview.history import History
from regretopt.interview.interview import Interview
from regretopt.interview.statements.requirements import Required
from regretopt.model.names import Names, fold, level_indices
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import value_rule
from regretopt.service.refusals import Refusal
from regretopt.service.storage import Json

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
        refusal = Refusal(422, str(error))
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
