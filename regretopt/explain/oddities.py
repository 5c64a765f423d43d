"""Faults in a feature model's data that make recommendations silly."""

from collections import defaultdict
from functools import cache

from regretopt.errors import listing
from regretopt.explain.parts import price_name
from regretopt.instance import Instance
from regretopt.model.configurations import Model
from regretopt.model.names import fold
from regretopt.model.terms import Variable, variables_in


def oddities(instance: Instance) -> list[str]:
    model = instance.options
    if not isinstance(model, Model) or not model.groups:
        return []
    if (price := price_name(instance)) is None:
        return []
    tree = _Tree(model, price)
    return tree.unpriced() + (tree.never_recommended(instance, price) if instance.criteria else [])


class _Tree:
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
        """Nearest first, without the root."""
        line = []
        while (feature := self.parent.get(feature, feature)) in self.parent:
            line.append(feature)
        return line

    def unpriced(self) -> list[str]:
        """Parts with no price of their own or of their kind, where most of their alternatives have one."""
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
        """Optional parts that only cost."""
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
