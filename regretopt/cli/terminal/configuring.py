"""Configures a product in the terminal, one choice at a time, from what past orders suggest."""

import math
from typing import NamedTuple

from regretopt.cli.console import print_table, say
from regretopt.cli.output import print_options
from regretopt.cli.terminal import prompts
from regretopt.cli.terminal.dialogue import Dialogue
from regretopt.cli.terminal.parsing import parse_command
from regretopt.errors import InputError, RegretoptError, listing
from regretopt.explain.parts import Part, PartGroup, parts_list, price_name
from regretopt.explain.phrases import chance_in_words
from regretopt.interview.log.parsing import compared
from regretopt.interview.results.recommendation import Recommendation
from regretopt.model.names import fold
from regretopt.model.options import Option

HELP = """\
  1, 2, ...          pick that one; or type its name
  Enter              pick the suggested one
  s, skip            leave this choice to me
  d, done            take the rest as suggested; so does quit
  b, best            the whole suggested build
  budget AMOUNT      the most that you will pay
  require WHAT       a must: a rule, or a name and a value
  wish WHAT          nice to have
  chances NAME       the values on offer, and how likely each is
  said               all that you have said; then take back N
  u, undo            take back your last step"""


class Alternative(NamedTuple):
    """One answer to a choice, and the rule that picks it."""

    label: str
    rule: str
    chance: float
    is_suggested: bool


class ConfiguringDialogue(Dialogue):
    """Asks for the choice that settles the most, until all are settled or the person takes the suggested build."""

    def run(self, shortlist: int, openers: bool | None = None) -> Recommendation:
        self._introduce()
        self._print_build("To start with, the likeliest build")
        say("Type the number of your pick, Enter for the suggested one, done to take the rest as it is, or ? for more.")
        skipped: set[str] = set()
        try:
            while choice := self._next_choice(skipped):
                self._ask_choice(*choice, skipped)
        except (EOFError, KeyboardInterrupt):
            say()
        self._save()
        self._print_build("Your build")
        return self.interview.recommend()

    def _print_build(self, title: str) -> None:
        say(title, "bold")
        price = price_name(self.problem.instance)
        print_options(self.problem, [self.interview.likely()], also=[price] if price else [])

    def _next_choice(self, skipped: set[str]) -> tuple[PartGroup, tuple[Part, ...]] | None:
        """Returns the next group to ask about, with all its parts if they are alternatives, and otherwise with one."""
        choices = {
            part.variable.name: (group, group.parts if group.is_alternative else (part,))
            for group in parts_list(self.problem.instance).groups
            for part in group.parts
        }
        return next((choices[n] for n in self.interview.open_choices if n in choices and n not in skipped), None)

    def _alternatives(self, group: PartGroup, parts: tuple[Part, ...]) -> list[Alternative]:
        """Lists the possible answers, the suggested one first and the rest by falling chance."""
        interview, problem = self.interview, self.problem
        chosen = group.chosen(interview.likely().attributes)
        found = [
            Alternative(
                " ".join(filter(None, [part.family, part.label])) if group.is_alternative else "yes",
                compared(problem, part.variable.name, "==", part.value),
                interview.chances(part.variable.name)[part.value],
                part in chosen,
            )
            for part in parts
        ]
        if parts[0].variable.is_boolean:
            rule = " and ".join(compared(problem, part.variable.name, "==", False) for part in parts)
            if not interview.why_not(rule):
                rest = max(1 - sum(each.chance for each in found), math.ulp(0))
                is_suggested = not any(each.is_suggested for each in found)
                found.append(Alternative("none" if group.is_alternative else "no", rule, rest, is_suggested))
        return sorted((each for each in found if each.chance), key=lambda each: (not each.is_suggested, -each.chance))

    def _ask_choice(self, group: PartGroup, parts: tuple[Part, ...], skipped: set[str]) -> None:
        alternatives, before = self._alternatives(group, parts), self.interview.likely()
        say()
        say(group.label if group.is_alternative else ": ".join(dict.fromkeys([group.label, parts[0].label])), "bold")
        rows = [
            [f"[{at}]", each.label, chance_in_words(each.chance), "suggested" * each.is_suggested]
            for at, each in enumerate(alternatives, 1)
        ]
        print_table(["", "", "chance", ""], rows, "left")
        while True:
            line = prompts.read("> ")
            try:
                if picked := _picked(line, alternatives):
                    prompts.require(self.interview, picked.rule)
                    self._print_changes(before, parts)
                elif parse_command(line)[0] == "skip":
                    skipped.update(part.variable.name for part in parts)
                elif self._run_command(line, len(alternatives)):
                    self._print_changes(before, ())
                else:
                    continue
                return self._save()
            except RegretoptError as error:
                say(str(error), "red")

    def _run_command(self, line: str, size: int) -> bool:
        """Runs a command, and returns whether the interview changed."""
        match parse_command(line)[0]:
            case "d" | "done":
                raise EOFError
            case "help":
                say(HELP)
            case "best" | "likely":
                self._print_build("The suggested build")
            case "require" | "wish" | "budget" | "undo" | "retract" | "quit" | "said" | "possible" | "chances":
                return self._handle_line(line, None, ())
            case _:
                raise InputError(f"type a number from 1 to {size}, done, or ? for help")
        return False

    def _print_changes(self, before: Option, picked: tuple[Part, ...]) -> None:
        """Prints what differs in the suggested build, apart from the parts that were just asked about."""
        now, changes = self.interview.likely(), []
        for group in parts_list(self.problem.instance).groups:
            old, new = ([p for p in group.chosen(each.attributes) if p not in picked] for each in (before, now))
            if old == new:
                continue
            if group.is_alternative:
                changes.append(f"{group.label} to {new[0].label if new else 'none'}")
            else:
                changes += [f"with {part.label}" for part in new if part not in old]
                changes += [f"without {part.label}" for part in old if part not in new]
        if changes:
            say(f"The suggested build changes: {listing(changes, 12)}.", "cyan")


def _picked(line: str, alternatives: list[Alternative]) -> Alternative | None:
    """Returns the alternative that a line names: by its number, else by its label. An empty line names the first."""
    labels = {fold(each.label): each for each in alternatives}
    short = {name[0]: labels[name] for name in ("yes", "no") if name in labels}
    numbers = {str(at): each for at, each in enumerate(alternatives, 1)}
    return (short | labels | numbers).get(fold(line or "1"))
