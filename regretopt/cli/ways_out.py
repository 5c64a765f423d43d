"""A refused requirement on a model, with the smallest changes that would allow it."""

from regretopt.errors import InfeasibleError, InputError
from regretopt.explain.amounts import amount
from regretopt.explain.claims import Claim
from regretopt.interview.interview import Interview
from regretopt.interview.remedies import Change, remedies_if_any


def require(interview: Interview, rule: str) -> None:
    """Where the model alone forbids it, its rules are the only reason to give."""
    try:
        interview.require(rule)
    except InfeasibleError:
        found = remedies_if_any(interview, interview.problem, rule)
        if found is None or not found.ways:
            raise
        ways = [" and ".join(map(_change, way)) for way in found.ways]
        ways += [f"settle for {_claim(found.nearest)}"] if found.nearest else []
        reason = f"{_claim(found.wanted)} does not go with {' and '.join(map(_claim, found.in_the_way))}. You could:"
        raise InputError("\n  ".join([reason, *ways])) from None


def _change(change: Change) -> str:
    given = _claim(change.give_up)
    return f"change {given} to {_claim(change.instead)}" if change.instead else f"give up {given}"


def _claim(claim: Claim) -> str:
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
    return f'"{claim.about}"'
