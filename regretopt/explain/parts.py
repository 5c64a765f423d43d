"""Groups a feature model's parts as a customer browses them, prices them, and checks their data."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any
from weakref import WeakKeyDictionary

from regretopt.errors import listing
from regretopt.explain.labels import heading_of, value_label
from regretopt.instance import Display, Instance
from regretopt.model.configurations import Group, Model, tidy
from regretopt.model.names import fold, label
from regretopt.model.terms import ITSELF, Atom, Value, Variable, variables_in

PRICE_WORDS = ("price", "cost", "preis", "prix", "precio")


@dataclass(frozen=True)
class Part:
    """A feature, or one value of an attribute."""

    variable: Variable
    index: int
    label: str
    families: tuple[Variable, ...] = ()
    """The features between its group and itself, outermost first."""
    family: str | None = None
    """The label of those features, such as "Intel Core i7"."""

    @property
    def value(self) -> Value:
        return self.variable.values[self.index]


@dataclass(frozen=True)
class PartGroup:
    """Parts that a customer chooses among in one place, such as the processors."""

    name: str
    label: str
    parts: tuple[Part, ...]
    is_alternative: bool
    """Whether a configuration has at most one of the parts."""
    owner: Variable | None = None
    """The feature above the parts. None where the group is a single variable."""
    can_be_empty: bool = False
    """Whether the `owner` is optional, and is absent exactly when all the parts are."""
    heading: str | None = None

    def chosen(self, attributes: Mapping[str, Any]) -> list[Part]:
        """Lists the group's parts that a configuration has."""
        return [part for part in self.parts if attributes.get(part.variable.name) == part.value]

    def overrules(self, picked: Part | None, variable: Variable, value: Value) -> bool:
        """Whether picking this part, or none of the group, contradicts `variable == value`."""
        if picked and variable is picked.variable:
            return value != picked.value
        if variable is self.owner:
            return value != (picked is not None)
        if picked and variable in picked.families:
            return not value
        return (self.is_alternative or not picked) and variable in self.members and bool(value)

    def priced_atoms(self, parts: Iterable[Part]) -> set[Atom]:
        """Returns what is paid for with some of the parts: themselves, their families, and an optional group."""
        atoms = {atom for p in parts for atom in ((p.variable, p.index), *((family, 1) for family in p.families))}
        return atoms | {(self.owner, 1)} if atoms and self.owner and self.can_be_empty else atoms

    @cached_property
    def members(self) -> frozenset[Variable]:
        return frozenset(variable for part in self.parts for variable in (part.variable, *part.families))


class PartsList:
    """A model's visible parts in groups. Configurations that differ in a visible choice differ in some group.

    `parts` finds a part and its group by variable and value index. `owned` finds an optional group by its feature.
    """

    def __init__(self, model: Model, display: Display) -> None:
        self.display, self._hidden = display, set(display.hide)
        self._below: defaultdict[Variable, list[Group]] = defaultdict(list)
        for group in model.groups:
            self._below[group.parent].append(group)
        children = {child for group in model.groups for child in group.children}
        groups: list[PartGroup] = []
        for variable in model.variables:
            if variable in self._below and variable not in children:
                groups += self._of_tree(variable)
            elif variable.values and variable not in children and variable.name not in self._hidden:
                groups.append(self._of_variable(variable))
        headings = heading_of(display)
        places = {name: at for at, name in enumerate(headings)}

        def named(group: PartGroup) -> str:
            """The first of its names that the author put under a heading."""
            names = (v.name for part in group.parts for v in (group.owner, *part.families, part.variable) if v)
            return next((name for name in names if name in headings), "")

        groups.sort(key=lambda g: (places.get(named(g), -1), model.position[g.owner or g.parts[0].variable]))
        self.groups: list[PartGroup] = []
        uses = Counter[str]()  # a feature may be a part, and have several groups below it
        for each in groups:
            uses[each.name] += 1
            name = each.name if uses[each.name] == 1 else f"{each.name} ({uses[each.name]})"
            self.groups.append(replace(each, name=name, heading=headings.get(named(each))))
        self.parts = {(part.variable, part.index): (group, part) for group in self.groups for part in group.parts}
        self.owned = {group.owner: group for group in self.groups if group.owner and group.can_be_empty}

    def _label(self, variable: Variable) -> str:
        return self.display.labels.get(variable.name, variable.name)

    def _of_variable(self, variable: Variable) -> PartGroup:
        """Makes a group of one variable's values."""
        name, title = variable.name, self._label(variable)
        if variable.is_boolean:
            return PartGroup(name, title, (Part(variable, 1, title),), False)
        texts = [value_label(self.display, name, value) or label(value) for value in variable.values]
        return PartGroup(name, title, tuple(Part(variable, at, text) for at, text in enumerate(texts)), True)

    def _of_tree(self, root: Variable) -> Iterator[PartGroup]:
        """Yields the groups of the feature tree below `root`, in the tree's order."""
        pending = [(root, False)]
        while pending:
            feature, is_optional = pending.pop()
            below, deeper = self._below.get(feature, []), []
            loose: list[Variable] = []
            lists: list[tuple[list[Part], bool, bool]] = []
            if sole := self._sole_choice(feature):
                lists.append((list(self._leaves(sole, ())), sole.most == 1, is_optional))
            for group in [] if sole else below:
                if len(group.children) > 1:
                    lists.append((list(self._leaves(group, ())), group.most == 1, False))
                elif self._is_implied(child := group.children[0], bool(group.least)):
                    deeper.append((child, not group.least))
                else:
                    loose.append(child)
            # Loose features directly under the root share no name but the product's.
            is_named = feature is not root and feature.name not in self._hidden
            if loose and is_named:
                lists.append(([Part(child, 1, self._label(child)) for child in loose], False, False))
            else:
                yield from (self._of_variable(child) for child in loose if child.name not in self._hidden)
                deeper += [(child, False) for child in loose]
            for parts, is_alternative, can_be_empty in lists:
                deeper += [(part.variable, False) for part in parts]
                shown = tuple(part for part in parts if part.variable.name not in self._hidden)
                if feature.name in self._hidden:
                    yield from (self._of_variable(part.variable) for part in shown)
                elif shown:
                    yield PartGroup(feature.name, self._label(feature), shown, is_alternative, feature, can_be_empty)
            pending += reversed(deeper)

    def _sole_choice(self, feature: Variable) -> Group | None:
        """Returns the feature's group of children, if it has just one and must take a child from it."""
        below = self._below.get(feature, [])
        return below[0] if len(below) == 1 and below[0].least else None

    def _is_implied(self, feature: Variable, is_mandatory: bool) -> bool:
        """Whether a feature need not be listed as a part, because its own parts show that it is there."""
        if sole := self._sole_choice(feature):
            return is_mandatory or all(part.variable.name not in self._hidden for part in self._leaves(sole, ()))
        return is_mandatory and feature in self._below

    def _leaves(self, group: Group, families: tuple[Variable, ...]) -> Iterator[Part]:
        """Yields a group's parts, flattening alternatives within alternatives into one list."""
        for child in group.children:
            sole = self._sole_choice(child) if group.most == 1 else None
            if sole and sole.most == 1 and self._hidden.isdisjoint(each.name for each in sole.children):
                yield from self._leaves(sole, (*families, child))
            else:
                shown = tuple(each for each in families if each.name not in self._hidden)
                yield Part(child, 1, self._label(child), shown, " · ".join(map(self._label, shown)) or None)


_CACHE: WeakKeyDictionary[Model, PartsList] = WeakKeyDictionary()


def parts_list(instance: Instance) -> PartsList:
    """Returns the parts of an instance's model. The result is cached."""
    model = instance.options
    assert isinstance(model, Model)
    if (known := _CACHE.get(model)) is None or known.display is not instance.display:
        known = _CACHE[model] = PartsList(model, instance.display)
    return known


def price_name(instance: Instance, among: Container[str] | None = None) -> str | None:
    """Returns the property that is the `money` criterion, or else one whose name says price or cost."""
    model = instance.options
    assert isinstance(model, Model)
    marked = {fold(criterion.name) for criterion in instance.criteria if criterion.money}
    names = [name for name in model.properties if among is None or name in among]
    named = [name for name in names if any(word in fold(name) for word in PRICE_WORDS)]
    return next((name for name in names if fold(name) in marked), named[0] if named else None)


class PartPrices:
    """What each visible part adds to the price of a configuration.

    What no visible part accounts for is one remainder, so the prices of hidden parts are never itemised.
    """

    def __init__(self, instance: Instance, name: str) -> None:
        model = instance.options
        assert isinstance(model, Model)
        self.name, self._terms = name, model.properties[name].terms
        itemised = {atom for group in parts_list(instance).groups for atom in group.priced_atoms(group.parts)}
        itemised |= {(v, ITSELF) for v in model.variables if not v.values and v.name not in instance.display.hide}
        rest = {atom: amount for atom, amount in self._terms.items() if atom not in itemised}
        always = {(feature, 1) for feature in _always_selected(model)}
        self.base = model.properties[name].constant + sum(rest.values()) if rest.keys() <= always else None
        """The remainder, if it is the same for every configuration."""

    @classmethod
    def of(cls, instance: Instance) -> "PartPrices | None":
        """Returns None unless the price is a property that is shown, since a `value` expression is private."""
        computed = [criterion for criterion in instance.criteria if criterion.value is not None]
        if not isinstance(instance.options, Model) or any(c.money or fold(c.name) in PRICE_WORDS for c in computed):
            return None
        shown = {fold(c.name) for c in instance.criteria if c.value is None} | set(map(fold, instance.display.show))
        name = price_name(instance, [name for name in instance.options.properties if fold(name) in shown])
        return None if name is None else cls(instance, name)

    def total(self, atoms: Iterable[Atom]) -> int | float:
        return tidy(math.fsum(self._terms.get(atom, 0) for atom in atoms))

    def is_priced(self, group: PartGroup) -> bool:
        return not self._terms.keys().isdisjoint(group.priced_atoms(group.parts))

    def of_group(self, group: PartGroup, attributes: Mapping[str, Any]) -> int | float:
        """Returns the price of the group's parts that a configuration has."""
        return self.total(group.priced_atoms(group.chosen(attributes)))


def _always_selected(model: Model) -> set[Variable]:
    """Returns the roots of the feature tree, and the features that are mandatory all the way down from one."""
    parents = {child: group.parent for group in model.groups for child in group.children}
    forced = {child for group in model.groups if group.least >= len(group.children) for child in group.children}

    def is_selected(feature: Variable) -> bool:
        while feature in forced:
            feature = parents[feature]
        return feature not in parents

    return set(filter(is_selected, {*parents, *parents.values()}))


def price_warnings(instance: Instance) -> list[str]:
    """Lists likely faults in a feature model's prices, as warnings."""
    model = instance.options
    if not isinstance(model, Model) or not model.groups:
        return []
    if (price := price_name(instance)) is None:
        return []
    tree = _PricedTree(model, price)
    return tree.unpriced() + (tree.never_recommended(instance, price) if instance.criteria else [])


class _PricedTree:
    """A feature tree with each feature's price."""

    def __init__(self, model: Model, price: str) -> None:
        self.model, self.name = model, price
        self.prices = {variable: amount for (variable, _), amount in model.properties[price].terms.items()}
        self.parent = {child: group.parent for group in model.groups for child in group.children}
        self.children: defaultdict[Variable, list[Variable]] = defaultdict(list)
        for child, parent in self.parent.items():
            self.children[parent].append(child)
        self.subtree = cache(self._subtree)

    def _subtree(self, top: Variable) -> list[Variable]:
        found = [top]
        for feature in found:
            found += self.children[feature]
        return found

    def _ancestors(self, feature: Variable) -> list[Variable]:
        """Lists the features above this one, the nearest first and without the root."""
        line = []
        while (feature := self.parent.get(feature, feature)) in self.parent:
            line.append(feature)
        return line

    def unpriced(self) -> list[str]:
        """Warns of parts that have no price, and none above them, where most of their alternatives have one."""
        lacking: defaultdict[Variable, list[str]] = defaultdict(list)
        for part, parent in self.parent.items():
            above = self._ancestors(part)
            if self.children[part] or part in self.prices or any(feature in self.prices for feature in above):
                continue
            for kind in above[:2] or [parent]:
                others = [other for other in self.subtree(kind) if not self.children[other] and other is not part]
                if 2 * sum(other in self.prices for other in others) >= len(others) > 0:
                    lacking[parent].append(part.name)
                    break
        return [
            f"no {self.name} in {kind.name}, so these look free: {listing(parts)}" for kind, parts in lacking.items()
        ]

    def never_recommended(self, instance: Instance, price: str) -> list[str]:
        """Warns of optional parts that cost money and improve no criterion."""
        paying = {c.name for c in instance.criteria if c.prefer == "low" and fold(c.name) == fold(price)}
        others = [linear for name, linear in instance.numbers.items() if name not in paying]
        valued = {variable for linear in others for variable in variables_in(linear * 1.0)}
        valued |= {self.model.choice(criterion.name) for criterion in instance.criteria if criterion.prefer == "any"}
        optional = [child for group in self.model.groups if not group.least for child in group.children]
        idle = {
            part
            for part in (optional if paying else ())
            if valued.isdisjoint(self.subtree(part)) and any(self.prices.get(f, 0) > 0 for f in self.subtree(part))
        }
        names = [part.name for part in optional if part in idle and idle.isdisjoint(self._ancestors(part))]
        message = "these optional parts cost money and serve no criterion, so they are recommended only where a rule"
        return [f"{message} forces them or they look free: {listing(names, 30)}"] if names else []
