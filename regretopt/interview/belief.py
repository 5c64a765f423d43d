"""The posterior that follows from a history."""

import numpy as np

from regretopt.bayes.likelihood import Observation
from regretopt.bayes.posterior import Posterior, posterior_after
from regretopt.bayes.responses import Response
from regretopt.interview.record import Settings
from regretopt.problem.polytope import Polytope
from regretopt.space.scale import Scale

PARTICLES = 1_500
ROUNDED_SCENARIOS = 1e-3
"""A scenario in a table may miss a stated relation by this much, since tables are rounded."""


class Belief:
    """Remembers its latest posterior, so that one more answer costs one update."""

    def __init__(self, settings: Settings, polytope: Polytope, scale: Scale) -> None:
        rng = np.random.default_rng([settings.seed, 0])
        self._seed, self._start = (
            settings.seed,
            Posterior.before_answers(settings.prior, polytope, scale, PARTICLES, rng),
        )
        if self._start.walk is None:
            self._start = self._start.within(polytope, ROUNDED_SCENARIOS)
        stated = settings.response
        self._response = None if stated is None else Response.parse(stated, settings.k).in_inner_units(scale.unit)
        self._latest = self._start

    def given(self, observations: list[Observation], conflicting: bool) -> Posterior:
        # Answers that conflict disprove the noiseless model, so the error rate is learned after all.
        response = None if conflicting and self._response == Response() else self._response
        known = [(seen.cut.name, seen.chosen) for seen in self._latest.observations]
        if (
            known != [(seen.cut.name, seen.chosen) for seen in observations[: len(known)]]
            or self._latest.response != response
        ):
            self._latest = self._start.responding(response)
        self._latest = posterior_after(self._latest, observations, self._seed)
        return self._latest
