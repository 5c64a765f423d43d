"""Runs independent tasks on Dask: in local processes, or on a cluster."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from regretopt import limits
from regretopt.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_functions: dict[bytes, Callable[[Any], Any]] = {}


def _call(packed: bytes, item: bytes) -> Any:
    """A worker unpacks the function once, since it may carry a whole problem."""
    if (key := hashlib.blake2b(packed).digest()) not in _functions:
        _functions.clear()
        _functions[key] = pickle.loads(packed)
    return _functions[key](pickle.loads(item))


@dataclass(frozen=True)
class Executor:
    """One worker is this process itself, so a script that uses the default needs no `__main__` guard."""

    workers: int | None = 1
    """None is one for each core."""
    scheduler: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        finished: Callable[[Result], None] = lambda _: None,
    ) -> list[Result]:
        """Results in order. `finished` sees each as soon as it comes."""
        import cloudpickle
        from dask.delayed import delayed

        limits.whole("workers", self.workers or 1, 1)
        results: dict[int, Result] = {}

        def arrived(at: int, result: Result) -> None:
            results[at] = result
            finished(result)
            self.progress(len(results), len(items))

        # As bytes, Dask passes arguments on without looking inside them.
        packed = delayed(cloudpickle.dumps(function), traverse=False)
        tasks = [delayed(_call)(packed, pickle.dumps(item)) for item in items]
        self.progress(0, len(items))
        if tasks:
            (self._locally if self.scheduler is None else self._on_cluster)(tasks, arrived)
        return [results[at] for at in range(len(items))]

    def _locally(self, tasks: list[Any], arrived: Callable[[int, Any], None]) -> None:
        from dask import config
        from dask.base import compute
        from dask.callbacks import Callback
        from dask.system import CPU_COUNT

        places, workers = {task.key: at for at, task in enumerate(tasks)}, min(self.workers or CPU_COUNT, len(tasks))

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
                compute(*tasks, optimize_graph=False, **settings)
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
