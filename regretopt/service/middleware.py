"""Checks every request's host and origin, and sets the headers of every response."""

from collections.abc import Callable, Collection
from ipaddress import IPv6Address
from urllib.parse import urlsplit

import idna
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regretopt.errors import InputError
from regretopt.service.errors import ApiError, details

DEFAULT_PORTS = {"http": 80, "https": 443}


def host_name(text: str) -> str:
    """Without its port, which a proxy may change."""
    try:
        is_bare_ipv6 = text.count(":") > 1 and "[" not in text and "/" not in text
        name, _ = _name_and_port(f"[{text}]" if is_bare_ipv6 else text)
    except ValueError:
        raise InputError(f"a host is a name, such as advice.shop.example, not {text!r}") from None
    return name.removesuffix(".")


def canonical_origin(text: str) -> str:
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


MOST_BODY_BYTES = 16_384
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src * data:; base-uri 'none'; frame-ancestors 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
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
                raise ApiError(413, f"a request's body is limited to {MOST_BODY_BYTES:,} bytes", "too_large")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-store" if "/api/" in scope["path"] else "no-cache"
                MutableHeaders(scope=message).update({**HEADERS, "Cache-Control": caching})
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        await (details(refusal) if refusal else self._app)(scope, receive_limited, send_with_headers)

    def _refusal(self, headers: Headers) -> ApiError | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site could otherwise reach a loopback server by pointing its own name at 127.0.0.1.
        if self._hosts is not None and _spelt(host_name, host) not in self._hosts:
            return ApiError(421, "this server does not answer to that name; add it with --allow-host", "unknown_host")
        own = [_spelt(canonical_origin, f"{scheme}://{host}") for scheme in DEFAULT_PORTS]
        is_own = headers.get("sec-fetch-site") == "same-origin" or origin in own
        if origin is not None and not is_own and origin not in self._origins:
            return ApiError(
                403, "requests from other sites are refused; name this one with --allow-origin", "unknown_origin"
            )
        return None


def _spelt(spell: Callable[[str], str], text: str) -> str | None:
    try:
        return spell(text)
    except InputError:
        return None
