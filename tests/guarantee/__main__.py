"""Check the guarantee on random problems, for as long as you like. The exit code is 1 if any claim was false."""

import argparse
import itertools
import os
import random
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import contextmanager

import regretopt

from .certificates import CertifiedInterviewee, check_certificate
from .checks import Failure, Trial, check_solving
from .fronts import check_front
from .generators import KINDS, generate, kind_of
from .interviews import Interviewee

LONGEST_SECONDS = 120
"""A problem that takes longer counts as a hang."""


def check(seed, solver, tally, log=lambda line: None, only_certificates=False):
    """Runs every check of one problem, counts in `tally` what was done, and raises on the first fault."""
    case, rng = generate(seed), random.Random(f"plan {seed}")
    log(case)
    trial = Trial(case, rng.choice([0, 1, 1]), solver, log)
    outcome = trial.load()
    tally[f"load: {outcome}"] += 1
    if outcome == "loaded" and only_certificates:
        CertifiedInterviewee(trial).run(tally)
    elif outcome == "loaded":
        check_solving(trial, tally)
        check_front(trial, random.Random(f"front {seed}"), tally)
        if rng.random() < (0.06 if len(trial.rivals) == 1 else 0.45):
            (person := Interviewee(trial)).run(tally)
            check_certificate(trial, person.interview, rng, tally)
            tally["interview"] += 1


@contextmanager
def time_limit():
    def give_up(*_):
        raise Failure(f"hang: no answer after {LONGEST_SECONDS} s")

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(LONGEST_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def cpu_seconds():
    """With those of solvers that run as programs of their own."""
    return sum(os.times()[:4])


def describe(error):
    if isinstance(error, Failure):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    kind = "refusal" if isinstance(error, regretopt.RegretoptError) else "crash"
    return f"{kind}: {type(error).__name__} in {place.name}: {error}"


def parse_arguments(words):
    parser = argparse.ArgumentParser(prog="python -m tests.guarantee", description=__doc__)
    parser.add_argument("--seconds", type=float, help="start no problem after this long")
    parser.add_argument("--count", type=int, help="problems for each solver; 200 if there is no --seconds")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--solver", nargs="+", default=["highs"], help="each problem is run on each of these")
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=KINDS, help="skip the seeds of other kinds")
    parser.add_argument("--certificates", action="store_true", help="only interview, and check each step's certificate")
    parser.add_argument("--verbose", action="store_true", help="print each problem, each step and any traceback")
    return parser.parse_args(words)


def main(words=None):
    arguments, started = parse_arguments(words), time.monotonic()
    count = 200 if arguments.count is None and arguments.seconds is None else arguments.count
    seeds = (seed for seed in itertools.count(arguments.first_seed) if kind_of(seed) in arguments.kind)
    tally, faults, problems, failures, seconds = Counter(), Counter(), Counter(), Counter(), Counter()
    log = print if arguments.verbose else lambda line: None
    seed = arguments.first_seed
    try:
        for seed in itertools.islice(seeds, count):
            for solver in arguments.solver:
                groups, before = ("all", f"kind {kind_of(seed)}", f"solver {solver}"), cpu_seconds()
                try:
                    with time_limit():
                        check(seed, solver, tally, log, arguments.certificates)
                except Exception as error:
                    log(traceback.format_exc())
                    failures.update(groups)
                    faults[describe(error).split(":")[0]] += 1
                    print(f"seed {seed} ({kind_of(seed)}, {solver}): {describe(error)}")
                    replay = f"--first-seed {seed} --count 1 --solver {solver} --verbose"
                    replay += " --certificates" * arguments.certificates
                    print(f"    python -m tests.guarantee {replay}", flush=True)
                problems.update(groups)
                seconds.update(dict.fromkeys(groups, cpu_seconds() - before))
                if problems["all"] % 1000 == 0:
                    print(f"{problems['all']} problems, up to seed {seed}: {failures['all']} failures", flush=True)
            if arguments.seconds is not None and time.monotonic() - started >= arguments.seconds:
                break
    except KeyboardInterrupt:
        print("interrupted")
    print(f"\nseeds {arguments.first_seed} to {seed}")
    for name in sorted(tally):
        print(f"{name:44}{tally[name]:8}")
    print(f"\n{'':24}{'problems':>10}{'failures':>10}{'CPU s each':>12}")
    for name in sorted(problems):
        print(f"{name:24}{problems[name]:10}{failures[name]:10}{seconds[name] / problems[name]:12.3f}")
    for name, times in faults.most_common():
        print(f"{name}: {times}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
