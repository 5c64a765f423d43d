"""What every route does with an interview: change it and give its state, or only look at it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Path

from regretopt.interview.interview import Interview
from regretopt.service import bodies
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
        def seen(problem: str, interview: Interview) -> View:
            return view(self.interviews.front(problem), interview)

        return await self.workers.run(name, lambda: self.interviews.step(key, lambda *_: None, seen), key)

    async def take(self, name: str, key: str, act: Callable[[Storefront, Interview], object]) -> State:
        def state(problem: str, interview: Interview) -> State:
            return self.state_of(key, problem, interview)

        return await self.workers.run(name, lambda: self.interviews.step(key, act, state), key)

    def state_of(self, key: str, problem: str, interview: Interview) -> State:
        return state_view(key, problem, self.interviews.front(problem), interview)


def with_room(interview: Interview) -> Interview:
    if len(interview.requirements) + len(interview.assumptions) >= bodies.MOST_RULES:
        raise Refusal(422, f"an interview can hold {bodies.MOST_RULES} requirements and assumptions")
    return interview
