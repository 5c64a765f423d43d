"""The routes that start, change and read an interview."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from regretopt.deadline import Deadline
from regretopt.errors import InfeasibleError, OutOfTimeError, unknown
from regretopt.interview.export import choices_csv
from regretopt.interview.interview import Interview, StaleQuestionError
from regretopt.interview.log import parsing
from regretopt.interview.log.history import Said
from regretopt.service import commands
from regretopt.service.commands import ONE, Key, Steps, require, with_room
from regretopt.service.errors import ApiError
from regretopt.service.public.problem import PublicProblemView, inner_id
from regretopt.service.routes.committees import committee_routes
from regretopt.service.routes.configurator import configurator_routes
from regretopt.service.routes.explanations import reason_routes
from regretopt.service.schemas import requests, responses
from regretopt.service.schemas.responses import State, StatementView, statement_views
from regretopt.service.storage.database import WriteConflict
from regretopt.service.storage.interviews import KEYED_REQUEST, StoredInterviews, note_idempotency_key
from regretopt.service.workers import Workers


def statement_routes(steps: Steps) -> APIRouter:
    api = APIRouter(prefix=ONE)

    @api.post("/openers")
    async def settle_opener(key: Key, body: requests.Settlement) -> State:
        """A budget, a favourite or an ideal value replaces an earlier one."""
        return await steps.take("settle", key, lambda front, i: _settle(front, i, body))

    @api.post("/wishes")
    async def wish(key: Key, body: requests.Requirement) -> State:
        """`==` on a taste or an ideal criterion names the favourite. Any other rule is nice to have."""
        return await steps.take("wish", key, lambda _, i: _wish(i, body.text(i.problem.instance.options)))

    @api.post("/enough")
    async def enough(key: Key, body: requests.Enough) -> State:
        """Doing better than this value or level of a criterion is worth nothing."""
        return await steps.take("enough", key, lambda front, i: i.enough(front.criterion(body.name), body.value))

    @api.post("/ignored")
    async def ignore(key: Key, body: requests.Named) -> State:
        """This criterion does not matter."""
        return await steps.take("ignore", key, lambda front, i: i.ignore(front.criterion(body.name)))

    @api.post("/critiques")
    async def critique(key: Key, body: requests.Critique) -> State:
        """The next question sets the option against a similar one with more, or less. 409 if there is none."""

        def act(front: PublicProblemView, interview: Interview) -> None:
            name = front.criterion_or_attribute(body.name)
            _about(front, interview, body.option, lambda option: interview.critique(option, name, body.direction))

        return await steps.take("critique", key, act)

    @api.post("/considered")
    async def consider(key: Key, body: requests.Consideration) -> State:
        """The next question includes this option. 409, with the reasons, if it is not on offer."""
        return await steps.take("consider", key, lambda front, i: _about(front, i, body.option, i.consider))

    @api.get("/statements")
    async def list_statements(key: Key) -> list[StatementView]:
        """All that was said and still stands, oldest first."""
        return await steps.look("statements", key, statement_views)

    @api.delete("/statements")
    async def retract(key: Key, kind: requests.Text, about: str) -> State:
        return await steps.take("retract", key, lambda _, i: i.retract(_standing(i, kind, about)))

    return api


def _settle(front: PublicProblemView, interview: Interview, body: requests.Settlement) -> None:
    name, still_open = front.criterion(body.name), {opener.name: opener for opener in interview.openers}
    openers = {opener.name: opener for opener in front.openers} | still_open
    if name not in openers:
        raise unknown("opener", name, list(openers))
    if openers[name].kind == "budget" and body.value is not None:
        require(front, interview, parsing.budget(interview.problem, name, body.value), replace=True)
    else:
        interview.settle(openers[name], body.value)


def _wish(interview: Interview, rule: str) -> None:
    """Only the interview knows whether a rule is a new wish. A step that is refused is not stored."""
    interview.wish(rule)
    if sum(said.kind == "wish" for said in interview.statements) > requests.MOST_WISHES:
        raise ApiError(422, f"an interview can hold {requests.MOST_WISHES} wishes", "too_many_rules")


def _about(front: PublicProblemView, interview: Interview, public_id: str, say: Callable[[str], None]) -> None:
    """The inner id may spell out hidden parts or count hidden rows, so no refusal quotes it."""
    option = inner_id(front, interview, public_id)
    try:
        say(option)
    except InfeasibleError as error:
        error.args = (str(error).replace(repr(option), repr(public_id)),)
        raise


def _standing(interview: Interview, kind: str, about: str) -> Said:
    for said in interview.statements:
        if (said.kind, said.about) == (kind, about):
            return said
    raise ApiError(404, f"there is no {kind} {about!r} to take back", "unknown_statement")


OPENING_SECONDS = 6.0
"""For all the requirements of a new interview. Each has a time budget, and there may be dozens."""


def api_routes(
    interviews: StoredInterviews, workers: Workers, shop_settings: Mapping[str, Mapping[str, Any]]
) -> APIRouter:
    """`shop_settings` are each problem's keywords of `Interview` that a customer cannot set."""
    api = APIRouter(prefix="/api", dependencies=[Depends(note_idempotency_key)])
    described = {name: responses.problem_view(name, front) for name, front in interviews.fronts.items()}
    steps = Steps(interviews, workers)
    look = steps.look

    async def step(name: str, key: str, act: Callable[[Interview], object]) -> State:
        return await steps.take(name, key, lambda _, interview: act(interview))

    @api.get("/problems")
    async def list_problems() -> dict[str, str]:
        """Each problem's name and title."""
        return {name: view.title for name, view in described.items()}

    @api.get("/problems/{name}")
    async def describe_problem(name: str) -> responses.ProblemView:
        interviews.front(name)
        return described[name]

    @api.post("/interviews", status_code=201)
    async def start_interview(body: requests.Start, response: Response) -> State:
        receipt = request.opening_receipt() if (request := KEYED_REQUEST.get()) else None

        def start() -> State | str:
            """Only the id, of one that this request has begun before."""
            if earlier := interviews.outcome(receipt):
                return earlier.interview
            front = interviews.front(body.problem)
            settings = body.model_dump(exclude={"problem", "require"})
            interview = Interview(front.problem, **shop_settings[body.problem], **settings)
            deadline = Deadline(OPENING_SECONDS)
            for rule in [body.require] if isinstance(body.require, str) else body.require:
                if deadline.expired:
                    raise OutOfTimeError("there was not enough time for all the requirements; add them one by one")
                text = rule if isinstance(rule, str) else rule.text(interview.problem.instance.options)
                try:
                    commands.require(front, interview, text)
                except ApiError as refusal:
                    if refusal.unmet:
                        interviews.storage.note_refused_start(body.problem, refusal.unmet, receipt)
                    raise
            try:
                key = interviews.begin(body.problem, interview, receipt)
            except WriteConflict:
                return start()
            return steps.state_of(key, body.problem, interview)

        begun = await workers.run("start", start)
        state = await steps.state(begun) if isinstance(begun, str) else begun
        response.headers["Location"] = f"interviews/{state.id}"
        return state

    @api.get(ONE)
    async def get_state(key: Key) -> State:
        return await steps.state(key)

    @api.delete(ONE, status_code=204)
    async def delete_interview(key: Key) -> None:
        """With an `Idempotency-Key`, it also succeeds if the interview is gone already."""
        may_be_repeat = KEYED_REQUEST.get() is not None
        await workers.run("delete", lambda: interviews.delete(key, missing_ok=may_be_repeat), key)

    @api.post(f"{ONE}/answers")
    async def answer(key: Key, body: requests.AnswerBody) -> State:
        """The same answer again changes nothing. Another answer to a past question is 409, with the one that stands."""
        try:
            return await step("answer", key, lambda interview: interview.tell(body.question, body.choice))
        except StaleQuestionError as error:
            state = await steps.state(key)
            standing = next((each.choice for each in state.answers if each.question == body.question), None)
            code = "stale_question" if standing is None else "already_answered"
            raise ApiError(409, str(error), code, standing=standing, state=state) from None

    @api.put(f"{ONE}/answers/{{question}}")
    async def change_answer(key: Key, question: str, body: requests.Revision) -> State:
        return await step("change", key, lambda interview: _answered(interview, question).revise(question, body.choice))

    @api.delete(f"{ONE}/answers/{{question}}")
    async def withdraw_answer(key: Key, question: str) -> State:
        return await step("withdraw", key, lambda interview: _answered(interview, question).withdraw(question))

    @api.post(f"{ONE}/requirements")
    async def require(key: Key, body: requests.NewRequirement) -> State:
        """409, with the conflicting rules and the person's own `obstacles`, if nothing would be left."""
        return await steps.take(
            "require",
            key,
            lambda front, i: commands.require(front, i, body.text(i.problem.instance.options), body.replace),
        )

    @api.delete(f"{ONE}/requirements")
    async def lift_requirement(key: Key, rule: str) -> State:
        return await step("lift", key, lambda interview: interview.lift(rule))

    @api.post(f"{ONE}/assumptions")
    async def assume(key: Key, body: requests.Assumption) -> State:
        return await step("assume", key, lambda interview: with_room(interview).assume(body.relation))

    @api.post(f"{ONE}/undo")
    async def undo(key: Key, body: requests.Undo | None = None) -> State:
        """409, with the state, if `revision` is not the latest."""
        try:
            return await step("undo", key, lambda interview: _undo(interview, body.revision if body else None))
        except _StaleRevision:
            detail = "the interview has changed since; nothing was undone"
            raise ApiError(409, detail, "stale_revision", state=await steps.state(key)) from None

    @api.post(f"{ONE}/continue")
    async def go_on(key: Key, body: requests.Continuation) -> State:
        """Keep asking until the tolerance is proven."""
        return await step("continue", key, lambda interview: interview.go_on(body.tolerance))

    @api.get(f"{ONE}/possible")
    async def possible(key: Key) -> dict[str, list[Any]]:
        return await look("possible", key, lambda _, i: i.possible_values(responses.attribute_names(i.problem)))

    @api.get(f"{ONE}/recommendation")
    async def shortlist(
        key: Key, k: Annotated[int, Query(ge=1, le=requests.MOST_OPTIONS)] = 1
    ) -> responses.RecommendationView:
        return await look("shortlist", key, lambda front, i: responses.recommendation_view(front, i.recommend(k)))

    @api.post(f"{ONE}/completion")
    async def complete(key: Key, body: requests.PartialChoice) -> responses.RecommendationView:
        """The least-regret option with these values, or 409 with the rules that forbid them. Records nothing."""
        return await look(
            "complete",
            key,
            lambda front, i: responses.recommendation_view(front, i.complete(body.choice(i.problem.instance.options))),
        )

    @api.get(f"{ONE}/choices.csv", response_class=Response)
    async def export_choices(key: Key) -> Response:
        return Response(
            await look("export", key, lambda front, i: choices_csv([front.exported(i.to_dict())], i.problem)),
            media_type="text/csv",
        )

    api.include_router(statement_routes(steps))
    api.include_router(reason_routes(steps))
    api.include_router(configurator_routes(steps))
    api.include_router(committee_routes(steps, shop_settings))
    return api


class _StaleRevision(Exception):
    """Something was said that the person who undoes has not seen."""


def _undo(interview: Interview, revision: int | None) -> None:
    if revision not in (None, responses.revision_of(interview)):
        raise _StaleRevision
    interview.undo()


def _answered(interview: Interview, question: str) -> Interview:
    if all(answer.question.id != question for answer in interview.answers):
        raise ApiError(404, f"question {question!r} has no answer", "unknown_statement")
    return interview
