"""Preference elicitation with proven bounds. Names load on first use, so that importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regretopt.api.checking import CheckReport as CheckReport
    from regretopt.api.checking import CriterionSummary as CriterionSummary
    from regretopt.api.checking import check as check
    from regretopt.api.evaluation import Evaluation as Evaluation
    from regretopt.api.evaluation import evaluate as evaluate
    from regretopt.api.exporting import export as export
    from regretopt.api.loading import examples as examples
    from regretopt.api.loading import load as load
    from regretopt.api.solving import solve as solve
    from regretopt.bench.executor import Executor as Executor
    from regretopt.bench.simulation import Run as Run
    from regretopt.bench.simulation import Simulation as Simulation
    from regretopt.bench.simulation import simulate as simulate
    from regretopt.committee.decision import Decision as Decision
    from regretopt.committee.decision import Disagreement as Disagreement
    from regretopt.committee.decision import Member as Member
    from regretopt.committee.decision import decide as decide
    from regretopt.committee.members import ClashError as ClashError
    from regretopt.errors import ExtensionError as ExtensionError
    from regretopt.errors import InfeasibleError as InfeasibleError
    from regretopt.errors import InputError as InputError
    from regretopt.errors import OutOfTimeError as OutOfTimeError
    from regretopt.errors import RegretoptError as RegretoptError
    from regretopt.errors import SolverError as SolverError
    from regretopt.errors import UnknownKeywordError as UnknownKeywordError
    from regretopt.interview.interview import Interview as Interview
    from regretopt.interview.interview import StaleQuestionError as StaleQuestionError
    from regretopt.interview.log.history import Said as Said
    from regretopt.interview.log.history import SetAside as SetAside
    from regretopt.interview.log.questions import Answer as Answer
    from regretopt.interview.log.questions import Question as Question
    from regretopt.interview.questions.openers import Opener as Opener
    from regretopt.interview.questions.stopping import STOP_RULES as STOP_RULES
    from regretopt.interview.questions.stopping import StopRule as StopRule
    from regretopt.interview.questions.strategies import STRATEGIES as STRATEGIES
    from regretopt.interview.questions.strategies import Strategy as Strategy
    from regretopt.interview.questions.view import InterviewView as InterviewView
    from regretopt.interview.results.explanation import Difference as Difference
    from regretopt.interview.results.explanation import Explanation as Explanation
    from regretopt.interview.results.explanation import Ranked as Ranked
    from regretopt.interview.results.recommendation import Recommendation as Recommendation
    from regretopt.learning.experiments.study import Study as Study
    from regretopt.learning.fitting.fit import Fit as Fit
    from regretopt.learning.fitting.fit import fit as fit
    from regretopt.model.options import Option as Option
    from regretopt.problem import Problem as Problem
    from regretopt.results import Result as Result
    from regretopt.results import SampleNote as SampleNote
    from regretopt.results import Witness as Witness
    from regretopt.solvers.backends.base import BackEnd as BackEnd
    from regretopt.solvers.backends.base import Capabilities as Capabilities
    from regretopt.solvers.backends.base import SolverCall as SolverCall
    from regretopt.solvers.program import Outcome as Outcome
    from regretopt.solvers.program import Program as Program
    from regretopt.solvers.solver import Solver as Solver

    __version__: str

_EXPORTS = {
    "api.checking": ["CheckReport", "CriterionSummary", "check"],
    "api.evaluation": ["Evaluation", "evaluate"],
    "api.exporting": ["export"],
    "api.loading": ["examples", "load"],
    "api.solving": ["solve"],
    "bench.executor": ["Executor"],
    "bench.simulation": ["Run", "Simulation", "simulate"],
    "committee.agenda": ["ClashError"],
    "committee.decision": ["Decision", "Member", "decide"],
    "committee.differences": ["Disagreement"],
    "errors": [
        "ExtensionError",
        "InfeasibleError",
        "InputError",
        "OutOfTimeError",
        "RegretoptError",
        "SolverError",
        "UnknownKeywordError",
    ],
    "interview.interview": ["Interview", "StaleQuestionError"],
    "interview.openers": ["Opener"],
    "interview.reasons": ["Difference", "Explanation", "Ranked"],
    "interview.questions": ["Answer", "Question"],
    "interview.recommendation": ["Recommendation"],
    "interview.statements.statement": ["Said", "SetAside"],
    "interview.stopping": ["STOP_RULES", "StopRule"],
    "interview.strategies": ["STRATEGIES", "Strategy"],
    "interview.view": ["InterviewView"],
    "learning.experiments.study": ["Study"],
    "learning.fitting.fit": ["Fit", "fit"],
    "model.options": ["Option"],
    "problem": ["Problem"],
    "results": ["Result", "SampleNote", "Witness"],
    "solvers.backends.base": ["BackEnd", "Capabilities", "SolverCall"],
    "solvers.program": ["Outcome", "Program"],
    "solvers.solver": ["Solver"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # an editor reads the imports above, and so flags a misspelt name
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("regretopt")
        if name == "context":
            return import_module("regretopt.context")
        if name not in _HOMES:
            raise AttributeError(f"module 'regretopt' has no attribute {name!r}")
        return getattr(import_module(f"regretopt.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "context"]
