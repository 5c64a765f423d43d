"""The solvers that can be named, one module each. A module is imported only when its solver is first asked for."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from regretopt.display import brief
from regretopt.errors import InputError
from regretopt.solvers.backends.base import Adapter, Capabilities, UserBackEnd

ADAPTERS = {
    "highs": ("highs", "Highs"),
    "ortools": ("ortools", "OrTools"),
    "cp-sat": ("ortools", "OrTools"),
    "scip": ("scip", "Scip"),
    "gurobi": ("gurobi", "Gurobi"),
    "cplex": ("cplex", "Cplex"),
    "cbc": ("executables", "Cbc"),
    "glpk": ("executables", "Glpk"),
}
"""The module and the class for each name."""
PACKAGES = {"scip": "pyscipopt", "gurobi": "gurobipy", "cplex": "cplex"}
"""The optional Python packages. Without its package, a solver's executable is called through Pyomo."""


def adapter_for(given: Any) -> tuple[str, Adapter]:
    """Return the name that messages use for a solver, and the adapter that runs it."""
    if isinstance(given, str):
        return given, _named(given)
    name = type(given).__name__
    if callable(getattr(given, "solve", None)) and not isinstance(given, type):
        if isinstance(declared := getattr(given, "capabilities", None), Capabilities):
            if not 0 <= declared.slack < 1:
                raise InputError(f"the solver {name} declares a slack of {declared.slack}; it must be from 0 to 1")
            return name, UserBackEnd(given)
        if hasattr(given, "available"):
            from regretopt.solvers.backends.pyomo import Pyomo, name_of

            return name_of(given), Pyomo(name_of(given), given)
    raise InputError(
        f"a solver is a name, a Solver, a Pyomo solver or an object with capabilities and solve, not {brief(given)}"
    )


def _named(name: str) -> Adapter:
    solver = name.removesuffix("_direct").removesuffix("_persistent")  # Pyomo's names for the same Python packages
    if solver in ADAPTERS and (solver not in PACKAGES or find_spec(PACKAGES[solver])):
        module, kind = ADAPTERS[solver]
        return getattr(import_module(f"{__name__}.{module}"), kind)()
    from regretopt.solvers.backends.pyomo import Pyomo, is_available

    if is_available(name):
        return Pyomo(name)
    advice = f"run: pip install {PACKAGES[solver]}" if solver in PACKAGES else "highs and ortools always are"
    raise InputError(f"solver {name!r} is not installed; {advice}")
