"""Exact minimax sets on catalogs, against the reference solver that lies beside the data."""

import multiprocessing
import statistics
import sys

from common import CASES, DATA, in_new_process, timed

import regretopt

REFERENCE_LIMIT = 120


def reference(rows, k):
    sys.path.insert(0, str(DATA.parent))
    from reference import Weights, minimax

    return timed(lambda: minimax(rows, k, Weights(rows.shape[1])))


def main():
    _, seconds, megabytes = in_new_process("-m", "regretopt", "solve", CASES / "diamonds.toml", "--k", 3, "--json")
    print(f"diamonds k=3, the whole command: {seconds:.2f} s, {megabytes:.0f} MB")
    ratios = []
    for name in ("computers", "boston"):
        problem = regretopt.load(CASES / f"{name}.toml")
        rows = problem.space.matrix[problem.space.front(problem.signs)]
        for k in (1, 2, 3, 4):
            results = [regretopt.solve(problem, k) for _ in range(3)]
            ours = statistics.median(result.seconds["solve"] for result in results)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                try:
                    value, theirs = pool.apply_async(reference, (rows, k)).get(REFERENCE_LIMIT + 5)
                    assert abs(value - results[0].value) < 1e-6
                except multiprocessing.TimeoutError:
                    theirs = REFERENCE_LIMIT
            ratios.append(theirs / ours)
            stopped = " (stopped)" if theirs == REFERENCE_LIMIT else ""
            print(
                f"{name} k={k}: {1000 * ours:.1f} ms, reference {theirs:.2f} s{stopped}, {ratios[-1]:.0f}x", flush=True
            )
    print(f"geometric mean: {statistics.geometric_mean(ratios):.0f}x")


if __name__ == "__main__":
    main()
