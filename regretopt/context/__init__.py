"""Learning from everyone who has answered: designed experiments, and priors fitted to recorded choices."""

from regretopt.context.fitting import Fit, fit
from regretopt.context.methods import METHODS
from regretopt.context.study import Study

__all__ = ["METHODS", "Fit", "Study", "fit"]
