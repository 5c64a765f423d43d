"""The routes by which people say what they mean, and take it back."""

from collections.abc import Callable

from fastapi import APIRouter

from regretopt.errors import InfeasibleError, unknown
from regretopt.interview import voicing
from regretopt.interview.interview import Interview
from regretopt.interview.statements.statement import Said
from regretopt.service import bodies
from regretopt.service.refusals import Refusal
from regretopt.service.requiring import require
from regretopt.service.steps import ONE, Key, Steps
from regretopt.service.storefront import Storefront
from regretopt.service.storefront.ids import inner_id
from regretopt.service.views import State, StatementView, statement_views


def statement_routes(steps: Steps) -> APIRouter:
    api = APIRouter(prefix=ONE)

    @api.post("/openers")
    async def settle_opener(key: Key, body: bodies.Settlement) -> State:
        """A budget, a favourite or an ideal value replaces an earlier one."""
        return await steps.take("settle", key, lambda front, i: _settle(front, i, body))

    @api.post("/wishes")
    async def wish(key: Key, body: bodies.Requirement) -> State:
        """`==` on a taste or an ideal criterion names the favourite. Any other rule is nice to have."""
        return await steps.take("wish", key, lambda _, i: _wish(i, body.text(i.problem.instance.options)))

    @api.post("/enough")
    async def enough(key: Key, body: bodies.Enough) -> State:
        """Doing better than this value or level of a criterion is worth nothing."""
        return await steps.take("enough", key, lambda front, i: i.enough(front.criterion(body.name), body.value))

    @api.post("/ignored")
    async def ignore(key: Key, body: bodies.Named) -> State:
        """This criterion does not matter."""
        return await steps.take("ignore", key, lambda front, i: i.ignore(front.criterion(body.name)))

    @api.post("/critiques")
    async def critique(key: Key, body: bodies.Critique) -> State:
        """The next question sets the option against a similar one with more, or less. 409 if there is none."""

        def act(front: Storefront, interview: Interview) -> None:
            name = front.criterion_or_attribute(body.name)
            _about(front, interview, body.option, lambda option: interview.critique(option, name, body.direction))

        return await steps.take("critique", key, act)

    @api.post("/considered")
    async def consider(key: Key, body: bodies.Consideration) -> State:
        """The next question includes this option. 409, with the reasons, if it is not on offer."""
        return await steps.take("consider", key, lambda front, i: _about(front, i, body.option, i.consider))

    @api.get("/statements")
    async def list_statements(key: Key) -> list[StatementView]:
        """All that was said and still stands, oldest first."""
        return await steps.look("statements", key, statement_views)

    @api.delete("/statements")
    async def retract(key: Key, kind: bodies.Text, about: str) -> State:
        return await steps.take("retract", key, lambda _, i: i.retract(_standing(i, kind, about)))

    return api


def _settle(front: Storefront, interview: Interview, body: bodies.Settlement) -> None:
    name, still_open = front.criterion(body.name), {opener.name: opener for opener in interview.openers}
    openers = {opener.name: opener for opener in front.openers} | still_open
    if name not in openers:
        raise unknown("opener", name, list(openers))
    if openers[name].kind == "budget" and body.value is not None:
        require(front, interview, voicing.budget(interview.problem, name, body.value), replace=True)
    else:
        interview.settle(openers[name], body.value)


def _wish(interview: Interview, rule: str) -> None:
    """Only the interview knows whether a rule is a new wish. A step that is refused is not stored."""
    interview.wish(rule)
    if sum(said.kind == "wish" for said in interview.statements) > bodies.MOST_WISHES:
        raise Refusal(422, f"an interview can hold {bodies.MOST_WISHES} wishes", "too_many_rules")


def _about(front: Storefront, interview: Interview, public_id: str, say: Callable[[str], None]) -> None:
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
    raise Refusal(404, f"there is no {kind} {about!r} to take back", "unknown_statement")
