"""Gives a generated problem to regretopt in some units and some order, and reads the results back."""

import random
from math import inf, isfinite
from unittest import mock

import pandas
import pyomo.environ as pyo

import regretopt
from regretopt.spaces import factory


class Presentation:
    """Variant 0 is the problem as generated. Any other shuffles it, and has units from 1e-9 to 1e9.

    It may also give objectives variables of their own and, if the model `is_bounded`, write 1e9 for an open bound.
    """

    def __init__(self, case, variant, is_bounded):
        self.case, self.variant, self.rng = case, variant, random.Random(f"presentation {case.seed} {variant}")
        names = [criterion.name for criterion in case.criteria if not criterion.levels]
        self.exponents = {name: self._exponent(0.8) for name in names}
        self.utility_exponent = self._exponent(0.5) if case.absolute else 0
        if case.model:
            share = self.rng.choice([0, 0.7])
            self.exponents |= {x: self._exponent(share) for x in case.model.bounds if x not in case.model.integers}
            share = self.rng.choice([0, 0.7])
            self.row_exponents = [self._exponent(share) for _ in case.model.rows]
            self.no_bound = 1e9 if variant and is_bounded and self.rng.random() < 0.2 else inf
            self.has_totals = bool(variant) and self.rng.random() < 0.2

    def __repr__(self):
        return repr({name: value for name, value in vars(self).items() if name not in ("case", "rng")})

    def _exponent(self, chance):
        return self.rng.choice([-9, 9, *range(-9, 10)]) if self.variant and self.rng.random() < chance else 0

    def _shuffled(self, items):
        items = list(items)
        return self.rng.sample(items, len(items)) if self.variant else items

    def write(self, name, value):
        return _shifted(value, self.exponents[name]) if name in self.exponents else value

    def read(self, name, value):
        return value / 10.0 ** self.exponents[name] if name in self.exponents else value

    def read_option(self, option):
        return {name: self.read(name, value) for name, value in option.attributes.items()}

    def read_utility(self, value):
        return value / 10.0**self.utility_exponent

    def write_weight(self, name, weight):
        return _shifted(weight, self.utility_exponent - self.exponents[name]) if self.case.absolute else weight

    def read_weight(self, name, weight):
        return weight / self.write_weight(name, 1)

    def rule(self, rule):
        condition = f"{rule.when[0]} == {rule.when[1]!r} -> " if rule.when else ""
        return f"{condition}{rule.name} {rule.operator} {self.write(rule.name, rule.value)!r}"

    def load(self, solver):
        case, keywords = self.case, {}
        if case.states_criteria:
            keywords["criteria"] = {c.name: self._criterion(c) for c in self._shuffled(case.criteria)}
            keywords["weights"] = {"known": [f"{times} * {a} >= {b}" for a, times, b in case.known]}
            keywords["weights"] |= {"shape": "curved"} if case.curved else {}
            ranges = "payoff" if case.payoff else "observed"
            keywords["weights"] |= {"scale": "absolute"} if case.absolute else {"ranges": ranges}
        if case.rules:
            keywords["rules"] = [self.rule(rule) for rule in self._shuffled(case.rules)]
        if case.catalog:
            rows = [self._values(row) for row in self._shuffled(case.catalog)]
            source = pandas.DataFrame(rows, columns=self._shuffled(rows[0]))
            keywords["catalog"] = {"id": "id"}
        elif case.attributes:
            source = {"attributes": {}}
            for name, levels in self._shuffled(case.attributes.items()):
                source["attributes"][name] = {level: self._values(levels[level]) for level in self._shuffled(levels)}
        else:
            source = self._model()
        # Every other LP counts as large, so that its front is traced.
        with mock.patch.object(factory, "LARGE_LP", 0 if case.seed % 2 else factory.LARGE_LP):
            return regretopt.load(source, space=case.space, solver=solver, **keywords)

    def _values(self, values):
        return {name: self.write(name, value) for name, value in values.items()}

    def _criterion(self, criterion):
        name = criterion.name
        stated = {"order": list(criterion.levels)} if criterion.prefer == "order" else {"prefer": criterion.prefer}
        for key, values in (("breaks", criterion.breaks), ("range", criterion.range)):
            if values:
                stated[key] = [self.write(name, value) for value in values]
        if criterion.weight:
            stated["weight"] = [self.write_weight(name, weight) for weight in criterion.weight]
        return stated

    def _model(self):
        source, model = self.case.model, pyo.ConcreteModel()

        def total(terms, exponent):
            return sum(
                _shifted(amount, exponent - self.exponents.get(name, 0)) * model.component(name)
                for name, amount in self._shuffled(terms.items())
            )

        for name, (low, high) in self._shuffled(source.bounds.items()):
            bounds = max(low, -self.no_bound), min(high, self.no_bound)
            bounds = tuple(_shifted(bound, self.exponents.get(name, 0)) for bound in bounds)
            domain = pyo.Integers if name in source.integers else pyo.Reals
            model.add_component(name, pyo.Var(bounds=bounds, domain=domain))
        model.rows = pyo.ConstraintList()
        for (low, terms, high), exponent in self._shuffled(zip(source.rows, self.row_exponents, strict=True)):
            model.rows.add((_shifted(low, exponent), total(terms, exponent), _shifted(high, exponent)))
        for criterion in self._shuffled(self.case.criteria):
            name, sense = criterion.name, pyo.maximize if criterion.sign > 0 else pyo.minimize
            terms, constant = source.objectives[name]
            expression = total(terms, self.exponents[name]) + self.write(name, constant)
            if self.has_totals:
                model.add_component(f"total_{name}", variable := pyo.Var())
                model.rows.add(variable == expression)
                expression = variable
            model.add_component(name, pyo.Objective(expr=expression, sense=sense))
        return model


def _shifted(value, exponent):
    """The number that a user would type, such as 3e-9, which is not quite 3 * 1e-9. None for an open bound."""
    if not isfinite(value):
        return None
    return float(f"{value:f}e{exponent}") if exponent else value
