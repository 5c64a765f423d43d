"""Prompts outside the comparisons: the opening questions, and repairs for a refused requirement."""

import math
import sys

from regretopt.cli.console import plain, say
from regretopt.cli.terminal.parsing import in_labels
from regretopt.errors import InfeasibleError, InputError, RegretoptError, listing
from regretopt.explain.claims import Claim, claim_of
from regretopt.explain.labels import amount
from regretopt.explain.plans import has_plans
from regretopt.interview.interview import Interview
from regretopt.interview.log import parsing
from regretopt.interview.log.requirements import superseded
from regretopt.interview.questions.openers import Opener
from regretopt.interview.repair import Change, Remedies, remedies_if_any
from regretopt.io.tables.column import DecimalHints, read_quantities
from regretopt.model.configurations import Model
from regretopt.model.names import fold
from regretopt.problem import Problem


def is_terminal() -> bool:
    return sys.stdin.isatty()


def read(prompt: str) -> str:
    line = input(plain(prompt)).strip()
    if not sys.stdin.isatty():
        print(plain(line))
    return line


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


NO_MATTER = ("any", "none", "no", "no favourite", "no favorite", "doesn't matter", "does not matter", "don't care")
LEVELS_SHOWN = 30


def ask_openers(interview: Interview) -> None:
    for opener in interview.openers:
        say()
        while True:
            try:
                _settle(interview, opener, _put(opener))
                break
            except RegretoptError as error:
                say(str(error), "red")


def ask_budget_once(interview: Interview) -> None:
    """A script cannot see a prompt, so it owes exactly one line wherever a criterion is money."""
    problem = interview.problem
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        if criterion.money and not (criterion.order or axis.levels):
            unit = problem.unit_of(criterion)
            opener = Opener("budget", criterion.name, criterion.title, unit, (axis.low, axis.high), ())
            try:
                _settle(interview, opener, _put(opener))
            except RegretoptError as error:
                say(f"{error}\nGoing on without a budget. To set one, type budget and the amount.", "red")
            return


def _put(opener: Opener) -> str:
    if opener.range is None:
        say(f"{opener.label}: {listing(opener.choices, LEVELS_SHOWN)}.")
        return read('Your favourite ("any" if it does not matter, Enter to skip): ')
    low, high = (amount(end, opener.unit) for end in opener.range)
    if opener.kind == "budget":
        return read(f"{opener.label} runs from {low} to {high}. Your budget, or Enter for none: ")
    say(f"{opener.label} runs from {low} to {high}.")
    return read('Your ideal value ("any" if it does not matter, Enter to skip): ')


def _settle(interview: Interview, opener: Opener, line: str) -> None:
    # A level may be called "none" or "Q", and then that is what was meant.
    if level := next((each for each in opener.choices if isinstance(each, str) and fold(each) == fold(line)), None):
        interview.settle(opener, level)
    elif fold(line) in ("q", "quit"):
        raise EOFError
    elif fold(line) in NO_MATTER:
        interview.settle(opener, None)
    elif line and opener.kind == "budget":
        set_budget(interview, line)
    elif line:
        interview.settle(opener, _number(line, opener.unit or "", opener) if opener.kind == "ideal" else line)


def _number(text: str, unit: str, opener: Opener | None = None) -> float:
    typed = read_quantities([text], DecimalHints(), unit)
    if typed.fault or math.isnan(typed.values[0]):
        example = amount(opener.choices[len(opener.choices) // 2]) if opener and opener.choices else 1500
        raise InputError(f"{text!r} is not an amount; type only digits, such as {example}")
    return float(typed.values[0])


def set_budget(interview: Interview, text: str) -> None:
    """A higher budget replaces a lower one."""
    problem = interview.problem
    money = next((criterion for criterion in problem.scale.criteria if criterion.money), None)
    if money is None:
        raise InputError("no criterion is marked as money; use require")
    limit = _number(text, problem.unit_of(money) or "$")
    require(interview, parsing.budget(problem, money.name, limit), replace=True)
