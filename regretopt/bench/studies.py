"""Simulated studies under the protocol of Zhou and Yu."""

import itertools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bench.executor import Executor
from regretopt.bench.investors import PERIOD, Investors, investors
from regretopt.errors import one_of
from regretopt.learning.choice_models import MeanVariance, Observed, negative_log_likelihood
from regretopt.learning.experiments.networks import PointNetworks
from regretopt.learning.experiments.study import Study

SCORINGS = ("own", "paper", "both")


class StudyRun(NamedTuple):
    source: str
    method: str
    seed: int
    periods: int = 15
    personal: bool = False
    scoring: str = "both"
    curve: bool = False


def _errors(parameters: Floats, people: Investors, prefix: str) -> dict[str, float]:
    risk, rationality = (
        np.square(parameters - np.column_stack([people.test_risk, people.test_rationality])).reshape(-1, 2).mean(axis=0)
    )
    return {f"{prefix}_risk_mse": float(risk), f"{prefix}_rationality_mse": float(rationality)}


def _own_score(study: Study, people: Investors) -> dict[str, float]:
    """Scores the study's own predictions and parameter estimates."""
    chances = study.predict(people.test_context, people.test_design)[
        np.arange(len(people.test_choice)), people.test_choice
    ]
    return {
        "own_nll": float(-np.log(chances + 1e-300).mean()),
        **_errors(study.parameters(people.test_context), people, "own"),
    }


def _paper_score(study: Study, people: Investors) -> dict[str, float]:
    """Scores the collected data alone, as the paper does: by five fresh point networks, one for each fold."""
    assert study.data is not None
    model, rng = MeanVariance(), np.random.default_rng([study.seed, 6])
    hidden = PointNetworks.fit(model, study.data, rng).draws(people.test_context, 0, rng)
    losses = negative_log_likelihood(
        model, hidden, Observed(people.test_context, people.test_design, people.test_choice)
    )[0]
    return {"paper_nll": float(losses.mean()), **_errors(hidden, people, "paper")}


def run_study(run: StudyRun) -> dict[str, Any]:
    """Runs one method's study on simulated investors, and scores its predictions on the test set."""
    people, study = investors(run.source, run.seed), Study(run.seed, run.method)
    scorers = [score for name, score in (("own", _own_score), ("paper", _paper_score)) if run.scoring in (name, "both")]
    started, scores = time.perf_counter(), []
    for period in range(run.periods):
        rows = np.arange(period * PERIOD, (period + 1) * PERIOD)
        contexts, designs = people.train_context[rows], people.train_designs[rows[0]]
        chosen = study.ask_each(contexts, designs) if run.personal else study.ask(contexts, designs)
        study.tell(contexts, designs[chosen], people.train_choices[rows, chosen])
        if run.curve or period == run.periods - 1:
            scores.append({key: value for score in scorers for key, value in score(study, people).items()})
    curve = [next(iter(score.values())) for score in scores] if run.curve else None
    return {
        "method": study.method,
        "seed": run.seed,
        **scores[-1],
        "curve": curve,
        "seconds": time.perf_counter() - started,
    }


def compare_methods(
    source: str,
    methods: Sequence[str],
    seeds: int,
    executor: Executor = Executor(),
    **settings: Any,
) -> dict[str, Any]:
    """Runs each method with each seed, and returns every score's mean and standard deviation over the seeds."""
    limits.whole("seeds", seeds, 1, 10_000)
    names = list(dict.fromkeys(Study(method=method).method for method in methods))
    runs = [StudyRun(source, method, seed, **settings) for method, seed in itertools.product(names, range(seeds))]
    one_of("scoring", runs[0].scoring, SCORINGS)
    limits.whole("periods", runs[0].periods, 1, len(investors(source, 0).train_context) // PERIOD)
    results = executor.map(run_study, runs)
    summary = {}
    for name in names:
        own = [result for result in results if result["method"] == name]
        measures = {
            key: [result[key] for result in own] for key, value in own[0].items() if isinstance(value, float | list)
        }
        summary[name] = {
            key: {"mean": np.mean(v, axis=0).tolist(), "sd": np.std(v, axis=0).tolist()} for key, v in measures.items()
        }
    return {"data": source, "methods": summary, "runs": results}
