"""An interview on the energy LP with unbounded capacities, in CPU seconds, beside a direct solve.

python benchmarks/traced_lp.py [HOURS]
python benchmarks/traced_lp.py HOURS program    only reads the model and builds the solver's program

The peak memory is the whole process's, with the Pyomo model, before the direct solve.
"""

import gc
import resource
import runpy
import statistics
import sys
import time

from common import CASES

# isort: split
import pyomo.environ as pyo

import regretopt
from regretopt.io.front_ends.pyomo import read_pyomo
from regretopt.spaces.mip.space import MipSpace

PER_TONNE, QUESTIONS = 100, 10


def cpu(action):
    gc.collect()
    started = time.process_time()
    return action(), time.process_time() - started


def total(option):
    return option.attributes["cost"] + PER_TONNE * option.attributes["co2"]


def print_peak_memory():
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def time_program(source):
    model, reading = cpu(lambda: read_pyomo(source))
    built, encoding = cpu(lambda: MipSpace(model, list(model.properties.values())).sums.program)
    print(f"{built.program.matrix.nnz} coefficients: reading {reading:.2f} s, the program {encoding:.2f} s")
    print_peak_memory()


def main(hours="720", only=None):
    build = runpy.run_path(str(CASES / "energy.py"))["build"]
    regretopt.Interview(regretopt.load(build(6, False))).ask()  # so that no import is timed
    if only == "program":
        return time_program(build(int(hours), False))
    model = build(int(hours), False)
    interview, loading = cpu(lambda source=model: regretopt.Interview(regretopt.load(source)))
    question, first = cpu(interview.ask)
    later = []
    while question and len(later) < QUESTIONS:
        totals, started = [total(option) for option in question.options], time.process_time()
        interview.tell(question, totals.index(min(totals)))
        question = interview.ask()
        later.append(time.process_time() - started)
    print_peak_memory()
    reached = total(interview.recommend().option)
    del model, interview, question  # or the garbage collector would slow the direct solve
    direct, highs = build(int(hours), False), pyo.SolverFactory("appsi_highs")
    direct.cost.deactivate(), direct.co2.deactivate()
    direct.total = pyo.Objective(expr=direct.cost.expr + PER_TONNE * direct.co2.expr)
    compiling, cold = cpu(lambda: highs.set_instance(direct))[1], cpu(lambda: highs.solve(direct))[1]
    print(f"{direct.nvariables()} variables: Pyomo's compile {compiling:.2f} s, one cold solve {cold:.2f} s")
    print(f"first question {loading + first:.2f} s: the compile and {(loading + first - compiling) / cold:.0f} solves")
    print(f"later questions: median {statistics.median(later):.3f} s, longest {max(later):.3f} s")
    print(f"after {len(later)} pairs: {reached / direct.total() - 1:.2%} above the best")


if __name__ == "__main__":
    main(*sys.argv[1:])
