"""The commands of a configurator's screen: browsing a model's parts, picking one, and repairing a conflict."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, cast

from pydantic import Field, PrivateAttr

from regretopt.arrays import Floats
from regretopt.errors import InfeasibleError
from regretopt.explain.claims import Claim, pick_in
from regretopt.explain.comparison import Line, shown_unit
from regretopt.explain.labels import name_label
from regretopt.explain.parts import Part, PartGroup, PartPrices, price_name
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.events import describe_step, last_step
from regretopt.interview.log.history import Request, Said
from regretopt.interview.repair import ConfiguratorState, Refusal, Remedies, remedies
from regretopt.interview.results.recommendation import Recommender
from regretopt.model.configurations import tidy
from regretopt.model.names import fold
from regretopt.model.options import Option
from regretopt.model.terms import Atom, Value, Variable
from regretopt.regret.minimax import Minimax
from regretopt.service.commands.base import (
    MOST_LISTED,
    MOST_RULES,
    Command,
    Offset,
    PageSize,
    Requirement,
    SearchText,
    Text,
)
from regretopt.service.commands.changes import check_rule_limit, conflicting_requirements, recording_unknown_level
from regretopt.service.errors import ApiError, no_option_error
from regretopt.service.public.options import ComputedCriterion, PublicModel
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.responses import RecommendationView, SaidView, State, View, comparison, revision_of
from regretopt.service.storage.interviews import StoredInterview
from regretopt.spaces.base import Point
from regretopt.spaces.scored import ScoredSpace

USUAL_CHANCE = 0.6
"""The chance from which a part is marked as usual. It is above a half, so that a close call gets no mark."""


class PartName(View):
    name: str
    value: Value
    """Requiring `name == value` picks the part."""
    label: str | None
    """Null for the choice of none of the group."""


class PartView(PartName):
    family: str | None
    price: int | float | None
    picked: str | None
    """The requirement that picks it."""
    refused: str | None
    """The requirement that leaves it out."""
    in_best_guess: bool
    possible: bool
    """Whether it can be picked, in place of any other pick in a group of alternatives."""
    usual: bool
    """Whether the choice is still open, and past customers with the same picks usually took this part."""


class GroupName(View):
    name: str
    label: str


class GroupView(GroupName):
    heading: str | None
    is_alternative: bool
    chosen: list[PartView]
    """The parts of this group in the build."""
    price: int | float | None
    """What those add to the price."""
    fee: int | float | None
    """In a group of several parts, what having any of them costs on top of their own prices."""
    total: int
    """How many parts match the search."""
    parts: list[PartView]


class Total(View):
    name: str
    label: str
    value: int | float
    unit: str | None


class BuildView(View):
    price: Total | None
    """The price of the build."""
    follows: Literal["orders", "preferences"]
    """Whether the build is the likeliest by past orders, or the recommendation."""
    lines: list[Line] | None
    """If the build is not the recommendation, its own lines for the criteria and for prices that belong to no group."""
    next_group: GroupName | None
    """With past orders, the group whose choice would settle the most."""
    order: list[int] | None
    """With past orders, the number of every group that matches, in today's order. `at` takes these numbers."""
    revision: int
    """That of the state which this describes."""
    last_step: SaidView | None
    """What an undo would take back, if that is an answer or a statement."""
    choices: list[Claim]
    """All the person's statements that rule out configurations."""
    total: int
    """How many groups match the search."""
    groups: list[GroupView]


class GroupChange(GroupName):
    before: list[PartName]
    after: list[PartName]
    """The parts that left the build, and those that joined it."""
    cause: Literal["rule", "suggestion"]
    """`rule` if the model's rules and the person's requirements now forbid what was there before."""
    price: int | float | None
    """What this change adds to the price."""


class Changes(View):
    groups: list[GroupChange]
    """What moved besides the pick itself, with what had to move first."""
    price: int | float | None
    """What the pick and all these changes add to the price."""


class PickedState(State):
    changed: Changes | None
    """How the build differs from the one before the pick. Null if there was none."""


class GetBuild(Command[RecommendationView]):
    """Returns the build that the parts describe, with the bound on its regret."""

    metric = "build"

    def result(self, stored: StoredInterview) -> RecommendationView:
        interview = stored.interview
        if not _follows_orders(interview):
            return RecommendationView.of(stored.public, interview, interview.recommend())
        return RecommendationView.of(stored.public, interview, _GivenChoice(interview, interview.likely()).recommend(1))


class BrowseParts(Command[BuildView]):
    """Returns a page of a model's groups of parts, and the price of the build.

    With past orders, the group whose choice would settle the most comes first.
    """

    metric = "parts"
    q: SearchText = ""
    """Words that must each occur in a part's label, family or group."""
    group: Text | None = None
    at: Annotated[list[Offset], Field(max_length=MOST_LISTED)] = []
    """Numbers from an earlier `order`. Only those groups are returned, in this order, so a screen can keep its own."""
    offset: Offset = 0
    size: PageSize = MOST_LISTED
    part_offset: Offset = 0
    part_size: Annotated[int, Field(ge=0, le=MOST_LISTED)] = 20

    def result(self, stored: StoredInterview) -> BuildView:
        return _PartAvailability(stored.public, stored.interview).view(self)


class PickPart(Requirement, Command[PickedState]):
    """Requires a part in place of any other pick in its group. If no option would be left, the error has `remedies`."""

    metric = "pick"
    give_up: Annotated[list[Text], Field(max_length=MOST_RULES)] = []
    """The `about` of each statement to take back in the same step."""
    instead: Annotated[list[Text], Field(max_length=MOST_RULES)] = []
    """Rules that replace some of those statements."""
    _before: Option | None = PrivateAttr(None)

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        state, rule = ConfiguratorState(interview, public.displayed), self.text(public)
        with recording_unknown_level(rule, state.model):
            state.required(rule)
        replaced, standing = state.replaced_by(rule), {said.subject: Said(*said.key) for said in state.statements}
        if gone := [about for about in self.give_up if about not in standing]:
            raise ApiError("unknown_statement", f"there is no {gone[0]!r} to give up")
        if len(self.instead) > len(set(self.give_up)):
            raise ApiError("invalid", "each rule of instead takes the place of one in give_up")
        dropped = [standing[about] for about in dict.fromkeys([*replaced, *self.give_up])]
        if len(dropped) == len(self.instead) and rule not in standing:
            check_rule_limit(interview)
        self._before = _build(interview)
        try:
            interview.exchange(dropped, [*self.instead, rule])
        except InfeasibleError as infeasible:
            found = Refusal(interview, public.displayed, rule, replaced, infeasible).remedies
            error = no_option_error(infeasible, remedies=found)
            # Demand is not unmet if the shop has such an option and the person ruled it out.
            if found is None or all(claim.kind != "ruled_out" for claim in found.in_the_way):
                error.unmet = conflicting_requirements(interview, [*self.instead, rule], infeasible)
            raise error from None

    def result(self, stored: StoredInterview) -> PickedState:
        public, interview, before = stored.public, stored.interview, self._before
        if before is None and stored.first_added is not None:  # a repeated request is not applied again
            record = interview.to_dict()
            earlier = record | {"events": record["events"][: stored.first_added]}
            before = _build(Interview.from_dict(earlier, public.problem))
        state = State.of(stored)
        changed = _PartAvailability(public, interview).changes(before, self.text(public)) if before else None
        return PickedState(**dict(state), changed=changed)


class FindRemedies(Requirement, Command[Remedies]):
    """Explains why a part cannot be picked, and returns the smallest changes that would allow it."""

    metric = "remedies"

    def result(self, stored: StoredInterview) -> Remedies:
        state, rule = ConfiguratorState(stored.interview, stored.public.displayed), self.text(stored.public)
        return remedies(state, rule, state.replaced_by(rule))


def _follows_orders(interview: Interview) -> bool:
    """Whether there are past orders, and the person has not yet chosen between builds."""
    return interview.problem.orders is not None and not interview._state.history.all(Preferred)


def _build(interview: Interview) -> Option | None:
    """Returns the configuration that fills in what the person has not picked, or None if none is left."""
    if interview.stop_reason == "no_options":
        return None
    return interview.likely() if _follows_orders(interview) else interview.recommend().option


class _GivenChoice(Recommender):
    """Bounds and estimates the loss of a given feasible option, where the base class would choose one."""

    def __init__(self, interview: Interview, option: Option) -> None:
        super().__init__(interview._state)
        self._budget.renew()
        self.trimmed_choice = [cast(Point, self.state.space.find(option.id))]

    @cached_property
    def choice(self) -> Minimax:
        return self._bounded(self.trimmed_choice[0])


class _PartAvailability:
    """Works out, for one request, the price of each part and whether it is picked or can still be picked.

    In a group that may be empty, the part `None` stands for the choice of none of its parts.
    """

    def __init__(self, public: PublicProblemView, interview: Interview) -> None:
        self._public, self._state = public, ConfiguratorState(interview, public.displayed)
        self._option = _build(interview)
        self._best = public.option(self._option).attributes if self._option else {}
        self._prices = PartPrices.of(public.displayed.instance)
        self._spaces: dict[tuple[str, ...], ScoredSpace] = {}
        self._values: dict[tuple[Variable, tuple[str, ...]], list[int]] = {}

    @cached_property
    def _rules(self) -> dict[tuple[Variable, int, bool], str]:
        return {(p.variable, p.at, p.is_refusal): rule for rule, p in self._state.picks.items()}

    def view(self, query: BrowseParts) -> BuildView:
        groups = [group for group in self._state.parts.groups if query.group in (None, group.name)]
        if not groups and query.group is not None:
            raise ApiError("not_found", f"there is no group {query.group!r}")
        tastes, words = {fold(c.name) for c in self._public.problem.scale.criteria}, fold(query.q).split()
        groups.sort(key=lambda group: group.heading is not None or fold(group.name) not in tastes)
        numbers = {group.name: at for at, group in enumerate(self._state.parts.groups)}
        matches = {
            numbers[group.name]: (group, found)
            for group in self._most_settling_first(groups)
            if (found := self._matching(group, words))
        }
        listed = [at for at in query.at or matches if at in matches]
        page = [self._group(*matches[at], query) for at in listed[query.offset : query.offset + query.size]]
        upcoming = min(self._state.parts.groups, key=self._rank, default=None)
        is_open = upcoming is not None and self._rank(upcoming) < len(self._open)
        choices = list(map(self._state.claim, self._state.statements))
        return BuildView(
            price=self._total(),
            follows="orders" if _follows_orders(self._state.interview) else "preferences",
            lines=self._own_lines() if _follows_orders(self._state.interview) else None,
            next_group=GroupName(name=upcoming.name, label=self._title(upcoming)) if upcoming and is_open else None,
            order=None if self._public.problem.orders is None else list(matches),
            revision=revision_of(self._state.interview),
            last_step=self._last_step(),
            choices=choices,
            total=len(matches),
            groups=page,
        )

    def _own_lines(self) -> list[Line]:
        criteria = {fold(each.name) for each in self._public.displayed.scale.criteria}
        if self._option is None or not (criteria or self._prices):
            return []
        listed = set(self._public.listed_attributes)
        return [
            line
            for line in comparison(self._public, [self._option], whole=True)
            if fold(line.name) in criteria or (line.prices and not line.parts and line.name not in listed)
        ]

    @cached_property
    def _open(self) -> dict[str, int]:
        """The rank of each undecided variable, where 0 settles the most. It is empty without past orders."""
        if self._option is None or self._public.problem.orders is None:
            return {}
        return {name: rank for rank, name in enumerate(self._state.interview.open_choices)}

    def _rank(self, group: PartGroup) -> int:
        """Returns the best rank of the group's variables, or one beyond the last if they are all decided."""
        variables = [*group.members, group.owner] if group.owner and group.can_be_empty else group.members
        return min(self._open.get(variable.name, len(self._open)) for variable in variables)

    def _most_settling_first(self, groups: list[PartGroup]) -> list[PartGroup]:
        """Sorts groups by rank. Those under one heading stay together, at the place of their best."""
        if not self._open:
            return groups
        ranked = sorted(groups, key=self._rank)
        headings = list(dict.fromkeys(group.heading for group in ranked))
        return sorted(ranked, key=lambda group: headings.index(group.heading))

    def _is_usual(self, variable: Variable, index: int) -> bool:
        return variable.name in self._open and variable in self._sales and self._sales[variable][index] >= USUAL_CHANCE

    @cached_property
    def _sales(self) -> dict[Variable, Floats]:
        """Each value's chance under the requirements alone, for the variables that the orders record.

        `Interview.chances` also leans towards the person's own preferences, which say nothing of other customers.
        """
        interview = self._state.interview
        orders = interview.problem.orders
        assert orders is not None
        chances = orders.chances(interview._state.space.raw, self._state.deadline)
        pairs = zip(orders.model.variables, orders.is_unseen, strict=True)
        return {variable: chances[variable] for variable, is_unseen in pairs if variable in chances and not is_unseen}

    def changes(self, before: Option, rule: str) -> Changes:
        """Compares the build with the one from before this rule was picked."""
        earlier, pick = self._public.option(before).attributes, pick_in(rule, self._state.model)
        picked = pick.variable if pick else None
        found = [change for group in self._state.parts.groups for change in self._changes_in(group, earlier, picked)]
        total = self._total()
        return Changes(
            groups=sorted(found, key=lambda change: change.cause != "rule"),
            price=tidy(total.value - earlier[total.name]) if total else None,
        )

    def _changes_in(self, group: PartGroup, earlier: Mapping[str, Any], picked: Variable | None) -> list[GroupChange]:
        """Returns a group's changes: one for each cause, since some of several parts may be forced and others not."""
        old, new = group.chosen(earlier), group.chosen(self._best)
        if old == new or (picked and (picked is group.owner or (group.is_alternative and picked in group.members))):
            return []
        moved = [part for part in (*old, *new) if (part in old) != (part in new) and part.variable is not picked]

        def is_forced(part: Part) -> bool:
            if not group.is_alternative:
                return (part.index if part in old else 0) not in self._possible(part.variable, ())
            if old:
                return old[0].index not in self._possible(old[0].variable, ())
            # The group was empty, or had a hidden part.
            return 0 not in self._possible(group.owner if group.owner and group.can_be_empty else part.variable, ())

        def names(parts: list[Part]) -> list[PartName]:
            return [PartName(name=part.variable.name, value=part.value, label=part.label) for part in parts]

        prices = self._prices if self._prices and self._prices.is_priced(group) else None
        changes, held = [], old
        for forced in (True, False):
            if not (own := [part for part in moved if is_forced(part) == forced]):
                continue
            left, joined = [part for part in own if part in old], [part for part in own if part in new]
            paid, held = group.priced_atoms(held), [*(part for part in held if part not in left), *joined]
            changes.append(
                GroupChange(
                    name=group.name,
                    label=self._title(group),
                    before=names(left),
                    after=names(joined),
                    cause="rule" if forced else "suggestion",
                    price=tidy(prices.total(group.priced_atoms(held)) - prices.total(paid)) if prices else None,
                )
            )
        return changes

    def _last_step(self) -> SaidView | None:
        interview = self._state.interview
        # A request names an option by its inner id, which is private.
        if not interview.can_undo or isinstance(step := last_step(interview.events), Request):
            return None
        return SaidView.of(self._public, describe_step(step))

    def _total(self) -> Total | None:
        problem, model = self._public.displayed, cast(PublicModel, self._state.model)
        computed = (
            c.column for c in self._public.problem.scale.criteria if isinstance(c, ComputedCriterion) and c.money
        )
        name = self._prices.name if self._prices else next(computed, None) or price_name(problem.instance, model.public)
        if name is None or name not in self._best:
            return None
        return Total(name=name, label=name_label(problem, name), value=self._best[name], unit=shown_unit(problem, name))

    def _title(self, group: PartGroup) -> str:
        return group.label if group.owner else name_label(self._public.displayed, group.parts[0].variable.name)

    def _matching(self, group: PartGroup, words: list[str]) -> list[Part | None]:
        title = f"{group.heading or ''} {self._title(group)}"
        parts: list[Part | None] = [None, *group.parts] if group.can_be_empty else [*group.parts]
        if not words:
            return parts
        texts = (fold(f"{title} {part.family or ''} {part.label}" if part else title) for part in parts)
        return [part for part, text in zip(parts, texts, strict=True) if all(word in text for word in words)]

    def _group(self, group: PartGroup, matches: list[Part | None], query: BrowseParts) -> GroupView:
        prices = self._prices if self._prices and self._prices.is_priced(group) else None
        chosen: list[Part | None] = [*group.chosen(self._best)]
        if group.can_be_empty and group.owner and self._best.get(group.owner.name) is False:
            chosen = [None]
        page = matches[query.part_offset : query.part_offset + query.part_size]
        return GroupView.copied_from(
            group,
            label=self._title(group),
            chosen=[self._part(group, part, prices, True) for part in chosen],
            price=prices.of_group(group, self._best) if prices else None,
            fee=prices.total(_fee_atoms(group)) if prices else None,
            total=len(matches),
            parts=[self._part(group, part, prices, part in chosen) for part in page],
        )

    def _part(self, group: PartGroup, part: Part | None, prices: PartPrices | None, is_chosen: bool) -> PartView:
        variable, index = (part.variable, part.index) if part else (group.owner, 0)
        assert variable is not None
        atoms = group.priced_atoms([part] if part else []) - _fee_atoms(group)
        opposite = (variable, 1 - index, False) if len(variable.values) == 2 else (variable, index, True)
        return PartView(
            name=variable.name,
            value=variable.values[index],
            label=part.label if part else None,
            family=part.family if part else None,
            price=prices.total(atoms) if prices else None,
            picked=self._rules.get((variable, index, False)),
            refused=self._rules.get(opposite),
            in_best_guess=is_chosen,
            usual=self._is_usual(variable, index),
            possible=is_chosen or index in self._possible(variable, tuple(self._state.overruled(group, part))),
        )

    def _possible(self, variable: Variable, lifted: tuple[str, ...]) -> list[int]:
        """Returns the indices of the values that a variable can take once some requirements are lifted."""
        if lifted not in self._spaces:
            self._spaces[lifted] = self._state.space(self._state.without(lifted))
        if (variable, lifted) not in self._values:
            self._values[variable, lifted] = self._spaces[lifted].possible(variable, self._state.deadline)
        return self._values[variable, lifted]


def _fee_atoms(group: PartGroup) -> set[Atom]:
    """Returns what is paid for once, however many of a group's parts are chosen."""
    return {(group.owner, 1)} if group.owner and group.can_be_empty and not group.is_alternative else set()
