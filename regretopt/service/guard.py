"""What every request must pass, and the headers that every response gets."""

from collections.abc import Callable, Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regretopt.errors import InputError
from regretopt.service import addresses
from regretopt.service.refusals import Refusal, details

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
                raise Refusal(413, f"a request's body is limited to {MOST_BODY_BYTES:,} bytes", "too_large")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-store" if "/api/" in scope["path"] else "no-cache"
                MutableHeaders(scope=message).update({**HEADERS, "Cache-Control": caching})
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        await (details(refusal) if refusal else self._app)(scope, receive_limited, send_with_headers)

    def _refusal(self, headers: Headers) -> Refusal | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site could otherwise reach a loopback server by pointing its own name at 127.0.0.1.
        if self._hosts is not None and _spelt(addresses.host_name, host) not in self._hosts:
            return Refusal(421, "this server does not answer to that name; add it with --allow-host", "unknown_host")
        own = [_spelt(addresses.origin, f"{scheme}://{host}") for scheme in addresses.DEFAULT_PORTS]
        is_own = headers.get("sec-fetch-site") == "same-origin" or origin in own
        if origin is not None and not is_own and origin not in self._origins:
            return Refusal(
                403, "requests from other sites are refused; name this one with --allow-origin", "unknown_origin"
            )
        return None


def _spelt(spell: Callable[[str], str], text: str) -> str | None:
    try:
        return spell(text)
    except InputError:
        return None
