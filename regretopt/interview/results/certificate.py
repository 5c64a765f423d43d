"""Builds the certificate of a recommendation or of a committee's decision."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from regretopt.certificates import checker
from regretopt.certificates.checker import Json
from regretopt.certificates.description import OptionTable, criteria_of, relations_of, stated_values
from regretopt.certificates.proof import Prover
from regretopt.errors import InputError
from regretopt.interview.log.answers import Rejected, Reply, Skipped, Tied
from regretopt.interview.log.history import Kind
from regretopt.interview.log.preferences import Assumed
from regretopt.interview.log.questions import RawValues
from regretopt.interview.log.requirements import Required
from regretopt.interview.state import InterviewState
from regretopt.model.options import Option
from regretopt.utility.polytope import ROUNDING
from regretopt.utility.scale import Scale


def certificate_for(option: Option, members: Mapping[str | None, tuple[InterviewState, float]]) -> Json:
    """Prove each member's bound on the option's regret, against the options that all of them accept.

    `members` has each one's state and reported bound, by name. A person who decides alone has the name None. The
    certificate states the reported bound, unless exact arithmetic gives a little more.
    """
    states = {name: state for name, (state, _) in members.items()}
    problem = next(iter(states.values())).base
    table = OptionTable(problem)
    for state in states.values():
        table.add_criteria(state.problem.scale)
    chosen = table.entry(option.id)
    assert chosen is not None
    certificate: Json = {
        "format": checker.FORMAT,
        "version": checker.VERSION,
        "problem": problem.name,
        "option": table.ids[chosen],
        "max_regret": max(bound for _, bound in members.values()),
        "scale": "relative" if problem.scale.relative else "absolute",
        "public": table.is_public,
        "answers": [_of(name) | each for name, state in states.items() for each in _answers(state, table)],
        "requirements": [_of(name) | each for name, state in states.items() for each in _requirements(state, table)],
        "members": [_member(name, state, bound, table) for name, (state, bound) in members.items()],
        "options": table.to_dict(),
    }
    certificate = json.loads(json.dumps(certificate))  # the proof must be about the numbers that a file would hold
    try:
        read = checker.Table(certificate["options"], checker.Budget())
        rivals = checker.remaining(certificate, read, [])
        for member, state in zip(certificate["members"], states.values(), strict=True):
            prover = Prover(checker.Person(member, certificate, read), state.problem.scale)
            member["proof"] = prover.proof(chosen, rivals, member["max_regret"])
        checker.require(len(json.dumps(certificate)) < checker.MOST_BYTES, "it is too large")
        for member, proven in zip(certificate["members"], checker.proven_bounds(certificate)[0], strict=True):
            member["max_regret"] = max(member["max_regret"], proven)
    except checker.CertificateError as error:
        raise InputError(f"there is no certificate, since the checker would refuse it: {error}") from None
    return certificate | {"max_regret": max(member["max_regret"] for member in certificate["members"])}


def _of(member: str | None) -> Json:
    return {} if member is None else {"member": member}


def _in_force(state: InterviewState, kind: type[Kind]) -> list[Kind]:
    lapsed = {(each.kind, each.subject) for each in state.set_aside}
    return [statement for statement in state.history.all(kind) if statement.key not in lapsed]


def _member(name: str | None, state: InterviewState, bound: float, table: OptionTable) -> Json:
    scale, assumed = state.problem.scale, [each.relation for each in _in_force(state, Assumed)]
    criteria = criteria_of(scale)
    for criterion in criteria:
        if wish := criterion["wish"]:
            wish["plain"] = table.is_plain(wish["rule"], list(map(bool, table.columns[criterion["name"]])))
    return {
        "name": name,
        "max_regret": bound,
        "mistakes": state.belief.weights.mistakes,
        "criteria": criteria,
        "relations": relations_of(state.base.instance.known, "known", scale) + relations_of(assumed, "assumed", scale),
    }


def _requirements(state: InterviewState, table: OptionTable) -> Iterator[Json]:
    for required in _in_force(state, Required):
        removes = table.removed_by(required.restriction(state.base).requirements)
        is_plain = table.is_plain(required.rule, np.isin(np.arange(len(table.ids)), removes, invert=True).tolist())
        yield {"rule": required.rule, "units": required.units, "plain": is_plain, "removes": removes}


def _answers(state: InterviewState, table: OptionTable) -> Iterator[Json]:
    scale = state.problem.scale
    for reply in _in_force(state, Reply):
        options = reply.asked.question(state.problem).options
        answer: Json = {"question": reply.subject, "options": list(map(table.id_of, options)), "choice": _choice(reply)}
        logged = zip(options, reply.asked.raw_values(state.problem), strict=True)
        earlier = [_changed(option, values, scale, table) for option, values in logged]
        if any(then is not None for then in earlier):
            answer["earlier_values"] = earlier
        if isinstance(reply, Rejected):
            answer["removes"] = table.removed_by(reply.restriction(state.base).ruled_out)
            answer["plain"], names = False, [criterion.name for criterion in state.base.scale.criteria]
            with suppress(checker.CertificateError):
                checker.Table(table.to_dict(), checker.Budget()).check_rejection(answer, names, set(answer["removes"]))
                answer["plain"] = True
        elif not isinstance(reply, Skipped):
            answer["margin"] = state.settings.tie_margin if isinstance(reply, Tied) else state.settings.margin
        yield answer


def _choice(reply: Reply) -> Any:
    if reply.worst is not None:
        return {"best": reply.choice, "worst": reply.worst}
    return reply.choice if reply.ranking is None else list(reply.ranking)


def _changed(option: Option, logged: RawValues, scale: Scale, table: OptionTable) -> Json | None:
    """Return the values with which an option was shown, or None if the table has the same ones."""
    then, entry = {}, table.entry(option.id)
    for function in scale.functions:
        if (name := function.criterion.name) in logged:
            with suppress(InputError):  # only after "none" or "skip": any other such answer is set aside
                then[name] = stated_values(function, np.array([function.raw(logged[name])]))[0]
    if entry is None or len(then) < len(scale.criteria):
        return then
    for criterion, axis in zip(scale.criteria, scale.axes, strict=True):
        old, new = then[criterion.name], table.columns[criterion.name][entry]
        if old != new and (criterion.is_categorical or abs(old - new) > ROUNDING * (axis.high - axis.low)):
            return then
    return None
