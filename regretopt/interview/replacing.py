"""Which earlier requirements a new one takes the place of."""

from collections.abc import Hashable, Iterable

from regretopt.model.names import fold
from regretopt.model.rules import syntax

SENSES = {"<=": -1, "<": -1, "==": 0, ">": 1, ">=": 1}


def superseded(rule: str, requirements: Iterable[str]) -> tuple[str, ...]:
    """The others that bound the same thing in the same direction, or like it fix its value."""
    bound = _bound(rule)
    return tuple(other for other in requirements if bound and other != rule and _bound(other) == bound)


def _bound(rule: str) -> tuple[Hashable, int] | None:
    """What a rule compares with a constant, and in which sense."""
    tree = syntax.parse(rule)
    if tree.data != "comparison" or len(tree.children) != 3 or (sense := SENSES.get(str(tree.children[1]))) is None:
        return None
    sides = [
        (side, sign)
        for side, sign in zip(tree.children[::2], (sense, -sense), strict=True)
        if not isinstance(side, str) and any(side.find_data("name"))
    ]
    if len(sides) != 1:
        return None
    subject, sense = sides[0]
    return fold(syntax.unquote(subject.children[0])) if subject.data == "name" else subject, sense
