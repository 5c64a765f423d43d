"""Linear programs as models: LP and MPS files, and a user's own Pyomo model."""

import math
import re
import tempfile
from pathlib import Path
from typing import Any

from regretopt.errors import InputError
from regretopt.problem.model import Model
from regretopt.problem.terms import AllOf, Constraint, Linear, Variable, boolean, compare, number, total

UNSUPPORTED = re.compile(
    r"^\s*(sos|semi-continuous|semis?|quadobj|qmatrix|qsection|qcmatrix|csection|indicators|gencons|pwlobj"
    r"|general constraints|lazy constraints|user cuts|lazycons|usercuts)\s*$|^(qcmatrix|qsection|csection)\b",
    re.IGNORECASE,
)
UNSUPPORTED_IN_LP = {"a quadratic term": re.compile(r"(^|\s)\[.*[\^*]"), "an indicator": re.compile(r"= *[01] *<?->")}


def read_linear_program(text: str, path: Path) -> Model:
    """The objective becomes the property `objective`."""
    import highspy
    from scipy.sparse import csc_array

    from regretopt.mip.backend_highs import quiet_highs

    _refuse_extensions(text, path.suffix.lower())
    highs = quiet_highs(small_matrix_value=1e-12)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"model{path.suffix.lower()}")
        copy.write_text("\n".join(text.splitlines()) + "\n", encoding="utf-8")
        status = highs.readModel(str(copy))
    lp = highs.getLp()
    if status == highspy.HighsStatus.kError or not lp.num_col_:
        raise InputError(f"HiGHS cannot read this as {path.suffix[1:].upper()}")
    kinds = lp.integrality_ or [highspy.HighsVarType.kContinuous] * lp.num_col_
    if highs.getHessianNumNz() or set(kinds) - {highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger}:
        raise InputError("quadratic terms and semi-continuous variables are not supported")
    columns = zip(lp.col_names_, lp.col_lower_, lp.col_upper_, kinds, strict=True)
    variables = [_variable(name, low, high, kind == highspy.HighsVarType.kInteger) for name, low, high, kind in columns]
    stored = lp.a_matrix_
    matrix = csc_array((stored.value_, stored.index_, stored.start_), shape=(lp.num_row_, lp.num_col_)).tocsr()
    constraints = []
    for row, (name, low, high) in enumerate(zip(lp.row_names_, lp.row_lower_, lp.row_upper_, strict=True)):
        entries = slice(*matrix.indptr[row : row + 2])
        pairs = zip(matrix.indices[entries], matrix.data[entries].tolist(), strict=True)
        constraints.append(
            _row(f"{path.name} row {name}", total(number(variables[at]) * c for at, c in pairs), low, high)
        )
    objective = total(number(v) * float(cost) for v, cost in zip(variables, lp.col_cost_, strict=True)) + lp.offset_
    return Model(tuple(variables), tuple(constraints), {"objective": objective})


def _refuse_extensions(text: str, suffix: str) -> None:
    for at, line in enumerate(text.splitlines(), 1):
        line = line.partition("\\")[0] if suffix == ".lp" else line
        # HiGHS writes the heading for semi-continuous variables even when nothing is under it.
        if (found := UNSUPPORTED.match(line)) and not found[0].strip().lower().startswith("semi"):
            raise InputError(f"line {at}: the section {found[0].strip()} is not supported")
        for construct, pattern in UNSUPPORTED_IN_LP.items() if suffix == ".lp" else ():
            if pattern.search(line):
                raise InputError(f"line {at}: {construct} is not supported")


def read_pyomo(source: Any) -> Model:
    """Each linear Expression and Objective becomes a property of its name."""
    import pyomo.environ as pyo
    from pyomo.repn import generate_standard_repn

    inert = (
        pyo.Var,
        pyo.Param,
        pyo.Set,
        pyo.RangeSet,
        pyo.SetOf,
        pyo.Block,
        pyo.Suffix,
        pyo.BuildAction,
        pyo.BuildCheck,
    )
    if not source.is_constructed():
        raise InputError("this Pyomo model is abstract: call create_instance first")
    for component in source.component_objects(active=True):
        if component.ctype not in (*inert, pyo.Constraint, pyo.Expression, pyo.Objective):
            raise InputError(f"{component.name}: a {component.ctype.__name__} is not supported; transform it to a MIP")
    variables: dict[int, Variable] = {}

    def variable(var: Any) -> Variable:
        if id(var) not in variables:
            if not (var.is_integer() or var.is_continuous()):
                raise InputError(f"{var.name}: its domain is neither whole numbers nor an interval")
            low, high = (var.value, var.value) if var.fixed else var.bounds
            ends = (-math.inf if low is None else low, math.inf if high is None else high)
            variables[id(var)] = _variable(var.name, *ends, var.is_integer())
        return variables[id(var)]

    def linear(component: Any, expression: Any) -> Linear:
        form = generate_standard_repn(expression, quadratic=False)
        if not form.is_linear():
            raise InputError(f"{component.name} is not linear")
        pairs = zip(form.linear_vars, form.linear_coefs, strict=True)
        return total(number(variable(var)) * float(c) for var, c in pairs) + float(form.constant)

    for var in source.component_data_objects(pyo.Var, active=True):
        variable(var)
    constraints = [
        _row(
            row.name,
            linear(row, row.body),
            -math.inf if row.lb is None else row.lb,
            math.inf if row.ub is None else row.ub,
        )
        for row in source.component_data_objects(pyo.Constraint, active=True)
    ]
    named = source.component_data_objects((pyo.Expression, pyo.Objective))
    properties = {component.name: linear(component, component.expr) for component in named}
    return Model(tuple(variables.values()), tuple(constraints), properties)


def _variable(name: str, lower: float, upper: float, integer: bool) -> Variable:
    if integer:
        lower, upper = (
            round_(end) if math.isfinite(end) else end for round_, end in ((math.ceil, lower), (math.floor, upper))
        )
    if lower > upper:
        raise InputError(f"no value lies within the bounds of {name}")
    return boolean(name) if integer and (lower, upper) == (0, 1) else Variable(name, (), lower, upper, integer)


def _row(name: str, body: Linear, lower: float, upper: float) -> Constraint:
    sides = [("==", lower)] if lower == upper else [(">=", lower), ("<=", upper)]
    return Constraint(name, AllOf(tuple(compare(body, sign, float(end)) for sign, end in sides if math.isfinite(end))))
