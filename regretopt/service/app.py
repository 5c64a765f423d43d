"""Builds the web application: the API, the page, the health check and the metrics."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from regretopt.errors import InputError, located, one_of
from regretopt.explain.messages import ENGLISH
from regretopt.io.files import read_json
from regretopt.problem import Problem
from regretopt.service.core import Service
from regretopt.service.middleware import Guard, add_error_handlers, canonical_host, canonical_origin
from regretopt.service.processes import Health, Heartbeats
from regretopt.service.routes import api_routes

STATIC = Path(__file__).with_name("static")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
PLACEHOLDER = re.compile(r"\{\w+\}")
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}


class _PageFiles(StaticFiles):
    """Serves the page with fixed media types. The system's may call a script text/plain, which browsers reject."""

    def file_response(self, full_path: Any, *arguments: Any, **settings: Any) -> Response:
        response = super().file_response(full_path, *arguments, **settings)
        if media_type := MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response


def create_app(
    problems: Mapping[str, Problem],
    database: str = "regretopt.db",
    *,
    priors: Mapping[str, Any] | None = None,
    shape: Literal["curved", "straight"] | None = None,
    origins: Collection[str] = (),
    hosts: Collection[str] | None = LOOPBACK_NAMES,
    wording: Path | None = None,
    queue: int = 64,
    time_budget: float | None = 2.0,
    heartbeats: Heartbeats | None = None,
) -> FastAPI:
    """Creates the service as an ASGI application.

    Args:
        problems: The problems to serve, by the names that clients use.
        database: An SQLite file, a PostgreSQL URL, or PostgreSQL's keyword settings. It is migrated if need be.
        priors: Fitted priors, or their files, by the name of their problem.
        shape: Whether value functions may be curved or must be straight, as for `Interview`.
        origins: The other sites whose pages may call the service.
        hosts: The names that the service answers to, or None for any.
        wording: A JSON file with a translation of some or all of the page's sentences.
        queue: How many interviews may wait for a thread before further requests are turned away.
        time_budget: The seconds that one step of an interview may take, or None for no limit.
        heartbeats: The heartbeats of the worker processes, if this is one of several.
    """
    origins = [canonical_origin(origin) for origin in origins]
    hosts = None if hosts is None else [canonical_host(host) for host in hosts]
    texts = _wording(wording)
    service = Service.of(problems, database, priors=priors, shape=shape, queue=queue, time_budget=time_budget)
    storage, workers = service.storage, service.workers
    checker = Health(storage, workers)
    # The interactive API pages are off because they load scripts from other sites.
    app = FastAPI(title="regretopt", docs_url=None, redoc_url=None)
    app.include_router(api_routes(service))

    @app.get("/health")
    async def health() -> dict[str, str]:
        await checker.check()
        if heartbeats and (serving := len(heartbeats.serving())) < heartbeats.count:
            return {"status": "degraded", "detail": f"{serving} of {heartbeats.count} workers are serving"}
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        text = workers.metrics.text(heartbeats.serving() if heartbeats else None)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html", media_type=MEDIA_TYPES[".html"])

    @app.get("/committee", include_in_schema=False)
    async def committee_page() -> Response:
        return FileResponse(STATIC / "committee.html", media_type=MEDIA_TYPES[".html"])

    @app.get("/static/wording.json", include_in_schema=False)
    async def page_wording() -> dict[str, str]:
        return texts

    app.mount("/static", _PageFiles(directory=STATIC))
    add_error_handlers(app)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["*"],
        allow_headers=["Idempotency-Key"],
        expose_headers=["Retry-After"],
    )
    app.add_middleware(Guard, hosts=hosts, origins=origins)
    return app


def _wording(path: Path | None) -> dict[str, str]:
    """Returns the page's sentences: English, except for those in the translation at `path`."""
    texts = dict(ENGLISH)
    if path is None:
        return texts
    with located(path):
        given = read_json(path)
        if not isinstance(given, dict) or not all(isinstance(text, str) for text in given.values()):
            raise InputError("the wording is one object of texts")
        for key, text in given.items():
            known = PLACEHOLDER.findall(texts[one_of("key", key, texts)])
            with located(key):
                for placeholder in PLACEHOLDER.findall(text):
                    one_of("placeholder", placeholder, known)
        return texts | given
