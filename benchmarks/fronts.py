"""Fronts of the energy model: the weighted sums and the processor time that each needs.

A load has already traced the front more closely, so each is traced again from nothing.

python benchmarks/fronts.py [HOURS]
"""

import runpy
import sys
import time

from common import CASES

# isort: split
import pyomo.environ as pyo

import regretopt
from regretopt.deadline import NEVER
from regretopt.spaces.tracer import Tracer


def energy(hours, objectives, shedding=True):
    m = runpy.run_path(str(CASES / "energy.py"))["build"](hours, bounded=False)
    if objectives > 2:
        areas, fuels = {"wind": 30, "solar": 2, "coal": 0.4, "gas": 0.1}, {"gas": 2, "coal": 0.8}
        m.land = pyo.Objective(expr=sum(area * m.size[plant] for plant, area in areas.items()))
        burnt = sum(fuel * m.make[plant, hour] for plant, fuel in fuels.items() for hour in m.t)
        m.imports = pyo.Objective(expr=8760 / hours * burnt)
    if not shedding:
        m.shed.setub(0)
    return regretopt.load(m)


def main(hours="720"):
    for objectives, shedding, tolerance in [(2, True, 0.001), (4, True, 0.01), (4, False, 0.01)]:
        space = energy(int(hours), objectives, shedding).space.raw
        started, tracer = time.process_time(), Tracer(space, space.sandwich.units)
        front = tracer.refine(tolerance, NEVER)
        print(
            f"{objectives} objectives, shedding {shedding}: {tracer.solves} sums, {len(front.points)} options,"
            f" gap {front.gap:.2%}, {time.process_time() - started:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
