"""The routes of committees."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import AfterValidator, Field

from regretopt.service import bodies
from regretopt.service.committees.meetings import Meetings
from regretopt.service.committees.views import CommitteeView, DecisionView, InvitationView
from regretopt.service.receipts import KEYED_REQUEST
from regretopt.service.steps import Key, Steps
from regretopt.service.storage import Receipt
from regretopt.service.views import State

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _one_line(text: str) -> str:
    line = " ".join(unicodedata.normalize("NFC", text).split())
    if CONTROL.search(line) or all(unicodedata.category(each)[0] in "CZ" for each in line):
        raise ValueError("give visible text, without control characters")
    return line


class NewCommittee(bodies.Body):
    problem: bodies.Text
    title: Annotated[str, Field(max_length=100), AfterValidator(_one_line)]
    """What is being decided, as the members will read it."""


class NewMember(bodies.Body):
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
