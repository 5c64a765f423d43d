"""What is known of the solvers that Pyomo calls by name: how to make each one precise, and how precise it then is."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from regretopt.errors import InputError, listing
from regretopt.tolerances import CBC_SLACK, FEASIBILITY, GLPK_SLACK, OPTIMALITY, UNKNOWN_SOLVER_SLACK


class Profile(NamedTuple):
    options: Mapping[str, float | str]
    slack: float
    """How far its word may be off, beyond the margin that every solver gets, in a program whose numbers are near 1."""
    closes_gap: bool = True
    """Whether its "optimal" says that the search ended at a gap of 0."""


UNKNOWN_SOLVER = Profile({}, UNKNOWN_SOLVER_SLACK, closes_gap=False)

_CPLEX = {
    "mip_tolerances_mipgap": 0,
    "mip_tolerances_absmipgap": 0,
    "mip_tolerances_integrality": OPTIMALITY,
    "simplex_tolerances_feasibility": OPTIMALITY,
    "simplex_tolerances_optimality": OPTIMALITY,
}
_GUROBI = {
    "MIPGap": 0,
    "MIPGapAbs": 0,
    "IntFeasTol": OPTIMALITY,
    "FeasibilityTol": OPTIMALITY,
    "OptimalityTol": OPTIMALITY,
}
_HIGHS = {
    "mip_rel_gap": 0,
    "mip_abs_gap": 0,
    "mip_feasibility_tolerance": FEASIBILITY,
    "primal_feasibility_tolerance": FEASIBILITY,
    "dual_feasibility_tolerance": OPTIMALITY,
}
_CBC: dict[str, float | str] = {
    **dict.fromkeys(("ratioGap", "allowableGap"), 0),
    # A new incumbent must beat the last by `increment`, which is 1e-5 unless it is set.
    **dict.fromkeys(("increment", "primalTolerance", "dualTolerance", "integerTolerance"), OPTIMALITY),
    # These two have tolerances of their own, and cut off solutions that only just hold.
    **dict.fromkeys(("preprocess", "cuts"), "off"),
}
PROFILES = {
    "cbc": Profile(_CBC, CBC_SLACK),
    "glpk": Profile({"mipgap": 0}, GLPK_SLACK),
    "gurobi": Profile(_GUROBI, 0.0),
    "cplex": Profile(_CPLEX, 0.0),
    "highs": Profile(_HIGHS, 0.0),
    "scip": Profile(
        {"limits/gap": 0, "limits/absgap": 0, "numerics/feastol": FEASIBILITY, "numerics/dualfeastol": FEASIBILITY}, 0.0
    ),
    "xpress": Profile(
        {
            **dict.fromkeys(("miprelstop", "mipabsstop", "miprelcutoff", "mipaddcutoff"), 0.0),
            **dict.fromkeys(("miptol", "feastol", "optimalitytol"), FEASIBILITY),
        },
        0.0,
    ),
}


def refuse_overrides(name: str, options: Mapping[str, object], ours: Iterable[str]) -> None:
    fixed = {option.casefold() for option in ours}
    if clashes := [option for option in options if str(option).casefold() in fixed]:
        raise InputError(f"{name}'s option {listing(clashes)} cannot be set: the proofs and limits rest on its value")


def profile_of(name: str) -> Profile:
    """Pyomo's names join a solver's with its interface's, as in gurobi_direct and appsi_cbc."""
    return next((PROFILES[word] for word in name.split("_") if word in PROFILES), UNKNOWN_SOLVER)
