"""What the service does for a committee: admits members, lists them, and decides."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from regretopt.committee.agenda import ClashError
from regretopt.committee.decision import decide
from regretopt.errors import InputError
from regretopt.interview.history import History
from regretopt.interview.interview import Interview
from regretopt.interview.record import Record
from regretopt.interview.statements.answers import Reply
from regretopt.service.committees.deliberations import Deliberations
from regretopt.service.committees.stored import MOST_MEMBERS, Committee, Membership, StoredCommittees
from regretopt.service.committees.views import CommitteeView, DecisionView, SeatView, clash_refusal, decision_view
from regretopt.service.refusals import Refusal
from regretopt.service.storage import Json, Receipt, WriteConflict
from regretopt.service.stored_interviews import StoredInterviews

BUDGETS = 3
"""A decision's search has this many times the time budget of one step."""


class Meetings:
    def __init__(self, interviews: StoredInterviews, shop_settings: Mapping[str, Mapping[str, Any]]) -> None:
        self._interviews, self._settings = interviews, shop_settings
        self.stored = StoredCommittees(interviews.storage)
        self._deliberations = Deliberations()

    def join(self, invitation: str, name: str, receipt: Receipt | None) -> str:
        """The id of the new member's interview."""
        record = None
        for _ in range(MOST_MEMBERS + 1):
            committee = self.stored.find("invitation", invitation)
            try:
                place = self.stored.free_place(committee, name)
            except Refusal:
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
        raise Refusal(503, "this committee is being changed elsewhere", "busy", retry_after=1)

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
            raise Refusal(409, "nobody has joined this committee yet", "no_members")
        progress = {member.seat: len(record["events"]) for member, record in records.items()}
        return self._deliberations.outcome(committee.id, progress, partial(self._decided, committee.problem, records))

    def _decided(self, problem: str, records: dict[Membership, Json]) -> DecisionView:
        """On copies of the interviews, since their owners may be answering."""
        front, budget, members = self._interviews.front(problem), self._settings[problem]["time_budget"], {}
        for member, record in records.items():
            try:
                members[member.name] = Interview.from_dict(record, front.problem)
            except InputError as error:
                raise Refusal(409, f"the interview of {member.name} cannot go on: {error}", "cannot_go_on") from None
        try:
            return decision_view(front, decide(members, time_limit=budget and BUDGETS * budget))
        except ClashError as error:
            raise clash_refusal(error) from None
