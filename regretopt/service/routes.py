"""The routes under /api."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.interview.choices import choices_csv
from regretopt.interview.interview import Interview
from regretopt.service import bodies, views
from regretopt.service.reason_routes import reason_routes
from regretopt.service.refusals import Refusal
from regretopt.service.statement_routes import statement_routes
from regretopt.service.steps import ONE, Key, Steps, with_room
from regretopt.service.stored_interviews import StoredInterviews
from regretopt.service.views import State
from regretopt.service.workers import Workers

OPENING_SECONDS = 6.0
"""For all the requirements of a new interview. Each has a time budget, and there may be dozens."""


def api_routes(
    interviews: StoredInterviews, workers: Workers, shop_settings: Mapping[str, Mapping[str, Any]]
) -> APIRouter:
    """`shop_settings` are each problem's keywords of `Interview` that a customer cannot set."""
    api = APIRouter(prefix="/api")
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
        def start() -> State:
            settings = body.model_dump(exclude={"problem", "require"})
            interview = Interview(interviews.front(body.problem).problem, **shop_settings[body.problem], **settings)
            deadline = Deadline(OPENING_SECONDS)
            for rule in [body.require] if isinstance(body.require, str) else body.require:
                if deadline.expired:
                    raise OutOfTimeError("there was not enough time for all the requirements; add them one by one")
                interview.require(rule if isinstance(rule, str) else rule.text(interview.problem.instance.options))
            return steps.state_of(interviews.begin(body.problem, interview), body.problem, interview)

        state = await workers.run("start", start)
        response.headers["Location"] = f"interviews/{state.id}"
        return state

    @api.get(ONE)
    async def get_state(key: Key) -> State:
        return await step("state", key, lambda _: None)

    @api.delete(ONE, status_code=204)
    async def delete_interview(key: Key) -> None:
        await workers.run("delete", lambda: interviews.delete(key), key)

    @api.post(f"{ONE}/answers")
    async def answer(key: Key, body: bodies.AnswerBody) -> State:
        """The same answer again changes nothing. Another answer to a past question is 409."""
        return await step("answer", key, lambda interview: interview.tell(body.question, body.choice))

    @api.put(f"{ONE}/answers/{{question}}")
    async def change_answer(key: Key, question: str, body: bodies.Revision) -> State:
        return await step("change", key, lambda interview: _answered(interview, question).revise(question, body.choice))

    @api.delete(f"{ONE}/answers/{{question}}")
    async def withdraw_answer(key: Key, question: str) -> State:
        return await step("withdraw", key, lambda interview: _answered(interview, question).withdraw(question))

    @api.post(f"{ONE}/requirements")
    async def require(key: Key, body: bodies.Requirement) -> State:
        """409, with the conflicting rules, if nothing would be left."""
        return await step("require", key, lambda i: with_room(i).require(body.text(i.problem.instance.options)))

    @api.delete(f"{ONE}/requirements")
    async def lift_requirement(key: Key, rule: str) -> State:
        return await step("lift", key, lambda interview: interview.lift(rule))

    @api.post(f"{ONE}/assumptions")
    async def assume(key: Key, body: bodies.Assumption) -> State:
        return await step("assume", key, lambda interview: with_room(interview).assume(body.relation))

    @api.post(f"{ONE}/undo")
    async def undo(key: Key) -> State:
        return await step("undo", key, Interview.undo)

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
    return api


def _answered(interview: Interview, question: str) -> Interview:
    if all(answer.question.id != question for answer in interview.answers):
        raise Refusal(404, f"question {question!r} has no answer")
    return interview
