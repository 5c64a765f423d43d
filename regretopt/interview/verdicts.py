"""Who beat whom. An option has an appeal that its criteria miss, so a direct answer outranks the model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from regretopt.arrays import Floats
from regretopt.interview.statements.answers import Preferred
from regretopt.spaces.base import Point

if TYPE_CHECKING:
    from regretopt.interview.step import Step


def content(features: Floats) -> bytes:
    """Equal for options that no weights can tell apart."""
    return (features.round(10) + 0.0).tobytes()


class Verdicts:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._defeats: defaultdict[bytes, list[tuple[Preferred, bytes]]] = defaultdict(list)
        self._among_twins: list[tuple[Preferred, int]] = []
        """Each answer and place in which an option lost to one that the model cannot tell from it."""
        for observation in step.belief.observations:
            if isinstance(reply := step.history.statements[Preferred.kind, observation.cut.name], Preferred):
                shown = list(map(content, observation.features))
                win = reply, shown[reply.choice]
                self._among_twins += [
                    (reply, at) for at, own in enumerate(shown) if own == win[1] and at != win[0].choice
                ]
                for loser in set(shown) - {win[1]}:
                    self._defeats[loser].append(win)

    def _above(self, start: bytes) -> set[bytes]:
        """Whatever beat it, directly or through others."""
        found, pending = set[bytes](), [start]
        while pending:
            fresh = {winner for _, winner in self._defeats.get(pending.pop(), ())} - found
            found |= fresh
            pending += fresh
        return found

    def _on_offer(self, reply: Preferred, winner: bytes) -> list[Point]:
        return [point for point in self._step.now(reply.subject, reply.choice) if content(point.features) == winner]

    def defeats(self, point: Point) -> Iterator[tuple[Preferred, Point]]:
        """The answers in which it lost to an option that is still on offer, and that it has not beaten in turn."""
        own = content(point.features)
        for reply, winner in self._defeats.get(own, ()):
            if own not in self._above(winner):
                yield from ((reply, still) for still in self._on_offer(reply, winner)[:1])

    def unbeaten(self, point: Point) -> Point:
        """Itself, or the option at the end of the chain of those that beat it."""
        while defeat := next(self.defeats(point), None):
            point = defeat[1]
        for reply, at in self._among_twins * len(self._among_twins):  # once for each link that a chain may have
            if point in self._step.now(reply.subject, at):
                point = next(iter(self._on_offer(reply, content(point.features))), point)
        return point
