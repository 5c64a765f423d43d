"""The `Idempotency-Key` of the request in hand, by which a repeat is recognised."""

import hashlib
import json
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated

from fastapi import Header, Request

from regretopt.service.refusals import Refusal
from regretopt.service.storage import Receipt

SHORTEST_OPENING_KEY = 20
"""Whoever repeats the request that opened an interview learns its id."""


@dataclass(frozen=True)
class KeyedRequest:
    key: str
    fingerprint: str

    def receipt(self, interview: str) -> Receipt:
        return Receipt(_digest(interview, self.key), self.fingerprint)

    def opening_receipt(self) -> Receipt:
        if len(self.key) < SHORTEST_OPENING_KEY:
            detail = f"the Idempotency-Key of a new interview is {SHORTEST_OPENING_KEY} or more random characters"
            raise Refusal(422, f"{detail}, such as a UUID", "short_key")
        return self.receipt("")


KEYED_REQUEST: ContextVar[KeyedRequest | None] = ContextVar("keyed_request", default=None)


async def note_idempotency_key(
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(max_length=200, description="Makes a request that changes something safe to repeat.")
    ] = None,
) -> None:
    """A dependency of every route, so that none can forget it."""
    if not idempotency_key or request.method == "GET":
        KEYED_REQUEST.set(None)
        return
    target = request.scope["route"].name, request.path_params, request.url.query
    KEYED_REQUEST.set(KeyedRequest(idempotency_key, _digest(*target, (await request.body()).hex())))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
