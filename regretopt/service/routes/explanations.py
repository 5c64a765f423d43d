"""The routes that give reasons and find options. They record nothing.

The routes that give reasons and find options. They record nothing.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from regretopt.errors import InputError
from regretopt.explain.comparison import Line, compare_options
from regretopt.explain.labels import value_label
from regretopt.interview.interview import Interview
from regretopt.interview.results.explanation import Difference
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.service.commands import ONE, Key, Steps
from regretopt.service.public.problem import PublicProblemView, inner_id
from regretopt.service.schemas import requests
from regretopt.service.schemas.requests import Search
from regretopt.service.schemas.responses import OptionView, StatementView, option_views, statement_views


@dataclass
class Match:
    option: OptionView
    on_offer: bool


@dataclass
class Matches:
    total: int
    matches: list[Match]


def search(front: PublicProblemView, interview: Interview, query: Search) -> Matches:
    catalog = front.problem.instance.options
    if not isinstance(catalog, Catalog):
        raise InputError("configurations have no titles to search; ask for a completion")
    on_offer, titles = set(interview._state.feasible.space.rows.tolist()), front.folded_titles
    rows = list(range(len(catalog))) if query.excluded else sorted(on_offer)
    for word in set(fold(query.q).split()):
        rows = [row for row in rows if word in titles[row]]
    page = rows[query.offset : query.offset + query.size]
    options = option_views(front.displayed, [front.option(catalog.option(row)) for row in page])
    return Matches(len(rows), [Match(option, row in on_offer) for option, row in zip(options, page, strict=True)])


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
    async def explain(key: Key, rival: requests.OptionId | None = None) -> ExplanationView:
        """Why the recommendation wins against this option; by default, against the likeliest other."""
        return await steps.look("explain", key, lambda front, i: _explanation(front, i, rival))

    @api.get("/ranking")
    async def rank(key: Key, size: Annotated[int, Query(ge=1, le=requests.MOST_LISTED)] = 10) -> RankingView:
        """The best options, the recommendation first."""
        return await steps.look("rank", key, lambda front, i: _ranking(front, i, size))

    @api.get("/options")
    async def search_options(key: Key, query: Annotated[requests.Search, Query()]) -> Matches:
        """A catalog's options whose titles hold every word, in the catalog's order."""
        return await steps.look("search", key, lambda front, i: search(front, i, query))

    return api


def _explanation(front: PublicProblemView, interview: Interview, rival: str | None) -> ExplanationView:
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


def _difference(front: PublicProblemView, difference: Difference) -> DifferenceView:
    name, display = difference.name, front.problem.instance.display
    values = difference.value, difference.rival_value
    own, other = (value_label(display, name, value) for value in values)
    title = front.titles.get(name, difference.label)
    return DifferenceView(name, title, difference.unit, values, (own, other), difference.worth)


def _ranking(front: PublicProblemView, interview: Interview, size: int) -> RankingView:
    ranking = interview.ranking(size)
    options = [front.option(ranked.option) for ranked in ranking]
    places = zip(option_views(front.displayed, options), ranking, strict=True)
    return RankingView(
        [PlaceView(option, ranked.chance, ranked.expected_loss) for option, ranked in places],
        compare_options(front.displayed, options),
    )
