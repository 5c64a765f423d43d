"""The numeric tolerances of the algorithms, each with its reason.

Unless it says otherwise, each is in normalised units, where no one criterion changes a utility by more than 1.
"""

# Solvers

FEASIBILITY = 1e-8
"""The tolerance asked of every MIP solver, for rows and for integrality. The margins below follow from it."""
OPTIMALITY = FEASIBILITY / 10
"""The tolerance for reduced costs and the absolute gap, which is finer than that for the rows."""
LP_FEASIBILITY = 1e-10
"""For the small LPs over weights, whose solutions are shown as witnesses. HiGHS takes nothing finer."""
SMALLEST_COEFFICIENT = 1e-12
"""HiGHS drops smaller entries. Its default would drop the difference between two close options."""
CP_SAT_PRECISION = 1e-10
"""CP-SAT scales the objective to whole numbers, and may lose this much."""
CBC_SLACK = 2e-8
"""cbc's bound is that of its incumbent, which may miss the optimum by its tolerances."""
GLPK_SLACK = 2e-7
"""glpsol has no option for its tolerances of 1e-7."""
UNKNOWN_SOLVER_SLACK = 1e-4
"""The usual default gap, which is also wider than the usual tolerances."""
RELAXED_SOLUTION = 1e-5
"""A stopped solver's solution that breaks a row by more than this is that of a relaxation."""
EXACT_SOLUTION = 1e-11
"""A solution that breaks no row by more than this does not rely on a solver's tolerance."""
CONTRADICTION = 1e-6
"""As a share: a back end whose bound is this far beyond a known solution is wrong, not merely inexact."""
BOUND_PADDING = 2e-9
"""Added to a solver's bound, since it may ignore differences this small."""
MARGIN = 3e-8
"""A program that must beat an incumbent must do so by this much, or the solver's tolerance would return it."""
PROVEN_END = 1e-8
"""As a share of a sum's largest coefficient: a gap below this is only padding, so the option found is the extreme."""

# Searches

CLOSED = 1e-12
"""Two bounds this close differ by rounding alone, and a step that gains less has gained nothing."""
NEARLY_CLOSED = 1e-9
"""An adversary's gap below this is not worth the LPs of the ideal-point bound."""
CLOSED_EUS = 1e-13
"""CLOSED for sums over scenarios, whose terms are already multiplied by small chances."""
ON_PLANE = 1e-11
"""A vertex this near a cut lies on it. Each cut adds rounding to the vertices that it makes."""
VERTEX_DIGITS = 13
"""Vertices that agree to this many decimals are one, reached along two edges."""
AT_EXTREME = 1e-14
"""A feature this near its least or greatest value is that value, summed in another order."""
FRONTIER_ROUNDING = 1e-11
"""As a share of a sum: a partial solution that misses its floor by less is kept, since sums are added in any order."""
WHOLE_NUMBER = 1e-6
"""In raw units: a limit on a whole number that falls this little short of one may still allow it."""
NO_MONEY_VALUE = 1e-9
"""A regret, or a weight on money, that an LP cannot tell from 0. Dividing by it would give noise."""

# Utility

CONSTANT_AXIS = 1e-13
"""As a share of its values: a criterion whose ends are this close varies only by the rounding of sums."""
CONSTANT_SUM = 1e-11
"""The same where a solver found the ends, as a share of the criterion's continuous terms, which may cancel."""
MEMBERSHIP_SLACK = 1e-9
"""Weights that break a cut by less are inside it: they come from LPs, and lie on their cuts."""

# Beliefs

TINY = 1e-300
"""Keeps a logarithm or a quotient finite, and changes no number that matters."""
LEAST_CHANCE = 1e-12
"""Keeps the log-likelihood of an answer finite where the model all but rules it out."""
SMALLEST_SHARE = 1e-12
"""A weight of 0 has no log-ratio, so it counts as this."""
TIED_UTILITY = 1e-14
"""A noiseless person is indifferent between utilities that differ by rounding alone."""
FLAT_DIRECTION = 1e-9
"""A polytope no wider than this in some direction is flat there, and a random walk stays in the flat."""
ROUNDED_SCENARIOS = 1e-3
"""Scenarios are typed with few decimals, so they may miss a stated relation by this much."""

# Interviews

LEAST_MARGIN = 1e-8
"""Answers conflict unless some weights satisfy every strict choice by this much, which an LP can tell from 0."""
LEAST_LEAD = 1e-9
"""An option that cannot be ahead of the others by this much is not worth showing in a question."""
PROOF_SLACK = 5e-8
"""A bound carries a solver's margin and padding, so it proves a tolerance that it misses by less than this."""
OPEN_GAP = 1e-6
"""A search whose bounds are further apart than any solver's slack was left unfinished."""
SAME_FEATURES = 1e-9
"""An option whose features moved by less is unchanged since it was shown."""
SAME_NUMBER = 1e-12
"""As a share: a logged number and today's are one, apart from a change of units and back."""
SAME_RESTORED_NUMBER = 1e-9
"""The same for a number that was worked back from a stored feature, which loses more digits."""
