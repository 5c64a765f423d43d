"""When a search must stop: a time limit, or Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Deadline:
    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.perf_counter() + seconds
        self._interrupted = [False]  # shared with its steps; unlike an Event, it can be sent to a worker
        self._parent: Deadline | None = None
        self.ran_out = False
        """Whether some work found that it, or one of its shares, had no time left."""

    @property
    def interrupted(self) -> bool:
        return self._interrupted[0]

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(self._end - time.perf_counter(), 0.0)

    @property
    def expired(self) -> bool:
        if self.remaining > 0:
            return False
        deadline: Deadline | None = self
        while deadline is not None and deadline is not NEVER:
            deadline.ran_out, deadline = True, deadline._parent
        return True

    def share(self, fraction: float) -> "Deadline":
        """A deadline for one step, which leaves time for the steps after it."""
        return self.within(self.remaining * fraction)

    def within(self, seconds: float) -> "Deadline":
        """A deadline after these seconds, or this one's if that is sooner."""
        step = Deadline(min(seconds, self.remaining))
        step._interrupted, step._parent = self._interrupted, self
        return step

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """The first Ctrl-C ends the search with its best answer; the second raises as usual."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def stop(*_: object) -> None:
            self._interrupted[0] = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


NEVER = Deadline()


class TimeBudget:
    """The seconds that all the stages of one step share. The clock stands still between them, while a person reads."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = self._left = seconds
        self._running: Deadline | None = None
        self.cut_short = False
        """Whether some stage used up its share."""

    def renew(self) -> None:
        """For a further request that belongs to no step, such as a shortlist."""
        self._left = self._seconds

    @contextmanager
    def overtime(self, seconds: float) -> Iterator[Deadline]:
        """Gives the stages inside these seconds, whatever is left of the budget."""
        outer, left = self._running, self._left
        self._running, self.cut_short = Deadline(seconds), True
        try:
            yield self._running
        finally:
            self._running, self._left = outer, left

    @contextmanager
    def stage(self, fraction: float = 1.0) -> Iterator[Deadline]:
        """A deadline at this share of what is left. Stages may nest."""
        outer = self._running
        self._running = whole = outer or Deadline(self._left)
        deadline = whole.share(fraction)
        try:
            yield deadline
        finally:
            self._running = outer
            self._left = None if self._seconds is None else whole.remaining
            self.cut_short |= deadline.expired
