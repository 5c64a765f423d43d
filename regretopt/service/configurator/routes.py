"""The routes of a configurator's screen."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from regretopt.errors import InfeasibleError
from regretopt.interview.interview import Interview
from regretopt.interview.picking import Picking
from regretopt.interview.remedies import Remedies, remedies, remedies_if_any
from regretopt.interview.statements.statement import Said
from regretopt.service import bodies
from regretopt.service.configurator.shelves import Browsing, BuildView, Shelves
from regretopt.service.refusals import Refusal, no_option_refusal
from regretopt.service.steps import ONE, Key, Steps, with_room
from regretopt.service.storefront import Storefront
from regretopt.service.unmet import clashing, noting_unstocked
from regretopt.service.views import State


class PickBody(bodies.Requirement):
    give_up: Annotated[list[bodies.Text], Field(max_length=bodies.MOST_RULES)] = []
    """The `about` of each statement to take back with it."""
    instead: Annotated[list[bodies.Text], Field(max_length=bodies.MOST_RULES)] = []
    """Rules that take the place of some of those."""


def configurator_routes(steps: Steps) -> APIRouter:
    api = APIRouter(prefix=ONE)

    @api.get("/parts")
    async def browse_parts(key: Key, query: Annotated[Browsing, Query()]) -> BuildView:
        """A model's groups of parts, and the price of the best guess."""
        return await steps.look("parts", key, lambda front, i: Shelves(front, i).view(query))

    @api.post("/picks")
    async def pick(key: Key, body: PickBody) -> State:
        """Requires it in place of another pick in its group, in one step. 409 with `remedies` if nothing is left."""
        return await steps.take("pick", key, lambda front, i: _pick(front, i, body))

    @api.post("/remedies")
    async def find_remedies(key: Key, body: bodies.Requirement) -> Remedies:
        """Why this could not be picked, and the smallest changes that would allow it. Records nothing."""

        def find(front: Storefront, interview: Interview) -> Remedies:
            picking = Picking(interview, front.displayed)
            rule = body.text(picking.model)
            return remedies(picking, rule, picking.replaced_by(rule))

        return await steps.look("remedies", key, find)

    return api


def _pick(front: Storefront, interview: Interview, body: PickBody) -> None:
    picking = Picking(interview, front.displayed)
    with noting_unstocked(rule := body.text(picking.model), picking.model):
        picking.required(rule)
    replaced, standing = picking.replaced_by(rule), {said.subject: Said(*said.key) for said in picking.statements}
    if gone := [about for about in body.give_up if about not in standing]:
        raise Refusal(404, f"there is no {gone[0]!r} to give up", "unknown_statement")
    if len(body.instead) > len(set(body.give_up)):
        raise Refusal(422, "each rule of instead takes the place of one in give_up")
    dropped = [standing[about] for about in dict.fromkeys([*replaced, *body.give_up])]
    if len(dropped) == len(body.instead) and rule not in standing:
        with_room(interview)
    try:
        interview.exchange(dropped, [*body.instead, rule])
    except InfeasibleError as error:
        ways = remedies_if_any(interview, front.displayed, rule, replaced)
        refusal = no_option_refusal(error, remedies=ways)
        # What the person has turned down, the shop does have.
        if ways is None or all(claim.kind != "ruled_out" for claim in ways.in_the_way):
            refusal.unmet = clashing(interview, [*body.instead, rule], error)
        raise refusal from None
