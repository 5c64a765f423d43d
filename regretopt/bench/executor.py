"""Runs independent tasks in this process, in a pool of local processes, or on a Dask cluster."""

import hashlib
import multiprocessing
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import cloudpickle

from regretopt import limits
from regretopt.errors import InputError, RegretoptError

Item = TypeVar("Item")
Result = TypeVar("Result")
Receiver = Callable[[int, bytes], None]
"""Takes a task's index and what `_run_task` returned for it."""

FRUITLESS_ATTEMPTS = 3
"""Local workers are started again until they have died this many times in a row with no task finished."""

_functions: dict[bytes, Callable[[Any], Any]] = {}
"""A worker's latest function, by digest. It is unpickled only once, since it may carry a whole problem."""


@dataclass(frozen=True)
class Executor:
    """Says where independent runs, such as simulated interviews, are carried out.

    Attributes:
        workers: The number of local processes, or None for one on each core. With the default of 1 the work is done
            in this process. With more, a script needs an `if __name__ == "__main__"` guard.
        scheduler: The address of a Dask cluster to use in place of local processes. It needs `regretopt[cluster]`.
        progress: Called with the number of finished tasks and the number of all tasks.
    """

    workers: int | None = 1
    scheduler: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        finished: Callable[[Result], None] = lambda _: None,
    ) -> list[Result]:
        """Applies a function to every item. The tasks of a worker that dies are run again.

        Args:
            function: What to apply. It may be a lambda or a closure.
            items: The argument of each task.
            finished: Called with each result as soon as it arrives.

        Returns:
            The results, in the order of `items`.
        """
        limits.whole("workers", self.workers or 1, 1)
        results: dict[int, Result] = {}

        def record(at: int, result: Result) -> None:
            results[at] = result
            finished(result)
            self.progress(len(results), len(items))

        def receive(at: int, outcome: bytes) -> None:
            result, error = pickle.loads(outcome)
            if error is not None:
                raise error
            record(at, result)

        self.progress(0, len(items))
        if self.workers == 1 and self.scheduler is None:
            for at, item in enumerate(items):
                record(at, function(item))
        elif items:
            try:
                pickled, tasks = cloudpickle.dumps(function), list(map(cloudpickle.dumps, items))
            except (pickle.PicklingError, TypeError) as error:
                raise InputError(f"this work cannot be sent to other processes: {error}; use one worker") from None
            if self.scheduler is None:
                _run_locally(pickled, tasks, self.workers, receive)
            else:
                _run_on_cluster(pickled, tasks, self.scheduler, receive)
        return [results[at] for at in range(len(items))]


def _run_task(function: bytes, item: bytes) -> bytes:
    """Runs one task in a worker, and returns the pair (result, exception).

    Everything travels as cloudpickle's bytes, since plain pickle cannot send lambdas or locally defined classes.
    """
    try:
        if (key := hashlib.blake2b(function).digest()) not in _functions:
            _functions.clear()
            _functions[key] = pickle.loads(function)
        return cloudpickle.dumps((_functions[key](pickle.loads(item)), None))
    except Exception as error:
        return cloudpickle.dumps((None, error))


def _run_locally(function: bytes, items: list[bytes], workers: int | None, receive: Receiver) -> None:
    """Runs tasks in local processes. One dead worker breaks a pool, so a new pool takes the tasks that are left."""
    from loky import cpu_count  # unlike os.cpu_count, it respects a container's CPU quota

    workers = min(workers or cpu_count(), len(items))
    if workers == 1:
        for at, item in enumerate(items):
            receive(at, _run_task(function, item))
        return
    left, fruitless = dict(enumerate(items)), 0
    while left:
        if fruitless == FRUITLESS_ATTEMPTS:
            raise RegretoptError("worker processes keep dying, perhaps for lack of memory; try fewer workers")
        before = len(left)
        # Forking would copy the locks of solvers' threads.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
        try:
            with suppress(BrokenProcessPool):
                futures = {pool.submit(_run_task, function, item): at for at, item in left.items()}
                for future in as_completed(futures):
                    receive(futures[future], future.result())
                    del left[futures[future]]
        finally:
            pool.shutdown(cancel_futures=True)
        fruitless = fruitless + 1 if len(left) == before else 0


def _run_on_cluster(function: bytes, items: list[bytes], scheduler: str, receive: Receiver) -> None:
    """Runs tasks on a Dask cluster, whose scheduler gives a lost worker's tasks to the others."""
    try:
        import distributed
        from dask.delayed import delayed
    except ModuleNotFoundError:
        raise InputError("running on a cluster needs Dask: install regretopt[cluster]") from None
    try:
        client = distributed.Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler {scheduler}: {error}") from None
    with client:
        shared = delayed(function, traverse=False)  # sent once for all tasks
        tasks = [delayed(_run_task)(shared, item) for item in items]
        futures = {future: at for at, future in enumerate(client.compute(tasks))}
        for future in distributed.as_completed(futures, loop=client.loop):
            receive(futures[future], future.result())
