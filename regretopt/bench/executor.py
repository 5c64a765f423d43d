"""Runs independent tasks on Dask: in local processes, or on a cluster."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from regretopt import limits
from regretopt.errors import InputError, RegretoptError

Item = TypeVar("Item")
Result = TypeVar("Result")

FRUITLESS_ATTEMPTS = 3
"""Local workers are started again until they have died this many times in a row with no task finished."""

_functions: dict[bytes, Callable[[Any], Any]] = {}


def _call(packed: bytes, item: bytes) -> Any:
    """A worker unpacks the function once, since it may carry a whole problem."""
    if (key := hashlib.blake2b(packed).digest()) not in _functions:
        _functions.clear()
        _functions[key] = pickle.loads(packed)
    return _functions[key](pickle.loads(item))


def _tasks(function: Callable[[Item], Any], items: Sequence[Item]) -> list[Any]:
    """As bytes, Dask passes arguments on without looking inside them."""
    import cloudpickle
    from dask.delayed import delayed

    try:
        packed = delayed(cloudpickle.dumps(function), traverse=False)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"this work cannot be sent to other processes: {error}; use one worker") from None
    return [delayed(_call)(packed, pickle.dumps(item)) for item in items]


@dataclass(frozen=True)
class Executor:
    """One worker is this process itself, so a script that uses the default needs no `__main__` guard."""

    workers: int | None = 1
    """None is one for each core."""
    scheduler: str | None = None
    """The address of a Dask cluster to use in their place."""
    progress: Callable[[int, int], None] = lambda done, total: None
    """Called with the number of tasks done, and of all."""

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        finished: Callable[[Result], None] = lambda _: None,
    ) -> list[Result]:
        """Results in order. `finished` sees each as soon as it comes."""
        limits.whole("workers", self.workers or 1, 1)
        results: dict[int, Result] = {}

        def arrived(at: int, result: Result) -> None:
            results[at] = result
            finished(result)
            self.progress(len(results), len(items))

        self.progress(0, len(items))
        if self.workers == 1 and self.scheduler is None:
            for at, item in enumerate(items):
                arrived(at, function(item))
        elif items:
            (self._locally if self.scheduler is None else self._on_cluster)(_tasks(function, items), arrived)
        return [results[at] for at in range(len(items))]

    def _locally(self, tasks: list[Any], arrived: Callable[[int, Any], None]) -> None:
        """One lost worker breaks the whole pool, so a new pool takes the tasks that are left."""
        from dask.system import CPU_COUNT

        left, workers, fruitless = dict(enumerate(tasks)), min(self.workers or CPU_COUNT, len(tasks)), 0

        def finished(at: int, result: Any) -> None:
            del left[at]
            arrived(at, result)

        while left:
            if fruitless == FRUITLESS_ATTEMPTS:
                raise RegretoptError("worker processes keep dying, perhaps for lack of memory; try fewer workers")
            before = len(left)
            with suppress(BrokenProcessPool):
                self._in_pool(dict(left), workers, finished)
            fruitless = fruitless + 1 if len(left) == before else 0

    def _in_pool(self, tasks: dict[int, Any], workers: int, arrived: Callable[[int, Any], None]) -> None:
        from dask import config
        from dask.base import compute
        from dask.callbacks import Callback

        places = {task.key: at for at, task in tasks.items()}

        def after(key: str, result: Any, *_: Any) -> None:
            if key in places:
                arrived(places[key], result)

        settings = (
            {"scheduler": "processes", "num_workers": workers, "chunksize": 1} if workers > 1 else {"scheduler": "sync"}
        )
        try:
            with (
                Callback(posttask=after),
                config.set({"multiprocessing.context": "spawn", "optimization.fuse.active": False}),
            ):
                compute(*tasks.values(), optimize_graph=False, **settings)
        except Exception as error:
            raise getattr(error, "exception", error) from None  # Dask wraps it with the worker's traceback

    def _on_cluster(self, tasks: list[Any], arrived: Callable[[int, Any], None]) -> None:
        """The scheduler gives a lost worker's tasks to the others."""
        from distributed import Client, as_completed

        try:
            client = Client(self.scheduler, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler {self.scheduler}: {error}") from None
        with client:
            places = {future: at for at, future in enumerate(client.compute(tasks))}
            for future in as_completed(places, loop=client.loop):
                arrived(places[future], future.result())
