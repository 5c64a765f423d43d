"""A catalog as a MIP: one choice among its undominated rows."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.options import Option
from regretopt.model.terms import Linear, Variable
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Point, Signs
from regretopt.spaces.mip import MipSpace
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.basis import Basis


@dataclass(frozen=True, eq=False, kw_only=True)
class _RowChoice(Model):
    catalog: Catalog
    rows: Ints

    def option(self, state: Floats | Ints) -> Option:
        return self.catalog.option(int(self.rows[int(state[0])]))


class _RowChoiceSpace(MipSpace):
    def state(self, point: Point) -> Floats:
        return cast(_RowChoice, self.model).rows[self._unpacked(point).astype(int)].astype(float)


def row_choice(catalog: Catalog, listed: ScoredSpace, signs: Signs, solver: Solver) -> ScoredSpace:
    """Each row's features are known, so they serve as the raw columns and no curve needs encoding."""
    rows = listed.rows[listed.front(signs)]
    front = listed.basis.features(listed.raw.matrix[np.searchsorted(listed.rows, rows)])
    row = Variable("row", tuple(catalog.ids[at] for at in rows))
    columns = tuple(Linear({(row, at): v for at, v in enumerate(column.tolist()) if v}) for column in front.T)
    model = _RowChoice((row,), catalog=catalog, rows=rows)
    return ScoredSpace(_RowChoiceSpace(model, columns, solver), Basis.plain(columns))
