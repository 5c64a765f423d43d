"""Runs solves in a bounded pool of threads, and keeps the metrics."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from regretopt.service.errors import ApiError

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Where it is set as a process starts, prometheus_client keeps that process's figures in files there."""


class Metrics:
    def __init__(self) -> None:
        self._own = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.in_progress = Gauge(
            "regretopt_steps_in_progress", "Running or waiting.", registry=registry, multiprocess_mode="livesum"
        )
        self.turned_away = Counter("regretopt_steps_turned_away", "Because the queue was full.", registry=registry)
        self.seconds = Histogram("regretopt_step_seconds", "Waiting included.", ["step", "outcome"], registry=registry)

    def text(self, workers: dict[int, int] | None) -> bytes:
        """`workers` are the process ids of those that are serving, by their numbers. None if this is the only one."""
        if workers is None:
            return generate_latest(self._own)
        registry = CollectorRegistry()
        MultiProcessCollector(registry, os.environ[FOLDER_VARIABLE])  # type: ignore[no-untyped-call]
        registry.register(_WorkerCollector(workers))
        return generate_latest(registry)


class _WorkerCollector:
    """Memory and CPU time stay apart under a `worker` label, since a sum would fall when one is replaced."""

    def __init__(self, workers: dict[int, int]) -> None:
        self._workers = workers

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for worker, pid in self._workers.items():
            for own in ProcessCollector(pid=partial(int, pid), registry=None).collect():
                family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
                for sample in own.samples:
                    family.add_sample(sample.name, {"worker": str(worker)}, sample.value)
        yield from families.values()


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
                raise ApiError(503, f"{'this interview' if line else 'the server'} is busy", "busy", retry_after=1)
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
