"""Order the jobs of one machine by lateness and waiting, with a CP-SAT model as the optimiser.

Run this file to watch a simulated planner, or answer yourself: regretopt ask examples/cp_sat_schedule.py:build
"""

from ortools.sat.python import cp_model

import regretopt

JOBS = {"axle": (7, 8), "bolt": (1, 20), "cam": (5, 13), "disc": (2, 19), "gear": (4, 16)}  # hours of work; hour due
CRITERIA = {"late": {"prefer": "low", "unit": "h"}, "waiting": {"prefer": "low", "unit": "h"}}


def best_schedule(weights):
    model, horizon = cp_model.CpModel(), sum(hours for hours, _ in JOBS.values())
    start = {job: model.new_int_var(0, horizon - hours, job) for job, (hours, _) in JOBS.items()}
    model.add_no_overlap(model.new_fixed_size_interval_var(start[job], JOBS[job][0], job) for job in JOBS)
    late = {job: model.new_int_var(0, horizon, f"{job} late") for job in JOBS}
    for job, (hours, due) in JOBS.items():
        model.add_max_equality(late[job], [0, start[job] + hours - due])
    totals = {"late": sum(late.values()), "waiting": sum(start.values())}

    # CP-SAT's gap is absolute, and the weights may be small. So scale them up, and allow no gap.
    largest = max(map(abs, weights.values()))
    model.maximize(sum(1000 * weight / largest * totals[name] for name, weight in weights.items()))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.absolute_gap_limit = 1, 0
    if solver.solve(model) != cp_model.OPTIMAL:
        raise RuntimeError("CP-SAT proved no optimum")
    order = sorted(JOBS, key=lambda job: solver.value(start[job]))
    return {**{name: solver.value(total) for name, total in totals.items()}, "order": " > ".join(order)}


def build():
    return regretopt.load(optimise=best_schedule, criteria=CRITERIA, name="One machine")


def main():
    interview = regretopt.Interview(build(), shape="straight")
    while question := interview.ask():
        # To the simulated planner, an hour late is as bad as three of waiting.
        costs = [3 * option.attributes["late"] + option.attributes["waiting"] for option in question.options]
        interview.tell(question, costs.index(min(costs)))
    best = interview.recommend()
    print(best.option.attributes)
    return best


if __name__ == "__main__":
    main()
