"""The public view of a problem: all that customers may know of it.

Interviews in the service run on this view, so no message can name what is private.
"""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from regretopt.deadline import TimeBudget
from regretopt.errors import InfeasibleError, InputError
from regretopt.explain.labels import name_label
from regretopt.explain.parts import PartGroup, PartPrices, parts_list
from regretopt.explain.plans import has_plans
from regretopt.explain.search import CatalogSearch
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import History
from regretopt.interview.log.questions import Asked, recognise
from regretopt.interview.questions.openers import Opener
from regretopt.interview.report.people import Presentation
from regretopt.interview.storage import event_from_version_2, read_events
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import tidy
from regretopt.model.names import fold, resolve
from regretopt.model.options import Option
from regretopt.model.rules.binding import value_rule
from regretopt.model.rules.syntax import names_in
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.service.public.options import (
    ComputedCriterion,
    PublicCatalog,
    PublicModel,
    public_catalog_problem,
    public_model_problem,
)

MOST_LISTED_VALUES = 100
SUMMARY_PARTS, LONGEST_SUMMARY = 3, 50
VAGUE_LABELS = ("none", "no", "yes", "standard", "basic", "small", "medium", "large")
Json = dict[str, Any]


class PublicProblemView:
    """A problem without its private parts, and the conversion of options and stored logs to that problem."""

    def __init__(self, whole: Problem) -> None:
        is_catalog = isinstance(whole.instance.options, Catalog)
        self.problem = problem = public_catalog_problem(whole) if is_catalog else public_model_problem(whole)
        self._computed = [criterion for criterion in problem.scale.criteria if isinstance(criterion, ComputedCriterion)]
        plain = tuple(c.as_column() if isinstance(c, ComputedCriterion) else c for c in problem.scale.criteria)
        self.displayed = replace(problem, scale=replace(problem.scale, criteria=plain))
        """The problem for display, in which every computed criterion is a plain column."""
        options = problem.instance.options
        self.names = options.columns if isinstance(options, Catalog) else cast(PublicModel, options).public
        """The columns, parts and properties that are shown."""

    @cached_property
    def version(self) -> str:
        """A hash of what customers can see, by which an open page notices a change. Nothing private enters it."""
        problem, options = self.displayed, self.problem.instance.options
        criteria = [(each.name, each.prefer, each.unit, each.order) for each in problem.scale.criteria]
        found = hashlib.sha256(repr([problem.name, criteria, self.titles, problem.instance.display.labels]).encode())
        if isinstance(options, Catalog):
            for name, column in options.columns.items():
                cells = np.array([zlib.crc32(repr(cell).encode()) for cell in column.cells], "<u4")
                found.update(name.encode() + cells[column.codes].tobytes())
        else:
            found.update(repr([(each.name, each.values) for each in cast(PublicModel, options).visible]).encode())
            if prices := PartPrices.of(problem.instance):
                groups = parts_list(problem.instance).groups
                parts = [prices.total(group.priced_atoms([part])) for group in groups for part in group.parts]
                found.update(repr([prices.base, parts]).encode())
        return found.hexdigest()[:16]

    @cached_property
    def titles(self) -> dict[str, str]:
        """The label of each criterion, by its name."""
        pairs = zip(self.problem.scale.criteria, self.displayed.scale.criteria, strict=True)
        return {criterion.name: name_label(self.displayed, shown.name) for criterion, shown in pairs}

    @property
    def presentation(self) -> Presentation:
        """How a decision report names criteria and options for customers."""
        return Presentation(self.displayed, self.option)

    @cached_property
    def search(self) -> CatalogSearch:
        """The search over all that customers see of a catalog."""
        return CatalogSearch(self.displayed, cast(PublicCatalog, self.problem.instance.options).public_ids)

    @cached_property
    def listed_attributes(self) -> list[str]:
        """The attributes that have few enough values to list."""
        options = self.problem.instance.options
        if isinstance(options, Catalog):
            return [name for name, column in options.columns.items() if len(column.cells) <= MOST_LISTED_VALUES]
        return [variable.name for variable in cast(PublicModel, options).visible if variable.values]

    @cached_property
    def openers(self) -> list[Opener]:
        """The opening questions of a new interview."""
        return Interview(self.problem).openers

    def criterion(self, name: str) -> str:
        """Resolves a criterion's name, or the name of the column that shows it."""
        known = {c.column: c.name for c in self._computed} | {c.name: c.name for c in self.problem.scale.criteria}
        return known[resolve("criterion", name, known)]

    def label(self, name: str) -> str:
        """Returns the label of a criterion, a column or a part."""
        titles = (title for criterion, title in self.titles.items() if fold(criterion) == fold(name))
        return next(titles, None) or name_label(self.displayed, name)

    def label_of_rule(self, rule: str) -> str | None:
        """Returns the label of the one thing that a rule names, or None if it names more."""
        names = names_in(rule)
        return self.label(names[0]) if len(names) == 1 else None

    def criterion_or_attribute(self, name: str) -> str:
        """Resolves a name among the public ones only, so that an error's hint cannot suggest a private one."""
        attributes = set(self.names).difference(criterion.column for criterion in self._computed)
        found = resolve("name", name, sorted({*self.names, *self.titles}))
        return found if found in attributes else self.criterion(found)

    def option(self, option: Option) -> Option:
        """Returns an option with its public id and attributes.

        A stored question holds what was public when it was asked, and a model's solver sets hidden parts too.
        """
        attributes = {name: value for name, value in option.attributes.items() if name in self.names}
        model = self.problem.instance.options
        if not isinstance(model, PublicModel):
            return Option(cast(PublicCatalog, model).public_id(option), attributes)
        lacking = [criterion.column for criterion in self._computed if criterion.column not in attributes]
        if lacking and (state := model.state_of(option.id)) is not None:
            evaluator = model.evaluator(state[None])
            attributes |= {name: tidy(evaluator.value(model.properties[name])[0]) for name in lacking}
        return Option(model.public_id(option), attributes)

    def summary(self, shown: Option) -> str | None:
        """Names a configuration by its main parts. Returns None for a catalog's row or an optimisation model's plan."""
        names: list[str] = []
        for group in self._main_groups:
            for part in group.chosen(shown.attributes):
                # A label such as "none" or "16" says nothing without its group.
                is_clear = any(map(str.isalpha, part.label)) and fold(part.label) not in VAGUE_LABELS
                names.append(part.label if is_clear else f"{group.label}: {part.label}")
        while len(names) > 1 and sum(map(len, names)) > LONGEST_SUMMARY:
            names.pop()
        return " · ".join(names) or None

    @cached_property
    def _main_groups(self) -> list[PartGroup]:
        """The groups of alternatives that name a configuration: those whose prices differ most, or else the first."""
        instance = self.displayed.instance
        if isinstance(instance.options, Catalog) or has_plans(self.problem):
            return []
        groups = [group for group in parts_list(instance).groups if group.is_alternative and len(group.parts) > 1]
        if prices := PartPrices.of(instance):
            groups.sort(key=lambda group: -np.ptp([prices.total(group.priced_atoms([p])) for p in group.parts]))
        return groups[:SUMMARY_PARTS]

    def still_has(self, shown: Option, key: Sequence[str] | None) -> bool:
        """Returns whether an option of an earlier question still exists as it was shown. `key` is that of `Shown`."""
        instance, space, then = self.problem.instance, self.problem.space, self.option(shown).attributes
        ids = recognise(instance, shown, key) if isinstance(instance.options, Catalog) else [shown.id]
        points = filter(None, (space.find(each) for each in ids if isinstance(each, str)))
        today = (self.option(space.option(point)).attributes for point in points)
        return any(all(then.get(name, value) == value for name, value in now.items()) for now in today)

    def record(self, stored: Json) -> Json:
        """Converts a stored interview to the public problem, event by event."""
        events = list(map(self.event, stored["events"]))
        renamed = [self._with_rules(event, self._by_columns) for event in events]
        if renamed != events:
            try:
                History.of(read_events(events))
            except InputError:
                # A log from release 0.1 may take a rule back by its column, even where its expression is public.
                events = renamed
        return stored | {"events": events}

    def event(self, stored: Json) -> Json:
        """Converts a stored event, so that a criterion's public column replaces its private expression."""
        if stored["event"] == "asked":
            return stored | {"options": [self._with_computed(shown) for shown in stored["options"]]}
        return self._with_rules(event_from_version_2(stored), self._public_rule)

    def _with_rules(self, event: Json, rewrite: Callable[[str], str]) -> Json:
        """Rewrites every rule that an event states or takes back."""

        def rewritten(key: str, value: Any) -> Any:
            if key == "rule" or (key == "about" and event["kind"] in ("requirement", "wish")):
                return rewrite(value)
            if key in ("remove", "add", "required"):
                return [self._with_rules(each, rewrite) for each in value]
            return value

        return {key: rewritten(key, value) for key, value in event.items()}

    def _public_rule(self, rule: str) -> str:
        """Replaces private expressions. A rule that a customer could type stays as typed, so it can be taken back."""
        renamed = self._by_columns(rule)
        if renamed == rule or set(map(fold, names_in(rule))) <= set(map(fold, self.names)):
            return rule
        return renamed

    def _by_columns(self, rule: str) -> str:
        """Replaces each computed criterion's expression with its column."""
        for criterion in self._computed:
            rule = rule.replace(f"({criterion.value})", criterion.expression)
        return rule

    def _with_computed(self, shown: Json) -> Json:
        """Adds the computed criteria's columns to the attributes of a stored option."""
        values = shown.get("values", {})
        computed = {c.column: tidy(values[c.name]) for c in self._computed if isinstance(values.get(c.name), float)}
        return shown | {"attributes": computed | shown["attributes"]}

    def exported(self, record: Json) -> Json:
        """Returns an interview's record with public option ids."""

        def converted(shown: Json) -> Json:
            return shown | {"id": self.option(Option(shown["id"], shown["attributes"])).id}

        events = [e | {"options": [*map(converted, e["options"])]} if "options" in e else e for e in record["events"]]
        return record | {"events": events}


def inner_id(public: PublicProblemView, interview: Interview, public_id: str) -> str:
    """Returns the id, within the problem, of the option with this public id.

    Where parts are hidden, several options may share a public id. This is then the one shown last, or else the best
    feasible one, or else any.
    """
    model, space = public.problem.instance.options, public.problem.space
    if isinstance(model, PublicCatalog):
        if (found := model.inner_id(public_id)) is None:
            raise _no_option(public_id)
        return found
    if not isinstance(model, PublicModel) or len(model.visible) == len(model.variables):
        return public_id
    for option in _shown(interview):
        if model.public_id(option) == public_id and space.find(option.id):
            return option.id
    if (state := model.visible_model.state_of(public_id)) is not None:
        parts = model.visible_model.option(state).attributes
        try:
            return interview.complete(" and ".join(value_rule(name, "==", parts[name]) for name in parts)).option.id
        except InfeasibleError:
            with TimeBudget(interview.settings.time_budget).stage() as deadline:
                alike = space.restricted([Constraint("", model.visible_model.is_exactly(state))], deadline)
                if not alike.is_empty(deadline):
                    return alike.option(alike.filled([], 1, deadline)[0]).id
    raise _no_option(public_id)


def _no_option(public_id: str) -> InputError:
    return InputError(f"no option that satisfies the rules has the id {public_id!r}").because("optionRemoved")


def _shown(interview: Interview) -> list[Option]:
    """Returns the options that the person has seen, the latest first."""
    asked = [event for event in reversed(interview.events) if isinstance(event, Asked)]
    options = [Option(shown.id, shown.attributes) for question in asked for shown in question.options]
    if interview.stop_reason != "no_options":
        options.insert(0 if interview.stop_reason else interview.settings.k, interview.recommend().option)
    return options
