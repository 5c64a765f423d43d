"""Fits a logit, a population of weights and a response model to recorded choices, and makes a prior of them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bayes.fitted import Population
from regretopt.bayes.priors import Ratios, blocks_of
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, checked_keywords
from regretopt.io.files import write_text
from regretopt.io.priors import FittedPrior
from regretopt.io.records import SavedScale
from regretopt.learning.choice_models import log_softmax
from regretopt.learning.fitting.hierarchy import Hierarchy, Specification, fit_hierarchy
from regretopt.learning.fitting.logit import Logit, fit_logit
from regretopt.learning.fitting.observations import ChoiceArrays, Panel
from regretopt.learning.fitting.refinement import refine_prior
from regretopt.learning.fitting.sources import read_source
from regretopt.learning.surveys.layouts import Survey
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.tolerances import TINY
from regretopt.utility.scale import Normalisation

DRAWS, DRAWS_A_POPULATION = 4_000, 400
INTERVAL, NORMAL_INTERVAL = (0.05, 0.95), 1.645
"""A 90% interval, as quantiles and in standard errors."""
MOST_CHAINS, CHAINS_TIMES_CHOICES = 4, 8_000
"""Chains mix slowly where choices have little noise, so intervals pool several. The second number bounds their time."""


@checked_keywords
def fit(
    table: Any,
    choice: str = "choice",
    question: str | None = None,
    person: str | None = None,
    features: Sequence[str] = (),
    context: Sequence[str] | None = None,
    problem: Problem | None = None,
    seed: int = 0,
    *,
    options: Sequence[str] = (),
    alternative: str | None = None,
    available: str | None = None,
    placeholder: str | float | Sequence[str | float] = (),
    constants: bool = False,
    categorical: Sequence[str] = (),
    partial: Sequence[str] = (),
    none: str | int | None = None,
    weights: str | None = None,
    price: str | None = None,
) -> Fit:
    """Fit a logit, a population and a response model to recorded choices.

    Args:
        table: A file or a data frame. With `problem` also ratings (person, item, rating), or interviews: a folder of
            saved ones, or a list of `Interview`s, their files or their `to_dict`s.
        choice: The column that says what was chosen.
        question: The column that groups the rows of one question, in a table with a row for each option.
        person: The column that says who chose.
        features: The columns that describe the options.
        context: The columns that describe the people.
        problem: A loaded problem. Its criteria are then the features, and the result has a prior for interviews.
        seed: The seed of all random draws.
        options: The names in a wide table's headers, in the order in which a numeric choice counts them.
        alternative: The column that names each row's option, in a long table.
        available: The column, or the stem of a wide table's columns, that says what was on offer. "all" says
            that every option was.
        placeholder: What fills the features of an option that was not on offer: a number, "blank", "price=999" for one
            feature, or a list of these. "none" says that every number is real.
        constants: Whether to give each alternative but the first a constant.
        categorical: Features whose numbers are codes for levels. Text is always read as levels.
        partial: Features that some alternatives lack, having no column or only blanks.
        none: The choice, or the alternative, that means "none of these".
        weights: The column of each person's survey weight.
        price: The feature in which willingness to pay is measured. By default, one named price or cost.

    Returns:
        The estimates, and with `problem` a prior for interviews.

    Raises:
        InputError: The source cannot be read, or its choices do not determine the coefficients.
    """
    limits.whole("seed", seed, 0)
    survey = Survey(
        choice,
        question,
        person,
        features,
        context,
        options=list(map(str, options)),
        alternative=alternative,
        available=available,
        placeholder=list(map(str, np.atleast_1d(np.array(placeholder, object)))),
        constants=constants,
        categorical=categorical,
        partial=partial,
        none=None if none is None else str(none),
        weights=weights,
        price=price,
    )
    if problem is not None and (constants or price or [*features, *categorical, *partial]):
        raise InputError(
            "with an instance, the features are its criteria: "
            "drop --features, --categorical, --partial, --constants and --price"
        )
    recorded, panel = read_source(table, survey, problem)
    logit, rng = fit_logit(recorded), np.random.default_rng(seed)
    link: Callable[[Floats], Floats]
    if problem is None:
        sizes = recorded.typical_differences
        start = np.nan_to_num(logit.coefficients * sizes) * logit.converged
        link = _Scaling(np.where(sizes > 0, sizes, np.inf))
    else:
        ratios = Ratios(problem.scale, blocks_of(problem.scale))
        start, link = np.zeros(ratios.dimension), ratios.weights
    if not len(start):
        raise InputError("there is nothing to learn: no weight is free")
    hierarchy = fit_hierarchy(recorded, Specification(link, start, problem is not None, problem is None), rng)
    return Fit(recorded, logit, hierarchy, link, problem, panel, seed)


@dataclass(frozen=True, repr=False)
class Fit(Displayed):
    """The estimates that `fit` made. As a data frame, it has a row for each feature."""

    recorded: ChoiceArrays
    """The choices as they were read."""
    logit: Logit
    """The plain logit, which has one set of weights for everyone, in normalised units."""
    hierarchy: Hierarchy
    """How people's weights vary, in coordinates that `link` turns into weights."""
    link: Callable[[Floats], Floats]
    """Maps the hierarchical model's coordinates to weights in normalised units."""
    problem: Problem | None
    """The problem that was passed to `fit`, if any."""
    _panel: Panel | None = None
    _seed: int = 0

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of the plain logit at its estimate."""
        return self.logit.log_likelihood

    @property
    def coefficients(self) -> dict[str, float | None]:
        """The plain logit's coefficient for each feature, or None where the data do not identify it."""
        return self._named(self._normalisation.inner_loss(self.logit.coefficients))

    @property
    def willingness_to_pay(self) -> dict[str, dict[str, float]]:
        """What people would pay for one more unit of each feature.

        Each entry has the `amount`, in the price's units, and its `standard_error`. The result is empty if there is no
        price, or if a higher price does not clearly put people off.
        """
        if (price := self.recorded.price) is None or (found := self.logit.willingness_to_pay(price)) is None:
            return {}
        return {
            name: {"amount": float(found[0][at]), "standard_error": float(found[1][at])}
            for at, name in enumerate(self.recorded.names)
            if at != price
        }

    @property
    def _normalisation(self) -> Normalisation:
        size = len(self.recorded.names)
        return self.problem.scale.border if self.problem else Normalisation(1.0, np.ones(size), np.zeros(size))

    def _named(self, values: Floats) -> dict[str, float | None]:
        """Converts normalised weights to the user's units, by feature name."""
        values = self._normalisation.weights(values)
        return {name: None if np.isnan(v) else v for name, v in zip(self.recorded.names, values.tolist(), strict=True)}

    @property
    def population(self) -> Population:
        """The distribution of people's weights, and how it depends on their context, as a prior stores it."""
        arrays = {key: getattr(self.hierarchy, key).tolist() for key in ("mean", "effects", "covariance")}
        return Population(regressors=self.recorded.regressors, **arrays)

    def _draw_weights(self, mean: Floats, covariance: Floats, count: int = DRAWS) -> Floats:
        """Draws people's weights. The same normal draws are used each time, so that contexts can be compared."""
        normals = np.random.default_rng(0).standard_normal((count // 2, len(mean)))
        return self.link(mean + np.vstack([normals, -normals]) @ np.linalg.cholesky(covariance).T)

    def _identifiable_weights(self, mean: Floats, covariance: Floats, count: int = DRAWS) -> Floats:
        """Draws weights, and cuts each categorical criterion's weight to the gap between its best and worst level.

        Choices cannot show any more weight than that, and on a relative scale it would be taken from other criteria.
        """
        weights = self._draw_weights(mean, covariance, count)
        if self.problem is None or not (scale := self.problem.scale).relative:
            return weights
        for own in scale.slices:
            if len(levels := own.start + np.flatnonzero(~scale.is_share[own])):
                weights[:, levels] -= weights[:, levels].min(axis=1, keepdims=True)
                weights[:, own.start] = weights[:, levels].max(axis=1)
        return weights / np.maximum(weights @ scale.is_share, TINY)[:, None]

    def predict(
        self, offered: Any, earlier: Sequence[tuple[Any, int]] = (), context: Mapping[str, Value] | None = None
    ) -> Floats:
        """Predicts one person's choice.

        Args:
            offered: The options' features, with shape (options, features).
            earlier: The person's earlier choices, each a pair of the options offered and the index chosen.
            context: What is known of the person, by the name of the context column.

        Returns:
            The probability that each option is chosen.
        """
        weights = self._draw_weights(*self.population.given(context or {}))
        sharpness, slip = self.hierarchy.sharpness, self.hierarchy.slip

        def probabilities(options: Any) -> Floats:
            inner = self._normalisation.inner_features(np.asarray(options, float))
            return (1 - slip) * np.exp(log_softmax(sharpness * weights @ inner.T)) + slip / len(inner)

        logs = np.zeros(len(weights)) + sum(np.log(probabilities(options)[:, chosen]) for options, chosen in earlier)
        return np.average(probabilities(offered), axis=0, weights=np.exp(logs - logs.max()))

    @cached_property
    def prior(self) -> FittedPrior:
        """The fitted prior, to pass as `Interview(prior=...)`. It exists only if `fit` was given a problem."""
        if self.problem is None:
            raise InputError("a prior needs the instance that it is for")
        scale = self.problem.scale
        prior = FittedPrior(
            scale=SavedScale.of(self.problem), blocks=list(blocks_of(scale)), population=self.population
        )
        return refine_prior(prior, self._panel, self.hierarchy, self._seed) if self._panel else prior

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the prior to a JSON file, which `Interview(prior=path)` reads."""
        write_text(Path(path), json.dumps(self.prior.model_dump(mode="json"), indent=1))

    @property
    def response(self) -> dict[str, Any]:
        """The estimated noise in people's answers.

        `sharpness` is the logit's scale, `slip` the probability of a random answer, and `error_rate` the share of
        choices that were not the person's best option. `model` is the simplest response model that fits, in the form
        that `Interview(response=...)` takes.
        """
        sharpness, slip, errors = self.hierarchy.sharpness, self.hierarchy.slip, self.hierarchy.error_rate
        size = float(self.recorded.offered.sum(axis=1).mean())
        slips_alone = self.problem is not None and slip * (1 - 1 / size) > errors / 2
        model = (
            f"constant:{errors / (size - 1):.3g}"
            if slips_alone
            else f"logistic:{self._normalisation.inner_loss(sharpness):.3g}"
        )
        return {
            "model": "noiseless" if errors < 0.01 else model,
            "sharpness": self._normalisation.inner_loss(sharpness),
            "slip": slip,
            "error_rate": errors,
        }

    def _facts(self) -> Row:
        sizes = {"people": len(self.recorded.contexts), "questions": self.recorded.questions}
        return {**sizes, "log_likelihood": self.log_likelihood, "coefficients": self.coefficients}

    def _rows(self) -> list[Row]:
        summary = self.to_dict()
        columns = {
            "coefficient": summary["coefficients"],
            "standard_error": summary["standard_errors"],
            **summary["population"],
        }
        return [
            {"feature": name, **{key: values[name] for key, values in columns.items()}} for name in self.coefficients
        ]

    @cached_property
    def _chains(self) -> list[Hierarchy]:
        """Fits the chains behind the reported intervals, in which the spread between people may be near zero.

        With an instance, `hierarchy` serves as a prior and is kept wider than the data alone would make it.
        """
        if self.problem is None:
            return [self.hierarchy]
        model = Specification(self.link, np.zeros_like(self.hierarchy.mean), are_ratios=True, may_be_alike=True)
        count = int(np.clip(CHAINS_TIMES_CHOICES // len(self.recorded.chosen), 1, MOST_CHAINS))
        return [fit_hierarchy(self.recorded, model, rng) for rng in np.random.default_rng(self._seed).spawn(count)]

    def _moments(self, people_differ: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns the mean and the standard deviation of people's weights, and a 90% interval for each."""
        draws = (draw for chain in self._chains for draw in zip(chain.mean_draws, chain.covariance_draws, strict=True))
        populations = (self._identifiable_weights(mean, covariance, DRAWS_A_POPULATION) for mean, covariance in draws)
        means, sds = np.stack([(people.mean(axis=0), people.std(axis=0)) for people in populations], axis=1)
        ends = {"mean": np.quantile(means, INTERVAL, axis=0), "sd": np.quantile(sds, INTERVAL, axis=0)}
        # Every draw of a spread is positive, so the draws alone would show one even among identical people.
        ends["sd"][0] *= self.logit.varies
        mean, sd = means.mean(axis=0), np.median(sds, axis=0) * people_differ
        if self.problem is None and not people_differ:  # the plain logit is then the model
            mean, margins = self.logit.coefficients, NORMAL_INTERVAL * self.logit.standard_errors
            ends["mean"] = np.array(
                [np.fmin(ends["mean"][0], mean - margins), np.fmax(ends["mean"][1], mean + margins)]
            )
        estimates = {"mean": self._named(mean), "sd": self._named(sd)}
        names, units = self.recorded.names, self._normalisation.weights
        return estimates, {key: dict(zip(names, units(own).T.tolist(), strict=True)) for key, own in ends.items()}

    def to_dict(self) -> dict[str, Any]:
        """Returns the estimates as plain data, as `regretopt fit --json` prints them."""
        mean, effects = self.hierarchy.mean, {}
        for regressor, effect, error in zip(
            self.recorded.regressors, self.hierarchy.effects, self.hierarchy.effect_errors, strict=True
        ):
            higher, lower = (
                self._identifiable_weights(mean + sign * effect / 2, self.hierarchy.covariance).mean(axis=0)
                for sign in (1, -1)
            )
            effects[regressor.label] = {
                "change": self._named(higher - lower),
                "clear": bool(np.any(np.abs(effect) > 3 * error)),
            }
        notes = [
            f"{name} cannot be told apart from the features before it"
            for name, c in self.coefficients.items()
            if c is None
        ]
        price = None if self.recorded.price is None else self.recorded.names[self.recorded.price]
        if price and len(self.recorded.names) > 1 and not self.willingness_to_pay:
            notes.append(f"there is no willingness to pay, since a higher {price} does not clearly put people off")
        people_differ = bool(self.logit.varies.any()) or any(effect["clear"] for effect in effects.values())
        if not people_differ:
            notes.append(
                "the choices show no clear sign that people differ; the intervals say how much they still might"
            )
        population, intervals = self._moments(people_differ)
        return {
            "people": len(self.recorded.contexts),
            "questions": self.recorded.questions,
            "log_likelihood": self.log_likelihood,
            "coefficients": self.coefficients,
            "standard_errors": self._named(self._normalisation.inner_loss(self.logit.standard_errors)),
            "standard_errors_kind": self.logit.errors_kind,
            "classical_standard_errors": self._named(self._normalisation.inner_loss(self.logit.classical_errors)),
            "price": price,
            "willingness_to_pay": self.willingness_to_pay,
            "population": population,
            "population_intervals": intervals,
            "response": self.response,
            "context": effects,
            "notes": [*self.recorded.notes, *notes]
            + ["some feature predicts the choices perfectly, so the logit has no finite estimate"]
            * (not self.logit.converged),
        }


@dataclass(frozen=True)
class _Scaling:
    """The link for a survey, whose coordinates are coefficients times each feature's typical difference."""

    sizes: Floats

    def __call__(self, coordinates: Floats) -> Floats:
        return coordinates / self.sizes
