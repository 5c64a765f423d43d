"""`verify`: runs the checker on a certificate, and compares what it takes as given with a problem."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from regretopt.certificates import checker
from regretopt.certificates.checker import Json, brief, require, step
from regretopt.errors import InputError

if TYPE_CHECKING:
    from regretopt.certificates.description import OptionTable
    from regretopt.problem import Problem
    from regretopt.utility.scale import Scale


def verify(certificate: Json | str | os.PathLike[str], problem: Problem | None = None) -> float:
    """Check a certificate in exact arithmetic, and return the bound on regret that it proves.

    Args:
        certificate: What `certificate()` returned, a JSON file of it, or a decision report.
        problem: If given, also check that the certificate speaks of exactly this problem's options, criteria and
            `known` lines, and that each requirement and wish picks out the options that it says.

    Raises:
        InputError: The certificate is malformed or its proof does not hold. The message names the step that fails.
    """
    checked, given = verified(certificate)
    if problem is not None:
        compared(checked, given, problem)
    return float(checked["max_regret"])


def verified(source: Json | str | os.PathLike[str]) -> tuple[Json, list[str]]:
    """Run the checker, and return the certificate with a list of what it takes as given."""
    try:
        certificate = checker.read(os.fspath(source)) if isinstance(source, str | os.PathLike) else source
        return certificate, checker.USUALLY_GIVEN + checker.check(certificate)[1]
    except checker.CertificateError as error:
        raise InputError(str(error)) from None


def compared(certificate: Json, given: list[str], problem: Problem) -> list[str]:
    """Compare what `verified` returned with a problem, and return what is still taken as given."""
    try:
        with step("against the problem"):
            scales = _compare(certificate, problem)
    except checker.CertificateError as error:
        raise InputError(str(error)) from None
    others = [each for each in given if each not in checker.USUALLY_GIVEN and not each.startswith(checker.RULES)]
    return [checker.STATEMENTS, *scales, *others]


def _compare(certificate: Json, problem: Problem) -> list[str]:
    """Compare a checked certificate with a problem. Returns a line for each range or set of knots that differs."""
    # The checker alone needs none of the modules that are imported in functions here, and they are slow to import.
    from regretopt.certificates.description import OptionTable, PublicOptions, criteria_of, relations_of
    from regretopt.problem import Problem
    from regretopt.service.public.problem import PublicProblemView

    require(isinstance(problem, Problem), "the second argument must be a problem, as `load` returns it")
    if certificate["public"] and not isinstance(problem.instance.options, PublicOptions):
        problem = PublicProblemView(problem).problem
    require((certificate["scale"] == "relative") == problem.scale.relative, "it has the other kind of scale")
    try:
        table, given = OptionTable(problem), list[str]()
        for member in certificate["members"]:
            scale = _scale_of(member["criteria"], problem, given)
            table.add_criteria(scale)
            for stated, own in zip(member["criteria"], criteria_of(scale), strict=True):
                for key in own.keys() - {"wish"}:
                    require(_agree(stated[key], own[key]), f"criterion {brief(own['name'])} differs in its {key}")
            known = [relation for relation in member["relations"] if relation["source"] != "assumed"]
            require(_agree(known, relations_of(problem.instance.known, "known", scale)), "the known lines differ")
        _compare_options(certificate, table, problem)
    except InputError as error:
        raise checker.CertificateError(str(error)) from None
    return list(dict.fromkeys(given))


def _scale_of(criteria: list[Json], problem: Problem, given: list[str]) -> Scale:
    """Rebuild a member's scale from the problem's criteria, the certificate's axes and what the member said."""
    from regretopt.interview.log.preferences import Wished
    from regretopt.model.names import fold
    from regretopt.utility.criteria import Axis

    scale, plain = problem.scale, [each["name"] for each in criteria if each["wish"] is None]
    require(plain == [criterion.name for criterion in scale.criteria], "the criteria differ")
    for wish in (each["wish"] for each in criteria if each["wish"] is not None):
        scale = Wished(rule=wish["rule"], units=wish["units"], earlier={}).reshaped(scale, problem)
    axes = []
    for stated, own, criterion in zip(criteria, scale.axes, scale.criteria, strict=True):
        axis = Axis(
            **(stated["axis"] | {"knots": tuple(stated["axis"]["knots"])}),
            levels=tuple(stated["levels"]) or None,
            **{key: stated[key] for key in ("enough", "ideal", "favourite")},
            is_ignored=stated["ignored"],
        )
        axes.append(axis)
        has_levels = set(map(fold, own.levels or ())) <= set(map(fold, axis.levels or ()))
        require(has_levels, f"criterion {brief(stated['name'])} lacks a level")
        # An interview keeps the scale that it began with, so a difference is no fault, but the reader must know of it.
        if not _agree([axis.low, axis.high, *axis.knots], [own.low, own.high, *own.knots]):
            given.append(
                f"the range and knots of {brief(stated['name'])}, from {axis.low:g} to {axis.high:g}, which differ from"
                f" the problem's, from {own.low:g} to {own.high:g}"
            )
        if criterion.prefer == "any" or criterion.is_personal or axis.is_constant or axis.is_ignored:
            continue
        if not axis.is_curved and criterion.shape != "straight":
            given.append(f"that the value of {brief(stated['name'])} is straight, which the problem does not say")
        elif axis.is_curved and criterion.prefer == "low" and own.is_listed and not axis.is_listed:
            given.append(f"that the value of {brief(stated['name'])} does not go by ratios")
    return replace(scale, axes=tuple(axes))


def _compare_options(certificate: Json, table: OptionTable, problem: Problem) -> None:
    """Compare the options, in any order, their values, and which of them each requirement removes."""
    from regretopt.interview.log.requirements import Required

    ids, entries = certificate["options"]["ids"], {option: at for at, option in enumerate(table.ids)}
    for option in sorted(entries.keys() ^ set(ids))[:1]:
        require(False, f"option {brief(option)} is only in the {'problem' if option in entries else 'certificate'}")
    for name, column in certificate["options"]["columns"].items():
        own = table.columns.get(name) or table.column(name)
        for option, value in zip(ids, column, strict=True):
            if not _agree(value, own[entries[option]]):
                require(False, f"option {brief(option)} has another value of {brief(name)}")
    for said in certificate["requirements"]:
        rules = Required(rule=said["rule"], units=said["units"]).restriction(problem).requirements
        is_same = {entries[ids[row]] for row in said["removes"]} == set(table.removed_by(rules))
        require(is_same, f"the requirement {brief(said['rule'])} removes other options")


def _agree(stated: Any, own: Any) -> bool:
    """Compare JSON data. Numbers may differ in their last digits, since machines add in different orders."""
    if isinstance(stated, dict) and isinstance(own, dict):
        return stated.keys() == own.keys() and all(_agree(stated[key], own[key]) for key in own)
    if isinstance(stated, list) and isinstance(own, list):
        return len(stated) == len(own) and all(map(_agree, stated, own))
    return bool(stated == own) or (
        isinstance(stated, float) and isinstance(own, float) and math.isclose(stated, own, rel_tol=1e-14)
    )
