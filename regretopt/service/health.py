"""Whether a customer's answer would be taken and stored now."""

import asyncio
import multiprocessing
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor

from regretopt.service.refusals import LOG, Refusal
from regretopt.service.storage import Storage
from regretopt.service.workers import Workers

PATIENCE_SECONDS = 3.0
SILENT_SECONDS = 10.0
"""A worker without a heartbeat for this long does not count as serving."""


class Heartbeats:
    """When each worker process last showed that it takes requests, in memory that they all share."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._times, self._pids = multiprocessing.RawArray("d", count), multiprocessing.RawArray("q", count)

    def beat(self, slot: int) -> None:
        self._pids[slot], self._times[slot] = os.getpid(), time.monotonic()

    def clear(self, slot: int) -> None:
        self._times[slot] = 0.0

    def silence(self, slot: int) -> float | None:
        """Seconds since its last heartbeat. None before its first."""
        return time.monotonic() - last if (last := self._times[slot]) else None

    def serving(self) -> dict[int, int]:
        """Each serving worker's process id, by its slot."""
        silences = {slot: self.silence(slot) for slot in range(self.count)}
        return {slot: self._pids[slot] for slot, age in silences.items() if age is not None and age < SILENT_SECONDS}


class Health:
    def __init__(self, storage: Storage, workers: Workers) -> None:
        self._storage, self._workers = storage, workers
        self._thread = ThreadPoolExecutor(1, "health")
        self._probe: Future[None] | None = None

    async def check(self) -> None:
        """Checks that overlap share one probe, so a database that hangs holds one thread."""
        if self._workers.are_stalled:
            raise _unhealthy("every worker is held by a step that does not end")
        if self._probe is None or self._probe.done():
            self._probe = self._thread.submit(self._storage.probe)
        try:
            await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(self._probe)), PATIENCE_SECONDS)
        except TimeoutError:
            raise _unhealthy(f"the database took no write within {PATIENCE_SECONDS:g} seconds") from None


def _unhealthy(cause: str) -> Refusal:
    LOG.error("not healthy: %s", cause)
    return Refusal(503, cause, "unhealthy", retry_after=5)
