"""Errors as RFC 9457 problem details."""

import json
import logging
import re
import traceback
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.interview import StaleQuestionError
from regretopt.service.storage import cause_of

LOG = logging.getLogger("regretopt.service")
INTERVIEW_ID = re.compile(r"(?<![\w-])(?![a-z_]{32})[\w-]{32}(?![\w-])")


class Refusal(HTTPException):
    def __init__(self, status: int, detail: str, retry_after: int | None = None) -> None:
        super().__init__(status, detail, {"Retry-After": str(retry_after)} if retry_after else None)


def details(error: Exception) -> Response:
    extra: dict[str, Any] = {}
    match error:
        case HTTPException():
            status, detail = error.status_code, error.detail
        case RequestValidationError():
            fault = error.errors()[0]
            status, detail = 422, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        case InfeasibleError():
            # Private rules all go by one name, and their number is private too.
            detail = "\n".join(dict.fromkeys(str(error).split("\n")))
            status, extra = 409, {"conflict": list(dict.fromkeys(error.conflict)), "minimal": error.minimal}
        case OutOfTimeError():
            # Not 503: the server is well, and a proxy that sent it again would only spend the same time again.
            status, detail, extra = 422, str(error), {"out_of_time": True}
        case InputError():
            status, detail = 409 if isinstance(error, StaleQuestionError) else 422, str(error)
        case SQLAlchemyError():
            _log(f"the database failed: {cause_of(error)}")
            return details(Refusal(503, "the database is not available", retry_after=5))
        case _:
            _log(f"a request failed:\n{''.join(traceback.format_exception(error))}")
            status, detail = 500, "the server failed; nothing was lost"
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **extra}
    return Response(json.dumps(body), status, getattr(error, "headers", None), "application/problem+json")


def _log(message: str) -> None:
    LOG.error("%s", INTERVIEW_ID.sub("<id>", message))


def answer_errors_with_details(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return details(error)

    def catching(inner: ASGIApp) -> ASGIApp:
        """Starlette's own last resort would skip the other middleware, and leave the error to be logged whole."""

        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                await inner(scope, receive, send)
            except Exception as error:
                if scope["type"] != "http":
                    raise
                await details(error)(scope, receive, send)

        return call

    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
    app.add_middleware(catching)
