"""What spaces remember between searches.

Threads share it without locks. Each write replaces a whole value with another that is also proven, and nothing that a
reader holds is edited, so a race can only lose work.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Generic, TypeVar

from regretopt.arrays import Floats
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.spaces.spans import Spans
from regretopt.utility.basis import Signs

Listing = TypeVar("Listing")


class FrontCache(Generic[Listing]):
    """A front for some signs also serves any fewer."""

    def __init__(self) -> None:
        self._known: tuple[tuple[Signs, Listing], ...] = ()

    def get(self, signs: Signs) -> Listing | None:
        for (rises, falls), front in self._known:
            if (rises >= signs[0]).all() and (falls >= signs[1]).all():
                return front
        return None

    def add(self, signs: Signs, front: Listing) -> None:
        self._known = (*self._known, (signs, front))


class Facts:
    """About one set of configurations, whatever columns they are measured by."""

    def __init__(self, hints: tuple[Floats, ...] = (), spans: Spans | None = None) -> None:
        self.hints = hints
        """States that are options of a related space, and worth checking before a search."""
        self.spans = spans or Spans()
        self.option: Floats | None = None
        """The state of one."""
        self.is_empty = False
        self.rules: Encoding | None = None
        """The constraints as rows, with any that were added to forbid a solver's slips."""

    def narrowed(self, hints: Iterable[Floats] = ()) -> Facts:
        """What still holds for some of the configurations."""
        own = self.hints if self.option is None else (self.option,)
        return Facts((*own, *hints), self.spans.copy())
