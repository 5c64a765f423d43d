"""Does a shop learn its population faster if its first customers get the questions that teach most about it?

Among pairs that are nearly as useful to the customer as the best, `Teaching` asks the one with the most expected
information about the coefficients from context to log-weights (Zhou and Yu, AAAI 2025). The same simulated customers
are interviewed with and without it, a prior is fitted on each lot, and the same new customers are served with each.

    python benchmarks/designed_questions.py [SEEDS]
"""

import io
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal

import regretopt
from regretopt.bayes.priors import Ratios, blocks_of
from regretopt.context import fit
from regretopt.interview.export import choices_csv
from regretopt.interview.questions.strategies import NEARLY_AS_USEFUL
from regretopt.learning.experiments.networks import information_gain

OPTIONS, CRITERIA, CONTEXTS = 60, 5, 2
FIRST, FIRST_QUESTIONS, INTERVIEWED, UNASKED = 20, 4, 20, 500
CONTENDERS, PEOPLE_DRAWN, CENTRES_DRAWN = 30, 2_000, 100
VARIANCE, SHARPNESS = 0.5, 50
"""Of each coefficient and of a person's residual, as `fit` assumes at first; and how surely people choose."""


class Teaching:
    """A Gaussian belief about the coefficients, updated after each customer by matching moments."""

    def __init__(self, problem, rng):
        self.problem, self.rng, self.ratios = problem, rng, Ratios(problem.scale, blocks_of(problem.scale))
        size = (1 + CONTEXTS) * self.ratios.dimension
        self.mean, self.covariance = np.zeros(size), VARIANCE * np.eye(size)
        self.choices = []

    def meet(self, context):
        """The context tells of the coefficients only through the centre of this customer's log-weights."""
        identity = np.eye(self.ratios.dimension)
        self.design = np.kron([1, *context.values()], identity)
        centre, doubt = self.design @ self.mean, self.design @ self.covariance @ self.design.T
        self.person = multivariate_normal(centre, doubt + VARIANCE * identity)
        self.people = self.person.rvs(PEOPLE_DRAWN, self.rng)
        self.weights = self.ratios.weights(self.people)
        centres = self.rng.multivariate_normal(centre, doubt, CENTRES_DRAWN)
        distances = (centres**2).sum(axis=1)[:, None] - 2 * centres @ self.people.T + (self.people**2).sum(axis=1)
        self.given_centre = softmax(-distances / (2 * VARIANCE) - self.person.logpdf(self.people), axis=1)

    def _likelihoods(self, answers):
        found = np.ones(PEOPLE_DRAWN)
        for answer in answers:
            first, second = (self.problem.point(option.id).features for option in answer.question.options)
            found *= expit(SHARPNESS * self.weights @ (second - first if answer.choice else first - second))
        return found + 1e-12

    def __call__(self, view):
        search = view._recommender.search
        rows = view._recommender.estimates.contenders(CONTENDERS)
        features, (firsts, seconds) = search.pool.features[rows], np.triu_indices(len(rows), 1)
        utilities = search.sample.utilities(features)
        values = np.maximum(utilities[firsts], utilities[seconds]).sum(axis=1) - utilities.sum(axis=1).max()
        useful = np.flatnonzero(values >= NEARLY_AS_USEFUL * values.max())
        self.choices.append(len(useful))
        joint = self.given_centre * self._likelihoods(view.answers)
        evidence = joint.sum(axis=1)
        leads = features[firsts[useful]] - features[seconds[useful]]
        chances = (joint @ expit(SHARPNESS * self.weights @ leads.T) / evidence[:, None]).clip(1e-9, 1 - 1e-9)
        chances = chances[self.rng.choice(CENTRES_DRAWN, 10 * CENTRES_DRAWN, p=evidence / evidence.sum())]
        for pair in useful[np.argsort(-information_gain(np.log(np.stack([chances, 1 - chances], axis=-1))))]:
            yield [search.pool.space.option(search.pool.point(rows[at])) for at in (firsts[pair], seconds[pair])]

    def learn(self, answers):
        likelihoods = self._likelihoods(answers)
        mean = np.average(self.people, axis=0, weights=likelihoods)
        covariance = np.cov(self.people.T, aweights=likelihoods, bias=True)
        gain = self.covariance @ self.design.T @ np.linalg.inv(self.person.cov)
        self.mean = self.mean + gain @ (mean - self.person.mean)
        self.covariance = self.covariance - gain @ (self.person.cov - covariance) @ gain.T


def shop(rng):
    """No option dominates another."""
    values = np.abs(rng.normal(size=(OPTIONS, CRITERIA)))
    table = pd.DataFrame(values / np.linalg.norm(values, axis=1, keepdims=True)).add_prefix("c")
    return regretopt.load(table, criteria={name: {"prefer": "high", "shape": "straight"} for name in table})


def customers(rng, count):
    """Log-weights are a linear function of the traits (sd 1.5) plus a residual (sd 0.4), as in fitted_priors.py."""
    traits = rng.normal(size=(count, CONTEXTS))
    logs = traits @ rng.normal(0, 1.5 / CONTEXTS**0.5, (CONTEXTS, CRITERIA)) + rng.normal(0, 0.4, (count, CRITERIA))
    contexts = [{f"x{at}": trait for at, trait in enumerate(own)} for own in traits.tolist()]
    return list(zip(contexts, softmax(logs, axis=1), strict=True))


def interviewed(problem, customer, questions, seed, **settings):
    """The interview, and what its recommendation loses."""
    context, weights = customer
    interview = regretopt.Interview(
        problem, seed=seed, context=context, max_questions=questions, time_budget=None, **settings
    )

    def utility(option):
        return problem.point(option.id).features @ weights

    while question := interview.ask():
        interview.tell(question, int(np.argmax(list(map(utility, question.options)))))
    return interview, (problem.space.matrix @ weights).max() - utility(interview.recommend().option)


def loss_unasked(problem, fitted, customer):
    """Of the option with the best expected utility under the prior. It needs no interview, so many can be judged."""
    context, weights = customer
    people = np.random.default_rng(0).multivariate_normal(*fitted.population.given(context), 200)
    utilities = problem.space.matrix @ weights
    return utilities.max() - utilities[(problem.space.matrix @ fitted.link(people).mean(axis=0)).argmax()]


def trial(seed, teaches):
    rng = np.random.default_rng(seed)
    problem, people = shop(rng), customers(rng, FIRST + UNASKED)
    teacher, records, losses = Teaching(problem, rng), [], []
    for number, customer in enumerate(people[:FIRST]):
        teacher.meet(customer[0])
        strategy = teacher if teaches else "default"
        interview, loss = interviewed(problem, customer, FIRST_QUESTIONS, number, strategy=strategy)
        teacher.learn(interview.answers)
        records.append(interview.to_dict())
        losses.append(loss)
    fitted = fit(pd.read_csv(io.StringIO(choices_csv(records, problem))), problem=problem, seed=seed)
    new, serve = people[FIRST:], partial(interviewed, problem, questions=3, prior=fitted.prior)
    if teaches:
        print(f"seed {seed}: {np.mean(teacher.choices):.1f} pairs to choose from", file=sys.stderr)
    return {
        f"first {FIRST}, after {FIRST_QUESTIONS}": np.mean(losses),
        "new, after 0": np.mean([loss_unasked(problem, fitted, customer) for customer in new]),
        "new, after 3": np.mean([serve(customer, seed=at)[1] for at, customer in enumerate(new[:INTERVIEWED])]),
    }


def main(seeds=12):
    pairs = []
    for seed in range(seeds):
        pairs.append((trial(seed, False), trial(seed, True)))
        if seed:
            show(pairs)


def show(pairs):
    usual, designed = map(pd.DataFrame, zip(*pairs, strict=True))
    change = designed - usual
    losses = {"usual": usual.mean(), "designed": designed.mean(), "change": change.mean(), "its error": change.sem()}
    print(f"Mean loss over {len(pairs)} shops", pd.DataFrame(losses).round(4), sep="\n", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
