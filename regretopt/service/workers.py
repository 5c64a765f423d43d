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
"""If it is set when a process starts, prometheus_client keeps that process's metrics in files in that folder."""

Result = TypeVar("Result")
Job = tuple[Callable[[], Any], Future[Any]]

THREADS = 4
"""How many jobs start at once. More would only share the core and run out of time together."""
SLOW_SECONDS, MOST_THREADS = 0.5, 32
"""A job that has run this long lets another start beside it, up to `MOST_THREADS` in all."""
STALLED_SECONDS = 10.0
MOST_PER_INTERVIEW = 32
"""How many requests one interview may have running or waiting."""


class Workers:
    """A bounded pool of threads that runs the jobs of each interview in turn.

    Each interview has its own queue, which takes at most one thread and counts once towards `most_waiting`.
    """

    def __init__(self, most_waiting: int) -> None:
        self._threads, self._capacity = ThreadPoolExecutor(MOST_THREADS, "solve"), THREADS + most_waiting
        self._queues: dict[Hashable, deque[Job]] = {}
        self._started: dict[Hashable, float] = {}
        self._changed = threading.Condition()
        self.metrics = Metrics()

    async def run(self, name: str, work: Callable[[], Result], interview: str | None = None) -> Result:
        """Runs `work` after the interview's earlier jobs, and times it under `name`. Raises `busy` when full."""
        future: Future[Result] = Future()
        self._enqueue(object() if interview is None else interview, (work, future))
        started, outcome = time.perf_counter(), "failed"
        try:
            result, outcome = await asyncio.wrap_future(future), "done"
            return result
        finally:
            self.metrics.seconds.labels(name, outcome).observe(time.perf_counter() - started)

    @property
    def are_stalled(self) -> bool:
        """Whether a new customer could not be served, because the same jobs have long filled the pool."""
        with self._changed:
            is_full = len(self._queues) >= min(self._capacity, MOST_THREADS)
            return is_full and bool(self._started) and not self._started_within(STALLED_SECONDS)

    def _started_within(self, seconds: float) -> int:
        """Counts the running jobs that started within the last so many seconds."""
        return sum(time.monotonic() - started < seconds for started in self._started.values())

    def _enqueue(self, key: Hashable, job: Job) -> None:
        with self._changed:
            queue = self._queues.get(key)
            if len(queue) >= MOST_PER_INTERVIEW if queue else len(self._queues) >= self._capacity:
                self.metrics.turned_away.inc()
                raise ApiError("busy", f"{'this interview' if queue else 'the server'} is busy")
            self._queues.setdefault(key, deque()).append(job)
            self.metrics.in_progress.inc()
            if not queue:
                self._threads.submit(self._run_next, key)

    def _run_next(self, key: Hashable) -> None:
        with self._changed:
            while self._started_within(SLOW_SECONDS) >= THREADS:
                self._changed.wait(SLOW_SECONDS / 5)
            self._started[key] = time.monotonic()
            work, future = self._queues[key][0]
        if not future.set_running_or_notify_cancel():
            return self._finish(key)
        try:
            result = work()
        except BaseException as error:
            self._finish(key)
            future.set_exception(error)
        else:
            self._finish(key)  # first, so that the customer's next request finds its place free
            future.set_result(result)

    def _finish(self, key: Hashable) -> None:
        with self._changed:
            del self._started[key]
            self._queues[key].popleft()
            self.metrics.in_progress.dec()
            if self._queues[key]:
                self._threads.submit(self._run_next, key)  # behind everyone who is waiting already
            else:
                del self._queues[key]
            self._changed.notify()


class Metrics:
    """The service's Prometheus metrics."""

    def __init__(self) -> None:
        self._own = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.in_progress = Gauge(
            "regretopt_steps_in_progress", "Running or waiting.", registry=registry, multiprocess_mode="livesum"
        )
        self.turned_away = Counter("regretopt_steps_turned_away", "Because the queue was full.", registry=registry)
        self.seconds = Histogram("regretopt_step_seconds", "Waiting included.", ["step", "outcome"], registry=registry)

    def text(self, workers: dict[int, int] | None) -> bytes:
        """Returns the exposition text. `workers` has the serving processes' ids by slot, or is None if there is one."""
        if workers is None:
            return generate_latest(self._own)
        registry = CollectorRegistry()
        MultiProcessCollector(registry, os.environ[FOLDER_VARIABLE])  # type: ignore[no-untyped-call]
        registry.register(_WorkerCollector(workers))
        return generate_latest(registry)


class _WorkerCollector:
    """Collects memory and CPU time under a `worker` label, since their sum would fall when a worker is replaced."""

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
