"""What the benchmark scripts share. docs/explanation/benchmarks.md states the protocol."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if "REGRETOPT_DATA" not in os.environ:
    sys.exit("set REGRETOPT_DATA to the folder of third-party data")
DATA = Path(os.environ["REGRETOPT_DATA"]).resolve()
CASES = DATA.parent / "cases"


def case(name):
    """`laptops` is the laptop shop with six numeric criteria and no tastes."""
    import regretopt  # only once the number of threads is set

    if name != "laptops":
        return regretopt.load(CASES / f"{name}.toml")
    columns = {
        "pixels": {"from": "ScreenResolution", "pattern": r"(\d+)x\d+"},
        "GHz": {"from": "CPU", "pattern": r"([\d.]+)GHz"},
    }
    high, low = ("RAM", "Inches", "GHz", "pixels"), ("Price_euros", "Weight")
    criteria = {name: {"prefer": "low" if name in low else "high"} for name in (*low, *high)}
    return regretopt.load(CASES / "laptop_shop.toml", columns=columns, criteria=criteria)


def timed(action):
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def in_new_process(*words):
    """Runs Python afresh. Returns its output, wall seconds and peak megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{words} failed")
    return output, time.perf_counter() - started, usage.ru_maxrss / 1024


def mean_and_error(values, digits=4):
    """With one standard error."""
    return f"{statistics.fmean(values):.{digits}f} ± {statistics.stdev(values) / len(values) ** 0.5:.{digits}f}"


def final_losses(result):
    return [run.loss[-1] for run in result.runs]


def calibration_of(result):
    """The mean probable loss in the end, how many lose more, and the 90th percentile of the true losses."""
    summary, ninetieth = result.to_dict(), statistics.quantiles(final_losses(result), n=10, method="inclusive")[-1]
    return (
        f"probable loss {summary['final']['probable_loss']:.4f}, exceeded by {summary['beyond_probable_loss']:.1%}"
        f" (90th percentile {ninetieth:.4f})"
    )
