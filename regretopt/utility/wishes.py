"""Something that is nice to have: a criterion that one person adds, worth 1 where its rule holds."""

from dataclasses import dataclass

from regretopt.model.names import Names
from regretopt.model.rules.binding import read_rule
from regretopt.model.terms import Linear, Variable, indicator, number, variables_in
from regretopt.utility.criteria import Criterion


class WantedCondition(Variable):
    """A hidden Boolean that nobody gains by denying, so a program need only keep it from being claimed falsely."""


@dataclass(frozen=True)
class NiceToHave(Criterion):
    """Its name and its `value` are the rule."""

    units: tuple[tuple[str, str], ...] = ()
    """What the rule's bare numbers mean, by column."""
    earlier: tuple[tuple[str, tuple[bool | None, ...]], ...] = ()
    """For each question asked before the wish, which options meet it. None for one that was gone by then."""

    is_personal = True

    def quantity(self, names: Names) -> Linear:
        rule = read_rule(self.name, names, levels_must_exist=False, gaps_fail=True, units=dict(self.units))
        # Denying a condition on a continuous number takes a margin, and the options within it would be lost.
        if any(number(variable).resolution for variable in variables_in(rule.formula) if not variable.values):
            return number(WantedCondition("condition", (False, True), definition=rule.formula))
        return indicator(rule.formula)
