"""Finds a minimal set of rules or statements that cannot hold together."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def minimal_conflict(items: Sequence[Item], satisfiable: Callable[[list[Item]], bool]) -> list[Item]:
    """Returns a subset that is unsatisfiable, and satisfiable without any one member (Junker's QuickXplain).

    `items` as a whole must be unsatisfiable. Earlier items are preferred.
    """

    def reduce(background: list[Item], candidates: list[Item], grew: bool) -> list[Item]:
        if grew and not satisfiable(background):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        needed = reduce(background + first, second, True)
        return reduce(background + needed, first, bool(needed)) + needed

    return reduce([], list(items), True)
