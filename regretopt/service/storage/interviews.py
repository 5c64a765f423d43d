"""Runs one step of a stored interview, with its cache and idempotency keys.

Runs one step of a stored interview. The database is the truth, and what is held here is only a cache.
"""

import gc
import hashlib
import json
import re
import secrets
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Annotated, Any, TypeVar

import numpy as np
from fastapi import Header, Request

from regretopt.errors import InputError
from regretopt.interview.interview import Interview
from regretopt.service.errors import ApiError
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.storage.database import Outcome, Receipt, Storage, WriteConflict
from regretopt.spaces.base import Capability

View = TypeVar("View")

MOST_EVENTS = 600
MOST_CACHED, CACHE_BYTES = 200, 350e6
"""With what the allocator wastes, that is the 400 MB of the manual."""
SOLVER_BYTES = 5_000_000
"""Allowed for what a solver holds of an interview on a model, which Python cannot measure."""
RETRIES = 8


@dataclass
class _CacheEntry:
    problem: str = ""
    interview: Interview | None = None
    size: int = 0
    """In bytes."""


def _reachable(root: object, shared: Container[int] = ()) -> dict[int, object]:
    """The objects that `root` keeps alive, by their ids, without looking into those that are `shared`."""
    found: dict[int, object] = {}
    waiting = [root]
    while waiting:
        each = waiting.pop()
        if id(each) in found or id(each) in shared or isinstance(each, type | ModuleType):
            continue
        found[id(each)] = each
        if isinstance(each, np.ndarray):
            waiting.append(each.base)
        elif isinstance(each, FunctionType):
            waiting.append(each.__closure__)  # but not its module's globals
        else:
            waiting += gc.get_referents(each)
    return found


class StoredInterviews:
    def __init__(self, fronts: Mapping[str, PublicProblemView], storage: Storage) -> None:
        self.fronts, self.storage = fronts, storage
        self._cache: OrderedDict[str, _CacheEntry] = OrderedDict()
        self._lock = threading.Lock()
        loaded = _reachable([front.problem for front in fronts.values()])
        self._shared = {key: each for key, each in loaded.items() if not isinstance(each, str | int | float)}
        """What all interviews share. It is held here so that no other object can take one of its ids."""

    def front(self, name: str) -> PublicProblemView:
        if name not in self.fronts:
            raise ApiError(404, f"there is no problem {name!r}", "unknown_problem")
        return self.fronts[name]

    def _keep(self, key: str, entry: _CacheEntry) -> None:
        """Caches it as the latest, and drops the oldest until the rest fit.

        Its size is measured, since it varies tenfold with what the person has said.
        """
        if entry.interview is None:
            return
        entry.size = sum(map(sys.getsizeof, _reachable(entry.interview, self._shared).values()))
        entry.size += 0 if entry.interview.problem.space.can(Capability.LISTED) else SOLVER_BYTES
        with self._lock:
            self._cache[key] = entry
            size = sum(each.size for each in self._cache.values())
            while len(self._cache) > MOST_CACHED or (size > CACHE_BYTES and len(self._cache) > 1):
                size -= self._cache.popitem(last=False)[1].size

    @contextmanager
    def _entry(self, key: str) -> Iterator[_CacheEntry]:
        with self._lock:
            entry = self._cache.pop(key, _CacheEntry())
        try:
            yield entry
        finally:
            self._keep(key, entry)

    def begin(self, problem: str, interview: Interview, receipt: Receipt | None = None) -> str:
        """Raises WriteConflict if another worker has begun one with this receipt."""
        key = secrets.token_urlsafe(24)
        interview.ask()
        self.storage.create(key, problem, interview.to_dict(), receipt)
        self._keep(key, _CacheEntry(problem, interview))
        return key

    def step(
        self,
        key: str,
        act: Callable[[PublicProblemView, Interview], Any],
        view: Callable[[str, Interview, int | None], View],
        receipt: Receipt | None = None,
    ) -> View:
        """Whatever `act` adds, and the question that follows, are committed before the view is made.

        The view is told where those events begin. A request that has its receipt already is not carried out again.
        The workers run one interview's steps in turn.
        """
        with self._entry(_checked(key)) as entry:
            for _ in range(RETRIES):
                interview = self._current(key, entry)
                # In this order, the events cannot hold a step whose receipt was missed.
                if earlier := self.outcome(receipt):
                    interview = self._current(key, entry)
                stored = len(interview.events)
                try:
                    if not earlier:
                        act(self.front(entry.problem), interview)
                    if len(interview.events) > max(stored, MOST_EVENTS):
                        raise ApiError(
                            429,
                            "this interview has had too many steps; start a new one",
                            "too_many_steps",
                            retry_after=3600,
                        )
                    interview.ask()
                    added = [event.model_dump(mode="json") for event in interview.events[stored:]]
                    self.storage.append(key, stored, added, None if earlier else receipt)
                except BaseException as error:
                    if len(interview.events) > stored:
                        entry.interview = None  # it is ahead of the database
                    if isinstance(error, ApiError) and error.unmet:
                        self.storage.note_unmet(key, error.unmet)
                    if not isinstance(error, WriteConflict):
                        raise
                else:
                    return view(entry.problem, interview, earlier.position if earlier else stored if added else None)
            raise ApiError(503, "this interview is being changed elsewhere", "busy", retry_after=1)

    def outcome(self, receipt: Receipt | None) -> Outcome | None:
        if receipt is None or (earlier := self.storage.outcome(receipt)) is None:
            return None
        if earlier.fingerprint != receipt.fingerprint:
            raise ApiError(422, "this Idempotency-Key was used for another request", "key_reused")
        return earlier

    def _current(self, key: str, entry: _CacheEntry) -> Interview:
        found = self.storage.read(key, skip=len(entry.interview.events) if entry.interview else 0)
        if found is None:
            entry.interview = None
            raise _no_interview()
        entry.problem, record = found
        front = self.front(entry.problem)
        try:
            if entry.interview is None:
                entry.interview = Interview.from_dict(front.record(record), front.problem)
            elif record["events"]:
                entry.interview.catch_up(list(map(front.event, record["events"])))
        except InputError as error:
            if entry.interview is not None:  # only the whole log can show that it cannot go on
                entry.interview = None
                return self._current(key, entry)
            raise ApiError(409, f"this interview cannot go on: {error}", "cannot_go_on") from None
        return entry.interview

    def delete(self, key: str, missing_ok: bool = False) -> None:
        with self._lock:
            self._cache.pop(key, None)
        if not self.storage.delete(_checked(key)) and not missing_ok:
            raise _no_interview()


def _checked(key: str) -> str:
    """A database may reject other characters with an error of its own."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", key):
        raise _no_interview()
    return key


def _no_interview() -> ApiError:
    return ApiError(404, "there is no such interview; it may have been deleted", "unknown_interview")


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
            raise ApiError(422, f"{detail}, such as a UUID", "short_key")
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
