"""The service without its protocol: starts interviews, and executes commands on them.

The HTTP routes and the assistants' tools only translate requests to calls of `Service`, so they share their storage,
their limits and their view of what is public. `errors.as_api_error` says what a client may be told of any exception
that those calls raise.
"""

from collections.abc import Mapping
from typing import Any, Literal, Self

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError, located
from regretopt.interview.interview import Interview
from regretopt.io.priors import prior_data
from regretopt.problem import Problem
from regretopt.service.commands.base import Command, GetState, Result
from regretopt.service.commands.changes import Start, require
from regretopt.service.errors import ApiError, StaleStateError
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.responses import ProblemView, State
from regretopt.service.storage.database import Receipt, Storage, WriteConflict
from regretopt.service.storage.interviews import IdempotencyKey, StoredInterview, StoredInterviews
from regretopt.service.workers import Workers

START_SECONDS = 6.0
"""The time for all the requirements of a new interview. Each has its own time budget, and there may be dozens."""


class Service:
    """Runs stored interviews on the public views of some problems.

    Args:
        problems: The problems, by name.
        settings: For each problem, the keywords of `Interview` that the owner sets and a customer cannot.
        storage: The database.
        workers: The threads that do the work.
    """

    def __init__(
        self,
        problems: Mapping[str, PublicProblemView],
        settings: Mapping[str, Mapping[str, Any]],
        storage: Storage,
        workers: Workers,
    ) -> None:
        self.settings, self.storage, self.workers = settings, storage, workers
        self.interviews = StoredInterviews(problems, storage)
        self.descriptions = {name: ProblemView.of(name, public) for name, public in problems.items()}

    @classmethod
    def of(
        cls,
        problems: Mapping[str, Problem],
        database: str,
        *,
        priors: Mapping[str, Any] | None = None,
        shape: Literal["curved", "straight"] | None = None,
        queue: int = 64,
        time_budget: float | None = 2.0,
    ) -> Self:
        """Makes the problems' public views and opens the database. `create_app` describes the arguments."""
        priors = {name: prior_data(source) for name, source in (priors or {}).items()}
        settings: dict[str, dict[str, Any]] = {
            name: {"prior": priors.get(name), "shape": shape, "time_budget": time_budget} for name in problems
        }
        public = {}
        for name, problem in problems.items():
            with located(name):
                public[name] = PublicProblemView(problem)
                Interview(public[name].problem, **settings[name])  # so that bad settings fail at startup
        return cls(public, settings, Storage(database), Workers(queue))

    async def execute(self, id: str, command: Command[Result], key: IdempotencyKey | None = None) -> Result:
        """Loads an interview, applies a command to it, stores what that added, and returns the command's result.

        Commands on one interview run one at a time. A command that fails changes nothing, and one that is repeated
        with the same `key` is applied only once.
        """
        receipt = key.receipt(id) if key else None
        try:
            return await self.workers.run(
                command.metric, lambda: self.interviews.update(id, command.apply, command.result, receipt), id
            )
        except StaleStateError as error:
            error.members["state"] = await self.execute(id, GetState())
            raise

    async def start(self, request: Start, key: IdempotencyKey | None = None) -> State:
        """Starts and stores an interview. A repeat with the same `key` returns the same interview."""
        receipt = key.creation_receipt() if key else None
        started = await self.workers.run("start", lambda: self._start(request, receipt))
        return await self.execute(started, GetState()) if isinstance(started, str) else started

    async def delete(self, id: str, key: IdempotencyKey | None = None) -> None:
        """Erases an interview. With a `key` this may be a repeat, so it succeeds if the interview is already gone."""
        await self.workers.run("delete", lambda: self.interviews.delete(id, missing_ok=key is not None), id)

    def describe(self, problem: str) -> ProblemView:
        """Returns what customers may know of a problem."""
        self.interviews.public(problem)  # raises if there is none
        return self.descriptions[problem]

    def _start(self, request: Start, receipt: Receipt | None) -> State | str:
        """Returns the new interview's state, or only the id if this request has already started one."""
        if earlier := self.interviews.outcome(receipt):
            return earlier.interview
        public, chosen = self.interviews.public(request.problem), request.model_dump(exclude={"problem", "require"})
        interview = Interview(public.problem, **self.settings[request.problem], **chosen)
        deadline = Deadline(START_SECONDS)
        try:
            for rule in request.rules(public):
                if deadline.expired:
                    raise OutOfTimeError("there was not enough time for all the requirements; add them one by one")
                require(public, interview, rule)
        except ApiError as error:
            if error.unmet:
                self.storage.note_refused_start(request.problem, error.unmet, receipt)
            raise
        try:
            id = self.interviews.create(request.problem, interview, receipt)
        except WriteConflict:
            return self._start(request, receipt)
        return State.of(StoredInterview(id, request.problem, public, interview))
