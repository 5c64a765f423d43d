"""The routes that give reasons and find options. They record nothing."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from regretopt.explain.comparison import Line, compare_options
from regretopt.explain.labels import value_label
from regretopt.interview.interview import Interview
from regretopt.interview.reasons import Difference
from regretopt.service import bodies
from regretopt.service.search import Matches, search
from regretopt.service.steps import ONE, Key, Steps
from regretopt.service.storefront import Storefront
from regretopt.service.storefront.ids import inner_id
from regretopt.service.views import OptionView, StatementView, option_views, statement_views


@dataclass
class DifferenceView:
    name: str
    label: str
    unit: str | None
    values: tuple[bool | int | float | str, bool | int | float | str]
    """The recommendation's, then the rival's. For a wish, whether it is met."""
    value_labels: tuple[str | None, str | None]
    worth: float
    """What the difference is probably worth to the person. Negative where the rival is ahead."""


@dataclass
class ExplanationView:
    option: OptionView
    rival: OptionView | None
    verdict: Literal["proven", "likely", "doubtful", "excluded", "alone"]
    chance: float
    """That the option is at least as good as the rival."""
    gains: list[DifferenceView]
    losses: list[DifferenceView]
    answers: list[StatementView]
    """Where it is proven, the fewest answers that settle it."""
    excluded_by: list[str]
    """The requirements that an excluded rival breaks. Empty if it was ruled out with "none"."""
    lines: list[Line]


@dataclass
class PlaceView:
    option: OptionView
    chance: float
    """Of being the best of all."""
    expected_loss: float


@dataclass
class RankingView:
    places: list[PlaceView]
    lines: list[Line]


def reason_routes(steps: Steps) -> APIRouter:
    api = APIRouter(prefix=ONE)

    @api.get("/explanation")
    async def explain(key: Key, rival: bodies.OptionId | None = None) -> ExplanationView:
        """Why the recommendation wins against this option; by default, against the likeliest other."""
        return await steps.look("explain", key, lambda front, i: _explanation(front, i, rival))

    @api.get("/ranking")
    async def rank(key: Key, size: Annotated[int, Query(ge=1, le=bodies.MOST_LISTED)] = 10) -> RankingView:
        """The best options, the recommendation first."""
        return await steps.look("rank", key, lambda front, i: _ranking(front, i, size))

    @api.get("/options")
    async def search_options(key: Key, query: Annotated[bodies.Search, Query()]) -> Matches:
        """A catalog's options whose titles hold every word, in the catalog's order."""
        return await steps.look("search", key, lambda front, i: search(front, i, query))

    return api


def _explanation(front: Storefront, interview: Interview, rival: str | None) -> ExplanationView:
    found = interview.explain(None if rival is None else inner_id(front, interview, rival))
    options = [front.option(option) for option in (found.option, found.rival) if option]
    shown, settling = option_views(front.displayed, options), {answer.question.id for answer in found.answers}
    return ExplanationView(
        shown[0],
        shown[1] if found.rival else None,
        found.verdict,
        found.chance,
        [_difference(front, each) for each in found.gains],
        [_difference(front, each) for each in found.losses],
        [said for said in statement_views(front, interview) if said.question and said.about in settling],
        list(found.excluded_by),
        compare_options(front.displayed, options),
    )


def _difference(front: Storefront, difference: Difference) -> DifferenceView:
    name, display = difference.name, front.problem.instance.display
    values = difference.value, difference.rival_value
    own, other = (value_label(display, name, value) for value in values)
    title = front.titles.get(name, difference.label)
    return DifferenceView(name, title, difference.unit, values, (own, other), difference.worth)


def _ranking(front: Storefront, interview: Interview, size: int) -> RankingView:
    ranking = interview.ranking(size)
    options = [front.option(ranked.option) for ranked in ranking]
    places = zip(option_views(front.displayed, options), ranking, strict=True)
    return RankingView(
        [PlaceView(option, ranked.chance, ranked.expected_loss) for option, ranked in places],
        compare_options(front.displayed, options),
    )
