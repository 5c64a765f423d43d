"""A shop's past orders, as configurations of its model, and the test of incomplete ones against rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.model.configurations import Model, is_plain
from regretopt.model.evaluation import Evaluator
from regretopt.model.terms import AllOf, AnyOf, Compare, Formula, Linear, Member, Table, push_negation, variables_in


@dataclass(frozen=True, eq=False, repr=False)
class Orders:
    """The distinct builds that were sold. They may be incomplete, and may break the model's rules."""

    model: Model
    states: Floats
    """A row for each build and a column for each variable, with NaN where the order does not say."""
    counts: Floats
    """How often each build was sold."""
    unusable: int = 0
    """How many more orders the table has, which give no variable a value that the model knows."""
    retired: int = 0
    """How many orders of the table name a part or value that the model lacks."""
    notes: tuple[str, ...] = ()
    """Remarks on the table, for its owner."""

    @property
    def is_complete(self) -> Bools:
        """Whether each build gives a value to every variable."""
        return np.asarray(~self._unknown.any(axis=1))

    @cached_property
    def _unknown(self) -> Bools:
        return np.asarray(np.isnan(self.states))

    def may_satisfy(self, formula: Formula) -> Bools:
        """Return whether each build may satisfy a formula. False is certain, and so is True for a complete build."""
        position = self.model.position
        match formula := push_negation(formula):
            case Member():
                column = self.states[:, position[formula.variable]] if formula.variable in position else None
                if column is not None:
                    return np.asarray(np.isnan(column) | np.isin(column, list(formula.indices)))
            case AllOf() | AnyOf():
                combine = np.logical_and if isinstance(formula, AllOf) else np.logical_or
                result = np.full(len(self.counts), isinstance(formula, AllOf))
                for part in formula.parts:
                    combine(result, self.may_satisfy(part), out=result)
                return result
            case Table() if all(variable in position for variable in formula.variables):
                return self._may_match(formula)
            case Compare() if is_plain(formula.linear):
                sides = [formula.linear, formula.linear * -1.0] if formula.operator == "==" else [formula.linear]
                return np.asarray(np.all([self._may_be_low(side, formula.operator == "<") for side in sides], axis=0))
        evaluator = Evaluator(len(self.counts), lambda variable: np.nan_to_num(self.states[:, position[variable]]))
        scope = self.model.positions(list(set(variables_in(formula))))
        return np.asarray(self._unknown[:, scope].any(axis=1) | evaluator.holds(formula))

    def _may_match(self, table: Table) -> Bools:
        """Return whether some row of a table constraint agrees with what each build states."""
        columns = np.nan_to_num(self.states[:, self.model.positions(table.variables)], nan=-1)
        patterns, inverse = np.unique(columns, axis=0, return_inverse=True)
        found = [(table.rows[:, each >= 0] == each[each >= 0]).all(axis=1).any() for each in patterns]
        return np.asarray(np.array(found)[inverse.ravel()])

    def _may_be_low(self, linear: Linear, strictly: bool) -> Bools:
        """Return whether an expression is at most 0 in each build, with its unknown variables at their best values."""
        best, is_unbounded = {}, np.zeros(len(self.counts), bool)
        for variable, parts in linear.by_variable().items():
            at = self.model.position[variable]
            if variable.values:
                lowest = float(np.argmin([parts.get(index, 0.0) for index in range(len(variable.values))]))
            elif not np.isfinite(lowest := variable.lower if sum(parts.values()) > 0 else variable.upper):
                lowest, is_unbounded = 0.0, is_unbounded | self._unknown[:, at]
            best[variable] = np.where(self._unknown[:, at], lowest, self.states[:, at])
        holds = Evaluator(len(self.counts), best.__getitem__).holds(Compare(linear, "<" if strictly else "<="))
        return is_unbounded | holds
