"""Whether a customer's answer would be taken and stored now."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

from regretopt.service.refusals import LOG, Refusal
from regretopt.service.storage import Storage
from regretopt.service.workers import Workers

PATIENCE_SECONDS = 3.0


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
