"""Learning from everyone who has answered: designed experiments, and priors fitted to recorded choices."""

from regretopt.learning.experiments.methods import METHODS
from regretopt.learning.experiments.study import Study
from regretopt.learning.fitting.fit import Fit, fit

__all__ = ["METHODS", "Fit", "Study", "fit"]
