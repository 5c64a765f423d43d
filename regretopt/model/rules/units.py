"""Brings the names and numbers of one comparison, or of one expression, to the same unit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from regretopt.errors import InputError
from regretopt.model.names import fold
from regretopt.model.rules import syntax
from regretopt.model.rules.readings import Reading
from regretopt.model.rules.syntax import Node
from regretopt.model.units import PLAIN_MULTIPLES, clash, conversion


@dataclass
class Factors:
    """What to multiply each name, and each number with a unit, by."""

    names: dict[str, float] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)


@dataclass
class _Leaves:
    names: dict[str, None] = field(default_factory=dict)
    units: dict[str, None] = field(default_factory=dict)
    has_bare_amount: bool = False
    has_multiplier: bool = False

    def gather(self, node: Node, is_multiplier: bool = False) -> None:
        parts = [child for child in node.children if not isinstance(child, str)]
        match node.data:
            case "name":
                self.names[syntax.unquote(node.children[0])] = None
            case "measure":
                self.units[syntax.measure(node)[1]] = None
            case "product":
                amounts = [
                    part.data in syntax.ARITHMETIC and any(n.data in ("name", "measure") for n in part.iter_subtrees())
                    for part in parts
                ]
                for part, is_amount in zip(parts, amounts, strict=True):
                    self.gather(part, is_multiplier or (any(amounts) and not is_amount))
            case "sum" | "negative" | "call":
                for part in parts:
                    self.gather(part, is_multiplier)
            case _ if is_multiplier:
                self.has_multiplier = True
            case _:
                self.has_bare_amount |= node.data != "number" or float(str(node.children[0])) != 0


def mixed_units_error(name: str, unit: str, in_rule: bool = False) -> InputError:
    own = f"write the number with its unit, as in {syntax.written_measure(2, unit)}, or " if in_rule else ""
    return InputError(
        f"{name} has cells in different units, so a bare number could be in any of them; "
        f'{own}state the unit under [columns], as in {name} = {{ unit = "{unit}" }}'
    )


class RuleUnits:
    """`meant` gives the unit in which bare numbers were meant, for the names that it has."""

    def __init__(self, reading: Reading, meant: Mapping[str, str]) -> None:
        self._reading = reading
        self._meant = {fold(name): unit for name, unit in meant.items()}

    def of_comparison(self, sides: Iterable[Node]) -> Factors:
        leaves = _Leaves()
        for side in sides:
            leaves.gather(side)
        return self._factors(leaves)

    def of_expression(self, node: Node, unit: str | None) -> Factors:
        """Its result is a number on a scale, so it needs a settled unit: its columns', or for a plain sum `unit`."""
        leaves = _Leaves()
        leaves.gather(node)
        own = {name: self._reading.names.unit_of(name) for name in leaves.names}
        is_plain = not (leaves.has_multiplier or leaves.has_bare_amount)
        if unit and is_plain and all(each and conversion(each, unit) for each in own.values()):
            return RuleUnits(self._reading, dict.fromkeys(own, unit))._factors(leaves)
        if mixed := self._mixed(leaves):
            raise mixed_units_error(mixed[0], own[mixed[0]])
        return self._factors(leaves)

    def _mixed(self, leaves: _Leaves) -> list[str]:
        return [
            name for name in leaves.names if not self._meant.get(fold(name)) and self._reading.has_mixed_units(name)
        ]

    def _factors(self, leaves: _Leaves) -> Factors:
        factors, units = Factors(), {}
        for name in leaves.names:
            meant = self._meant.get(fold(name))
            own = self._reading.unit_of(name, meant or "")
            units[name] = meant if meant or (meant == "" and own in PLAIN_MULTIPLES) else own
            factors.names[name] = _factor(name, own, units[name])
        measured = {name: unit for name, unit in units.items() if unit}
        target, mixed = next(iter(measured.values()), ""), self._mixed(leaves)
        is_bare = leaves.has_bare_amount or len(measured) < len(units)
        if mixed and is_bare:
            raise mixed_units_error(mixed[0], units[mixed[0]], in_rule=True)
        spellings = dict.fromkeys(measured.values())
        unequal = next((pair for pair in combinations(spellings, 2) if conversion(*pair) not in (None, 1)), None)
        # A multiplier may be the author's own conversion, which must not be made twice.
        if unequal and (is_bare or (leaves.has_multiplier and not leaves.units and not mixed)):
            raise InputError(
                f"this has columns in {unequal[0]} and in {unequal[1]}, so a bare number is ambiguous; "
                "write amounts with their unit, or give the columns the same unit under [columns]"
            )
        if unequal or mixed or leaves.units:
            for name, unit in measured.items():
                factors.names[name] *= _factor(name, unit, target)
        for unit in leaves.units:
            if not target and conversion(unit, "") is None:
                subject = next(iter(units), "what it is compared with")
                raise InputError(f"{subject} has no unit; leave out {unit}, or state its unit")
            factors.units[unit] = _factor(next(iter(measured), ""), unit, target)
        return factors


def _factor(name: str, source: str, target: str) -> float:
    if (factor := conversion(source, target)) is None:
        raise InputError(f"{name}: {clash(source, target)}")
    return factor
