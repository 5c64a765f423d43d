"""A refused requirement or wish on a model, in the options' own labels, with the changes that would allow it."""

from regretopt.cli.terminal.phrases import in_labels
from regretopt.errors import InfeasibleError, InputError
from regretopt.explain.amounts import amount
from regretopt.explain.claims import Claim, claim_of
from regretopt.explain.plans import has_plans
from regretopt.interview.interview import Interview
from regretopt.interview.remedies import Change, Remedies, remedies_if_any
from regretopt.interview.replacing import superseded
from regretopt.model.configurations import Model
from regretopt.problem import Problem


def require(interview: Interview, rule: str, replace: bool = False) -> None:
    problem = interview.problem
    try:
        interview.require(rule, replace)
    except InfeasibleError:
        found = remedies_if_any(interview, problem, rule, superseded(rule, interview.requirements) if replace else ())
        if not (_is_configurator(problem) or (found and found.ways)):
            raise
        raise _refusal(problem, found or Remedies(claim_of(problem, rule), cut_short=True)) from None


def wish(interview: Interview, rule: str) -> None:
    problem = interview.problem
    try:
        interview.wish(rule)
    except InfeasibleError:
        if not _is_configurator(problem):
            raise
        raise _refusal(problem, Remedies(claim_of(problem, rule))) from None


def _is_configurator(problem: Problem) -> bool:
    """Its own rules mean nothing to a customer, while a planner knows the rows of their model."""
    return isinstance(problem.instance.options, Model) and not has_plans(problem)


def _refusal(problem: Problem, found: Remedies) -> InputError:
    def said(claim: Claim) -> str:
        return _in_words(problem, claim)

    def changed(change: Change) -> str:
        given = said(change.give_up)
        return f"change {given} to {said(change.instead)}" if change.instead else f"give up {given}"

    if found.in_the_way:
        reason = f"{said(found.wanted)} does not go with {' and '.join(map(said, found.in_the_way))}."
    elif found.cut_short:
        reason = f"{said(found.wanted)} is not possible. Finding out why took too long."
    else:
        reason = f"{said(found.wanted)} is not on offer."
    ways = [" and ".join(map(changed, way)) for way in found.ways]
    ways += [f"settle for {said(found.nearest)}"] if found.nearest else []
    return InputError("\n  ".join([f"{reason} You could:", *ways]) if ways else reason)


def _in_words(problem: Problem, claim: Claim) -> str:
    part = ": ".join(filter(None, [claim.group, claim.label]))
    match claim.kind:
        case "with":
            return f'"{part}"'
        case "without":
            return f'"without {part}"'
        case "at_most" | "at_least":
            return f'"{part} {claim.kind.replace("_", " ")} {amount(claim.value, claim.unit)}"'
        case "ruled_out":
            return f'your "none" to {claim.about}'
    return f'"{in_labels(problem, claim.about)}"'
