"""An interview in the terminal."""

import math
import sys
from pathlib import Path

from regretopt.api.checking import summarise_criteria
from regretopt.cli import wording
from regretopt.cli.console import plain, print_table, say
from regretopt.errors import InputError, RegretoptError, listing
from regretopt.interview.interview import Interview
from regretopt.interview.questions import Answer, Question
from regretopt.interview.recommendation import Recommendation
from regretopt.interview.stopping import STOP_REASONS
from regretopt.io.tables.cell_numbers import read_quantities
from regretopt.io.tables.decimal_marks import DecimalHints

HELP = """\
  1, 2, ...       the option that you prefer
  t, tie          they are about equally good
  n, none         never offer these again
  s, skip         ask something else
  u, undo         take back your last step
  change N        answer question N again
  budget AMOUNT   the most that you will pay
  require RULE    such as: require price <= 1500
  assume RULE     about weights, such as: assume price >= mass
  possible NAME   the values that are still on offer
  b, best         the recommendation so far
  q, quit         stop here"""

WORDS = {"t": "tie", "n": "none", "s": "skip", "u": "undo", "b": "best", "q": "quit", "?": "help", "h": "help"}


class Dialogue:
    def __init__(self, interview: Interview, path: Path | None) -> None:
        self.interview, self.problem, self._path = interview, interview.problem, path
        self._conflict: list[Answer] = []

    def run(self, shortlist: int) -> Recommendation:
        say(self.problem.name, "bold")
        say("Type the number of the option that you prefer, or ? for everything else that you can do.")
        for lapsed in self.interview.set_aside:
            say(lapsed.message, "yellow")
        try:
            self._offer_budget()
            while True:
                while question := self.interview.ask():
                    self._save()
                    self._put(question)
                best = self._conclude(shortlist)
                if not self._wants_proof(best):
                    return best
                self.interview.go_on()
        except (EOFError, KeyboardInterrupt):
            say()
            return self._conclude(shortlist)

    def _offer_budget(self) -> None:
        """A flat prior recommends luxury goods, so the first step is to say what is affordable."""
        money = next((summary for summary in summarise_criteria(self.problem) if summary.money), None)
        if money is None or money.range is None or self.interview.can_undo:
            return
        low, high = (wording.amount(end, money.unit) for end in money.range)
        line = _read(f"{plain(f'{money.label} runs from {low} to {high}.')} Your budget, or Enter for none: ")
        if line.lower() in ("q", "quit"):
            raise EOFError
        try:
            if line:
                self._set_budget(line)
        except RegretoptError as error:
            say(f"{error}\nGoing on without a budget. To set one, type budget and the amount.", "red")

    def _set_budget(self, text: str) -> None:
        money = next((criterion for criterion in self.problem.scale.criteria if criterion.money), None)
        if money is None:
            raise InputError("no criterion is marked as money; use require")
        typed = read_quantities([text], DecimalHints(), self.problem.unit_of(money) or "$")
        if typed.fault or math.isnan(typed.values[0]):
            raise InputError(f"{text!r} is not an amount; type only digits, such as 1500")
        self.interview.require(f"{money.expression} <= {typed.values[0]:.15g}")

    def _conclude(self, shortlist: int) -> Recommendation:
        self._save()
        say()
        if reason := self.interview.stop_reason:
            say(STOP_REASONS[reason])
        return self._recommend(shortlist)

    def _wants_proof(self, best: Recommendation) -> bool:
        if best.witness is None or self.interview.stop_reason == "exhausted":
            return False
        try:
            return _read("Go on until nothing can be better? [y/N] ").lower() in ("y", "yes")
        except (EOFError, KeyboardInterrupt):
            say()
            return False

    def _point_out_conflict(self) -> None:
        conflict = self.interview.conflict
        if conflict and conflict != self._conflict:
            numbers = [at for at, answer in enumerate(self.interview.answers, 1) if answer in conflict]
            claim = (
                f"Answers {listing(numbers, 30)} cannot all hold."
                if len(numbers) > 1
                else f"Answer {numbers[0]} cannot hold."
            )
            say(f"{claim} Type, say, change {numbers[-1]} to look again, or just carry on.", "yellow")
        self._conflict = conflict

    def _save(self) -> None:
        if self._path:
            self.interview.save(self._path)

    def _put(self, question: Question) -> None:
        say()
        say(f"Question {len(self.interview.answers) + 1}. Which do you prefer?", "bold")
        wording.print_options(self.problem, question.options, numbered=True)
        while True:
            try:
                if self._obey(question, _read("> ")):
                    break
            except RegretoptError as error:
                say(str(error), "red")
        self._save()
        self._point_out_conflict()
        best = self.interview.recommend()
        likely, worst = (wording.loss(self.problem, value) for value in (best.expected_loss, best.max_regret))
        say(f"The best so far probably loses {likely}; at most {worst}, {_condition(best)}.", "dim")

    def _obey(self, question: Question, line: str) -> bool:
        """Whether the line moved the interview on."""
        word, _, rest = line.partition(" ")
        match WORDS.get(word.lower(), word.lower()):
            case "quit":
                raise EOFError
            case "undo":
                self.interview.undo()
            case "require":
                self.interview.require(rest)
            case "budget":
                self._set_budget(rest)
            case "assume":
                self.interview.assume(rest)
            case "change":
                self._change(rest.strip())
            case "possible":
                say(listing(map(wording.amount, self.interview.possible(rest.strip(" `"))), 40))
                return False
            case "best":
                self._recommend(1)
                return False
            case "help" | "":
                say(HELP)
                return False
            case _:
                self.interview.tell(question, _choice(line, question))
        return True

    def _change(self, number: str) -> None:
        answers = {str(at): answer for at, answer in enumerate(self.interview.answers, 1)}
        if number not in answers:
            raise InputError(f"you have answered {len(answers)} questions; type change and one of their numbers")
        question, choice = answers[number].question, answers[number].choice
        wording.print_options(self.problem, question.options, numbered=True)
        line = _read(f"You said {choice + 1 if isinstance(choice, int) else choice}. And now? ")
        if line and _choice(line, question) != choice:
            self.interview.revise(question, _choice(line, question))

    def _recommend(self, shortlist: int) -> Recommendation:
        best, problem = self.interview.recommend(shortlist), self.problem
        say("Recommended" + (", best first" if len(best.options) > 1 else ""), "bold")
        wording.print_options(problem, best.options)
        about = (
            f" (an estimated {wording.money(problem, best.expected_loss_money)})" if best.expected_loss_money else ""
        )
        say(
            f"Compared with your ideal option, expect to lose about {wording.loss(problem, best.expected_loss)}{about}."
        )
        in_money = f", or {wording.money(problem, best.max_regret_money)}" if best.max_regret_money else ""
        say(f"At worst it loses {wording.loss(problem, best.max_regret)}{in_money}, {_condition(best)}.")
        if len(best.options) > 1:
            bound = wording.loss(problem, best.shortlist_max_regret)
            say(f"Your favourite of the {len(best.options)} loses at most {bound}.")
        if best.cut_short:
            say("Time ran out, so that bound may be loose and a better option may exist.", "yellow")
        wording.explain_scale(problem)
        if best.witness:
            say()
            wording.explain_witness(problem, best.witness)
        ranges = {name: (low, best.expected_weights[name], high) for name, (low, high) in best.weight_ranges.items()}
        rows = [[c.title, *(wording.weight(problem, end) for end in ranges[c.name])] for c in problem.scale.criteria]
        print_table(["your weight for", "at least", "probably", "at most"], rows)
        return best


def _read(prompt: str) -> str:
    line = input(prompt).strip()
    if not sys.stdin.isatty():
        print(plain(line))
    return line


def _choice(line: str, question: Question) -> int | str:
    word = WORDS.get(line.lower(), line.lower())
    numbers = {str(at + 1): at for at in range(len(question.options))}
    if word not in (*numbers, "tie", "none", "skip"):
        raise InputError(f"type a number from 1 to {len(numbers)}, or ? for help")
    return numbers.get(word, word)


def _condition(best: Recommendation) -> str:
    if not best.mistakes:
        return "if every answer was right"
    return f"if at most {best.mistakes} of your answers {'was' if best.mistakes == 1 else 'were'} wrong"
