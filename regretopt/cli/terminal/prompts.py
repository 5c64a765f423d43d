"""Reads lines from the terminal, asks the opening questions, and adds requirements and wishes."""

import math
import sys
from collections.abc import Iterable

from regretopt.cli.console import plain, say
from regretopt.cli.terminal.output import repairs_in_words
from regretopt.errors import InfeasibleError, InputError, RegretoptError, listing
from regretopt.explain.claims import claim_of
from regretopt.explain.labels import format_value
from regretopt.explain.parts import price_name
from regretopt.explain.plans import has_plans
from regretopt.interview.interview import Interview
from regretopt.interview.log import parsing
from regretopt.interview.questions.openers import Opener
from regretopt.interview.repair import Remedies, require_or_repair
from regretopt.io.tables.column import DecimalHints, read_quantities
from regretopt.model.configurations import Model, tidy
from regretopt.model.names import fold
from regretopt.problem import Problem

NO_MATTER = ("any", "none", "no", "no favourite", "no favorite", "doesn't matter", "does not matter", "don't care")
LEVELS_SHOWN = 30


def is_terminal() -> bool:
    return sys.stdin.isatty()


def read(prompt: str) -> str:
    """Reads a line. Input from a pipe is echoed, so that the output reads as a dialogue."""
    line = input(plain(prompt)).strip()
    if not sys.stdin.isatty():
        print(plain(line))
    return line


def require(interview: Interview, rule: str, replace: bool = False) -> None:
    """Adds a requirement. If it is infeasible, the error suggests repairs where there are any."""
    problem = interview.problem
    if (refusal := require_or_repair(interview, problem, rule, replace)) is None:
        return
    found = refusal.remedies
    if not (_is_configurator(problem) or (found and found.ways)):
        raise refusal.error
    raise InputError(repairs_in_words(interview, found or Remedies(claim_of(problem, rule), cut_short=True)))


def wish(interview: Interview, rule: str) -> None:
    """Adds a wish. On a configurator, an infeasible one is refused without quoting the model's rules."""
    problem = interview.problem
    try:
        interview.wish(rule)
    except InfeasibleError:
        if not _is_configurator(problem):
            raise
        raise InputError(repairs_in_words(interview, Remedies(claim_of(problem, rule)))) from None


def _is_configurator(problem: Problem) -> bool:
    """Tells a configurator, whose own rules mean nothing to a customer, from an optimisation model."""
    return isinstance(problem.instance.options, Model) and not has_plans(problem)


def ask_openers(interview: Interview, openers: Iterable[Opener]) -> None:
    """Asks for a budget, favourites or ideal values, and repeats a question after an invalid reply."""
    for opener in openers:
        say()
        while True:
            try:
                _answer_opener(interview, opener, _ask_opener(opener))
                break
            except RegretoptError as error:
                say(str(error), "red")


def ask_budget_once(interview: Interview) -> None:
    """Asks only for the budget, if a criterion is money. It reads exactly one line, which a script can rely on."""
    problem = interview.problem
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        if criterion.money and not (criterion.order or axis.levels):
            unit = problem.unit_of(criterion)
            opener = Opener("budget", criterion.name, criterion.title, unit, (axis.low, axis.high), ())
            try:
                _answer_opener(interview, opener, _ask_opener(opener))
            except RegretoptError as error:
                say(f"{error}\nGoing on without a budget. To set one, type budget and the amount.", "red")
            return


def _ask_opener(opener: Opener) -> str:
    if opener.range is None:
        say(f"{opener.label}: {listing(opener.choices, LEVELS_SHOWN)}.")
        return read('Your favourite ("any" if it does not matter, Enter to skip): ')
    low, high = (format_value(end, opener.unit) for end in opener.range)
    if opener.kind == "budget":
        return read(f"{opener.label} runs from {low} to {high}. Your budget, or Enter for none: ")
    say(f"{opener.label} runs from {low} to {high}.")
    return read('Your ideal value ("any" if it does not matter, Enter to skip): ')


def _answer_opener(interview: Interview, opener: Opener, line: str) -> None:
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
        example = format_value(opener.choices[len(opener.choices) // 2]) if opener and opener.choices else 1500
        raise InputError(f"{text!r} is not an amount; type only digits, such as {example}")
    return float(typed.values[0])


def set_budget(interview: Interview, text: str) -> None:
    """Sets the budget from a typed amount, in place of any earlier one."""
    problem = interview.problem
    money = next((criterion for criterion in problem.scale.criteria if criterion.money), None)
    if money is None and not problem.scale.criteria and (price := price_name(problem.instance)):
        return require(interview, parsing.compared(problem, price, "<=", tidy(_number(text, "$"))), replace=True)
    if money is None:
        raise InputError("no criterion is marked as money; use require")
    limit = _number(text, problem.unit_of(money) or "$")
    require(interview, parsing.budget(problem, money.name, limit), replace=True)
