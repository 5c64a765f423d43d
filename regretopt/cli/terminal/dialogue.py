"""An interview in the terminal."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from regretopt.cli.console import activity_log, say
from regretopt.cli.output import explain_scale, print_options
from regretopt.cli.terminal import output, parsing, prompts
from regretopt.cli.terminal.parsing import help_text, parse_answer, parse_command
from regretopt.errors import ExtensionError, InputError, RegretoptError, listing
from regretopt.explain.labels import format_value
from regretopt.explain.messages import message
from regretopt.interview.interview import Interview
from regretopt.interview.log.questions import Answer, Question
from regretopt.interview.making_sure import make_sure, next_round
from regretopt.interview.results.recommendation import Recommendation
from regretopt.model.options import Option

Result = TypeVar("Result")

PURPOSE_KEYS = {"requested": "askedRequested", "again": "askedAgain", "unlike": "askedUnlike"}
STOP_KEYS = {
    "confident": "stopConfident",
    "proven": "stopProven",
    "tolerance": "stopTolerance",
    "margin": "stopMargin",
    "stalled": "stopStalled",
    "max_questions": "stopEnough",
    "exhausted": "stopExhausted",
    "out_of_time": "stopOutOfTime",
    "no_options": "noOptions",
}


class Dialogue:
    """Runs an interview on standard input and output, and saves it to `path` after every step."""

    def __init__(self, interview: Interview, path: Path | None) -> None:
        self.interview, self.problem, self._path = interview, interview.problem, path
        self._conflict: list[Answer] = []
        self._critiqued: list[str] = []
        self._scale_is_explained = False

    def run(self, shortlist: int, openers: bool | None = None) -> Recommendation:
        """Asks questions until the interview stops or the input ends, and returns the recommendation.

        If `openers` is None, a new interview asks all the opening questions on a terminal, and only the budget on a
        pipe.
        """
        self._introduce()
        recommended, said = None, self.interview.statements
        try:
            self._ask_openers(openers)
            say("\nType the number of the option that you prefer, or ? for everything else that you can do.")
            while True:
                while question := self._with_retry(self._next_question):
                    self._save()
                    self._ask_question(question)
                recommended, said = self._recommend(shortlist), self.interview.statements
                if not self._after_recommendation(recommended):
                    return recommended
                recommended = None
        except (EOFError, KeyboardInterrupt):
            say()
            # Making sure may have been left half way through its opening questions.
            return recommended if recommended and said == self.interview.statements else self._recommend(shortlist)

    def _introduce(self) -> None:
        say(self.problem.name, "bold")
        for set_aside in self.interview.set_aside:
            say(set_aside.message, "yellow")

    def _ask_openers(self, openers: bool | None) -> None:
        uses_default = openers is None and not self.interview.can_undo
        if openers or (uses_default and prompts.is_terminal()):
            prompts.ask_openers(self.interview, self.interview.openers)
        elif uses_default:
            prompts.ask_budget_once(self.interview)

    def _next_question(self) -> Question | None:
        with activity_log("looking for the next question"):
            return self.interview.ask()

    def _recommend(self, shortlist: int) -> Recommendation:
        self._save()
        say()
        if reason := self.interview.stop_reason:
            say(message(STOP_KEYS[reason]))
        output.print_bound_bar(self.interview, is_asking=False)
        return self._with_retry(lambda: output.print_recommendation(self.interview, shortlist))

    def _with_retry(self, step: Callable[[], Result]) -> Result:
        """Runs a step. If the user's optimiser fails, a person at a terminal may try again without losing answers."""
        while True:
            try:
                return step()
            except ExtensionError as error:
                if not prompts.is_terminal():
                    raise
                say(str(error), "red")
                if parse_command(prompts.read("Press Enter to try again, or type quit. "))[0] == "quit":
                    raise

    def _after_recommendation(self, best: Recommendation) -> bool:
        """Takes commands after the recommendation, and returns whether the interview continues."""
        can_prove = best.witness is not None and self.interview.stop_reason != "exhausted"
        if offer := next_round(self.interview):
            say(f"\n{output.round_in_words(self.problem, offer, best)} Type make sure to begin.", "cyan")
        if not prompts.is_terminal():
            line = prompts.read("Go on until nothing can be better? [y/N] ") if can_prove or offer else ""
            if offer and parse_command(line)[0] == "sure":
                self._make_sure()
            elif can_prove and line.lower() in ("y", "yes"):
                self.interview.go_on()
            else:
                return False
            return True
        say("\nPress Enter to finish. Or type why, ranking, or ? for all that you can still do.")
        while line := prompts.read("> "):
            try:
                if offer and line.lower() in ("y", "yes"):
                    line = "make sure"
                if can_prove and line.lower() in ("go on", "y", "yes"):
                    self.interview.go_on()
                    return True
                if self._handle_line(line, None, best.options):
                    return True
            except RegretoptError as error:
                say(str(error), "red")
        return False

    def _make_sure(self) -> None:
        if (offer := next_round(self.interview)) is None:
            raise InputError("rankings would add little now; type best to see the worst case")
        if offer.unstated:
            say(message("sureOpener"))
            prompts.ask_openers(self.interview, self.interview.unstated)
        make_sure(self.interview)

    def _point_out_conflict(self) -> None:
        conflict = self.interview.conflict
        if conflict and conflict != self._conflict:
            numbers = [at for at, answer in enumerate(self.interview.answers, 1) if answer in conflict]
            claim = (
                f"Answers {listing(numbers, 30)} cannot {'both' if len(numbers) == 2 else 'all'} hold."
                if len(numbers) > 1
                else f"Answer {numbers[0]} cannot hold."
            )
            say(f"{claim} Type, say, change {numbers[-1]} to look again, or just carry on.", "yellow")
        self._conflict = conflict

    def _save(self) -> None:
        if self._path:
            self.interview.save(self._path)

    def _ask_question(self, question: Question) -> None:
        say()
        size, number = len(question.options), message("questionNumber", number=len(self.interview.answers) + 1)
        say(f"{number}. {message('rankTitle' if size > 2 else 'questionTitle')}", "bold")
        output.print_bound_bar(self.interview, is_asking=True)
        if question.purpose:
            say(message(PURPOSE_KEYS[question.purpose]), "cyan")
        self._show(question)
        if size > 2:
            order = " ".join(map(str, [2, *range(size, 2, -1), 1]))
            say(f"Type their order, best first ({order}), the best and the worst (2/1), or only the best (2).", "dim")
        while True:
            try:
                if self._handle_line(prompts.read("> "), question, question.options):
                    break
            except RegretoptError as error:
                say(str(error), "red")
        self._save()
        self._point_out_conflict()
        self._with_retry(lambda: output.print_progress(self.interview))
        if not self._scale_is_explained:
            explain_scale(self.problem)
            self._scale_is_explained = True

    def _show(self, question: Question) -> None:
        also = [*output.wished_names(self.interview), *self._critiqued]
        print_options(self.problem, question.options, numbered=True, also=also)

    def _handle_line(self, line: str, question: Question | None, shown: Sequence[Option]) -> bool:
        """Runs a command or records an answer, and returns whether the interview changed."""
        word, rest = parse_command(line)
        if question and word in ("best", "worst") and re.match("[0-9]", rest):
            word = "answer"  # alone, these words are commands
        if self._run_query(word, rest, shown if question else ()):
            return False
        before = self.interview.statements
        if not self._run_statement(word, rest, shown):
            if not question:
                raise InputError("press Enter to finish, or type ? for help")
            self.interview.tell(question, **parse_answer(line, question))
        for said in self.interview.statements:
            # A ranked answer is repeated, since "3 1" and "3/1" are easily confused.
            if said not in before and (said.kind != "answer" or said.ranking or said.worst is not None):
                say(message("noted", what=output.statement_in_words(self.interview, said)), "green")
        return True

    def _run_query(self, word: str, rest: str, shown: Sequence[Option]) -> bool:
        """Runs a command that only prints, and returns whether `word` was one."""
        interview = self.interview
        match word:
            case "possible":
                say(listing(map(format_value, interview.possible(parsing.name_of(self.problem, rest))), 40))
            case "chances":
                output.print_chances(interview, parsing.name_of(self.problem, rest))
            case "likely":
                print_options(self.problem, [interview.likely()])
            case "best":
                output.print_recommendation(interview, 1)
            case "why":
                rival = parsing.find_option(interview, rest, shown) if rest else None
                why = interview.explain(rival)
                if rival and rival.id == why.option.id:
                    say("That is the one that is recommended.")
                output.print_explanation(interview, why)
            case "ranking":
                if not re.fullmatch("[0-9]{0,6}", rest):
                    raise InputError("type ranking, or ranking and how many")
                output.print_ranking(interview, int(rest or 10))
            case "worst":
                output.print_worst_case(interview)
            case "said":
                output.print_statements(interview)
            case "help" | "":
                say(help_text(self.problem))
            case _:
                return False
        return True

    def _run_statement(self, word: str, rest: str, shown: Sequence[Option]) -> bool:
        """Runs a command that changes the interview, and returns whether `word` was one."""
        interview, problem = self.interview, self.problem
        match word:
            case "quit":
                raise EOFError
            case "undo":
                before = {said: output.statement_in_words(interview, said) for said in interview.statements}
                undone = interview.undo()
                say(
                    message("undid", what=before[undone]) if undone in before else output.undone_in_words(undone),
                    "green",
                )
            case "require" | "wish" if not rest:
                raise InputError(f"type {word} and what you want: a value that you have seen, or a name and a value")
            case "require":
                prompts.require(interview, parsing.rule_of(problem, rest))
            case "wish":
                prompts.wish(interview, parsing.rule_of(problem, rest))
            case "budget":
                prompts.set_budget(interview, rest)
            case "assume":
                interview.assume(rest)
            case "enough":
                name, value = parsing.leading_criterion(problem, rest)
                if not value:
                    raise InputError(f"type enough {rest} and how much is enough")
                interview.enough(name, value)
            case "ignore":
                parsing.leading_criterion(problem, rest)
                interview.ignore(parsing.name_of(problem, rest))
            case "more" | "less":
                self._critique(rest, "more" if word == "more" else "less", shown)
            case "consider":
                interview.consider(parsing.find_option(interview, rest))
            case "openers":
                if not interview.openers:
                    raise InputError("nothing is left to ask outright; type said to see what you have said")
                prompts.ask_openers(interview, interview.openers)
            case "sure":
                self._make_sure()
            case "change":
                self._change(rest)
            case "retract":
                self._take_back(rest)
            case _:
                return False
        return True

    def _critique(self, text: str, direction: Literal["more", "less"], shown: Sequence[Option]) -> None:
        name, rest = parsing.leading_name(self.problem, text)
        if than := re.sub(r"(?i)^than\b\s*", "", rest):
            option = parsing.find_option(self.interview, than, shown)
        else:
            option = parsing.most_extreme(self.problem, shown, name, direction)
        self.interview.critique(option, name, direction)
        self._critiqued.append(name)

    def _take_back(self, number: str) -> None:
        if (said := output.numbered_statements(self.interview).get(number)) is None:
            raise InputError("type said for a numbered list, and then take back and one of its numbers")
        words = output.statement_in_words(self.interview, said)
        self.interview.retract(said)
        say(message("tookBack", what=words), "green")

    def _change(self, number: str) -> None:
        answers = {str(at): answer for at, answer in enumerate(self.interview.answers, 1)}
        if number not in answers:
            raise InputError(f"you have answered {len(answers)} questions; type change and one of their numbers")
        question = answers[number].question
        self._show(question)
        if line := prompts.read(f"You said {output.answer_as_typed(answers[number])}. And now? "):
            self.interview.revise(question, **parse_answer(line, question))
