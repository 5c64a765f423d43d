"""What is asked outright, before any pair: a budget, favourites and ideal values."""

import math

from regretopt.cli.console import say
from regretopt.cli.terminal import prompt, ways_out
from regretopt.errors import InputError, RegretoptError, listing
from regretopt.explain.amounts import amount
from regretopt.interview import voicing
from regretopt.interview.interview import Interview
from regretopt.interview.openers import Opener
from regretopt.io.tables.cell_numbers import read_quantities
from regretopt.io.tables.decimal_marks import DecimalHints
from regretopt.model.names import fold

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
        return prompt.read('Your favourite ("any" if it does not matter, Enter to skip): ')
    low, high = (amount(end, opener.unit) for end in opener.range)
    if opener.kind == "budget":
        return prompt.read(f"{opener.label} runs from {low} to {high}. Your budget, or Enter for none: ")
    say(f"{opener.label} runs from {low} to {high}.")
    return prompt.read('Your ideal value ("any" if it does not matter, Enter to skip): ')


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
    ways_out.require(interview, voicing.budget(problem, money.name, limit), replace=True)
