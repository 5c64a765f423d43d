"""CPU time from an answer to the next question and recommendation, early and late in interviews that never stop.

With an earlier release first on PYTHONPATH, the script interviews the same people, who slip at the same questions.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from common import case

import regretopt
from regretopt.bench.users import people_of


def steps_of(problem, person, seed, questions, slips):
    """Yields, for each answer, the seconds until the next question and until the recommendation, and what they say."""
    rng = np.random.default_rng(seed)
    interview = regretopt.Interview(
        problem, seed=seed, stop="max_questions", max_questions=questions + 1, time_budget=None
    )
    question = interview.ask()
    for _ in range(questions):
        if question is None:
            return
        ids = [option.id for option in question.options]
        choice = int(np.argmax([person.utility(problem, each) for each in ids])) ^ (rng.random() < slips)
        started = time.process_time()
        interview.tell(question, choice)
        question = interview.ask()
        asked = time.process_time()
        best = interview.recommend()
        yield {
            "ask": asked - started,
            "recommend": time.process_time() - asked,
            "options": [*ids, best.option.id],
            "figures": [best.max_regret, best.expected_loss, best.mistakes, *np.ravel([*best.weight_ranges.values()])],
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["computers", "laptops"])
    parser.add_argument("--people", type=int, default=10)
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--slips", type=float, default=0.1, help="the share of answers that are flipped")
    parser.add_argument("--save", type=Path, help="a file for every step, to compare two versions")
    args, saved = parser.parse_args(), {}
    for name in args.cases:
        problem = case(name)
        people = enumerate(people_of(problem, args.people, None, 0))
        runs = saved[name] = [list(steps_of(problem, one, at, args.questions, args.slips)) for at, one in people]
        for label, part in (("first 12", slice(12)), ("last 5", slice(args.questions - 5, None))):
            ask, rest = 1000 * np.array([(step["ask"], step["recommend"]) for run in runs for step in run[part]]).T
            print(
                f"{name}, {label} answers: question median {np.median(ask):.1f} ms, mean {ask.mean():.1f} ms;"
                f" with the recommendation {np.median(ask + rest):.1f} ms, mean {(ask + rest).mean():.1f} ms"
            )
    if args.save:
        args.save.write_text(json.dumps(saved))
