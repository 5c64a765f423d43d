"""Runs solves aside, so that no customer holds up another, and turns work away when too much is waiting."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from regretopt.service.metrics import Metrics
from regretopt.service.refusals import Refusal

Result = TypeVar("Result")
Job = tuple[Callable[[], Any], Future[Any]]

THREADS = 4
"""Steps that start side by side. More would only share the core and run out of time together."""
SLOW_SECONDS, MOST_THREADS = 0.5, 32
"""A step that has run this long lets another start beside it, up to so many in all."""
STALLED_SECONDS = 10.0
LINE = 32
"""Requests that one interview may have under way."""


class Workers:
    """Each interview's requests stand in a line of their own, which takes one thread and one place in the queue."""

    def __init__(self, most_waiting: int) -> None:
        self._threads, self._room = ThreadPoolExecutor(MOST_THREADS, "solve"), THREADS + most_waiting
        self._lines: dict[Hashable, deque[Job]] = {}
        self._started: dict[Hashable, float] = {}
        self._changed = threading.Condition()
        self.metrics = Metrics()

    async def run(self, name: str, work: Callable[[], Result], interview: str | None = None) -> Result:
        future: Future[Result] = Future()
        self._join(object() if interview is None else interview, (work, future))
        started, outcome = time.perf_counter(), "failed"
        try:
            result, outcome = await asyncio.wrap_future(future), "done"
            return result
        finally:
            self.metrics.seconds.labels(name, outcome).observe(time.perf_counter() - started)

    @property
    def are_stalled(self) -> bool:
        """Whether a new customer could not be served, because every place has long been held by the same steps."""
        with self._changed:
            is_full = len(self._lines) >= min(self._room, MOST_THREADS)
            return is_full and bool(self._started) and not self._younger_than(STALLED_SECONDS)

    def _younger_than(self, seconds: float) -> int:
        return sum(time.monotonic() - started < seconds for started in self._started.values())

    def _join(self, key: Hashable, job: Job) -> None:
        with self._changed:
            line = self._lines.get(key)
            if len(line) >= LINE if line else len(self._lines) >= self._room:
                self.metrics.turned_away.inc()
                raise Refusal(503, f"{'this interview' if line else 'the server'} is busy", "busy", retry_after=1)
            self._lines.setdefault(key, deque()).append(job)
            self.metrics.in_progress.inc()
            if not line:
                self._threads.submit(self._serve, key)

    def _serve(self, key: Hashable) -> None:
        with self._changed:
            while self._younger_than(SLOW_SECONDS) >= THREADS:
                self._changed.wait(SLOW_SECONDS / 5)
            self._started[key] = time.monotonic()
            work, future = self._lines[key][0]
        if not future.set_running_or_notify_cancel():
            return self._leave(key)
        try:
            result = work()
        except BaseException as error:
            self._leave(key)
            future.set_exception(error)
        else:
            self._leave(key)  # first, so that the customer's next request finds its place free
            future.set_result(result)

    def _leave(self, key: Hashable) -> None:
        with self._changed:
            del self._started[key]
            self._lines[key].popleft()
            self.metrics.in_progress.dec()
            if self._lines[key]:
                self._threads.submit(self._serve, key)  # behind everyone who is waiting already
            else:
                del self._lines[key]
            self._changed.notify()
