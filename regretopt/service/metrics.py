"""What `/metrics` reports, for one process or for all the workers behind a port."""

import os
from collections.abc import Iterator
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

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
