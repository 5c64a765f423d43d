"""The routes of committees, and the jobs that work out their decisions."""

import re
import threading
import unicodedata
from collections import OrderedDict
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import AfterValidator, Field

from regretopt.committee.decision import decide
from regretopt.committee.members import ClashError
from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import History
from regretopt.interview.storage import Record
from regretopt.service.commands import Key, Steps
from regretopt.service.errors import ApiError
from regretopt.service.schemas import requests
from regretopt.service.schemas.responses import (
    CommitteeView,
    DecisionView,
    InvitationView,
    SeatView,
    State,
    clash_refusal,
    decision_view,
)
from regretopt.service.storage.committees import MOST_MEMBERS, Committee, Membership, StoredCommittees
from regretopt.service.storage.database import Json, Receipt, WriteConflict
from regretopt.service.storage.interviews import KEYED_REQUEST, StoredInterviews

PATIENCE_SECONDS, RETURN_SECONDS = 3.0, 10.0
THREADS, MOST_KEPT = 2, 50

Progress = dict[str, int]
"""The length of each seat's log. Logs only grow, so it tells whether a decision still stands."""


@dataclass
class _Deliberation:
    progress: Progress
    future: Future[DecisionView]
    awaited: Deadline
    """Until when somebody who was told to ask again is expected back."""

    def serves(self, progress: Progress) -> bool:
        """One that is awaited is not begun again for new answers, or a busy committee would never get a result."""
        if not self.future.done() or not self.awaited.expired:
            return progress.keys() == self.progress.keys()
        return progress == self.progress and self.future.exception() is None


class DecisionJobs:
    def __init__(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(THREADS, "decide"), threading.Lock()
        self._latest: OrderedDict[str, _Deliberation] = OrderedDict()

    def outcome(self, committee: str, progress: Progress, decide: Callable[[], DecisionView]) -> DecisionView:
        with self._lock:
            latest = self._latest.pop(committee, None)
            if latest is None or not latest.serves(progress):
                if latest:
                    latest.future.cancel()
                latest = _Deliberation(progress, self._threads.submit(decide), Deadline(0))
            self._latest[committee] = latest
            if len(self._latest) > MOST_KEPT:
                self._latest.popitem(last=False)[1].future.cancel()
        try:
            latest.future.exception(PATIENCE_SECONDS)
        except (TimeoutError, CancelledError):
            latest.awaited = Deadline(RETURN_SECONDS)
            raise ApiError(
                503, "the decision is still being worked out; ask again", "deciding", retry_after=1
            ) from None
        latest.awaited = Deadline(0)
        return latest.future.result()


BUDGETS = 3
"""A decision's search has this many times the time budget of one step."""


class Meetings:
    def __init__(self, interviews: StoredInterviews, shop_settings: Mapping[str, Mapping[str, Any]]) -> None:
        self._interviews, self._settings = interviews, shop_settings
        self.stored = StoredCommittees(interviews.storage)
        self._deliberations = DecisionJobs()

    def join(self, invitation: str, name: str, receipt: Receipt | None) -> str:
        """The id of the new member's interview."""
        record = None
        for _ in range(MOST_MEMBERS + 1):
            committee = self.stored.find("invitation", invitation)
            try:
                place = self.stored.free_place(committee, name)
            except ApiError:
                # In this order, the name cannot have been taken by a repeat whose receipt was missed.
                if earlier := self._interviews.outcome(receipt):
                    return earlier.interview
                raise
            if earlier := self._interviews.outcome(receipt):
                return earlier.interview
            record = record or self._new_record(committee.problem)
            try:
                return self.stored.admit(committee, place, name, record, receipt)
            except WriteConflict:
                continue
        raise ApiError(503, "this committee is being changed elsewhere", "busy", retry_after=1)

    def _new_record(self, problem: str) -> Json:
        interview = Interview(self._interviews.front(problem).problem, **self._settings[problem])
        interview.ask()
        return interview.to_dict()

    def _records(self, committee: Committee) -> dict[Membership, Json]:
        """Someone who erases their interview meanwhile has left."""
        front = self._interviews.front(committee.problem)
        found = {member: self._interviews.storage.read(member.interview) for member in self.stored.members(committee)}
        return {member: front.record(stored[1]) for member, stored in found.items() if stored}

    def view(self, committee: Committee) -> CommitteeView:
        problem, seats = self._interviews.front(committee.problem).problem, []
        for member, record in self._records(committee).items():
            history = History.of(Record.reopen(record, problem)[0].events)
            answers = len(history.all(Reply))
            seats.append(SeatView(member.seat, member.name, answers, len(history.statements) - answers))
        return CommitteeView(committee.problem, committee.title, committee.id, committee.invitation, seats)

    def decision(self, committee: Committee) -> DecisionView:
        if not (records := self._records(committee)):
            raise ApiError(409, "nobody has joined this committee yet", "no_members")
        progress = {member.seat: len(record["events"]) for member, record in records.items()}
        return self._deliberations.outcome(committee.id, progress, partial(self._decided, committee.problem, records))

    def _decided(self, problem: str, records: dict[Membership, Json]) -> DecisionView:
        """On copies of the interviews, since their owners may be answering."""
        front, budget, members = self._interviews.front(problem), self._settings[problem]["time_budget"], {}
        for member, record in records.items():
            try:
                members[member.name] = Interview.from_dict(record, front.problem)
            except InputError as error:
                raise ApiError(409, f"the interview of {member.name} cannot go on: {error}", "cannot_go_on") from None
        try:
            return decision_view(front, decide(members, time_limit=budget and BUDGETS * budget))
        except ClashError as error:
            raise clash_refusal(error) from None


CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _one_line(text: str) -> str:
    line = " ".join(unicodedata.normalize("NFC", text).split())
    if CONTROL.search(line) or all(unicodedata.category(each)[0] in "CZ" for each in line):
        raise ValueError("give visible text, without control characters")
    return line


class NewCommittee(requests.Body):
    problem: requests.Text
    title: Annotated[str, Field(max_length=100), AfterValidator(_one_line)]
    """What is being decided, as the members will read it."""


class NewMember(requests.Body):
    name: Annotated[str, Field(max_length=60), AfterValidator(_one_line)]


def _opening_receipt() -> Receipt | None:
    return request.opening_receipt() if (request := KEYED_REQUEST.get()) else None


def committee_routes(steps: Steps, shop_settings: Mapping[str, Mapping[str, Any]]) -> APIRouter:
    api, meetings, run = APIRouter(), Meetings(steps.interviews, shop_settings), steps.workers.run
    stored = meetings.stored

    @api.post("/committees", status_code=201)
    async def create_committee(body: NewCommittee, response: Response) -> CommitteeView:
        steps.interviews.front(body.problem)
        receipt = _opening_receipt()
        view = await run("convene", lambda: meetings.view(stored.create(body.problem, body.title, receipt)))
        response.headers["Location"] = f"committees/{view.id}"
        return view

    @api.get("/committees/{id}")
    async def get_committee(key: Key) -> CommitteeView:
        """The invitation, and who has said how much."""
        return await run("committee", lambda: meetings.view(stored.find("id", key)), key)

    @api.get("/committees/{id}/decision")
    async def get_decision(key: Key) -> DecisionView:
        """409, with the `clash`, if no option suits every member. 503 `deciding` until a slow one is ready."""
        return await run("decide", lambda: meetings.decision(stored.find("id", key)))

    @api.delete("/committees/{id}/members/{seat}", status_code=204)
    async def remove_member(key: Key, seat: str) -> None:
        """They keep their interview, which no longer counts."""
        may_be_repeat = KEYED_REQUEST.get() is not None
        await run("dismiss", lambda: stored.remove(stored.find("id", key), seat, may_be_repeat), key)

    @api.delete("/committees/{id}", status_code=204)
    async def delete_committee(key: Key) -> None:
        """Erases it with its members' names. They keep their interviews."""
        may_be_repeat = KEYED_REQUEST.get() is not None
        await run("dissolve", lambda: stored.delete(key, may_be_repeat), key)

    @api.get("/invitations/{invitation}")
    async def read_invitation(invitation: str) -> InvitationView:
        committee = await run("invitation", lambda: stored.find("invitation", invitation))
        return InvitationView(committee.problem, committee.title)

    @api.post("/invitations/{invitation}/members", status_code=201)
    async def join_committee(invitation: str, body: NewMember, response: Response) -> State:
        """Starts the member's own interview."""
        receipt = _opening_receipt()
        key = await run("join", lambda: meetings.join(invitation, body.name, receipt), invitation)
        response.headers["Location"] = f"../../interviews/{key}"
        return await steps.state(key)

    return api
