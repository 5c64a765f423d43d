"""Time and memory from a large CSV file to the first question, each size in a process of its own."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import in_new_process

NAMES = [f"c{at}" for at in range(8)]


def first_question(path):
    import regretopt

    load, started, cpu = regretopt.load, time.perf_counter(), time.process_time()
    problem = load({"catalog": {"file": path}, "criteria": {name: {} for name in NAMES}})
    print(f"{time.process_time() - cpu:.2f} s of CPU to load; ", end="")
    assert regretopt.Interview(problem).ask()
    front = len(problem.space.front(problem.signs))
    print(f"load {problem.load_seconds:.1f} s of {time.perf_counter() - started:.1f} s, {front:,} undominated", end="")


def main():
    measured = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (50_000, 500_000):
            path = Path(folder, f"{rows}.csv")
            values = np.random.default_rng(0).uniform(1, 10_000, (rows, 8))
            np.savetxt(path, values, "%.2f", ",", header=",".join(NAMES), comments="")
            output, seconds, megabytes = in_new_process(__file__, path)
            measured.append((seconds, megabytes))
            print(f"{rows:,} rows: {seconds:.1f} s and {megabytes:.0f} MB in all ({output})")
    print("growth: {:.1f}x in time, {:.1f}x in memory".format(*np.divide(measured[1], measured[0])))


if __name__ == "__main__":
    first_question(sys.argv[1]) if sys.argv[1:] else main()
