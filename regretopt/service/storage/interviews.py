"""Loads and updates stored interviews. The database is the source of truth, and this process keeps only a cache."""

import gc
import hashlib
import json
import sys
import threading
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache

from regretopt.errors import InputError
from regretopt.interview.interview import Interview
from regretopt.service.errors import ApiError
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.storage.database import TOKEN, Outcome, Receipt, Storage, WriteConflict, new_token
from regretopt.spaces.base import Capability

Result = TypeVar("Result")

MOST_EVENTS = 600
MOST_CACHED = 200
CACHE_BYTES = 350e6
SOLVER_BYTES = 5_000_000
"""An allowance for the solver's memory in an interview on a model, which Python cannot measure."""
RETRIES = 8
SHORTEST_CREATION_KEY = 20
"""Whoever repeats the request that created an interview learns its id, so that key must be hard to guess."""


class StoredInterview(NamedTuple):
    """An interview that is up to date with the database."""

    id: str
    problem: str
    public: PublicProblemView
    interview: Interview
    first_added: int | None = None
    """The position of the first event that the current request added, if it added any."""


class IdempotencyKey(NamedTuple):
    """A client's key that makes a request safe to repeat."""

    value: str
    fingerprint: str
    """A `digest` of the request, which shows if the key is used again for a different one."""

    def receipt(self, interview: str) -> Receipt:
        """Returns what is stored of a request on this interview."""
        return Receipt(digest(interview, self.value), self.fingerprint)

    def creation_receipt(self) -> Receipt:
        """Returns what is stored of a request that creates an interview or a committee."""
        if len(self.value) < SHORTEST_CREATION_KEY:
            detail = f"the Idempotency-Key of a new interview is {SHORTEST_CREATION_KEY} or more random characters"
            raise ApiError("short_key", f"{detail}, such as a UUID")
        return self.receipt("")


@dataclass
class _CacheEntry:
    problem: str = ""
    interview: Interview | None = None
    size: float = 0


class StoredInterviews:
    """The interviews in a database, of which the most recently used stay in memory."""

    def __init__(self, problems: Mapping[str, PublicProblemView], storage: Storage) -> None:
        self._problems, self._storage = problems, storage
        self._cache: LRUCache[str, _CacheEntry] = LRUCache(CACHE_BYTES, getsizeof=lambda entry: entry.size)
        self._lock = threading.Lock()
        self.ask: Callable[[str, Interview], object] = lambda key, interview: interview.ask()
        """Chooses the next question of the interview with this id. `Committees` replaces it to aim its members'."""
        loaded = _reachable([public.problem for public in problems.values()])
        self._shared = {key: each for key, each in loaded.items() if not isinstance(each, str | int | float)}
        """The objects that all interviews share. Holding them stops any other object from taking one of their ids."""

    def public(self, problem: str) -> PublicProblemView:
        """Returns the public view of the problem with this name."""
        if problem not in self._problems:
            raise ApiError("unknown_problem", f"there is no problem {problem!r}")
        return self._problems[problem]

    def create(self, problem: str, interview: Interview, receipt: Receipt | None = None) -> str:
        """Stores a new interview with its first question, and returns its id.

        Raises:
            WriteConflict: Another worker has created one with this receipt.
        """
        key = new_token()
        interview.ask()
        self._storage.create(key, problem, interview.to_dict(), receipt)
        self._put_in_cache(key, _CacheEntry(problem, interview))
        return key

    def update(
        self,
        key: str,
        apply: Callable[[PublicProblemView, Interview], object],
        result: Callable[[StoredInterview], Result],
        receipt: Receipt | None = None,
    ) -> Result:
        """Calls `apply`, commits the events that it adds with the next question, and then returns `result`.

        `apply` is skipped if the receipt is already stored, and called again if another process wrote first. Within
        a process, the caller must run the updates of one interview in turn.
        """
        with self._lock:
            entry = self._cache.pop(key, _CacheEntry())
        try:
            return result(self._commit(key, entry, apply, receipt))
        finally:
            self._put_in_cache(key, entry)

    def outcome(self, receipt: Receipt | None) -> Outcome | None:
        """Returns what an earlier request with this receipt did, if there was one."""
        if receipt is None or (earlier := self._storage.outcome(receipt)) is None:
            return None
        if earlier.fingerprint != receipt.fingerprint:
            raise key_reused()
        return earlier

    def delete(self, key: str, missing_ok: bool = False) -> None:
        with self._lock:
            self._cache.pop(key, None)
        if not TOKEN.fullmatch(key) or not (self._storage.delete(key) or missing_ok):
            raise _no_interview()

    def _commit(
        self,
        key: str,
        entry: _CacheEntry,
        apply: Callable[[PublicProblemView, Interview], object],
        receipt: Receipt | None,
    ) -> StoredInterview:
        for _ in range(RETRIES):
            interview = self._load(key, entry)
            # The receipt is read after the events, so they cannot include a step whose receipt was missed.
            if earlier := self.outcome(receipt):
                interview = self._load(key, entry)
            public, stored = self.public(entry.problem), len(interview.events)
            try:
                if not earlier:
                    apply(public, interview)
                if len(interview.events) > max(stored, MOST_EVENTS):
                    raise ApiError("too_many_steps", "this interview has had too many steps; start a new one")
                self.ask(key, interview)
                added = [event.model_dump(mode="json") for event in interview.events[stored:]]
                self._storage.append(key, stored, added, None if earlier else receipt)
            except BaseException as error:
                if len(interview.events) > stored:
                    entry.interview = None  # it is ahead of the database
                if isinstance(error, ApiError) and error.unmet:
                    self._storage.note_unmet(key, error.unmet)
                if not isinstance(error, WriteConflict):
                    raise
            else:
                first_added = earlier.position if earlier else stored if added else None
                return StoredInterview(key, entry.problem, public, interview, first_added)
        raise ApiError("busy", "this interview is being changed elsewhere")

    def _load(self, key: str, entry: _CacheEntry) -> Interview:
        """Brings a cache entry up to date, reading only the events that it lacks."""
        known = len(entry.interview.events) if entry.interview else 0
        if not TOKEN.fullmatch(key) or (found := self._storage.read(key, skip=known)) is None:
            entry.interview = None
            raise _no_interview()
        entry.problem, record = found
        public = self.public(entry.problem)
        try:
            if entry.interview is None:
                entry.interview = Interview.from_dict(public.record(record), public.problem)
            elif record["events"]:
                entry.interview.catch_up(list(map(public.event, record["events"])))
        except InputError as error:
            if entry.interview is not None:  # only a replay of the whole log can show that it cannot go on
                entry.interview = None
                return self._load(key, entry)
            raise ApiError("cannot_go_on", f"this interview cannot go on: {error}") from None
        return entry.interview

    def _put_in_cache(self, key: str, entry: _CacheEntry) -> None:
        """Caches an interview by its measured size, which varies tenfold with what the person has said."""
        if entry.interview is None:
            return
        size = sum(map(sys.getsizeof, _reachable(entry.interview, self._shared).values()))
        size += 0 if entry.interview.problem.space.can(Capability.LISTED) else SOLVER_BYTES
        # The floor limits the number of entries, and the ceiling lets even the largest interview be cached alone.
        entry.size = min(max(size, CACHE_BYTES // MOST_CACHED), CACHE_BYTES)
        with self._lock:
            self._cache[key] = entry


def digest(*parts: object) -> str:
    """Returns the SHA-256 hash of some JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def key_reused() -> ApiError:
    return ApiError("key_reused", "this Idempotency-Key was used for another request")


def _no_interview() -> ApiError:
    return ApiError("unknown_interview", "there is no such interview; it may have been deleted")


def _reachable(root: object, shared: Container[int] = ()) -> dict[int, object]:
    """Returns the objects that `root` keeps alive, by their ids, without looking into those that are `shared`."""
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
