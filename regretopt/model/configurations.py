"""A model of variables and constraints, the ids of its solutions, and fast evaluation of its rows."""

import base64
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError
from regretopt.model.evaluation import Evaluator, MatrixEvaluator, comparison_slack, rounding_slack
from regretopt.model.names import Names, label, resolve
from regretopt.model.options import Option
from regretopt.model.rows import Domains, split_blocks
from regretopt.model.terms import (
    ITSELF,
    AllOf,
    Atom,
    Compare,
    Constraint,
    Formula,
    Linear,
    Value,
    Variable,
    compare,
    conjuncts,
    equals,
    number,
)

READABLE_ID_VARIABLES = 64
"""Up to this many variables, an option's id spells out their values. With more, it is compressed."""


class Group(NamedTuple):
    """A group in a feature tree: if the parent is selected, so are between `least` and `most` of the children."""

    parent: Variable
    children: tuple[Variable, ...]
    least: int
    most: int = 1


@dataclass(frozen=True, eq=False)
class Model(Names):
    """The variables, constraints and named linear properties of a configurator or an optimisation model.

    A configuration is a vector with one state for each of `variables`.
    """

    variables: tuple[Variable, ...]
    constraints: tuple[Constraint, ...] = ()
    properties: Mapping[str, Linear] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    groups: tuple[Group, ...] = ()
    senses: Mapping[str, Literal["high", "low"]] = field(default_factory=dict)
    """The properties that are objectives, each with the direction that the model itself states."""
    shown_units: Mapping[str, str] = field(default_factory=dict)
    """The units that the model's file gives its properties. They are for display; no rule converts them."""

    @cached_property
    def position(self) -> dict[Variable, int]:
        return {variable: at for at, variable in enumerate(self.variables)}

    def positions(self, variables: Sequence[Variable]) -> Ints:
        return np.array([self.position[variable] for variable in variables], int)

    @cached_property
    def domains(self) -> Domains:
        return Domains.of(self.variables)

    @cached_property
    def _named(self) -> dict[str, Variable | Linear]:
        return {**self.properties, **{variable.name: variable for variable in self.variables}}

    def _lookup(self, name: str) -> Variable | Linear:
        return self._named[resolve("name", name, self._named)]

    def is_numeric(self, name: str) -> bool:
        found = self._lookup(name)
        return isinstance(found, Linear) or all(_is_number(value) for value in found.values)

    def number(self, name: str) -> Linear:
        found = self._lookup(name)
        if not self.is_numeric(name):
            raise InputError(f'{name} has named values, not numbers; as a criterion it needs order or prefer = "any"')
        return found if isinstance(found, Linear) else number(found)

    def choice(self, name: str) -> Variable:
        found = self._lookup(name)
        if isinstance(found, Linear) or not found.values:
            raise InputError(f"{name} is a number, and has no named values")
        return found

    def truth(self, name: str) -> Formula:
        found = self._lookup(name)
        if isinstance(found, Linear) or not found.is_boolean:
            raise InputError(f"{name} is not true or false; compare it with a value")
        return equals(found)

    def evaluator(self, states: Floats | Ints) -> Evaluator:
        """Return an evaluator of terms and formulas over configurations of shape (n, variables)."""
        return MatrixEvaluator(states, self.position)

    def option(self, state: Floats | Ints) -> Option:
        """Return a configuration as users see it, with its id, variables and properties."""
        attributes: dict[str, Any] = {
            variable.name: _value(variable, at) for variable, at in zip(self.variables, state.tolist(), strict=True)
        }
        evaluator = self.evaluator(state[None])
        sums = {name: tidy(evaluator.value(linear)[0]) for name, linear in self.properties.items()}
        return Option(self.id_of(state), sums | attributes)

    def is_exactly(self, state: Floats | Ints, among: Collection[Variable] | None = None) -> Formula:
        """Return the formula that fixes all variables, or those `among`, to their values in this configuration."""
        return AllOf(
            tuple(
                equals(variable, int(at)) if variable.values else compare(number(variable), "==", float(at))
                for variable, at in zip(self.variables, state, strict=True)
                if among is None or variable in among
            )
        )

    def id_of(self, state: Floats | Ints) -> str:
        """Return a configuration's id, which `state_of` reads."""
        if len(self.variables) > READABLE_ID_VARIABLES:
            packed = zlib.compress(self._fingerprint + state.astype("<f8").tobytes(), 9)
            return "c" + base64.urlsafe_b64encode(packed).decode()
        values = [(v, _value(v, at)) for v, at in zip(self.variables, state.tolist(), strict=True)]
        return ",".join(
            f"{_escape(v.name)}={_escape(label(value) if v.values else repr(value))}" for v, value in values
        )

    @cached_property
    def _fingerprint(self) -> bytes:
        """A checksum of the variables, so that a compressed id is not decoded with another model."""
        return zlib.crc32(repr([(v.name, v.values) for v in self.variables]).encode()).to_bytes(4, "big")

    def state_of(self, option_id: str) -> Floats | None:
        """Return the configuration that an id names, whether or not it is feasible, or None if it names none."""
        try:
            if len(self.variables) > READABLE_ID_VARIABLES:
                packed = zlib.decompressobj().decompress(
                    base64.urlsafe_b64decode(option_id[1:]), 8 * len(self.variables) + 4
                )
                state = np.frombuffer(packed[4:], "<f8") if packed[:4] == self._fingerprint else np.empty(0)
            else:
                given = {
                    unquote(name): unquote(text) for name, text in (part.split("=") for part in option_id.split(","))
                }
                state = np.array([_state(variable, given.pop(variable.name)) for variable in self.variables], float)
                if given:
                    return None
            in_domain = all(_in_domain(v, at) for v, at in zip(self.variables, state.tolist(), strict=True))
        except (ValueError, KeyError, zlib.error):
            return None
        return state if in_domain else None


def tidy(value: float) -> int | float:
    """Round to 13 significant digits, to remove floating-point error. A whole number becomes an int."""
    rounded = float(f"{value:.13g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded


def _escape(text: str) -> str:
    return "".join(quote(character, safe="") if character in "%,=" else character for character in text)


def _value(variable: Variable, state: float) -> Value:
    if variable.values:
        return variable.values[int(state)]
    return int(state) if variable.integer else state


def _state(variable: Variable, text: str) -> float:
    return [label(value) for value in variable.values].index(text) if variable.values else float(text)


def _in_domain(variable: Variable, state: float) -> bool:
    if variable.values:
        return state in range(len(variable.values))
    return variable.lower <= state <= variable.upper and (state.is_integer() or not variable.integer)


def _is_number(value: Value) -> bool:
    try:
        return bool(np.isfinite(float(value)))
    except ValueError:
        return False


def is_plain(linear: Linear) -> bool:
    """Return whether the expression has no auxiliary variables, which are those defined by a formula."""
    return all(variable.definition is None for variable, _ in linear.terms)


class SparseSums:
    """Evaluates many linear expressions with one sparse product. They must have no auxiliary variables."""

    def __init__(self, model: Model, linears: Sequence[Linear]) -> None:
        """They must be plain."""
        from scipy.sparse import csr_array

        atoms: dict[Atom, int] = {}
        columns = [atoms.setdefault(atom, len(atoms)) for linear in linears for atom in linear.terms]
        coefficients = [coefficient for linear in linears for coefficient in linear.terms.values()]
        starts = np.cumsum([0, *(len(linear.terms) for linear in linears)])
        self._matrix = csr_array((coefficients, columns, starts), (len(linears), len(atoms)), float)
        self._sizes = abs(self._matrix)
        self._places = np.array([model.position[variable] for variable, _ in atoms], int)
        self._indices = np.array([index for _, index in atoms], int)
        self._constants = np.array([linear.constant for linear in linears], float)

    def with_magnitudes(self, states: Floats) -> tuple[Floats, Floats]:
        """Return the values and the sums of their absolute terms, each of shape (options, expressions)."""
        taken = states[:, self._places]
        atoms = np.where(self._indices == ITSELF, taken, taken == self._indices).T
        magnitudes = (self._sizes @ np.abs(atoms)).T + np.abs(self._constants)
        return (self._matrix @ atoms).T + self._constants, magnitudes

    def values(self, states: Floats) -> Floats:
        values, magnitudes = self.with_magnitudes(states)
        return np.where(np.abs(values) <= rounding_slack(magnitudes), 0.0, values)


class SparseRules:
    """Checks a model's constraints, with one sparse product for all the plain linear ones."""

    def __init__(self, model: Model) -> None:
        self._model, self._others, rows = model, list[Formula](), list[Compare]()
        blocks, others = split_blocks(model.constraints)
        self._blocks = [(block, model.positions(block.variables), abs(block.matrix)) for block in blocks]
        for part in (part for constraint in others for part in conjuncts(constraint.formula)):
            if isinstance(part, Compare) and is_plain(part.linear):
                rows.append(part)
            else:
                self._others.append(part)
        self._sums = SparseSums(model, [row.linear for row in rows])
        self._resolutions = np.array([row.linear.resolution for row in rows])
        self._equal, self._strict = (np.array([row.operator == each for row in rows], bool) for each in ("==", "<"))

    def hold(self, states: Floats) -> Bools:
        """Return whether each configuration satisfies every constraint."""
        holding = _rows_hold(*self._sums.with_magnitudes(states), self._resolutions, self._equal, self._strict)
        for block, places, sizes in self._blocks:
            taken = states[:, places].T
            values, magnitudes = (block.matrix @ taken).T, (sizes @ np.abs(taken)).T + np.abs(block.constants)
            holding &= _rows_hold(values + block.constants, magnitudes, block.resolutions, block.is_equation, False)
        evaluator = self._model.evaluator(states)
        for formula in self._others:
            holding &= evaluator.holds(formula)
        return holding


def _rows_hold(values: Floats, magnitudes: Floats, resolutions: Floats, equal: Bools, strict: Bools | bool) -> Bools:
    """Return whether each option satisfies every row. `values` and `magnitudes` have shape (options, rows)."""
    values, slack = np.where(equal, np.abs(values), values), comparison_slack(magnitudes, resolutions)
    return np.asarray(np.all(np.where(strict, values < -slack, values <= slack), axis=1))
