"""A model whose hidden parts, private properties and rules on them still hold, but have no names."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from urllib.parse import quote

from regretopt.instance import Display
from regretopt.model.configurations import READABLE_ID_VARIABLES, Model
from regretopt.model.names import label, resolve
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.model.terms import Constraint, Linear, Variable, variables_in
from regretopt.problem import Problem
from regretopt.service.storefront.criteria import ComputedCriterion, PublicProblem, public_criteria

UNNAMED_RULE = "what the shop offers"  # static/words.js knows it by this text
PLACED = re.compile(r".*? line \d+: (.*)", re.DOTALL)
READS_ATTRIBUTE = re.compile(r'[\w"]\.[^\W\d]|\b(sum|avg|len)\s*\(')


@dataclass(frozen=True, eq=False)
class PublicModel(Model):
    public: frozenset[str] = frozenset()
    private: frozenset[str] = frozenset()

    @cached_property
    def _named(self) -> dict[str, Variable | Linear]:
        return {name: found for name, found in super()._named.items() if name in self.public}

    @cached_property
    def visible(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.name in self.public]

    @cached_property
    def visible_model(self) -> Model:
        """Its ids are the public ones."""
        return Model(tuple(self.visible))

    def public_id(self, option: Option) -> str:
        """An id spells out every part, even one that has since been removed."""
        if len(self.visible) == len(self.variables) and option.attributes.keys() <= self.public | self.private:
            return option.id
        if (state := self.state_of(option.id)) is not None:
            return self.visible_model.option(state[[self.position[variable] for variable in self.visible]]).id
        parts = [(v.name, label(option.attributes[v.name])) for v in self.visible if v.name in option.attributes]
        text = ",".join("=".join(re.sub("[%,=]", lambda mark: quote(mark[0]), word) for word in p) for p in parts)
        return text if len(parts) <= READABLE_ID_VARIABLES else "h" + hashlib.sha256(text.encode()).hexdigest()[:32]


def public_model_problem(whole: Problem) -> Problem:
    """It shares the whole problem's space, which may have taken minutes to compile."""
    instance, model = whole.instance, whole.instance.options
    assert isinstance(model, Model)
    parts = {variable.name for variable in model.variables}
    names = parts.union(model.properties)
    criteria = public_criteria(whole, names)
    computed = {c.column: instance.numbers[c.name] for c in criteria if isinstance(c, ComputedCriterion)}
    public = parts.difference(instance.display.hide).union(instance.display.show, computed)
    public |= {resolve("name", criterion.name, names) for criterion in criteria if criterion.value is None}
    hidden, private = parts - public, names - public
    mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, private))})(?!\w)" if private else "(?!)", re.IGNORECASE)

    def of_file(constraint: Constraint) -> Constraint:
        """A bare name, such as an LP row's, is the shop's own word for something."""
        placed = PLACED.fullmatch(constraint.name)
        text = placed[1] if placed else UNNAMED_RULE
        is_private = mention.search(text) or READS_ATTRIBUTE.search(text) or _involves(constraint, hidden)
        return replace(constraint, name=UNNAMED_RULE if is_private else text)

    def of_instance(rule: Constraint) -> Constraint:
        is_public = all(resolve("name", name, names) in public for name in syntax.names_in(rule.name))
        return rule if is_public else replace(rule, name=UNNAMED_RULE)

    options = replace(
        PublicModel(**{field.name: getattr(model, field.name) for field in fields(Model) if field.init}),
        constraints=tuple(map(of_file, model.constraints)),
        properties={**model.properties, **computed},
        notes=(),
        public=frozenset(public),
        private=frozenset(private),
    )
    rules, display = tuple(map(of_instance, instance.rules)), _public_display(instance.display, hidden, private)
    return replace(
        PublicProblem(**{field.name: getattr(whole, field.name) for field in fields(Problem)}),
        instance=replace(instance, options=options, rules=rules, criteria=criteria, display=display),
        scale=replace(whole.scale, criteria=criteria),
    )


def _involves(constraint: Constraint, parts: Collection[str]) -> bool:
    return bool(parts) and any(variable.name in parts for variable in variables_in(constraint.formula))


def _public_display(display: Display, hidden: Collection[str], private: Collection[str]) -> Display:
    def is_private(key: str) -> bool:
        return any(key == name or key.startswith(f"{name}=") for name in private)

    groups = {heading: tuple(p for p in parts if p not in hidden) for heading, parts in display.groups.items()}
    return replace(
        display,
        labels={key: text for key, text in display.labels.items() if not is_private(key)},
        groups={heading: parts for heading, parts in groups.items() if parts},
    )
