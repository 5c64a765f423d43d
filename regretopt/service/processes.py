"""Serves one socket from one process or several, and reports their health."""

import asyncio
import ctypes
import gc
import logging
import multiprocessing
import os
import platform
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.process import BaseProcess

import uvicorn
from fastapi import FastAPI
from prometheus_client.multiprocess import mark_process_dead

from regretopt.service.errors import LOG, ApiError
from regretopt.service.storage.database import Storage
from regretopt.service.workers import FOLDER_VARIABLE, Workers

PATIENCE_SECONDS = 3.0
"""How long a health check waits for the database."""
SILENT_SECONDS = 10.0
"""A worker without a heartbeat for this long does not count as serving."""
KEEP_ALIVE_SECONDS = 75
"""Longer than most people take to answer, so they stay connected to the process that has their interview cached."""
HUNG_SECONDS = 60.0
"""A worker without a heartbeat for this long is killed."""
RESTART_SECONDS = 5.0
"""The least time between two starts of one worker, in case it cannot start at all."""
M_ARENA_MAX = -8
"""The option of glibc's `mallopt` that limits the number of heaps."""
LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
SPAWN = multiprocessing.get_context("spawn")
"""Each worker loads afresh, since a solver's threads do not survive a fork."""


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
        """Returns the seconds since a worker's last heartbeat, or None before its first."""
        return time.monotonic() - last if (last := self._times[slot]) else None

    def serving(self) -> dict[int, int]:
        """Returns each serving worker's process id, by its slot."""
        silences = {slot: self.silence(slot) for slot in range(self.count)}
        return {slot: self._pids[slot] for slot, age in silences.items() if age is not None and age < SILENT_SECONDS}


class Health:
    """Checks that the worker threads are not stuck and that the database takes writes."""

    def __init__(self, storage: Storage, workers: Workers) -> None:
        self._storage, self._workers = storage, workers
        self._thread = ThreadPoolExecutor(1, "health")
        self._probe: Future[None] | None = None

    async def check(self) -> None:
        """Raises `unhealthy` on a fault. Concurrent checks share one probe, so a hung database holds one thread."""
        if self._workers.are_stalled:
            raise _unhealthy("every worker is held by a step that does not end")
        if self._probe is None or self._probe.done():
            self._probe = self._thread.submit(self._storage.probe)
        try:
            await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(self._probe)), PATIENCE_SECONDS)
        except TimeoutError:
            raise _unhealthy(f"the database took no write within {PATIENCE_SECONDS:g} seconds") from None


def _unhealthy(cause: str) -> ApiError:
    LOG.error("not healthy: %s", cause)
    return ApiError("unhealthy", cause)


def listen(host: str, port: int) -> socket.socket:
    """Opens the listening socket, which all worker processes share."""
    bound = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # asyncio sets TCP_NODELAY only on a socket that names its protocol. Without it each reply waits 40 ms for an ACK.
    return socket.socket(bound.family, bound.type, socket.IPPROTO_TCP, bound.detach())


def run(app: FastAPI, listener: socket.socket, each_second: Callable[[], None] = lambda: None) -> None:
    """Serves the application in this process until it is told to stop."""

    async def notify() -> None:
        each_second()

    logging.basicConfig(format=LOG_FORMAT)
    _share_one_heap()
    gc.freeze()  # or every full collection would walk all that was loaded, while customers wait
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # it would record the ids that open people's interviews
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        callback_notify=notify,
        timeout_notify=-sys.maxsize,  # at every tick, even after the clock was set back
    )
    uvicorn.Server(config).run([listener])


def _share_one_heap() -> None:
    """Makes all threads allocate from one heap.

    glibc gives each thread its own, and what is freed in one is of no use to the others. So interviews that have left
    the cache would go on taking memory. Python's threads run in turn, and gain nothing from heaps of their own.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


class Supervisor:
    """Keeps a number of worker processes serving, and serves nothing itself.

    uvicorn's own supervisor would stop every worker when one replacement fails to start, and tells them nothing of
    each other, which `/health` needs.
    """

    def __init__(self, count: int, make_app: Callable[..., FastAPI], listener: socket.socket) -> None:
        """`make_app` takes the keyword `heartbeats`."""
        self._make_app, self._listener = make_app, listener
        self._heartbeats = Heartbeats(count)
        self._workers: dict[int, BaseProcess] = {}
        self._started = [0.0] * count

    def run(self, when_serving: Callable[[], None]) -> None:
        """Runs until SIGTERM or Ctrl-C. If a worker ends before all are serving, this exits with its code."""
        logging.basicConfig(format=LOG_FORMAT)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with tempfile.TemporaryDirectory(prefix="regretopt-metrics-") as folder:
            os.environ[FOLDER_VARIABLE] = folder
            try:
                self._start_all()
                when_serving()
                while True:
                    time.sleep(0.2)
                    for slot in range(len(self._started)):
                        self._replace_if_dead(slot)
            finally:
                for worker in self._workers.values():
                    worker.terminate()
                for worker in self._workers.values():
                    worker.join(HUNG_SECONDS)
                    worker.kill()

    def _start_all(self) -> None:
        """Starts one worker and then the rest, so that a fault in the instances or the database is reported once."""
        for slots in (range(1), range(1, len(self._started))):
            for slot in slots:
                self._start(slot)
            while any(self._heartbeats.silence(slot) is None for slot in slots):
                time.sleep(0.05)
                for worker in self._workers.values():
                    if worker.exitcode is not None:
                        sys.exit(max(worker.exitcode, 1))

    def _start(self, slot: int) -> None:
        worker = SPAWN.Process(target=_work, args=(self._make_app, self._listener, self._heartbeats, slot))
        worker.start()
        self._workers[slot], self._started[slot] = worker, time.monotonic()

    def _replace_if_dead(self, slot: int) -> None:
        if (worker := self._workers.get(slot)) is None:
            if time.monotonic() - self._started[slot] >= RESTART_SECONDS:
                self._start(slot)
        elif worker.exitcode is not None:
            self._heartbeats.clear(slot)
            mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
            del self._workers[slot]
            LOG.error("worker %d ended with exit code %d, and will be replaced", slot, worker.exitcode)
        elif (self._heartbeats.silence(slot) or 0) > HUNG_SECONDS:
            worker.kill()


def _work(make_app: Callable[..., FastAPI], listener: socket.socket, heartbeats: Heartbeats, slot: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):
        run(make_app(heartbeats=heartbeats), listener, lambda: heartbeats.beat(slot))


def _end_with_parent() -> None:
    """Waits for the supervisor to die, and then ends this worker."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)
    os._exit(0)  # every reply that was sent is on disk already
