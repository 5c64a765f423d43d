"""Errors as RFC 9457 problem details."""

import json
import logging
import re
import traceback
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.interview import StaleQuestionError
from regretopt.service.storage.database import cause_of

LOG = logging.getLogger("regretopt.service")
INTERVIEW_ID = re.compile(r"(?<![\w-])(?![a-z_]{32})[\w-]{32}(?![\w-])")
PLAIN_CODES = {404: "not_found", 405: "not_found", 409: "conflict", 500: "server_error", 503: "busy"}


class ApiError(HTTPException):
    """`code` is for programs, and `members` are added to the problem detail."""

    def __init__(
        self, status: int, detail: str, code: str | None = None, *, retry_after: int | None = None, **members: Any
    ) -> None:
        super().__init__(status, detail, {"Retry-After": str(retry_after)} if retry_after else None)
        self.code, self.members = code or PLAIN_CODES.get(status, "invalid"), members
        self.unmet: list[dict[str, Any]] = []
        """Requirements that no option meets together, to be noted for the owner."""


def no_option_refusal(error: InfeasibleError, **members: Any) -> ApiError:
    # Private rules all go by one name, and their number is private too.
    detail, conflict = "\n".join(dict.fromkeys(str(error).split("\n"))), list(dict.fromkeys(error.conflict))
    return ApiError(409, detail, "no_option", conflict=conflict, minimal=error.minimal, **members)


def _refusal(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case HTTPException():
            return ApiError(error.status_code, error.detail)
        case RequestValidationError():
            fault = error.errors()[0]
            field = next((part for part in fault["loc"][1:] if isinstance(part, str)), None)
            return ApiError(422, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}", field=field)
        case InfeasibleError():
            return no_option_refusal(error)
        case OutOfTimeError():
            # Not 503: the server is well, and a proxy that sent it again would only spend the same time again.
            return ApiError(422, str(error), "out_of_time", out_of_time=True)
        case StaleQuestionError():
            return ApiError(409, str(error), "stale_question")
        case InputError():
            return ApiError(422, str(error))
        case SQLAlchemyError():
            _log(f"the database failed: {cause_of(error)}")
            return ApiError(503, "the database is not available", "database_unavailable", retry_after=5)
    _log(f"a request failed:\n{''.join(traceback.format_exception(error))}")
    return ApiError(500, "the server failed; nothing was lost")


def details(error: Exception) -> Response:
    refusal = _refusal(error)
    status, headers = refusal.status_code, refusal.headers or getattr(error, "headers", None)
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": refusal.detail}
    body |= {"code": refusal.code, "retry": status >= 500, **jsonable_encoder(refusal.members)}
    return Response(json.dumps(body), status, headers, "application/problem+json")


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
