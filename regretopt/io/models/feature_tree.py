"""Turns a feature tree into variables and constraints, for the UVL and FeatureIDE readers."""

from collections.abc import Sequence

from regretopt import limits
from regretopt.errors import InputError
from regretopt.model.configurations import Group, Model
from regretopt.model.terms import (
    AllOf,
    AnyOf,
    Atom,
    Constraint,
    Formula,
    Linear,
    Variable,
    boolean,
    compare,
    equals,
    implies,
    number,
    total,
)


class FeatureTree:
    """Collects features, attributes and constraints into a `Model`. Each `place` is a file and line, for messages."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.constraints: list[Constraint] = []
        self.groups: list[Group] = []
        self._amounts: dict[str, dict[Atom, float]] = {}

    def feature(self, name: str) -> Variable:
        limits.at_most(len(self.variables) + 1, limits.VARIABLES, "features")
        self.variables.append(boolean(name))
        return self.variables[-1]

    def attribute(self, feature: Variable, name: str, amount: float) -> None:
        self._amounts.setdefault(name, {})[feature, 1] = amount

    def rule(self, place: str, meaning: str, formula: Formula) -> None:
        self.constraints.append(Constraint(f"{place}: {meaning}", formula))

    def root(self, feature: Variable, place: str) -> None:
        self.rule(place, f"{feature.name} is the root", equals(feature))

    def child(self, parent: Variable, child: Variable, mandatory: bool, place: str) -> None:
        self.rule(place, f"{child.name} needs {parent.name}", implies(equals(child), equals(parent)))
        if mandatory:
            self.rule(place, f"{parent.name} needs {child.name}", implies(equals(parent), equals(child)))
        self.groups.append(Group(parent, (child,), int(mandatory)))

    def group(self, parent: Variable, children: Sequence[Variable], least: int, most: int, place: str) -> None:
        """Require between `least` and `most` of the children if the parent is selected, and none otherwise."""
        self.groups.append(Group(parent, tuple(children), least, most))
        taken, present = total(map(number, children)), number(parent)
        if least == most:
            formula = compare(taken, "==", present * least)
        else:
            parts = [implies(equals(child), equals(parent)) for child in children]
            if least == 1:
                parts.append(implies(equals(parent), AnyOf(tuple(map(equals, children)))))
            elif least:
                parts.append(compare(taken, ">=", present * least))
            formula = AllOf((*parts, *([compare(taken, "<=", most)] if most < len(children) else [])))
        amount = f"exactly {least}" if least == most else f"{least} to {most}"
        self.rule(place, f"{parent.name} has {amount} of its options, and they need it", formula)

    def model(self, notes: Sequence[str] = ()) -> Model:
        if clashes := [variable.name for variable in self.variables if variable.name in self._amounts]:
            raise InputError(f"{clashes[0]!r} names both a feature and a numeric attribute; rename one")
        # A stated 0 is kept, since it differs from a forgotten price.
        properties = {name: Linear(dict(amounts)) for name, amounts in self._amounts.items()}
        return Model(tuple(self.variables), tuple(self.constraints), properties, tuple(notes), tuple(self.groups))
