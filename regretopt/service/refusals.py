"""Errors as RFC 9457 problem details."""

import json
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from regretopt.errors import InfeasibleError, InputError
from regretopt.interview.interview import StaleQuestionError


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
            status, detail, extra = 409, str(error), {"conflict": error.conflict}
        case InputError():
            status, detail = 409 if isinstance(error, StaleQuestionError) else 422, str(error)
        case OperationalError() | TimeoutError():
            return details(Refusal(503, "the database is not available", retry_after=5))
        case _:
            status, detail = 500, "the server failed; nothing was lost"
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **extra}
    return Response(json.dumps(body), status, getattr(error, "headers", None), "application/problem+json")


def answer_errors_with_details(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return details(error)

    for kind in (
        HTTPException,
        RequestValidationError,
        InputError,
        InfeasibleError,
        OperationalError,
        TimeoutError,
        Exception,
    ):
        app.add_exception_handler(kind, handle)
