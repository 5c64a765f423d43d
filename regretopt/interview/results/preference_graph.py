"""Tracks which options won or lost comparisons, so that one that was turned down is not recommended."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from regretopt.interview.log.answers import Preferred
from regretopt.interview.results.estimates import fingerprint
from regretopt.interview.state import InterviewState
from regretopt.spaces.base import Point


class PreferenceGraph:
    """Records which option beat which. The criteria may miss something, so a direct answer outranks the model."""

    def __init__(self, state: InterviewState) -> None:
        self._state = state
        self._defeats: defaultdict[bytes, list[tuple[Preferred, int, bytes]]] = defaultdict(list)
        """For each loser, the answers in which it lost, with the winner's position and fingerprint."""
        self._wins = Counter[tuple[bytes, bytes]]()
        self._equal_feature_defeats: list[tuple[Preferred, int, int]] = []
        """Each answer in which an option lost to one with equal features, with the positions of winner and loser."""
        for observation in state.belief.observations:
            if isinstance(reply := state.history.statements[Preferred.kind, observation.cut.name], Preferred):
                shown = list(map(fingerprint, observation.features))
                for better, worse in reply.pairs:
                    if shown[better] == shown[worse]:
                        self._equal_feature_defeats.append((reply, better, worse))
                    else:
                        self._defeats[shown[worse]].append((reply, better, shown[better]))
                        self._wins[shown[better], shown[worse]] += 1
        # Where answers to one pair differ, the majority counts.
        for loser, lost in self._defeats.items():
            lost[:] = [(reply, at, won) for reply, at, won in lost if self._wins[won, loser] > self._wins[loser, won]]

    def wins(self, winner: Point, loser: Point) -> int:
        """Counts the answers that put one option before the other."""
        return self._wins[fingerprint(winner.features), fingerprint(loser.features)]

    def have_met(self, first: Point, second: Point) -> bool:
        """Whether any answer put one of the two options before the other."""
        return self.wins(first, second) + self.wins(second, first) > 0

    def _beaten_by(self, start: bytes) -> set[bytes]:
        """Returns the options that beat this one, directly or through others."""
        found, pending = set[bytes](), [start]
        while pending:
            fresh = {winner for _, _, winner in self._defeats.get(pending.pop(), ())} - found
            found |= fresh
            pending += fresh
        return found

    def _still_feasible(self, reply: Preferred, at: int, winner: bytes) -> list[Point]:
        return [
            point for point in self._state.still_feasible(reply.subject, at) if fingerprint(point.features) == winner
        ]

    def defeats(self, point: Point) -> Iterator[tuple[Preferred, Point]]:
        """Yields each answer in which the option lost, with its winner, if that is feasible and was not beaten back."""
        own = fingerprint(point.features)
        for reply, at, winner in self._defeats.get(own, ()):
            if own not in self._beaten_by(winner):
                yield from ((reply, still) for still in self._still_feasible(reply, at, winner)[:1])

    def lifting_answers(self, point: Point) -> list[Preferred]:
        """Lists the answers lost by options that beat this one repeatedly. A cycle that lifts the defeat needs one."""
        own = fingerprint(point.features)
        winners = [winner for _, _, winner in self._defeats.get(own, ()) if self._wins[winner, own] > 1]
        return [reply for winner in winners for reply, _, _ in self._defeats.get(winner, ())]

    def unbeaten(self, point: Point) -> Point:
        """Follows the option's defeats to one that has none, which may be the option itself."""
        while defeat := next(self.defeats(point), None):
            point = defeat[1]
        # One pass for each link that a chain may have.
        for reply, better, worse in self._equal_feature_defeats * len(self._equal_feature_defeats):
            if point in self._state.still_feasible(reply.subject, worse):
                point = next(iter(self._still_feasible(reply, better, fingerprint(point.features))), point)
        return point
