"""The routes of the HTTP API. Each only passes its request on to `Service` or `Committees`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import HTMLResponse

from regretopt.interview.repair import Remedies
from regretopt.service import responses
from regretopt.service.commands import changes, configurator, queries
from regretopt.service.commands.base import Command, GetState, OptionId, PageSize, Text
from regretopt.service.committees import (
    Committees,
    CommitteeView,
    DecisionView,
    InvitationView,
    MemberDecisionView,
    MembershipView,
    NewCommittee,
    NewMember,
)
from regretopt.service.core import Service
from regretopt.service.responses import State
from regretopt.service.storage.interviews import IdempotencyKey, digest


async def _idempotency_key(
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(max_length=200, description="Makes a request that changes something safe to repeat.")
    ] = None,
) -> IdempotencyKey | None:
    if not idempotency_key:
        return None
    # Fingerprints are stored, so renaming a route's function would make a retry of an older request fail.
    target = request.scope["route"].name, request.path_params, request.url.query
    return IdempotencyKey(idempotency_key, digest(*target, (await request.body()).hex()))


AS_DOWNLOAD = {"Content-Disposition": 'attachment; filename="decision.html"'}
Key = Annotated[IdempotencyKey | None, Depends(_idempotency_key)]


class Revision(changes.AnswerFields):
    """A new answer to an earlier question."""


def api_routes(service: Service) -> APIRouter:
    """Returns all the routes under /api."""
    api = APIRouter(prefix="/api")

    @api.get("/problems")
    async def list_problems() -> dict[str, str]:
        """Returns each problem's title, by its name."""
        return {name: problem.title for name, problem in service.descriptions.items()}

    @api.get("/problems/{name}")
    async def describe_problem(name: str) -> responses.ProblemView:
        return service.describe(name)

    @api.post("/interviews", status_code=201)
    async def start_interview(body: changes.Start, key: Key, response: Response) -> State:
        state = await service.start(body, key)
        response.headers["Location"] = f"interviews/{state.id}"
        return state

    api.include_router(_change_routes(service), prefix="/interviews/{id}")
    api.include_router(_query_routes(service), prefix="/interviews/{id}")
    api.include_router(_committee_routes(Committees(service)))
    return api


def _change_routes(service: Service) -> APIRouter:
    api, execute = APIRouter(), service.execute

    def post(path: str, name: str, command: type[Command[State]]) -> None:
        """Adds a route whose body is the command."""

        async def route(id: str, body: command, key: Key) -> State:  # type: ignore[valid-type]
            return await execute(id, body, key)

        api.post(path, name=name, description=command.__doc__)(route)

    post("/answers", "answer", changes.Answer)
    post("/requirements", "require", changes.Require)
    post("/assumptions", "assume", changes.Assume)
    post("/openers", "settle_opener", changes.SettleOpener)
    post("/wishes", "wish", changes.Wish)
    post("/enough", "enough", changes.Enough)
    post("/ignored", "ignore", changes.Ignore)
    post("/critiques", "critique", changes.Critique)
    post("/considered", "consider", changes.Consider)
    post("/continue", "go_on", changes.Continue)

    @api.post("/picks", description=configurator.PickPart.__doc__)
    async def pick(id: str, body: configurator.PickPart, key: Key) -> configurator.PickedState:
        return await execute(id, body, key)

    @api.post("/make-sure", description=changes.MakeSure.__doc__)
    async def make_sure(id: str, key: Key) -> State:
        return await execute(id, changes.MakeSure(), key)

    @api.post("/undo", description=changes.Undo.__doc__)
    async def undo(id: str, key: Key, body: changes.Undo | None = None) -> State:
        return await execute(id, body or changes.Undo(), key)

    @api.put("/answers/{question}")
    async def change_answer(id: str, question: str, body: Revision, key: Key) -> State:
        return await execute(id, changes.ChangeAnswer(question=question, **body.model_dump()), key)

    @api.delete("/answers/{question}")
    async def withdraw_answer(id: str, question: str, key: Key) -> State:
        return await execute(id, changes.WithdrawAnswer(question=question), key)

    @api.delete("/requirements")
    async def lift_requirement(id: str, rule: str, key: Key) -> State:
        return await execute(id, changes.Lift(rule=rule), key)

    @api.delete("/statements")
    async def retract(id: str, kind: Text, about: str, key: Key) -> State:
        return await execute(id, changes.Retract(kind=kind, about=about), key)

    @api.delete("", status_code=204)
    async def delete_interview(id: str, key: Key) -> None:
        """Erases the interview. With an `Idempotency-Key`, it also succeeds if the interview is already gone."""
        await service.delete(id, key)

    return api


def _query_routes(service: Service) -> APIRouter:
    api, execute = APIRouter(), service.execute

    @api.get("")
    async def get_state(id: str) -> State:
        return await execute(id, GetState())

    @api.get("/statements", description=queries.ListStatements.__doc__)
    async def list_statements(id: str) -> list[responses.StatementView]:
        return await execute(id, queries.ListStatements())

    @api.get("/possible", description=queries.ListPossibleValues.__doc__)
    async def possible(id: str) -> dict[str, list[Any]]:
        return await execute(id, queries.ListPossibleValues())

    @api.get("/blocked", description=queries.ListBlockedLevels.__doc__)
    async def blocked(id: str, query: Annotated[queries.ListBlockedLevels, Query()]) -> list[queries.BlockedLevel]:
        return await execute(id, query)

    @api.get("/recommendation", description=queries.Recommend.__doc__)
    async def shortlist(id: str, k: queries.ShortlistSize = 1) -> responses.RecommendationView:
        return await execute(id, queries.Recommend(k=k))

    @api.post("/completion", description=queries.Complete.__doc__)
    async def complete(id: str, body: queries.Complete) -> responses.RecommendationView:
        return await execute(id, body)

    @api.get("/explanation", description=queries.Explain.__doc__)
    async def explain(id: str, rival: OptionId | None = None) -> responses.ExplanationView:
        return await execute(id, queries.Explain(rival=rival))

    @api.get("/ranking", description=queries.Rank.__doc__)
    async def rank(id: str, size: PageSize = 10) -> responses.RankingView:
        return await execute(id, queries.Rank(size=size))

    @api.get("/options", description=queries.Search.__doc__)
    async def search_options(id: str, query: Annotated[queries.Search, Query()]) -> responses.Matches:
        return await execute(id, query)

    @api.get("/build", description=configurator.GetBuild.__doc__)
    async def build(id: str) -> responses.RecommendationView:
        return await execute(id, configurator.GetBuild())

    @api.get("/parts", description=configurator.BrowseParts.__doc__)
    async def browse_parts(id: str, query: Annotated[configurator.BrowseParts, Query()]) -> configurator.BuildView:
        return await execute(id, query)

    @api.post("/remedies", description=configurator.FindRemedies.__doc__)
    async def find_remedies(id: str, body: configurator.FindRemedies) -> Remedies:
        return await execute(id, body)

    @api.get("/choices.csv", response_class=Response)
    async def export_choices(id: str) -> Response:
        return Response(await execute(id, queries.ExportChoices()), media_type="text/csv")

    @api.get("/report", response_class=HTMLResponse, description=queries.WriteReport.__doc__)
    async def download_report(id: str) -> Response:
        return HTMLResponse(await execute(id, queries.WriteReport()), headers=AS_DOWNLOAD)

    return api


def _committee_routes(committees: Committees) -> APIRouter:
    api = APIRouter()

    @api.post("/committees", status_code=201)
    async def create_committee(body: NewCommittee, key: Key, response: Response) -> CommitteeView:
        committee = await committees.create(body, key)
        response.headers["Location"] = f"committees/{committee.id}"
        return committee

    @api.get("/committees/{id}")
    async def get_committee(id: str) -> CommitteeView:
        """Returns the invitation, and how much each member has said."""
        return await committees.view(id)

    @api.get("/committees/{id}/decision")
    async def get_decision(id: str) -> DecisionView:
        """Returns the decision: 503 `deciding` until it is ready, and 409 `clash` if no option suits every member."""
        return await committees.decision(id)

    @api.get("/committees/{id}/report", response_class=HTMLResponse)
    async def download_committee_report(id: str) -> Response:
        """Returns the decision report as an HTML file, without the members' answers. It fails as the decision does."""
        return HTMLResponse(await committees.report(id), headers=AS_DOWNLOAD)

    @api.delete("/committees/{id}/members/{seat}", status_code=204)
    async def remove_member(id: str, seat: str, key: Key) -> None:
        """Removes a member. They keep their interview, which no longer counts."""
        await committees.remove_member(id, seat, key)

    @api.delete("/committees/{id}", status_code=204)
    async def delete_committee(id: str, key: Key) -> None:
        """Erases the committee with its members' names. They keep their interviews."""
        await committees.delete(id, key)

    @api.get("/interviews/{id}/committee")
    async def get_membership(id: str) -> MembershipView:
        """Returns what a member may know of their committee, or 404 `unknown_member` once they are in none."""
        return await committees.membership(id)

    @api.get("/interviews/{id}/committee/decision")
    async def get_member_decision(id: str) -> MemberDecisionView:
        """Returns the joint choice, and what it costs this member. It fails as the organiser's decision does."""
        return await committees.member_decision(id)

    @api.get("/invitations/{invitation}")
    async def read_invitation(invitation: str) -> InvitationView:
        return await committees.invitation(invitation)

    @api.post("/invitations/{invitation}/members", status_code=201)
    async def join_committee(invitation: str, body: NewMember, key: Key, response: Response) -> State:
        """Adds a member, and starts their interview."""
        state = await committees.join(invitation, body, key)
        response.headers["Location"] = f"../../interviews/{state.id}"
        return state

    return api
