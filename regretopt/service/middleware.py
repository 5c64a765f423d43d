"""What applies to every HTTP request: host and origin checks, security headers, and errors as problem details."""

import json
from collections.abc import Callable, Collection
from http import HTTPStatus
from ipaddress import IPv6Address
from urllib.parse import urlsplit

import idna
from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regretopt.errors import InputError
from regretopt.service.errors import ApiError, as_api_error

DEFAULT_PORTS = {"http": 80, "https": 443}
MOST_BODY_BYTES = 16_384
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src * data:; base-uri 'none'; frame-ancestors 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
ERROR_CODES = {
    403: "unknown_origin",
    404: "not_found unknown_problem unknown_interview unknown_statement unknown_committee unknown_member",
    409: "no_option stale_question already_answered stale_revision cannot_go_on "
    "clash no_members name_taken committee_full",
    421: "unknown_host",
    # Running out of time is not 503: the server is well, and a proxy that retried would only spend the time again.
    422: "invalid out_of_time too_many_rules key_reused short_key",
    429: "too_many_steps",
    500: "server_error",
    503: "busy deciding unhealthy database_unavailable",
}
STATUS_OF_CODE = {code: status for status, codes in ERROR_CODES.items() for code in codes.split()}
RETRY_AFTER_SECONDS = {"busy": 1, "deciding": 1, "unhealthy": 5, "database_unavailable": 5, "too_many_steps": 3600}
FRAMEWORK_CODES = {404: "not_found", 405: "not_found", 413: "too_large"}
"""The codes of the errors that are raised as `HTTPException`, before a request reaches its route."""


class Guard:
    """ASGI middleware that rejects unknown hosts, unknown origins and large bodies, and sets security headers."""

    def __init__(self, app: ASGIApp, hosts: Collection[str] | None, origins: Collection[str]) -> None:
        self._app, self._hosts, self._origins = app, hosts, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MOST_BODY_BYTES:
                raise HTTPException(413, f"a request's body is limited to {MOST_BODY_BYTES:,} bytes")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-store" if "/api/" in scope["path"] else "no-cache"
                MutableHeaders(scope=message).update({**HEADERS, "Cache-Control": caching})
            await send(message)

        error = self._header_error(Headers(scope=scope))
        await (_problem_details(error) if error else self._app)(scope, receive_limited, send_with_headers)

    def _header_error(self, headers: Headers) -> ApiError | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site could otherwise reach a loopback server by pointing its own name at 127.0.0.1.
        if self._hosts is not None and _if_valid(canonical_host, host) not in self._hosts:
            return ApiError("unknown_host", "this server does not answer to that name; add it with --allow-host")
        own = [_if_valid(canonical_origin, f"{scheme}://{host}") for scheme in DEFAULT_PORTS]
        is_own = headers.get("sec-fetch-site") == "same-origin" or origin in own
        if origin is not None and not is_own and origin not in self._origins:
            detail = "requests from other sites are refused; name this one with --allow-origin"
            return ApiError("unknown_origin", detail)
        return None


def canonical_host(text: str) -> str:
    """Returns a host's name in lower-case ASCII, without its port, which a proxy may change."""
    try:
        is_bare_ipv6 = text.count(":") > 1 and "[" not in text and "/" not in text
        name, _ = _name_and_port(f"[{text}]" if is_bare_ipv6 else text)
    except ValueError:
        raise InputError(f"a host is a name, such as advice.shop.example, not {text!r}") from None
    return name.removesuffix(".")


def canonical_origin(text: str) -> str:
    """Returns an origin as a browser writes it in the Origin header."""
    scheme, _, rest = text.strip().lower().partition("://")
    try:
        default, (name, port) = DEFAULT_PORTS[scheme], _name_and_port(rest.rstrip("/"))
    except (KeyError, ValueError):
        raise InputError(f"an origin is a scheme and a host, such as https://shop.example, not {text!r}") from None
    return f"{scheme}://{name}" + ("" if port in (None, default) else f":{port}")


def _name_and_port(authority: str) -> tuple[str, int | None]:
    parts = urlsplit(f"//{authority}")
    name = parts.hostname
    if not name or set(authority) & set("/?#@*, "):
        raise ValueError(authority)
    if ":" in name:
        return f"[{IPv6Address(name)}]", parts.port
    return name if name.isascii() else idna.encode(name, uts46=True).decode(), parts.port


def _if_valid(canonical: Callable[[str], str], text: str) -> str | None:
    try:
        return canonical(text)
    except InputError:
        return None


def add_error_handlers(app: FastAPI) -> None:
    """Makes the application answer every error with RFC 9457 problem details."""

    async def handle(_: Request, error: Exception) -> Response:
        return _problem_details(error)

    # Starlette's own handler for all exceptions would skip the other middleware, and log the error with its ids.
    def catch_all(inner: ASGIApp) -> ASGIApp:
        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                await inner(scope, receive, send)
            except Exception as error:
                if scope["type"] != "http":
                    raise
                await _problem_details(error)(scope, receive, send)

        return call

    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
    app.add_middleware(catch_all)


def _problem_details(raised: Exception) -> Response:
    if isinstance(raised, RequestValidationError):
        fault = raised.errors()[0]
        field = next((part for part in fault["loc"][1:] if isinstance(part, str)), None)
        raised = ApiError("invalid", f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}", field=field)
    if isinstance(raised, HTTPException):
        status, headers = raised.status_code, raised.headers
        error = ApiError(FRAMEWORK_CODES.get(status, "invalid"), raised.detail)
    else:
        error = as_api_error(raised)
        status, wait = STATUS_OF_CODE[error.code], RETRY_AFTER_SECONDS.get(error.code)
        headers = {"Retry-After": str(wait)} if wait else None
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": error.detail}
    body |= {"code": error.code, "retry": status >= 500, **jsonable_encoder({"reason": error.reason, **error.members})}
    return Response(json.dumps(body), status, headers, "application/problem+json")
