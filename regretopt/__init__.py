"""Preference elicitation with proven bounds. Names load on first use, so that importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regretopt.api.checking import check as check
    from regretopt.api.evaluation import Evaluation as Evaluation
    from regretopt.api.evaluation import evaluate as evaluate
    from regretopt.api.exporting import export as export
    from regretopt.api.loading import examples as examples
    from regretopt.api.loading import load as load
    from regretopt.api.solving import solve as solve
    from regretopt.bench.simulation import simulate as simulate
    from regretopt.errors import InfeasibleError as InfeasibleError
    from regretopt.errors import InputError as InputError
    from regretopt.errors import RegretoptError as RegretoptError
    from regretopt.errors import SolverError as SolverError
    from regretopt.interview.interview import Interview as Interview
    from regretopt.interview.questions import Question as Question
    from regretopt.interview.recommendation import Recommendation as Recommendation
    from regretopt.model.options import Option as Option
    from regretopt.problem import Problem as Problem
    from regretopt.results import Result as Result

_EXPORTS = {
    "api.checking": ["check"],
    "api.evaluation": ["Evaluation", "evaluate"],
    "api.exporting": ["export"],
    "api.loading": ["examples", "load"],
    "api.solving": ["solve"],
    "bench.simulation": ["simulate"],
    "errors": ["InfeasibleError", "InputError", "RegretoptError", "SolverError"],
    "interview.interview": ["Interview"],
    "interview.questions": ["Question"],
    "interview.recommendation": ["Recommendation"],
    "model.options": ["Option"],
    "results": ["Result"],
    "problem": ["Problem"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'regretopt' has no attribute {name!r}")
    return getattr(import_module(f"regretopt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
