"""Runs solves aside, so that they never hold up other requests, and turns work away when too much is waiting."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from regretopt.service.refusals import Refusal

Result = TypeVar("Result")
THREADS = 4


class Workers:
    def __init__(self, most_waiting: int) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "solve")
        self._room, self._busy = THREADS + most_waiting, 0
        self.metrics = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge("regretopt_steps_in_progress", "Running or waiting.", registry=registry).set_function(lambda: self._busy)
        self._turned_away = Counter("regretopt_steps_turned_away", "Because the queue was full.", registry=registry)
        self._seconds = Histogram("regretopt_step_seconds", "Waiting included.", ["step", "outcome"], registry=registry)

    async def run(self, name: str, work: Callable[[], Result]) -> Result:
        if self._busy >= self._room:
            self._turned_away.inc()
            raise Refusal(503, "the server is busy", retry_after=1)
        self._busy += 1
        started, outcome = time.perf_counter(), "failed"
        try:
            result, outcome = await asyncio.wrap_future(self._threads.submit(work)), "done"
            return result
        finally:
            self._busy -= 1
            self._seconds.labels(name, outcome).observe(time.perf_counter() - started)
