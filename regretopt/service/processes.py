"""Serves one listening socket from this process, and from as many others as are wanted."""

import gc
import logging
import multiprocessing
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

KEEP_ALIVE_SECONDS = 75
"""Longer than most people think, so that their connection stays with the process that has their interview in hand."""


def run(app: FastAPI, listener: socket.socket) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    gc.freeze()  # or every full collection would walk all that was loaded, while customers wait
    # An access log would record the ids that open people's interviews.
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_keep_alive=KEEP_ALIVE_SECONDS)
    uvicorn.Server(config).run([listener])


def start_others(count: int, make_app: Callable[[], FastAPI], listener: socket.socket) -> None:
    """Each loads afresh, since a solver's threads do not survive a fork. They end with this one, however it ends."""
    for _ in range(count):
        multiprocessing.get_context("spawn").Process(target=_assist, args=(make_app, listener), daemon=True).start()


def _assist(make_app: Callable[[], FastAPI], listener: socket.socket) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):
        run(make_app(), listener)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)  # every reply that was sent is on disk already
