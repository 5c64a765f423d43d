"""The options that close each solver's gap and tighten its tolerances, whichever interface calls it."""

from regretopt.tolerances import FEASIBILITY, OPTIMALITY

Options = dict[str, float | str]

HIGHS: Options = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": OPTIMALITY,
    "mip_feasibility_tolerance": FEASIBILITY,
    "primal_feasibility_tolerance": FEASIBILITY,
    "dual_feasibility_tolerance": OPTIMALITY,
}
GUROBI: Options = {
    **dict.fromkeys(("MIPGap", "MIPGapAbs"), 0),
    **dict.fromkeys(("IntFeasTol", "FeasibilityTol", "OptimalityTol"), OPTIMALITY),
}
CPLEX: Options = {
    **dict.fromkeys(("mip_tolerances_mipgap", "mip_tolerances_absmipgap"), 0),
    "mip_tolerances_integrality": OPTIMALITY,
    **dict.fromkeys(("simplex_tolerances_feasibility", "simplex_tolerances_optimality"), OPTIMALITY),
}
SCIP: Options = {
    **dict.fromkeys(("limits/gap", "limits/absgap"), 0),
    **dict.fromkeys(("numerics/feastol", "numerics/dualfeastol"), FEASIBILITY),
}
CBC: Options = {
    **dict.fromkeys(("ratioGap", "allowableGap"), 0),
    # A new incumbent must beat the last by `increment`, which is 1e-5 unless it is set.
    **dict.fromkeys(("increment", "primalTolerance", "dualTolerance", "integerTolerance"), OPTIMALITY),
    # These two have tolerances of their own, and cut off solutions that only just hold.
    **dict.fromkeys(("preprocess", "cuts"), "off"),
}
GLPK: Options = {"mipgap": 0}

MAGNIFICATION = 1024.0
"""The objective is multiplied by this for a solver whose absolute tolerances on it are too wide."""
