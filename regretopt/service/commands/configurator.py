"""The commands of a configurator's screen: browsing a model's parts, picking one, and repairing a conflict."""

from typing import Annotated, cast

from pydantic import Field

from regretopt.errors import InfeasibleError
from regretopt.explain.claims import Claim
from regretopt.explain.comparison import shown_unit
from regretopt.explain.labels import name_label
from regretopt.explain.parts import Part, PartGroup, PartPrices, price_name
from regretopt.interview.interview import Interview
from regretopt.interview.log.events import describe_step, last_step
from regretopt.interview.log.history import Request, Said
from regretopt.interview.repair import ConfiguratorState, Refusal, Remedies, remedies
from regretopt.model.names import fold
from regretopt.model.terms import Atom, Value, Variable
from regretopt.service.commands.base import (
    MOST_LISTED,
    MOST_RULES,
    Command,
    Offset,
    PageSize,
    Requirement,
    SearchText,
    StateCommand,
    Text,
)
from regretopt.service.commands.changes import check_rule_limit, conflicting_requirements, recording_unknown_level
from regretopt.service.errors import ApiError, no_option_error
from regretopt.service.public.options import ComputedCriterion, PublicModel
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.responses import SaidView, View, revision_of
from regretopt.service.storage.interviews import StoredInterview
from regretopt.spaces.scored import ScoredSpace


class PartView(View):
    name: str
    value: Value
    """Requiring `name == value` picks the part."""
    label: str | None
    """Null for the choice of none of the group."""
    family: str | None
    price: int | float | None
    picked: str | None
    """The requirement that picks it."""
    refused: str | None
    """The requirement that leaves it out."""
    in_best_guess: bool
    possible: bool
    """Whether it can be picked, in place of any other pick in a group of alternatives."""


class GroupView(View):
    name: str
    label: str
    heading: str | None
    is_alternative: bool
    chosen: list[PartView]
    """The parts of this group in the recommendation."""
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
    """The price of the recommendation."""
    revision: int
    """That of the state which this describes."""
    last_step: SaidView | None
    """What an undo would take back, if that is an answer or a statement."""
    choices: list[Claim]
    """All the person's statements that rule out configurations."""
    total: int
    """How many groups match the search."""
    groups: list[GroupView]


class BrowseParts(Command[BuildView]):
    """Returns a page of a model's groups of parts, and the price of the recommendation."""

    metric = "parts"
    q: SearchText = ""
    """Words that must each occur in a part's label, family or group."""
    group: Text | None = None
    offset: Offset = 0
    size: PageSize = MOST_LISTED
    part_offset: Offset = 0
    part_size: Annotated[int, Field(ge=0, le=MOST_LISTED)] = 20

    def result(self, stored: StoredInterview) -> BuildView:
        return _PartAvailability(stored.public, stored.interview).view(self)


class PickPart(Requirement, StateCommand):
    """Requires a part in place of any other pick in its group. If no option would be left, the error has `remedies`."""

    metric = "pick"
    give_up: Annotated[list[Text], Field(max_length=MOST_RULES)] = []
    """The `about` of each statement to take back in the same step."""
    instead: Annotated[list[Text], Field(max_length=MOST_RULES)] = []
    """Rules that replace some of those statements."""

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
        try:
            interview.exchange(dropped, [*self.instead, rule])
        except InfeasibleError as infeasible:
            found = Refusal(interview, public.displayed, rule, replaced, infeasible).remedies
            error = no_option_error(infeasible, remedies=found)
            # Demand is not unmet if the shop has such an option and the person ruled it out.
            if found is None or all(claim.kind != "ruled_out" for claim in found.in_the_way):
                error.unmet = conflicting_requirements(interview, [*self.instead, rule], infeasible)
            raise error from None


class FindRemedies(Requirement, Command[Remedies]):
    """Explains why a part cannot be picked, and returns the smallest changes that would allow it."""

    metric = "remedies"

    def result(self, stored: StoredInterview) -> Remedies:
        state, rule = ConfiguratorState(stored.interview, stored.public.displayed), self.text(stored.public)
        return remedies(state, rule, state.replaced_by(rule))


class _PartAvailability:
    """Works out, for one request, the price of each part and whether it is picked or can still be picked.

    In a group that may be empty, the part `None` stands for the choice of none of its parts.
    """

    def __init__(self, public: PublicProblemView, interview: Interview) -> None:
        self._public, self._state = public, ConfiguratorState(interview, public.displayed)
        has_options = interview.stop_reason != "no_options"
        self._option = interview.recommend().option if has_options else None
        self._best = public.option(self._option).attributes if self._option else {}
        self._prices = PartPrices.of(public.displayed.instance)
        self._spaces: dict[tuple[str, ...], ScoredSpace] = {}
        self._values: dict[tuple[Variable, tuple[str, ...]], list[int]] = {}
        self._rules = {(p.variable, p.at, p.is_refusal): rule for rule, p in self._state.picks.items()}

    def view(self, query: BrowseParts) -> BuildView:
        groups = [group for group in self._state.parts.groups if query.group in (None, group.name)]
        if not groups and query.group is not None:
            raise ApiError("not_found", f"there is no group {query.group!r}")
        tastes, words = {fold(c.name) for c in self._public.problem.scale.criteria}, fold(query.q).split()
        groups.sort(key=lambda group: group.heading is not None or fold(group.name) not in tastes)
        matches = [(group, found) for group in groups if (found := self._matching(group, words))]
        page = [self._group(*match, query) for match in matches[query.offset : query.offset + query.size]]
        choices = list(map(self._state.claim, self._state.statements))
        return BuildView(
            price=self._total(),
            revision=revision_of(self._state.interview),
            last_step=self._last_step(),
            choices=choices,
            total=len(matches),
            groups=page,
        )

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
