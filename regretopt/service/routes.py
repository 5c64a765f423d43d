"""The routes under /api."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.interview.choices import choices_csv
from regretopt.interview.interview import Interview, StaleQuestionError
from regretopt.service import bodies, requiring, views
from regretopt.service.committees.routes import committee_routes
from regretopt.service.configurator.routes import configurator_routes
from regretopt.service.reason_routes import reason_routes
from regretopt.service.receipts import KEYED_REQUEST, note_idempotency_key
from regretopt.service.refusals import Refusal
from regretopt.service.statement_routes import statement_routes
from regretopt.service.steps import ONE, Key, Steps, with_room
from regretopt.service.storage import WriteConflict
from regretopt.service.stored_interviews import StoredInterviews
from regretopt.service.views import State
from regretopt.service.workers import Workers

OPENING_SECONDS = 6.0
"""For all the requirements of a new interview. Each has a time budget, and there may be dozens."""


def api_routes(
    interviews: StoredInterviews, workers: Workers, shop_settings: Mapping[str, Mapping[str, Any]]
) -> APIRouter:
    """`shop_settings` are each problem's keywords of `Interview` that a customer cannot set."""
    api = APIRouter(prefix="/api", dependencies=[Depends(note_idempotency_key)])
    described = {name: views.problem_view(name, front) for name, front in interviews.fronts.items()}
    steps = Steps(interviews, workers)
    look = steps.look

    async def step(name: str, key: str, act: Callable[[Interview], object]) -> State:
        return await steps.take(name, key, lambda _, interview: act(interview))

    @api.get("/problems")
    async def list_problems() -> dict[str, str]:
        """Each problem's name and title."""
        return {name: view.title for name, view in described.items()}

    @api.get("/problems/{name}")
    async def describe_problem(name: str) -> views.ProblemView:
        interviews.front(name)
        return described[name]

    @api.post("/interviews", status_code=201)
    async def start_interview(body: bodies.Start, response: Response) -> State:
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
                    requiring.require(front, interview, text)
                except Refusal as refusal:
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
    async def answer(key: Key, body: bodies.AnswerBody) -> State:
        """The same answer again changes nothing. Another answer to a past question is 409, with the one that stands."""
        try:
            return await step("answer", key, lambda interview: interview.tell(body.question, body.choice))
        except StaleQuestionError as error:
            state = await steps.state(key)
            standing = next((each.choice for each in state.answers if each.question == body.question), None)
            code = "stale_question" if standing is None else "already_answered"
            raise Refusal(409, str(error), code, standing=standing, state=state) from None

    @api.put(f"{ONE}/answers/{{question}}")
    async def change_answer(key: Key, question: str, body: bodies.Revision) -> State:
        return await step("change", key, lambda interview: _answered(interview, question).revise(question, body.choice))

    @api.delete(f"{ONE}/answers/{{question}}")
    async def withdraw_answer(key: Key, question: str) -> State:
        return await step("withdraw", key, lambda interview: _answered(interview, question).withdraw(question))

    @api.post(f"{ONE}/requirements")
    async def require(key: Key, body: bodies.NewRequirement) -> State:
        """409, with the conflicting rules and the person's own `obstacles`, if nothing would be left."""
        return await steps.take(
            "require",
            key,
            lambda front, i: requiring.require(front, i, body.text(i.problem.instance.options), body.replace),
        )

    @api.delete(f"{ONE}/requirements")
    async def lift_requirement(key: Key, rule: str) -> State:
        return await step("lift", key, lambda interview: interview.lift(rule))

    @api.post(f"{ONE}/assumptions")
    async def assume(key: Key, body: bodies.Assumption) -> State:
        return await step("assume", key, lambda interview: with_room(interview).assume(body.relation))

    @api.post(f"{ONE}/undo")
    async def undo(key: Key, body: bodies.Undo | None = None) -> State:
        """409, with the state, if `revision` is not the latest."""
        try:
            return await step("undo", key, lambda interview: _undo(interview, body.revision if body else None))
        except _StaleRevision:
            detail = "the interview has changed since; nothing was undone"
            raise Refusal(409, detail, "stale_revision", state=await steps.state(key)) from None

    @api.post(f"{ONE}/continue")
    async def go_on(key: Key, body: bodies.Continuation) -> State:
        """Keep asking until the tolerance is proven."""
        return await step("continue", key, lambda interview: interview.go_on(body.tolerance))

    @api.get(f"{ONE}/possible")
    async def possible(key: Key) -> dict[str, list[Any]]:
        return await look("possible", key, lambda _, i: i.possible_values(views.attribute_names(i.problem)))

    @api.get(f"{ONE}/recommendation")
    async def shortlist(
        key: Key, k: Annotated[int, Query(ge=1, le=bodies.MOST_OPTIONS)] = 1
    ) -> views.RecommendationView:
        return await look("shortlist", key, lambda front, i: views.recommendation_view(front, i.recommend(k)))

    @api.post(f"{ONE}/completion")
    async def complete(key: Key, body: bodies.PartialChoice) -> views.RecommendationView:
        """The least-regret option with these values, or 409 with the rules that forbid them. Records nothing."""
        return await look(
            "complete",
            key,
            lambda front, i: views.recommendation_view(front, i.complete(body.choice(i.problem.instance.options))),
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
    if revision not in (None, views.revision_of(interview)):
        raise _StaleRevision
    interview.undo()


def _answered(interview: Interview, question: str) -> Interview:
    if all(answer.question.id != question for answer in interview.answers):
        raise Refusal(404, f"question {question!r} has no answer", "unknown_statement")
    return interview
