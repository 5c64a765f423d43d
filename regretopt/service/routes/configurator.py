"""The routes of a configurator's screen, and the availability of each part."""

from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import APIRouter, Query
from pydantic import Field

from regretopt.errors import InfeasibleError
from regretopt.explain.claims import Claim
from regretopt.explain.comparison import shown_unit
from regretopt.explain.labels import called
from regretopt.explain.parts import Part, PartGroup, price_name
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import Said
from regretopt.interview.repair import ConfiguratorState, Remedies, remedies, remedies_if_any
from regretopt.model.configurations import tidy
from regretopt.model.names import fold
from regretopt.model.terms import Atom, Linear, Value, Variable
from regretopt.service.commands import ONE, Key, Steps, clashing, noting_unstocked, with_room
from regretopt.service.errors import ApiError, no_option_refusal
from regretopt.service.public.options import ComputedCriterion, PublicModel
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.schemas import requests
from regretopt.service.schemas.requests import MOST_LISTED, Body, Text
from regretopt.service.schemas.responses import State
from regretopt.spaces.scored import ScoredSpace


class Browsing(Body):
    q: Annotated[str, Field(max_length=100)] = ""
    """Words that a part's label, family and group must hold between them."""
    group: Text | None = None
    offset: Annotated[int, Field(ge=0)] = 0
    size: Annotated[int, Field(ge=1, le=MOST_LISTED)] = MOST_LISTED
    part_offset: Annotated[int, Field(ge=0)] = 0
    part_size: Annotated[int, Field(ge=0, le=MOST_LISTED)] = 20


@dataclass
class PartView:
    name: str
    value: Value
    """With `name`, what picks it."""
    label: str | None
    """Null for the choice of none of the group."""
    family: str | None
    price: float | None
    picked: str | None
    """The requirement that picks it."""
    refused: str | None
    """The requirement that leaves it out."""
    in_best_guess: bool
    possible: bool
    """Whether it can be picked, in place of any other pick of an alternative group."""


@dataclass
class GroupView:
    name: str
    label: str
    heading: str | None
    is_alternative: bool
    chosen: list[PartView]
    """What the best guess has."""
    total: int
    """How many parts match."""
    parts: list[PartView]


@dataclass
class Total:
    name: str
    label: str
    value: float
    unit: str | None


@dataclass
class BuildView:
    price: Total | None
    """The best guess's."""
    choices: list[Claim]
    """All that the person has said that narrows the builds."""
    total: int
    """How many groups match."""
    groups: list[GroupView]


class PartAvailability:
    def __init__(self, front: PublicProblemView, interview: Interview) -> None:
        self.front, self.picking = front, ConfiguratorState(interview, front.displayed)
        has_options = interview.stop_reason != "no_options"
        self.best = front.option(interview.recommend().option).attributes if has_options else {}
        self.price, self.prices = self._price()
        self._spaces: dict[tuple[str, ...], ScoredSpace] = {}
        self._values: dict[tuple[Variable, tuple[str, ...]], list[int]] = {}
        self._rules = {(p.variable, p.at, p.is_refusal): rule for rule, p in self.picking.picks.items()}

    def _price(self) -> tuple[str | None, Linear]:
        """Its name, and what each part adds. What a computed criterion is made of is private."""
        problem, model = self.front.problem, cast(PublicModel, self.picking.model)
        computed = [criterion for criterion in problem.scale.criteria if isinstance(criterion, ComputedCriterion)]
        name = next((c.column for c in computed if c.money), None) or price_name(problem.instance, model.public)
        is_open = name is not None and all(criterion.column != name for criterion in computed)
        return name, model.properties[name] if name and is_open else Linear()

    def view(self, query: Browsing) -> BuildView:
        picking, words = self.picking, fold(query.q).split()
        groups = [group for group in picking.parts.groups if query.group in (None, group.name)]
        if not groups and query.group is not None:
            raise ApiError(404, f"there is no group {query.group!r}")
        tastes = {fold(criterion.name) for criterion in self.front.problem.scale.criteria}
        groups.sort(key=lambda group: group.heading is not None or fold(group.name) not in tastes)
        matches = [(group, found) for group in groups if (found := self._matching(group, words))]
        page = [self._group(*match, query) for match in matches[query.offset : query.offset + query.size]]
        claims = list(map(picking.claim, picking.statements))
        return BuildView(self._total(), claims, len(matches), page)

    def _total(self) -> Total | None:
        if self.price is None or self.price not in self.best:
            return None
        problem = self.front.displayed
        return Total(self.price, called(problem, self.price), self.best[self.price], shown_unit(problem, self.price))

    def _title(self, group: PartGroup) -> str:
        return group.label if group.owner else called(self.front.displayed, group.parts[0].variable.name)

    def _matching(self, group: PartGroup, words: list[str]) -> list[Part | None]:
        title = f"{group.heading or ''} {self._title(group)}"
        parts: list[Part | None] = [None, *group.parts] if group.can_be_empty else [*group.parts]
        if not words:
            return parts
        texts = (fold(f"{title} {part.family or ''} {part.label}" if part else title) for part in parts)
        return [part for part, text in zip(parts, texts, strict=True) if all(word in text for word in words)]

    def _group(self, group: PartGroup, matches: list[Part | None], query: Browsing) -> GroupView:
        is_priced = any(atom in self.prices.terms for part in group.parts for atom in _atoms(group, part))
        chosen: list[Part | None] = [*group.chosen(self.best)]
        if group.can_be_empty and group.owner and self.best.get(group.owner.name) is False:
            chosen = [None]
        page = matches[query.part_offset : query.part_offset + query.part_size]
        shown = [self._part(group, part, is_priced, part in chosen) for part in [*chosen, *page]]
        title, split = self._title(group), len(chosen)
        return GroupView(
            group.name, title, group.heading, group.is_alternative, shown[:split], len(matches), shown[split:]
        )

    def _part(self, group: PartGroup, part: Part | None, is_priced: bool, is_chosen: bool) -> PartView:
        variable, index = (part.variable, part.index) if part else (group.owner, 0)
        assert variable is not None
        price = tidy(sum(self.prices.terms.get(atom, 0) for atom in _atoms(group, part))) if part else 0
        opposite = (variable, 1 - index, False) if len(variable.values) == 2 else (variable, index, True)
        return PartView(
            variable.name,
            variable.values[index],
            part.label if part else None,
            part.family if part else None,
            price if is_priced else None,
            self._rules.get((variable, index, False)),
            self._rules.get(opposite),
            is_chosen,
            is_chosen or index in self._possible(variable, tuple(self.picking.overruled(group, part))),
        )

    def _possible(self, variable: Variable, lifted: tuple[str, ...]) -> list[int]:
        if lifted not in self._spaces:
            self._spaces[lifted] = self.picking.space(self.picking.without(lifted))
        if (variable, lifted) not in self._values:
            self._values[variable, lifted] = self._spaces[lifted].possible(variable, self.picking.deadline)
        return self._values[variable, lifted]


def _atoms(group: PartGroup, part: Part) -> list[Atom]:
    """What is paid for with a part. An optional group's own price comes with any of its parts."""
    above = [*part.families, *([group.owner] if group.owner and group.can_be_empty else [])]
    return [(part.variable, part.index), *((feature, 1) for feature in above)]


class PickBody(requests.Requirement):
    give_up: Annotated[list[requests.Text], Field(max_length=requests.MOST_RULES)] = []
    """The `about` of each statement to take back with it."""
    instead: Annotated[list[requests.Text], Field(max_length=requests.MOST_RULES)] = []
    """Rules that take the place of some of those."""


def configurator_routes(steps: Steps) -> APIRouter:
    api = APIRouter(prefix=ONE)

    @api.get("/parts")
    async def browse_parts(key: Key, query: Annotated[Browsing, Query()]) -> BuildView:
        """A model's groups of parts, and the price of the best guess."""
        return await steps.look("parts", key, lambda front, i: PartAvailability(front, i).view(query))

    @api.post("/picks")
    async def pick(key: Key, body: PickBody) -> State:
        """Requires it in place of another pick in its group, in one step. 409 with `remedies` if nothing is left."""
        return await steps.take("pick", key, lambda front, i: _pick(front, i, body))

    @api.post("/remedies")
    async def find_remedies(key: Key, body: requests.Requirement) -> Remedies:
        """Why this could not be picked, and the smallest changes that would allow it. Records nothing."""

        def find(front: PublicProblemView, interview: Interview) -> Remedies:
            picking = ConfiguratorState(interview, front.displayed)
            rule = body.text(picking.model)
            return remedies(picking, rule, picking.replaced_by(rule))

        return await steps.look("remedies", key, find)

    return api


def _pick(front: PublicProblemView, interview: Interview, body: PickBody) -> None:
    picking = ConfiguratorState(interview, front.displayed)
    with noting_unstocked(rule := body.text(picking.model), picking.model):
        picking.required(rule)
    replaced, standing = picking.replaced_by(rule), {said.subject: Said(*said.key) for said in picking.statements}
    if gone := [about for about in body.give_up if about not in standing]:
        raise ApiError(404, f"there is no {gone[0]!r} to give up", "unknown_statement")
    if len(body.instead) > len(set(body.give_up)):
        raise ApiError(422, "each rule of instead takes the place of one in give_up")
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
