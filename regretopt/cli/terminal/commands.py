"""What can be typed during an interview."""

import re

from regretopt.errors import InputError
from regretopt.interview.questions import Question
from regretopt.problem import Problem

HELP = """\
Answer
  1, 2, ...          the option that you prefer
  t, tie             they are about equally good
  n, none            never offer these again
  s, skip            ask something else
Say what you want
  budget AMOUNT      the most that you will pay
  require WHAT       a must, such as: require {number} <= {amount}
  wish WHAT          a favourite, an ideal value, or nice to have
  enough NAME VALUE  better than this is worth nothing
  ignore NAME        it does not matter to you
  more NAME          or less: show a similar option, as in less {number} than 1
  consider OPTION    show this one next: words of its name, or #ID
  openers            ask me outright for my budget and favourites
  assume RULE        about weights, such as: assume {first} >= {last}
Look
  b, best            the recommendation so far
  why                why it wins; or why not OPTION
  ranking            the ten best, with their chances
  worst              what is known of your weights, and the worst case
  possible NAME      the values that are still on offer
Change your mind
  said               all that you have said; then take back N
  change N           answer question N again
  u, undo            take back your last step
  q, quit            stop here"""

WORDS = {"t": "tie", "n": "none", "s": "skip", "u": "undo", "b": "best", "q": "quit", "?": "help", "h": "help"}
WORDS |= {"explain": "why", "rank": "ranking", "fewer": "less"}
PHRASES = {
    r"why not\b(.*)": r"why \1",
    r"take back\b(.*)": r"retract \1",
    r"what i said": "said",
    r"(.+) (?:doesn['\u2019]?t|does not) matter": r"ignore \1",
}


def help_text(problem: Problem) -> str:
    """Its examples use the problem's own criteria."""
    scale = problem.scale
    numbers = [(c, a) for c, a in zip(scale.criteria, scale.axes, strict=True) if not (c.order or a.levels)]
    name, amount = (numbers[0][0].title, (numbers[0][1].low + numbers[0][1].high) / 2) if numbers else ("price", 50)
    first, last = (scale.criteria[at].name for at in (0, -1))
    return HELP.format(first=first, last=last, number=name, amount=f"{float(f'{amount:.1g}'):g}")


def command_in(line: str) -> tuple[str, str]:
    for phrase, command in PHRASES.items():
        if found := re.fullmatch(phrase, line, re.IGNORECASE):
            line = found.expand(command)
            break
    word, _, rest = line.partition(" ")
    return WORDS.get(word.lower(), word.lower()), rest.strip()


def choice_in(line: str, question: Question) -> int | str:
    word = WORDS.get(line.lower(), line.lower())
    numbers = {str(at + 1): at for at in range(len(question.options))}
    if word not in (*numbers, "tie", "none", "skip"):
        raise InputError(f"type a number from 1 to {len(numbers)}, or ? for help")
    return numbers.get(word, word)
