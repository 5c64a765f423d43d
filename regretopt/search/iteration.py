"""Query iteration: replace each member by the best option for those who would choose it, until nothing gains."""

from collections.abc import Callable

from regretopt.deadline import Deadline
from regretopt.spaces.base import Point
from regretopt.tolerances import CLOSED


def iterate(
    start: list[Point],
    transform: Callable[[list[Point]], list[Point]],
    loss: Callable[[list[Point]], float],
    deadline: Deadline,
) -> list[Point]:
    """`transform` is the framework's operator T."""
    current, current_loss = start, loss(start)
    while not deadline.expired:
        following = transform(current)
        following_loss = loss(following)
        if following_loss >= current_loss - CLOSED:
            break
        current, current_loss = following, following_loss
    return current
