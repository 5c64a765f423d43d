"""Committees: people who each have an interview of their own, and the decision that suits them all.

No response to an organiser or an invited person contains the id of a member's interview. No response to a member
contains the committee's id, or another member's name, answers or losses.
"""

import copy
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, NamedTuple, NoReturn, Self

from cachetools import LRUCache
from pydantic import AfterValidator, Field

from regretopt.committee.decision import Change, Decision, Member, decide
from regretopt.committee.members import ClashError, joint_feasible_set
from regretopt.committee.questions import MEMBER_SETTINGS, Target, ask_member, target_of
from regretopt.committee.report import committee_report
from regretopt.deadline import Deadline
from regretopt.errors import InputError, OutOfTimeError
from regretopt.explain.comparison import Line, criterion_line
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import History, Said
from regretopt.interview.storage import Record
from regretopt.model.options import Option
from regretopt.model.rules.clause import Clause
from regretopt.model.rules.condition import Condition
from regretopt.results import Status
from regretopt.service.commands.base import Body, GetState, Text
from regretopt.service.core import Service
from regretopt.service.errors import ApiError, clauses_of
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.responses import OptionView, State, View, comparison
from regretopt.service.storage.committees import Committee, Membership, StoredCommittees
from regretopt.service.storage.database import TOKEN, Json, Receipt, WriteConflict
from regretopt.service.storage.interviews import IdempotencyKey, digest

MOST_MEMBERS = 20
DECISION_BUDGETS = 3
"""The time limit of a decision, as a multiple of the time budget of one interview step."""
PATIENCE_SECONDS = 3.0
"""How long a request waits for a decision before the client is told to ask again."""
RETURN_SECONDS = 10.0
"""How long that client is then expected to take to come back."""
THREADS, MOST_JOBS, MOST_OVERVIEWS = 2, 50, 500
TARGET_PATIENCE_SECONDS = 0.5
"""How long a member's question waits for a new target, before it makes do with the previous one."""
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

Clash = tuple[tuple[str, Said], ...]
"""Statements that cannot all hold, each with the name of its member."""
LogLengths = dict[str, int]
"""The length of each member's log. Logs only grow, so equal lengths mean that a decision is up to date."""


def _one_line(text: str) -> str:
    line = " ".join(unicodedata.normalize("NFC", text).split())
    if CONTROL_CHARACTER.search(line) or all(unicodedata.category(each)[0] in "CZ" for each in line):
        raise ValueError("give visible text, without control characters")
    return line


class NewCommittee(Body):
    problem: Text
    title: Annotated[str, Field(max_length=100), AfterValidator(_one_line)]
    """What is being decided, as the members will read it."""


class NewMember(Body):
    name: Annotated[str, Field(max_length=60), AfterValidator(_one_line)]


class InvitationView(View):
    problem: str
    title: str


class SeatView(View):
    seat: str
    """The member's id in the request that removes them."""
    name: str
    answers: int
    statements: int
    """How many other things they have said, such as requirements and wishes."""
    most_answers: int | None
    """How many questions they are asked in all, or null if that is not fixed."""


class ClashingView(View):
    """One of the statements that cannot all hold."""

    member: str | None
    """Who made it. A member sees only their own name, and null for the others."""
    kind: str
    about: str
    condition: Condition | None
    clause: Clause | None
    """The parsed form of a requirement that is not a simple `condition`."""
    number: int | None
    """For an answer, its place from 1 among that member's answers."""


class CommitteeView(InvitationView):
    id: str
    """The organiser's secret."""
    invitation: str
    """The secret with which members join."""
    problem_version: str
    """The problem's `version` today. If a client knows another, it should read the problem and the decision again."""
    members: list[SeatView]
    clash: list[ClashingView]
    """The fewest statements that together leave no option. It is empty if some option suits everyone."""
    revision: str
    """Changes whenever a member joins, leaves or says anything."""


class MembershipView(InvitationView):
    """What a member may know of their committee."""

    name: str
    most_answers: int | None
    members: int
    finished: int
    """How many members have answered all their questions."""
    has_clash: bool
    clash: list[ClashingView]
    """The clash if this member has a part in it, and otherwise empty."""
    revision: str


class ChangeView(View):
    line: Line
    """The criterion or wish, with the favourite's value and then the chosen option's."""
    worth: float

    @classmethod
    def of(cls, public: PublicProblemView, change: Change, options: list[Option]) -> Self:
        criteria = zip(public.problem.scale.criteria, public.displayed.scale.criteria, strict=True)
        name = next((shown.name for own, shown in criteria if own.name == change.criterion), change.criterion)
        shown = list(map(public.option, options))
        line = criterion_line(public.displayed, name, shown, [change.favourite, change.chosen])
        return cls(line=line, worth=change.worth)


class MemberView(View):
    name: str
    expected_loss: float
    probable_loss: float
    max_regret: float
    mistakes: int
    favourite: OptionView
    gives_up: list[ChangeView]
    gains: list[ChangeView]

    @classmethod
    def of(cls, public: PublicProblemView, name: str, member: Member, chosen: Option) -> Self:
        return cls.copied_from(
            member,
            name=name,
            favourite=OptionView.of(public, member.favourite),
            gives_up=[ChangeView.of(public, change, [member.favourite, chosen]) for change in member.gives_up],
            gains=[ChangeView.of(public, change, [member.favourite, chosen]) for change in member.gains],
        )


class DisagreementView(View):
    criterion: str
    label: str
    shares: dict[str, float]
    favourites: dict[str, int | float | str]


class DecisionView(View):
    option: OptionView
    options: list[OptionView]
    """The chosen option alone, which `lines` describes."""
    lines: list[Line]
    best_guess: OptionView
    best_guess_loss: float
    max_regret: float
    lower: float
    status: Status
    members: list[MemberView]
    disagreements: list[DisagreementView]
    ask_next: str | None
    revision: str
    """The committee's revision from which this was computed."""

    @classmethod
    def of(cls, public: PublicProblemView, decision: Decision, revision: str) -> Self:
        option = OptionView.of(public, decision.option)
        return cls.copied_from(
            decision,
            option=option,
            options=[option],
            revision=revision,
            lines=comparison(public, [decision.option], whole=True),
            best_guess=OptionView.of(public, decision.best_guess),
            members=[MemberView.of(public, name, each, decision.option) for name, each in decision.members.items()],
            disagreements=[
                DisagreementView.copied_from(each, label=public.titles[each.criterion])
                for each in decision.disagreements
            ],
        )


class MemberDecisionView(View):
    """The decision as one member may see it."""

    option: OptionView
    options: list[OptionView]
    lines: list[Line]
    own: MemberView
    ask_next: bool
    """Whether this member's further answers would help most."""
    revision: str


class _Overview(NamedTuple):
    """What can be said of a committee without a decision. Open pages ask for it every few seconds."""

    lengths: LogLengths
    seats: dict[Membership, SeatView]
    restrictions: dict[Membership, list[Said]]
    """The statements that exclude options. The clash depends on no others."""
    clash: Clash
    answered: dict[str, list[str]]
    """For each member's name, the ids of the questions that they have answered."""


class _Outcome(NamedTuple):
    """A decision, with the members' records from which it was made."""

    view: DecisionView
    decision: Decision
    records: dict[Membership, Json]


class Committees:
    """The operations on committees. Like `Service`, it knows no protocol."""

    def __init__(self, service: Service) -> None:
        self._service, self._interviews, self._run = service, service.interviews, service.workers.run
        self._stored, self._jobs = StoredCommittees(service.storage), _DecisionJobs()
        self._targets = _TargetJobs()
        self._overviews, self._lock = LRUCache[str, _Overview](MOST_OVERVIEWS), threading.Lock()
        service.interviews.ask = self._ask

    async def create(self, new: NewCommittee, key: IdempotencyKey | None = None) -> CommitteeView:
        self._interviews.public(new.problem).problem.require_criteria()
        receipt = key.creation_receipt() if key else None
        return await self._run("convene", lambda: self._view(self._stored.create(new.problem, new.title, receipt)))

    async def view(self, id: str) -> CommitteeView:
        return await self._run("committee", lambda: self._view(self._stored.find("id", id)), id)

    async def decision(self, id: str) -> DecisionView:
        return await self._run("decide", lambda: self._decision(self._stored.find("id", id)).view)

    async def report(self, id: str) -> str:
        """Returns the report on the decision, without the members' answers, which the organiser may not see."""
        return await self._run("report", lambda: self._report(self._stored.find("id", id)))

    async def remove_member(self, id: str, seat: str, key: IdempotencyKey | None = None) -> None:
        await self._run("dismiss", lambda: self._stored.remove(id, seat, missing_ok=key is not None), id)

    async def delete(self, id: str, key: IdempotencyKey | None = None) -> None:
        await self._run("dissolve", lambda: self._stored.delete(id, missing_ok=key is not None), id)

    async def invitation(self, token: str) -> InvitationView:
        return InvitationView.copied_from(await self._run("invitation", lambda: self._stored.find("invitation", token)))

    async def join(self, invitation: str, new: NewMember, key: IdempotencyKey | None = None) -> State:
        """Adds a member, and returns the state of their new interview."""
        receipt = key.creation_receipt() if key else None
        id = await self._run("join", lambda: self._join(invitation, new.name, receipt), invitation)
        return await self._service.execute(id, GetState())

    async def membership(self, interview: str) -> MembershipView:
        """Returns the state of the committee that an interview belongs to."""
        return await self._run("membership", lambda: self._membership(interview))

    async def member_decision(self, interview: str) -> MemberDecisionView:
        """Returns the decision of the committee that an interview belongs to, and what it costs that member."""
        return await self._run("decide", lambda: self._member_decision(interview))

    def _committee_of(self, interview: str) -> Committee:
        if not TOKEN.fullmatch(interview) or (committee := self._stored.of_member(interview)) is None:
            raise _not_a_member()
        return committee

    def _membership(self, interview: str) -> MembershipView:
        overview = self._overview(committee := self._committee_of(interview))
        own, seats = overview.seats[_find(overview.seats, interview)], overview.seats.values()
        return MembershipView.copied_from(
            committee,
            name=own.name,
            most_answers=own.most_answers,
            members=len(seats),
            finished=sum(seat.most_answers is not None and seat.answers >= seat.most_answers for seat in seats),
            has_clash=bool(overview.clash),
            clash=_as_seen_by(own.name, _clash_views(overview.clash, overview.answered)),
            revision=_revision(overview.lengths),
        )

    def _member_decision(self, interview: str) -> MemberDecisionView:
        committee = self._committee_of(interview)
        try:
            outcome = self._decision(committee)
        except ApiError as error:
            # The organiser's errors name members, in their text too.
            if error.code == "clash":
                name = _find(self._stored.members(committee), interview).name
                clash = _as_seen_by(name, error.members["clash"])
                raise ApiError("clash", "no option suits every member", clash=clash) from None
            if error.code == "cannot_go_on":
                raise ApiError("cannot_go_on", "a member's interview cannot go on") from None
            raise
        name = _find(outcome.records, interview).name
        own = next(member for member in outcome.view.members if member.name == name)
        return MemberDecisionView.copied_from(outcome.view, own=own, ask_next=outcome.view.ask_next == name)

    def _join(self, invitation: str, name: str, receipt: Receipt | None) -> str:
        record = None
        for _ in range(MOST_MEMBERS + 1):
            committee = self._stored.find("invitation", invitation)
            members = self._stored.members(committee)
            # The receipt is read after the members, so a repeat of this request cannot seem to have taken the name.
            if earlier := self._interviews.outcome(receipt):
                return earlier.interview
            place = _free_place(members, name)
            record = record or self._new_record(committee.problem)
            try:
                return self._stored.add_member(committee, place, name, record, receipt)
            except WriteConflict:
                continue
        raise ApiError("busy", "this committee is being changed elsewhere")

    def _new_record(self, problem: str) -> Json:
        interview = self._new_interview(problem)
        interview.ask()
        return interview.to_dict()

    def _new_interview(self, problem: str) -> Interview:
        return Interview(self._interviews.public(problem).problem, **self._service.settings[problem], **MEMBER_SETTINGS)

    def _ask(self, id: str, interview: Interview) -> None:
        """Chooses any interview's next question. A member's is aimed, unless they are making sure of their own best."""
        # No customer can choose a member's stop rule, so other interviews cost no query.
        if interview.settings.stop == (MEMBER_SETTINGS["stop"],) and interview.progress is None:
            ask_member(interview, partial(self._target, id))
        else:
            interview.ask()

    def _target(self, interview: str, deadline: Deadline) -> Target | None:
        if (committee := self._stored.of_member(interview)) is None:
            return None
        records = self._records(committee)
        find = partial(self._find_target, committee.problem, records)
        return self._targets.latest(committee.id, _lengths(records), find, deadline)

    def _find_target(self, problem: str, records: dict[Membership, Json]) -> Target | None:
        try:
            members = self._reopened(problem, records)
            if len(members) < 2:  # whoever joins first expects company
                members[""] = self._new_interview(problem)
            return target_of(members, Deadline(self._time_limit(problem)))
        except (ApiError, InputError):  # the organiser is told of these, and they must not stop the other members
            return None

    def _records(self, committee: Committee) -> dict[Membership, Json]:
        """Reads the members' interviews, leaving out anyone who erases theirs meanwhile."""
        public = self._interviews.public(committee.problem)
        found = {member: self._service.storage.read(member.interview) for member in self._stored.members(committee)}
        return {member: public.record(stored[1]) for member, stored in found.items() if stored}

    def _view(self, committee: Committee) -> CommitteeView:
        overview = self._overview(committee)
        return CommitteeView.copied_from(
            committee,
            problem_version=self._interviews.public(committee.problem).version,
            members=list(overview.seats.values()),
            clash=_clash_views(overview.clash, overview.answered),
            revision=_revision(overview.lengths),
        )

    def _overview(self, committee: Committee) -> _Overview:
        with self._lock:
            earlier = self._overviews.get(committee.id)
        if earlier and earlier.lengths == self._stored.log_lengths(committee):
            return earlier
        problem, records = self._interviews.public(committee.problem).problem, self._records(committee)
        seats, restrictions, answered = {}, {}, {}
        for member, stored in records.items():
            record = Record.reopen(stored, problem)[0]
            history = History.of(record.events)
            answered[member.name] = [reply.subject for reply in history.all(Reply)]
            answers = len(answered[member.name])
            seats[member] = SeatView.copied_from(
                member,
                answers=answers,
                statements=len(history.statements) - answers,
                most_answers=record.settings.max_questions,
            )
            if restricting := [each.said() for each in history.statements.values() if each.restricts]:
                restrictions[member] = restricting
        if earlier and earlier.restrictions == restrictions:
            clash = earlier.clash
        else:
            clash = self._find_clash(committee.problem, {member: records[member] for member in restrictions})
        overview = _Overview(_lengths(records), seats, restrictions, clash, answered)
        with self._lock:
            self._overviews[committee.id] = overview
        return overview

    def _find_clash(self, problem: str, records: dict[Membership, Json]) -> Clash:
        if len(records) < 2:
            return ()
        deadline = Deadline(self._time_limit(problem))
        try:
            states = {name: each._state for name, each in self._reopened(problem, records).items()}
            joint_feasible_set(self._interviews.public(problem).problem, states, [], deadline)
        except ClashError as error:
            return error.clash
        except (ApiError, InputError, OutOfTimeError):  # the decision reports these
            pass
        return ()

    def _decision(self, committee: Committee) -> _Outcome:
        if not (records := self._records(committee)):
            raise ApiError("no_members", "nobody has joined this committee yet")
        return self._jobs.result(committee.id, _lengths(records), partial(self._decide, committee.problem, records))

    def _report(self, committee: Committee) -> str:
        outcome, shown = self._decision(committee), self._interviews.public(committee.problem).presentation
        states = {name: each._state for name, each in self._reopened(committee.problem, outcome.records).items()}
        report = committee_report(outcome.decision, states, shown, _withhold_certificate)
        return replace(report, title=committee.title, has_answers=False).html()

    def _time_limit(self, problem: str) -> float | None:
        budget: float | None = self._service.settings[problem]["time_budget"]
        return budget and DECISION_BUDGETS * budget

    def _reopened(self, problem: str, records: dict[Membership, Json]) -> dict[str, Interview]:
        """Opens copies of the members' interviews, since their owners may be answering."""
        public, members = self._interviews.public(problem), {}
        for member, record in records.items():
            try:
                members[member.name] = Interview.from_dict(record, public.problem)
            except InputError as error:
                raise ApiError("cannot_go_on", f"the interview of {member.name} cannot go on: {error}") from None
        return members

    def _decide(self, problem: str, records: dict[Membership, Json]) -> _Outcome:
        public, members = self._interviews.public(problem), self._reopened(problem, records)
        try:
            decision = decide(members, time_limit=self._time_limit(problem))
        except ClashError as error:
            answered = {name: [answer.question.id for answer in each.answers] for name, each in members.items()}
            clash = _clash_views(error.clash, answered)
            raise ApiError("clash", str(error), clash=clash, minimal=error.minimal) from None
        # A copy lets go of the open interviews, which are too large to keep for every committee.
        return _Outcome(DecisionView.of(public, decision, _revision(_lengths(records))), copy.copy(decision), records)


def _withhold_certificate() -> NoReturn:
    raise InputError("there is no certificate in this copy, since one would list every member's answers")


def _lengths(records: dict[Membership, Json]) -> LogLengths:
    return {member.seat: len(record["events"]) for member, record in records.items()}


def _revision(lengths: LogLengths) -> str:
    return digest(sorted(lengths.items()))[:16]


def _find(members: Iterable[Membership], interview: str) -> Membership:
    for member in members:
        if member.interview == interview:
            return member
    raise _not_a_member()


def _not_a_member() -> ApiError:
    return ApiError("unknown_member", "this interview is in no committee; the member may have been removed")


def _clash_views(clash: Clash, answered: dict[str, list[str]]) -> list[ClashingView]:
    return [
        ClashingView(
            member=name,
            kind=said.kind,
            about=said.about,
            condition=Condition.parse(said.about) if said.kind == "requirement" else None,
            clause=clauses_of([said.about]).get(said.about) if said.kind == "requirement" else None,
            number=answered[name].index(said.about) + 1 if said.kind == "answer" else None,
        )
        for name, said in clash
    ]


def _as_seen_by(name: str, clash: list[ClashingView]) -> list[ClashingView]:
    """Returns a clash without the other members' names, or nothing if this member has no part in it."""
    if all(each.member != name for each in clash):
        return []
    return [each if each.member == name else each.model_copy(update={"member": None}) for each in clash]


def _free_place(members: list[Membership], name: str) -> int:
    """Returns the first unused place in a committee, if it can take a member with this name."""
    if any(member.name.casefold() == name.casefold() for member in members):
        raise ApiError("name_taken", "a member already has this name; choose another")
    if len(members) >= MOST_MEMBERS:
        raise ApiError("committee_full", f"a committee has at most {MOST_MEMBERS} members")
    return min(set(range(MOST_MEMBERS)) - {member.place for member in members})


@dataclass
class _Job:
    lengths: LogLengths
    future: Future[_Outcome]
    awaited: Deadline
    """Until when a client who was told to ask again is expected back."""

    def is_usable(self, lengths: LogLengths) -> bool:
        """Returns whether its result may be given for a committee whose logs now have these lengths."""
        # New answers do not restart a job that is running or awaited, or a busy committee would never get a result.
        if not self.future.done() or not self.awaited.expired:
            return lengths.keys() == self.lengths.keys()
        return lengths == self.lengths and self.future.exception() is None


class _JobCache(LRUCache[str, _Job]):
    """The latest job of each committee. A job that is evicted before it starts is cancelled."""

    def popitem(self) -> tuple[str, _Job]:
        committee, job = super().popitem()
        job.future.cancel()
        return committee, job


class _DecisionJobs:
    """Computes decisions in background threads, since one may take longer than a request can wait."""

    def __init__(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(THREADS, "decide"), threading.Lock()
        self._jobs = _JobCache(MOST_JOBS)

    def result(self, committee: str, lengths: LogLengths, compute: Callable[[], _Outcome]) -> _Outcome:
        """Returns the decision, or raises the error `deciding` if it is not ready within a few seconds."""
        with self._lock:
            job = self._jobs.get(committee)
            if job is None or not job.is_usable(lengths):
                if job:
                    job.future.cancel()
                job = self._jobs[committee] = _Job(lengths, self._threads.submit(compute), Deadline(0))
        try:
            job.future.exception(PATIENCE_SECONDS)
        except (TimeoutError, CancelledError):
            job.awaited = Deadline(RETURN_SECONDS)
            raise ApiError("deciding", "the decision is still being worked out; ask again") from None
        job.awaited = Deadline(0)
        return job.future.result()


@dataclass
class _TargetJob:
    lengths: LogLengths
    future: Future[Target | None]
    previous: Target | None

    def is_outdated(self, lengths: LogLengths) -> bool:
        """Whether the members have changed, or given about an answer each since. An answer adds two events."""
        added = sum(lengths.values()) - sum(self.lengths.values())
        return lengths.keys() != self.lengths.keys() or added >= 2 * len(lengths)


class _TargetJobs:
    """Keeps each committee's target about up to date in a background thread, so that no member waits long for it."""

    def __init__(self) -> None:
        self._thread, self._lock = ThreadPoolExecutor(1, "target"), threading.Lock()
        self._jobs = LRUCache[str, _TargetJob](MOST_JOBS)
        self._places = threading.Semaphore(MOST_JOBS)
        """Limits the jobs that wait for the thread."""

    def latest(
        self, committee: str, lengths: LogLengths, find: Callable[[], Target | None], deadline: Deadline
    ) -> Target | None:
        """Returns the newest target that is ready soon, after starting a search for another if one is due."""
        with self._lock:
            job = self._jobs.get(committee)
            is_due = job is None or (job.future.done() and job.is_outdated(lengths))
            if is_due and self._places.acquire(blocking=False):
                previous = job.future.result() if job and not job.future.exception() else None
                job = self._jobs[committee] = _TargetJob(lengths, self._thread.submit(find), previous)
                job.future.add_done_callback(lambda _: self._places.release())
        if job is None:
            return None
        with suppress(TimeoutError):
            return job.future.result(min(TARGET_PATIENCE_SECONDS, max(deadline.remaining, 0)))
        return job.previous
