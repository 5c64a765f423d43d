"""An interview on the energy LP with unbounded capacities, in CPU seconds, beside a direct solve.

python benchmarks/traced_lp.py [HOURS]
"""

import gc
import runpy
import statistics
import sys
import time

from common import CASES

# isort: split
import pyomo.environ as pyo

import regretopt

PER_TONNE, QUESTIONS = 100, 10


def cpu(action):
    gc.collect()
    started = time.process_time()
    return action(), time.process_time() - started


def total(option):
    return option.attributes["cost"] + PER_TONNE * option.attributes["co2"]


def main(hours="720"):
    build = runpy.run_path(str(CASES / "energy.py"))["build"]
    regretopt.Interview(regretopt.load(build(6, False))).ask()  # so that no import is timed
    direct, highs = build(int(hours), False), pyo.SolverFactory("appsi_highs")
    direct.cost.deactivate(), direct.co2.deactivate()
    direct.total = pyo.Objective(expr=direct.cost.expr + PER_TONNE * direct.co2.expr)
    compiling, cold = cpu(lambda: highs.set_instance(direct))[1], cpu(lambda: highs.solve(direct))[1]
    model = build(int(hours), False)
    interview, loading = cpu(lambda: regretopt.Interview(regretopt.load(model)))
    question, first = cpu(interview.ask)
    later = []
    while question and len(later) < QUESTIONS:
        totals, started = [total(option) for option in question.options], time.process_time()
        interview.tell(question, totals.index(min(totals)))
        question = interview.ask()
        later.append(time.process_time() - started)
    print(f"{direct.nvariables()} variables: Pyomo's compile {compiling:.2f} s, one cold solve {cold:.2f} s")
    print(f"first question {loading + first:.2f} s: the compile and {(loading + first - compiling) / cold:.0f} solves")
    print(f"later questions: median {statistics.median(later):.3f} s, longest {max(later):.3f} s")
    print(f"after {len(later)} pairs: {total(interview.recommend().option) / direct.total() - 1:.2%} above the best")


if __name__ == "__main__":
    main(*sys.argv[1:])
