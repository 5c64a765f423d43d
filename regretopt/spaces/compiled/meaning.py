"""Ties a circuit's literals to a model's variables."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.terms import Linear, Variable
from regretopt.spaces.compiled.circuit import Circuit
from regretopt.spaces.compiled.layers import Layers
from regretopt.spaces.compiled.network import worths_of


@dataclass(frozen=True, eq=False)
class CompiledModel:
    """A circuit with the meaning of its literals. Spaces that differ only in columns or budgets share one."""

    circuit: Circuit
    index: dict[Variable, int]
    watched: tuple[Linear, ...]
    memory_bytes: float
    seconds: float
    """How long compiling took."""

    @cached_property
    def layers(self) -> Layers:
        return Layers(self.circuit)

    @cached_property
    def first_literal(self) -> dict[Variable, int]:
        return dict(zip(self.index, itertools.accumulate(self.circuit.sizes, initial=0), strict=False))

    def knows(self, linear: Linear) -> bool:
        return all(variable in self.index for variable, _ in linear.terms)

    def term_worths(self, linears: Sequence[Linear]) -> Floats:
        """(T, len(linears)). Constants go to the root's terms, of which every solution uses one."""
        literals = np.zeros((sum(self.circuit.sizes), len(linears)))
        for column, linear in enumerate(linears):
            for variable, parts in linear.by_variable().items():
                worths, first = worths_of(variable, parts), self.first_literal[variable]
                literals[first : first + len(worths), column] = worths
        terms = self.layers.literals @ literals
        terms[self.layers.first_term[-2] :] += [linear.constant for linear in linears]
        return terms
