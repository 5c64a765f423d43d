"""What every route does with an interview: change it and give its state, or only look at it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Path

from regretopt.interview.interview import Interview
from regretopt.service import bodies
from regretopt.service.receipts import KEYED_REQUEST
from regretopt.service.refusals import Refusal
from regretopt.service.stored_interviews import StoredInterviews
from regretopt.service.storefront import Storefront
from regretopt.service.views import State, state_view
from regretopt.service.workers import Workers

View = TypeVar("View")
Key = Annotated[str, Path(alias="id")]
ONE = "/interviews/{id}"


@dataclass(frozen=True)
class Steps:
    interviews: StoredInterviews
    workers: Workers

    async def look(self, name: str, key: str, view: Callable[[Storefront, Interview], View]) -> View:
        def seen(problem: str, interview: Interview, _: int | None) -> View:
            return view(self.interviews.front(problem), interview)

        return await self.workers.run(name, lambda: self.interviews.step(key, lambda *_: None, seen), key)

    async def take(self, name: str, key: str, act: Callable[[Storefront, Interview], object]) -> State:
        """Once for each `Idempotency-Key`."""
        receipt = request.receipt(key) if (request := KEYED_REQUEST.get()) else None
        return await self.workers.run(
            name, lambda: self.interviews.step(key, act, partial(self.state_of, key), receipt), key
        )

    async def state(self, key: str) -> State:
        return await self.workers.run("state", lambda: self.stored_state(key), key)

    def stored_state(self, key: str) -> State:
        return self.interviews.step(key, lambda *_: None, partial(self.state_of, key))

    def state_of(self, key: str, problem: str, interview: Interview, position: int | None = None) -> State:
        """`position` is that of the first event that the request added."""
        return state_view(key, problem, self.interviews.front(problem), interview, position)


def with_room(interview: Interview) -> Interview:
    if len(interview.requirements) + len(interview.assumptions) >= bodies.MOST_RULES:
        raise Refusal(422, f"an interview can hold {bodies.MOST_RULES} requirements and assumptions", "too_many_rules")
    return interview
