"""What a person has said, told back in the words that they see."""

from regretopt.cli import wording
from regretopt.cli.console import print_table, say
from regretopt.cli.terminal import phrases
from regretopt.explain.amounts import amount
from regretopt.explain.labels import called
from regretopt.interview.interview import Interview
from regretopt.interview.questions import Answer
from regretopt.interview.statements.statement import Said
from regretopt.problem import Problem

REPLIES = {"tie": "about equally good", "none": "none of them", "skip": "skipped"}


def numbered_statements(interview: Interview) -> dict[str, Said]:
    """The answers first, so that each has the number of its question."""
    places = {answer.question.id: at for at, answer in enumerate(interview.answers)}
    statements = sorted(
        interview.statements, key=lambda said: places.get(said.about if said.kind == "answer" else "", len(places))
    )
    return {str(at): said for at, said in enumerate(statements, 1)}


def print_statements(interview: Interview) -> None:
    if not (statements := numbered_statements(interview)):
        say("You have said nothing yet.")
        return
    print_table(["", "what you said"], ([at, retold(interview, said)] for at, said in statements.items()), "left")
    say("To take one back, type take back and its number.", "dim")


def retold(interview: Interview, said: Said) -> str:
    problem = interview.problem
    if said.kind == "answer":
        answer = next((each for each in interview.answers if each.question.id == said.about), None)
        return _retold_answer(problem, answer) if answer else "an answer that no longer applies"
    if said.kind not in ("favourite", "enough"):
        lead = {"requirement": "a must", "wish": "nice to have", "assumption": "about the weights"}
        return f"{phrases.in_labels(problem, said.about)} ({lead.get(said.kind, said.kind)})"
    criterion = phrases.criterion_named(problem, said.about)
    title = called(problem, said.about)
    if said.value is None:
        return f"{title} does not matter"
    value = amount(said.value, said.unit or (criterion.unit if criterion else None))
    if said.kind == "enough":
        return f"{value} is enough for {title}"
    return f"your {'favourite' if isinstance(said.value, str) else 'ideal'} {title} is {value}"


def retold_step(step: Said) -> str:
    """Of a step that is not among the statements."""
    words = {
        "continuation": "going on",
        "no budget": "having no budget",
        "retraction": f"taking back that {step.value}",
    }
    return words.get(step.kind, f"{step.about} ({step.kind})")


def _retold_answer(problem: Problem, answer: Answer) -> str:
    options = answer.question.options
    summaries = wording.summaries(problem, options)
    names = [wording.mention(problem, each) or f"({text})" for each, text in zip(options, summaries, strict=True)]
    if isinstance(answer.choice, str):
        return f"{' or '.join(names)}: {REPLIES[answer.choice]}"
    return f"{names.pop(answer.choice)} over {' and '.join(names)}"
